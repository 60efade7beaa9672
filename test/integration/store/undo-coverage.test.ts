// Which files a checkpoint includes, and the behaviour when a file cannot be backed up.
import { existsSync, statSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { SYSTEM_DIRECTORY_PATTERN } from '../../../src/guard/util/path-classification.ts';
import { Fixture, findExecutable } from '../../helpers/fixture.ts';
import { createConfiguredSession, runGit, Session } from '../../helpers/session.ts';

const NESTED_REPO_SETUP =
  'git init -q api; cd api; echo v1 > a.js; git add -A; git commit -qm a; echo mine >> a.js; echo plan > plan.md';
const SUBMODULE_SETUP = `git init -q ../lib; (cd ../lib; echo v1 > a.js; git add -A; git commit -qm a)
  git -c protocol.file.allow=always submodule -q add "$HOME/work/lib" lib; git commit -qm lib; echo plan > lib/plan.md`;
const createIgnoreCommand = (...names) => `printf '%s\\n' ${names.join(' ')} >> .gitignore; git commit -qam ignore`;

test.each([
  ['a named file in a submodule', SUBMODULE_SETUP, 'rm lib/plan.md'],
  [
    'uncommitted work in a nested repository in which a program runs',
    NESTED_REPO_SETUP,
    'cd api && make',
    'rm api/plan.md; : > api/a.js',
  ],
  ['the target of a symlinked .env', 'echo PORT=1 > ../other/env; ln -s ../other/env .env', 'make', 'echo > .env'],
  ['an ignored script', `${createIgnoreCommand('local')}; mkdir local; seq 9 > local/deploy.js`, 'rm -rf local'],
  [
    'ignored notes in tmp and out',
    `${createIgnoreCommand('tmp', 'out')}; mkdir tmp out; echo a | tee tmp/a.md > out/b.bak`,
    'make',
    'rm -r tmp out',
  ],
  ['a file that an argument names', ':', 'pandoc README.md --out=../other/notes.md', 'echo new > ../other/notes.md'],
  [
    'build output that an argument names',
    'mkdir dist; echo signed > dist/App.dmg',
    'pack dist/App.dmg',
    'echo > dist/App.dmg',
  ],
  [
    'an edit of a skip-worktree file',
    'git update-index --skip-worktree src/app.js; echo mine >> src/app.js',
    'make',
    ': > src/app.js',
  ],
  [
    'a named file that is clean only through a clean filter',
    `git config filter.strip.clean 'grep -v OUT'; echo '*.nb filter=strip' > .gitattributes
    printf 'code\\nOUT\\n' > a.nb; git add -A; git commit -qm a`,
    'rm a.nb',
  ],
  [
    'clean files with CRLF and LF line endings, under core.autocrlf',
    `git config core.autocrlf true; printf 'a\\r\\n' > crlf.txt; printf 'a\\n' > lf.txt
    touch -d yesterday *.txt; git add -A; git commit -qm a`,
    'make',
    'rm crlf.txt lf.txt',
  ],
  [
    'a clean file that git would check out with other line endings',
    `echo '* text=auto' > .gitattributes; printf 'a\\r\\n' > a.bat
    touch -d yesterday a.bat; git add -A; git commit -qm a`,
    'make',
    ': > a.bat',
  ],
  [
    'a clean file in a SHA-256 repository',
    'rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm a',
    'make',
    'rm src/app.js',
  ],
  ['a large clean file, from git', 'head -c 1200000 /dev/urandom > big; git add -A; git commit -qm big', 'rm big'],
])('restores %s', (_, setup, command, simulatedCommand = command) => {
  const session = new Session();
  session.fixture.runShell(setup);
  const listFiles = () => Object.entries(session.readFiles('..')).filter(([name]) => !/\.(git|claude)\//.test(name));
  const filesBefore = listFiles();
  session.run(command, simulatedCommand);
  expect(listFiles()).not.toEqual(filesBefore);
  expect(session.runCommand('undo', '--yes')).toMatchObject({ status: 0 });
  expect(listFiles()).toEqual(filesBefore);
});

test('does not report success for content that a clean filter kept out of git', () => {
  const session = new Session();
  session.fixture.runShell(`git config filter.strip.clean 'grep -v OUT'; echo '*.nb filter=strip' > .gitattributes
    printf 'code\\nOUT\\n' > a.nb; touch -d yesterday a.nb; git add -A; git commit -qm a`);
  session.run('make', 'rm a.nb');
  expect(session.runCommand('undo', '--yes')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('keeps out of commits'),
  });
});

test.each([
  ['is stored if it is a repository', ':', true],
  ['is not stored otherwise', 'mv .git ../elsewhere', false],
])('a project in a system directory, such as /var/www, %s', (_, setup, isRestored) => {
  const session = new Session();
  const fixture = session.fixture.write({ 'notes.md': 'mine' }).runShell(setup);
  const systemDirectorySpy = vi
    .spyOn(SYSTEM_DIRECTORY_PATTERN, 'test')
    .mockImplementation((path) => path === fixture.repo);
  onTestFinished(() => systemDirectorySpy.mockRestore());
  session.run('make', 'rm notes.md');
  session.runCommand('undo', '--yes');
  expect(existsSync(fixture.path('notes.md'))).toBe(isRestored);
});

test('does not back up dependencies, deleted build output, logs, temporary files or a key that is only an argument', () => {
  const session = new Session();
  session.fixture.write({ 'node_modules/a/b.js': 'a', 'dist/a.js': 'b', '../other/run.log': 'c', '../../.tmp/a': 'd' });
  session.run('rm -rf node_modules dist ../other/run.log ~/.tmp/a; ssh-add ~/.ssh/id_ed25519', ':');
  expect(session.listBlobHashes()).toEqual([]);
});

describe('a file that exceeds the size limit', () => {
  const addLargeFiles = (session = new Session()) => {
    session.fixture.runShell('for n in 1 2 3 4 5 6; do truncate -s 10${n}M $n.mov; done; truncate -s 108M film.mov');
    return session;
  };

  test('may be moved and edited, but not deleted or overwritten', () => {
    const session = addLargeFiles();
    const blockedCalls = [
      'rm film.mov',
      'cp README.md film.mov',
      'mv film.mov a && rm a',
      { kind: 'write', path: 'film.mov', text: 'a' },
    ];
    const allowedCalls = [
      'mv film.mov a',
      'cp film.mov a && rm film.mov',
      'sed -i s/a/b/ film.mov',
      'echo a >> film.mov',
      'make',
    ];
    expect(blockedCalls.map((call) => session.proposeCall(call).rule)).toEqual(blockedCalls.map(() => 'files/no-copy'));
    expect(allowedCalls.map((call) => session.proposeCall(call).rule)).toEqual(allowedCalls.map(() => undefined));
    expect(session.fixture.explain('rm film.mov')).toMatchObject({ verdict: 'block', rule: 'files/no-copy' });
  });

  test('is reported once, and again for each call that edits it', () => {
    const session = addLargeFiles();
    const isReported = (call) => /it is larger than 100 MB/.test(session.run(call, ':').userMessage);
    expect(['npm test', 'npm run gen', 'sed -i s/a/b/ film.mov'].map(isReported)).toEqual([true, false, true]);
  });

  test('may be deleted if it is own work, if the config allows it, or with checkpoints disabled', () => {
    const ownWorkSession = new Session();
    ownWorkSession.run('make', 'truncate -s 108M film.mov');
    const configs = [
      { paths: { disposable: ['*.mov'] } },
      { rules: { 'files/no-copy': 'warn' } },
      { checkpoints: { enabled: false } },
    ];
    const sessions = [ownWorkSession, ...configs.map((config) => addLargeFiles(createConfiguredSession(config)))];
    expect(sessions.map((session) => session.proposeCall('rm film.mov').status)).toEqual([0, 0, 0, 0]);
  });
});

describe('a SQLite database', () => {
  const DATABASE_SETUP = 'echo main > dev.db; echo wal > dev.db-wal';

  test.each([
    [
      'a change that is still in the -wal file',
      'echo main > dev.db',
      'echo wiped > dev.db-wal; echo index > dev.db-shm',
    ],
    ['a checkpoint that removed the -wal file', DATABASE_SETUP, 'echo wiped > dev.db; rm dev.db-wal'],
    ['a change of the -wal file alone', DATABASE_SETUP, 'echo wiped >> dev.db-wal'],
    [
      'a checkpoint of a database with no file extension',
      'echo main > data; echo wal > data-wal',
      'echo wiped > data; rm data-wal',
    ],
  ])('is restored with its sidecar files after %s', (_, setup, simulatedCommand) => {
    const session = new Session();
    const filesBefore = session.fixture.runShell(setup) && session.readFiles();
    session.run('npm run seed', simulatedCommand);
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.readFiles()).toEqual(filesBefore);
  });

  test('needs --force if any of its files changed later, and is addressed by its main file', () => {
    const session = new Session();
    const filesBefore = session.fixture.runShell('echo main > dev.db') && session.readFiles();
    session.run('npm run seed', 'echo wiped > dev.db');
    session.endTurn('echo later > dev.db-wal');
    expect([session.runCommand('undo', '--yes').status, session.fixture.read('dev.db')]).toEqual([1, 'wiped\n']);
    expect(session.runCommand('undo', '1', 'dev.db', '--yes').status).toBe(1);
    expect(session.runCommand('undo', '1', 'dev.db', '--force', '--yes').status).toBe(0);
    expect(session.readFiles()).toEqual(filesBefore);
  });

  test.runIf(findExecutable('sqlite3'))('has its rows restored in WAL mode', () => {
    const session = new Session();
    const createSqliteCommand = (text) => `sqlite3 dev.db '.dbconfig no_ckpt_on_close on' '${text}' >/dev/null`;
    session.fixture.runShell(
      createSqliteCommand('pragma journal_mode=wal; create table t(x); insert into t values (1), (2)'),
    );
    session.run(
      'npm run seed',
      createSqliteCommand('delete from t; pragma wal_checkpoint(truncate); insert into t values (9)'),
    );
    session.runCommand('undo', '--yes');
    expect(session.fixture.run('sqlite3', ['dev.db', 'select sum(x) from t; pragma integrity_check']).stdout).toBe(
      '3\nok\n',
    );
  });
});

