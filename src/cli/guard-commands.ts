// Registers the commands that also run from the generated directory.

import { realpathSync } from 'node:fs';
import { select } from '@clack/prompts';
import type { Command } from 'commander';
import type { CommandContext, CommandDefinition, CommandOptions, Workspace } from '../guard/index.ts';
import { COMMAND_DEFINITIONS, formatOptionSyntax, listUndoChoices, runWithExitStatus } from '../guard/index.ts';
import type { LocationOptions } from '../install/location.ts';
import { resolveLocation } from '../install/location.ts';
import { createBareWorkspace, createWorkspace } from '../install/workspace.ts';
import { explainWithInstalledGuard, printInstalledGuardExplanation } from './explain.ts';
import { findInstallation } from './installation.ts';
import { addDirectoryOption, USER_OPTION } from './options.ts';
import { awaitAnswer, isInteractiveTerminal } from './output.ts';

const LAUNCHER = 'haltline';

type CliOptions = CommandOptions & LocationOptions;

const loadWorkspace = (options: LocationOptions): Workspace =>
  createWorkspace(findInstallation(options) ?? resolveLocation(options), realpathSync(options.dir ?? '.'));

function runDefinition(
  definition: CommandDefinition,
  workspace: Workspace,
  operands: string[],
  options: CliOptions,
): void {
  const context: CommandContext = {
    workspace,
    operands,
    options,
    launcher: LAUNCHER,
    explainAction: (action) => explainWithInstalledGuard(action, options),
  };
  process.exitCode = runWithExitStatus(() => definition.run(context));
}

/** Returns the operands for `undo`. In a terminal and without operands, the user selects the call from a list. */
async function selectUndoOperands(operands: string[], options: CliOptions): Promise<string[]> {
  if (operands.length > 0 || options.yes || !isInteractiveTerminal()) return operands;
  const losses = listUndoChoices(loadWorkspace(options), LAUNCHER);
  if (losses.length < 2) return operands;
  const choices = losses.map(({ id, label, hint }) => ({ value: String(id), label, hint }));
  return [await awaitAnswer(select({ message: 'Which call should be undone?', options: choices }))];
}

function declareCommand(program: Command, { name, description, operand, options }: CommandDefinition): Command {
  const command = program.command(name).description(description);
  // The log is per user, not per directory.
  if (name !== 'log') addDirectoryOption(command);
  if (operand) command.argument(operand.syntax, operand.description);
  for (const option of options) {
    const syntax = formatOptionSyntax(option);
    command.option(option.shortName ? `${option.shortName}, ${syntax}` : syntax, option.description);
  }
  return command;
}

export function addGuardCommands(program: Command): void {
  for (const definition of COMMAND_DEFINITIONS) {
    const command = declareCommand(program, definition);
    const getOptions = () => command.opts<CliOptions>();
    const run = (workspace: Workspace, operands = command.args) =>
      runDefinition(definition, workspace, operands, getOptions());
    switch (definition.name) {
      case 'explain':
        // The installed guard evaluates the command, because its version and profile may differ from this package's.
        command
          .option(...USER_OPTION)
          .showHelpAfterError('Put the whole command in quotes: haltline explain "git reset --hard"')
          .action(printInstalledGuardExplanation);
        break;
      case 'undo':
        command.action(async () => {
          const operands = await selectUndoOperands(command.args, getOptions());
          run(loadWorkspace(getOptions()), operands);
        });
        break;
      case 'pin':
      case 'unpin':
        // These apply to the project even if only the user-level guard is installed.
        command.action(() => run(createBareWorkspace(resolveLocation(getOptions()))));
        break;
      default:
        command.action(() => run(loadWorkspace(getOptions())));
    }
  }
}
