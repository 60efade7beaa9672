// Decides whether a rewind may remove a linked worktree that the reverted calls added.

import { containsPath, joinPath } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { History } from '../attribution/history.ts';
import { getGeneratedKind } from '../snapshot/exclusions.ts';
import { isModification, isPresent } from '../snapshot/file-version.ts';
import { queryGit } from '../snapshot/git-objects.ts';
import { parseHead } from '../snapshot/git-state.ts';
import type { FileChange } from '../timeline/types.ts';
import type { RevertedChange } from './plan-files.ts';
import { findReasonToStay } from './plan-refs.ts';

interface AddedWorktree {
  gitDir: string;
  root: string;
  addedEntryId: number;
}

/** The work of the reverted calls. */
interface RevertedWork {
  fileChanges: readonly RevertedChange[];
  commits: ReadonlySet<string>;
}

function hasOtherFileChanges(history: History, { root, addedEntryId }: AddedWorktree, reverted: RevertedWork): boolean {
  const getKey = ({ entryId, path }: RevertedChange) => `${entryId} ${path}`;
  const revertedKeys = new Set(reverted.fileChanges.filter(({ isContested }) => !isContested).map(getKey));
  return history
    .listChangesOfKind<FileChange>('file', root)
    .filter((change) => change.entryId > addedEntryId && isModification(change) && isPresent(change.after))
    .some((change) => !revertedKeys.has(getKey(change)));
}

/** True if a file other than a dependency or a cache is neither in git nor in the store. */
function hasUnstoredFiles(workspace: Workspace, { timeline }: History, root: string): boolean {
  const states = timeline.listStates('file');
  if (states.entries().some(([path, { skipReason }]) => skipReason && containsPath(root, path))) return true;
  const untrackedNames = queryGit(workspace, root, ['ls-files', '--others', '-z'])?.split('\0').filter(Boolean);
  if (!untrackedNames) return true;
  return untrackedNames
    .map((name) => joinPath(root, name))
    .some((path) => !states.has(path) && getGeneratedKind(workspace, path) !== 'cache');
}

/** True if only the worktree's detached HEAD keeps commits that the reverted calls did not create. */
function hasOtherCommits(
  workspace: Workspace,
  { timeline }: History,
  { gitDir, root }: AddedWorktree,
  reverted: RevertedWork,
): boolean {
  const { branch, commit } = parseHead(timeline.getState('git', root)?.head?.['']);
  if (branch || !commit) return false;
  const otherTips = Object.values(timeline.getState('git', gitDir)?.branch ?? {});
  const range = { current: commit, target: undefined, otherTips };
  return findReasonToStay(workspace, gitDir, range, reverted.commits) !== undefined;
}

export function canRemoveWorktree(
  workspace: Workspace,
  history: History,
  worktree: AddedWorktree,
  reverted: RevertedWork,
): boolean {
  const { repository, index, operation } = history.timeline.getState('git', worktree.root) ?? {};
  const isInUse = containsPath(worktree.root, workspace.resolveRealPath(workspace.cwd));
  // Nested repositories, staged content and a merge in progress would not return with the worktree.
  const hasGitState = [repository, index, operation].some((values = {}) => Object.keys(values).length > 0);
  if (!index || isInUse || hasGitState) return false;
  return !(
    hasOtherFileChanges(history, worktree, reverted) ||
    hasUnstoredFiles(workspace, history, worktree.root) ||
    hasOtherCommits(workspace, history, worktree, reverted)
  );
}
