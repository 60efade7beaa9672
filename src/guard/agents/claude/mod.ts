// The adapter for Claude Code's mod. templates/mod.js.hbs creates its events and reads its replies.

import { isGuardError } from '../../util/guard-error.ts';
import { ignoreErrors } from '../../util/system.ts';
import type { AgentAdapter } from '../protocol.ts';
import { claudeAdapter } from './index.ts';

export const claudeModAdapter: AgentAdapter = {
  ...claudeAdapter,
  parseLifecycleEvent(event, env) {
    const call = ignoreErrors(isGuardError, () => claudeAdapter.parseCall(event, env));
    if (!call) return undefined;
    if (event.hook_event_name === 'run') return { kind: 'call-runs', call };
    return { kind: 'output', call, output: { content: event.text, canBeReplaced: true } };
  },
  formatLifecycleReply(_, { replacement, agentMessage, userMessage }) {
    // These keys are the wire format that the generated mod reads.
    return { status: 0, stdout: JSON.stringify({ replacement, toAgent: agentMessage, toPerson: userMessage }) };
  },
};
