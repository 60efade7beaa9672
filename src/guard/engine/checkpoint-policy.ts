// Applies the checkpoint policy to a call's findings: takes a checkpoint, turns a stop into a save, or turns a repeated
// stop into a confirmation prompt.

import { getRuleLevel } from '../config/config.ts';
import type { Level } from '../config/schema.ts';
import { getPackId } from '../config/schema.ts';
import { redactCredentials } from '../credentials/redact.ts';
import { createPathExemption } from '../impact/path-classification.ts';
import type { Analysis } from '../model/analysis.ts';
import type { Call } from '../model/call.ts';
import { getAddressKey } from '../model/database-address.ts';
import type { Finding, Impact, PolicyResult } from '../model/verdict.ts';
import { createImpact, getMostSevere } from '../model/verdict.ts';
import { formatBackupOperands } from '../rules/advice.ts';
import { takeDumpsBeforeCall } from '../store/databases/before-call.ts';
import { withMaintainedTimeline } from '../store/maintenance.ts';
import type { BackupRequirement } from '../store/recording/backup.ts';
import type { CheckpointRequest, CheckpointResult } from '../store/recording/call-start.ts';
import { recordCallStart } from '../store/recording/call-start.ts';
import { getSnapshotExtent, listDestroyedTargets } from '../store/recording/intent.ts';
import { markFirstReport, recordStop } from '../store/session-state.ts';
import { describeWriteError } from '../store/timeline/open.ts';
import type { SkippedPaths } from '../store/timeline/skipped-paths.ts';
import { groupSkippedPaths } from '../store/timeline/skipped-paths.ts';
import { logException } from '../util/debug.ts';
import { joinMessages } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import {
  canRestoreDatabase,
  checkDatabaseRestore,
  DATABASE_RESTORE_RULE,
  formatDumpFailureMessages,
} from './databases.ts';
import {
  describeSkippedPaths,
  formatExplainHint,
  formatIncompleteCheckpointMessage,
  formatSavedMessage,
} from './messages.ts';
import type { Parts } from './parts.ts';

interface PolicyContext {
  /** The current state of the filesystem. `analysis.workspace` holds the simulated state after the call. */
  workspace: Workspace;
  call: Call;
  analysis: Analysis;
  parts: Parts;
}

const NO_COPY_RULE = 'files/no-copy';

/** The rule ids that are raised here rather than in rules/, because they depend on the store's contents. */
const STORE_DEPENDENT_RULES = [NO_COPY_RULE, DATABASE_RESTORE_RULE];

const BLOCKING_LEVELS: readonly Level[] = ['save', 'ask', 'block'];

/** Findings from these packs protect the guard itself and never become confirmation prompts. */
const UNCONFIRMABLE_PACKS = ['guard', 'self'];

const isBlocking = ({ level }: Finding): boolean => BLOCKING_LEVELS.includes(level);

const canBeSaved = (impact: Impact | undefined): impact is Impact => impact?.savable === true && impact.complete;

/** Returns what a checkpoint must contain for the call to pass, or undefined if no checkpoint is sufficient. */
export function getBackupRequirements(
  findings: readonly Finding[],
  { config }: Workspace,
): BackupRequirement[] | undefined {
  const requirements: BackupRequirement[] = [];
  for (const { stakes: impact, level } of findings.filter(isBlocking)) {
    const mustBeOwn = level !== 'save';
    if (!canBeSaved(impact) || !config.checkpoints.enabled) return undefined;
    // The strict preset makes no exception for own work.
    if (mustBeOwn && config.preset === 'strict') return undefined;
    requirements.push({ impact, mustBeOwn });
  }
  return requirements;
}

export const replaceLevel = (findings: Finding[], oldLevel: Level, newLevel: Level): Finding[] =>
  findings.map((finding) => (finding.level === oldLevel ? { ...finding, level: newLevel } : finding));

/** The result of a checkpoint, with the error code if the store could not be written. */
type SaveAttempt =
  (CheckpointResult & { writeError?: string }) | { outcome: 'skipped' } | { outcome: 'failed'; error: string };

function trySaveCheckpoint(
  { workspace, call, analysis, parts }: PolicyContext,
  options: Pick<CheckpointRequest, 'requirements' | 'canLoseUnsavedFiles'>,
): SaveAttempt {
  if (getSnapshotExtent(call, analysis) === 'nothing') return { outcome: 'skipped' };
  try {
    const request = { ...options, call, analysis, canRestoreDatabase: canRestoreDatabase(workspace, call, analysis) };
    return withMaintainedTimeline(workspace, parts.state, (timeline) => {
      const dumpRequests = takeDumpsBeforeCall(workspace, timeline, call, analysis, parts.state);
      return { ...recordCallStart(workspace, timeline, { ...request, dumpRequests }), writeError: timeline.writeError };
    });
  } catch (error) {
    logException(error);
    return { outcome: 'failed', error: `the guard failed while saving (${String(error).split('\n', 1)[0]})` };
  }
}

