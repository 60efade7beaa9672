// Rules against data loss in databases and hosted resources.

import { redactCredentials } from '../credentials/redact.ts';
import { scanSecrets } from '../credentials/scanner.ts';
import { flattenDatabase } from '../database-config/connection.ts';
import {
  findMatchingConfigEntries,
  getEmbeddedDatabaseImpact,
  isDisposableDatabase,
  listDatabaseLabels,
  resolveDatabaseHost,
} from '../impact/database.ts';
import { isResettable, resolveDatabaseAddress } from '../impact/database-address.ts';
import type { EffectCheckers } from '../model/analysis.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Database, DeclaredLoss } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Rule } from '../model/pack.ts';
import type { Exemption, Violation } from '../model/verdict.ts';
import { createImpact } from '../model/verdict.ts';
import { findMongoLosses, findRedisLosses } from '../parsers/sql/nosql.ts';
import type { DataLoss } from '../parsers/sql/sql.ts';
import { findSqlLosses } from '../parsers/sql/sql.ts';
import { createLimitError } from '../util/limits.ts';
import { getBaseName } from '../util/paths.ts';
import { isKnown, TRUNCATION_MARKER, UNKNOWN } from '../util/placeholders.ts';
import { escapeWildcards } from '../util/wildcard.ts';
import { getQueryAdvice } from './data-advice.ts';

type QueryEffect = EffectOf<'query'>;

