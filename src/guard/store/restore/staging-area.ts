// Temporary files next to the files that they will replace, so that each replacement is an atomic rename.

import * as fs from 'node:fs';
import { joinPath, toNativePath } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import { removeTree } from '../remove.ts';

/** It holds a `.gitignore` that ignores everything, so that even a kill leaves nothing that git would add. */
const getStagingDirectory = (parentDirectory: string): string =>
  toNativePath(joinPath(parentDirectory, '.haltline-restore'));

export function removeStagingDirectory(parentDirectory: string): void {
  ignoreSystemErrors(() => removeTree(getStagingDirectory(parentDirectory)));
}

/** Has one staging directory at a time, which consecutive files of one parent directory share. */
export class StagingArea implements Disposable {
  private parentDirectory: string | undefined;
  private pathCount = 0;

  /** Returns the native path for a new temporary file below `parentDirectory`. */
  createPath(parentDirectory: string): string {
    const stagingDirectory = getStagingDirectory(parentDirectory);
    if (parentDirectory !== this.parentDirectory) {
      this.clear();
      this.parentDirectory = parentDirectory;
      removeTree(stagingDirectory);
      fs.mkdirSync(stagingDirectory, { mode: 0o700 });
      fs.writeFileSync(`${stagingDirectory}/.gitignore`, '*\n');
    }
    return `${stagingDirectory}/${this.pathCount++}`;
  }

  clear(): void {
    if (this.parentDirectory !== undefined) removeStagingDirectory(this.parentDirectory);
    this.parentDirectory = undefined;
  }

  [Symbol.dispose](): void {
    this.clear();
  }
}
