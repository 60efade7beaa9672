// Plans the restore of databases, and carries it out. No lock is held while a tool runs.

import type { DatabaseAddress } from '../../model/database-address.ts';
import {
  formatDatabaseLabel,
  formatDatabaseOperand,
  getAddressKey,
  isSameAddress,
} from '../../model/database-address.ts';
import { LIMITS } from '../../util/limits.ts';
import { getMonotonicTimeMs } from '../../util/system.ts';
import { formatList } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { History } from '../attribution/history.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { connectToLocalServer, ENGINES } from './connect.ts';
import type { TakenDump } from './dump.ts';
import { findKnownDatabase, saveKnownDatabase, storeDump } from './dump.ts';
import { DatabaseError } from './engine.ts';
import type { DatabaseChange, Dump } from './format.ts';
import { NO_DATABASE } from './format.ts';
import { listChangedObjects, readObjectIndex } from './objects.ts';
import { decompressDump, takeDump } from './take.ts';
import { appendDatabaseChange, endWatches } from './watch.ts';

export interface DatabaseContext {
  workspace: Workspace;
  timeline: Timeline;
  history: History;
  /** The dumps that this command has already taken. */
  dumps: TakenDump[];
}

export interface DatabaseStep {
  address: DatabaseAddress;
  target: Dump;
  now: Dump;
  /** The objects to replace. Undefined if the whole database is replaced. */
  objectNames?: string[];
  /** Why it is left alone. */
  obstacle?: string;
  /** It is restored whatever has been written, also by a program that never stops writing. */
  isNamed: boolean;
}

const getDeadline = (): number => getMonotonicTimeMs() + LIMITS.commandMs;

/** One dump serves all the plans of a command. */
function getCurrentDump({ workspace, timeline, dumps }: DatabaseContext, address: DatabaseAddress): Dump {
  const earlier = dumps.find((taken) => isSameAddress(taken.address, address));
  const taken = earlier ?? takeDump(workspace, timeline, address, getDeadline());
  if (!earlier) dumps.push(taken);
  return taken.dump;
}

/** Whether these changes, oldest first, are all that lies between the first one's start and now. */
function isUnchangedSince(changes: readonly DatabaseChange[], now: Dump): boolean {
  const known = new Set([changes[0]?.before.digest]);
  for (const { before, after } of changes) {
    if (!known.has(before.digest)) return false;
    known.add(after.digest);
  }
  return changes.at(-1)?.after.digest === now.digest;
}

/**
 * Returns the objects that `changes` modified and that differ between `target` and `now`. Undefined if the engine has no
 * partial restore, or either dump has no content.
 */
function selectObjects(
  timeline: Timeline,
  { address, target, now }: Pick<DatabaseStep, 'address' | 'target' | 'now'>,
  changes: readonly DatabaseChange[],
): string[] | undefined {
  const readIndex = (dump: Dump) => readObjectIndex(timeline, address, dump);
  const [targetIndex, currentIndex] = [readIndex(target), readIndex(now)];
  if (!targetIndex || !currentIndex) return undefined;
  const differingNames = listChangedObjects(targetIndex, currentIndex);
  const modifiedNames = new Set(
    changes.flatMap(({ before, after, objectNames }) => {
      if (objectNames) return objectNames;
      const [beforeIndex, afterIndex] = [readIndex(before), readIndex(after)];
      // If the dump after the call failed, the call may have changed any object.
      return beforeIndex && afterIndex ? listChangedObjects(beforeIndex, afterIndex) : differingNames;
    }),
  );
  return differingNames.filter((name) => modifiedNames.has(name));
}

/** Returns those of the step's objects that something other than `changes` or a failed restore has written. */
function listConflictingObjects(
  timeline: Timeline,
  { address, now, objectNames = [] }: DatabaseStep,
  changes: readonly DatabaseChange[],
): string[] {
  const readIndex = (dump: Dump | undefined) => dump && readObjectIndex(timeline, address, dump);
  const currentIndex = readIndex(now);
  const unfinished = findKnownDatabase(timeline, address)?.unfinished;
  const failedRestoreIndex = readIndex(unfinished?.result);
  const transitions = changes.map(({ before, after }) => ({ before: readIndex(before), after: readIndex(after) }));
  return objectNames.filter((name) => {
    const currentHash = currentIndex?.get(name);
    const knownHashes = new Set([transitions[0]?.before?.get(name)]);
    for (const { before, after } of transitions) {
      if (!before || !after || !knownHashes.has(before.get(name))) return true;
      knownHashes.add(after.get(name));
    }
    const isLeftByRestore =
      failedRestoreIndex && unfinished?.objectNames?.includes(name) && failedRestoreIndex.get(name) === currentHash;
    return !isLeftByRestore && transitions.at(-1)?.after?.get(name) !== currentHash;
  });
}

