// Queries git about commits and the files in them.

import { LIMITS } from '../../util/limits.ts';
import { getRelativePath, joinPath } from '../../util/paths.ts';
import { joinLines, splitLines } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { CreatedCommit, FileChange, FileVersion } from '../timeline/types.ts';
import { isFileMode } from './file-version.ts';

/** A worktree and the git directory that holds its objects. */
export interface GitLocation {
  root: string;
  commonDir: string;
}

/** More would exceed the length of a command line. */
const MAX_PATHSPECS = 200;

/** Returns the last arguments of a git command that covers `paths`. With too many, it covers the whole worktree. */
export const formatPathspecs = (root: string, paths: readonly string[]): string[] =>
  paths.length > MAX_PATHSPECS ? ['--'] : ['--', ...paths.map((path) => `:(literal)${getRelativePath(root, path)}`)];

/** Returns git's output, or undefined if git fails. */
export function queryGit(
  workspace: Workspace,
  cwd: string,
  args: readonly string[],
  { input = '' as string | Buffer, timeoutMs = LIMITS.storeGitMs } = {},
): string | undefined {
  return workspace.git.runUncached(args, cwd, timeoutMs, input)?.toString();
}

/** Returns the commit `commit`, or the empty tree for a branch with no commits. */
export const getTreeish = (workspace: Workspace, cwd: string, commit: string | undefined): string =>
  commit ?? queryGit(workspace, cwd, ['hash-object', '-t', 'tree', '--stdin'])?.trim() ?? '';

/** Returns the version of a tree entry. A submodule counts as absent. */
export const createCommittedVersion = (gitDir: string, mode: number, id: string): FileVersion =>
  isFileMode(mode) ? { mode, gitBlob: { gitDir, id }, isClean: true } : { mode: 0, isClean: true };

/** Matches one file of git's raw diff format with `-z`: `:100644 100755 1a2b 3c4d M\0path\0`. */
export const RAW_DIFF_PATTERN = /:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0/g;

export const RAW_DIFF_ARGS = ['--raw', '-r', '-z', '--no-abbrev', '--no-renames'];

export function parseRawDiff({ root, commonDir }: GitLocation, text: string): FileChange[] {
  return [...text.matchAll(RAW_DIFF_PATTERN)].map(
    ([, oldMode = '', newMode = '', oldId = '', newId = '', name = '']) => ({
      kind: 'file',
      path: joinPath(root, name),
      worktree: root,
      before: createCommittedVersion(commonDir, Number.parseInt(oldMode, 8), oldId),
      after: createCommittedVersion(commonDir, Number.parseInt(newMode, 8), newId),
      keptIn: 'commit',
    }),
  );
}

/** Returns the files that differ between two commits, or undefined if git fails. */
export function diffCommits(
  workspace: Workspace,
  location: GitLocation,
  [oldCommit, newCommit]: [string | undefined, string | undefined],
  timeoutMs = LIMITS.storeGitMs,
): FileChange[] | undefined {
  if (oldCommit === newCommit) return [];
  const trees = [oldCommit, newCommit].map((commit) => getTreeish(workspace, location.commonDir, commit));
  const output = queryGit(workspace, location.commonDir, ['diff-tree', ...RAW_DIFF_ARGS, ...trees], { timeoutMs });
  return output === undefined ? undefined : parseRawDiff(location, output);
}

/** Matches one file in the output of `git ls-files --debug -z`. */
const INDEX_ENTRY_PATTERN = /([^\0]*)\0(?: {2}.*\n){4} {2}size: (\d+).*\n/g;

/** Returns the size that each file had when git last found it clean. That shows which line endings it had. */
export function readIndexSizes(workspace: Workspace, root: string, paths: readonly string[]): Map<string, number> {
  const output = queryGit(workspace, root, ['ls-files', '--debug', '-z', ...formatPathspecs(root, paths)]) ?? '';
  const sizes = new Map<string, number>();
  for (const [, name = '', size] of output.matchAll(INDEX_ENTRY_PATTERN)) {
    // Git writes a size of 0 for a racily clean entry.
    if (size !== '0') sizes.set(joinPath(root, name), Number(size));
  }
  return sizes;
}

