// Lists the files of a worktree that differ from its HEAD commit, and the untracked and ignored files in scope.

import { isIrreplaceable, isPathDeclared } from '../../impact/path-classification.ts';
import { LIMITS } from '../../util/limits.ts';
import { SYSTEM_DIRECTORY_PATTERN } from '../../util/path-classification.ts';
import {
  containsPath,
  getParentPath,
  getRelativePath,
  joinPath,
  listPathAndAncestors,
  splitPath,
} from '../../util/paths.ts';
import { hasNoFlaggedFiles, parseFlaggedFiles } from '../../workspace/git/index-flags.ts';
import type { GitStatus, StatusRow } from '../../workspace/git/porcelain.ts';
import { parseStatus, STATUS_ARGS } from '../../workspace/git/porcelain.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { listDirectory } from './directory-listing.ts';
import { isCacheName } from './exclusions.ts';
import { readStats } from './file-version.ts';
import { formatPathspecs } from './git-objects.ts';

export interface ScannedFile {
  isLowPriority?: true;
  /** Set for a tracked file. */
  statusRow?: StatusRow;
}

export interface WorktreeScan {
  root: string;
  /** Both are absent if the directory is not a repository. `status` alone is absent if git failed. */
  repo?: Repo;
  status?: GitStatus;
  files: Map<string, ScannedFile>;
  /** The directories whose content is unknown. */
  unscannedDirectories: string[];
  /** The directories with too many files to list. */
  truncatedDirectories: Map<string, { isLowPriority: boolean }>;
  /** Submodules, other repositories and linked worktrees inside this one. */
  nestedRepositories: string[];
  /** The untracked and ignored files and directories. */
  untrackedPaths: Set<string>;
}

/** The untracked files of one top-level or ignored directory. A low-priority group is listed whole or not at all. */
interface FileGroup {
  directory: string;
  files: string[];
  isLowPriority: boolean;
}

const SCAN_ARGS = [...STATUS_ARGS, '-uall', '--ignored=matching'];

/** Returns the top-level file or directory of `root` that contains `path`. For a path outside, returns its directory. */
export const getTopLevelPath = (root: string, path: string): string =>
  containsPath(root, path) ? joinPath(root, getRelativePath(root, path).split('/', 1)[0] ?? '') : getParentPath(path);

/** Returns the files marked skip-worktree or assume-unchanged, whose edits `git status` does not report. */
function listFlaggedFiles(workspace: Workspace, repo: Repo, timeoutMs: number): string[] {
  if (hasNoFlaggedFiles(repo.gitDir)) return [];
  const rows = workspace.git.runUncached(['ls-files', '-vz'], repo.root, timeoutMs)?.toString().split('\0') ?? [];
  return parseFlaggedFiles(rows).map(({ path }) => joinPath(repo.root, path));
}

/** Returns the dependency or cache directory that contains the untracked file `path`. */
function findEnclosingCache(root: string, path: string): string | undefined {
  const names = splitPath(getRelativePath(root, getParentPath(path)));
  const index = names.findIndex(isCacheName);
  return index < 0 ? undefined : joinPath(root, names.slice(0, index + 1).join('/'));
}

/** Collects the untracked and ignored files of a scan, and adds as many as the limit allows. */
class UntrackedFileCollector {
  private readonly groups = new Map<string, FileGroup>();
  private readonly workspace: Workspace;
  private readonly scan: WorktreeScan;
  private readonly fileLimit: number;

  constructor(workspace: Workspace, scan: WorktreeScan, fileLimit: number) {
    this.workspace = workspace;
    this.scan = scan;
    this.fileLimit = fileLimit;
  }

  private addFile(path: string, isIgnored: boolean, directory = getTopLevelPath(this.scan.root, path)): void {
    const isProtected = isPathDeclared(this.workspace, 'protected', path);
    if (!isProtected && isPathDeclared(this.workspace, 'disposable', path)) return;
    const isLowPriority = isIgnored && !isProtected && !isIrreplaceable(this.workspace, path);
    const createGroup = () => ({ directory, files: [], isLowPriority });
    this.groups.getOrInsertComputed(`${isLowPriority} ${directory}`, createGroup).files.push(path);
  }

  addDirectory(directory: string, isIgnored: boolean): void {
    const { scan, workspace } = this;
    const listing = listDirectory(workspace, directory, this.fileLimit);
    scan.unscannedDirectories.push(...listing.excludedDirectories);
    scan.nestedRepositories.push(...listing.nestedRepositories);
    if (!listing.isComplete) scan.truncatedDirectories.set(directory, { isLowPriority: isIgnored });
    for (const path of listing.files) {
      // Part of an ignored data set is not worth the time that it would add to every call.
      const isIncluded = listing.isComplete || !isIgnored || isIrreplaceable(workspace, path);
      if (isIncluded) this.addFile(path, isIgnored, isIgnored ? directory : undefined);
    }
  }

