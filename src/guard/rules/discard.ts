// Rules for git commands that lose uncommitted content: edits, ignored files and stashes.

import { parseDroppedCommit } from '../impact/commits.ts';
import { allowRemovalIfCopied, findFilesLosingLastCopy } from '../impact/copies.ts';
import { FileImpactCollector } from '../impact/files.ts';
import {
  getInheritedCategory,
  isDisposableFile,
  isDisposableRepo,
  isPathDeclared,
} from '../impact/path-classification.ts';
import { findRedundantPinFile, hasOnlyPinHooks } from '../impact/pin.ts';
import type { EffectOf } from '../model/effect.ts';
import { deleteSelectedPaths } from '../model/file-operations.ts';
import type { Invocation } from '../model/invocation.ts';
import type { DroppedCommit, Violation } from '../model/verdict.ts';
import { createImpact } from '../model/verdict.ts';
import { TOOL_MANAGED_FILE_PATTERN } from '../util/path-classification.ts';
import { containsPath, getRelativePath, joinPath } from '../util/paths.ts';
import { isKnown, WORKING_TREE_DIFF } from '../util/placeholders.ts';
import { quoteShellWord, splitLines } from '../util/text.ts';
import type { Repo } from '../workspace/git/repo.ts';
import type { FileChange } from '../workspace/git/status.ts';
import { hasOperationInProgress } from '../workspace/git/status.ts';
import { findIgnoredPaths, listDiffPaths, listFilesDifferingFrom, matchesPathspec } from '../workspace/git/tracked.ts';
import { getWorkingTreeState, listStashes, selectStashes } from '../workspace/git/working-tree.ts';
import type { GitStep } from '../workspace/journal.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { formatBackupOperands, formatGitCommand, formatRenameAdvice } from './advice.ts';
import { checkGuardRestore } from './tamper.ts';

/** Above these file counts, files are not compared with possible duplicates or with their replacements. */
const MAX_DUPLICATE_SEARCHES = 200;
const MAX_COMPARED_FILES = 20;
/** Maximum number of files that advice names. */
const MAX_ADVICE_FILES = 8;

/** Removes from `changes` the files whose content is identical in `rev`. */
function excludeUnchangedFiles(repo: Repo, rev: string, changes: FileChange[]): FileChange[] {
  const differingPaths = changes.length > 0 ? listFilesDifferingFrom(repo, rev) : undefined;
  if (!differingPaths) return changes;
  const differingPathSet = new Set(differingPaths);
  // The diff covers only tracked files in the work tree, and not a different version in the index.
  const isOutsideDiff = ({ isUntracked, hiddenBy, isStaged, isUnstaged }: FileChange) =>
    isUntracked || hiddenBy || (isStaged && isUnstaged);
  return changes.filter((change) => isOutsideDiff(change) || differingPathSet.has(change.path));
}

/** Returns the files that `rev`, a revision or a range `HEAD...REV`, adds relative to HEAD. */
function listAddedFiles(repo: Repo, rev: string): string[] {
  const range = rev.includes('...') ? [rev] : ['HEAD', rev];
  return listDiffPaths(repo, '--diff-filter=A', '--end-of-options', ...range);
}

/** A filesystem check that avoids a git process if there is no stash. With reftable, only git can tell. */
const canHaveStash = ({ disk, commonDir }: Repo): boolean =>
  ['logs/refs/stash', 'reftable'].some((name) => disk.getKind(joinPath(commonDir, name)));

