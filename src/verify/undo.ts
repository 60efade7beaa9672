// Checks that a loss can be undone, and measures the cost of checkpoints. Writes only to the sandbox's store.

import { randomBytes } from 'node:crypto';
import { accessSync, constants, existsSync, readFileSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Config, Workspace } from '../guard/index.ts';
import {
  claudeAdapter,
  describeSkippedPaths,
  findAllCheckpoints,
  findProjectCheckpoints,
  formatCount,
  GUARD_DIR,
  getStateDirectory,
  ignoreSystemErrors,
  LIMITS,
  parseExample,
  removeFile,
  simulateCheckpoint,
} from '../guard/index.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';
import { createEventJson, runHook, summarizeHookResult } from './hook.ts';
import type { Sandbox } from './sandbox.ts';
import { getLauncherCommand } from './sandbox.ts';

const { pass, warn, fail, skip } = createCheckFactories('undo');

export interface DatabaseReport {
  name: string;
  saved: boolean;
  /** The size of one backup in the store. `milliseconds` is the time to take it. */
  bytes?: number;
  milliseconds?: number;
  /** Why the database is not saved. */
  reason?: string;
}

export interface CheckpointReport {
  /** The store's directory. `storeBytes` is its total size, and `ownBytes` is this project's share. */
  store: string;
  storeBytes: number;
  ownBytes: number;
  /** The number of files that a first checkpoint would copy. Later checkpoints copy only changed files. */
  unsavedFiles: number;
  unsavedBytes: number;
  /** The duration of a checkpoint when nothing has changed, excluding the guard's startup. */
  milliseconds: number;
  databases?: DatabaseReport[];
}

export const formatByteSize = (bytes: number): string =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;

const findExistingAncestor = (path: string): string => (existsSync(path) ? path : findExistingAncestor(dirname(path)));

function hasFreeSpace(directory: string): boolean {
  const { bavail, bsize } = statfsSync(directory);
  return bavail * bsize > LIMITS.freeDiskBytes;
}

const UNKNOWN_PROGRAM = 'regenerate-everything';

/**
 * Simulates an unknown program that deletes one file and overwrites another, then checks that `run.sh undo` restores
 * both.
 */
export async function checkRoundTrip(command: string, sandbox: Sandbox, repairAdvice: string): Promise<Check> {
  const id = 'round-trip';
  if (!hasFreeSpace(sandbox.home)) return skip(id, 'undo, since the temp directory has less than 1 GB free');
  const [removedPath, overwrittenPath] = [join(sandbox.cwd, 'drafts/sketch.bin'), join(sandbox.cwd, 'src/app.js')];
  const originalFiles = [removedPath, overwrittenPath].map((path) => ({ path, bytes: randomBytes(4096) }));
  for (const { path, bytes } of originalFiles) writeFileSync(path, bytes);
  // The 0.2.0 guard has no hook for the end of a call.
  const hasEndHook = existsSync(join(sandbox.claudeDir, GUARD_DIR, 'after.sh'));
  const startResult = await runHook(command, createEventJson(UNKNOWN_PROGRAM, sandbox.cwd), sandbox);
  if (startResult.status !== 0)
    return fail(id, `The call before the loss did not pass (${summarizeHookResult(startResult)}).`, repairAdvice);
  removeFile(removedPath);
  writeFileSync(overwrittenPath, 'wrecked\n');
  const endResult = await runHook(
    getLauncherCommand(sandbox, 'after.sh'),
    JSON.stringify(claudeAdapter.createPostCallEvent(parseExample(UNKNOWN_PROGRAM), sandbox.cwd)),
    sandbox,
  );
  if (hasEndHook && !endResult.stdout.includes('sketch.bin'))
    return fail(id, "The hook for the call's end did not report the loss.", repairAdvice);
  const undoResult = await runHook(`${getLauncherCommand(sandbox, 'run.sh')} undo --yes`, '', sandbox);
  const isRestored = originalFiles.every(({ path, bytes }) =>
    ignoreSystemErrors(() => readFileSync(path))?.equals(bytes),
  );
  return isRestored && undoResult.status === 0
    ? pass(id, 'undo brought back a removed and an overwritten file, byte for byte')
    : fail(
        id,
        `undo did not bring back the files that a call had destroyed (${summarizeHookResult(undoResult)}).`,
        repairAdvice,
      );
}

function findStoreWarning(
  store: string,
  unsavedBytes: number,
  { megabytes }: Config['checkpoints'],
): Check | undefined {
  const directory = findExistingAncestor(store);
  const relocationAdvice = 'or set XDG_STATE_HOME to another directory.';
  const isWritable = ignoreSystemErrors(() => accessSync(`${directory}/.`, constants.W_OK | constants.X_OK) ?? true);
  if (!isWritable)
    return warn(
      'store',
      `No checkpoint can be stored, since ${directory} is not a writable directory.`,
      `Make it one, ${relocationAdvice}`,
    );
  if (!hasFreeSpace(directory))
    return warn(
      'store',
      `Only the files that a call names are stored while ${directory} has less than 1 GB free.`,
      `Free some space, ${relocationAdvice}`,
    );
  return unsavedBytes > megabytes * 2 ** 20
    ? warn('store', `The unsaved files do not fit in the store's ${megabytes} MB.`, 'Raise checkpoints.megabytes.')
    : undefined;
}

/** Measures two dry-run checkpoints of the real working tree. Neither is stored. */
export function checkCheckpointCost(workspace: Workspace): { checks: Check[]; checkpoints: CheckpointReport } {
  const {
    fileCount: unsavedFiles,
    bytes: unsavedBytes,
    skippedPaths,
    durationMs: milliseconds,
  } = simulateCheckpoint(workspace);
  const store = getStateDirectory(workspace.env);
  const storeBytes = findAllCheckpoints(workspace.env).bytes;
  const ownBytes = findProjectCheckpoints(workspace).bytes;
  const checks = [
    pass(
      'cost',
      `A checkpoint here takes ${milliseconds} ms, and covers ${formatCount(unsavedFiles, 'unsaved file')} (${formatByteSize(unsavedBytes)})`,
    ),
    findStoreWarning(store, unsavedBytes, workspace.config.checkpoints) ??
      pass(
        'store',
        `The store holds ${formatByteSize(storeBytes)}, ${formatByteSize(ownBytes)} of it for this project: ${store}`,
      ),
  ];
  if (skippedPaths.length > 0) {
    const advice = 'Keep a backup of what matters there. Have git ignore the rest, and list it in paths.disposable.';
    checks.push(
      warn('left-out', `A first checkpoint would leave out ${describeSkippedPaths(workspace, skippedPaths)}.`, advice),
    );
  }
  return {
    checks: checks.map(markPersonal),
    checkpoints: { store, storeBytes, ownBytes, unsavedFiles, unsavedBytes, milliseconds },
  };
}
