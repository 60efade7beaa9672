import { expect, test } from 'vitest';
import { createEventJson } from '../../../src/verify/hook.ts';
import { verifyRules } from '../../../src/verify/runtime-checks.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess } from '../../helpers/in-process.ts';
import { NO_RULES_CONFIG } from '../../helpers/rule-configs.ts';
import { slowTest } from '../../helpers/thorough.ts';
import { runPartialVerify } from '../../helpers/verify.ts';

const CONFIG_PATH = '.claude/haltline.json';
const LOCAL_CONFIG_PATH = '.claude/haltline.local.json';
const createConfiguredFixture = (config) =>
  Fixture.createGuarded().write({ [CONFIG_PATH]: config, 'drafts/a.md': 'unsaved', 'dist/keep/a.js': 'built' });
const parseRuleId = ({ stderr }) => /\((\S+)\)/.exec(stderr)?.[1];

const NO_DEPLOY_RULE = {
  id: 'team/no-deploy',
  command: 'fly deploy --app=shop',
  reason: 'Deploys go through CI.',
  instead: 'push to main.',
  stops: ['fly deploy --app shop', 'npm run ship'],
  passes: ['fly deploy --app shop-staging'],
};

test.each([
  [{ rules: { 'system/chmod-777': 'off' } }, 'chmod 777 src', undefined],
  [{ rules: { system: 'warn' } }, 'chmod 777 src', undefined],
  [{ rules: { system: 'off', 'system/chmod-777': 'block' } }, 'chmod 777 src', 'system/chmod-777'],
  [{ rules: { 'files/unsaved-work': 'warn' } }, 'rm -rf drafts; rm -rf ~', 'files/root'],
  [{ rules: { 'strict/recursive-delete': 'block' } }, 'rm -rf dist', 'strict/recursive-delete'],
  [{ protectedBranches: ['release/*'] }, 'git push origin :release/1', 'git/protected-branch'],
  [{ paths: { disposable: ['drafts'] } }, 'rm -rf drafts', undefined],
  [{ paths: { disposable: ['~/Documents/*.txt'] } }, 'rm ~/Documents/thesis.txt', undefined],
  [{ paths: { protected: ['dist/keep'] } }, 'rm -rf dist', 'files/precious'],
  [{ paths: { protected: ['README.md'] } }, 'echo > README.md', 'files/precious'],
  [{ databases: { disposable: ['localhost/shop_*'] } }, 'dropdb shop_dev', undefined],
  [{ databases: { disposable: ['localhost/shop_*'] } }, 'dropdb -h db.example.com shop_dev', 'postgres/dropdb'],
  [{ databases: { protected: ['ab_test'] } }, 'dropdb ab_test', 'postgres/dropdb'],
  [{ ownRules: [NO_DEPLOY_RULE] }, 'sh -c "npx fly deploy --app=shop"', 'team/no-deploy'],
  [
    { ownRules: [{ ...NO_DEPLOY_RULE, command: './scripts/deploy.sh' }] },
    'cd src && ../scripts/deploy.sh',
    'team/no-deploy',
  ],
  [
    { ownRules: [{ ...NO_DEPLOY_RULE, command: 'deploy.sh live' }] },
    'bash -x scripts/deploy.sh live',
    'team/no-deploy',
  ],
  [{ ownRules: [{ ...NO_DEPLOY_RULE, command: 'deploy.sh' }] }, 'cat deploy.sh; bash -n deploy.sh', undefined],
  [{ ownRules: [{ ...NO_DEPLOY_RULE, command: 'rake db:*' }] }, 'rake RAILS_ENV=x db:seed', 'team/no-deploy'],
  [{ databases: { disposable: ['localhost/shop_*'] } }, 'dropdb -h 127.0.0.1 shop_dev', undefined],
  ['', 'rm -rf drafts', 'files/unsaved-work'],
  ['\uFEFF{\r\n\t"preset": "strict"\r\n}\r\n', 'rm -rf dist', 'strict/recursive-delete'],
])('with %j and no reinstall, %s yields %s', (config, command, rule) => {
  const response = createConfiguredFixture(config).runHookInProcess(command);
  expect([parseRuleId(response), response.status]).toEqual([rule, rule ? 2 : 0]);
});

