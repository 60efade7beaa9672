// Reads and appends one project's timeline.

import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import type { Env } from '../../util/env.ts';
import { getBlobDirectory } from '../location.ts';
import { BlobStore } from './blobs.ts';
import { PATH_CODEC } from './codec.ts';
import type { States } from './stored-format.ts';
import { CHANGE_CODECS, EVENT_CODECS, getChangeHashes, STATE_CODECS } from './stored-format.ts';
import type { Change, Entry, Recorded, TimelineEvent } from './types.ts';

type Row = Record<string, unknown>;

export type EntryOfKind<Kind> = Extract<Entry, { kind: Kind }>;

export interface Project {
  id: number;
  root: string;
}

/** The time for which a call without an end event, or a background command, can still be open. */
export const MAX_OPEN_MS = 86_400_000;

const SQLITE_CORRUPT = 11;

/** Parses a `data` column. SQLite has no checksums, so corruption inside a value shows only here. */
function parseData(data: unknown): unknown {
  try {
    return JSON.parse(String(data));
  } catch (cause) {
    throw Object.assign(new Error('The store has a corrupt record.', { cause }), { errcode: SQLITE_CORRUPT });
  }
}

export class Timeline {
  readonly project: Project;
  readonly blobs: BlobStore;
  /** Why the store cannot be written. This timeline is then a copy in memory, which shows what has no stored copy. */
  readonly writeError: string | undefined;
  private readonly database: DatabaseSync;
  private readonly env: Env;
  private readonly statements = new Map<string, StatementSync>();

  constructor(database: DatabaseSync, env: Env, project: Project, writeError?: string) {
    this.database = database;
    this.env = env;
    this.project = project;
    this.blobs = new BlobStore(getBlobDirectory(env, project.id), database.location() === null);
    this.writeError = writeError;
  }

  /** Returns the timeline of another project, on the same connection. */
  withProject(project: Project): Timeline {
    return new Timeline(this.database, this.env, project, this.writeError);
  }

  /** Returns the project that has the call or the changes `id`. */
  findProjectWithId(id: number): Project | undefined {
    const sql =
      'SELECT id, root FROM projects WHERE id IN (SELECT project FROM entries WHERE ? IN (call_id, change_id))';
    const [row] = this.query(sql, id);
    return row && { id: Number(row.id), root: String(row.root) };
  }

  /** Runs one SQL statement, and returns its rows. */
  query(sql: string, ...parameters: (SQLInputValue | undefined)[]): Row[] {
    const statement = this.statements.getOrInsertComputed(sql, () => this.database.prepare(sql));
    return statement.all(...parameters.map((parameter) => parameter ?? null));
  }

  /** Runs `callback` under the write lock, and commits unless it throws. A nested call joins the outer transaction. */
  runTransaction<T>(callback: () => T): T {
    if (this.database.isTransaction) return callback();
    this.database.exec('BEGIN IMMEDIATE');
    try {
      const result = callback();
      this.addUsage(this.blobs.addedBytes);
      this.blobs.addedBytes = 0;
      this.database.exec('COMMIT');
      return result;
    } finally {
      if (this.database.isTransaction) this.database.exec('ROLLBACK');
    }
  }

  private addUsage(bytes: number): void {
    if (bytes > 0) this.query('UPDATE projects SET added_bytes = added_bytes + ? WHERE id = ?', bytes, this.project.id);
  }

  /** Returns the bytes added since the last garbage collection, and those that it could not free for this project. */
  getUsage(): { addedBytes: number; reservedBytes: number } {
    const [row] = this.query('SELECT added_bytes, reserved_bytes FROM projects WHERE id = ?', this.project.id);
    return { addedBytes: Number(row?.added_bytes ?? 0), reservedBytes: Number(row?.reserved_bytes ?? 0) };
  }

  /** Returns an id that is unique in the store and greater than `lowerBound`. */
  allocateId(lowerBound = 0): number {
    const sql = "UPDATE counters SET value = max(value, ?) + 1 WHERE name = 'last_id' RETURNING value";
    return Number(this.query(sql, lowerBound)[0]?.value);
  }

  private encodePath(path: string): string {
    return PATH_CODEC.encode(path, this.project.root);
  }

