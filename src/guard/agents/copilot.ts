import type { Action, HookMessages } from '../model/call.ts';
import { isRecord } from '../util/text.ts';
import { createAgentAdapter } from './adapter.ts';
import { createHookConfiguration } from './hook-configuration.ts';
import { parseGrepContextLines, parseLineRange } from './line-ranges.ts';
import { createHookReply, getNonEmptyString } from './protocol.ts';
import type { ToolInput } from './tools.ts';

/** Copilot ignores `systemMessage`, so the user message is sent as a progress line. */
function formatMessages({ agentMessage, userMessage, replacement }: HookMessages): object[] {
  const modifiedResult = replacement ? { resultType: 'success', textResultForLlm: replacement } : undefined;
  return [
    ...(userMessage ? [{ type: 'progress', message: userMessage }] : []),
    ...(agentMessage || modifiedResult ? [{ additionalContext: agentMessage || undefined, modifiedResult }] : []),
  ];
}

function adjustAction(action: Action, input: ToolInput): Action | Action[] {
  if (action.kind !== 'read') return action;
  if (!action.pattern) {
    const [firstLine, lastLine] = [input.view_range].flat();
    return { ...action, lines: parseLineRange(firstLine, lastLine) };
  }
  // The search tool accepts both `path` and `paths`.
  const search = { ...action, contextLines: parseGrepContextLines(input) };
  const path = getNonEmptyString(input.path);
  if (!path) return search;
  return input.paths ? [search, { ...search, path }] : { ...search, path };
}

/** Copilot sends Claude Code's tool names with its own argument names, to its own hook entry and to Claude Code's. */
export const copilotAdapter = createAgentAdapter({
  id: 'copilot',
  events: {
    start: 'PreToolUse',
    end: 'PostToolUse',
    failure: 'PostToolUseFailure',
    prompt: 'UserPromptSubmit',
    turnEnd: 'Stop',
  },
  tools: [
    ['shell', 'Bash', 'command'],
    ['powershell', 'PowerShell powershell', 'command'],
    ['write', 'Write', 'path file_text'],
    ['edit', 'Edit', 'path old_str? new_str?'],
    ['patch', 'Edit', 'text'],
    ['read', 'Read', 'path'],
    ['grep', 'Grep rg', 'pattern paths? glob? output_mode'],
    ['nothing', 'Grep rg', ''],
  ],
  adjustAction,
  // No built-in tool name has a hyphen. A server name may have one, so a snake_case tool name is split at the last
  // hyphen before it.
  mcpToolPattern: /^([^_]+(?=-.*_)|[^-]+)-(.*)/s,
  formatMcpToolName: (server, tool) => `${server}-${tool}`,
  parseTurnFields: (_, env) => ({ startDirectory: env.COPILOT_PROJECT_DIR }),
  parseCallFields: () => ({ canAsk: true }),
  parseRunFields: (_, input) => ({ runsInBackground: input.mode === 'async' }),
  formatDecision({ verdict, text, userMessage }) {
    const decision = { permissionDecision: verdict === 'ask' ? 'ask' : 'deny', permissionDecisionReason: text };
    if (verdict !== 'pass' || !text) return createHookReply({ verdict, text }, text && decision);
    const lines = formatMessages({ agentMessage: text, userMessage });
    return { status: 0, stdout: lines.map((line) => JSON.stringify(line)).join('\n') };
  },
  parseOutput: ({ tool_result: result }) => ({
    content: isRecord(result) && result.text_result_for_llm,
    canBeReplaced: true,
  }),
  formatMessages,
  hookConfiguration: createHookConfiguration({
    projectFiles: `.github/hooks/haltline.json .github/copilot/settings.json .github/copilot/settings.local.json
      .claude/settings.json .claude/settings.local.json`,
    userFiles: ['COPILOT_HOME', '.copilot', 'config.json settings.json'],
    disablePattern: /disableAllHooks\W+true/g,
    trustPattern: /(?<=trustedFolders"[^\]]{0,9999})"[/A-Z][^"]*"/g,
    getDependencies: (file) => file.version,
  }),
});
