import type { Action, ReadAction } from '../model/call.ts';
import { isRecord } from '../util/text.ts';
import { createAgentAdapter } from './adapter.ts';
import { createHookConfiguration } from './hook-configuration.ts';
import { parseContextLines, parseLineRange } from './line-ranges.ts';
import { createHookReply, createRejectingFormatter, extractOutputText } from './protocol.ts';
import type { ToolInput } from './tools.ts';

/**
 * The maximum context lines that Gemini adds to a search with few matches, and the context lines that it prints after
 * an edit.
 */
const SEARCH_CONTEXT_LINES = 50;
const EDIT_CONTEXT_LINES = 5;

function applyReadOptions(action: ReadAction, input: ToolInput): ReadAction {
  if (!action.pattern) return { ...action, lines: parseLineRange(input.start_line, input.end_line) };
  const { before, after, context } = input;
  const hasContextOption = (before ?? after ?? context) !== undefined;
  return {
    ...action,
    pattern: input.fixed_strings ? RegExp.escape(action.pattern) : action.pattern,
    contextLines: parseContextLines(before, after, hasContextOption ? context : SEARCH_CONTEXT_LINES),
    includesIgnored: input.no_ignore === true,
  };
}

const MENTION_PREFIX_PATTERN = /^@[/\\]*(?=.)/;

/** Gemini strips a leading `@` from a path unless that path exists, so this returns an action for both paths. */
function expandMention(action: Action): Action[] {
  if (!('path' in action) || !MENTION_PREFIX_PATTERN.test(action.path)) return [action];
  return [{ ...action, path: action.path.replace(MENTION_PREFIX_PATTERN, '') }, action];
}

function adjustAction(action: Action, input: ToolInput): Action[] {
  if (action.kind === 'read') return expandMention(applyReadOptions(action, input));
  if (action.kind !== 'edit') return expandMention(action);
  return expandMention({ ...action, echoedContext: parseContextLines(0, 0, EDIT_CONTEXT_LINES) });
}

export const geminiAdapter = createAgentAdapter({
  id: 'gemini',
  events: { start: 'BeforeTool', end: 'AfterTool', prompt: 'BeforeAgent', turnEnd: 'AfterAgent' },
  tools: [
    ['shell', 'run_shell_command', 'command'],
    ['write', 'write_file', 'file_path content'],
    ['edit', 'replace', 'file_path old_string new_string allow_multiple?'],
    ['read', 'read_file', 'file_path'],
    ['grep', 'grep_search', 'pattern dir_path? include_pattern? names_only?'],
  ],
  adjustAction,
  mcpToolPattern: /^mcp_(.*?)_(.*)/s,
  formatMcpToolName: (server, tool) => `mcp_${server}_${tool}`,
  parseTurnFields: (_, env) => ({ startDirectory: env.GEMINI_PROJECT_DIR }),
  // `canAsk` stays false: the event does not say whether the session is interactive, and a prompt would end or hang a
  // headless run.
  parseCallFields: (_, input) => ({ directory: input.dir_path }),
  parseRunFields: (_, input) => ({ runsInBackground: input.is_background }),
  formatDecision: ({ verdict, text }) =>
    createHookReply({ verdict, text }, verdict === 'pass' && text && { systemMessage: text }),
  parseOutput: ({ tool_response: response }) => ({
    content: extractOutputText(isRecord(response) && response.llmContent),
    canBeReplaced: true,
  }),
  formatMessages: createRejectingFormatter('deny'),
  hookConfiguration: createHookConfiguration({
    projectFiles: '.gemini/settings.json',
    userFiles: ['', '.gemini', 'settings.json trustedFolders.json'],
    disablePattern: /hooksConfig[^}]*?(enabled\W*false|disabled[^\]]*haltline)/g,
    trustPattern: /"[^"]*": *"TRUST_\w+/g,
    allowsComments: true,
  }),
});
