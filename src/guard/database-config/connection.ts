// Resolves the database that a command would connect to. Precedence: options, environment variables, env files,
// framework config.

import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { findOptionValue } from '../util/args.ts';
import { parseEnvFile } from '../util/env.ts';
import { containsPath, getRelativePath } from '../util/paths.ts';
import { isKnown, UNKNOWN } from '../util/placeholders.ts';
import { getOwnProperty, splitWords } from '../util/text.ts';

const ENGINE_ALIASES: Record<string, string> = {
  postgresql: 'postgres',
  pg: 'postgres',
  pgsql: 'postgres',
  pgx: 'postgres',
  mysql2: 'mysql',
  mariadb: 'mysql',
  sqlite3: 'sqlite',
  file: 'sqlite',
  rediss: 'redis',
};

export const normalizeEngineName = (name: string): string => getOwnProperty(ENGINE_ALIASES, name) ?? name;

/** Captures the scheme and the remainder of `jdbc:postgresql:rest` or `postgresql+asyncpg:rest`. */
const URL_PATTERN = /^(?:jdbc:)?([a-z][a-z\d]*)(?:\+\w+)?:(.*)$/is;
/** Captures the host, port and name of `//user:password@host:port/name`. Also accepts Go's `tcp(host:port)`. */
const SERVER_ADDRESS_PATTERN = /^\/\/(?:.*@)?(?:tcp\()?([^/:?;)]*):?([^/?;),]+)?[^/?;]*\/?([^?;]*)/s;
/** Matches the leading slashes and the query string of a SQLite URL. */
const SQLITE_URL_AFFIX_PATTERN = /^\/\/\/?|\?.*/g;
const IN_MEMORY_PATTERN = /^\/*($|mem:)|:memory:|mode=memory/;
const SQLITE_FILE_PATTERN = /:memory:|\.(sqlite3?|db)$/;
/** Also matches a Unix socket directory and an empty host. */
const LOOPBACK_HOST_PATTERN = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1\]?|\/.*|)$/;

export const isSqliteFileName = (name: string): boolean => SQLITE_FILE_PATTERN.test(name);

/** Returns the value of a `key=value` parameter in a connection string or a URL query. */
function getConnectionParameter(url: string, keys: string): string | undefined {
  return new RegExp(`(?:^|[\\s;?&])(?:${keys})\\s*=\\s*([^\\s;&]+)`, 'i').exec(url)?.[1];
}

/** Parses a URL, a `key=value` connection string, or a database name. The result never includes the password. */
export function parseDatabaseUrl(url: string, source: string, invocation: Invocation): Database {
  if (!isKnown(url.slice(0, 1))) return { name: UNKNOWN, source };
  const [, scheme, urlRemainder = ''] = URL_PATTERN.exec(url) ?? [];
  const engine = scheme && normalizeEngineName(scheme.toLowerCase());
  if (engine === 'sqlite' || engine === 'h2' || url === ':memory:') {
    const file = IN_MEMORY_PATTERN.test(urlRemainder)
      ? ':memory:'
      : invocation.resolvePath(urlRemainder.replace(SQLITE_URL_AFFIX_PATTERN, ''));
    return { engine: 'sqlite', file, source };
  }
  const name = getConnectionParameter(url, 'dbname|database|initial catalog');
  if (!engine) {
    const bareName = url.includes('=') ? undefined : url;
    return { name: name ?? bareName, host: getConnectionParameter(url, 'host|server'), source };
  }
  const [, host, port, path] = SERVER_ADDRESS_PATTERN.exec(urlRemainder) ?? [];
  const server = {
    host: host || getConnectionParameter(url, 'host'),
    port: port ?? getConnectionParameter(url, 'port'),
  };
  return { engine, name: name ?? (path || undefined), ...server, source };
}

export interface VariableLookup {
  value: string;
  source: string;
}

const createUnknownLookup = (providerName: string): VariableLookup => ({
  value: UNKNOWN,
  source: `the variables of ${providerName}`,
});

/** Returns the first of `names` that is set, from the first of `files` that sets any of them. */
export function findVariableInEnvFiles(
  invocation: Invocation,
  names: readonly string[],
  files: readonly string[],
): VariableLookup | undefined {
  if (invocation.host && !invocation.host.isLocal) return createUnknownLookup(invocation.host.name);
  for (const file of files) {
    if (!isKnown(file)) return createUnknownLookup('an env file that cannot be named');
    const variables = parseEnvFile(invocation.readFile(file));
    const name = names.find((candidateName) => getOwnProperty(variables, candidateName));
    if (name) return { value: variables[name] ?? '', source: file };
  }
  return undefined;
}

/** Returns the first of `names` that is set in the environment, or else in one of the env `files`. */
export function findEnvVariable(
  invocation: Invocation,
  names: readonly string[],
  files?: readonly string[],
): VariableLookup | undefined {
  const { envProvider, envFiles } = invocation.context;
  const name = names.find((candidateName) => invocation.env[candidateName]);
  const value = name && invocation.env[name];
  if (envProvider && (!value || value === UNKNOWN)) return createUnknownLookup(envProvider);
  if (!name || !value) return files && findVariableInEnvFiles(invocation, names, files);
  if (value === invocation.workspace.env[name]) return { value, source: `$${name}` };
  const path = envFiles?.find(({ variables }) => variables[name] === value)?.path;
  if (!path) return { value, source: `${name} on the command line` };
  return { value, source: containsPath(invocation.cwd, path) ? getRelativePath(invocation.cwd, path) : path };
}

