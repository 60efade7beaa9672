// Plans the restore of git's state: the worktrees, the branches, HEAD, the index, an operation in progress, and the stashes.

import { isDeepStrictEqual } from 'node:util';
import { formatDisplayPath } from '../../impact/path-format.ts';
import { containsPath, joinPath } from '../../util/paths.ts';
import { getOwnProperty } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isFileChange } from '../attribution/attribute.ts';
import type { History } from '../attribution/history.ts';
import type { GitLocation } from '../snapshot/git-objects.ts';
import { diffCommits } from '../snapshot/git-objects.ts';
import type { Head } from '../snapshot/git-state.ts';
import { findCheckouts, parseHead } from '../snapshot/git-state.ts';
import { ensureCommitsExist } from '../snapshot/packs.ts';
import type { GitChange, GitState } from '../timeline/types.ts';
import { isCheckout, keepForeignCommits, listImpliedChanges } from './committed-changes.ts';
import type { GitStep } from './git-step.ts';
import type { RevertedChange } from './plan-files.ts';
import type { BranchPlan, RevertedGitChange } from './plan-refs.ts';
import { findReasonToStay, getNetChanges, planBranchSteps, planStashStep } from './plan-refs.ts';
import { canRemoveWorktree } from './worktree-removal.ts';

export interface GitPlan {
  steps: GitStep[];
  /** The file changes to revert, completed by those that HEAD's moves imply. */
  fileChanges: RevertedChange[];
  /** What stays by design. */
  notes: string[];
  /** What keeps the restore from being exact. */
  problems: string[];
  /** Why the restore cannot be done at all. */
  refusal?: string;
}

const describeHead = ({ branch, commit = '' }: Head): string => branch ?? commit.slice(0, 12);

/** Reverts each value that has not changed again since. */
function revertValues(current: Record<string, string>, changes: readonly GitChange[]): Record<string, string> {
  const values = new Map(Object.entries(current));
  for (const [name, { before, after }] of getNetChanges(changes)) {
    if (values.get(name) !== after) continue;
    if (before === undefined) values.delete(name);
    else values.set(name, before);
  }
  return Object.fromEntries(values);
}

/** True if `operation`, a merge or a rebase, is in progress although `changes` left none. */
const isForeignOperation = (operation: Record<string, string>, changes: readonly GitChange[]): boolean =>
  Object.keys(operation).length > 0 &&
  getNetChanges(changes)
    .values()
    .every(({ after }) => after === undefined);

class GitPlanner {
  readonly plan: GitPlan;
  private readonly workspace: Workspace;
  private readonly history: History;
  private readonly canWriteObjects: boolean;
  private readonly ownCommits: Set<string>;
  private changes: RevertedGitChange[];
  private readonly branchPlans = new Map<string, BranchPlan>();
  /** The branch that each planned worktree has checked out after the restore. */
  private readonly finalBranches = new Map<string, string | undefined>();

  constructor(workspace: Workspace, history: History, input: GitPlanInput) {
    this.workspace = workspace;
    this.history = history;
    this.changes = [...input.gitChanges];
    this.canWriteObjects = input.canWriteObjects;
    this.ownCommits = new Set(input.gitChanges.flatMap(({ ownCommits }) => ownCommits));
    this.plan = { steps: [], fileChanges: [...input.fileChanges], notes: [], problems: [] };
  }

  private listChanges(kind: GitChange['kind'], path?: string): RevertedGitChange[] {
    return this.changes.filter((change) => change.kind === kind && (path === undefined || change.path === path));
  }

  private getState(path: string): GitState {
    return this.history.timeline.getState('git', path) ?? {};
  }