  addStatusRow({ path: relativePath, state, isDirectory }: StatusRow): void {
    const { scan } = this;
    const path = joinPath(scan.root, relativePath);
    scan.untrackedPaths.add(path);
    const cacheDirectory = state === 'untracked' ? findEnclosingCache(scan.root, path) : undefined;
    if (cacheDirectory) scan.unscannedDirectories.push(cacheDirectory);
    else if (!isDirectory) this.addFile(path, state === 'ignored');
    else if (state === 'ignored') this.addDirectory(path, true);
    else scan.nestedRepositories.push(path);
  }

  /** Adds the smallest groups first, so that a large one displaces nothing else. */
  addFilesToScan(): void {
    const { scan } = this;
    const groups = [...this.groups.values()].sort(
      (first, second) =>
        Number(first.isLowPriority) - Number(second.isLowPriority) || first.files.length - second.files.length,
    );
    let remainingCount = this.fileLimit;
    for (const { directory, files, isLowPriority } of groups) {
      if (isLowPriority) remainingCount = Math.min(remainingCount, LIMITS.lowPriorityFiles);
      if (files.length > remainingCount) scan.truncatedDirectories.set(directory, { isLowPriority });
      if (files.length > remainingCount && isLowPriority) continue;
      for (const path of files.slice(0, remainingCount))
        scan.files.getOrInsert(path, isLowPriority ? { isLowPriority } : {});
      remainingCount = Math.max(remainingCount - files.length, 0);
    }
    const { unscannedDirectories, truncatedDirectories, nestedRepositories } = scan;
    scan.unscannedDirectories = [
      ...new Set([...unscannedDirectories, ...truncatedDirectories.keys(), ...nestedRepositories]),
    ];
  }
}

/** Lists at most `fileLimit` untracked and ignored files. */
export function scanWorktree(workspace: Workspace, root: string, timeoutMs: number, fileLimit: number): WorktreeScan {
  const scan: WorktreeScan = {
    root,
    files: new Map(),
    unscannedDirectories: [],
    truncatedDirectories: new Map(),
    nestedRepositories: [],
    untrackedPaths: new Set(),
  };
  const emptyScan = { ...scan, unscannedDirectories: [root], untrackedPaths: new Set([root]) };
  if (containsPath(root, workspace.home)) return emptyScan;
  if (!readStats(root)) return { ...scan, untrackedPaths: new Set([root]) };
  const collector = new UntrackedFileCollector(workspace, scan, fileLimit);
  const repo = workspace.findRepo(root);
  if (repo?.root !== root) {
    if (SYSTEM_DIRECTORY_PATTERN.test(root)) return emptyScan;
    scan.untrackedPaths.add(root);
    collector.addDirectory(root, false);
    collector.addFilesToScan();
    return scan;
  }
  const submoduleRoots = workspace.listSubmodules(repo).map((submodule) => submodule.root);
  // A staged submodule commit is part of the index. A submodule's files are scanned separately.
  const args = [...SCAN_ARGS, '--ignore-submodules=dirty', '--branch', '--no-ahead-behind'];
  const output = workspace.git.runUncached(args, root, timeoutMs);
  if (!output) return { ...emptyScan, repo };
  const status = parseStatus(output.toString());
  scan.nestedRepositories.push(...submoduleRoots);
  for (const statusRow of status.rows) {
    if (statusRow.state === 'untracked' || statusRow.state === 'ignored') collector.addStatusRow(statusRow);
    else scan.files.set(joinPath(root, statusRow.path), { statusRow });
  }
  for (const path of listFlaggedFiles(workspace, repo, timeoutMs)) {
    if (readStats(path)) scan.files.getOrInsert(path, {});
  }
  collector.addFilesToScan();
  return { ...scan, repo, status };
}

/** True if git tracks the existing file `path` and reports no change. */
export const isCleanInScan = ({ root, files, untrackedPaths }: WorktreeScan, path: string): boolean =>
  containsPath(root, path) &&
  !files.has(path) &&
  !listPathAndAncestors(path).some((entry) => untrackedPaths.has(entry));

/** Returns those of `paths` that are clean, without scanning the worktree. If git fails, none is. */
export function findCleanFiles(workspace: Workspace, repo: Repo, paths: readonly string[]): string[] {
  const args = [...SCAN_ARGS, ...formatPathspecs(repo.root, paths)];
  const output = workspace.git.runUncached(args, repo.root, LIMITS.storeGitMs);
  if (!output) return [];
  const listedPaths = new Set([
    ...parseStatus(output.toString()).rows.map(({ path }) => joinPath(repo.root, path)),
    ...listFlaggedFiles(workspace, repo, LIMITS.storeGitMs),
  ]);
  return paths.filter((path) => !listPathAndAncestors(path).some((entry) => listedPaths.has(entry)));
}
