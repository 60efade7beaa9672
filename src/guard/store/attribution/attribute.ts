// Attributes a change to the calls that may have made it. This is a pure function of the timeline: docs/undo.md has the
// rules. A later event, such as a call's end, can refine the result.

import { isPresent } from '../snapshot/file-version.ts';
import { isNamedInScope, isTarget } from '../snapshot/scope.ts';
import { getMainFile } from '../snapshot/sqlite-files.ts';
import type { Change, Entry, FileChange, GitChange } from '../timeline/types.ts';
import type { RecordedCall } from './calls.ts';
import { getDelayedRunTime, MAX_RUN_MS } from './calls.ts';

export interface Attribution {
  /** Empty if the change is the user's. */
  calls: RecordedCall[];
  /** False if the user may have made the change. */
  isConfirmed: boolean;
  /** If `calls` is empty: the background commands that may have made the change instead of the user. */
  backgroundCalls: RecordedCall[];
}

/** During a longer program, the user may well have saved a file. */
const MAX_CONFIRMED_RUN_MS = 5000;

/** How far a file's timestamps may lag behind the system clock. */
export const TIMESTAMP_LAG_MS = 20;

export const isFileChange = <T extends Change>(change: T): change is T & FileChange => change.kind === 'file';

export const isGitChange = <T extends Change>(change: T): change is T & GitChange =>
  ['head', 'index', 'operation', 'repository', 'branch', 'upstream', 'stash', 'worktree'].includes(change.kind);

export const listSessions = (calls: readonly RecordedCall[]) => [...new Set(calls.map(({ start }) => start.session))];

function isInScope({ start }: RecordedCall, { path, worktree = '' }: FileChange | GitChange): boolean {
  const { scope } = start.intent;
  return scope.worktrees.includes(worktree) || isNamedInScope(scope, path);
}

function wasRunning(call: RecordedCall, entry: Entry, change: FileChange | GitChange): boolean {
  if (entry.id > call.lastEntryId || entry.id <= (call.runEntryId ?? 0)) return false;
  const { changedAt = entry.time } = change;
  const predatesCall = changedAt < call.start.time - TIMESTAMP_LAG_MS;
  // Without an earlier observation, only the timestamp shows whether the file has changed at all.
  if (predatesCall && isFileChange(change) && change.before.skipReason === 'unseen') return false;
  // A file in a renamed directory keeps its timestamp.
  const time = predatesCall ? entry.time : Math.min(changedAt, entry.time);
  if (!call.end) return time < call.start.time + MAX_RUN_MS;
  return time >= (getDelayedRunTime(call) ?? Number.NEGATIVE_INFINITY);
}

const isBrief = ({ start, end }: RecordedCall): boolean =>
  end !== undefined && (end.durationMs ?? end.time - start.time) <= MAX_CONFIRMED_RUN_MS;

/** True if the file has exactly the content that the call spelled out. */
export const hasExpectedContent = ({ start }: RecordedCall, { path, after }: FileChange): boolean =>
  start.intent.expectedHashes[path] === (isPresent(after) ? (after.hash ?? after.gitBlob?.id ?? null) : '');

/** True if a restore has just written the file, and the snapshot could not hash it, as on a full disk. */
const isUnhashedResult = ({ start, end }: RecordedCall, entry: Entry, { path, after }: FileChange): boolean =>
  start.restore !== undefined && end === entry && after.skipReason !== undefined && path in start.intent.expectedHashes;

type Result = Omit<Attribution, 'backgroundCalls'>;

const attributeToPrograms = (calls: RecordedCall[]): Result => ({
  calls,
  isConfirmed: calls.length === 1 && calls.every(isBrief),
});

