// What the store keeps about databases, inside its state and its call records.

import type { DatabaseAddress } from '../../model/database-address.ts';

/** Why there is no dump. A server that is `down` is no news, and one that is `elsewhere` is never read. */
export interface DumpFailure {
  kind: 'down' | 'elsewhere' | 'tool' | 'refused' | 'late' | 'large' | 'store' | 'unrestorable' | 'starting';
  reason: string;
}

export interface Table {
  name: string;
  columns: string[];
  rows: number;
  /** Of its rows, which a renamed column leaves as they are. */
  hash: string;
}

/** The name of each table, view, routine and event, with the hash of its definition and rows. */
export type ObjectHashes = [name: string, hash: string][];

/** A database at one time. */
export interface Dump {
  time: number;
  /** The same for the same content. Missing where the database could not be read. */
  digest?: string;
  /** Names the compressed copy in the store. */
  hash?: string;
  tables: Table[];
  objectHashes?: ObjectHashes;
  /** The `id` of the server. The records of 0.3.2 have none. */
  serverId?: string;
  /** The server's stamp, and its statement that makes the database. */
  stamp?: string;
  creation?: string;
  trouble?: DumpFailure;
}

/** The digest of a database that does not exist. */
export const NO_DATABASE = 'none';

export interface DatabaseChange {
  address: DatabaseAddress;
  before: Dump;
  after: Dump;
  /** The guard has said that it saved what was there. */
  isSaved?: boolean;
  isLoss?: boolean;
  /** For a partial restore, the objects that it replaced. Other differences are not its own. */
  objectNames?: string[];
}

/** From one dump of a database to the next. What changes in between goes into the record with this id. */
export interface Watch {
  id: number;
  before: Dump;
  /** The call that began it. */
  key: string;
  agent: string;
  conversation?: string;
  prompt?: string;
  turn?: { time: number; text: string };
  commands: string[];
  /** That call is seen to write, so the watch ends with it. Any other takes in the turn's later programs. */
  endsWithCall: boolean;
  isSaved: boolean;
}

export interface KnownDatabase {
  address: DatabaseAddress;
  last: Dump;
  watch?: Watch;
  /** A restore that has begun and not ended. `result` is the state that it left, unless it was killed. */
  unfinished?: { callId?: number; target: Dump; undoes: number[]; objectNames?: string[]; result?: Dump };
  /** A restored database may dump in other words or another order. This digest then stands for that one. */
  restored?: { found: string; meant: string };
}
