// The `history` command.

import { describeDroppedRef } from '../engine/loss-messages.ts';
import { describeSkippedPaths } from '../engine/messages.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import { listDataLosses } from '../store/databases/loss.ts';
import { findProjectCheckpoints } from '../store/gc/clear.ts';
import { isUnderPaths, listNetFileChanges } from '../store/restore/selection.ts';
import { isPresent } from '../store/snapshot/file-version.ts';
import type { SkippedPaths } from '../store/timeline/skipped-paths.ts';
import { SKIP_REASONS } from '../store/timeline/skipped-paths.ts';
import type { FileChange } from '../store/timeline/types.ts';
import { MB } from '../util/limits.ts';
import { escapeControlCharacters } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { RestoreContext } from './context.ts';
import { getDisplayId, withRestoreContext } from './context.ts';
import { describeDatabaseChange } from './databases.ts';
import type { HistoryRow } from './history-rows.ts';
import {
  describeFileChange,
  formatTurnHeading,
  getCommandLabel,
  hasLoss,
  isEmptyRow,
  isUnconfirmed,
  listHistoryRows,
  summarizeRow,
} from './history-rows.ts';
import type { Operands } from './operands.ts';
import { findFirstId, parseOperands, parseSince } from './operands.ts';
import {
  applyStyle,
  CommandError,
  formatRelativeTime,
  formatSingleLine,
  printLines,
  requireConfirmation,
} from './terminal.ts';

export interface HistoryOptions {
  mine?: boolean;
  since?: string;
  json?: boolean;
  clear?: boolean;
  yes?: boolean;
}

const MAX_ROWS = 30;
const COMMAND_WIDTH = 36;

const UNCONFIRMED_NOTE = 'it changed while the call ran, and may be your own edit';

function printRows(context: RestoreContext, rows: readonly HistoryRow[]): void {
  const commands = rows.map(({ item }) => formatSingleLine(getCommandLabel(context, item), COMMAND_WIDTH));
  const width = commands.reduce((longest, { length }) => Math.max(longest, length), 0);
  let previousHeading: string | undefined;
  for (const [index, row] of rows.entries()) {
    const heading = formatTurnHeading(row.item);
    if (heading !== previousHeading) printLines(` ${applyStyle('bold', heading)}`);
    previousHeading = heading;
    const id = String(getDisplayId(context, row.item)).padStart(5);
    const lossMark = hasLoss(row) ? applyStyle('yellow', '!') : ' ';
    const suffix = isUnconfirmed(row) ? applyStyle('dim', ' (unconfirmed)') : '';
    printLines(`${id} ${lossMark} ${commands[index]?.padEnd(width)}   ${summarizeRow(context, row)}${suffix}`);
  }
}

function printDetails(context: RestoreContext, row: HistoryRow, paths: readonly string[]): void {
  const { workspace, history } = context;
  const { item } = row;
  const createdFiles = listNetFileChanges(history, item).filter(
    ({ path, before, after }) => !isPresent(before) && isPresent(after) && isUnderPaths(paths, path),
  );
  const lines = [
    ...row.databases.map(describeDatabaseChange),
    ...row.files.map((change) => describeFileChange(context, row, change)),
    ...createdFiles.map(({ path }) => `${escapeControlCharacters(formatDisplayPath(workspace, path))} created`),
    ...row.refs.map((ref) => escapeControlCharacters(describeDroppedRef(ref))),
  ];
  if (item.call?.turn && !item.call.start.restore) printLines(` ${formatTurnHeading(item)}`);
  const command = formatSingleLine(getCommandLabel(context, item), 500);
  printLines(
    applyStyle('bold', `Call ${getDisplayId(context, item)}, ${formatRelativeTime(item.entry.time)}: ${command}`),
  );
  for (const line of lines.length > 0 ? lines : ['It changed nothing that git lacks.']) printLines(`  ${line}`);
  if (isUnconfirmed(row)) printLines(applyStyle('dim', `  Unconfirmed: ${UNCONFIRMED_NOTE}.`));
  const { skippedPaths = [] } = item.call?.start ?? {};
  if (skippedPaths.length > 0) {
    printLines(
      applyStyle(
        'yellow',
        escapeControlCharacters(`  Its checkpoint left out ${describeSkippedPaths(workspace, skippedPaths)}.`),
      ),
    );
  }
}

/** Returns what a checkpoint cannot store now, or else what the latest call's could not. */
const getCoverageGap = ({ skippedPaths, history }: RestoreContext): SkippedPaths =>
  skippedPaths.length > 0 ? skippedPaths : (history.calls.at(-1)?.start.skippedPaths ?? []);

const toJsonSkippedPaths = (skippedPaths: SkippedPaths) =>
  Object.fromEntries(skippedPaths.map(({ reason, count, paths }) => [SKIP_REASONS[reason], { count, paths }]));

