// Finds a project's working databases, and the addresses at which they can be backed up.

import {
  DATABASE_URL_VARIABLES,
  findDatabaseInEnv,
  findEnvVariable,
  flattenDatabase,
  isLoopbackHost,
} from '../database-config/connection.ts';
import type { DatabaseAddress } from '../model/database-address.ts';
import { DEFAULT_PORTS, getAddressKey } from '../model/database-address.ts';
import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { isInterpretationAbort } from '../model/invocation.ts';
import { ParsedArgs } from '../util/args.ts';
import { containsPath, getBaseName, getRelativePath } from '../util/paths.ts';
import { isKnown } from '../util/placeholders.ts';
import { ignoreErrors } from '../util/system.ts';
import { decodePercentEscapes, getOwnProperty } from '../util/text.ts';
import { escapeWildcards, matchesGlob } from '../util/wildcard.ts';
import { findMatchingConfigEntries, isDisposableDatabase, listDatabaseLabels } from './database.ts';

/** The connection options of each engine's command-line clients, beyond those that their packs parse. */
const DATABASE_CLIENTS = {
  postgres: {
    programPattern: /^(psql|pgcli|dropdb|pg_restore)$/,
    options: { port: '-p --port', user: '-U --username', socket: '' },
    otherValueOptions: '-c -d -h',
    portVariable: 'PGPORT',
  },
  mysql: {
    programPattern: /^(mysql|mariadb|mycli)/,
    options: { port: '-P --port', user: '-u --user', socket: '-S --socket' },
    otherValueOptions: '-D -e -h',
    portVariable: 'MYSQL_TCP_PORT',
  },
};

/** These options and variables redirect a client to a server that the command line does not name. */
const REDIRECTING_OPTION_PATTERN = /\b(hostaddr|service)=|--(defaults-[\w-]*|login-path)=/;
const REDIRECTING_VARIABLES = ['PGHOSTADDR', 'PGSERVICE', 'MYSQL_UNIX_PORT'];

const isServerEngine = (name: string | undefined): name is DatabaseAddress['engine'] =>
  getOwnProperty(DEFAULT_PORTS, name ?? '') !== undefined;

/** Returns the path of the project file that configures the database, if its `source` is a file. */
function findConfigFile({ source }: Database, invocation: Invocation): string | undefined {
  const path = invocation.resolvePath(source ?? '.');
  return isKnown(path) && invocation.workspace.disk.getKind(path) === 'file' ? path : undefined;
}

/**
 * Returns the database's server engine. If a project file gives only a name, the project's single driver determines the
 * engine. A hosted service's CLI has no such file.
 */
function resolveEngine(database: Database, invocation: Invocation): DatabaseAddress['engine'] | undefined {
  const drivers = findConfigFile(database, invocation)
    ? invocation.workspace.profile.databases.filter(isServerEngine)
    : [];
  const [engine, ...otherEngines] = database.engine ? [database.engine] : drivers;
  return isServerEngine(engine) && otherEngines.length === 0 ? engine : undefined;
}

/**
 * Returns the address of a local server database. Undefined for an embedded database, an unsupported engine, a remote
 * host, or an address with unknown parts.
 */
export function resolveDatabaseAddress(database: Database, invocation: Invocation): DatabaseAddress | undefined {
  const engine = resolveEngine(database, invocation);
  if (!engine || !database.name || database.file || invocation.host) return undefined;
  const { programPattern, options, otherValueOptions, portVariable } = DATABASE_CLIENTS[engine];
  const isClient = programPattern.test(invocation.program);
  // Skip `-psecret`, so that the letters of a MySQL password are not parsed as options.
  const clientArgs = invocation.args.filter((arg) => isClient && !(engine === 'mysql' && arg.startsWith('-p')));
  const args = new ParsedArgs(clientArgs, { valueOptions: `${Object.values(options).join(' ')} ${otherValueOptions}` });
  const getOption = (names: string) => (names ? args.getValue(names) : undefined);
  const getConnectionParameter = (key: string) =>
    isClient ? new RegExp(`[ ?&]${key}=([^\\s&]+)`).exec(invocation.commandLine)?.[1] : undefined;
  if (
    isClient &&
    (REDIRECTING_OPTION_PATTERN.test(invocation.commandLine) || findEnvVariable(invocation, REDIRECTING_VARIABLES))
  )
    return undefined;

  const environmentPort = findEnvVariable(invocation, [portVariable], isClient ? undefined : ['.env']);
  const explicitPort =
    getConnectionParameter('port') ?? database.port ?? getOption(options.port) ?? environmentPort?.value;
  const port = explicitPort ?? DEFAULT_PORTS[engine];
  const host = getOption(options.socket) ?? database.host ?? (engine === 'mysql' && explicitPort ? 'localhost' : '');
  const name = decodePercentEscapes(database.name);
  const user = getOption(options.user) ?? getConnectionParameter('user');
  const isLocal = isLoopbackHost(database.host) && isLoopbackHost(host);
  if (!isLocal || !isKnown([host, port, name, user, invocation.cwd].join())) return undefined;

  const configFile = findConfigFile(database, invocation);
  return { engine, host: host.replace(/^\[(.*)\]$/, '$1'), port, name, user, dir: invocation.cwd, config: configFile };
}

