// Identifies read-only invocations. Their packs are loaded only if their output is consumed.

import type { Invocation } from '../model/invocation.ts';
import { expandTableKeys, getOwnProperty, splitWords } from '../util/text.ts';

type ArgumentPredicate = (args: readonly string[]) => boolean;

const acceptAnyArguments: ArgumentPredicate = () => true;

const rejectArguments =
  (pattern: RegExp): ArgumentPredicate =>
  (args) =>
    !args.some((arg) => pattern.test(arg));

/** `-i` edits a file in place, and `-f` reads a script file that is not analyzed. */
const SED_UNSAFE_OPTION_PATTERN = /(^| )(-[a-zA-Z]*[if]|--in-place|--file)/;
/** Matches the sed commands `w` and `e`, as in `1w out` and `s/a/b/e`. */
const SED_WRITE_PATTERN = /[\d$/;}\s][gip]*[we]( |$)/;
/** Matches an awk script that redirects, pipes or calls `system`, and the options `-i` and `-f`. */
const AWK_WRITE_PATTERN = /[>|]|system|(^| )-[if]/;
const OUTPUT_OPTION_PATTERN = /^(-[a-zA-Z]*o|--output)/;
const FIND_ACTION_PATTERN = /^-(delete|exec|ok|fprint|fls)/;
const RIPGREP_PREPROCESSOR_PATTERN = /^--pre\b/;

const isReadOnlySed: ArgumentPredicate = (args) => {
  const commandLine = args.join(' ');
  return !SED_UNSAFE_OPTION_PATTERN.test(commandLine) && !SED_WRITE_PATTERN.test(commandLine);
};

/** With two consecutive operands, uniq writes to the second. */
const isReadOnlyUniq: ArgumentPredicate = (args) => {
  const isOperand = (arg: string | undefined) => arg !== undefined && !arg.startsWith('-');
  return !args.some((arg, index) => isOperand(arg) && isOperand(args[index + 1]));
};

const READ_ONLY_GIT_SUBCOMMANDS =
  splitWords(`status log diff show blame grep describe shortlog rev-parse rev-list merge-base cat-file
  check-ignore ls-files ls-tree ls-remote for-each-ref show-ref`);
/** Git subcommands that are read-only if their first argument is in the list. */
const READ_ONLY_GIT_ARGUMENTS: Record<string, string[]> = {
  stash: ['list', 'show'],
  worktree: ['list'],
  config: ['--get', '--list'],
};
/** Git subcommands that are read-only if every argument matches `LISTING_OPTION_PATTERN`. */
const GIT_LISTING_SUBCOMMANDS = splitWords('branch tag remote reflog');
const LISTING_OPTION_PATTERN = /^(-[arvl]+|--show-current|--list|--all)$/;

const isReadOnlyGit: ArgumentPredicate = (args) => {
  if (args.some((arg) => arg.includes('--output'))) return false;
  let subcommandIndex = 0;
  while (args[subcommandIndex] === '-C' || args[subcommandIndex] === '--no-pager')
    subcommandIndex += args[subcommandIndex] === '-C' ? 2 : 1;
  const [subcommand = '', ...subcommandArgs] = args.slice(subcommandIndex);
  if (GIT_LISTING_SUBCOMMANDS.includes(subcommand))
    return subcommandArgs.every((arg) => LISTING_OPTION_PATTERN.test(arg));
  return (
    READ_ONLY_GIT_SUBCOMMANDS.includes(subcommand) ||
    getOwnProperty(READ_ONLY_GIT_ARGUMENTS, subcommand)?.includes(subcommandArgs[0] ?? '') === true
  );
};

/**
 * Maps a program to a predicate that is true if, with the given arguments, it neither writes nor starts another
 * program.
 */
const READ_ONLY_PREDICATES = expandTableKeys<ArgumentPredicate>({
  [`cat zcat gzcat head tail tac nl wc cut tr paste comm column diff cmp grep egrep fgrep jq od hexdump strings ls stat file du df
    pwd echo printf dirname basename realpath readlink which type whoami id uname date seq nproc uuidgen sleep true
    ps pgrep lsof md5sum sha1sum sha256sum shasum`]: acceptAnyArguments,
  'sed gsed': isReadOnlySed,
  'awk gawk': rejectArguments(AWK_WRITE_PATTERN),
  'sort tree base64': rejectArguments(OUTPUT_OPTION_PATTERN),
  uniq: isReadOnlyUniq,
  find: rejectArguments(FIND_ACTION_PATTERN),
  rg: rejectArguments(RIPGREP_PREPROCESSOR_PATTERN),
  git: isReadOnlyGit,
});

/** Matches a bare program name or a path in /bin or /usr/bin. A path such as `./ls` can be any program. */
const SYSTEM_PROGRAM_PATTERN = /^((\/usr)?\/bin\/)?[^/\\]+$/;

/** True if the program's name identifies it. Check this before trusting `program`. */
export const isSystemProgram = ({ path }: Invocation): boolean => SYSTEM_PROGRAM_PATTERN.test(path);

export function isReadOnlyInvocation(invocation: Invocation): boolean {
  const predicate = getOwnProperty(READ_ONLY_PREDICATES, invocation.program);
  return predicate !== undefined && isSystemProgram(invocation) && predicate(invocation.args);
}