function describeSaveFailure(workspace: Workspace, skippedPaths: SkippedPaths, writeError: string | undefined): string {
  if (writeError) return describeWriteError(workspace.env, writeError);
  return `it skipped ${describeSkippedPaths(workspace, skippedPaths)}`;
}

/** Returns a `files/no-copy` finding for `unsavedPaths`, or none if there are no such paths or the rule is off. */
export function checkUnsavedPaths(workspace: Workspace, unsavedPaths: SkippedPaths, canAsk: boolean): Finding[] {
  const paths = unsavedPaths.flatMap((group) => group.paths);
  const configuredLevel = getRuleLevel(workspace.config, NO_COPY_RULE);
  const [firstPath] = paths;
  if (firstPath === undefined || configuredLevel === 'off') return [];
  const level = configuredLevel === 'save' || (configuredLevel === 'ask' && !canAsk) ? 'block' : configuredLevel;
  return [
    {
      rule: NO_COPY_RULE,
      level,
      reason: `This would destroy the only copy of work that cannot be saved first: ${describeSkippedPaths(workspace, unsavedPaths)}.`,
      instead: `\`mv ${formatBackupOperands(workspace, firstPath)}\` frees the path and keeps the content.`,
      exemption: createPathExemption(workspace, paths),
    },
  ];
}

/**
 * Builds the result for a call that passes. Each skip reason is reported once per session, and again whenever a target
 * of the call was skipped.
 */
function createPassResult(
  workspace: Workspace,
  call: Call,
  initialFindings: Finding[],
  requirements: BackupRequirement[],
  saveResult: Extract<SaveAttempt, { outcome: 'recorded' }>,
): PolicyResult {
  const { callId, skippedPaths, hasSkippedTarget, unsavedFiles, unsavedDatabases, writeError } = saveResult;
  const newSkipReasons = skippedPaths.filter(({ reason }) =>
    markFirstReport(workspace, call.session, writeError ?? reason),
  );
  const shouldWarn = newSkipReasons.length > 0 || (hasSkippedTarget && skippedPaths.length > 0);
  const incompleteWarning = shouldWarn
    ? formatIncompleteCheckpointMessage(describeSaveFailure(workspace, skippedPaths, writeError))
    : '';
  const savedMessage = saveResult.hasSavedWork ? formatSavedMessage(workspace, requirements, callId) : '';
  const shouldNotifyUser = saveResult.isUnconfirmed || requirements.some(({ mustBeOwn }) => !mustBeOwn);
  const dumpWarnings = formatDumpFailureMessages(workspace, call, unsavedDatabases);
  return {
    findings: [
      ...initialFindings.filter((finding) => !isBlocking(finding)),
      ...checkUnsavedPaths(workspace, unsavedFiles, call.canAsk),
    ],
    note: joinMessages(savedMessage, incompleteWarning, ...dumpWarnings),
    userMessage: joinMessages(shouldNotifyUser ? savedMessage : '', incompleteWarning, ...dumpWarnings),
  };
}

/** Takes a checkpoint before a confirmation prompt, and returns a message that says what undo can restore. */
function saveBeforeConfirmation(context: PolicyContext, findings: Finding[]): string {
  const impacts = findings.map(({ stakes: impact, server }) =>
    server ? createImpact({ databases: [server] }) : impact,
  );
  const saveWithRequirements = (requirements: BackupRequirement[]) =>
    trySaveCheckpoint(context, { requirements, canLoseUnsavedFiles: true });
  let requirements: BackupRequirement[] = impacts.flatMap((impact) =>
    canBeSaved(impact) ? [{ impact, mustBeOwn: false }] : [],
  );
  let saveResult = saveWithRequirements(requirements);
  // If a database dump fails, the files can still be saved.
  if (saveResult.outcome === 'database-not-saved') {
    requirements = requirements.filter(({ impact }) => !impact.databases);
    saveResult = saveWithRequirements(requirements);
  }
  // If the requirements cannot be met, save as much as possible.
  if (saveResult.outcome === 'not-saved') saveWithRequirements([]);
  if (saveResult.outcome !== 'recorded' || !saveResult.hasSavedWork) return 'Do not count on undo for this.';
  const isFullySaved = requirements.length === findings.length && saveResult.unsavedFiles.length === 0;
  return (
    formatSavedMessage(context.workspace, requirements, saveResult.callId) +
    (isFullySaved ? '' : '\nThe rest cannot be undone.')
  );
}

/** Returns keys for the data that the blocking findings protect, independent of how the command is written. */
function getLossKeys({ violations }: Analysis, findings: readonly Finding[]): string[] {
  const blockingFindings = findings.filter(isBlocking);
  const violationKeys = violations
    .filter(({ rule }) => blockingFindings.some((finding) => finding.rule === rule))
    .flatMap(({ rule, consequence, impact }) => {
      if (!impact) return [`${rule} ${consequence}`];
      if (impact.databases) return impact.databases.map(getAddressKey);
      return [...impact.files, ...[...impact.commits, ...impact.stashes].map(({ id, label }) => id ?? label)];
    });
  return [
    ...violationKeys,
    ...blockingFindings.filter(({ rule }) => STORE_DEPENDENT_RULES.includes(rule)).map(({ reason }) => reason),
  ];
}

