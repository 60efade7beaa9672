// Operations on the scope of a snapshot.

import { containsPath, listPathAndAncestors } from '../../util/paths.ts';
import type { Intent, Scope } from '../timeline/types.ts';

export const createScope = (scope: Partial<Scope>): Scope => ({ worktrees: [], files: [], directories: [], ...scope });

export const mergeScopes = (scopes: readonly Scope[]): Scope => ({
  worktrees: [...new Set(scopes.flatMap(({ worktrees }) => worktrees))],
  files: [...new Set(scopes.flatMap(({ files }) => files))],
  directories: [...new Set(scopes.flatMap(({ directories }) => directories))],
});

/** A wildcard can name thousands of paths, each of which is then looked up. The lists are never mutated. */
const pathSets = new WeakMap<readonly string[], Set<string>>();

const includesPath = (paths: readonly string[], path: string): boolean =>
  pathSets.getOrInsertComputed(paths, () => new Set(paths)).has(path);

/** True if `path` is one of the call's targets or inside one. */
export const isTarget = ({ targets }: Intent, path: string): boolean =>
  targets.length > 0 && listPathAndAncestors(path).some((ancestor) => includesPath(targets, ancestor));

/** True if `path` is one of the scope's files or inside one of its directories. */
export const isNamedInScope = ({ files, directories }: Scope, path: string): boolean =>
  includesPath(files, path) || directories.some((directory) => containsPath(directory, path));
