import { describe, expect, test } from 'vitest';
import { resolveLocation } from '../../../src/install/location.ts';
import { checkConfig } from '../../../src/verify/config.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { getCheckIds } from '../../helpers/verify.ts';

const CONFIG_PATH = '.claude/haltline.json';
const LOCAL_CONFIG_PATH = '.claude/haltline.local.json';

const listConfigChecks = (fixture) => checkConfig(resolveLocation({ dir: fixture.repo })).checks;

const CONFIG_BUILDERS = {
  path: (entries) => ({ paths: { protected: entries } }),
  branch: (entries) => ({ protectedBranches: entries }),
  database: (entries) => ({ databases: { protected: entries } }),
};

describe('a protected entry that matches nothing', () => {
  let sharedFixture;
  const configureEntries = (kind, entries) => {
    sharedFixture ??= Fixture.create({
      files: { 'data/raw/1.csv': 'rows', 'app/[id]/page.js': '', 'a, b/c': '', 'my notes/c': '' },
    }).write({
      '../../keep/a.log': 'lines',
      '../other/a.log': 'lines',
      'dist/shop_test.db': 'rows',
    });
    return sharedFixture.write({ [CONFIG_PATH]: CONFIG_BUILDERS[kind](entries) });
  };
  const DELETE_DATA_COMMAND = 'rm data/raw/1.csv';
  const OVERWRITE_LOG_COMMAND = 'echo > ~/keep/a.log';
  const FORCE_PUSH_COMMAND = 'git push --force-with-lease origin main:release/1';
  const REMOTE_DROP_COMMAND = 'psql -h db.example.com -p 5432 shop_test -c "drop table orders"';
  const LOCAL_DROP_COMMAND = 'dropdb shop_test';
  const SQLITE_DROP_COMMAND = 'sqlite3 dist/shop_test.db "drop table orders"';
  const ONE_NAME_HINT = 'one name in each entry';
  const VARIABLE_HINT = "variable's value";
  const PATTERN_HINT = 'wildcard pattern with forward slashes';
  const SUBPATH_HINT = 'something below';
  const BRANCH_HINT = 'plain branch name';
  const DATABASE_HINT = '"host/name"';

  test.each([
    ['path', 'data/ ', DELETE_DATA_COMMAND, ONE_NAME_HINT],
    ['path', ' data', DELETE_DATA_COMMAND, ONE_NAME_HINT],
    ['path', 'data\u00a0', DELETE_DATA_COMMAND, ONE_NAME_HINT],
    ['path', '\u200bdata', DELETE_DATA_COMMAND, ONE_NAME_HINT],
    ['path', '\u200b', DELETE_DATA_COMMAND, ONE_NAME_HINT],
    ['path', "'data'", DELETE_DATA_COMMAND, ONE_NAME_HINT],
    ['path', 'uploads, data', DELETE_DATA_COMMAND, ONE_NAME_HINT],
    ['path', '%USERPROFILE%\\keep ', OVERWRITE_LOG_COMMAND, ONE_NAME_HINT],
    ['branch', 'develop|release/1', FORCE_PUSH_COMMAND, ONE_NAME_HINT],
    ['database', 'shop_test ', REMOTE_DROP_COMMAND, ONE_NAME_HINT],
    ['path', '$CLAUDE_PROJECT_DIR/data', DELETE_DATA_COMMAND, VARIABLE_HINT],
    ['path', '$HOME/keep', OVERWRITE_LOG_COMMAND, VARIABLE_HINT],
    ['path', '%USERPROFILE%\\keep', OVERWRITE_LOG_COMMAND, VARIABLE_HINT],
    ['database', '$DATABASE_URL', REMOTE_DROP_COMMAND, VARIABLE_HINT],
    ['path', 'data\\raw', DELETE_DATA_COMMAND, PATTERN_HINT],
    ['path', '.\\data\\raw\\*.csv', DELETE_DATA_COMMAND, PATTERN_HINT],
    ['path', 'C:\\Users\\me\\data', DELETE_DATA_COMMAND, PATTERN_HINT],
    ['path', '*.{tsv, csv}', DELETE_DATA_COMMAND, PATTERN_HINT],
    ['path', '{1..3}.csv', DELETE_DATA_COMMAND, PATTERN_HINT],
    ['path', '.*\\.csv$', DELETE_DATA_COMMAND, PATTERN_HINT],
    ['branch', 'release\\1', FORCE_PUSH_COMMAND, PATTERN_HINT],
    ['branch', '^release/.+$', FORCE_PUSH_COMMAND, PATTERN_HINT],
    ['path', 'data//raw', DELETE_DATA_COMMAND, SUBPATH_HINT],
    ['path', 'src/../data', DELETE_DATA_COMMAND, SUBPATH_HINT],
    ['path', '.', DELETE_DATA_COMMAND, SUBPATH_HINT],
    ['path', '/**', DELETE_DATA_COMMAND, SUBPATH_HINT],
    ['path', '../other', 'echo > ../other/a.log', SUBPATH_HINT],
    ['path', '~', OVERWRITE_LOG_COMMAND, SUBPATH_HINT],
    ['path', '~/**', OVERWRITE_LOG_COMMAND, SUBPATH_HINT],
    ['path', '~maria/keep', OVERWRITE_LOG_COMMAND, SUBPATH_HINT],
    ['path', 's3://bucket/raw', DELETE_DATA_COMMAND, SUBPATH_HINT],
    ['branch', 'origin/release/1', FORCE_PUSH_COMMAND, BRANCH_HINT],
    ['branch', 'refs/heads/release/*', FORCE_PUSH_COMMAND, BRANCH_HINT],
    ['branch', 'refs/remotes/origin/release/1', FORCE_PUSH_COMMAND, BRANCH_HINT],
    ['branch', 'refs/tags/v*', FORCE_PUSH_COMMAND, BRANCH_HINT],
    ['branch', '{hotfix,release}/*', FORCE_PUSH_COMMAND, BRANCH_HINT],
    ['branch', 'develop release/1', FORCE_PUSH_COMMAND, BRANCH_HINT],
    ['branch', 'release/', FORCE_PUSH_COMMAND, BRANCH_HINT],
    ['branch', 'release/.*', FORCE_PUSH_COMMAND, BRANCH_HINT],
    [
      'database',
      'postgres://me:hunter2@db.example.com:5432/shop_test?sslmode=require',
      REMOTE_DROP_COMMAND,
      DATABASE_HINT,
    ],
    ['database', 'db.example.com:5432/shop_test', REMOTE_DROP_COMMAND, DATABASE_HINT],
    ['database', 'me:hunter2@db.example.com/shop_test', REMOTE_DROP_COMMAND, DATABASE_HINT],
    ['database', 'db.example.com', REMOTE_DROP_COMMAND, DATABASE_HINT],
    ['database', 'shop_{dev,test}', REMOTE_DROP_COMMAND, DATABASE_HINT],
    ['database', '127.0.0.1/shop_test', LOCAL_DROP_COMMAND, DATABASE_HINT],
    ['database', 'dist/shop_test.db', SQLITE_DROP_COMMAND, DATABASE_HINT],
    ['database', 'sqlite:///dist/shop_test.db', SQLITE_DROP_COMMAND, DATABASE_HINT],
  ])('the %s %j lets `%s` pass, and gets the hint %s', (kind, entry, command, hint) => {
    const fixture = configureEntries(kind, [entry]);
    expect(fixture.evaluate(command)).toBeUndefined();
    const checks = listConfigChecks(fixture);
    const message = expect.stringMatching(/haltline\.json, line \d.* matches nothing/);
    expect(checks).toMatchObject([{ id: 'dead-entry', status: 'warn', message, fix: expect.stringContaining(hint) }]);
    expect(JSON.stringify(checks)).not.toContain('hunter2');
  });

  test.each([
    ['path', 'data/raw', DELETE_DATA_COMMAND],
    ['path', 'data/raw/*.{csv,tsv}', DELETE_DATA_COMMAND],
    ['path', '/*', DELETE_DATA_COMMAND],
    ['path', '~/keep', OVERWRITE_LOG_COMMAND],
    ['branch', 'release/*', FORCE_PUSH_COMMAND],
    ['database', 'db.example.com/shop_test', REMOTE_DROP_COMMAND],
    ['database', 'localhost/shop_test', LOCAL_DROP_COMMAND],
    ['database', 'shop_test.db', SQLITE_DROP_COMMAND],
  ])('the %s %j, corrected as the hint advises, stops `%s`', (kind, entry, command) => {
    const fixture = configureEntries(kind, [entry]);
    expect([Boolean(fixture.evaluate(command)), listConfigChecks(fixture)]).toEqual([true, []]);
  });

  test('an absolute path needs two slashes', () => {
    const logPath = configureEntries('path', []).path('../other/a.log');
    for (const entry of [logPath, '/home/nobody/data']) {
      const fix = expect.stringContaining('two slashes');
      expect(listConfigChecks(configureEntries('path', [entry]))).toMatchObject([{ id: 'absolute-path', fix }]);
    }
    const fixture = configureEntries('path', [`/${logPath}`]);
    expect([Boolean(fixture.evaluate(`echo > ${logPath}`)), listConfigChecks(fixture)]).toEqual([true, []]);
  });

  test.each([
    [
      'path',
      ['data/', '/data/raw', './data', '**/*.{csv,tsv}', '~/keep/', '//srv/data', '/uploads/new', '**', '.*', '.env*'],
    ],
    [
      'path',
      ['app/\\[id\\]/page.js', 'app/\\(shop\\)/', 'routes/$id.tsx', 'my notes/', 'a, b', '~$*.docx', 'gen/\\{a,b\\}'],
    ],
    ['branch', ['main', 'release/*', 'v1.*', 'release-[0-9]*', '@(develop|staging)', 'original/x']],
    ['database', ['shop', 'localhost/shop', '*.example.com/*', 'app.db', 'localhost/app.db', 'localhost/0', 'db/*']],
  ])('reports nothing for a valid %s: %j', (kind, entries) => {
    expect(listConfigChecks(configureEntries(kind, entries))).toEqual([]);
  });
});

