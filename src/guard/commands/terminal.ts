// Terminal input and output for the commands in the generated directory, which cannot use the package's dependencies.

import { openSync, readSync } from 'node:fs';
import { styleText } from 'node:util';
import { escapeControlCharacters, joinLines, truncateText } from '../util/text.ts';

export const printLines = (...lines: string[]): void => void process.stdout.write(joinLines(lines));

/** Styles `text` only if stdout is a terminal. `styleText` alone would also style a pipe under FORCE_COLOR. */
export const applyStyle = (style: Parameters<typeof styleText>[0], text: string): string =>
  process.stdout.isTTY ? styleText(style, text) : text;

/** Prints `title`, the indented `rows` truncated to `maxWidth`, and a blank line. Prints nothing if `rows` is empty. */
export function printSection(title: string, rows: readonly string[], maxWidth = Infinity): void {
  if (rows.length === 0) return;
  const indentedRows = rows.map((row) => `  ${truncateText(escapeControlCharacters(row), maxWidth)}`);
  printLines(applyStyle('bold', escapeControlCharacters(title)), ...indentedRows, '');
}

export const printWarning = (message: string): void =>
  void process.stderr.write(`haltline: ${escapeControlCharacters(message)}\n`);

/** An expected command failure. `status` is the exit status: 2 for a usage error, otherwise 1. */
export class CommandError extends Error {
  readonly status: 1 | 2;

  constructor(message: string, status: 1 | 2 = 1) {
    super(message);
    this.status = status;
  }
}

/** Runs `command` and returns its exit status. Prints the message of a `CommandError`. */
// biome-ignore lint/suspicious/noConfusingVoidType: most commands return nothing or throw a CommandError
export function runWithExitStatus(command: () => number | void): number {
  try {
    return command() ?? 0;
  } catch (error) {
    if (!(error instanceof CommandError)) throw error;
    printWarning(error.message);
    return error.status;
  }
}

/** Asks `question` unless `isConfirmed` is set. Throws a `CommandError` unless the answer is yes. */
export function requireConfirmation(question: string, isConfirmed: boolean | undefined): void {
  if (isConfirmed) return;
  if (!process.getBuiltinModule('node:tty').isatty(0))
    throw new CommandError('There is no terminal to ask in. Nothing was changed. Add --yes to go on.', 2);
  process.stdout.write(`${question} [y/N] `);
  const answer = Buffer.alloc(100);
  // Accessing `process.stdin` makes file descriptor 0 non-blocking, so this reads from /dev/tty.
  const byteCount = readSync(process.platform === 'win32' ? 0 : openSync('/dev/tty', 'r'), answer);
  if (!/^\s*y(es)?\s*$/i.test(answer.toString('utf8', 0, byteCount))) throw new CommandError('Nothing was changed.');
}

/** Splits `bytes` into lines that keep their terminators, so a change of line endings is counted. */
const splitLinesWithEndings = (bytes: Buffer): string[] =>
  bytes
    .toString()
    .split(/(?<=\n)/)
    .filter(Boolean);

/** Formats the number of removed and added lines, ignoring order. Returns "changed" for missing or binary content. */
export function formatLineChanges(before: Buffer | undefined, after: Buffer | undefined): string {
  if (!before || !after || before.includes(0) || after.includes(0)) return 'changed';
  const unmatchedCounts = new Map<string, number>();
  for (const line of splitLinesWithEndings(before)) unmatchedCounts.set(line, (unmatchedCounts.get(line) ?? 0) + 1);
  let addedCount = 0;
  for (const line of splitLinesWithEndings(after)) {
    const remainingCount = unmatchedCounts.get(line) ?? 0;
    if (remainingCount > 0) unmatchedCounts.set(line, remainingCount - 1);
    else addedCount++;
  }
  const removedCount = [...unmatchedCounts.values()].reduce((sum, remainingCount) => sum + remainingCount, 0);
  return removedCount + addedCount === 0
    ? 'changed'
    : `${applyStyle('red', `−${removedCount}`)} ${applyStyle('green', `+${addedCount}`)}`;
}

export const formatSingleLine = (command: string, width: number): string =>
  truncateText(escapeControlCharacters(command.replace(/\s+/g, ' ')), width);

export function formatRelativeTime(timestampMs: number): string {
  const minutes = Math.max(Math.floor((Date.now() - timestampMs) / 60_000), 0);
  if (minutes === 0) return 'just now';
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}
