// Prints what an undo or a rewind will do.

import { formatDisplayPath, formatPathArgument } from '../impact/path-format.ts';
import type { DatabaseStep } from '../store/databases/restore.ts';
import type { GitStep, GitStepOfKind } from '../store/restore/git-step.ts';
import type { RestorePlan } from '../store/restore/plan.ts';
import type { FileStep } from '../store/restore/plan-files.ts';
import { CHANGED_SINCE, CONTESTED, MOVED_IN } from '../store/restore/plan-files.ts';
import { isPresent } from '../store/snapshot/file-version.ts';
import { getTopLevelPath } from '../store/snapshot/scan.ts';
import { isDatabaseFile } from '../store/snapshot/sqlite-files.ts';
import { escapeControlCharacters, formatCount } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { RestoreContext } from './context.ts';
import { getDisplayId } from './context.ts';
import { formatDatabaseRow, RESTART_ADVICE } from './databases.ts';
import { formatFileChange } from './history-rows.ts';
import { applyStyle, printLines } from './terminal.ts';

export interface CommandPlan extends RestorePlan {
  /** As the history will show it. */
  command: string;
  headings: string[];
  databaseSteps: DatabaseStep[];
}

/** Beyond this, files are counted by directory. */
const MAX_LISTED_FILES = 40;

const abbreviate = (commit = ''): string => commit.slice(0, 7);

function describeStashStep({ from, to }: GitStepOfKind<'stash'>): string {
  const listMissing = (stashes: typeof from, others: typeof from) =>
    stashes
      .filter(({ commit }) => !others.some((other) => other.commit === commit))
      .map(({ subject }) => `stash "${subject}"`);
  const actions = [
    ...listMissing(to, from).map((name) => `bring back ${name}`),
    ...listMissing(from, to).map((name) => `drop ${name}`),
  ];
  return actions.join(', ') || 'put the stashes in their earlier order';
}

function describeHeadStep({ to: { branch, commit } }: GitStepOfKind<'head'>): string {
  if (!branch) return `detach HEAD at ${abbreviate(commit)}`;
  return `set HEAD to the branch ${branch} (${commit ? abbreviate(commit) : 'no commits yet'})`;
}

export function describeGitStep(workspace: Workspace, step: GitStep): string {
  const location =
    'root' in step && step.root !== workspace.project ? ` in ${formatDisplayPath(workspace, step.root)}` : '';
  switch (step.kind) {
    case 'branch':
      if (!step.to) return `delete the branch ${step.name} (${abbreviate(step.from)} goes into the store)`;
      if (!step.from) return `bring back commit ${abbreviate(step.to)} as the branch ${step.name}`;
      return `move the branch ${step.name} from ${abbreviate(step.from)} to ${abbreviate(step.to)}`;
    case 'stash':
      return describeStashStep(step);
    case 'worktree':
      return `${step.head ? 'add' : 'remove'} the worktree ${formatDisplayPath(workspace, step.root)}`;
    case 'head':
      return `${describeHeadStep(step)}${location}`;
    case 'index': {
      const stagedCount = Object.keys(step.to).length;
      return `reset the index${location}, leaving ${stagedCount > 0 ? formatCount(stagedCount, 'file') : 'nothing'} staged`;
    }
    case 'operation':
      return `${Object.keys(step.to).length > 0 ? 'bring back' : 'abort'} the merge or rebase in progress${location}`;
  }
}

function getActionLabel({ target, isMerge }: FileStep): string {
  if (!isPresent(target)) return applyStyle('red', 'remove ');
  return applyStyle('green', isMerge ? 'merge  ' : 'restore');
}

