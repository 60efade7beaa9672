// Locates the store and identifies projects and calls. Every call's end loads this file, so it imports no other file of
// the store.

import * as fs from 'node:fs';
import { join } from 'node:path';
import { getStateDirectory } from '../config/installation.ts';
import type { Call } from '../model/call.ts';
import type { Env } from '../util/env.ts';
import { computeShortHash } from '../util/hash.ts';
import { LIMITS } from '../util/limits.ts';
import { getBaseName, getParentPath, toNativePath } from '../util/paths.ts';
import { ignoreSystemErrors } from '../util/system.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Outside `projects/` and `trees/`, from which earlier versions delete whatever they cannot read. */
export const getTimelineDirectory = (env?: Env): string => join(getStateDirectory(env), 'timeline');

export const getTimelinePath = (env?: Env): string => join(getTimelineDirectory(env), 'timeline.sqlite');

export const getBlobRoot = (env: Env): string => join(getTimelineDirectory(env), 'blobs');

export const getBlobDirectory = (env: Env, projectId: number): string => join(getBlobRoot(env), String(projectId));

export const listDirectoryNames = (directory: string): string[] =>
  ignoreSystemErrors(() => fs.readdirSync(directory)) ?? [];

const CORRUPT_STORE_PREFIX = 'timeline-corrupt-';

/** Returns a new path to which a corrupt store is moved. Only the user deletes it. */
export const createCorruptStorePath = (env: Env): string =>
  join(getStateDirectory(env), `${CORRUPT_STORE_PREFIX}${Date.now()}`);

export const listCorruptStores = (env: Env): string[] =>
  listDirectoryNames(getStateDirectory(env))
    .filter((name) => name.startsWith(CORRUPT_STORE_PREFIX))
    .map((name) => join(getStateDirectory(env), name));

/** A repository and its linked worktrees are one project, whose root is the main checkout. */
export function getProjectRoot(workspace: Workspace): string {
  const repo = workspace.findRepo(workspace.project);
  if (repo?.root !== workspace.project) return workspace.project;
  if (repo.gitDir === repo.commonDir) return repo.root;
  return getBaseName(repo.commonDir) === '.git' ? getParentPath(repo.commonDir) : repo.commonDir;
}

/**
 * Returns the inode number and birth time of `root`. A rename keeps both, and a new directory at the same path has
 * neither. `findKnownIdentity` returns an identity in use that starts with `prefix`.
 */
export function getProjectIdentity(root: string, findKnownIdentity: (prefix: string) => string | undefined): string {
  const stats = ignoreSystemErrors(() => fs.lstatSync(toNativePath(root), { bigint: true }));
  // Some network shares report inode 0 for every file.
  const prefix = stats?.ino ? `${stats.ino}-` : `0${computeShortHash(root)}-`;
  // If the file system has no birth time, Node reports the ctime, which changes.
  const hasBirthTime = stats !== undefined && stats.birthtimeNs !== stats.ctimeNs;
  return (hasBirthTime ? undefined : findKnownIdentity(prefix)) ?? `${prefix}${stats?.birthtimeMs ?? 0}`;
}

/** Returns a key that is the same at both ends of a call. Some clients give a call no id. */
export const getCallKey = ({ id, session, tool, subject }: Call): string =>
  id ?? computeShortHash(JSON.stringify([session, tool, subject.slice(0, 4000)]));

/** False if the timeline has no start of `call`, as for a call that only reads. */
export function mayHaveRecordedStart(env: Env, call: Call): boolean {
  const path = getTimelinePath(env);
  if (!fs.existsSync(path)) return false;
  const { DatabaseSync } = process.getBuiltinModule('node:sqlite');
  try {
    using database = new DatabaseSync(path, { readOnly: true, timeout: LIMITS.lockMs });
    return database.prepare('SELECT 1 FROM entries WHERE key = ?').get(getCallKey(call)) !== undefined;
  } catch (error) {
    // The store diagnoses a database that cannot be read.
    if ((error as NodeJS.ErrnoException).code === 'ERR_SQLITE_ERROR') return true;
    throw error;
  }
}
