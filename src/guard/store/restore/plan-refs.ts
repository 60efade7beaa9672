// Plans the restore of one repository's branches and stashes.

import { LIMITS } from '../../util/limits.ts';
import { getOwnProperty, joinLines, splitLines } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { listAddedStashes, listRemovedStashes } from '../attribution/ownership.ts';
import { queryGit } from '../snapshot/git-objects.ts';
import type { Stash } from '../snapshot/git-state.ts';
import { parseStashes } from '../snapshot/git-state.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { DroppedRef, GitChange, Recorded } from '../timeline/types.ts';
import type { GitStep, GitStepOfKind } from './git-step.ts';

/** A change of git's state that a restore reverts. */
export interface RevertedGitChange extends Recorded<GitChange> {
  /** The commits that the change's call is confirmed to have created. Only these may be dropped. */
  ownCommits: string[];
  /** True if a stash that the change added may be dropped. */
  isConfirmed: boolean;
  /** True if the change was made by a restore that is now undone. */
  isFromRestore: boolean;
}

export interface NetChange {
  before?: string;
  after?: string;
}

/** Returns the value before the first and after the last change of each name. */
export function getNetChanges(changes: readonly GitChange[]): Map<string, NetChange> {
  const netChanges = new Map<string, NetChange>();
  for (const { name, before, after } of changes) netChanges.getOrInsert(name, { before }).after = after;
  return netChanges;
}

/** Returns undefined if git fails. */
export function listCommits(
  workspace: Workspace,
  gitDir: string,
  revisions: readonly (string | undefined)[],
  args: string[] = [],
) {
  const input = joinLines(revisions.filter((revision) => revision !== undefined));
  const output = queryGit(workspace, gitDir, ['rev-list', '--stdin', ...args], { input, timeoutMs: LIMITS.commandMs });
  return output === undefined ? undefined : splitLines(output);
}

export const excludeCommit = (commit: string | undefined): string | undefined => commit && `^${commit}`;

/** Returns why a ref at `current` must not move back to `target`. `otherTips` are the commits that other branches keep. */
export function findReasonToStay(
  workspace: Workspace,
  gitDir: string,
  { current, target, otherTips }: { current: string; target: string | undefined; otherTips: readonly string[] },
  ownCommits: ReadonlySet<string>,
): string | undefined {
  const range = [current, excludeCommit(target)];
  const newCommits = listCommits(workspace, gitDir, [...range, ...otherTips.map(excludeCommit)]);
  const unpushedCommits = listCommits(workspace, gitDir, range, ['--not', '--remotes']);
  if (!newCommits || !unpushedCommits) return 'git cannot list its commits';
  if (!new Set(newCommits).isSubsetOf(new Set(unpushedCommits))) return 'its new commits are on a remote';
  return newCommits.every((commit) => ownCommits.has(commit))
    ? undefined
    : "it has new commits that may not be the agent's";
}

export interface BranchPlan {
  steps: GitStepOfKind<'branch'>[];
  /** The reason for each branch that stays where it is. */
  reasonsToStay: Map<string, string>;
}

export function planBranchSteps(
  workspace: Workspace,
  timeline: Timeline,
  gitDir: string,
  changes: readonly RevertedGitChange[],
  ownCommits: ReadonlySet<string>,
): BranchPlan {
  const branches = timeline.getState('git', gitDir)?.branch ?? {};
  const branchChanges = changes.filter(({ kind }) => kind === 'branch');
  const netChanges = getNetChanges(branchChanges);
  const upstreams = getNetChanges(changes.filter(({ kind }) => kind === 'upstream'));
  const earlierTips = [
    ...Object.entries(branches).flatMap(([name, commit]) => (netChanges.has(name) ? [] : [commit])),
    ...netChanges.values().flatMap(({ before }) => (before ? [before] : [])),
  ];
  const plan: BranchPlan = { steps: [], reasonsToStay: new Map() };
  for (const [name, { before, after }] of netChanges) {
    const current = getOwnProperty(branches, name);
    if (current === before) continue;
    let reason: string | undefined;
    if (current !== after) reason = current ? 'it has moved again since' : 'it has been deleted since';
    else if (current && !branchChanges.every(({ isFromRestore }) => isFromRestore)) {
      reason = findReasonToStay(workspace, gitDir, { current, target: before, otherTips: earlierTips }, ownCommits);
    }
    if (reason) plan.reasonsToStay.set(name, reason);
    else
      plan.steps.push({
        kind: 'branch',
        gitDir,
        name,
        from: current,
        to: before,
        upstream: upstreams.get(name)?.before,
      });
  }
  return plan;
}