test.each(['\n', '\r\n'])('reports a duplicate key with its line, at any depth and after a byte order mark', (eol) => {
  const text = ['\uFEFF{', '"paths": {},', '"paths": {"protected": ["a"],', '"protected": ["b"]}}'].join(eol);
  expect(listConfigChecks(Fixture.create().write({ [CONFIG_PATH]: text }))).toMatchObject([
    { id: 'repeated-key', message: expect.stringContaining('line 2: "paths"') },
    { id: 'repeated-key', message: expect.stringContaining('line 3: "protected"') },
  ]);
});

test('reports an accepted secret that is not a fingerprint without quoting it, and an entry in both lists', () => {
  const config = {
    acceptedSecrets: ['hunter2', '0123456789ab:a.js:3'],
    paths: { protected: ['a'], disposable: ['a'] },
  };
  const checks = listConfigChecks(Fixture.create().write({ [CONFIG_PATH]: config }));
  expect(checks.map(({ message }) => /outranks|no fingerprint|hunter2/.exec(message)[0])).toEqual([
    'outranks',
    'no fingerprint',
  ]);
});

test('reports an empty entry by its index', () => {
  expect(
    listConfigChecks(Fixture.create().write({ [CONFIG_PATH]: CONFIG_BUILDERS.path(['a', ' ']) }))[0].message,
  ).toContain('paths.protected[1] is empty');
});

