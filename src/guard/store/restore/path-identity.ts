// Identifies files as the file system does. On a case-insensitive one, several spellings of a path are one file.

import { renameSync } from 'node:fs';
import { getBaseName, getParentPath, joinPath, listPathAndAncestors, toNativePath } from '../../util/paths.ts';
import { listDirectoryNames } from '../location.ts';
import { readStats } from '../snapshot/file-version.ts';

export const foldCase = (path: string): string => path.normalize('NFC').toLowerCase();

/** Returns the name under which the directory lists `path`, if that differs in letter case from the name in `path`. */
function findOtherSpelling(path: string): string | undefined {
  const name = getBaseName(path);
  const names = listDirectoryNames(toNativePath(getParentPath(path)));
  if (names.includes(name) || !readStats(path)) return undefined;
  return names.find(
    (listedName) => listedName.normalize() !== name.normalize() && foldCase(listedName) === foldCase(name),
  );
}

/** True if `paths`, which differ only in letter case, all lead to one existing file. */
export function areAliases(paths: readonly string[]): boolean {
  return paths.every((path) => readStats(path)) && paths.some(hasOtherSpelling);
}

export const hasOtherSpelling = (path: string): boolean =>
  listPathAndAncestors(path).some((ancestor) => findOtherSpelling(ancestor) !== undefined);

/** Renames the file and its directories below `root` to the letter case of `path`. */
export function applySpelling(path: string, root: string): void {
  for (const ancestor of listPathAndAncestors(path)
    .filter((entry) => entry.length > root.length)
    .reverse()) {
    const currentName = findOtherSpelling(ancestor);
    if (currentName === undefined) continue;
    const [currentPath, newPath] = [
      toNativePath(joinPath(getParentPath(ancestor), currentName)),
      toNativePath(ancestor),
    ];
    renameSync(currentPath, newPath);
    // Some file systems ignore a rename that changes only the letter case.
    if (findOtherSpelling(ancestor) === undefined) continue;
    const intermediatePath = `${newPath}.haltline-${process.pid}`;
    renameSync(currentPath, intermediatePath);
    renameSync(intermediatePath, newPath);
  }
}
