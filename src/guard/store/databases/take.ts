// Takes a dump from a server. That needs no lock.

import type { DatabaseAddress } from '../../model/database-address.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { hashBytes } from '../timeline/blobs.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { connectToLocalServer, ENGINES } from './connect.ts';
import type { TakenDump } from './dump.ts';
import { findKnownDatabase } from './dump.ts';
import type { Server } from './engine.ts';
import { DatabaseError } from './engine.ts';
import type { DumpFailure } from './format.ts';
import { NO_DATABASE } from './format.ts';

/** Brotli's quickest level takes less than half the time of gzip's, for about the same size. */
function compressDump(text: Buffer): Buffer {
  const { brotliCompressSync, constants } = process.getBuiltinModule('node:zlib');
  return brotliCompressSync(text, { chunkSize: 2 ** 20, params: { [constants.BROTLI_PARAM_QUALITY]: 0 } });
}

export const decompressDump = (copy: Buffer): Buffer =>
  process.getBuiltinModule('node:zlib').brotliDecompressSync(copy);

function readDump(timeline: Timeline, server: Server, address: DatabaseAddress, time: number): TakenDump {
  const { stamp, creation, id: serverId } = server;
  if (!server.hasDatabase) return { address, dump: { time, digest: NO_DATABASE, tables: [], serverId } };

  const { last, restored } = findKnownDatabase(timeline, address) ?? {};
  const reuseLastDump = (isSame: boolean): TakenDump | undefined => {
    const copy = isSame ? timeline.blobs.readBytes(last?.hash) : undefined;
    return last && copy && { address, dump: { ...last, time, stamp, creation, serverId }, copy };
  };
  const unwritten = reuseLastDump(stamp !== undefined && stamp === last?.stamp);
  if (unwritten) return unwritten;

  const engine = ENGINES[address.engine];
  const text = server.dump();
  const actualDigest = hashBytes(engine.getStableContent(text));
  const digest = actualDigest === restored?.found ? restored.meant : actualDigest;
  const unchanged = reuseLastDump(digest === last?.digest);
  if (unchanged) return unchanged;

  const tables = [...engine.parseTables(text)].map(({ data, ...table }) => ({ ...table, hash: hashBytes(data) }));
  const objectHashes = engine.hashObjects?.(text);
  return { address, dump: { time, digest, tables, objectHashes, stamp, creation, serverId }, copy: compressDump(text) };
}

function findRestoreFailure(server: Server, copy: Buffer): DumpFailure | undefined {
  try {
    server.checkRestore(decompressDump(copy));
    return undefined;
  } catch (error) {
    if (!(error instanceof DatabaseError)) throw error;
    return { kind: 'unrestorable', reason: `its dump is not shown to restore (${error.message})` };
  }
}

interface DumpOptions {
  /** The text of the call, which may hold a login. */
  command?: string;
  /** If true, the result has a `failure` unless the dump would restore. */
  checksRestore?: boolean;
}

/** Never throws for a server's or a tool's fault. `timeline` is only read, for a dump that need not be made again. */
export function takeDump(
  workspace: Workspace,
  timeline: Timeline,
  address: DatabaseAddress,
  deadline: number,
  { command, checksRestore }: DumpOptions = {},
): TakenDump {
  try {
    const time = Date.now();
    const server = connectToLocalServer(workspace, address, deadline, command);
    const taken = readDump(timeline, server, address, time);
    return checksRestore && taken.copy ? { ...taken, failure: findRestoreFailure(server, taken.copy) } : taken;
  } catch (error) {
    if (!(error instanceof DatabaseError)) throw error;
    return { address, dump: { time: Date.now(), tables: [], trouble: { kind: error.kind, reason: error.message } } };
  }
}
