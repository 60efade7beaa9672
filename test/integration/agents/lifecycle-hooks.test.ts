// The hook entries for the call-end, prompt and turn-end events: their installation, the guard they run, and their
// verification.
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { createClaudeHookFile } from '../../../src/guard/agents/claude/entry.ts';
import { AGENTS } from '../../../src/install/agents.ts';
import { resolveLocation } from '../../../src/install/location.ts';
import { checkSettings } from '../../../src/verify/hook-configuration.ts';
import { verifyOtherAgents } from '../../../src/verify/runtime-checks.ts';
import { loadSettingsFiles } from '../../../src/verify/scopes.ts';
import { createEnvWithoutNode, Fixture } from '../../helpers/fixture.ts';
import { runInstall, runUninstall } from '../../helpers/in-process.ts';
import { Session } from '../../helpers/session.ts';
import { slowTest } from '../../helpers/thorough.ts';
import { getCheckIds, runPartialVerify } from '../../helpers/verify.ts';

const SETTINGS_PATH = '.claude/settings.json';
const GUARD_DIRECTORY = '.claude/hooks/haltline';
const PINNED_GUARD_DIRECTORY = '.git/haltline/hooks/haltline';
const AGENTS_WITH_HOOKS = AGENTS.filter(({ hooks }) => hooks);
const CLAUDE_LIFECYCLE_COMMAND = createClaudeHookFile('project').lifecycleEntries[0].command;

/** Returns the source of a stub guard.cjs that supports `--after` and prints `name` and its arguments. */
const createStubGuard = (name) => `// --after\nconsole.log('${name}', ...process.argv.slice(2));\n`;

/** Runs a hook command. The payload exceeds the pipe buffer, so a command that does not read stdin causes an error. */
function runHookCommand(fixture, command, options) {
  const { status, stdout, stderr, error } = fixture.sendToHook(`{"prompt":"${'x'.repeat(200_000)}"}`, {
    command,
    ...options,
  });
  return { status, output: stdout + stderr + (error ?? '') };
}

const SILENT_SUCCESS = { status: 0, output: '' };

let allAgentsFixture;
beforeAll(async () => {
  allAgentsFixture = await runInstall(Fixture.create(), '--agents', 'all');
  allAgentsFixture.runShell('git branch old; git add -A; git commit -qm guard');
});

test("registers each client's events, and no call-end hook for read-only tools", () => {
  expect(AGENTS_WITH_HOOKS.map(({ file }) => Object.keys(allAgentsFixture.readJson(file).hooks).join(' '))).toEqual([
    'PreToolUse PostToolUse PostToolUseFailure UserPromptSubmit Stop',
    'PreToolUse PostToolUse UserPromptSubmit Stop',
    'BeforeTool AfterTool BeforeAgent AfterAgent',
    'PreToolUse PostToolUse PostToolUseFailure UserPromptSubmit Stop',
    'preToolUse postToolUse postToolUseFailure beforeSubmitPrompt stop',
  ]);
  const toolMatcher = 'Bash|Monitor|PowerShell|Write|Edit|MultiEdit|NotebookEdit|Read|Grep|ExitWorktree|mcp__.*';
  const [, ...lifecycleGroups] = Object.values(allAgentsFixture.readJson(SETTINGS_PATH).hooks).flat();
  expect(lifecycleGroups.map(({ matcher }) => matcher)).toEqual([toolMatcher, toolMatcher, undefined, undefined]);
  for (const { file } of AGENTS_WITH_HOOKS) {
    const [, ...groupLists] = Object.values(allAgentsFixture.readJson(file).hooks);
    expect(JSON.stringify(groupLists)).not.toMatch(/onFailure|failClosed/);
  }
});

test('each entry runs its guard with --after and the agent flag, including after a CRLF checkout', () => {
  const fixture = allAgentsFixture.copy().write({
    [`${GUARD_DIRECTORY}/guard.cjs`]: createStubGuard('shared'),
    [`${GUARD_DIRECTORY}/after.sh`]: allAgentsFixture.read(`${GUARD_DIRECTORY}/after.sh`).replaceAll('\n', '\r\n'),
    '.codex/hooks/haltline/guard.cjs': createStubGuard('codex'),
  });
  expect(
    AGENTS_WITH_HOOKS.map(({ hooks }) => runHookCommand(fixture, hooks.lifecycleEntries[0].command).output),
  ).toEqual([
    'shared --after',
    'codex --after --codex',
    'shared --after --gemini',
    'shared --after --copilot',
    'shared --after --cursor',
  ]);
});

