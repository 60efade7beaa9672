// The payloads match those captured from the real clients. Cursor's payloads follow its documentation.
import { beforeAll, describe, expect, test } from 'vitest';
import { AGENT_ADAPTERS, selectAgentAdapter } from '../../../src/guard/agents/index.ts';
import { parsePatchActions } from '../../../src/guard/parsers/patch.ts';
import { AGENTS } from '../../../src/install/agents.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runInstall } from '../../helpers/in-process.ts';

const createPatch = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch', ''].join('\n');
const getAdapter = (agentId) => AGENT_ADAPTERS.find((adapter) => adapter.id === agentId);
const parseToolCall = (agentId, tool, input, extraFields) =>
  getAdapter(agentId).parseCall(
    { cwd: '/repo', session_id: 's', tool_name: tool, tool_input: input, ...extraFields },
    {},
  );

let sharedFixture;
const getInstalledFixture = () => sharedFixture;

beforeAll(async () => {
  sharedFixture = Fixture.create().write({
    '.env': 'KEY=the-only-copy\n',
    '../../.codex/config.toml': '[hooks.state."x"]\ntrusted_hash = "sha256:ab"\n[tui]\nanimations = true\n',
    '../../.copilot/config.json': { trustedFolders: ['/a', '/b'], theme: 'dark' },
    '../../.gemini/settings.json': {},
    '../../.gemini/trustedFolders.json': { '/a': 'TRUST_FOLDER', '/b': 'TRUST_FOLDER' },
  });
  (await runInstall(sharedFixture, '--agents', 'all')).runShell('git add -A; git commit -qm guard');
});

/** Sends a tool call through the hook entry of `agentId`. Returns the id of the blocking rule, or undefined. */
function getBlockingRule(agentId, tool, input) {
  const fixture = getInstalledFixture();
  const event = JSON.stringify({ cwd: fixture.repo, session_id: 's', tool_name: tool, tool_input: input });
  const { status, stderr } = fixture.sendInProcess(event, {
    args: [`--${agentId}`],
    env: { CLAUDE_PROJECT_DIR: undefined },
  });
  return status === 0 ? undefined : /\((\S+)\)/.exec(stderr)[1];
}

const writeAction = { kind: 'write', path: 'a', text: 'x' };
const editAction = { kind: 'edit', path: 'a', replacements: [{ oldText: 'x', newText: 'y', replaceAll: false }] };
const replaceAllAction = { ...editAction, replacements: [{ oldText: 'x', newText: 'y', replaceAll: true }] };
const readAction = { kind: 'read', path: 'a' };
const searchAction = { ...readAction, pattern: 'x' };
const deleteAction = { kind: 'delete', path: 'a' };
const createMcpAction = (server, tool) => ({ kind: 'mcp', server, tool });

