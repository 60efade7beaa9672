// Lists what one project stores, with the priority of keeping each object.

import { statSync } from 'node:fs';
import { ignoreSystemErrors } from '../../util/system.ts';
import { listDirectoryNames } from '../location.ts';
import { listOpenCalls } from '../recording/record.ts';
import { removeFile } from '../remove.ts';
import { getTopLevelPath } from '../snapshot/scan.ts';
import { isTarget } from '../snapshot/scope.ts';
import { getDiskUsage } from '../timeline/blobs.ts';
import { PATH_CODEC } from '../timeline/codec.ts';
import type { Timeline } from '../timeline/timeline.ts';

/**
 * In the order of eviction: old and current versions; the user's work that a call has lost; what was reported as saved,
 * if the same path was saved again later; and what only age removes: other saved work, and what an open call needs.
 */
export const RETENTION_PRIORITIES = ['ordinary', 'lost', 'superseded', 'saved'] as const;
export type RetentionPriority = (typeof RETENTION_PRIORITIES)[number];

interface Reference {
  priority: RetentionPriority;
  path: string;
  /** The last entry that refers to the object. Infinite for a current version. */
  entryId: number;
}

/** A blob, the file changes of one snapshot, or records that are never evicted. */
export interface StoredObject extends Reference {
  timeline: Timeline;
  bytes: number;
  /** The objects of one group displace only each other. */
  group: string;
  evict(): void;
}

/** A hook stores its blobs before it takes the lock to refer to them. No hook runs this long. */
const UNREFERENCED_GRACE_MS = 30_000;

/** An estimate of what a row and its index entries take besides their text. */
const ROW_OVERHEAD_BYTES = 120;

const getHigherPriority = (first: RetentionPriority, second: RetentionPriority): RetentionPriority =>
  RETENTION_PRIORITIES.indexOf(first) > RETENTION_PRIORITIES.indexOf(second) ? first : second;

/** Deletes the entries from before `cutoffTime`, with their changes. */
export function deleteExpiredEntries(timeline: Timeline, cutoffTime: number): void {
  const parameters = [timeline.project.id, cutoffTime];
  timeline.query(
    'DELETE FROM changes WHERE entry IN (SELECT id FROM entries WHERE project = ? AND time < ?)',
    ...parameters,
  );
  timeline.query('DELETE FROM entries WHERE project = ? AND time < ?', ...parameters);
}

/** Returns the references to each blob, and the priority and size of each snapshot's file changes. */
function listReferences(timeline: Timeline) {
  const { id: projectId, root } = timeline.project;
  const blobReferences = new Map<string, Reference>();
  const snapshots = new Map<number, { priority: RetentionPriority; bytes: number }>();
  const addReference = (hash: unknown, reference: Reference) => {
    if (typeof hash !== 'string') return;
    const known = blobReferences.getOrInsert(hash, reference);
    known.priority = getHigherPriority(known.priority, reference.priority);
  };
  const openCalls = listOpenCalls(timeline).filter(({ end }) => !end);
  const firstOpenId = Math.min(...openCalls.map(({ start }) => start.id));
  const entryId = Number.POSITIVE_INFINITY;
  for (const [path, { hash }] of timeline.listStates('file')) {
    const isNeeded = openCalls.some(({ start }) => isTarget(start.intent, path));
    addReference(hash, { priority: isNeeded ? 'saved' : 'ordinary', path, entryId });
  }
  for (const [path, { last, watch, unfinished }] of timeline.listStates('database')) {
    addReference(last.hash, { priority: 'ordinary', path, entryId });
    for (const dump of [watch?.before, unfinished?.target])
      addReference(dump?.hash, { priority: 'saved', path, entryId });
  }
  const rows = timeline.query(
    `SELECT entry, kind, path, before_hash, after_hash, 2 * length(path) + length(data) AS bytes,
       kind = 'database' AND data ->> '$.change.isSaved' AS is_saved_dump, kind = 'database' AND data ->> '$.change.isLoss' AS is_lost_dump
     FROM changes WHERE project = ? ORDER BY entry DESC`,
    projectId,
  );
  const savedPaths = new Set<string>();
  for (const row of rows) {
    const reference = { path: PATH_CODEC.decode(row.path, root), entryId: Number(row.entry) };
    const isLost = row.kind === 'loss' || row.is_lost_dump || reference.entryId > firstOpenId;
    let priority: RetentionPriority = isLost ? 'lost' : 'ordinary';
    if (row.kind === 'pack') priority = 'saved';
    if (row.kind === 'saved' || row.is_saved_dump) {
      priority = savedPaths.has(reference.path) ? 'superseded' : 'saved';
      savedPaths.add(reference.path);
    }
    addReference(row.before_hash, { ...reference, priority });
    addReference(row.after_hash, { ...reference, priority: 'ordinary' });
    const snapshot = snapshots.getOrInsert(reference.entryId, { priority: 'ordinary', bytes: 0 });
    snapshot.bytes += Number(row.bytes) + ROW_OVERHEAD_BYTES;
    snapshot.priority = getHigherPriority(snapshot.priority, priority);
  }
  // An undo needs the change that replaced a saved file, and not only the file's blob.
  for (const row of rows) {
    const snapshot = snapshots.get(Number(row.entry));
    const blobPriority = blobReferences.get(String(row.before_hash))?.priority ?? 'ordinary';
    if (snapshot) snapshot.priority = getHigherPriority(snapshot.priority, blobPriority);
  }
  return { blobReferences, snapshots };
}

