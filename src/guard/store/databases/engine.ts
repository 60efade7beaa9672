// What the store needs of a database engine. One module for each engine provides it.

import type { DatabaseAddress } from '../../model/database-address.ts';
import type { DumpFailure, ObjectHashes } from './format.ts';

/** Thrown where a database cannot be saved or restored. Its message continues "… since". */
export class DatabaseError extends Error {
  readonly kind: DumpFailure['kind'];

  constructor(kind: DumpFailure['kind'], reason: string) {
    super(reason);
    this.kind = kind;
  }
}

export const isDatabaseError = (error: unknown): boolean => error instanceof DatabaseError;

export interface ToolOptions {
  /** The only way for a password to reach a tool. */
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  /** Where it is to give up before the whole job's time is over. */
  timeoutMs?: number;
  /** Whether a tool that has failed with this message has done its job all the same. */
  isTolerable?(stderr: string): boolean;
}

/** The way to one database: the engine's own tools, on this machine or inside its container. */
export interface Connection {
  /** As the tools see it. */
  address: DatabaseAddress;
  password?: string;
  /** Runs the first of these tools that is installed. Throws a DatabaseError where it fails. */
  run(tools: readonly string[], args: readonly string[], options?: ToolOptions): { stdout: Buffer; stderr: string };
}

/** A process of the engine that runs on this machine. */
export interface LocalProcess {
  pid: number;
  seconds: number;
}

export interface RestoreScope {
  /** The `creation` of the dump. */
  createSql?: string;
  /** The objects to replace, for an engine with `hashObjects`. Any other engine replaces the whole database. */
  objectNames?: readonly string[];
  /** The database as it is now. Undefined if it does not exist, or without `objectNames`. */
  currentDump?: Buffer;
}

/** What a server says of itself. No row of any table is read for it. */
export interface Server {
  port: string;
  /** Identifies the server's data directory. It stays the same across restarts. */
  id: string;
  /** The same for two connections only if they reach the same running server. */
  instanceId: string;
  /** Whether it is one of these processes. */
  matchesProcess(processes: readonly LocalProcess[]): boolean;
  hasDatabase: boolean;
  /** While it stays the same, nothing has been written. Not every engine has one. */
  stamp?: string;
  /** The statement that makes the database anew, where its dump lacks that. */
  creation?: string;
  /** Throws unless the dump tool can save this server's data exactly. */
  checkTool?(): void;
  dump(): Buffer;
  /** Throws a DatabaseError if `dump` would not restore with this login. Changes no data. */
  checkRestore(dump: Buffer): void;
  /** Gives what is not exactly as it was, if anything is not. */
  restore(dump: Buffer, scope: RestoreScope): string | undefined;
}

export interface DumpedTable {
  name: string;
  columns: string[];
  rows: number;
  data: Buffer;
}

export interface Engine {
  title: string;
  /** The names of its server's processes, and of its images without their registry and tag. */
  processes: RegExp;
  images: RegExp;
  /** The variables that may hold a login, the most telling first. */
  userVariables: string[];
  passwordVariables: string[];
  /** A restore that fails changes nothing. */
  hasAtomicRestore: boolean;
  inspectServer(connection: Connection): Server;
  /** The part of a dump that is the same whenever the database is. */
  getStableContent(dump: Buffer): Buffer;
  parseTables(dump: Buffer): Iterable<DumpedTable>;
  /** Present if the engine can restore some objects and leave the others. */
  hashObjects?(dump: Buffer): ObjectHashes;
}

/** For a server to say who it is, and for a lock to be freed. */
export const RESPONSE_TIMEOUT_MS = 3000;
