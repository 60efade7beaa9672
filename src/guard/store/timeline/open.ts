// Opens the timeline's database, and falls back to a copy in memory if the store cannot be written.

import * as fs from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import type { Env } from '../../util/env.ts';
import { LIMITS, MB } from '../../util/limits.ts';
import { ignoreSystemErrors, isSystemError } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import {
  createCorruptStorePath,
  getBlobRoot,
  getProjectIdentity,
  getProjectRoot,
  getTimelineDirectory,
  getTimelinePath,
} from '../location.ts';
import { findHighestLegacyId } from '../migration/legacy-directories.ts';
import { FORMAT_VERSION, SCHEMA } from './stored-format.ts';
import type { Project } from './timeline.ts';
import { Timeline } from './timeline.ts';

/** The `writeError` of a store that a later version of haltline wrote. */
export const NEWER_FORMAT = 'NEWER_FORMAT';

/** The `writeError` of a database that no version of haltline is known to have written. */
const UNKNOWN_FORMAT = 'UNKNOWN_FORMAT';

/** The `writeError` of a corrupt store. It has been moved aside, and the next call starts a new one. */
export const CORRUPT_STORE = 'CORRUPT_STORE';

/** Maps SQLite's primary result codes to the system errors that they correspond to. */
const SQLITE_ERRORS: Record<number, string> = {
  3: 'EPERM',
  5: 'EBUSY',
  8: 'EROFS',
  10: 'EIO',
  11: CORRUPT_STORE,
  13: 'ENOSPC',
  14: 'EACCES',
  26: CORRUPT_STORE,
};

/** Returns undefined for an error that is a bug, and not a failure of the store. */
function getWriteError(error: unknown): string | undefined {
  const { code, errcode } = error as NodeJS.ErrnoException & { errcode?: number };
  if (errcode !== undefined) return SQLITE_ERRORS[errcode & 0xff];
  return isSystemError(error) || code === NEWER_FORMAT || code === UNKNOWN_FORMAT ? code : undefined;
}

function connect(path: string, readOnly = false): DatabaseSync {
  const { DatabaseSync } = process.getBuiltinModule('node:sqlite');
  return new DatabaseSync(path, { readOnly, timeout: LIMITS.lockMs });
}

/** Returns 0 for an empty database. Throws for a newer or unknown format. */
function readFormatVersion(database: DatabaseSync): number {
  // One statement, because another hook may create the schema between two.
  const sql = 'SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema) AS has_tables FROM pragma_user_version';
  const row = database.prepare(sql).get();
  const version = Number(row?.user_version);
  if (version === FORMAT_VERSION || (version === 0 && !row?.has_tables)) return version;
  const code = version > FORMAT_VERSION ? NEWER_FORMAT : UNKNOWN_FORMAT;
  throw Object.assign(new Error(`The store has format ${version}.`), { code });
}

function moveBlobsAside(env: Env): void {
  const backupDirectory = createCorruptStorePath(env);
  fs.mkdirSync(backupDirectory, { mode: 0o700 });
  fs.renameSync(getBlobRoot(env), join(backupDirectory, 'blobs'));
}

function createSchemaIfMissing(database: DatabaseSync, env: Env): void {
  if (readFormatVersion(database) > 0) return;
  database.exec('PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE');
  // Another hook may have created it while this one waited for the lock.
  if (readFormatVersion(database) === 0) {
    // Blobs without a database have lost their records. Garbage collection would delete them as unreferenced.
    if (database.location() !== null && fs.existsSync(getBlobRoot(env))) moveBlobsAside(env);
    database.exec(SCHEMA);
    database.prepare("UPDATE counters SET value = ? WHERE name = 'last_id'").run(findHighestLegacyId(env));
  }
  database.exec('COMMIT');
}

