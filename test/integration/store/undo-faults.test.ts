// A store failure must not lose data, hang, stop an ordinary call, or cause a false "saved" or "Restored" message.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs, { existsSync, readdirSync, readFileSync, rmSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findAllCheckpoints } from '../../../src/guard/store/gc/clear.ts';
import { BlobStore, getBufferContent } from '../../../src/guard/store/timeline/blobs.ts';
import { injectFsError, injectSqliteError, mockFsFunction, overrideLimits } from '../../helpers/faults.ts';
import { createHookEvent, Fixture } from '../../helpers/fixture.ts';
import { createConfiguredSession, LAUNCHER_PATH, runGit, Session, shiftClock } from '../../helpers/session.ts';
import { slowTest } from '../../helpers/thorough.ts';

const DAY_MS = 86_400_000;
const SQLITE_READONLY = 8;
const SQLITE_FULL = 13;

const isStorePath = (path) => String(path).includes('/.local/state/');

const readBlobTexts = (directory) =>
  readdirSync(directory)
    .map((hash) => readFileSync(`${directory}/${hash}`, 'utf8'))
    .sort();

/** Runs the built guard with `preloadCode` loaded first, which can patch Node's built-in functions. */
function runGuardWithPreload({ fixture }, preloadCode, args, input) {
  fixture.write({ '../preload.cjs': `const fs = require('node:fs'); ${preloadCode}` });
  return fixture.run('node', ['-r', '../preload.cjs', '.claude/hooks/haltline/guard.cjs', ...args], { input });
}

const createKillAtWriteCode = (writeIndex) => `let remainingWrites = ${writeIndex};
  const { DatabaseSync } = require('node:sqlite');
  for (const [owner, name] of [[fs, 'writeFileSync'], [fs, 'renameSync'], [DatabaseSync.prototype, 'exec']]) {
    const original = owner[name];
    owner[name] = function (...args) {
      if (!String(args[0]).includes('/code/') && remainingWrites-- === 0) process.kill(process.pid, 'SIGKILL');
      return original.apply(this, args);
    };
  }`;

describe('an unwritable store', () => {
  const createUnwritableSession = () =>
    new Session(Fixture.createGuarded().write({ '../../.local/state/haltline/timeline': 'in the way' }));

  test('is reported once per session, and deleting own work then stops', () => {
    const session = createUnwritableSession();
    const userMessages = [session.write('d/a', 'text'), session.write('d/b', 'text')].map(
      ({ userMessage }) => userMessage,
    );
    expect(userMessages).toEqual([expect.stringContaining('cannot be written (EEXIST)'), undefined]);
    expect(new Session(session.fixture, 'two').proposeCall('npm test')).toMatchObject({
      status: 0,
      agentMessage: userMessages[0],
    });
    expect(session.proposeCall('rm -rf d').rule).toBe('files/unsaved-work');
  });

  test('allows overwriting a clean file, but not an uncommitted one', () => {
    const session = createUnwritableSession();
    session.fixture.write({ 'notes.md': 'mine' });
    const rules = ['src/app.js', 'notes.md'].map(
      (path) => session.proposeCall({ kind: 'write', path, text: 'new' }).rule,
    );
    expect(rules).toEqual([undefined, 'files/no-copy']);
  });

  test('still restores deleted files and overwrites nothing, as in a read-only sandbox', () => {
    const session = new Session();
    const fixture = session.fixture.write({ 'a.md': 'first', 'b.md': 'first' });
    session.run('npm run tidy', 'printf second > a.md; rm b.md');
    const removeFault = injectSqliteError(SQLITE_READONLY);
    expect(session.runCommand('undo', '--yes')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('Not all of it was restored.'),
      stderr: expect.stringMatching(/a\.md was not restored: .*timeline cannot be written \(EROFS\).*terminal/),
    });
    expect([fixture.read('a.md'), fixture.read('b.md')]).toEqual(['second', 'first']);
    removeFault();
    expect([session.runCommand('undo', '--yes').status, fixture.read('a.md')]).toEqual([0, 'first']);
  });
});