  planWorktrees(): void {
    const { plan } = this;
    const reverted = { fileChanges: plan.fileChanges, commits: this.ownCommits };
    for (const [root, changes] of Map.groupBy(this.listChanges('worktree'), ({ name }) => name)) {
      const [{ path: gitDir = '', before = undefined, entryId = 0 } = {}] = changes;
      const exists = getOwnProperty(this.getState(gitDir).worktree, root) !== undefined;
      if (before !== undefined) {
        if (!exists && changes.at(-1)?.after === undefined)
          plan.steps.push({ kind: 'worktree', gitDir, root, head: before });
        continue;
      }
      if (exists && canRemoveWorktree(this.workspace, this.history, { gitDir, root, addedEntryId: entryId }, reverted))
        plan.steps.push({ kind: 'worktree', gitDir, root });
      else if (exists)
        plan.problems.push(
          `The worktree ${formatDisplayPath(this.workspace, root)} stays, since it holds other work or is in use.`,
        );
      plan.fileChanges = plan.fileChanges.filter(({ path }) => !containsPath(root, path));
      this.changes = this.changes.filter(({ path }) => path !== root);
    }
  }

  reportNestedRepositories(): void {
    for (const [parentRoot, changes] of Map.groupBy(this.listChanges('repository'), ({ path }) => path)) {
      for (const [name, { before }] of getNetChanges(changes)) {
        const exists = getOwnProperty(this.getState(parentRoot).repository, name) !== undefined;
        if (exists === (before !== undefined)) continue;
        const label = `The repository ${formatDisplayPath(this.workspace, joinPath(parentRoot, name))}`;
        this.plan.problems.push(
          exists ? `${label} is new, and stays.` : `${label} was moved or deleted, and is not restored.`,
        );
      }
    }
  }

  planRefs(): void {
    const { workspace, history } = this;
    const refChanges = this.changes.filter(({ kind }) => ['branch', 'upstream', 'stash'].includes(kind));
    for (const [gitDir, changes] of Map.groupBy(refChanges, ({ path }) => path)) {
      const tips = changes
        .flatMap(({ kind, before, after }) => (kind === 'branch' ? [before, after] : []))
        .filter((tip) => tip !== undefined);
      if (this.canWriteObjects) ensureCommitsExist(workspace, history.timeline, gitDir, tips);
      this.branchPlans.set(gitDir, planBranchSteps(workspace, history.timeline, gitDir, changes, this.ownCommits));
      this.plan.steps.push(...planStashStep(history.timeline, gitDir, changes));
    }
  }

  /** Returns the branch's commit after the restore. */
  private getFinalTip(gitDir: string, branch: string): string | undefined {
    const step = this.branchPlans.get(gitDir)?.steps.find(({ name }) => name === branch);
    return step ? step.to : getOwnProperty(this.getState(gitDir).branch, branch);
  }

  private getFinalHead({ root, commonDir }: GitLocation, moves: RevertedGitChange[], current: Head): Head {
    const [original, last] = [parseHead(moves[0]?.before), parseHead(moves.at(-1)?.after)];
    const withFinalTip = ({ branch }: { branch: string }) => ({ branch, commit: this.getFinalTip(commonDir, branch) });
    if (original.branch && current.branch === original.branch) return withFinalTip({ branch: original.branch });
    const isUnchangedSince = isDeepStrictEqual(current, last);
    const checkout = original.branch && findCheckouts(this.workspace, commonDir).get(original.branch);
    const isBranchAvailable =
      !original.branch ||
      !original.commit ||
      (!!this.getFinalTip(commonDir, original.branch) && (!checkout || checkout === root));
    // Leaving a detached HEAD abandons its commits. Those of a rebase in progress are copies.
    const isRebasing = Object.keys(this.getState(root).operation ?? {}).some((name) => name.startsWith('rebase-'));
    const abandonsCommits =
      current.commit && !current.branch && !isRebasing && !moves.every(({ isFromRestore }) => isFromRestore);
    const range = {
      current: current.commit ?? '',
      target: original.commit,
      otherTips: Object.values(this.getState(commonDir).branch ?? {}),
    };
    const isBlocked =
      abandonsCommits && findReasonToStay(this.workspace, commonDir, range, this.ownCommits)?.includes('agent');
    if (isUnchangedSince && isBranchAvailable && !isBlocked)
      return original.branch ? withFinalTip({ branch: original.branch }) : original;
    if (!isDeepStrictEqual(current, original))
      this.plan.notes.push(`HEAD stays at ${describeHead(current)}, and does not return to ${describeHead(original)}.`);
    return current;
  }

