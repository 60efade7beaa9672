import type { Repo } from '../../workspace/git/repo.ts';
import type { GitStep, Pathspec } from '../../workspace/journal.ts';

export interface RefUpdate {
  /** Absent if the ref is deleted. */
  source?: string;
  target: string;
  force?: 'bare' | 'lease';
}

export type GitEffect =
  /** Loses no data, but changes the repository state for later commands. */
  | { kind: 'step'; repo: Repo; step: GitStep }
  /** `onlyStaged` is true if unstaged edits are preserved, as in `git merge --abort`. */
  | { kind: 'discard'; repo: Repo; paths?: Pathspec; staged: boolean; source?: string; onlyStaged?: boolean }
  /** Overwrites ignored files with the files of `rev`, which is a revision or a range `HEAD...REV`. */
  | { kind: 'check-out'; repo: Repo; rev: string; paths?: Pathspec }
  /** `listed` is what `git clean` would delete, disregarding earlier commands in the call. */
  | { kind: 'clean'; repo: Repo; listed: string[]; paths?: Pathspec; onlyIgnored: boolean }
  /** Removes the reference to a worktree's detached HEAD. */
  | { kind: 'drop-head'; repo: Repo; commit: string }
  /** `ref` defaults to the current branch. Without `to`, the ref is deleted. */
  | { kind: 'move-ref'; repo: Repo; ref?: string; to?: string; keepsContent: boolean }
  | { kind: 'rewrite'; repo: Repo; branch?: string; after?: string; onto?: string; always: boolean }
  /** A sparse checkout. In `cone` mode, a directory that is removed loses its ignored files too. */
  | { kind: 'narrow'; repo: Repo; keeps(file: string): boolean; cone?: string[] }
  | { kind: 'drop-stash'; repo: Repo; stash?: string }
  | { kind: 'expire'; repo: Repo; what: 'reflog' | 'objects' }
  /** If `subtree` is set, only that directory is published. */
  | { kind: 'push'; repo: Repo | undefined; remote: string; updates: RefUpdate[]; mirror: boolean; subtree?: string }
  | { kind: 'unknown-state'; what: string };
