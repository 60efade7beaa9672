import { test } from 'vitest';

/** .ci/run sets VITEST_THOROUGH for a second run, which includes the slow tests, all cases and more random inputs. */
export const isThorough = Boolean(process.env.VITEST_THOROUGH);

/**
 * Returns the number of random inputs to try. Seeds are fixed, so the quick run uses a prefix of the thorough run's
 * inputs.
 */
export const getRunCount = (thoroughRunCount) => (isThorough ? thoroughRunCount : Math.ceil(thoroughRunCount / 6));

/** Declares a test that runs only in the thorough run, because it spawns many processes. */
export const slowTest = test.runIf(isThorough);
