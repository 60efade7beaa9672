// Helpers shared by the test runner handlers: reading setup code and emitting the wipe effect.

import {
  findDatabaseInEnv,
  findDevelopmentDatabase,
  flattenDatabase,
  isLoopbackHost,
  isSameDatabase,
} from '../../../database-config/connection.ts';
import { readSourceCode } from '../../../database-config/source-scanner.ts';
import type { Database } from '../../../model/effects/data.ts';
import type { Invocation } from '../../../model/invocation.ts';
import { combinePatterns, SCRATCH_NAME_PATTERN, TEST_WORD_PATTERN } from '../../../util/path-classification.ts';
import { getBaseName } from '../../../util/paths.ts';
import { isKnown } from '../../../util/placeholders.ts';
import { expandGlob } from '../../../workspace/filesystem/glob.ts';

const MAX_FILES = 300;

/** Matches setup code that selects or checks its database instead of wiping the configured one. */
export const DATABASE_OVERRIDE_PATTERN = combinePatterns(
  // Assignments to the variable: `process.env.DB_URL = …`, `os.environ["DB_URL"] = …`.
  'env(iron)?(\\.\\w*(URL|URI|DB|DATABASE)\\w*|\\[.*(URL|URI|DB|DATABASE).*\\])\\s*=[^=]',
  'setenv|stubEnv|putenv',
  // A containerized, in-memory or mocked database.
  'container|memory|mock',
  // Test-specific env files, or a change to Laravel's database config.
  'next/jest|loadEnv\\(|dotenv-flow',
  'database\\.(default|connections)',
  // A check of the database name: `url.includes('test')`, `"test" not in url`.
  '(includes|endsWith|match)\\(.\\W*test',
  'test\\W+ (not )?in ',
);

/** Matches a development or production database name, such as `shop_dev` or `production`. */
const NON_TEST_NAME_PATTERN = /(^|[-_])(dev|prod)/;
/** Matches the selector after a test file, such as `::test_login` or `:12`. */
const TEST_SELECTOR_PATTERN = /:.*/;

export function globTestFiles(invocation: Invocation, pattern: string): string[] {
  const files = expandGlob(invocation.workspace.disk, invocation.resolveLocalPath('.'), pattern, { globstar: true });
  return files.slice(0, MAX_FILES);
}

/** Returns the concatenated code of `files`. Missing files are skipped. */
export function readSetupCode(invocation: Invocation, files: string[]): string {
  return files.map((file) => readSourceCode(invocation, file) ?? '').join('\n');
}

/** Returns the arguments that are existing files or directories. */
export function getPathArguments(invocation: Invocation): string[] {
  const isPathLike = (arg: string) => arg.includes('/') || arg.includes('.') || arg === 'tests';
  return invocation.args
    .map((arg) => arg.replace(TEST_SELECTOR_PATTERN, ''))
    .filter(isPathLike)
    .filter((path) => invocation.workspace.disk.getKind(invocation.resolveLocalPath(path)));
}

/** True if there is evidence that `database` is a development or production database. */
function isNonTestDatabase(invocation: Invocation, database: Database, activeDatabases: Database[]): boolean {
  const { file, host = '', source } = database;
  if (file && !invocation.workspace.disk.getKind(file)) return false;
  const name = file ? getBaseName(file) : database.name;
  if (!name || !isKnown(name + host)) return false;
  if (TEST_WORD_PATTERN.test(`${name} ${host}`) || SCRATCH_NAME_PATTERN.test(name)) return false;
  if (activeDatabases.some((activeDatabase) => isSameDatabase(activeDatabase, database))) return true;
  if (source?.endsWith('/.env') || NON_TEST_NAME_PATTERN.test(name)) return true;
  // Any other local database may be a test database, regardless of its name.
  return host.includes('.') && !isLoopbackHost(host);
}

interface TestWipe {
  target: Database | undefined;
  /** The call or trait that wipes `target`. */
  cause: string;
  instead: string;
  /** The database that the framework uses outside of tests. */
  developmentDatabase?: Database;
}

/** Emits a `wipe` effect if `target` is a development or production database. */
export function emitTestWipe(invocation: Invocation, { target, cause, instead, developmentDatabase }: TestWipe): void {
  const environmentDatabase = findDatabaseInEnv(invocation.withContext({ env: invocation.workspace.env }), []);
  const candidateDatabases = [developmentDatabase, findDevelopmentDatabase(invocation), environmentDatabase];
  const activeDatabases = candidateDatabases.filter((database) => database !== undefined);
  if (!target) return;
  for (const database of flattenDatabase(target)) {
    if (!isNonTestDatabase(invocation, database, activeDatabases)) continue;
    invocation.emitEffect({
      kind: 'wipe',
      rule: 'tests/wipe',
      loses: `what ${cause} clears`,
      instead,
      database,
      partial: true,
    });
  }
}
