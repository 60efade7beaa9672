// Migration of the stores that 0.2.0 (format 1) and 0.3.2 (format 2) wrote for a repository and its worktree. The
// fixtures in test/fixtures/released/stores are never edited.

import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { getFormat2Directory } from '../../../src/guard/store/migration/legacy-directories.ts';
import { injectFsError } from '../../helpers/faults.ts';
import {
  createFormat1Fixture,
  createFormat2Fixture,
  FORMAT1_STORE,
  FORMAT2_STORE,
  getFormat1Directory,
} from '../../helpers/legacy-stores.ts';
import { runGit, Session, shiftClock } from '../../helpers/session.ts';

/** Returns the hash and the base64 content of each blob in the `files` of a fixture. */
const listLegacyBlobs = (files) =>
  Object.entries(files)
    .filter(([name]) => name.startsWith('contents/'))
    .map(([name, base64]) => [name.slice('contents/'.length), base64]);

const readBlobs = (session) =>
  Object.fromEntries(
    session.listBlobHashes().map((hash) => [hash, readFileSync(`${session.blobDirectory}/${hash}`, 'base64')]),
  );

describe('format 1', () => {
  test('lists the complete legacy history with its JSON keys, and redacts a stored password', () => {
    const { calls } = new Session(createFormat1Fixture()).getHistory();
    expect(calls.map(({ command, files }) => `${command}: ${files}`).sort()).toEqual([
      'docker login …: README.md,plan.md',
      'git stash drop -q && git reset -q --hard HEAD~1: ',
      'npm run tidy: ~/work/side/notes.md',
    ]);
    expect(Object.keys(calls[0])).toEqual(
      expect.arrayContaining(['id', 'time', 'agent', 'command', 'files', 'removed', 'refs', 'leftOut']),
    );
  });

  test('resolves a legacy id within the current worktree, and restores its packed commits', () => {
    const session = new Session(createFormat1Fixture());
    const { fixture } = session;
    expect([
      session.runCommand('undo', 1, '--yes', { cwd: '../side' }).status,
      fixture.read('../side/notes.md'),
    ]).toEqual([0, 'side\n']);
    expect(session.runCommand('undo', 1, '--yes').status).toBe(0);
    expect(['undo-1-topic', 'stash@{0}'].map((rev) => runGit(fixture, 'rev-parse', rev))).toEqual([
      FORMAT1_STORE.commit,
      FORMAT1_STORE.stash,
    ]);
    expect(fixture.run('git', ['fsck', '--no-dangling']).status).toBe(0);
  });

  test('undoes the last legacy call, preserves own work, and assigns new ids after the legacy ones', () => {
    const session = new Session(createFormat1Fixture());
    expect(session.runCommand('undo', 3, '--yes').status).toBe(0);
    expect(['plan.md', 'README.md'].map((name) => session.fixture.read(name))).toEqual(['mine\n', 'one\n']);
    expect(Number(/undo (\d+)/.exec(session.run('rm -rf trials').agentMessage)[1])).toBeGreaterThan(3);
  });

  test('migrates once, keeps the legacy store for a running 0.2.0 guard, and deletes it with --clear', () => {
    const fixture = createFormat1Fixture();
    const session = new Session(fixture);
    const firstHistory = session.getHistory();
    expect([session.getHistory(), existsSync(`${getFormat1Directory(fixture, 'app')}/calls/1.json`)]).toEqual([
      firstHistory,
      true,
    ]);
    session.runCommand('history', '--clear');
    expect([session.getHistory().calls, existsSync(getFormat1Directory(fixture, 'side'))]).toEqual([[], false]);
  });

  test('imports every blob byte for byte', () => {
    const session = new Session(createFormat1Fixture());
    session.getHistory();
    const blobs = Object.values(FORMAT1_STORE.trees).flatMap(listLegacyBlobs);
    expect(readBlobs(session)).toMatchObject(Object.fromEntries(blobs));
  });
});

