// Checks that a snapshot holds everything on which a call's pass depends.

import { isPathDeclared } from '../../impact/path-classification.ts';
import type { Analysis } from '../../model/analysis.ts';
import type { DroppedCommit, Impact } from '../../model/verdict.ts';
import { splitLines } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { History } from '../attribution/history.ts';
import { Ownership } from '../attribution/ownership.ts';
import type { Candidate } from '../snapshot/candidates.ts';
import { getGeneratedKind } from '../snapshot/exclusions.ts';
import { isPresent, isUncommitted } from '../snapshot/file-version.ts';
import { queryGit } from '../snapshot/git-objects.ts';
import { packCommits } from '../snapshot/packs.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { isSharedMemoryFile } from '../snapshot/sqlite-files.ts';
import type { SkippedPath, SkipReason } from '../timeline/skipped-paths.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Annotation, DroppedRef, FileVersion } from '../timeline/types.ts';
import { createDestructionMatcher } from './intent.ts';

/** What must be saved, and whether it must also be the session's own work. */
export interface BackupRequirement {
  impact: Impact;
  mustBeOwn: boolean;
}

/** Returns why `version` has no usable copy. A blob that no stored record refers to does not count. */
export const findMissingCopyReason = (
  { writeError }: { writeError?: string },
  version: FileVersion,
): SkipReason | undefined =>
  version.skipReason ?? (writeError && isPresent(version) && !version.gitBlob ? 'unwritable' : undefined);

export function findFilesWithoutCopy(timeline: Timeline, files: readonly Candidate[]): SkippedPath[] {
  return files.flatMap(({ path, state }) => {
    const reason = findMissingCopyReason(timeline, state);
    return reason ? [{ path, reason }] : [];
  });
}

/** Returns the named files with uncommitted content that the call would delete or replace. */
export function listDestroyedFiles(workspace: Workspace, analysis: Analysis, snapshot: Snapshot): Candidate[] {
  const isDestroyed = createDestructionMatcher(analysis);
  return [...snapshot.files.values()]
    .filter(
      ({ path, priority, state }) =>
        priority === 'named' && state.size && isUncommitted(state) && !isSharedMemoryFile(path),
    )
    .filter(({ path }) => isDestroyed(path))
    .filter(({ path }) => !getGeneratedKind(workspace, path) && !isPathDeclared(workspace, 'disposable', path));
}

/** Returns the user's files that the call would destroy, and that neither git nor the store has. */
export function findUnsavedUserFiles(
  timeline: Timeline,
  analysis: Analysis,
  session: string | undefined,
  { truncatedDirectories }: Snapshot,
  destroyedFiles: readonly Candidate[],
): SkippedPath[] {
  const directories = truncatedDirectories.filter(createDestructionMatcher(analysis));
  const unsavedDirectories = directories.map((path): SkippedPath => ({ path, reason: 'many' }));
  const unsavedFiles = findFilesWithoutCopy(timeline, destroyedFiles);
  if (unsavedFiles.length === 0) return unsavedDirectories;
  const ownership = new Ownership(new History(timeline));
  const isUserFile = ({ path }: SkippedPath) => !session || ownership.findCurrentOwner(path)?.session !== session;
  return [...unsavedFiles.filter(isUserFile), ...unsavedDirectories];
}

/** Returns `unconfirmed` if all is the session's own work, but the user may have contributed to it. */
export function checkOwnWork(
  timeline: Timeline,
  requirements: readonly BackupRequirement[],
  session: string | undefined,
): 'own' | 'unconfirmed' | 'not-own' {
  const impacts = requirements.filter(({ mustBeOwn }) => mustBeOwn).map(({ impact }) => impact);
  if (impacts.length === 0) return 'own';
  if (session === undefined) return 'not-own';
  const ownership = new Ownership(new History(timeline));
  const commits = impacts.flatMap((impact) => [...impact.commits, ...impact.stashes]);
  if (commits.some(({ id = '' }) => ownership.findCommitOwner(id) !== session)) return 'not-own';
  let isUnconfirmed = false;
  for (const path of impacts.flatMap(({ files }) => files)) {
    const owner = ownership.findCurrentOwner(path);
    if (owner?.session !== session) return 'not-own';
    isUnconfirmed ||= owner.isUnconfirmed;
  }
  return isUnconfirmed ? 'unconfirmed' : 'own';
}

/** Returns the commit that the call's only branch move goes to. That commit needs no pack. */
function findMoveDestination({ effects }: Analysis, gitDir: string): string[] {
  const moves = effects.flatMap(({ effect }) => (effect.kind === 'move-ref' ? [effect] : []));
  const [move] = moves;
  if (moves.length !== 1 || !move?.to || move.repo.commonDir !== gitDir || move.repo.steps.length > 1) return [];
  return move.repo.queryLines(['rev-parse', '-q', '--verify', '--end-of-options', `${move.to}^{commit}`]);
}

export interface SavedRefs {
  refs: DroppedRef[];
  packs: Annotation[];
  /** The repositories whose commits could not be packed. */
  failures: SkippedPath[];
}

/** Packs the commits and stashes that the rules found at risk, before the call can drop them. */
export function saveRefsAtRisk(workspace: Workspace, timeline: Timeline, analysis: Analysis): SavedRefs {
  const toRef = ({ repo, id = '', label }: DroppedCommit, kind: 'moved' | 'stash'): DroppedRef => ({
    gitDir: workspace.findRepo(repo)?.commonDir ?? repo,
    kind,
    name: kind === 'stash' ? label : 'HEAD',
    commit: id,
  });
  const refsAtRisk = analysis.violations
    .flatMap(({ impact }) => [
      ...(impact?.commits ?? []).map((commit) => toRef(commit, 'moved')),
      ...(impact?.stashes ?? []).map((stash) => toRef(stash, 'stash')),
    ])
    .filter(({ commit }) => commit !== '');
  const savedRefs: SavedRefs = { refs: [], packs: [], failures: [] };
  for (const [gitDir, refs] of Map.groupBy(refsAtRisk, (ref) => ref.gitDir)) {
    const commits = refs.map(({ commit }) => commit);
    const pack = packCommits(workspace, timeline, gitDir, commits, findMoveDestination(analysis, gitDir));
    if (pack) savedRefs.packs.push(pack);
    else savedRefs.failures.push({ path: gitDir, reason: 'unpacked' });
    // A commit that another one leads to needs no branch of its own.
    const branchCommits = refs.filter(({ kind }) => kind === 'moved').map(({ commit }) => commit);
    const output =
      branchCommits.length > 1
        ? queryGit(workspace, gitDir, ['merge-base', '--independent', ...branchCommits])
        : undefined;
    const tips = output ? splitLines(output) : branchCommits;
    savedRefs.refs.push(...refs.filter(({ kind, commit }) => kind === 'stash' || tips.includes(commit)));
  }
  return savedRefs;
}
