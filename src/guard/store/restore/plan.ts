// Builds the plan of an undo or a rewind. Planning reads the disk and git, and changes neither.

import { formatDisplayPath } from '../../impact/path-format.ts';
import { formatList } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isFileChange, isGitChange } from '../attribution/attribute.ts';
import { dropsRefsRoutinely, filterStillDropped, listDroppedRefs } from '../attribution/dropped-refs.ts';
import type { History, HistoryItem } from '../attribution/history.ts';
import { isModification, isPresent, readStats } from '../snapshot/file-version.ts';
import { getMainFile } from '../snapshot/sqlite-files.ts';
import { SKIP_REASONS } from '../timeline/skipped-paths.ts';
import type { DroppedRef, RestoreDetails } from '../timeline/types.ts';
import { listImpliedChanges } from './committed-changes.ts';
import type { ContentReader } from './content.ts';
import type { GitStep } from './git-step.ts';
import type { FileStep, RevertedChange } from './plan-files.ts';
import { planFileSteps } from './plan-files.ts';
import { planGitSteps } from './plan-git.ts';
import { planDroppedRefSteps } from './plan-refs.ts';
import {
  deduplicateChanges,
  hasUnobservedWait,
  isUnderPaths,
  listAttempts,
  listChangesOfSavedFiles,
  listFileChangesOf,
  listInterveningTips,
  listLaterRemovals,
  listNetFileChanges,
  listReplacedFiles,
  listRestoresOf,
  omitChangesBeforeReturn,
  selectAllChanges,
} from './selection.ts';

export interface PlanContext {
  workspace: Workspace;
  history: History;
  reader: ContentReader;
  /** True if a file that cannot be merged is overwritten. */
  isForced: boolean;
  /** False for a preview, which must not unpack commits into the repository. */
  canWriteObjects: boolean;
}

export interface RestorePlan {
  details: RestoreDetails;
  /** Oldest first. */
  items: HistoryItem[];
  fileSteps: FileStep[];
  gitSteps: GitStep[];
  /** What stays by design. */
  notes: string[];
  /** What keeps the restore from being exact, apart from the obstacles of its steps. */
  problems: string[];
  refusal?: string;
  /** True if the latest restore of these items did not finish. It is then verified even if no step remains. */
  isContinuation: boolean;
}

const isUnfinished = ({ call }: HistoryItem): boolean => call?.end?.isVerified !== true;

/** Describes the worktrees in which a snapshot may have missed the items' changes. */
function listUnknownPathProblems({ workspace, history }: PlanContext, items: readonly HistoryItem[]): string[] {
  const problems = items.flatMap((item) => {
    const skippedPaths = [...(item.call?.start.skippedPaths ?? []), ...(item.call?.end?.skippedPaths ?? [])];
    const unscannedRoots = skippedPaths.filter(({ reason }) => reason === 'git').flatMap(({ paths }) => paths);
    const wasEvicted = history.listItemChanges(item).some(({ kind }) => kind === 'evicted');
    return [
      ...unscannedRoots.map(
        (root) => `More may have changed in ${formatDisplayPath(workspace, root)}: ${SKIP_REASONS.git} at the time.`,
      ),
      ...(wasEvicted ? [`More has changed: the records of call ${item.id} were evicted from a full store.`] : []),
    ];
  });
  return [...new Set(problems)];
}

/** No snapshot of a directory without git shows `git init`. Only the birth time of the git directory does. */
function listNewRepositoryProblems({ workspace }: PlanContext, items: readonly HistoryItem[]): string[] {
  const gitDir = workspace.findRepo(workspace.project)?.commonDir;
  const birthTime = (gitDir && readStats(gitDir)?.birthtimeMs) || 0;
  const isNew = items.some(({ call }) => call?.end && call.start.time <= birthTime && birthTime <= call.end.time);
  return isNew ? ["The project's repository is new, and stays."] : [];
}

function planDroppedRefs(
  context: PlanContext,
  items: readonly HistoryItem[],
  isIncluded: (ref: DroppedRef, item: HistoryItem) => boolean,
  otherRefs: readonly (DroppedRef & { itemId: number })[] = [],
) {
  const { workspace, history } = context;
  const refs = items.flatMap((item) =>
    listDroppedRefs(workspace, history, item)
      .filter((ref) => isIncluded(ref, item))
      .map((ref) => ({ ...ref, itemId: item.call?.start.legacyId?.id ?? item.id })),
  );
  const uniqueRefs = [
    ...new Map(
      [...otherRefs, ...refs].map((ref) => [`${ref.commit} ${ref.kind === 'stash' || ref.name}`, ref]),
    ).values(),
  ];
  return planDroppedRefSteps(history.timeline, filterStillDropped(workspace, history.timeline, uniqueRefs));
}