/** Matches one regular file in the output of `git ls-tree -l -z`. */
const TREE_ENTRY_PATTERN = /100\d+ blob (\w+) +(\d+)\t([^\0]*)\0/g;

export function readHeadBlobs(workspace: Workspace, root: string, paths: readonly string[]) {
  const output =
    queryGit(workspace, root, ['ls-tree', '-r', '-l', '-z', 'HEAD', ...formatPathspecs(root, paths)]) ?? '';
  const entries = [...output.matchAll(TREE_ENTRY_PATTERN)];
  return new Map(entries.map(([, id = '', size, name = '']) => [joinPath(root, name), { id, size: Number(size) }]));
}

/** Returns those of `objectIds` that the repository does not have. */
export function findMissingObjects(workspace: Workspace, gitDir: string, objectIds: readonly string[]): Set<string> {
  if (objectIds.length === 0) return new Set();
  const output = queryGit(workspace, gitDir, ['cat-file', '--batch-check=%(objectname)'], {
    input: joinLines(objectIds),
  });
  return new Set(objectIds).difference(new Set(splitLines(output ?? '')));
}

/** Returns those of `commits` that no branch, tag, remote or HEAD leads to, or that git no longer has. */
export function findUnreachableCommits(workspace: Workspace, gitDir: string, commits: readonly string[]): Set<string> {
  if (commits.length === 0) return new Set();
  const args = ['rev-list', '--ignore-missing', '--stdin', '--not', '--branches', '--tags', '--remotes', 'HEAD'];
  const unreachableCommits = new Set(
    splitLines(queryGit(workspace, gitDir, args, { input: joinLines(commits) }) ?? ''),
  );
  return new Set(commits).intersection(unreachableCommits).union(findMissingObjects(workspace, gitDir, commits));
}

/** More than one call creates. */
const MAX_NEW_COMMITS = 1000;

/** Matches the reflog message of a command that creates a commit. */
const CREATING_REFLOG_PATTERN =
  /^(commit|cherry-pick(?!: fast-forward)|revert|am)\b|^[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):|: Merge made by/;

/** Returns the commits that `tips` lead to and `knownTips` do not, if a reflog shows that this clone created them. */
export function listCreatedCommits(
  workspace: Workspace,
  root: string,
  tips: readonly string[],
  knownTips: readonly string[],
): CreatedCommit[] {
  const reflogArgs = ['log', '-g', `-${MAX_NEW_COMMITS}`, '--format=%H %gs', '--ignore-missing', '--branches', 'HEAD'];
  const createdIds = splitLines(queryGit(workspace, root, [...reflogArgs, '--']) ?? '')
    .filter((line) => CREATING_REFLOG_PATTERN.test(line.slice(line.indexOf(' ') + 1)))
    .map((line) => line.slice(0, line.indexOf(' ')));
  const input = joinLines([...tips, ...knownTips.map((tip) => `^${tip}`)]);
  const args = ['rev-list', `-${MAX_NEW_COMMITS}`, '--timestamp', '--ignore-missing', '--stdin'];
  return splitLines(queryGit(workspace, root, args, { input }) ?? '').flatMap((line) => {
    const [seconds, id = ''] = line.split(' ');
    return createdIds.includes(id) ? [{ id, time: Number(seconds) * 1000 }] : [];
  });
}

/** Returns the ids of the file contents that the commits selected by `revisions` introduce. */
export function listAddedBlobIds(workspace: Workspace, root: string, revisions: readonly string[]): Set<string> {
  const args = ['log', ...RAW_DIFF_ARGS, '-m', '--first-parent', '--root', '-100', '--format=', '--ignore-missing'];
  const output = queryGit(workspace, root, [...args, '--stdin'], { input: joinLines(revisions) }) ?? '';
  return new Set([...output.matchAll(RAW_DIFF_PATTERN)].map(([, , , , newId = '']) => newId));
}
