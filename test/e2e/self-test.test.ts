// Runs the complete verify command, which starts the hook for each rule, injected fault and agent. The integration
// tests cover its individual checks.
import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { verifyEntry, verifyRules, verifyUndo } from '../../src/verify/runtime-checks.ts';
import { Fixture } from '../helpers/fixture.ts';
import { runCliInProcess, runInstall, runUninstall } from '../helpers/in-process.ts';
import { ONE_RULE_CONFIG } from '../helpers/rule-configs.ts';
import { getCheckIds, runPackedVerify, runPartialVerify } from '../helpers/verify.ts';

const CONFIG_PATH = '.claude/haltline.json';
const GUARD_DIRECTORY = '.claude/hooks/haltline';
const STATE_DIRECTORY = '../../.local/state/haltline';

const createGuardedFixture = () => Fixture.createGuarded({ [CONFIG_PATH]: ONE_RULE_CONFIG });
const getGitStatus = (fixture) => fixture.run('git', ['status', '--porcelain']).stdout;

test('a valid install passes without warnings, and verify changes no file', () => {
  const fixture = Fixture.createGuarded();
  const snapshotBefore = fixture.takeSnapshot(fixture.home);
  const { status, ok, failed, warned, passed, checkpoints } = runPackedVerify(fixture, ['--strict']);
  expect({ status, ok, failed, warned }).toEqual({ status: 0, ok: true, failed: [], warned: [] });
  expect(passed.map(({ id }) => id)).toEqual(
    expect.arrayContaining([
      'entry',
      'pin',
      'round-trip',
      'system/chmod-777',
      'undo/force',
      'missing',
      'crashing',
      'hanging',
      'garbage',
    ]),
  );
  expect(checkpoints).toMatchObject({ enabled: true, storeBytes: 0, unsavedFiles: expect.any(Number) });
  expect(fixture.takeSnapshot(fixture.home)).toEqual(snapshotBefore);
});

test('verify, explain and detect write nothing in the home directory, including the code cache', async () => {
  const customRule = {
    id: 'team/ship',
    command: 'ship now',
    reason: 'No.',
    instead: 'wait.',
    stops: ['ship now'],
    passes: ['ship later'],
  };
  const fixture = createGuardedFixture().write({
    [CONFIG_PATH]: { ...ONE_RULE_CONFIG, ownRules: [customRule] },
    'draft.md': 'unsaved',
  });
  const expectNoWrites = async () => {
    const snapshotBefore = fixture.takeSnapshot(fixture.home);
    const { passed } = await runPartialVerify(fixture, { dynamicChecks: [verifyEntry, verifyRules, verifyUndo] });
    expect(getCheckIds(passed)).toEqual(expect.arrayContaining([customRule.id, 'round-trip']));
    for (const args of [['explain', 'rm -rf src; npm test'], ['detect']])
      expect((await runCliInProcess(fixture, args)).stderr).toBe('');
    fixture.runShell(`sh ${GUARD_DIRECTORY}/run.sh explain 'npm test'`);
    expect(fixture.takeSnapshot(fixture.home)).toEqual(snapshotBefore);
  };
  await expectNoWrites();
  fixture.runHook('npm test');
  expect(existsSync(fixture.path(`${STATE_DIRECTORY}/code`))).toBe(true);
  await expectNoWrites();
});

test('init verifies every agent and prints the remaining steps, and uninstall removes the generated files', async () => {
  const fixture = Fixture.create({ files: { '.github/CODEOWNERS': '', '.claude/haltline.json': ONE_RULE_CONFIG } });
  const entriesBefore = readdirSync(fixture.repo);
  const { status: exitCode, output } = await runCliInProcess(fixture, ['--yes', '--agents', 'all']);
  expect(output.match(/: configured in /g)).toHaveLength(6);
  expect(output).toMatch(/Cursor: .*Unproven/);
  expect(output).toMatch(/Codex: .*trust the hooks .*all four/);
  expect(exitCode).toBe(0);
  fixture.runShell(/git add .*\n.*"/.exec(output)[0]);
  expect(getGitStatus(fixture)).toBe('');
  expect(getGitStatus(await runInstall(fixture))).toBe('');
  await runUninstall(fixture);
  const remainingEntries = ['.', '.github', '.claude'].map((directory) => readdirSync(fixture.path(directory)));
  expect(remainingEntries).toEqual([entriesBefore, ['CODEOWNERS'], ['haltline.json']]);
});
