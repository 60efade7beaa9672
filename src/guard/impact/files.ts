import { createLimitError, LIMITS } from '../util/limits.ts';
import { GENERATED_FILE_PATTERN, TOOL_MANAGED_FILE_PATTERN } from '../util/path-classification.ts';
import {
  containsPath,
  getBaseName,
  getParentPath,
  getRelativePath,
  joinPath,
  listPathAndAncestors,
} from '../util/paths.ts';
import type { Repo } from '../workspace/git/repo.ts';
import { findIgnoredPaths, getQueryScope, listTrackedFiles } from '../workspace/git/tracked.ts';
import { getWorkingTreeState } from '../workspace/git/working-tree.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { allowRemovalIfCopied, findFilesLosingLastCopy } from './copies.ts';
import {
  classifyDirectory,
  getInheritedCategory,
  isIrreplaceable,
  isPathDeclared,
  isScratchFile,
  listLinkedWorktrees,
} from './path-classification.ts';

/** Maximum depth of the search for irreplaceable files inside build output. */
const MAX_BUILD_DEPTH = 2;

/** The traversal stops after this many files outside the project, where a tree may be very large. */
const MAX_OUTSIDE_FILES = 1000;

/** After this many files without a duplicate, the search for duplicates is skipped to save time. */
const MAX_DUPLICATE_MISSES = 200;

const isGitDirectory = ({ disk }: Workspace, directory: string): boolean =>
  ['HEAD', 'objects', 'refs'].every((name) => disk.getKind(joinPath(directory, name)));

/** True if `gitDir` is a git directory with commits that no remote has. */
export const hasUnpushedCommits = (workspace: Workspace, gitDir: string): boolean =>
  isGitDirectory(workspace, gitDir) &&
  Boolean(workspace.findRepo(getParentPath(gitDir), gitDir)?.runGit(['rev-list', '-1', '--all', '--not', '--remotes']));

/**
 * Returns the files under `paths` whose current content is stored in git, or will be after the call's earlier commands.
 */
function listFilesStoredInGit(repo: Repo, paths: string[]): Set<string> {
  const scope = getQueryScope(repo, paths);
  const { changes, committedChanges, stashedChanges } = getWorkingTreeState(repo, repo.steps.length > 0, scope);
  const storedFiles = new Set(listTrackedFiles(repo, scope));
  for (const { path } of [...committedChanges, ...stashedChanges.flat()]) storedFiles.add(path);
  for (const { path, isRecoverable, isStaged, isUnstaged, isUntracked } of changes) {
    const isModified = isStaged || isUnstaged || isUntracked;
    if (isModified && !isRecoverable) storedFiles.delete(path);
  }
  return storedFiles;
}

/**
 * Collects the files that removing a set of paths would lose permanently. Files are listed by their paths before the
 * call.
 */
export class FileImpactCollector {
  readonly irreplaceableFiles: string[] = [];
  readonly outsideFiles: string[] = [];
  readonly unpushedRepos: string[] = [];
  /** The project's linked worktrees that would be removed. */
  readonly worktrees: string[] = [];
  isComplete = true;
  private readonly ordinaryFiles: string[] = [];
  /** Paths skipped because of their name alone. They still count if git reports changes in them. */
  private readonly skippedPaths: string[] = [];
  private readonly visitedPaths = new Set<string>();
  private readonly workspace: Workspace;
  private readonly removedPaths: ReadonlySet<string>;
  /** Caches the files stored in git, keyed by repository and scope. */
  private readonly storedFilesCache = new Map<string, Set<string>>();
  private readonly reposByDirectory = new Map<string, Repo | undefined>();
  private worktreeRoots: string[] | undefined;

  constructor(workspace: Workspace, removedPaths: readonly string[]) {
    this.workspace = workspace;
    this.removedPaths = new Set(removedPaths);
  }

  /**
   * Adds the tree at `path`. `isExplicit` is true if the command names the path literally; such a file counts only if
   * it is irreplaceable.
   */
  addPath(path: string, isExplicit: boolean): void {
    const { workspace } = this;
    const movedPaths = workspace.disk
      .listChangedPaths(path)
      .filter((childPath) => workspace.disk.getOriginalPath(childPath) !== childPath);
    this.worktreeRoots ??= listLinkedWorktrees(workspace);
    const worktrees = this.worktreeRoots.filter(
      (root) => containsPath(path, root) && workspace.disk.getOriginalPath(root),
    );
    this.worktrees.push(...worktrees);
    for (const currentPath of [...worktrees, path, ...movedPaths])
      this.addTree(currentPath, isExplicit && currentPath === path);
  }

