// Handlers for the subcommands that change the work tree and the index.

import { deletePaths, resolveDestination, transferPath } from '../../model/file-operations.ts';
import type { ParsedArgs } from '../../util/args.ts';
import { joinPath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { listTrackedFiles, matchesPathspec } from '../../workspace/git/tracked.ts';
import type { Pathspec } from '../../workspace/journal.ts';
import type { GitCommand, SubcommandHandler } from './command.ts';
import { emitCheckout, emitDiscard, parsePathspec, parseSubcommandArgs, recordGitStep } from './command.ts';
import { handleSubmodule, handleWorktree } from './linked-trees.ts';
import { moveRef } from './refs.ts';
import { handleSparseCheckout } from './sparse-checkout.ts';

/**
 * Replaces the files in `paths` with their versions in the revision `source`, or in the index if `source` is undefined.
 */
function restoreFiles(
  git: GitCommand,
  paths: Pathspec | undefined,
  includesStaged: boolean,
  source: string | undefined,
): void {
  emitCheckout(git, source, paths);
  emitDiscard(git, { paths, staged: includesStaged, source });
  const isOtherRevision = source && source !== 'HEAD' && isKnown(source);
  if (isOtherRevision) recordGitStep(git, { op: 'bring', rev: source, base: 'HEAD', paths, staged: includesStaged });
}

/** Matches a wildcard, or pathspec magic such as `:/`. */
const PATHSPEC_SYNTAX_PATTERN = /[*?]|^:/;
/** Matches the remote prefix of a branch: `origin/` in `origin/main`. */
const REMOTE_PREFIX_PATTERN = /^[^/]+\//;

/**
 * Splits the operands `REVISION PATH…` as git does: at `--`, or else by whether the first operand is a revision or a
 * path.
 */
function splitRevisionAndPaths(
  { invocation, repo }: GitCommand,
  { operands, separatorIndex }: ParsedArgs,
): [string | undefined, string[]] {
  if (separatorIndex !== undefined)
    return [separatorIndex > 0 ? operands[0] : undefined, operands.slice(separatorIndex)];
  const [firstOperand] = operands;
  if (firstOperand === undefined) return [undefined, []];
  if (!isKnown(firstOperand)) invocation.interpreter.requireOutput();
  const isPossiblePath =
    PATHSPEC_SYNTAX_PATTERN.test(firstOperand) ||
    invocation.workspace.disk.getKind(invocation.resolvePath(firstOperand));
  const isPath =
    isPossiblePath && !repo.runGit(['rev-parse', '-q', '--verify', '--end-of-options', `${firstOperand}^{commit}`]);
  return isPath ? [undefined, operands] : [firstOperand, operands.slice(1)];
}

const handleCheckout: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, {
    valueOptions: `-b -B -c -C --orphan --create --force-create --conflict`,
    longOptions: '--force --discard-changes --patch',
  });
  const [revision, paths] = git.name === 'switch' ? [args.operands[0], []] : splitRevisionAndPaths(git, args);
  if (args.hasOption('-p --patch')) return;
  if (paths.length > 0) return restoreFiles(git, parsePathspec(git, paths), revision !== undefined, revision);
  emitCheckout(git, revision === '-' ? '@{-1}' : revision);
  if (args.hasOption('-f --force --discard-changes')) emitDiscard(git, { staged: true, source: revision });
  const resetBranch = args.getValue('-B -C --force-create');
  const createdBranch = args.getValue('-b -c --create --orphan');
  if (resetBranch) moveRef(git, resetBranch, revision ?? 'HEAD');
  if (createdBranch)
    recordGitStep(git, {
      op: 'ref',
      ref: createdBranch,
      to: args.hasOption('--orphan') ? undefined : (revision ?? 'HEAD'),
    });
  const existingBranch = args.hasOption('-t --track') ? revision?.replace(REMOTE_PREFIX_PATTERN, '') : revision;
  const targetBranch = resetBranch ?? createdBranch ?? existingBranch;
  if (targetBranch) recordGitStep(git, { op: 'switch', to: targetBranch });
};

