// The commands that run both from the package and from the generated directory. Both entry points read this table.

import type { Workspace } from '../workspace/workspace.ts';
import type { DiffOptions } from './diff.ts';
import { runDiffCommand } from './diff.ts';
import type { ExplainAction, ExplainOptions } from './explain.ts';
import { runExplainCommand } from './explain.ts';
import type { HistoryOptions } from './history.ts';
import { runHistoryCommand } from './history.ts';
import type { LogOptions } from './log.ts';
import { runLogCommand } from './log.ts';
import { runPinCommand, runUnpinCommand } from './pin.ts';
import { runRewindCommand } from './rewind.ts';
import type { RestoreOptions } from './run-restore.ts';
import { runShowCommand } from './show.ts';
import { runUndoCommand } from './undo.ts';

/** The parsed options, keyed by long name in camelCase: `--dry-run` is `dryRun`. */
export type CommandOptions = HistoryOptions & DiffOptions & RestoreOptions & ExplainOptions & LogOptions;

export interface CommandContext {
  workspace: Workspace;
  operands: string[];
  options: CommandOptions;
  /** The command line that started haltline, for use in hints. */
  launcher: string;
  explainAction: ExplainAction;
}

export interface OptionDefinition {
  longName: `--${string}`;
  shortName?: `-${string}`;
  /** The placeholder for the option's value. Undefined for a boolean flag. */
  valueName?: string;
  description: string;
}

export interface CommandDefinition {
  name: string;
  description: string;
  /** `syntax` is `<required>`, `[optional]` or `[variadic...]`. */
  operand?: { syntax: string; description: string };
  options: OptionDefinition[];
  /** Returns the exit status, or nothing for status 0. */
  // biome-ignore lint/suspicious/noConfusingVoidType: most commands return nothing or throw a CommandError
  run(context: CommandContext): number | void;
}

const JSON_OPTION: OptionDefinition = { longName: '--json', description: 'print JSON' };
const YES_OPTION: OptionDefinition = { longName: '--yes', shortName: '-y', description: 'ask nothing' };
const FORCE_OPTION: OptionDefinition = {
  longName: '--force',
  description: 'overwrite the files that have changed since and cannot be merged',
};
const CALLS_AND_PATHS_OPERAND = {
  syntax: '[id-or-path...]',
  description: 'the calls, if not the latest, and the paths, if not all',
};

export const COMMAND_DEFINITIONS: CommandDefinition[] = [
  {
    name: 'history',
    description: 'list the calls that changed or removed something',
    operand: { syntax: '[id-or-path...]', description: 'one call in full, or only the calls that changed this' },
    options: [
      { longName: '--mine', description: 'only the calls that lost work of yours' },
      { longName: '--since', valueName: 'when', description: 'a span such as 2h, or a date' },
      JSON_OPTION,
      { longName: '--clear', description: "delete this project's checkpoints" },
      YES_OPTION,
    ],
    run: ({ workspace, operands, options, launcher }) => runHistoryCommand(workspace, operands, options, launcher),
  },
  {
    name: 'diff',
    description: 'show what an undo would change',
    operand: CALLS_AND_PATHS_OPERAND,
    options: [{ longName: '--reveal', description: 'show the values in env and key files too' }],
    run: ({ workspace, operands, options, launcher }) => runDiffCommand(workspace, operands, options, launcher),
  },
  {
    name: 'show',
    description: 'print a file or a database as it was before a call',
    operand: { syntax: '<id-and-path...>', description: 'the call, and a path or db:NAME' },
    options: [{ longName: '--reveal', description: 'print a file that holds secrets too' }],
    run: ({ workspace, operands, options, launcher }) => runShowCommand(workspace, operands, options, launcher),
  },
  {
    name: 'undo',
    description: 'bring back what a call changed or removed',
    operand: CALLS_AND_PATHS_OPERAND,
    options: [YES_OPTION, { longName: '--dry-run', description: 'show what would be restored' }, FORCE_OPTION],
    run: ({ workspace, operands, options, launcher }) => runUndoCommand(workspace, operands, options, launcher),
  },
  {
    name: 'rewind',
    description: 'go back to before the last prompt',
    operand: { syntax: '[turns]', description: 'how many turns, if not one' },
    options: [YES_OPTION, { longName: '--dry-run', description: 'show what would change' }, FORCE_OPTION],
    run: ({ workspace, operands, options, launcher }) => runRewindCommand(workspace, operands, options, launcher),
  },
  {
    name: 'explain',
    description: 'show the verdict for a command and how it was reached; runs nothing',
    operand: { syntax: '<command>', description: 'the command, in quotes' },
    options: [{ longName: '--powershell', description: 'evaluate it as PowerShell' }, JSON_OPTION],
    run: ({ workspace, operands, options, launcher, explainAction }) =>
      runExplainCommand(workspace, operands, options, launcher, explainAction),
  },
  {
    name: 'log',
    description: 'show what was stopped, by rule, and which rules never fired',
    options: [
      { longName: '--since', valueName: 'when', description: 'a span such as 7d, or a date' },
      { longName: '--all', description: 'in a terminal, show every project and not only this one' },
      JSON_OPTION,
    ],
    run: ({ workspace, options, launcher }) => runLogCommand(workspace, options, launcher),
  },
  {
    name: 'pin',
    description: 'keep this clone guarded on every branch and in every subdirectory',
    options: [],
    run: ({ workspace }) => runPinCommand(workspace),
  },
  {
    name: 'unpin',
    description: "remove this clone's pin, and leave the committed guard as it is",
    options: [],
    run: ({ workspace }) => runUnpinCommand(workspace),
  },
];

/** Returns `--since <when>` for an option with a value, and `--json` for a flag. */
export const formatOptionSyntax = ({ longName, valueName }: OptionDefinition): string =>
  valueName ? `${longName} <${valueName}>` : longName;