  /** Adds the changes of clean files that HEAD's moves made. */
  private planCommittedFiles(location: GitLocation, moves: RevertedGitChange[], current: Head, final: Head): void {
    const { workspace, history, plan } = this;
    const { root } = location;
    const original = parseHead(moves[0]?.before);
    const selectedIds = new Set(moves.map(({ entryId }) => entryId));
    const otherMoves = history
      .listChangesOfKind<GitChange>('head', root)
      .filter(({ path, entryId }) => path === root && entryId > (moves[0]?.entryId ?? 0) && !selectedIds.has(entryId));
    // If HEAD moves back, the user's checkouts since then are reverted too.
    const revertsOtherMoves = final.commit === original.commit || final.commit !== current.commit;
    const changes = plan.fileChanges.filter(({ worktree }) => worktree === root);
    for (const move of revertsOtherMoves ? [...moves, ...otherMoves] : moves) {
      const impliedChanges = listImpliedChanges(workspace, history, move);
      if (!impliedChanges)
        plan.problems.push(`Git no longer has the commits that ${formatDisplayPath(workspace, root)} moved between.`);
      for (const change of impliedChanges ?? []) changes.push(change);
      if (selectedIds.has(move.entryId)) continue;
      const recordedChanges = history.listChangesBetween(move.entryId, move.entryId).filter(isFileChange);
      for (const change of recordedChanges) if (change.worktree === root && isCheckout(change)) changes.push(change);
    }
    const userCommits = revertsOtherMoves
      ? []
      : otherMoves.flatMap(({ createdCommits = [] }) => createdCommits.map(({ id }) => id));
    const outcome = {
      original: original.commit,
      last: parseHead(moves.at(-1)?.after).commit,
      current: current.commit,
      final: final.commit,
      createdCommits: this.ownCommits.union(new Set(userCommits)),
      isFromRestore: moves.every(({ isFromRestore }) => isFromRestore),
    };
    const finalChanges =
      final.commit === original.commit ? changes : keepForeignCommits(workspace, location, changes, outcome);
    plan.fileChanges = [...plan.fileChanges.filter(({ worktree }) => worktree !== root), ...finalChanges];
  }

  private planIndex(location: GitLocation, original: Head, current: Head, final: Head): void {
    const { root } = location;
    const currentEntries = this.getState(root).index ?? {};
    const targetEntries = revertValues(currentEntries, this.listChanges('index', root));
    // An entry that was staged on the original commit would revert the later commits that stay.
    for (const { path } of diffCommits(this.workspace, location, [original.commit, final.commit]) ?? []) {
      const name = path.slice(root.length + 1);
      if (targetEntries[name] !== currentEntries[name]) delete targetEntries[name];
    }
    const isUnchanged = final.commit === current.commit && isDeepStrictEqual(targetEntries, currentEntries);
    if (!isUnchanged) this.plan.steps.push({ kind: 'index', root, from: currentEntries, to: targetEntries });
  }

  /** Returns why HEAD's `moves` cannot be reverted from the present state. */
  private findRefusal(root: string, moves: RevertedGitChange[], current: Head): string | undefined {
    const knownBranches = moves.flatMap(({ before, after }) => [parseHead(before).branch, parseHead(after).branch]);
    const lastHead = parseHead(moves.at(-1)?.after);
    if (!knownBranches.includes(current.branch)) {
      return `That was on ${describeHead(lastHead)}, and HEAD is now at ${describeHead(current)}. Switch back first.`;
    }
    const { operation = {} } = this.getState(root);
    const changes = this.listChanges('operation', root);
    if (Object.keys(operation).length > 0 && !current.branch && current.commit !== lastHead.commit)
      return 'The rebase in progress has been continued since. Finish or abort it first.';
    const isOriginalOperation = isDeepStrictEqual(revertValues({}, changes), operation);
    return isForeignOperation(operation, changes) && !isOriginalOperation
      ? 'A merge or a rebase is in progress that the reverted calls did not begin. Finish or abort it first.'
      : undefined;
  }

