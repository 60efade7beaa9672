// Selects the recorded changes that an undo or a rewind reverts.

import { isDeepStrictEqual } from 'node:util';
import { containsPath } from '../../util/paths.ts';
import { isFileChange, isGitChange, listSessions } from '../attribution/attribute.ts';
import type { RecordedCall } from '../attribution/calls.ts';
import { getDelayedRunTime } from '../attribution/calls.ts';
import type { History, HistoryItem } from '../attribution/history.ts';
import { predatesCall, wasCreatedDuring } from '../attribution/ownership.ts';
import { hasSameContent, isModification, isPresent, isUncommitted } from '../snapshot/file-version.ts';
import { getMainFile, isSharedMemoryFile } from '../snapshot/sqlite-files.ts';
import type { FileChange, GitChange, Recorded } from '../timeline/types.ts';
import type { RevertedChange } from './plan-files.ts';
import type { RevertedGitChange } from './plan-refs.ts';

export const isUnderPaths = (paths: readonly string[], path: string): boolean =>
  paths.length === 0 || paths.some((selectedPath) => containsPath(selectedPath, getMainFile(path)));

/** Returns the restores that have not been undone themselves, oldest first. */
export function listEffectiveRestores({ restores: allRestores }: History): RecordedCall[] {
  const undoneIds = new Set<number>();
  const restores: RecordedCall[] = [];
  for (const call of allRestores.toReversed()) {
    const { restore } = call.start;
    if (!restore || undoneIds.has(call.id)) continue;
    restores.push(call);
    if (call.end?.isVerified && restore.paths.length === 0) for (const id of restore.revertedIds) undoneIds.add(id);
  }
  return restores.reverse();
}

/** Returns the restores that reverted only some of `items`. Reverting their changes too continues where they stopped. */
export function listRestoresOf(history: History, items: readonly HistoryItem[]): HistoryItem[] {
  const ids = new Set(items.map(({ id }) => id));
  return listEffectiveRestores(history)
    .filter(({ id, start }) => !ids.has(id) && start.restore?.revertedIds.every((revertedId) => ids.has(revertedId)))
    .flatMap(({ id }) => history.findItem(id) ?? []);
}

/** Returns the unfinished attempts that the restore `item` continued, oldest first, followed by `item`. */
export function listAttempts(history: History, item: HistoryItem): HistoryItem[] {
  const restores = listEffectiveRestores(history).filter(({ start }) => start.id < item.entry.id);
  const isAttempt = ({ start, end }: RecordedCall) =>
    !end?.isVerified && isDeepStrictEqual(start.restore, item.call?.start.restore);
  const attempts = restores.slice(restores.findLastIndex((restore) => !isAttempt(restore)) + 1);
  return [...attempts.flatMap(({ id }) => history.findItem(id) ?? []), item];
}

export function toRevertedChange(history: History, item: HistoryItem, change: Recorded<FileChange>): RevertedChange {
  const { calls, isConfirmed } = history.attribute(change);
  return {
    ...change,
    itemId: item.id,
    isUnconfirmed: !isConfirmed && isModification(change),
    isContested: listSessions(calls).length > 1 && isModification(change),
    isMovedIn: item.call !== undefined && !item.call.start.restore && predatesCall(change, item.call),
  };
}

/** Overlapping calls share a change, which is reverted only once. */
export function deduplicateChanges<T extends Recorded<FileChange | GitChange>>(changes: readonly T[]): T[] {
  const getKey = (change: T) =>
    [change.entryId, change.kind, change.path, 'name' in change ? change.name : ''].join('\0');
  const uniqueChanges = new Map(changes.toReversed().map((change) => [getKey(change), change]));
  return [...uniqueChanges.values()].reverse().sort((first, second) => first.entryId - second.entryId);
}

export const listFileChangesOf = (history: History, item: HistoryItem): RevertedChange[] =>
  history
    .listItemChanges(item)
    .filter(isFileChange)
    .map((change) => toRevertedChange(history, item, change));