export const readStashState = (timeline: Timeline, gitDir: string): Stash[] =>
  parseStashes(timeline.getState('git', gitDir)?.stash?.['']);

/** Drops the stashes that the changes added, and puts those that they dropped back in their order. */
export function planStashStep(timeline: Timeline, gitDir: string, changes: readonly RevertedGitChange[]): GitStep[] {
  const stashChanges = changes.filter(({ kind }) => kind === 'stash');
  const currentStashes = readStashState(timeline, gitDir);
  // The first change of each stash shows whether it existed before.
  const shouldExist = new Map<string, boolean>();
  for (const change of stashChanges) {
    for (const { commit } of listRemovedStashes(change)) shouldExist.getOrInsert(commit, true);
    if (change.isConfirmed) for (const { commit } of listAddedStashes(change)) shouldExist.getOrInsert(commit, false);
  }
  const observedLists = [
    ...stashChanges.flatMap(({ before, after }) => [parseStashes(before), parseStashes(after)]),
    currentStashes,
  ];
  const oldestFirst = new Map(observedLists.flatMap((list) => list.toReversed()).map((stash) => [stash.commit, stash]));
  const isCurrent = (commit: string) => currentStashes.some((stash) => stash.commit === commit);
  const targetStashes = [...oldestFirst.values()]
    .filter(({ commit }) => shouldExist.get(commit) ?? isCurrent(commit))
    .reverse();
  const isUnchanged = JSON.stringify(targetStashes) === JSON.stringify(currentStashes);
  return stashChanges.length === 0 || isUnchanged
    ? []
    : [{ kind: 'stash', gitDir, from: currentStashes, to: targetStashes }];
}

/**
 * Plans the return of dropped refs without moving any branch. A deleted branch gets its name back if that is free, and
 * other commits become the branch `undo-ID-NAME`. A stash returns as the newest.
 */
export function planDroppedRefSteps(timeline: Timeline, refs: readonly (DroppedRef & { itemId: number })[]): GitStep[] {
  return [...Map.groupBy(refs, ({ gitDir }) => gitDir)].flatMap(([gitDir, repoRefs]) => {
    const takenNames = new Set(Object.keys(timeline.getState('git', gitDir)?.branch ?? {}));
    const steps: GitStep[] = [];
    for (const { kind, name, commit, itemId } of repoRefs.filter((ref) => ref.kind !== 'stash')) {
      const undoName = `undo-${itemId}-${name.replaceAll('/', '-')}`;
      const preferredNames = kind === 'deleted' ? [name, undoName] : [undoName];
      const branch =
        preferredNames.find((candidate) => !takenNames.has(candidate)) ?? `${undoName}-${commit.slice(0, 7)}`;
      takenNames.add(branch);
      steps.push({ kind: 'branch', gitDir, name: branch, to: commit });
    }
    const stashes = repoRefs
      .filter(({ kind }) => kind === 'stash')
      .map(({ commit, name }) => ({ commit, subject: name }));
    const currentStashes = readStashState(timeline, gitDir);
    if (stashes.length > 0)
      steps.push({ kind: 'stash', gitDir, from: currentStashes, to: [...stashes, ...currentStashes] });
    return steps;
  });
}