const handleRestore: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, { valueOptions: '-s --source', longOptions: '--staged --worktree --patch' });
  const paths = parsePathspec(git, args.operands);
  const isStaged = args.hasOption('-S --staged');
  if (!paths || args.hasOption('-p --patch')) return;
  if (isStaged && !args.hasOption('-W --worktree')) recordGitStep(git, { op: 'unstage', paths });
  else restoreFiles(git, paths, isStaged, args.getValue('-s --source'));
};

const handleReset: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, { longOptions: '--hard --soft --mixed --keep --merge --patch' });
  const [revision, paths] = splitRevisionAndPaths(git, args);
  const updatesWorkTree = args.hasOption('--hard --keep --merge');
  if (updatesWorkTree) emitCheckout(git, revision);
  if (args.hasOption('--hard --merge'))
    emitDiscard(git, { staged: true, source: revision, onlyStaged: !args.hasOption('--hard') });
  if (revision && revision !== 'HEAD' && paths.length === 0) moveRef(git, undefined, revision, !updatesWorkTree);
  if (!args.hasOption('--soft --hard')) recordGitStep(git, { op: 'unstage', paths: parsePathspec(git, paths) });
};

/** Matches the values that git config treats as false. */
const FALSE_VALUE_PATTERN = /^(false|no|off|0|)$/i;
const DRY_RUN_LINE_PATTERN = /^Would remove (.*?)\/?$/;

/** Removes the quotes and escapes that git adds to a path with special characters. */
const unquoteGitPath = (path: string): string => path.replace(/^"(.*?)\/?"$/, '$1').replace(/\\(["\\])/g, '$1');

/** Returns the options with which `git clean -n` lists the files that this command would delete. */
function getCleanDryRunOptions({ invocation, repo }: GitCommand, args: ParsedArgs): string[] {
  const options: string[] = [];
  // If an earlier command deletes .gitignore, the dry run would still apply it, so ignored files must be included.
  const isGitignoreDeleted =
    !invocation.workspace.disk.getKind(joinPath(repo.root, '.gitignore')) &&
    listTrackedFiles(repo, ['.gitignore']).length > 0;
  if (args.hasOption('-d')) options.push('-d');
  if (args.hasOption('-x') || (isGitignoreDeleted && !args.hasOption('-X'))) options.push('-x');
  if (args.hasOption('-X')) options.push('-X');
  if (args.countOptions('-f --force') > 1) options.push('-ff');
  return [...options, ...args.getValues('-e --exclude').map((pattern) => `--exclude=${pattern}`)];
}

const handleClean: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const args = parseSubcommandArgs(git, {
    valueOptions: '-e --exclude',
    longOptions: '--dry-run --force --interactive',
  });
  const isForced =
    args.hasOption('-f --force') || FALSE_VALUE_PATTERN.test(git.getConfig('clean.requireforce').at(-1) ?? 'true');
  if (args.hasOption('-n --dry-run -i --interactive') || !isForced) return;
  const dryRunArgs = ['clean', '-n', ...getCleanDryRunOptions(git, args), '--', ...args.operands.filter(isKnown)];
  const listedPaths = repo.queryLines(dryRunArgs, { cwd: invocation.cwd, mustSucceed: true }).flatMap((line) => {
    const path = DRY_RUN_LINE_PATTERN.exec(line)?.[1];
    return path ? [invocation.resolvePath(unquoteGitPath(path))] : [];
  });
  const paths = parsePathspec(git, args.operands.length > 0 ? args.operands : ['.']);
  invocation.emitEffect({ kind: 'clean', repo, listed: listedPaths, paths, onlyIgnored: args.hasOption('-X') });
};

const handleStash: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const args = parseSubcommandArgs(git, { valueOptions: '-m --message' });
  const [action = 'push', ...actionArgs] = args.separatorIndex === 0 ? ['push', ...args.operands] : args.operands;
  const [stashOperand = '0'] = actionArgs;
  const stashRef = /^\d+$/.test(stashOperand) ? `stash@{${stashOperand}}` : stashOperand;
  if (action === 'push' || action === 'save') {
    const paths = action === 'push' ? parsePathspec(git, actionArgs) : undefined;
    const includesUntracked = args.hasOption('-u --include-untracked -a --all');
    recordGitStep(git, {
      op: 'stash',
      paths,
      untracked: includesUntracked,
      ignored: args.hasOption('-a --all'),
      stagedOnly: args.hasOption('-S --staged'),
    });
  } else if (action === 'pop' || action === 'apply') {
    recordGitStep(git, { op: 'unstash', stash: stashRef, keep: action === 'apply' });
  } else if (action === 'clear') {
    invocation.emitEffect({ kind: 'drop-stash', repo });
  } else if (action === 'drop') {
    invocation.emitEffect({ kind: 'drop-stash', repo, stash: stashRef });
  }
};

const handleRm: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const args = parseSubcommandArgs(git, { longOptions: '--force --cached --dry-run' });
  const paths = parsePathspec(git, args.operands);
  if (!paths || args.hasOption('-n --dry-run')) return;
  if (!args.hasOption('--cached')) {
    const isForced = args.hasOption('-f --force');
    if (isForced) emitDiscard(git, { paths, staged: true });
    const selectedFiles = listTrackedFiles(repo).filter((path) => matchesPathspec(paths, path));
    const deletedPaths = selectedFiles.map((path) => joinPath(repo.root, path));
    // Without --force, git refuses to remove a submodule that has changes.
    deletePaths(invocation, deletedPaths, isForced, 'git rm');
  }
  recordGitStep(git, { op: 'untrack', paths });
};