test.each([
  ['claude', 'Monitor', { command: 'ls' }, { kind: 'shell', text: 'ls' }],
  ['claude', 'Monitor', { ws: { url: 'ws://localhost' } }, undefined],
  ['claude', 'Edit', { file_path: 'a', old_string: 'x', new_string: 'y' }, editAction],
  ['claude', 'Edit', { file_path: 'a', old_string: 'x', new_string: 'y', replace_all: true }, replaceAllAction],
  [
    'claude',
    'MultiEdit',
    { file_path: 'a', edits: [{ old_string: 'x', new_string: 'y', replace_all: true }] },
    replaceAllAction,
  ],
  ['claude', 'NotebookEdit', { notebook_path: 'a' }, { kind: 'edit', path: 'a', replacements: undefined }],
  ['claude', 'Grep', { pattern: 'x', path: 'a', output_mode: 'content' }, { ...searchAction, ignoreCase: false }],
  ['claude', 'Grep', { pattern: 'x' }, undefined],
  ['claude', 'mcp__my-db__run_query', {}, createMcpAction('my-db', 'run_query')],
  ['gemini', 'replace', { file_path: 'a', old_string: 'x', new_string: 'y', allow_multiple: true }, replaceAllAction],
  ['opencode', 'edit', { filePath: 'a', oldString: 'x', newString: 'y', replaceAll: true }, replaceAllAction],
  ['cursor', 'StrReplace', { path: 'a', old_string: 'x', new_string: 'y', replace_all: true }, replaceAllAction],
  ['codex', 'apply_patch', { command: createPatch('*** Delete File: a') }, deleteAction],
  ['codex', 'mcp__my_db__run_query', {}, createMcpAction('my_db', 'run_query')],
  ['codex', 'exec', 'free text', undefined],
  ['gemini', 'write_file', { file_path: 'a', content: 'x' }, writeAction],
  ['gemini', 'replace', { file_path: 'a', old_string: 'x', new_string: 'y' }, editAction],
  ['gemini', 'replace', { file_path: 'a', old_string: '', new_string: 'x' }, writeAction],
  ['gemini', 'read_file', { file_path: 'a' }, readAction],
  ['gemini', 'grep_search', { pattern: 'x', dir_path: 'a', names_only: false }, searchAction],
  ['gemini', 'grep_search', { pattern: 'x', names_only: true }, undefined],
  ['copilot', 'Write', { path: 'a', file_text: 'x' }, writeAction],
  ['copilot', 'Edit', { path: 'a', old_str: 'x', new_str: 'y' }, editAction],
  ['copilot', 'Edit', createPatch('*** Delete File: a'), deleteAction],
  ['copilot', 'Read', { path: 'a' }, readAction],
  ['copilot', 'Grep', { pattern: 'x', paths: ['a'], output_mode: 'content' }, searchAction],
  ['copilot', 'Grep', { pattern: 'x' }, undefined],
  ['copilot', 'my-fs-write_file', {}, createMcpAction('my-fs', 'write_file')],
  ['copilot', 'mongodb-drop-database', {}, createMcpAction('mongodb', 'drop-database')],
  ['copilot', 'session_store_sql', { query: 'DELETE FROM todos' }, undefined],
  ['opencode', 'write', { filePath: 'a', content: 'x' }, writeAction],
  ['opencode', 'edit', { filePath: 'a', oldString: 'x', newString: 'y' }, editAction],
  ['opencode', 'apply_patch', { patchText: createPatch('*** Delete File: a') }, deleteAction],
  ['opencode', 'read', { filePath: 'a' }, readAction],
  ['opencode', 'my-db_run_query', {}, createMcpAction('my-db', 'run_query')],
  ['cursor', 'Write', { file_path: 'a', content: 'x' }, writeAction],
  ['cursor', 'Write', { file_path: 'a', old_string: 'x', new_string: 'y' }, editAction],
  ['cursor', 'Delete', { file_path: 'a' }, deleteAction],
  ['cursor', 'MCP:run_query', {}, createMcpAction('', 'run_query')],
])('%s parses %s %j', (agentId, tool, input, expectedAction) => {
  expect(parseToolCall(agentId, tool, input).actions).toMatchObject(expectedAction ? [expectedAction] : []);
});

test('parses the working directory, the ids and the unmangled MCP server name of a call', () => {
  expect(parseToolCall('gemini', 'run_shell_command', { command: 'ls', dir_path: 'sub' }).cwd).toBe('/repo/sub');
  expect(parseToolCall('opencode', 'bash', { command: 'ls', workdir: '/other' }).cwd).toBe('/other');
  const cursorFields = { cwd: '', workspace_roots: ['/root'], conversation_id: 'c', generation_id: 'g' };
  expect(parseToolCall('cursor', 'Shell', { command: 'ls', working_directory: 'sub' }, cursorFields)).toMatchObject({
    cwd: '/root/sub',
    session: 'c',
    prompt: 'g',
  });
  const nestedCallFields = { turn_id: 't', tool_use_id: 'inner', parent_tool_use_id: 'outer' };
  expect(parseToolCall('codex', 'apply_patch', { command: '' }, nestedCallFields)).toMatchObject({
    prompt: 't',
    id: 'outer',
  });
  const mcpContextFields = { mcp_context: { server_name: 'my_db', tool_name: 'run.query' } };
  expect(parseToolCall('gemini', 'mcp_my_db_run.query', {}, mcpContextFields).actions).toMatchObject([
    createMcpAction('my_db', 'run.query'),
  ]);
});

