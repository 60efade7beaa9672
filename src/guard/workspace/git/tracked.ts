// Git queries about paths. They disregard the call's own changes.
import { findCommonAncestor } from '../../util/paths.ts';
import { hasWildcard, matchesGlob } from '../../util/wildcard.ts';
import type { Pathspec } from '../journal.ts';
import type { Repo } from './repo.ts';

/** For more paths than this, git is queried about their common directory. */
const MAX_SCOPE_PATHS = 20;
/** After this many scoped queries, one query for the whole repository is cheaper. */
const MAX_SCOPED_QUERIES = 12;

/** True if `pattern` matches `path` or one of its ancestors. */
function matchesPathspecPattern(pattern: string, path: string): boolean {
  if (pattern === '' || `${path}/`.startsWith(`${pattern}/`)) return true;
  if (!hasWildcard(pattern)) return false;
  return matchesGlob(pattern, path) || matchesGlob(`${pattern}/*`, path);
}

/** An undefined `pathspec` matches every path. */
export function matchesPathspec(pathspec: Pathspec | undefined, path: string): boolean {
  if (!pathspec) return true;
  const matchesPath = (pattern: string) => matchesPathspecPattern(pattern, path);
  return pathspec.include.some(matchesPath) && !pathspec.exclude.some(matchesPath);
}

/** Returns pathspecs that limit a git query to `paths`. An empty list means the whole repository. */
export function getQueryScope(repo: Repo, paths: readonly string[]): string[] {
  if (repo.queryCount > MAX_SCOPED_QUERIES) return [];
  const scope = paths.length > MAX_SCOPE_PATHS ? [findCommonDirectory(paths)] : [...paths];
  const includesRoot = scope.includes('');
  return includesRoot ? [] : scope;
}

function findCommonDirectory(relativePaths: readonly string[]): string {
  return findCommonAncestor(relativePaths.map((path) => `/${path}`)).slice(1);
}

/** Returns the subset of `paths` that git ignores. A tracked file is never ignored. */
export function findIgnoredPaths(repo: Repo, paths: readonly string[]): Set<string> {
  if (paths.length === 0) return new Set();
  // Without `--no-index`, the time per path is proportional to the number of tracked files.
  const args = ['check-ignore', '-z', '--stdin', '--no-index'];
  const ignoredPaths = new Set(repo.queryNulSeparated(args, { input: paths.join('\0') }));
  if (ignoredPaths.size === 0) return ignoredPaths;
  const scope = getQueryScope(repo, [...ignoredPaths]);
  for (const path of listTrackedFiles(repo, scope)) ignoredPaths.delete(path);
  return ignoredPaths;
}

/** Returns the files that differ from `revision`, or undefined if it does not exist. */
export function listFilesDifferingFrom(repo: Repo, revision: string, paths: string[] = []): string[] | undefined {
  const diffArgs = ['diff', '--numstat', '--no-ext-diff', '--no-renames', '-z'];
  const output = repo.runGit([...diffArgs, '--end-of-options', revision, '--', ...paths]);
  // Each row has the lines added, the lines deleted and the path.
  const files = output?.split('\0').map((row) => row.split('\t')[2]);
  return files?.filter((file) => file !== undefined);
}

/** Each row is git's status tag, a space and the path. */
export function listIndexEntries(repo: Repo, paths: readonly string[]): string[] {
  const pathspecs = paths.map((path) => path || '.');
  const args = ['--literal-pathspecs', 'ls-files', '-vz', '--', ...pathspecs];
  return repo.queryNulSeparated(args, { mustSucceed: true });
}

/** Returns the tracked files under `paths`, or all of them if `paths` is empty. */
export function listTrackedFiles(repo: Repo, paths: readonly string[] = []): string[] {
  return listIndexEntries(repo, paths).map((row) => row.slice(2));
}

/** Returns the paths that `git diff` reports for `args`. */
export function listDiffPaths(repo: Repo, ...args: string[]): string[] {
  const options = ['--name-only', '--no-renames', '--ignore-submodules', '-z'];
  return repo.queryNulSeparated(['diff', ...options, ...args, '--']);
}
