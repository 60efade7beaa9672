// Reads and compares file versions.

import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { LIMITS } from '../../util/limits.ts';
import { isWindows, toNativePath } from '../../util/paths.ts';
import { hasNulByte, ignoreSystemErrors } from '../../util/system.ts';
import type { BlobStore, Content } from '../timeline/blobs.ts';
import { getBufferContent, getFileContent, hashContent } from '../timeline/blobs.ts';
import type { FileChange, FileState, FileVersion } from '../timeline/types.ts';

const FILE_TYPE_BITS = 0o170000;
const SYMLINK_TYPE = 0o120000;
const REGULAR_FILE_TYPE = 0o100000;
const OWNER_WRITE_BIT = 0o200;
const WRITE_BITS = 0o222;

/** Git records the executable bit on Windows too, where no file has it. */
export const EXECUTABLE_BIT = isWindows() ? 0 : 0o100;

export const ABSENT: FileVersion = { mode: 0 };

/** The version of a path that no snapshot included. The file may or may not have existed. */
export const UNKNOWN_VERSION: FileVersion = { mode: REGULAR_FILE_TYPE, skipReason: 'unseen' };

export const isPresent = ({ mode }: FileVersion): boolean => mode !== 0;

export const isSymlink = ({ mode }: FileVersion): boolean => (mode & FILE_TYPE_BITS) === SYMLINK_TYPE;

export const isFileMode = (mode: number): boolean => [REGULAR_FILE_TYPE, SYMLINK_TYPE].includes(mode & FILE_TYPE_BITS);

export const isUncommitted = (version: FileVersion): boolean => isPresent(version) && !version.isClean;

/** Claude Code's sandbox mounts over empty, read-only files, which exist only while a sandboxed command runs. */
export const isSandboxPlaceholder = (version: FileVersion): boolean =>
  isUncommitted(version) && version.size === 0 && (version.mode & WRITE_BITS) === 0;

/** True if only the file type and the executable bit of `mode` are known. */
export const hasModeFromGit = ({ gitBlob, signature }: FileVersion): boolean => gitBlob !== undefined && !signature;

export function hasSameMode(first: FileVersion, second: FileVersion): boolean {
  if (isSymlink(first) || isSymlink(second)) return isSymlink(first) && isSymlink(second);
  const isPartlyKnown = hasModeFromGit(first) || hasModeFromGit(second);
  const knownBits = isPartlyKnown ? FILE_TYPE_BITS | EXECUTABLE_BIT : -1;
  // Windows has only a read-only attribute.
  const supportedBits = isWindows() ? FILE_TYPE_BITS | OWNER_WRITE_BIT : -1;
  return ((first.mode ^ second.mode) & knownBits & supportedBits) === 0;
}

/** True if the content is equal as far as the two records show. A blob and a git object may still be equal if not. */
export function hasSameContent(first: FileVersion, second: FileVersion): boolean {
  if (!isPresent(first) || !isPresent(second)) return isPresent(first) === isPresent(second);
  if (isSymlink(first) !== isSymlink(second)) return false;
  if (first.hash && second.hash) return first.hash === second.hash;
  if (first.gitBlob && second.gitBlob) return first.gitBlob.id === second.gitBlob.id;
  return first.signature !== undefined && first.signature === second.signature;
}

export const isSameVersion = (first: FileVersion, second: FileVersion): boolean =>
  hasSameContent(first, second) && hasSameMode(first, second);

/** False for a change of only git's view of the file, such as a commit. */
export const isModification = ({ before, after }: FileChange): boolean => !isSameVersion(before, after);

export function toFileVersion(state: FileState): FileVersion {
  const { worktree: _worktree, indexSignature: _index, isRacy: _isRacy, isMoveDestination: _moved, ...version } = state;
  return version;
}

export const readStats = (path: string): Stats | undefined =>
  hasNulByte(path) ? undefined : ignoreSystemErrors(() => lstatSync(toNativePath(path), { throwIfNoEntry: false }));

export const getSignature = ({ size, mtimeMs, ctimeMs, ino }: Stats): string => `${size} ${mtimeMs} ${ctimeMs} ${ino}`;

export function readSignature(path: string): string | undefined {
  const stats = readStats(path);
  return stats && getSignature(stats);
}

export const getInode = ({ signature }: FileVersion): string | undefined => signature?.split(' ').at(-1);

/** Returns a version without content. Anything but a file or a symlink counts as absent. */
export const createVersion = (stats: Stats | undefined): FileVersion =>
  stats && isFileMode(stats.mode)
    ? { mode: stats.mode, size: stats.size, signature: getSignature(stats) }
    : { mode: 0 };

/** True if the file could change again without a change of its timestamps, which may have a resolution of 2 s. */
export function isRecentlyChanged({ ctimeMs }: Stats): boolean {
  const resolutionMs = ctimeMs % 1000 === 0 ? 2000 : 20;
  return Math.abs(Date.now() - ctimeMs) < resolutionMs;
}

/** Returns the content of the file at `path`, or a symlink's target. */
export function getContentOnDisk(path: string, version: FileVersion): Content {
  const nativePath = toNativePath(path);
  return isSymlink(version)
    ? getBufferContent(readlinkSync(nativePath, 'buffer'))
    : getFileContent(nativePath, version.size);
}

const SHA1_LENGTH = 40;

export const convertToLf = (bytes: Buffer): Buffer =>
  Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');

/** Returns the ids that git may give `version`: as it is, or with LF line endings. `sampleId` selects the algorithm. */
export function listGitIds(blobs: BlobStore, { hash, size = 0 }: FileVersion, sampleId: string): string[] {
  const bytes = size <= LIMITS.fileBytes ? blobs.readBytes(hash) : undefined;
  if (!bytes) return hash ? [hash] : [];
  const algorithm = sampleId.length === SHA1_LENGTH ? 'sha1' : 'sha256';
  const forms = bytes.includes('\r\n') ? [bytes, convertToLf(bytes)] : [bytes];
  return forms.map((form) => hashContent(getBufferContent(form), algorithm));
}
