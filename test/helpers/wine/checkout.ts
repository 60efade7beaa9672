// A project and an agent session on a WindowsMachine. Evaluated commands are only sent as text, and never run.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { HOME, NODE_EXE } from './machine.ts';

export const createBashCall = (command) => ({ tool_name: 'Bash', tool_input: { command } });
export const createPowerShellCall = (command) => ({ tool_name: 'PowerShell', tool_input: { command } });
export const createFileToolCall = (name, path, extraInput) => ({
  tool_name: name,
  tool_input: { file_path: path, ...extraInput },
});

/**
 * Output of a transient failure: on a busy machine the guard can time out under Wine, and a spawn occasionally fails.
 */
const TRANSIENT_FAILURE_PATTERN =
  /checkpoint timed out|took too long|did not answer|no answer in time|guard\/deadline|be started \(UNKNOWN\)/;

/** Calls `runProgram` up to `maxAttempts` times while its output shows a transient failure. */
export async function retryTransientFailure(runProgram, maxAttempts = 4) {
  const result = await runProgram();
  return maxAttempts > 1 && TRANSIENT_FAILURE_PATTERN.test(result.output)
    ? retryTransientFailure(runProgram, maxAttempts - 1)
    : result;
}

let callCount = 0;

export class Checkout {
  /** `env` is added only to the environment of the hook, which Git Bash starts. */
  constructor(machine, directory, env = {}) {
    Object.assign(this, { machine, directory, env });
    // Wine cannot start a program in a UNC directory.
    this.workingDirectory = directory.startsWith('\\\\') ? HOME : directory;
  }

  write(files) {
    this.machine.write(this.directory, files);
    return this;
  }

  path(name) {
    return this.machine.toHostPath(`${this.directory}\\${name}`);
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : undefined;
  }

  remove(...names) {
    for (const name of names) rmSync(this.path(name), { recursive: true });
  }

  runGit(...args) {
    return this.machine.runGit(this.directory, ...args);
  }

  commit() {
    this.runGit('add', '-A');
    this.runGit('commit', '-qm', 'more');
    return this;
  }

  runCli(args, options) {
    return this.machine.run(NODE_EXE, ['C:\\haltline\\dist\\cli.js', ...args], {
      cwd: this.workingDirectory,
      ...options,
    });
  }

  /** Runs the installed guard.cjs directly, without the launcher. */
  runGuard(args, options) {
    const guardPath = `${this.directory}\\.claude\\hooks\\haltline\\guard.cjs`;
    return this.machine.run(NODE_EXE, [guardPath, ...args], { cwd: this.workingDirectory, ...options });
  }

  /** Runs a guard command, asserts that it succeeds and returns its output. */
  async runCommand(...args) {
    const { status, output } = await this.runGuard(args);
    expect(status, output).toBe(0);
    return output;
  }

  sendToHook(event, args, { env, openFile } = {}) {
    const input = JSON.stringify({
      session_id: this.directory,
      permission_mode: 'default',
      cwd: this.directory,
      ...event,
    });
    return this.runGuard(args, {
      input,
      openFile,
      env: { HOME, CLAUDE_PROJECT_DIR: this.directory, ...this.env, ...env },
    });
  }

  sendEvent(name, extraFields) {
    return this.sendToHook({ hook_event_name: name, ...extraFields }, ['--after']);
  }

  /** Returns the verdict (a rule id or `passes`), the hook's output, and an `end` function that sends PostToolUse. */
  async proposeCall(call, options) {
    const event = { ...call, tool_use_id: `call ${++callCount}` };
    const sendCall = () => this.sendToHook({ ...event, hook_event_name: 'PreToolUse' }, [], options);
    const { status, output } = await retryTransientFailure(sendCall);
    const isPassed = status === 0 && !output.includes('permissionDecision');
    const verdict = isPassed ? 'passes' : (/\((\w+\/[\w-]+)\)/.exec(output)?.[1] ?? output);
    return { verdict, output, end: () => this.sendEvent('PostToolUse', event) };
  }

  async getVerdict(call, options) {
    return (await this.proposeCall(call, options)).verdict;
  }

  /** Proposes `call`, asserts that it passes, and calls `applyEffect`. Returns the output of the PostToolUse hook. */
  async run(applyEffect, call = createBashCall('regenerate-everything')) {
    const { verdict, end } = await this.proposeCall(call);
    expect(verdict).toBe('passes');
    applyEffect();
    return (await end()).output;
  }
}
