// How the commands show a database, and what keeps an agent from restoring one unasked.

import { formatDatabaseLabel, formatDatabaseOperand } from '../model/database-address.ts';
import type { DatabaseChange, Dump } from '../store/databases/format.ts';
import { NO_DATABASE } from '../store/databases/format.ts';
import { listDataLosses, listDifferences } from '../store/databases/loss.ts';
import type { DatabaseStep } from '../store/databases/restore.ts';
import { escapeControlCharacters, formatList } from '../util/text.ts';
import type { RestoreContext } from './context.ts';
import { applyStyle, formatRelativeTime } from './terminal.ts';

export const RESTART_ADVICE = 'Open connections stay open. Restart a program that has cached the schema or any rows.';

export function describeDatabaseChange({ address, before, after, isLoss }: DatabaseChange): string {
  const losses = listDataLosses(before, after);
  let how = losses.length > 0 ? `lost ${formatList(losses, 3)}` : 'changed';
  if (!after.digest) how = `may have changed (${after.trouble?.reason})`;
  return (
    escapeControlCharacters(`${formatDatabaseLabel(address)} ${how}`) + (isLoss ? applyStyle('yellow', ' (yours)') : '')
  );
}

export function formatDatabaseRow({ address, target, now, objectNames, obstacle }: DatabaseStep): string {
  const name = escapeControlCharacters(formatDatabaseLabel(address));
  if (obstacle) return `${applyStyle('yellow', 'leave')}    ${name}: ${escapeControlCharacters(obstacle)}`;
  const scope = objectNames ? `only ${escapeControlCharacters(formatList(objectNames, 8))}` : 'all of it';
  const how = now.digest === NO_DATABASE ? '(dropped)' : `(${scope}, as it was ${formatRelativeTime(target.time)})`;
  return `${applyStyle('green', 'restore')}  ${name} ${how}`;
}

export function formatDatabaseDiff({ address, target, now, objectNames, obstacle }: DatabaseStep): string[] {
  const name = formatDatabaseLabel(address);
  const selectTables = (dump: Dump): Dump => ({
    ...dump,
    tables: dump.tables.filter((table) => objectNames?.includes(table.name) ?? true),
  });
  return [
    ...(obstacle ? [`Undo leaves the ${name}: ${obstacle}.`] : []),
    ...(now.digest ? [`@@ ${name} @@`, ...listDifferences(selectTables(now), selectTables(target))] : []),
  ];
}

/** The hook cannot foresee every restore. One for which it has not stopped the agent is not made. */
export function restrictToConfirmedSteps(
  { agentCall }: RestoreContext,
  steps: readonly DatabaseStep[],
): DatabaseStep[] {
  if (!agentCall || agentCall.start.canRestoreDatabase) return [...steps];
  return steps.map((step) => ({
    ...step,
    obstacle: step.obstacle ?? `an agent must name it, as in \`undo ${formatDatabaseOperand(step.address)}\``,
  }));
}
