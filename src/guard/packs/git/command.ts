// Types and helpers shared by the git subcommand handlers.

import type { EffectOf } from '../../model/effect.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import type { OptionGrammar } from '../../util/args.ts';
import { ParsedArgs } from '../../util/args.ts';
import { containsPath, getRelativePath, joinPath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import { matchesPathspec } from '../../workspace/git/tracked.ts';
import type { GitStep, Pathspec } from '../../workspace/journal.ts';

/** A git subcommand that runs in a local repository. */
export interface GitCommand {
  invocation: Invocation;
  repo: Repo;
  name: string;
  /** The arguments after the subcommand name. */
  args: string[];
  getConfig: GitConfigReader;
}

/** Returns all values of the git config `key` for this command. The last value takes precedence. */
export type GitConfigReader = (key: string) => string[];

// biome-ignore lint/suspicious/noConfusingVoidType: most subcommands have no outcome to report
export type SubcommandHandler = (git: GitCommand) => CommandResult | undefined | void;

const TRUE_VALUE_PATTERN = /^(true|yes|on|[1-9]\d*)$/i;
/** Matches the section and the variable name of a config key: `remote` and `url` in `remote.Origin.url`. */
const SECTION_OR_NAME_PATTERN = /^[^.]*|[^.]*$/g;
/** Captures the magic prefix of a pathspec, such as `:(top,exclude)` or `:!`, and the path after it. */
const PATHSPEC_PATTERN = /^(:\([^)]*\)|:[/!^]*)?(.*)$/s;

const SHORT_OPTION_BY_LONG_OPTION: Record<string, string> = {
  '--dry-run': '-n',
  '--force': '-f',
  '--delete': '-d',
};

/** True if the last of a config key's `values` is a git boolean for true. */
export function isConfigEnabled(values: string[]): boolean {
  return TRUE_VALUE_PATTERN.test(values.at(-1) ?? '');
}

/** Lowercases the section and the variable name of `key`. The subsection is case-sensitive in git. */
export function normalizeConfigKey(key: string): string {
  return key.replace(SECTION_OR_NAME_PATTERN, (keyPart) => keyPart.toLowerCase());
}

/** Returns the options that `option` negates: `--force` and `-f` for `--no-force`. */
function getNegatedOptions(option: string): string[] {
  if (!option.startsWith('--no-')) return [];
  const longOption = option.replace('no-', '');
  const shortOption = SHORT_OPTION_BY_LONG_OPTION[longOption];
  return shortOption ? [longOption, shortOption] : [longOption];
}

/** Parses a subcommand's arguments and drops each option that a later `--no-` option negates. */
export function parseSubcommandArgs({ args }: Pick<GitCommand, 'args'>, grammar?: OptionGrammar): ParsedArgs {
  const parsedArgs = new ParsedArgs(args, grammar);
  let effectiveOptions: ParsedArgs['options'] = [];
  for (const option of parsedArgs.options) {
    const negatedOptions = getNegatedOptions(option[0]);
    if (negatedOptions.length > 0)
      effectiveOptions = effectiveOptions.filter(([name]) => !negatedOptions.includes(name));
    effectiveOptions.push(option);
  }
  parsedArgs.options = effectiveOptions;
  return parsedArgs;
}

/** Returns the absolute path of a pathspec `operand`, and whether the operand is an exclusion. */
function parsePathspecOperand({ invocation, repo }: GitCommand, operand: string) {
  const [, magic = '', pattern = ''] = PATHSPEC_PATTERN.exec(operand) ?? [];
  const hasMagic = (...markers: string[]) => markers.some((marker) => magic.includes(marker));
  const path = hasMagic('/', 'top')
    ? joinPath(repo.root, pattern).replace(/\/$/, '')
    : invocation.resolvePath(pattern || '.');
  return { path, isExclusion: hasMagic('!', '^', 'exclude') };
}

/** Converts `operands` to a pathspec relative to the repository root. Returns undefined for the whole work tree. */
export function parsePathspec(git: GitCommand, operands: readonly string[]): Pathspec | undefined {
  if (operands.length === 0) return undefined;
  const { root } = git.repo;
  const includedPaths: string[] = [];
  const excludedPaths: string[] = [];
  for (const operand of operands) {
    if (!isKnown(operand)) git.invocation.interpreter.requireOutput();
    const { path, isExclusion } = parsePathspecOperand(git, operand);
    const targetList = isExclusion ? excludedPaths : includedPaths;
    // An unknown path may match any file.
    if (!isKnown(path)) targetList.push('');
    else if (containsPath(root, path)) targetList.push(getRelativePath(root, path));
  }
  const hasOnlyExclusions = includedPaths.length === 0 && excludedPaths.length > 0;
  return { include: hasOnlyExclusions ? [''] : includedPaths, exclude: excludedPaths };
}

/** Records `step` in the journal, so that later commands see the changed repository state. */
export function recordGitStep({ invocation, repo }: GitCommand, step: GitStep): void {
  invocation.emitEffect({ kind: 'step', repo, step });
}

/** Emits the effect of writing the files of `revision` into the work tree. */
export function emitCheckout(git: GitCommand, revision: string | undefined, paths?: Pathspec): void {
  if (!revision || revision === 'HEAD' || !isKnown(revision)) return;
  if (git.args.includes('--no-overwrite-ignore')) return;
  git.invocation.emitEffect({ kind: 'check-out', repo: git.repo, rev: revision, paths });
}

function shouldRecurseIntoSubmodules({ args, getConfig }: GitCommand): boolean {
  if (args.some((arg) => arg.startsWith('--recurse'))) return true;
  return isConfigEnabled(getConfig('submodule.recurse'));
}

type DiscardOptions = Omit<EffectOf<'discard'>, 'kind' | 'repo'>;

/** Emits the effect of discarding uncommitted changes, including those of submodules if the command recurses. */
export function emitDiscard(git: GitCommand, options: DiscardOptions): void {
  const { invocation, repo, args } = git;
  invocation.emitEffect({ kind: 'discard', repo, ...options });
  if (options.onlyStaged || args.includes('--no-recurse-submodules')) return;
  for (const submodule of invocation.workspace.listSubmodules(repo)) {
    const path = getRelativePath(repo.root, submodule.root);
    if (shouldRecurseIntoSubmodules(git) && matchesPathspec(options.paths, path)) {
      invocation.emitEffect({ kind: 'discard', repo: submodule, staged: true });
    }
  }
}
