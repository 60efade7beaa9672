// The steps by which a restore changes git's state.

import type { Head, Stash } from '../snapshot/git-state.ts';

type Values = Record<string, string>;

/** `from` is the state that the plan found, and `to` the state to reach. */
export type GitStep =
  /** An undefined commit is a branch that does not exist. */
  | { kind: 'branch'; gitDir: string; name: string; from?: string; to?: string; upstream?: string }
  | { kind: 'stash'; gitDir: string; from: Stash[]; to: Stash[] }
  /** `head` is the content of the HEAD file of a linked worktree that is added. Without it, the worktree is removed. */
  | { kind: 'worktree'; gitDir: string; root: string; head?: string }
  | { kind: 'head'; root: string; from: Head; to: Head }
  /** The entries that differ from HEAD. */
  | { kind: 'index'; root: string; from: Values; to: Values }
  | { kind: 'operation'; root: string; from: Values; to: Values };

export type GitStepOfKind<Kind> = Extract<GitStep, { kind: Kind }>;

/** True if the step removes something that may hold the only other copy of a file's earlier content. */
export function isRemoval(step: GitStep): boolean {
  if (step.kind === 'branch') return step.to === undefined;
  if (step.kind === 'stash') return step.from.some((stash) => !step.to.some(({ commit }) => commit === stash.commit));
  return step.kind === 'worktree' && step.head === undefined;
}
