// Handlers for `git worktree` and `git submodule`.

import { deletePaths, emitPathState } from '../../model/file-operations.ts';
import { getRelativePath, joinPath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import { matchesPathspec } from '../../workspace/git/tracked.ts';
import type { GitCommand, SubcommandHandler } from './command.ts';
import { parsePathspec, parseSubcommandArgs } from './command.ts';
import { moveRef } from './refs.ts';

// Both patterns match the output of `git worktree list --porcelain`.
const WORKTREE_PATH_PATTERN = /(?<=^worktree ).*/gm;
const PRUNABLE_DETACHED_HEAD_PATTERN = /(?<=^HEAD )\w+(?=\ndetached\nprunable)/gm;

const searchWorktreeList = (repo: Repo, pattern: RegExp): string[] =>
  repo.runGit(['worktree', 'list', '--porcelain'])?.match(pattern) ?? [];

/** Returns the path of the worktree `name`, which is either a path or the trailing components of one. */
function resolveWorktreePath({ invocation, repo }: GitCommand, name: string): string | undefined {
  const path = invocation.resolvePath(name, true);
  if (invocation.workspace.disk.getKind(path) || !isKnown(path)) return path;
  return searchWorktreeList(repo, WORKTREE_PATH_PATTERN).find((directory) => directory.endsWith(`/${name}`));
}

function isPossiblyClean(repo: Repo | undefined): boolean {
  if (!repo) return false;
  return repo.steps.length > 0 || !repo.runGit(['status', '--porcelain']);
}

export const handleWorktree: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const args = parseSubcommandArgs(git, { valueOptions: '-b -B --reason' });
  const [action, target = '', startPoint = 'HEAD'] = args.operands;
  if (action === 'add') {
    const path = invocation.resolvePath(target, true);
    for (const branch of args.getValues('-B')) moveRef(git, branch, startPoint);
    emitPathState(invocation, path, 'clone');
    emitPathState(invocation, joinPath(path, '.git/objects'), 'dir');
  } else if (action === 'prune' && !args.hasOption('-n --dry-run')) {
    for (const commit of searchWorktreeList(repo, PRUNABLE_DETACHED_HEAD_PATTERN))
      invocation.emitEffect({ kind: 'drop-head', repo, commit });
  } else if (action === 'remove') {
    const path = resolveWorktreePath(git, target);
    if (!path) return;
    // Without --force, git refuses to remove a worktree with changes. It deletes ignored files in both cases.
    if (args.hasOption('-f --force') || isPossiblyClean(invocation.workspace.findRepo(path)))
      deletePaths(invocation, [path], true, 'worktree');
  }
};

/**
 * True for a global option of `git submodule`, before or directly after the action. Later options belong to the
 * `foreach` command.
 */
const isLeadingOption = (arg: string, index: number): boolean =>
  index <= 2 && ['--quiet', '-q', '--recursive'].includes(arg);

export const handleSubmodule: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const [action, ...actionArgs] = git.args.filter((arg, index) => !isLeadingOption(arg, index));
  const args = parseSubcommandArgs({ args: actionArgs });
  const isForced = args.hasOption('-f --force');
  const paths = action === 'foreach' ? undefined : parsePathspec(git, args.operands);
  const selectedSubmodules = invocation.workspace
    .listSubmodules(repo)
    .filter(({ root }) => matchesPathspec(paths, getRelativePath(repo.root, root)));
  for (const submodule of selectedSubmodules) {
    if (action === 'foreach')
      invocation.withCwd(submodule.root).withChainStep('git submodule foreach').runScript(actionArgs.join(' '));
    else if (action === 'deinit' && isForced) deletePaths(invocation, [submodule.root], true);
    else if (action === 'update' && isForced) invocation.emitEffect({ kind: 'discard', repo: submodule, staged: true });
  }
};
