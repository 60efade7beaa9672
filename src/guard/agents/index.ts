import type { Env } from '../util/env.ts';
import { claudeAdapter } from './claude/index.ts';
import { claudeModAdapter } from './claude/mod.ts';
import { codexAdapter } from './codex.ts';
import { copilotAdapter } from './copilot.ts';
import { cursorAdapter } from './cursor.ts';
import { geminiAdapter } from './gemini.ts';
import { opencodeAdapter } from './opencode.ts';
import type { AgentAdapter } from './protocol.ts';
import { isVsCodeTool, vscodeAdapter } from './vscode.ts';

export const AGENT_ADAPTERS: AgentAdapter[] = [
  claudeAdapter,
  codexAdapter,
  geminiAdapter,
  copilotAdapter,
  opencodeAdapter,
  cursorAdapter,
];

/**
 * Returns the adapter that `args` names, or else infers it from `event` and `env`. Claude Code's entries have no flag,
 * and other clients run them too.
 */
function detectAgentAdapter(
  args: readonly string[],
  event: Record<string, unknown> | undefined,
  env: Env,
): AgentAdapter {
  if (args.includes('--mod')) return claudeModAdapter;
  const flaggedAdapter = AGENT_ADAPTERS.find(({ id }) => args.includes(`--${id}`));
  if (flaggedAdapter) return flaggedAdapter;
  if (event ? event.cursor_version || event.conversation_id : env.CURSOR_VERSION) return cursorAdapter;
  if (event?.turn_id && !event.prompt_id) return codexAdapter;
  if (Object.values(geminiAdapter.events).includes(event?.hook_event_name)) return geminiAdapter;
  // COPILOT_CLI alone is not sufficient: Claude Code inherits it when started from Copilot's shell.
  return (env.COPILOT_CLI || event?.timestamp) && !event?.permission_mode ? copilotAdapter : claudeAdapter;
}

export function selectAgentAdapter(
  args: readonly string[],
  event: Record<string, unknown> | undefined,
  env: Env,
): AgentAdapter {
  const adapter = detectAgentAdapter(args, event, env);
  return adapter === copilotAdapter && isVsCodeTool(event?.tool_name) ? vscodeAdapter : adapter;
}
