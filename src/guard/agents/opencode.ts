import { createAgentAdapter } from './adapter.ts';
import { createHookConfiguration } from './hook-configuration.ts';
import { parseOffsetRange } from './line-ranges.ts';
import { createHookReply, getNonEmptyString } from './protocol.ts';

/** templates/opencode.js.hbs creates this adapter's events and reads its replies. */
export const opencodeAdapter = createAgentAdapter({
  id: 'opencode',
  events: {
    start: 'tool.execute.before',
    end: 'tool.execute.after',
    failure: 'message.part.updated',
    prompt: 'chat.message',
    turnEnd: 'session.idle',
  },
  tools: [
    ['shell', 'bash', 'command'],
    ['write', 'write', 'filePath content'],
    ['edit', 'edit', 'filePath oldString newString replaceAll?'],
    ['patch', 'apply_patch', 'patchText'],
    ['read', 'read', 'filePath'],
    ['grep', 'grep', 'pattern path? include?'],
  ],
  adjustAction(action, input) {
    if (action.kind !== 'read') return action;
    if (action.pattern) return { ...action, includesSiblings: true };
    return { ...action, lines: parseOffsetRange(input.offset, input.limit) };
  },
  mcpToolPattern: /^(.*?)_(.*)/s,
  formatMcpToolName: (server, tool) => `${server}_${tool}`,
  parseTurnFields: (event) => ({ prompt: getNonEmptyString(event.prompt_id) }),
  parseCallFields: (_, input) => ({ directory: input.workdir }),
  formatDecision: ({ verdict, text }) =>
    createHookReply({ verdict, text }, verdict === 'pass' && text && { note: text }),
  parseOutput: (event) => ({ content: event.tool_response, canBeReplaced: true }),
  formatMessages: ({ agentMessage, userMessage, replacement }) =>
    agentMessage || userMessage || replacement ? [{ note: agentMessage, toast: userMessage, replacement }] : [],
  hookConfiguration: createHookConfiguration({ projectFiles: '.opencode/plugins/haltline.js' }),
});
