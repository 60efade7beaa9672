// Selects and describes what the history lists for each call.

import { describeDroppedRef } from '../engine/loss-messages.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import { isFileChange, isGitChange } from '../store/attribution/attribute.ts';
import { dropsRefsRoutinely, filterStillDropped, listDroppedRefs } from '../store/attribution/dropped-refs.ts';
import type { HistoryItem } from '../store/attribution/history.ts';
import { listLosses } from '../store/attribution/losses.ts';
import type { DatabaseChange } from '../store/databases/format.ts';
import { listDatabaseChanges } from '../store/databases/watch.ts';
import { listImpliedChanges } from '../store/restore/committed-changes.ts';
import type { RevertedChange } from '../store/restore/plan-files.ts';
import { isUnderPaths, listNetFileChanges, listReplacedFiles } from '../store/restore/selection.ts';
import { hasSameMode, isModification, isPresent } from '../store/snapshot/file-version.ts';
import type { DroppedRef, FileVersion } from '../store/timeline/types.ts';
import { escapeControlCharacters } from '../util/text.ts';
import type { RestoreContext } from './context.ts';
import { describeDatabaseChange } from './databases.ts';
import type { Operands } from './operands.ts';
import { applyStyle, formatLineChanges, formatRelativeTime } from './terminal.ts';

/** An item, with those of its changes that are shown. */
export interface HistoryRow {
  item: HistoryItem;
  files: RevertedChange[];
  refs: DroppedRef[];
  databases: DatabaseChange[];
  /** The paths and commits that held the user's lost work. */
  lostKeys: Set<string>;
}

const MAX_NAMED_FILES = 3;

export function getCommandLabel({ history }: RestoreContext, item: HistoryItem): string {
  if (item.call) return item.call.start.command;
  const changes = history.listItemChanges(item).filter(isFileChange);
  const backgroundCall = changes
    .values()
    .map((change) => history.attribute(change).backgroundCalls.at(-1))
    .find(Boolean);
  return backgroundCall ? `(background: ${backgroundCall.start.command})` : '(between calls)';
}

export const hasLoss = ({ files, refs, databases, lostKeys }: HistoryRow): boolean =>
  files.some(({ path }) => lostKeys.has(path)) ||
  refs.some(({ commit }) => lostKeys.has(commit)) ||
  databases.some(({ isLoss }) => isLoss);

export const isEmptyRow = ({ files, refs, databases }: HistoryRow): boolean =>
  files.length + refs.length + databases.length === 0;

export const isUnconfirmed = ({ item, files }: HistoryRow): boolean =>
  (item.call !== undefined && !item.call.end) || files.some((change) => change.isUnconfirmed);

/** Returns the item's changes at `paths`, also those that went into a commit. */
function listChangesAtPaths(
  { workspace, history }: RestoreContext,
  item: HistoryItem,
  paths: readonly string[],
): RevertedChange[] {
  const moves = history
    .listItemChanges(item)
    .filter(isGitChange)
    .filter(({ kind }) => kind === 'head');
  const recordedChanges = listNetFileChanges(history, item).filter(isModification);
  const impliedChanges = moves.flatMap((move) => listImpliedChanges(workspace, history, move) ?? []);
  return [...recordedChanges, ...impliedChanges].filter(
    ({ path, before }) => isPresent(before) && isUnderPaths(paths, path),
  );
}

/** Returns a row for each of `items`, newest first. */
export function listHistoryRows(
  context: RestoreContext,
  items: readonly HistoryItem[],
  operands: Operands,
): HistoryRow[] {
  const { workspace, history, timeline } = context;
  const { paths, databaseNames, isNarrowed } = operands;
  const losses = new Map(listLosses(workspace, history).map((loss) => [loss.item, loss]));
  const refsByItem = new Map(items.map((item) => [item, isNarrowed ? [] : listDroppedRefs(workspace, history, item)]));
  const stillDroppedRefs = new Set(filterStillDropped(workspace, timeline, [...refsByItem.values()].flat()));
  return items.toReversed().map((item) => {
    const { files: lostFiles = [], refs: lostRefs = [] } = losses.get(item) ?? {};
    const isPoppedStash = ({ kind }: DroppedRef) =>
      kind === 'stash' && dropsRefsRoutinely(item.call) && operands.items.length === 0;
    const listFiles = () =>
      paths.length > 0 ? listChangesAtPaths(context, item, paths) : listReplacedFiles(history, item);
    return {
      item,
      files: isNarrowed && paths.length === 0 ? [] : listFiles(),
      refs: (refsByItem.get(item) ?? []).filter((ref) => stillDroppedRefs.has(ref) && !isPoppedStash(ref)),
      databases: listDatabaseChanges(history, item).filter(
        ({ address }) => !isNarrowed || databaseNames.includes(address.name),
      ),
      lostKeys: new Set([...lostFiles.map(({ path }) => path), ...lostRefs.map(({ commit }) => commit)]),
    };
  });
}

/** Describes the difference between two existing versions of `path`. */
export function formatFileChange({ reader }: RestoreContext, path: string, from: FileVersion, to: FileVersion): string {
  if (!hasSameMode(from, to) && reader.isSameContent(path, from, to)) return 'mode changed';
  return formatLineChanges(reader.readBytes(path, from), reader.readBytes(path, to));
}

export function describeFileChange(context: RestoreContext, { lostKeys }: HistoryRow, change: RevertedChange): string {
  const { path, before, after, keptIn } = change;
  let description = 'removed';
  if (keptIn === 'stash') description = 'stashed';
  else if (isPresent(after)) description = formatFileChange(context, path, before, after);
  const name = escapeControlCharacters(formatDisplayPath(context.workspace, path));
  return `${name} ${description}${lostKeys.has(path) ? applyStyle('yellow', ' (yours)') : ''}`;
}

export function summarizeRow(context: RestoreContext, row: HistoryRow): string {
  const describeGroup = (changes: RevertedChange[], label: string) =>
    changes.length > MAX_NAMED_FILES
      ? [`${changes.length} files ${label}`]
      : changes.map((change) => describeFileChange(context, row, change));
  const {
    lost = [],
    changed = [],
    removed = [],
  } = Object.groupBy(row.files, ({ path, after }) => {
    if (row.lostKeys.has(path)) return 'lost';
    return isPresent(after) ? 'changed' : 'removed';
  });
  return [
    ...row.databases.map(describeDatabaseChange),
    ...describeGroup(lost, `lost${applyStyle('yellow', ' (yours)')}`),
    ...describeGroup(changed, 'changed'),
    ...describeGroup(removed, 'removed'),
    ...row.refs.map((ref) => escapeControlCharacters(describeDroppedRef(ref))),
  ].join(', ');
}

export function formatTurnHeading({ entry, call }: HistoryItem): string {
  if (!call || call.start.restore) return formatRelativeTime(entry.time);
  const { text = '', time = entry.time } = call.turn ?? {};
  const label = text ? `"${text}"` : `A turn of ${call.start.agent}`;
  return `${escapeControlCharacters(label)}, ${formatRelativeTime(time)}`;
}
