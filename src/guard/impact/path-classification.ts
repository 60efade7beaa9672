// Classifies paths as protected, irreplaceable, regenerable or disposable, using the config, the profile and naming
// conventions.

import type { Exemption } from '../model/verdict.ts';
import {
  BUILD_DIRECTORY_PATTERN,
  DISPOSABLE_FILE_PATTERN,
  hasIrreplaceableName,
  IRREPLACEABLE_HOME_PATH_PATTERN,
  isCacheDirectoryName,
  PACKAGE_STORE_PATTERN,
  SCRATCH_NAME_PATTERN,
  SOURCE_DIRECTORY_PATTERN,
} from '../util/path-classification.ts';
import {
  containsPath,
  getBaseName,
  getParentPath,
  getRelativePath,
  joinPath,
  resolvePath,
  splitPath,
} from '../util/paths.ts';
import { escapeWildcards, matchesIgnorePattern } from '../util/wildcard.ts';
import type { Repo } from '../workspace/git/repo.ts';
import { findIgnoredPaths, listTrackedFiles } from '../workspace/git/tracked.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { formatConfigPath } from './path-format.ts';

/**
 * The category of a directory that contains no authored files. Build output may still contain an irreplaceable file,
 * and either category may contain a modified tracked file.
 */
type DirectoryCategory = 'disposable' | 'build';

const SYSTEM_CONFIG_DIRS = ['/etc/', '/boot/', '/private/etc/', '/private/boot/'];
const DEBUG_PREFIX_PATTERN = /^debug[-_]/i;
/** These names are also common for source directories, so they count as output only if git ignores them. */
const AMBIGUOUS_DIRS = ['pods', 'caches', 'bin', 'obj', 'staticfiles'];
/** These directories are build output even under `src`. */
const UNAMBIGUOUS_BUILD_DIRS = ['build', 'target'];
/** Matches files that are tracked only to keep their directory in git. */
const PLACEHOLDER_FILE_PATTERN = /\.(gitignore|gitkeep|keep)$/;
/** Marker files that identify a cache directory regardless of its name. */
const CACHE_MARKER_FILES = ['pyvenv.cfg', 'CACHEDIR.TAG'];
const TEMP_DIRS = ['tmp', 'temp', 'scratch', 'cache'];

/** True if one of `patterns`, from the config or the profile, matches `path` or an ancestor of it. */
export function matchesPathPatterns(workspace: Workspace, patterns: readonly string[], path: string): boolean {
  return patterns.some((pattern) => {
    const isAbsolute = pattern.startsWith('//');
    // A UNC path starts with two slashes.
    if (isAbsolute) return matchesIgnorePattern(pattern.replace(/^\/+/, '/'), path.replace(/^\/+/, ''));
    const baseDirectory = pattern.startsWith('~/') ? workspace.home : workspace.findWorkTreeRoot(path);
    if (baseDirectory === undefined || !containsPath(baseDirectory, path)) return false;
    return matchesIgnorePattern(pattern.replace(/^~/, ''), getRelativePath(baseDirectory, path));
  });
}

export function isPathDeclared(workspace: Workspace, list: 'protected' | 'disposable', path: string): boolean {
  return matchesPathPatterns(workspace, workspace.config.paths[list], path);
}

/** Returns the config change that would allow `paths` to be removed. */
export function createPathExemption(workspace: Workspace, paths: readonly string[]): Exemption {
  const protectingPatterns = workspace.config.paths.protected.filter((pattern) =>
    paths.some((path) => matchesPathPatterns(workspace, [pattern], path)),
  );
  if (protectingPatterns.length > 0) {
    return { section: 'paths', list: 'protected', entries: protectingPatterns };
  }
  const entries = paths.map((path) => escapeWildcards(formatConfigPath(workspace, path)));
  return { section: 'paths', list: 'disposable', entries };
}

/** True if the name or location of `path` indicates that it cannot be regenerated. */
export function isIrreplaceable(workspace: Workspace, path: string): boolean {
  const { home, profile } = workspace;
  const workTree = workspace.findWorkTreeRoot(path);
  // The home directory's rules apply even if it is a repository.
  if (workTree && workTree !== home) {
    if (hasIrreplaceableName(getRelativePath(workTree, path))) return true;
    return matchesPathPatterns(workspace, profile.precious, path);
  }
  const isInHome = containsPath(home, path);
  if (isInHome && IRREPLACEABLE_HOME_PATH_PATTERN.test(getRelativePath(home, path))) return true;
  if (SYSTEM_CONFIG_DIRS.some((directory) => path.startsWith(directory))) return true;
  return hasIrreplaceableName(getBaseName(path));
}

export function isDisposableFile(path: string): boolean {
  return DISPOSABLE_FILE_PATTERN.test(getBaseName(path));
}

export function hasScratchName(path: string): boolean {
  const name = getBaseName(path);
  return isDisposableFile(path) || SCRATCH_NAME_PATTERN.test(name) || DEBUG_PREFIX_PATTERN.test(name);
}

/**
 * True for a disposable file, or a scratch file at the root of a work tree. Deeper in the tree, `temp_sensor.js` or
 * `debug-panel.js` may well be source code.
 */
