// A program that is given by a path is interpreted as the script at that path, regardless of its name.
import { beforeAll, describe, expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

const DISCARDING_SCRIPT = '#!/bin/sh\ngit reset --hard\n';
const HARMLESS_SCRIPT = '#!/bin/sh\necho done\n';
const LOGGING_SCRIPT = '#!/bin/sh\necho "$@"\n';
const PYTHON_SCRIPT = '#!/usr/bin/env python3\nimport sys\nprint(sys.argv)\n';
const DATABASE_URL = 'postgres://db.example.com/ledger';

const SHADOWED_NAMES = `file ls cat echo cd test git rm grep find sort mkdir touch chmod tee date basename pgrep env sh
  curl less npx bundle psql`.split(/\s+/);

const createPowerShellCall = (command) => ({ tool: 'PowerShell', input: { command } });

/** Creates a repository with an uncommitted change, an untracked directory and `files`. */
const createDirtyFixture = (files) =>
  Fixture.create().write({ 'src/app.js': 'uncommitted\n', 'drafts/plan.md': 'untracked\n', ...files });

describe('a script that discards uncommitted changes', () => {
  let fixture;
  beforeAll(() => {
    const scriptPaths = [...SHADOWED_NAMES, 'bin/cat', 'scripts/test', '../x/grep'];
    fixture = createDirtyFixture({
      ...Object.fromEntries(scriptPaths.map((path) => [path, DISCARDING_SCRIPT])),
      'tools/dir.ps1': 'git reset --hard\n',
      'tools/sort.cmd': '@echo off\r\ncall git reset --hard\r\n',
      'my tools/sort.cmd': 'git reset --hard\r\n',
      'tools/head': '#!/usr/bin/env pwsh\ngit reset --hard\n',
    });
  });

  test.each(SHADOWED_NAMES)('is stopped if it is named ./%s', (name) => {
    expect(fixture.evaluate(`./${name}`)?.rule).toBe('git/discard-work');
  });

  test.each([
    'bin/cat README.md',
    'scripts/test',
    '../x/grep answer src/app.js',
    '"$PWD/ls" -a',
    '/usr/..$PWD/ls',
    'node_modules/../ls',
    'cd src && ../ls',
    './git status',
    './git diff',
    './file README.md',
    './npx tsc',
    './bundle exec rspec',
    './sh -c true',
    './curl https://example.com',
    'echo "$(./ls)"',
    'ps aux | ./grep node | xargs echo',
    'env ./ls',
    'sudo ./ls',
    'command ./echo',
    'timeout 5 ./date',
    'echo src | xargs ./ls',
    'find src -name app.js -exec bin/cat {} +',
    'sh -c ./ls',
    'tools/head',
  ])('is stopped in %j', (command) => {
    expect(fixture.evaluate(command)?.rule).toBe('git/discard-work');
  });

  test.each([
    './ls',
    '.\\ls',
    '.\\cd src',
    '& "bin\\cat" README.md',
    'tools\\dir',
    'tools\\dir.ps1',
    'tools\\sort',
    'tools\\sort.cmd',
    '& "my tools\\sort.cmd"',
    'cmd /c tools\\sort',
  ])('is stopped in the PowerShell command %j', (command) => {
    expect(fixture.evaluate(createPowerShellCall(command))?.rule).toBe('git/discard-work');
  });

  test.each(['ls', '/bin/ls', '/usr/bin/git status', 'cat ./ls', 'env ls', 'file ./file'])(
    'is not run by %j',
    (command) => {
      expect(fixture.evaluate(command)).toBeUndefined();
    },
  );

  test('is stopped by its absolute path if the project is in a system directory', () => {
    const command = `echo 'rm -rf ~/Documents' > /opt/haltline-fixture/ls; /opt/haltline-fixture/ls`;
    const env = { CLAUDE_PROJECT_DIR: '/opt/haltline-fixture' };
    expect(fixture.evaluate(command, { env })?.text).toContain('Documents');
  });
});

describe('a script with the name of a system utility', () => {
  test.each(['./rm -rf drafts', './git reset --hard'])('passes %j if it ignores its arguments', (command) => {
    const fixture = createDirtyFixture({ rm: HARMLESS_SCRIPT, git: HARMLESS_SCRIPT });
    expect(fixture.evaluate(command)).toBeUndefined();
  });

  test.each([
    ['a shell wrapper', '#!/bin/sh\nexec git-2.50 "$@"\n'],
    ['a shell script that sources a file', '#!/bin/sh\n. /etc/git-wrapper.sh\n'],
    ['a Python script', PYTHON_SCRIPT],
  ])('has its arguments checked if it is %s', (_, script) => {
    expect(createDirtyFixture({ git: script }).evaluate('./git reset --hard')?.rule).toBe('git/discard-work');
  });

  test.each([
    ['git stash && git reset --hard', 'git/discard-work'],
    ['cp -r drafts backup && rm -rf drafts', 'files/unsaved-work'],
  ])('is not assumed to make the backup in ./%s', (command, expectedRule) => {
    const fixture = createDirtyFixture({ git: LOGGING_SCRIPT, cp: PYTHON_SCRIPT });
    expect(fixture.evaluate(command)).toBeUndefined();
    expect(fixture.evaluate(`./${command}`)?.rule).toBe(expectedRule);
  });

  test('supplies its own output to a later command', () => {
    const fixture = createDirtyFixture({ basename: '#!/bin/sh\necho drafts\n' });
    expect(fixture.evaluate('rm -rf "$(./basename dist)"')?.text).toContain('drafts');
  });

  test('may create files that a later condition tests', () => {
    const fixture = createDirtyFixture({ touch: PYTHON_SCRIPT });
    expect(fixture.evaluate('touch a; [ -f b ] && rm -rf drafts')).toBeUndefined();
    expect(fixture.evaluate('./touch a; [ -f b ] && rm -rf drafts')).toBeDefined();
  });

  test.each([
    ['./find', { find: '#!/bin/sh\ncat .env\n' }],
    ['./cat .env', { cat: PYTHON_SCRIPT }],
  ])('is stopped if %j prints a secret', (command, files) => {
    const fixture = createDirtyFixture({ ...files, '.env': 'API_TOKEN=q8Zr3Lm0Xv7Tb2Nw9Kd4Hs6Fj1Pc5Ya\n' });
    const expectedRule = fixture.evaluate('cat .env').rule;
    expect(fixture.evaluate(command)?.rule).toBe(expectedRule);
  });

  test.each(['file README.md', 'git merge --abort'])('is stopped in ./%s while the config is invalid', (command) => {
    const fixture = createDirtyFixture({ file: PYTHON_SCRIPT, git: PYTHON_SCRIPT, '.claude/haltline.json': '{' });
    expect(fixture.evaluate(command)).toBeUndefined();
    expect(fixture.evaluate(`./${command}`)?.rule).toBe('guard/config');
  });

  test('passes if it is an empty batch file', () => {
    expect(createDirtyFixture({ 'ls.cmd': '' }).evaluate(createPowerShellCall('.\\ls.cmd'))).toBeUndefined();
  });
});

describe('an installed program or a binstub', () => {
  let fixture;
  beforeAll(() => {
    fixture = createDirtyFixture({
      'node_modules/.bin/prisma': DISCARDING_SCRIPT,
      gradlew: DISCARDING_SCRIPT,
      'bin/rails': '#!/usr/bin/env ruby\nrequire "rails/commands"\n',
      'bin/terraform': HARMLESS_SCRIPT,
      'manage.py': PYTHON_SCRIPT,
      'vendor/bin/sail': HARMLESS_SCRIPT,
    });
  });

  test.each([
    ['/bin/rm -rf drafts', 'rm -rf drafts'],
    ['/usr/bin/git reset --hard', 'git reset --hard'],
    ['./node_modules/.bin/prisma migrate reset --force', 'prisma migrate reset --force'],
    ['bin/rails db:drop', 'rails db:drop'],
    ['bin/terraform destroy', 'terraform destroy'],
    ['./gradlew flywayClean', 'gradle flywayClean'],
    ['./manage.py flush', 'django-admin flush'],
    ['vendor/bin/sail artisan migrate:fresh', 'sail artisan migrate:fresh'],
  ])('stops %j by the rule for %j', (command, bareCommand) => {
    const options = { env: { DATABASE_URL } };
    const expectedRule = fixture.evaluate(bareCommand, options).rule;
    expect(fixture.evaluate(command, options)?.rule).toBe(expectedRule);
  });

  test.each([
    './node_modules/.bin/prisma generate',
    'bin/rails routes',
    './gradlew build',
    './manage.py check',
    'vendor/bin/sail artisan route:list',
  ])('passes %j', (command) => {
    expect(fixture.evaluate(command)).toBeUndefined();
  });
});
