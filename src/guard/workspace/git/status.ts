// The uncommitted changes in a repository before the call runs.
import { joinPath } from '../../util/paths.ts';
import { joinLines } from '../../util/text.ts';
import type { FlaggedFile } from './index-flags.ts';
import { hasNoFlaggedFiles, parseFlaggedFiles } from './index-flags.ts';
import type { StatusRow } from './porcelain.ts';
import { parseStatus, STATUS_ARGS } from './porcelain.ts';
import type { Repo } from './repo.ts';
import { listDiffPaths, listIndexEntries } from './tracked.ts';

/**
 * The source of a file's content: `text` that the call writes, a `file` on disk, or a git `blob`. Empty if the file is
 * deleted.
 */
export interface ContentSource {
  text?: string;
  file?: string;
  blob?: string;
}

export interface FileChange {
  path: string;
  /**
   * True if the index has content that HEAD lacks (`isStaged`), or the file has content that the index lacks
   * (`isUnstaged`). A deletion is neither.
   */
  isStaged: boolean;
  isUnstaged: boolean;
  isUntracked: boolean;
  /** True if the file is not in HEAD. */
  isAdded: boolean;
  /**
   * True if no unsaved work is at risk: the call wrote the file over no unsaved content, or a commit or stash contains
   * it.
   */
  isRecoverable?: boolean;
  /** The reason why `git status`, `git add` and `git stash` skip the file. */
  hiddenBy?: 'skip-worktree' | 'assume-unchanged' | 'ignored';
  indexContent?: ContentSource;
  /** Set if git, rather than a file write, produced the working tree file. */
  workTreeContent?: ContentSource;
}

export const createModifiedChange = (path: string, overrides?: Partial<FileChange>): FileChange => ({
  path,
  isStaged: false,
  isUnstaged: true,
  isUntracked: false,
  isAdded: false,
  ...overrides,
});

export const createUntrackedChange = (path: string): FileChange =>
  createModifiedChange(path, { isUnstaged: false, isUntracked: true, isAdded: true });

export const hasOperationInProgress = (repo: Repo): boolean => repo.commandInProgress !== undefined;

/** Returns a predicate for staged files that differ from both the automatic merge result and the incoming commit. */
function createManualStagingPredicate(repo: Repo): (path: string) => boolean {
  const differingPathSets = ['AUTO_MERGE', 'MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REBASE_HEAD']
    .filter((revision) => repo.hasMarker(revision))
    .map((revision) => new Set(listDiffPaths(repo, '--cached', revision)));
  return (path) => differingPathSets.every((paths) => paths.has(path));
}

/** Returns the edits of files flagged skip-worktree or assume-unchanged. */
function listHiddenEdits(repo: Repo, scope: readonly string[]): FileChange[] {
  if (hasNoFlaggedFiles(repo.gitDir)) return [];
  const isExistingFile = ({ path }: FlaggedFile) => repo.disk.getKind(joinPath(repo.root, path)) === 'file';
  const files = parseFlaggedFiles(listIndexEntries(repo, scope)).filter(isExistingFile);
  if (files.length === 0) return [];
  const paths = files.map(({ path }) => path);
  const workTreeIds = repo.queryLines(['hash-object', '--stdin-paths'], { input: joinLines(paths) });
  const indexEntries = repo.queryLines(['cat-file', '--batch-check'], {
    input: joinLines(paths.map((path) => `:0:${path}`)),
  });
  return files
    .filter((_, index) => !indexEntries[index]?.startsWith(`${workTreeIds[index]} `))
    .map(({ path, flag }) => createModifiedChange(path, { hiddenBy: flag }));
}

/** True if the git `statusCode` indicates new content: modified, added or type changed. */
const isNewContent = (statusCode: string): boolean => ['M', 'A', 'T'].includes(statusCode);

function createChangeFromRow(repo: Repo, row: StatusRow, isManuallyStaged: (path: string) => boolean): FileChange {
  const { path, state } = row;
  if (state === 'untracked') return createUntrackedChange(path);
  // Both sides of a conflict are in commits.
  if (state === 'conflicted') return createModifiedChange(path, { isRecoverable: true });
  const isStaged = isNewContent(row.indexStatus);
  const isUnstaged = isNewContent(row.workTreeStatus);
  const indexContent = row.workTreeStatus === '.' ? { file: joinPath(repo.root, path) } : { blob: `:0:${path}` };
  const change = createModifiedChange(path, { isStaged, isUnstaged, isAdded: row.indexStatus === 'A', indexContent });
  const isStagedByMerge = isStaged && !isManuallyStaged(path);
  return isStagedByMerge ? { ...change, isStaged: !isUnstaged, isRecoverable: !isUnstaged } : change;
}

export function listUncommittedChanges(repo: Repo, includeUntracked: boolean, scope: readonly string[]): FileChange[] {
  const args = ['--literal-pathspecs', ...STATUS_ARGS, includeUntracked ? '-uall' : '-uno', '--', ...scope];
  const { rows } = parseStatus(repo.runGit(args, { mustSucceed: true }) ?? '');
  const isManuallyStaged =
    rows.length > 0 && hasOperationInProgress(repo) ? createManualStagingPredicate(repo) : () => true;
  return [...rows.map((row) => createChangeFromRow(repo, row, isManuallyStaged)), ...listHiddenEdits(repo, scope)];
}