test('reports a bug in the guard as an internal error, not as an unwritable store', () => {
  const session = new Session();
  session.write('d/a', 'text');
  mockFsFunction('readdirSync', (original, path, ...rest) =>
    path.includes('refs/heads') ? 7 : original(path, ...rest),
  );
  expect(session.proposeCall('make').userMessage).toMatch(/the guard failed while saving \(TypeError/);
  expect(session.proposeCall('rm -rf d').stderr).toMatch(/could not be saved: the guard failed/);
  expect(session.proposeCall('rm d/a').rule).toBe('files/no-copy');
});

const modifyAndOpenFile = (original, path, flags, ...rest) => {
  if (flags === 'r' && String(path).endsWith('d/a')) fs.appendFileSync(path, 'x');
  return original(path, flags, ...rest);
};

test.each([
  ['a disk too full for the database', () => injectSqliteError(SQLITE_FULL), 'ENOSPC'],
  ['a disk too full for a blob', () => injectFsError('openSync', isStorePath, 'ENOSPC'), 'cannot be written'],
  ['a blob that cannot be flushed', () => injectFsError('fsyncSync', () => true, 'EIO'), 'EIO'],
  ['a file that keeps changing', () => mockFsFunction('openSync', modifyAndOpenFile), 'changed while'],
])('with %s, stops a call whose save fails and passes an ordinary call', (_, injectFault, expectedError) => {
  const session = new Session();
  session.write('d/a', 'text');
  session.fixture.write({ '.claude/haltline.local.json': { rules: { files: 'save' } } });
  injectFault();
  expect(session.proposeCall('rm -rf d')).toMatchObject({ status: 2, stderr: expect.stringContaining(expectedError) });
  expect(session.proposeCall('npm test').status).toBe(0);
});

test('stores the files that a call names even if the disk is nearly full', () => {
  const session = new Session();
  session.fixture.write({ a: 'named', b: 'other' });
  mockFsFunction('statfsSync', () => ({ bavail: 1000, bsize: 4096 }));
  expect(session.run('rm a').userMessage).toContain('b (the disk has less than 1 GB free)');
  expect([session.runCommand('undo', '--yes').status, session.fixture.read('a')]).toEqual([0, 'named']);
});

test('retries the backup of a database that changes during the copy', () => {
  const session = new Session();
  session.fixture.write({ 'dev.db': 'main 1', 'dev.db-wal': 'wal 1' });
  const removeFault = mockFsFunction('openSync', (original, path, ...rest) => {
    if (String(path).endsWith('-wal') && session.fixture.read('dev.db') === 'main 1') {
      session.fixture.write({ 'dev.db': 'main two', 'dev.db-wal': 'wal two' });
    }
    return original(path, ...rest);
  });
  const { end } = session.proposeCall('make');
  removeFault();
  session.fixture.runShell('rm dev.db*');
  end();
  session.runCommand('undo', '--yes');
  expect(['dev.db', 'dev.db-wal'].map((name) => session.fixture.read(name))).toEqual(['main two', 'wal two']);
});

test('rereads a file that changes twice within the timestamp resolution', () => {
  const session = new Session();
  const truncatedTimeMs = Math.floor(Date.now() / 1000) * 1000;
  mockFsFunction('lstatSync', (original, path, ...rest) => {
    const stats = original(path, ...rest);
    return stats && String(path).endsWith('notes.md')
      ? Object.assign(stats, { mtimeMs: truncatedTimeMs, ctimeMs: truncatedTimeMs })
      : stats;
  });
  session.fixture.write({ 'notes.md': 'one' });
  session.run('make', ':');
  session.fixture.write({ 'notes.md': 'two' });
  session.run('make', 'rm notes.md');
  expect([session.runCommand('undo', '--yes').status, session.fixture.read('notes.md')]).toEqual([0, 'two']);
});

test('a socket, a FIFO and an oversized file neither hang the snapshot nor exclude other files', () => {
  const session = new Session();
  session.fixture.write({ big: '', small: 'text' });
  session.fixture.runShell(
    `mkfifo pipe .env; node -e "require('net').createServer().listen('sock', () => process.reallyExit())"`,
  );
  truncateSync(session.fixture.path('big'), 101 * 2 ** 20);
  const { agentMessage, endResponse } = session.run('make > pipe', 'rm big small');
  expect(agentMessage).toContain('big (it is larger than 100 MB)');
  expect(endResponse.userMessage).toContain('big (removed, no copy: it is larger than 100 MB)');
  expect(session.runCommand('history').stdout).toContain('left out big');
  expect(session.runCommand('undo', '--yes')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('big: it has no copy'),
  });
  expect(session.fixture.read('small')).toBe('text');
});