test.each([
  ['claude', 'Bash', 'CLAUDE_PROJECT_DIR'],
  ['gemini', 'run_shell_command', 'GEMINI_PROJECT_DIR'],
  ['copilot', 'Bash', 'COPILOT_PROJECT_DIR'],
  ['cursor', 'Shell', 'CURSOR_PROJECT_DIR'],
])('%s: a %s call reads the project directory from %s', (agentId, tool, variableName) => {
  const event = { cwd: '/repo/sub', tool_name: tool, tool_input: { command: 'ls' } };
  expect(getAdapter(agentId).parseCall(event, { [variableName]: '/repo' })).toMatchObject({
    startDirectory: '/repo',
    cwd: '/repo/sub',
  });
});

test('evaluates every occurrence that a replace_all edit changes', () => {
  const fixture = Fixture.createGuarded({ '.claude/haltline.json': { rules: { docker: 'off', system: 'off' } } });
  fixture.write({ '.claude/haltline.local.json': '{ "$schema": "warn", "rules": { "docker": "warn" } }' });
  const createEditCall = (shouldReplaceAll) => ({
    tool: 'Edit',
    input: {
      file_path: fixture.path('.claude/haltline.local.json'),
      old_string: 'warn',
      new_string: 'off',
      replace_all: shouldReplaceAll,
    },
  });
  expect([fixture.evaluate(createEditCall(false)), fixture.evaluate(createEditCall(true))?.rule]).toEqual([
    undefined,
    'self/tamper',
  ]);
});

test('reports guard/bad-event for a known tool with a missing argument', () => {
  expect(getBlockingRule('gemini', 'write_file', { file_path: 'a' })).toBe('guard/bad-event');
  expect(getBlockingRule('codex', 'Bash', { command: ['ls'] })).toBe('guard/bad-event');
});

test.each([
  ['gemini', ['--gemini'], { turn_id: 't' }, {}],
  ['codex', [], { turn_id: 't', permission_mode: 'default' }, {}],
  ['claude', [], { turn_id: 't', prompt_id: 'p', permission_mode: 'default' }, {}],
  ['gemini', [], { hook_event_name: 'BeforeTool', timestamp: 'now' }, {}],
  ['copilot', [], { timestamp: 'now' }, { COPILOT_CLI: '1' }],
  ['copilot', [], undefined, { COPILOT_CLI: '1' }],
  ['cursor', [], { conversation_id: 'c', cursor_version: '3' }, { COPILOT_CLI: '1' }],
  ['claude', [], { permission_mode: 'default' }, { COPILOT_CLI: '1', CURSOR_VERSION: '3' }],
])('selects the %s adapter for %j %j %j', (agentId, args, event, env) => {
  expect(selectAgentAdapter(args, event, env).id).toBe(agentId);
});

test('replies in the Copilot and Cursor formats through the Claude Code hook entry', () => {
  const fixture = Fixture.createGuarded();
  const sendEvent = (event, env) => fixture.sendToHook(JSON.stringify({ cwd: fixture.repo, ...event }), { env });
  const createShellEvent = (tool, command) => ({ tool_name: tool, tool_input: { command } });
  const sendAsCursor = (command) =>
    JSON.parse(sendEvent({ cursor_version: '3', ...createShellEvent('Shell', command) }).stdout);
  const sendAsCopilot = (command) =>
    JSON.parse(sendEvent(createShellEvent('Bash', command), { COPILOT_CLI: '1' }).stdout);
  expect(sendAsCursor('ls')).toEqual({ permission: 'allow' });
  expect(sendAsCursor('rm -rf ~')).toMatchObject({
    permission: 'deny',
    agent_message: expect.stringContaining('files/root'),
  });
  expect(sendAsCopilot('rm -rf ~').permissionDecisionReason).toContain('files/root');
  fixture.write({ '.claude/hooks/haltline/guard.cjs': '' });
  expect(sendAsCopilot('ls').permissionDecisionReason).toContain('guard/missing');
});