/** Returns what the step would overwrite that `changes` did not write, if anything. */
function describeConflict(
  timeline: Timeline,
  step: DatabaseStep,
  changes: readonly DatabaseChange[],
): string | undefined {
  if (isUnchangedSince(changes, step.now)) return undefined;
  if (!step.objectNames) return 'it has been written since';
  const names = listConflictingObjects(timeline, step, changes);
  return names.length > 0 ? `${formatList(names)} ${names.length > 1 ? 'have' : 'has'} been written since` : undefined;
}

const OTHER_SERVER_REASON = 'its dump is from another server. `show` prints that dump as SQL';

const isOtherServer = ({ serverId }: Dump, currentServerId: string | undefined): boolean =>
  serverId !== undefined && serverId !== currentServerId;

/** Plans the reversal of `changes`, which are oldest first. With `overrideCommand`, a conflict is an obstacle. */
function planStep(
  context: DatabaseContext,
  changes: readonly DatabaseChange[],
  overrideCommand?: string,
): DatabaseStep[] {
  const { timeline } = context;
  const [firstChange] = changes;
  if (!firstChange) return [];
  const { address, before: target } = firstChange;
  const now = getCurrentDump(context, address);
  if (now.digest === target.digest) return [];
  const objectNames = selectObjects(timeline, { address, target, now }, changes);
  if (objectNames?.length === 0) return [];
  const step = { address, target, now, objectNames, isNamed: !overrideCommand };
  const findObstacle = (): string | undefined => {
    if (!timeline.blobs.readBytes(target.hash)) return 'its dump is no longer in the store, or is damaged';
    if (!now.digest) return `what it holds now cannot be saved first, since ${now.trouble?.reason}`;
    if (isOtherServer(target, now.serverId)) return OTHER_SERVER_REASON;
    const conflict = overrideCommand && describeConflict(timeline, step, changes);
    return conflict && `${conflict}. \`${overrideCommand}\` restores it all the same`;
  };
  return [{ ...step, obstacle: findObstacle() }];
}

const formatNamedUndo = (id: number, address: DatabaseAddress): string =>
  `undo ${id} ${formatDatabaseOperand(address)}`;

/** `changes` are oldest first, each with its call's id. Later writes are overwritten only if `areNamed`. */
export function planDatabases(
  context: DatabaseContext,
  changes: readonly { id: number; change: DatabaseChange }[],
  areNamed: boolean,
): DatabaseStep[] {
  return [...Map.groupBy(changes, ({ change }) => getAddressKey(change.address)).values()].flatMap((group) => {
    const [first] = group;
    const overrideCommand = first && !areNamed ? formatNamedUndo(first.id, first.change.address) : undefined;
    return planStep(
      context,
      group.map(({ change }) => change),
      overrideCommand,
    );
  });
}

/**
 * Returns the steps that complete an interrupted restore, and the calls that it was to revert. There are none once
 * another call has followed the restore, since an `undo` without operands then refers to that call.
 */
export function planCompletion(context: DatabaseContext): { databases: DatabaseStep[]; undoes: number[] } {
  const { timeline, history } = context;
  const latestCall = history.calls.findLast(({ start }) => start.restore || !start.intent.runsHaltline);
  const completions = [...timeline.listStates('database').values()].flatMap(({ address, unfinished }) => {
    if (!unfinished || !latestCall || unfinished.callId !== latestCall.id) return [];
    const { target, result, objectNames, undoes } = unfinished;
    const [firstId] = undoes;
    const overrideCommand = result && firstId !== undefined ? formatNamedUndo(firstId, address) : undefined;
    const change = { address, before: target, after: result ?? getCurrentDump(context, address), objectNames };
    return [{ steps: planStep(context, [change], overrideCommand), undoes }];
  });
  return {
    databases: completions.flatMap(({ steps }) => steps),
    undoes: completions.flatMap(({ undoes }) => undoes),
  };
}

/** Returns the objects that differ between two dumps, or undefined if they cannot be compared by object. */
function compareDumps(timeline: Timeline, address: DatabaseAddress, left: Dump, right: Dump): string[] | undefined {
  const [leftIndex, rightIndex] = [left, right].map((dump) => readObjectIndex(timeline, address, dump));
  return leftIndex && rightIndex && listChangedObjects(leftIndex, rightIndex);
}

