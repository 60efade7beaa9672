// Formats the hook messages about development databases, and blocks an agent's undo that would restore one.

import { getRuleLevel } from '../config/config.ts';
import { getLauncherCommand } from '../impact/pin.ts';
import type { Analysis } from '../model/analysis.ts';
import type { Call, HookMessages } from '../model/call.ts';
import {
  DATABASE_PREFIX,
  formatDatabaseLabel,
  formatDatabaseOperand,
  getAddressKey,
} from '../model/database-address.ts';
import type { Finding } from '../model/verdict.ts';
import { History } from '../store/attribution/history.ts';
import { findKnownDatabase } from '../store/databases/dump.ts';
import type { DatabaseChange, DumpFailure } from '../store/databases/format.ts';
import { listDataLosses } from '../store/databases/loss.ts';
import type { UnsavedDatabase } from '../store/databases/watch.ts';
import { listDatabaseChanges } from '../store/databases/watch.ts';
import { markFirstReport } from '../store/session-state.ts';
import { withTimeline } from '../store/timeline/open.ts';
import type { Timeline } from '../store/timeline/timeline.ts';
import type { DumpChange } from '../store/timeline/types.ts';
import { ParsedArgs } from '../util/args.ts';
import { formatList } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { formatMessageLines, formatRecordedCommand, getUserWorkspace } from './messages.ts';

export const DATABASE_RESTORE_RULE = 'undo/database';

const describeDatabaseLoss = ({ address, before, after }: DatabaseChange): string =>
  `${formatDatabaseLabel(address)}: ${formatList(listDataLosses(before, after), 8)}`;

interface DatabaseLoss {
  callId: number;
  command: string;
  session: string | undefined;
  change: DatabaseChange;
}

const formatUndoCommand = (workspace: Workspace, { callId, change }: DatabaseLoss): string =>
  `${getLauncherCommand(workspace)} undo ${callId} ${formatDatabaseOperand(change.address)}`;

/** If the dump after a call failed, a loss cannot be ruled out. */
const isPossibleLoss = ({ isLoss, after }: DatabaseChange): boolean => isLoss === true || !after.digest;

/** Returns the session's possible database losses that were recorded since the entry `firstEntryId`. */
export function listDatabaseLosses(
  timeline: Timeline,
  session: string | undefined,
  firstEntryId: number,
): DatabaseLoss[] {
  const isRecentLoss = ({ entryId, change }: DumpChange & { entryId: number }) =>
    entryId >= firstEntryId && isPossibleLoss(change);
  if (!timeline.listChangesOfKind<DumpChange>('database').some(isRecentLoss)) return [];
  const history = new History(timeline);
  return history.items.flatMap((item) => {
    const { call } = item;
    if (!call || call.start.session !== session || !call.dumpEntryIds.some((entryId) => entryId >= firstEntryId))
      return [];
    const lostChanges = listDatabaseChanges(history, item).filter(isPossibleLoss);
    return lostChanges.map((change) => ({ callId: call.id, command: call.start.command, session, change }));
  });
}

/** Warns once per session, database and failure kind. */
function createUncheckedChangeMessages(workspace: Workspace, loss: DatabaseLoss, failure: DumpFailure): HookMessages {
  const { address } = loss.change;
  if (!markFirstReport(workspace, loss.session, `${getAddressKey(address)} after ${failure.kind}`)) return {};
  return {
    userMessage: formatMessageLines(
      `haltline cannot tell what ${formatRecordedCommand(loss.command)} changed in the ${formatDatabaseLabel(address)}, since ${failure.reason}.`,
      `To restore the copy from before it: ${formatUndoCommand(getUserWorkspace(workspace), loss)}`,
    ),
  };
}

export function createDatabaseLossMessages(workspace: Workspace, loss: DatabaseLoss): HookMessages {
  const { digest, trouble } = loss.change.after;
  if (!digest && trouble) return createUncheckedChangeMessages(workspace, loss, trouble);
  const lossMessage = `haltline: ${formatRecordedCommand(loss.command)} lost data in the ${describeDatabaseLoss(loss.change)}.`;
  const advice = 'If that was not asked for, tell the user. If they agree, this brings it back';
  return {
    agentMessage: formatMessageLines(lossMessage, `${advice}: ${formatUndoCommand(workspace, loss)} --yes`),
    userMessage: formatMessageLines(
      lossMessage,
      `To bring it back: ${formatUndoCommand(getUserWorkspace(workspace), loss)}`,
    ),
  };
}