test('a snapshot that times out stores the files that the call names, and restores no stale version', () => {
  const session = new Session();
  session.fixture.write({ named: 'named', other: 'monday' });
  session.run('make', ':');
  session.endTurn('echo tuesday > other');
  const restoreLimits = overrideLimits({ checkpointMs: -1000 });
  expect(session.run('rm named; make', 'rm named other').userMessage).toContain('other (the checkpoint timed out)');
  restoreLimits();
  expect(session.runCommand('undo', '--yes')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('other: it has no copy'),
  });
  expect([session.fixture.read('named'), existsSync(session.fixture.path('other'))]).toEqual(['named', false]);
});

test("does not restore HEAD's version as the lost one if git status fails", () => {
  const session = new Session();
  session.write('src/app.js', 'older');
  session.run('git commit -qam older');
  session.endTurn('echo mine >> src/app.js; mv .git/index .git/sound; echo rot > .git/index');
  const { userMessage, end } = session.proposeCall('make');
  expect(userMessage).toContain('git status failed');
  session.fixture.runShell(': > src/app.js; mv .git/sound .git/index');
  end();
  for (const operands of [[], ['src/app.js']]) expect(session.runCommand('undo', '--yes', ...operands).status).toBe(1);
  expect(session.fixture.read('src/app.js')).toBe('');
});

test.each(['storedFiles', 'lowPriorityFiles'])(
  'skips low-priority files beyond the %s limit, and still stores the others',
  (limitName) => {
    overrideLimits({ [limitName]: 20 });
    const session = new Session(Fixture.createGuarded({ '.gitignore': 'data\nuploads\nlocal\n' }));
    session.fixture.runShell(
      'mkdir -p data/img uploads local; touch data/img/{1..30}.png; echo a | tee data/a.db uploads/a.png local/a.js > a.md',
    );
    const filesBefore = session.readFiles();
    expect(session.run('make', 'rm -r data/a.db uploads local a.md').userMessage).toBeUndefined();
    expect(session.runCommand('history').stdout).toContain('data (there are too many files)');
    session.runCommand('undo', '--yes');
    expect(session.readFiles()).toEqual(filesBefore);
  },
);

test('stores a file that a call names in a directory over the low-priority limit, and restores no stale version', () => {
  overrideLimits({ lowPriorityFiles: 20 });
  const session = new Session(Fixture.createGuarded({ '.gitignore': 'data\n' }));
  session.fixture.runShell('mkdir data; echo old | tee data/{1..15}.txt');
  session.run('npm test', ':');
  session.fixture.runShell('echo new | tee data/{1..30}.txt');
  session.run('make', 'echo lost > data/1.txt');
  session.runCommand('undo', '--yes', 'data/1.txt');
  expect(session.fixture.read('data/1.txt')).not.toBe('old\n');
  session.run('rm data/30.txt');
  expect([session.runCommand('undo', '--yes').status, session.fixture.read('data/30.txt')]).toEqual([0, 'new\n']);
});