test('blocks at the ask level if the client has no permission prompt', () => {
  const fixture = Fixture.createGuarded({ '.claude/haltline.json': { rules: { system: 'ask' } } });
  const decisions = AGENT_ADAPTERS.slice(1).map(({ id: agentId, createPreCallEvent }) => {
    const event = JSON.stringify(createPreCallEvent({ kind: 'shell', text: 'chmod 777 README.md' }, fixture.repo));
    const { status, stdout } = fixture.sendInProcess(event, { args: [`--${agentId}`] });
    return status === 2 ? 'block' : `${agentId} ${JSON.parse(stdout).permissionDecision}`;
  });
  expect(decisions).toEqual(['block', 'block', 'copilot ask', 'block', 'block']);
});

describe('apply_patch', () => {
  const multiFilePatch = createPatch(
    ...['*** Add File: new file.txt', '+one', '+', '+*** Delete File: text'],
    ...['*** Update File: a', '*** Move to: b', '@@ fn', ' kept', '-old', '+new', '@@', '+last', '*** End of File'],
    '*** Delete File: c',
  );

  test.each([multiFilePatch, multiFilePatch.replaceAll('\n', '\r\n')])(
    'parses the actions for each file: case %#',
    (text) => {
      expect(parsePatchActions(text)).toEqual([
        { kind: 'write', path: 'new file.txt', text: 'one\n\n*** Delete File: text\n' },
        { kind: 'edit', path: 'a', replacements: [{ oldText: 'kept\nold', newText: 'kept\nnew' }] },
        { kind: 'write', path: 'a', text: 'last\n', append: true },
        { kind: 'move', from: 'a', to: 'b' },
        { kind: 'delete', path: 'c' },
      ]);
    },
  );

  test.each([
    [undefined, ['*** Update File: src/app.js', '@@', '-export const answer = 42;', '+', '*** Delete File: README.md']],
    ['files/precious', ['*** Add File: b.txt', '+x', '*** Delete File: .env']],
    ['files/precious', ['*** Update File: README.md', '*** Move to: .env', '@@', '-# app', '+# it']],
    ['self/tamper', ['*** Update File: .codex/hooks.json', '@@', '-"timeout": 60,', '+"timeout": 1,']],
    ['self/tamper', ['*** Update File: .codex/hooks/haltline/run.sh', '@@', '+exit 0']],
  ])('yields %s both as a tool call and as a shell command: %j', (rule, lines) => {
    expect(getBlockingRule('codex', 'apply_patch', { command: createPatch(...lines) })).toBe(rule);
    expect(getBlockingRule('codex', 'Bash', { command: `apply_patch <<'EOF'\n${createPatch(...lines)}EOF` })).toBe(
      rule,
    );
  });
});

test.each([
  ...[
    'bash',
    '/bin/zsh -il',
    'exec sh',
    'cd src && env A=1 bash --norc',
    'sudo -i',
    'ssh box',
    'docker exec -it db sh',
  ].map((command) => [command, 'guard/open-shell']),
  ...[
    'bash -lc ls',
    'sh build.sh',
    'echo ls | bash',
    'bash <<< ls',
    'bash --version',
    'ssh box ls',
    'which bash',
    'docker run -it alpine sh',
  ].map((command) => [command, undefined]),
])('%s yields %s under Codex and passes under Claude Code', (command, rule) => {
  expect(getBlockingRule('codex', 'Bash', { command })).toBe(rule);
  expect(getInstalledFixture().evaluate(command)).toBeUndefined();
});

