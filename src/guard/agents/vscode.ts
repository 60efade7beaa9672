// Copilot in VS Code, which runs Copilot CLI's hook entries with its own tools.
// Based on its documentation and published source. Not tested against the real client.

import type { Action } from '../model/call.ts';
import { createInvalidEventError } from '../util/guard-error.ts';
import { isRecord, quoteShellWord } from '../util/text.ts';
import { hasWildcard } from '../util/wildcard.ts';
import { createAgentAdapter } from './adapter.ts';
import { copilotAdapter } from './copilot.ts';
import { parseLineRange, parseOffsetRange } from './line-ranges.ts';
import { createFieldReader, createHookReply, formatClaudeMessages, getNonEmptyString } from './protocol.ts';
import type { ToolDefinition, ToolInput } from './tools.ts';
import { listToolNames } from './tools.ts';

function parseMultiReplaceInput(input: ToolInput, tool: string): Action[] {
  const { replacements } = input;
  if (!Array.isArray(replacements) || !replacements.every(isRecord)) {
    throw createInvalidEventError('replacements is not a list of objects');
  }
  return replacements.map((edit) => {
    const readField = createFieldReader(tool, edit);
    const replacement = { oldText: readField('oldString'), newText: readField('newString') };
    return { kind: 'edit', path: readField('filePath'), replacements: [replacement] };
  });
}

function parseTaskInput({ task }: ToolInput, tool: string): Action[] {
  const fields = isRecord(task) ? task : {};
  const args = [fields.args ?? []].flat().map((arg) => quoteShellWord(String(arg)));
  return [{ kind: 'shell', text: [createFieldReader(tool, fields)('command'), ...args].join(' ') }];
}

function parseSearchInput(input: ToolInput, tool: string): Action[] {
  const query = createFieldReader(tool, input)('query');
  const includePattern = getNonEmptyString(input.includePattern);
  const isPath = includePattern?.startsWith('/') && !hasWildcard(includePattern);
  return [
    {
      kind: 'read',
      path: includePattern && isPath ? includePattern : '.',
      glob: isPath ? undefined : includePattern,
      pattern: input.isRegexp === false ? RegExp.escape(query) : query,
      ignoreCase: true,
      includesIgnored: input.includeIgnoredFiles === true,
    },
  ];
}

const VSCODE_TOOLS: ToolDefinition[] = [
  ['shell', 'run_in_terminal', 'command'],
  ['shell', 'create_and_run_task', parseTaskInput],
  ['write', 'create_file', 'filePath content'],
  ['edit', 'replace_string_in_file', 'filePath oldString newString'],
  ['edit', 'multi_replace_string_in_file', parseMultiReplaceInput],
  ['edit', 'insert_edit_into_file edit_notebook_file', 'filePath'],
  ['patch', 'apply_patch', 'input'],
  ['read', 'read_file', 'filePath'],
  ['grep', 'grep_search', parseSearchInput],
];

const MCP_TOOL_PATTERN = /^mcp_(.*?)_(.*)/s;

export function isVsCodeTool(name: unknown): boolean {
  return typeof name === 'string' && (listToolNames(VSCODE_TOOLS).includes(name) || MCP_TOOL_PATTERN.test(name));
}

/**
 * `read_file` takes either `startLine` and `endLine`, or `offset` and `limit`. It prints one line more than `limit`.
 */
function parseReadRange({ startLine, endLine, offset, limit }: ToolInput) {
  if (startLine !== undefined) return parseLineRange(startLine, endLine);
  return parseOffsetRange(offset, typeof limit === 'number' && limit > 0 ? limit + 1 : undefined);
}

/** Shares Copilot CLI's id, because the prompt events of the two clients are indistinguishable. */
export const vscodeAdapter = createAgentAdapter({
  id: copilotAdapter.id,
  events: copilotAdapter.events,
  hookConfiguration: copilotAdapter.hookConfiguration,
  tools: VSCODE_TOOLS,
  adjustAction: (action, input) => (action.kind === 'read' ? { ...action, lines: parseReadRange(input) } : action),
  mcpToolPattern: MCP_TOOL_PATTERN,
  formatMcpToolName: (server, tool) => `mcp_${server}_${tool}`,
  parseTurnFields: () => ({}),
  parseRunFields: (_, input) => ({ runsInBackground: input.isBackground }),
  // Level `ask` blocks, because the call would run if the client ignored an `ask` decision.
  formatDecision({ verdict, text, userMessage }) {
    const [output] =
      verdict === 'pass' ? formatClaudeMessages({ agentMessage: text, userMessage }, copilotAdapter.events.start) : [];
    return createHookReply({ verdict, text }, output);
  },
  formatMessages: formatClaudeMessages,
});
