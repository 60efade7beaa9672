// Detects database wipes in pytest and JavaScript test runs. Reads the setup files, and the test files on the command
// line.

import { isSameDatabase } from '../../../database-config/connection.ts';
import { createDefiniteLoad } from '../../../database-config/env-files.ts';
import { listPossibleSettings } from '../../../database-config/env-loaders.ts';
import { resolvePrismaDatabase } from '../../../database-config/prisma.ts';
import type { DatabaseSettings } from '../../../database-config/settings.ts';
import {
  concatenateModules,
  findAssignedValues,
  findExpressionsAfter,
  readModulesWithImports,
} from '../../../database-config/source-scanner.ts';
import { findWipeOperation } from '../../../interpreters/code/inline-code.ts';
import type { Database } from '../../../model/effects/data.ts';
import type { Invocation } from '../../../model/invocation.ts';
import { DATABASE_OVERRIDE_PATTERN, emitTestWipe, getPathArguments, globTestFiles, readSetupCode } from './setup.ts';

/** Matches a connection URL variable such as `DATABASE_URL` or `MONGODB_URI`. */
const URL_VARIABLE_PATTERN = /(DATABASE|DB|POSTGRES|MYSQL|MONGO)\w*_UR[LI]/;
const PYTEST_CONFIG_FILES = ['pytest.ini', 'pyproject.toml', 'setup.cfg', 'tox.ini'];
/** The config keys under which a test runner lists its setup files. */
const SETUP_FILE_KEYS = 'setupFiles\\w*|globalSetup|globalTeardown|require';
const SCRIPT_PATH_PATTERN = /[\w./-]+\.[cm]?[jt]s\b/g;
/** Matches a config that sets test-specific variables, such as `env: {…}` or `.env.test`. */
const TEST_ENV_CONFIG_PATTERN = /^\s*env(_files)?\s*[=:]|pytest[-_]env|\.env\.(test|\$)|loadEnv|next\/jest/m;
const ENV_LOADER_PATTERN = /dotenv|BaseSettings/;
/** Matches the code that precedes a connection URL, such as `create_engine(` or `connectionString:`. */
const CONNECTION_PREFIX_PATTERN =
  /\b(?:connect|create_(?:async_)?engine|createConnection|createPool|postgres|drizzle|\w*MongoClient)\(|(?:connectionString|datasourceUrl|connection):/g;
/** Matches `{ log: ['query'] }`, an option that does not change the client's URL. */
const PRISMA_LOG_OPTION_PATTERN = /\{\s*log:[^}]*\}/;
const PRISMA_CLIENT_OPTIONS_PATTERN = /PrismaClient\(\s*[^)]/;

interface TestSetup {
  language: 'python' | 'node';
  /** The content of the test runner's config files. */
  config: string;
  files: string[];
}

function findPytestSetup(invocation: Invocation): TestSetup {
  const explicitPaths = getPathArguments(invocation);
  // A conftest.py may be in a directory on the command line, or next to a file on the command line.
  const getParentDirectory = (path: string) => `${path.slice(0, path.lastIndexOf('/') + 1)}.`;
  const adjacentDirectories = explicitPaths.flatMap((path) => [path, getParentDirectory(path)]);
  const searchDirectories = ['.', 'test', 'tests', ...adjacentDirectories];
  return {
    language: 'python',
    config: readSetupCode(invocation, PYTEST_CONFIG_FILES),
    files: [...searchDirectories.map((directory) => `${directory}/conftest.py`), ...explicitPaths],
  };
}

