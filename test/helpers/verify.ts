import { resolveLocation } from '../../src/install/location.ts';
import { verifyInstallation } from '../../src/verify/verify.ts';
import { replaceProcessEnv, runCliInProcess } from './in-process.ts';

function groupChecksByStatus(report) {
  const filterByStatus = (status) => report.checks.filter((check) => check.status === status);
  return { ...report, failed: filterByStatus('fail'), warned: filterByStatus('warn'), passed: filterByStatus('pass') };
}

/**
 * Runs the packed CLI's verify and groups the checks by status. Takes seconds, since verify starts the hook many times.
 */
export function runPackedVerify(fixture, flags = [], options) {
  const { status, stdout } = fixture.runCli(['verify', '--json', ...flags], options);
  return { ...groupChecksByStatus(JSON.parse(stdout)), status };
}

/** Like `runPackedVerify`, but from source and in this process. */
export async function runVerifyInProcess(fixture, flags = []) {
  const { status, stdout } = await runCliInProcess(fixture, ['verify', '--json', ...flags]);
  return { ...groupChecksByStatus(JSON.parse(stdout)), status };
}

/**
 * Runs the static checks of verify in this process, and only those dynamic checks that are listed in `dynamicChecks`.
 */
export async function runPartialVerify(fixture, { dynamicChecks = [], cwd = '.', ...options } = {}) {
  const originalEnv = { ...process.env };
  replaceProcessEnv(fixture.env);
  try {
    return groupChecksByStatus(
      await verifyInstallation(resolveLocation({ dir: fixture.path(cwd) }), options, dynamicChecks),
    );
  } finally {
    replaceProcessEnv(originalEnv);
  }
}

export const getCheckIds = (checks) => checks.map(({ id }) => id);
