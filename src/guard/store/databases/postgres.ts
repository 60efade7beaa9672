// PostgreSQL. A restore empties the database and fills it in one transaction, so it needs neither the right to create
// databases nor the end of other connections.

import { ignoreErrors } from '../../util/system.ts';
import { formatList, parseJsonObject, splitLines, splitWords } from '../../util/text.ts';
import type { Connection, DumpedTable, Engine, Server } from './engine.ts';
import { DatabaseError, isDatabaseError, RESPONSE_TIMEOUT_MS } from './engine.ts';

/** Where to connect when the database itself is gone. */
const MAINTENANCE_DATABASE = 'postgres';

/** Any role sees the ids of the server's background processes, which outlive the connection that asks. */
const SERVER_INFO_SQL = `SELECT json_build_object(
  'port', current_setting('port'),
  'id', (SELECT system_identifier::text FROM pg_control_system()),
  'startTime', extract(epoch FROM pg_postmaster_start_time())::text,
  'pids', ARRAY(SELECT pid FROM pg_stat_activity WHERE datid IS NULL),
  'stamp', concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), txid_current_snapshot()),
  'creation', (SELECT format('CREATE DATABASE %I OWNER %I TEMPLATE template0 ENCODING %L LC_COLLATE %L LC_CTYPE %L',
      datname, pg_get_userbyid(datdba), pg_encoding_to_char(encoding), datcollate, datctype)
    FROM pg_database WHERE datname = :'name'))`;

/** Every server has the checkpointer, the background writer and the WAL writer. */
const MIN_PROCESS_COUNT = 3;

const LOCK_HOLDERS_SQL = `SELECT concat_ws(' ', 'process', pid, 'of', usename, nullif(application_name, ''))
  FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
  AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'relation')`;

/**
 * The extensions that the dump has stay, and so do their schemas and public, since the role may not be able to make them
 * again. A dump's grants count on there being no default privileges yet, and on a public that all may use.
 */
const createCleanupSql = (extensions: readonly string[]): string => `DO $haltline$
DECLARE step text;
  extensions name[] := '{${['plpgsql', ...extensions]}}';
  schemas oid[] := ARRAY(SELECT oid FROM pg_namespace WHERE nspname = 'public'
    UNION SELECT extnamespace FROM pg_extension WHERE extname = ANY (extensions));
BEGIN
  FOREACH step IN ARRAY ARRAY(
    SELECT format('DROP EVENT TRIGGER %I', evtname) FROM pg_event_trigger
      WHERE oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
    UNION ALL SELECT format('ALTER DEFAULT PRIVILEGES IN SCHEMA %s REVOKE ALL ON %s FROM %s', defaclnamespace::regnamespace,
        CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'FUNCTIONS' ELSE 'TYPES' END,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
      FROM pg_default_acl, aclexplode(defaclacl)
      WHERE defaclnamespace = ANY (schemas) AND pg_get_userbyid(defaclrole) = current_user
    UNION ALL SELECT format('DROP SERVER %I CASCADE', srvname) FROM pg_foreign_server
    UNION ALL SELECT format('DROP PUBLICATION %I', pubname) FROM pg_publication
    UNION ALL SELECT format('SELECT lo_unlink(%s)', oid) FROM pg_largeobject_metadata
    UNION ALL SELECT format('DROP EXTENSION IF EXISTS %I CASCADE', extname) FROM pg_extension
      WHERE extname <> ALL (extensions)
    UNION ALL SELECT format('DROP SCHEMA IF EXISTS %I CASCADE', nspname) FROM pg_namespace
      WHERE nspname !~ '^(pg_|information_schema$)' AND oid <> ALL (schemas)
      AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
    UNION ALL SELECT format('DROP %s IF EXISTS %s CASCADE', replace(type, ' object', ''), identity)
      FROM pg_depend d, pg_identify_object(classid, objid, 0)
      WHERE refobjid = ANY (schemas) AND refobjid <> 'pg_catalog'::regnamespace AND refclassid = 'pg_namespace'::regclass
      AND deptype = 'n' AND type <> 'extension'
      AND NOT EXISTS (SELECT FROM pg_depend part WHERE (part.classid, part.objid) = (d.classid, d.objid)
        AND part.objsubid = 0 AND part.deptype IN ('e', 'i')))
  LOOP EXECUTE step; END LOOP;
  IF to_regnamespace('public') IS NULL THEN CREATE SCHEMA public; END IF;
  GRANT USAGE ON SCHEMA public TO PUBLIC;
END $haltline$;`;