/** Returns the files that changed during the items' turn while only a background command ran. */
function listBackgroundChanges({ history }: PlanContext, items: readonly HistoryItem[]): string[] {
  const [first, last] = [items[0], items.at(-1)];
  if (!first?.call || !last) return [];
  const turnEndId = history.findTurnEndId(last.entry);
  const changes = history.listChangesBetween((first.call.turn ?? first.entry).id + 1, turnEndId).filter(isFileChange);
  const backgroundChanges = changes.filter(
    (change) =>
      isModification(change) && !change.after.isLowPriority && history.attribute(change).backgroundCalls.length > 0,
  );
  return [...new Set(backgroundChanges.map(({ path }) => path))];
}

/** Returns the files that changed while a call seems to have waited for permission. A slow hook looks the same. */
function listChangesDuringWaits({ history }: PlanContext, items: readonly HistoryItem[]): string[] {
  return items
    .flatMap(({ call }) =>
      call?.end && hasUnobservedWait(call) ? history.listChangesBetween(call.end.id, call.end.id) : [],
    )
    .filter(isFileChange)
    .filter((change) => isModification(change) && !change.after.isLowPriority)
    .filter((change) => history.attribute(change).calls.length === 0)
    .map(({ path }) => path);
}

/** Returns a note for each kind of change during the items' turn that a rewind leaves alone. */
function describeUnattributedChanges(context: PlanContext, items: readonly HistoryItem[]): string[] {
  const pathsByPeriod = {
    'only a background command ran': listBackgroundChanges(context, items),
    'a call waited for permission': listChangesDuringWaits(context, items),
  };
  return Object.entries(pathsByPeriod)
    .filter(([, paths]) => paths.length > 0)
    .map(([period, paths]) => {
      const names = paths.map((path) => formatDisplayPath(context.workspace, path));
      return `These changed while ${period}, may be your own edits, and stay: ${formatList(names, 20)}.`;
    });
}

/** Plans the exact reversal of `items`: their new files are removed, and git's state is restored. */
export function planExactRestore(
  context: PlanContext,
  kind: RestoreDetails['kind'],
  items: HistoryItem[],
): RestorePlan {
  const { workspace, history, reader, isForced, canWriteObjects } = context;
  const earlierRestores = listRestoresOf(history, items).filter(
    (restore) => kind === 'rewind' || isUnfinished(restore),
  );
  const selection = selectAllChanges(history, [...items, ...earlierRestores], kind === 'undo');
  const gitPlan = planGitSteps(workspace, history, { ...selection, canWriteObjects });
  const orderedChanges = gitPlan.fileChanges.toSorted((first, second) => first.entryId - second.entryId);
  const hasMovedHead = selection.gitChanges.some((change) => change.kind === 'head');
  const fileChanges = hasMovedHead
    ? orderedChanges
    : omitChangesBeforeReturn(history, orderedChanges, items[0]?.entry.id ?? 0);
  const fileSteps = planFileSteps(workspace, reader, fileChanges, isForced);

  // A ref that no step brings back, such as the old tip of a branch that stays, returns under a new name.
  const ownCommits = new Set(selection.gitChanges.flatMap((change) => change.ownCommits));
  const isRestoredByStep = ({ kind: refKind, name }: DroppedRef) =>
    refKind === 'stash'
      ? selection.gitChanges.some((change) => change.kind === 'stash')
      : gitPlan.steps.some((step) =>
          step.kind === 'branch' ? step.name === name : step.kind === 'head' && name === 'HEAD',
        );
  const refSteps = planDroppedRefs(
    context,
    items,
    (ref, { call }) =>
      (kind === 'undo' || !dropsRefsRoutinely(call)) && !ownCommits.has(ref.commit) && !isRestoredByStep(ref),
    listInterveningTips(history, selection.gitChanges),
  );

  const editProblems = fileSteps
    .filter(({ keepsInterveningEdit }) => keepsInterveningEdit)
    .map(
      ({ path }) => `${formatDisplayPath(workspace, path)} was edited between two calls, and returns with that edit.`,
    );

  const notes = [...gitPlan.notes];
  if (selection.unconfirmedGitChanges.length > 0) {
    notes.push(
      "Git's state changed during a long call or a permission prompt. That may be your own work, so it stays.",
    );
  }
  if (kind === 'rewind') notes.push(...describeUnattributedChanges(context, items));
  return {
    details: { kind, revertedIds: items.map(({ id }) => id), paths: [] },
    items,
    fileSteps,
    gitSteps: [...gitPlan.steps, ...refSteps],
    notes,
    problems: [
      ...gitPlan.problems,
      ...editProblems,
      ...listUnknownPathProblems(context, items),
      ...listNewRepositoryProblems(context, items),
    ],
    refusal: gitPlan.refusal,
    isContinuation: earlierRestores.slice(-1).some(isUnfinished),
  };
}

