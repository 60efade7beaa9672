// Handles the call-end, prompt and turn-end events. These handlers never block a call.

import type { HookMessages, LifecycleEvent, Turn } from '../model/call.ts';
import type { Watch } from '../store/databases/format.ts';
import { endWatches, resumeWatches, takeEndDumps } from '../store/databases/watch.ts';
import { withMaintainedTimeline } from '../store/maintenance.ts';
import {
  findUnendedStart,
  getFirstUnreportedEntryId,
  recordCallEnd,
  recordCallRun,
  recordNotification,
  recordPrompt,
  recordTurnEnd,
} from '../store/recording/lifecycle.ts';
import { recordUserPrompt } from '../store/session-state.ts';
import type { Timeline } from '../store/timeline/timeline.ts';
import { joinMessages } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { createDatabaseLossMessages, formatUnrestoredDataMessage, listDatabaseLosses } from './databases.ts';
import { createLossMessages, formatTurnEndMessage } from './loss-messages.ts';
import type { Parts } from './parts.ts';

type EventOfKind<Kind> = Extract<LifecycleEvent, { kind: Kind }>;

interface LifecycleContext {
  workspace: Workspace;
  timeline: Timeline;
  parts: Parts;
  /** When the event arrived. */
  time: number;
}

const mergeHookMessages = (messages: readonly HookMessages[]): HookMessages => ({
  agentMessage: joinMessages(...messages.map(({ agentMessage }) => agentMessage)),
  userMessage: joinMessages(...messages.map(({ userMessage }) => userMessage)),
});

function endSessionWatches({ workspace, timeline, parts }: LifecycleContext, { session }: Turn): void {
  endWatches(
    workspace,
    timeline,
    takeEndDumps(workspace, timeline, parts.state, (watch) => watch.conversation === session),
  );
}

function handleCallEnd(
  { workspace, timeline, parts, time }: LifecycleContext,
  event: EventOfKind<'call-end'>,
): HookMessages {
  const { call, durationMs, runsInBackground } = event;
  const start = findUnendedStart(timeline, call);
  if (!start) return {};
  const losses = recordCallEnd(workspace, timeline, call, { time, durationMs, runsInBackground });
  const isWatchEnding = (watch: Watch) => watch.key === start.key && watch.endsWithCall && !runsInBackground;
  const dumps = takeEndDumps(workspace, timeline, parts.state, isWatchEnding, { command: call.subject });
  resumeWatches(timeline, start, call.prompt);
  endWatches(workspace, timeline, dumps);
  const databaseLosses = start.databaseKeys?.length ? listDatabaseLosses(timeline, call.session, start.id) : [];
  return mergeHookMessages([
    ...losses.map((loss) => createLossMessages(workspace, timeline, loss)),
    ...databaseLosses
      .filter(({ callId }) => callId === start.callId)
      .map((loss) => createDatabaseLossMessages(workspace, loss)),
  ]);
}

function handlePrompt(context: LifecycleContext, { turn, text, isFromUser, endedCallId }: EventOfKind<'prompt'>): void {
  const { workspace, timeline } = context;
  if (!isFromUser) return recordNotification(workspace, timeline, turn, endedCallId);
  endSessionWatches(context, turn);
  recordPrompt(workspace, timeline, turn, text);
}

function handleTurnEnd(context: LifecycleContext, { turn }: EventOfKind<'turn-end'>): HookMessages {
  const { workspace, timeline } = context;
  endSessionWatches(context, turn);
  const databaseLosses = listDatabaseLosses(timeline, turn.session, getFirstUnreportedEntryId(timeline, turn.session));
  const losses = recordTurnEnd(workspace, timeline, turn);
  const fileLossMessage = losses.length > 0 ? formatTurnEndMessage(workspace, timeline, losses) : '';
  return {
    userMessage: joinMessages(fileLossMessage, formatUnrestoredDataMessage(workspace, timeline, databaseLosses)),
  };
}

export function handleLifecycleEvent(workspace: Workspace, event: LifecycleEvent, parts: Parts): HookMessages {
  const time = Date.now();
  if (event.kind === 'prompt' && event.isFromUser && event.turn.session) {
    recordUserPrompt(workspace.env, event.turn.session, `${event.turn.prompt} ${event.text.slice(0, 400)}`);
  }
  if (!workspace.config.checkpoints.enabled || event.kind === 'output') return {};
  return withMaintainedTimeline(workspace, parts.state, (timeline) => {
    const context = { workspace, timeline, parts, time };
    if (event.kind === 'call-end') return handleCallEnd(context, event);
    if (event.kind === 'turn-end') return handleTurnEnd(context, event);
    if (event.kind === 'prompt') handlePrompt(context, event);
    else recordCallRun(workspace, timeline, event.call);
    return {};
  });
}
