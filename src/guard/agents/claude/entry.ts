// The hook entries in Claude Code's settings. A pin uses identical commands, so the client deduplicates them.

import type { Installation } from '../../config/installation.ts';
import type { HookEntry, HookFile, HookHandler } from '../entries.ts';
import { createLifecycleEntries } from '../entries.ts';
import { listToolNames } from '../tools.ts';
import { buildLifecycleCommand, buildPreCallCommand } from './command.ts';
import { claudeAdapter } from './index.ts';
import { CLAUDE_TOOLS } from './tools.ts';

/** The built-in tools that the pre-call and post-call hooks match. `buildToolMatcher` adds the MCP tools. */
export const GUARDED_TOOLS = listToolNames(CLAUDE_TOOLS);

export const buildToolMatcher = (tools: string[]): string => [...tools, 'mcp__.*'].join('|');

/** Must exceed the guard's own deadline. */
const HOOK_TIMEOUT_SECONDS = 20;

function createPreCallEntry(scope: Installation['scope']): HookEntry {
  const command = buildPreCallCommand(scope);
  return {
    event: claudeAdapter.events.start,
    command,
    group: { matcher: buildToolMatcher(GUARDED_TOOLS) },
    handler: { type: 'command', command, onFailure: 'block', timeout: HOOK_TIMEOUT_SECONDS },
  };
}

/**
 * Returns the fields that the user may customize: a longer timeout and a status message. Any other key could disable
 * the hook.
 */
const getUserOverrides = ({ timeout, statusMessage }: HookHandler): HookHandler => ({
  timeout: Math.max(Number(timeout) || 0, HOOK_TIMEOUT_SECONDS),
  ...(statusMessage ? { statusMessage } : {}),
});

export function createClaudeHookFile(scope: Installation['scope']): HookFile {
  const command = buildLifecycleCommand(scope);
  const handler = { type: 'command', command, timeout: HOOK_TIMEOUT_SECONDS };
  const lifecycleEntries = createLifecycleEntries(claudeAdapter.events, (isToolEvent) => ({
    command,
    group: isToolEvent ? { matcher: buildToolMatcher(GUARDED_TOOLS) } : {},
    handler,
  }));
  return { preCallEntry: createPreCallEntry(scope), lifecycleEntries, getUserOverrides };
}
