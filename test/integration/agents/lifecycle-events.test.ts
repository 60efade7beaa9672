// Call-end, prompt and turn-end payloads, as captured from the real clients. Cursor's payloads follow its
// documentation.
import { describe, expect, test } from 'vitest';
import { AGENT_ADAPTERS, selectAgentAdapter } from '../../../src/guard/agents/index.ts';
import { getAdapterById } from '../../../src/install/agents.ts';

const COMMON_FIELDS = {
  claude: { session_id: 's', prompt_id: 'p', permission_mode: 'default' },
  codex: { session_id: 's', turn_id: 'p', permission_mode: 'default' },
  gemini: { session_id: 's', timestamp: 'now' },
  copilot: { session_id: 's', timestamp: 'now' },
  opencode: { session_id: 's', prompt_id: 'p' },
  cursor: { conversation_id: 's', generation_id: 'p', cursor_version: '3' },
};

const createPayload = (agentId, eventName, extraFields) => ({
  ...COMMON_FIELDS[agentId],
  cwd: '/repo',
  hook_event_name: eventName,
  ...extraFields,
});
const parseLifecycleEvent = (agentId, eventName, extraFields) =>
  getAdapterById(agentId).parseLifecycleEvent(createPayload(agentId, eventName, extraFields), {});
const createShellFields = (tool, extraFields) => ({ tool_name: tool, tool_input: { command: 'make', ...extraFields } });

describe.each([
  ['claude', 'Bash', ['PostToolUse', 'PostToolUseFailure'], 'UserPromptSubmit', 'Stop'],
  ['codex', 'Bash', ['PostToolUse'], 'UserPromptSubmit', 'Stop'],
  ['gemini', 'run_shell_command', ['AfterTool'], 'BeforeAgent', 'AfterAgent'],
  ['copilot', 'Bash', ['PostToolUse', 'PostToolUseFailure'], 'UserPromptSubmit', 'Stop'],
  ['opencode', 'bash', ['tool.execute.after', 'message.part.updated'], 'chat.message', 'session.idle'],
  ['cursor', 'Shell', ['postToolUse', 'postToolUseFailure'], 'beforeSubmitPrompt', 'stop'],
])('%s', (agentId, tool, callEndEvents, promptEvent, turnEndEvent) => {
  const adapter = getAdapterById(agentId);
  const callFields = { ...createShellFields(tool, { dir_path: 'sub', workdir: 'sub' }), tool_use_id: 'one' };
  const turn = { agent: agentId, cwd: '/repo', session: 's' };

  test('parses the same call from the start and end events', () => {
    const startCall = adapter.parseCall(createPayload(agentId, adapter.events.start, callFields), {});
    for (const eventName of callEndEvents)
      expect(parseLifecycleEvent(agentId, eventName, callFields)).toMatchObject({
        kind: 'call-end',
        call: startCall,
        runsInBackground: false,
      });
  });

  test('parses the prompt and turn-end events', () => {
    expect(parseLifecycleEvent(agentId, promptEvent, { prompt: 'go' })).toMatchObject({
      kind: 'prompt',
      turn,
      text: 'go',
      isFromUser: true,
    });
    expect(parseLifecycleEvent(agentId, turnEndEvent)).toMatchObject({ kind: 'turn-end', turn });
  });

  test('returns undefined for a start event, an unrelated event or a malformed end event', () => {
    const events = [
      [adapter.events.start, callFields],
      ['SessionEnd'],
      [undefined, callFields],
      [callEndEvents[0]],
      [callEndEvents[0], createShellFields(tool, { command: 7 })],
    ];
    expect(events.map(([eventName, extraFields]) => parseLifecycleEvent(agentId, eventName, extraFields))).toEqual(
      events.map(() => undefined),
    );
  });

  test('prints nothing without messages, and sends the agent message only at the end of a call', () => {
    expect(adapter.formatLifecycleReply(parseLifecycleEvent(agentId, callEndEvents[0], callFields), {})).toEqual({
      status: 0,
      stdout: '',
    });
    for (const eventName of [promptEvent, turnEndEvent])
      expect(adapter.formatLifecycleReply(parseLifecycleEvent(agentId, eventName), { agentMessage: 'A' })).toEqual({
        status: 0,
        stdout: '',
      });
  });

  // The OpenCode plugin always passes its agent flag.
  test.skipIf(agentId === 'opencode')('is detected through the Claude Code hook entries', () => {
    for (const eventName of [...callEndEvents, promptEvent, turnEndEvent])
      expect(selectAgentAdapter(['--after'], createPayload(agentId, eventName), {}).id).toBe(agentId);
  });
});

