// Determines from the timeline whose work a file, a commit or a stash is. docs/undo.md has the rules. Work with no
// record is the user's.

import {
  getInode,
  hasSameContent,
  isModification,
  isPresent,
  isUncommitted,
  listGitIds,
} from '../snapshot/file-version.ts';
import { parseHead, parseStashes } from '../snapshot/git-state.ts';
import { getMainFile, isDatabaseFile } from '../snapshot/sqlite-files.ts';
import type { Annotation, FileChange, FileVersion, GitChange, Recorded } from '../timeline/types.ts';
import { hasExpectedContent, isFileChange, isGitChange, listSessions, TIMESTAMP_LAG_MS } from './attribute.ts';
import type { RecordedCall } from './calls.ts';
import { getDelayedRunTime, MAX_RUN_MS } from './calls.ts';
import type { History } from './history.ts';

export interface Owner {
  session: string;
  /** True if the user may have contributed to the work. */
  isUnconfirmed: boolean;
}

/** Git records commit times in whole seconds. */
const COMMIT_TIME_RESOLUTION_MS = 1000;

/** True if the call, and not the user before it, created the commit. */
export function wasCreatedDuring(call: RecordedCall, commitTime: number): boolean {
  return commitTime > (getDelayedRunTime(call) ?? call.start.time) - COMMIT_TIME_RESOLUTION_MS;
}

/** True if the new file is older than the call, which therefore moved it from elsewhere. */
export const predatesCall = ({ before, createdAt }: FileChange, { start }: RecordedCall): boolean =>
  !isPresent(before) && createdAt !== undefined && createdAt < start.time - TIMESTAMP_LAG_MS;

export function listRemovedStashes({ kind, before, after }: GitChange) {
  return kind === 'stash' ? parseStashes(before).filter(({ commit }) => !after?.includes(commit)) : [];
}

export const listAddedStashes = (change: GitChange) =>
  listRemovedStashes({ ...change, before: change.after, after: change.before });

export class Ownership {
  private readonly history: History;
  /** For each path, the owner after each of its changes, as far as it has been computed. */
  private readonly ownersByPath = new Map<string, (Owner | undefined)[]>();
  private readonly importsByCall = new Map<RecordedCall, boolean>();

  constructor(history: History) {
    this.history = history;
  }

  /** Returns the owner of `version`, which the file `path` had just before the entry `entryId`. */
  findOwner(path: string, version: FileVersion, entryId = Number.POSITIVE_INFINITY): Owner | undefined {
    const changes = this.history.listFileChanges(path);
    const index = changes.findLastIndex((change) => change.entryId < entryId);
    const change = changes[index];
    if (!change || !isUncommitted(version) || !hasSameContent(change.after, version)) return undefined;
    const owners = this.ownersByPath.getOrInsert(path, []);
    while (owners.length <= index) owners.push(this.computeOwner(changes, owners));
    const isCarrier = this.history
      .listChangesOfKind<Annotation>('carrier', path)
      .some((carrier) => carrier.entryId < entryId && carrier.entryId > findCreationEntryId(changes, index));
    return isCarrier ? undefined : owners[index];
  }

  /** Returns the owner of the file as it is now. A SQLite sidecar file belongs to the owner of its database. */
  findCurrentOwner(path: string): Owner | undefined {
    const { timeline } = this.history;
    const ownedPath = timeline.getState('file', getMainFile(path))?.mode ? getMainFile(path) : path;
    const state = timeline.getState('file', ownedPath);
    return state && this.findOwner(ownedPath, state);
  }

  /** True if `change` replaced uncommitted work that is not the session's own. */
  replacesUserWork({ path, before, entryId }: Recorded<FileChange>, session: string | undefined): boolean {
    return (
      isUncommitted(before) && (session === undefined || this.findOwner(path, before, entryId)?.session !== session)
    );
  }

  /** Returns the owner after the first of `changes` that has none in `owners` yet. */
  private computeOwner(changes: Recorded<FileChange>[], owners: (Owner | undefined)[]): Owner | undefined {
    const index = owners.length;
    const [previousChange, change] = [changes[index - 1], changes[index]];
    if (!change || !isUncommitted(change.after)) return undefined;
    const { path, before, after } = change;
    const isContinuous = previousChange !== undefined && hasSameContent(previousChange.after, before);
    const previousOwner = isContinuous && isUncommitted(before) ? owners[index - 1] : undefined;
    if (hasSameContent(before, after)) return previousOwner;
    // A database keeps its owner, whoever writes to it.
    if (isDatabaseFile(path) && isUncommitted(before) && getInode(before) === getInode(after)) return previousOwner;
    // Content that returns, as from a stash or by an undo, has its earlier owner.
    const earlierIndex = changes.findLastIndex(
      (earlier, position) =>
        position <= index && isUncommitted(earlier.before) && hasSameContent(earlier.before, after),
    );
    const owner = earlierIndex >= 0 && after.size ? owners[earlierIndex - 1] : this.findAuthor(change);
    if (isUncommitted(before) && previousOwner?.session !== owner?.session) return undefined;
    return owner && { ...owner, isUnconfirmed: owner.isUnconfirmed || previousOwner?.isUnconfirmed === true };
  }