export const DATABASE_URL_VARIABLES = splitWords(
  'DATABASE_URL DB_URL POSTGRES_URL MYSQL_URL MONGODB_URI MONGO_URL SQLALCHEMY_DATABASE_URI TURSO_DATABASE_URL',
);

/** Returns `database` and its additional databases as a flat list. */
export const flattenDatabase = ({ also = [], ...database }: Database): Database[] => [database, ...also];

/** Returns the first of `databases`, with the others attached as additional databases. */
export function mergeDatabases(databases: Database[]): Database | undefined {
  const [primaryDatabase, ...also] = databases.flatMap(flattenDatabase);
  return primaryDatabase && { ...primaryDatabase, also };
}

export const isLoopbackHost = (host = ''): boolean => LOOPBACK_HOST_PATTERN.test(host);

export function isSameDatabase(left: Database, right: Database): boolean {
  const areBothLoopback = isLoopbackHost(left.host) && isLoopbackHost(right.host);
  const hasDifferentPorts = isKnown(left.port ?? UNKNOWN) && isKnown(right.port ?? UNKNOWN) && left.port !== right.port;
  const isSameServer = (left.host === right.host || areBothLoopback) && !hasDifferentPorts;
  return isSameServer && left.name === right.name && left.file === right.file;
}

/**
 * Returns the journal key of a database that the command line created. The key includes the server, so a database with
 * the same name on another server does not count as new.
 */
export function getDatabaseJournalKey(database: Database, invocation: Invocation): string {
  const { engine = 'postgres', name, host } = database;
  const port = database.port ?? findOptionValue(invocation.args, '-p --port') ?? invocation.env.PGPORT ?? '5432';
  const server = isLoopbackHost(host) ? (invocation.host?.name ?? 'localhost') : host;
  return `database ${engine} ${server}:${port}/${name}`;
}

/** Resolves the database from the conventional environment variables, such as DATABASE_URL and DB_NAME. */
export function findDatabaseInEnv(
  invocation: Invocation,
  files: readonly string[],
  urlVariables = DATABASE_URL_VARIABLES,
): Database | undefined {
  const urlLookup = findEnvVariable(invocation, urlVariables, files);
  if (urlLookup) return parseDatabaseUrl(urlLookup.value, urlLookup.source, invocation);
  const nameLookup = findEnvVariable(invocation, ['DB_DATABASE', 'DB_NAME', 'DATABASE_NAME'], files);
  if (!nameLookup) return undefined;
  if (isSqliteFileName(nameLookup.value)) return createSqliteDatabase(nameLookup.value, nameLookup.source, invocation);
  const getSetting = (...names: string[]) => findEnvVariable(invocation, names, [...files, '.env'])?.value;
  const engine = getSetting('DB_CONNECTION');
  const host = getSetting('DB_HOST', 'DATABASE_HOST');
  const port = getSetting('DB_PORT', 'DATABASE_PORT');
  return {
    engine: engine && normalizeEngineName(engine),
    name: nameLookup.value,
    host,
    port,
    source: nameLookup.source,
  };
}

export function createSqliteDatabase(path: string, source: string, invocation: Invocation): Database {
  return parseDatabaseUrl(`sqlite:///${path}`, source, invocation);
}

/**
 * Returns the database that .env configures. Falls back to the project root's .env, which the packages of a monorepo
 * often share.
 */
export function findDevelopmentDatabase(invocation: Invocation): Database | undefined {
  const host = invocation.host && { ...invocation.host, isLocal: true };
  const invocationWithoutEnv = invocation.withContext({ env: {}, envProvider: undefined, host });
  const { project } = invocation.workspace;
  const isInPackage = !host && invocation.cwd !== project && containsPath(project, invocation.cwd);
  const localDatabase = findDatabaseInEnv(invocationWithoutEnv, ['.env']);
  return localDatabase || !isInPackage
    ? localDatabase
    : findDatabaseInEnv(invocationWithoutEnv.withCwd(project), ['.env']);
}

/**
 * Returns the stage (environment name) from the first of `selectors` that is set. A selector is an option or a variable
 * name.
 */
export function getStageName(invocation: Invocation, selectors: string): string | undefined {
  const findArgumentValue = (name: string) => invocation.args.find((arg) => arg.startsWith(`${name}=`))?.split('=')[1];
  const variableValues = splitWords(selectors).map(
    (name) => findArgumentValue(name) ?? getOwnProperty(invocation.env, name),
  );
  return findOptionValue(invocation.args, selectors) ?? variableValues.find(Boolean);
}

/** Resolves the database of a tool that reads its URL only from the variables in `names`. */
export function resolveDatabaseFromVariables(invocation: Invocation, names: string, files = ['.env']): Database {
  const urlLookup = findEnvVariable(invocation, splitWords(names), files);
  return urlLookup ? parseDatabaseUrl(urlLookup.value, urlLookup.source, invocation) : {};
}