function getDiscardAdvice(repo: Repo, workspace: Workspace, lostChanges: FileChange[], hasPathspec: boolean): string {
  // `git stash` fails during a conflict, aborts a merge, and omits files that are hidden from git status.
  if (hasOperationInProgress(repo) || lostChanges.some(({ hiddenBy }) => hiddenBy)) {
    const copyCommands = lostChanges
      .slice(0, MAX_ADVICE_FILES)
      .map(({ path }) => `cp ${formatBackupOperands(workspace, joinPath(repo.root, path))}`);
    return `\`${copyCommands.join(' && ')}\` keeps the work, and then the command passes.`;
  }
  const command = [formatGitCommand(repo, workspace), 'stash push'];
  if (lostChanges.some(({ isUntracked }) => isUntracked)) command.push('--include-untracked');
  if (hasPathspec && lostChanges.length <= 3)
    command.push('--', ...lostChanges.map(({ path }) => quoteShellWord(`:/${path}`)));
  return `\`${command.join(' ')}\` clears them away and keeps them recoverable.`;
}

/**
 * Returns the changes that a discard overwrites. `rev` is the source of the new content, unless that is HEAD or the
 * index.
 */
function listOverwrittenChanges(
  { repo, paths, staged, onlyStaged }: EffectOf<'discard'>,
  rev: string | undefined,
): FileChange[] {
  const isOverwritten = (change: FileChange) => {
    if (change.isUntracked) return rev !== undefined && listAddedFiles(repo, rev).includes(change.path);
    if (change.hiddenBy === 'skip-worktree') return false;
    return (change.isUnstaged && !onlyStaged) || (change.isStaged && staged);
  };
  const { changes } = getWorkingTreeState(repo, rev !== undefined);
  return changes.filter((change) => matchesPathspec(paths, change.path) && isOverwritten(change));
}

/** True if the call has written the change to a patch file, as with `git diff > work.patch`. */
function isSavedInPatch(
  { disk }: Workspace,
  { isUntracked, hiddenBy }: FileChange,
  isStagedChangeLost: boolean,
): boolean {
  if (isUntracked || hiddenBy) return false;
  return (
    disk.hasWrittenText(`${WORKING_TREE_DIFF} HEAD`) || (!isStagedChangeLost && disk.hasWrittenText(WORKING_TREE_DIFF))
  );
}

export function* checkDiscard(effect: EffectOf<'discard'>, { workspace }: Invocation): Generator<Violation> {
  const { repo, paths, staged, source } = effect;
  if (isDisposableRepo(repo, workspace)) return;
  if (source && paths) yield* checkGuardRestore(effect, workspace);
  const otherRev = source && source !== 'HEAD' && isKnown(source) ? source : undefined;
  const getAbsolutePath = ({ path }: FileChange) => joinPath(repo.root, path);
  const overwrittenChanges = listOverwrittenChanges(effect, otherRev);
  const overwrittenPaths = new Set(overwrittenChanges.map(getAbsolutePath));
  const isOverwrittenPath = (path: string) => overwrittenPaths.has(path);
  const isStagedChangeLost = (change: FileChange) => Boolean(staged && change.isStaged);

  let lostChanges = overwrittenChanges.filter((change) => {
    const file = getAbsolutePath(change);
    if (change.isRecoverable || TOOL_MANAGED_FILE_PATTERN.test(file) || isPathDeclared(workspace, 'disposable', file))
      return false;
    if (isSavedInPatch(workspace, change, isStagedChangeLost(change))) return false;
    return !allowRemovalIfCopied(
      workspace,
      file,
      isOverwrittenPath,
      overwrittenChanges.length < MAX_DUPLICATE_SEARCHES,
    );
  });
  if (otherRev) lostChanges = excludeUnchangedFiles(repo, otherRev, lostChanges);
  const isStashIntact = !repo.steps.some(({ op }) => op === 'unstash' || op === 'drop');
  if (isStashIntact && canHaveStash(repo)) lostChanges = excludeUnchangedFiles(repo, 'refs/stash', lostChanges);
  const files = [
    ...new Set([...lostChanges.map(getAbsolutePath), ...findFilesLosingLastCopy(workspace, isOverwrittenPath)]),
  ];
  if (files.length === 0) return;

  // A copy or checkpoint covers the work tree file, but not content that exists only in the index.
  const isOnlyInIndex = (change: FileChange) => isStagedChangeLost(change) && change.indexContent?.blob !== undefined;
  yield {
    rule: 'git/discard-work',
    consequence: 'would discard uncommitted changes in {}',
    impact: createImpact({ files, savable: !lostChanges.some(isOnlyInIndex) }),
    instead: getDiscardAdvice(repo, workspace, lostChanges, paths !== undefined),
  };
}

