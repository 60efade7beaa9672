/** The reason why a call cannot be evaluated. The call is then blocked, regardless of the config. */
export interface GuardError {
  rule: `guard/${string}`;
  reason: string;
  instead: string;
}

/**
 * Wraps `guardError` in a throwable Error. Each bundle of the guard may have its own copy of this module, so the error
 * is identified by a property and not by `instanceof`.
 */
export function createGuardError(guardError: GuardError): Error {
  return Object.assign(new Error(guardError.reason), { guardError });
}

/** Returns the GuardError that `error` wraps, or undefined for any other error. */
export function getGuardError(error: unknown): GuardError | undefined {
  return (error as { guardError?: GuardError } | null)?.guardError;
}

export const isGuardError = (error: unknown): boolean => getGuardError(error) !== undefined;

export const createSyntaxError = (cause: string): Error =>
  createGuardError({
    rule: 'guard/unparseable',
    reason: `The command does not parse (${cause}), so it cannot be evaluated.`,
    instead: 'correct the quoting and brackets. `bash -n FILE` checks a script without running it.',
  });

export const createInvalidEventError = (cause: string): Error =>
  createGuardError({
    rule: 'guard/bad-event',
    reason: `The hook's input cannot be evaluated: ${cause}.`,
    instead: 'try the call again. If every call fails like this, ask the user to run `haltline verify`.',
  });

/**
 * Runs `callback`. If `shouldIgnore` is true, a `guard/unparseable` error yields undefined instead of blocking the
 * call.
 */
export function ignoreSyntaxErrorsIf<T>(shouldIgnore: boolean | undefined, callback: () => T): T | undefined {
  try {
    return callback();
  } catch (error) {
    if (shouldIgnore && getGuardError(error)?.rule === 'guard/unparseable') return undefined;
    throw error;
  }
}
