// Converts violations to findings with messages, after the whole call has been interpreted.

import { redactCredentials } from '../credentials/redact.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import type { RaisedViolation } from '../model/analysis.ts';
import { formatDatabaseLabel } from '../model/database-address.ts';
import type { Finding, Impact } from '../model/verdict.ts';
import { formatPlaceholders } from '../util/placeholders.ts';
import { formatCount, formatList, truncateText } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** The maximum number of affected items listed in a message. */
const MAX_LISTED_ITEMS = 8;
/** The maximum number of characters of a command quoted in a message. */
const MAX_QUOTED_LENGTH = 120;
/**
 * The number of characters scanned for secrets. It exceeds `MAX_QUOTED_LENGTH`, so truncation cannot split a secret
 * before it is redacted.
 */
const MAX_SCANNED_LENGTH = 2000;

/** Returns `command` redacted and truncated to one line. */
function summarizeCommand(command: string): string {
  const redactedCommand = formatPlaceholders(redactCredentials(command.slice(0, MAX_SCANNED_LENGTH)));
  return truncateText(redactedCommand.replace(/\s+/g, ' '), MAX_QUOTED_LENGTH);
}

/** Returns the display name of each file, commit, stash and database in `impact`. */
export const listImpactNames = (workspace: Workspace, impact: Impact): string[] => [
  ...impact.files.map((file) => formatDisplayPath(workspace, file)),
  ...impact.commits.map(({ label }) => label),
  ...impact.stashes.map(({ label }) => label),
  ...(impact.databases ?? []).map(formatDatabaseLabel),
];

function getImpactNoun({ files, commits }: Impact): string {
  if (files.length > 0) return 'file';
  return commits.length > 0 ? 'commit' : 'stash';
}

/** Returns the violation's description, with `{}` replaced by the number of affected items and their names appended. */
function describeViolation({ consequence, impact, invocation }: RaisedViolation): string {
  if (!impact || impact.databases) return consequence;
  const names = listImpactNames(invocation.workspace, impact);
  const countText = formatCount(names.length, getImpactNoun(impact));
  if (impact.complete) {
    return `${consequence.replace('{}', countText)}: ${formatList(names, MAX_LISTED_ITEMS)}`;
  }
  const listedNames = names.slice(0, MAX_LISTED_ITEMS).join(', ');
  return `${consequence.replace('{}', `more than ${countText}`)}: ${listedNames}, …`;
}

function createFinding(violation: RaisedViolation): Finding {
  const { rule, level, instead, exemption, impact, server, excerpt, invocation } = violation;
  const subject = summarizeCommand(invocation.displayText);
  const commandChain = [...new Set([...invocation.context.chain.map(summarizeCommand), subject])];
  return {
    rule,
    level,
    reason: `\`${subject}\` ${formatPlaceholders(describeViolation(violation))}.`,
    instead: formatPlaceholders(instead),
    chain: commandChain.length > 1 ? commandChain : undefined,
    exemption,
    stakes: impact,
    server,
    excerpt,
  };
}

/** Returns the findings in command order, without duplicates. */
export function createFindings(violations: readonly RaisedViolation[]): Finding[] {
  const findingsByKey = new Map<string, Finding>();
  for (const finding of violations.map(createFinding)) {
    findingsByKey.set(finding.rule + finding.reason, finding);
  }
  return [...findingsByKey.values()];
}