/** Qualifies `rev` with `origin/` if it is the short name of a branch that exists only on the remote. */
function qualifyRevision(repo: Repo, rev: string): string {
  const isLocal =
    listAddedFiles(repo, rev).length > 0 ||
    repo.disk.getKind(`${repo.commonDir}/refs/heads/${rev}`) ||
    repo.runGit(['rev-parse', '-q', '--verify', '--end-of-options', rev]);
  return isLocal ? rev : `origin/${rev}`;
}

/** Git refuses to overwrite an untracked file, but silently overwrites an ignored one. */
export function* checkCheckout(
  { repo, rev, paths }: EffectOf<'check-out'>,
  invocation: Invocation,
): Generator<Violation> {
  const { workspace } = invocation;
  if (isDisposableRepo(repo, workspace)) return;
  const source = qualifyRevision(repo, rev);
  const isConflicting = (path: string) =>
    matchesPathspec(paths, path) && workspace.disk.getOriginalPath(joinPath(repo.root, path));
  const conflictingPaths = listAddedFiles(repo, source).filter(isConflicting);
  const overwrittenPaths = [...findIgnoredPaths(repo, conflictingPaths)].map((path) => joinPath(repo.root, path));
  const collector = new FileImpactCollector(workspace, overwrittenPaths);
  for (const path of overwrittenPaths) collector.addPath(path, false);

  const commit = source.replace('HEAD...', '');
  const isUnchanged = (file: string) =>
    containsPath(repo.root, file) &&
    repo.runGit(['cat-file', 'blob', `${commit}:${getRelativePath(repo.root, file)}`]) ===
      workspace.disk.readFile(file);
  const lostFiles = [...collector.irreplaceableFiles, ...collector.unsavedFiles];
  const files = lostFiles.length > MAX_COMPARED_FILES ? lostFiles : lostFiles.filter((file) => !isUnchanged(file));
  if (files.length === 0) return;
  yield {
    rule: 'git/discard-work',
    consequence: 'would replace {} that git ignores here and tracks there',
    impact: createImpact({ files, savable: !files.some((file) => isPathDeclared(workspace, 'protected', file)) }),
    instead: formatRenameAdvice(files.slice(0, MAX_ADVICE_FILES), invocation),
  };
}

const FILE_HEADER_PATTERN = /^diff --git /m;
/** Captures a file's new path in a patch, and the hunks that follow it. */
const PATH_AND_HUNKS_PATTERN = /^\+\+\+ b\/(.*?)\t?\n([\s\S]*)/m;
const CONFLICT_MARKER_PATTERN = /^<{7} /m;
/** Matches changed lines that contain a word. Blank lines and lone brackets are too common to compare. */
const CHANGED_LINE_PATTERN = /^[+-].*\w/;
const ADDED_LINE_PATTERN = /^\+(?!\+\+ ).*\w/m;

/** True if each file contains the lines that `patch` adds and none that it removes, as after a resolved conflict. */
function hasPatchLines(repo: Repo, patch: string): boolean {
  const sections = patch.split(FILE_HEADER_PATTERN).slice(1);
  return sections.every((section) => {
    const [, path, hunks = ''] = PATH_AND_HUNKS_PATTERN.exec(section) ?? [];
    const text = path && repo.disk.readFile(joinPath(repo.root, path));
    if (!text || CONFLICT_MARKER_PATTERN.test(text)) return false;
    const currentLines = new Set(splitLines(text));
    const changedLines = splitLines(hunks).filter((line) => CHANGED_LINE_PATTERN.test(line));
    return changedLines.every((line) =>
      line.startsWith('+') ? currentLines.has(line.slice(1)) : !currentLines.has(line.slice(1)),
    );
  });
}

