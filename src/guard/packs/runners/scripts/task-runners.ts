// Handlers for the programs that run multiple package scripts: turbo, lerna, nx, npm-run-all and concurrently.

import type { Invocation } from '../../../model/invocation.ts';
import type { ProgramHandler } from '../../../model/pack.ts';
import { ParsedArgs } from '../../../util/args.ts';
import { quoteShellWord, splitWords } from '../../../util/text.ts';
import { matchesGlob } from '../../../util/wildcard.ts';
import type { PackageManifest } from './manifest.ts';
import { findNearestManifest, readPackageManifest, runPackageScript } from './manifest.ts';
import { findMonorepoRoot, selectMonorepoPackages } from './monorepo.ts';

/** Returns the operands before `--`, and the arguments after it, which are forwarded to the scripts. */
function splitAtSeparator({
  operands,
  separatorIndex = operands.length,
}: ParsedArgs): [runnerOperands: string[], scriptArgs: string[]] {
  return [operands.slice(0, separatorIndex), operands.slice(separatorIndex)];
}

const TASK_OPTIONS = '--filter -F --scope -t --target --concurrency --args';
const NX_OPTIONS =
  splitWords(`${TASK_OPTIONS} --targets --projects --exclude --configuration --parallel --all --base --head
  --verbose --skip-nx-cache --output-style`);

/** Returns the arguments that nx forwards without `--`: the value of `--args` and every unrecognized option. */
function getNxForwardedArgs(args: ParsedArgs): string[] {
  const unknownOptions = args.options.filter(([name]) => name.startsWith('--') && !NX_OPTIONS.includes(name));
  const optionArgs = unknownOptions.map(([name, value]) => (value === undefined ? name : `${name}=${value}`));
  return [...args.getValues('--args').flatMap(splitWords), ...optionArgs];
}

/** Matches the package prefix of a turbo task: `web#` in `web#build`. */
const TURBO_PACKAGE_PREFIX_PATTERN = /^.*#/;

const isTaskForPackage = (task: string, { name }: PackageManifest): boolean =>
  !TURBO_PACKAGE_PREFIX_PATTERN.test(task) || task.startsWith(`${name}#`);

/** The prefix of a turbo task in the root package, as in `//#format`. */
const ROOT_TASK_PREFIX = '//#';

/** Handles turbo, lerna and nx, which run a script in every package that defines it. */
export const handleTaskRunner: ProgramHandler = (invocation) => {
  const isNx = invocation.program === 'nx';
  const args = new ParsedArgs(invocation.args, { valueOptions: TASK_OPTIONS });
  if (invocation.program === 'turbo' && args.hasOption('--dry --dry-run')) return;
  const [operands, scriptArgs] = splitAtSeparator(args);
  const tasks = [...operands, ...args.getValues('-t --target')];
  const forwardedArgs = isNx ? [...getNxForwardedArgs(args), ...scriptArgs] : scriptArgs;
  // A repository without workspaces has a single package.
  const packages = selectMonorepoPackages(invocation, args.getValues('--filter -F --scope')) ?? [
    findNearestManifest(invocation),
  ];
  for (const manifest of packages.filter((candidate) => candidate !== undefined)) {
    const prefix = isNx ? `${manifest.name}:` : TURBO_PACKAGE_PREFIX_PATTERN;
    const packageTasks = tasks.filter((task) => isTaskForPackage(task, manifest));
    for (const task of packageTasks) runPackageScript(invocation, manifest, task.replace(prefix, ''), forwardedArgs);
  }
  for (const task of tasks.filter((taskName) => taskName.startsWith(ROOT_TASK_PREFIX))) {
    const rootManifest = readPackageManifest(
      invocation,
      findMonorepoRoot(invocation) ?? invocation.resolveLocalPath('.'),
    );
    if (rootManifest) runPackageScript(invocation, rootManifest, task.slice(ROOT_TASK_PREFIX.length), forwardedArgs);
  }
};

/** Matches an argument placeholder: `{1}` is the first argument after `--`, and `{@}` and `{*}` are all of them. */
const PLACEHOLDER_PATTERN = /\{([1-9]\d*|[@*])\}/g;

function expandPlaceholders(command: string, scriptArgs: string[]): string {
  return command.replace(PLACEHOLDER_PATTERN, (_, selector: string) => {
    const selectsAllArgs = selector === '@' || selector === '*';
    const selectedArgs = selectsAllArgs ? scriptArgs : scriptArgs.slice(Number(selector) - 1, Number(selector));
    return selectedArgs.map(quoteShellWord).join(' ');
  });
}

/** Runs the scripts that match `task`, such as `lint:* -- --fix`. Only `**` matches across a colon. */
function runMatchingScripts(invocation: Invocation, task: string): void {
  const manifest = findNearestManifest(invocation);
  if (!manifest) return;
  const [pattern = '', ...rest] = splitWords(task);
  const args = rest.includes('--') ? rest.toSpliced(rest.indexOf('--'), 1) : rest;
  const countSegments = (name: string) => name.split(':').length;
  for (const name of Object.keys(manifest.scripts)) {
    const hasMatchingDepth = pattern.includes('**') || countSegments(name) === countSegments(pattern);
    if (hasMatchingDepth && matchesGlob(pattern, name)) runPackageScript(invocation, manifest, name, args);
  }
}

export const handleNpmRunAll: ProgramHandler = (invocation) => {
  const [tasks, scriptArgs] = splitAtSeparator(new ParsedArgs(invocation.args));
  for (const task of tasks) runMatchingScripts(invocation, expandPlaceholders(task, scriptArgs));
};

/** Matches the package manager prefix of a shorthand such as `npm:watch-*`. */
const SCRIPT_SHORTHAND_PATTERN = /^(p?npm|yarn|bun):/;

export const handleConcurrently: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, {
    valueOptions: '-n --names -c --prefix-colors -p --prefix -s --success',
  });
  const [commandTemplates, scriptArgs] = splitAtSeparator(args);
  const hasPassthroughArgs = args.hasOption('-P --passthrough-arguments');
  const commands = hasPassthroughArgs
    ? commandTemplates.map((command) => expandPlaceholders(command, scriptArgs))
    : args.operands;
  for (const command of commands) {
    if (SCRIPT_SHORTHAND_PATTERN.test(command))
      runMatchingScripts(invocation, command.replace(SCRIPT_SHORTHAND_PATTERN, '').replace(/\*$/, '**'));
    else invocation.runScript(command, { ignoresSyntaxErrors: true });
  }
};