function printJson(context: RestoreContext, rows: readonly HistoryRow[]): void {
  const listNames = (changes: FileChange[]) => changes.map(({ path }) => formatDisplayPath(context.workspace, path));
  const calls = rows.map((row) => {
    const { item, files, refs, databases, lostKeys } = row;
    const id = getDisplayId(context, item);
    return {
      id,
      time: new Date(item.entry.time).toISOString(),
      agent: item.call?.start.agent ?? '',
      command: getCommandLabel(context, item),
      prompt: (!item.call?.start.restore && item.call?.turn?.text) || null,
      files: listNames(files),
      removed: listNames(files.filter(({ after }) => !isPresent(after))),
      lost: listNames(files.filter(({ path }) => lostKeys.has(path))),
      refs: refs.map(({ kind, name, commit }) => ({ kind, name, commit, call: id })),
      databases: databases.map(({ address, before, after }) => ({
        name: address.name,
        lost: listDataLosses(before, after),
      })),
      unsure: isUnconfirmed(row),
      leftOut: toJsonSkippedPaths(item.call?.start.skippedPaths ?? []),
    };
  });
  // SQLite's transactions leave no single record damaged.
  printLines(JSON.stringify({ calls, leftOut: toJsonSkippedPaths(getCoverageGap(context)), damaged: [] }, null, 2));
}

function clearCheckpoints(workspace: Workspace, isConfirmed: boolean | undefined): void {
  const checkpoints = findProjectCheckpoints(workspace);
  const question = `Delete this project's checkpoints (${(checkpoints.bytes / MB).toFixed(1)} MB)? Nothing in them can be undone then.`;
  // Without a terminal, the flag itself is the confirmation.
  requireConfirmation(question, isConfirmed || !process.getBuiltinModule('node:tty').isatty(0));
  const failure = checkpoints.clear();
  if (failure) throw new CommandError(`The checkpoints were not deleted: ${failure}.`);
  printLines("This project's checkpoints are deleted.");
}

function describeEmptyResult({ isNarrowed }: Operands, { mine, since }: HistoryOptions): string {
  const period = since === undefined ? 'here' : 'in that time';
  if (mine) return `No call has lost work of yours ${period}.`;
  return `No call has changed or removed ${isNarrowed ? 'that' : 'anything'} ${period}.`;
}

function printList(
  context: RestoreContext,
  rows: readonly HistoryRow[],
  operands: Operands,
  options: HistoryOptions,
): void {
  const { workspace, launcher } = context;
  const showsAll = operands.isNarrowed || options.mine || options.since !== undefined;
  // A loss is never cut off.
  const shownRows = rows.filter((row, index) => showsAll || index < MAX_ROWS || hasLoss(row));
  printRows(context, shownRows);
  if (rows.length > shownRows.length)
    printLines(`… and ${rows.length - shownRows.length} earlier calls. A path, --since or --json shows them.`);
  if (rows.length === 0) printLines(describeEmptyResult(operands, options));
  else
    printLines(
      '',
      applyStyle('dim', `\`${launcher} diff ID\` shows what a call lost, and \`undo ID\` brings it back.`),
    );
  if (shownRows.some(isUnconfirmed)) printLines(applyStyle('dim', `(unconfirmed): ${UNCONFIRMED_NOTE}.`));
  if (!workspace.config.checkpoints.enabled) printLines('Checkpoints are turned off in the config.');
  const gap = getCoverageGap(context);
  if (gap.length > 0)
    printLines(
      applyStyle(
        'yellow',
        escapeControlCharacters(`The checkpoints have left out ${describeSkippedPaths(workspace, gap)}.`),
      ),
    );
}

export function runHistoryCommand(
  workspace: Workspace,
  givenOperands: string[],
  options: HistoryOptions,
  launcher: string,
): void {
  if (options.clear && givenOperands.length > 0) throw new CommandError('--clear takes no path.', 2);
  if (options.clear) return clearCheckpoints(workspace, options.yes);
  const sinceTime = options.since === undefined ? Number.NEGATIVE_INFINITY : parseSince(options.since).getTime();
  withRestoreContext(workspace, { launcher, id: findFirstId(givenOperands) }, (context) => {
    const operands = parseOperands(context, givenOperands);
    const hasIds = operands.items.length > 0;
    const items = (hasIds ? operands.items : context.history.items).filter(({ entry }) => entry.time >= sinceTime);
    // Changes that no call made are listed for a path, by their id, or if a background command may have lost work.
    const isListed = (row: HistoryRow) =>
      hasIds || (!isEmptyRow(row) && (row.item.call || operands.isNarrowed || hasLoss(row)));
    const rows = listHistoryRows(context, items, operands).filter(
      (row) => isListed(row) && (!options.mine || hasLoss(row)),
    );
    if (options.json) printJson(context, rows);
    else if (hasIds && rows.length > 0) for (const row of rows) printDetails(context, row, operands.paths);
    else printList(context, rows, operands, options);
  });
}
