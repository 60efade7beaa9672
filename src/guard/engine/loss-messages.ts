// Formats the messages about lost work.

import { formatDisplayPath, formatPathArgument } from '../impact/path-format.ts';
import { getLauncherCommand } from '../impact/pin.ts';
import type { HookMessages } from '../model/call.ts';
import { isFileChange } from '../store/attribution/attribute.ts';
import type { Loss } from '../store/attribution/losses.ts';
import { listAgentCalls } from '../store/attribution/losses.ts';
import { readStoredText } from '../store/attribution/lost-content.ts';
import { isPresent } from '../store/snapshot/file-version.ts';
import { getTopLevelPath } from '../store/snapshot/scan.ts';
import { SKIP_REASONS } from '../store/timeline/skipped-paths.ts';
import type { Timeline } from '../store/timeline/timeline.ts';
import type { DroppedRef, FileChange, FileVersion } from '../store/timeline/types.ts';
import { escapeControlCharacters, formatCount, splitLines, truncateText } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { formatMessageLines, formatRecordedCommand, getUserWorkspace, MAX_LISTED_ITEMS } from './messages.ts';

export function describeDroppedRef({ kind, name, commit }: DroppedRef): string {
  if (kind === 'stash') return `stash "${truncateText(name, 40)}" dropped`;
  return kind === 'deleted' ? `branch ${name} deleted` : `${name} left commit ${commit.slice(0, 7)}`;
}

function countLines(timeline: Timeline, version: FileVersion): number | undefined {
  const text = readStoredText(timeline, version);
  return text === undefined ? undefined : splitLines(text).length;
}

function describeFileLoss(workspace: Workspace, timeline: Timeline, { path, before, after }: FileChange): string {
  const [lineCountBefore, lineCountAfter] = [countLines(timeline, before), countLines(timeline, after)];
  let changeDescription = isPresent(after) ? 'emptied' : 'removed';
  if (after.size) changeDescription = lineCountAfter === undefined ? 'replaced' : `now ${lineCountAfter}`;
  const details = [
    lineCountBefore === undefined ? '' : formatCount(lineCountBefore, 'line'),
    changeDescription,
    before.skipReason ? `no copy: ${SKIP_REASONS[before.skipReason]}` : '',
  ];
  return `${formatDisplayPath(workspace, path)} (${details.filter(Boolean).join(', ')})`;
}

function describeLoss(workspace: Workspace, timeline: Timeline, { files, refs }: Loss): string {
  const fileDescriptions = files
    .slice(0, MAX_LISTED_ITEMS)
    .map((change) => describeFileLoss(workspace, timeline, change));
  const overflowSuffix = files.length > MAX_LISTED_ITEMS ? ` and ${files.length - MAX_LISTED_ITEMS} more files` : '';
  return [...fileDescriptions, ...refs.map(describeDroppedRef)].join(', ') + overflowSuffix;
}

/** Returns the sources of the moves that overwrote `files`. Restoring only the destinations would delete the moved content. */
function listMoveSources(timeline: Timeline, files: Loss['files']): string[] {
  const replacementHashes = new Set(files.flatMap(({ after }) => after.hash ?? []));
  const changes = [...new Set(files.map(({ entryId }) => entryId))].flatMap((entryId) => timeline.listChanges(entryId));
  const sources = changes
    .filter(isFileChange)
    .filter(({ before, after }) => !isPresent(after) && replacementHashes.has(before.hash ?? ''));
  return sources.map(({ path }) => path);
}

