// How each client interprets a tool's arguments, including undocumented behaviour.
import { createHash } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

const secretValue = createHash('sha512').update('arguments').digest('base64').replace(/\W/g, '').slice(0, 30);
const paddingLines = Array.from({ length: 9 }, (_, index) => `FLAG_${index}=on\n`).join('');
const WEAKENED_CONFIG = '{ "rules": { "git": "off" } }';
const LOCAL_CONFIG_PATH = '.claude/haltline.local.json';

let fixture;
beforeAll(() => {
  // The credential is on line 2.
  fixture = Fixture.createGuarded().write({
    '.env': `PORT=3000\r\nSESSION_SECRET=${secretValue}\r\nHOST=localhost\n${paddingLines}`,
    'config/app.yml': 'password: see the vault\n',
    'config/secrets.yml': `password: ${secretValue}\n`,
  });
});

function sendToolCall(agentId, tool, input) {
  const event = { hook_event_name: 'PreToolUse', timestamp: 'now', cwd: fixture.repo, session_id: 's' };
  const payload = JSON.stringify({ ...event, tool_name: tool, tool_input: input });
  return fixture.sendInProcess(payload, { args: agentId ? [`--${agentId}`] : [] });
}

function getBlockingRule(agentId, tool, input) {
  const { status, stderr } = sendToolCall(agentId, tool, input);
  return status === 0 ? undefined : /\((\S+)\)/.exec(stderr)[1];
}

const grepInput = { pattern: 'PORT', output_mode: 'content' };
const createReplaceInput = (old_string) => ({ file_path: '.env', old_string, new_string: 'A=1' });

test.each([
  ['claude', 'Read', { file_path: '.env' }, { offset: 2, limit: 1 }, { offset: 3 }],
  ['claude', 'Read', { file_path: '.env' }, { offset: 0, limit: 2 }, { limit: 1 }],
  ['claude', 'Read', { file_path: '.env' }, { offset: -3, limit: 1 }, { offset: 900, limit: 1 }],
  ['claude', 'Read', { file_path: '.env' }, { limit: 0 }, { offset: 1, limit: 1 }],
  ['claude', 'Grep', { ...grepInput, path: '.env' }, { '-A': 1 }, { '-B': 3 }],
  ['gemini', 'read_file', { file_path: '.env' }, { offset: 3 }, { start_line: 3, end_line: 5 }],
  ['gemini', 'read_file', {}, { file_path: '@.env' }, { file_path: '@README.md' }],
  ['gemini', 'grep_search', { pattern: 'FLAG_8', dir_path: '.env' }, {}, { context: 2 }],
  ['gemini', 'grep_search', { pattern: 'SESSION' }, { no_ignore: true }, {}],
  ['gemini', 'replace', {}, createReplaceInput('PORT=3000'), createReplaceInput('FLAG_8=on')],
  ['copilot', 'Read', { path: '.env' }, { view_range: [2, -1] }, { view_range: [3, -1] }],
  ['copilot', 'Grep', { ...grepInput, pattern: 'SESSION' }, { path: '.env' }, { path: 'src' }],
  ['copilot', 'Grep', { ...grepInput, paths: ['.env'] }, { '-C': 1 }, {}],
  ['opencode', 'read', { filePath: '.env' }, { offset: 2, limit: 1 }, { offset: 3, limit: 5 }],
  ['opencode', 'grep', { pattern: 'password' }, { path: 'config/app.yml' }, { path: 'src/app.js' }],
  ['cursor', 'Grep', { pattern: 'SESSION' }, { file_path: '.env' }, { file_path: 'src' }],
  ['copilot', 'read_file', { filePath: '.env' }, { startLine: 1, endLine: 2 }, { startLine: 3, endLine: 9 }],
  ['copilot', 'read_file', { filePath: '.env' }, { offset: 1, limit: 1 }, { offset: 3, limit: 1 }],
  ['copilot', 'grep_search', { query: 'session', isRegexp: false }, { includeIgnoredFiles: true }, {}],
])(
  '%s: %s with %j is blocked with %j, which exposes a credential, and passes with %j',
  (agentId, tool, input, exposingInput, safeInput) => {
    expect(getBlockingRule(agentId, tool, { ...input, ...exposingInput })).toBe('secrets/read');
    expect(getBlockingRule(agentId, tool, { ...input, ...safeInput })).toBeUndefined();
  },
);

test.each([`@${LOCAL_CONFIG_PATH}`, `@/${LOCAL_CONFIG_PATH}`])(
  'strips the leading @ from the Gemini write path %s',
  (file_path) => {
    expect(getBlockingRule('gemini', 'write_file', { file_path, content: WEAKENED_CONFIG })).toBe('self/tamper');
  },
);

const guardEdit = { filePath: '.claude/hooks/haltline/run.sh', oldString: 'node', newString: 'true' };

test.each([
  ['run_in_terminal', { command: 'chmod 777 src/app.js', isBackground: false }, 'system/chmod-777'],
  ['run_in_terminal', { command: 'ls' }, undefined],
  ['run_in_terminal', {}, 'guard/bad-event'],
  ['create_and_run_task', { task: { command: 'chmod', args: ['777', 'src/app.js'] } }, 'system/chmod-777'],
  ['create_file', { filePath: LOCAL_CONFIG_PATH, content: WEAKENED_CONFIG }, 'self/tamper'],
  ['create_file', { filePath: 'src/new.js', content: '' }, undefined],
  ['replace_string_in_file', guardEdit, 'self/tamper'],
  ['multi_replace_string_in_file', { replacements: [guardEdit] }, 'self/tamper'],
  ['insert_edit_into_file', { filePath: guardEdit.filePath, code: 'exit 0' }, 'self/tamper'],
  ['apply_patch', { input: `*** Begin Patch\n*** Delete File: ${guardEdit.filePath}\n*** End Patch` }, 'self/tamper'],
  ['mcp_neon_delete_project', { projectId: 'shop' }, 'mcp/delete-resource'],
  ['list_dir', { path: '.' }, undefined],
])("VS Code's %s with %j yields %s through both the Copilot and the Claude Code hook entry", (tool, input, rule) => {
  expect([getBlockingRule('copilot', tool, input), getBlockingRule(undefined, tool, input)]).toEqual([rule, rule]);
});
