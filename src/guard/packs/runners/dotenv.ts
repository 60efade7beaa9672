// Programs that load env files and then run a command.

import type { LoadCandidates } from '../../database-config/env-files.ts';
import { createLoadCandidates, getDotenvDefaultLoads, getNodeEnvLoads } from '../../database-config/env-files.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import type { ParsedArgs } from '../../util/args.ts';
import { isAssignment, parseAssignments } from '../../util/args.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import { runEachParse, runInEachEnvironment, runWithAssignments } from '../shared/wrapper.ts';

const FILE_OPTIONS = '-e -f --file --env --env-file';
const DOTENV_GRAMMAR = {
  valueOptions: `${FILE_OPTIONS} -c -v --convention --environments`,
  flagPattern: /^-[oq]$|^--(no-)?over/,
};
/** Matches the JavaScript, TypeScript and JSON files from which env-cmd can also load variables. */
const CODE_OR_JSON_FILE_PATTERN = /\.([cm]?[jt]s|json)$/;

/** The options before and after the `run` subcommand. */
class LoaderOptions {
  private readonly segments: ParsedArgs[];

  constructor(...segments: ParsedArgs[]) {
    this.segments = segments;
  }

  get hasRunSubcommand(): boolean {
    return this.segments.length > 1;
  }

  has(optionNames: string): boolean {
    return this.segments.some((segment) => segment.hasOption(optionNames));
  }

  getValues(optionNames: string): string[] {
    return this.segments.flatMap((segment) => segment.getValues(optionNames));
  }

  /** Returns the env files given by `optionNames`, or `.env` by default. */
  getEnvFiles(optionNames = FILE_OPTIONS): string[] {
    const explicitFiles = this.getValues(optionNames).filter((value) => !isAssignment(value));
    return explicitFiles.length > 0 ? explicitFiles.flatMap((fileList) => fileList.split(',')) : ['.env'];
  }

  /** Returns whether the files override variables that are already set, or undefined if that is unknown. */
  shouldOverride(defaultValue: boolean | undefined): boolean | undefined {
    if (this.has('-o --override --overload --overwrite')) return true;
    return this.has('--no-override') ? false : defaultValue;
  }
}

/** Returns the alternative sets of env files that a program may load. */
type EnvLoader = (options: LoaderOptions, invocation: Invocation) => LoadCandidates;

/** Covers dotenv-cli and the `dotenv` commands of Node, Python and Ruby. */
const getDotenvLoads: EnvLoader = (options, invocation) => {
  // Python's `dotenv run` overrides existing variables, and Node's does not.
  const shouldOverride = options.shouldOverride(options.hasRunSubcommand ? undefined : false);
  const [stage] = options.getValues('-c');
  if (stage === undefined) {
    const loadsFromVariables =
      options.hasRunSubcommand && !options.has(FILE_OPTIONS) ? getDotenvDefaultLoads(invocation.env, 'call') : [];
    return [...createLoadCandidates(options.getEnvFiles(), shouldOverride), ...loadsFromVariables];
  }
  const suffixes = stage ? [`.${stage}.local`, '.local', `.${stage}`, ''] : ['.local', ''];
  const files = options.getEnvFiles().flatMap((file) => suffixes.map((suffix) => file + suffix));
  return createLoadCandidates(files, shouldOverride);
};

const getDotenvxLoads: EnvLoader = (options, invocation) => {
  const shouldOverride = options.shouldOverride(false);
  if (!options.has('--convention')) return createLoadCandidates(options.getEnvFiles(), shouldOverride);
  const explicitFiles = options.has('-f --env-file') ? options.getEnvFiles() : [];
  const conventionLoads = getNodeEnvLoads({ NODE_ENV: invocation.env.DOTENV_ENV ?? invocation.env.NODE_ENV });
  // The explicit files may take precedence over the convention's files, or the reverse.
  const fileOrders = conventionLoads.flatMap(({ files }) => [files.concat(explicitFiles), explicitFiles.concat(files)]);
  return fileOrders.flatMap((files) => createLoadCandidates(files, shouldOverride));
};

const getEnvCmdLoads: EnvLoader = (options) => {
  const files = options.getEnvFiles('-f --file');
  const isReadable = !options.has('-e --environments') && !files.some((file) => CODE_OR_JSON_FILE_PATTERN.test(file));
  return createLoadCandidates(isReadable ? files : [UNKNOWN], options.shouldOverride(true));
};

/** Covers Foreman and its ports. */
const getForemanLoads: EnvLoader = (options) => createLoadCandidates(options.getEnvFiles('-e --env'), true);

/** Returns `args` with an empty value inserted after a `-c` that has no value. */
function insertEmptyCascadeName(args: readonly string[]): string[] {
  const optionIndex = args.indexOf('-c');
  const isBeforeSeparator = optionIndex >= 0 && optionIndex < args.indexOf('--');
  return isBeforeSeparator && args[optionIndex + 1]?.startsWith('-')
    ? args.toSpliced(optionIndex + 1, 0, '')
    : [...args];
}

const createLoaderHandler =
  (getLoads: EnvLoader): ProgramHandler =>
  (invocation) => {
    const runCommand = (options: LoaderOptions, command: string[]) => {
      // dotenv-cli's `-v` has the highest precedence. The precedence of dotenvx's `-e` varies, so both cases are
      // interpreted.
      const forcedVariables = parseAssignments(options.getValues('-v'));
      const optionalVariables = parseAssignments(options.getValues('-e --env'));
      const baseInvocations =
        Object.keys(optionalVariables).length > 0 ? [invocation.withEnv(optionalVariables), invocation] : [invocation];
      const results = baseInvocations.map((baseInvocation) =>
        runInEachEnvironment(baseInvocation, getLoads(options, invocation), (loadedInvocation) =>
          runWithAssignments(loadedInvocation.withEnv(forcedVariables), command),
        ),
      );
      return results[0];
    };
    return runEachParse(insertEmptyCascadeName(invocation.args), DOTENV_GRAMMAR, (outerArgs) => {
      const [subcommand, ...rest] = outerArgs.operands;
      if (subcommand !== 'run' && subcommand !== 'local:run')
        return runCommand(new LoaderOptions(outerArgs), outerArgs.operands);
      return runEachParse(rest, DOTENV_GRAMMAR, (innerArgs) =>
        runCommand(new LoaderOptions(outerArgs, innerArgs), innerArgs.operands),
      );
    });
  };

/** Returns a handler that calls `handler` only if the arguments contain `subcommand`. */
const restrictToSubcommand =
  (subcommand: string, handler: ProgramHandler): ProgramHandler =>
  (invocation) =>
    invocation.args.includes(subcommand) ? handler(invocation) : undefined;

export default definePack({
  id: 'dotenv',
  programs: {
    'dotenv dotenv-cli godotenv': createLoaderHandler(getDotenvLoads),
    dotenvx: createLoaderHandler(getDotenvxLoads),
    'env-cmd': createLoaderHandler(getEnvCmdLoads),
    'foreman honcho nf': restrictToSubcommand('run', createLoaderHandler(getForemanLoads)),
    heroku: restrictToSubcommand('local:run', createLoaderHandler(getForemanLoads)),
  },
});
