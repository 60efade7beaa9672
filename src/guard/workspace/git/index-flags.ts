// Finds tracked files flagged skip-worktree or assume-unchanged, whose edits `git status` does not report.

import { readFileSync } from 'node:fs';
import { joinPath, toNativePath } from '../../util/paths.ts';
import { getErrorCode, hasNulByte, ignoreErrors, ignoreSystemErrors } from '../../util/system.ts';

export interface FlaggedFile {
  path: string;
  flag: 'skip-worktree' | 'assume-unchanged';
}

/** Parses the `rows` of `git ls-files -v`: the tag S is skip-worktree, and a lowercase tag is assume-unchanged. */
export function parseFlaggedFiles(rows: readonly string[]): FlaggedFile[] {
  const files: FlaggedFile[] = [];
  for (const row of rows) {
    const tag = row.charAt(0);
    if (tag.toUpperCase() === 'S') files.push({ path: row.slice(2), flag: 'skip-worktree' });
    else if (tag !== tag.toUpperCase()) files.push({ path: row.slice(2), flag: 'assume-unchanged' });
  }
  return files;
}

// The layout of a version 2 index, from `git help format-index`.
const HEADER_BYTES = 12;
const FLAGS_OFFSET = 60;
const NAME_OFFSET = 62;
const HIDING_FLAGS_MASK = 0xc000;
const NAME_LENGTH_MASK = 0x0fff;

function isUnflaggedIndex(index: Buffer): boolean {
  if (index.length < HEADER_BYTES) return false;
  const view = new DataView(index.buffer, index.byteOffset, index.length);
  if (view.getUint32(4) !== 2) return false;
  let offset = HEADER_BYTES;
  for (let remainingCount = view.getUint32(8); remainingCount > 0; remainingCount--) {
    const isTruncated = offset + NAME_OFFSET > index.length;
    if (isTruncated) return false;
    const flags = view.getUint16(offset + FLAGS_OFFSET);
    const nameEnd = NAME_OFFSET + (flags & NAME_LENGTH_MASK);
    // If no NUL terminates the name, the object ids are not SHA-1 and the layout differs.
    if (flags & HIDING_FLAGS_MASK || index[offset + nameEnd] !== 0) return false;
    // Each entry is padded with zeros to a multiple of eight bytes.
    offset += (Math.floor(nameEnd / 8) + 1) * 8;
  }
  const isSplit = index.toString('latin1', offset, offset + 4) === 'link';
  return !isSplit;
}

function readIndex(path: string): Buffer | undefined {
  const isTooLarge = (error: unknown) => getErrorCode(error) === 'ERR_FS_FILE_TOO_LARGE';
  return ignoreErrors(isTooLarge, () => ignoreSystemErrors(() => readFileSync(path)));
}

/** Reads the index directly, which usually avoids spawning git. False if the result is inconclusive. */
export function hasNoFlaggedFiles(gitDir: string): boolean {
  const index = hasNulByte(gitDir) ? undefined : readIndex(toNativePath(joinPath(gitDir, 'index')));
  return index !== undefined && isUnflaggedIndex(index);
}
