// Measures and deletes stored checkpoints. Only the user may ask for a deletion.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../util/env.ts';
import { fromNativePath } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { getTimelineDirectory, getTimelinePath, listCorruptStores } from '../location.ts';
import { listLegacyDirectories, listLegacyRoots } from '../migration/legacy-directories.ts';
import { removeTree } from '../remove.ts';
import { readStats } from '../snapshot/file-version.ts';
import { describeWriteError, withTimeline } from '../timeline/open.ts';
import type { Timeline } from '../timeline/timeline.ts';

export interface StoredCheckpoints {
  /** The directory that holds them. */
  directory: string;
  exists: boolean;
  bytes: number;
  /** Returns why they could not be deleted. */
  clear(): string | undefined;
}

function measureDirectories(directories: readonly string[]): number {
  const paths = directories.flatMap((directory) => {
    const names = ignoreSystemErrors(() => readdirSync(directory, { recursive: true, encoding: 'utf8' })) ?? [];
    return names.map((name) => fromNativePath(join(directory, name)));
  });
  return paths.map(readStats).reduce((total, stats) => total + (stats?.isFile() ? stats.size : 0), 0);
}

const PROJECT_TABLES = ['changes', 'entries', 'states'];

/** Returns the size of the project's records, without the database's indexes and free space. */
function measureRecords(timeline: Timeline): number {
  const measureTable = (table: string) => {
    const sql = `SELECT total(octet_length(data)) AS bytes FROM ${table} WHERE project = ?`;
    return Number(timeline.query(sql, timeline.project.id)[0]?.bytes);
  };
  return PROJECT_TABLES.reduce((total, table) => total + measureTable(table), 0);
}

export function deleteProject(timeline: Timeline): void {
  timeline.query('PRAGMA secure_delete = ON');
  for (const table of PROJECT_TABLES) timeline.query(`DELETE FROM ${table} WHERE project = ?`, timeline.project.id);
  timeline.query('DELETE FROM projects WHERE id = ?', timeline.project.id);
  removeTree(timeline.blobs.directory);
}

/** Returns the checkpoints of every project, in every format. */
export function findAllCheckpoints(env: Env = process.env): StoredCheckpoints {
  const directory = getTimelineDirectory(env);
  const directories = [directory, ...listCorruptStores(env), ...listLegacyRoots(env)].filter((path) =>
    existsSync(path),
  );
  const clear = () => void directories.forEach(removeTree);
  return { directory, exists: directories.length > 0, bytes: measureDirectories(directories), clear };
}

export function findProjectCheckpoints(workspace: Workspace): StoredCheckpoints {
  const legacyDirectories = listLegacyDirectories(workspace).map(({ directory }) => directory);
  const inspect = (timeline: Timeline) => ({
    blobDirectory: timeline.blobs.directory,
    recordBytes: measureRecords(timeline),
    isUsed: timeline.getLastEntryId() > 0,
  });
  const { blobDirectory, recordBytes, isUsed } = withTimeline(workspace, inspect, { isDryRun: true });
  const deleteStored = (timeline: Timeline) => {
    if (timeline.writeError) return describeWriteError(workspace.env, timeline.writeError);
    return void timeline.runTransaction(() => deleteProject(timeline));
  };
  return {
    directory: getTimelineDirectory(workspace.env),
    exists: isUsed || legacyDirectories.length > 0,
    bytes: recordBytes + measureDirectories([...(isUsed ? [blobDirectory] : []), ...legacyDirectories]),
    clear() {
      const failure = existsSync(getTimelinePath(workspace.env)) ? withTimeline(workspace, deleteStored) : undefined;
      if (!failure) legacyDirectories.forEach(removeTree);
      return failure;
    },
  };
}
