// Derives the calls, and the span of entries during which each was open, from the timeline's events.

import { MAX_OPEN_MS } from '../timeline/timeline.ts';
import type { CallEndEvent, CallStartEvent, Entry, PromptEvent } from '../timeline/types.ts';

/** A tool call or a restore. */
export interface RecordedCall {
  id: number;
  start: Entry<CallStartEvent>;
  end?: Entry<CallEndEvent>;
  /** The prompt that started the call's turn. */
  turn?: Entry<PromptEvent>;
  /** The entry at which the user granted permission. */
  runEntryId?: number;
  /** The last entry whose snapshot can show the call's changes. Infinite while the call is open. */
  lastEntryId: number;
  /** The same for a command that the call left running. 0 if it left none. */
  lastBackgroundEntryId: number;
  dumpEntryIds: number[];
}

/** More calls than an agent runs in parallel. Beyond this, the oldest call without an end event expires. */
const MAX_UNENDED_CALLS = 32;

/** Clients move a longer command to the background, so a call with no end event has stopped running by then. */
export const MAX_RUN_MS = 600_000;

/** A call that ran this long after it was proposed has waited for permission. */
const MIN_WAIT_MS = 2000;

/** The end's hook starts after the call has ended, so the run began earlier than its duration suggests. */
const END_HOOK_DELAY_MS = 1000;

/** Returns the time at which the call began to run, if it first waited for permission. */
export function getDelayedRunTime({ start, end }: Pick<RecordedCall, 'start' | 'end'>): number | undefined {
  if (end?.durationMs === undefined) return undefined;
  const runTime = end.time - end.durationMs;
  return runTime - start.time > MIN_WAIT_MS ? runTime - END_HOOK_DELAY_MS : undefined;
}

export const mayStillRun = ({ start, lastEntryId }: RecordedCall): boolean =>
  lastEntryId === Number.POSITIVE_INFINITY && Date.now() - start.time < MAX_RUN_MS;

export const isOpen = ({ lastEntryId, lastBackgroundEntryId }: RecordedCall): boolean =>
  Math.max(lastEntryId, lastBackgroundEntryId) === Number.POSITIVE_INFINITY;

/** True if `entry` shows that `call`, which never gets an end event, is over. */
function expiresCall(entry: Entry, { start }: RecordedCall): boolean {
  if (entry.time - start.time > MAX_OPEN_MS) return true;
  // A subagent's call outlives the main thread's turn.
  if (entry.session !== start.session || start.isSubagent) return false;
  if (entry.kind === 'prompt' || entry.kind === 'turn-end') return true;
  // If the client reports no ends, the start of a program is the best sign that the previous call is over.
  return entry.kind === 'call-start' && !entry.expectsEnd && entry.intent.isOpaque === true;
}

/** Returns the calls of `entries`, oldest first. */
export function listCalls(entries: readonly Entry[]): RecordedCall[] {
  const calls = new Map<number | undefined, RecordedCall>();
  const turns = new Map<string | undefined, Entry<PromptEvent>>();
  const endedIds = new Set(entries.map((entry) => entry.kind === 'call-end' && entry.callId));
  const unendedCalls = new Set<RecordedCall>();
  for (const entry of entries) {
    for (const call of unendedCalls) {
      if (unendedCalls.size <= MAX_UNENDED_CALLS && !expiresCall(entry, call)) continue;
      call.lastEntryId = entry.id;
      unendedCalls.delete(call);
    }
    if (entry.kind === 'prompt') turns.set(entry.session, entry);
    if (entry.kind === 'call-start') {
      const call: RecordedCall = {
        id: entry.callId,
        start: entry,
        turn: turns.get(entry.session),
        lastEntryId: Number.POSITIVE_INFINITY,
        lastBackgroundEntryId: 0,
        dumpEntryIds: [],
      };
      calls.set(call.id, call);
      if (!endedIds.has(call.id)) unendedCalls.add(call);
    }
    const call = 'callId' in entry ? calls.get(entry.callId) : undefined;
    if (!call) continue;
    if (entry.kind === 'call-run') call.runEntryId = entry.id;
    if (entry.kind === 'dump') call.dumpEntryIds.push(entry.id);
    if (entry.kind === 'notification' && call.end) call.lastBackgroundEntryId = entry.id;
    if (entry.kind === 'call-end') {
      call.end = entry;
      call.lastEntryId = entry.id;
      if (entry.runsInBackground) call.lastBackgroundEntryId = Number.POSITIVE_INFINITY;
    }
  }
  return [...calls.values()];
}