/** Returns each file's state before and after the item, sorted by path. */
export function listNetFileChanges(history: History, item: HistoryItem): RevertedChange[] {
  const netChanges = [...Map.groupBy(listFileChangesOf(history, item), ({ path }) => path).values()].flatMap(
    (changes) => {
      const first = changes.find(isModification) ?? changes[0];
      const after = changes.at(-1)?.after;
      return first && after
        ? [{ ...first, after, isUnconfirmed: changes.some(({ isUnconfirmed }) => isUnconfirmed) }]
        : [];
    },
  );
  return netChanges.sort((first, second) => (first.path < second.path ? -1 : 1));
}

/**
 * Returns the files whose earlier content the item replaced, with one change for each SQLite database. Content that went
 * into a commit, or that a merge wrote, is git's to restore.
 */
export function listReplacedFiles(history: History, item: HistoryItem): RevertedChange[] {
  const units = Map.groupBy(listNetFileChanges(history, item), ({ path }) => getMainFile(path));
  return [...units.values()].flatMap((unit) => {
    const isModified = unit.some((change) => isModification(change) && !isSharedMemoryFile(change.path));
    const replaced = unit.find(({ before, keptIn }) => isPresent(before) && keptIn !== 'commit' && !before.isFromMerge);
    return isModified && replaced ? [replaced] : [];
  });
}

/** Returns the changes that replaced the item's saved files, also where the call ran after it had expired. */
export function listChangesOfSavedFiles(history: History, item: HistoryItem): RevertedChange[] {
  const savedFiles = history
    .listItemChanges(item)
    .filter((change): change is Recorded<FileChange> => change.kind === 'saved');
  return savedFiles.flatMap(({ path, before }) => {
    const change = history
      .listFileChanges(path)
      .find((later) => later.entryId > item.entry.id && isModification(later) && hasSameContent(later.before, before));
    return change && isPresent(before) ? [{ ...change, itemId: item.id }] : [];
  });
}

/** Returns the removals, by later calls, of the files of `changes` that are still absent. */
export function listLaterRemovals(history: History, changes: readonly RevertedChange[]): RevertedChange[] {
  return changes.flatMap(({ path, entryId, itemId, after }) => {
    const removal = isPresent(after) ? history.listFileChanges(path).findLast(isModification) : undefined;
    if (!removal || removal.entryId <= entryId || isPresent(removal.after)) return [];
    const isToolCall = history.attribute(removal).calls.some(({ start }) => !start.restore);
    return isToolCall ? [{ ...removal, itemId }] : [];
  });
}

function toRevertedGitChange(
  history: History,
  change: Recorded<GitChange>,
  isUndoOfRestore: boolean,
): RevertedGitChange {
  const { calls, isConfirmed: isAttributionConfirmed } = history.attribute(change);
  const [call] = calls;
  const isConfirmed = isAttributionConfirmed && (isUndoOfRestore || !call?.start.restore);
  const createdCommits = isConfirmed && call ? (change.createdCommits ?? []) : [];
  const ownCommits = createdCommits.filter(
    ({ time }) => call && (!getDelayedRunTime(call) || wasCreatedDuring(call, time)),
  );
  return { ...change, isConfirmed, isFromRestore: isUndoOfRestore, ownCommits: ownCommits.map(({ id }) => id) };
}

/** True if the call waited for permission, and no snapshot shows what the user wrote meanwhile. */
export const hasUnobservedWait = (call: RecordedCall): boolean =>
  call.runEntryId === undefined && getDelayedRunTime(call) !== undefined;

/** True if a call visibly ran git, or if the user is unlikely to have. */
function isAgentGitChange(history: History, change: Recorded<GitChange>): boolean {
  const { calls, isConfirmed } = history.attribute(change);
  // Such a stash may hold the only copy of the user's edit.
  if (change.kind === 'stash' && calls.some(hasUnobservedWait)) return false;
  return listSessions(calls).length === 1 && (isConfirmed || calls.some(({ start }) => start.intent.runsGit));
}