/** Confirms the best of `calls`, unless `rivalCalls` include another session's. */
function confirmLatest(calls: RecordedCall[], entry: Entry, rivalCalls = calls): Result | undefined {
  const call = calls.find(({ end }) => end === entry) ?? calls.at(-1);
  if (!call) return undefined;
  const otherSessionCalls = rivalCalls.filter(({ start }) => start.session !== call.start.session && !start.restore);
  const isContested = otherSessionCalls.length > 0 && !call.start.restore;
  return { calls: isContested ? [call, ...otherSessionCalls] : [call], isConfirmed: !isContested };
}

function attributeFileChange(runningCalls: RecordedCall[], entry: Entry, change: FileChange): Result {
  const toolCalls = runningCalls.filter(({ start }) => !start.restore);
  const namingCalls = toolCalls.filter(
    ({ start }) => isTarget(start.intent, change.path) || isTarget(start.intent, getMainFile(change.path)),
  );
  const mayHaveOtherContent = ({ start, end }: RecordedCall) =>
    end === entry || (end !== undefined && !(change.path in start.intent.expectedHashes));
  const callsInScope = toolCalls.filter((call) => isInScope(call, change));
  const isGitOperation = change.keptIn !== undefined || change.after.isClean === true;
  const gitCalls = callsInScope.filter(({ start, end }) => start.intent.runsGit && end !== undefined);
  const programs = callsInScope.filter(({ start }) => start.intent.isOpaque || start.intent.runsGit);
  const confirmed =
    confirmLatest(
      runningCalls.filter((call) => hasExpectedContent(call, change) || isUnhashedResult(call, entry, change)),
      entry,
    ) ??
    confirmLatest(namingCalls.filter(mayHaveOtherContent), entry, namingCalls) ??
    (isGitOperation && isPresent(change.after) ? confirmLatest(gitCalls, entry) : undefined);
  if (confirmed) return confirmed;
  if (programs.length > 0) return attributeToPrograms(programs);
  if (namingCalls.length > 0) return { calls: namingCalls.slice(-1), isConfirmed: false };
  return attributeToPrograms(callsInScope.filter(({ end }) => end === entry));
}

function attributeGitChange(runningCalls: RecordedCall[], entry: Entry, change: GitChange): Result {
  const callsInScope = runningCalls.filter((call) => isInScope(call, change));
  const gitCalls = callsInScope.filter(({ start }) => start.intent.runsGit);
  const programs = callsInScope.filter(({ start }) => start.intent.isOpaque || start.intent.runsGit);
  const confirmed = confirmLatest(
    gitCalls.filter(({ end }) => end !== undefined),
    entry,
  );
  if (confirmed) return confirmed;
  if (programs.length > 0) return attributeToPrograms(programs);
  // `rm -r` can delete a repository or a worktree.
  return attributeToPrograms(callsInScope.filter(({ end }) => end === entry));
}

/** True for a write to an ignored file that the call does not name, if the call runs no unknown program. */
function cannotHaveWritten({ start }: RecordedCall, change: FileChange | GitChange): boolean {
  if (!isFileChange(change) || !change.after.isLowPriority || !isPresent(change.after)) return false;
  const { intent, restore } = start;
  return !restore && !intent.isOpaque && !isTarget(intent, change.path) && !isNamedInScope(intent.scope, change.path);
}

/** `openCalls` are the calls that were open, or had a background command running, at the snapshot of `entry`. */
export function attributeChange(
  openCalls: readonly RecordedCall[],
  entry: Entry,
  change: FileChange | GitChange,
): Attribution {
  const runningCalls = openCalls.filter((call) => wasRunning(call, entry, change));
  const result = isFileChange(change)
    ? attributeFileChange(runningCalls, entry, change)
    : attributeGitChange(runningCalls, entry, change);
  const backgroundCalls = openCalls.filter((call) => entry.id > call.lastEntryId && isInScope(call, change));
  const isBackgroundOutput =
    backgroundCalls.length > 0 && result.calls.every((call) => cannotHaveWritten(call, change));
  if (result.calls.length > 0 && !isBackgroundOutput) return { ...result, backgroundCalls: [] };
  return { calls: [], isConfirmed: backgroundCalls.length === 0, backgroundCalls };
}
