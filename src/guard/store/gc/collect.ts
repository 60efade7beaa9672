// Keeps the store within its limits of age and size.

import { join } from 'node:path';
import { getStateDirectory } from '../../config/installation.ts';
import type { Env } from '../../util/env.ts';
import { LIMITS } from '../../util/limits.ts';
import { listDirectoryNames } from '../location.ts';
import { getModifiedTime, listExpiredLegacyDirectories } from '../migration/legacy-directories.ts';
import { removeTree } from '../remove.ts';
import { readStats } from '../snapshot/file-version.ts';
import { getDiskUsage } from '../timeline/blobs.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { deleteProject } from './clear.ts';
import type { RetentionPriority, StoredObject } from './inventory.ts';
import { deleteExpiredEntries, takeInventory } from './inventory.ts';

const DAY_MS = 86_400_000;
const MIN_CACHE_DAYS = 7;

interface ProjectInventory {
  timeline: Timeline;
  maxBytes: number;
  objects: Set<StoredObject>;
  bytes: number;
}

const sumBytes = (objects: Iterable<{ bytes: number }>): number =>
  [...objects].reduce((total, { bytes }) => total + bytes, 0);

/** Merges `groups` so that the next object always comes from the group with the most bytes left. */
function interleaveLargestFirst(groups: Iterable<StoredObject[]>): StoredObject[] {
  const rankedObjects = [...groups].flatMap((group) => {
    let remainingBytes = sumBytes(group);
    return group.map((object) => {
      remainingBytes -= object.bytes;
      return { object, groupBytes: remainingBytes + object.bytes };
    });
  });
  return rankedObjects.sort((first, second) => second.groupBytes - first.groupBytes).map(({ object }) => object);
}

/** The top-level directory with the most bytes goes first, within it the largest path, and of that the oldest version. */
function sortForEviction(objects: readonly StoredObject[]): StoredObject[] {
  const oldestFirst = objects.toSorted((first, second) => Math.sign(first.entryId - second.entryId) || 0);
  const groups = Map.groupBy(oldestFirst, ({ timeline, group }) => `${timeline.project.id} ${group}`);
  return interleaveLargestFirst(
    groups.values().map((group) => interleaveLargestFirst(Map.groupBy(group, ({ path }) => path).values())),
  );
}

const listObjects = (projects: readonly ProjectInventory[], priorities: readonly RetentionPriority[]): StoredObject[] =>
  projects.flatMap(({ objects }) => [...objects]).filter(({ priority }) => priorities.includes(priority));

function evictUntilWithinLimits(
  projects: readonly ProjectInventory[],
  current: ProjectInventory,
  storeLimit: number,
): void {
  const projectsByTimeline = new Map(projects.map((project) => [project.timeline, project]));
  const exceedsShare = (share: number) =>
    sumBytes(projects) > storeLimit * share || current.bytes > current.maxBytes * share;
  const evict = (project: ProjectInventory, object: StoredObject) => {
    object.evict();
    project.objects.delete(object);
    project.bytes -= object.bytes;
  };
  const guaranteedBytes = storeLimit / (2 * projects.length);
  for (const object of sortForEviction(listObjects(projects, ['ordinary']))) {
    const project = projectsByTimeline.get(object.timeline) ?? current;
    const isStoreFull = sumBytes(projects) > storeLimit * LIMITS.usageRatioAfterGc;
    const mustEvict =
      project === current ? exceedsShare(LIMITS.usageRatioAfterGc) : isStoreFull && project.bytes > guaranteedBytes;
    if (mustEvict) evict(project, object);
  }
  // The user may need each of these, so they go only when the limit itself is exceeded.
  for (const priority of ['lost', 'superseded'] as const) {
    for (const object of sortForEviction(listObjects([current], [priority])))
      if (exceedsShare(1)) evict(current, object);
  }
}

