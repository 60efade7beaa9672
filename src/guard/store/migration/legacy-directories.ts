// Locates the checkpoints of earlier formats. They stay in place, since an older guard may still run from another branch.
//
// Format 1 has a directory in `trees/` for each worktree, and format 2 one in `projects/` for each project.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { getStateDirectory, listStateDirectories } from '../../config/installation.ts';
import { listLinkedWorktrees } from '../../impact/path-classification.ts';
import type { Env } from '../../util/env.ts';
import { computeShortHash } from '../../util/hash.ts';
import { getBaseName } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import { isRecord, parseJsonObject } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { getProjectIdentity, getProjectRoot, listDirectoryNames } from '../location.ts';
import type { Timeline } from '../timeline/timeline.ts';

export interface LegacyDirectory {
  format: 1 | 2;
  directory: string;
  /** The worktree in format 1, and the project in format 2. */
  root: string;
}

const getFormat2Root = (env: Env): string => join(getStateDirectory(env), 'projects');

const listFormat1Roots = (env: Env): string[] => listStateDirectories(env).map((directory) => join(directory, 'trees'));

export const listLegacyRoots = (env: Env): string[] => [getFormat2Root(env), ...listFormat1Roots(env)];

const listSubdirectories = (parent: string): string[] => listDirectoryNames(parent).map((name) => join(parent, name));

export const getFormat1Name = (root: string): string =>
  `${getBaseName(root).replace(/\W/g, '_').slice(0, 40)}-${computeShortHash(root)}`;

export function getFormat2Directory(env: Env, root: string): string {
  const parent = getFormat2Root(env);
  const findKnownIdentity = (prefix: string) => listDirectoryNames(parent).find((name) => name.startsWith(prefix));
  return join(parent, getProjectIdentity(root, findKnownIdentity));
}

/** Returns the project's directories, the older format first. */
export function listLegacyDirectories(workspace: Workspace): LegacyDirectory[] {
  const { env, project } = workspace;
  const projectRoot = getProjectRoot(workspace);
  const directories: LegacyDirectory[] = [];
  for (const parent of listFormat1Roots(env).filter((path) => existsSync(path))) {
    const roots = new Set([projectRoot, project, ...listLinkedWorktrees(workspace)]);
    for (const root of roots) directories.push({ format: 1, directory: join(parent, getFormat1Name(root)), root });
  }
  if (existsSync(getFormat2Root(env)))
    directories.push({ format: 2, directory: getFormat2Directory(env, projectRoot), root: projectRoot });
  return directories.filter(({ directory }) => existsSync(directory));
}

/** Returns 0 if nothing is at `nativePath`. */
export const getModifiedTime = (nativePath: string): number =>
  ignoreSystemErrors(() => statSync(nativePath).mtimeMs) ?? 0;

const listModifiedTimes = (directory: string): number[] =>
  ['calls', 'state.json'].map((name) => getModifiedTime(join(directory, name)));

/** Changes whenever an older guard records a call. */
export const getLegacySignature = (directory: string): string => listModifiedTimes(directory).join();

export const listPendingImports = (workspace: Workspace, timeline: Timeline): LegacyDirectory[] =>
  listLegacyDirectories(workspace).filter(
    ({ directory }) => timeline.getState('legacy', directory)?.signature !== getLegacySignature(directory),
  );

export function listLegacyIds(directory: string): number[] {
  const ids = listDirectoryNames(join(directory, 'calls')).map((name) => Number(/^(\d+)\.json$/.exec(name)?.[1]));
  return ids.filter(Number.isSafeInteger).sort((first, second) => first - second);
}

export const readLegacyText = (path: string): string => ignoreSystemErrors(() => readFileSync(path, 'utf8')) ?? '';

/** New ids start above this one, so that every id of an earlier format keeps its meaning. */
export function findHighestLegacyId(env: Env): number {
  const counter = Number(/^\d{1,15}$/.exec(readLegacyText(join(getFormat2Root(env), 'last-id')))?.[0] ?? 0);
  const ids = listLegacyRoots(env)
    .flatMap(listSubdirectories)
    .map((directory) => listLegacyIds(directory).at(-1) ?? 0);
  return Math.max(counter, ...ids);
}

/** Returns the directories that were last used before `cutoffTime` and before their own age limit. */
export function listExpiredLegacyDirectories(env: Env, cutoffTime: number): string[] {
  const isExpired = (directory: string, days = 0) => {
    const lastUseTime = Math.max(...listModifiedTimes(directory));
    return lastUseTime > 0 && lastUseTime < Math.min(cutoffTime, Date.now() - days * 86_400_000);
  };
  const isExpiredFormat2 = (directory: string) => {
    if (!isExpired(directory)) return false;
    // A directory of an unknown format is left alone.
    const { format, data } = parseJsonObject(readLegacyText(join(directory, 'state.json'))) ?? {};
    const limits = isRecord(data) && isRecord(data.limits) ? data.limits : {};
    return format === 2 && isExpired(directory, Number(limits.days ?? 0));
  };
  return [
    ...listFormat1Roots(env)
      .flatMap(listSubdirectories)
      .filter((directory) => isExpired(directory)),
    ...listSubdirectories(getFormat2Root(env)).filter(isExpiredFormat2),
  ];
}
