// The `rewind` command, and the choice of the turns that it reverts.

import { isGitChange } from '../store/attribution/attribute.ts';
import type { HistoryItem } from '../store/attribution/history.ts';
import { planDatabases } from '../store/databases/restore.ts';
import { listDatabaseChanges } from '../store/databases/watch.ts';
import { FileMerger } from '../store/restore/merge.ts';
import { planExactRestore } from '../store/restore/plan.ts';
import { deduplicateChanges, listEffectiveRestores, listFileChangesOf } from '../store/restore/selection.ts';
import { formatCount } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { RestoreContext } from './context.ts';
import { listDefaultItems, withRestoreContext } from './context.ts';
import { formatTurnHeading } from './history-rows.ts';
import type { CommandPlan } from './preview.ts';
import type { RestoreOptions } from './run-restore.ts';
import { countSteps, runRestore } from './run-restore.ts';
import { CommandError } from './terminal.ts';

const formatCommand = (turnCount: number): string => (turnCount > 1 ? `rewind ${turnCount}` : 'rewind');

/** Returns the calls of each turn that no verified rewind has reverted, the latest turn first. */
function listTurns(context: RestoreContext): HistoryItem[][] {
  const rewinds = listEffectiveRestores(context.history).filter(
    ({ start, end }) => start.restore?.kind === 'rewind' && end?.isVerified,
  );
  const rewoundIds = new Set(rewinds.flatMap(({ start }) => start.restore?.revertedIds ?? []));
  const items = listDefaultItems(context).filter(({ id, call }) => !call?.start.restore && !rewoundIds.has(id));
  return [...Map.groupBy(items.toReversed(), ({ entry, call }) => `${entry.session} ${call?.turn?.id}`).values()];
}

function createPlan(context: RestoreContext, turnItems: readonly HistoryItem[], turnCount: number): CommandPlan {
  const items = turnItems.toSorted((first, second) => first.entry.id - second.entry.id);
  const databaseChanges = items.flatMap((item) =>
    listDatabaseChanges(context.history, item).map((change) => ({ id: item.id, change })),
  );
  const turnHeading = items[0] ? formatTurnHeading(items[0]).replace(/^A /, 'a ') : '';
  return {
    ...planExactRestore(context, 'rewind', items),
    command: formatCommand(turnCount),
    headings: [`Back to before ${turnHeading} (${formatCount(items.length, 'call')})`],
    databaseSteps: planDatabases(context, databaseChanges, context.isForced),
  };
}

/** Returns the calls of an unfinished rewind with the same command line, unless a later turn has changed something. */
function findUnfinishedRewind(
  context: RestoreContext,
  turns: readonly HistoryItem[][],
  turnCount: number,
): HistoryItem[] | undefined {
  const rewind = listEffectiveRestores(context.history).findLast(({ start }) => start.restore?.kind === 'rewind');
  if (!rewind || rewind.end?.isVerified || rewind.start.command !== formatCommand(turnCount)) return undefined;
  const items = turns.flat();
  const laterItems = items.filter(({ entry }) => entry.id > rewind.start.id);
  if (laterItems.length > 0 && hasEffect(createPlan(context, laterItems, 1))) return undefined;
  const revertedIds = new Set(rewind.start.restore?.revertedIds);
  const revertedItems = items.filter(({ id }) => revertedIds.has(id));
  return revertedItems.length > 0 ? revertedItems : undefined;
}

/** A turn counts if it has changed anything, even if all of that stays. */
const hasEffect = (plan: CommandPlan): boolean =>
  countSteps(plan) + plan.notes.length + plan.problems.length > 0 || plan.isContinuation || plan.refusal !== undefined;

/** True if the turn's recorded changes do not cancel out, as creating and then removing a file does. */
function hasNetChanges({ workspace, history, reader }: RestoreContext, turn: readonly HistoryItem[]): boolean {
  if (turn.some((item) => listDatabaseChanges(history, item).length > 0)) return true;
  const gitChanges = deduplicateChanges(turn.flatMap((item) => history.listItemChanges(item).filter(isGitChange)));
  const gitChangesByValue = Map.groupBy(gitChanges, ({ kind, path, name }) => [kind, path, name].join('\0'));
  if (gitChangesByValue.values().some((changes) => changes[0]?.before !== changes.at(-1)?.after)) return true;
  const fileChanges = deduplicateChanges(turn.flatMap((item) => listFileChangesOf(history, item)));
  return Map.groupBy(fileChanges, ({ path }) => path)
    .entries()
    .some(([path, changes]) => new FileMerger(workspace, reader, path).collapse(changes).length > 0);
}

function planRewind(context: RestoreContext, turnCount: number): CommandPlan {
  const turns = listTurns(context);
  const unfinishedItems = findUnfinishedRewind(context, turns, turnCount);
  if (unfinishedItems) return createPlan(context, unfinishedItems, turnCount);
  let foundCount = 0;
  for (const [index, turn] of turns.entries()) {
    // A turn before the latest is compared with the state that the later ones left, so only its records can tell.
    const plan = foundCount === 0 ? createPlan(context, turn, 1) : undefined;
    if (plan ? !hasEffect(plan) : !hasNetChanges(context, turn)) continue;
    if (++foundCount < turnCount) continue;
    // The turns in between have no effect, but their changes link those of the others.
    return index === 0 && plan ? plan : createPlan(context, turns.slice(0, index + 1).flat(), turnCount);
  }
  throw new CommandError(
    foundCount === 0
      ? 'There is nothing to rewind.'
      : `The history has only ${formatCount(foundCount, 'turn')} to rewind.`,
  );
}

export function runRewindCommand(
  workspace: Workspace,
  operands: string[],
  options: RestoreOptions,
  launcher: string,
): number {
  const [turnCount = '1', ...extraOperands] = operands;
  if (!/^[1-9]\d*$/.test(turnCount) || extraOperands.length > 0)
    throw new CommandError('rewind takes one number: how many turns to go back.', 2);
  return withRestoreContext(
    workspace,
    { launcher, isForced: options.force, canWriteObjects: !options.dryRun },
    (context) => runRestore(context, planRewind(context, Number(turnCount)), options),
  );
}
