// Startup dominates the guard's latency, so a call loads only the modules that it needs, from the code cache.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createHookEvent, Fixture } from '../../helpers/fixture.ts';
import { Session } from '../../helpers/session.ts';

const CACHE_DIRECTORY = '../../.local/state/haltline/code';
const UNREFERENCED_BLOB_PATH = '../../.local/state/haltline/timeline/blobs/1/unreferenced';

/** Lists the modules that were loaded in `stage`. A run writes one cache file per loaded module. */
const listCachedModules = (fixture, stage = 'before') =>
  readdirSync(fixture.path(CACHE_DIRECTORY))
    .filter((name) => name.endsWith(stage))
    .map((name) => /(\w+)\.cjs/.exec(name)[1])
    .sort();

function sendCallEnd(fixture, command) {
  const event = createHookEvent(command, fixture.repo, {
    hook_event_name: 'PostToolUse',
    tool_response: { stdout: 'ok' },
  });
  const { hooks } = fixture.readJson('.claude/settings.json');
  fixture.sendToHook(JSON.stringify(event), { command: hooks.PostToolUse[0].hooks[0].command });
}

test.each([
  ['ls -la src', 'engine', 'engine mask'],
  ['npm test', 'engine packs store', 'engine mask store'],
  ['git add src', 'engine mask packs state store', 'engine mask store'],
  ['docker ps', 'engine packs store tools', 'engine mask store'],
])('%s loads %s at its start, and %s at its end', (command, expectedAtStart, expectedAtEnd) => {
  const fixture = Fixture.createGuarded({ 'package.json': { scripts: { test: 'vitest run' } } });
  // The end of a read-only call must not load the store although one exists.
  fixture.runHookInProcess('make');
  expect(fixture.runHook(command).status).toBe(0);
  sendCallEnd(fixture, command);
  expect([listCachedModules(fixture).join(' '), listCachedModules(fixture, 'after').join(' ')]).toEqual([
    expectedAtStart,
    expectedAtEnd,
  ]);
});

/** Creates a fixture whose store has never been collected. */
function createFixtureWithCollectionDue() {
  const session = new Session();
  session.queryStore("UPDATE counters SET value = 0 WHERE name = 'last_gc_time'");
  return session.fixture;
}

test('loads the garbage collection module only when a collection is due', () => {
  const fixture = createFixtureWithCollectionDue().write({ [UNREFERENCED_BLOB_PATH]: 'unused' });
  utimesSync(fixture.path(UNREFERENCED_BLOB_PATH), 0, 0);
  const getLoadedModules = () => {
    rmSync(fixture.path(CACHE_DIRECTORY), { recursive: true, force: true });
    expect(fixture.runHook('make')).toMatchObject({ status: 0, stdout: '' });
    return listCachedModules(fixture).join(' ');
  };
  expect([getLoadedModules(), getLoadedModules()]).toEqual(['engine mask packs state store', 'engine packs store']);
  expect(existsSync(fixture.path(UNREFERENCED_BLOB_PATH))).toBe(false);
});

test('reports a missing garbage collection module, and retries on the next call', () => {
  const fixture = createFixtureWithCollectionDue().runShell('rm .claude/hooks/haltline/state.cjs');
  for (const _ of [1, 2]) expect(fixture.runHook('make').stdout).toMatch(/the guard failed.*state\.cjs/);
});

test('writes the code cache only in the first three runs of each kind', () => {
  const fixture = Fixture.createGuarded();
  const isCacheRewrittenBy = (command) => {
    const getCacheInode = () => {
      const name = readdirSync(fixture.path(CACHE_DIRECTORY)).find((fileName) => fileName.includes('engine'));
      return statSync(fixture.path(`${CACHE_DIRECTORY}/${name}`)).ino;
    };
    const previousInode = getCacheInode();
    fixture.runHook(command);
    return getCacheInode() !== previousInode;
  };
  fixture.runHook('ls');
  expect(['ls', 'ls', 'ls', 'make', 'ls'].map(isCacheRewrittenBy)).toEqual([true, true, false, true, false]);
});

test('ignores a corrupt code cache, and does not run an edited module from the cache', () => {
  const fixture = Fixture.createGuarded();
  const getBlockingRule = () => /\((\S+)\)/.exec(fixture.runHook('chmod 777 src').stderr)?.[1];
  expect(getBlockingRule()).toBe('system/chmod-777');
  const cacheDirectory = fixture.path(CACHE_DIRECTORY);
  expect(listCachedModules(fixture)).toEqual(['engine', 'mask', 'packs', 'state', 'store']);
  for (const name of readdirSync(cacheDirectory)) {
    const bytes = readFileSync(`${cacheDirectory}/${name}`);
    writeFileSync(`${cacheDirectory}/${name}`, bytes.fill(255, bytes.length - 9000, bytes.length - 1000));
  }
  expect(getBlockingRule()).toBe('system/chmod-777');
  const packsModulePath = '.claude/hooks/haltline/packs.cjs';
  fixture.write({ [packsModulePath]: fixture.read(packsModulePath).replace('?777', '?778') });
  expect(getBlockingRule()).toBeUndefined();
});
