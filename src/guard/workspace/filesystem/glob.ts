import { createLimitError, LIMITS } from '../../util/limits.ts';
import { toAbsolutePath } from '../../util/paths.ts';
import { UNKNOWN_NUMBER } from '../../util/placeholders.ts';
import { hasWildcard, matchesGlob } from '../../util/wildcard.ts';
import type { Disk } from './disk.ts';

export interface GlobOptions {
  dotglob?: boolean;
  globstar?: boolean;
  ignoreCase?: boolean;
}

const LEADING_DOT_PATTERN = /^\\?\./;
const ESCAPED_CHAR_PATTERN = /\\(.)/gs;

/** Returns the existing paths that match `pattern`. They are relative if `pattern` is relative. */
export function expandGlob(disk: Disk, cwd: string, pattern: string, options: GlobOptions = {}): string[] {
  const resolveRealPath = (path: string, followSymlink: boolean) =>
    disk.resolveRealPath(toAbsolutePath(cwd, path || '.'), followSymlink, options.ignoreCase);

  const listNames = (directory: string, includeHidden = options.dotglob) =>
    disk.listDirectory(resolveRealPath(directory, true)).filter((name) => includeHidden || !name.startsWith('.'));

  /** Expands `**`. */
  const listDirectoryTree = (directory: string): string[] => {
    const subdirectories = listNames(directory).filter(
      (name) => disk.getKind(resolveRealPath(directory + name, false)) === 'dir',
    );
    return [directory, ...subdirectories.flatMap((name) => listDirectoryTree(`${directory}${name}/`))];
  };

  const listMatchingNames = (directory: string, segment: string): string[] => {
    const isLiteral = !hasWildcard(segment) && !segment.includes(UNKNOWN_NUMBER);
    if (isLiteral) return [segment.replace(ESCAPED_CHAR_PATTERN, '$1')];
    const names = listNames(directory, options.dotglob || LEADING_DOT_PATTERN.test(segment));
    return names.filter((name) => matchesGlob(segment, name, options.ignoreCase));
  };

  const segments = pattern.split('/');
  // Before the last segment, each match is empty or ends in a slash.
  let matches = [''];
  for (const [index, segment] of segments.entries()) {
    const isLast = index === segments.length - 1;
    const separator = isLast ? '' : '/';
    if (segment === '**' && options.globstar && !isLast) matches = matches.flatMap(listDirectoryTree);
    else
      matches = matches.flatMap((directory) =>
        listMatchingNames(directory, segment).map((name) => directory + name + separator),
      );
    if (matches.length > LIMITS.treeEntries)
      throw createLimitError(`a wildcard matches more than ${LIMITS.treeEntries} paths`);
  }
  return matches.filter((path) => {
    const requiresDirectory = path.endsWith('/');
    const kind = disk.getKind(resolveRealPath(path, requiresDirectory));
    return requiresDirectory ? kind === 'dir' : kind !== undefined;
  });
}
