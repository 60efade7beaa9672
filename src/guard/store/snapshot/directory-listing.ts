// Lists the files of a directory that cannot be regenerated.

import * as fs from 'node:fs';
import { isIrreplaceable, isPathDeclared } from '../../impact/path-classification.ts';
import { getBaseName, joinPath, toNativePath } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import { isDirectoryEntry } from '../../workspace/filesystem/disk.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isBuildDirectory, isCacheName } from './exclusions.ts';

export interface DirectoryListing {
  files: string[];
  /** Dependencies, caches and build output, and directories that cannot be read. */
  excludedDirectories: string[];
  nestedRepositories: string[];
  /** False if there are too many files. `files` then has those nearest to the top. */
  isComplete: boolean;
}

/** Files that mark their directory as a virtual environment or a cache. */
const CACHE_MARKERS = ['pyvenv.cfg', 'CACHEDIR.TAG'];

/** Stops after `limit` + 1 entries, since a directory may hold millions. */
function readEntries(directory: string, limit: number): fs.Dirent[] {
  const entries: fs.Dirent[] = [];
  using reader = fs.opendirSync(toNativePath(directory), { bufferSize: 256 });
  for (let entry = reader.readSync(); entry && entries.length <= limit; entry = reader.readSync()) entries.push(entry);
  return entries;
}

/** Traverses breadth-first through at most `limit` entries. With `entersRepositories`, nested worktrees are listed too. */
export function listDirectory(
  workspace: Workspace,
  topDirectory: string,
  limit: number,
  entersRepositories = false,
): DirectoryListing {
  const listing: DirectoryListing = { files: [], excludedDirectories: [], nestedRepositories: [], isComplete: true };
  const queue = [topDirectory];
  let remainingCount = limit;
  for (const directory of queue) {
    const isProtected = isPathDeclared(workspace, 'protected', directory);
    const isDisposable = isCacheName(getBaseName(directory)) || isPathDeclared(workspace, 'disposable', directory);
    const entries =
      isDisposable && !isProtected ? undefined : ignoreSystemErrors(() => readEntries(directory, remainingCount));
    const hasEntry = (name: string) => entries?.some((entry) => entry.name === name);
    if (hasEntry('.git') && !entersRepositories && directory !== workspace.project) {
      listing.nestedRepositories.push(directory);
      continue;
    }
    if (!entries || (!isProtected && !hasEntry('.git') && CACHE_MARKERS.some(hasEntry))) {
      listing.excludedDirectories.push(directory);
      continue;
    }
    const isBuildOutput = !isProtected && directory !== workspace.project && isBuildDirectory(workspace, directory);
    if (isBuildOutput) listing.excludedDirectories.push(directory);
    for (const entry of entries.filter(({ name }) => name !== '.git')) {
      const path = joinPath(directory, entry.name);
      const isDirectory = isDirectoryEntry(directory, entry);
      // A database or a key is often kept at the top of build output.
      const isKeptInBuildOutput = () =>
        isPathDeclared(workspace, 'protected', path) || (!isDirectory && isIrreplaceable(workspace, path));
      if (isBuildOutput && !isKeptInBuildOutput()) continue;
      if (--remainingCount < 0) return { ...listing, isComplete: false };
      (isDirectory ? queue : listing.files).push(path);
    }
  }
  return listing;
}