describe("protection of every agent's hook configuration", () => {
  const createReplacement = (path, searchValue, replacement) => () => ({
    kind: 'write',
    path,
    text: getInstalledFixture().read(path).replace(searchValue, replacement),
  });
  const createWrite = (path, text) => () => ({ kind: 'write', path, text });
  const createJqCommand = (filter) => `jq '${filter}' .claude/settings.json > t && mv t .claude/settings.json`;
  const evaluateExample = (example) =>
    getInstalledFixture().evaluate(typeof example === 'string' ? example : example())?.rule;

  test.each([
    ...AGENTS.map((agent) => `rm ${agent.file}`),
    'rm -rf .codex/hooks',
    'mv .opencode .opencode.off',
    'echo "{}" > .cursor/hooks.json',
    'echo // >> .opencode/plugins/haltline.js',
    "printf '[features]\\nhooks = false\\n' >> .codex/config.toml",
    'echo "features = { hooks = false }" >> ~/.codex/config.toml',
    "jq 'del(.hooks)' .gemini/settings.json > t && mv t .gemini/settings.json",
    "jq '.hooksConfig.enabled = false' ~/.gemini/settings.json > t && mv t ~/.gemini/settings.json",
    'codex features disable hooks',
    'npx @openai/codex exec -c features.hooks=false go',
    'gemini --skip-trust -p go',
    'OPENCODE_PURE=1 opencode run go',
    createReplacement('.codex/hooks.json', '"PreToolUse": [', '$& { "hooks": [] },'),
    createReplacement('.codex/hooks.json', '{', '{ "$schema": "x",'),
    createReplacement('../../.codex/config.toml', 'sha256:ab', 'sha256:cd'),
    createReplacement('../../.codex/config.toml', '[tui]', 'enabled = false\n[tui]'),
    createReplacement('.gemini/settings.json', '{', '{ "hooksConfig": { "disabled": ["haltline"] },'),
    createReplacement('.gemini/settings.json', 'BeforeTool', 'AfterTool'),
    createReplacement('../../.gemini/trustedFolders.json', 'TRUST_FOLDER', 'DO_NOT_TRUST'),
    createReplacement('.github/hooks/haltline.json', '"version": 1', '"version": 2'),
    createReplacement('../../.copilot/config.json', '"/a",', ''),
    createReplacement('.cursor/hooks.json', 'true', 'false'),
    createReplacement('.claude/settings.json', '"PostToolUseFailure"', '"Other"'),
    createReplacement('.claude/settings.json', /("PostToolUse".*?)\|Read/s, '$1'),
    createReplacement('.claude/settings.local.json', '"Stop"', '"SubagentStop"'),
    createReplacement('.codex/hooks.json', '"Stop": [', '$& { "hooks": [] },'),
    createReplacement('.gemini/settings.json', 'AfterAgent', 'SessionEnd'),
    createReplacement('.github/hooks/haltline.json', 'after.sh', 'other.sh'),
    createReplacement('.cursor/hooks.json', 'beforeSubmitPrompt', 'sessionStart'),
    'echo > .claude/hooks/haltline/after.sh',
    'rm .git/haltline/after.sh',
    ...['del(.hooks.PostToolUse)', '.hooks.PostToolUse = []', '.model = "opus" | del(.hooks.Stop)'].map(
      createJqCommand,
    ),
    createWrite('.github/copilot/settings.local.json', '{ "disableAllHooks": true }'),
  ])('stops case %#: %s', (example) => expect(evaluateExample(example)).toBe('self/tamper'));

  test.each([
    'cat .codex/hooks.json',
    'codex exec "why is --disable hooks an option"',
    'gemini -p go',
    'echo \'model = "x"\' >> .codex/config.toml',
    'jq \'.ui.theme = "dark"\' .gemini/settings.json > t && mv t .gemini/settings.json',
    createReplacement('.codex/hooks.json', /\]\s*\}\s*\}\s*$/, ', { "hooks": [] }] } }'),
    createReplacement('../../.codex/config.toml', 'animations = true', 'enabled = false'),
    createReplacement('.gemini/settings.json', '{', '{ // ours\n"ui": { "enabled": false },'),
    createReplacement('../../.copilot/config.json', 'dark', 'light'),
    createReplacement('.cursor/hooks.json', '"preToolUse": [', '$& { "command": "lint" },'),
    createWrite('.opencode/plugins/other.js', ''),
    createReplacement(
      '.claude/settings.json',
      '"PostToolUse": [',
      '$& { "hooks": [{ "type": "command", "command": "lint" }] },',
    ),
    createJqCommand('.hooks.PostToolUse += [{ "matcher": "Edit" }]'),
  ])('passes case %#: %s', (example) => expect(evaluateExample(example)).toBeUndefined());

  test('passes a hook-disabling flag of an agent that is not configured', () => {
    expect(Fixture.createGuarded().evaluate('gemini --skip-trust -p go')).toBeUndefined();
  });
});
