// Builds an `AgentAdapter` from a client's definition. Every client sends `hook_event_name`, `tool_name` and
// `tool_input`.

import type { Action, Call, HookMessages, LifecycleEvent, ToolOutput, Turn } from '../model/call.ts';
import type { Env } from '../util/env.ts';
import { createInvalidEventError, isGuardError } from '../util/guard-error.ts';
import { resolvePath } from '../util/paths.ts';
import { ignoreErrors } from '../util/system.ts';
import { isRecord } from '../util/text.ts';
import type { AgentAdapter } from './protocol.ts';
import { getNonEmptyString } from './protocol.ts';
import type { ToolInput, ToolTable } from './tools.ts';
import { createToolCall, parseToolActions } from './tools.ts';

export interface AgentDefinition
  extends ToolTable,
    Pick<AgentAdapter, 'id' | 'events' | 'formatDecision' | 'hookConfiguration'> {
  /** Extracts the turn's fields from `event`, other than `cwd` and `session_id`. */
  parseTurnFields(event: ToolInput, env: Env): Partial<Turn>;
  /** Extracts the call's client-specific fields. `directory` is the working directory of a shell command. */
  parseCallFields?(event: ToolInput, input: ToolInput): Partial<Call> & { directory?: unknown };
  /** Extracts the duration and the background flag from the event that ends a call. */
  parseRunFields?(event: ToolInput, input: ToolInput): { durationMs?: unknown; runsInBackground?: unknown };
  /**
   * Returns the output that the model receives from a call that did not end in a failure event. `formatMessages` sends
   * its replacement.
   */
  parseOutput?(event: ToolInput, call: Call): ToolOutput | undefined;
  /** True if the client generated the prompt `text`, rather than the user. */
  isClientPrompt?(text: string): boolean;
  /** Returns the id of the call whose background command the prompt `text` reports as ended. */
  findEndedCallId?(text: string): string | undefined;
  /** Returns the JSON lines that deliver `messages` in reply to the event named `eventName`. */
  formatMessages(messages: HookMessages, eventName: string): object[];
}

function parseTurn(definition: AgentDefinition, event: ToolInput, env: Env): Turn {
  const turnFields = definition.parseTurnFields(event, env);
  return {
    agent: definition.id,
    session: getNonEmptyString(event.session_id),
    ...turnFields,
    cwd: turnFields.cwd ?? getNonEmptyString(event.cwd) ?? process.cwd(),
  };
}

function getCallSubject(actions: readonly Action[], input: ToolInput): string {
  if (actions[0]?.kind === 'shell') return actions[0].text;
  const paths = new Set(actions.flatMap((action) => ('path' in action ? action.path : [])));
  return [...paths].join(' ') || JSON.stringify(input);
}

function parseCall(definition: AgentDefinition, event: ToolInput, env: Env): Call {
  const tool = getNonEmptyString(event.tool_name);
  if (!tool) throw createInvalidEventError('tool_name is missing or not a string');
  // A tool that takes free-form text has a string as its `tool_input`.
  const input = isRecord(event.tool_input) ? event.tool_input : { text: event.tool_input };
  const { directory, ...callFields } = definition.parseCallFields?.(event, input) ?? {};
  const actions = parseToolActions(definition, tool, input, event.mcp_context);
  const turn = parseTurn(definition, event, env);
  const commandDirectory = actions[0]?.kind === 'shell' && getNonEmptyString(directory);
  return {
    ...turn,
    tool,
    subject: getCallSubject(actions, input),
    actions,
    cwd: commandDirectory ? resolvePath(resolvePath('/', turn.cwd), commandDirectory) : turn.cwd,
    id: getNonEmptyString(event.tool_use_id),
    isSubagent: getNonEmptyString(event.agent_id) !== undefined || undefined,
    canAsk: false,
    ...callFields,
  };
}

function parseOutput(
  definition: AgentDefinition,
  event: ToolInput,
  call: Call,
  hasFailed: boolean,
): ToolOutput | undefined {
  if (definition.parseOutput && !hasFailed) return definition.parseOutput(event, call);
  return { content: event.tool_response ?? event.error ?? event.error_message, canBeReplaced: false };
}

function parseLifecycleEvent(definition: AgentDefinition, event: ToolInput, env: Env): LifecycleEvent | undefined {
  const { events } = definition;
  const eventName = String(event.hook_event_name);
  if (eventName === events.turnEnd) return { kind: 'turn-end', turn: parseTurn(definition, event, env) };
  if (eventName === events.prompt) {
    const text = getNonEmptyString(event.prompt) ?? '';
    return {
      kind: 'prompt',
      turn: parseTurn(definition, event, env),
      text,
      isFromUser: !definition.isClientPrompt?.(text),
      endedCallId: definition.findEndedCallId?.(text),
    };
  }
  if (eventName !== events.end && eventName !== events.failure) return undefined;
  const { durationMs, runsInBackground } =
    definition.parseRunFields?.(event, isRecord(event.tool_input) ? event.tool_input : {}) ?? {};
  const hasFailed = eventName === events.failure;
  const call = parseCall(definition, event, env);
  return {
    kind: 'call-end',
    call,
    output: parseOutput(definition, event, call, hasFailed),
    durationMs: typeof durationMs === 'number' ? durationMs : undefined,
    runsInBackground: Boolean(runsInBackground) && !hasFailed,
    hasFailed,
  };
}

function createToolEvent(definition: AgentDefinition, eventName: string, action: Action, cwd: string): ToolInput {
  const [tool, input] = createToolCall(definition, action);
  return { hook_event_name: eventName, cwd, tool_name: tool, tool_input: input };
}

/** Returns the client's name for `lifecycleEvent`. */
function getEventName({ events }: AgentDefinition, lifecycleEvent: LifecycleEvent): string {
  if (lifecycleEvent.kind === 'prompt') return events.prompt;
  if (lifecycleEvent.kind === 'turn-end') return events.turnEnd;
  return lifecycleEvent.kind === 'call-end' && lifecycleEvent.hasFailed && events.failure ? events.failure : events.end;
}

export const createAgentAdapter = (definition: AgentDefinition): AgentAdapter => ({
  id: definition.id,
  events: definition.events,
  hookConfiguration: definition.hookConfiguration,
  parseCall: (event, env) => parseCall(definition, event, env),
  formatDecision: definition.formatDecision,
  parseLifecycleEvent: (event, env) => ignoreErrors(isGuardError, () => parseLifecycleEvent(definition, event, env)),
  formatLifecycleReply(lifecycleEvent, { agentMessage, userMessage, replacement }) {
    const messages = {
      userMessage,
      replacement,
      agentMessage: lifecycleEvent.kind === 'call-end' ? agentMessage : undefined,
    };
    const lines = definition.formatMessages(messages, getEventName(definition, lifecycleEvent));
    return { status: 0, stdout: lines.map((line) => JSON.stringify(line)).join('\n') };
  },
  // These events have no permission mode, so rules at level `ask` block too.
  createPreCallEvent: (action, cwd) => createToolEvent(definition, definition.events.start, action, cwd),
  createPostCallEvent: (action, cwd) => createToolEvent(definition, definition.events.end, action, cwd),
});