describe('a corrupt database', () => {
  const corruptTables = (path) => writeFileSync(path, readFileSync(path).fill(0xff, 4096));

  test.each([
    ['an invalid header', (path) => writeFileSync(path, 'not a database'.repeat(100))],
    ['invalid pages', corruptTables],
    ['a truncated file', (path) => truncateSync(path, 6000)],
    ['an empty file', (path) => truncateSync(path, 0)],
    ['a missing file', (path) => rmSync(path)],
  ])('with %s loses no blob, and later calls can be undone', (_, corruptDatabase) => {
    const session = new Session();
    for (const text of ['one', 'two']) session.write('notes.md', text);
    corruptDatabase(session.storeDatabasePath);
    expect(session.run('npm test', ':').status).toBe(0);
    session.run('make', 'echo three > notes.md');
    shiftClock(DAY_MS);
    session.run('npm test', ':');
    const stateDirectory = dirname(session.storeDirectory);
    const backupNames = readdirSync(stateDirectory).filter((name) => name.startsWith('timeline-corrupt-'));
    expect(backupNames.map((name) => readBlobTexts(`${stateDirectory}/${name}/blobs/1`))).toEqual([['one', 'two']]);
    expect([session.runCommand('undo', '--yes').status, session.fixture.read('notes.md')]).toEqual([0, 'two']);
  });

  test('is moved aside if a record is invalid JSON, so that later calls are recorded', () => {
    const session = new Session();
    session.write('notes.md', 'one');
    session.queryStore("UPDATE states SET data = '{' WHERE kind = 'file'");
    expect(session.run('npm test', ':').userMessage).toContain('the store was corrupt');
    session.run('make', 'rm notes.md');
    expect([session.runCommand('undo', '--yes').status, session.fixture.read('notes.md')]).toEqual([0, 'one']);
  });

  test('stops a call if garbage collection detects the corruption after the save', () => {
    const session = new Session();
    session.write('d/a', 'one');
    // Only garbage collection reads the records of another project.
    session.queryStore(
      "INSERT INTO projects (id, identity, root, max_days, max_bytes) VALUES (9, 'other', '/other', 7, 1e9)",
    );
    session.queryStore("INSERT INTO states VALUES (9, 'file', './a', '{')");
    session.queryStore("UPDATE counters SET value = 0 WHERE name = 'last_gc_time'");
    const { status, agentMessage } = session.proposeCall('rm -rf d');
    expect([status, agentMessage, existsSync(session.storeDatabasePath)]).toEqual([2, undefined, false]);
  });

  test('is reported, and is deleted with the checkpoints of all projects', () => {
    const session = new Session();
    session.write('notes.md', 'one');
    corruptTables(session.storeDatabasePath);
    expect(session.proposeCall('npm test').userMessage).toContain('the store was corrupt, and has been moved to');
    findAllCheckpoints(session.fixture.env).clear();
    expect(readdirSync(dirname(session.storeDirectory)).filter((name) => name.startsWith('timeline'))).toEqual([]);
  });
});

describe.each([
  ['a newer format', 4, /newer version of haltline .* needs an upgrade/],
  ['an unknown format', 2, /has an unknown format/],
  ['a negative format number', -1, /has an unknown format/],
  ['tables but no format number', 0, /has an unknown format/],
])('a store with %s', (_, formatVersion, messagePattern) => {
  test('is refused by hooks and commands, and is never modified', () => {
    const session = new Session();
    session.write('d/a', 'one');
    session.write('d/a', 'two');
    session.queryStore(`PRAGMA user_version = ${formatVersion}`);
    const storeBefore = session.fixture.takeSnapshot(session.storeDirectory);
    shiftClock(400 * DAY_MS);
    expect(session.run('npm test', ':').userMessage).toMatch(messagePattern);
    expect(session.proposeCall('rm -rf d').status).toBe(2);
    session.endTurn();
    for (const args of [['history'], ['undo', '--yes'], ['rewind', '--yes'], ['history', '--clear']])
      expect(session.runCommand(...args), args.join(' ')).toMatchObject({
        status: 1,
        output: expect.stringMatching(messagePattern),
      });
    expect(session.fixture.takeSnapshot(session.storeDirectory)).toEqual(storeBefore);
  });
});

