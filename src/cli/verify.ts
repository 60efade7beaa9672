import { intro, outro, spinner } from '@clack/prompts';
import type { Config } from '../guard/index.ts';
import { applyStyle, escapeControlCharacters, formatCount, formatList, getPackId } from '../guard/index.ts';
import type { InstallLocation, LocationOptions } from '../install/location.ts';
import { resolveLocation } from '../install/location.ts';
import { VERSION } from '../package.ts';
import type { Check, CheckSection } from '../verify/check.ts';
import { getLoweredRules, listUnenforcedCoreRules, NON_BLOCKING_LEVELS } from '../verify/levels.ts';
import type { VerifyOptions, VerifyReport } from '../verify/verify.ts';
import { verifyInstallation } from '../verify/verify.ts';
import { log, printJson } from './output.ts';

const MAX_PRINTED_FAILURES = 8;

const SECTION_ORDER: CheckSection[] = [
  'wiring',
  'files',
  'triggers',
  'undo',
  'mask',
  'drills',
  'agents',
  'live',
  'other hooks',
];

const hasNoFailures = (checks: readonly Check[]): boolean => !checks.some(({ status }) => status === 'fail');

function wrapItems(items: string[], width = Math.min(process.stdout.columns || 100, 100) - 8): string {
  const rows = [''];
  for (const item of items) {
    if (`${rows.at(-1)}${item}`.length > width) rows.push('');
    rows[rows.length - 1] += `${item}  `;
  }
  return rows.map((row) => row.trimEnd()).join('\n');
}

function formatSectionSummary(section: CheckSection, passedChecks: Check[], checkCount: number): string {
  if (section === 'drills')
    return `The entry blocks with a broken guard: ${passedChecks.map(({ id }) => id).join(', ')}`;
  if (section !== 'triggers') return passedChecks.map(({ message }) => escapeControlCharacters(message)).join('\n');
  const checksByPack = Map.groupBy(passedChecks, ({ id }) => getPackId(id));
  const packCounts = [...checksByPack].map(([packId, checks]) => `${packId} ${checks.length}`);
  return `${passedChecks.length} of ${checkCount} rules stopped their trigger and passed its safe example\n${applyStyle('dim', wrapItems(packCounts))}`;
}

const LEVEL_LABELS = { off: 'Off', warn: 'Only logged', save: 'Saved, then passed' };

/** Returns one line per lowered level, instead of one per skipped rule. */
function formatLoweredRules({ config }: VerifyReport): string[] {
  const rulesByLevel = config && getLoweredRules(config);
  return NON_BLOCKING_LEVELS.flatMap((level) =>
    rulesByLevel?.[level].length ? [`${LEVEL_LABELS[level]}: ${formatList(rulesByLevel[level], 12)}`] : [],
  );
}

function printReport(report: VerifyReport): void {
  for (const section of SECTION_ORDER) {
    const filterByStatus = (status: Check['status']) =>
      report.checks.filter((check) => check.section === section && check.status === status);
    const passedChecks = filterByStatus('pass');
    const failedChecks = filterByStatus('fail');
    const skippedChecks = filterByStatus('skip');
    const formatWithFix = ({ message, fix }: Check) =>
      `${escapeControlCharacters(message)}\n${applyStyle('dim', `Fix: ${escapeControlCharacters(fix ?? '')}`)}`;
    if (passedChecks.length > 0)
      log.success(formatSectionSummary(section, passedChecks, passedChecks.length + failedChecks.length));
    const skippedMessage = `Not tried: ${formatList(skippedChecks.map(({ message }) => message))}`;
    if (skippedChecks.length > 0)
      log.info(section === 'triggers' ? formatLoweredRules(report).join('\n') : skippedMessage);
    for (const check of filterByStatus('warn')) log.warn(formatWithFix(check));
    for (const check of failedChecks.slice(0, MAX_PRINTED_FAILURES)) log.error(formatWithFix(check));
    if (failedChecks.length > MAX_PRINTED_FAILURES)
      log.error(`… and ${failedChecks.length - MAX_PRINTED_FAILURES} more. --json lists them all.`);
  }
}

/** Runs the self-test with a progress spinner and prints the report. */
async function verifyWithProgress(location: InstallLocation, options: VerifyOptions): Promise<VerifyReport> {
  const progress = process.stdout.isTTY ? spinner({ onCancel: () => process.exit(130) }) : undefined;
  progress?.start('Checking the hook configuration');
  let report: VerifyReport;
  try {
    report = await verifyInstallation(location, { ...options, onProgress: (text) => progress?.message(text) });
  } finally {
    progress?.stop('Self-test');
  }
  printReport(report);
  const failureCount = report.checks.filter(({ status }) => status === 'fail').length;
  const advice = options.strict ? ' under --strict.' : '. Do not rely on the guard until that is fixed.';
  if (failureCount > 0) outro(applyStyle('red', `${formatCount(failureCount, 'check')} failed${advice}`));
  return report;
}

/** Runs the self-test, prints the report, and returns true if no check failed. */
export const runSelfTest = async (location: InstallLocation, options: VerifyOptions): Promise<boolean> =>
  hasNoFailures((await verifyWithProgress(location, options)).checks);

/** Formats the final line of `verify`, which names the rules and features that `config` disables. */
function formatConclusion(config: Config): string {
  const unenforcedRules = listUnenforcedCoreRules(config);
  const { off: disabledRules, warn: warningRules } = getLoweredRules(config);
  const undoWarning = config.checkpoints.enabled ? '' : '\n   Checkpoints are off, so nothing can be undone.';
  if (unenforcedRules.length > 0)
    return applyStyle('yellow', `The guard runs, but lets through: ${formatList(unenforcedRules, 4)}.${undoWarning}`);
  const exceptions =
    disabledRules.length + warningRules.length > 0
      ? `, except for ${formatList([...disabledRules, ...warningRules], 2)}`
      : '';
  return applyStyle(undoWarning ? 'yellow' : 'green', `The guard blocks${exceptions}.${undoWarning}`);
}

export async function runVerifyCommand(options: LocationOptions & VerifyOptions & { json?: boolean }): Promise<void> {
  const location = resolveLocation(options);
  if (!options.json) intro(`haltline ${VERSION} verify`);
  const runChecks = options.json ? verifyInstallation : verifyWithProgress;
  const { checks, config, checkpoints } = await runChecks(location, options);
  const isSuccess = hasNoFailures(checks);
  if (options.json) {
    printJson({
      ok: isSuccess,
      version: VERSION,
      scope: location.scope,
      strict: options.strict === true,
      levels: config ? getLoweredRules(config) : null,
      checkpoints: config ? { enabled: config.checkpoints.enabled, ...checkpoints } : null,
      checks,
    });
  } else if (isSuccess && config) outro(formatConclusion(config));
  process.exitCode = isSuccess ? 0 : 1;
}