test('restores the mode of a private directory', () => {
  const session = new Session();
  session.fixture.runShell('mkdir -p uploads/a; echo private > uploads/a/passport.pdf; chmod 700 uploads');
  session.run('make', 'rm -r uploads');
  session.runCommand('undo', '--yes');
  expect(statSync(session.fixture.path('uploads')).mode & 0o777).toBe(0o700);
});

test.each([
  'docker login -u me -p SECRET',
  'gh secret set DEPLOY --body SECRET',
  'echo SECRET | sudo -S make install',
  'mysql -pSECRET -e "select 1"',
  'vendor-cli connect -u me -p SECRET',
  'cat > notes.txt <<EOF\nSECRET\nEOF',
])('does not store a password from `%s` or from a prompt', (command) => {
  const session = new Session();
  session.endTurn(':', 'log in, the password is hunter2');
  session.run(command.replace('SECRET', 'hunter2'), 'echo changed >> README.md');
  expect(session.getHistory().calls).toHaveLength(1);
  expect(session.fixture.run('grep', ['-r', 'hunter2', `${session.fixture.home}/.local`]).status).toBe(1);
});

describe("a project's history", () => {
  const createSessionWithLoss = () => {
    const session = new Session();
    session.fixture.write({ 'notes.md': 'mine' });
    session.run('make', 'rm notes.md');
    return session;
  };

  test('follows a renamed directory, and is not inherited by a new project at the old path', () => {
    const session = createSessionWithLoss();
    const [{ id }] = session.getHistory().calls;
    session.fixture.runShell(
      'mv ../app ../moved; mkdir ../app; cp -a .claude ../app; cd "$HOME/work/app"; git init -q',
    );
    expect(session.getHistory().calls).toEqual([]);
    expect(session.runCommand('undo', id, '--yes').output).toContain('no longer at');
    const movedFixture = Object.assign(new Fixture(session.fixture.home), { repo: session.fixture.path('../moved') });
    expect(new Session(movedFixture).runCommand('undo', '--yes').status).toBe(0);
    expect([movedFixture.read('notes.md'), existsSync(session.fixture.path('notes.md'))]).toEqual(['mine', false]);
  });

  test('has ids that are unique across the store and usable from another project', () => {
    const session = createSessionWithLoss();
    session.fixture.runShell('cp -a . ../second');
    const secondSession = new Session(
      Object.assign(new Fixture(session.fixture.home), { repo: session.fixture.path('../second') }),
    );
    secondSession.run('make', 'rm README.md');
    const [[firstCall], [secondCall]] = [session, secondSession].map(
      (projectSession) => projectSession.getHistory().calls,
    );
    expect(secondCall.id).not.toBe(firstCall.id);
    expect([secondSession.runCommand('undo', firstCall.id, '--yes').status, session.fixture.read('notes.md')]).toEqual([
      0,
      'mine',
    ]);
    expect(runGit(secondSession.fixture, 'status', '--porcelain')).toBe('D README.md');
  });
});

test('tracks a branch in a refs directory that has the name of a deleted branch', () => {
  const session = new Session();
  // The sleep makes the directories' timestamps old enough for their stat signatures to be trusted.
  const snapshotAfter = (command) => {
    session.fixture.runShell(`${command}; sleep 0.05`);
    session.run('make', ':');
  };
  snapshotAfter('git branch topic');
  snapshotAfter('git branch -qD topic; git branch topic/a; git branch topic/b');
  snapshotAfter(':');
  session.run('make', 'rm .git/refs/heads/topic/b; sleep 0.05');
  expect(session.runCommand('undo', '--yes').status).toBe(0);
  expect(runGit(session.fixture, 'branch', '--list', 'topic/b')).toBe('topic/b');
});
