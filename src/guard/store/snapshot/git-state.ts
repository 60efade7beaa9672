// Reads git's state as string values. `GitKind` in timeline/types.ts describes them.

import { readFileSync } from 'node:fs';
import {
  fromNativePath,
  getParentPath,
  getRelativePath,
  joinPath,
  resolvePath,
  toNativePath,
} from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import { splitLines } from '../../util/text.ts';
import type { GitStatus, StatusRow } from '../../workspace/git/porcelain.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { listDirectoryNames } from '../location.ts';
import type { GitState } from '../timeline/types.ts';
import { getSignature, isRecentlyChanged, readStats } from './file-version.ts';
import { queryGit } from './git-objects.ts';

export interface Head {
  /** Absent before the first commit. */
  commit?: string;
  /** Absent if HEAD is detached. */
  branch?: string;
}

export const formatHead = ({ commit = '', branch = '' }: Head): string => `${commit} ${branch}`;

export function parseHead(value = ''): Head {
  const [commit, branch] = value.split(' ');
  return { commit: commit || undefined, branch: branch || undefined };
}

export interface Stash {
  commit: string;
  subject: string;
}

export const formatStashes = (stashes: readonly Stash[]): string | undefined =>
  stashes.map(({ commit, subject }) => `${commit} ${subject}`).join('\n') || undefined;

export const parseStashes = (value = ''): Stash[] =>
  splitLines(value).map((line) => {
    const [commit = '', ...words] = line.split(' ');
    return { commit, subject: words.join(' ') };
  });

/** The `index` value of a file that was added with `git add --intent-to-add`. */
export const INTENT_TO_ADD = 'intent-to-add';

/** Returns `MODE ID STAGE` for each entry, separated by commas. Undefined if the entry equals HEAD's. */
function formatIndexEntries({ state, indexStatus, workTreeStatus, indexEntries = [] }: StatusRow): string | undefined {
  if (workTreeStatus === 'A') return INTENT_TO_ADD;
  if (state !== 'conflicted' && indexStatus === '.') return undefined;
  return indexEntries.map(({ mode, id, stage }) => `${mode} ${id} ${stage}`).join();
}

/** The files and directories in which git keeps a merge, rebase, cherry-pick or revert in progress. */
export const OPERATION_FILES = [
  'MERGE_HEAD',
  'MERGE_MSG',
  'MERGE_MODE',
  'MERGE_AUTOSTASH',
  'SQUASH_MSG',
  'CHERRY_PICK_HEAD',
  'REVERT_HEAD',
  'sequencer',
  'rebase-merge',
  'rebase-apply',
];

/** Latin-1 preserves any bytes. */
const readGitFile = (path: string): string | undefined =>
  ignoreSystemErrors(() => readFileSync(toNativePath(path), 'latin1'));

function readOperationFiles(gitDir: string): Record<string, string> {
  const files: Record<string, string> = {};
  const names = OPERATION_FILES.filter((name) => readStats(joinPath(gitDir, name)));
  for (const name of names) {
    const path = joinPath(gitDir, name);
    const content = readGitFile(path);
    if (content !== undefined) files[name] = content;
    else names.push(...listDirectoryNames(toNativePath(path)).map((childName) => `${name}/${childName}`));
  }
  return files;
}

/** Returns the stash in which a merge or rebase in progress keeps the uncommitted work. */
export function findAutostash(operationFiles: Record<string, string> = {}): string | undefined {
  return Object.entries(operationFiles)
    .find(([name]) => name.toLowerCase().endsWith('autostash'))?.[1]
    .trim();
}

export function readWorktreeState(repo: Repo, status: GitStatus, nestedRepositories: readonly string[]): GitState {
  const indexValues = status.rows.flatMap((row) => {
    const entries = formatIndexEntries(row);
    return entries === undefined ? [] : [[row.path, entries]];
  });
  return {
    head: { '': formatHead({ commit: status.head, branch: status.branch }) },
    index: Object.fromEntries(indexValues),
    operation: readOperationFiles(repo.gitDir),
    repository: Object.fromEntries(nestedRepositories.map((root) => [getRelativePath(repo.root, root), ''])),
  };
}

