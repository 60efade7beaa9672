// The paths that a snapshot could not store, grouped by reason.

export const SKIP_REASONS = {
  large: 'it is larger than 100 MB',
  full: 'the store is full',
  disk: 'the disk has less than 1 GB free',
  late: 'the checkpoint timed out',
  many: 'there are too many files',
  git: 'git status failed or took too long',
  busy: 'it changed while it was copied',
  name: 'its name is not UTF-8',
  unreadable: 'it could not be read',
  unwritable: 'the store cannot be written',
  failed: 'the guard failed while saving',
  unpacked: 'its commits could not be packed',
  evicted: 'its copy was evicted from a full store',
  unseen: 'no snapshot included it',
};

export type SkipReason = keyof typeof SKIP_REASONS;

export interface SkippedGroup {
  reason: SkipReason;
  count: number;
  /** The first paths of the group. */
  paths: string[];
}

export type SkippedPaths = SkippedGroup[];

export interface SkippedPath {
  path: string;
  reason: SkipReason;
}

const MAX_LISTED_PATHS = 5;

export function groupSkippedPaths(skippedPaths: readonly SkippedPath[]): SkippedPaths {
  return [...Map.groupBy(skippedPaths, ({ reason }) => reason)].map(([reason, group]) => ({
    reason,
    count: group.length,
    paths: group.slice(0, MAX_LISTED_PATHS).map(({ path }) => path),
  }));
}
