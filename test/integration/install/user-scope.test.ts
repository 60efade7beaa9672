import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess, runInstall } from '../../helpers/in-process.ts';
import { ONE_RULE_CONFIG } from '../../helpers/rule-configs.ts';
import { slowTest } from '../../helpers/thorough.ts';
import { runPartialVerify } from '../../helpers/verify.ts';

async function installUserGuard(fixture, directory = '.claude') {
  const claudeDir = join(fixture.home, directory);
  if (directory !== '.claude') fixture.env.CLAUDE_CONFIG_DIR = claudeDir;
  await runInstall(fixture, '--user');
  const { command } = JSON.parse(readFileSync(join(claudeDir, 'settings.json'), 'utf8')).hooks.PreToolUse[0].hooks[0];
  return { claudeDir, command };
}

slowTest.each(['.claude', 'other config'])('installs in %s, verifies and uninstalls', async (directory) => {
  const fixture = Fixture.create();
  const { claudeDir, command } = await installUserGuard(fixture, directory);
  expect(existsSync(fixture.path('.claude'))).toBe(false);
  expect(fixture.runHook('rm -rf ~', { command }).stderr).toContain('files/root');
  expect(fixture.runHook(`rm -rf '${claudeDir}/hooks'`, { command }).stderr).toContain('self/tamper');
  fixture.write({ [`../../${directory}/haltline.json`]: ONE_RULE_CONFIG });
  expect((await runCliInProcess(fixture, ['verify', '--user'])).status).toBe(0);
  await runCliInProcess(fixture, ['uninstall', '--user', '--yes']);
  expect(['settings.json', 'hooks'].filter((name) => existsSync(join(claudeDir, name)))).toEqual([]);
});

test('uses the repository root and its config when started in a subdirectory', async () => {
  const fixture = Fixture.create().write({ '.claude/haltline.json': { preset: 'strict' } });
  const hookOptions = {
    ...(await installUserGuard(fixture)),
    cwd: 'src',
    env: { CLAUDE_PROJECT_DIR: fixture.path('src') },
  };
  expect(fixture.runHook('rm ../README.md', hookOptions).status).toBe(0);
  expect(fixture.runHook('rm -rf ../dist', hookOptions).stderr).toContain('strict/recursive-delete');
});

test('logs a call once with both scopes installed, in any start directory', async () => {
  const fixture = Fixture.createGuarded();
  const { command } = await installUserGuard(fixture);
  const countLogEntries = async () =>
    JSON.parse((await runCliInProcess(fixture, ['log', '--json'])).stdout).entries.length;
  expect([
    fixture.runHook('rm -rf ~').status,
    fixture.runHook('rm -rf ~', { command }).status,
    await countLogEntries(),
  ]).toEqual([2, 2, 1]);
  const subdirectoryOptions = { env: { CLAUDE_PROJECT_DIR: fixture.path('src') } };
  const exitCodes = [
    fixture.runHook('rm -rf ~', subdirectoryOptions).status,
    fixture.runHook('rm -rf ~', { command, ...subdirectoryOptions }).status,
  ];
  expect([...exitCodes, await countLogEntries()]).toEqual([2, 2, 2]);
  // Without the pin, only the user-scope guard runs in a subdirectory.
  fixture.runShell('rm .claude/settings.local.json').runHook('rm -rf ~', { command, ...subdirectoryOptions });
  expect(await countLogEntries()).toBe(3);
});

test("a repository's config cannot override the user's protected paths", async () => {
  const fixture = Fixture.create().write({ '.claude/haltline.json': { paths: { disposable: ['~/Documents'] } } });
  const hookOptions = await installUserGuard(fixture);
  expect(fixture.runHook('rm -rf ~/Documents/*', hookOptions).status).toBe(0);
  fixture.write({ '../../.claude/haltline.json': { paths: { protected: ['~/Documents'] } } });
  expect(fixture.runHook('rm -rf ~/Documents/*', hookOptions).stderr).toContain('the config protects');
  const tighteningWrite = { tool: 'Write', input: { file_path: fixture.path('.claude/haltline.json'), content: '{}' } };
  expect(fixture.runHook(tighteningWrite, hookOptions).status).toBe(0);
  expect((await runPartialVerify(fixture)).failed[0].fix).toContain('add --user');
});
