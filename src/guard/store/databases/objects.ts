// Compares dumps object by object, for the engines that can restore part of a database.

import type { DatabaseAddress } from '../../model/database-address.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { ENGINES } from './connect.ts';
import type { Dump } from './format.ts';
import { NO_DATABASE } from './format.ts';
import { decompressDump } from './take.ts';

export type ObjectIndex = ReadonlyMap<string, string>;

/** Returns each object's hash by name. Undefined if the engine has no partial restore or `dump` has no content. */
export function readObjectIndex(timeline: Timeline, { engine }: DatabaseAddress, dump: Dump): ObjectIndex | undefined {
  const { hashObjects } = ENGINES[engine];
  if (!hashObjects) return undefined;
  if (dump.objectHashes || dump.digest === NO_DATABASE) return new Map(dump.objectHashes);
  // The records of 0.3.2 have no `objectHashes`.
  const copy = timeline.blobs.readBytes(dump.hash);
  return copy && new Map(hashObjects(decompressDump(copy)));
}

export const listChangedObjects = (left: ObjectIndex, right: ObjectIndex): string[] =>
  [...new Set([...left.keys(), ...right.keys()])].filter((name) => left.get(name) !== right.get(name));