export function isScratchFile(workspace: Workspace, path: string): boolean {
  if (isDisposableFile(path)) return true;
  if (!hasScratchName(path)) return false;
  return getParentPath(path) === (workspace.findWorkTreeRoot(path) ?? workspace.home);
}

/** True if a tool regenerates `directory`, regardless of its git status. */
function isCacheDirectory({ disk }: Workspace, directory: string): boolean {
  const name = getBaseName(directory);
  if (isCacheDirectoryName(name)) return !AMBIGUOUS_DIRS.includes(name);
  const hasEntry = (entryName: string) => disk.getKind(joinPath(directory, entryName)) !== undefined;
  return CACHE_MARKER_FILES.some(hasEntry) && !hasEntry('.git');
}

/** True if git indicates that `directory` contains source code. With `isUnambiguousName`, only tracked files count. */
function hasSourceFiles(repo: Repo, directory: string, isUnambiguousName: boolean): boolean {
  const path = getRelativePath(repo.root, directory);
  const files = listTrackedFiles(repo, [path]);
  if (files.some((file) => !PLACEHOLDER_FILE_PATTERN.test(file))) return true;
  if (isUnambiguousName) return false;
  const isAmbiguous = AMBIGUOUS_DIRS.includes(getBaseName(directory));
  if (!isAmbiguous && !SOURCE_DIRECTORY_PATTERN.test(path)) return false;
  // The directory may be a new module, unless git would ignore a file in it.
  return findIgnoredPaths(repo, [`${path}/x`]).size === 0;
}

/** Classifies `directory` by its own name. Returns undefined if it may contain authored files. */
export function classifyDirectory(workspace: Workspace, directory: string): DirectoryCategory | undefined {
  if (isCacheDirectory(workspace, directory)) return 'disposable';
  const name = getBaseName(directory);
  const isAmbiguous = AMBIGUOUS_DIRS.includes(name);
  const hasBuildName = BUILD_DIRECTORY_PATTERN.test(name);
  const isBuild = hasBuildName || matchesPathPatterns(workspace, workspace.profile.regenerable, directory);
  if (!isBuild && !isAmbiguous && !SCRATCH_NAME_PATTERN.test(name)) return undefined;

  const repo = workspace.findRepo(directory);
  if (isAmbiguous && !isBuild) {
    // Only the project's own repository can confirm that a directory such as `bin` is output.
    if (!repo || !workspace.findWorkTreeRoot(directory)) return undefined;
  }
  const isFromProfile = isBuild && !hasBuildName;
  const isUnambiguousName = UNAMBIGUOUS_BUILD_DIRS.includes(name) || isFromProfile;
  if (repo && hasSourceFiles(repo, directory, isUnambiguousName)) return undefined;
  return isBuild || isAmbiguous ? 'build' : 'disposable';
}

/** Returns the names of the directories between `ancestor` and its descendant `path`. */
function listIntermediateDirectories(ancestor: string, path: string): string[] {
  return splitPath(getRelativePath(ancestor, path)).slice(0, -1);
}

/** True if `path`, which is outside the project, is in a cache or a package store. */
function isInExternalCache({ home }: Workspace, path: string): boolean {
  const isInHome = containsPath(home, path);
  const isCacheName = (name: string) => isCacheDirectoryName(name) || TEMP_DIRS.includes(name.toLowerCase());
  if (listIntermediateDirectories(isInHome ? home : '/', path).some(isCacheName)) return true;
  if (path.startsWith('/var/lib/apt/lists/')) return true;
  return isInHome && PACKAGE_STORE_PATTERN.test(getRelativePath(home, path));
}

/** Returns the category of the outermost ancestor directory of `path` that has one. */
export function getInheritedCategory(workspace: Workspace, path: string): DirectoryCategory | undefined {
  const workTree = workspace.findWorkTreeRoot(path);
  if (!workTree) return isInExternalCache(workspace, path) ? 'disposable' : undefined;
  let directory = workTree;
  for (const name of listIntermediateDirectories(workTree, path)) {
    directory = joinPath(directory, name);
    const category = classifyDirectory(workspace, directory);
    if (category) return category;
  }
  return undefined;
}

/** Returns the root directories of the project's linked worktrees. */
export function listLinkedWorktrees(workspace: Workspace): string[] {
  const repo = workspace.findRepo(workspace.project);
  if (!repo) return [];
  const worktreesDirectory = joinPath(repo.commonDir, 'worktrees');
  if (!workspace.disk.getKind(worktreesDirectory)) return [];
  const roots: string[] = [];
  for (const name of workspace.disk.listDirectory(worktreesDirectory)) {
    const metadataDirectory = joinPath(worktreesDirectory, name);
    // The `gitdir` file contains the path of the worktree's `.git` file.
    const dotGitPath = workspace.disk.readFile(joinPath(metadataDirectory, 'gitdir'))?.trim();
    if (dotGitPath) roots.push(getParentPath(workspace.resolveRealPath(resolvePath(metadataDirectory, dotGitPath))));
  }
  return roots;
}

/** True if the repository is new, temporary or declared disposable. */
export function isDisposableRepo({ root, isNew }: Repo, workspace: Workspace): boolean {
  if (isNew) return true;
  // A worktree of the project may be located in a temp directory.
  if (workspace.isTemporary(root) && !workspace.findWorkTreeRoot(root)) return true;
  return isPathDeclared(workspace, 'disposable', root);
}
