// Simulates an agent session in a temporary repository. Each call is sent to the in-process guard as text. If it
// passes, a harmless script or callback simulates its effect.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { onTestFinished, vi } from 'vitest';
import { AGENT_ADAPTERS } from '../../src/guard/agents/index.ts';
import { runGuardCommand } from '../../src/guard/commands/index.ts';
import { listDirectoryNames } from '../../src/guard/store/location.ts';
import { Workspace } from '../../src/guard/workspace/workspace.ts';
import { createHookEvent, Fixture } from './fixture.ts';

export const LAUNCHER_PATH = '.claude/hooks/haltline/run.sh';

function parseHookResponse({ status, stdout, stderr }) {
  const output = stdout ? JSON.parse(stdout) : {};
  const rule = /\((\S+)\)/.exec(stderr)?.[1];
  return {
    status,
    stderr,
    rule,
    agentMessage: output.hookSpecificOutput?.additionalContext,
    userMessage: output.systemMessage,
    output,
  };
}

export class Session {
  /** With `reportsCallEnd: false`, the simulated client sends only PreToolUse events. */
  constructor(fixture = Fixture.createGuarded(), sessionId = 'one', { reportsCallEnd = true } = {}) {
    Object.assign(this, { fixture, sessionId, reportsCallEnd, promptNumber: 1, callCount: 0 });
    // The guard marks reported messages in TMPDIR, so each fixture gets its own.
    fixture.env.TMPDIR ??= fixture.write({ '../../.tmp/keep': '' }).path('../../.tmp');
    this.sendEvent({ hook_event_name: 'UserPromptSubmit', prompt: 'begin' });
  }

  get eventIds() {
    return { session_id: this.sessionId, prompt_id: this.promptNumber && `prompt ${this.promptNumber}` };
  }

  sendEvent(event, options) {
    const payload = JSON.stringify({ cwd: this.fixture.repo, ...this.eventIds, ...event });
    return this.reportsCallEnd
      ? parseHookResponse(this.fixture.sendInProcess(payload, { ...options, args: ['--after'] }))
      : {};
  }

  /**
   * Sends the PreToolUse event of `call` and returns the parsed response. Its `end` function sends the PostToolUse
   * event.
   */
  proposeCall(call, options = {}) {
    const eventFields = { ...this.eventIds, tool_use_id: `${this.sessionId} ${++this.callCount}`, ...options.event };
    const event = createHookEvent(call, this.fixture.path(options.cwd ?? '.'), eventFields);
    const payload = JSON.stringify(event);
    const response = parseHookResponse(
      options.command ? this.fixture.sendToHook(payload, options) : this.fixture.sendInProcess(payload, options),
    );
    return {
      ...response,
      end: (overrides) => this.sendEvent({ ...event, hook_event_name: 'PostToolUse', ...overrides }),
    };
  }

  /**
   * Proposes `call`, throws if it is stopped, runs `effect` (a script or a callback) and sends the PostToolUse event.
   */
  run(call, effect = call, options = {}) {
    const response = this.proposeCall(call, options);
    if (response.status !== 0) throw new Error(response.stderr);
    if (typeof effect === 'function') effect();
    else if (effect !== ':') this.fixture.runShell(effect);
    return { ...response, endResponse: response.end() };
  }

  write(path, text) {
    return this.run({ kind: 'write', path, text }, () => this.fixture.write({ [path]: text }));
  }

  /**
   * Ends the turn, runs `userScript` as the user and submits `prompt`. Returns the user message of the turn-end event.
   */
  endTurn(userScript = ':', prompt = 'go on') {
    const { userMessage } = this.sendEvent({ hook_event_name: 'Stop' });
    if (userScript !== ':') this.fixture.runShell(userScript);
    if (this.promptNumber) this.promptNumber++;
    this.sendEvent({ hook_event_name: 'UserPromptSubmit', prompt });
    return userMessage;
  }

  /** Runs a command of the installed guard in this process. The last argument may be an object with `cwd` and `env`. */
  runCommand(...args) {
    const { cwd = '.', env } = typeof args.at(-1) === 'object' ? args.pop() : {};
    const install = {
      ...this.fixture.installInfo,
      hookConfigurations: AGENT_ADAPTERS.map(({ hookConfiguration }) => hookConfiguration),
    };
    const workspace = new Workspace(
      install,
      { ...this.fixture.env, ...env },
      { agent: '', cwd: this.fixture.path(cwd) },
    );
    const capturedOutput = { stdout: '', stderr: '' };
    const spies = Object.keys(capturedOutput).map((stream) =>
      vi.spyOn(process[stream], 'write').mockImplementation((text) => {
        capturedOutput[stream] += text;
        return true;
      }),
    );
    try {
      const status = runGuardCommand(args.map(String), workspace);
      return { status, ...capturedOutput, output: capturedOutput.stdout + capturedOutput.stderr };
    } finally {
      for (const spy of spies) spy.mockRestore();
    }
  }

  /** Runs a command of the installed guard through the launcher, in a child process. */
  runLauncher(...args) {
    const { status, stdout, stderr } = this.fixture.run('sh', [LAUNCHER_PATH, ...args]);
    return { status, stdout, output: stdout + stderr };
  }

  /** Runs the undo command that `message` suggests. */
  runSuggestedUndo(message, ...extraArgs) {
    return this.runCommand(.../run\.sh (undo .*)/.exec(message)[1].split(' '), ...extraArgs);
  }

  getHistory(...args) {
    return JSON.parse(this.runCommand('history', '--json', ...args).stdout);
  }

  /** The directory of the store, with the database and the blobs of every project. */
  get storeDirectory() {
    return join(this.fixture.home, '.local/state/haltline/timeline');
  }

  get storeDatabasePath() {
    return join(this.storeDirectory, 'timeline.sqlite');
  }

  /** Runs one SQL statement on the store's database, and returns its rows. */
  queryStore(sql, ...parameters) {
    using database = new DatabaseSync(this.storeDatabasePath);
    const rows = database.prepare(sql).all(...parameters);
    return rows.map((row) => ({ ...row }));
  }

  /** The directory of this project's blobs. It does not exist until the first blob is stored. */
  get blobDirectory() {
    const { ino } = lstatSync(this.fixture.repo);
    const [{ id }] = this.queryStore('SELECT id FROM projects WHERE identity GLOB ?', `${ino}-*`);
    return join(this.storeDirectory, 'blobs', String(id));
  }

  listBlobHashes() {
    return listDirectoryNames(this.blobDirectory);
  }

  readFiles(directory) {
    return this.fixture.readFiles(directory);
  }
}

export const createConfiguredSession = (config, files) =>
  new Session(Fixture.createGuarded({ '.claude/haltline.json': config, ...files }));

export const runGit = (fixture, ...args) => fixture.run('git', args).stdout.trim();

/** Shifts `Date.now()` by `offsetMs`, which may be negative, until the test ends or the returned function is called. */
export function shiftClock(offsetMs) {
  const originalNow = Date.now;
  const resetClock = () => {
    Date.now = originalNow;
  };
  Date.now = () => originalNow() + offsetMs;
  onTestFinished(resetClock);
  return resetClock;
}
