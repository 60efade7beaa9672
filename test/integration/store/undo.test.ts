import { existsSync, readdirSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { createConfiguredSession, LAUNCHER_PATH, runGit, Session } from '../../helpers/session.ts';

test('undoes an opaque program: contents, modes, symlinks, clean files and ignored files', () => {
  const session = new Session();
  session.fixture.runShell(`echo work >> src/app.js; printf '\\0\\1' > run; chmod 750 run; ln -s src/app.js latest; echo A=1 > .env
    printf 'data/\\n' >> .gitignore; mkdir data; echo rows > data/a.db`);
  const filesBefore = session.readFiles();
  const gitDirectorySnapshot = session.fixture.takeSnapshot(session.fixture.path('.git'));
  session.run('npm run gen', ': > src/app.js; echo x > src/util.js; rm -r run latest .env data README.md');
  expect(session.getHistory().calls).toMatchObject([
    {
      id: 1,
      agent: 'claude',
      command: 'npm run gen',
      files: ['.env', 'README.md', 'data/a.db', 'latest', 'run', 'src/app.js', 'src/util.js'],
    },
  ]);
  expect(session.runCommand('history').stdout).toContain('5 files lost (yours), src/util.js −1 +1, README.md removed');
  expect(session.runCommand('undo', '--yes')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('may hold this database open'),
  });
  expect(session.readFiles()).toEqual(filesBefore);
  expect(session.fixture.takeSnapshot(session.fixture.path('.git'))).toEqual(gitDirectorySnapshot);
});

test('stores no clean file, build output or guard file, stores nothing for a read, and keeps the store private', () => {
  const session = new Session();
  session.fixture.write({
    'dist/a.js': 'built',
    'node_modules/a/b.txt': 'fetched',
    'a.log': 'line'.repeat(300_000),
    'new.txt': 'unsaved',
  });
  session.proposeCall('ls src | head -3; git status');
  expect(session.listBlobHashes()).toEqual([]);
  session.fixture.runShell('echo >> .claude/haltline.json');
  session.run('API_TOKEN=hunter2 npm test', 'chmod +x new.txt');
  expect(session.listBlobHashes()).toEqual([runGit(session.fixture, 'hash-object', 'new.txt')]);
  const stateDirectory = `${session.fixture.home}/.local/state/haltline`;
  for (const name of ['.', ...readdirSync(stateDirectory, { recursive: true })])
    expect(statSync(`${stateDirectory}/${name}`).mode & 0o077, name).toBe(0);
  const searchStore = (text) => session.fixture.run('grep', ['-rq', text, stateDirectory]).status;
  expect([searchStore('API_TOKEN\\|npm test'), searchStore('hunter2')]).toEqual([0, 1]);
});

test('each repeated undo reverts an earlier call, and an undo can be undone by its id', () => {
  const session = new Session();
  for (const text of ['one', 'two', 'three']) session.write('notes.md', text);
  const runUndo = (...args) => [session.runCommand('undo', '--yes', ...args).status, session.fixture.read('notes.md')];
  expect([runUndo(), runUndo(), runUndo()]).toEqual([
    [0, 'two'],
    [0, 'one'],
    [1, 'one'],
  ]);
  expect(runUndo(String(session.getHistory().calls[0].id))).toEqual([0, 'two']);
});

test('overwrites a file with a conflicting later change only with --force, and a dry run changes nothing', () => {
  const session = new Session();
  session.run('sed -i s/e/E/ src/app.js src/util.js');
  session.write('src/app.js', 'later');
  const filesBefore = session.readFiles();
  expect(session.runCommand('undo', '1', '--dry-run').stdout).toMatch(
    /leave +src\/app.js: it has changed again.*\n +restore +src\/util.js/,
  );
  expect(session.runCommand('undo', '1')).toMatchObject({ status: 2, output: expect.stringContaining('Add --yes') });
  expect(session.runCommand('undo', '1', 'src/app.js', '--yes').status).toBe(1);
  expect(session.readFiles()).toEqual(filesBefore);
  expect(session.fixture.runCli(['undo', '1', 'app.js', '--force', '--yes'], { cwd: 'src' }).status).toBe(0);
  expect(runGit(session.fixture, 'status', '--porcelain')).toBe('M src/util.js');
});

