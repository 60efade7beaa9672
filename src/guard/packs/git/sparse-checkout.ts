// Handler for `git sparse-checkout`, which removes files from the work tree.

import { deleteSelectedPaths } from '../../model/file-operations.ts';
import { containsPath, getParentPath, joinPath, listPathAndAncestors, resolvePath } from '../../util/paths.ts';
import { splitLines } from '../../util/text.ts';
import { listTrackedFiles } from '../../workspace/git/tracked.ts';
import type { GitCommand, SubcommandHandler } from './command.ts';
import { parseSubcommandArgs } from './command.ts';

// Matches the negation, slashes and trailing wildcards around the directory name, such as `docs`, in a sparse-checkout
// pattern.
const PATTERN_AFFIXES = /^!?\/?|\/\**$/g;

/**
 * True if `patterns` include `file`. Only patterns for a top-level directory or for all files are supported. The last
 * match wins.
 */
function matchesSparsePatterns(patterns: string[], file: string): boolean {
  const [topLevelDirectory] = file.split('/');
  const matchingNames = ['*', '**', topLevelDirectory];
  const lastMatch = patterns.findLast((pattern) => matchingNames.includes(pattern.replace(PATTERN_AFFIXES, '')));
  return lastMatch !== undefined && !lastMatch.startsWith('!');
}

/**
 * Emits the effects of restricting the work tree to `cone`. Git deletes each excluded directory, including its ignored
 * files.
 */
function applyCone({ invocation, repo }: GitCommand, cone: string[]): void {
  const isRetained = (directory: string) =>
    containsPath(directory, repo.root) ||
    cone.some((coneDirectory) => containsPath(coneDirectory, directory) || containsPath(directory, coneDirectory));
  /** Returns the topmost ancestor directory of `file` that is outside the cone. */
  const findExcludedAncestor = (file: string) =>
    listPathAndAncestors(getParentPath(joinPath(repo.root, file))).findLast((directory) => !isRetained(directory));

  // Git removes only directories that contain tracked files.
  const removedDirectories = new Set(listTrackedFiles(repo).flatMap((file) => findExcludedAncestor(file) ?? []));
  const ignoredFiles = repo.queryNulSeparated(['ls-files', '-zoi', '--exclude-standard', '--directory']);
  const deletedPaths = ignoredFiles
    .filter((file) => removedDirectories.has(findExcludedAncestor(file) ?? ''))
    .map((file) => resolvePath(repo.root, file));
  deleteSelectedPaths(invocation, deletedPaths, 'git rm');
  invocation.emitEffect({ kind: 'narrow', repo, keeps: (file) => !findExcludedAncestor(file), cone });
}

export const handleSparseCheckout: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const args = parseSubcommandArgs(git);
  const [action, ...operands] = args.operands;
  if (action !== 'set' && action !== 'init') return;
  const patterns = args.hasOption('--stdin') ? [...operands, ...splitLines(invocation.stdin ?? '')] : operands;
  if (args.hasOption('--no-cone'))
    return invocation.emitEffect({ kind: 'narrow', repo, keeps: (file) => matchesSparsePatterns(patterns, file) });
  const cone = patterns.map((directory) => resolvePath(invocation.cwd, directory));
  applyCone(git, cone);
};
