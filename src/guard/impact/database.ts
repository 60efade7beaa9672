// Determines whether a database is disposable.

import type { ProtectionLists } from '../config/schema.ts';
import {
  findDevelopmentDatabase,
  getDatabaseJournalKey,
  isLoopbackHost,
  isSameDatabase,
} from '../database-config/connection.ts';
import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Impact } from '../model/verdict.ts';
import { createImpact } from '../model/verdict.ts';
import { SCRATCH_NAME_PATTERN, TEST_WORD_PATTERN } from '../util/path-classification.ts';
import { getBaseName } from '../util/paths.ts';
import { isKnown } from '../util/placeholders.ts';
import { matchesGlob } from '../util/wildcard.ts';
import { isPathDeclared } from './path-classification.ts';

/** Matches whole words only: `shop-prod`, but not `products`. */
const PRODUCTION_WORD_PATTERN = /(^|[^a-z])(prod|production|live)([^a-z]|$)/i;
/** Matches `app_test` and `app-test`. */
const TEST_SUFFIX_PATTERN = /\w[-_]test$/;

/**
 * Returns the database's host relative to the local machine: web1 for `ssh web1 psql -h localhost`, and db for `docker
 * exec db psql`. An explicit host inside a local container is kept, because it usually comes from the project's .env.
 */
export function resolveDatabaseHost({ host }: Database, { host: executionHost }: Invocation): string | undefined {
  if (!executionHost) return host;
  const isOnExecutionHost = executionHost.isLocal ? !host : isLoopbackHost(host);
  return isOnExecutionHost ? executionHost.name : host;
}

/**
 * Returns the labels by which the config can refer to `database`, most specific first. Empty if the database is
 * unknown.
 */
export function listDatabaseLabels(database: Database, invocation: Invocation): string[] {
  const host = resolveDatabaseHost(database, invocation);
  const name = database.file ? getBaseName(database.file) : (database.name ?? '');
  const qualifiedName = `${isLoopbackHost(host) ? 'localhost' : host}/${name}`;
  if (!isKnown(qualifiedName)) return [];
  if (!name) return database.host ? [qualifiedName] : [];
  // An unqualified name refers to the local database, never to a remote one with the same name.
  if (invocation.host && !invocation.host.isLocal) return [qualifiedName];
  // An embedded database has no host, so its file name comes first.
  return database.file ? [name, qualifiedName] : [qualifiedName, name];
}

/** Returns the entries of the config list `databases[list]` that match `database`. */
export function findMatchingConfigEntries(
  list: keyof ProtectionLists,
  database: Database,
  invocation: Invocation,
): string[] {
  const { name = '', host = 'localhost' } = database;
  const labels = listDatabaseLabels(database, invocation);
  const fileOrName = database.file ?? name;
  // To fail safe, a protected name matches on every host.
  if (list === 'protected' && fileOrName) {
    labels.push(getBaseName(fileOrName), `${host}/${name}`);
  }
  const matchesDatabase = (entry: string) => labels.some((label) => matchesGlob(entry, label));
  return invocation.workspace.config.databases[list].filter(matchesDatabase);
}

/** Returns the files of a local embedded database as an impact, so that they can be checkpointed. */
export function getEmbeddedDatabaseImpact(database: Database, invocation: Invocation): Impact | undefined {
  const { workspace, host: executionHost } = invocation;
  const { file } = database;
  if (!file || executionHost) return undefined;
  // The most recent rows are in the write-ahead log of SQLite or DuckDB.
  const files = [file, `${file}-wal`, `${file}.wal`]
    .map((path) => workspace.disk.getOriginalPath(workspace.resolveRealPath(path)))
    .filter((path) => path !== undefined);
  const [mainFile] = files;
  if (!mainFile) return undefined;
  const isProtectedByName = findMatchingConfigEntries('protected', database, invocation).length > 0;
  const isProtected = isProtectedByName || isPathDeclared(workspace, 'protected', mainFile);
  return createImpact({ files, savable: !isProtected });
}

/** True if the config list `list` contains the database's name or file path. */
function isListedInConfig(list: keyof ProtectionLists, database: Database, invocation: Invocation): boolean {
  if (findMatchingConfigEntries(list, database, invocation).length > 0) return true;
  if (!database.file || invocation.host) return false;
  return isPathDeclared(invocation.workspace, list, database.file);
}

const isTestName = (name: string): boolean => TEST_WORD_PATTERN.test(name) || SCRATCH_NAME_PATTERN.test(name);

/** True if the name of the database or of its container marks it as a test database. */
function hasTestName(database: Database, { host: executionHost }: Invocation): boolean {
  const { name = '', host, file } = database;
  if (isTestName(file ? getBaseName(file) : name)) return true;
  if (!executionHost || host || !isKnown(name)) return false;
  // `test-db` is a container name, whereas `test.example.com` may be a shared server.
  const isContainer = !executionHost.name.includes('.');
  return isContainer && isTestName(executionHost.name);
}

/** True if `database` is the development database configured in .env. */
function isDevelopmentDatabase(database: Database, invocation: Invocation): boolean {
  const developmentDatabase = findDevelopmentDatabase(invocation);
  if (!developmentDatabase) return false;
  const host = database.host || developmentDatabase.host;
  if (!isSameDatabase(developmentDatabase, { ...database, host })) return false;
  // A local `app_test` is a test database even if .env refers to it.
  return !(isLoopbackHost(developmentDatabase.host) && TEST_SUFFIX_PATTERN.test(database.name ?? ''));
}

/**
 * True if the data in `database` may be destroyed. The config takes precedence, `protected` over `disposable`; then
 * come the tool's test flag and the file's location. A newly created or test-named database is disposable unless it is
 * the development database.
 */
export function isDisposableDatabase(database: Database, invocation: Invocation): boolean {
  const { workspace, host: executionHost } = invocation;
  const { name = '', host = '', file, forTests } = database;
  if (isListedInConfig('protected', database, invocation)) return false;
  if (isListedInConfig('disposable', database, invocation) || forTests) return true;
  if (file && (file === ':memory:' || workspace.isTemporary(file))) return true;

  const isNew = workspace.journal.hasCreated(getDatabaseJournalKey(database, invocation));
  if (!isNew) {
    const names = [name, host, executionHost?.name ?? ''];
    if (names.some((candidateName) => PRODUCTION_WORD_PATTERN.test(candidateName))) return false;
    if (!hasTestName(database, invocation)) return false;
  }
  return !isDevelopmentDatabase(database, invocation);
}
