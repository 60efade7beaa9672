// Based on Cursor's documentation and on events published by its users. Not tested against the real client.

import { parseJsonObject } from '../util/text.ts';
import { createAgentAdapter } from './adapter.ts';
import { createHookConfiguration } from './hook-configuration.ts';
import { createHookReply, getNonEmptyString } from './protocol.ts';

export const cursorAdapter = createAgentAdapter({
  id: 'cursor',
  events: {
    start: 'preToolUse',
    end: 'postToolUse',
    failure: 'postToolUseFailure',
    prompt: 'beforeSubmitPrompt',
    turnEnd: 'stop',
  },
  tools: [
    ['shell', 'Shell', 'command'],
    ['write', 'Write', 'file_path content'],
    ['write', 'Write', 'path contents'],
    ['edit', 'Write StrReplace', 'file_path old_string? new_string? replace_all?'],
    ['edit', 'Write StrReplace', 'path old_string? new_string? replace_all?'],
    ['delete', 'Delete', 'file_path'],
    ['delete', 'Delete', 'path'],
    ['read', 'Read', 'file_path'],
    ['read', 'Read', 'path'],
    ['grep', 'Grep', 'pattern file_path glob? output_mode?'],
    ['grep', 'Grep', 'pattern path? glob? output_mode?'],
  ],
  mcpToolPattern: /^MCP:()(.*)/s,
  formatMcpToolName: (_, tool) => `MCP:${tool}`,
  parseTurnFields(event, env) {
    const startDirectory = env.CURSOR_PROJECT_DIR ?? getNonEmptyString([event.workspace_roots].flat()[0]);
    return {
      startDirectory,
      cwd: getNonEmptyString(event.cwd) ?? startDirectory,
      session: getNonEmptyString(event.conversation_id),
      prompt: getNonEmptyString(event.generation_id),
    };
  },
  parseCallFields: (_, input) => ({ directory: input.working_directory ?? input.cwd }),
  parseRunFields: (event) => ({ durationMs: event.duration }),
  // With `failClosed`, an empty reply blocks the call, so a pass needs an explicit `allow`.
  formatDecision: ({ verdict, text }) =>
    createHookReply(
      { verdict, text },
      { permission: verdict === 'pass' ? 'allow' : 'deny', ...(text && { agent_message: text, user_message: text }) },
    ),
  // `tool_output` is a JSON string. Only the output of an MCP tool can be replaced.
  parseOutput: ({ tool_output: text }, { actions }) => ({
    content: parseJsonObject(getNonEmptyString(text)) ?? text,
    canBeReplaced: actions[0]?.kind === 'mcp',
  }),
  // Cursor has no field for a user message in these events.
  formatMessages: ({ agentMessage, replacement }) =>
    agentMessage || replacement ? [{ additional_context: agentMessage, updated_mcp_tool_output: replacement }] : [],
  hookConfiguration: createHookConfiguration({
    projectFiles: '.cursor/hooks.json',
    getDependencies: (file) => file.version,
  }),
});
