// Helpers shared by the handlers of line-oriented filters such as grep, sed and sort.

import { REVEALED_SECRET } from '../../model/effects/secrets.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import { isKnown, toUnknownText, UNKNOWN } from '../../util/placeholders.ts';
import { joinLines } from '../../util/text.ts';
import { compilePosixRegExp } from './regexp.ts';

/** Returns the transformed lines, or undefined if the result cannot be computed. */
export type LineTransform = (lines: string[]) => string[] | undefined;

export const splitOutputLines = (text: string): string[] => (text ? text.replace(/\n$/, '').split('\n') : []);

/** Returns the concatenated content of `files`. An unreadable file is empty in a preview and unknown otherwise. */
export function concatenateFiles(invocation: Invocation, files: string[]): string {
  const fallbackContent = invocation.interpreter.isPreview ? '' : UNKNOWN;
  return files.map((file) => invocation.readFile(file) ?? fallbackContent).join('');
}

/** True if the order of `lines` is known. A preview accepts any order. */
export const hasKnownOrder = (invocation: Invocation, lines: string[]): boolean =>
  lines.length < 2 || invocation.interpreter.isPreview || (invocation.context.globMatches?.isOrdered ?? true);

export function setOrderKnown({ context: { globMatches } }: Invocation, isOrdered: boolean): void {
  if (globMatches) globMatches.isOrdered = isOrdered;
}

/**
 * Applies `transform` to the lines of `files`, or of stdin if `files` is empty. Output of a secret manager passes
 * through unchanged, unless `hidesValues` is set.
 */
export function runLineFilter(
  invocation: Invocation,
  files: string[],
  transform: LineTransform,
  { hidesValues = false } = {},
): CommandResult {
  const transformText = (text: string | undefined) => {
    if (text === undefined) return UNKNOWN;
    if (text.includes(REVEALED_SECRET)) return hidesValues ? UNKNOWN : text;
    const lines = isKnown(text) || invocation.interpreter.isPreview ? transform(splitOutputLines(text)) : undefined;
    return lines ? joinLines(lines) : toUnknownText(text);
  };
  if (files.length === 0) return { stdout: transformText(invocation.stdin) };
  return invocation.interpreter.computeOutputLazily(() => transformText(concatenateFiles(invocation, files)));
}

/** Matches a POSIX character class, such as `[:space:]`. */
const POSIX_CLASS_PATTERN = /\[:(\w+):\]/g;

const POSIX_CLASS_RANGES: Record<string, string> = {
  space: '\\s',
  blank: ' \\t',
  alnum: 'a-zA-Z\\d',
  alpha: 'a-zA-Z',
  upper: 'A-Z',
  digit: '\\d',
};

export const compileLineRegExp: typeof compilePosixRegExp = (pattern, ...rest) => {
  const expandedPattern = pattern.replace(
    POSIX_CLASS_PATTERN,
    (match, className) => POSIX_CLASS_RANGES[className] ?? match,
  );
  return compilePosixRegExp(expandedPattern, ...rest);
};