test('does not restore a corrupt blob or reuse it for a save', () => {
  const session = new Session();
  session.write('d/a', 'one');
  session.write('d/a', 'two');
  for (const hash of session.listBlobHashes()) writeFileSync(`${session.blobDirectory}/${hash}`, 'corrupt');
  expect(session.runCommand('undo', '--yes')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('is damaged'),
  });
  session.run('rm -rf d');
  expect([session.runCommand('undo', '--yes').status, session.fixture.read('d/a')]).toEqual([0, 'two']);
});

test('a hook that finds an old unreferenced blob keeps garbage collection from deleting it', () => {
  const session = new Session();
  session.write('notes.md', 'one');
  const blobs = new BlobStore(session.blobDirectory, false);
  const [reusedHash, unusedHash] = ['reused', 'unused'].map((text) =>
    blobs.addContent(getBufferContent(Buffer.from(text))),
  );
  for (const hash of [reusedHash, unusedHash]) utimesSync(blobs.getPath(hash), 0, 0);
  blobs.addContent(getBufferContent(Buffer.from('reused')));
  session.queryStore("UPDATE counters SET value = 0 WHERE name = 'last_gc_time'");
  session.run('npm test', ':');
  expect(readBlobTexts(session.blobDirectory)).toEqual(['one', 'reused']);
});

test('recreates a deleted store', () => {
  const session = new Session();
  session.write('notes.md', 'one');
  rmSync(`${session.fixture.home}/.local`, { recursive: true });
  session.run('make', 'rm notes.md');
  expect([session.runCommand('undo', '--yes').status, session.fixture.read('notes.md')]).toEqual([0, 'one']);
});

slowTest('records each of eight concurrent calls, and undoes each', async () => {
  const session = new Session();
  const { fixture } = session;
  const names = Array.from({ length: 8 }, (_, index) => `file${index}`);
  fixture.write(Object.fromEntries(names.map((name) => [name, name])));
  const filesBefore = session.readFiles();
  const exitPromises = names.map((name) => {
    const env = { ...fixture.env, CLAUDE_PROJECT_DIR: fixture.repo };
    const hookProcess = spawn('/bin/sh', ['-c', fixture.hookCommand], { cwd: fixture.repo, env });
    hookProcess.stdin.end(JSON.stringify(createHookEvent(`rm ${name}`, fixture.repo, session.eventIds)));
    return once(hookProcess, 'exit');
  });
  expect((await Promise.all(exitPromises)).map(([status]) => status)).toEqual(names.map(() => 0));
  fixture.runShell('rm file*');
  expect(session.getHistory().calls.map(({ command, files }) => command === `rm ${files}`)).toEqual(
    names.map(() => true),
  );
  for (const _ of names) session.runCommand('undo', '--yes');
  expect(session.readFiles()).toEqual(filesBefore);
});

slowTest('a hook that is killed before any of its writes leaves a valid, unlocked store', () => {
  const session = new Session();
  let killCount = 0;
  for (let signal = 'SIGKILL'; signal; killCount++) {
    session.fixture.write({ 'notes.md': `round ${killCount}` });
    const event = createHookEvent('npm test', session.fixture.repo, session.eventIds);
    ({ signal } = runGuardWithPreload(session, createKillAtWriteCode(killCount), [], JSON.stringify(event)));
    session.run('make', 'rm notes.md');
    session.runCommand('undo', '--yes');
    expect(session.fixture.read('notes.md')).toBe(`round ${killCount}`);
  }
  expect(killCount).toBeGreaterThan(4);
});

