// Writes the planned files. Each is replaced atomically.

import * as fs from 'node:fs';
import { containsPath, getParentPath, isWindows, listPathAndAncestors, toNativePath } from '../../util/paths.ts';
import { ignoreSystemErrors, isSystemError } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { removeFile } from '../remove.ts';
import { EXECUTABLE_BIT, hasModeFromGit, isPresent, isSymlink, readStats } from '../snapshot/file-version.ts';
import { flushFile, writeContent } from '../timeline/blobs.ts';
import { readAllBytes } from './content.ts';
import { applySpelling } from './path-identity.ts';
import type { FileStep } from './plan-files.ts';
import type { StagingArea } from './staging-area.ts';

/** Returns false if the content that was written is not the planned one. */
function writeStagedFile(stagedPath: string, { target, content, present }: FileStep): boolean {
  if (!content) return false;
  if (isSymlink(target)) {
    fs.symlinkSync(readAllBytes(content.content), stagedPath);
    return true;
  }
  // Git records only the executable bit. The other bits are those of the present file, or else the umask's.
  const keepsPresentMode =
    isPresent(present) && !isSymlink(present) && ((present.mode ^ target.mode) & EXECUTABLE_BIT) === 0;
  const usesUmask = hasModeFromGit(target) && !keepsPresentMode;
  const defaultMode = target.mode & EXECUTABLE_BIT ? 0o777 : 0o666;
  const hash = writeContent(stagedPath, content.content, usesUmask ? defaultMode : 0o600);
  // A merged file exists nowhere else.
  if (!target.signature && !target.gitBlob) flushFile(stagedPath);
  if (!usesUmask) fs.chmodSync(stagedPath, (hasModeFromGit(target) ? present.mode : target.mode) & 0o7777);
  return hash === content.hash;
}

function createDirectories(directory: string, directoryModes: ReadonlyMap<string, number>): void {
  const missingDirectories = listPathAndAncestors(directory).filter((ancestor) => !readStats(ancestor));
  for (const missingDirectory of missingDirectories.reverse()) {
    const mode = directoryModes.get(missingDirectory);
    fs.mkdirSync(toNativePath(missingDirectory), { mode: mode === undefined ? undefined : 0o700 });
    // The owner must be able to put the files in.
    if (mode !== undefined) fs.chmodSync(toNativePath(missingDirectory), mode | 0o700);
  }
}

function removeEmptyDirectories(workspace: Workspace, path: string): void {
  for (const directory of listPathAndAncestors(getParentPath(path))) {
    const isInUse = containsPath(directory, workspace.cwd) || containsPath(directory, workspace.project);
    if (isInUse || !workspace.findWorkTreeRoot(directory)) return;
    ignoreSystemErrors(() => fs.rmdirSync(toNativePath(directory)));
    if (readStats(directory)) return;
  }
}

export interface ApplyContext {
  workspace: Workspace;
  stagingArea: StagingArea;
  directoryModes: ReadonlyMap<string, number>;
  /** Returns why the step must not be taken after all. It is called immediately before the file is replaced. */
  findLateObstacle(step: FileStep): string | undefined;
}

/** Stages all the files of a unit, and only then replaces any. */
function replaceUnit(steps: readonly FileStep[], context: ApplyContext): string | undefined {
  const directory = getParentPath(steps[0]?.path ?? '/');
  const writeSteps = steps.filter(({ target }) => isPresent(target));
  const findObstacle = () => steps.map(context.findLateObstacle).find(Boolean);
  const earlyObstacle = findObstacle();
  if (earlyObstacle) return earlyObstacle;
  if (writeSteps.length > 0) createDirectories(directory, context.directoryModes);
  const stagedFiles = writeSteps.map((step) => ({ step, stagedPath: context.stagingArea.createPath(directory) }));
  if (!stagedFiles.every(({ step, stagedPath }) => writeStagedFile(stagedPath, step))) return 'its copy is damaged';
  const lateObstacle = findObstacle();
  if (lateObstacle) return lateObstacle;
  for (const { path, target } of steps) if (!isPresent(target)) removeFile(toNativePath(path));
  for (const { step, stagedPath } of stagedFiles) fs.renameSync(stagedPath, toNativePath(step.path));
  return undefined;
}

/** Applies the steps of one file, or of one SQLite database. Returns why that failed. */
export function applyUnit(steps: readonly FileStep[], context: ApplyContext): string | undefined {
  const { workspace } = context;
  try {
    const obstacle = replaceUnit(steps, context);
    if (obstacle) return obstacle;
    for (const { path, target, changesSpelling } of steps) {
      if (!isPresent(target)) removeEmptyDirectories(workspace, path);
      else if (changesSpelling) applySpelling(path, workspace.findWorkTreeRoot(path) ?? getParentPath(path));
    }
    return undefined;
  } catch (error) {
    if (!isSystemError(error)) throw error;
    // A partial file must not keep a full disk full.
    context.stagingArea.clear();
    const mayBeOpen = isWindows() && (error.code === 'EPERM' || error.code === 'EBUSY');
    return `it cannot be written (${error.code})${mayBeOpen ? '. Close the program that has it open, and try again' : ''}`;
  }
}
