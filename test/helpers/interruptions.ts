// Interrupts the in-process guard at its nth operation on the disk or in git.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { mockFsFunction } from './faults.ts';

const ALLOCATING_FUNCTIONS = ['mkdirSync', 'writeSync', 'writeFileSync', 'fsyncSync', 'symlinkSync'];
const OTHER_WRITING_FUNCTIONS = ['renameSync', 'unlinkSync', 'rmSync', 'rmdirSync', 'chmodSync'];
const WRITING_GIT_COMMANDS = ['update-ref', 'update-index', 'symbolic-ref', 'reflog', 'index-pack', 'unpack-objects'];

class KillError extends Error {}

/**
 * Runs `callback`, and fails its operations from `operationIndex` on. After a `kill`, none takes effect. On a `full-disk`,
 * those that allocate space fail. Returns the callback's result, which a kill discards, and the number of operations.
 */
export function runWithInterruption({ kind, operationIndex }, callback) {
  let operationCount = 0;
  const isInterrupted = () => operationCount++ >= operationIndex;
  const functionNames = kind === 'kill' ? [...ALLOCATING_FUNCTIONS, ...OTHER_WRITING_FUNCTIONS] : ALLOCATING_FUNCTIONS;
  const cleanups = functionNames.map((name) =>
    mockFsFunction(name, (original, ...args) => {
      if (!isInterrupted()) return original(...args);
      throw kind === 'kill' ? new KillError() : Object.assign(new Error('ENOSPC'), { code: 'ENOSPC', syscall: name });
    }),
  );
  const { spawnSync } = childProcess;
  childProcess.spawnSync = (program, args, options) => {
    const isAffected = kind === 'kill' || WRITING_GIT_COMMANDS.some((command) => args.includes(command));
    if (!isAffected || !isInterrupted()) return spawnSync(program, args, options);
    if (kind === 'kill') throw new KillError();
    return spawnSync('false', [], { encoding: options.encoding });
  };
  syncBuiltinESMExports();
  try {
    const result = callback();
    return { result: kind === 'kill' && operationCount > operationIndex ? undefined : result, operationCount };
  } catch (error) {
    if (error instanceof KillError || operationCount > operationIndex) return { operationCount };
    throw error;
  } finally {
    childProcess.spawnSync = spawnSync;
    for (const cleanup of cleanups) cleanup();
  }
}
