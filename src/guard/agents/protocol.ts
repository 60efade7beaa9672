import type { HookConfiguration } from '../config/installation.ts';
import type { Action, Call, HookMessages, LifecycleEvent } from '../model/call.ts';
import type { Decision } from '../model/verdict.ts';
import type { Env } from '../util/env.ts';
import { createInvalidEventError } from '../util/guard-error.ts';
import { isRecord } from '../util/text.ts';

/** The exit status and output of a hook process. */
export interface HookReply {
  status: number;
  stdout?: string;
  stderr?: string;
}

/** A client's names for the events that the guard handles. */
export interface HookEventNames {
  start: string;
  end: string;
  /** Set if the client has a separate event for a failed call. */
  failure?: string;
  prompt: string;
  turnEnd: string;
}

/** Converts between one client's hook protocol and the guard's model. */
export interface AgentAdapter {
  id: string;
  events: HookEventNames;
  /** Throws a `GuardError` if `event` is malformed. */
  parseCall(event: Record<string, unknown>, env: Env): Call;
  formatDecision(decision: Decision): HookReply;
  /** Returns undefined if `event` is malformed or is not a call-end, prompt or turn-end event. */
  parseLifecycleEvent(event: Record<string, unknown>, env: Env): LifecycleEvent | undefined;
  /**
   * The reply's status is always 0. The agent message is sent only at the end of a call, where it causes no extra model
   * request.
   */
  formatLifecycleReply(lifecycleEvent: LifecycleEvent, messages: HookMessages): HookReply;
  /** Creates the event that the client would send before running `action`. */
  createPreCallEvent(action: Action, cwd: string): Record<string, unknown>;
  /** Creates the event that the client would send after running `action`. */
  createPostCallEvent(action: Action, cwd: string): Record<string, unknown>;
  hookConfiguration: HookConfiguration;
}

export const getNonEmptyString = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;

/**
 * Returns a function that reads a string argument from `input`, and throws a `GuardError` if the argument is missing.
 */
export const createFieldReader =
  (tool: string, input: Record<string, unknown>) =>
  (name: string): string => {
    const value = input[name];
    if (typeof value !== 'string')
      throw createInvalidEventError(`the ${tool} call's ${name} is missing or not a string`);
    return value;
  };

/**
 * A block writes its reason to stderr, because some clients ignore a block without one. `output` is serialized to
 * stdout.
 */
export const createHookReply = ({ verdict, text }: Decision, output?: object | '' | false): HookReply => ({
  status: verdict === 'block' ? 2 : 0,
  stdout: output ? JSON.stringify(output) : '',
  stderr: verdict === 'block' ? `${text}\n` : '',
});

/**
 * Formats messages in Claude Code's schema, which Codex and Gemini share. `eventName` must be the event being answered.
 */
export function formatClaudeMessages({ agentMessage, userMessage }: HookMessages, eventName: string): object[] {
  if (!agentMessage && !userMessage) return [];
  const agentOutput = agentMessage ? { hookEventName: eventName, additionalContext: agentMessage } : undefined;
  return [{ systemMessage: userMessage || undefined, hookSpecificOutput: agentOutput }];
}

/** Returns the text of `content`, which may be an array of parts, as in an MCP tool's result. */
export function extractOutputText(content: unknown): string {
  if (typeof content === 'string') return content;
  if (Array.isArray(content)) return content.map(extractOutputText).join('\n');
  if (!isRecord(content)) return '';
  return extractOutputText([
    content.text ?? content.content,
    JSON.stringify(content.structuredContent ?? content.resource),
  ]).trim();
}

/**
 * Creates a message formatter for clients that can replace an output only by rejecting it. The model then receives the
 * `reason` field.
 */
export const createRejectingFormatter =
  (decision: string) =>
  (messages: HookMessages, eventName: string): object[] => {
    const { agentMessage, userMessage, replacement } = messages;
    if (replacement === undefined) return formatClaudeMessages(messages, eventName);
    // The agent message comes first in `reason`: Gemini drops a separate message on a rejection, and Codex truncates a
    // long reason.
    const parts = [agentMessage, 'The call ran and was not blocked. Its output, with credentials hidden:', replacement];
    return [{ decision, reason: parts.filter(Boolean).join('\n'), systemMessage: userMessage }];
  };