describe('the local config', () => {
  const createLocalConfigFixture = (localConfig, teamConfig = {}) =>
    Fixture.createGuarded().write({ [CONFIG_PATH]: teamConfig, [LOCAL_CONFIG_PATH]: localConfig });

  test.each([
    [{ rules: { git: 'off', 'files/root': 'ask' } }, 'sets git to off; sets files/root to ask'],
    [{ preset: 'balanced' }, 'sets the preset to balanced'],
    [{ paths: { disposable: ['data'] }, databases: { disposable: ['shop'] } }, 'makes "data", "shop" disposable'],
    [{ checkpoints: { enabled: false } }, 'turns checkpoints off'],
    [{ checkpoints: { days: 1 } }, 'keeps fewer checkpoints'],
    [{ acceptedSecrets: ['0123456789ab:a.js:3'] }, 'accepts more secrets'],
  ])('reports %j because it %s', (localConfig, expectedText) => {
    expect(listConfigChecks(createLocalConfigFixture(localConfig, { preset: 'strict' }))).toMatchObject([
      { id: 'local-config', personal: true, message: expect.stringContaining(`${LOCAL_CONFIG_PATH} ${expectedText}`) },
    ]);
  });

  test('is not reported if it is only stricter, unless git would commit it', () => {
    const fixture = createLocalConfigFixture({ preset: 'strict', paths: { protected: ['data'] } });
    expect(listConfigChecks(fixture)).toEqual([]);
    expect(getCheckIds(listConfigChecks(fixture.runShell('rm .git/info/exclude')))).toEqual(['local-unignored']);
  });

  test('is validated like the committed config', () => {
    expect(listConfigChecks(createLocalConfigFixture({ prest: 1 }))).toMatchObject([
      { status: 'fail', message: expect.stringContaining(LOCAL_CONFIG_PATH) },
    ]);
    expect(listConfigChecks(createLocalConfigFixture(CONFIG_BUILDERS.branch(['origin/x'])))).toMatchObject([
      { id: 'dead-entry', personal: true },
    ]);
  });
});
