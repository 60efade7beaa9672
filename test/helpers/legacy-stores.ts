// Recreates the stores that released versions wrote, each with the repository that it describes.
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { getFormat1Name, getFormat2Directory } from '../../src/guard/store/migration/legacy-directories.ts';
import { writeFiles } from '../../src/verify/sandbox.ts';
import { Fixture } from './fixture.ts';

const readStore = (version) => JSON.parse(readFileSync(`test/fixtures/released/stores/${version}.json`, 'utf8'));

export const FORMAT1_STORE = readStore('0.2.0');
export const FORMAT2_STORE = readStore('0.3.2');

const TIME_PATTERN = /(?<="(?:time|seenAt|lookedAt)":)\d+/g;

/**
 * Writes each store directory in `filesByDirectory`, with `{{name}}` replaced by `placeholders[name]`. Shifts the recorded
 * times to one minute ago, because the files are modified now and no call is assumed to run for days.
 */
function writeStore(filesByDirectory, placeholders) {
  const latestTimeMs = Math.max(...Object.values(filesByDirectory).flatMap(Object.values).join().match(TIME_PATTERN));
  const offsetMs = Date.now() - 60_000 - latestTimeMs;
  const decodeJson = (json) =>
    json
      .replace(TIME_PATTERN, (time) => Number(time) + offsetMs)
      .replace(/\{\{(\w+)\}\}/g, (_, name) => placeholders[name]);
  const decodeFile = ([name, text]) => [name, name.endsWith('.json') ? decodeJson(text) : Buffer.from(text, 'base64')];
  for (const [directory, files] of Object.entries(filesByDirectory))
    writeFiles(directory, Object.fromEntries(Object.entries(files).map(decodeFile)));
}

/** The dropped commits are absent from git, as after a prune. */
const createRepository = ({ start, now }) => Fixture.createGuarded().runShell(start).runShell(now);

export const getFormat1Directory = (fixture, tree) =>
  `${fixture.home}/.local/state/haltline/trees/${getFormat1Name(fixture.path(`../${tree}`))}`;

/** Creates a fixture with the 0.2.0 store. The last call has run, with no snapshot after it. */
export function createFormat1Fixture() {
  const fixture = createRepository(FORMAT1_STORE);
  const directories = Object.entries(FORMAT1_STORE.trees).map(([tree, files]) => [
    getFormat1Directory(fixture, tree),
    files,
  ]);
  writeStore(Object.fromEntries(directories), { home: fixture.home });
  return fixture;
}

/** Creates a fixture with the 0.3.2 store. Its dumps are of the PostgreSQL database `shop` at the loopback port `port`. */
export function createFormat2Fixture(port = 1) {
  const fixture = createRepository(FORMAT2_STORE);
  const directory = getFormat2Directory(fixture.env, fixture.repo);
  writeStore({ [directory]: FORMAT2_STORE.files }, { home: fixture.home, port });
  writeFiles(dirname(directory), { 'last-id': FORMAT2_STORE.lastId });
  return fixture;
}