function listConfiguredDatabases(invocation: Invocation): Database[] {
  const urlVariables = [...DATABASE_URL_VARIABLES, ...invocation.workspace.profile.connectionVariables];
  const envFileDatabases = ['.env.local', '.env'].flatMap(
    (file) => findDatabaseInEnv(invocation, [file], urlVariables) ?? [],
  );
  const databases = [...invocation.interpreter.listToolDatabases(invocation), ...envFileDatabases].flatMap(
    flattenDatabase,
  );
  return databases.filter(({ name, file, source }) => source && (name || file));
}

/**
 * Returns the non-disposable databases configured in `cwd`, by default the call's working directory, or failing that in
 * the project root.
 */
export function findWorkingDatabases(
  baseInvocation: Invocation,
  cwd = baseInvocation.workspace.cwd,
): { database: Database; invocation: Invocation }[] {
  const { env, project } = baseInvocation.workspace;
  for (const directory of new Set([cwd, project])) {
    const invocation = baseInvocation
      .withArgv([''])
      .withContext({ cwd: directory, env, host: undefined, envProvider: undefined });
    // Interpretation has finished, so a config reader that exceeds a limit yields no databases.
    const databases =
      ignoreErrors(isInterpretationAbort, () =>
        listConfiguredDatabases(invocation).filter((database) => !isDisposableDatabase(database, invocation)),
      ) ?? [];
    if (databases.length > 0) return databases.map((database) => ({ database, invocation }));
  }
  return [];
}

/**
 * True if `databases.resettable` lists the database, which may then be reset after a backup. An embedded database may
 * also be listed by its path.
 */
export function isResettable(database: Database, invocation: Invocation): boolean {
  const { config, project } = invocation.workspace;
  const { file } = database;
  const labels = [
    ...listDatabaseLabels(database, invocation),
    ...(file && containsPath(project, file) ? [getRelativePath(project, file)] : []),
  ];
  return config.databases.resettable.some((entry) => labels.some((label) => matchesGlob(entry, label)));
}

/** The information that `init` and `verify` report about a database. */
export interface WorkingDatabase {
  name: string;
  /** The database's host. Undefined if it is local. */
  remoteHost?: string;
  address?: DatabaseAddress;
  file?: string;
  /**
   * The `databases.resettable` entry for this database. Undefined if it cannot be backed up or the config already lists
   * it.
   */
  resettableEntry?: string;
}

export function describeWorkingDatabases(baseInvocation: Invocation): WorkingDatabase[] {
  const entries = findWorkingDatabases(baseInvocation).flatMap(({ database, invocation }) => {
    const { file, host } = database;
    const [label] = listDatabaseLabels(database, invocation);
    const isMissing = file !== undefined && invocation.workspace.disk.getKind(file) !== 'file';
    if (!label || isMissing) return [];
    const address = resolveDatabaseAddress(database, invocation);
    const isListed =
      isResettable(database, invocation) || findMatchingConfigEntries('protected', database, invocation).length > 0;
    const name = address?.name ?? getBaseName(file ?? label);
    const resettableEntry = (address || file) && !isListed ? escapeWildcards(label) : undefined;
    const key = address ? getAddressKey(address) : label;
    const remoteHost = isLoopbackHost(host) ? undefined : host;
    return [[key, { name, remoteHost, address, file, resettableEntry }] as const];
  });
  return [...new Map(entries).values()];
}
