// Records which changes of a snapshot lost the user's work, and computes which losses are still open.

import { containsPath } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { hasSameContent, isPresent } from '../snapshot/file-version.ts';
import { isTarget } from '../snapshot/scope.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { MAX_OPEN_MS } from '../timeline/timeline.ts';
import type { Annotation, Change, DroppedRef, FileChange, GitChange, Recorded } from '../timeline/types.ts';
import type { Attribution } from './attribute.ts';
import { isFileChange, isGitChange } from './attribute.ts';
import { filterStillDropped, listRefsDroppedBy } from './dropped-refs.ts';
import type { HistoryItem } from './history.ts';
import { History } from './history.ts';
import { findDestructiveChanges, LostContentFinder } from './lost-content.ts';
import { Ownership } from './ownership.ts';

/** The user's work that the changes of one item lost. */
export interface Loss {
  item: HistoryItem;
  attribution: Attribution;
  files: Recorded<FileChange>[];
  refs: DroppedRef[];
}

/** Returns the calls that may have made a change. A restore that the user ran is the user's own change. */
export const listAgentCalls = ({ calls, backgroundCalls }: Attribution) =>
  [...calls, ...backgroundCalls].filter(({ start }) => !start.restore || start.session !== undefined);

/**
 * True if `change` rewrites the output of a running background command, such as a development server. That is an ignored
 * file that no call names, and that was created, or has an unrestored loss, since the command started.
 */
function rewritesBackgroundOutput(history: History, change: Recorded<FileChange>): boolean {
  const { path, before, after, entryId } = change;
  if (!before.isLowPriority || !after.size) return false;
  if (history.attribute(change).calls.some(({ start }) => isTarget(start.intent, path))) return false;
  const { time } = history.getEntry(entryId);
  const startId = history.calls.find(
    ({ start, lastBackgroundEntryId }) => entryId <= lastBackgroundEntryId && time - start.time < MAX_OPEN_MS,
  )?.start.id;
  if (startId === undefined) return false;
  const changes = history.listFileChanges(path).filter((other) => other.entryId > startId && other.entryId < entryId);
  if (changes[0] && !isPresent(changes[0].before)) return true;
  const lastLoss = history.listChangesOfKind<Annotation>('loss', path).at(-1);
  if (!lastLoss || lastLoss.entryId <= startId) return false;
  return !changes.some((other) => other.entryId > lastLoss.entryId && other.after.hash === lastLoss.hash);
}

/** Returns the annotations for the losses among `changes`, which have been appended to the entry `entryId`. */
export function detectLosses(
  workspace: Workspace,
  timeline: Timeline,
  entryId: number,
  changes: readonly Change[],
): Annotation[] {
  const fileChanges = changes.filter(isFileChange);
  const destructiveChanges = findDestructiveChanges(workspace, timeline, fileChanges);
  const listRemovedRefs = (change: GitChange) =>
    listRefsDroppedBy(workspace, change).filter(
      ({ kind }) => kind === 'stash' || (kind === 'deleted' && change.dropsCommits),
    );
  const refRemovals = changes.filter(isGitChange).filter((change) => listRemovedRefs(change).length > 0);
  if (destructiveChanges.length + refRemovals.length === 0) return [];

  const history = new History(timeline);
  const ownership = new Ownership(history);
  const finder = new LostContentFinder(workspace, history, ownership, fileChanges);
  const annotations: Annotation[] = [];
  for (const change of destructiveChanges.map((change) => ({ ...change, entryId }))) {
    const calls = listAgentCalls(history.attribute(change));
    const isMoved = calls.some(({ start }) => start.intent.movedPaths.some((path) => containsPath(path, change.path)));
    if (isMoved || rewritesBackgroundOutput(history, change)) continue;
    if (!calls.some(({ start }) => finder.isLoss(change, start.session))) continue;
    annotations.push({ kind: 'loss', path: change.path, hash: change.before.hash });
  }
  for (const change of refRemovals) {
    const calls = listAgentCalls(history.attribute({ ...change, entryId }));
    // The rules have already checked what a visible git command drops.
    if (calls.length === 0 || calls.some(({ start }) => start.intent.runsGit)) continue;
    for (const { commit } of listRemovedRefs(change)) {
      const isOwnWork = calls.every(
        ({ start }) => start.session && start.session === ownership.findCommitOwner(commit),
      );
      if (!isOwnWork) annotations.push({ kind: 'loss', path: change.path, name: commit });
    }
  }
  return [...annotations, ...[...finder.carrierPaths].map((path): Annotation => ({ kind: 'carrier', path }))];
}

/** Returns the recorded losses that the timeline, as it is now, attributes to an agent. Oldest first. */
export function listLosses(workspace: Workspace, history: History, firstEntryId = 0): Loss[] {
  const ownership = new Ownership(history);
  const lossesByItem = new Map<HistoryItem, Loss>();
  const findLosses = (change: Recorded<FileChange | GitChange>): Loss[] => {
    const attribution = history.attribute(change);
    const isUserWork = (session: string | undefined) =>
      !isFileChange(change) || ownership.replacesUserWork(change, session);
    if (!listAgentCalls(attribution).some(({ start }) => isUserWork(start.session))) return [];
    const items = history.findItemsOfChange(change);
    return items.map((item) => lossesByItem.getOrInsert(item, { item, attribution, files: [], refs: [] }));
  };
  const annotations = history.listChangesOfKind<Annotation>('loss').filter(({ entryId }) => entryId >= firstEntryId);
  for (const [entryId, entryAnnotations] of Map.groupBy(annotations, ({ entryId }) => entryId)) {
    const lostKeys = new Set(entryAnnotations.map(({ path, name }) => name ?? path));
    for (const change of history.listChangesBetween(entryId, entryId)) {
      if (isFileChange(change) && lostKeys.has(change.path))
        for (const loss of findLosses(change)) loss.files.push(change);
      if (!isGitChange(change)) continue;
      const lostRefs = listRefsDroppedBy(workspace, change).filter(({ commit }) => lostKeys.has(commit));
      if (lostRefs.length > 0) for (const loss of findLosses(change)) loss.refs.push(...lostRefs);
    }
  }
  return [...lossesByItem.values()];
}

/** Returns the parts of `losses` whose content has not been restored. Each file's `after` is its latest version. */
export function filterOpenLosses(workspace: Workspace, history: History, losses: readonly Loss[]): Loss[] {
  const finder = new LostContentFinder(workspace, history, new Ownership(history), []);
  const findOpenFileLoss = (change: Recorded<FileChange>, session: string | undefined): Recorded<FileChange>[] => {
    const laterChanges = history.listFileChanges(change.path).filter(({ entryId }) => entryId > change.entryId);
    const lastChange = laterChanges.at(-1);
    if (!lastChange) return [change];
    // What happens to a file after it was restored is another change's loss.
    if (laterChanges.some(({ after }) => hasSameContent(after, change.before))) return [];
    const netChange = { ...change, after: lastChange.after };
    return findDestructiveChanges(workspace, history.timeline, [netChange]).filter(() =>
      finder.isLoss(netChange, session),
    );
  };
  return losses
    .map((loss) => ({
      ...loss,
      files: loss.files.flatMap((change) =>
        findOpenFileLoss(change, listAgentCalls(loss.attribution)[0]?.start.session),
      ),
      refs: filterStillDropped(workspace, history.timeline, loss.refs),
    }))
    .filter(({ files, refs }) => files.length + refs.length > 0);
}
