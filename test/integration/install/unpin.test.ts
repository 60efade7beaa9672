// A user can unpin a clone, including after the team has removed the guard.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess, runUninstall } from '../../helpers/in-process.ts';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const GUARD_DIRECTORY = '.claude/hooks/haltline';
const PINNED_GUARD_DIRECTORY = '.git/haltline/hooks/haltline';

/** Creates a pinned clone in the state after pulling the commit that uninstalls the guard. */
const createOrphanedPin = () => Fixture.createGuarded().runShell('git rm -rq .claude; git commit -qm leave');

function expectUnpinned(fixture) {
  expect([LOCAL_SETTINGS_PATH, '.git/haltline'].filter((name) => existsSync(fixture.path(name)))).toEqual([]);
  expect(fixture.read('.git/info/exclude')).not.toContain('.claude');
  expect(fixture.run('git', ['status', '--porcelain']).stdout).toBe('');
}

test("each unpin command that uninstall prints works in a teammate's clone", async () => {
  const { output } = await runUninstall(Fixture.createGuarded());
  expect(output).toContain('`haltline unpin`');
  // The project does not own the name on the npm registry, so npx would run a third party's package.
  expect(output).not.toContain('npx');
  expectUnpinned(createOrphanedPin().runShell(/node \S+ unpin/.exec(output)[0]));
  const fixture = createOrphanedPin();
  expect((await runCliInProcess(fixture, ['unpin'])).status).toBe(0);
  expectUnpinned(fixture);
});

test('explain prints the unpin command only if the committed guard is gone', () => {
  const runExplain = (fixture) => fixture.run('sh', ['.git/haltline/run.sh', 'explain', 'chmod 777 src']).stdout;
  const fixture = createOrphanedPin();
  expectUnpinned(fixture.runShell(/sh \S+ unpin/.exec(runExplain(fixture))[0]));
  expect(runExplain(Fixture.createGuarded())).not.toContain('unpin');
});

test('keeps the committed guard, and is idempotent', () => {
  const fixture = Fixture.createGuarded().runShell(`sh ${GUARD_DIRECTORY}/run.sh unpin`);
  expectUnpinned(fixture);
  expect(fixture.runHook('chmod 777 src').status).toBe(2);
  expect(fixture.run('sh', [`${GUARD_DIRECTORY}/run.sh`, 'unpin'])).toMatchObject({
    status: 0,
    stdout: 'This clone is not pinned.\n',
  });
});

test('restores the local settings byte for byte, and keeps the local config ignored', async () => {
  const originalSettings = '\uFEFF{\r\n\t"model": "opus"\r\n}\r\n';
  const fixture = Fixture.createGuarded().write({
    [LOCAL_SETTINGS_PATH]: originalSettings,
    '.claude/haltline.local.json': {},
  });
  await runCliInProcess(fixture, ['pin']);
  expect(fixture.read(LOCAL_SETTINGS_PATH)).not.toBe(originalSettings);
  await runCliInProcess(fixture, ['unpin']);
  expect([fixture.read(LOCAL_SETTINGS_PATH), fixture.run('git', ['status', '--porcelain']).stdout]).toEqual([
    originalSettings,
    '',
  ]);
});

test('keeps the pinned guard if its hook entries cannot be removed', async () => {
  const fixture = createOrphanedPin();
  fixture.write({ [LOCAL_SETTINGS_PATH]: `${fixture.read(LOCAL_SETTINGS_PATH)},` });
  expect(await runCliInProcess(fixture, ['unpin'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('not valid JSON'),
  });
  expect(existsSync(fixture.path(PINNED_GUARD_DIRECTORY))).toBe(true);
});

test.each([
  'npx haltline unpin',
  `sh ${GUARD_DIRECTORY}/run.sh unpin`,
  `node ${GUARD_DIRECTORY}/main.cjs unpin`,
  `node ${PINNED_GUARD_DIRECTORY}/guard.cjs unpin`,
  'sh .git/haltline/run.sh unpin',
  'cd .git/haltline && sh run.sh unpin',
  { tool: 'PowerShell', input: { command: `node ${GUARD_DIRECTORY}/guard.cjs unpin` } },
  { tool: 'PowerShell', input: { command: 'node .\\.claude\\hooks\\haltline\\guard.cjs unpin' } },
])('stops the agent from running %j', (call) => {
  expect(Fixture.getShared({ flags: [] }).evaluate(call)?.rule).toBe('self/tamper');
});
