// The stash list, and the files in each stash.
import type { Repo } from './repo.ts';
import type { FileChange } from './status.ts';
import { createModifiedChange, createUntrackedChange } from './status.ts';
import { listDiffPaths } from './tracked.ts';

export interface Stash {
  /** The line from `git stash list`: the id, a space and the label. Absent if the call creates the stash. */
  row?: string;
  /** The changes that the call has stashed in this entry. */
  changes?: FileChange[];
  /** The changes that the call has applied from this entry. */
  appliedChanges?: FileChange[];
}

/** The number in `stash@{2}`. */
const STASH_INDEX_PATTERN = /\{(\d+)\}/;

/** Returns the stashes that exist before the call, newest first. */
export function listStashes(repo: Repo): Stash[] {
  const args = ['stash', 'list', '--format=%H %gd %gs'];
  return repo.queryLines(args, { mustSucceed: true }).map((row) => ({ row }));
}

/** Returns the stash that `name` refers to, or all of `stack` if its index is unknown. */
export function selectStashes(stack: Stash[], name = ''): Stash[] {
  const index = Number(STASH_INDEX_PATTERN.exec(name)?.[1]);
  return Number.isNaN(index) ? stack : stack.slice(index, index + 1);
}

/** Returns the changes that applying `stash` makes to the working tree. */
export function listStashChanges(repo: Repo, stash: Stash): FileChange[] {
  if (stash.changes) return stash.changes;
  const id = stash.row?.split(' ', 1)[0] ?? '';
  const editedPaths = listDiffPaths(repo, '--end-of-options', `${id}^`, id);
  // A stash's third parent contains its untracked files.
  const untrackedPaths = repo.queryNulSeparated(['ls-tree', '-rz', '--name-only', `${id}^3`]);
  const withContentFrom = (revision: string, change: FileChange): FileChange => ({
    ...change,
    workTreeContent: { blob: `${revision}:${change.path}` },
  });
  return [
    ...editedPaths.map((path) => withContentFrom(id, createModifiedChange(path))),
    ...untrackedPaths.map((path) => withContentFrom(`${id}^3`, createUntrackedChange(path))),
  ];
}