/** Lists the data of `losses` that is still missing from the latest dump. */
export function formatUnrestoredDataMessage(
  workspace: Workspace,
  timeline: Timeline,
  losses: readonly DatabaseLoss[],
): string {
  const rows = losses.flatMap((loss) => {
    const { change } = loss;
    if (!change.isLoss) return [];
    const latestDump = findKnownDatabase(timeline, change.address)?.last;
    const originalLossCount = listDataLosses(change.before, change.after).length;
    const cumulativeChange = { ...change, after: latestDump?.digest ? latestDump : change.after };
    const currentLossCount = listDataLosses(cumulativeChange.before, cumulativeChange.after).length;
    if (currentLossCount === 0) return [];
    // Data that later calls removed is reported under those calls.
    const reportedChange = currentLossCount > originalLossCount ? change : cumulativeChange;
    return [
      `  ${formatRecordedCommand(loss.command)}: ${describeDatabaseLoss(reportedChange)}`,
      `    ${formatUndoCommand(getUserWorkspace(workspace), loss)}`,
    ];
  });
  return rows.length > 0 ? formatMessageLines('haltline: this data is still lost.', ...rows) : '';
}

/** Returns one warning per database and failure kind, at most once per session. */
export function formatDumpFailureMessages(
  workspace: Workspace,
  call: Call,
  unsavedDatabases: readonly UnsavedDatabase[],
): string[] {
  return unsavedDatabases
    .filter(({ trouble }) => trouble.kind !== 'down')
    .filter(({ address, trouble }) =>
      markFirstReport(workspace, call.session, `${getAddressKey(address)} ${trouble.kind}`),
    )
    .map(({ address, trouble }) =>
      formatMessageLines(
        `haltline has no copy of the ${formatDatabaseLabel(address)}, since ${trouble.reason}. Undo cannot bring it back.`,
      ),
    );
}

/** Returns the operands of each `haltline undo` in the call, except for dry runs. */
function listUndoOperands({ writers }: Analysis): string[][] {
  const commands = writers.filter(({ program }) => program === 'haltline').map(({ args }) => new ParsedArgs(args, {}));
  const undoCommands = commands.filter((args) => args.operands[0] === 'undo' && !args.hasOption('--dry-run -h --help'));
  return undoCommands.map(({ operands }) => operands.slice(1));
}

/**
 * Returns the database changes that the call's `undo` commands would revert, for those with only ids or no operands.
 */
function findRevertedDatabaseChanges(workspace: Workspace, call: Call, analysis: Analysis): DatabaseChange[] {
  const operandLists = listUndoOperands(analysis).filter((operands) =>
    operands.every((operand) => /^\d+$/.test(operand)),
  );
  if (operandLists.length === 0) return [];
  return withTimeline(workspace, (timeline) => {
    if (timeline.listStates('database').size === 0) return [];
    const history = new History(timeline);
    const undoneIds = new Set(history.calls.flatMap(({ start }) => start.restore?.revertedIds ?? []));
    const findLatestItem = () =>
      history.items.findLast(
        (item) =>
          item.call &&
          item.entry.session === call.session &&
          !item.call.start.restore &&
          !undoneIds.has(item.id) &&
          listDatabaseChanges(history, item).length + history.listItemChanges(item).length > 0,
      );
    const items = operandLists.flatMap((ids) =>
      ids.length > 0 ? ids.map((id) => history.findItem(Number(id))) : [findLatestItem()],
    );
    return items.flatMap((item) => (item ? listDatabaseChanges(history, item) : []));
  });
}

/**
 * True if the call was checked against the database restore rule. An undo in any other call does not restore databases.
 */
export function canRestoreDatabase(workspace: Workspace, call: Call, analysis: Analysis): boolean {
  const hasRewind = analysis.writers.some(({ program, args }) => program === 'haltline' && args.includes('rewind'));
  const hasDatabaseOperand = listUndoOperands(analysis).some((operands) =>
    operands.some((operand) => operand.startsWith(DATABASE_PREFIX)),
  );
  return hasRewind || hasDatabaseOperand || findRevertedDatabaseChanges(workspace, call, analysis).length > 0;
}

/**
 * Returns a finding if an undo by id would restore a database, which requires reading the store. packs/shell/undo.ts
 * handles an undo that names a database.
 */
export function checkDatabaseRestore(workspace: Workspace, call: Call, analysis: Analysis): Finding[] {
  const names = new Set(
    findRevertedDatabaseChanges(workspace, call, analysis).map(({ address }) => formatDatabaseLabel(address)),
  );
  const configuredLevel = getRuleLevel(workspace.config, DATABASE_RESTORE_RULE);
  if (names.size === 0 || configuredLevel === 'off') return [];
  return [
    {
      rule: DATABASE_RESTORE_RULE,
      level: configuredLevel === 'ask' && !call.canAsk ? 'block' : configuredLevel,
      reason: `This undo would replace all that is in the ${formatList([...names])}.`,
      instead: 'add --dry-run, and show the user what it would restore. An undo that names files restores only those.',
    },
  ];
}
