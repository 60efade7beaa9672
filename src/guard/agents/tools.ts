// Uses a client's tool table to convert a tool call to actions, and an action to a tool call.

import type { Action } from '../model/call.ts';
import { parsePatchActions } from '../parsers/patch.ts';
import { isRecord, splitWords } from '../util/text.ts';
import { createFieldReader } from './protocol.ts';

export type ToolInput = Record<string, unknown>;

/** For each tool kind, a function that creates the actions from the arguments, in the order of the `ToolDefinition`. */
const ACTION_FACTORIES = {
  shell: (text: string): Action[] => [{ kind: 'shell', text }],
  powershell: (text: string): Action[] => [{ kind: 'shell', text, dialect: 'powershell' }],
  write: (path: string, text: string): Action[] => [{ kind: 'write', path, text }],
  edit(path: string, oldText?: string, newText = '', replaceAll?: unknown): Action[] {
    // An edit with an empty `oldText` writes the whole file.
    if (oldText === '') return [{ kind: 'write', path, text: newText }];
    const replacements = oldText ? [{ oldText, newText, replaceAll: Boolean(replaceAll) }] : undefined;
    return [{ kind: 'edit', path, replacements }];
  },
  patch: parsePatchActions,
  delete: (path: string): Action[] => [{ kind: 'delete', path }],
  read: (path: string): Action[] => [{ kind: 'read', path }],
  grep(pattern: string, paths?: string | string[], glob?: string, mode?: unknown): Action[] {
    const isNamesOnly = mode && mode !== 'content';
    if (isNamesOnly) return [];
    // Some of these tools are case-insensitive by default.
    return [paths || '.'].flat().map((path) => ({ kind: 'read', path, pattern, glob, ignoreCase: true }));
  },
  nothing: (): Action[] => [],
};

/**
 * A tool kind, the space-separated tool names, and their argument names; a trailing `?` marks an optional argument. A
 * tool whose arguments do not match its kind has a parser function instead.
 */
export type ToolDefinition = [
  kind: keyof typeof ACTION_FACTORIES,
  names: string,
  args: string | ((input: ToolInput, tool: string) => Action[]),
];

export interface ToolTable {
  /** If several definitions share a tool name, the first whose required arguments are present is used. */
  tools: ToolDefinition[];
  /** Applies the call's remaining arguments and the client's defaults to `action`. */
  adjustAction?(action: Action, input: ToolInput): Action | Action[];
  /** Matches the name of an MCP tool. Group 1 is the server and group 2 the tool. */
  mcpToolPattern: RegExp;
  formatMcpToolName(server: string, tool: string): string;
}

export const listToolNames = (definitions: readonly ToolDefinition[]): string[] => [
  ...new Set(definitions.flatMap(([, names]) => splitWords(names))),
];

const isOptional = (arg: string): boolean => arg.endsWith('?');

function hasRequiredArguments([, , args]: ToolDefinition, input: ToolInput): boolean {
  return typeof args !== 'string' || splitWords(args).every((arg) => isOptional(arg) || typeof input[arg] === 'string');
}

/** Throws a `GuardError` if a required argument is missing. */
function createActions([kind, , args]: ToolDefinition, tool: string, input: ToolInput): Action[] {
  if (typeof args !== 'string') return args(input, tool);
  const readField = createFieldReader(tool, input);
  const values = splitWords(args).map((arg) =>
    isOptional(arg) ? (input[arg.slice(0, -1)] ?? undefined) : readField(arg),
  );
  return (ACTION_FACTORIES[kind] as (...values: unknown[]) => Action[])(...values);
}

/**
 * Converts a tool call to actions. `mcpContext` holds the exact MCP server and tool names, if the client sends them.
 */
export function parseToolActions(
  { tools, adjustAction, mcpToolPattern }: ToolTable,
  tool: string,
  input: ToolInput,
  mcpContext: unknown,
): Action[] {
  const definitions = tools.filter(([, names]) => splitWords(names).includes(tool));
  const definition = definitions.find((candidate) => hasRequiredArguments(candidate, input)) ?? definitions[0];
  if (definition)
    return createActions(definition, tool, input).flatMap((action) => adjustAction?.(action, input) ?? action);
  const match = mcpToolPattern.exec(tool);
  const mcpNames = isRecord(mcpContext) ? mcpContext : {};
  const server = mcpNames.server_name ?? match?.[1] ?? '';
  const name = mcpNames.tool_name ?? match?.[2];
  return name ? [{ kind: 'mcp', server: String(server), tool: String(name), input }] : [];
}

function createAddFilePatch(path: string, text: string): string {
  const addedLines = text.replace(/\n$/, '').split('\n');
  return ['*** Begin Patch', `*** Add File: ${path}`, ...addedLines.map((line) => `+${line}`), '*** End Patch'].join(
    '\n',
  );
}

/** Returns the tool name and input with which the client would perform `action`. Used for the rules' examples. */
export function createToolCall(
  { tools, formatMcpToolName }: ToolTable,
  action: Action,
): [name: string, input: ToolInput] {
  const createCall = (kind: ToolDefinition[0], ...values: string[]): [string, ToolInput] => {
    const [, names = '', args] = tools.find((definition) => definition[0] === kind) ?? [];
    if (typeof args !== 'string') throw new Error(`this client has no tool for ${kind}`);
    return [splitWords(names)[0] ?? '', Object.fromEntries(splitWords(args).map((arg, index) => [arg, values[index]]))];
  };
  switch (action.kind) {
    case 'mcp':
      return [formatMcpToolName(action.server, action.tool), action.input];
    case 'shell':
      return createCall(action.dialect === 'powershell' ? 'powershell' : 'shell', action.text);
    case 'read':
      return createCall('read', action.path);
    case 'write':
      if (tools.some(([kind]) => kind === 'write')) return createCall('write', action.path, action.text);
      return createCall('patch', createAddFilePatch(action.path, action.text));
    default:
      throw new Error(`cannot create a tool call for an action of kind ${action.kind}`);
  }
}