test("history omits a branch switch, a commit and the user's edits, but undo PATH restores a user's edit", () => {
  const session = new Session();
  session.write('src/app.js', 'new');
  session.run('git checkout -qb topic && git commit -qam new && git checkout -q main');
  session.run('git checkout -q topic');
  session.endTurn('echo mine > notes.md');
  session.run('mkdir lib');
  session.endTurn('echo changed > notes.md');
  expect(session.getHistory().calls.map(({ id }) => id)).toEqual([1]);
  expect(session.getHistory('notes.md').calls).toMatchObject([{ command: '(between calls)' }]);
  expect(session.runCommand('undo', 'notes.md', '--yes').status).toBe(0);
  expect(session.fixture.read('notes.md')).toBe('mine\n');
});

test('restores dropped commits and stashes after a prune, without moving HEAD', () => {
  const session = createConfiguredSession({ rules: { git: 'save' } });
  const { fixture } = session;
  fixture.runShell(
    'git checkout -qb topic; echo a > a.txt; git add a.txt; git commit -qm a; echo b >> a.txt; git stash -q',
  );
  const [commit, stash] = ['HEAD', 'stash@{0}'].map((rev) => runGit(fixture, 'rev-parse', rev));
  expect(session.run('git stash drop && git reset --hard HEAD~1').agentMessage).toContain(
    `sh ${LAUNCHER_PATH} undo 1 --yes`,
  );
  fixture.runShell('rm -f .git/ORIG_HEAD; git reflog expire --expire=now --all; git gc -q --prune=now');
  expect(fixture.run('git', ['cat-file', '-e', stash]).status).not.toBe(0);
  expect(session.runCommand('undo', '--yes').status).toBe(0);
  expect(['undo-1-topic', 'stash@{0}', 'HEAD'].map((rev) => runGit(fixture, 'rev-parse', rev))).toEqual([
    commit,
    stash,
    runGit(fixture, 'rev-parse', 'main'),
  ]);
  expect(fixture.run('git', ['fsck', '--no-dangling']).status).toBe(0);
});

test('outside a repository, stores every project file and any file that the call names', () => {
  const session = new Session(Fixture.create().runShell('rm -rf .git').install());
  session.run('cp README.md ~/Documents/thesis.txt; make', 'cp README.md ../../Documents/thesis.txt; rm src/app.js');
  expect(session.runCommand('undo', '--yes').status).toBe(0);
  expect([session.fixture.read('../../Documents/thesis.txt'), existsSync(session.fixture.path('src/app.js'))]).toEqual([
    'the only copy\n',
    true,
  ]);
});

test.each([
  ['a repository', ':'],
  ['a directory without a repository', 'rm -rf .git'],
])('in %s, stores source files in a directory that is named like a cache', (_, setupCommand) => {
  const session = new Session(Fixture.create().runShell(setupCommand).install());
  session.fixture.write({ 'src/pods/list.js': 'one', 'src/caches/lru.js': 'two' });
  const filesBefore = session.readFiles();
  session.run('npm run gen', 'rm -r src/pods src/caches');
  session.runCommand('undo', '--yes');
  expect(session.readFiles()).toEqual(filesBefore);
});

test('stops the agent from clearing, removing or shrinking the store, but lets the user clear it', () => {
  const session = new Session();
  session.write('notes.md', 'one');
  const calls = [
    `sh ${LAUNCHER_PATH} history --clear`,
    'haltline history --clear',
    'rm -rf ~/.local/state/haltline',
    `echo > '${session.storeDatabasePath}'`,
    { kind: 'write', path: '.claude/haltline.json', text: '{ "checkpoints": { "days": 1 } }' },
  ];
  expect(calls.map((call) => session.proposeCall(call).rule)).toEqual(calls.map(() => 'self/tamper'));
  session.write('notes.md', 'two');
  expect(session.listBlobHashes()).not.toEqual([]);
  expect(session.fixture.runCli(['history', '--clear']).status).toBe(0);
  expect([session.getHistory().calls, session.listBlobHashes()]).toEqual([[], []]);
});

