// The `undo` command, and the choice of what it reverts when no id is given.

import { formatDisplayPath } from '../impact/path-format.ts';
import { isGitChange } from '../store/attribution/attribute.ts';
import type { HistoryItem } from '../store/attribution/history.ts';
import { listLosses } from '../store/attribution/losses.ts';
import { planCompletion, planDatabases } from '../store/databases/restore.ts';
import { listDatabaseChanges } from '../store/databases/watch.ts';
import type { UndoTarget } from '../store/restore/plan.ts';
import { listUndoChanges, planUndo } from '../store/restore/plan.ts';
import { listEffectiveRestores, listReplacedFiles } from '../store/restore/selection.ts';
import { isModification, isPresent } from '../store/snapshot/file-version.ts';
import type { FileChange, GitChange } from '../store/timeline/types.ts';
import { containsPath } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { RestoreContext } from './context.ts';
import { getDisplayId, listDefaultItems, withRestoreContext } from './context.ts';
import { getCommandLabel, hasLoss, isEmptyRow, listHistoryRows, summarizeRow } from './history-rows.ts';
import type { Operands } from './operands.ts';
import { findFirstId, parseOperands } from './operands.ts';
import type { CommandPlan } from './preview.ts';
import type { RestoreOptions } from './run-restore.ts';
import { countSteps, runRestore } from './run-restore.ts';
import { CommandError, formatRelativeTime, formatSingleLine } from './terminal.ts';

const MAX_CHOICES = 8;

const NO_OPERANDS: Operands = { items: [], paths: [], databaseNames: [], isNarrowed: false };

function createPlan(context: RestoreContext, targets: readonly UndoTarget[], operands: Operands): CommandPlan {
  const { history } = context;
  const { databaseNames, isNarrowed, paths } = operands;
  const selectsOnlyDatabases = isNarrowed && paths.length === 0;
  const plan = planUndo(context, targets, {
    includesRoutineRefs: operands.items.length > 0,
    includesFiles: !selectsOnlyDatabases,
  });
  const databaseChanges = plan.items.flatMap((item) =>
    listDatabaseChanges(history, item)
      .filter(({ address }) => !isNarrowed || databaseNames.includes(address.name))
      .map((change) => ({ id: item.id, change })),
  );
  const formatHeading = (item: HistoryItem) =>
    `Call ${getDisplayId(context, item)}, ${formatRelativeTime(item.entry.time)}: ${formatSingleLine(getCommandLabel(context, item), 100)}`;
  return {
    ...plan,
    command: `undo ${plan.items.map((item) => getDisplayId(context, item)).join(' ')}`,
    headings: plan.items.map(formatHeading),
    databaseSteps: planDatabases(context, databaseChanges, isNarrowed || context.isForced),
  };
}

const hasWork = (plan: CommandPlan): boolean => countSteps(plan) > 0 || plan.isContinuation;

/** Returns for each item the paths that verified restores have brought back. `/` stands for all. */
function listRestoredPaths({ history }: RestoreContext): Map<number, string[]> {
  const restoredPaths = new Map<number, string[]>();
  for (const { start, end } of listEffectiveRestores(history)) {
    const { revertedIds = [], paths = [] } = (end?.isVerified && start.restore) || {};
    for (const id of revertedIds) restoredPaths.getOrInsert(id, []).push(...(paths.length > 0 ? paths : ['/']));
  }
  return restoredPaths;
}

/** False if the snapshots during `item` show only new files, which an undo keeps. Much cheaper than a plan. */
function mayHaveReplacedContent({ history }: RestoreContext, { entry, call }: HistoryItem): boolean {
  if (call && call.dumpEntryIds.length + call.start.savedRefs.length > 0) return true;
  return history
    .listChangesBetween(entry.id, call?.lastEntryId ?? entry.id)
    .some((change) =>
      change.kind === 'file' || change.kind === 'saved' ? isPresent(change.before) : isGitChange(change),
    );
}

/** Yields the plans of those of `items` that have something to bring back, newest first. */
function* listPendingPlans(
  context: RestoreContext,
  items: readonly HistoryItem[],
  operands: Operands,
): Generator<CommandPlan> {
  const restoredPaths = listRestoredPaths(context);
  // A restore is undone only by its id, so that repeated undos go further back.
  for (const item of items.toReversed().filter(({ call }) => !call?.start.restore)) {
    const excludedPaths = restoredPaths.get(item.id);
    if (excludedPaths?.includes('/') || !mayHaveReplacedContent(context, item)) continue;
    const plan = createPlan(context, [{ item, paths: operands.paths, excludedPaths }], operands);
    if (hasWork(plan)) yield plan;
  }
}

/**
 * Returns the latest change at `path` by a call, a removal, or a loss during a background command. If there has never been
 * one, returns the latest by anyone.
 */
