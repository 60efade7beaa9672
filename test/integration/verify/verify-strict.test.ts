import { expect, test } from 'vitest';
import { hashContent } from '../../../src/install/manifest.ts';
import { verifyEntry } from '../../../src/verify/runtime-checks.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess, runInstall } from '../../helpers/in-process.ts';
import { NO_RULES_CONFIG, ONE_RULE_CONFIG } from '../../helpers/rule-configs.ts';
import { slowTest } from '../../helpers/thorough.ts';
import { getCheckIds, runPartialVerify, runVerifyInProcess } from '../../helpers/verify.ts';

const CONFIG_PATH = '.claude/haltline.json';
const LOCAL_CONFIG_PATH = '.claude/haltline.local.json';
const GUARD_DIRECTORY = '.claude/hooks/haltline';
const CORE_RULE_LEVELS = { files: 'block', git: 'block', secrets: 'block', self: 'block' };

/**
 * The team config enables the core rules. The local config disables them again, so that verify skips their triggers.
 */
const createTeamFixture = () =>
  Fixture.createGuarded({ [CONFIG_PATH]: { rules: { ...ONE_RULE_CONFIG.rules, ...CORE_RULE_LEVELS } } }).write({
    [LOCAL_CONFIG_PATH]: ONE_RULE_CONFIG,
  });

const commitRuleLevels = (rules) =>
  createTeamFixture()
    .write({ [CONFIG_PATH]: { rules: { ...CORE_RULE_LEVELS, ...rules } } })
    .runShell('git commit -qam levels');

const verifyStrictly = (fixture) => runPartialVerify(fixture, { strict: true });

slowTest(
  'reports the rules at off, warn and save and disabled checkpoints, and does not claim that the guard blocks',
  async () => {
    const rules = { ...NO_RULES_CONFIG.rules, docker: 'warn', 'sql/drop': 'save' };
    const fixture = Fixture.createGuarded({ [CONFIG_PATH]: { rules, checkpoints: { enabled: false } } });
    const report = await runVerifyInProcess(fixture);
    expect(report).toMatchObject({
      status: 0,
      ok: true,
      warned: [{ id: 'core-off' }],
      levels: { warn: ['docker'], save: ['sql/drop'] },
    });
    expect(report.levels.off.slice(0, 4)).toEqual(['files', 'git', 'secrets', 'self']);
    expect(report.levels.off.filter((name) => /^(docker|sql|sql\/drop)$/.test(name))).toEqual([]);
    expect([report.checkpoints, getCheckIds(report.passed).includes('round-trip')]).toEqual([
      { enabled: false },
      false,
    ]);
    const { stdout } = await runCliInProcess(fixture, ['verify']);
    expect(stdout).toContain('Checkpoints are off');
    expect(stdout).toMatch(
      /Off: files, git, secrets, self, .*\n.*Only logged: docker\n.*Saved, then passed: sql\/drop/,
    );
    expect(stdout).not.toContain('The guard blocks');
  },
);

test('passes in a fresh clone without a pin', async () => {
  const fixture = await runInstall(Fixture.create(), '--agents', 'all');
  fixture.runShell('git add -A; git commit -qm guard; git clone -q . ../ci');
  const { failed, warned, passed } = await runPartialVerify(fixture, {
    strict: true,
    cwd: '../ci',
    dynamicChecks: [verifyEntry],
  });
  expect([failed, getCheckIds(warned)]).toEqual([[], ['unpinned']]);
  expect(getCheckIds(passed)).toContain('build');
});

test.each([
  [{ git: 'off' }, ['core-off']],
  [{ 'self/tamper': 'off' }, ['core-off']],
  [{ 'files/root': 'warn' }, ['core-off']],
  [{ files: 'save', git: 'ask', docker: 'off' }, []],
])('with the committed levels %j, the failed checks are %j', async (rules, expectedFailures) => {
  expect(getCheckIds((await verifyStrictly(commitRuleLevels(rules))).failed)).toEqual(expectedFailures);
});

