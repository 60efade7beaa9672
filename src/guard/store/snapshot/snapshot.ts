// Takes a snapshot: observes a scope, stores new content, and lists the differences from the previous snapshot.

import { LIMITS, MB } from '../../util/limits.ts';
import { containsPath } from '../../util/paths.ts';
import { getMonotonicTimeMs } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { BLOCK_BYTES } from '../timeline/blobs.ts';
import type { SkippedPath } from '../timeline/skipped-paths.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Change, FileChange, FileState, GitState, Scope } from '../timeline/types.ts';
import type { Candidate } from './candidates.ts';
import { CandidateSet } from './candidates.ts';
import { captureContent } from './capture.ts';
import { classifyCandidates, referToGitBlobs, reusePreviousContent } from './classify.ts';
import { listFileChanges } from './file-changes.ts';
import { hasSameContent, isPresent, isUncommitted } from './file-version.ts';
import type { GitObservation } from './git-changes.ts';
import { observeGitState } from './git-changes.ts';
import { packCommits } from './packs.ts';
import type { WorktreeScan } from './scan.ts';
import { scanWorktree } from './scan.ts';
import { isNamedInScope } from './scope.ts';

export interface SnapshotOptions {
  /** Files that are copied whatever their signature, because the guard will report them as saved. */
  requiredPaths?: readonly string[];
  /** True if the named files are about to change, so git is asked whether they are clean. */
  precedesChange?: boolean;
  /** For git and for copying all but low-priority files. */
  timeoutMs?: number;
}

export interface Snapshot {
  changes: Change[];
  /** Every file that was examined, absent ones included. */
  files: ReadonlyMap<string, Candidate>;
  /** The named directories that have too many files to list. */
  truncatedDirectories: string[];
  skippedPaths: (SkippedPath & { isLowPriority?: boolean })[];
  /** Returns `roots` with the nested repositories that were scanned along with them. */
  listScannedRoots(roots: readonly string[]): string[];
  /** Makes this snapshot the one that the next is compared with. Call it under the write lock. */
  updateStates(): void;
}

/** The share of the timeout that git may take. The rest is for copying. */
const GIT_TIME_SHARE = 3 / 4;

const MAX_NESTED_REPOSITORIES = 32;

const USUAL_DIRECTORY_MODE = 0o755;

interface ScanResult {
  scans: WorktreeScan[];
  gitObservations: Map<string, GitObservation>;
  /** The nested repositories beyond the limit of count or time. */
  unscannedRepositories: string[];
}

function scanWorktrees(workspace: Workspace, timeline: Timeline, roots: string[], gitDeadline: number): ScanResult {
  const result: ScanResult = { scans: [], gitObservations: new Map(), unscannedRepositories: [] };
  // Each tracked file also takes space in the database.
  const storeFileLimit = Math.ceil((workspace.config.checkpoints.megabytes * MB) / BLOCK_BYTES);
  const observedStates = new Map<string, GitState>();
  const queue = new Set(roots);
  for (const root of queue) {
    const remainingMs = Math.round(gitDeadline - getMonotonicTimeMs());
    const isOverLimit = remainingMs < 0 || result.scans.length >= roots.length + MAX_NESTED_REPOSITORIES;
    if (isOverLimit && !roots.includes(root)) {
      result.unscannedRepositories.push(root);
      continue;
    }
    const timeoutMs = Math.max(remainingMs, LIMITS.minGitMs);
    const scan = scanWorktree(workspace, root, timeoutMs, Math.min(LIMITS.storedFiles, storeFileLimit));
    result.scans.push(scan);
    const { repo, status, nestedRepositories } = scan;
    const git =
      repo && status && observeGitState(workspace, timeline, { repo, status, nestedRepositories }, observedStates);
    // Other sessions work in linked worktrees, so one is scanned only when it appears or a call runs there.
    const linkedWorktrees = git?.states.get(git.repo.commonDir)?.worktree ?? {};
    for (const directory of nestedRepositories) if (!(directory in linkedWorktrees)) queue.add(directory);
    if (!git) continue;
    result.gitObservations.set(root, git);
    for (const [path, state] of git.states) observedStates.set(path, state);
    for (const { kind, name, path, before, after } of git.changes) {
      if (kind === 'worktree' && (!before || !after)) queue.add(name);
      if (kind === 'repository' && after === undefined) queue.add(`${path}/${name}`);
    }
  }
  return result;
}

function listSkippedPaths({ scans, unscannedRepositories }: ScanResult, candidateSet: CandidateSet) {
  const skippedPaths: Snapshot['skippedPaths'] = [];
  for (const { root, repo, status, truncatedDirectories } of scans) {
    if (repo && !status) skippedPaths.push({ path: root, reason: 'git' });
    for (const [path, { isLowPriority }] of truncatedDirectories)
      skippedPaths.push({ path, reason: 'many', isLowPriority });
  }
  for (const path of unscannedRepositories) skippedPaths.push({ path, reason: 'late', isLowPriority: true });
  for (const path of candidateSet.truncatedDirectories) skippedPaths.push({ path, reason: 'many' });
  for (const { path, priority, state, isListed } of candidateSet.candidates.values()) {
    const hasInvalidName = isListed && !isPresent(state) && path.includes('\uFFFD');
    const reason = hasInvalidName ? 'name' : state.skipReason;
    if (reason && !state.isClean) skippedPaths.push({ path, reason, isLowPriority: priority === 'low' });
  }
  return skippedPaths;
}

