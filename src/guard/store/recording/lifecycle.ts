// Records the events after a call's start, and finds the losses to announce at each.

import type { Call, Turn } from '../../model/call.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { RecordedCall } from '../attribution/calls.ts';
import { getDelayedRunTime } from '../attribution/calls.ts';
import { History } from '../attribution/history.ts';
import type { Loss } from '../attribution/losses.ts';
import { filterOpenLosses, listAgentCalls, listLosses } from '../attribution/losses.ts';
import { getCallKey } from '../location.ts';
import { createScope, mergeScopes } from '../snapshot/scope.ts';
import { groupSkippedPaths } from '../timeline/skipped-paths.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Annotation, CallStartEvent, Entry, FileChange, Scope, TimelineEvent } from '../timeline/types.ts';
import { toSavedChange } from './call-start.ts';
import { createPromptCaption } from './caption.ts';
import { appendSnapshot, getCallScopes, withSnapshot } from './record.ts';

/** Returns the latest start with the call key `key`. */
const findStart = (timeline: Timeline, key: string): Entry<CallStartEvent> | undefined =>
  timeline.listEntriesWithKey(key).findLast((entry) => entry.kind === 'call-start');

/** Returns undefined if the call has no start, or if another hook has already recorded its end. */
export function findUnendedStart(timeline: Timeline, call: Call): Entry<CallStartEvent> | undefined {
  const start = findStart(timeline, getCallKey(call));
  const hasEnded = start && timeline.listCallEntries(start.callId).some(({ kind }) => kind === 'call-end');
  return hasEnded ? undefined : start;
}

const listLossAnnotations = (timeline: Timeline, firstEntryId: number) =>
  timeline.listChangesOfKind<Annotation>('loss').filter(({ entryId }) => entryId >= firstEntryId);

/** Returns the open losses since the entry `firstEntryId` that `shouldAnnounce` accepts. */
function findOpenLosses(
  workspace: Workspace,
  timeline: Timeline,
  firstEntryId: number,
  shouldAnnounce: (loss: Loss) => boolean,
): Loss[] {
  if (listLossAnnotations(timeline, firstEntryId).length === 0) return [];
  const history = new History(timeline);
  return filterOpenLosses(workspace, history, listLosses(workspace, history, firstEntryId).filter(shouldAnnounce));
}

/** The events that show an agent at work, and the one that ends its turn. */
const TURN_EVENT_KINDS: readonly Entry['kind'][] = ['prompt', 'notification', 'call-start', 'turn-end'];

/** False if the snapshot of `entry` shows changes from between two turns. A notification starts a turn about them. */
function isDuringTurn(entries: readonly Entry[], entry: Entry, session: string | undefined): boolean {
  if (entry.kind === 'notification' && entry.session === session) return true;
  const previousEvent = entries.findLast(
    (other) => other.id < entry.id && other.session === session && TURN_EVENT_KINDS.includes(other.kind),
  );
  return previousEvent?.kind !== 'turn-end';
}

/** True if a background command of `session` may have caused the loss during a turn. */
const isBackgroundLossInTurn = (timeline: Timeline, { item, attribution }: Loss, session: string | undefined) =>
  attribution.backgroundCalls.some(({ start }) => start.session === session) &&
  isDuringTurn(timeline.listEntries(), item.entry, session);

export interface CallEndDetails {
  time: number;
  durationMs?: number;
  runsInBackground?: boolean;
}

