// Takes snapshots and dumps without storing anything, for `explain` and `verify`.

import type { Analysis } from '../model/analysis.ts';
import type { Call } from '../model/call.ts';
import type { DatabaseAddress } from '../model/database-address.ts';
import { LIMITS } from '../util/limits.ts';
import { getMonotonicTimeMs } from '../util/system.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { findSpaceProblem } from './databases/dump.ts';
import type { DumpFailure } from './databases/format.ts';
import { takeDump } from './databases/take.ts';
import { findUnsavedUserFiles, listDestroyedFiles } from './recording/backup.ts';
import { getIntent, getSnapshotExtent } from './recording/intent.ts';
import { isUncommitted } from './snapshot/file-version.ts';
import { createScope } from './snapshot/scope.ts';
import { takeSnapshot } from './snapshot/snapshot.ts';
import { withTimeline } from './timeline/open.ts';
import type { SkippedPaths } from './timeline/skipped-paths.ts';
import { groupSkippedPaths } from './timeline/skipped-paths.ts';
import type { Timeline } from './timeline/timeline.ts';

const withTimelineCopy = <T>(workspace: Workspace, callback: (timeline: Timeline) => T): T =>
  withTimeline(workspace, callback, { isDryRun: true });

/** Returns the user's files that the call would destroy without a copy. */
export function simulateCall(workspace: Workspace, call: Call, analysis: Analysis): SkippedPaths {
  if (getSnapshotExtent(call, analysis) === 'nothing') return [];
  return withTimelineCopy(workspace, (timeline) => {
    const scope = { ...getIntent(workspace, call, analysis).scope, worktrees: [] };
    const snapshot = takeSnapshot(workspace, timeline, scope, [], { precedesChange: true });
    const destroyedFiles = listDestroyedFiles(workspace, analysis, snapshot);
    return groupSkippedPaths(findUnsavedUserFiles(timeline, analysis, call.session, snapshot, destroyedFiles));
  });
}

export interface CheckpointCost {
  /** What a first checkpoint would copy and skip. */
  fileCount: number;
  bytes: number;
  skippedPaths: SkippedPaths;
  /** The time for a checkpoint when nothing has changed. */
  durationMs: number;
}

export function simulateCheckpoint(workspace: Workspace): CheckpointCost {
  return withTimelineCopy(workspace, (storedTimeline) => {
    const timeline = storedTimeline.withProject({ id: 0, root: storedTimeline.project.root });
    const scope = createScope({ worktrees: [workspace.project] });
    const { files, skippedPaths, updateStates } = takeSnapshot(workspace, timeline, scope, []);
    updateStates();
    const startTime = getMonotonicTimeMs();
    takeSnapshot(workspace, timeline, scope, []);
    const durationMs = Math.ceil(getMonotonicTimeMs() - startTime);
    const copiedFiles = [...files.values().map(({ state }) => state)].filter(
      (state) =>
        isUncommitted(state) && (state.hash !== undefined || (state.skipReason === 'full' && !state.isLowPriority)),
    );
    const bytes = copiedFiles.reduce((total, { size = 0 }) => total + size, 0);
    return { fileCount: copiedFiles.length, bytes, skippedPaths: groupSkippedPaths(skippedPaths), durationMs };
  });
}

const NOT_CREATED: DumpFailure = { kind: 'down', reason: 'it does not exist yet' };

/** Returns the size of a database's dump and the time to take it, or why there would be none. */
export function simulateDump(
  workspace: Workspace,
  address: DatabaseAddress,
): { bytes: number; milliseconds: number } | { failure: DumpFailure } {
  return withTimelineCopy(workspace, (timeline) => {
    const emptyTimeline = timeline.withProject({ id: 0, root: timeline.project.root });
    const startTime = getMonotonicTimeMs();
    const { dump, copy } = takeDump(workspace, emptyTimeline, address, startTime + LIMITS.dumpMs);
    const milliseconds = Math.ceil(getMonotonicTimeMs() - startTime);
    if (!copy) return { failure: dump.trouble ?? NOT_CREATED };
    const failure = findSpaceProblem(workspace, timeline, copy);
    return failure ? { failure } : { bytes: copy.length, milliseconds };
  });
}
