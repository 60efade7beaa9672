// Records a call's start: takes its checkpoint, and decides whether that allows the call to pass.

import { formatDisplayPath } from '../../impact/path-format.ts';
import type { Analysis } from '../../model/analysis.ts';
import type { Call } from '../../model/call.ts';
import { getAddressKey } from '../../model/database-address.ts';
import { LIMITS } from '../../util/limits.ts';
import { truncateText } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isFileChange } from '../attribution/attribute.ts';
import type { RecordedCall } from '../attribution/calls.ts';
import type { DumpRequest } from '../databases/before-call.ts';
import { findKnownDatabase } from '../databases/dump.ts';
import type { UnsavedDatabase } from '../databases/watch.ts';
import { beginWatches, endWatches, listUnsavedDatabases } from '../databases/watch.ts';
import { getCallKey } from '../location.ts';
import type { Candidate } from '../snapshot/candidates.ts';
import { isPresent, isUncommitted, toFileVersion } from '../snapshot/file-version.ts';
import { isTarget, mergeScopes } from '../snapshot/scope.ts';
import { listUnitPaths } from '../snapshot/sqlite-files.ts';
import type { SkippedPath, SkippedPaths } from '../timeline/skipped-paths.ts';
import { groupSkippedPaths } from '../timeline/skipped-paths.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { CallStartEvent, Entry, FileChange, Intent } from '../timeline/types.ts';
import type { BackupRequirement, SavedRefs } from './backup.ts';
import {
  checkOwnWork,
  findFilesWithoutCopy,
  findUnsavedUserFiles,
  listDestroyedFiles,
  saveRefsAtRisk,
} from './backup.ts';
import { createCommandCaption } from './caption.ts';
import { getIntent } from './intent.ts';
import type { RecordedSnapshot } from './record.ts';
import { appendInspection, getCallScopes, withSnapshot } from './record.ts';

export interface CheckpointRequest {
  call: Call;
  analysis: Analysis;
  requirements: BackupRequirement[];
  /** True if the call passes even if it destroys the only copy of a file. */
  canLoseUnsavedFiles: boolean;
  /** The database dumps, which were taken before the store was opened. */
  dumpRequests: DumpRequest[];
  canRestoreDatabase: boolean;
}

export type CheckpointResult =
  /** Some of the required work is the user's. */
  | { outcome: 'not-own' }
  | { outcome: 'not-saved'; skippedPaths: SkippedPaths }
  | { outcome: 'database-not-saved'; unsavedDatabase: UnsavedDatabase }
  /** The call would destroy these files of the user's, which have no copy. */
  | { outcome: 'no-copy'; unsavedFiles: SkippedPaths }
  | {
      outcome: 'recorded';
      callId: number;
      unsavedFiles: SkippedPaths;
      /** The uncommitted work that has no copy. */
      skippedPaths: SkippedPaths;
      /** True if the call names one of `skippedPaths`. */
      hasSkippedTarget: boolean;
      /** True if the user may have contributed to what was saved. */
      isUnconfirmed: boolean;
      unsavedDatabases: UnsavedDatabase[];
      /** False if nothing was required, or only databases that do not exist. */
      hasSavedWork: boolean;
    };

export const toSavedChange = ({ path, state }: Candidate): FileChange => ({
  kind: 'saved',
  path,
  worktree: state.worktree,
  before: toFileVersion(state),
  after: toFileVersion(state),
});

function createCaption(workspace: Workspace, call: Call, { writers }: Analysis): string {
  const [action] = call.actions;
  if (action?.kind === 'shell') return createCommandCaption(call.subject, writers[0]);
  // The arguments of an MCP tool may be anything.
  if (action?.kind === 'mcp') return call.tool;
  return truncateText(`${call.tool} ${formatDisplayPath(workspace, call.subject)}`, 500);
}

/** True if the client reports no prompts, and this call is the first with its prompt id. */
function startsNewTurn(timeline: Timeline, { session, prompt }: Call): boolean {
  if (prompt === undefined || timeline.listEntriesWithKey(prompt).some((entry) => entry.session === session))
    return false;
  const latestPrompt = timeline.findLatestEntry('prompt', session);
  return latestPrompt === undefined || latestPrompt.key !== undefined;
}