/** Returns the content of the HEAD file of each linked worktree that exists, by its root. */
export function readLinkedWorktrees(workspace: Workspace, commonDir: string): Record<string, string> {
  const parentDirectory = joinPath(commonDir, 'worktrees');
  const worktrees: Record<string, string> = {};
  for (const name of listDirectoryNames(toNativePath(parentDirectory))) {
    const gitDir = joinPath(parentDirectory, name);
    const readText = (fileName: string) => workspace.disk.readFile(joinPath(gitDir, fileName))?.trim() ?? '';
    const dotGit = resolvePath(gitDir, fromNativePath(readText('gitdir')));
    if (readStats(dotGit)?.isFile()) worktrees[workspace.resolveRealPath(getParentPath(dotGit))] = readText('HEAD');
  }
  return worktrees;
}

/** Returns the directories that hold branch files. A known branch is a file until its directory changes. */
function listRefDirectories(commonDir: string, prefix: string, knownBranches: Record<string, string>): string[] {
  const directory = joinPath(commonDir, `refs/heads/${prefix}`).replace(/\/$/, '');
  if (!readStats(directory)?.isDirectory()) return [];
  const subdirectories = listDirectoryNames(toNativePath(directory))
    .filter((name) => !Object.hasOwn(knownBranches, prefix + name))
    .flatMap((name) => listRefDirectories(commonDir, `${prefix}${name}/`, knownBranches));
  return [directory, ...subdirectories];
}

/** Returns a value that changes whenever a branch or a stash does. Undefined if the timestamps are too recent. */
export function readRefSignature(commonDir: string, knownBranches: Record<string, string> = {}): string | undefined {
  const files = ['packed-refs', 'logs/refs/stash', 'reftable', 'config'].map((name) => joinPath(commonDir, name));
  const allStats = [...listRefDirectories(commonDir, '', knownBranches), ...files].map(readStats);
  if (allStats.some((stats) => stats && isRecentlyChanged(stats))) return undefined;
  return allStats.map((stats) => stats && getSignature(stats)).join();
}

export function readStashes(workspace: Workspace, commonDir: string): Stash[] | undefined {
  const args = ['log', '-g', '--format=%H %gs', '--ignore-missing', 'refs/stash', '--'];
  const output = queryGit(workspace, commonDir, args);
  return output === undefined ? undefined : parseStashes(output);
}

/** Returns the branches, their upstreams and the stashes, or undefined if git fails. */
export function readRefs(workspace: Workspace, commonDir: string): GitState | undefined {
  const args = ['for-each-ref', '--format=%(refname) %(objectname) %(upstream)', 'refs/heads', 'refs/stash'];
  const output = queryGit(workspace, commonDir, args);
  if (output === undefined) return undefined;
  const refs = splitLines(output).map((line) => {
    const [ref = '', commit = '', upstream = ''] = line.split(' ');
    return { ref, name: ref.slice('refs/heads/'.length), commit, upstream };
  });
  const branches = refs.filter(({ ref }) => ref !== 'refs/stash');
  const stashes = refs.length > branches.length ? readStashes(workspace, commonDir) : [];
  if (!stashes) return undefined;
  const stashList = formatStashes(stashes);
  const trackingBranches = branches.filter(({ upstream }) => upstream !== '');
  return {
    branch: Object.fromEntries(branches.map(({ name, commit }) => [name, commit])),
    upstream: Object.fromEntries(trackingBranches.map(({ name, upstream }) => [name, upstream])),
    stash: stashList ? { '': stashList } : {},
  };
}

/** Returns the root of the worktree in which each branch is checked out. */
export function findCheckouts(workspace: Workspace, commonDir: string): Map<string, string> {
  const headFiles = readLinkedWorktrees(workspace, commonDir);
  const mainHead = workspace.disk.readFile(joinPath(commonDir, 'HEAD'))?.trim();
  if (mainHead && commonDir.endsWith('/.git')) headFiles[getParentPath(commonDir)] = mainHead;
  return new Map(Object.entries(headFiles).map(([root, head]) => [head.replace('ref: refs/heads/', ''), root]));
}
