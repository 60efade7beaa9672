// The address of a database server that may be local. It contains no password, so it can be stored.

import { quoteShellWord } from '../util/text.ts';

export const DEFAULT_PORTS = { postgres: '5432', mysql: '3306' };

export interface DatabaseAddress {
  engine: keyof typeof DEFAULT_PORTS;
  /** A loopback host name, a socket path, or empty for the default of the engine's tools. */
  host: string;
  port: string;
  name: string;
  user?: string;
  /**
   * Where credentials are looked up: `dir` is the call's working directory, and `config` the file that defines the
   * database.
   */
  dir: string;
  config?: string;
}

/**
 * Returns the same key for every loopback host name. Socket paths stay distinct, because two servers may share a port
 * number.
 */
export const getAddressKey = ({ engine, host, port, name }: DatabaseAddress): string =>
  [engine, host.startsWith('/') ? host : 'localhost', port, name].join(' ');

export const isSameAddress = (left: DatabaseAddress, right: DatabaseAddress): boolean =>
  getAddressKey(left) === getAddressKey(right);

export const formatDatabaseLabel = ({ name }: DatabaseAddress): string => `database ${name}`;

/** Marks an operand of `undo`, `diff` or `history` as a database name. */
export const DATABASE_PREFIX = 'db:';

export const formatDatabaseOperand = ({ name }: DatabaseAddress): string => quoteShellWord(DATABASE_PREFIX + name);
