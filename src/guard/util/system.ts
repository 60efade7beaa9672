import { listStackFrames, logDebug } from './debug.ts';

/** Matches an errno name such as ENOENT or E2BIG, but not one of Node's own codes such as ERR_INVALID_ARG_TYPE. */
const ERRNO_CODE_PATTERN = /^E[A-Z0-9]+$/;

/** Avoids `performance.now()`, whose module is slow to load. */
export const getMonotonicTimeMs = (): number => process.uptime() * 1000;

export const getElapsedMs = (startTimeMs: number): number => Math.round(getMonotonicTimeMs() - startTimeMs);

export const getErrorCode = (error: unknown): string | undefined =>
  (error as NodeJS.ErrnoException | null | undefined)?.code;

/** True if `error` reports a failed system call. One with no errno name, as some on Windows, still has `syscall`. */
export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  const { code, syscall }: Partial<NodeJS.ErrnoException> = Object(error);
  return typeof code === 'string' && (ERRNO_CODE_PATTERN.test(code) || syscall !== undefined);
}

export const isSyntaxError = (error: unknown): boolean => error instanceof SyntaxError;

/** Node rejects such a path with a TypeError before any system call. No file can have it. */
export const hasNulByte = (path: string): boolean => path.includes('\0');

/** Returns the result of `operation`, or undefined if it throws an error that `isExpected` accepts. */
export function ignoreErrors<T>(isExpected: (error: unknown) => boolean, operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (!isExpected(error)) throw error;
    return undefined;
  }
}

/** Returns the result of `operation`, or undefined if a system call in it fails. Any other exception propagates. */
export function ignoreSystemErrors<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (!isSystemError(error)) throw error;
    // The path is omitted, because it may come from the command text.
    logDebug('system-error', () => ({ code: error.code, syscall: error.syscall, stack: listStackFrames(error) }));
    return undefined;
  }
}
