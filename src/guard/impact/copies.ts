// Determines whether a removed file has an identical copy that is not removed.
import { containsPath, getBaseName, getParentPath, joinPath, listPathAndAncestors, splitPath } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';

type RemovalPredicate = (path: string) => boolean;

/** Matches a backup suffix, such as `.bak` in `data.bak/a.db`. */
const BACKUP_SUFFIX_PATTERN = /[._-](bak|backup|old|orig|copy)\d*(?=\/|$)/;
const SIBLING_SUFFIXES = ['.example', '.sample', '.template', '.dist', '.bak', '.backup', '.old', '.old2', '.old3'];

/**
 * Returns the likely paths of a copy of `file`: siblings, the same name in ancestor directories, and the same relative
 * path in the main checkout.
 */
function listCopyCandidates(workspace: Workspace, file: string): string[] {
  const { project } = workspace;
  const siblingPaths = SIBLING_SUFFIXES.flatMap((suffix) => [file + suffix, file.replace(/\.local$/, '') + suffix]);
  const originalPath = file.replace(BACKUP_SUFFIX_PATTERN, '');
  const ancestorPaths = listPathAndAncestors(getParentPath(file))
    .filter((directory) => containsPath(project, directory))
    .map((directory) => joinPath(directory, getBaseName(file)));

  const commonDir = workspace.findRepo(project)?.commonDir;
  const mainCheckout = commonDir ? getParentPath(commonDir) : project;
  const pathSuffixes = splitPath(file).map((_, index, names) => names.slice(index).join('/'));
  const checkoutPaths = [project, mainCheckout].flatMap((root) =>
    pathSuffixes.map((pathSuffix) => joinPath(root, pathSuffix)),
  );
  return [...new Set([...siblingPaths, originalPath, ...ancestorPaths, ...checkoutPaths])];
}

/** Returns a file identical to `origin` that existed before the call and is not removed. */
function findDuplicate(workspace: Workspace, origin: string, isRemoved: RemovalPredicate): string | undefined {
  const { disk, journal } = workspace;
  const isRetained = (path: string) =>
    disk.getKind(path) === 'file' && disk.getOriginalPath(path) === path && !isRemoved(path);
  // A file whose removal was already allowed may still exist, but its content cannot be relied on.
  const isDuplicate = (path: string) =>
    path !== origin && isRetained(path) && disk.hasEqualContent(origin, path) && !journal.isExempted(path);
  return listCopyCandidates(workspace, origin).find(isDuplicate);
}

/**
 * Returns true if `origin` has a copy that is not removed, and records that in the journal so that a later command in
 * the call cannot remove the copy too. If `shouldFindDuplicate` is false, only copies made by the call count.
 */
export function allowRemovalIfCopied(
  workspace: Workspace,
  origin: string,
  isRemoved: RemovalPredicate,
  shouldFindDuplicate: boolean,
): boolean {
  const isCopied = workspace.disk.listCopies(origin).some((copy) => !isRemoved(copy));
  const duplicate = !isCopied && shouldFindDuplicate ? findDuplicate(workspace, origin, isRemoved) : undefined;
  if (!isCopied && !duplicate) return false;
  workspace.journal.entries.push({ kind: 'excused', originalPath: origin, duplicatePath: duplicate });
  return true;
}

/**
 * Returns the files that earlier commands were allowed to remove because of a copy, and whose last copy is now removed.
 */
export function findFilesLosingLastCopy({ disk, journal }: Workspace, isRemoved: RemovalPredicate): string[] {
  const lostFiles: string[] = [];
  for (const [origin, duplicate] of journal.getExemptedFiles()) {
    const copies = disk.listCopies(origin);
    if (duplicate && disk.getOriginalPath(duplicate) === duplicate) copies.push(duplicate);
    if (copies.length > 0 && copies.every(isRemoved)) lostFiles.push(origin);
  }
  return lostFiles;
}
