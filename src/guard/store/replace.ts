import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ignoreSystemErrors } from '../util/system.ts';
import { listDirectoryNames } from './location.ts';
import { removeFile } from './remove.ts';

/** Resolves `path` through symlinks, including a dangling one. */
export function resolveSymlinkTarget(path: string): string {
  if (fs.existsSync(path)) return fs.realpathSync(path);
  const isLink = fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? resolve(dirname(path), fs.readlinkSync(path)) : path;
}

/** Removes the temporary files that an interrupted `replaceFile` left next to `path`. */
export function removeTemporaryFiles(path: string): void {
  const [directory, name] = [dirname(path), basename(path)];
  for (const siblingName of listDirectoryNames(directory))
    if (siblingName.startsWith(name) && /^\.\d+\.tmp$/.test(siblingName.slice(name.length)))
      removeFile(join(directory, siblingName));
}

/** Writes `text` to `path` atomically. Preserves the file's owner and mode, and writes through a symlink. `mode` applies to a new file. */
export function replaceFile(path: string, text: string, { mode = 0o666, flush = true } = {}): void {
  const target = resolveSymlinkTarget(path);
  const temporaryPath = `${target}.${process.pid}.tmp`;
  const stats = fs.statSync(target, { throwIfNoEntry: false });
  fs.mkdirSync(dirname(target), { recursive: true });
  try {
    fs.writeFileSync(temporaryPath, text, { mode: stats?.mode ?? mode, flush });
    // Only root can change a file's owner, so a failure is ignored.
    if (stats) ignoreSystemErrors(() => fs.chownSync(temporaryPath, stats.uid, stats.gid));
    if (stats) fs.chmodSync(temporaryPath, stats.mode);
    fs.renameSync(temporaryPath, target);
  } finally {
    removeFile(temporaryPath);
  }
}