const EXTENSION_PATTERN = /(?<=^CREATE EXTENSION IF NOT EXISTS )("[\w-]+"|\w+)/gm;

const CREATE_SCHEMA_PATTERN = /(?<=\n--\n\n)CREATE SCHEMA /g;

/** The statements of a dump that a restore leaves out. */
const OMITTED_STATEMENT_PATTERNS = [
  // Servers before 17 lack the first, and the second would undo the limit on waiting.
  /^SET transaction_timeout = 0;$/m,
  /^SET lock_timeout = 0;$/m,
  // Only an extension's owner may comment on it.
  /(?<=\n--\n\n)COMMENT ON EXTENSION .*;$/gm,
  // Large objects come in a transaction of their own, whose end would be that of the restore's.
  /(?<=\nSELECT pg_catalog\.lo_close\(0\);\n\n)COMMIT;$/gm,
];

function getLoginEnv({ address, password }: Connection, database = address.name) {
  const { host, port, user } = address;
  return { PGHOST: host, PGPORT: port, PGUSER: user, PGPASSWORD: password, PGDATABASE: database };
}

function runPsql(connection: Connection, input: string | Buffer, database?: string, timeoutMs?: number): string {
  const variables = ['-v', 'ON_ERROR_STOP=1', '-v', `name=${connection.address.name}`];
  const env = { ...getLoginEnv(connection, database), PGCLIENTENCODING: 'UTF8' };
  return connection.run(['psql'], ['-XAtqw', ...variables], { env, input, timeoutMs }).stdout.toString();
}

function queryServerInfo(connection: Connection): Record<string, unknown> {
  const queryDatabase = (database?: string) =>
    parseJsonObject(runPsql(connection, SERVER_INFO_SQL, database, RESPONSE_TIMEOUT_MS)) ?? {};
  try {
    return queryDatabase();
  } catch (error) {
    const isRefused = error instanceof DatabaseError && error.kind === 'refused';
    const serverInfo = isRefused ? ignoreErrors(isDatabaseError, () => queryDatabase(MAINTENANCE_DATABASE)) : undefined;
    if (serverInfo?.creation !== null) throw error;
    return serverInfo;
  }
}

function loadDump(connection: Connection, dump: Buffer, ending: 'COMMIT' | 'ROLLBACK' = 'COMMIT'): void {
  // One character for each byte, whatever the encoding is.
  const text = OMITTED_STATEMENT_PATTERNS.reduce(
    (sql, statement) => sql.replace(statement, ''),
    dump.toString('latin1'),
  );
  const loadSql = text.replace(CREATE_SCHEMA_PATTERN, '$&IF NOT EXISTS ');
  const opening = `BEGIN; SET client_min_messages = error; SET lock_timeout = ${RESPONSE_TIMEOUT_MS};`;
  // psql's own --single-transaction would commit half a dump, if this process were killed and the input just ended.
  const script = [opening, createCleanupSql(text.match(EXTENSION_PATTERN) ?? []), loadSql, `${ending};\n`].join('\n');
  try {
    runPsql(connection, Buffer.from(script, 'latin1'));
  } catch (error) {
    const holders = splitLines(
      ignoreErrors(isDatabaseError, () => runPsql(connection, LOCK_HOLDERS_SQL, undefined, RESPONSE_TIMEOUT_MS)) ?? '',
    );
    if (holders.length === 0 || !(error instanceof DatabaseError)) throw error;
    throw new DatabaseError(error.kind, `${error.message}. These connections hold locks: ${formatList(holders)}`);
  }
}

