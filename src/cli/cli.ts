import { cancel } from '@clack/prompts';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { CliError } from '../cli-error.ts';
import { AGENT_IDS } from '../install/agents.ts';
import { VERSION } from '../package.ts';
import { runDetectCommand } from './detect.ts';
import { addGuardCommands } from './guard-commands.ts';
import { runInitCommand } from './init.ts';
import { addDirectoryOption, JSON_OPTION, USER_OPTION } from './options.ts';
import { CancelledError, sanitizeLines } from './output.ts';
import { runUninstallCommand } from './uninstall.ts';
import { runVerifyCommand } from './verify.ts';

function parseAgentList(text: string): string[] {
  const ids = text === 'all' ? AGENT_IDS : text.split(',').map((id) => id.trim());
  if (ids.some((id) => !AGENT_IDS.includes(id))) throw new InvalidArgumentError(`Name some of ${AGENT_IDS}, or all.`);
  return AGENT_IDS.filter((id) => ids.includes(id));
}

function createProgram(): Command {
  const program = new Command('haltline')
    .description('Installs a guard for coding agents that saves what it can, stops what it cannot, and proves both.')
    .version(VERSION)
    .showHelpAfterError('Run `haltline --help` for the commands.')
    .exitOverride();

  addDirectoryOption(program.command('init', { isDefault: true }))
    .description('detect the stack, install or upgrade the guard, and test it (the default)')
    .option('-y, --yes', 'ask nothing, and take the earlier or recommended answers')
    .addOption(new Option('--preset <name>', 'how much stops').choices(['balanced', 'strict']))
    .option('--agents <list>', `the agents to guard: ${AGENT_IDS} or all`, parseAgentList)
    .option('--dry-run', 'show the changes and write nothing')
    .option('--no-verify', 'skip the self-test')
    .option('--no-pin', 'leave this clone unguarded on branches that lack the guard')
    .option('--deny-env', 'also deny reads of env files')
    .option('--force', 'overwrite edited generated files, or downgrade')
    .option(...USER_OPTION)
    .allowExcessArguments()
    .action((options, { args: [operand] }: Command) =>
      operand ? program.error(`error: unknown command '${sanitizeLines(operand)}'`) : runInitCommand(options),
    );

  addDirectoryOption(program.command('verify'))
    .description('prove that the installed guard blocks')
    .option('--live', 'also drive the installed clients against a mock model')
    .option('--strict', 'for CI: also fail on warnings about committed files')
    .option(...JSON_OPTION)
    .option(...USER_OPTION)
    .action(runVerifyCommand);

  addDirectoryOption(program.command('detect'))
    .description('show what was found, and the evidence')
    .option(...JSON_OPTION)
    .action(runDetectCommand);

  addGuardCommands(program);

  addDirectoryOption(program.command('uninstall'))
    .description('remove exactly what init added')
    .option('-y, --yes', 'ask nothing')
    .option(...USER_OPTION)
    .action(runUninstallCommand);

  return program;
}

/** Runs the command in `args` and sets `process.exitCode`. */
export async function runCli(args: string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else if (error instanceof CliError || (error as NodeJS.ErrnoException).syscall) {
      const { message, exitCode = 1 } = error as CliError;
      if (error instanceof CancelledError) cancel(message);
      else console.error(`haltline: ${sanitizeLines(message)}`);
      process.exitCode = exitCode;
    } else throw error;
  }
}