function reportsEnds(timeline: Timeline, session: string | undefined): boolean {
  const latestPrompt = timeline.findLatestEntry('prompt', session);
  if (latestPrompt && !latestPrompt.isInferred) return true;
  return timeline.findLatestEntry('call-end', session) !== undefined;
}

/**
 * Returns the start that another hook has recorded for the same call, as when a project's and the user's guard both run.
 * Without an id, a repeat of the command looks the same, and is recognized by the changes that the first one made.
 */
function findDuplicateStart(timeline: Timeline, call: Call, openCalls: readonly RecordedCall[]) {
  const key = getCallKey(call);
  const start = openCalls.findLast((openCall) => openCall.start.key === key && !openCall.end)?.start;
  if (!start || call.id !== undefined) return start;
  return timeline.listChanges(start.id, timeline.getLastEntryId()).some(isFileChange) ? undefined : start;
}

function appendCallStart(
  workspace: Workspace,
  timeline: Timeline,
  { call, analysis, dumpRequests, canRestoreDatabase }: CheckpointRequest,
  details: Pick<CallStartEvent, 'intent' | 'skippedPaths' | 'savedRefs'>,
): Entry<CallStartEvent> {
  const event = {
    kind: 'call-start' as const,
    callId: timeline.allocateId(),
    key: getCallKey(call),
    session: call.session,
    agent: call.agent,
    command: createCaption(workspace, call, analysis),
    cwd: workspace.cwd,
    expectsEnd: reportsEnds(timeline, call.session),
    isSubagent: call.isSubagent,
    canRestoreDatabase,
    databaseKeys: dumpRequests.map(({ address }) => getAddressKey(address)),
    ...details,
  };
  const time = Date.now();
  return { ...event, time, id: timeline.appendEntry(event, time) };
}

/** Returns the parts of the requirements that are not durably stored. */
function findUnmetRequirements(
  workspace: Workspace,
  timeline: Timeline,
  { requirements }: CheckpointRequest,
  snapshot: RecordedSnapshot,
  { savedFiles, savedRefs }: { savedFiles: Candidate[]; savedRefs: SavedRefs },
): SkippedPath[] {
  if (requirements.length === 0) return [];
  // A required path that is no file, such as a repository inside a directory, has no copy either.
  const nonFiles = requirements
    .flatMap(({ impact }) => impact.files)
    .filter((path) => !isPresent(snapshot.files.get(path)?.state ?? { mode: 0 }))
    .map((path): SkippedPath => ({ path, reason: 'unreadable' }));
  const failures = [...findFilesWithoutCopy(timeline, savedFiles), ...nonFiles, ...savedRefs.failures];
  if (failures.length > 0) return failures;
  if (timeline.writeError) return [{ path: workspace.project, reason: 'unwritable' }];
  const hashes = [...savedFiles.map(({ state }) => state.hash), ...savedRefs.packs.map(({ hash }) => hash)];
  return timeline.blobs.flushBlobs(hashes, LIMITS.saveMs) ? [] : [{ path: workspace.project, reason: 'late' }];
}

