// The types of the timeline. Paths are absolute. stored-format.ts maps these types to their stored form.

import type { DatabaseChange } from '../databases/format.ts';
import type { SkippedPaths, SkipReason } from './skipped-paths.ts';

/** The state of one path at one time. The content is in the blob store, in git, or unavailable. */
export interface FileVersion {
  /** Includes the file type bits. 0 if the file does not exist. */
  mode: number;
  size?: number;
  /** The stat signature. Absent for a version that is known only from git. */
  signature?: string;
  /** The name of the blob in the store. */
  hash?: string;
  /** The object that holds the content, before git's checkout filters. */
  gitBlob?: { gitDir: string; id: string };
  skipReason?: SkipReason;
  /** True if git reports no difference from HEAD. */
  isClean?: true;
  /** True if git ignores the file and it is not irreplaceable. */
  isLowPriority?: true;
  /** True if a merge in progress wrote the file, from commits that remain. */
  isFromMerge?: true;
}

/** The most recently observed version of a file, against which the next snapshot is compared. */
export interface FileState extends FileVersion {
  /** The root of the worktree that contains the file. */
  worktree?: string;
  /** The signature of git's index file when `isClean` was determined. */
  indexSignature?: string;
  /** True if the file could still change within the same timestamp tick, so `signature` is not reliable. */
  isRacy?: true;
  /** True if uncommitted work was moved here. The file is then observed even in a directory that scans exclude. */
  isMoveDestination?: true;
}

/** A difference in one file between two snapshots. The kind `saved` is a version that the guard reported as saved. */
export interface FileChange {
  kind: 'file' | 'saved';
  path: string;
  worktree?: string;
  before: FileVersion;
  after: FileVersion;
  /** The file's ctime, or for a deleted file that of its nearest existing directory. */
  changedAt?: number;
  /** The earlier of the file's birth time and mtime. It predates the call if the file was moved here. */
  createdAt?: number;
  /** Set if git holds the content of `before`. */
  keptIn?: 'commit' | 'stash';
}

/**
 * The parts of git's state. Each maps names to string values.
 *
 * | Kind | Path | Name | Value |
 * | --- | --- | --- | --- |
 * | head | worktree | empty | `COMMIT BRANCH` |
 * | index | worktree | file that differs from HEAD | its index entries |
 * | operation | worktree | state file of a merge or rebase in progress | its content |
 * | repository | worktree | directory of a nested repository | empty |
 * | branch | git directory | branch | commit |
 * | upstream | git directory | branch | upstream branch |
 * | stash | git directory | empty | one line of `COMMIT SUBJECT` for each stash, newest first |
 * | worktree | git directory | root of a linked worktree | the content of its HEAD file |
 */
export type GitKind = 'head' | 'index' | 'operation' | 'repository' | 'branch' | 'upstream' | 'stash' | 'worktree';

export type GitState = Partial<Record<GitKind, Record<string, string>>>;

export interface CreatedCommit {
  id: string;
  time: number;
}

/** A difference in one value of git's state between two snapshots. An undefined value does not exist. */
export interface GitChange {
  kind: GitKind;
  path: string;
  name: string;
  /** The worktree in which the change was made. */
  worktree?: string;
  before?: string;
  after?: string;
  changedAt?: number;
  /** The new commits that were created in this clone, as opposed to fetched. */
  createdCommits?: CreatedCommit[];
  /** True if no ref leads to the previous commit any more. */
  dropsCommits?: true;
}

/**
 * A fact about the changes of one snapshot.
 * - `loss`: the change of the file at `path`, or the removal of the commit `name`, left content with no other copy.
 * - `carrier`: the file at `path` holds the last copy of lines that the user wrote.
 * - `pack`: the blob `hash` is a git pack with the commits that the repository at `path` dropped.
 * - `evicted`: garbage collection has deleted the snapshot's file changes.
 */
export interface Annotation {
  kind: 'loss' | 'carrier' | 'pack' | 'evicted';
  path: string;
  name?: string;
  hash?: string;
}

/** A difference between two dumps of a database. `path` is the key of its address. */
export interface DumpChange {
  kind: 'database';
  path: string;
  change: DatabaseChange;
}