  /** An operation's state files are consistent only as a whole, and only with the HEAD that they had. */
  private planOperation(root: string, returnsToOriginalCommit: boolean): void {
    const { operation = {} } = this.getState(root);
    const changes = this.listChanges('operation', root);
    const netChanges = getNetChanges(changes);
    if (netChanges.size === 0 || isForeignOperation(operation, changes)) return;
    const originalOperation = { ...operation };
    for (const [name, { before }] of netChanges) {
      if (before === undefined) delete originalOperation[name];
      else originalOperation[name] = before;
    }
    const targetOperation = returnsToOriginalCommit ? originalOperation : {};
    if (isDeepStrictEqual(targetOperation, operation)) return;
    this.plan.steps.push({ kind: 'operation', root, from: operation, to: targetOperation });
  }

  private planWorktreeState(location: GitLocation): void {
    const { plan } = this;
    const { root } = location;
    const moves = this.listChanges('head', root);
    const current = parseHead(this.getState(root).head?.['']);
    let [original, final] = [current, current];
    if (moves.length > 0) {
      original = parseHead(moves[0]?.before);
      final = this.getFinalHead(location, moves, current);
      plan.refusal ??= this.findRefusal(root, moves, current);
      this.planCommittedFiles(location, moves, current, final);
    }
    this.finalBranches.set(root, final.branch);
    if (!isDeepStrictEqual(final, current)) plan.steps.push({ kind: 'head', root, from: current, to: final });
    this.planIndex(location, original, current, final);
    this.planOperation(root, final.commit === original.commit);
  }

  planWorktreeStates(): void {
    const worktreeChanges = this.changes.filter(({ kind }) => ['head', 'index', 'operation'].includes(kind));
    for (const root of new Set(worktreeChanges.map(({ path }) => path))) {
      const repo = this.workspace.findRepo(root);
      if (repo?.root === root && this.getState(root).head) this.planWorktreeState(repo);
    }
  }

  /** Adds the branch steps, except those that would move a branch under a worktree that stays on it. */
  addBranchSteps(): void {
    const { plan } = this;
    for (const [gitDir, { steps, reasonsToStay }] of this.branchPlans) {
      const checkouts = findCheckouts(this.workspace, gitDir);
      for (const step of steps) {
        const root = checkouts.get(step.name);
        const isReleased = plan.steps.some(
          (other) => (other.kind === 'head' || other.kind === 'worktree') && other.root === root,
        );
        if (root === undefined || isReleased) plan.steps.push(step);
        else
          reasonsToStay.set(
            step.name,
            `it is checked out in ${formatDisplayPath(this.workspace, root) || 'this worktree'}`,
          );
      }
      for (const [name, reason] of reasonsToStay) {
        const isCheckedOut = this.finalBranches.values().some((branch) => branch === name);
        const consequence = isCheckedOut ? " The agent's changes are reverted in the files, and all others stay." : '';
        plan.notes.push(`The branch ${name} stays as it is: ${reason}.${consequence}`);
      }
    }
  }
}

export interface GitPlanInput {
  gitChanges: readonly RevertedGitChange[];
  fileChanges: readonly RevertedChange[];
  /** True if commits that git has pruned may be unpacked into the repository. */
  canWriteObjects: boolean;
}

/** The timeline must hold a current snapshot of every affected worktree. */
export function planGitSteps(workspace: Workspace, history: History, input: GitPlanInput): GitPlan {
  const planner = new GitPlanner(workspace, history, input);
  planner.planWorktrees();
  planner.reportNestedRepositories();
  planner.planRefs();
  planner.planWorktreeStates();
  planner.addBranchSteps();
  return planner.plan;
}
