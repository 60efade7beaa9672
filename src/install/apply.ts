import { existsSync, lstatSync, readdirSync, rmdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CliError } from '../cli-error.ts';
import { readUtf8File } from '../files.ts';
import { removeFile, removeTemporaryFiles, replaceFile, resolveSymlinkTarget } from '../guard/index.ts';
import type { InstallLocation } from './location.ts';

export interface FileEdit {
  path: string;
  before: string | undefined;
  /** The new content. Undefined deletes the file. */
  after: string | undefined;
  isGenerated?: boolean;
  /** True for a generated file that was modified after `init` wrote it. */
  wasEdited?: boolean;
}

/**
 * Writes `edits` to disk and removes directories that become empty. No other installer code writes to the user's files.
 */
export function applyEdits(
  edits: readonly FileEdit[],
  { root, claudeDir, guardDir, settingsPath, configPath }: InstallLocation,
): void {
  // Claude Code also writes to the settings, and may have done so while a prompt was open.
  const staleEdit = edits.find(({ path, before, isGenerated }) => !isGenerated && readUtf8File(path) !== before);
  if (staleEdit)
    throw new CliError(`${staleEdit.path} has changed since it was read. Nothing was written; run this again.`);
  const guardFiles = existsSync(guardDir) ? readdirSync(guardDir).map((name) => join(guardDir, name)) : [];
  for (const path of [settingsPath, configPath, ...guardFiles, ...edits.map(({ path }) => path)])
    removeTemporaryFiles(resolveSymlinkTarget(path));
  for (const { path, after, isGenerated } of edits) {
    try {
      if (after === undefined) removeFile(isGenerated ? path : resolveSymlinkTarget(path));
      else replaceFile(path, after);
    } catch (error) {
      throw new CliError(
        `Cannot write ${path} (${(error as NodeJS.ErrnoException).code}). Correct that and run this again.`,
      );
    }
  }
  const listRemovableAncestors = (directory: string): string[] =>
    directory === root || directory === dirname(claudeDir) || directory === dirname(directory)
      ? []
      : [directory, ...listRemovableAncestors(dirname(directory))];
  for (const directory of edits.flatMap(({ path, after }) =>
    after === undefined ? listRemovableAncestors(dirname(path)) : [],
  )) {
    if (lstatSync(directory, { throwIfNoEntry: false })?.isDirectory() && readdirSync(directory).length === 0)
      rmdirSync(directory);
  }
}