/** True if what `step` replaces differs between the two dumps. */
function differsInScope(timeline: Timeline, { address, objectNames }: DatabaseStep, left: Dump, right: Dump): boolean {
  if (left.digest === right.digest) return false;
  const changedNames = objectNames && compareDumps(timeline, address, left, right);
  return changedNames?.some((name) => objectNames?.includes(name)) ?? true;
}

/** Saves the present state under the restore's id, and marks the restore as begun. Returns the saved state. */
function beginRestore(
  { workspace, timeline }: DatabaseContext,
  step: DatabaseStep,
  present: TakenDump,
  restore: RestoreIds,
): Dump {
  const { address, target, objectNames } = step;
  if (timeline.writeError) throw new DatabaseError('store', 'the store cannot be written');
  endWatches(workspace, timeline, [present]);
  const known = storeDump(workspace, timeline, present);
  const { last } = known;
  const canReplace = last.hash || last.digest === NO_DATABASE;
  if (!canReplace) throw new DatabaseError('store', `what it holds now could not be saved: ${last.trouble?.reason}`);
  if (!step.isNamed && differsInScope(timeline, step, last, step.now))
    throw new DatabaseError('refused', 'it has been written since the preview');
  if (last.hash)
    appendDatabaseChange(timeline, restore.callId, undefined, {
      address,
      before: last,
      after: target,
      objectNames,
      isSaved: true,
    });
  saveKnownDatabase(timeline, {
    ...known,
    unfinished: { callId: restore.callId, target, undoes: restore.revertedIds, objectNames },
  });
  return last;
}

interface RestoreIds {
  callId: number;
  revertedIds: number[];
}

const MISSING_PRIVILEGE_PATTERN = /must be |denied/;

function catchDatabaseError(operation: () => void): string | undefined {
  try {
    operation();
    return undefined;
  } catch (error) {
    if (!(error instanceof DatabaseError)) throw error;
    return error.message;
  }
}

/** Returns what went wrong, if anything did. */
export function restoreDatabase(context: DatabaseContext, step: DatabaseStep, restore: RestoreIds): string | undefined {
  const { workspace, timeline } = context;
  const { address, target, objectNames } = step;
  const takePresentDump = () => takeDump(workspace, timeline, address, getDeadline());
  let before: Dump | undefined;
  let difference: string | undefined;
  const trouble = catchDatabaseError(() => {
    const copy = timeline.blobs.readBytes(target.hash);
    if (!copy) throw new DatabaseError('store', 'its dump is no longer in the store');
    const present = takePresentDump();
    before = timeline.runTransaction(() => beginRestore(context, step, present, restore));
    const currentDump = objectNames && present.copy && decompressDump(present.copy);
    const server = connectToLocalServer(workspace, address, getMonotonicTimeMs() + LIMITS.restoreMs);
    if (isOtherServer(target, server.id)) throw new DatabaseError('elsewhere', OTHER_SERVER_REASON);
    difference = server.restore(decompressDump(copy), { createSql: target.creation, objectNames, currentDump });
  });
  const advice = MISSING_PRIVILEGE_PATTERN.test(trouble ?? '')
    ? " For an administrator's login, set DATABASE_URL for this command."
    : '';
  const failure = trouble && `The ${formatDatabaseLabel(address)} was not restored, since ${trouble}.${advice}`;
  if (!before) return failure;

  const after = takePresentDump();
  const foundDigest = after.dump.digest;
  const isUntouched = ENGINES[address.engine].hasAtomicRestore || !differsInScope(timeline, step, before, after.dump);
  const keepsOtherChanges = compareDumps(timeline, address, target, after.dump)?.some(
    (name) => !objectNames?.includes(name),
  );
  const saved = before;
  timeline.runTransaction(() => {
    const restoredDigest = !trouble && !keepsOtherChanges && foundDigest && target.digest;
    const known = storeDump(
      workspace,
      timeline,
      restoredDigest ? { ...after, dump: { ...after.dump, digest: restoredDigest } } : after,
    );
    if (restoredDigest && foundDigest !== restoredDigest)
      known.restored = { found: foundDigest, meant: restoredDigest };
    known.unfinished =
      trouble && !isUntouched && known.unfinished ? { ...known.unfinished, result: known.last } : undefined;
    saveKnownDatabase(timeline, known);
    if (saved.hash)
      appendDatabaseChange(timeline, restore.callId, undefined, {
        address,
        before: saved,
        after: known.last,
        objectNames,
        isSaved: true,
      });
  });
  if (!failure) return difference && `The ${formatDatabaseLabel(address)} is back, but ${difference}.`;
  return `${failure} ${isUntouched ? 'It is as it was.' : 'It is half restored, and the next undo completes that.'}`;
}
