import type { Invocation } from '../model/invocation.ts';
import { getBaseName } from '../util/paths.ts';
import { expandGlob } from '../workspace/filesystem/glob.ts';

/**
 * True if `directories` contain a migration later than `target` (a number or a name). Migrating to `target` rolls those
 * back.
 */
export function hasLaterMigration(invocation: Invocation, directories: string[], target = ''): boolean {
  const fileNames = directories
    .flatMap((directory) =>
      expandGlob(invocation.workspace.disk, invocation.resolveLocalPath('.'), `${directory}/[0-9]*`),
    )
    .map(getBaseName);
  const targetNumber = Number.parseInt(fileNames.find((fileName) => fileName.includes(`_${target}.`)) ?? target, 10);
  return fileNames.some((fileName) => Number.parseInt(fileName, 10) > targetNumber);
}