  appendEntry(event: TimelineEvent, time = Date.now(), changeId?: number): number {
    const data = JSON.stringify(EVENT_CODECS[event.kind].encode(event, this.project.root));
    const [row] = this.query(
      `INSERT INTO entries (project, time, kind, session, key, call_id, change_id, data)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
      this.project.id,
      time,
      event.kind,
      event.session,
      'key' in event ? event.key : undefined,
      'callId' in event ? event.callId : undefined,
      changeId,
      data,
    );
    this.addUsage(data.length);
    return Number(row?.id);
  }

  appendChanges(entryId: number, changes: readonly Change[]): void {
    let addedBytes = 0;
    for (const change of changes) {
      const path = this.encodePath(change.path);
      const [beforeHash, afterHash] = getChangeHashes(change);
      const data = JSON.stringify(CHANGE_CODECS[change.kind].encode(change, this.project.root));
      const sql = 'INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)';
      this.query(sql, entryId, this.project.id, change.kind, path, beforeHash, afterHash, data);
      // The index holds a second copy of the path.
      addedBytes += 2 * path.length + data.length;
    }
    this.addUsage(addedBytes);
  }

  private selectEntries(condition: string, ...parameters: (SQLInputValue | undefined)[]): Entry[] {
    return this.query(`SELECT * FROM entries WHERE ${condition}`, ...parameters).map((row) => {
      const data = EVENT_CODECS[row.kind as Entry['kind']].decode(parseData(row.data), this.project.root);
      return Object.assign(data, {
        id: row.id,
        time: row.time,
        kind: row.kind,
        session: row.session ?? undefined,
        key: row.key ?? undefined,
        callId: row.call_id ?? undefined,
        changeId: row.change_id ?? undefined,
      }) as Entry;
    });
  }

  getLastEntryId(): number {
    return Number(this.query('SELECT max(id) AS id FROM entries WHERE project = ?', this.project.id)[0]?.id ?? 0);
  }

  /** Returns all entries, oldest first. */
  listEntries(): Entry[] {
    return this.selectEntries('project = ? ORDER BY id', this.project.id);
  }

  /**
   * Returns the entries that determine which calls are open: those of recent calls that have no end or run in the
   * background, and the prompts and turn ends since the first of them. So these entries do not show a call's turn.
   */
  listOpenCallEntries(): Entry[] {
    return this.selectEntries(
      `id IN (
         WITH starts AS MATERIALIZED (
           SELECT start.id, start.call_id FROM unended_calls CROSS JOIN entries AS start ON start.id = entry
           WHERE start.project = ?1 AND start.time > ?2
         )
         SELECT event.id FROM starts CROSS JOIN entries AS event USING (call_id)
         UNION ALL
         SELECT id FROM entries INDEXED BY entries_by_kind
         WHERE project = ?1 AND kind IN ('prompt', 'turn-end') AND time > ?2 AND id > (SELECT min(id) FROM starts)
       ) ORDER BY id`,
      this.project.id,
      Date.now() - MAX_OPEN_MS,
    );
  }

  /** Returns the entries that have the call key or prompt id `key`, oldest first. */
  listEntriesWithKey(key: string): Entry[] {
    return this.selectEntries('key = ? AND +project = ? ORDER BY id', key, this.project.id);
  }

  listCallEntries(callId: number): Entry[] {
    return this.selectEntries('call_id = ? AND +project = ? ORDER BY id', callId, this.project.id);
  }

  findLatestEntry<Kind extends Entry['kind']>(kind: Kind, session: string | undefined): EntryOfKind<Kind> | undefined {
    const condition = 'project = ? AND kind = ? AND session IS ? ORDER BY time DESC LIMIT 1';
    return this.selectEntries(condition, this.project.id, kind, session)[0] as EntryOfKind<Kind> | undefined;
  }

  private selectChanges(condition: string, ...parameters: SQLInputValue[]): Recorded[] {
    const { root } = this.project;
    const sql = `SELECT entry, kind, path, data FROM changes WHERE ${condition} ORDER BY entry, rowid`;
    return this.query(sql, ...parameters).map(({ entry, kind, path, data }) => {
      const fields = CHANGE_CODECS[kind as Change['kind']].decode(parseData(data), root);
      return Object.assign(fields, { entryId: entry, kind, path: PATH_CODEC.decode(path, root) }) as Recorded;
    });
  }

  /** Returns the changes of the entries from `firstId` to `lastId`, inclusive. */
  listChanges(firstId: number, lastId = firstId): Recorded[] {
    return this.selectChanges('entry BETWEEN ? AND ? AND +project = ?', firstId, lastId, this.project.id);
  }

  /** Returns the changes of one kind, oldest first. With `path`, only those at or below it. */
  listChangesOfKind<T extends Change>(kind: T['kind'], path?: string): Recorded<T>[] {
    const { id, root } = this.project;
    if (path === undefined || `${root}/`.startsWith(`${path}/`)) {
      const changes = this.selectChanges('project = ? AND kind = ?', id, kind) as Recorded<T>[];
      return changes.filter((change) => path === undefined || `${change.path}/`.startsWith(`${path}/`));
    }
    // '0' is the character after '/'.
    const condition =
      "project = ? AND kind = ? AND path >= ?3 AND path < ?3 || '0' AND (path = ?3 OR path > ?3 || '/')";
    return this.selectChanges(condition, id, kind, this.encodePath(path)) as Recorded<T>[];
  }

  /** Returns the paths at which a file with the content `hash` was changed or removed. */
  listPathsWithFormerContent(hash: string): string[] {
    const sql = "SELECT DISTINCT path FROM changes WHERE before_hash = ? AND +project = ? AND +kind = 'file'";
    return this.query(sql, hash, this.project.id).map(({ path }) => PATH_CODEC.decode(path, this.project.root));
  }

  getState<Kind extends keyof States>(kind: Kind, path: string): States[Kind] | undefined {
    const sql = 'SELECT data FROM states WHERE project = ? AND kind = ? AND path = ?';
    const [row] = this.query(sql, this.project.id, kind, this.encodePath(path));
    return row && STATE_CODECS[kind].decode(parseData(row.data), this.project.root);
  }

  listStates<Kind extends keyof States>(kind: Kind): Map<string, States[Kind]> {
    const { id, root } = this.project;
    const rows = this.query('SELECT path, data FROM states WHERE project = ? AND kind = ?', id, kind);
    return new Map(
      rows.map(({ path, data }) => [PATH_CODEC.decode(path, root), STATE_CODECS[kind].decode(parseData(data), root)]),
    );
  }

  /** An undefined `value` deletes the state. */
  setState<Kind extends keyof States>(kind: Kind, path: string, value: States[Kind] | undefined): void {
    const key = [this.project.id, kind, this.encodePath(path)];
    if (value === undefined) {
      this.query('DELETE FROM states WHERE project = ? AND kind = ? AND path = ?', ...key);
      return;
    }
    const data = JSON.stringify(STATE_CODECS[kind].encode(value, this.project.root));
    const sql = 'INSERT INTO states VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET data = ?4 WHERE data != ?4';
    this.query(sql, ...key, data);
  }
}
