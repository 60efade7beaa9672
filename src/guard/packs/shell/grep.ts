// Handler for grep and ripgrep. The output is computed exactly if another command reads it, and approximately in a
// preview.

import { findSecretFiles } from '../../credentials/secret-files.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { getBaseName, getRelativePath, joinPath } from '../../util/paths.ts';
import { toUnknownText } from '../../util/placeholders.ts';
import { matchesGlob, matchesIgnorePattern } from '../../util/wildcard.ts';
import type { LineTransform } from '../shared/line-filter.ts';
import { compileLineRegExp, runLineFilter, splitOutputLines } from '../shared/line-filter.ts';

const GREP_VALUE_OPTIONS = '-e --regexp -A -B -C --context -m -f -g --glob -t --type --include --exclude --exclude-dir';
const RECURSIVE_OPTIONS = '-r -R --recursive';
/** The options for which grep's output can be computed exactly. */
const SUPPORTED_OPTIONS = '-e -E -F -v -i -x -w -s';
const NO_LINE_OUTPUT_OPTIONS = '-c -q -l -L -f --count --quiet --silent --files --files-with-matches';

const HIDDEN_PATH_PATTERN = /(^|\/)\./;

/** True if ripgrep skips `path` because it is hidden or ignored. */
function isSkippedByRipgrep(invocation: Invocation, args: ParsedArgs, directory: string, path: string): boolean {
  const searchesHidden = args.hasOption('--hidden -.') || args.countOptions('-u') >= 2;
  if (!searchesHidden && HIDDEN_PATH_PATTERN.test(getRelativePath(directory, path))) return true;
  if (args.hasOption('-u --no-ignore --no-ignore-vcs')) return false;
  return Boolean(invocation.workspace.findRepo(directory)?.runGit(['check-ignore', '--no-index', path]));
}

/** Converts `*.{js,ts}` to `*.@(js|ts)`. */
const convertBracesToExtglob = (glob: string): string => glob.replace(/\{(.*)\}/, '@($1)').replaceAll(',', '|');

/** Returns the secret files that a search of `operand` would read and in which it would find a match. */
function findSearchedSecretFiles(
  invocation: Invocation,
  args: ParsedArgs,
  operand: string,
  hasMatch: (path: string) => boolean,
): string[] {
  const directory = invocation.resolvePath(operand, true);
  const isRipgrep = invocation.program === 'rg';
  if (invocation.host || invocation.workspace.disk.getKind(directory) !== 'dir') return [operand];
  if ((!isRipgrep && !args.hasOption(RECURSIVE_OPTIONS)) || args.hasOption('-t --type')) return [];

  const globs = args.getValues('-g --glob --include').map(convertBracesToExtglob);
  const includeGlobs = globs.filter((glob) => !glob.startsWith('!'));
  const negatedGlobs = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  const excludeGlobs = [...args.getValues('--exclude --exclude-dir'), ...negatedGlobs];
  const isMatchingFile = (path: string) => {
    const relativePath = getRelativePath(directory, path);
    if (excludeGlobs.some((glob) => matchesIgnorePattern(glob, relativePath)) || !hasMatch(path)) return false;
    if (includeGlobs.length > 0)
      return includeGlobs.some(
        (glob) => matchesGlob(glob, getBaseName(relativePath)) || matchesIgnorePattern(glob, relativePath),
      );
    return !isRipgrep || !isSkippedByRipgrep(invocation, args, directory, path);
  };
  const matchingFiles = findSecretFiles(invocation.workspace.disk, directory).filter(isMatchingFile);
  return matchingFiles.map((path) => joinPath(operand, getRelativePath(directory, path)));
}

/** Captures the part of a pattern before PCRE's `\K`, which is equivalent to a lookbehind. */
const PCRE_KEEP_PATTERN = /^(.*)\\K/;

function compileGrepPattern(pattern: string, program: string, args: ParsedArgs): RegExp | undefined {
  const isFixedString = args.hasOption('-F') || program === 'fgrep';
  const isExtended = isFixedString || args.hasOption('-E -P') || program === 'egrep' || program === 'rg';
  let source = isFixedString ? RegExp.escape(pattern) : pattern.replace(PCRE_KEEP_PATTERN, '(?<=$1)');
  if (args.hasOption('-x')) source = `^${source}$`;
  else if (args.hasOption('-w')) source = `\\b${source}\\b`;
  return compileLineRegExp(source, isExtended, args.hasOption('-i --ignore-case'), 'g');
}