/** Returns the changes that an undo of `item` reverts. Naming paths also selects those that git has a copy of. */
export function listUndoChanges(
  { workspace, history }: Pick<PlanContext, 'workspace' | 'history'>,
  item: HistoryItem,
  paths: readonly string[],
) {
  if (item.call?.start.restore) return listFileChangesOf(history, item).filter(({ path }) => isUnderPaths(paths, path));
  const isNamed = paths.length > 0;
  const moves = isNamed
    ? history
        .listItemChanges(item)
        .filter(isGitChange)
        .filter(({ kind }) => kind === 'head')
    : [];
  const impliedChanges = moves.flatMap((move) => listImpliedChanges(workspace, history, move) ?? []);
  // An undo removes no file, except for the sidecar files of a database that it restores.
  const replacedFiles = isNamed
    ? listNetFileChanges(history, item).filter(({ before }) => isPresent(before))
    : listReplacedFiles(history, item);
  const replacedUnits = new Set(replacedFiles.map(({ path }) => getMainFile(path)));
  const recordedChanges = listFileChangesOf(history, item).filter(({ path }) => replacedUnits.has(getMainFile(path)));
  const recordedPaths = new Set(recordedChanges.filter(isModification).map(({ path }) => path));
  const otherChanges = [
    ...listChangesOfSavedFiles(history, item),
    ...impliedChanges.filter(({ before }) => isPresent(before)),
  ];
  return [...recordedChanges, ...otherChanges.filter(({ path }) => !recordedPaths.has(path))]
    .filter(({ path }) => isUnderPaths(paths, path))
    .map((change): RevertedChange => ({ ...change, isContested: false }));
}

/** A path that no file is under, for an undo of only databases. */
const NO_FILES = '/dev/null';

export interface UndoTarget {
  item: HistoryItem;
  /** Empty for all that the item changed. */
  paths: string[];
  /** The files that an earlier undo has restored. */
  excludedPaths?: string[];
  isDatabaseOnly?: boolean;
}

/** Plans an undo: files, dropped branches and dropped stashes come back, and no existing branch moves. */
export function planUndo(
  context: PlanContext,
  targets: readonly UndoTarget[],
  { includesRoutineRefs, includesFiles }: { includesRoutineRefs: boolean; includesFiles: boolean },
): RestorePlan {
  const { workspace, history, reader, isForced } = context;
  const items = [...new Set(targets.map(({ item }) => item))].sort((first, second) => first.entry.id - second.entry.id);
  const paths = [...new Set(targets.flatMap((target) => target.paths))];
  const isWholeUndo = includesFiles && paths.length === 0;
  if (isWholeUndo && items.every(({ call }) => call?.start.restore))
    return planExactRestore(context, 'undo', [...new Set(items.flatMap((item) => listAttempts(history, item)))]);
  const fileTargets = targets.filter(({ isDatabaseOnly }) => includesFiles && !isDatabaseOnly);
  const changes = fileTargets.flatMap(({ item, paths: itemPaths, excludedPaths = [] }) =>
    listUndoChanges(context, item, itemPaths).filter(
      ({ path }) => excludedPaths.length === 0 || !isUnderPaths(excludedPaths, path),
    ),
  );
  const changedPaths = new Set(changes.map(({ path }) => path));
  const earlierRestores = listRestoresOf(history, items).filter(({ call }) => call?.start.restore?.kind === 'undo');
  const attemptChanges = earlierRestores.filter(isUnfinished).flatMap((restore) => listFileChangesOf(history, restore));
  const revertedChanges = deduplicateChanges([
    ...changes,
    // A file that the agent has removed since is no conflict when its path is named.
    ...(paths.length > 0 ? listLaterRemovals(history, changes) : []),
    ...attemptChanges.filter(({ path }) => changedPaths.has(path)),
  ]);
  const isIncluded = (_ref: DroppedRef, { call }: HistoryItem) => includesRoutineRefs || !dropsRefsRoutinely(call);
  return {
    details: { kind: 'undo', revertedIds: items.map(({ id }) => id), paths: includesFiles ? paths : [NO_FILES] },
    items,
    fileSteps: planFileSteps(workspace, reader, revertedChanges, isForced),
    gitSteps: isWholeUndo ? planDroppedRefs(context, items, isIncluded) : [],
    notes: [],
    problems: isWholeUndo ? listUnknownPathProblems(context, items) : [],
    isContinuation: earlierRestores.slice(-1).some(isUnfinished),
  };
}
