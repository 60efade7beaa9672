// Formats the messages about saved files and incomplete checkpoints.

import { formatDisplayPath, quoteForUserShell } from '../impact/path-format.ts';
import { getLauncherCommand } from '../impact/pin.ts';
import type { BackupRequirement } from '../store/recording/backup.ts';
import type { SkippedPaths } from '../store/timeline/skipped-paths.ts';
import { SKIP_REASONS } from '../store/timeline/skipped-paths.ts';
import { escapeControlCharacters, formatCount, formatList, truncateText } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { listImpactNames } from './findings.ts';

export const MAX_LISTED_ITEMS = 8;

export const formatMessageLines = (...rows: string[]): string => rows.map(escapeControlCharacters).join('\n');

export function describeSkippedPaths(workspace: Workspace, skippedPaths: SkippedPaths): string {
  const descriptions = skippedPaths.map(({ reason, count, paths }) => {
    const names = paths.map((path) => formatDisplayPath(workspace, path)).join(', ');
    const overflowSuffix = count > paths.length ? ` and ${count - paths.length} more` : '';
    return `${names}${overflowSuffix} (${SKIP_REASONS[reason]})`;
  });
  return descriptions.join('; ');
}

export function formatSavedMessage(
  workspace: Workspace,
  backupRequirements: readonly BackupRequirement[],
  callId: number,
): string {
  const names = [...new Set(backupRequirements.flatMap(({ impact }) => listImpactNames(workspace, impact)))];
  const hasOnlyFiles = backupRequirements.every(
    ({ impact }) => impact.commits.length + impact.stashes.length === 0 && !impact.databases,
  );
  const subject = hasOnlyFiles ? `${formatCount(names.length, 'file')} that` : 'what';
  return formatMessageLines(
    `haltline saved ${subject} this command would lose: ${formatList(names, MAX_LISTED_ITEMS)}.`,
    `To bring ${hasOnlyFiles && names.length > 1 ? 'them' : 'it'} back: ${getLauncherCommand(workspace)} undo ${callId} --yes`,
  );
}

export const formatIncompleteCheckpointMessage = (reason: string): string =>
  formatMessageLines(`haltline's checkpoint before this call is incomplete: ${reason}. Undo cannot restore that.`);

export const formatRecordedCommand = (command: string): string =>
  `\`${truncateText(command.replace(/\s+/g, ' '), 60)}\``;

/**
 * Returns the workspace with its cwd at the client's start directory, where the user's shell is even if the agent
 * changed directory.
 */
export const getUserWorkspace = (workspace: Workspace): Workspace => workspace.withCwd(workspace.startDirectory);

/** A longer command is replaced with a placeholder in the hint. */
const MAX_QUOTED_COMMAND_LENGTH = 120;

export function formatExplainHint(workspace: Workspace, rule: string, command: string, dialect?: string): string {
  const subcommand = dialect === 'powershell' ? 'explain --powershell' : 'explain';
  const operand =
    command.length <= MAX_QUOTED_COMMAND_LENGTH && !command.includes('\n')
      ? quoteForUserShell(workspace, command)
      : '"COMMAND"';
  return formatMessageLines(
    `haltline stopped a command (${rule}). To allow it for good, see: ${getLauncherCommand(getUserWorkspace(workspace))} ${subcommand} ${operand}`,
  );
}