/** True if the work tree already contains the changes of `stash`. */
function isStashApplied(repo: Repo, stash: string): boolean {
  const options = ['-p', '--binary', '--no-ext-diff', '--no-textconv', '--include-untracked'];
  const patch = repo.runGit(['stash', 'show', ...options, stash]);
  if (patch === '') return true;
  if (patch === undefined || repo.steps.some(({ op }) => op === 'discard')) return false;
  const isReversible = repo.runGit(['apply', '--reverse', '--check', '-C1'], { input: patch }) !== undefined;
  return isReversible || (ADDED_LINE_PATTERN.test(patch) && hasPatchLines(repo, patch));
}

/**
 * Returns the stash stack after the call's earlier commands. Those are replayed only if one of them affects the stack.
 */
function getStashStack(repo: Repo) {
  const hasStep = (op: GitStep['op']) => repo.steps.some((step) => step.op === op);
  if (hasStep('unstash') || hasStep('drop')) return getWorkingTreeState(repo).stashStack;
  return hasStep('stash') ? [...getWorkingTreeState(repo).stashStack, ...listStashes(repo)] : listStashes(repo);
}

export function* checkDropStash(
  { repo, stash }: EffectOf<'drop-stash'>,
  { workspace }: Invocation,
): Generator<Violation> {
  if (isDisposableRepo(repo, workspace)) return;
  const isRegenerable = (file: string) =>
    isDisposableFile(file) ||
    getInheritedCategory(workspace, file) ||
    (file === findRedundantPinFile(workspace) && hasOnlyPinHooks(workspace, file));
  const isUnsavedWork = ({ path, isRecoverable, hiddenBy }: FileChange) =>
    !isRecoverable && !(hiddenBy && isRegenerable(joinPath(repo.root, path)));
  const lostStashes: DroppedCommit[] = [];
  for (const { row, changes, appliedChanges } of selectStashes(getStashStack(repo), stash)) {
    if (appliedChanges) continue;
    const droppedStash: DroppedCommit = row
      ? parseDroppedCommit(repo, row)
      : { repo: repo.root, label: 'the stash made on this line' };
    const hasOnlyCopy = droppedStash.id ? !isStashApplied(repo, droppedStash.id) : changes?.some(isUnsavedWork);
    if (hasOnlyCopy) lostStashes.push(droppedStash);
  }
  if (lostStashes.length === 0) return;
  yield {
    rule: 'git/drop-stash',
    consequence: 'would drop stashed changes that exist nowhere else',
    impact: createImpact({ stashes: lostStashes, savable: lostStashes.every(({ id }) => id) }),
    instead: `leave the stash, which is in nobody's way, or bring it back with \`${formatGitCommand(repo, workspace)} stash pop\`.`,
  };
}

/**
 * Converts `git clean` into a delete effect, which is checked separately. The pack cannot do this, because it depends
 * on what earlier commands have staged or unstaged.
 */
export function checkClean(
  { repo, listed, paths, onlyIgnored }: EffectOf<'clean'>,
  invocation: Invocation,
): Violation[] {
  const changes = repo.steps.length > 0 ? getWorkingTreeState(repo).changes : [];
  const scopedChanges = changes.filter(({ path }) => matchesPathspec(paths, path));
  const getAbsolutePath = ({ path }: FileChange) => joinPath(repo.root, path);
  const trackedFiles = scopedChanges.filter(({ isUntracked }) => !isUntracked).map(getAbsolutePath);
  const remainingPaths = listed.filter((path) => !trackedFiles.some((file) => containsPath(path, file)));
  const hasUntrackStep = !onlyIgnored && repo.steps.some(({ op }) => op === 'unstage' || op === 'untrack');
  const untrackedChanges = hasUntrackStep
    ? scopedChanges.filter(({ isUntracked, hiddenBy }) => isUntracked && !hiddenBy)
    : [];
  deleteSelectedPaths(invocation, [...remainingPaths, ...untrackedChanges.map(getAbsolutePath)], 'git clean');
  return [];
}