  private addTree(currentPath: string, isExplicit: boolean): void {
    const { workspace } = this;
    const origin = workspace.disk.getOriginalPath(currentPath);
    if (!origin) return;
    const isProtected = isPathDeclared(workspace, 'protected', origin);
    if (!isProtected && workspace.isTemporary(origin) && !workspace.findWorkTreeRoot(origin)) return;
    const inheritedCategory = isProtected ? undefined : getInheritedCategory(workspace, origin);
    const isExplicitFile = isExplicit && workspace.disk.getKind(currentPath) === 'file';
    if (inheritedCategory && !isExplicitFile) this.skippedPaths.push(origin);
    if (inheritedCategory === 'disposable') return;
    this.visit(currentPath, origin, isExplicit, inheritedCategory ? MAX_BUILD_DEPTH - 1 : undefined);
  }

  /** Adds the files that an earlier command removed and whose last copy is now removed. */
  addLastCopies(): void {
    const isUnrecoverable = (path: string) => this.isRemoved(path) && !this.isStoredInGit(path);
    for (const origin of findFilesLosingLastCopy(this.workspace, isUnrecoverable)) this.recordLoss(origin);
  }

  /** The files with uncommitted content that git cannot restore. */
  get unsavedFiles(): string[] {
    const generatedCandidates = this.ordinaryFiles.filter((file) => GENERATED_FILE_PATTERN.test(file));
    const generatedFiles = new Set(this.queryRepos(generatedCandidates, findIgnoredPaths));
    const authoredFiles = new Set(this.ordinaryFiles).difference(generatedFiles);
    return [...authoredFiles.union(new Set(this.findModifiedSkippedFiles()))];
  }

  /**
   * Returns the modified tracked files under the skipped paths. These count regardless of their file or directory name.
   */
  private findModifiedSkippedFiles(): string[] {
    const { workspace } = this;
    const skippedPaths = new Set(this.skippedPaths.filter((path) => workspace.findWorkTreeRoot(path)));
    const isSkipped = (file: string) => listPathAndAncestors(file).some((ancestor) => skippedPaths.has(ancestor));
    const canContainWork = (file: string) =>
      workspace.disk.getKind(file) === 'file' &&
      !TOOL_MANAGED_FILE_PATTERN.test(file) &&
      !isPathDeclared(workspace, 'disposable', file);
    return this.queryRepos([...skippedPaths], (repo, paths) => listTrackedFiles(repo, getQueryScope(repo, paths)))
      .filter((file) => isSkipped(file) && canContainWork(file) && !this.irreplaceableFiles.includes(file))
      .filter((file) => !this.isRecoverable(file));
  }

  /** Groups `paths` by repository, runs `query` once per repository, and returns the results as absolute paths. */
  private queryRepos(paths: string[], query: (repo: Repo, paths: string[]) => Iterable<string>): string[] {
    const pathsByRepo = Map.groupBy(paths, (path) => this.findRepoOfFile(path));
    return [...pathsByRepo].flatMap(([repo, repoPaths]) => {
      if (!repo) return [];
      const relativePaths = repoPaths.map((path) => getRelativePath(repo.root, path));
      return [...query(repo, relativePaths)].map((path) => joinPath(repo.root, path));
    });
  }

  /** True if the content of `origin` is stored in git or in a copy that is not removed. */
  isRecoverable(origin: string): boolean {
    const shouldFindDuplicate = this.ordinaryFiles.length + this.irreplaceableFiles.length < MAX_DUPLICATE_MISSES;
    return this.isStoredInGit(origin) || this.hasRetainedCopy(origin, { shouldFindDuplicate });
  }

  private hasRetainedCopy(origin: string, { shouldFindDuplicate }: { shouldFindDuplicate: boolean }): boolean {
    return allowRemovalIfCopied(this.workspace, origin, (path) => this.isRemoved(path), shouldFindDuplicate);
  }

  private isStoredInGit(origin: string): boolean {
    const repo = this.findRepoOfFile(origin);
    if (!repo || repo.isNew) return false;
    // Limit the git query to the removed paths, unless the call has moved the file here from elsewhere.
    const isInRemovedPaths = this.isRemoved(origin);
    const cacheKey = `${repo.key} ${isInRemovedPaths}`;
    const storedFiles =
      this.storedFilesCache.get(cacheKey) ??
      listFilesStoredInGit(repo, isInRemovedPaths ? this.listRemovedPathsInRepo(repo) : ['']);
    this.storedFilesCache.set(cacheKey, storedFiles);
    return storedFiles.has(getRelativePath(repo.root, origin));
  }

  /** Returns the removed paths relative to the repository root. An empty string denotes the whole repository. */
  private listRemovedPathsInRepo({ root }: Repo): string[] {
    return [...this.removedPaths].flatMap((path) => {
      if (containsPath(root, path)) return [getRelativePath(root, path)];
      return containsPath(path, root) ? [''] : [];
    });
  }