test.each([
  ['the guard is missing', 'rm guard.cjs'],
  ['the guard prints and crashes', `echo 'console.log(1); throw 1; // --after' > guard.cjs`],
  ['the guard predates --after', `echo 'console.log("evaluated as a call")' > guard.cjs`],
  ['the launcher is missing', 'rm after.sh'],
  ['the launcher is empty', ': > after.sh'],
  ['the launcher is corrupt', `echo '<<<<<<< ours' > after.sh`],
])('every entry exits 0 with no output if %s', (_, corruptionCommand) => {
  const fixture = allAgentsFixture
    .copy()
    .runShell(`for dir in .claude .codex; do (cd $dir/hooks/haltline; ${corruptionCommand}); done`);
  for (const { id, hooks } of AGENTS_WITH_HOOKS)
    expect.soft(runHookCommand(fixture, hooks.lifecycleEntries[0].command), id).toEqual(SILENT_SUCCESS);
});

test('every entry exits 0 with no output if node, git or the guard is missing', () => {
  const env = createEnvWithoutNode('sh', 'cat');
  for (const { hooks } of AGENTS_WITH_HOOKS)
    expect(runHookCommand(allAgentsFixture, hooks.lifecycleEntries[0].command, { env })).toEqual(SILENT_SUCCESS);
  expect(runHookCommand(new Fixture(), CLAUDE_LIFECYCLE_COMMAND)).toEqual(SILENT_SUCCESS);
  expect(runHookCommand(new Fixture(), createClaudeHookFile('user').lifecycleEntries[0].command)).toEqual(
    SILENT_SUCCESS,
  );
});

test('sends the call-end event to the same guard that evaluated the call', () => {
  const fixture = allAgentsFixture.copy().write({
    [`${GUARD_DIRECTORY}/guard.cjs`]: createStubGuard('tree'),
    [`${PINNED_GUARD_DIRECTORY}/guard.cjs`]: createStubGuard('pin'),
  });
  const getHookOutputs = () =>
    ['.', 'src'].map(
      (cwd) =>
        runHookCommand(fixture, CLAUDE_LIFECYCLE_COMMAND, { cwd, env: { CLAUDE_PROJECT_DIR: fixture.path(cwd) } })
          .output,
    );
  expect(getHookOutputs()).toEqual(['tree --after', 'tree --after']);
  // Simulates a working tree with an older guard, which has no after.sh.
  fixture.runShell(`rm ${GUARD_DIRECTORY}/after.sh`);
  expect(getHookOutputs()).toEqual(['', '']);
  fixture.runShell('git checkout -qf old');
  expect(getHookOutputs()).toEqual(['pin --after', 'pin --after']);
});

test('a user-scope install registers the same events and runs its own guard', async () => {
  const fixture = await runInstall(Fixture.create(), '--user');
  const { hooks } = fixture
    .write({ [`../../${GUARD_DIRECTORY}/guard.cjs`]: createStubGuard('user') })
    .readJson(`../../${SETTINGS_PATH}`);
  expect(Object.keys(hooks)).toEqual(Object.keys(allAgentsFixture.readJson(SETTINGS_PATH).hooks));
  expect(runHookCommand(fixture, hooks.Stop[0].hooks[0].command).output).toBe('user --after');
});

test('records a call once if the client also runs the entry of an older pin', () => {
  const { pin } = JSON.parse(readFileSync('test/fixtures/released/0.2.0.json', 'utf8'));
  const fixture = Fixture.createGuarded().write({ 'notes.md': 'mine' });
  const session = new Session(fixture);
  const options = { event: { tool_use_id: 'twice' } };
  const legacyResponse = session.proposeCall('tidy', {
    ...options,
    command: JSON.parse(pin).hooks.PreToolUse[0].hooks[0].command,
  });
  expect(legacyResponse.status).toBe(0);
  session.run('tidy', 'rm notes.md', { ...options, command: fixture.hookCommand });
  expect(session.runCommand('history').stdout.match(/tidy/g)).toHaveLength(1);
  session.runCommand('undo', '--yes');
  expect(fixture.read('notes.md')).toBe('mine');
});

test('preserves a user-defined hook that runs a guard command', async () => {
  const userHookGroup = { hooks: [{ type: 'command', command: `sh ${GUARD_DIRECTORY}/run.sh history` }] };
  const fixture = Fixture.create().write({ [SETTINGS_PATH]: { hooks: { Stop: [userHookGroup] } } });
  const originalSettings = fixture.read(SETTINGS_PATH);
  expect((await runInstall(fixture)).readJson(SETTINGS_PATH).hooks.Stop).toEqual([userHookGroup, expect.anything()]);
  await runUninstall(fixture);
  expect(fixture.read(SETTINGS_PATH)).toBe(originalSettings);
});

