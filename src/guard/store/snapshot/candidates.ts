// Selects the files that a snapshot examines, and reads their metadata.

import { realpathSync, type Stats } from 'node:fs';
import { LIMITS, MB } from '../../util/limits.ts';
import { containsPath, fromNativePath, getParentPath, toNativePath } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { FileState, Scope } from '../timeline/types.ts';
import { listDirectory } from './directory-listing.ts';
import { createGuardFileMatcher, isLogFile } from './exclusions.ts';
import { createVersion, isSymlink, readStats } from './file-version.ts';
import type { WorktreeScan } from './scan.ts';
import { listUnitPaths } from './sqlite-files.ts';

/** In the order of copying: files that a call names, uncommitted work, and other ignored files. */
export const PRIORITIES = ['named', 'uncommitted', 'low'] as const;
export type Priority = (typeof PRIORITIES)[number];

export interface Candidate {
  path: string;
  priority: Priority;
  stats?: Stats;
  state: FileState;
  /** The state in the previous snapshot, if that tracked the file. */
  previous?: FileState;
  /** The scan of the file's worktree, if this snapshot has one. */
  scan?: WorktreeScan;
  /** True if the scan lists the file or a symlink to it. */
  isListed?: boolean;
}

/** An ignored log of this size is a program's output, which every snapshot would copy again. */
const MAX_LOG_BYTES = MB;

export class CandidateSet {
  readonly candidates = new Map<string, Candidate>();
  /** The named directories that have too many files to list. */
  readonly truncatedDirectories: string[] = [];
  /** The stats of the ancestors of all candidates. */
  readonly directoryStats = new Map<string, Stats | undefined>();
  private readonly workspace: Workspace;
  private readonly scans: ReadonlyMap<string | undefined, WorktreeScan>;
  private readonly isGuardFile: (path: string) => boolean;
  private readonly getPreviousState: (path: string) => FileState | undefined;
  private readonly worktreesByDirectory = new Map<string, string | undefined>();
  private readonly realDirectories = new Map<string, boolean>();

  constructor(workspace: Workspace, timeline: Timeline, scope: Scope, scans: readonly WorktreeScan[]) {
    this.workspace = workspace;
    this.scans = new Map(scans.map((scan) => [scan.root, scan]));
    this.isGuardFile = createGuardFileMatcher(workspace);
    const previousStates = scans.length + scope.directories.length > 0 ? timeline.listStates('file') : undefined;
    this.getPreviousState = (path) => (previousStates ? previousStates.get(path) : timeline.getState('file', path));

    for (const path of scope.files) this.addNamedFile(path);
    for (const directory of scope.directories) {
      const { files, isComplete } = listDirectory(workspace, directory, LIMITS.storedFiles, true);
      if (!isComplete) this.truncatedDirectories.push(directory);
      for (const path of files) if (!isLogFile(path)) this.addNamedFile(path);
    }
    for (const { root, files } of scans) {
      for (const [path, { isLowPriority }] of files)
        this.addListedFile(path, isLowPriority ? 'low' : 'uncommitted', root);
    }
    // A tracked file that is no longer listed has been removed, committed or reverted.
    for (const [path, { worktree, isLowPriority }] of previousStates ?? []) {
      if (this.candidates.has(path)) continue;
      const isInScope =
        this.scans.has(worktree) || scope.directories.some((directory) => containsPath(directory, path));
      if (isInScope) this.addFile(path, isLowPriority ? 'low' : 'uncommitted', worktree);
    }
  }

  /** False if `directory` or an ancestor is a symlink. What lies behind the link has another real path. */
  private isRealDirectory(directory: string): boolean {
    return this.realDirectories.getOrInsertComputed(directory, () => {
      const stats = readStats(directory);
      this.directoryStats.set(directory, stats);
      const parent = getParentPath(directory);
      if (containsPath(directory, this.workspace.project) || parent === directory) return true;
      return this.isRealDirectory(parent) && !stats?.isSymbolicLink();
    });
  }

  private addFile(path: string, priority: Priority, worktree: string | undefined): Candidate | undefined {
    if (this.isGuardFile(path) || this.workspace.disk.mounts.isUntrustedShare(path)) return undefined;
    for (const unitPath of listUnitPaths(path)) {
      if (this.candidates.has(unitPath)) continue;
      const stats = this.isRealDirectory(getParentPath(unitPath)) ? readStats(unitPath) : undefined;
      const state = { ...createVersion(stats), worktree };
      const [previous, scan] = [this.getPreviousState(unitPath), this.scans.get(worktree)];
      this.candidates.set(unitPath, { path: unitPath, priority, stats, state, previous, scan });
    }
    return this.candidates.get(path);
  }

  private addNamedFile(path: string): void {
    const findWorktree = (directory: string) =>
      this.workspace.findRepo(directory)?.root ?? this.workspace.findWorkTreeRoot(directory);
    this.addFile(path, 'named', this.worktreesByDirectory.getOrInsertComputed(getParentPath(path), findWorktree));
  }

  private addListedFile(path: string, priority: Priority, root: string): void {
    const candidate = this.addFile(path, priority, root);
    if (!candidate) return;
    candidate.isListed = true;
    if (candidate.priority === 'low' && isLogFile(path) && (candidate.state.size ?? 0) > MAX_LOG_BYTES) {
      candidate.isListed = false;
      if (!candidate.previous) this.candidates.delete(path);
    }
    if (priority === 'low' || !isSymlink(candidate.state)) return;
    // A program writes through a symlink, such as a `.env` that several checkouts share.
    const target = ignoreSystemErrors(() => fromNativePath(realpathSync(toNativePath(path))));
    const targetCandidate = target && !containsPath(root, target) ? this.addFile(target, priority, root) : undefined;
    if (targetCandidate) targetCandidate.isListed = true;
  }
}
