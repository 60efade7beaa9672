// The life cycle of a database in the store.
//
// A dump before a call begins a watch. The next dump ends it, and the difference is appended to the timeline under a
// call's id. That dump comes at the end of a call that is seen to write, and otherwise before the next such call or at
// the turn's end.

import type { DatabaseAddress } from '../../model/database-address.ts';
import { getAddressKey, isSameAddress } from '../../model/database-address.ts';
import { LIMITS } from '../../util/limits.ts';
import { getMonotonicTimeMs } from '../../util/system.ts';
import { truncateText } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { History, HistoryItem } from '../attribution/history.ts';
import { createScope } from '../snapshot/scope.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { CallStartEvent, Entry } from '../timeline/types.ts';
import type { DumpRequest } from './before-call.ts';
import type { LoadDumper, TakenDump } from './dump.ts';
import { findKnownDatabase, saveKnownDatabase, storeDump } from './dump.ts';
import type { DatabaseChange, DumpFailure, KnownDatabase, Watch } from './format.ts';
import { listDataLosses } from './loss.ts';

const MAX_COMMANDS = 20;

const NOT_DUMPED: DumpFailure = { kind: 'store', reason: 'checkpoints of databases are off' };

/** A later change of the same database under the same id replaces this one. */
export function appendDatabaseChange(
  timeline: Timeline,
  callId: number,
  session: string | undefined,
  change: DatabaseChange,
): void {
  const entryId = timeline.appendEntry({ kind: 'dump', callId, session });
  timeline.appendChanges(entryId, [{ kind: 'database', path: getAddressKey(change.address), change }]);
}

/** Returns what the item changed in each database. */
export function listDatabaseChanges(history: History, { call }: HistoryItem): DatabaseChange[] {
  const changes = (call?.dumpEntryIds ?? []).flatMap((entryId) => history.listChangesBetween(entryId, entryId));
  const latestChanges = new Map(
    changes.flatMap((row) => (row.kind === 'database' ? [[row.path, row.change] as const] : [])),
  );
  return [...latestChanges.values()].filter(({ before, after }) => before.digest !== after.digest);
}

/** Appends the difference between the watch's first dump and the last one. */
function recordWatchResult(timeline: Timeline, known: KnownDatabase): void {
  const { address, watch, last: after } = known;
  if (!watch?.before.hash) return;
  const { id: callId, before, agent, conversation: session, isSaved } = watch;
  const callEntries = timeline.listCallEntries(callId);
  if (before.digest === after.digest && !callEntries.some(({ kind }) => kind === 'dump')) return;
  if (callEntries.length === 0) {
    // The programs between two dumps share one id.
    const intent = { scope: createScope({}), targets: [], expectedHashes: {}, movedPaths: [] };
    const command = truncateText(watch.commands.join('; '), 500);
    timeline.appendEntry(
      { kind: 'call-start', callId, session, agent, command, intent, skippedPaths: [], savedRefs: [] },
      before.time,
    );
    timeline.appendEntry({ kind: 'call-end', callId, session, skippedPaths: [] });
  }
  const isLoss = !isSaved && listDataLosses(before, after).length > 0;
  appendDatabaseChange(timeline, callId, session, { address, before, after, isSaved, isLoss });
  if (after.digest && after.digest !== before.digest) known.unfinished = undefined;
}

/** Stores `dumps` and ends their watches, except those for which `shouldContinue` is true. */
export function endWatches(
  workspace: Workspace,
  timeline: Timeline,
  dumps: readonly TakenDump[],
  shouldContinue?: (watch: Watch) => boolean,
): void {
  for (const taken of dumps) {
    timeline.runTransaction(() => {
      const known = storeDump(workspace, timeline, taken);
      recordWatchResult(timeline, known);
      if (known.watch && !shouldContinue?.(known.watch)) known.watch = undefined;
      saveKnownDatabase(timeline, known);
    });
  }
}

