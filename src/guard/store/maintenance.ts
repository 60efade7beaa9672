// What every hook does in the store around its own work: it imports earlier formats, and collects garbage.

import { LIMITS, MB } from '../util/limits.ts';
import { ignoreSystemErrors } from '../util/system.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { listPendingImports } from './migration/legacy-directories.ts';
import { CORRUPT_STORE, withTimeline } from './timeline/open.ts';
import type { Timeline } from './timeline/timeline.ts';

/** Most calls find nothing due, and so do not load this code. */
export type LoadMaintenance = () => Pick<
  typeof import('./gc/collect.ts') & typeof import('./migration/import.ts'),
  'collectGarbage' | 'importLegacyCheckpoints'
>;

/** Rethrows without the system error's code, so that a missing module is not mistaken for an unwritable store. */
function loadOrThrow(loadMaintenance: LoadMaintenance): ReturnType<LoadMaintenance> {
  try {
    return loadMaintenance();
  } catch (cause) {
    throw new Error((cause as Error).message, { cause });
  }
}

const GC_INTERVAL_MS = 3_600_000;

/** Garbage collection is also due once a project has used half of the space that the last one freed. */
const GC_GROWTH_RATIO = (1 - LIMITS.usageRatioAfterGc) / 2;

function isCollectionDue({ config }: Workspace, timeline: Timeline): boolean {
  const [row] = timeline.query("SELECT value FROM counters WHERE name = 'last_gc_time'");
  if (Math.abs(Date.now() - Number(row?.value)) > GC_INTERVAL_MS) return true;
  return timeline.getUsage().addedBytes >= config.checkpoints.megabytes * MB * GC_GROWTH_RATIO;
}

function collectGarbageIfDue(workspace: Workspace, timeline: Timeline, loadMaintenance: LoadMaintenance): void {
  if (timeline.writeError || !isCollectionDue(workspace, timeline)) return;
  const { collectGarbage } = loadOrThrow(loadMaintenance);
  timeline.runTransaction(() => {
    timeline.query("UPDATE counters SET value = ? WHERE name = 'last_gc_time'", Date.now());
    // The next collection retries what the system refuses.
    ignoreSystemErrors(() => collectGarbage(workspace.env, timeline));
  });
}

/** Runs a hook's `callback` on the timeline, as `withTimeline` does. */
export function withMaintainedTimeline<T>(
  workspace: Workspace,
  loadMaintenance: LoadMaintenance,
  callback: (timeline: Timeline) => T,
): T {
  let storedResult: { value: T } | undefined;
  return withTimeline(workspace, (timeline) => {
    // If only garbage collection has failed, the result is stored, unless the store was then moved aside as corrupt.
    if (storedResult && timeline.writeError !== CORRUPT_STORE) return storedResult.value;
    if (listPendingImports(workspace, timeline).length > 0)
      loadOrThrow(loadMaintenance).importLegacyCheckpoints(workspace, timeline);
    storedResult = { value: callback(timeline) };
    collectGarbageIfDue(workspace, timeline, loadMaintenance);
    return storedResult.value;
  });
}
