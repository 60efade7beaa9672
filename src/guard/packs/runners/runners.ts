// Programs that resolve a tool or set up its environment, and then run it.

import { createLastWinsLoad } from '../../database-config/env-files.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import type { ParsedArgs } from '../../util/args.ts';
import { getBaseName } from '../../util/paths.ts';
import { getOwnProperty, splitWords } from '../../util/text.ts';
import {
  applyEnvFiles,
  createWrapperHandler,
  handleNpx,
  markEnvInjected,
  runEachParse,
  runPackageBinary,
  runWithAssignments,
} from '../shared/wrapper.ts';

const RUNNER_VALUE_OPTIONS =
  '--with --python -p --project --directory -C --env-file --extra --group --package -n --name --prefix -e --env --environment -c --config';

/** Returns a handler for a runner whose subcommand matches `subcommandPattern`, such as `uv run` or `bundle exec`. */
const createRunnerHandler =
  (subcommandPattern: RegExp): ProgramHandler =>
  (invocation) => {
    const grammar = {
      valueOptions: RUNNER_VALUE_OPTIONS,
      flagPattern: /^-\w$|^--(module|frozen|locked|no-sync|isolated|quiet)$/,
    };
    return runEachParse(invocation.args, grammar, (outerArgs) => {
      const [subcommand = '', ...rest] = outerArgs.operands;
      return subcommandPattern.test(subcommand)
        ? runEachParse(rest, grammar, (args) => runTool(invocation, outerArgs, args))
        : undefined;
    });
  };

/** The config files from which a runner sets variables. The guard does not evaluate them. */
const CONFIG_FILES_BY_RUNNER: Record<string, string[]> = {
  direnv: ['.envrc'],
  mise: ['mise.toml', '.mise.toml', 'mise.local.toml'],
};
/** Matches text in those config files that loads an env file or sets a database variable. */
const DATABASE_SETTING_PATTERN = /dotenv|\.env\b|DATABASE|POSTGRES|MYSQL|MONGO|\bDB_/;

/** Returns `invocation` with the environment that the runner passes to its command. */
function applyRunnerEnvironment(invocation: Invocation, optionGroups: ParsedArgs[]): Invocation {
  const { program, env } = invocation;
  if (program === 'pipenv' && !env.PIPENV_DONT_LOAD_ENV) {
    return applyEnvFiles(invocation, { files: [env.PIPENV_DOTENV_LOCATION ?? '.env'], overridesExisting: true });
  }
  const configText = (getOwnProperty(CONFIG_FILES_BY_RUNNER, program) ?? [])
    .map((file) => invocation.readFile(file) ?? '')
    .join('\n');
  if (DATABASE_SETTING_PATTERN.test(configText)) return markEnvInjected(invocation);
  if (optionGroups.some((optionGroup) => optionGroup.hasOption('--no-env-file'))) return invocation;
  const envFiles = optionGroups.flatMap((optionGroup) => optionGroup.getValues('--env-file'));
  if (envFiles.length === 0 && program === 'uv') envFiles.push(env.UV_ENV_FILE ?? '');
  return applyEnvFiles(invocation, createLastWinsLoad(envFiles.flatMap(splitWords)));
}

/** Returns the index of the command in `operands`. Before it, mise takes tool names and direnv takes a directory. */
function getCommandIndex(program: string, operands: readonly string[]): number {
  if (program === 'mise') return operands.indexOf('--') + 1;
  return program === 'direnv' ? 1 : 0;
}

function runTool(invocation: Invocation, outerArgs: ParsedArgs, args: ParsedArgs): CommandResult {
  const directory = args.getValue('--directory') ?? outerArgs.getValue('--directory -C');
  const toolInvocation = applyRunnerEnvironment(invocation.withCwd(directory), [outerArgs, args]);
  const command = args.operands.slice(getCommandIndex(invocation.program, args.operands));
  if (args.hasOption('-m --module')) return toolInvocation.runCommand(['python', '-m', ...command]);
  const [program = ''] = command;
  const isPythonScript = program.endsWith('.py') || program === '-';
  return toolInvocation.runCommand(isPythonScript ? ['python', ...command] : command);
}

/** Matches a tool name such as `goose`, or a module path such as `github.com/pressly/goose`, but not a local path. */
const GO_PACKAGE_PATTERN = /^[a-z][^.]*$|^\w+\.\w+\//;

const handleGo: ProgramHandler = (invocation) => {
  const [subcommand, packagePath = '', ...toolArgs] = invocation.args;
  const runsPackage = (subcommand === 'run' || subcommand === 'tool') && GO_PACKAGE_PATTERN.test(packagePath);
  return runsPackage ? runPackageBinary(invocation, [getBaseName(packagePath), ...toolArgs]) : undefined;
};

export default definePack({
  id: 'runners',
  programs: {
    'npx bunx pnpx uvx': handleNpx,
    'uv poetry pipenv pdm hatch rye pipx pixi conda mamba micromamba coverage': createRunnerHandler(/^run$/),
    'bundle mise asdf rbenv pyenv direnv': createRunnerHandler(/^(exec|x)$/),
    go: handleGo,
    'cross-env': (invocation) => runWithAssignments(invocation, invocation.args),
    'corepack spring shx': createWrapperHandler(),
  },
});