/** Takes the dumps that end the watches which `isDue` selects. Call this outside a transaction. */
export function takeEndDumps(
  workspace: Workspace,
  timeline: Timeline,
  loadDumper: LoadDumper,
  isDue: (watch: Watch) => boolean,
  { timeoutMs = LIMITS.dumpMs, command = '' } = {},
): TakenDump[] {
  const deadline = getMonotonicTimeMs() + timeoutMs;
  const databases = workspace.config.checkpoints.databases ? [...timeline.listStates('database').values()] : [];
  // Without an earlier dump, there is nothing to compare.
  const dueDatabases = databases.filter(({ watch }) => watch?.before.hash && isDue(watch));
  return dueDatabases.map(({ address }) => loadDumper().takeDump(workspace, timeline, address, deadline, { command }));
}

export interface UnsavedDatabase {
  address: DatabaseAddress;
  trouble: DumpFailure;
}

/** Returns those of `addresses` that this call's dumps have not stored. A database that does not exist needs no dump. */
export function listUnsavedDatabases(
  timeline: Timeline,
  addresses: readonly DatabaseAddress[],
  requests: readonly DumpRequest[],
): UnsavedDatabase[] {
  return addresses.flatMap((address) => {
    const taken = requests.find((request) => isSameAddress(request.address, address))?.taken;
    const trouble = taken ? (taken.failure ?? findKnownDatabase(timeline, address)?.last.trouble) : NOT_DUMPED;
    return trouble ? [{ address, trouble }] : [];
  });
}

/** No dump lies between the programs of a turn, so their changes get one id that names them all. */
function joinWatch(timeline: Timeline, watch: Watch, { key = '', command }: CallStartEvent): void {
  if (!watch.before.hash || watch.endsWithCall || watch.key === key || watch.commands.length >= MAX_COMMANDS) return;
  if (watch.commands.length === 1) watch.id = timeline.allocateId();
  watch.commands.push(truncateText(command, 100));
  watch.key = key;
}

function createWatch(
  timeline: Timeline,
  { last }: KnownDatabase,
  start: Entry<CallStartEvent>,
  prompt: string | undefined,
): Watch {
  const { callId: id, key = '', agent, session: conversation, command } = start;
  const promptEntry = timeline.findLatestEntry('prompt', conversation);
  const turn = promptEntry && { time: promptEntry.time, text: promptEntry.text };
  return {
    id,
    key,
    agent,
    conversation,
    prompt,
    turn,
    commands: [command],
    before: last,
    endsWithCall: false,
    isSaved: false,
  };
}

/** `savedAddresses` are the databases that the guard is about to report as saved. */
export function beginWatches(
  timeline: Timeline,
  start: Entry<CallStartEvent>,
  prompt: string | undefined,
  requests: readonly DumpRequest[],
  savedAddresses: readonly DatabaseAddress[],
): void {
  for (const { address, isWritten } of requests) {
    const known = findKnownDatabase(timeline, address);
    if (!known) continue;
    const isSaved = savedAddresses.some((savedAddress) => isSameAddress(savedAddress, address));
    if (known.watch) joinWatch(timeline, known.watch, start);
    else known.watch = { ...createWatch(timeline, known, start, prompt), endsWithCall: isWritten, isSaved };
    saveKnownDatabase(timeline, known);
  }
}

/** At a call's end. Another call may have ended its watch meanwhile, and its changes since then must be seen too. */
export function resumeWatches(timeline: Timeline, start: Entry<CallStartEvent>, prompt: string | undefined): void {
  for (const addressKey of start.databaseKeys ?? []) {
    timeline.runTransaction(() => {
      const known = timeline.getState('database', addressKey);
      if (!known || known.watch) return;
      saveKnownDatabase(timeline, {
        ...known,
        watch: { ...createWatch(timeline, known, start, prompt), id: timeline.allocateId() },
      });
    });
  }
}
