// Handler for sed, and for Perl one-liners used like sed. Only the `s`, `d` and `p` commands are supported.

import { interpretCode } from '../../../interpreters/code/inline-code.ts';
import { writeFile } from '../../../model/file-operations.ts';
import type { ProgramHandler } from '../../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../../util/args.ts';
import { EDITED } from '../../../util/placeholders.ts';
import { joinLines, splitLines } from '../../../util/text.ts';
import type { LineTransform } from '../../shared/line-filter.ts';
import { compileLineRegExp, hasKnownOrder, runLineFilter } from '../../shared/line-filter.ts';

/** Matches a sed address: `3`, `$` or `/pattern/`. */
const ADDRESS_SOURCE = String.raw`\d+|\$|/(?:\\.|[^/])*/`;
const DELIMITED_TEXT_SOURCE = String.raw`(?:\\.|(?!\k<delimiter>).)*`;
/** Matches a substitution such as `s/from/to/g`. */
const SUBSTITUTION_SOURCE = String.raw`s(?<delimiter>[/|#@:,])(?<from>${DELIMITED_TEXT_SOURCE})\k<delimiter>(?<to>${DELIMITED_TEXT_SOURCE})\k<delimiter>(?<flags>[gip]*)`;
/** Matches one command with its addresses, such as `1,/end/!d;`. */
const SED_COMMAND_PATTERN = new RegExp(
  String.raw`\s*(?<first>${ADDRESS_SOURCE})?(?:,(?<last>${ADDRESS_SOURCE}))?(?<not>!?)\s*(?:(?<letter>[pd])|${SUBSTITUTION_SOURCE})\s*(?:;|$)`,
  'gy',
);

/** The named capture groups of `SED_COMMAND_PATTERN`. */
type SedCommand = Partial<Record<'first' | 'last' | 'not' | 'letter' | 'from' | 'to' | 'flags', string>>;

/** Returns the commands of `script`, or undefined if it contains an unsupported command. */
function parseSedScript(script: string): SedCommand[] | undefined {
  const matches = [...script.matchAll(SED_COMMAND_PATTERN)];
  const isFullyParsed = matches.map(([text]) => text).join('') === script;
  return isFullyParsed ? matches.map(({ groups }) => groups ?? {}) : undefined;
}

const isRegexAddress = (address: string): boolean => address.startsWith('/');

const isOrderDependent = ({ first: firstAddress, last: lastAddress }: SedCommand): boolean =>
  lastAddress !== undefined || (firstAddress !== undefined && !isRegexAddress(firstAddress));

/** Converts sed's `\1`, `\n` and `&` in `replacement` to the syntax of `String.replace`. */
const convertReplacement = (replacement: string): string =>
  replacement.replace(/\\(\d)|\\(.)|[&$]/g, (match, groupNumber, escapedChar) => {
    if (groupNumber) return `$${groupNumber}`;
    if (escapedChar) return escapedChar === 'n' ? '\n' : escapedChar;
    return `$${match}`;
  });

const NEVER_MATCHING_PATTERN = /(?!)/;

/**
 * Returns the output lines, or undefined if a regular expression is unsupported. With `quiet`, only `p` prints a line.
 */