test.each(['SIGKILL', 'SIGINT'])(
  'an undo that receives %s during a write leaves no untracked file, and can be rerun',
  (signal) => {
    const session = new Session();
    session.fixture.write({ '.env': 'A=1' });
    session.run('make', 'rm .env');
    const killAtRenameCode = `const real = fs.renameSync;
    fs.renameSync = (from, to) => { if (to.endsWith('/.env')) process.kill(process.pid, '${signal}'); real(from, to); };`;
    runGuardWithPreload(session, killAtRenameCode, ['undo', '--yes']);
    expect(runGit(session.fixture, 'status', '--porcelain')).toBe('');
    session.runCommand('undo', '--yes');
    expect(Object.keys(session.readFiles()).filter((name) => /^\.(env|halt)/.test(name))).toEqual(['.env']);
  },
);

test('a clock that moves backwards changes neither the order of calls nor the restored content', () => {
  const session = new Session();
  session.write('notes.md', 'one');
  session.write('notes.md', 'two');
  shiftClock(-3e10);
  session.run('make', 'rm notes.md');
  expect(session.getHistory().calls.map(({ id }) => id)).toEqual([3, 2]);
  expect([session.runCommand('undo', '--yes').status, session.fixture.read('notes.md')]).toEqual([0, 'two']);
});

test('a restore does not write through a symlink that replaced a directory', () => {
  const session = new Session();
  session.fixture.write({ 'd/thesis.txt': 'mine' });
  session.run('make', 'rm -r d; ln -s ../../Documents d');
  expect(session.runCommand('undo', '--yes')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('d is no longer a directory'),
  });
  expect(session.fixture.read('../../Documents/thesis.txt')).toBe('the only copy\n');
});

describe('a full store', () => {
  const createSmallStoreSession = () =>
    createConfiguredSession({ checkpoints: { megabytes: 2 } }, { '.gitignore': '*.db\ndata\n' });
  const getStoreSize = ({ fixture }) =>
    Number.parseInt(fixture.run('du', ['-sb', `${fixture.home}/.local/state/haltline/timeline`]).stdout, 10);
  const writeRandomFiles = (session, getFileName) => {
    for (let round = 0; round < 10; round++)
      session.run('make', () => session.fixture.write({ [getFileName(round)]: randomBytes(400_000) }));
  };

  test.each([
    ['a busy database', () => 'dev.db'],
    ['an ignored data directory', (round) => `data/${round}`],
    ['an untracked data directory', (round) => `results/${round}`],
  ])('evicts the versions of %s first, and keeps saved, lost and edited files of all projects', (_, getFileName) => {
    const session = createSmallStoreSession();
    const { fixture } = session;
    fixture.runShell('cp -a . ../second');
    const secondSession = new Session(Object.assign(new Fixture(fixture.home), { repo: fixture.path('../second') }));
    secondSession.write('own.md', 'one');
    secondSession.write('own.md', 'two');
    fixture.write({ 'essay.md': 'mine' });
    session.run('make', 'rm essay.md');
    session.write('d/a', 'own');
    const fileSaveMessage = session.run('rm -rf d').agentMessage;
    session.run('git checkout -qb topic; echo a > a.txt; git add a.txt; git commit -qm a');
    const commitSaveMessage = session.run('git reset -q --hard HEAD~1').agentMessage;
    fixture.runShell('rm -f .git/ORIG_HEAD; git reflog expire --expire=now --all; git gc -q --prune=now');
    writeRandomFiles(session, getFileName);
    expect(getStoreSize(session)).toBeLessThan(2.3 * 2 ** 20);
    const undoResults = [
      session.runSuggestedUndo(fileSaveMessage),
      session.runSuggestedUndo(commitSaveMessage),
      session.runCommand('undo', 'essay.md', '--yes'),
      secondSession.runCommand('undo', '--yes'),
    ];
    expect(undoResults.map(({ status }) => status)).toEqual([0, 0, 0, 0]);
    expect([fixture.read('d/a'), fixture.read('essay.md'), secondSession.fixture.read('own.md')]).toEqual([
      'own',
      'mine',
      'one',
    ]);
  });

  test('reports that an old version was evicted', () => {
    const session = createSmallStoreSession();
    writeRandomFiles(session, () => 'dev.db');
    expect(session.runCommand('undo', 2, 'dev.db', '--yes')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('evicted'),
    });
  });

  test('keeps every version that was reported as saved while an ordinary version remains', () => {
    const session = createSmallStoreSession();
    const saves = [1, 2, 3].map(() => {
      const bytes = randomBytes(300_000);
      session.run('make', () => session.fixture.write({ 'd/a': bytes }));
      return { bytes, message: session.run('rm -rf d').agentMessage };
    });
    writeRandomFiles(session, () => 'dev.db');
    expect(session.listBlobHashes().length).toBeLessThan(saves.length + 3);
    for (const { bytes, message } of saves) {
      expect(session.runSuggestedUndo(message).status).toBe(0);
      expect(readFileSync(session.fixture.path('d/a')).equals(bytes)).toBe(true);
      session.endTurn('rm -r d');
    }
  });

  test('stops a new save instead of evicting an earlier one', () => {
    const session = createSmallStoreSession();
    const savesByPath = new Map();
    let stopMessage;
    for (let round = 0; round < 8 && !stopMessage; round++) {
      const bytes = randomBytes(400_000);
      session.run('make', () => session.fixture.write({ [`d${round}/a`]: bytes }));
      const { status, stderr, agentMessage, end } = session.proposeCall(`rm -rf d${round}`);
      if (status !== 0) stopMessage = stderr;
      else savesByPath.set(`d${round}/a`, { agentMessage, bytes });
      if (!stopMessage) session.fixture.runShell(`rm -r d${round}`) && end();
    }
    expect([stopMessage, savesByPath.size > 2]).toEqual([expect.stringContaining('the store is full'), true]);
    for (const [path, { agentMessage, bytes }] of savesByPath) {
      session.runSuggestedUndo(agentMessage);
      expect(readFileSync(session.fixture.path(path)).equals(bytes), path).toBe(true);
    }
  });
});

