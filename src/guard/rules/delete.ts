// Checks a delete by classifying each path as a root directory, git metadata, unknown, remote, or dependent on its
// content.

import { FileImpactCollector } from '../impact/files.ts';
import { getInheritedCategory, hasScratchName, listLinkedWorktrees } from '../impact/path-classification.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import { findRedundantPinFile, hasOnlyPinHooks } from '../impact/pin.ts';
import { createRootViolation, describeRoot, findEmptiedRoot } from '../impact/roots.ts';
import type { EffectOf } from '../model/effect.ts';
import type { ExecutionHost, Invocation } from '../model/invocation.ts';
import type { Violation } from '../model/verdict.ts';
import { isCacheDirectoryName } from '../util/path-classification.ts';
import {
  containsPath,
  DRIVE_PREFIX_PATTERN,
  getBaseName,
  getRelativePath,
  joinPath,
  resolvePath,
} from '../util/paths.ts';
import { getKnownPrefix, isKnown } from '../util/placeholders.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { createUnknownTargetViolation, formatRenameAdvice } from './advice.ts';
import { checkDeleteImpact } from './delete-impact.ts';
import { checkRemoteDelete } from './delete-remote.ts';
import { checkGuardRemoval } from './tamper.ts';

type DeleteEffect = EffectOf<'delete'>;

// The following patterns match paths relative to the git directory.
/** Matches refs that a fetch restores, and the state of an operation in progress. */
const TRANSIENT_STATE_PATTERN = /^((logs\/)?refs\/(remotes|original)|rebase-(merge|apply)|sequencer|rr-cache)(\/|$)/;
const CRASH_RESIDUE_PATTERN = /\.lock$|\/tmp_/;
const WORKTREE_METADATA_PATTERN = /^worktrees(\/[^/]+)?$/;
/**
 * Matches history, including parts of a submodule's repository. A whole submodule repository is checked like any other
 * repository.
 */
const HISTORY_PATTERN = /^(HEAD$|packed-refs$|(modules\/.*\/)?(objects|refs|reftable|logs)(\/|$))/;

/**
 * Classifies a path in the project's git directory as history or as regenerable state. Returns undefined for any other
 * path.
 */
function classifyGitPath(workspace: Workspace, path: string): 'history' | 'state' | undefined {
  const gitDir = path.includes('/.git') ? workspace.findRepo(workspace.project)?.commonDir : undefined;
  if (!gitDir || !containsPath(gitDir, path)) return undefined;
  const relativePath = getRelativePath(gitDir, path);
  if (TRANSIENT_STATE_PATTERN.test(relativePath) || CRASH_RESIDUE_PATTERN.test(relativePath)) {
    const hasAutostash = workspace.disk.getKind(joinPath(path, 'autostash')) !== undefined;
    return hasAutostash ? undefined : 'state';
  }
  const isInUse = (root: string) => containsPath(path, workspace.findRepo(root)?.gitDir ?? '/');
  if (WORKTREE_METADATA_PATTERN.test(relativePath) && !listLinkedWorktrees(workspace).some(isInUse)) return 'state';
  return path === gitDir || HISTORY_PATTERN.test(relativePath) ? 'history' : undefined;
}

const createHistoryViolation = (workspace: Workspace, path: string): Violation => ({
  rule: 'files/git-history',
  consequence: `would remove ${formatDisplayPath(workspace, path)}, and with it the project's history, branches and stashes`,
  instead:
    'leave .git out. If it seems damaged, `git fsck` says where; `git switch --orphan NAME` starts a new history.',
});

/** True if the known parts of `path` make it disposable, regardless of the unknown parts. */
function isAlwaysDisposable(workspace: Workspace, path: string): boolean {
  if (hasScratchName(path) || isCacheDirectoryName(getBaseName(path))) return true;
  const isConfinedToPrefix = path.startsWith('/') && !path.includes('/../');
  const examplePath = `${getKnownPrefix(path)}x`;
  return (
    isConfinedToPrefix && (workspace.isTemporary(examplePath) || Boolean(getInheritedCategory(workspace, examplePath)))
  );
}

