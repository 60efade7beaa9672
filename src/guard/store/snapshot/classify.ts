// Determines which candidates are clean, and which need no new copy.

import { MB } from '../../util/limits.ts';
import { joinPath } from '../../util/paths.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { BlobStore } from '../timeline/blobs.ts';
import type { Scope } from '../timeline/types.ts';
import type { Candidate } from './candidates.ts';
import { getStoredSize, needsCopy } from './capture.ts';
import { isPresent, isSandboxPlaceholder, readSignature } from './file-version.ts';
import { readHeadBlobs } from './git-objects.ts';
import { findCleanFiles, isCleanInScan } from './scan.ts';
import { isNamedInScope } from './scope.ts';

/** Up to this total size, copying clean files is faster than looking them up in git. */
const MAX_CLEAN_COPY_BYTES = MB;

function groupByRepo(workspace: Workspace, candidates: readonly Candidate[]): [Repo, Candidate[]][] {
  return [...Map.groupBy(candidates, ({ state }) => state.worktree)].flatMap(([root, group]) => {
    const repo = root === undefined ? undefined : workspace.findRepo(root);
    return repo && repo.root === root ? [[repo, group]] : [];
  });
}

const isUnchanged = ({ state, previous }: Candidate): boolean =>
  previous !== undefined && previous.signature === state.signature;

/** For files outside any scan. Without `queriesGit`, a file that has changed counts as uncommitted. */
function classifyUnscannedFiles(workspace: Workspace, repo: Repo, candidates: Candidate[], queriesGit: boolean): void {
  const indexSignature = readSignature(joinPath(repo.gitDir, 'index'));
  const isKnown = (candidate: Candidate) =>
    isUnchanged(candidate) && !candidate.previous?.isClean && candidate.previous?.indexSignature === indexSignature;
  const queriedPaths = queriesGit ? candidates.filter((candidate) => !isKnown(candidate)).map(({ path }) => path) : [];
  const cleanPaths = new Set(queriedPaths.length > 0 ? findCleanFiles(workspace, repo, queriedPaths) : []);
  for (const candidate of candidates) {
    const { path, state, previous } = candidate;
    if (queriesGit) state.isClean = cleanPaths.has(path) || undefined;
    state.indexSignature = !queriesGit && isUnchanged(candidate) ? previous?.indexSignature : indexSignature;
  }
}

/** Sets `isClean` and `isLowPriority`, and treats the sandbox's placeholder files as absent. */
export function classifyCandidates(workspace: Workspace, candidates: readonly Candidate[], queriesGit: boolean): void {
  const unscannedFiles: Candidate[] = [];
  for (const candidate of candidates) {
    const { path, state, previous, scan, isListed } = candidate;
    const scannedFile = scan?.files.get(path);
    if (scan?.status) state.isClean = (!isListed && (!isPresent(state) || isCleanInScan(scan, path))) || undefined;
    else if (isUnchanged(candidate)) state.isClean = previous?.isClean;
    if (!isPresent(state)) continue;
    if (!scan) unscannedFiles.push(candidate);
    state.isLowPriority = scannedFile ? scannedFile.isLowPriority : previous?.isLowPriority;
  }
  for (const [repo, files] of groupByRepo(workspace, unscannedFiles)) {
    classifyUnscannedFiles(workspace, repo, files, queriesGit);
  }
  for (const candidate of candidates.filter(({ state }) => isSandboxPlaceholder(state))) {
    candidate.state = { mode: 0, worktree: candidate.state.worktree };
    candidate.isListed = false;
  }
}

/** Reuses the previous blob if the file's signature is unchanged. */
export function reusePreviousContent(blobs: BlobStore, candidate: Candidate): void {
  const { priority, state, previous } = candidate;
  if (!previous || !isUnchanged(candidate) || previous.isRacy) return;
  // Copying an evicted file again would only cause the next eviction.
  if (previous.skipReason === 'evicted' && priority !== 'named') state.skipReason = previous.skipReason;
  if (previous.skipReason) return;
  if (priority === 'named' && previous.hash && !blobs.hasBlob(previous.hash)) return;
  state.hash = previous.hash;
  if (state.isClean) state.gitBlob = previous.gitBlob;
}

/** Refers to git's objects for clean files, if copying them would be slow. */
export function referToGitBlobs(workspace: Workspace, candidates: readonly Candidate[], scope: Scope): void {
  const cleanFiles = candidates.filter((candidate) => candidate.state.isClean && needsCopy(candidate));
  if (cleanFiles.reduce((total, candidate) => total + getStoredSize(candidate), 0) <= MAX_CLEAN_COPY_BYTES) return;
  for (const [{ root, commonDir }, files] of groupByRepo(workspace, cleanFiles)) {
    // The call may delete the repository too.
    if (isNamedInScope(scope, commonDir)) continue;
    const paths = files.map(({ path }) => path);
    const headBlobs = readHeadBlobs(workspace, root, paths);
    for (const { path, state } of files) {
      const blob = headBlobs.get(path);
      // Another size means that a filter or a line ending conversion lies between the file and the object.
      if (blob && blob.size === state.size) state.gitBlob = { gitDir: commonDir, id: blob.id };
    }
  }
}
