// Copies the candidates' content into the blob store, by priority, within the limits of space and time.

import { statfsSync } from 'node:fs';
import { LIMITS, MB } from '../../util/limits.ts';
import { getMonotonicTimeMs, ignoreSystemErrors } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { getTimelineDirectory } from '../location.ts';
import type { BlobStore } from '../timeline/blobs.ts';
import { getDiskUsage } from '../timeline/blobs.ts';
import type { SkipReason } from '../timeline/skipped-paths.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Candidate, Priority } from './candidates.ts';
import { PRIORITIES } from './candidates.ts';
import { createVersion, getContentOnDisk, isPresent, isRecentlyChanged, readStats } from './file-version.ts';
import { getTopLevelPath } from './scan.ts';
import { isSharedMemoryFile, listUnitPaths } from './sqlite-files.ts';

/** The share of the store that each priority may fill, together with higher ones. The rest is for older versions. */
const CUMULATIVE_SHARES: Record<Priority, number> = { named: 1, uncommitted: 3 / 4, low: 3 / 4 };
const LOW_PRIORITY_SHARE = 1 / 4;

const MAX_COPY_ATTEMPTS = 3;

export const needsCopy = ({ state }: Candidate): boolean =>
  isPresent(state) && !state.hash && !state.gitBlob && !state.skipReason;

export const getStoredSize = ({ state }: Candidate): number =>
  state.gitBlob || state.skipReason ? 0 : getDiskUsage(state.size ?? 0);

export function getFreeDiskBytes({ env }: Workspace): number {
  const fileSystem = ignoreSystemErrors(() => statfsSync(getTimelineDirectory(env)));
  return fileSystem ? fileSystem.bavail * fileSystem.bsize : Number.POSITIVE_INFINITY;
}

/** Sorts by priority, then interleaves the top-level directories, small files first. A large one displaces only itself. */
function sortForCopying(root: string, candidates: readonly Candidate[]): Candidate[] {
  const groupSizes = new Map<string, number>();
  return candidates
    .toSorted((first, second) => getStoredSize(first) - getStoredSize(second))
    .map((candidate) => {
      const groupKey = `${candidate.priority} ${getTopLevelPath(root, candidate.path)}`;
      const cumulativeSize = (groupSizes.get(groupKey) ?? 0) + getStoredSize(candidate);
      groupSizes.set(groupKey, cumulativeSize);
      return { candidate, cumulativeSize, rank: PRIORITIES.indexOf(candidate.priority) };
    })
    .sort((first, second) => first.rank - second.rank || first.cumulativeSize - second.cumulativeSize)
    .map(({ candidate }) => candidate);
}

function copyFile(blobs: BlobStore, { path, stats, state }: Candidate): void {
  if (!stats || stats.size > LIMITS.storedFileBytes) {
    state.skipReason = 'large';
    return;
  }
  if (isRecentlyChanged(stats)) state.isRacy = true;
  try {
    state.hash = blobs.addContent(getContentOnDisk(path, state));
  } catch (error) {
    const { syscall, path: failedPath } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const isStoreFailure = syscall === 'write' || failedPath?.startsWith(blobs.directory);
    state.skipReason = isStoreFailure ? 'unwritable' : 'unreadable';
  }
}

/** Reads the metadata again. If the file has changed, discards its copy and returns true. */
function refreshIfChanged(candidate: Candidate): boolean {
  const stats = readStats(candidate.path);
  const version = createVersion(stats);
  const { signature, worktree, isLowPriority } = candidate.state;
  if (version.signature === signature) return false;
  candidate.stats = stats;
  candidate.state = { ...version, worktree, isLowPriority };
  return true;
}

/** Copies the files of one unit, and repeats until none has changed meanwhile. Returns false if they keep changing. */
function copyUnit(blobs: BlobStore, unit: readonly Candidate[]): boolean {
  for (let attempt = 0; attempt < MAX_COPY_ATTEMPTS; attempt++) {
    for (const candidate of unit.filter(needsCopy)) copyFile(blobs, candidate);
    const changedFiles = unit.filter((candidate) => !isSharedMemoryFile(candidate.path) && refreshIfChanged(candidate));
    if (changedFiles.length === 0) return true;
  }
  return false;
}

/** Sets `hash` or `skipReason` in each candidate's state. `deadlines` are monotonic times. */
export function captureContent(
  workspace: Workspace,
  timeline: Timeline,
  candidates: ReadonlyMap<string, Candidate>,
  deadlines: Record<Priority, number>,
): void {
  const files = [...candidates.values()].filter(({ state }) => isPresent(state));
  if (!files.some(needsCopy)) return;
  const limitBytes = workspace.config.checkpoints.megabytes * MB;
  const availableBytes = limitBytes - timeline.getUsage().reservedBytes;
  const spareDiskBytes = getFreeDiskBytes(workspace) - LIMITS.freeDiskBytes;
  let totalBytes = 0;
  let lowPriorityBytes = 0;

  const findSkipReason = (candidate: Candidate): SkipReason | undefined => {
    const { priority, state } = candidate;
    const size = getStoredSize(candidate);
    if ((state.size ?? 0) > LIMITS.storedFileBytes) return 'large';
    if (totalBytes + size > availableBytes * CUMULATIVE_SHARES[priority]) return 'full';
    if (priority === 'low' && lowPriorityBytes + size > limitBytes * LOW_PRIORITY_SHARE) return 'full';
    if (priority !== 'named' && timeline.blobs.addedBytes + size > spareDiskBytes) return 'disk';
    return getMonotonicTimeMs() > deadlines[priority] ? 'late' : undefined;
  };

  for (const candidate of sortForCopying(workspace.project, files)) {
    if (needsCopy(candidate)) {
      const unitPaths = listUnitPaths(candidate.path, (path) => candidates.has(path));
      const unit = unitPaths.flatMap((path) => candidates.get(path) ?? []);
      const skipReason = findSkipReason(candidate) ?? (copyUnit(timeline.blobs, unit) ? undefined : 'busy');
      if (skipReason) for (const { state } of unit.filter(needsCopy)) state.skipReason = skipReason;
    }
    totalBytes += getStoredSize(candidate);
    if (candidate.priority === 'low') lowPriorityBytes += getStoredSize(candidate);
  }
}
