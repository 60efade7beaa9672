// The paths that snapshots exclude: the guard's own files, dependencies, caches, build output and logs.

import { getStateDirectory } from '../../config/installation.ts';
import { isIrreplaceable, isPathDeclared, matchesPathPatterns } from '../../impact/path-classification.ts';
import { BUILD_DIRECTORY_PATTERN, isCacheDirectoryName } from '../../util/path-classification.ts';
import { containsPath, getBaseName, listPathAndAncestors } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';

const GUARD_FILE_PATTERN =
  /\/(hooks|skills)\/haltline\/|\/haltline(\.local)?\.json$|\/\.git(\/|$)|\/\.haltline-restore\//;

/** Names of caches and build output that users also give to source directories. */
const AMBIGUOUS_NAMES = ['pods', 'caches', 'out'];

export const isLogFile = (path: string): boolean => /\.log(\.\d+)?$/.test(path);

export const isCacheName = (name: string): boolean => isCacheDirectoryName(name) && !AMBIGUOUS_NAMES.includes(name);

/** Returns a predicate for the files that are never stored or restored, so that no restore can weaken the guard. */
export function createGuardFileMatcher(workspace: Workspace): (path: string) => boolean {
  const { hookConfigurations } = workspace.installation;
  const settingsFiles = new Set(hookConfigurations.flatMap(({ listConfigFiles }) => listConfigFiles(workspace)));
  const stateDirectory = workspace.resolveRealPath(getStateDirectory(workspace.env));
  return (path) => GUARD_FILE_PATTERN.test(path) || settingsFiles.has(path) || containsPath(stateDirectory, path);
}

export function isBuildDirectory(workspace: Workspace, directory: string): boolean {
  const name = getBaseName(directory);
  if (BUILD_DIRECTORY_PATTERN.test(name) && !AMBIGUOUS_NAMES.includes(name)) return true;
  return matchesPathPatterns(workspace, workspace.profile.regenerable, directory);
}

/** Returns the kind of generated directory that contains `path`. Ancestors of the project or home do not count. */
export function getGeneratedKind(workspace: Workspace, path: string): 'cache' | 'build' | undefined {
  if (isPathDeclared(workspace, 'protected', path)) return undefined;
  const directories = listPathAndAncestors(path)
    .slice(1)
    .filter((directory) => !containsPath(directory, workspace.project) && !containsPath(directory, workspace.home));
  if (directories.some((directory) => isCacheName(getBaseName(directory)))) return 'cache';
  if (workspace.findWorkTreeRoot(path) === undefined) return undefined;
  const isBuildOutput = directories.some((directory) => isBuildDirectory(workspace, directory));
  return isBuildOutput && !isIrreplaceable(workspace, path) ? 'build' : undefined;
}
