// Matches the command patterns of packs and team rules, such as `kubectl|oc delete --all`. docs/configuration.md
// describes the notation.
import { isAssignment, ParsedArgs } from '../util/args.ts';
import { splitAtEquals, splitWords } from '../util/text.ts';
import { matchesGlob } from '../util/wildcard.ts';
import type { Invocation } from './invocation.ts';
import { getProgramName } from './invocation.ts';

const LETTER_OPTION_PATTERN = /^--?[a-z]/i;
/** The dash of `-force`. */
const SINGLE_DASH_PATTERN = /^-(?=\w\w)/;
/** `-p5432` or `-var=x`: contains a non-letter, so it is not a cluster of flags. */
const SHORT_OPTION_WITH_VALUE_PATTERN = /^-\w.*[^a-z]/i;
/** The word separators in an MCP tool name. */
const SEPARATOR_PATTERN = /[-_.]+/g;
/** Values that disable an option, as in `--dry-run=none`. */
const DISABLING_VALUES = ['false', 'none', '0'];
/** In a pattern, matches any number of operands. */
const ANY_OPERANDS = '...';

/** False for `-9`: unlike ParsedArgs, patterns treat a numeric option as an operand. */
export const isLetterOption = (arg: string): boolean => LETTER_OPTION_PATTERN.test(arg);

/** Many tools accept a long option with one dash or two. */
const normalizeLongOption = (arg: string): string => arg.replace(SINGLE_DASH_PATTERN, '--');

/** The `f` in `-nprod-f1` is part of another option's value. */
const isOtherOptionsValue = (arg: string, option: string): boolean =>
  !arg.startsWith(option) && SHORT_OPTION_WITH_VALUE_PATTERN.test(arg);

/**
 * Returns the value of each occurrence of `optionPattern` (`--force` or `--mode=complete`), or '' for an occurrence
 * with no value.
 */
function listOptionValues(args: readonly string[], optionPattern: string, valueOptions: string): string[] {
  const [optionName, expectedValue] = splitAtEquals(optionPattern);
  const isLong = optionName.length > 2;
  const option = isLong ? normalizeLongOption(optionName) : optionName;
  // Wrappers such as `npm run` forward the arguments after `--` as options.
  const forwardedArgs = args.filter((arg) => arg !== '--');
  const candidates = isLong
    ? forwardedArgs.map(normalizeLongOption)
    : forwardedArgs.filter((arg) => !isOtherOptionsValue(arg, option));

  const takesValue = expectedValue !== undefined || candidates.some((arg) => arg.startsWith(`${option}=`));
  const grammar = { valueOptions: takesValue ? `${valueOptions} ${option}` : valueOptions };
  const occurrences = new ParsedArgs(candidates, grammar).getOptions(option);
  // `-n=shop` is parsed as `-n` with the value `=shop`.
  return occurrences.map(([, value = '']) => value.replace(/^=/, ''));
}

/**
 * True if `args` has one of `options`, such as `--force|-f|--mode=complete`. `valueOptions` are the short options that
 * take a value and therefore end a cluster.
 */
export function hasOption(args: readonly string[], options: string, valueOptions = ''): boolean {
  return options.split('|').some((optionPattern) => {
    const actualValues = listOptionValues(args, optionPattern, valueOptions);
    const [, expectedValue] = splitAtEquals(optionPattern);
    if (expectedValue !== undefined)
      return actualValues.some((actualValue) => matchesGlob(expectedValue, actualValue, true));
    const lastValue = actualValues.at(-1);
    return lastValue !== undefined && !DISABLING_VALUES.includes(lastValue.toLowerCase());
  });
}

/** Returns the program names in the first word of `pattern`. */
export function listPatternPrograms(pattern: string): string[] {
  const [firstWord] = splitWords(pattern);
  return firstWord ? firstWord.split('|').map(getProgramName) : [];
}

function matchesProgram(name: string, program: string): boolean {
  if (!name.startsWith('mcp__')) return name === program;
  // Clients use different word separators in MCP tool names.
  return matchesGlob(name.replace(SEPARATOR_PATTERN, '_'), program.replace(SEPARATOR_PATTERN, '_'));
}

/** Returns the index of the next operand from `startIndex` if it matches `word`, such as `rm|remove`. */
function findOperandIndex(
  args: readonly string[],
  word: string,
  startIndex: number,
  canSkipOperands: boolean,
): number | undefined {
  for (let index = startIndex; index < args.length; index++) {
    const arg = args[index] ?? '';
    if (isLetterOption(arg) || arg === '--') continue;
    if (word.split('|').some((alternative) => matchesGlob(alternative, arg, true))) return index;
    // The tool's grammar is unknown, so any argument after an option may be its value.
    const previousArg = args[index - 1] ?? '';
    const mayBeValue = isLetterOption(previousArg) && !previousArg.includes('=');
    if (!canSkipOperands && !mayBeValue && !isAssignment(arg)) return undefined;
  }
  return undefined;
}

/** Returns the arguments after the last word of `pattern`, or undefined if `invocation` does not match. */
export function matchCommand(pattern: string, invocation: Invocation, valueOptions = ''): string[] | undefined {
  const { program, args } = invocation;
  const programs = listPatternPrograms(pattern);
  if (!programs.some((name) => matchesProgram(name, program))) return undefined;
  const patternWords = splitWords(pattern).slice(1);
  const isPresent = (option: string) => hasOption(args, option, valueOptions);
  if (!patternWords.filter(isLetterOption).every(isPresent)) return undefined;

  const operands = patternWords.filter((word) => !isLetterOption(word));
  let nextIndex = 0;
  for (const [index, word] of operands.entries()) {
    if (word === ANY_OPERANDS) continue;
    const canSkipOperands = operands[index - 1] === ANY_OPERANDS;
    const matchIndex = findOperandIndex(args, word, nextIndex, canSkipOperands);
    if (matchIndex === undefined) return undefined;
    nextIndex = matchIndex + 1;
  }
  return args.slice(nextIndex);
}