const findMatches = (line: string, regexes: RegExp[]): string[] => regexes.flatMap((regex) => line.match(regex) ?? []);

function isSelectedLine(line: string, regexes: RegExp[], args: ParsedArgs): boolean {
  const isMatch = findMatches(line, regexes).length > 0;
  return args.hasOption('-v --invert-match') ? !isMatch : isMatch;
}

/** Returns the output lines: the selected lines and their context. */
function formatMatchingLines(inputLines: string[], regexes: RegExp[], args: ParsedArgs): string[] {
  const linesBefore = Number(args.getValue('-B -C --context')) || 0;
  const linesAfter = Number(args.getValue('-A -C --context')) || 0;
  const matchIndexes = [...inputLines.keys()].filter((index) => isSelectedLine(inputLines[index] ?? '', regexes, args));
  const outputIndexes = new Set<number>();
  for (const matchIndex of matchIndexes.slice(0, Number(args.getValue('-m') ?? matchIndexes.length))) {
    const lastIndex = Math.min(matchIndex + linesAfter, inputLines.length - 1);
    for (let index = Math.max(matchIndex - linesBefore, 0); index <= lastIndex; index++) outputIndexes.add(index);
  }
  return inputLines.flatMap((line, index) => {
    if (!outputIndexes.has(index)) return [];
    const outputTexts = args.hasOption('-o --only-matching') ? findMatches(line, regexes) : [line];
    return args.hasOption('-n') ? outputTexts.map((text) => `${index + 1}:${text}`) : outputTexts;
  });
}

const handleGrep: ProgramHandler = (invocation) => {
  const { isPreview } = invocation.interpreter;
  const args = new ParsedArgs(invocation.args, { valueOptions: GREP_VALUE_OPTIONS });
  const hasOnlySupportedOptions =
    invocation.program !== 'rg' && args.countOptions(SUPPORTED_OPTIONS) === args.options.length;
  const canComputeOutput = isPreview ? !args.hasOption(NO_LINE_OUTPUT_OPTIONS) : hasOnlySupportedOptions;
  if (!canComputeOutput) return { stdout: toUnknownText(invocation.stdin) };

  const hasPatternOption = args.hasOption('-e --regexp');
  const patterns = hasPatternOption ? args.getValues('-e --regexp') : args.operands.slice(0, 1);
  const operands = hasPatternOption ? args.operands : args.operands.slice(1);
  const regexes = patterns.flatMap((pattern) => compileGrepPattern(pattern, invocation.program, args) ?? []);
  const hasCompiledAllPatterns = regexes.length === patterns.length;
  const selectLines: LineTransform = (inputLines) =>
    hasCompiledAllPatterns ? formatMatchingLines(inputLines, regexes, args) : undefined;

  const searchesWorkingDirectory =
    args.hasOption(RECURSIVE_OPTIONS) || (invocation.program === 'rg' && invocation.stdin === undefined);
  const readsStdin = operands.length === 0 && !searchesWorkingDirectory;
  if (!isPreview || readsStdin) return runLineFilter(invocation, operands, selectLines);

  const roots = operands.length > 0 ? operands : ['.'];
  const hasMatch = (path: string) =>
    splitOutputLines(invocation.readFile(path) ?? '').some((line) => isSelectedLine(line, regexes, args));
  const files = roots.flatMap((root) => findSearchedSecretFiles(invocation, args, root, hasMatch));
  const printsFileNames = !args.hasOption('-h') && (roots.length > 1 || files[0] !== roots[0]);
  const outputs = files.map((file) => {
    const prefix = printsFileNames ? `${file}:` : '';
    return runLineFilter(invocation, [file], (inputLines) => selectLines(inputLines)?.map((line) => prefix + line))
      .stdout;
  });
  return { stdout: outputs.join('') };
};

export default definePack({ id: 'grep', programs: { 'grep egrep fgrep rg': handleGrep } });