function applySedCommands(
  inputLines: string[],
  commands: SedCommand[],
  { extended = false, quiet = false },
): string[] | undefined {
  let isSupported = true;
  const compileRegex = (source: string, flags = '') => {
    const regex = compileLineRegExp(source, extended, flags.includes('i'), flags.includes('g') ? 'g' : '');
    if (!regex) isSupported = false;
    return regex ?? NEVER_MATCHING_PATTERN;
  };
  const activeRanges = new Set<SedCommand>();

  const processLine = (inputLine: string, index: number): string[] => {
    let line = inputLine;
    const outputLines: string[] = [];
    const matchesAddress = (address: string) => {
      if (isRegexAddress(address)) return compileRegex(address.slice(1, -1)).test(line);
      return index + 1 === (address === '$' ? inputLines.length : Number(address));
    };
    for (const command of commands) {
      const {
        first: firstAddress,
        last: lastAddress,
        not: negation,
        letter: commandLetter,
        from: searchPattern,
        to: replacement = '',
        flags = '',
      } = command;
      const isAddressed = !firstAddress || activeRanges.has(command) || matchesAddress(firstAddress);
      if (lastAddress && isAddressed && !matchesAddress(lastAddress)) activeRanges.add(command);
      else activeRanges.delete(command);
      const shouldApply = negation ? !isAddressed : isAddressed;
      if (!shouldApply) continue;
      if (commandLetter === 'd') return outputLines;
      if (commandLetter === 'p') outputLines.push(line);
      if (searchPattern === undefined) continue;
      const regex = compileRegex(searchPattern, flags);
      if (!regex.test(line)) continue;
      line = line.replace(regex, convertReplacement(replacement));
      if (flags.includes('p')) outputLines.push(line);
    }
    return quiet ? outputLines : [...outputLines, line];
  };

  const result = inputLines.flatMap(processLine);
  return isSupported ? result : undefined;
}

/** Matches `-i`, `-pi.bak` and `--in-place`. */
const IN_PLACE_OPTION_PATTERN = /^-[a-zE]*i|^--in-place/;
/** Matches the in-place option and its backup suffix, but not the short options combined before it. */
const IN_PLACE_SUFFIX_PATTERN = /^--.*|i.*/;
const SUBSTITUTION_COMMAND_PATTERN = /\bs\W/;

export const handleSed: ProgramHandler = (invocation) => {
  const isPerl = invocation.program === 'perl';
  const isInPlace = invocation.args.some((arg) => IN_PLACE_OPTION_PATTERN.test(arg));
  const otherArgs = invocation.args
    .map((arg) => (IN_PLACE_OPTION_PATTERN.test(arg) ? arg.replace(IN_PLACE_SUFFIX_PATTERN, '') : arg))
    .filter((arg) => arg !== '' && arg !== '-');
  const args = new ParsedArgs(otherArgs, { valueOptions: '-e --expression -f' });
  const hasExpression = args.hasOption('-e --expression');
  const scripts = hasExpression ? args.getValues('-e --expression') : args.operands.slice(0, 1);
  const files = hasExpression ? args.operands : args.operands.slice(1);

  const commands = parseSedScript(scripts.join(';'));
  const transformLines: LineTransform = (inputLines) => {
    if (!commands || (commands.some(isOrderDependent) && !hasKnownOrder(invocation, inputLines))) return undefined;
    return applySedCommands(inputLines, commands, {
      extended: isPerl || args.hasOption('-E -r'),
      quiet: args.hasOption('-n'),
    });
  };

  if (isInPlace) {
    for (const file of files) {
      // The new content is evaluated only for client settings files and for files created earlier in this call.
      const needsContent =
        file.endsWith('.json') ||
        invocation.workspace.disk.getOriginalPath(invocation.resolvePath(file, true)) === undefined;
      const text = needsContent ? invocation.readFile(file) : undefined;
      const editedLines = text === undefined ? undefined : transformLines(splitLines(text));
      writeFile(invocation, file, editedLines ? joinLines(editedLines) : EDITED + scripts.join(' '), { edit: true });
    }
    return { stdout: '' };
  }
  // Perl's strings, comments and calls are similar enough to Ruby's to use the Ruby interpreter.
  if (isPerl) interpretCode(invocation, 'ruby', findOptionValue(invocation.args, '-e -E -le') ?? ' ');
  if (isPerl || !invocation.context.isStdoutCaptured) return undefined;
  return runLineFilter(invocation, files, transformLines, {
    hidesValues: SUBSTITUTION_COMMAND_PATTERN.test(scripts.join()),
  });
};