/** Carries over the flags that last as long as the content, and marks where uncommitted work was moved to. */
function updateContentFlags(candidates: readonly Candidate[], changes: readonly FileChange[]): void {
  const removals = changes.filter(
    ({ before, after }) => isUncommitted(before) && !before.isLowPriority && !isPresent(after),
  );
  const removedHashes = new Set(removals.flatMap(({ before }) => (before.size ? [before.hash] : [])));
  for (const { priority, state, previous } of candidates.filter(({ state }) => isUncommitted(state))) {
    const isUnchanged = previous !== undefined && hasSameContent(previous, state);
    if (isUnchanged && previous.isFromMerge) state.isFromMerge = true;
    const remainsDestination = previous?.isMoveDestination && (isUnchanged || priority === 'named');
    if (remainsDestination || (state.hash && removedHashes.has(state.hash))) state.isMoveDestination = true;
  }
}

/** False if the next scan implies the file's state, or if nothing would examine the file again. */
function shouldTrack({ path, priority, state, previous, scan, isListed }: Candidate, openScopes: readonly Scope[]) {
  if (isListed || state.isMoveDestination) return true;
  // An untracked file that .gitignore has since put out of scope stays tracked until its next change.
  const isUnchangedWork = isUncommitted(state) && !state.isLowPriority && state.signature === previous?.signature;
  if (isUnchangedWork && scan?.unscannedDirectories.some((directory) => containsPath(directory, path))) return true;
  const isScanned = scan !== undefined && (scan.status !== undefined || !scan.repo);
  // Without a scan, an absent file may be the deletion of a committed one.
  if (!isPresent(state)) return !isScanned && state.worktree !== undefined && previous !== undefined;
  return priority === 'named' || !isScanned || openScopes.some((scope) => isNamedInScope(scope, path));
}

function isSameState(first: FileState | undefined, second: FileState | undefined): boolean {
  if (!first || !second) return first === second;
  const keys = Object.keys({ ...first, ...second }) as (keyof FileState)[];
  return keys.every((key) => first[key] === second[key]);
}

/** `openScopes` are the scopes of the calls that may be running. */
export function takeSnapshot(
  workspace: Workspace,
  timeline: Timeline,
  scope: Scope,
  openScopes: readonly Scope[],
  { requiredPaths = [], precedesChange = false, timeoutMs = LIMITS.checkpointMs }: SnapshotOptions = {},
): Snapshot {
  const startTime = getMonotonicTimeMs();
  const scanResult = scanWorktrees(workspace, timeline, scope.worktrees, startTime + timeoutMs * GIT_TIME_SHARE);
  const { scans, gitObservations } = scanResult;
  const candidateSet = new CandidateSet(workspace, timeline, scope, scans);
  const candidates = [...candidateSet.candidates.values()];

  classifyCandidates(workspace, candidates, precedesChange);
  const requiredPathSet = new Set(requiredPaths);
  const optionalCandidates = candidates.filter(({ path }) => !requiredPathSet.has(path));
  for (const candidate of optionalCandidates) reusePreviousContent(timeline.blobs, candidate);
  referToGitBlobs(workspace, candidates, scope);
  captureContent(workspace, timeline, candidateSet.candidates, {
    named: getMonotonicTimeMs() + Math.max(timeoutMs, LIMITS.saveMs),
    uncommitted: Math.max(startTime + timeoutMs, getMonotonicTimeMs() + timeoutMs * (1 - GIT_TIME_SHARE)),
    low: startTime + LIMITS.checkpointMs,
  });

  const fileChanges = listFileChanges({ workspace, timeline, candidateSet, gitObservations, openScopes });
  updateContentFlags(candidates, fileChanges);
  const changes: Change[] = [...fileChanges];
  const skippedPaths = listSkippedPaths(scanResult, candidateSet);
  for (const { repo, changes: gitChanges, droppedCommits } of gitObservations.values()) {
    for (const change of gitChanges) changes.push(change);
    if (droppedCommits.length === 0 || openScopes.length === 0) continue;
    const pack = packCommits(workspace, timeline, repo.commonDir, droppedCommits);
    if (pack) changes.push(pack);
    else skippedPaths.push({ path: repo.root, reason: 'unpacked' });
  }

  const listScannedRoots = (roots: readonly string[]) => {
    const scannedRoots = new Set(roots);
    for (const { root, nestedRepositories } of scans) {
      if (!scannedRoots.has(root)) continue;
      for (const directory of nestedRepositories) if (gitObservations.has(directory)) scannedRoots.add(directory);
    }
    return [...scannedRoots];
  };
  const updateStates = () => {
    for (const candidate of candidates) {
      const state = shouldTrack(candidate, openScopes) ? candidate.state : undefined;
      if (!isSameState(state, candidate.previous)) timeline.setState('file', candidate.path, state);
    }
    for (const { root, unscannedDirectories, repo } of scans) {
      timeline.setState('unscanned', root, unscannedDirectories);
      if (!repo) timeline.setState('git', root, undefined);
    }
    for (const { repo, states, refSignature } of gitObservations.values()) {
      for (const [path, state] of states) timeline.setState('git', path, state);
      timeline.setState('refSignature', repo.commonDir, refSignature);
    }
    // The mode outlives the directory, so that a private one is restored as private.
    for (const [directory, stats] of candidateSet.directoryStats) {
      if (!stats?.isDirectory() || containsPath(directory, workspace.project)) continue;
      const mode = stats.mode & 0o7777;
      timeline.setState('directory', directory, mode === USUAL_DIRECTORY_MODE ? undefined : mode);
    }
  };
  return {
    changes,
    files: candidateSet.candidates,
    truncatedDirectories: candidateSet.truncatedDirectories,
    skippedPaths,
    listScannedRoots,
    updateStates,
  };
}
