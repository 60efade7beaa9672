import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { log as clack, isCancel } from '@clack/prompts';
import { structuredPatch } from 'diff';
import { CliError } from '../cli-error.ts';
import {
  applyStyle,
  escapeControlCharacters,
  formatCount,
  MOD_DIR,
  redactCredentials,
  truncateText,
} from '../guard/index.ts';
import type { FileEdit } from '../install/apply.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatDisplayPath } from '../install/location.ts';

export const isInteractiveTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);

/** Matches a line that does not start like a diff line: `+ `, `- ` or two spaces, after an optional style code. */
const NON_DIFF_LINE_PATTERN = /^(?!\S{0,6}[+\- ] ).+/gm;

const getLineWidth = (): number => Math.min(process.stdout.columns || Infinity, 120) - 4;

/**
 * Word-wraps `text` to the terminal width, except for diff lines. Commands in backticks are not split, so they can be
 * copied.
 */
function wrapText(text: string): string {
  const wrapLine = (line: string) => {
    const rows = [''];
    for (const word of line.match(/\s*(?:`[^`]*`|\S)+/g) ?? []) {
      if (rows.at(-1) && stripVTControlCharacters(rows.at(-1) + word).length > getLineWidth())
        rows.push(word.trimStart());
      else rows[rows.length - 1] += word;
    }
    return rows.join('\n');
  };
  return process.stdout.isTTY ? text.replace(NON_DIFF_LINE_PATTERN, wrapLine) : text;
}

const createLogMethod = (logLevel: 'info' | 'step' | 'success' | 'warn' | 'error') => (text: string) =>
  clack[logLevel](wrapText(text));

export const log = {
  info: createLogMethod('info'),
  step: createLogMethod('step'),
  success: createLogMethod('success'),
  warn: createLogMethod('warn'),
  error: createLogMethod('error'),
};

export const printJson = (value: unknown): void => console.log(JSON.stringify(value, null, 2));

/** Escapes control characters in each line of untrusted `text`, and keeps the line breaks. */
export const sanitizeLines = (text: string): string => text.split('\n').map(escapeControlCharacters).join('\n');

export class CancelledError extends CliError {}

/** Returns the answer to `prompt`. Throws `CancelledError` on Ctrl-C, which always precedes the first write. */
export async function awaitAnswer<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const answer = await prompt;
  if (isCancel(answer)) throw new CancelledError('Cancelled. Nothing was written.');
  return answer as Exclude<T, symbol>;
}

export function requireTerminal(command: string): void {
  if (!isInteractiveTerminal())
    throw new CliError(`${command} asks questions, and there is no terminal. Add --yes to go on without them.`, 2);
}

export function formatDiff(before: string | undefined, after: string | undefined, maxLines = 60): string {
  const { hunks } = structuredPatch('', '', before ?? '', after ?? '', '', '', { context: 1, stripTrailingCr: true });
  const rows = hunks.flatMap(({ lines }) => lines).filter((row) => row[0] !== '\\');
  const visibleRows = rows.slice(0, maxLines).map((row) => {
    const text = truncateText(escapeControlCharacters(redactCredentials(row.replaceAll('\t', '  '))), getLineWidth());
    return applyStyle(row[0] === '+' ? 'green' : row[0] === '-' ? 'red' : 'dim', text);
  });
  return [...visibleRows, ...(rows.length > maxLines ? [`… and ${rows.length - maxLines} more lines`] : [])].join('\n');
}

function getEditVerb({ before, after }: FileEdit): string {
  if (after === undefined) return 'remove';
  return before === undefined ? 'create' : 'change';
}

/** Formats `edits`: one summary line per directory of generated files, and a diff for each user-owned file. */
export function formatEditPreview(edits: readonly FileEdit[], location: InstallLocation): string {
  const formatHeading = (edit: FileEdit, path: string) =>
    applyStyle('bold', `${getEditVerb(edit)} ${escapeControlCharacters(formatDisplayPath(location, path))}`);
  const generatedEdits = edits.filter((edit) => edit.isGenerated);
  const modDirectory = join(location.claudeDir, MOD_DIR);
  const getGroupHeading = (edit: FileEdit) =>
    formatHeading(edit, edit.path.startsWith(modDirectory) ? modDirectory : dirname(edit.path));
  const directorySummaries = [...Map.groupBy(generatedEdits, getGroupHeading)].map(([heading, files]) => {
    const kilobytes = Math.round(files.reduce((sum, { after }) => sum + Buffer.byteLength(after ?? ''), 0) / 1000);
    const size = `${formatCount(files.length, 'generated file')}${kilobytes > 0 ? `, ${kilobytes} KB` : ''}`;
    return `${heading}/ (${size})`;
  });
  const userFileDiffs = edits
    .filter((edit) => !edit.isGenerated)
    .map(
      (edit) =>
        `${formatHeading(edit, edit.path)}${edit.after === undefined ? '' : `\n${formatDiff(edit.before, edit.after)}`}`,
    );
  return [...directorySummaries, ...userFileDiffs].join('\n');
}