const handleCheckoutIndex: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git);
  if (args.hasOption('-f --force')) emitDiscard(git, { paths: parsePathspec(git, args.operands), staged: false });
};

const handleReadTree: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git);
  if (args.hasOption('--reset') && args.hasOption('-u')) emitDiscard(git, { staged: true });
};

const handleMv: SubcommandHandler = (git) => {
  const { invocation } = git;
  const args = parseSubcommandArgs(git);
  if (args.hasOption('-n --dry-run')) return;
  const target = args.operands.at(-1) ?? '';
  for (const source of args.operands.slice(0, -1)) {
    const destinationPath = resolveDestination(invocation, source, target, false);
    transferPath(invocation, invocation.resolvePath(source), destinationPath, {
      move: true,
      clobber: args.hasOption('-f --force'),
    });
    recordGitStep(git, { op: 'add', paths: parsePathspec(git, [destinationPath]) });
  }
};

const handleAdd: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git);
  const paths = parsePathspec(git, args.operands);
  const selectsFiles = paths !== undefined || args.hasOption('-A --all -u --update');
  if (!selectsFiles || args.hasOption('-n --dry-run -N --intent-to-add')) return;
  recordGitStep(git, {
    op: 'add',
    paths,
    trackedOnly: args.hasOption('-u --update'),
    force: args.hasOption('-f --force'),
  });
};

const handleCommit: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const valueOptions = '-m --message -F --file -C -c --author --date --fixup --squash --trailer';
  const args = parseSubcommandArgs(git, { valueOptions, longOptions: '--amend --all' });
  if (args.hasOption('--dry-run')) return;
  const isAmend = args.hasOption('--amend');
  if (isAmend) invocation.emitEffect({ kind: 'rewrite', repo, after: 'HEAD~1', always: true });
  const fileMessages = args.getValues('-F --file').map((file) => invocation.readFile(file));
  const message = [...args.getValues('-m --message'), ...fileMessages].join('\n');
  recordGitStep(git, {
    op: 'commit',
    all: args.hasOption('-a --all'),
    paths: parsePathspec(git, args.operands),
    amend: isAmend,
    message,
  });
};

export const WORK_TREE_HANDLERS: Record<string, SubcommandHandler> = {
  checkout: handleCheckout,
  switch: handleCheckout,
  restore: handleRestore,
  reset: handleReset,
  clean: handleClean,
  stash: handleStash,
  rm: handleRm,
  mv: handleMv,
  add: handleAdd,
  commit: handleCommit,
  'checkout-index': handleCheckoutIndex,
  'read-tree': handleReadTree,
  worktree: handleWorktree,
  submodule: handleSubmodule,
  'sparse-checkout': handleSparseCheckout,
};