test('deletes expired checkpoints and their blobs', () => {
  const session = createConfiguredSession({ checkpoints: { days: 2 } });
  for (const text of ['one', 'two']) session.write('notes.md', text);
  shiftClock(1.5 * DAY_MS);
  for (const text of ['three', 'four']) session.write('notes.md', text);
  shiftClock(DAY_MS);
  session.run('make', ':');
  expect(session.getHistory().calls.map(({ id }) => id)).toEqual([4, 3]);
  expect(readBlobTexts(session.blobDirectory)).toEqual(['four', 'three', 'two']);
});

test.each([
  ['an id', 'call'],
  ['no id', undefined],
])('two guards that receive a call with %s record it once', (_, id) => {
  const session = new Session();
  session.fixture.write({ 'notes.md': 'mine' });
  const startResponses = [1, 2].map(() => session.proposeCall('make', { event: { tool_use_id: id } }));
  session.fixture.runShell('rm notes.md');
  expect(startResponses.map(({ end }) => Boolean(end().userMessage))).toEqual([true, false]);
  expect(session.queryStore("SELECT call_id FROM entries WHERE kind = 'call-start'")).toEqual([{ call_id: 1 }]);
  expect(session.fixture.run('sh', [LAUNCHER_PATH, 'undo', '--yes']).status).toBe(0);
});

test('restores the other clean files of a batch when one git object is missing', () => {
  const files = { 'lib/a.bin': 'a\n\0 blob 3\n', 'lib/b.txt': 'lost', 'lib/c.txt': '', 'lib/d.txt': 'no line end' };
  const session = new Session(Fixture.createGuarded(files));
  const { fixture } = session;
  session.run('npm run tidy', 'rm -r lib');
  const objectId = fixture.run('git', ['rev-parse', 'HEAD:lib/b.txt']).stdout.trim();
  rmSync(fixture.path(`.git/objects/${objectId.slice(0, 2)}/${objectId.slice(2)}`));
  expect(session.runCommand('undo', '--yes')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/leave +lib\/b\.txt/),
  });
  const { 'lib/b.txt': _, ...otherFiles } = files;
  for (const [path, text] of Object.entries(otherFiles)) expect(fixture.read(path)).toBe(text);
});
