// Builds a long history by copying the rows of one recorded turn. Recording 20,000 calls through the hooks is too slow.

import { DatabaseSync } from 'node:sqlite';
import { getTimelinePath } from '../src/guard/store/location.ts';
import type { BenchmarkSession } from './session.ts';

const CALLS_PER_TURN = 10;

/** The directory that the recorded turn writes to. Each copy of the turn gets another name. */
const TEMPLATE_DIRECTORY = 'template-turn';

/** Appends `copyCount` copies of the entries after `lastEarlierId`, with their changes. */
function copyEntries(database: DatabaseSync, lastEarlierId: number, copyCount: number): void {
  const readNumber = (sql: string) => Number(database.prepare(sql).get()?.value);
  const entryCount = readNumber('SELECT max(id) AS value FROM entries') - lastEarlierId;
  const idCount = readNumber("SELECT value FROM counters WHERE name = 'last_id'");
  const renameDirectory = (column: string) => `replace(${column}, '${TEMPLATE_DIRECTORY}', 'turn-' || number)`;
  const copies = `WITH RECURSIVE copies (number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM copies LIMIT ${copyCount})`;
  database.exec(`
    BEGIN;
    ${copies} INSERT INTO entries
      SELECT id + number * ${entryCount}, project, time, kind, session, key || '-' || number,
        call_id + number * ${idCount}, change_id + number * ${idCount}, ${renameDirectory('data')}
      FROM copies, entries WHERE id > ${lastEarlierId} ORDER BY 1;
    ${copies} INSERT INTO changes
      SELECT entry + number * ${entryCount}, project, kind, ${renameDirectory('path')}, before_hash, after_hash, data
      FROM copies, changes WHERE entry > ${lastEarlierId} ORDER BY 1;
    UPDATE counters SET value = value * ${copyCount + 1} WHERE name = 'last_id';
    COMMIT`);
}

/** Appends `callCount` Write calls in turns of ten. Each call creates a file, or with `replacesFiles` rewrites one. */
export function appendLongHistory(session: BenchmarkSession, callCount: number, replacesFiles: boolean): void {
  const { env, writeFile } = session.repository;
  const paths = Array.from({ length: CALLS_PER_TURN }, (_, index) => `${TEMPLATE_DIRECTORY}/${index}.js`);
  if (replacesFiles) for (const path of paths) writeFile(path, 'export const version = 1;\n');
  using database = new DatabaseSync(getTimelinePath(env));
  const lastEarlierId = Number(database.prepare('SELECT max(id) AS id FROM entries').get()?.id);
  session.runTurn(() => {
    for (const path of paths) session.runWriteCall(path, 'export const version = 2;\n');
  });
  copyEntries(database, lastEarlierId, callCount / CALLS_PER_TURN - 1);
}
