// Takes a snapshot and appends it to the timeline. Every hook and command records through these functions.

import { LIMITS } from '../../util/limits.ts';
import { containsPath } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import { Workspace } from '../../workspace/workspace.ts';
import { isFileChange, isGitChange } from '../attribution/attribute.ts';
import type { RecordedCall } from '../attribution/calls.ts';
import { isOpen, listCalls, mayStillRun } from '../attribution/calls.ts';
import { detectLosses } from '../attribution/losses.ts';
import { isModification, isPresent } from '../snapshot/file-version.ts';
import { createScope, mergeScopes } from '../snapshot/scope.ts';
import type { Snapshot, SnapshotOptions } from '../snapshot/snapshot.ts';
import { takeSnapshot } from '../snapshot/snapshot.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Change, Scope, TimelineEvent } from '../timeline/types.ts';

export interface RecordedSnapshot extends Snapshot {
  /** The calls that were open, or had a background command running, when the snapshot was taken. */
  openCalls: RecordedCall[];
}

export const listOpenCalls = (timeline: Timeline): RecordedCall[] =>
  listCalls(timeline.listOpenCallEntries()).filter(isOpen);

export const getCallScopes = (calls: readonly RecordedCall[]): Scope[] => calls.map(({ start }) => start.intent.scope);

/** Returns a workspace that has cached nothing yet. */
export const reloadWorkspace = (workspace: Workspace): Workspace =>
  new Workspace(workspace.installation, workspace.env, workspace);

/** If a running program has changed a clean file that `scope` names, only a scan shows the file's previous version. */
function addRunningWorktrees(scope: Scope, openCalls: readonly RecordedCall[]): Scope {
  const runningPrograms = openCalls.filter((call) => call.start.intent.isOpaque && mayStillRun(call));
  const worktrees = getCallScopes(runningPrograms)
    .flatMap((callScope) => callScope.worktrees)
    .filter((root) => scope.files.some((path) => containsPath(root, path)));
  return mergeScopes([scope, createScope({ worktrees })]);
}

/**
 * Takes a snapshot, and runs `callback` on it in a transaction. The snapshot is taken without the lock, so that one
 * project does not delay another, and again under the lock if this project's timeline has grown meanwhile.
 */
export function withSnapshot<T>(
  workspace: Workspace,
  timeline: Timeline,
  options: SnapshotOptions & { getScope(openCalls: RecordedCall[]): Scope },
  callback: (snapshot: RecordedSnapshot) => T,
): T {
  const observe = (currentWorkspace: Workspace): RecordedSnapshot => {
    const openCalls = listOpenCalls(timeline);
    const scope = addRunningWorktrees(options.getScope(openCalls), openCalls);
    return { ...takeSnapshot(currentWorkspace, timeline, scope, getCallScopes(openCalls), options), openCalls };
  };
  const lastEntryId = timeline.getLastEntryId();
  const unlockedSnapshot = observe(workspace);
  return timeline.runTransaction(() => {
    const snapshot = timeline.getLastEntryId() === lastEntryId ? unlockedSnapshot : observe(reloadWorkspace(workspace));
    snapshot.updateStates();
    return callback(snapshot);
  });
}

/** True if an undo could restore something from `change`. */
function replacesContent(change: Change): boolean {
  if (isFileChange(change)) return isPresent(change.before) && isModification(change);
  return isGitChange(change) && change.before !== undefined && ['branch', 'stash', 'head'].includes(change.kind);
}

interface AppendOptions {
  time?: number;
  /** Returns true if a call is certain to be attributed `change`, which then needs no id of its own. */
  isAttributedToCall?(change: Change): boolean;
}

/** Appends `event` with the snapshot's changes and their losses. Returns the entry's id. */
export function appendSnapshot(
  workspace: Workspace,
  timeline: Timeline,
  { changes, openCalls }: RecordedSnapshot,
  event: TimelineEvent,
  { time, isAttributedToCall }: AppendOptions = {},
): number {
  const needsId = changes.some((change) => replacesContent(change) && !isAttributedToCall?.(change));
  const entryId = timeline.appendEntry(event, time, needsId ? timeline.allocateId() : undefined);
  timeline.appendChanges(entryId, changes);
  // A call that has expired can still report its end.
  if (openCalls.length === 0 && event.kind !== 'call-end') return entryId;
  const annotations = detectLosses(workspace, timeline, entryId, changes);
  timeline.appendChanges(entryId, annotations);
  const lostHashes = annotations.map(({ hash }) => hash);
  ignoreSystemErrors(() => timeline.blobs.flushBlobs(lostHashes, LIMITS.checkpointMs));
  return entryId;
}

/** Appends a snapshot that no event triggered, unless nothing has changed. */
export function appendInspection(workspace: Workspace, timeline: Timeline, snapshot: RecordedSnapshot): void {
  if (snapshot.changes.length > 0) appendSnapshot(workspace, timeline, snapshot, { kind: 'inspection' });
}