  /** Returns the session whose call wrote the new content of `change`. */
  private findAuthor(change: Recorded<FileChange>): Owner | undefined {
    const { calls, isConfirmed, backgroundCalls } = this.history.attribute(change);
    const isDatabase = isDatabaseFile(change.path);
    // A server that a call has just started may create its database.
    const isNewDatabase = isDatabase && !isPresent(change.before);
    const servers = backgroundCalls.filter(({ start }) => (change.createdAt ?? 0) - start.time < MAX_RUN_MS);
    const authors = calls.length === 0 && isNewDatabase ? servers : calls;
    const [session, ...otherSessions] = listSessions(authors);
    if (session === undefined || otherSessions.length > 0 || authors.some(({ start }) => start.restore))
      return undefined;
    const owner = { session, isUnconfirmed: isDatabase || !isConfirmed };
    if (authors.some((call) => hasExpectedContent(call, change))) return owner;
    const call = authors.find(({ end }) => end !== undefined);
    if (!call || this.importsUserWork(call) || this.isCopyOfUserFile(change, session)) return undefined;
    return predatesCall(change, call) && !this.wasMovedByCall(change.after, call) ? undefined : owner;
  }

  private listCallChanges(call: RecordedCall): Recorded[] {
    const item = this.history.findItem(call.id);
    return item ? this.history.listItemChanges(item) : [];
  }

  /** True if the call may have put the user's work into any file that it wrote. */
  private importsUserWork(call: RecordedCall): boolean {
    const knownResult = this.importsByCall.get(call);
    if (knownResult !== undefined) return knownResult;
    // The checks below may come back to this call through another of its snapshots.
    this.importsByCall.set(call, false);
    const { intent, session } = call.start;
    const changes = this.listCallChanges(call);
    const removesUserFile = (change: Recorded<FileChange>) =>
      !isPresent(change.after) && !change.keptIn && this.isUserSourceFile(change, session);
    const appliesUserStash = (change: GitChange) =>
      (change.kind === 'operation' && /autostash$/i.test(change.name) && change.after === undefined) ||
      listRemovedStashes(change).some(({ commit }) => this.findCommitOwner(commit) !== session);
    const result =
      intent.imports === 'work' ||
      changes.filter(isGitChange).some(appliesUserStash) ||
      changes.filter(isFileChange).some(removesUserFile);
    this.importsByCall.set(call, result);
    return result;
  }

  private isUserSourceFile(change: Recorded<FileChange>, session: string | undefined): boolean {
    return !change.before.isLowPriority && !isDatabaseFile(change.path) && this.replacesUserWork(change, session);
  }

  private isCopyOfUserFile({ after, entryId }: Recorded<FileChange>, session: string): boolean {
    if (!after.size) return false;
    return this.history.listPathsWithContent(after, entryId).some((path) => {
      const version = this.history.findVersionBefore(path, entryId);
      return version && isUncommitted(version) && this.findOwner(path, version, entryId)?.session !== session;
    });
  }

  private wasMovedByCall(version: FileVersion, call: RecordedCall): boolean {
    const removals = this.listCallChanges(call)
      .filter(isFileChange)
      .filter(({ before, after }) => isPresent(before) && !isPresent(after));
    const removedIds = new Set(removals.flatMap(({ before }) => [before.hash, before.gitBlob?.id]));
    if (version.hash && removedIds.has(version.hash)) return true;
    const sampleId = removals.find(({ before }) => before.gitBlob)?.before.gitBlob?.id;
    return !!sampleId && listGitIds(this.history.timeline.blobs, version, sampleId).some((id) => removedIds.has(id));
  }

  /** Returns the change that created the commit or stash `commit`, with the commit's time. */
  private findCommitCreation(commit: string): { change: Recorded<GitChange>; time?: number } | undefined {
    for (const kind of ['branch', 'head', 'stash'] as const) {
      for (const change of this.history.listChangesOfKind<GitChange>(kind)) {
        const created = change.createdCommits?.find(({ id }) => id === commit);
        if (created) return { change, time: created.time };
        if (listAddedStashes(change).some((stash) => stash.commit === commit)) return { change };
      }
    }
    return undefined;
  }

  /** Returns the session that created a commit or a stash, if that holds nothing of the user's. */
  findCommitOwner(commit: string, descendantEntryId = Number.POSITIVE_INFINITY): string | undefined {
    const creation = this.findCommitCreation(commit);
    if (!creation || creation.change.entryId >= descendantEntryId) return undefined;
    const { calls, isConfirmed } = this.history.attribute(creation.change);
    const [call] = calls;
    if (!call || !isConfirmed || call.start.restore || call.start.intent.imports) return undefined;
    if (creation.time !== undefined && !wasCreatedDuring(call, creation.time)) return undefined;
    const { session } = call.start;
    const { entryId } = creation.change;
    const changes = this.history.listChangesBetween(entryId, entryId);
    // An amend or a rebase carries the content of the old commits into the new ones.
    const rewritesUserCommit = ({ kind, before, dropsCommits }: GitChange) =>
      dropsCommits &&
      this.findCommitOwner((kind === 'head' ? parseHead(before).commit : before) ?? '', entryId) !== session;
    const includesUserWork = (change: Recorded<FileChange>) =>
      (!change.before.isLowPriority || !isModification(change)) && this.replacesUserWork(change, session);
    const hasUserWork =
      changes.filter(isGitChange).some(rewritesUserCommit) || changes.filter(isFileChange).some(includesUserWork);
    return hasUserWork ? undefined : session;
  }
}

/** Returns the entry at which the file last became uncommitted, up to the change at `index`. */
function findCreationEntryId(changes: readonly Recorded<FileChange>[], index: number): number {
  return changes.findLast(({ before }, position) => position <= index && !isUncommitted(before))?.entryId ?? 0;
}
