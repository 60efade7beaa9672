// Puts a dump into the store.

import type { DatabaseAddress } from '../../model/database-address.ts';
import { getAddressKey } from '../../model/database-address.ts';
import { LIMITS, MB } from '../../util/limits.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { getFreeDiskBytes } from '../snapshot/capture.ts';
import { getBufferContent } from '../timeline/blobs.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Dump, DumpFailure, KnownDatabase } from './format.ts';

/** A dump that is not in the store yet, with its compressed text. */
export interface TakenDump {
  address: DatabaseAddress;
  dump: Dump;
  copy?: Buffer;
  /** Why the guard must not report the database as saved, whatever `dump` holds. */
  failure?: DumpFailure;
}

/** Most calls take no dump, and so do not load the code that connects to the servers. */
export type LoadDumper = () => Pick<typeof import('./take.ts'), 'takeDump'>;

export const findKnownDatabase = (timeline: Timeline, address: DatabaseAddress): KnownDatabase | undefined =>
  timeline.getState('database', getAddressKey(address));

export const saveKnownDatabase = (timeline: Timeline, known: KnownDatabase): void =>
  timeline.setState('database', getAddressKey(known.address), known);

/** A call's two dumps must fit beside what the store has reported as saved. */
export function findSpaceProblem(
  workspace: Workspace,
  timeline: Timeline,
  { length }: Buffer,
): DumpFailure | undefined {
  const availableBytes = workspace.config.checkpoints.megabytes * MB - timeline.getUsage().reservedBytes;
  if (length > LIMITS.storedFileBytes) return { kind: 'large', reason: 'its dump is larger than 100 MB' };
  if (length > availableBytes / 2) return { kind: 'large', reason: 'the store has no room for its dump' };
  const isDiskFull = getFreeDiskBytes(workspace) - length < LIMITS.freeDiskBytes;
  return isDiskFull ? { kind: 'store', reason: 'the disk has less than 1 GB free' } : undefined;
}

function storeDumpContent(workspace: Workspace, timeline: Timeline, { dump, copy }: TakenDump): Dump {
  if (!copy) return dump;
  const spaceProblem = dump.hash ? undefined : findSpaceProblem(workspace, timeline, copy);
  const addBlob = () => {
    const hash = timeline.blobs.addContent(getBufferContent(copy));
    timeline.blobs.flushBlobs([hash], LIMITS.dumpMs);
    return hash;
  };
  const hash = spaceProblem || timeline.writeError ? undefined : ignoreSystemErrors(addBlob);
  if (hash) return { ...dump, hash };
  return {
    ...dump,
    hash: undefined,
    trouble: spaceProblem ?? { kind: 'store', reason: 'the store cannot be written' },
  };
}

/** Makes a dump the database's last. Call this in a transaction. */
export function storeDump(workspace: Workspace, timeline: Timeline, taken: TakenDump): KnownDatabase {
  const { address } = taken;
  const known = findKnownDatabase(timeline, address);
  // Another hook has taken a later one meanwhile.
  if (known?.last.hash && known.last.time > taken.dump.time) return known;
  const updated = { ...known, address, last: storeDumpContent(workspace, timeline, taken) };
  saveKnownDatabase(timeline, updated);
  return updated;
}
