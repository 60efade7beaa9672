// Format 3: the tables, and the stored key of every property. Changing a key or a column here changes the format.

import type { KnownDatabase } from '../databases/format.ts';
import type { Codec } from './codec.ts';
import { createIdentityCodec, createListCodec, createObjectCodec, PATH_CODEC, PATH_RECORD_CODEC } from './codec.ts';
import type { SkippedGroup } from './skipped-paths.ts';
import type {
  Annotation,
  Change,
  CreatedCommit,
  DroppedRef,
  DumpChange,
  FileChange,
  FileState,
  FileVersion,
  GitChange,
  GitState,
  Intent,
  RestoreDetails,
  Scope,
  TimelineEvent,
} from './types.ts';

export const FORMAT_VERSION = 3;

/**
 * `entries` and `changes` are the timeline: only garbage collection deletes from them, and nothing updates them.
 * `unended_calls` indexes the calls that have no end or run in the background.
 * `states` caches the latest observation, as git's index does.
 */
export const SCHEMA = `
  CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT, identity TEXT NOT NULL UNIQUE, root TEXT NOT NULL,
    max_days REAL NOT NULL, max_bytes REAL NOT NULL,
    added_bytes REAL NOT NULL DEFAULT 0, reserved_bytes REAL NOT NULL DEFAULT 0
  );
  CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, project INTEGER NOT NULL, time REAL NOT NULL, kind TEXT NOT NULL,
    session TEXT, key TEXT, call_id INTEGER, change_id INTEGER, data TEXT NOT NULL
  );
  CREATE INDEX entries_by_project ON entries (project);
  CREATE INDEX entries_by_kind ON entries (project, kind, time);
  CREATE INDEX entries_by_key ON entries (key) WHERE key IS NOT NULL;
  CREATE INDEX entries_by_call ON entries (call_id, kind) WHERE call_id IS NOT NULL;
  CREATE TABLE unended_calls (call_id INTEGER PRIMARY KEY, entry INTEGER NOT NULL);
  CREATE TRIGGER on_call_start AFTER INSERT ON entries WHEN new.kind = 'call-start'
    BEGIN REPLACE INTO unended_calls VALUES (new.call_id, new.id); END;
  CREATE TRIGGER on_call_end AFTER INSERT ON entries WHEN new.kind = 'call-end' AND new.data ->> 'background' IS NOT TRUE
    BEGIN DELETE FROM unended_calls WHERE call_id = new.call_id; END;
  CREATE TRIGGER on_call_deletion AFTER DELETE ON entries WHEN old.kind = 'call-start'
    BEGIN DELETE FROM unended_calls WHERE call_id = old.call_id; END;
  CREATE TABLE changes (
    entry INTEGER NOT NULL, project INTEGER NOT NULL, kind TEXT NOT NULL, path TEXT NOT NULL,
    before_hash TEXT, after_hash TEXT, data TEXT NOT NULL
  );
  CREATE INDEX changes_by_entry ON changes (entry);
  CREATE INDEX changes_by_path ON changes (project, kind, path);
  CREATE INDEX changes_by_hash ON changes (before_hash) WHERE before_hash IS NOT NULL;
  CREATE TABLE states (
    project INTEGER NOT NULL, kind TEXT NOT NULL, path TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (project, kind, path)
  ) WITHOUT ROWID;
  CREATE TABLE counters (name TEXT PRIMARY KEY, value REAL NOT NULL);
  INSERT INTO counters VALUES ('last_id', 0), ('last_gc_time', unixepoch() * 1000);
  PRAGMA user_version = ${FORMAT_VERSION};`;

const PATHS = createListCodec(PATH_CODEC);

const GIT_BLOB = createObjectCodec<NonNullable<FileVersion['gitBlob']>>({ gitDir: ['repo', PATH_CODEC], id: 'id' });

const VERSION_FIELDS = {
  mode: 'mode',
  size: 'size',
  signature: 'stat',
  hash: 'hash',
  gitBlob: ['git', GIT_BLOB] as [string, typeof GIT_BLOB],
  skipReason: 'skipped',
  isClean: 'clean',
  isLowPriority: 'low',
  isFromMerge: 'merged',
};

const FILE_VERSION = createObjectCodec<FileVersion>(VERSION_FIELDS);

const FILE_CHANGE = createObjectCodec<Omit<FileChange, 'kind' | 'path'>>({
  worktree: ['worktree', PATH_CODEC],
  before: ['before', FILE_VERSION],
  after: ['after', FILE_VERSION],
  changedAt: 'changed',
  createdAt: 'created',
  keptIn: 'kept',
});

const GIT_CHANGE = createObjectCodec<Omit<GitChange, 'kind' | 'path'>>({
  name: 'name',
  worktree: ['worktree', PATH_CODEC],
  before: 'before',
  after: 'after',
  changedAt: 'changed',
  createdCommits: ['commits', createListCodec(createObjectCodec<CreatedCommit>({ id: 'id', time: 'time' }))],
  dropsCommits: 'drops',
});

const ANNOTATION = createObjectCodec<Omit<Annotation, 'kind' | 'path'>>({ name: 'name', hash: 'hash' });

