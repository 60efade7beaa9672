// Combines the findings for a call into one decision and its message.

import type { Analysis } from '../model/analysis.ts';
import type { Decision, Finding, PolicyResult } from '../model/verdict.ts';
import { getMostSevere } from '../model/verdict.ts';
import { escapeControlCharacters } from '../util/text.ts';
import type { Parts } from './parts.ts';

/** The maximum number of additional findings listed in a stop message. */
const MAX_LISTED_FINDINGS = 12;

function formatStopMessage(
  primaryFinding: Finding,
  otherFindings: readonly Finding[],
  { note = '', canRetry }: PolicyResult,
): string {
  const { rule, level, reason, chain, excerpt = [], instead } = primaryFinding;
  // A `guard/` finding reports a problem with the guard itself, not a data loss.
  const shouldSuggestManualRun =
    level === 'block' && !rule.startsWith('guard/') && !/(ask|tell) the user/.test(instead);
  return [
    `haltline ${level === 'ask' ? 'asks about' : 'stopped'} this command (${rule}).`,
    reason,
    ...excerpt.map((row) => `  ${row}`),
    chain && `Reached through: ${chain.join(' → ')}`,
    ...otherFindings.slice(0, MAX_LISTED_FINDINGS).map((finding) => `Also (${finding.rule}): ${finding.reason}`),
    otherFindings.length > MAX_LISTED_FINDINGS && `And ${otherFindings.length - MAX_LISTED_FINDINGS} more such losses.`,
    level === 'block' && `Instead: ${instead}`,
    ...note.split('\n'),
    canRetry
      ? 'If the loss is intended, ask the user. If they agree, repeat the same call, and they will be asked to confirm it.'
      : shouldSuggestManualRun && 'If the loss is intended, ask the user to run the command.',
  ]
    .flatMap((line) => (line ? [escapeControlCharacters(line)] : []))
    .join('\n');
}

export function collectFindings({ violations, guardError }: Analysis, canAsk: boolean, parts: Parts): Finding[] {
  const findings = violations.length > 0 ? parts.state().createFindings(violations) : [];
  const effectiveFindings = findings.map(
    (finding): Finding => (finding.level === 'ask' && !canAsk ? { ...finding, level: 'block' } : finding),
  );
  return guardError ? [...effectiveFindings, { ...guardError, level: 'block' }] : effectiveFindings;
}

export function createDecision(policyResult: PolicyResult): Decision {
  const { findings, note = '', userMessage } = policyResult;
  const primaryFinding = getMostSevere(findings);
  if (primaryFinding?.level !== 'ask' && primaryFinding?.level !== 'block')
    return { verdict: 'pass', text: note, userMessage };
  const otherFindings = findings.filter(
    (finding) => finding !== primaryFinding && ['ask', 'block'].includes(finding.level),
  );
  return {
    verdict: primaryFinding.level,
    text: formatStopMessage(primaryFinding, otherFindings, policyResult),
    userMessage,
  };
}