const createHookSpecificReply = (event) => [
  { systemMessage: 'P', hookSpecificOutput: { hookEventName: event, additionalContext: 'A' } },
];
const progressReply = { type: 'progress', message: 'P' };

test.each([
  ['claude', 'PostToolUse', createHookSpecificReply('PostToolUse')],
  ['claude', 'PostToolUseFailure', createHookSpecificReply('PostToolUseFailure')],
  ['claude', 'Stop', [{ systemMessage: 'P' }]],
  ['codex', 'PostToolUse', createHookSpecificReply('PostToolUse')],
  ['codex', 'Stop', [{ systemMessage: 'P' }]],
  ['gemini', 'AfterTool', createHookSpecificReply('AfterTool')],
  ['gemini', 'AfterAgent', [{ systemMessage: 'P' }]],
  ['copilot', 'PostToolUse', [progressReply, { additionalContext: 'A' }]],
  ['copilot', 'Stop', [progressReply]],
  ['opencode', 'tool.execute.after', [{ note: 'A', toast: 'P' }]],
  ['opencode', 'session.idle', [{ toast: 'P' }]],
  ['cursor', 'postToolUse', [{ additional_context: 'A' }]],
  ['cursor', 'stop', []],
])('replies to %s at %s with %j', (agentId, eventName, expectedReplies) => {
  const { status, stdout } = getAdapterById(agentId).formatLifecycleReply(
    parseLifecycleEvent(agentId, eventName, createShellFields('Other')),
    { agentMessage: 'A', userMessage: 'P' },
  );
  expect([status, stdout]).toEqual([0, expectedReplies.map((line) => JSON.stringify(line)).join('\n')]);
});

test.each([
  ['claude', 'PostToolUse', createShellFields('Bash', { run_in_background: true })],
  [
    'claude',
    'PostToolUse',
    { ...createShellFields('Bash'), tool_response: { backgroundTaskId: 'b', timedOutAfterMs: 1000 } },
  ],
  ['claude', 'PostToolUse', createShellFields('Monitor')],
  ['gemini', 'AfterTool', createShellFields('run_shell_command', { is_background: true })],
  ['copilot', 'PostToolUse', createShellFields('Bash', { mode: 'async' })],
])('detects a background command when %s reports %s %j', (agentId, eventName, extraFields) => {
  expect(parseLifecycleEvent(agentId, eventName, extraFields).runsInBackground).toBe(true);
});

test('parses the call duration and system-generated prompts of Claude Code', () => {
  expect(
    parseLifecycleEvent('claude', 'PostToolUse', { ...createShellFields('Bash'), duration_ms: 232 }).durationMs,
  ).toBe(232);
  const prompt = '<task-notification>\n<task-id>b</task-id>\n</task-notification>';
  expect(parseLifecycleEvent('claude', 'UserPromptSubmit', { prompt }).isFromUser).toBe(false);
});

test.each(AGENT_ADAPTERS)('$id yields the same call from its generated start and end events', (adapter) => {
  const action = { kind: 'write', path: 'a', text: 'x\n' };
  expect(adapter.parseLifecycleEvent(adapter.createPostCallEvent(action, '/repo'), {}).call).toEqual(
    adapter.parseCall(adapter.createPreCallEvent(action, '/repo'), {}),
  );
});
