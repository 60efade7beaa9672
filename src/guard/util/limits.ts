import { Script } from 'node:vm';
import { createGuardError } from './guard-error.ts';
import { getErrorCode } from './system.ts';

export const MB = 1024 * 1024;

/** Documented in docs/configuration.md. */
export const LIMITS = {
  eventBytes: 16 * MB,
  commandChars: 4 * MB,
  /** The maximum length of one variable or word. */
  valueChars: 8 * MB,
  /** The maximum number of bytes read from one file for a verdict. */
  fileBytes: 4 * MB,
  /** A longer source file is not analyzed. */
  codeFileChars: 64 * 1024,
  /** The maximum output of one git command, which limits the size of a push. */
  pushBytes: 128 * MB,
  /** The maximum number of words from one expansion. */
  words: 100_000,
  /** The maximum number of commands in one call. */
  commands: 100_000,
  /** The maximum nesting depth of commands. */
  nesting: 100,
  /** The maximum call depth of scripts and functions. */
  scriptDepth: 32,
  /** The maximum number of paths under a deletion or matched by a glob. */
  treeEntries: 300_000,
  storedFileBytes: 100 * MB,
  storedFiles: 30_000,
  /**
   * The maximum number of `storedFiles` that are ignored and not irreplaceable. Each adds time to every snapshot, even
   * if unchanged.
   */
  lowPriorityFiles: 10_000,
  /** The fraction of the store's size limit that remains in use after garbage collection. */
  usageRatioAfterGc: 0.9,
  /** The store leaves at least this much disk space free. */
  freeDiskBytes: 1024 * MB,
  /** The timeout of the snapshot before a call. */
  checkpointMs: 2000,
  /** The timeout for copying the files that a call names. */
  saveMs: 4000,
  /** The minimum timeout of a git command during a snapshot, even if the snapshot's deadline is closer. */
  minGitMs: 500,
  /** The timeout of each other git command that the store runs. */
  storeGitMs: 2000,
  /** The timeout for acquiring the store's lock. */
  lockMs: 6000,
  /** The total timeout of one hook's database dumps. */
  dumpMs: 10_000,
  /** The maximum uncompressed size of one dump. */
  dumpBytes: 250 * MB,
  /** A restore is many times slower than its dump, and one that always timed out could never recover the data. */
  restoreMs: 3_600_000,
  /** The timeout of the history and undo commands. */
  commandMs: 120_000,
  parseMs: 2000,
  gitMs: 8000,
  /** The timeout of one evaluation. Shorter than the hook entry's timeout, which older clients treat as a pass. */
  deadlineMs: 15_000,
};

export const createLimitError = (cause: string): Error =>
  createGuardError({
    rule: 'guard/limit',
    reason: `This call cannot be evaluated: ${cause}.`,
    instead: 'split the work into smaller commands; `wc -c FILE` shows how large an input is.',
  });

/**
 * Runs `callback` synchronously, and throws `createTimeoutError()` after `timeoutMs`. Only a vm timeout can interrupt
 * synchronous code.
 */
export function runWithTimeout<T>(timeoutMs: number, callback: () => T, createTimeoutError: () => Error): T {
  const key = Symbol.for('haltline.callback');
  Reflect.set(globalThis, key, callback);
  try {
    return new Script('globalThis[Symbol.for("haltline.callback")]()').runInThisContext({ timeout: timeoutMs });
  } catch (error) {
    throw getErrorCode(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? createTimeoutError() : error;
  }
}
