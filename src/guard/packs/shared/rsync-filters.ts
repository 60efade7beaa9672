// Evaluates rsync's include and exclude rules.

import type { Invocation } from '../../model/invocation.ts';
import type { ParsedArgs } from '../../util/args.ts';
import { splitLines } from '../../util/text.ts';
import { matchesGlob, matchesIgnorePattern } from '../../util/wildcard.ts';

interface FilterRule {
  isInclude: boolean;
  pattern: string;
}

/** Matches a `--filter` rule such as `- *.db`, `exclude *.db` or `:- .gitignore`. */
const FILTER_RULE_PATTERN = /^(?<verb>[-+:.]|exclude|include|(?:dir-)?merge)\S* +(?<operand>.*)/;
/** Matches the `- ` or `+ ` prefix that marks a line of a filter file as an exclude or include rule. */
const RULE_PREFIX_PATTERN = /^[-+] /;

function readFilterFile(invocation: Invocation, file: string, isInclude: boolean): FilterRule[] {
  return splitLines(invocation.readFile(file) ?? '').map((line) => ({
    isInclude: RULE_PREFIX_PATTERN.test(line) ? line.startsWith('+') : isInclude,
    pattern: line.replace(RULE_PREFIX_PATTERN, ''),
  }));
}

function parseFilterOption(
  invocation: Invocation,
  sourceDirectory: string,
  option: string,
  value: string,
): FilterRule[] {
  const isInclude = option.startsWith('--include');
  if (option === '--exclude' || option === '--include') return [{ isInclude, pattern: value }];
  if (option.endsWith('-from')) return readFilterFile(invocation, value, isInclude);
  const { verb = '', operand = '' } = FILTER_RULE_PATTERN.exec(value)?.groups ?? {};
  if (verb === '.' || verb === 'merge') return readFilterFile(invocation, operand, false);
  // Of the per-directory merge files, only the one in the source root is read.
  if (verb === ':' || verb === 'dir-merge') return readFilterFile(invocation.withCwd(sourceDirectory), operand, false);
  return verb ? [{ isInclude: verb === '+' || verb === 'include', pattern: operand }] : [];
}

function matchesFilterRule({ isInclude, pattern }: FilterRule, path: string, isDirectory: boolean): boolean {
  if (pattern.endsWith('/') && !isDirectory) return false;
  // Including a directory does not include its contents.
  if (isInclude) {
    const trimmedPattern = pattern.replace(/\/$/, '');
    return matchesGlob(trimmedPattern.startsWith('/') ? trimmedPattern : `*/${trimmedPattern}`, `/${path}`);
  }
  // Unlike git, rsync anchors a pattern to the root only if it starts with a slash.
  return matchesIgnorePattern(pattern.startsWith('/') ? pattern : `**/${pattern}`, path);
}

/**
 * Returns a predicate that is true if a path, relative to the transfer root, is transferred. The first matching rule
 * wins.
 */
export function createRsyncFilter(
  invocation: Invocation,
  args: ParsedArgs,
  sourceDirectory: string,
): (path: string, isDirectory: boolean) => boolean {
  const options = args.getOptions('--exclude --include --exclude-from --include-from -f --filter');
  const rules = options.flatMap(([option, value = '']) =>
    parseFilterOption(invocation, sourceDirectory, option, value),
  );
  return (path, isDirectory) => rules.find((rule) => matchesFilterRule(rule, path, isDirectory))?.isInclude ?? true;
}
