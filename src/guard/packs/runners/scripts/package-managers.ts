// Handler for npm, pnpm, yarn and bun.

import { createDefiniteLoad, createLastWinsLoad, getNodeEnvLoads } from '../../../database-config/env-files.ts';
import type { CommandResult, Invocation } from '../../../model/invocation.ts';
import type { ProgramHandler } from '../../../model/pack.ts';
import { ParsedArgs } from '../../../util/args.ts';
import { splitWords } from '../../../util/text.ts';
import {
  applyEnvFiles,
  handleNpx,
  runEachParse,
  runInEachEnvironment,
  runPackageBinary,
} from '../../shared/wrapper.ts';
import { isPackageManagerCommand, resolveCommandAlias } from './built-in.ts';
import type { PackageManifest } from './manifest.ts';
import {
  findNearestManifest,
  hasScript,
  readPackageManifest,
  runLifecycleScript,
  runPackageScript,
} from './manifest.ts';
import { findMonorepoRoot, selectMonorepoPackages } from './monorepo.ts';

const VALUE_OPTIONS = '--prefix -C --dir --cwd --filter -F --workspace --scope --loglevel --reporter --env-file';
const SWITCH_PATTERN = /^-\w$|^--(silent|recursive|parallel|workspaces|if-present|save.*|global|bun)$/;
const INSTALL_HOOKS = splitWords('preinstall install postinstall prepare');
const SOURCE_FILE_PATTERN = /\.[cm]?[jt]sx?$/;

/** Names for which the package manager does not fall back to a binary if no script has that name. */
const RESERVED_NAMES = splitWords('rm remove unlink install env test add link ls');

/** A parsed package manager command line. */
interface ManagerCommand {
  /** The name of a script, a built-in command, a binary or a file. */
  name: string;
  args: string[];
  /** True if `run` precedes the name. */
  hasRunSubcommand: boolean;
  /** The package manager's options before and after `run`. */
  optionGroups: ParsedArgs[];
}

function parseManagerCommand(manager: string, parsedArgs: ParsedArgs, valueOptions: string): ManagerCommand {
  const [firstOperand = 'install', ...rest] = parsedArgs.operands;
  const hasRunSubcommand = firstOperand === 'run' || firstOperand === 'run-script';
  if (!hasRunSubcommand)
    return {
      name: resolveCommandAlias(manager, firstOperand),
      args: rest,
      hasRunSubcommand,
      optionGroups: [parsedArgs],
    };
  // npm accepts options anywhere on the command line, so they are already parsed.
  const runArgs = manager === 'npm' ? undefined : new ParsedArgs(rest, { valueOptions, stopsAtOperand: true });
  const [name = '', ...args] = runArgs?.operands ?? rest;
  return { name, args, hasRunSubcommand, optionGroups: runArgs ? [parsedArgs, runArgs] : [parsedArgs] };
}

const getOptionValues = ({ optionGroups }: ManagerCommand, optionNames: string): string[] =>
  optionGroups.flatMap((optionGroup) => optionGroup.getValues(optionNames));

const hasManagerOption = ({ optionGroups }: ManagerCommand, optionNames: string): boolean =>
  optionGroups.some((optionGroup) => optionGroup.hasOption(optionNames));

function runBuiltInCommand(
  invocation: Invocation,
  { name, args }: ManagerCommand,
  manifest: PackageManifest | undefined,
): void {
  if (name === 'exec' || name === 'x' || name === 'dlx') {
    handleNpx(invocation.withArgv([invocation.path, ...invocation.args.slice(invocation.args.indexOf(name) + 1)]));
  } else if (name === 'create' || name === 'init') {
    const [template, ...rest] = args;
    runPackageBinary(invocation, [`create-${template}`, ...rest.filter((arg) => arg !== '--')]);
  } else if (name === 'install' && manifest && args.length === 0 && !invocation.args.includes('--ignore-scripts')) {
    for (const hook of INSTALL_HOOKS) runLifecycleScript(invocation, manifest, hook);
  }
}

/** Runs a script. The package manager consumes the first `--` and forwards any later one to the script. */
function runScriptWithArgs(invocation: Invocation, manifest: PackageManifest, { name, args }: ManagerCommand): void {
  const separatorIndex = invocation.program === 'npm' ? -1 : args.indexOf('--');
  if (separatorIndex < 0) return runPackageScript(invocation, manifest, name, args);
  const runAlternative = invocation.workspace.journal.fork();
  runPackageScript(invocation, manifest, name, args.toSpliced(separatorIndex, 1));
  // pnpm 7 and later also forward the first `--`.
  if (invocation.program === 'pnpm') runAlternative(() => runPackageScript(invocation, manifest, name, args));
}

/**
 * Runs code in Bun's runtime, which loads the env files for NODE_ENV. Bun does not load them for a script or a package
 * binary.
 */
function runBunCode(invocation: Invocation, managerCommand: ManagerCommand, args: string[]): void {
  const envLoads = hasManagerOption(managerCommand, '--env-file --no-env-file')
    ? createDefiniteLoad()
    : getNodeEnvLoads({ NODE_ENV: invocation.env.NODE_ENV ?? 'development' });
  runInEachEnvironment(invocation, envLoads, (loadedInvocation) => loadedInvocation.runCommand(['node', ...args]));
}

