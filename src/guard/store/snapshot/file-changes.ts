// Compares the candidates with the previous snapshot.

import { containsPath, listPathAndAncestors } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { BlobStore } from '../timeline/blobs.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { FileChange, FileVersion, Scope } from '../timeline/types.ts';
import type { Candidate, CandidateSet } from './candidates.ts';
import { isLogFile } from './exclusions.ts';
import {
  ABSENT,
  hasSameMode,
  isModification,
  isPresent,
  isUncommitted,
  listGitIds,
  readStats,
  toFileVersion,
  UNKNOWN_VERSION,
} from './file-version.ts';
import type { GitObservation } from './git-changes.ts';
import { createCommittedVersion, listAddedBlobIds, readIndexSizes } from './git-objects.ts';
import { isNamedInScope } from './scope.ts';
import { getMainFile, isSharedMemoryFile } from './sqlite-files.ts';

export interface ComparisonContext {
  workspace: Workspace;
  timeline: Timeline;
  candidateSet: CandidateSet;
  /** By worktree. */
  gitObservations: ReadonlyMap<string | undefined, GitObservation>;
  /** The scopes of the open calls, whose start snapshots tracked every named file that existed. */
  openScopes: readonly Scope[];
}

/** Returns the version that the previous snapshot implies for a file that it did not list. */
function inferPreviousVersion(
  { gitObservations, openScopes }: ComparisonContext,
  { path, scan, stats, isListed }: Candidate,
  unscannedDirectories: ReadonlySet<string> | undefined,
): FileVersion | undefined {
  const statusRow = scan?.files.get(path)?.statusRow;
  if (!statusRow?.headEntry?.mode && openScopes.some((scope) => isNamedInScope(scope, path))) return ABSENT;
  if (!scan || !unscannedDirectories || !isListed || !containsPath(scan.root, path)) return undefined;
  // Git lists a submodule whose commit has changed, but it has never been a file.
  if (unscannedDirectories.has(path) && !stats?.isFile()) return ABSENT;
  if (listPathAndAncestors(path).some((ancestor) => unscannedDirectories.has(ancestor))) return UNKNOWN_VERSION;
  const git = gitObservations.get(scan.root);
  if (!git) return ABSENT;
  if (!git.headDiff) return UNKNOWN_VERSION;
  const { mode = 0, id = '' } = statusRow?.headEntry ?? {};
  return git.headDiff.get(path)?.before ?? createCommittedVersion(git.repo.commonDir, mode, id);
}

/** True if git newly lists a file that has not changed, as after `git reset HEAD~1` or `git rm --cached`. */
function matchesGitVersion(blobs: BlobStore, before: FileVersion, after: FileVersion, hasHeadMoved: boolean): boolean {
  if (!before.gitBlob || before.signature || !hasSameMode(before, after)) return false;
  const [exactId, ...convertedIds] = listGitIds(blobs, after, before.gitBlob.id);
  return exactId === before.gitBlob.id || (hasHeadMoved && convertedIds.includes(before.gitBlob.id));
}

function createFileChange(context: ComparisonContext, candidate: Candidate, before: FileVersion): FileChange {
  const { path, stats, state, scan } = candidate;
  const after = toFileVersion(state);
  const git = context.gitObservations.get(scan?.root);
  const isUntouched = matchesGitVersion(context.timeline.blobs, before, after, git?.headDiff?.has(path) === true);
  const { directoryStats } = context.candidateSet;
  const findNearestDirectory = () =>
    listPathAndAncestors(path)
      .map((ancestor) => directoryStats.get(ancestor))
      .find(Boolean);
  return {
    kind: 'file',
    path,
    worktree: state.worktree,
    before: isUntouched ? { ...after, isClean: true } : before,
    after,
    changedAt: (stats ?? findNearestDirectory())?.ctimeMs,
    createdAt: stats && Math.min(stats.mtimeMs, stats.birthtimeMs || stats.mtimeMs),
  };
}

const isLogGrowth = ({ path, before, after }: FileChange): boolean =>
  isLogFile(path) && before.size !== undefined && (after.size ?? 0) > before.size;

/**
 * True for a modification, and for a change of git's view of the file. A file that HEAD's move affects is always
 * recorded, so that the diff between the two commits applies only to the files without a record.
 */
function shouldRecord({ gitObservations }: ComparisonContext, change: FileChange): boolean {
  const { path, worktree, before, after } = change;
  if (isSharedMemoryFile(path)) return false;
  if (isModification(change) && !isLogGrowth(change)) return true;
  return isUncommitted(before) !== isUncommitted(after) || gitObservations.get(worktree)?.headDiff?.has(path) === true;
}