export type Change = FileChange | GitChange | Annotation | DumpChange;

/** A change as it is read from the timeline, with the entry whose snapshot observed it. */
export type Recorded<T extends Change = Change> = T & { entryId: number };

/** The paths that a snapshot observes. */
export interface Scope {
  /** The worktrees to scan. */
  worktrees: string[];
  files: string[];
  /** Directories whose files are all observed. */
  directories: string[];
}

/** What a call is about to do, as far as its analysis shows. */
export interface Intent {
  scope: Scope;
  /** The files and directories that the call names as targets. */
  targets: string[];
  /** The hash of each target's new content, if the call spells it out. Empty for a removal by a restore. */
  expectedHashes: Record<string, string>;
  /** The targets that the call moves. */
  movedPaths: string[];
  /** True if the call runs a program that may write anywhere in its worktrees. */
  isOpaque?: boolean;
  runsGit?: boolean;
  runsHaltline?: boolean;
  runsInBackground?: boolean;
  /** Set if the call brings existing work into the worktree: from commits, or from a stash or a patch. */
  imports?: 'commits' | 'work';
}

/** A commit that a branch no longer leads to, a deleted branch, or a dropped stash. */
export interface DroppedRef {
  gitDir: string;
  kind: 'moved' | 'deleted' | 'stash';
  /** The branch's name or the stash's subject. */
  name: string;
  commit: string;
}

export interface RestoreDetails {
  kind: 'undo' | 'rewind';
  /** The ids of the calls that the restore reverts. */
  revertedIds: number[];
  /** The paths to which the restore is limited. Empty if it reverts the calls entirely. */
  paths: string[];
}

/** The start of a tool call or of a restore. `key` is the same in every event of one tool call. */
export interface CallStartEvent {
  kind: 'call-start';
  callId: number;
  key?: string;
  agent: string;
  /** The command line, without credentials. */
  command: string;
  cwd?: string;
  intent: Intent;
  skippedPaths: SkippedPaths;
  /** The commits and stashes that the rules found at risk, and that were packed before the call. */
  savedRefs: DroppedRef[];
  /** True if the session's client is known to report the ends of calls. */
  expectsEnd?: boolean;
  isSubagent?: boolean;
  /** True if the call has passed the confirmation that an agent needs to restore a database. */
  canRestoreDatabase?: boolean;
  /** The address keys of the databases that the call may write to. */
  databaseKeys?: string[];
  restore?: RestoreDetails;
  /** The id that an earlier format gave the call. With `worktree`, it is valid only there. */
  legacyId?: { id: number; worktree?: string };
}

export interface CallEndEvent {
  kind: 'call-end';
  callId: number;
  /** The run time without any wait for permission, if the client reports it. */
  durationMs?: number;
  runsInBackground?: boolean;
  skippedPaths: SkippedPaths;
  /** For a restore: true if every step was applied and verified. */
  isVerified?: boolean;
}

/** A prompt of the user's, which starts a turn. `key` is the client's id of the prompt. */
export interface PromptEvent {
  kind: 'prompt';
  key?: string;
  /** The start of the prompt, without credentials. */
  text: string;
  /** True if the client reported no prompt, and a call had a new prompt id. */
  isInferred?: boolean;
}

export type TimelineEvent = { session?: string } & (
  | CallStartEvent
  | CallEndEvent
  | PromptEvent
  /** The user granted permission, and the call runs next. */
  | { kind: 'call-run'; callId: number }
  /** A prompt that the client generated. `callId` is the background command whose end it reports. */
  | { kind: 'notification'; key?: string; callId?: number }
  | { kind: 'turn-end' }
  /** A dump showed what a call changed in a database. */
  | { kind: 'dump'; callId: number }
  /** A snapshot for a command, or one before a call's start. */
  | { kind: 'inspection' }
);

/** An event, and the snapshot that was taken immediately before it. */
export type Entry<Event = TimelineEvent> = Event & {
  id: number;
  time: number;
  session?: string;
  /** The id by which commands refer to those of the snapshot's changes that no call made. */
  changeId?: number;
};
