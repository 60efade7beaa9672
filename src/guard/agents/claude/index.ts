import type { HookMessages } from '../../model/call.ts';
import { createInvalidEventError } from '../../util/guard-error.ts';
import { isRecord } from '../../util/text.ts';
import { createAgentAdapter } from '../adapter.ts';
import { createHookReply, formatClaudeMessages, getNonEmptyString } from '../protocol.ts';
import { CLAUDE_HOOK_CONFIGURATION } from './hook-configuration.ts';
import { adjustClaudeAction, CLAUDE_TOOLS } from './tools.ts';

/** Matches the notification of a background task that is no longer running, and captures the id of its call. */
const ENDED_TASK_PATTERN =
  /^\s*<task-notification>.*?<tool-use-id>([^<]+)<.*?<status>(?:completed|failed|killed|stopped)</s;

/**
 * The permission modes in which Claude Code was observed to prompt the user for an `ask` decision (headless, it
 * blocks). In other modes the guard blocks.
 */
const PROMPTING_MODES = ['default', 'acceptEdits', 'plan', 'auto', 'dontAsk', 'bypassPermissions'];

function formatMessages({ agentMessage, userMessage, replacement }: HookMessages, eventName: string): object[] {
  if (replacement === undefined) return formatClaudeMessages({ agentMessage, userMessage }, eventName);
  const hookSpecificOutput = {
    hookEventName: eventName,
    additionalContext: agentMessage,
    updatedToolOutput: replacement,
  };
  return [{ systemMessage: userMessage, hookSpecificOutput }];
}

/**
 * Builds the PreToolUse decision. Exit status 2 alone also blocks, but the client then shows the model the whole hook
 * command before the reason.
 */
export const createPermissionDecision = (decision: 'ask' | 'deny', reason: string): object => ({
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: decision, permissionDecisionReason: reason },
});

export const claudeAdapter = createAgentAdapter({
  id: 'claude',
  // `Interrupt` is omitted, because older clients warn about that event on every start.
  events: {
    start: 'PreToolUse',
    end: 'PostToolUse',
    failure: 'PostToolUseFailure',
    prompt: 'UserPromptSubmit',
    turnEnd: 'Stop',
  },
  tools: CLAUDE_TOOLS,
  adjustAction: adjustClaudeAction,
  mcpToolPattern: /^mcp__(.*?)__(.*)/s,
  formatMcpToolName: (server, tool) => `mcp__${server}__${tool}`,
  parseTurnFields: (event, env) => ({
    startDirectory: env.CLAUDE_PROJECT_DIR,
    prompt: getNonEmptyString(event.prompt_id),
  }),
  parseCallFields(event, input) {
    if (!isRecord(event.tool_input)) throw createInvalidEventError('tool_input is missing or not an object');
    if (event.cwd !== undefined && typeof event.cwd !== 'string') throw createInvalidEventError('cwd is not a string');
    return {
      subject: String(input.command ?? input.file_path ?? input.notebook_path ?? JSON.stringify(input)),
      canAsk: PROMPTING_MODES.includes(String(event.permission_mode)),
    };
  },
  parseRunFields({ tool_name: tool, tool_response: response, duration_ms: durationMs }, input) {
    // A command that times out is also moved to the background.
    const hasBackgroundTask = isRecord(response) && response.backgroundTaskId;
    return { durationMs, runsInBackground: hasBackgroundTask || input.run_in_background || tool === 'Monitor' };
  },
  isClientPrompt: (text) => text.trimStart().startsWith('<task-notification>'),
  findEndedCallId: (text) => ENDED_TASK_PATTERN.exec(text)?.[1],
  formatDecision({ verdict, text, userMessage }) {
    const [messages] = formatClaudeMessages(
      { agentMessage: verdict === 'pass' ? text : undefined, userMessage },
      'PreToolUse',
    );
    if (verdict === 'pass') return createHookReply({ verdict, text }, messages);
    return createHookReply(
      { verdict, text },
      { ...messages, ...createPermissionDecision(verdict === 'ask' ? 'ask' : 'deny', text) },
    );
  },
  parseOutput({ tool_response: content }, { actions }) {
    // An edit's response contains the whole file, but the model does not receive it.
    const isEdit = actions.some(({ kind }) => kind === 'write' || kind === 'edit');
    return isEdit ? undefined : { content, canBeReplaced: true };
  },
  formatMessages,
  hookConfiguration: CLAUDE_HOOK_CONFIGURATION,
});
