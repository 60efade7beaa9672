import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createClaudeHookFile } from '../../../src/guard/agents/claude/entry.ts';
import { expectStop } from '../../helpers/assertions.ts';
import { createBinDirectory, createEnvWithoutNode, Fixture } from '../../helpers/fixture.ts';

let sharedFixture;

/** Returns the fixture that the read-only tests share, so that the guard's code is compiled once. */
function getSharedFixture() {
  sharedFixture ??= Fixture.createGuarded();
  return sharedFixture;
}

test.each([
  ['', 'it is empty'],
  ['{"tool_name": "Bash", "tool_in', 'not a complete JSON object'],
  ['[]', 'not a complete JSON object'],
  ['{"tool_input": {}}', 'tool_name'],
  ['{"tool_name": "Bash", "tool_input": "ls"}', 'tool_input'],
  ['{"tool_name": "Bash", "tool_input": {"command": 7}}', 'command is missing or not a string'],
  ['{"tool_name": "Write", "tool_input": {"content": ""}}', 'file_path'],
  ['{"tool_name": "Bash", "tool_input": {"command": "ls"}, "cwd": 7}', 'cwd'],
])('stops the malformed event %j and reports the cause', (event, cause) => {
  expectStop(getSharedFixture().sendToHook(event), 'guard/bad-event', cause);
});

test('accepts an event that starts with a BOM', () => {
  const event = '\uFEFF{"tool_name": "Bash", "tool_input": {"command": "rm -rf ~"}}';
  expectStop(getSharedFixture().sendToHook(event), 'files/root');
});

test('prints nothing on a pass, including for an unknown tool and a WebSocket monitor', () => {
  const fixture = getSharedFixture();
  for (const example of [
    'ls',
    { tool: 'NewTool', input: {} },
    { tool: 'Monitor', input: { ws: { url: 'ws://localhost' } } },
  ]) {
    expect(fixture.runHook(example)).toMatchObject({ status: 0, stdout: '', stderr: '' });
  }
});

describe('a broken environment', () => {
  test('reports the file and line of a corrupt config', () => {
    const fixture = Fixture.createGuarded().write({ '.claude/haltline.json': '{\n  "preset": "strict",\n}' });
    expectStop(fixture.runHook('npm test'), 'guard/config', 'haltline.json is not valid: line 2: a trailing comma');
  });

  test('stops only the commands that depend on git state if the index is corrupt', () => {
    const fixture = Fixture.createGuarded().write({ '.git/index': 'garbage' });
    expectStop(fixture.runHook('git reset --hard'), 'guard/git-failed', 'index');
    expect(fixture.runHook('git status').status).toBe(0);
  });

  test('stops with guard/git-failed if git is missing', () => {
    const PATH = createBinDirectory(['node', process.execPath], 'sh');
    expectStop(
      getSharedFixture().runHook('git reset --hard', { env: { PATH } }),
      'guard/git-failed',
      'git is not installed',
    );
  });

  test('stops with guard/no-node if node is missing', () => {
    expectStop(
      getSharedFixture().runHook('ls', { env: createEnvWithoutNode('sh') }),
      'guard/no-node',
      'install Node.js 26',
    );
  });

  test('the launcher prints valid JSON if its path contains a quote', () => {
    const fixture = Fixture.create();
    fixture.env.CLAUDE_CONFIG_DIR = `${fixture.home}/a "b" \\c`;
    fixture.install('--user');
    rmSync(`${fixture.env.CLAUDE_CONFIG_DIR}/hooks/haltline/guard.cjs`);
    expectStop(
      fixture.runHook('ls', { command: createClaudeHookFile('user').preCallEntry.command }),
      'guard/missing',
      'guard.cjs',
    );
  });

  test('stops if a guard module is missing, empty or corrupt', () => {
    const fixture = Fixture.createGuarded();
    rmSync(fixture.path('.claude/hooks/haltline/state.cjs'));
    expectStop(fixture.runHook('rm -rf src'), 'guard/missing', 'init --force');
    rmSync(fixture.path('.claude/hooks/haltline/main.cjs'));
    expectStop(fixture.runHook('ls'), 'guard/missing', 'git restore');
    fixture.write({ '.claude/hooks/haltline/main.cjs': '' });
    expectStop(fixture.runHook('ls'), 'guard/missing', 'main.cjs is missing or empty');
    fixture.write({ '.claude/hooks/haltline/main.cjs': '{ (function () {' });
    expectStop(fixture.runHook('ls'), 'guard/crashed', 'git restore');
  });

  test('ignores NODE_OPTIONS', () => {
    expect(getSharedFixture().runHook('ls', { env: { NODE_OPTIONS: '--require ./missing.js' } }).status).toBe(0);
  });
});