function findNodeSetup(invocation: Invocation): TestSetup {
  const explicitPaths = getPathArguments(invocation);
  const isConfigFile = (path: string) => path.includes('config') || path.endsWith('.json');
  // Matches names such as jest.config.js and .mocharc.yml.
  const defaultConfigFiles = globTestFiles(invocation, `?(.)${invocation.program}@(.config|rc).*`);
  const manifestValues = findAssignedValues(invocation.readFile('package.json') ?? '', invocation.program);
  const manifestSection = manifestValues.find((value) => value.startsWith('{')) ?? '';
  const config =
    readSetupCode(invocation, [...defaultConfigFiles, ...explicitPaths.filter(isConfigFile)]) + manifestSection;
  const setupPaths = findAssignedValues(config, SETUP_FILE_KEYS).join().match(SCRIPT_PATH_PATTERN) ?? [];
  // For Jest's `<rootDir>/setup.js`, the matched path is `/setup.js`.
  const relativePaths = setupPaths.map((file) => file.replace(/^\//, ''));
  return { language: 'node', config, files: [...relativePaths, ...explicitPaths] };
}

/**
 * True if the environment or a .env file has a connection URL variable. Without one, the tests cannot reach a non-test
 * database.
 */
function hasUrlVariable(invocation: Invocation): boolean {
  const envFileContent = invocation.readFile('.env') ?? invocation.readFile('../.env') ?? '';
  const searchTexts = [...Object.keys(invocation.env), envFileContent];
  return searchTexts.some((text) => URL_VARIABLE_PATTERN.test(text));
}

/** Returns the connection URL expressions in `code`, excluding option objects. */
function findConnectionUrls(code: string): string[] {
  const expressions = findExpressionsAfter(code, CONNECTION_PREFIX_PATTERN);
  return [...new Set(expressions.filter((url) => url && !url.startsWith('{')))];
}

/** Returns the database to which the setup code, or a module that it imports, connects. */
function findTargetDatabase(
  invocation: Invocation,
  setup: TestSetup,
  setupCode: string,
  wipeCall: string,
): Database | undefined {
  const modules = readModulesWithImports(invocation, ...setup.files);
  const testInvocation = invocation.withContext({ env: { NODE_ENV: 'test', ...invocation.env } });
  const defaultLoads = ENV_LOADER_PATTERN.test(concatenateModules(modules) + setup.config)
    ? createDefiniteLoad('.env')
    : createDefiniteLoad();
  const candidateSettings = listPossibleSettings(testInvocation, 'the test set-up', modules, {
    fallbackLoads: defaultLoads,
  });
  const [target, ...otherTargets] = candidateSettings.flatMap(
    (settings) => resolveConnection(settings, setupCode, wipeCall) ?? [],
  );
  // A test run is stopped only if all candidate settings resolve to the same database.
  return target && otherTargets.every((otherTarget) => isSameDatabase(otherTarget, target)) ? target : undefined;
}

function resolveConnection(settings: DatabaseSettings, setupCode: string, wipeCall: string): Database | undefined {
  const { code } = settings;
  const setupUrls = findConnectionUrls(setupCode);
  const [url, secondUrl] = setupUrls.length > 0 ? setupUrls : findConnectionUrls(code);
  // With two connections, it is unknown which one is wiped.
  if (secondUrl) return undefined;
  if (url) return settings.resolveUrl(url);

  if (!setupCode.toLowerCase().includes('prisma')) return undefined;
  // Client options may override the URL in the schema.
  if (PRISMA_CLIENT_OPTIONS_PATTERN.test(code.replace(PRISMA_LOG_OPTION_PATTERN, ''))) return undefined;
  const urlKeys = wipeCall.includes('reset') ? 'directUrl url' : 'url';
  const loadedInvocation = settings.applyEnvFiles();
  return loadedInvocation && resolvePrismaDatabase(loadedInvocation, urlKeys);
}

export function handleTestFixtures(invocation: Invocation): void {
  if (!hasUrlVariable(invocation)) return;
  const setup = invocation.program.startsWith('py') ? findPytestSetup(invocation) : findNodeSetup(invocation);
  const setupCode = readSetupCode(invocation, setup.files);
  const wipeCall = findWipeOperation(setupCode, setup.language);
  if (!wipeCall) return;
  if (DATABASE_OVERRIDE_PATTERN.test(setupCode) || TEST_ENV_CONFIG_PATTERN.test(setup.config)) return;
  emitTestWipe(invocation, {
    target: findTargetDatabase(invocation, setup, setupCode, wipeCall),
    cause: `the set-up's ${wipeCall}`,
    instead: 'point the variable that the set-up reads at a database with test in its name, and run the tests again.',
  });
}