const DUMP_CHANGE = createObjectCodec<Omit<DumpChange, 'kind' | 'path'>>({ change: 'change' });

/** The codec of the `data` column for each kind of change. */
export const CHANGE_CODECS: Record<Change['kind'], Codec<object>> = {
  file: FILE_CHANGE,
  saved: FILE_CHANGE,
  head: GIT_CHANGE,
  index: GIT_CHANGE,
  operation: GIT_CHANGE,
  repository: GIT_CHANGE,
  branch: GIT_CHANGE,
  upstream: GIT_CHANGE,
  stash: GIT_CHANGE,
  worktree: GIT_CHANGE,
  loss: ANNOTATION,
  carrier: ANNOTATION,
  pack: ANNOTATION,
  evicted: ANNOTATION,
  database: DUMP_CHANGE,
};

/** Returns the `before_hash` and `after_hash` columns: the blobs that `change` refers to. */
export function getChangeHashes(change: Change): [before?: string, after?: string] {
  switch (change.kind) {
    case 'file':
    case 'saved':
      return [change.before.hash, change.after.hash];
    case 'database':
      return [change.change.before.hash, change.change.after.hash];
    case 'loss':
    case 'pack':
      return [change.hash];
    default:
      return [];
  }
}

const SCOPE = createObjectCodec<Scope>({
  worktrees: ['worktrees', PATHS],
  files: ['files', PATHS],
  directories: ['directories', PATHS],
});

const INTENT = createObjectCodec<Intent>({
  scope: ['scope', SCOPE],
  targets: ['targets', PATHS],
  expectedHashes: ['expected', PATH_RECORD_CODEC],
  movedPaths: ['moved', PATHS],
  isOpaque: 'opaque',
  runsGit: 'git',
  runsHaltline: 'haltline',
  runsInBackground: 'background',
  imports: 'imports',
});

const SKIPPED_PATHS = createListCodec(
  createObjectCodec<SkippedGroup>({ reason: 'reason', count: 'count', paths: ['paths', PATHS] }),
);

const DROPPED_REFS = createListCodec(
  createObjectCodec<DroppedRef>({ gitDir: ['repo', PATH_CODEC], kind: 'kind', name: 'name', commit: 'commit' }),
);

const RESTORE_DETAILS = createObjectCodec<RestoreDetails>({
  kind: 'kind',
  revertedIds: 'reverts',
  paths: ['paths', PATHS],
});

/** The properties of an event that have no column of their own. */
type EventData<Kind> = Omit<Extract<TimelineEvent, { kind: Kind }>, 'kind' | 'session' | 'key' | 'callId'>;

const NO_DATA = createObjectCodec<object>({});

/** The codec of the `data` column for each kind of event. */
export const EVENT_CODECS: Record<TimelineEvent['kind'], Codec<object>> = {
  'call-start': createObjectCodec<EventData<'call-start'>>({
    agent: 'agent',
    command: 'command',
    cwd: ['cwd', PATH_CODEC],
    intent: ['intent', INTENT],
    skippedPaths: ['skipped', SKIPPED_PATHS],
    savedRefs: ['refs', DROPPED_REFS],
    expectsEnd: 'ends',
    isSubagent: 'subagent',
    canRestoreDatabase: 'restoresDatabase',
    databaseKeys: 'databases',
    restore: ['restore', RESTORE_DETAILS],
    legacyId: [
      'legacy',
      createObjectCodec<{ id: number; worktree?: string }>({ id: 'id', worktree: ['worktree', PATH_CODEC] }),
    ],
  }),
  'call-end': createObjectCodec<EventData<'call-end'>>({
    durationMs: 'duration',
    runsInBackground: 'background',
    skippedPaths: ['skipped', SKIPPED_PATHS],
    isVerified: 'verified',
  }),
  prompt: createObjectCodec<EventData<'prompt'>>({ text: 'text', isInferred: 'inferred' }),
  'call-run': NO_DATA,
  notification: NO_DATA,
  'turn-end': NO_DATA,
  dump: NO_DATA,
  inspection: NO_DATA,
};

/** The value that `states` holds for each kind. */
export interface States {
  file: FileState;
  /** The mode of a directory, if it is not the usual one. */
  directory: number;
  /** The directories of a worktree that the last scan excluded. Their content is unknown. */
  unscanned: string[];
  /** By worktree or git directory. */
  git: GitState;
  /** The stat signature of a repository's refs, which saves reading them again. */
  refSignature: string;
  database: KnownDatabase;
  /** For a directory of an earlier format: its signature and the ids at the last import. */
  legacy: { signature: string; importedIds: number[] };
}

export const STATE_CODECS: { [Kind in keyof States]: Codec<States[Kind]> } = {
  file: createObjectCodec<FileState>({
    ...VERSION_FIELDS,
    worktree: ['worktree', PATH_CODEC],
    indexSignature: 'index',
    isRacy: 'racy',
    isMoveDestination: 'moved',
  }),
  directory: createIdentityCodec(),
  unscanned: PATHS,
  git: createIdentityCodec(),
  refSignature: createIdentityCodec(),
  database: createIdentityCodec(),
  legacy: createObjectCodec<States['legacy']>({ signature: 'stat', importedIds: 'ids' }),
};
