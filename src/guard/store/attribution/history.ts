// A read-only view of the timeline, with every change attributed.

import { hasSameContent, toFileVersion } from '../snapshot/file-version.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { MAX_OPEN_MS } from '../timeline/timeline.ts';
import type { Change, Entry, FileChange, FileVersion, GitChange, Recorded } from '../timeline/types.ts';
import type { Attribution } from './attribute.ts';
import { attributeChange, isFileChange, isGitChange } from './attribute.ts';
import type { RecordedCall } from './calls.ts';
import { listCalls } from './calls.ts';

/** What an id refers to: a call, or those changes of one snapshot that no call made. */
export interface HistoryItem {
  id: number;
  /** The call's start, or the snapshot. */
  entry: Entry;
  call?: RecordedCall;
}

export class History {
  readonly timeline: Timeline;
  /** Oldest first. */
  readonly calls: RecordedCall[];
  /** Those of `calls` that are an undo or a rewind. */
  readonly restores: RecordedCall[];
  readonly items: HistoryItem[] = [];
  private readonly entries = new Map<number, Entry>();
  private readonly openCallsByEntry = new Map<number, RecordedCall[]>();
  private readonly itemsById = new Map<number | undefined, HistoryItem>();
  private readonly changesByItem = new Map<HistoryItem, Recorded[]>();
  private readonly changesByPath = new Map<string, Recorded<FileChange>[]>();
  private currentPathsByHash: Map<string | undefined, string[]> | undefined;

  constructor(timeline: Timeline) {
    this.timeline = timeline;
    const entries = timeline.listEntries();
    this.calls = listCalls(entries);
    this.restores = this.calls.filter(({ start }) => start.restore);
    const callsByStart = new Map<Entry, RecordedCall>(this.calls.map((call) => [call.start, call]));
    let openCalls: RecordedCall[] = [];
    for (const entry of entries) {
      openCalls = openCalls.filter(
        ({ start, lastEntryId, lastBackgroundEntryId }) =>
          entry.id <= lastEntryId || (entry.id <= lastBackgroundEntryId && entry.time - start.time < MAX_OPEN_MS),
      );
      this.entries.set(entry.id, entry);
      this.openCallsByEntry.set(entry.id, openCalls);
      if (entry.changeId !== undefined) this.addItem({ id: entry.changeId, entry });
      const call = callsByStart.get(entry);
      if (!call) continue;
      this.addItem({ id: call.id, entry, call });
      openCalls = [...openCalls, call];
    }
  }

  private addItem(item: HistoryItem): void {
    this.items.push(item);
    this.itemsById.set(item.id, item);
  }

  findItem(id: number | undefined): HistoryItem | undefined {
    return this.itemsById.get(id);
  }

  getEntry(entryId: number): Entry {
    const entry = this.entries.get(entryId);
    if (!entry) throw new Error(`The timeline has no entry ${entryId}.`);
    return entry;
  }

  /** Returns the entry that ends the turn in which `entry` occurred, or the last entry. */
  findTurnEndId({ id, session }: Entry): number {
    const isBoundary = (entry: Entry) =>
      entry.id > id && entry.session === session && (entry.kind === 'turn-end' || entry.kind === 'prompt');
    return this.entries.values().find(isBoundary)?.id ?? this.timeline.getLastEntryId();
  }

  /** False for an entry that another process appended after this history was read. */
  private isLoaded({ entryId }: Recorded): boolean {
    return this.entries.has(entryId);
  }

  attribute(change: Recorded<FileChange | GitChange>): Attribution {
    return attributeChange(this.openCallsByEntry.get(change.entryId) ?? [], this.getEntry(change.entryId), change);
  }

  /** Returns the items under which `change` is listed. */
  findItemsOfChange(change: Recorded<FileChange | GitChange>): HistoryItem[] {
    const { calls } = this.attribute(change);
    const ids = calls.length > 0 ? calls.map(({ id }) => id) : [this.getEntry(change.entryId).changeId];
    return ids.flatMap((id) => this.findItem(id) ?? []);
  }

  listChangesBetween(firstEntryId: number, lastEntryId: number): Recorded[] {
    return this.timeline.listChanges(firstEntryId, lastEntryId).filter((change) => this.isLoaded(change));
  }

  /** Returns the changes of one kind, oldest first. With `path`, only those at or below it. */
  listChangesOfKind<T extends Change>(kind: T['kind'], path?: string): Recorded<T>[] {
    return this.timeline.listChangesOfKind<T>(kind, path).filter((change) => this.isLoaded(change));
  }

  /** Returns the item's changes, oldest first, and the annotations of the snapshots that observed them. */
  listItemChanges(item: HistoryItem): Recorded[] {
    return this.changesByItem.getOrInsertComputed(item, ({ entry, call }) =>
      this.listChangesBetween(entry.id, call?.lastEntryId ?? entry.id).filter((change) => {
        if (change.kind === 'saved') return change.entryId === entry.id;
        if (isFileChange(change) || isGitChange(change)) return this.findItemsOfChange(change).includes(item);
        return change.kind !== 'database';
      }),
    );
  }

  /** Returns every recorded change of the file `path`, oldest first. */
  listFileChanges(path: string): Recorded<FileChange>[] {
    return this.changesByPath.getOrInsertComputed(path, () =>
      this.listChangesOfKind<FileChange>('file', path).filter((change) => change.path === path),
    );
  }

  /** Returns the version of `path` just before the entry `entryId`. Undefined if no snapshot tracked the file. */
  findVersionBefore(path: string, entryId: number): FileVersion | undefined {
    const changes = this.listFileChanges(path);
    const nextChange = changes.find((change) => change.entryId >= entryId);
    const state = nextChange ? undefined : this.timeline.getState('file', path);
    return nextChange?.before ?? (state && toFileVersion(state)) ?? changes.at(-1)?.after;
  }

  /** Returns the paths whose content was that of `version` just before the entry `entryId`. */
  listPathsWithContent(version: FileVersion, entryId: number): string[] {
    if (!version.hash) return [];
    const paths = new Set([
      ...this.timeline.listPathsWithFormerContent(version.hash),
      ...(this.getCurrentPathsByHash().get(version.hash) ?? []),
    ]);
    return [...paths].filter((path) => hasSameContent(this.findVersionBefore(path, entryId) ?? { mode: 0 }, version));
  }

  /** Returns the tracked files by the hash of their current content. */
  getCurrentPathsByHash(): Map<string | undefined, string[]> {
    if (this.currentPathsByHash) return this.currentPathsByHash;
    const states = this.timeline.listStates('file');
    this.currentPathsByHash = Map.groupBy(states.keys(), (path) => states.get(path)?.hash);
    return this.currentPathsByHash;
  }
}
