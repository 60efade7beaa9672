// Restores selected objects of a MySQL or MariaDB database. DDL is not transactional, so a restore may end halfway.

import { ignoreErrors } from '../../util/system.ts';
import { formatList, splitLines } from '../../util/text.ts';
import type { Connection, RestoreScope } from './engine.ts';
import { DatabaseError, isDatabaseError, RESPONSE_TIMEOUT_MS } from './engine.ts';
import { CLIENTS, quoteIdentifier, quoteString, runQuery, runTool } from './mysql-client.ts';
import type { DumpStatement } from './mysql-dump.ts';
import { DATABASE_DEFAULTS, DROP_PATTERN, parseStatements } from './mysql-dump.ts';

/** Matches the definer in the first line of a view, a trigger or a routine. No line with a row starts like that. */
const DEFINER_PATTERN = /^((?:CREATE |\/\*!\d+ )[^`\n]*)DEFINER=`[^`]*`@`[^`]*`/gm;
const DEFINER_DENIED_ERROR = 'ERROR 1227 ';

/** Only a trigger starts with this version comment. MariaDB prints the rest of it as it was typed. */
const TRIGGER_OR_FUNCTION_PATTERN = /^\/\*!50003 CREATE\*\/|^CREATE DEFINER=\S+ FUNCTION /;
const SUPER_GRANT_PATTERN = /^GRANT (ALL PRIVILEGES|.*\bSUPER\b.*) ON \*\.\* /;

const CREATE_DATABASE_PREFIX = 'CREATE DATABASE /*!32312 IF NOT EXISTS*/';

/** Throws a DatabaseError if the user could drop the objects of `statements` but not create them again. */
export function checkPrivileges(connection: Connection, statements: readonly DumpStatement[]): void {
  if (statements.some(({ head }) => TRIGGER_OR_FUNCTION_PATTERN.test(head))) {
    const sql = 'SELECT @@log_bin AND NOT @@log_bin_trust_function_creators; SHOW GRANTS';
    const [requiresSuper, ...grants] = runQuery(connection, sql, RESPONSE_TIMEOUT_MS);
    if (requiresSuper === '1' && !grants.some((grant) => SUPER_GRANT_PATTERN.test(grant))) {
      const reason = 'with binary logging on, a user without SUPER is denied the creation of its triggers or functions';
      throw new DatabaseError('refused', reason);
    }
  }
  const databaseName = quoteIdentifier(connection.address.name);
  runQuery(connection, `CREATE DATABASE IF NOT EXISTS ${databaseName}`, RESPONSE_TIMEOUT_MS);
}

const DROP_SETTINGS_SQL = `SET lock_wait_timeout = ${RESPONSE_TIMEOUT_MS / 1000}, foreign_key_checks = 0;`;

/** One statement locks all tables before it drops any, so a lock timeout changes nothing. */
function dropTables(connection: Connection, quotedNames: readonly string[]): void {
  const { name } = connection.address;
  const sql = `${DROP_SETTINGS_SQL} DROP TABLE IF EXISTS ${quotedNames.join()}`;
  try {
    runTool(connection, CLIENTS, ['--batch', `--database=${name}`], { input: sql });
  } catch (error) {
    const connectionsSql = `SELECT concat('connection ', id, ' of ', user) FROM information_schema.processlist
      WHERE db = ${quoteString(name)}`;
    const connections = ignoreErrors(isDatabaseError, () => runQuery(connection, connectionsSql, RESPONSE_TIMEOUT_MS));
    if (!connections?.length || !(error instanceof DatabaseError)) throw error;
    throw new DatabaseError(error.kind, `${error.message}. These are open: ${formatList(connections)}`);
  }
}

/** Returns the server's errors. One statement that fails must not keep the later tables' rows out. */
function loadScript(connection: Connection, script: Buffer): string[] {
  const args = ['--batch', '--binary-mode', '--force', `--database=${connection.address.name}`];
  const { stderr } = runTool(connection, CLIENTS, args, { input: script });
  return splitLines(stderr).filter((line) => line.startsWith('ERROR'));
}

/**
 * Drops the objects that `statements` define. Returns the errors for those other than tables, such as another user's
 * view, because the dropped tables must be loaded in any case.
 */
function dropObjects(connection: Connection, statements: readonly DumpStatement[]): string[] {
  const matches = statements.map(({ head }) => DROP_PATTERN.exec(head)).filter((match) => match !== null);
  const objects = matches.map(([, kind, quotedName = '']) => ({ kind, quotedName }));
  const collectNames = (kind: string) =>
    new Set(objects.filter((object) => object.kind === kind).map(({ quotedName }) => quotedName));
  // The dump tool also emits DROP TABLE for a view.
  const tableNames = [...collectNames('TABLE').difference(collectNames('VIEW'))];
  if (tableNames.length > 0) dropTables(connection, tableNames);
  const dropSql = objects
    .filter(({ kind }) => kind !== 'TABLE')
    .map(({ kind, quotedName }) => `DROP ${kind} IF EXISTS ${quotedName};`);
  return dropSql.length > 0 ? loadScript(connection, Buffer.from([DROP_SETTINGS_SQL, ...dropSql].join('\n'))) : [];
}

/** The database exists by the time that the script runs, so its defaults are set with ALTER DATABASE. */
const toScriptBytes = ({ bytes, objectName }: DumpStatement): Buffer =>
  objectName === DATABASE_DEFAULTS
    ? Buffer.from(bytes.toString().replace(CREATE_DATABASE_PREFIX, 'ALTER DATABASE'))
    : bytes;

/** Replaces the objects in `scope` with those of `dump`. Returns a warning if the result is not exact. */
export function restoreObjects(connection: Connection, dump: Buffer, scope: RestoreScope): string | undefined {
  const objectNames = new Set(scope.objectNames);
  const selectStatements = (sql: Buffer) =>
    parseStatements(sql).filter(({ objectName }) => objectName === undefined || objectNames.has(objectName));
  const statements = selectStatements(dump);
  checkPrivileges(connection, statements);
  const dropErrors = scope.currentDump ? dropObjects(connection, selectStatements(scope.currentDump)) : [];

  const script = Buffer.concat(statements.map(toScriptBytes));
  const errors = loadScript(connection, script);
  const isDefinerDenied = errors.some((line) => line.startsWith(DEFINER_DENIED_ERROR));
  const removeDefiners = () => Buffer.from(script.toString('latin1').replace(DEFINER_PATTERN, '$1'), 'latin1');
  const [error] = [...dropErrors, ...(isDefinerDenied ? loadScript(connection, removeDefiners()) : errors)];
  if (error) throw new DatabaseError('refused', `the server said: ${error}`);
  if (isDefinerDenied) return "its restored views, triggers and routines now belong to the project's user";
  return script.includes('` float ') ? 'the dump tool has rounded its FLOAT columns to six digits' : undefined;
}
