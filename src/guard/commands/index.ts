// Runs a command from the generated directory, for users and agents that do not have the package installed.

import { getLauncherCommand } from '../impact/pin.ts';
import { ParsedArgs } from '../util/args.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { CommandDefinition, CommandOptions, OptionDefinition } from './definitions.ts';
import { COMMAND_DEFINITIONS, formatOptionSyntax } from './definitions.ts';
import type { ExplainAction } from './explain.ts';
import { CommandError, printLines, runWithExitStatus } from './terminal.ts';

// The commands share code with the `state` part, so this module is that part's entry point.
export * from '../engine/state-part.ts';

const listOptionNames = ({ longName, shortName }: OptionDefinition): string[] =>
  shortName ? [longName, shortName] : [longName];

/** Returns `dryRun` for `--dry-run`, as commander does. */
const getOptionKey = ({ longName }: OptionDefinition): string =>
  longName.slice('--'.length).replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());

/** Throws a usage error for a missing value, and for a flag with a value: `--force=false` must not force. */
function validateOption(args: ParsedArgs, option: OptionDefinition): void {
  for (const [name, value] of args.getOptions(listOptionNames(option).join(' '))) {
    if (option.valueName && value === undefined)
      throw new CommandError(`option '${formatOptionSyntax(option)}' needs a value`, 2);
    if (!option.valueName && value !== undefined) throw new CommandError(`option '${name}' takes no value`, 2);
  }
}

function readOptions(args: ParsedArgs, definitions: readonly OptionDefinition[]): CommandOptions {
  const entries = definitions.map((option) => {
    validateOption(args, option);
    const names = listOptionNames(option).join(' ');
    return [getOptionKey(option), option.valueName ? args.getValue(names) : args.hasOption(names)];
  });
  return Object.fromEntries(entries);
}

function formatUsage({ name, operand, options }: CommandDefinition, launcher: string): string {
  const operandSyntax = operand ? [operand.syntax] : [];
  const optionSyntax = options.map((option) => `[${formatOptionSyntax(option)}]`);
  return [launcher, name, ...operandSyntax, ...optionSyntax].join(' ');
}

/** Runs the command `commandName` and returns its exit status. */
export function runGuardCommand(
  [commandName = '', ...commandArgs]: string[],
  workspace: Workspace,
  explainAction: ExplainAction,
): number {
  const launcher = getLauncherCommand(workspace);
  const command = COMMAND_DEFINITIONS.find(({ name }) => name === commandName);
  const optionDefinitions = command?.options ?? [];
  const valueOptions = optionDefinitions.filter(({ valueName }) => valueName).flatMap(listOptionNames);
  const args = new ParsedArgs(commandArgs, { valueOptions: valueOptions.join(' ') });
  const knownOptions = optionDefinitions.flatMap(listOptionNames);
  const unknownOption = args.options.map(([name]) => name).find((name) => !knownOptions.includes(name));
  return runWithExitStatus(() => {
    if (command && !unknownOption) {
      const options = readOptions(args, optionDefinitions);
      return command.run({ workspace, operands: args.operands, options, launcher, explainAction });
    }
    printLines(...COMMAND_DEFINITIONS.map((definition) => formatUsage(definition, launcher)));
    if (commandName === 'help' || args.hasOption('-h --help')) return 0;
    throw new CommandError(command ? `unknown option '${unknownOption}'` : `unknown command '${commandName}'`, 2);
  });
}
