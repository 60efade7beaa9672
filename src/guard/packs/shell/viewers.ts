// Handlers for programs whose output matters only because it may reveal secrets. The output is approximated, and only
// in a preview.

import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { getOwnProperty, isRecord, joinLines, parseJsonObject } from '../../util/text.ts';
import type { LineTransform } from '../shared/line-filter.ts';
import { compileLineRegExp, runLineFilter, splitOutputLines } from '../shared/line-filter.ts';

/** True if `rangeList`, such as `1,3-5,7-`, includes the 1-based `position`. */
const isInRangeList = (rangeList: string, position: number): boolean =>
  rangeList.split(',').some((range) => {
    const [rangeStart, rangeEnd = rangeStart] = range.split('-');
    return position >= Number(rangeStart) && (!rangeEnd || position <= Number(rangeEnd));
  });

/** Matches a range that selects only the first field, or fewer than 20 leading characters. */
const PREFIX_RANGE_PATTERN = /^1?(-1?\d)?$/;

const handleCut: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-d --delimiter -f --fields -c -b' });
  const delimiter = args.hasOption('-c -b') ? '' : (args.getValue('-d --delimiter') ?? '\t');
  const rangeList = args.getValue('-f --fields -c -b') ?? '';
  const cutLine = (line: string) => {
    if (!line.includes(delimiter)) return line;
    const selectedFields = line.split(delimiter).filter((_, index) => isInRangeList(rangeList, index + 1));
    return selectedFields.join(delimiter);
  };
  return runLineFilter(invocation, args.operands, (lines) => lines.map(cutLine), {
    hidesValues: PREFIX_RANGE_PATTERN.test(rangeList),
  });
};

/** Matches an awk condition: `/pattern/`, `!/pattern/`, `NR<5`, `1` or `NF`. */
const AWK_CONDITION_SOURCE = String.raw`(?<not>!?)/(?<pattern>(?:\\.|[^/])*)/|NR *(?<operator>[<>=]=?) *(?<limit>\d+)|1|NF`;
/** Matches an awk action such as `{ print $1, $NF }`. */
const AWK_PRINT_SOURCE = String.raw`\{\s*print\b(?<printed>[^;(}]*);?\s*\}`;
const SIMPLE_AWK_PATTERN = new RegExp(String.raw`^\s*(?:${AWK_CONDITION_SOURCE})?\s*(?:${AWK_PRINT_SOURCE})?\s*$`);
const AWK_FIELD_PATTERN = /(?<=\$)(\d+|NF)/g;

function evaluateComparison(lineNumber: number, operator: string, limit: number): boolean {
  if (lineNumber === limit) return operator.includes('=');
  return operator.includes(lineNumber < limit ? '<' : '>');
}

const handleAwk: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-F -v' });
  const [script = '', ...files] = args.operands;
  const scriptGroups = SIMPLE_AWK_PATTERN.exec(script)?.groups;
  const { not: negation, pattern = '', operator, limit, printed: printArguments = '' } = scriptGroups ?? {};
  const fields: string[] = printArguments.trim() ? (printArguments.match(AWK_FIELD_PATTERN) ?? []) : ['0'];

  const isSelected = (line: string, index: number) => {
    if (operator) return evaluateComparison(index + 1, operator, Number(limit));
    const isMatch = compileLineRegExp(pattern, true)?.test(line);
    if (isMatch === undefined) return true;
    return negation ? !isMatch : isMatch;
  };
  const formatLine = (line: string) => {
    const fieldValues = [line, ...line.split(args.getValue('-F') ?? /\s+/)];
    return fields.map((field) => (field === 'NF' ? fieldValues.at(-1) : fieldValues[Number(field)])).join(' ');
  };
  const transformLines: LineTransform = (lines) => scriptGroups && lines.filter(isSelected).map(formatLine);
  return runLineFilter(invocation, files, transformLines, { hidesValues: fields.join() === '1' });
};

const METADATA_QUERY_PATTERN = /keys|length|has\(|metadata|name\b/i;

/** Supports only a property path such as `.a.b`. */
const handleJq: ProgramHandler = (invocation) => {
  const [query = '.', ...files] = new ParsedArgs(invocation.args).operands;
  const transformLines: LineTransform = (lines) => {
    let value: unknown = parseJsonObject(lines.join('\n'));
    for (const key of query.split('.').filter(Boolean))
      value = isRecord(value) ? getOwnProperty(value, key) : undefined;
    return [JSON.stringify(value) ?? ''];
  };
  return runLineFilter(invocation, files, transformLines, { hidesValues: METADATA_QUERY_PATTERN.test(query) });
};

/** Outputs the lines that occur in only one of the two files. */
const handleDiff: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args);
  if (args.hasOption('-q --brief')) return { stdout: '' };
  const [leftLines = [], rightLines = []] = args.operands
    .slice(-2)
    .map((file) => splitOutputLines(invocation.readFile(file) ?? ''));
  const isDifferent = (line: string) => !leftLines.includes(line) || !rightLines.includes(line);
  return { stdout: joinLines([...leftLines, ...rightLines].filter(isDifferent)) };
};

const handlePrintenv: ProgramHandler = ({ program, args, env }) => {
  if (args.length === 0) return { stdout: joinLines(Object.entries(env).map((entry) => entry.join('='))) };
  // With arguments, `env` runs a command.
  return program === 'env' ? undefined : { stdout: joinLines(args.map((name) => env[name] ?? '')) };
};

/** Matches a numeric option value, such as `40` in `-w 40`. */
const NUMERIC_VALUE_PATTERN = /^\d+$/;

/** Outputs the input unchanged, because a different layout or encoding still reveals a secret. */
const handleFileViewer: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args);
  if (args.hasOption('-o')) return undefined;
  const files = args.operands.filter((operand) => !NUMERIC_VALUE_PATTERN.test(operand));
  return runLineFilter(invocation, files, (lines) => lines);
};

/** The grep equivalents of `-Pattern`, `-NotMatch` and `-Quiet`, keyed by their first five characters. */
const GREP_OPTION_BY_PREFIX: Record<string, string> = { '-patt': '-e', '-notm': '-v', '-quie': '-q' };

const handleSelectString: ProgramHandler = (invocation) => {
  const grepArgs = invocation.args.flatMap((arg) => {
    if (!arg.startsWith('-')) return arg;
    return getOwnProperty(GREP_OPTION_BY_PREFIX, arg.slice(0, 5).toLowerCase()) ?? [];
  });
  return invocation.runCommand(['grep', '-iE', ...grepArgs]);
};

const restrictToPreview =
  (handler: ProgramHandler): ProgramHandler =>
  (invocation) =>
    invocation.interpreter.isPreview ? handler(invocation) : undefined;

export default definePack({
  id: 'viewers',
  programs: {
    'select-string sls': restrictToPreview(handleSelectString),
    cut: restrictToPreview(handleCut),
    diff: restrictToPreview(handleDiff),
    'awk gawk': restrictToPreview(handleAwk),
    jq: restrictToPreview(handleJq),
    'env printenv': restrictToPreview(handlePrintenv),
    'bat less more nl paste column strings base64 xxd od': restrictToPreview(handleFileViewer),
  },
});