test('explain reports a save verdict, runs from the generated directory, and stores nothing', () => {
  const session = new Session(Fixture.createGuarded(), 'one', { reportsCallEnd: false });
  session.fixture.write({ 'd/a': 'unsaved' });
  expect(session.runLauncher('explain', 'npm test').stdout).toContain("A checkpoint stores the project's unsaved work");
  expect(session.runLauncher('explain', 'rm -rf d').stdout).toContain("the agent's own work");
  session.fixture.write({ '.claude/haltline.json': { rules: { files: 'save' } } });
  expect(
    ['rm -rf d', 'rm -rf ~'].map((text) => JSON.parse(session.runLauncher('explain', '--json', text).stdout).verdict),
  ).toEqual(['save', 'block']);
  expect(existsSync(`${session.fixture.home}/.local`)).toBe(false);
});

test('escapes control characters in file names and commands', () => {
  const session = new Session();
  session.fixture.write({ '\u001b[2J\n.txt': 'unsaved' });
  session.run('make "\u001b]0;x"', 'rm ./*.txt');
  const { stdout } = session.runCommand('history');
  expect(stdout + session.runCommand('undo', '--yes').stdout).not.toContain('\u001b');
  expect([stdout, session.fixture.read('\u001b[2J\n.txt')]).toEqual([
    expect.stringContaining('\\u001b[2J\\n.txt'),
    'unsaved',
  ]);
});

test.each(['.claude/worktrees/topic', '../topic'])('checkpoints a session in the worktree %s', (directory) => {
  const session = new Session();
  const { fixture } = session;
  fixture.runShell(`git worktree add -qb topic ${directory}; echo mine > ${directory}/notes.md`);
  session.run('npm run gen', `: > ${directory}/notes.md; echo more >> ${directory}/src/app.js`, { cwd: directory });
  expect(session.proposeCall('git checkout -- src/app.js', { cwd: directory }).agentMessage).toContain(
    'haltline saved 1 file',
  );
  fixture.run('sh', [LAUNCHER_PATH, 'undo', 'notes.md', '--yes'], { cwd: directory });
  expect(fixture.read(`${directory}/notes.md`)).toBe('mine\n');
});

test.each(['undo', 'rewind'])('%s without arguments ignores the session of another worktree', (command) => {
  const session = new Session();
  const { fixture } = session;
  fixture.runShell('git worktree add -qb topic ../topic; echo mine > notes.md; echo theirs > ../topic/notes.md');
  session.run('npm run gen', ': > notes.md');
  new Session(fixture, 'two').run('npm run gen', ': > ../topic/notes.md', { cwd: '../topic' });
  const readNotes = () => [fixture.read('notes.md'), fixture.read('../topic/notes.md')];
  session.runCommand(command, '--yes');
  expect(readNotes()).toEqual(['mine\n', '']);
  expect(session.runCommand(command, '--yes').status).toBe(1);
  session.runCommand(command, '--yes', { cwd: '../topic' });
  expect(readNotes()).toEqual(['mine\n', 'theirs\n']);
});

test('history prints no error if its stdout pipe is closed', () => {
  const session = new Session();
  for (const text of ['one', 'two']) session.write('notes.md', text);
  const { stdout, stderr } = session.fixture.run('sh', ['-c', `sh ${LAUNCHER_PATH} history | true`]);
  expect(stdout + stderr).toBe('');
});

test.each(['help', '--help', '-h'])('the launcher lists its commands for %s', (helpArgument) => {
  expect(new Session().runLauncher(helpArgument)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('run.sh undo'),
  });
});
