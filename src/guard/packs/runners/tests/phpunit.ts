// Detects Laravel tests that wipe the database through a trait such as RefreshDatabase.

import { LARAVEL_CACHED_CONFIG_PATH, resolveLaravelDatabase } from '../../../database-config/laravel.ts';
import type { Database } from '../../../model/effects/data.ts';
import type { Invocation } from '../../../model/invocation.ts';
import { findOptionValue } from '../../../util/args.ts';
import type { Env } from '../../../util/env.ts';
import { TEST_WORD_PATTERN } from '../../../util/path-classification.ts';
import { DATABASE_OVERRIDE_PATTERN, emitTestWipe, getPathArguments, globTestFiles, readSetupCode } from './setup.ts';

const XML_COMMENT_PATTERN = /<!--[\s\S]*?-->/g;
/** Matches a tag such as `<env name="DB_DATABASE" value="testing"/>`. */
const VARIABLE_TAG_PATTERN = /<(env|server) [^>]*>/g;
/** Matches `use RefreshDatabase;` in a class, and Pest's `uses(RefreshDatabase::class)`. */
const WIPING_TRAIT_PATTERN = /(?:[{;]\s+ use [^;]*?|uses?\([^;]*?)(RefreshDatabase|Database(?:Migrations|Truncation))/;

const BOOTSTRAP_FILE_GLOB = 'tests/@(TestCase|CreatesApplication|bootstrap).php';
/** The files that all tests except unit tests inherit from. */
const BASE_TEST_FILES = ['tests/TestCase.php', 'tests/Pest.php'];

function getXmlAttribute(tag: string, name: string): string | undefined {
  return new RegExp(`${name}=["']([^"']*)`).exec(tag)?.[1];
}

/** Returns the environment of the tests, including the variables from phpunit.xml. */
function getTestEnv(invocation: Invocation): Env {
  const explicitConfigFile = findOptionValue(invocation.args, '-c --configuration');
  const configFiles = [explicitConfigFile ?? 'phpunit.xml', 'phpunit.xml.dist', 'phpunit.dist.xml'];
  const xml = configFiles.map((file) => invocation.readFile(file)).find(Boolean) ?? '';
  const env = { ...invocation.env };
  for (const [tag, tagName] of xml.replace(XML_COMMENT_PATTERN, '').matchAll(VARIABLE_TAG_PATTERN)) {
    const name = getXmlAttribute(tag, 'name') ?? '';
    const shouldOverride = tagName === 'server' || getXmlAttribute(tag, 'force') === 'true';
    if (shouldOverride || env[name] === undefined) env[name] = getXmlAttribute(tag, 'value');
  }
  return env;
}

/** Returns the test files that the command line selects. */
function listSelectedTests(invocation: Invocation): string[] {
  const paths = getPathArguments(invocation).filter((path) => !path.endsWith('.xml'));
  const suite = findOptionValue(invocation.args, '--testsuite');
  if (suite) paths.push(`tests/${suite}`);
  if (paths.length === 0) paths.push('tests');
  const files = paths.flatMap((path) => {
    const isFile = path.endsWith('.php');
    return isFile ? [path] : globTestFiles(invocation, `${path}/**/*Test.php`);
  });
  // The filter is a pattern. Every file with a matching test contains its first word.
  const testFilter = findOptionValue(invocation.args, '--filter') ?? '';
  const filterKeyword = /\w+/.exec(testFilter)?.[0] ?? '';
  return files.filter((file) => (file + invocation.readFile(file)).includes(filterKeyword));
}

/** Returns the name of the trait with which a selected test wipes the database. */
function findWipingTrait(invocation: Invocation): string | undefined {
  const selectedFiles = listSelectedTests(invocation);
  const hasOnlyUnitTests = selectedFiles.every((file) => file.includes('/Unit/'));
  const files = hasOnlyUnitTests ? selectedFiles : [...selectedFiles, ...BASE_TEST_FILES];
  return WIPING_TRAIT_PATTERN.exec(readSetupCode(invocation, files))?.[1];
}

function resolveDatabaseForEnv(invocation: Invocation, env: Env): Database {
  return resolveLaravelDatabase(invocation.withArgv(['artisan']).withContext({ env }));
}

export function handlePhpunit(invocation: Invocation): void {
  if (invocation.readFile('artisan') === undefined) return;
  // A parallel run creates its own databases.
  if (invocation.args.includes('-p') || invocation.args.includes('--parallel')) return;
  const target = resolveDatabaseForEnv(invocation, getTestEnv(invocation));
  if (target.file === ':memory:' || TEST_WORD_PATTERN.test(target.name ?? '')) return;
  // Many base classes use Mockery without mocking the database, so `mock` is ignored here.
  const bootstrapCode = readSetupCode(invocation, globTestFiles(invocation, BOOTSTRAP_FILE_GLOB));
  if (DATABASE_OVERRIDE_PATTERN.test(bootstrapCode.replace(/mock/gi, ''))) return;
  const traitName = findWipingTrait(invocation);
  if (!traitName) return;
  const adviceText =
    invocation.readFile(LARAVEL_CACHED_CONFIG_PATH) === undefined
      ? 'set DB_DATABASE to a database for tests in phpunit.xml or .env.testing. An exported variable outranks both.'
      : '`php artisan config:clear` removes the cached config, which outranks phpunit.xml.';
  emitTestWipe(invocation, {
    target,
    cause: traitName,
    instead: adviceText,
    developmentDatabase: resolveDatabaseForEnv(invocation, {}),
  });
}
