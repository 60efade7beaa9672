// In place of `rmSync`, which on Windows crashes or does nothing at a path outside ASCII, from Node.js 23 to 24.13.0.

import { lstatSync, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const NOT_FOUND_CODES = ['ENOENT', 'ENOTDIR'];

function ignoreNotFound(remove: () => void): void {
  try {
    remove();
  } catch (error) {
    if (!NOT_FOUND_CODES.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}

/** Removes the file or symlink at `path` if it exists. Throws for a directory. */
export const removeFile = (path: string): void => ignoreNotFound(() => unlinkSync(path));

/** Removes `path` recursively without following symlinks. */
export function removeTree(path: string): void {
  ignoreNotFound(() => {
    if (!lstatSync(path).isDirectory()) return unlinkSync(path);
    for (const name of readdirSync(path)) removeTree(join(path, name));
    rmdirSync(path);
  });
}