/** Marks the current files whose blobs are gone, so that they are not copied again until they change or there is room. */
function markEvictedFiles(timeline: Timeline, freeBytes: number): void {
  const storedHashes = new Set(listDirectoryNames(timeline.blobs.directory));
  let remainingBytes = freeBytes;
  for (const [path, state] of timeline.listStates('file')) {
    const size = getDiskUsage(state.size ?? 0);
    if (state.skipReason === 'evicted' && size < remainingBytes) {
      remainingBytes -= size;
      timeline.setState('file', path, { ...state, skipReason: 'full' });
    } else if (state.hash && !state.skipReason && !storedHashes.has(state.hash)) {
      timeline.setState('file', path, { ...state, skipReason: 'evicted' });
    }
  }
}

/** Forgets the worktrees that are gone, the files that no scan will examine again, and old dumps. */
function deleteStaleStates(timeline: Timeline, cutoffTime: number): void {
  for (const kind of ['unscanned', 'git', 'refSignature'] as const) {
    for (const path of timeline.listStates(kind).keys()) if (!readStats(path)) timeline.setState(kind, path, undefined);
  }
  const scannedRoots = timeline.listStates('unscanned');
  const recordedPaths = new Set(timeline.listChangesOfKind('file').map(({ path }) => path));
  const hasOpenCalls = timeline.listOpenCallEntries().some(({ kind }) => kind === 'call-start');
  for (const [path, { worktree = '' }] of hasOpenCalls ? [] : timeline.listStates('file')) {
    if (!scannedRoots.has(worktree) && !recordedPaths.has(path)) timeline.setState('file', path, undefined);
  }
  for (const [key, { last }] of timeline.listStates('database'))
    if (last.time < cutoffTime) timeline.setState('database', key, undefined);
}

/** Removes old compiled code, old session state, and the directories of earlier formats that nothing uses any more. */
function removeExpiredFiles(env: Env, cutoffTime: number): void {
  for (const directory of ['code', 'stops'].map((name) => join(getStateDirectory(env), name))) {
    const paths = listDirectoryNames(directory).map((name) => join(directory, name));
    for (const path of paths) if (getModifiedTime(path) < cutoffTime) removeTree(path);
  }
  for (const directory of listExpiredLegacyDirectories(env, cutoffTime)) removeTree(directory);
}

/** Each project keeps to the limits of its own config. Call this in a transaction. */
export function collectGarbage(env: Env, currentTimeline: Timeline): void {
  const projects: ProjectInventory[] = [];
  let longestDays = MIN_CACHE_DAYS;
  for (const row of currentTimeline.query('SELECT id, root, max_days, max_bytes FROM projects')) {
    const isCurrent = row.id === currentTimeline.project.id;
    const timeline = isCurrent
      ? currentTimeline
      : currentTimeline.withProject({ id: Number(row.id), root: String(row.root) });
    const cutoffTime = Date.now() - Number(row.max_days) * DAY_MS;
    const wasUsed = timeline.getLastEntryId() > 0;
    longestDays = Math.max(longestDays, Number(row.max_days));
    deleteExpiredEntries(timeline, cutoffTime);
    if (!isCurrent && wasUsed && timeline.getLastEntryId() === 0) {
      deleteProject(timeline);
      continue;
    }
    if (readStats(timeline.project.root)) deleteStaleStates(timeline, cutoffTime);
    const objects = new Set(takeInventory(timeline));
    projects.push({ timeline, maxBytes: Number(row.max_bytes), objects, bytes: sumBytes(objects) });
  }
  const current = projects.find(({ timeline }) => timeline === currentTimeline);
  // A project with a low limit keeps to it, and leaves the others theirs.
  const storeLimit = Math.max(...projects.map(({ maxBytes }) => maxBytes));
  if (current) evictUntilWithinLimits(projects, current, storeLimit);
  for (const project of projects) {
    const { timeline, maxBytes } = project;
    const keptByOthers = sumBytes(
      listObjects(
        projects.filter((other) => other !== project),
        ['lost', 'superseded', 'saved'],
      ),
    );
    const reservedBytes =
      sumBytes(listObjects([project], ['saved'])) + Math.max(keptByOthers - (storeLimit - maxBytes), 0);
    markEvictedFiles(timeline, maxBytes / 2 - sumBytes(projects));
    timeline.query(
      'UPDATE projects SET added_bytes = 0, reserved_bytes = ? WHERE id = ?',
      reservedBytes,
      timeline.project.id,
    );
  }
  removeExpiredFiles(env, Date.now() - longestDays * DAY_MS);
}