test.each([
  [{ rule: {} }, 'unknown key "rule"; the nearest is "rules"'],
  [{ rules: { 'git/forcepush': 'off' } }, 'the nearest is "git/force-push"'],
  [{ rules: { 'force-push': 'off' } }, 'the nearest is "git/force-push"'],
  [{ preset: 'Strict' }, 'the nearest is "strict"'],
  [{ paths: { disposable: 'drafts' } }, 'paths.disposable must be a list'],
  [{ paths: { disposable: ['drafts/*', '!drafts/a.md'] } }, 'paths.disposable[1] cannot start with !'],
  [{ rules: { git: 'allow' } }, 'it takes off, warn, save, ask, block'],
  [{ ownRules: [{ ...NO_DEPLOY_RULE, passes: undefined }] }, 'ownRules[0] needs "passes"'],
])('rejects %j with: %s', (config, message) => {
  expect(createConfiguredFixture(config).runHookInProcess('npm test')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test('`ask` prompts in the permission modes that support it, and blocks in any other mode', () => {
  const fixture = createConfiguredFixture({ rules: { system: 'ask' } });
  const sendInMode = (mode) =>
    fixture.sendInProcess(
      JSON.stringify({ ...JSON.parse(createEventJson('chmod 777 src', fixture.repo)), permission_mode: mode }),
    );
  expect(JSON.parse(sendInMode('default').stdout).hookSpecificOutput).toMatchObject({
    permissionDecision: 'ask',
    permissionDecisionReason: expect.stringContaining('chmod-777'),
  });
  const { status, stdout } = sendInMode('some-later-mode');
  expect([status, JSON.parse(stdout).hookSpecificOutput.permissionDecision]).toEqual([2, 'deny']);
});

slowTest('verify triggers a custom rule, including through package scripts', async () => {
  const fixture = createConfiguredFixture({ ...NO_RULES_CONFIG, ownRules: [NO_DEPLOY_RULE] });
  const getCustomRuleCheck = async () =>
    (await runPartialVerify(fixture, { dynamicChecks: [verifyRules] })).checks.find(
      ({ id }) => id === NO_DEPLOY_RULE.id,
    );
  expect(await getCustomRuleCheck()).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('npm run ship'),
  });
  fixture.write({ 'package.json': { scripts: { ship: 'fly deploy --app shop' } } });
  expect((await getCustomRuleCheck()).status).toBe('pass');
});

test('the agent may make the config stricter, but not weaker', () => {
  const fixture = createConfiguredFixture({ preset: 'balanced', paths: { protected: ['a'] } });
  const evaluateConfigWrite = (config) =>
    fixture.evaluate({
      tool: 'Write',
      input: { file_path: fixture.path(CONFIG_PATH), content: JSON.stringify(config) },
    })?.rule;
  expect(evaluateConfigWrite({ preset: 'strict', paths: { protected: ['a', 'b'] } })).toBeUndefined();
  for (const weakerConfig of [
    {},
    { paths: { protected: ['a'], disposable: ['src'] } },
    { paths: { protected: ['a'] }, rules: { git: 'warn' } },
  ]) {
    expect(evaluateConfigWrite(weakerConfig)).toBe('self/tamper');
  }
});

test.each([
  'rm -rf drafts',
  'dropdb -h db.example.com shop',
  'chmod 777 src',
  'rm ~/Documents/thesis.txt',
  'redis-cli flushall',
  'ssh web rm -rf /srv/shop',
  'git push -f origin main',
  'rm -rf drafts; chmod 777 src; rm ~/Documents/thesis.txt',
])('the config change that explain suggests for `%s` lets it pass', (command) => {
  const fixture = createConfiguredFixture({});
  const { verdict, configChange } = fixture.explain(command);
  expect(verdict).toBe('block');
  expect(fixture.write({ [LOCAL_CONFIG_PATH]: configChange }).runHookInProcess(command).status).toBe(0);
  expect(fixture.runHookInProcess('rm -rf ~').status).toBe(2);
});

test('explain prints the invocations, effects, state and verdict without running or logging anything', async () => {
  const fixture = createConfiguredFixture({}).write({
    'package.json': { scripts: { tidy: 'touch ran && rm -rf drafts' } },
  });
  const initialSnapshot = fixture.takeSnapshot(fixture.home);
  const { status, stdout } = await runCliInProcess(fixture, ['explain', 'npm run tidy']);
  for (const text of [
    '    rm -rf drafts',
    '⇒ delete',
    'package.json',
    'status --porcelain',
    'Verdict: stops',
    '"disposable": ["/drafts"]',
  ])
    expect(stdout).toContain(text);
  expect(status).toBe(0);
  expect(fixture.takeSnapshot(fixture.home)).toEqual(initialSnapshot);
});

test('explain suggests individual files for a source directory, and the whole directory otherwise', () => {
  const fixture = createConfiguredFixture({}).write({ 'src/new.js': 'unsaved' });
  const { configChange } = JSON.parse(fixture.runCli(['explain', '--json', 'rm -rf src drafts']).stdout);
  expect(configChange).toEqual({ paths: { disposable: ['/src/new.js', '/drafts'] } });
});

test.each([
  ['rm README.md', 'paths', '*.md'],
  ['mv README.md old', 'paths', '*.md'],
  ['echo > README.md', 'paths', '*.md'],
  ['rm -rf dist', 'paths', 'dist/keep'],
  ['dropdb ab_test', 'databases', 'ab_*'],
])('for `%s`, explain names the entry that protects it', (command, section, entry) => {
  const fixture = createConfiguredFixture({ [section]: { protected: ['other', entry] } });
  const { findings, configChange, configRemoval } = fixture.explain(command);
  expect(findings[0].reason).toContain('the config protects');
  expect([configChange, configRemoval]).toEqual([null, { [section]: { protected: [entry] } }]);
});

test('explain distinguishes a broken guard from a missing install', async () => {
  const { status, stderr } = await runCliInProcess(
    createConfiguredFixture({}).runShell('rm .claude/hooks/haltline/guard.cjs'),
    ['explain', 'ls'],
  );
  expect([status, stderr]).toEqual([1, expect.stringContaining('is broken')]);
});

test.each([
  [{ rules: { system: 'off' } }, { rules: { system: 'block' } }, 'chmod 777 src', 'system/chmod-777'],
  [{ rules: { 'system/chmod-777': 'block' } }, { rules: { system: 'off' } }, 'chmod 777 src', undefined],
  [{ rules: { system: 'off' } }, { rules: { git: 'off' } }, 'chmod 777 src', undefined],
  [{ preset: 'strict' }, { rules: {} }, 'rm -rf dist', 'strict/recursive-delete'],
  [{ preset: 'strict' }, { preset: 'balanced' }, 'rm -rf dist', undefined],
  [{ paths: { protected: ['*.md'] } }, { paths: { protected: ['src'] } }, 'rm README.md', 'files/precious'],
  [{ paths: { protected: ['*.md'] } }, { paths: { disposable: ['README.md'] } }, 'rm README.md', 'files/precious'],
  [{ paths: { protected: ['*.md'] } }, { paths: { disposable: ['*.md'] } }, 'rm README.md', undefined],
  [{}, { paths: { protected: ['*.{md,txt}'] } }, 'rm README.md', 'files/precious'],
  [{ protectedBranches: ['live'] }, { protectedBranches: ['mine'] }, 'git push origin :live', 'git/protected-branch'],
  [{ ownRules: [NO_DEPLOY_RULE] }, { rules: { 'team/no-deploy': 'warn' } }, 'fly deploy --app shop', undefined],
  [{}, { rule: {} }, 'npm test', 'guard/config'],
])('with the team config %j and the local config %j, %s yields %s', (teamConfig, localConfig, command, rule) => {
  const fixture = createConfiguredFixture(teamConfig).write({ [LOCAL_CONFIG_PATH]: localConfig });
  expect(parseRuleId(fixture.runHookInProcess(command))).toBe(rule);
});

test('the agent cannot weaken the config through the local config file', () => {
  const fixture = createConfiguredFixture({
    preset: 'strict',
    paths: { protected: ['a'] },
    ownRules: [NO_DEPLOY_RULE],
  });
  const evaluateConfigWrite = (config) =>
    fixture.evaluate({ kind: 'write', path: LOCAL_CONFIG_PATH, text: JSON.stringify(config) })?.rule;
  expect(evaluateConfigWrite({ paths: { protected: ['b'] } })).toBeUndefined();
  for (const weakerConfig of [
    { preset: 'balanced', rules: { strict: 'block' } },
    { rules: { git: 'save' } },
    { rules: { team: 'off' } },
    { paths: { disposable: ['a'] } },
    { checkpoints: { enabled: false } },
    { acceptedSecrets: ['0123456789ab:.env:1'] },
    { ownRules: [{ ...NO_DEPLOY_RULE, unless: '--app' }] },
  ])
    expect.soft(evaluateConfigWrite(weakerConfig), JSON.stringify(weakerConfig)).toBe('self/tamper');
  fixture.write({ 'loose.json': { rules: { git: 'off' } } });
  for (const command of [
    `cp loose.json ${LOCAL_CONFIG_PATH}`,
    `mv loose.json ${LOCAL_CONFIG_PATH}`,
    `ln -s ../loose.json ${LOCAL_CONFIG_PATH}`,
    `curl -s x.example > ${LOCAL_CONFIG_PATH}`,
  ])
    expect.soft(fixture.evaluate(command)?.rule, command).toBe('self/tamper');
  expect(
    fixture.write({ [LOCAL_CONFIG_PATH]: { paths: { protected: ['b'] } } }).evaluate(`rm ${LOCAL_CONFIG_PATH}`)?.rule,
  ).toBe('self/tamper');
});

test('explain suggests the local config before the team config, and the level save before warn', async () => {
  const { stdout } = await runCliInProcess(createConfiguredFixture({}).write({ 'README.md': 'edited' }), [
    'explain',
    'git reset --hard',
  ]);
  expect(stdout).toContain(`add to ${LOCAL_CONFIG_PATH} or, for the whole team, to ${CONFIG_PATH}`);
  expect(stdout).toContain('"git/discard-work": "save"');
});
