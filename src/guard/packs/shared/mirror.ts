import type { Invocation } from '../../model/invocation.ts';
import { joinPath } from '../../util/paths.ts';

/**
 * Returns the paths that mirroring deletes: those in `targetDirectory` that are not in `sourceDirectory`. If
 * `sourceDirectory` is undefined, returns all entries that are not excluded.
 */
export function listExtraneousPaths(
  invocation: Invocation,
  sourceDirectory: string | undefined,
  targetDirectory: string,
  isExcluded: (path: string) => boolean,
  relativePrefix = '',
): string[] {
  const { disk } = invocation.workspace;
  return disk.listDirectory(targetDirectory).flatMap((name) => {
    const [sourcePath, targetPath] = [
      sourceDirectory && joinPath(sourceDirectory, name),
      joinPath(targetDirectory, name),
    ];
    if (isExcluded(relativePrefix + name)) return [];
    if (!sourcePath || !disk.getKind(sourcePath)) return [targetPath];
    return disk.getKind(targetPath) === 'dir'
      ? listExtraneousPaths(invocation, sourcePath, targetPath, isExcluded, `${relativePrefix}${name}/`)
      : [];
  });
}
