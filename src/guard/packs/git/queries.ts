// Read-only git queries whose output often lists what a later command deletes. The guard runs them to get that output.

import type { CommandResult, Invocation } from '../../model/invocation.ts';
import { isKnown } from '../../util/placeholders.ts';
import { getOwnProperty } from '../../util/text.ts';
import type { Repo } from '../../workspace/git/repo.ts';

/** The options that may be forwarded to git, by subcommand. Null allows no options. */
const SAFE_OPTIONS: Record<string, RegExp | null> = {
  'rev-parse': /^--(show-toplevel|git-dir|abbrev-ref|short|verify)$/,
  'merge-base': null,
  'ls-files': /^(-[a-z]+|--(others|modified|deleted|ignored|cached|directory|exclude-standard)?)$/,
  diff: /^(-z|--(name-only|cached|staged|diff-filter=\w+|relative)?)$/,
  branch: /^(-[rav]+|--(show-current|merged|no-merged|list|format=.*))$/,
  'for-each-ref': /^--(format=.*|merged.*)$/,
};

const isOption = (arg: string): boolean => arg.startsWith('-');

function isSafeQuery(subcommand: string, args: string[]): boolean {
  const safeOptionPattern = getOwnProperty(SAFE_OPTIONS, subcommand);
  if (safeOptionPattern === undefined) return false;
  const isSafeArg = (arg: string) => arg !== '' && isKnown(arg) && (!isOption(arg) || safeOptionPattern?.test(arg));
  if (!args.every(isSafeArg)) return false;
  // `git branch NAME` would create a branch.
  if (subcommand === 'branch')
    return args.every(isOption) || ['--list', '--merged', '--no-merged'].includes(args[0] ?? '');
  return subcommand !== 'diff' || args.includes('--name-only');
}

/** Matches the added and deleted line counts before each path in `--numstat` output. */
const NUMSTAT_COUNTS_PATTERN = /(?<=^|[\n\0])[\d-]+\t[\d-]+\t/g;
const LIST_DELIMITER_PATTERN = /[\n\0]/;

function executeQuery(invocation: Invocation, repo: Repo, subcommand: string, args: string[]): string | undefined {
  const lastSwitch = repo.steps.findLast((step) => step.op === 'switch');
  const isBranchQuery = args.includes('--show-current') || args.includes('--abbrev-ref');
  if (lastSwitch && isBranchQuery) return `${lastSwitch.to}\n`;
  // The index is not refreshed, so --name-only would also list files whose mtime changed but whose content did not.
  const queryArgs = args.flatMap((arg) => (arg === '--name-only' ? ['--numstat', '--no-renames'] : [arg]));
  const stdout = repo.runGit([subcommand, ...queryArgs], { cwd: invocation.cwd })?.replace(NUMSTAT_COUNTS_PATTERN, '');
  if (subcommand === 'ls-files' && stdout)
    invocation.context.globMatches?.addPaths(
      stdout.split(LIST_DELIMITER_PATTERN).map((path) => invocation.resolvePath(path)),
    );
  return stdout;
}

/**
 * Returns the result of a read-only query. Returns undefined if its output is not captured or it is not a safe query.
 */
export function runGitQuery(
  invocation: Invocation,
  repo: Repo,
  subcommand: string,
  args: string[],
): CommandResult | undefined {
  if (!invocation.context.isStdoutCaptured || !isSafeQuery(subcommand, args)) return undefined;
  return invocation.interpreter.computeOutputLazily(() => executeQuery(invocation, repo, subcommand, args));
}
