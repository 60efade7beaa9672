// Determines which commits become unreachable when a ref is moved or deleted.

import type { DroppedCommit } from '../model/verdict.ts';
import { getShortRefName, RefState, stripRemotePrefix } from '../workspace/git/refs.ts';
import type { Repo } from '../workspace/git/repo.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { findCopiedCommits, hasAllChanges } from './equivalent-commits.ts';

/** Searching one branch for a squash merge takes several git processes. */
const MAX_MERGE_TARGETS = 6;

/** Parses a line of git output in the format `<id> <label>`. */
export function parseDroppedCommit({ root }: Repo, line: string): DroppedCommit {
  const [id, ...labelWords] = line.split(' ');
  return { repo: root, id, label: labelWords.join(' ') };
}

/** Returns the refs other than `ref` that the command line does not move. */
function listUnmovedRefs(refs: RefState, ref: string): string[] {
  // A stash is temporary, so it does not count as keeping a commit reachable.
  const persistentRefs = refs.listRefs().filter((otherRef) => otherRef !== 'refs/stash');
  return persistentRefs.filter((otherRef) => otherRef !== ref && !refs.updatedRefs.has(getShortRefName(otherRef)));
}

/** Returns the new tips of the refs other than `ref` that earlier commands have moved. */
function listMovedTips(refs: RefState, ref: string): string[] {
  const tips: string[] = [];
  for (const [name, { commit }] of refs.updatedRefs) {
    if (commit && name !== getShortRefName(ref)) tips.push(commit);
  }
  return tips;
}

/** Returns the commits reachable from `tip` but not from `retainedRevs`, newest first. */
function listExclusiveCommits(repo: Repo, tip: string, retainedRevs: string[]): DroppedCommit[] {
  const input = [tip, ...retainedRevs.map((rev) => `^${rev}`)].join('\n');
  const logArgs = ['log', '--stdin', '--no-merges', '--full-history'];
  // The `.` pathspec excludes empty commits.
  const args = [...logArgs, '--format=%H %h %s', '--', '.'];
  const outputLines = repo.queryLines(args, { input, mustSucceed: true });
  return outputLines.map((line) => parseDroppedCommit(repo, line));
}

/** True if `ref` is a likely merge target: the current branch or a protected branch. */
function isMainline({ config }: Workspace, refs: RefState, ref: string): boolean {
  const name = ref.startsWith('refs/heads/') ? getShortRefName(ref) : stripRemotePrefix(ref);
  return name === refs.branch || refs.isProtected(name, config.protectedBranches);
}

/** A move or deletion of a ref. */
interface RefUpdate {
  ref: string;
  from: string;
  /** Undefined if the ref is deleted. */
  to?: string;
  /** The remote-tracking refs that the same command deletes. */
  deletedRefs?: string[];
}

/** Returns the commits whose changes no other ref contains after `update`, newest first. */
export function findLostCommits(workspace: Workspace, repo: Repo, update: RefUpdate): DroppedCommit[] {
  const { ref, from: tip, to, deletedRefs = [] } = update;
  const refs = new RefState(repo);
  const unmovedRefs = listUnmovedRefs(refs, ref);
  const newTip = to ? [to] : [];
  // origin/HEAD is a symbolic ref, and may point to the branch that is being deleted.
  const retainingRefs = unmovedRefs.filter((otherRef) => !otherRef.endsWith('/HEAD'));
  const retainedRevs = [...retainingRefs, ...listMovedTips(refs, ref), ...refs.preservedCommits, ...newTip];
  const commits = listExclusiveCommits(repo, tip, retainedRevs);
  if (commits.length === 0) return [];

  const mainlines = unmovedRefs.filter((otherRef) => isMainline(workspace, refs, otherRef));
  const targets = [...newTip, ...mainlines].slice(0, MAX_MERGE_TARGETS);
  if (targets.some((target) => hasAllChanges(repo, tip, target))) return [];

  const remoteRefs = retainingRefs
    .filter((otherRef) => otherRef.startsWith('refs/remotes/'))
    .filter((otherRef) => !deletedRefs.includes(otherRef));
  const ids = commits.map(({ id = '' }) => id);
  const pushedIds = findCopiedCommits(repo, remoteRefs, tip, ids);
  return commits.filter(({ id = '' }) => !pushedIds.has(id));
}

/** Counts the commits in `base..tip` that have been pushed to `branch`. */
export function countPushedCommits(
  repo: Repo,
  refs: RefState,
  branch: string,
  tip: string,
  base: string | undefined,
): number {
  const publishedRefs = refs.listRemoteTrackingRefs(branch);
  if (publishedRefs.length === 0) return 0;
  const countExcluding = (revs: string[]): number => {
    const args = ['rev-list', '--count', tip, ...revs.map((rev) => `^${rev}`)];
    return Number(repo.runGit(args, { mustSucceed: true }));
  };
  const baseRevs = base ? [base] : [];
  return countExcluding(baseRevs) - countExcluding([...baseRevs, ...publishedRefs]);
}