function runInPackage(
  invocation: Invocation,
  managerCommand: ManagerCommand,
  manifest: PackageManifest | undefined,
): void {
  const { name, args, hasRunSubcommand } = managerCommand;
  const isBun = invocation.program === 'bun';
  const isScript = manifest !== undefined && hasScript(manifest, name);
  // With a filter, `bun test` and `bun build` may refer to the packages' scripts.
  const prefersScript =
    hasRunSubcommand || (isBun && isScript && name !== 'install' && hasManagerOption(managerCommand, '--filter -F'));

  if (isBun && hasManagerOption(managerCommand, '-e --eval'))
    runBunCode(invocation, managerCommand, ['-e', name, ...args]);
  else if (!prefersScript && isPackageManagerCommand(invocation, name))
    runBuiltInCommand(invocation, managerCommand, manifest);
  else if (isScript) runScriptWithArgs(invocation, manifest, managerCommand);
  else if (isBun && SOURCE_FILE_PATTERN.test(name)) runBunCode(invocation, managerCommand, [name, ...args]);
  else if (invocation.program !== 'npm' && !RESERVED_NAMES.includes(name))
    runPackageBinary(invocation, [name, ...args]);
}

/** The switches that select the workspace root, by package manager. */
const ROOT_SWITCHES_BY_MANAGER: Record<string, string> = { pnpm: '-w --workspace-root', yarn: '-T --top-level' };

/** Returns the manifest of the package whose script runs when no filter is given. */
function findScriptManifest(invocation: Invocation, managerCommand: ManagerCommand): PackageManifest | undefined {
  const closestManifest = findNearestManifest(invocation);
  const hasRequestedScript = (manifest?: PackageManifest) =>
    manifest !== undefined && hasScript(manifest, managerCommand.name);
  const targetsRoot = hasManagerOption(managerCommand, ROOT_SWITCHES_BY_MANAGER[invocation.program] ?? '');
  // Yarn searches the whole workspace for a script whose name contains a colon.
  const searchesWorkspace =
    invocation.program === 'yarn' && managerCommand.name.includes(':') && !hasRequestedScript(closestManifest);
  const root = targetsRoot || searchesWorkspace ? findMonorepoRoot(invocation) : undefined;
  if (!root) return closestManifest;
  const rootManifest = readPackageManifest(invocation, root);
  return targetsRoot
    ? rootManifest
    : ([rootManifest, ...(selectMonorepoPackages(invocation, []) ?? [])].find(hasRequestedScript) ?? closestManifest);
}

function runManagerCommand(
  originalInvocation: Invocation,
  parsedArgs: ParsedArgs,
  valueOptions: string,
): CommandResult | undefined {
  const [firstOperand, ...rest] = parsedArgs.operands;
  if (originalInvocation.program === 'yarn' && firstOperand === 'workspace')
    return originalInvocation.runCommand(['yarn', '--filter', ...rest]);
  if (firstOperand === 'workspaces') {
    const command = rest.includes('run') ? rest.slice(rest.indexOf('run')) : rest;
    return originalInvocation.runCommand(['yarn', '-r', ...command]);
  }

  const managerCommand = parseManagerCommand(originalInvocation.program, parsedArgs, valueOptions);
  const directoryInvocation = originalInvocation.withCwd(getOptionValues(managerCommand, '--prefix -C --dir --cwd')[0]);
  const envFiles = originalInvocation.program === 'bun' ? getOptionValues(managerCommand, '--env-file') : [];
  const invocation = applyEnvFiles(directoryInvocation, createLastWinsLoad(envFiles));
  const filters = getOptionValues(managerCommand, '--filter -F --workspace -w');
  const targetsMembers =
    filters.length > 0 ||
    parsedArgs.hasOption('-r --recursive --workspaces') ||
    originalInvocation.args.includes('-ws');
  if (targetsMembers) {
    const selectedPackages = selectMonorepoPackages(invocation, filters) ?? [];
    for (const member of selectedPackages)
      runInPackage(
        invocation.host ? invocation : invocation.withContext({ cwd: member.directory }),
        managerCommand,
        member,
      );
    if (selectedPackages.length === 0) runInPackage(invocation, managerCommand, undefined);
  } else {
    runInPackage(invocation, managerCommand, findScriptManifest(invocation, managerCommand));
  }
  return firstOperand === 'pack' ? { stdout: 'package.tgz\n' } : undefined;
}

export const handlePackageManager: ProgramHandler = (invocation) => {
  const isNpm = invocation.program === 'npm';
  const valueOptions = isNpm ? `${VALUE_OPTIONS} -w` : VALUE_OPTIONS;
  return runEachParse(
    invocation.args,
    { valueOptions, flagPattern: SWITCH_PATTERN, stopsAtOperand: !isNpm },
    (parsedArgs) => runManagerCommand(invocation, parsedArgs, valueOptions),
  );
};
