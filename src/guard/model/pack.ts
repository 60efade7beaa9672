// The types of a pack, and factory functions for its rules.
import { parseJsonObject } from '../util/text.ts';
import type { Action } from './call.ts';
import type { Database } from './effects/data.ts';
import type { CommandResult, Invocation } from './invocation.ts';

/**
 * An example action for a rule. A string is a bash command, or an MCP tool name optionally followed by its JSON input.
 */
export type RuleExample = string | Action;

/** The server, tool and input of `mcp__neon__delete_project {"id":7}`. */
const MCP_EXAMPLE_PATTERN = /^mcp__(\S+?)__(\S+)(.*)/s;

export function parseExample(example: RuleExample): Action {
  if (typeof example !== 'string') return example;
  const [, server, tool = '', input] = MCP_EXAMPLE_PATTERN.exec(example) ?? [];
  if (!server) return { kind: 'shell', text: example };
  return { kind: 'mcp', server, tool, input: parseJsonObject(input) ?? {} };
}

export interface Rule {
  /** `pack/name`. It appears in messages, config and logs, and never changes. */
  id: string;
  /** What would be lost. */
  loses: string;
  /** `verify` runs the first example of each list, and the tests run all. */
  stops: [RuleExample, ...RuleExample[]];
  passes: [RuleExample, ...RuleExample[]];
}

/** A rule that matches on the command line, in the notation of pattern.ts. */
export interface CommandRule extends Rule {
  command: string | string[];
  /** Options that make the command harmless. */
  unless?: string;
  /** An additional condition. `remainingArgs` are the arguments after the matched words. */
  when?: (remainingArgs: string[], invocation: Invocation) => boolean;
  /** A read-only command or a sentence. May contain the placeholders that packs/shared/advice.ts expands. */
  instead: string | ((invocation: Invocation) => string);
  /**
   * Maps additional command patterns to their own `instead`. They are matched first, and `when` does not apply to them.
   */
  insteadByCommand?: Record<string, string>;
  /** Set if the command loses database data. The command then passes if that database is disposable. */
  dataLossScope?: 'all' | 'part';
}

/** Models an invocation by emitting effects or running nested invocations. */
// biome-ignore lint/suspicious/noConfusingVoidType: most handlers have no outcome to report
export type ProgramHandler = (invocation: Invocation) => CommandResult | undefined | void;

export interface Pack {
  id: string;
  /** Evidence that a repository uses the tool: package names of any ecosystem, file patterns, database engines. */
  detect?: { packages?: string[]; files?: string[]; databases?: string[] };
  /** The short options that take a value. If `-h` is one of them, it is not treated as a help flag. */
  valueOptions?: string;
  /** The options that select the tool's target, which advice repeats. An option that takes a value ends in `=`. */
  targetOptions?: string;
  rules: (Rule | CommandRule)[];
  /** Keys are space-separated program names. */
  programs?: Record<string, ProgramHandler>;
  database?: (invocation: Invocation) => Database;
}

export function definePack(pack: Omit<Pack, 'rules'> & Partial<Pack>): Pack {
  return { rules: [], ...pack };
}

/** A rule as a pack declares it, without the fields that have defaults. */
interface RuleDefinition extends Omit<CommandRule, 'dataLossScope' | 'loses' | 'passes'> {
  loses?: CommandRule['loses'];
  passes?: CommandRule['passes'];
}

/** Returns `instead` as a command, or undefined if it is a sentence or has placeholders. */
function getAdvisedCommand({ instead }: RuleDefinition): string | undefined {
  if (typeof instead !== 'string') return undefined;
  const advice = instead.replace('{exec}', 'npx');
  const isSentence = advice.endsWith('.') || advice.includes('`');
  return isSentence || advice.includes('{') ? undefined : advice;
}

/** Returns the default `passes` example: the dry run, the advised command or `--help`. */
function createPassingExample(definition: RuleDefinition): string {
  const blockedExample = definition.stops?.[0];
  if (definition.unless) return `${blockedExample} ${definition.unless.split('|')[0]}`;
  return getAdvisedCommand(definition) ?? `${blockedExample} --help`;
}

function createCommandRule(
  definition: RuleDefinition,
  defaults: Pick<CommandRule, 'loses' | 'dataLossScope'>,
): CommandRule {
  return { passes: [createPassingExample(definition)], ...defaults, ...definition };
}

/** Defines a rule for a command that empties a database, such as a reset. */
export function defineDatabaseLossRule(definition: RuleDefinition): CommandRule {
  return createCommandRule(definition, { loses: 'every row', dataLossScope: 'all' });
}

/** Defines a rule for a command that deletes part of a database's data, such as a rollback. */
export function defineRowLossRule(definition: RuleDefinition): CommandRule {
  const loses = 'the tables and columns that are rolled back';
  return createCommandRule(definition, { loses, dataLossScope: 'part' });
}

/** Defines a rule for a command that deletes a resource other than a database. */
export function defineDeletionRule(definition: RuleDefinition & { loses: string }): CommandRule {
  return createCommandRule(definition, { loses: definition.loses });
}
