import { existsSync } from 'node:fs';
import { readUtf8File } from '../files.ts';
import {
  findStalePinFiles,
  getPinDirectory,
  getPinSettingsPath,
  planPinFiles,
  removePinDirectory,
  removePinEntries,
  toNativePath,
  writePinFiles,
} from '../guard/index.ts';
import type { FileEdit } from './apply.ts';
import type { InstallLocation } from './location.ts';
import { findSettingsError } from './settings-file.ts';
import { createBareWorkspace } from './workspace.ts';

const canBePinned = ({ scope, isInRepository }: InstallLocation): boolean => scope === 'project' && isInRepository;

/** True if the pin would be missing or stale after `edits`. */
export function isPinNeeded(location: InstallLocation, edits: readonly FileEdit[]): boolean {
  if (!canBePinned(location)) return false;
  const files = planPinFiles(createBareWorkspace(location));
  const isGuardChanged = edits.some(({ path, isGenerated }) => isGenerated || path === location.configPath);
  return isGuardChanged || typeof files === 'string' || findStalePinFiles(files).length > 0;
}

/** Pins the installed guard. Returns an error message if that is not possible. */
export function pinClone(location: InstallLocation): string | undefined {
  const workspace = createBareWorkspace(location);
  const files = planPinFiles(workspace);
  if (typeof files === 'string') return files;
  writePinFiles(workspace, files);
  return undefined;
}

/** Plans the removal of the pin's entries from the local settings. A file that contains nothing else is deleted. */
export function planUnpin(location: InstallLocation): FileEdit[] {
  if (!canBePinned(location)) return [];
  const path = toNativePath(getPinSettingsPath(createBareWorkspace(location)));
  const before = readUtf8File(path);
  if (!before?.trim() || findSettingsError(before)) return [];
  const after = removePinEntries(before);
  return after === before ? [] : [{ path, before, after }];
}

/** Returns the directory of the pinned copy of the guard, if it exists. */
export function findPinnedCopy(location: InstallLocation): string | undefined {
  const directory = canBePinned(location) && getPinDirectory(createBareWorkspace(location));
  return directory && existsSync(toNativePath(directory)) ? toNativePath(directory) : undefined;
}

export function removePinnedCopy(location: InstallLocation): void {
  if (canBePinned(location)) removePinDirectory(createBareWorkspace(location));
}
