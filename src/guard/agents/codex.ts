import { createAgentAdapter } from './adapter.ts';
import { createHookConfiguration } from './hook-configuration.ts';
import {
  createHookReply,
  createRejectingFormatter,
  extractOutputText,
  formatClaudeMessages,
  getNonEmptyString,
} from './protocol.ts';

export const codexAdapter = createAgentAdapter({
  id: 'codex',
  events: { start: 'PreToolUse', end: 'PostToolUse', prompt: 'UserPromptSubmit', turnEnd: 'Stop' },
  tools: [
    ['shell', 'Bash', 'command'],
    ['patch', 'apply_patch', 'command'],
  ],
  mcpToolPattern: /^mcp__(.*?)__(.*)/s,
  formatMcpToolName: (server, tool) => `mcp__${server}__${tool}`,
  parseTurnFields: (event) => ({ prompt: getNonEmptyString(event.turn_id) }),
  // A patch inside a shell command triggers a second event, whose parent id is the id of that command.
  parseCallFields: (event) => ({ id: getNonEmptyString(event.parent_tool_use_id ?? event.tool_use_id) }),
  formatDecision({ verdict, text, userMessage }) {
    const [output] = verdict === 'pass' ? formatClaudeMessages({ agentMessage: text, userMessage }, 'PreToolUse') : [];
    return createHookReply({ verdict, text }, output);
  },
  parseOutput: (event) => ({ content: extractOutputText(event.tool_response), canBeReplaced: true }),
  formatMessages: createRejectingFormatter('block'),
  hookConfiguration: createHookConfiguration({
    projectFiles: '.codex/hooks.json .codex/config.toml',
    userFiles: ['CODEX_HOME', '.codex', 'config.toml'],
    guardDirectory: '.codex',
    disablePattern: /^[^#\n]*\b(codex_)?hooks["']?\s*=\s*false/gm,
    trustPattern: /^\[(hooks\.state|projects)\..*(\n+\w.*)*/gm,
    // Codex trusts an entry by its index, and ignores a file with an unknown top-level key.
    getDependencies: (file, index) => [index, Object.keys(file).filter((key) => key !== 'description')],
  }),
});
