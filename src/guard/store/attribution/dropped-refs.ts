// The commits, branches and stashes that a call dropped.

import type { Workspace } from '../../workspace/workspace.ts';
import { findUnreachableCommits } from '../snapshot/git-objects.ts';
import { parseHead } from '../snapshot/git-state.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { DroppedRef, GitChange } from '../timeline/types.ts';
import { isGitChange } from './attribute.ts';
import type { RecordedCall } from './calls.ts';
import type { History, HistoryItem } from './history.ts';
import { listRemovedStashes } from './ownership.ts';

export function listRefsDroppedBy(workspace: Workspace, change: GitChange): DroppedRef[] {
  const { kind, path, name, before = '', after, dropsCommits } = change;
  if (kind === 'branch' && before && (dropsCommits || after === undefined)) {
    return [{ gitDir: path, kind: after ? 'moved' : 'deleted', name, commit: before }];
  }
  if (kind === 'head' && dropsCommits) {
    const gitDir = workspace.findRepo(path)?.commonDir ?? path;
    return [{ gitDir, kind: 'moved', name: 'HEAD', commit: parseHead(before).commit ?? '' }];
  }
  return listRemovedStashes(change).map(({ commit, subject }) => ({
    gitDir: path,
    kind: 'stash',
    name: subject,
    commit,
  }));
}

/** True if the rules saw all that git would drop, and found no loss, as for `git stash pop` or a rebase. */
export const dropsRefsRoutinely = (call: RecordedCall | undefined): boolean =>
  call?.start.intent.runsGit === true && !call.start.intent.isOpaque && call.start.savedRefs.length === 0;

/** Returns the refs that the item was seen to drop, and those that were saved before it. */
export function listDroppedRefs(workspace: Workspace, history: History, item: HistoryItem): DroppedRef[] {
  const gitChanges = history.listItemChanges(item).filter(isGitChange);
  const observedRefs = gitChanges.flatMap((change) => listRefsDroppedBy(workspace, change));
  const savedRefs = item.call?.start.savedRefs ?? [];
  return [...savedRefs.filter(({ commit }) => !observedRefs.some((ref) => ref.commit === commit)), ...observedRefs];
}

/** Returns those of `refs` that have not been restored. A snapshot must have observed their repositories. */
export function filterStillDropped<Ref extends DroppedRef>(
  workspace: Workspace,
  timeline: Timeline,
  refs: readonly Ref[],
): Ref[] {
  return [...Map.groupBy(refs, ({ gitDir }) => gitDir)].flatMap(([gitDir, repoRefs]) => {
    const { branch: branches = {}, stash: stashes = {} } = timeline.getState('git', gitDir) ?? {};
    const commits = repoRefs.filter(({ kind }) => kind !== 'stash').map(({ commit }) => commit);
    const unreachableCommits = findUnreachableCommits(workspace, gitDir, commits);
    return repoRefs.filter(({ kind, name, commit }) => {
      if (kind === 'stash') return !stashes['']?.includes(commit);
      return unreachableCommits.has(commit) || (kind === 'deleted' && !Object.hasOwn(branches, name));
    });
  });
}
