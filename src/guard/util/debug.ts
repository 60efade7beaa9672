// The debug log that HALTLINE_DEBUG enables. It is a file, because stdout and stderr are the hook's reply.
// Callers must never pass command text, command output, operands or environment values, which may contain credentials.

import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';

export interface DebugLogOptions {
  path: string;
  /** Applied to every string before it is written. */
  redact(text: string): string;
}

type DebugFields = Record<string, string | number | string[] | null | undefined>;

/** Error messages quote their input, such as a path or a regex, after one of these characters. */
const QUOTED_INPUT_PATTERN = /[:'"`/\\\n].*/s;
const STACK_FRAME_PATTERN = /(?<=^ +at ).*/gm;

let logOptions: DebugLogOptions | undefined;

/** Enables the log, or disables it if `options` is undefined. */
export function configureDebugLog(options: DebugLogOptions | undefined): void {
  logOptions = options;
}

/** Appends one JSON line. `getFields` is called only if the log is enabled. */
export function logDebug(type: string, getFields: () => DebugFields): void {
  if (!logOptions) return;
  const { path, redact } = logOptions;
  const entry = { time: new Date().toISOString(), pid: process.pid, type, ...getFields() };
  const line = JSON.stringify(entry, (_, value) => (typeof value === 'string' ? redact(value) : value));
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    appendFileSync(path, `${line}\n`, { mode: 0o600 });
  } catch {
    // An unwritable log must not change a verdict, and there is nowhere else to report it.
    logOptions = undefined;
  }
}

/** Returns the stack frames of `error`, without the message that precedes them. */
export function listStackFrames({ stack = '', message = '' }: Partial<Error>): string[] {
  const messageEnd = Math.max(stack.indexOf(message), 0) + message.length;
  return stack.slice(messageEnd).match(STACK_FRAME_PATTERN) ?? [];
}

/** Logs an unexpected exception with its stack. The message is cut off before any input that it quotes. */
export function logException(thrownValue: unknown): void {
  logDebug('exception', () => {
    const error: Partial<NodeJS.ErrnoException> = Object(thrownValue);
    const message = error.message?.replace(QUOTED_INPUT_PATTERN, '…');
    return { name: error.name, code: error.code, message, stack: listStackFrames(error) };
  });
}

/**
 * Runs `operation`, and logs any exception instead of throwing it. Only for a step whose failure must not affect the
 * hook's reply.
 */
export function catchAndLogExceptions<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    logException(error);
    return undefined;
  }
}