/** Bringing back a dropped branch or stash harms nobody, whoever dropped it. */
const onlyRemovesRef = ({ kind, before, after }: GitChange): boolean =>
  (kind === 'branch' && after === undefined) || (kind === 'stash' && (before?.length ?? 0) > (after?.length ?? 0));

/** Returns the commits that someone else made on a branch between two of `changes`. A later one may have dropped them. */
export function listInterveningTips(history: History, changes: readonly RevertedGitChange[]) {
  const branchChanges = changes.filter(({ kind }) => kind === 'branch');
  return [...Map.groupBy(branchChanges, ({ path, name }) => `${path} ${name}`).values()].flatMap((sequence) =>
    sequence.flatMap((change, index) => {
      const { path: gitDir, name, before: commit } = change;
      const itemId = history.findItemsOfChange(change)[0]?.id;
      const isIntervening = index > 0 && commit !== sequence[index - 1]?.after;
      return isIntervening && commit && itemId ? [{ gitDir, kind: 'moved' as const, name, commit, itemId }] : [];
    }),
  );
}

export interface ExactSelection {
  fileChanges: RevertedChange[];
  gitChanges: RevertedGitChange[];
  /** The changes of git's state that may be the user's, and stay. */
  unconfirmedGitChanges: Recorded<GitChange>[];
}

/** Selects all changes of `items`, git's state included. */
export function selectAllChanges(
  history: History,
  items: readonly HistoryItem[],
  isUndoOfRestore: boolean,
): ExactSelection {
  const allGitChanges = deduplicateChanges(items.flatMap((item) => history.listItemChanges(item).filter(isGitChange)));
  const isSelected = (change: Recorded<GitChange>) => isAgentGitChange(history, change) || onlyRemovesRef(change);
  const unconfirmedGitChanges = allGitChanges.filter((change) => !isSelected(change));
  const keptGitOperations = new Set(
    unconfirmedGitChanges
      .filter(({ kind }) => kind === 'head' || kind === 'operation')
      .map(({ entryId, path }) => `${entryId} ${path}`),
  );
  const isPartOfKeptOperation = ({ entryId, worktree, keptIn }: RevertedChange) =>
    keptIn === 'commit' && keptGitOperations.has(`${entryId} ${worktree}`);
  const fileChanges = deduplicateChanges(items.flatMap((item) => listFileChangesOf(history, item)));
  return {
    fileChanges: fileChanges.filter((change) => !isPartOfKeptOperation(change)),
    gitChanges: allGitChanges.filter(isSelected).map((change) => toRevertedGitChange(history, change, isUndoOfRestore)),
    unconfirmedGitChanges,
  };
}

/**
 * Omits each file's changes up to the last time that it had the uncommitted content from before the entry
 * `firstEntryId`. Otherwise, reverting only the agent's half of a stash and its pop would remove earlier work.
 */
export function omitChangesBeforeReturn(
  history: History,
  changes: readonly RevertedChange[],
  firstEntryId: number,
): RevertedChange[] {
  return [...Map.groupBy(changes, ({ path }) => path)].flatMap(([path, pathChanges]) => {
    const recordedChanges = history.listFileChanges(path).filter(({ entryId }) => entryId > firstEntryId);
    const original = recordedChanges[0]?.before;
    if (!original || !isUncommitted(original)) return pathChanges;
    const lastEntryId = pathChanges.at(-1)?.entryId ?? 0;
    const returnChange = recordedChanges.findLast(
      (change) =>
        change.entryId <= lastEntryId &&
        isModification(change) &&
        hasSameContent(change.after, original) &&
        change.after.mode === original.mode,
    );
    return pathChanges.filter(({ entryId }) => entryId > (returnChange?.entryId ?? 0));
  });
}