function findLatestTarget(context: RestoreContext, path: string): UndoTarget {
  const { workspace, history } = context;
  const operands = { ...NO_OPERANDS, paths: [path], isNarrowed: true };
  const fileChanges = history.listChangesOfKind<FileChange>('file', path).filter(isModification);
  const moves = history
    .listChangesOfKind<GitChange>('head')
    .filter((move) => containsPath(move.path, path) || containsPath(path, move.path));
  const sortItems = (items: HistoryItem[]) =>
    [...new Set(items)].sort((first, second) => first.entry.id - second.entry.id);
  const recordedItems = sortItems(fileChanges.flatMap((change) => history.findItemsOfChange(change)));
  const lossItems = new Set(listLosses(workspace, history).map(({ item }) => item));
  const removesFile = (item: HistoryItem) =>
    listReplacedFiles(history, item).some(
      (change) => containsPath(path, change.path) && (!change.after.size || change.before.skipReason === 'unseen'),
    );
  const replacesFile = (item: HistoryItem) =>
    listReplacedFiles(history, item).some((change) => containsPath(path, change.path));
  const likelyItems = recordedItems.filter(
    (item) => replacesFile(item) && (item.call || lossItems.has(item) || removesFile(item)),
  );
  const items =
    likelyItems.length > 0
      ? likelyItems
      : sortItems([...recordedItems, ...moves.flatMap((move) => history.findItemsOfChange(move))]);
  const [plan] = listPendingPlans(context, items, operands);
  const [item] = plan?.items ?? [];
  if (!item) throw new CommandError(`There is nothing to bring back at ${formatDisplayPath(workspace, path)}.`);
  return { item, paths: [path], excludedPaths: listRestoredPaths(context).get(item.id) };
}

function findLatestDatabaseTarget(context: RestoreContext, name: string): UndoTarget {
  const [plan] = listPendingPlans(context, context.history.items, {
    ...NO_OPERANDS,
    databaseNames: [name],
    isNarrowed: true,
  });
  const [item] = plan?.items ?? [];
  if (!item) throw new CommandError(`There is nothing to bring back in the database ${name}.`);
  return { item, paths: [], isDatabaseOnly: true };
}

function planForItems(context: RestoreContext, operands: Operands): CommandPlan {
  const { items, paths } = operands;
  const unchangedPath = paths.find((path) =>
    items.every((item) => listUndoChanges(context, item, [path]).length === 0),
  );
  if (unchangedPath)
    throw new CommandError(
      `That call lost nothing at ${formatDisplayPath(context.workspace, unchangedPath)}. Nothing was changed.`,
    );
  return createPlan(
    context,
    items.map((item) => ({ item, paths })),
    operands,
  );
}

/** Completes the database restores that were interrupted. */
function planToComplete(context: RestoreContext): CommandPlan | undefined {
  const { databases, undoes } = planCompletion(context);
  if (databases.length === 0) return undefined;
  const targets = undoes.flatMap((id) => context.history.findItem(id) ?? []).map((item) => ({ item, paths: [] }));
  const plan = planUndo(context, targets, { includesRoutineRefs: false, includesFiles: false });
  return {
    ...plan,
    command: 'undo',
    headings: ['A restore was interrupted. This completes it.'],
    databaseSteps: databases,
  };
}

/** Returns what `undo` with these operands would do. */
export function planUndoCommand(context: RestoreContext, operands: Operands): CommandPlan {
  let plan: CommandPlan | undefined;
  if (operands.items.length > 0) {
    plan = planForItems(context, operands);
  } else if (operands.isNarrowed) {
    const fileTargets = operands.paths.map((path) => findLatestTarget(context, path));
    plan = createPlan(
      context,
      [...fileTargets, ...operands.databaseNames.map((name) => findLatestDatabaseTarget(context, name))],
      operands,
    );
  } else {
    plan = planToComplete(context) ?? listPendingPlans(context, listDefaultItems(context), operands).next().value;
  }
  if (!plan || !(hasWork(plan) || plan.problems.length > 0)) throw new CommandError('There is nothing to bring back.');
  return plan;
}

/** Returns the user's losses that can still be undone, and then the latest calls. */
export function listUndoChoices(workspace: Workspace, launcher: string): { id: number; label: string; hint: string }[] {
  return withRestoreContext(workspace, { launcher }, (context) => {
    const rows = listHistoryRows(context, context.history.items, NO_OPERANDS).filter(
      (row) => !isEmptyRow(row) && (row.item.call || hasLoss(row)),
    );
    return [...rows.filter(hasLoss), ...rows.filter((row) => !hasLoss(row))]
      .values()
      .filter(({ item }) => !listPendingPlans(context, [item], NO_OPERANDS).next().done)
      .take(MAX_CHOICES)
      .map((row) => {
        const id = getDisplayId(context, row.item);
        const command = formatSingleLine(getCommandLabel(context, row.item), 30);
        return {
          id,
          label: `${id} ${hasLoss(row) ? '!' : ' '} ${command}   ${summarizeRow(context, row)}`,
          hint: formatRelativeTime(row.item.entry.time),
        };
      })
      .toArray();
  });
}

export function runUndoCommand(
  workspace: Workspace,
  operands: string[],
  options: RestoreOptions,
  launcher: string,
): number {
  const contextOptions = {
    launcher,
    id: findFirstId(operands),
    isForced: options.force,
    canWriteObjects: !options.dryRun,
  };
  return withRestoreContext(workspace, contextOptions, (context) =>
    runRestore(context, planUndoCommand(context, parseOperands(context, operands)), options),
  );
}