function createAndLoad(connection: Connection, dump: Buffer, creation = ''): void {
  runPsql(connection, creation, MAINTENANCE_DATABASE);
  try {
    loadDump(connection, dump);
  } catch (error) {
    ignoreErrors(isDatabaseError, () => runPsql(connection, 'DROP DATABASE :"name"', MAINTENANCE_DATABASE));
    throw error;
  }
}

function inspectServer(connection: Connection): Server {
  const { port, id, startTime, pids, stamp, creation } = queryServerInfo(connection);
  const hasDatabase = typeof creation === 'string';
  return {
    port: String(port),
    id: String(id),
    instanceId: `${id} ${startTime}`,
    matchesProcess: (processes) =>
      processes.filter(({ pid }) => Array.isArray(pids) && pids.includes(pid)).length >= MIN_PROCESS_COUNT,
    hasDatabase,
    stamp: String(stamp),
    creation: hasDatabase ? creation : undefined,
    dump() {
      const args = ['-w', '--no-subscriptions', `--lock-wait-timeout=${RESPONSE_TIMEOUT_MS}`];
      return connection.run(['pg_dump'], args, { env: getLoginEnv(connection) }).stdout;
    },
    checkRestore: (dump) => loadDump(connection, dump, 'ROLLBACK'),
    restore(dump, { createSql }) {
      if (hasDatabase) loadDump(connection, dump);
      else createAndLoad(connection, dump, createSql);
      return undefined;
    },
  };
}

/** Newer tools put a random key around a dump. */
const getStableContent = (dump: Buffer): Buffer =>
  dump.subarray(dump.indexOf('\nSET '), dump.lastIndexOf('\n-- PostgreSQL database dump complete'));

const IDENTIFIER_PATTERN = /"(?:[^"]|"")*"|[^\s",.()]+/g;
const unquoteIdentifier = (name: string): string => name.replace(/^"|"$/g, '').replaceAll('""', '"');

const NEWLINE = 10;

function* parseTables(dump: Buffer): Generator<DumpedTable> {
  const [opening, middle, closing] = ['\n--\n\nCOPY ', ' FROM stdin;\n', '\n\\.\n'];
  for (let offset = dump.indexOf(opening); offset >= 0;) {
    const head = dump.indexOf(middle, offset);
    const start = head + middle.length;
    const end = dump.indexOf(closing, start - 1) + 1;
    if (head < 0 || end === 0) return;
    const [schema, table, ...columns] = (
      dump.toString('utf8', offset + opening.length, head).match(IDENTIFIER_PATTERN) ?? []
    ).map(unquoteIdentifier);
    let rows = 0;
    for (let row = start; row < end; row = dump.indexOf(NEWLINE, row) + 1) rows++;
    const name = schema === 'public' ? `${table}` : `${schema}.${table}`;
    yield { name, columns, rows, data: dump.subarray(start, end) };
    offset = dump.indexOf(opening, end);
  }
}

export const postgres: Engine = {
  title: 'PostgreSQL',
  processes: /(^|\/)(postgres|postmaster)(:|$)/,
  images: /^(postgres|postgresql|postgis|pgvector|timescaledb(-ha)?)$/,
  userVariables: splitWords('PGUSER DB_USERNAME DB_USER DATABASE_USER POSTGRES_USER'),
  passwordVariables: splitWords('PGPASSWORD DB_PASSWORD DATABASE_PASSWORD POSTGRES_PASSWORD'),
  hasAtomicRestore: true,
  inspectServer,
  getStableContent,
  parseTables,
};