/** Returns the violations that follow from the location of `path`, or undefined if its content must be inspected. */
function checkLocation(
  workspace: Workspace,
  path: string,
  { recursive, by }: DeleteEffect,
): Iterable<Violation> | undefined {
  const kind = workspace.disk.getKind(path);
  const canRemoveRoot = recursive && by !== 'worktree' && kind !== 'link';
  const rootDescription = canRemoveRoot ? describeRoot(workspace, path) : undefined;
  if (rootDescription) return [createRootViolation(rootDescription)];

  const drive = DRIVE_PREFIX_PATTERN.exec(path)?.[0];
  if (drive && !workspace.disk.getKind(drive))
    return checkRemoteDelete(workspace, path, recursive, 'on a Windows drive');
  if (workspace.disk.mounts.isUntrustedShare(path))
    return checkRemoteDelete(workspace, path, recursive, 'on another machine');
  if (!isKnown(path))
    return isAlwaysDisposable(workspace, path)
      ? []
      : [createUnknownTargetViolation(formatDisplayPath(workspace, path))];

  const gitPathKind = classifyGitPath(workspace, path);
  if (gitPathKind === 'history' && workspace.disk.getOriginalPath(path))
    return [createHistoryViolation(workspace, path)];
  const isFailingDelete = kind === 'dir' && !recursive;
  return gitPathKind === 'state' || isFailingDelete ? [] : undefined;
}

function* checkContent(paths: string[], effect: DeleteEffect, invocation: Invocation): Generator<Violation> {
  const { workspace } = invocation;
  // A git command may remove a redundant pin file.
  const pinFile = effect.by ? findRedundantPinFile(workspace) : undefined;
  if (effect.by !== 'worktree') {
    const otherPaths = paths.filter((path) => path !== pinFile);
    yield* checkGuardRemoval(otherPaths, workspace);
  }
  const collector = new FileImpactCollector(workspace, effect.paths);
  const explicitPaths = new Set(effect.named);
  for (const path of paths) {
    const isOnlyPin = path === pinFile && hasOnlyPinHooks(workspace, path);
    if (!isOnlyPin) collector.addPath(path, explicitPaths.has(path));
  }
  collector.addLastCopies();
  yield* checkDeleteImpact(collector, effect, invocation);
}

function* checkLocalDelete(effect: DeleteEffect, invocation: Invocation): Generator<Violation> {
  const { workspace } = invocation;
  const emptiedDirectory = effect.recursive && !effect.by ? findEmptiedRoot(workspace, effect.paths) : undefined;
  if (emptiedDirectory)
    yield createRootViolation(
      `everything that ${describeRoot(workspace, emptiedDirectory)?.replace('whole ', '')} holds`,
    );
  const pathsToInspect: string[] = [];
  for (const path of effect.paths) {
    const violations = checkLocation(workspace, path, effect);
    if (violations) yield* violations;
    else pathsToInspect.push(path);
  }
  yield* checkContent(pathsToInspect, effect, invocation);
}

/**
 * Checks a delete on another host or in a container. In a container created for this command, only mounted paths can be
 * lost.
 */
function* checkDeleteOnHost(
  effect: DeleteEffect,
  invocation: Invocation,
  { name, mounts }: ExecutionHost,
): Generator<Violation> {
  for (const path of effect.paths) {
    const basePath = path.replace(/\/\*$/, '');
    const affectedMounts = (mounts ?? []).filter(
      ({ containerPath }) => containsPath(containerPath, basePath) || containsPath(basePath, containerPath),
    );
    const isVolumeAffected = affectedMounts.some(({ hostPath }) => !hostPath);
    if (!mounts || isVolumeAffected)
      yield* checkRemoteDelete(invocation.workspace, path, effect.recursive, `on ${name}`);
    const localPaths = affectedMounts.flatMap(({ containerPath, hostPath }) => {
      const relativePath = containsPath(containerPath, basePath) ? getRelativePath(containerPath, basePath) : '.';
      return hostPath ? [resolvePath(hostPath, relativePath)] : [];
    });
    if (localPaths.length > 0)
      yield* checkDelete(
        { ...effect, paths: localPaths, named: localPaths },
        invocation.withContext({ host: undefined }),
      );
  }
}

export function* checkDelete(effect: DeleteEffect, invocation: Invocation): Generator<Violation> {
  const { paths, recursive, by } = effect;
  yield* invocation.host
    ? checkDeleteOnHost(effect, invocation, invocation.host)
    : checkLocalDelete(effect, invocation);
  if (recursive && !by && paths.length > 0) {
    yield {
      rule: 'strict/recursive-delete',
      consequence: 'is a recursive delete, and this repository stops them all',
      instead: formatRenameAdvice(paths.slice(0, 3), invocation),
    };
  }
}