function evaluateSnapshot(
  workspace: Workspace,
  timeline: Timeline,
  request: CheckpointRequest,
  snapshot: RecordedSnapshot,
  { intent, requiredPaths }: { intent: Intent; requiredPaths: string[] },
): CheckpointResult {
  const { call, analysis, requirements, dumpRequests } = request;
  const ownWork = checkOwnWork(timeline, requirements, call.session);
  if (ownWork === 'not-own') return { outcome: 'not-own' };

  const takenDumps = dumpRequests.flatMap(({ taken }) => taken ?? []);
  endWatches(workspace, timeline, takenDumps);
  const requiredDatabases = requirements.flatMap(({ impact }) => impact.databases ?? []);
  const [unsavedDatabase] = listUnsavedDatabases(timeline, requiredDatabases, dumpRequests);
  if (unsavedDatabase) return { outcome: 'database-not-saved', unsavedDatabase };

  const savedFiles = requiredPaths.flatMap((path) => snapshot.files.get(path) ?? []);
  const savedRefs = saveRefsAtRisk(workspace, timeline, analysis);
  const unmetRequirements = findUnmetRequirements(workspace, timeline, request, snapshot, { savedFiles, savedRefs });
  if (unmetRequirements.length > 0) return { outcome: 'not-saved', skippedPaths: groupSkippedPaths(unmetRequirements) };

  const destroyedFiles = listDestroyedFiles(workspace, analysis, snapshot);
  const unsavedFiles = groupSkippedPaths(
    findUnsavedUserFiles(timeline, analysis, call.session, snapshot, destroyedFiles),
  );
  if (unsavedFiles.length > 0 && !request.canLoseUnsavedFiles) return { outcome: 'no-copy', unsavedFiles };
  const destroyedHashes = destroyedFiles.map(({ state }) => (state.skipReason ? undefined : state.hash));
  timeline.blobs.flushBlobs(destroyedHashes, LIMITS.checkpointMs);

  const start =
    findDuplicateStart(timeline, call, snapshot.openCalls) ??
    appendCallStart(workspace, timeline, request, {
      intent: { ...intent, scope: { ...intent.scope, worktrees: snapshot.listScannedRoots(intent.scope.worktrees) } },
      skippedPaths: groupSkippedPaths(snapshot.skippedPaths),
      savedRefs: savedRefs.refs,
    });
  timeline.appendChanges(start.id, [...savedFiles.map(toSavedChange), ...savedRefs.packs]);
  beginWatches(timeline, start, call.prompt, dumpRequests, requiredDatabases);

  const skippedWork = snapshot.skippedPaths.filter(({ isLowPriority }) => !isLowPriority);
  const isSkippedTarget = ({ path, state }: Candidate) =>
    state.skipReason && isUncommitted(state) && isTarget(intent, path);
  const dumpedAddresses = takenDumps.map(({ address }) => address);
  return {
    outcome: 'recorded',
    callId: start.callId,
    unsavedFiles,
    skippedPaths: groupSkippedPaths(
      timeline.writeError ? [{ path: workspace.project, reason: 'unwritable' }] : skippedWork,
    ),
    hasSkippedTarget: !timeline.writeError && snapshot.files.values().some(isSkippedTarget),
    isUnconfirmed: ownWork === 'unconfirmed',
    unsavedDatabases: listUnsavedDatabases(timeline, dumpedAddresses, dumpRequests),
    hasSavedWork: requirements.some(
      ({ impact }) => impact.databases?.some((address) => findKnownDatabase(timeline, address)?.last.hash) ?? true,
    ),
  };
}

/** Takes the checkpoint, and records the call's start if the request is met. `workspace` is the disk as it is now. */
export function recordCallStart(
  workspace: Workspace,
  timeline: Timeline,
  request: CheckpointRequest,
): CheckpointResult {
  const { call, analysis, requirements } = request;
  const intent = getIntent(workspace, call, analysis);
  const requiredFiles = requirements.flatMap(({ impact }) => impact.files);
  const requiredPaths = [...new Set(requiredFiles.flatMap((path) => listUnitPaths(path)))];
  const getScope = (openCalls: RecordedCall[]) => {
    const expiringCalls = openCalls.filter(
      ({ start }) => start.session === call.session && startsNewTurn(timeline, call),
    );
    return mergeScopes([intent.scope, ...getCallScopes(expiringCalls)]);
  };
  return withSnapshot(workspace, timeline, { getScope, requiredPaths, precedesChange: true }, (snapshot) => {
    appendInspection(workspace, timeline, snapshot);
    if (startsNewTurn(timeline, call)) {
      timeline.appendEntry({ kind: 'prompt', session: call.session, key: call.prompt, text: '', isInferred: true });
    }
    return evaluateSnapshot(workspace, timeline, request, snapshot, { intent, requiredPaths });
  });
}
