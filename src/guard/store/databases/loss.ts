// What differs between two dumps, and which of that is a loss.

import { formatCount } from '../../util/text.ts';
import type { Dump, Table } from './format.ts';
import { NO_DATABASE } from './format.ts';

const MIN_REPORTED_ROWS = 10;

/** Tables that their programs empty all the time: `jobs`, `django_session`, `solid_cache_entries`, but not `job_offers`. */
const TRANSIENT_TABLE_PATTERN = /(^|[._])((queues?|caches?)(_|$)|(jobs?|sessions?|job_batches)$)/i;

const hasSameColumns = (left: Table, right: Table): boolean => left.columns.join() === right.columns.join();

/** What a table has become, also under a new name. */
function findSuccessor(table: Table, before: Dump, after: Dump): Table | undefined {
  const isNew = ({ name }: Table) => !before.tables.some((old) => old.name === name);
  const isRenamed = (other: Table) => other.rows === table.rows && hasSameColumns(other, table) && isNew(other);
  return after.tables.find(({ name }) => name === table.name) ?? after.tables.find(isRenamed);
}

function listTableLosses(table: Table, successor: Table | undefined): string[] {
  const { name, rows, columns, hash } = table;
  if (!successor) return [`the table ${name} (${formatCount(rows, 'row')})`];
  if (successor.hash === hash) return [];
  const droppedColumns = columns.filter((column) => !successor.columns.includes(column));
  return [
    ...droppedColumns.map((column) => `the column ${name}.${column}`),
    ...(successor.rows < rows / 2 && !TRANSIENT_TABLE_PATTERN.test(name)
      ? [`${rows - successor.rows} of ${rows} rows of ${name}`]
      : []),
  ];
}

/** Nothing where the later dump has failed. */
export function listDataLosses(before: Dump, after: Dump): string[] {
  const reportedTables = before.tables.filter(({ rows }) => rows >= MIN_REPORTED_ROWS);
  if (after.digest === undefined || reportedTables.length === 0) return [];
  if (after.digest === NO_DATABASE) return ['the whole database'];
  return reportedTables.flatMap((table) => listTableLosses(table, findSuccessor(table, before, after)));
}

/** One line for each table that differs. No value is shown. */
export function listDifferences(from: Dump, to: Dump): string[] {
  const names = new Set([...from.tables, ...to.tables].map(({ name }) => name));
  const rows = [...names].flatMap((name) => {
    const [oldTable, newTable] = [from, to].map(({ tables }) => tables.find((table) => table.name === name));
    if (!oldTable || !newTable)
      return [`${newTable ? '+' : '-'}table ${name} (${formatCount((newTable ?? oldTable)?.rows ?? 0, 'row')})`];
    const listExtraColumns = (left: Table, right: Table) =>
      left.columns.filter((column) => !right.columns.includes(column));
    return [
      ...listExtraColumns(oldTable, newTable).map((column) => `-column ${name}.${column}`),
      ...listExtraColumns(newTable, oldTable).map((column) => `+column ${name}.${column}`),
      ...(oldTable.hash === newTable.hash ? [] : [` rows of ${name} differ: ${oldTable.rows} → ${newTable.rows}`]),
    ];
  });
  return rows.length > 0 ? rows : [' The rows are the same. Something else differs, such as an index or a sequence.'];
}
