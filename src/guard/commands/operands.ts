// Parses the ids, paths and times that the commands are given.

import { DATABASE_PREFIX } from '../model/database-address.ts';
import type { HistoryItem } from '../store/attribution/history.ts';
import { readStats } from '../store/snapshot/file-version.ts';
import { getMainFile } from '../store/snapshot/sqlite-files.ts';
import type { FileChange } from '../store/timeline/types.ts';
import { resolvePath, toAbsolutePath } from '../util/paths.ts';
import type { RestoreContext } from './context.ts';
import { findItemByDisplayId } from './context.ts';
import { CommandError } from './terminal.ts';

export interface Operands {
  /** The items whose ids were given, oldest first. */
  items: HistoryItem[];
  paths: string[];
  /** The names that were given as `db:NAME`. */
  databaseNames: string[];
  /** True if a path or a database was given. */
  isNarrowed: boolean;
}

const isId = (operand: string): boolean => /^\d{1,15}$/.test(operand);

const isDatabaseOperand = (operand: string): boolean => operand.startsWith(DATABASE_PREFIX);

export function findFirstId(operands: readonly string[]): number | undefined {
  const operand = operands.find((candidate) => !isDatabaseOperand(candidate)) ?? '';
  return isId(operand) ? Number(operand) : undefined;
}

/** Leading numbers are ids, unless no call has that id and a file has that name. */
export function parseOperands(context: RestoreContext, allOperands: readonly string[]): Operands {
  const { callerWorkspace: workspace, history, launcher } = context;
  const databaseNames = [...new Set(allOperands.filter(isDatabaseOperand))].map((operand) =>
    operand.slice(DATABASE_PREFIX.length),
  );
  const operands = allOperands.filter((operand) => !isDatabaseOperand(operand));
  const locate = (directory: string, operand: string) =>
    workspace.disk.resolveRealPath(toAbsolutePath(directory, operand), false);
  const hasChanges = (path: string) => history.listChangesOfKind<FileChange>('file', getMainFile(path)).length > 0;

  const items = new Set<HistoryItem>();
  let idCount = 0;
  for (const operand of operands) {
    if (!isId(operand)) break;
    const path = locate(workspace.cwd, operand);
    const item = findItemByDisplayId(context, Number(operand));
    if (item ? items.size > 0 && hasChanges(path) : hasChanges(path) || readStats(path)) break;
    if (!item) throw new CommandError(`There is no call ${operand}. \`${launcher} history\` lists them.`);
    items.add(item);
    idCount++;
  }

  // A hint gives its paths from where the client was, and a symlink may stand for the file behind it.
  const hintDirectories = [...items].flatMap(({ call }) => [call?.start.cwd ?? [], context.workspace.project].flat());
  const paths = operands.slice(idCount).map((operand) => {
    const path = locate(workspace.cwd, operand);
    const readings = [
      path,
      workspace.resolveRealPath(path),
      resolvePath(workspace.cwd, operand),
      ...hintDirectories.map((directory) => locate(directory, operand)),
    ];
    return getMainFile(readings.find(hasChanges) ?? path);
  });
  const sortedItems = [...items].sort((first, second) => first.entry.id - second.entry.id);
  return { items: sortedItems, paths, databaseNames, isNarrowed: paths.length + databaseNames.length > 0 };
}

const HOURS_PER_UNIT: Record<string, number> = { m: 1 / 60, h: 1, d: 24, w: 168 };

export function parseSince(text: string): Date {
  const [, amount, unit = ''] = /^(\d+)\s*([mhdw])$/i.exec(text) ?? [];
  const date = amount
    ? new Date(Date.now() - Number(amount) * (HOURS_PER_UNIT[unit.toLowerCase()] ?? 0) * 3_600_000)
    : new Date(/^\d{4}-\d\d-\d\d/.test(text) ? text : Number.NaN);
  if (Number.isNaN(date.getTime())) {
    throw new CommandError(
      `--since takes a span such as 12h, 7d or 4w, or a date such as 2026-01-31, not "${text}".`,
      2,
    );
  }
  return date;
}