/** Sets `keptIn` and `isFromMerge` on the modifications that git made, or whose previous content git holds. */
function markGitOperations(context: ComparisonContext, git: GitObservation, changes: readonly FileChange[]): void {
  const { workspace, timeline, candidateSet } = context;
  const { root } = git.repo;
  const replacesWork = changes.some(({ before }) => isUncommitted(before) && !before.isLowPriority);
  const createMatcher = (revisions: string[]) => {
    const blobIds =
      replacesWork && revisions.length > 0 ? listAddedBlobIds(workspace, root, revisions) : new Set<string>();
    const [sampleId] = blobIds;
    return (version: FileVersion) =>
      sampleId !== undefined && listGitIds(timeline.blobs, version, sampleId).some((id) => blobIds.has(id));
  };
  const [isInNewCommit, isInNewStash] = [createMatcher(git.newCommitRange), createMatcher(git.newStashRange)];
  const hasOperation = Object.keys(git.states.get(root)?.operation ?? {}).length > 0;
  for (const change of changes) {
    const { path, before, after } = change;
    const candidate = candidateSet.candidates.get(path);
    const isMergeResult = hasOperation && candidate?.scan?.files.get(path)?.statusRow?.workTreeStatus === '.';
    if (isUncommitted(before)) {
      if (isInNewCommit(before)) change.keptIn = 'commit';
      else if (isInNewStash(before)) change.keptIn = 'stash';
    } else if (isMergeResult || (after.isClean && git.headDiff?.has(path))) {
      change.keptIn = 'commit';
      if (isMergeResult && candidate) candidate.state.isFromMerge = after.isFromMerge = true;
    }
  }
}

/** Records the previous size of the modified clean files, while the index still has it. */
function addIndexSizes({ workspace, candidateSet }: ComparisonContext, root: string, changes: readonly FileChange[]) {
  const unstagedChanges = changes.filter(({ path, before }) => {
    const statusRow = candidateSet.candidates.get(path)?.scan?.files.get(path)?.statusRow;
    const isUnstaged = statusRow?.state === 'changed' && statusRow.indexStatus === '.';
    return (
      isUnstaged && before.size === undefined && isPresent(before) && statusRow.headEntry?.id === before.gitBlob?.id
    );
  });
  if (unstagedChanges.length === 0) return;
  const paths = unstagedChanges.map(({ path }) => path);
  const sizes = readIndexSizes(workspace, root, paths);
  for (const change of unstagedChanges) change.before = { ...change.before, size: sizes.get(change.path) };
}

/** Returns the files that HEAD's move added below a directory that was not scanned. They may have existed before. */
function listUnseenAdditions({ timeline, candidateSet }: ComparisonContext, git: GitObservation): FileChange[] {
  if (!git.headDiff?.size) return [];
  const unscannedDirectories = new Set(timeline.getState('unscanned', git.repo.root));
  return [...git.headDiff.values()]
    .filter(({ path, before, after }) => !isPresent(before) && isPresent(after) && !candidateSet.candidates.has(path))
    .filter(({ path }) => listPathAndAncestors(path).some((ancestor) => unscannedDirectories.has(ancestor)))
    .map((change) => ({ ...change, before: UNKNOWN_VERSION, changedAt: readStats(change.path)?.ctimeMs }));
}

export function listFileChanges(context: ComparisonContext): FileChange[] {
  const { timeline, candidateSet, gitObservations, openScopes } = context;
  const unscannedByWorktree = new Map<string, Set<string> | undefined>();
  const readUnscanned = (root: string) => {
    const directories = timeline.getState('unscanned', root);
    return directories && new Set(directories);
  };
  const comparisons = [...candidateSet.candidates.values()].flatMap((candidate) => {
    const { previous, scan } = candidate;
    const unscannedDirectories = scan && unscannedByWorktree.getOrInsertComputed(scan.root, readUnscanned);
    const before = previous ? toFileVersion(previous) : inferPreviousVersion(context, candidate, unscannedDirectories);
    return before ? [createFileChange(context, candidate, before)] : [];
  });
  // If one file of a SQLite database has changed, all are recorded, so that a restore has a consistent set.
  const recordedUnits = new Set(
    comparisons.filter((change) => shouldRecord(context, change)).map(({ path }) => getMainFile(path)),
  );
  const changes = comparisons.filter(({ path }) => recordedUnits.has(getMainFile(path)));
  for (const [root, modifications] of Map.groupBy(changes.filter(isModification), ({ worktree }) => worktree)) {
    const git = gitObservations.get(root);
    if (!git) continue;
    markGitOperations(context, git, modifications);
    if (openScopes.length > 0) addIndexSizes(context, git.repo.root, modifications);
  }
  return [...changes, ...gitObservations.values().flatMap((git) => listUnseenAdditions(context, git))];
}
