// Plans the edits outside the guard's directory and Claude Code's settings.

import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { CliError } from '../cli-error.ts';
import { readUtf8File } from '../files.ts';
import type { OriginalContainers } from '../guard/index.ts';
import { addHookEntries, isGuardEntry, MOD_DIR, removeHookEntries, restoreBlankFile } from '../guard/index.ts';
import { findHookFileError } from './agent-file.ts';
import { CODEX_GUARD_DIR, OTHER_AGENTS } from './agents.ts';
import type { FileEdit } from './apply.ts';
import type { InstallLocation } from './location.ts';
import type { Manifest } from './manifest.ts';
import { hashContent, readTextLeniently } from './manifest.ts';
import { renderMod } from './render.ts';

/**
 * Plans adding hook entries for `selectedIds` and removing those of all other agents. `before` goes into the manifest.
 */
export function planHookEntries(
  { root, scope }: InstallLocation,
  selectedIds: readonly string[],
  previousManifest: Manifest | undefined,
): { edits: FileEdit[]; before: Record<string, OriginalContainers> } {
  const before: Record<string, OriginalContainers> = {};
  const edits = OTHER_AGENTS.flatMap(({ id, name, file, hooks }): FileEdit[] => {
    const path = join(root, file);
    const isSelected = selectedIds.includes(id);
    if (!hooks || scope === 'user' || !(isSelected || isGuardEntry(readTextLeniently(path) ?? ''))) return [];
    const text = readUtf8File(path);
    const error = findHookFileError(text, hooks);
    if (error)
      throw new CliError(
        `${file}, ${error}.\n${name} cannot use such a file. Correct it and run this again. Nothing was written.`,
      );
    const originalState = previousManifest?.added.agents?.[id];
    if (!isSelected) {
      const remainingText = removeHookEntries(text ?? '', hooks, originalState);
      return remainingText === text
        ? []
        : [{ path, before: text, after: restoreBlankFile(remainingText, originalState) }];
    }
    const mergeResult = addHookEntries(text, hooks, originalState);
    before[id] = mergeResult.before;
    return [{ path, before: text, after: mergeResult.text }];
  });
  return { edits, before };
}

/** Plans writing `files` outside the guard's directory, and deleting each of `knownPaths` that is not in `files`. */
export function planAgentFiles(
  { root }: InstallLocation,
  files: Record<string, string>,
  knownPaths: readonly string[],
  previousManifest: Manifest | undefined,
): FileEdit[] {
  const symlinkPath = ['.codex', '.codex/hooks', CODEX_GUARD_DIR].find(
    (directory) => existsSync(join(root, directory)) && lstatSync(join(root, directory)).isSymbolicLink(),
  );
  if (symlinkPath && `${CODEX_GUARD_DIR}/run.sh` in files) {
    throw new CliError(
      `${symlinkPath} is a link, so Codex's model may be able to change a guard there, which runs outside its sandbox. Make it a directory and run this again. Nothing was written.`,
    );
  }
  return planGeneratedFiles(root, files, knownPaths, previousManifest?.agentFiles);
}

/** Plans writing the mod's `files` and deleting its other generated files. */
export const planMod = (
  { claudeDir }: InstallLocation,
  files: Record<string, string>,
  previousManifest?: Manifest,
): FileEdit[] =>
  planGeneratedFiles(join(claudeDir, MOD_DIR), files, Object.keys(renderMod()), previousManifest?.modFiles);

function planGeneratedFiles(
  root: string,
  files: Record<string, string>,
  knownPaths: readonly string[],
  recordedHashes: Record<string, string> = {},
): FileEdit[] {
  return [...new Set([...Object.keys(files), ...knownPaths, ...Object.keys(recordedHashes)])].map((name) => {
    const before = readTextLeniently(join(root, name));
    const wasEdited = Boolean(before?.trim()) && hashContent(before ?? '') !== recordedHashes[name];
    return { path: join(root, name), before, after: files[name], isGenerated: true, wasEdited };
  });
}