function formatFileRow(context: RestoreContext, step: FileStep): string {
  const { workspace } = context;
  const { path, present, target, obstacle, isUnconfirmed, changesSpelling } = step;
  const name = escapeControlCharacters(formatDisplayPath(workspace, path));
  if (obstacle) return `${applyStyle('yellow', 'leave')}    ${name}: ${escapeControlCharacters(obstacle)}`;
  let details = '(it goes into the store)';
  if (changesSpelling) details = '(renamed)';
  else if (isPresent(target))
    details = isPresent(present) ? formatFileChange(context, path, present, target) : '(removed)';
  return `${getActionLabel(step)}  ${name} ${details}${isUnconfirmed ? applyStyle('yellow', ' (unconfirmed)') : ''}`;
}

function formatFileRows(context: RestoreContext, steps: readonly FileStep[]): string[] {
  const { workspace } = context;
  if (steps.length <= MAX_LISTED_FILES) return steps.map((step) => formatFileRow(context, step));
  const getKey = (step: FileStep) =>
    [getActionLabel(step), step.isUnconfirmed, step.obstacle, getTopLevelPath(workspace.project, step.path)].join();
  return [...Map.groupBy(steps, getKey).values()].flatMap((group) => {
    const [step] = group;
    if (!step || step.obstacle || group.length <= 3) return group.map((groupStep) => formatFileRow(context, groupStep));
    const directory = escapeControlCharacters(
      formatDisplayPath(workspace, getTopLevelPath(workspace.project, step.path)),
    );
    return [
      `${getActionLabel(step)}  ${group.length} files in ${directory}${step.isUnconfirmed ? applyStyle('yellow', ' (unconfirmed)') : ''}`,
    ];
  });
}

function formatConflictAdvice(context: RestoreContext, steps: readonly FileStep[]): string[] {
  const { callerWorkspace, history, launcher } = context;
  const conflicts = steps.filter(({ obstacle = '' }) => [CHANGED_SINCE, CONTESTED, MOVED_IN].includes(obstacle));
  const example = conflicts.find(({ target }) => isPresent(target));
  const item = history.findItem(example?.itemId);
  const showCommand =
    example &&
    item &&
    `${launcher} show ${getDisplayId(context, item)} ${formatPathArgument(callerWorkspace, example.path)}`;
  const showAdvice = showCommand ? ` \`${escapeControlCharacters(showCommand)}\` prints the old version.` : '';
  return conflicts.length > 0 ? [`--force overwrites what is left alone, after saving it.${showAdvice}`] : [];
}

export function printPreview(
  context: RestoreContext,
  { headings, fileSteps, gitSteps, databaseSteps, notes, problems }: CommandPlan,
): void {
  const appliedSteps = fileSteps.filter(({ obstacle }) => !obstacle);
  const rows = [
    ...databaseSteps.map(formatDatabaseRow),
    ...formatFileRows(context, fileSteps),
    ...gitSteps.map(
      (step) =>
        `${applyStyle('green', 'git')}      ${escapeControlCharacters(describeGitStep(context.workspace, step))}`,
    ),
  ];
  const warnings = [
    context.isForced &&
      appliedSteps.some(({ present }) => isPresent(present)) &&
      '--force: later edits that cannot be merged are saved, and then overwritten.',
    appliedSteps.some(({ isUnconfirmed }) => isUnconfirmed) &&
      '(unconfirmed): it changed while a call ran, and may be your own edit.',
    databaseSteps.some(({ obstacle }) => !obstacle) && RESTART_ADVICE,
    appliedSteps.some(({ path }) => isDatabaseFile(path)) &&
      'A server may hold this database open. Stop it first, or it may write over the restored file.',
  ];
  const lines = [
    ...headings.map((heading) => applyStyle('bold', heading)),
    ...rows.map((row) => `  ${row}`),
    ...(rows.length + notes.length + problems.length === 0 ? ['  Nothing is left to change.'] : []),
    ...notes.map(escapeControlCharacters),
    ...formatConflictAdvice(context, fileSteps),
    ...warnings.flatMap((warning) => (warning ? [applyStyle('yellow', warning)] : [])),
  ];
  printLines(lines.join('\n'));
}