slowTest('--strict exits 1 if a core rule is off', async () => {
  const report = await runVerifyInProcess(commitRuleLevels({ git: 'off' }), ['--strict']);
  expect(report).toMatchObject({ status: 1, ok: false, strict: true, failed: [{ id: 'core-off' }] });
});

test.each([
  ['uncommitted', `echo >> ${CONFIG_PATH}`],
  ['dead-entry', `sed -i 's|^{|{"protectedBranches": ["origin/release"],|' ${CONFIG_PATH}; git commit -qam config`],
  ['stack', 'echo psycopg > requirements.txt'],
  ['local-tracked', `git add -f ${LOCAL_CONFIG_PATH}; git commit -qm mine`],
])('--strict turns the warning %s into a failure', async (id, setupCommand) => {
  const fixture = createTeamFixture().runShell(setupCommand);
  expect(getCheckIds((await runPartialVerify(fixture)).warned)).toContain(id);
  expect(getCheckIds((await verifyStrictly(fixture)).failed)).toContain(id);
});

let agentsFixture;

test.each([
  [`${GUARD_DIRECTORY}/packs.cjs`, (text) => `${text}// more\n`],
  [`${GUARD_DIRECTORY}/guard.cjs`, (text) => text.replace('regenerable: [', 'regenerable: ["src", ')],
  ['.codex/hooks/haltline/packs.cjs', (text) => `${text}// more\n`],
  ['.opencode/plugins/haltline.js', (text) => `${text}// more\n`],
])('fails for an edit of %s, even if the manifest hash was updated to match', async (file, editText) => {
  agentsFixture ??= await runInstall(createTeamFixture(), '--agents', 'claude,codex,opencode');
  const fixture = agentsFixture.copy();
  const [originalText, editedText] = [fixture.read(file), editText(fixture.read(file))];
  const manifest = fixture.read(`${GUARD_DIRECTORY}/manifest.json`);
  const key = file.replace(`${GUARD_DIRECTORY}/`, '');
  const editedManifest = manifest.replace(
    `"${key}": "${hashContent(originalText)}"`,
    `"${key}": "${hashContent(editedText)}"`,
  );
  expect(editedManifest).not.toBe(manifest);
  fixture
    .write({ [file]: editedText, [`${GUARD_DIRECTORY}/manifest.json`]: editedManifest })
    .runShell('git add -A; git commit -qm edit');
  expect((await verifyStrictly(fixture)).failed).toContainEqual(
    expect.objectContaining({ id: 'build', message: expect.stringContaining(file) }),
  );
});

test('fails if the manifest omits a rule', async () => {
  const fixture = createTeamFixture().runShell(
    `sed -i '/"git.clean"/d' ${GUARD_DIRECTORY}/manifest.json; git commit -qam edit`,
  );
  expect(getCheckIds((await verifyStrictly(fixture)).failed)).toEqual(['build']);
});

test("only warns about problems in the user's local files and environment", async () => {
  const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: './mine.sh' }] }] };
  const fixture = createTeamFixture()
    .write({
      [LOCAL_CONFIG_PATH]: {
        rules: { ...ONE_RULE_CONFIG.rules, rails: 'block' },
        paths: { protected: ['data '] },
        databases: { disposable: ['*'] },
      },
      '.claude/settings.local.json': { hooks },
      '../../.claude/settings.json': '{,}',
      '../bin/claude': '#!/bin/sh\necho 2.1.294\n',
    })
    .runShell('chmod +x ../bin/claude; rm .git/info/exclude');
  fixture.env.PATH += `:${fixture.path('../bin')}`;
  const { failed, warned } = await runPartialVerify(fixture, { strict: true, dynamicChecks: [verifyEntry] });
  expect(failed).toEqual([]);
  expect(getCheckIds(warned)).toEqual(
    expect.arrayContaining([
      'rejected',
      'dead-entry',
      'local-config',
      'local-unignored',
      'missing-script',
      'unpinned',
      'old-client',
    ]),
  );
});