describe('format 2', () => {
  test('lists the calls that 0.3.2 listed, with their ids, and assigns new ids after them', () => {
    const session = new Session(createFormat2Fixture());
    expect(session.getHistory().calls).toMatchObject(FORMAT2_STORE.calls);
    session.run('make', 'rm plan.md');
    expect(session.getHistory().calls[0].id).toBeGreaterThan(Number(FORMAT2_STORE.lastId));
  });

  test('imports every blob byte for byte, and leaves the legacy store unchanged', () => {
    const fixture = createFormat2Fixture();
    const legacyDirectory = getFormat2Directory(fixture.env, fixture.repo);
    // The blobs are hard links, so reusing one updates its mtime in both stores.
    const readLegacyFiles = () => fixture.readFiles(relative(fixture.repo, legacyDirectory));
    const legacyFiles = readLegacyFiles();
    const session = new Session(fixture);
    session.getHistory();
    expect(readBlobs(session)).toMatchObject(Object.fromEntries(listLegacyBlobs(FORMAT2_STORE.files)));
    shiftClock(2 * 3_600_000);
    session.run('npm test', ':');
    expect(readLegacyFiles()).toEqual(legacyFiles);
  });

  test.each(FORMAT2_STORE.versions)(
    'restores $path from before call $id with its bytes and mode',
    ({ id, tree, path, mode, base64 }) => {
      const session = new Session(createFormat2Fixture());
      const { status, output } = session.runCommand('undo', id, path, '--force', '--yes', { cwd: `../${tree}` });
      expect(status, output).toBe(0);
      const restoredPath = session.fixture.path(`../${tree}/${path}`);
      expect([readFileSync(restoredPath, 'base64'), statSync(restoredPath).mode & 0o777]).toEqual([base64, mode]);
    },
  );

  test('restores a dropped commit that git no longer has', () => {
    const session = new Session(createFormat2Fixture());
    const { id, commit } = FORMAT2_STORE.reset;
    const { status, output } = session.runCommand('undo', id, '--yes');
    expect(status, output).toBe(0);
    expect(runGit(session.fixture, 'rev-parse', `undo-${id}-topic`)).toBe(commit);
    expect(session.fixture.run('git', ['fsck', '--no-dangling']).status).toBe(0);
  });

  test("preserves which files are the session's own work", () => {
    const fixture = createFormat2Fixture();
    expect(new Session(fixture, 'two').proposeCall('rm -rf kept').rule).toBe('files/unsaved-work');
    expect(new Session(fixture).proposeCall('rm -rf kept').status).toBe(0);
  });

  test('lists a database loss, and keeps its dump through garbage collection', () => {
    const session = new Session(createFormat2Fixture());
    shiftClock(2 * 3_600_000);
    session.run('npm test', ':');
    expect(session.runCommand('history', FORMAT2_STORE.database.id).stdout).toContain('users.name');
    const [{ before }] = JSON.parse(FORMAT2_STORE.files[`calls/${FORMAT2_STORE.database.id}.json`]).data.databases;
    expect(readBlobs(session)[before.hash]).toBe(FORMAT2_STORE.files[`contents/${before.hash}`]);
  });

  test('records new calls although the legacy blobs are unreadable', () => {
    const fixture = createFormat2Fixture();
    for (const name of ['accessSync', 'linkSync', 'copyFileSync'])
      injectFsError(name, (path) => String(path).includes('/contents/'), 'EACCES');
    const session = new Session(fixture.write({ 'new.md': 'new' }));
    session.run('rm new.md');
    expect([session.runCommand('undo', '--yes').status, fixture.read('new.md')]).toEqual([0, 'new']);
  });

  test('imports the other calls if one record is corrupt', () => {
    const fixture = createFormat2Fixture();
    writeFileSync(`${getFormat2Directory(fixture.env, fixture.repo)}/calls/4.json`, '{"format":2,"data":');
    expect(new Session(fixture).getHistory().calls).toMatchObject(FORMAT2_STORE.calls.filter(({ id }) => id !== 4));
  });
});
