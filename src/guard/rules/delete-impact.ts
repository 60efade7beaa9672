// Converts the files that a delete would lose into violations with advice.

import type { FileImpactCollector } from '../impact/files.ts';
import { createPathExemption, isPathDeclared } from '../impact/path-classification.ts';
import { formatPathArgument } from '../impact/path-format.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Violation } from '../model/verdict.ts';
import { createImpact } from '../model/verdict.ts';
import { containsPath, getRelativePath } from '../util/paths.ts';
import { RefState } from '../workspace/git/refs.ts';
import { listTrackedFiles } from '../workspace/git/tracked.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { formatRenameAdvice } from './advice.ts';
import { checkDropHead } from './git.ts';

type DeleteEffect = EffectOf<'delete'>;

/** The lost files that fall under one rule. */
interface FileLoss {
  rule: string;
  files: string[];
  /** Completes the phrase "would delete …". */
  description: string;
  /** False if a checkpoint could not restore the loss. */
  isSavable: boolean;
  /** True if only the user can assess these files, so the advice is to ask the user. */
  shouldAskUser?: boolean;
}

/** Advice names at most `MAX_TARGETS` paths, derived from the first `MAX_INSPECTED_FILES` files. */
const MAX_TARGETS = 8;
const MAX_INSPECTED_FILES = 100;
/** An exemption lists at most this many individual files. */
const MAX_EXEMPTED_FILES = 20;

/** Returns the delete's target paths that contain `files`. */
function findContainingTargets({ paths }: DeleteEffect, files: string[]): string[] {
  const targets = files
    .slice(0, MAX_INSPECTED_FILES)
    .map((file) => paths.find((path) => containsPath(path, file)) ?? file);
  return [...new Set(targets)].slice(0, MAX_TARGETS);
}

/**
 * True if `explain` may suggest declaring all of `directory` disposable. If it also contains tracked files, `explain`
 * lists `files` instead.
 */
function canExemptDirectory(workspace: Workspace, directory: string, files: readonly string[]): boolean {
  if (files.some((file) => isPathDeclared(workspace, 'protected', file))) return false;
  const repo = workspace.findWorkTreeRoot(directory) ? workspace.findRepo(directory) : undefined;
  return (
    !repo ||
    files.length > MAX_EXEMPTED_FILES ||
    listTrackedFiles(repo, [getRelativePath(repo.root, directory)]).length === 0
  );
}

function getDeleteAdvice(
  { rule, isSavable, shouldAskUser }: FileLoss,
  targets: string[],
  effect: DeleteEffect,
  invocation: Invocation,
): string {
  const pathArguments = targets.map((path) => formatPathArgument(invocation.workspace, path));
  const isClean = effect.by === 'git clean';
  if (isClean && rule === 'files/precious') {
    return '`git clean -nd` lists what would go without the ignored files; delete build output by its name.';
  }
  if (shouldAskUser) return `look at it with \`ls ${pathArguments[0]}\` and ask the user whether it may go.`;
  if (effect.by === 'worktree') {
    const worktree = formatPathArgument(invocation.workspace, effect.paths[0] ?? '');
    return `commit or move those files first; \`git -C ${worktree} status --short --ignored\` lists them.`;
  }
  if (isClean && isSavable) {
    return `\`git stash push --all -- ${pathArguments.join(' ')}\` clears them away and keeps them recoverable.`;
  }
  return formatRenameAdvice(targets, invocation);
}

/** Groups the collected files by rule, most severe first. */
function groupLossesByRule(
  { outsideFiles, irreplaceableFiles, unpushedRepos, unsavedFiles }: FileImpactCollector,
  workspace: Workspace,
): FileLoss[] {
  const protectedFiles = irreplaceableFiles.filter((path) => isPathDeclared(workspace, 'protected', path));
  const irreplaceableLoss =
    protectedFiles.length > 0
      ? { files: protectedFiles, description: 'what the config protects', isSavable: false }
      : {
          files: irreplaceableFiles,
          description: 'what git does not have and nothing can regenerate',
          isSavable: true,
        };
  const losses = [
    {
      rule: 'files/outside-project',
      files: outsideFiles,
      description: '{} outside the project',
      isSavable: true,
      shouldAskUser: true,
    },
    { rule: 'files/precious', ...irreplaceableLoss, shouldAskUser: true },
    {
      rule: 'files/git-history',
      files: unpushedRepos,
      description: 'a repository with commits that no remote has',
      isSavable: false,
    },
    { rule: 'files/unsaved-work', files: unsavedFiles, description: '{} that git cannot restore', isSavable: true },
  ];
  return losses.filter(({ files }) => files.length > 0);
}

/** Removing a worktree with a detached HEAD also drops its commits. */
function* checkWorktreeRemoval(root: string, invocation: Invocation): Generator<Violation> {
  const repo = invocation.workspace.findRepo(root);
  if (repo?.root !== root || new RefState(repo).branch) return;
  const [commit] = repo.queryLines(['rev-parse', 'HEAD']);
  if (commit) yield* checkDropHead({ kind: 'drop-head', repo, commit }, invocation);
}

export function* checkDeleteImpact(
  collector: FileImpactCollector,
  effect: DeleteEffect,
  invocation: Invocation,
): Generator<Violation> {
  const { workspace } = invocation;
  for (const loss of groupLossesByRule(collector, workspace)) {
    const { files, isSavable } = loss;
    const targets = findContainingTargets(effect, files);
    const exemptedPaths = targets.flatMap((directory) =>
      canExemptDirectory(workspace, directory, files)
        ? [directory]
        : files.filter((file) => containsPath(directory, file)),
    );
    yield {
      rule: effect.by === 'git clean' ? 'git/clean' : loss.rule,
      consequence: `would delete ${loss.description}`,
      impact: createImpact({ files, complete: collector.isComplete, savable: isSavable }),
      instead: getDeleteAdvice(loss, targets, effect, invocation),
      exemption: createPathExemption(workspace, exemptedPaths),
    };
  }
  for (const root of collector.worktrees) yield* checkWorktreeRemoval(root, invocation);
}
