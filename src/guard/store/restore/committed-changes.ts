// Derives the file changes that moves of HEAD imply. The timeline stores only the two commits of each move.

import { LIMITS } from '../../util/limits.ts';
import { joinLines } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isFileChange } from '../attribution/attribute.ts';
import type { History } from '../attribution/history.ts';
import type { GitLocation } from '../snapshot/git-objects.ts';
import { diffCommits, parseRawDiff, queryGit, RAW_DIFF_ARGS } from '../snapshot/git-objects.ts';
import { parseHead } from '../snapshot/git-state.ts';
import type { FileChange, GitChange, Recorded } from '../timeline/types.ts';
import type { RevertedChange } from './plan-files.ts';
import { excludeCommit, listCommits } from './plan-refs.ts';

/** True if the change only followed HEAD, as in a checkout. */
export const isCheckout = ({ before, after }: FileChange): boolean => before.isClean === true && after.isClean === true;

export const invertChange = <T extends FileChange>(change: T): T => ({
  ...change,
  before: change.after,
  after: change.before,
});

/** Returns the changes of clean files that a move of HEAD made. Undefined if git no longer has the commits. */
export function listImpliedChanges(
  workspace: Workspace,
  history: History,
  move: Recorded<GitChange>,
): RevertedChange[] | undefined {
  const repo = workspace.findRepo(move.path);
  if (repo?.root !== move.path) return [];
  const { entryId } = move;
  const commits: [string?, string?] = [parseHead(move.before).commit, parseHead(move.after).commit];
  const recordedPaths = new Set(
    history
      .listChangesBetween(entryId, entryId)
      .filter(isFileChange)
      .map(({ path }) => path),
  );
  return diffCommits(workspace, repo, [commits[0], commits[1]], LIMITS.commandMs)
    ?.filter(({ path }) => !recordedPaths.has(path))
    .map((change) => ({ ...change, entryId, itemId: history.findItemsOfChange(move)[0]?.id }));
}

/** Returns the changes of each of `commits`, in the same order. Merge commits have none. */
function listChangesOfCommits(workspace: Workspace, location: GitLocation, commits: readonly string[]): FileChange[] {
  if (commits.length === 0) return [];
  const args = ['diff-tree', '--stdin', '--root', '--no-commit-id', ...RAW_DIFF_ARGS];
  const options = { input: joinLines(commits), timeoutMs: LIMITS.commandMs };
  return parseRawDiff(location, queryGit(workspace, location.commonDir, args, options) ?? '');
}

export interface HeadOutcome {
  /** HEAD's commit before the reverted changes, after them, now, and after the restore. */
  original?: string;
  last?: string;
  current?: string;
  final?: string;
  /** The commits whose changes must not come back. */
  createdCommits: ReadonlySet<string>;
  /** True if a restore made the changes. All of them then count, as it has pulled nothing. */
  isFromRestore: boolean;
}

/**
 * For a HEAD that does not return to its original commit: limits `changes` to the files that the agent changed, and adds
 * changes whose reversal keeps the commits of others, such as pulled ones.
 */
export function keepForeignCommits(
  workspace: Workspace,
  location: GitLocation,
  changes: readonly RevertedChange[],
  { original, last, current, final, createdCommits, isFromRestore }: HeadOutcome,
): RevertedChange[] {
  const agentPaths = new Set([
    ...changes
      .filter((change) => isFromRestore || (!isCheckout(change) && change.keptIn !== 'commit'))
      .map(({ path }) => path),
    ...changes.filter(({ before }) => !before.isClean).map(({ path }) => path),
    ...listChangesOfCommits(workspace, location, [...createdCommits]).map(({ path }) => path),
  ]);
  const range = [current === final ? last : final, excludeCommit(original)];
  const commits = range[0] ? (listCommits(workspace, location.commonDir, range, ['--topo-order']) ?? []) : [];
  const foreignChanges = listChangesOfCommits(
    workspace,
    location,
    commits.filter((commit) => !createdCommits.has(commit)),
  );
  const checkoutChanges = diffCommits(workspace, location, [current, final], LIMITS.commandMs) ?? [];
  const appliedChanges = [
    ...foreignChanges.filter(({ path }) => agentPaths.has(path)),
    ...checkoutChanges.filter(({ path }) => !agentPaths.has(path)),
  ];
  // A restore reverts the newest change first. So these, inverted and placed before all others, are applied last.
  const invertedChanges = appliedChanges.map((change, index) => ({
    ...invertChange(change),
    entryId: index - appliedChanges.length,
  }));
  return [...invertedChanges, ...changes.filter(({ path }) => agentPaths.has(path))];
}