/**
 * Builds the result for a blocked call. It becomes a confirmation prompt if the same losses were blocked in the turn
 * that the user just answered.
 */
function createStopResult(context: PolicyContext, initialFindings: Finding[]): PolicyResult {
  const { workspace, call, analysis } = context;
  const findings = replaceLevel(initialFindings, 'save', 'block');
  const primaryFinding = getMostSevere(findings);
  const canConfirm =
    call.canAsk &&
    workspace.config.preset !== 'strict' &&
    !findings.some(({ rule }) => UNCONFIRMABLE_PACKS.includes(getPackId(rule)));
  const repeatStatus =
    canConfirm && primaryFinding?.level === 'block'
      ? recordStop(workspace.env, call.session, getLossKeys(analysis, findings))
      : 'never';
  if (primaryFinding?.level === 'ask' || repeatStatus === 'ask') {
    const confirmationFindings = replaceLevel(findings, 'block', 'ask');
    return {
      findings: confirmationFindings,
      note: saveBeforeConfirmation(context, confirmationFindings.filter(isBlocking)),
    };
  }
  const [action] = call.actions;
  // If the config already allows the call and only the save failed, `explain` has no config change to suggest.
  const isAllowed = getMostSevere(initialFindings)?.level === 'save';
  const canBeAllowed = primaryFinding?.exemption !== undefined && action?.kind === 'shell' && !isAllowed;
  const userMessage = canBeAllowed
    ? formatExplainHint(workspace, primaryFinding.rule, redactCredentials(call.subject.slice(0, 1000)), action.dialect)
    : undefined;
  return { findings, canRetry: repeatStatus === 'later', userMessage };
}

/** Builds the result after an internal error during the save. Every target of the call is treated as unsaved. */
function createFailureResult(context: PolicyContext, initialFindings: Finding[], error: string): PolicyResult {
  const { workspace, call, analysis } = context;
  const unsavedPaths = groupSkippedPaths(
    listDestroyedTargets(workspace, analysis).map((path) => ({ path, reason: 'failed' })),
  );
  const findings = [
    ...appendSaveFailure(error, initialFindings),
    ...checkUnsavedPaths(workspace, unsavedPaths, call.canAsk),
  ];
  if (findings.some(isBlocking)) return createStopResult(context, findings);
  return {
    findings,
    note: formatIncompleteCheckpointMessage(error),
    userMessage: formatIncompleteCheckpointMessage(error),
  };
}

const appendSaveFailure = (failureReason: string, findings: readonly Finding[]): Finding[] =>
  findings.map((finding) =>
    finding.stakes ? { ...finding, reason: `${finding.reason} It could not be saved: ${failureReason}.` } : finding,
  );

/** Takes the checkpoint for a call that may pass. The result can turn a stop into a save, or a pass into a stop. */
export function applyCheckpointPolicy(
  call: Call,
  analysis: Analysis,
  ruleFindings: Finding[],
  parts: Parts,
): PolicyResult {
  if (!analysis.workspace) return { findings: ruleFindings };
  const workspace = analysis.workspace.withEmptyJournal();
  const context = { workspace, call, analysis, parts };
  const initialFindings = [...ruleFindings, ...checkDatabaseRestore(workspace, call, analysis)];
  const stopWithFindings = (findings: Finding[]) => createStopResult(context, findings);
  const requirements = getBackupRequirements(initialFindings, workspace);
  const isUnsavable = requirements === undefined;
  if (isUnsavable) return stopWithFindings(initialFindings);

  const canLoseUnsavedFiles = !BLOCKING_LEVELS.includes(getRuleLevel(workspace.config, NO_COPY_RULE));
  const saveResult = trySaveCheckpoint(context, { requirements, canLoseUnsavedFiles });
  switch (saveResult.outcome) {
    case 'recorded':
      return createPassResult(workspace, call, initialFindings, requirements, saveResult);
    case 'skipped':
      return requirements.length > 0 ? stopWithFindings(initialFindings) : { findings: initialFindings };
    case 'not-own':
      return stopWithFindings(initialFindings);
    case 'not-saved':
      return stopWithFindings(
        appendSaveFailure(
          describeSaveFailure(workspace, saveResult.skippedPaths, saveResult.writeError),
          initialFindings,
        ),
      );
    case 'database-not-saved':
      return stopWithFindings(appendSaveFailure(saveResult.unsavedDatabase.trouble.reason, initialFindings));
    case 'no-copy':
      return stopWithFindings([
        ...checkUnsavedPaths(workspace, saveResult.unsavedFiles, call.canAsk),
        ...initialFindings,
      ]);
    case 'failed':
      return createFailureResult(context, initialFindings, saveResult.error);
  }
}