test('the OpenCode plugin reports each call end once, forwards messages, and tolerates a broken guard', () => {
  const guardSource = `// --after
    const event = JSON.parse(require('fs').readFileSync(0, 'utf8'));
    const summary = [event.hook_event_name, event.tool_input?.command ?? event.prompt].join(' ').trim();
    if (process.argv.includes('--after')) console.log(JSON.stringify({ note: 'note', toast: summary }));`;
  const clientSource = `const { Haltline } = await import('./plugins/haltline.js');
    const tui = { showToast: async ({ body }) => console.log(body.message) };
    const hooks = await Haltline({ directory: '.', client: { tui } });
    const startCall = (callID) => hooks['tool.execute.before']({ tool: 'bash', callID }, { args: { command: callID } });
    const failCall = (callID) => hooks.event({ event: { type: 'message.part.updated', properties: { part: { callID, state: { status: 'error' } } } } });
    await hooks['chat.message']({}, { parts: [{ type: 'text', text: 'go' }] });
    await startCall('one');
    await startCall('two');
    const output = { output: 'made' };
    await hooks['tool.execute.after']({ callID: 'one' }, output);
    for (const callID of ['two', 'two', 'refused']) await failCall(callID);
    (await import('node:fs')).writeFileSync('.claude/hooks/haltline/after.sh', 'echo {');
    await hooks.event({ event: { type: 'session.idle', properties: {} } });
    console.log(JSON.stringify(output));`;
  const fixture = allAgentsFixture.copy().write({
    [`${GUARD_DIRECTORY}/guard.cjs`]: guardSource,
    '.opencode/client.js': clientSource,
    '.opencode/package.json': { type: 'module' },
  });
  const { stdout, stderr } = fixture.run('node', ['.opencode/client.js']);
  expect((stderr + stdout).trim().split('\n')).toEqual([
    'chat.message go',
    'tool.execute.after one',
    'message.part.updated two',
    '{"output":"made\\n\\nnote"}',
  ]);
});

describe('verify', () => {
  function listProblems(mutateHooks) {
    const fixture = Fixture.createGuarded();
    const settings = fixture.readJson(SETTINGS_PATH);
    mutateHooks(settings.hooks);
    const location = resolveLocation({ dir: fixture.write({ [SETTINGS_PATH]: settings }).repo });
    const { checks } = checkSettings(location, loadSettingsFiles(location));
    return checks.flatMap(({ status, message }) => (status === 'pass' ? [] : `${status}: ${message}`));
  }

  test.each(['Read', 'Grep', 'ExitWorktree'])('fails if %s is removed from the matcher', (tool) => {
    const removeTool = ({ PreToolUse: [group] }) =>
      Object.assign(group, { matcher: group.matcher.replace(`|${tool}`, '') });
    expect(listProblems(removeTool)).toEqual([`fail: The entry's matcher misses ${tool}.`]);
  });

  test.each([
    ['Stop', (hooks) => delete hooks.Stop],
    ['PostToolUse', (hooks) => Object.assign(hooks.PostToolUse[0], { matcher: 'Bash' })],
    ['PostToolUseFailure', (hooks) => Object.assign(hooks.PostToolUseFailure[0].hooks[0], { async: true })],
    ['UserPromptSubmit', (hooks) => Object.assign(hooks.UserPromptSubmit[0].hooks[0], { onFailure: 'block' })],
  ])('warns about a missing or modified entry for %s', (event, mutateHooks) => {
    expect(listProblems(mutateHooks)).toEqual([
      expect.stringMatching(`^warn: .* entry for ${event} is missing or changed`),
    ]);
  });

  test('warns about an event whose value is not an array, which init leaves unchanged', async () => {
    const fixture = await runInstall(Fixture.create().write({ [SETTINGS_PATH]: { hooks: { Stop: {} } } }));
    expect(fixture.readJson(SETTINGS_PATH).hooks).toMatchObject({ Stop: {}, PostToolUse: [expect.anything()] });
    expect(listProblems((hooks) => Object.assign(hooks, { Stop: {} }))).toEqual([
      expect.stringContaining('entry for Stop'),
    ]);
  });

  slowTest('fails under --strict for each modified entry, and init repairs them', async () => {
    const fixture = await runInstall(allAgentsFixture.copy(), '--agents', 'claude,gemini');
    const [originalSettings, geminiSettings] = [fixture.read(SETTINGS_PATH), fixture.readJson('.gemini/settings.json')];
    fixture.write({
      [SETTINGS_PATH]: originalSettings.replace('|Read', '').replace('"Stop"', '"SubagentStop"'),
      '.gemini/settings.json': { hooks: { BeforeTool: geminiSettings.hooks.BeforeTool } },
    });
    const { failed } = await runPartialVerify(fixture.runShell('git commit -qam fewer'), {
      strict: true,
      dynamicChecks: [verifyOtherAgents],
    });
    expect(getCheckIds(failed)).toEqual(['matcher', 'later-entries', 'gemini']);
    await runInstall(fixture);
    expect(fixture.readJson(SETTINGS_PATH).hooks).toMatchObject(JSON.parse(originalSettings).hooks);
    expect(fixture.readJson('.gemini/settings.json')).toEqual(geminiSettings);
  });
});