function evictFileChanges(timeline: Timeline, entryId: number): void {
  timeline.query("DELETE FROM changes WHERE entry = ? AND kind IN ('file', 'index', 'loss', 'evicted')", entryId);
  timeline.appendChanges(entryId, [{ kind: 'evicted', path: timeline.project.root }]);
}

/** Deletes the calls that changed nothing, except for the latest ones. */
function evictEmptyCalls(timeline: Timeline): void {
  timeline.query(
    `DELETE FROM entries WHERE project = ?1 AND call_id IN (
       SELECT call_id FROM entries WHERE project = ?1 AND call_id IS NOT NULL GROUP BY call_id
       HAVING count(*) > 1 AND NOT EXISTS (
         SELECT 1 FROM entries AS event JOIN changes ON entry >= event.id AND entry <= event.id + 1 WHERE event.call_id = entries.call_id
       ) AND max(data ->> 'background') IS NOT TRUE AND max(data ->> 'restore') IS NULL
       ORDER BY call_id DESC LIMIT -1 OFFSET 100
     )`,
    timeline.project.id,
  );
}

function measureRows(timeline: Timeline, table: 'entries' | 'states', columns: string): number {
  const sql = `SELECT total(${columns} + ${ROW_OVERHEAD_BYTES}) AS bytes FROM ${table} WHERE project = ?`;
  return Number(timeline.query(sql, timeline.project.id)[0]?.bytes);
}

/** Deletes the blobs that nothing refers to, and lists all else. */
export function takeInventory(timeline: Timeline): StoredObject[] {
  const { blobs, project } = timeline;
  const { blobReferences, snapshots } = listReferences(timeline);
  const objects: StoredObject[] = [];
  for (const hash of listDirectoryNames(blobs.directory)) {
    const blobPath = blobs.getPath(hash);
    const { size = 0, mtimeMs = 0 } = ignoreSystemErrors(() => statSync(blobPath)) ?? {};
    const reference = blobReferences.get(hash);
    const evict = () => removeFile(blobPath);
    if (reference)
      objects.push({
        ...reference,
        timeline,
        bytes: getDiskUsage(size),
        group: getTopLevelPath(project.root, reference.path),
        evict,
      });
    else if (Math.abs(Date.now() - mtimeMs) > UNREFERENCED_GRACE_MS) evict();
  }
  const record = { timeline, path: '', group: 'records' };
  for (const [entryId, snapshot] of snapshots)
    objects.push({ ...record, ...snapshot, entryId, evict: () => evictFileChanges(timeline, entryId) });
  objects.push(
    {
      ...record,
      group: 'calls',
      priority: 'ordinary',
      entryId: 0,
      bytes: measureRows(timeline, 'entries', 'length(data)'),
      evict: () => evictEmptyCalls(timeline),
    },
    {
      ...record,
      priority: 'saved',
      entryId: 0,
      bytes: measureRows(timeline, 'states', 'length(path) + length(data)'),
      evict: () => {},
    },
  );
  return objects;
}