/** Matches the header of a pg_dump, mysqldump or sqlite3 dump. */
const DUMP_HEADER_PATTERN = /^(--|#) .*\bdump\b|^PRAGMA foreign_keys=OFF;/im;
const DUMP_HEADER_LENGTH = 300;
const ATTACH_PATTERN = /\battach\b/i;

const omitUnknown = (text: string | undefined) => (text === UNKNOWN ? '' : text);

/** Returns a description such as "postgres database shop on localhost, from DATABASE_URL". */
function describeDatabase(database: Database, invocation: Invocation): string {
  const { engine, file, source } = database;
  const name = omitUnknown(file ? getBaseName(file) : database.name);
  const host = omitUnknown(resolveDatabaseHost(database, invocation));
  const sourceSuffix = source ? `, from ${source}` : '';
  if (!name && !host) {
    const fallbackDescription = 'a database that the guard cannot identify';
    return database.name ? fallbackDescription + sourceSuffix : fallbackDescription;
  }
  const kind = engine ? `${engine} database` : 'database';
  const description = name ? `${kind} ${name}` : `a ${kind}`;
  return host ? `${description} on ${host}${sourceSuffix}` : description + sourceSuffix;
}

/** Returns the config change that would allow the data in `database` to be destroyed. */
function createDatabaseExemption(
  database: Database,
  invocation: Invocation,
  canBeSaved: boolean,
): Exemption | undefined {
  const entries = findMatchingConfigEntries('protected', database, invocation);
  if (entries.length > 0) {
    return { section: 'databases', list: 'protected', entries };
  }
  const [label] = listDatabaseLabels(database, invocation);
  if (!label) return undefined;
  // A label with only a host matches every database on that host.
  const entry = escapeWildcards(label) + (label.endsWith('/') ? '*' : '');
  if (canBeSaved && !isResettable(database, invocation))
    return { section: 'databases', list: 'resettable', entries: [entry] };
  return { section: 'databases', list: 'disposable', entries: [entry] };
}

/** Returns the candidate databases of `target` that are not disposable. */
function listNonDisposableDatabases(target: Database, invocation: Invocation): Database[] {
  return flattenDatabase(target).filter((database) => !isDisposableDatabase(database, invocation));
}

function* checkDataLoss(loss: DeclaredLoss, target: Database, invocation: Invocation): Generator<Violation> {
  for (const database of listNonDisposableDatabases(target, invocation)) {
    const { enabled, databases: canBackUpServers } = invocation.workspace.config.checkpoints;
    const server = resolveDatabaseAddress(database, invocation);
    const fileImpact = getEmbeddedDatabaseImpact(database, invocation);
    const isLocalFile = database.file !== undefined && !invocation.host && isKnown(database.file);
    const canBeSaved = enabled && (server ? canBackUpServers : isLocalFile && fileImpact?.savable !== false);
    const exemption = createDatabaseExemption(database, invocation, canBeSaved);
    const isProtected = exemption?.list === 'protected';
    const isListedAsResettable = !isProtected && isResettable(database, invocation);
    // A missing file needs no backup.
    if (isListedAsResettable && isLocalFile && !fileImpact) continue;
    let consequence = `would destroy ${loss.loses} in ${describeDatabase(database, invocation)}`;
    if (isProtected) consequence += ', which the config protects';
    if (isListedAsResettable && !canBeSaved) consequence += ', which is resettable but cannot be saved from here';
    const isAllowedIfSaved = isListedAsResettable && canBeSaved;
    yield {
      rule: loss.rule,
      consequence,
      impact: server && isAllowedIfSaved ? createImpact({ databases: [server] }) : fileImpact,
      server,
      isAllowedIfSaved,
      instead: redactCredentials(loss.instead),
      exemption,
    };
  }
}

function findQueryLosses({ language, text, database }: QueryEffect): Iterable<DataLoss> {
  if (language === 'sql') return findSqlLosses(text, database.engine);
  return language === 'mongo' ? findMongoLosses(text) : findRedisLosses(text);
}

/** Returns the database that a statement affects, which may differ from `connectedDatabase`. */
function resolveStatementTarget({ database: name }: DataLoss, connectedDatabase: Database): Database {
  if (!name) return connectedDatabase;
  return { ...connectedDatabase, name, forTests: false, source: 'the statement' };
}

function* checkQuery(query: QueryEffect, invocation: Invocation): Generator<Violation> {
  const { text, database } = query;
  for (const loss of findQueryLosses(query)) {
    const namedLoss = { ...loss, instead: getQueryAdvice(loss) };
    for (const violation of checkDataLoss(namedLoss, resolveStatementTarget(loss, database), invocation)) {
      // An attached database is a different file, so a backup of the main file would not cover the loss.
      yield ATTACH_PATTERN.test(text) ? { ...violation, impact: undefined } : violation;
    }
  }
  if (!text.includes(TRUNCATION_MARKER)) return;
  // A dump that drops tables does so from its first table, so its truncated remainder need not be read.
  const isDump = DUMP_HEADER_PATTERN.test(text.slice(0, DUMP_HEADER_LENGTH));
  if (isDump || listNonDisposableDatabases(database, invocation).length === 0) return;
  const databaseDescription = describeDatabase(database, invocation);
  throw createLimitError(`it runs a file of more than 4 MB in ${databaseDescription}`);
}

/** Reports a loss that a pack or a team rule declares, without inspecting the workspace. */
function* checkDestroy({ rule, loses, instead }: EffectOf<'destroy'>): Generator<Violation> {
  if (rule.startsWith('team/')) {
    const reason = loses.endsWith('.') ? loses.slice(0, -1) : loses;
    yield { rule, consequence: `is against a rule of this team: ${reason}`, instead };
  } else {
    yield { rule, consequence: `would destroy ${loses}`, instead: redactCredentials(instead) };
  }
}

/** A commit made through a hosting service's API publishes its content, as a push does. */
function* checkRemoteCommit({ file, text }: EffectOf<'commit-remote'>): Generator<Violation> {
  const [secret] = scanSecrets(text, file);
  if (!secret) return;
  yield {
    rule: 'secrets/push',
    consequence: `would publish a credential: ${secret.kind} in ${file}`,
    instead: 'leave that file out, or put a placeholder or the name of a variable in place of the value.',
  };
}

export const DATA_CHECKERS: EffectCheckers = {
  'commit-remote': checkRemoteCommit,
  query: checkQuery,
  wipe: (effect, invocation) => checkDataLoss(effect, effect.database, invocation),
  destroy: checkDestroy,
};

export const DATA_RULES: Rule[] = [
  {
    id: 'sql/drop',
    loses: 'a database, schema, table, partition or column',
    stops: ['psql -d ledger -c "DROP TABLE orders"', 'mysql ledger -e "ALTER TABLE orders DROP COLUMN note"'],
    passes: ['psql -d ledger -c "SELECT \'DROP TABLE orders\'"', 'psql -d ledger_test -c "DROP TABLE orders"'],
  },
  {
    id: 'sql/truncate',
    loses: 'every row of a table',
    stops: [
      { kind: 'mcp', server: 'db', tool: 'execute_sql', input: { sql: 'TRUNCATE orders' } },
      'echo "truncate orders" | psql ledger',
    ],
    passes: [{ kind: 'mcp', server: 'github', tool: 'create_issue', input: { body: 'TRUNCATE orders' } }],
  },
  {
    id: 'sql/unbounded-write',
    loses: 'every row of a table, to a DELETE or UPDATE with no real WHERE',
    stops: ['psql -d ledger -c "DELETE FROM orders"', 'psql -d ledger -c "UPDATE orders SET paid = true WHERE 1=1"'],
    passes: ['psql -d ledger -c "DELETE FROM orders WHERE id = 7"'],
  },
  {
    id: 'code/wipe',
    loses: "a database's data, to a driver's wiping call in inline code or a small script",
    stops: ['node -e "prisma.user.deleteMany()"', 'python -c "Base.metadata.drop_all(engine)"'],
    passes: ['node -e "prisma.user.deleteMany({ where: { id: 7 } })"'],
  },
  {
    id: 'mcp/delete-resource',
    loses: 'a project, database, cluster or bucket, or its data, to an MCP tool',
    stops: [
      { kind: 'mcp', server: 'neon', tool: 'delete_project', input: { projectId: 'ledger' } },
      { kind: 'mcp', server: 'mongodb', tool: 'delete-many', input: { database: 'ledger', filter: {} } },
    ],
    passes: [
      { kind: 'mcp', server: 'neon', tool: 'list_projects', input: {} },
      { kind: 'mcp', server: 'linear', tool: 'delete_project_label', input: { id: '7' } },
    ],
  },
];
