// Finds the local database files with which a directory upload would overwrite those on a server.

import type { Invocation } from '../../model/invocation.ts';
import { BUILD_DIRECTORY_PATTERN, hasIrreplaceableName, TEST_WORD_PATTERN } from '../../util/path-classification.ts';
import { containsPath, getBaseName, getRelativePath, joinPath } from '../../util/paths.ts';

const DATABASE_FILE_PATTERN = /\.(sqlite3?|db|duckdb)$/;
/** Matches directories whose databases belong to a tool or a test, not to a running server. */
const TOOL_DIRECTORY_PATTERN = /^(node_modules|\.git|\.?venv|\.vs|\.next|fixtures?)$|cache_*$/;
/** Matches temporary and backup paths on a server, which contain no live data. */
const UNUSED_REMOTE_PATH_PATTERN = /^(\/var)?\/tmp(\/|$)|(^|[^a-z])(backups?|snapshots?|archives?)([^a-z]|$)/i;

/** The maximum number of directories that the breadth-first search visits. */
const MAX_DIRECTORIES = 1000;

function isNonProductionDirectory(directory: string): boolean {
  const name = getBaseName(directory);
  return [TOOL_DIRECTORY_PATTERN, BUILD_DIRECTORY_PATTERN, TEST_WORD_PATTERN].some((pattern) => pattern.test(name));
}

function isLiveDatabaseFile(path: string): boolean {
  return DATABASE_FILE_PATTERN.test(path) && hasIrreplaceableName(getBaseName(path));
}

/**
 * Returns the database files under `sourcePath` that are uploaded. `isTransferred` receives each directory and database
 * path relative to `sourcePath`.
 */
export function findUploadedDatabases(
  invocation: Invocation,
  sourcePath: string,
  remotePath: string,
  isTransferred: (relativePath: string, isDirectory: boolean) => boolean,
): string[] {
  const { disk, project } = invocation.workspace;
  if (invocation.host || UNUSED_REMOTE_PATH_PATTERN.test(remotePath)) return [];
  if (!disk.isDirectory(sourcePath)) {
    // A database named explicitly is uploaded on purpose, unlike one that a glob such as `./*` matches.
    const isGlobMatch = invocation.context.globMatches?.filterExplicitPaths([sourcePath]).length === 0;
    return isGlobMatch && isLiveDatabaseFile(sourcePath) && isTransferred('', false) ? [sourcePath] : [];
  }
  const isInsideProject = sourcePath !== project && containsPath(project, sourcePath);
  if (isInsideProject && isNonProductionDirectory(sourcePath)) return [];
  const directoryQueue = [sourcePath];
  const databasePaths: string[] = [];
  for (const directory of directoryQueue) {
    for (const name of disk.listDirectory(directory)) {
      const path = joinPath(directory, name);
      const isDirectory = disk.getKind(path) === 'dir';
      const isRelevant = isDirectory ? !isNonProductionDirectory(path) : isLiveDatabaseFile(path);
      if (!isRelevant || !isTransferred(getRelativePath(sourcePath, path), isDirectory)) continue;
      if (!isDirectory) databasePaths.push(path);
      else if (directoryQueue.length < MAX_DIRECTORIES) directoryQueue.push(path);
    }
  }
  return databasePaths;
}