/** Returns an undo command for only the lost paths, or undefined if nothing can be restored. */
function buildUndoCommand(workspace: Workspace, timeline: Timeline, { item, files, refs }: Loss): string | undefined {
  const restorableFiles = files.filter(({ before }) => !before.skipReason);
  const paths = [
    ...new Set([...restorableFiles.map(({ path }) => path), ...listMoveSources(timeline, restorableFiles)]),
  ];
  const hasPackedRefs = refs.length > 0 && !item.call?.end?.skippedPaths.some(({ reason }) => reason === 'unpacked');
  if (paths.length === 0 && !hasPackedRefs) return undefined;
  const topLevelPaths = [...new Set(paths.map((path) => getTopLevelPath(workspace.project, path)))];
  const canBeOperands = (names: string[]) =>
    names.length <= MAX_LISTED_ITEMS && names.every((name) => escapeControlCharacters(name) === name);
  const operandPaths = refs.length === 0 ? ([paths, topLevelPaths].find(canBeOperands) ?? []) : [];
  // A numeric file name would be parsed as a call id, so it gets a `./` prefix.
  const operands = operandPaths.map((path) => formatPathArgument(workspace, path).replace(/^\d+$/, './$&'));
  return [getLauncherCommand(workspace), 'undo', item.id, ...operands].join(' ');
}

/** Returns the command of the call, or of the latest background command, that may have caused the loss. */
const formatLossCommand = ({ item, attribution }: Loss): string =>
  formatRecordedCommand((item.call ?? listAgentCalls(attribution).at(-1))?.start.command ?? '');

const describeInterval = (loss: Loss): string =>
  `while ${formatLossCommand(loss)} ran${loss.item.call ? '' : ' in the background'}`;

export function createLossMessages(workspace: Workspace, timeline: Timeline, loss: Loss): HookMessages {
  const { isConfirmed } = loss.attribution;
  const verb = loss.files.some(({ after }) => isPresent(after)) ? 'replaced' : 'removed';
  const formatHeadline = (viewer: Workspace, owner: string, doubt: string) => {
    const work = `work of ${owner} that git does not have`;
    const description = describeLoss(viewer, timeline, loss);
    if (isConfirmed) return `haltline: ${formatLossCommand(loss)} ${verb} ${work}: ${description}.`;
    return `haltline: ${work} was ${verb} ${describeInterval(loss)}: ${description}. ${doubt}`;
  };
  const userWorkspace = getUserWorkspace(workspace);
  const [agentCommand, userCommand] = [workspace, userWorkspace].map((viewer) =>
    buildUndoCommand(viewer, timeline, loss),
  );
  const agentAdvice = isConfirmed
    ? 'If that was not asked for, bring it back and tell the user'
    : 'Tell the user. If the command did it, this restores it';
  return {
    agentMessage: formatMessageLines(
      formatHeadline(workspace, "the user's", "That may be the user's own edit."),
      agentCommand ? `${agentAdvice}: ${agentCommand} --yes` : 'Undo cannot restore it. Tell the user.',
    ),
    userMessage: formatMessageLines(
      formatHeadline(userWorkspace, 'yours', 'That may be your own edit.'),
      userCommand ? `To bring it back: ${userCommand}` : 'Undo cannot restore it.',
    ),
  };
}

export function formatTurnEndMessage(workspace: Workspace, timeline: Timeline, losses: readonly Loss[]): string {
  const userWorkspace = getUserWorkspace(workspace);
  // Overlapping calls share their losses.
  const uniqueLosses = [...new Map(losses.map((loss) => [describeLoss(userWorkspace, timeline, loss), loss]))];
  const rows = uniqueLosses.slice(0, MAX_LISTED_ITEMS).flatMap(([description, loss]) => {
    const undoCommand = buildUndoCommand(userWorkspace, timeline, loss);
    const row = loss.attribution.isConfirmed
      ? `  ${formatLossCommand(loss)}: ${description}`
      : `  ${description} changed ${describeInterval(loss)}, and may be your own edit`;
    return undoCommand ? [row, `    ${undoCommand}`] : [row];
  });
  const overflowCount = uniqueLosses.length - MAX_LISTED_ITEMS;
  if (overflowCount > 0)
    rows.push(`  … and ${overflowCount} more: ${getLauncherCommand(userWorkspace)} history --mine`);
  return formatMessageLines('haltline: this work of yours is still lost, and git does not have it.', ...rows);
}
