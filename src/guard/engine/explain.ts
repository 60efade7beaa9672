import { getLocalConfigPath } from '../config/config.ts';
import { redactCredentials } from '../credentials/redact.ts';
import type { Analysis, AnalysisObserver } from '../model/analysis.ts';
import type { Call } from '../model/call.ts';
import type { Effect } from '../model/effect.ts';
import type { Finding } from '../model/verdict.ts';
import { getMostSevere } from '../model/verdict.ts';
import { simulateCall } from '../store/dry-run.ts';
import { getSnapshotExtent } from '../store/recording/intent.ts';
import { formatPlaceholders } from '../util/placeholders.ts';
import { truncateText } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { checkUnsavedPaths, getBackupRequirements, replaceLevel } from './checkpoint-policy.ts';

/** The JSON output of `guard.cjs --explain`. */
export interface Explanation {
  verdict: 'pass' | Finding['level'];
  findings: Finding[];
  invocations: { command: string; cwd: string; via: string[]; effects: Record<string, unknown>[] }[];
  /** The files that were read and the git queries that were run. */
  state: string[];
  /** The scope of the checkpoint that is taken if the call passes. */
  checkpoint: 'nothing' | 'files' | 'project';
  /** True if the call passes after a save, provided that everything it would destroy is the session's own work. */
  savedIfOwn: boolean;
}

const sanitizeText = (text: string): string =>
  truncateText(formatPlaceholders(redactCredentials(text.slice(0, 4000))), 300);

/**
 * Converts `effect` to redacted JSON. Omits the written text, which is arbitrary content and irrelevant to the verdict.
 */
function serializeEffect(effect: Effect): Record<string, unknown> {
  const effectWithoutText =
    effect.kind === 'write' || effect.kind === 'leave' ? { ...effect, text: undefined } : effect;
  return JSON.parse(
    JSON.stringify(effectWithoutText, (_, value) => (typeof value === 'string' ? sanitizeText(value) : value)),
  );
}

export function createExplainObserver(): AnalysisObserver & {
  buildExplanation(findings: Finding[], call?: Call, analysis?: Analysis): Explanation;
} {
  let workspace: Workspace | undefined;
  let invocations: Explanation['invocations'] = [];
  const fileReads = new Set<string>();
  return {
    onStart(initialWorkspace) {
      workspace = initialWorkspace;
      invocations = [];
      const recordRead = (file: string) => fileReads.add(`read ${file}`);
      // The workspace constructor has already read the config files, so they are recorded here.
      for (const file of [initialWorkspace.configFile, getLocalConfigPath(initialWorkspace.configFile)])
        if (initialWorkspace.disk.getKind(file)) recordRead(file);
      initialWorkspace.disk.observeReads(recordRead);
    },
    onInvocation(invocation, effect) {
      const command = sanitizeText(invocation.displayText);
      if (!effect || invocations.at(-1)?.command !== command) {
        invocations.push({
          command,
          cwd: formatPlaceholders(invocation.cwd),
          via: invocation.context.chain.map(sanitizeText),
          effects: [],
        });
      }
      if (effect) invocations.at(-1)?.effects.push(serializeEffect(effect));
    },
    buildExplanation(ruleFindings, call, analysis) {
      const backupRequirements = workspace && getBackupRequirements(ruleFindings, workspace);
      const currentWorkspace = analysis?.workspace?.withEmptyJournal();
      const canPass = call && analysis && currentWorkspace && backupRequirements?.every(({ mustBeOwn }) => !mustBeOwn);
      const missingCopyFindings = canPass
        ? checkUnsavedPaths(currentWorkspace, simulateCall(currentWorkspace, call, analysis), true)
        : [];
      const findings = backupRequirements
        ? [...ruleFindings, ...missingCopyFindings]
        : replaceLevel(ruleFindings, 'save', 'block');
      const isSavedIfOwnWork = backupRequirements?.some(({ mustBeOwn }) => mustBeOwn) ?? false;
      return {
        verdict: getMostSevere(findings)?.level ?? 'pass',
        findings,
        invocations,
        state: [...fileReads, ...new Set(workspace?.git.queryLog)].map(sanitizeText),
        checkpoint: call && analysis ? getSnapshotExtent(call, analysis) : 'nothing',
        savedIfOwn: isSavedIfOwnWork,
      };
    },
  };
}
