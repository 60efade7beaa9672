// Root directories, which must never be removed regardless of their content.

import type { Violation } from '../model/verdict.ts';
import { SYSTEM_DIRECTORY_PATTERN } from '../util/path-classification.ts';
import { containsPath, getParentPath, joinPath } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { formatDisplayPath } from './path-format.ts';

export const createRootViolation = (description: string): Violation => ({
  rule: 'files/root',
  consequence: `would remove ${description}`,
  instead: 'check each path and variable with `echo "$PWD" "$HOME"`, then name only what should go.',
});

/** Describes `path` for a message if it is a root directory. Returns undefined otherwise. */
export function describeRoot(workspace: Workspace, path: string): string | undefined {
  if (path === workspace.home) return 'the home directory';
  if (path === workspace.project) return 'the whole project';
  if (path === '/') return 'the whole disk';
  if (SYSTEM_DIRECTORY_PATTERN.test(path)) return `${path}, a system or home directory`;
  if (containsPath(path, workspace.home)) {
    return `${formatDisplayPath(workspace, path)}, which holds the home directory`;
  }
  if (containsPath(path, workspace.project)) {
    return `${formatDisplayPath(workspace, path)}, which holds this project`;
  }
  return undefined;
}

/** Returns the root directory whose visible entries are all in `paths`, as with `rm -rf *`. */
export function findEmptiedRoot(workspace: Workspace, paths: readonly string[]): string | undefined {
  const removedPaths = new Set(paths);
  return [workspace.project, workspace.home, '/'].find((root) => {
    if (!paths.some((path) => getParentPath(path) === root)) return false;
    const visibleNames = workspace.disk.listDirectory(root).filter((name) => name[0] !== '.');
    // Deleting a single entry does not indicate a glob.
    if (visibleNames.length <= 1) return false;
    return visibleNames.every((name) => removedPaths.has(joinPath(root, name)));
  });
}