/** Returns the workspace's project, and stores its current directory and limits for other projects' hooks. */
function registerProject(database: DatabaseSync, workspace: Workspace): Project {
  const root = getProjectRoot(workspace);
  const identity = getProjectIdentity(root, (prefix) => {
    const row = database.prepare('SELECT identity FROM projects WHERE identity GLOB ?').get(`${prefix}*`);
    return row && String(row.identity);
  });
  const { days, megabytes } = workspace.config.checkpoints;
  const values = [identity, root, days, megabytes * MB];
  const selectSql = 'SELECT id FROM projects WHERE identity = ? AND root = ? AND max_days = ? AND max_bytes = ?';
  const upsertSql = `INSERT INTO projects (identity, root, max_days, max_bytes) VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET root = ?2, max_days = ?3, max_bytes = ?4 RETURNING id`;
  const row = database.prepare(selectSql).get(...values) ?? database.prepare(upsertSql).all(...values)[0];
  return { id: Number(row?.id), root };
}

function openOnDisk(env: Env): DatabaseSync {
  const path = getTimelinePath(env);
  if (!fs.existsSync(path)) {
    fs.mkdirSync(getTimelineDirectory(env), { recursive: true, mode: 0o700 });
    fs.writeFileSync(path, '', { flag: 'a', mode: 0o600 });
  }
  return connect(path);
}

/** Returns a copy of the stored database, or an empty one if that cannot be read. */
function copyIntoMemory(env: Env): DatabaseSync {
  const copy = connect(':memory:');
  try {
    using stored = connect(getTimelinePath(env), true);
    if (readFormatVersion(stored) > 0) copy.deserialize(stored.serialize());
  } catch (error) {
    if (!getWriteError(error)) throw error;
  }
  return copy;
}

/** An open timeline, with the result of the callback that opened it. */
export interface OpenTimeline<T> extends Disposable {
  timeline: Timeline;
  result: T;
}

export interface OpenOptions {
  /** A project other than the workspace's. */
  project?: Project;
  /** Works on a copy in memory, so that nothing is stored. */
  isDryRun?: boolean;
}

function runOnDatabase<T>(
  database: DatabaseSync,
  workspace: Workspace,
  callback: (timeline: Timeline) => T,
  { project, writeError }: { project?: Project; writeError?: string },
): OpenTimeline<T> {
  try {
    createSchemaIfMissing(database, workspace.env);
    const timeline = new Timeline(database, workspace.env, project ?? registerProject(database, workspace), writeError);
    return { timeline, result: callback(timeline), [Symbol.dispose]: () => database.close() };
  } catch (error) {
    database.close();
    throw error;
  }
}

/**
 * Opens the timeline and runs `callback` on it. If the store fails, runs `callback` again on a copy in memory whose
 * `writeError` is set, so `callback` must have no effect outside the store.
 */
export function openTimeline<T>(
  workspace: Workspace,
  callback: (timeline: Timeline) => T,
  { project, isDryRun }: OpenOptions = {},
): OpenTimeline<T> {
  const { env } = workspace;
  if (isDryRun) return runOnDatabase(copyIntoMemory(env), workspace, callback, { project });
  try {
    return runOnDatabase(openOnDisk(env), workspace, callback, { project });
  } catch (error) {
    const writeError = getWriteError(error);
    if (!writeError) throw error;
    if (writeError === CORRUPT_STORE)
      ignoreSystemErrors(() => fs.renameSync(getTimelineDirectory(env), createCorruptStorePath(env)));
    return runOnDatabase(copyIntoMemory(env), workspace, callback, { project, writeError });
  }
}

/** Like `openTimeline`, and closes the timeline again. */
export function withTimeline<T>(workspace: Workspace, callback: (timeline: Timeline) => T, options?: OpenOptions): T {
  using opened = openTimeline(workspace, callback, options);
  return opened.result;
}

export function describeWriteError(env: Env, writeError: string): string {
  const directory = getTimelineDirectory(env);
  if (writeError === 'EBUSY') return 'other hooks held the store for too long';
  if (writeError === NEWER_FORMAT)
    return `a newer version of haltline wrote ${directory}, so this guard needs an upgrade`;
  if (writeError === UNKNOWN_FORMAT) return `${getTimelinePath(env)} has an unknown format, and is left unchanged`;
  if (writeError === CORRUPT_STORE) return `the store was corrupt, and has been moved to ${directory}-corrupt-*`;
  return `${directory} cannot be written (${writeError})`;
}