/** Returns the losses of the call, of a restore that it ran, and of the session's background commands. */
export function recordCallEnd(
  workspace: Workspace,
  timeline: Timeline,
  call: Call,
  { time, durationMs, runsInBackground }: CallEndDetails,
): Loss[] {
  const start = findUnendedStart(timeline, call);
  if (!start) return [];
  const { callId, session, intent } = start;
  // Background losses up to these entries have been announced.
  const lastAnnouncedId = Math.max(
    ...(['call-end', 'turn-end'] as const).map((kind) => timeline.findLatestEntry(kind, session)?.id ?? 0),
  );
  const isRecorded = withSnapshot(workspace, timeline, { getScope: () => intent.scope }, (snapshot) => {
    const isDuplicate = !findUnendedStart(timeline, call);
    const event = {
      kind: 'call-end' as const,
      callId,
      session,
      durationMs,
      runsInBackground: runsInBackground || intent.runsInBackground,
      // A file with no copy concerns the next call, but a worktree that git did not list may hide this call's changes.
      skippedPaths: groupSkippedPaths(
        snapshot.skippedPaths.filter(({ reason }) => reason === 'git' || reason === 'unpacked'),
      ),
    };
    const hasWaited = getDelayedRunTime({ start, end: { ...event, id: 0, time } }) !== undefined;
    const options = { time, isAttributedToCall: () => !hasWaited && !isDuplicate };
    appendSnapshot(workspace, timeline, snapshot, isDuplicate ? { kind: 'inspection' } : event, options);
    return !isDuplicate;
  });
  if (!isRecorded) return [];
  return findOpenLosses(workspace, timeline, Math.min(start.id, lastAnnouncedId), (loss) => {
    const { entry, call: lossCall } = loss.item;
    if (!lossCall) return entry.id > lastAnnouncedId && isBackgroundLossInTurn(timeline, loss, session);
    const isRestoreByCall = lossCall.start.restore && entry.session === session && entry.id > start.id;
    return lossCall.id === callId || isRestoreByCall === true;
  });
}

/** The user has granted permission. What has changed while the call waited is not the call's work. */
export function recordCallRun(workspace: Workspace, timeline: Timeline, call: Call): void {
  const start = findUnendedStart(timeline, call);
  if (!start) return;
  const savedChanges = timeline
    .listChanges(start.id)
    .filter((change): change is FileChange & { entryId: number } => change.kind === 'saved');
  const requiredPaths = savedChanges.map(({ path }) => path);
  withSnapshot(
    workspace,
    timeline,
    { getScope: () => start.intent.scope, requiredPaths, precedesChange: true },
    (snapshot) => {
      appendSnapshot(workspace, timeline, snapshot, { kind: 'call-run', callId: start.callId, session: start.session });
      const savedFiles = requiredPaths.flatMap((path) => snapshot.files.get(path) ?? []);
      timeline.appendChanges(start.id, savedFiles.map(toSavedChange));
    },
  );
}

/** Appends `event` after a snapshot of all that the session's open calls and background commands may have changed. */
function recordSessionEvent(
  workspace: Workspace,
  timeline: Timeline,
  event: TimelineEvent,
  extraScope: Partial<Scope> = {},
) {
  const getScope = (openCalls: RecordedCall[]) => {
    const sessionCalls = openCalls.filter(({ start }) => start.session === event.session);
    return mergeScopes([createScope(extraScope), ...getCallScopes(sessionCalls)]);
  };
  withSnapshot(workspace, timeline, { getScope }, (snapshot) => appendSnapshot(workspace, timeline, snapshot, event));
}

export function recordPrompt(workspace: Workspace, timeline: Timeline, { session, prompt }: Turn, text: string): void {
  recordSessionEvent(workspace, timeline, { kind: 'prompt', session, key: prompt, text: createPromptCaption(text) });
}

/** `endedCallKey` identifies the background command whose end the client reports. */
export function recordNotification(workspace: Workspace, timeline: Timeline, turn: Turn, endedCallKey?: string): void {
  const callId = endedCallKey === undefined ? undefined : findStart(timeline, endedCallKey)?.callId;
  recordSessionEvent(workspace, timeline, { kind: 'notification', session: turn.session, key: turn.prompt, callId });
}

/** Returns the first entry that the session's next turn end reports on. */
export const getFirstUnreportedEntryId = (timeline: Timeline, session: string | undefined): number =>
  (timeline.findLatestEntry('turn-end', session)?.id ?? 0) + 1;

/** Returns the session's losses since its previous turn end that are still open. */
export function recordTurnEnd(workspace: Workspace, timeline: Timeline, { session }: Turn): Loss[] {
  const firstEntryId = getFirstUnreportedEntryId(timeline, session);
  const annotations = listLossAnnotations(timeline, firstEntryId);
  const files = annotations.filter(({ name }) => name === undefined).map(({ path }) => path);
  const worktrees = files.length < annotations.length ? [workspace.project] : [];
  recordSessionEvent(workspace, timeline, { kind: 'turn-end', session }, { files, worktrees });
  return findOpenLosses(workspace, timeline, firstEntryId, (loss) => {
    if (!loss.item.call) return isBackgroundLossInTurn(timeline, loss, session);
    return loss.item.entry.session === session && listAgentCalls(loss.attribution).length > 0;
  });
}
