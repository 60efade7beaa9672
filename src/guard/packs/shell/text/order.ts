// Handlers for programs that sort lines or select them by position. The resulting order is either exact or unknown.

import type { Invocation } from '../../../model/invocation.ts';
import type { ProgramHandler } from '../../../model/pack.ts';
import { ParsedArgs } from '../../../util/args.ts';
import { UNKNOWN } from '../../../util/placeholders.ts';
import type { LineTransform } from '../../shared/line-filter.ts';
import { hasKnownOrder, runLineFilter, setOrderKnown } from '../../shared/line-filter.ts';

const ALPHANUMERIC_PATTERN = /^[a-z\d]$/i;

/**
 * True if `left` sorts before `right` in every locale. Locales differ on case, punctuation and accents, but agree on
 * ASCII letters and digits.
 */
function precedesInAllLocales(left: string, right: string): boolean {
  if (right.startsWith(left)) return true;
  const differenceIndex = left.split('').findIndex((char, index) => char !== right[index]);
  const [leftChar, rightChar] = [left.charAt(differenceIndex), right.charAt(differenceIndex)];
  return (
    ALPHANUMERIC_PATTERN.test(leftChar) &&
    ALPHANUMERIC_PATTERN.test(rightChar) &&
    leftChar.toLowerCase() < rightChar.toLowerCase()
  );
}

/**
 * Sorts `names` by rank and then by name. `isExact` is true if the real program is guaranteed to produce the same
 * order.
 */
export function sortLines(
  invocation: Invocation,
  names: readonly string[],
  getRank: (name: string) => number = () => 0,
): { lines: string[]; isExact: boolean } {
  const rankedNames = names.toSorted().map((name) => ({ name, rank: getRank(name) }));
  rankedNames.sort((left, right) => left.rank - right.rank);
  const sortsByBytes = invocation.env.LC_ALL === 'C';
  const isExact = rankedNames.every(({ name, rank }, index) => {
    const nextEntry = rankedNames[index + 1];
    return !nextEntry || rank < nextEntry.rank || sortsByBytes || precedesInAllLocales(name, nextEntry.name);
  });
  return { lines: rankedNames.map(({ name }) => name), isExact };
}

const LEADING_NUMBER_PATTERN = /^\s*-?\d*\.?\d*/;
const parseLeadingNumber = (line: string): number => Number(LEADING_NUMBER_PATTERN.exec(line)?.[0]) || 0;

export const handleSort: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-k --key -t --field-separator' });
  const isUnique = args.hasOption('-u --unique');
  const isNumeric = args.hasOption('-n --numeric-sort');
  const hasOnlySupportedOptions =
    args.countOptions('-r --reverse -u --unique -n --numeric-sort') === args.options.length;
  const comparesWholeLines = args.countOptions('-r --reverse -u --unique -z -V') === args.options.length;
  return runLineFilter(invocation, args.operands, (inputLines) => {
    // Which of two lines with equal keys `sort -u` keeps is not computed.
    if (isUnique && !comparesWholeLines && !invocation.interpreter.isPreview) return undefined;
    const { lines, isExact } = sortLines(
      invocation,
      isUnique ? [...new Set(inputLines)] : inputLines,
      isNumeric ? parseLeadingNumber : undefined,
    );
    setOrderKnown(invocation, hasOnlySupportedOptions && isExact);
    return args.hasOption('-r --reverse') ? lines.reverse() : lines;
  });
};

export const handleTac: ProgramHandler = (invocation) =>
  runLineFilter(invocation, new ParsedArgs(invocation.args).operands, (lines) => lines.toReversed());

export const handleUniq: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args);
  return runLineFilter(invocation, args.operands, (lines) => {
    if (invocation.interpreter.isPreview) return lines;
    return args.options.length > 0 ? undefined : lines.filter((line, index) => line !== lines[index - 1]);
  });
};

const DIRECTORY_PREFIX_PATTERN = /^.*\//;
const EXTENSION_PATTERN = /\.\w+$/;

/** Returns the directory prefix common to all `lines`, or an empty string if they are in different directories. */
function getCommonDirectory(lines: string[]): string {
  const directoryPrefix = DIRECTORY_PREFIX_PATTERN.exec(lines[0] ?? '')?.[0];
  if (directoryPrefix) return lines.every((line) => line.startsWith(directoryPrefix)) ? directoryPrefix : '';
  return lines.some((line) => line.includes('/')) ? '' : './';
}

/** Returns a placeholder for an unknown subset of `lines`, which retains their common directory and extension. */
function createSubsetPlaceholder(lines: string[]): string {
  const [firstLine = ''] = lines;
  const extension = EXTENSION_PATTERN.exec(firstLine)?.[0] ?? '';
  const commonExtension = lines.every((line) => line.endsWith(extension)) ? extension : '';
  return getCommonDirectory(lines) + UNKNOWN + commonExtension;
}

/** Returns the range that `head` or `tail` selects from `length` lines or characters. */
function getSelectedRange(program: string, countArgument: string, length: number): [start: number, end: number] {
  const count = Number(countArgument);
  if (program === 'head') return [0, count];
  const start = countArgument.startsWith('+') ? count - 1 : length - Math.abs(count);
  return [Math.max(start, 0), length];
}

/** Rewrites `head -5` as `head -n5`. In `head -n -5`, `-5` is an option value and is left unchanged. */
function normalizeCountOption(args: readonly string[]): string[] {
  const isOptionValue = (index: number) => ['-n', '--lines', '-c'].includes(args[index - 1] ?? '');
  return args.map((arg, index) => (/^-\d+$/.test(arg) && !isOptionValue(index) ? `-n${arg.slice(1)}` : arg));
}

/** Output shorter than this cannot contain a credential. */
const MIN_CREDENTIAL_LENGTH = 20;

export const handleHeadOrTail: ProgramHandler = (invocation) => {
  const { isPreview } = invocation.interpreter;
  const args = new ParsedArgs(normalizeCountOption(invocation.args), { valueOptions: '-n --lines -c' });
  const countArgument = args.getValue('-n --lines -c') ?? '10';
  const countsLines = !args.hasOption('-c');

  const selectLines: LineTransform = (lines) => {
    if (Number.isNaN(Number(countArgument))) return undefined;
    if (!isPreview && (!countsLines || args.hasOption('-z -r'))) return undefined;
    if (!countsLines) {
      const text = lines.join('\n');
      return [text.slice(...getSelectedRange(invocation.program, countArgument, text.length))];
    }
    const selectedLines = lines.slice(...getSelectedRange(invocation.program, countArgument, lines.length));
    const selectsAllOrNone = selectedLines.length === 0 || selectedLines.length === lines.length;
    return selectsAllOrNone || hasKnownOrder(invocation, lines) ? selectedLines : [createSubsetPlaceholder(lines)];
  };

  if (isPreview && args.operands.length > 1) {
    return { stdout: args.operands.map((file) => runLineFilter(invocation, [file], selectLines).stdout).join('') };
  }
  return runLineFilter(invocation, args.operands, selectLines, {
    hidesValues: !countsLines && Number(countArgument) < MIN_CREDENTIAL_LENGTH,
  });
};