  private isRemoved(path: string): boolean {
    return listPathAndAncestors(path).some((ancestor) => this.removedPaths.has(ancestor));
  }

  private findRepoOfFile(file: string): Repo | undefined {
    const directory = getParentPath(file);
    if (!this.reposByDirectory.has(directory)) this.reposByDirectory.set(directory, this.workspace.findRepo(directory));
    return this.reposByDirectory.get(directory);
  }

  private recordLoss(origin: string): void {
    if (!this.workspace.findWorkTreeRoot(getParentPath(origin))) this.outsideFiles.push(origin);
    else if (isIrreplaceable(this.workspace, origin)) this.irreplaceableFiles.push(origin);
    else this.ordinaryFiles.push(origin);
  }

  /**
   * `currentPath` is the path after the call's earlier commands, and `origin` the path before the call. Inside build
   * output, `buildDepth` is the remaining search depth; elsewhere it is undefined.
   */
  private visit(currentPath: string, origin: string, isExplicit: boolean, buildDepth: number | undefined): void {
    const { workspace, visitedPaths } = this;
    if (visitedPaths.has(currentPath)) return;
    visitedPaths.add(currentPath);
    if (visitedPaths.size > LIMITS.treeEntries)
      throw createLimitError(`it deletes more than ${LIMITS.treeEntries} paths`);
    if (isPathDeclared(workspace, 'protected', origin)) {
      this.irreplaceableFiles.push(origin);
      return;
    }
    if (isPathDeclared(workspace, 'disposable', origin)) return;
    const kind = workspace.disk.getKind(currentPath);
    if (kind === 'dir') this.visitDirectory(currentPath, origin, buildDepth);
    else if (kind === 'file') this.visitFile(currentPath, origin, isExplicit, buildDepth !== undefined);
  }

  private visitDirectory(currentPath: string, origin: string, buildDepth: number | undefined): void {
    const { workspace } = this;
    const isInBuildOutput = buildDepth !== undefined;
    if (isGitDirectory(workspace, currentPath)) {
      if (!isInBuildOutput && hasUnpushedCommits(workspace, origin)) this.unpushedRepos.push(origin);
      return;
    }
    const category = isInBuildOutput ? undefined : classifyDirectory(workspace, origin);
    if (category) this.skippedPaths.push(origin);
    let depth = buildDepth;
    if (category) depth = category === 'build' ? MAX_BUILD_DEPTH : 0;
    // Protected paths can be at any depth.
    if (depth === 0 && workspace.config.paths.protected.length === 0) return;
    if (getBaseName(origin) === 'node_modules') return;

    const childDepth = depth === undefined ? undefined : Math.max(depth - 1, 0);
    for (const name of workspace.disk.listDirectory(currentPath)) {
      if (this.outsideFiles.length >= MAX_OUTSIDE_FILES) this.isComplete = false;
      if (!this.isComplete) return;
      const childPath = joinPath(currentPath, name);
      const childOrigin = joinPath(origin, name);
      // `addPath` handles entries that the call has moved here.
      if (workspace.disk.getOriginalPath(childPath) === childOrigin)
        this.visit(childPath, childOrigin, false, childDepth);
    }
  }

  private visitFile(currentPath: string, origin: string, isExplicit: boolean, isInBuildOutput: boolean): void {
    const { workspace } = this;
    // In a worktree or submodule, .git is only a pointer file.
    if (getBaseName(origin) === '.git' && !isExplicit) return;
    if (!workspace.findWorkTreeRoot(getParentPath(origin))) {
      if (!isInBuildOutput) this.visitOutsideFile(currentPath, origin);
      return;
    }
    if (!isIrreplaceable(workspace, origin)) {
      if (isExplicit || isInBuildOutput) return;
      if (isScratchFile(workspace, origin)) {
        this.skippedPaths.push(origin);
        return;
      }
    }
    if (!this.isRecoverable(origin) && !workspace.disk.isEmpty(currentPath)) this.recordLoss(origin);
  }

  private visitOutsideFile(currentPath: string, origin: string): void {
    const { workspace } = this;
    if (
      isScratchFile(workspace, origin) ||
      workspace.disk.isEmpty(currentPath) ||
      this.hasRetainedCopy(origin, { shouldFindDuplicate: false })
    )
      return;
    // If a whole clone is removed, only the content that its remote lacks is lost.
    const root = this.findRepoOfFile(origin)?.root;
    const isInRemovedClone = root !== undefined && this.isRemoved(root) && this.isStoredInGit(origin);
    if (!isInRemovedClone) this.recordLoss(origin);
  }
}
