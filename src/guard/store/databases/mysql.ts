// The engine for MySQL and MariaDB.

import { splitLines, splitWords } from '../../util/text.ts';
import type { Connection, DumpedTable, Engine, Server } from './engine.ts';
import { DatabaseError, RESPONSE_TIMEOUT_MS } from './engine.ts';
import { CLIENTS, quoteString, runQuery, runTool } from './mysql-client.ts';
import { hashObjects, parseStatements } from './mysql-dump.ts';
import { checkPrivileges, restoreObjects } from './mysql-restore.ts';

/** A server counts its uptime from a little after its process has started. */
const UPTIME_TOLERANCE_SECONDS = 5;

/** With `--force` it goes on past a view whose table has changed, which a migration often leaves. */
const DUMP_OPTIONS = splitWords(`--opt --single-transaction --routines --events --triggers --hex-blob --no-tablespaces
  --skip-comments --skip-add-locks --skip-lock-tables --force --loose-set-gtid-purged=OFF --loose-dump-history`);
const INVALID_VIEW_PATTERN = /\b1356\b/;

const listErrors = (stderr: string): string[] => splitLines(stderr).filter((line) => !/warning/i.test(line));

/** For the start of an INSERT, which may stand on a line of its own. */
const STATEMENT_START_BYTES = 1024;

/** The server would hang up at a longer row than it takes, and by then the table would have been dropped. */
function requireLoadableDump(dump: Buffer, packetBytes: number): Buffer {
  const maxLineBytes = packetBytes - STATEMENT_START_BYTES;
  for (let offset = 0; offset + maxLineBytes < dump.length;) {
    const next = dump.lastIndexOf('\n', offset + maxLineBytes) + 1;
    if (next <= offset) throw new DatabaseError('refused', "a row is too long for the server's max_allowed_packet");
    offset = next;
  }
  return dump;
}

/** A list of databases would leave out those that this user may not see. */
function databaseExists(connection: Connection): boolean {
  try {
    runTool(connection, CLIENTS, [`--database=${connection.address.name}`], {
      input: '',
      timeoutMs: RESPONSE_TIMEOUT_MS,
    });
    return true;
  } catch (error) {
    if (String(error).includes('Unknown database')) return false;
    throw error;
  }
}

const TOOL_VERSION_PATTERN = /(?:Distrib|from|Ver) (\d+)\.(\d+)\.\d+/;

/** Each maker's tool leaves out or garbles what only the other's server, or a newer one, has. */
function checkTool(connection: Connection, tools: readonly string[], version: string): void {
  const versionOutput = connection.run(tools, ['--version']).stdout.toString();
  const [, major = 0, minor = 0] = (TOOL_VERSION_PATTERN.exec(versionOutput) ?? []).map(Number);
  const [serverMajor = 0, serverMinor = 0] = version.split('.').map(Number);
  const isOlder = major < serverMajor || (major === serverMajor && minor < serverMinor);
  if (isOlder || versionOutput.includes('MariaDB') !== version.includes('MariaDB')) {
    throw new DatabaseError('tool', `${tools[0]} is older than the server (${version}), or another maker's`);
  }
}

function inspectServer(connection: Connection): Server {
  const { name } = connection.address;
  const infoSql = `SELECT @@port; SELECT version(); SELECT @@max_allowed_packet; SHOW GLOBAL STATUS LIKE 'Uptime';
    SELECT count(*) FROM information_schema.schemata WHERE schema_name = ${quoteString(name)};
    SELECT @@hostname; SELECT @@datadir; SHOW GLOBAL VARIABLES LIKE 'server_uuid'`;
  const [port = '', version = '', packet, uptime = '', schemaCount, hostname, dataDirectory = '', uuidRow = ''] =
    runQuery(connection, infoSql, RESPONSE_TIMEOUT_MS);
  const uptimeSeconds = Number(splitWords(uptime)[1]);
  // MariaDB has no server_uuid.
  const id = splitWords(uuidRow)[1] ?? dataDirectory;
  const dumpTools = version.includes('MariaDB') ? ['mariadb-dump', 'mysqldump'] : ['mysqldump'];
  const isTolerable = (stderr: string) =>
    INVALID_VIEW_PATTERN.test(stderr) && listErrors(stderr).every((line) => INVALID_VIEW_PATTERN.test(line));
  return {
    port,
    id,
    instanceId: `${id} ${hostname} ${port}`,
    // It tells no process id, and only its own user may read the file that has it.
    matchesProcess: (processes) =>
      processes.some(({ seconds }) => Math.abs(seconds - uptimeSeconds) <= UPTIME_TOLERANCE_SECONDS),
    hasDatabase: schemaCount === '1' || databaseExists(connection),
    checkTool: () => checkTool(connection, dumpTools, version),
    dump() {
      const { stdout } = runTool(connection, dumpTools, [...DUMP_OPTIONS, '--databases', '--', name], { isTolerable });
      return requireLoadableDump(stdout, Number(packet));
    },
    checkRestore: (dump) => checkPrivileges(connection, parseStatements(dump)),
    restore: (dump, scope) => restoreObjects(connection, requireLoadableDump(dump, Number(packet)), scope),
  };
}

const [QUOTE, BACKTICK, BACKSLASH, BRACKET, COMMA, SEMICOLON] = Buffer.from("'`\\),;");

/** Each row of an INSERT ends in a bracket, outside quotes and before a comma or semicolon. */
function countRows(data: Buffer): number {
  let rows = 0;
  let openQuote: number | undefined;
  for (let offset = 0; offset < data.length; offset++) {
    const byte = data[offset];
    if (openQuote === undefined) {
      if (byte === QUOTE || byte === BACKTICK) openQuote = byte;
      else if (byte === BRACKET && (data[offset + 1] === COMMA || data[offset + 1] === SEMICOLON)) rows++;
    } else if (byte === openQuote) openQuote = undefined;
    else if (byte === BACKSLASH && openQuote === QUOTE) offset++;
  }
  return rows;
}

/** The table's name in its first line, and a column's at the start of each indented one. */
const DECLARED_NAME_PATTERN = /(?<=^(?:CREATE TABLE | {2})`)(?:[^`]|``)+/gm;

function* parseTables(dump: Buffer): Generator<DumpedTable> {
  const [opening, dataMark] = ['\nCREATE TABLE `', '\n/*!40000 ALTER TABLE '];
  for (let offset = dump.indexOf(opening); offset >= 0;) {
    const start = dump.indexOf(dataMark, offset);
    const end = dump.indexOf(dataMark, start + 1);
    if (start < 0 || end < 0) return;
    const declared = dump.toString('utf8', offset, start).match(DECLARED_NAME_PATTERN) ?? [];
    const [name = '', ...columns] = declared.map((identifier) => identifier.replaceAll('``', '`'));
    const data = dump.subarray(start, end);
    yield { name, columns, rows: countRows(data), data };
    offset = dump.indexOf(opening, end);
  }
}

export const mysql: Engine = {
  title: 'MySQL or MariaDB',
  processes: /(^|\/)(mysqld|mariadbd)$/,
  images: /^(mysql|mysql-server|mariadb|percona|percona-server)$/,
  userVariables: splitWords('DB_USERNAME DB_USER DATABASE_USER MYSQL_USER'),
  passwordVariables: splitWords('MYSQL_PWD DB_PASSWORD DATABASE_PASSWORD MYSQL_PASSWORD'),
  hasAtomicRestore: false,
  inspectServer,
  getStableContent: (dump) => dump,
  parseTables,
  hashObjects,
};
