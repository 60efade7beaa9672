// Resolves the database of a Django project from DATABASES in its settings module.

import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { findOptionValue } from '../util/args.ts';
import { expandGlob } from '../workspace/filesystem/glob.ts';
import { getStageName, mergeDatabases } from './connection.ts';
import { createDefiniteLoad } from './env-files.ts';
import { collectDatabases, listPossibleSettings } from './env-loaders.ts';
import type { DatabaseSettings } from './settings.ts';
import {
  concatenateModules,
  findAssignedValues,
  readLeadingExpression,
  readModulesWithImports,
} from './source-scanner.ts';

const PROJECT_DIRECTORY_PATTERN = /.*\/(?=manage\.py$)/;
/** Matches `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")` and captures the module name. */
const DEFAULT_MODULE_PATTERN = /SETTINGS_MODULE["'],\s*["']([\w.]+)/;
const LOCAL_SETTINGS_IMPORT_PATTERN = /import.*local_settings|local_settings import/;
const URL_PARSE_CALL_PATTERN = /^dj_database_url\.parse\((.*)/s;
const URL_FROM_ENV_CALL_PATTERN = /^(?:dj_database_url\.config|env\.(?:db|db_url|dj_db_url))\((.*)/s;
/** Matches a first argument that names the environment variable: `"DB_URL"` or `env="DB_URL"`. */
const VARIABLE_ARGUMENT_PATTERN = /^\s*(?:\w*(?:env|var)=)?(["']\w+["'])/;
const TEST_OPTIONS_PATTERN = /["']TEST["']:\s*\{[^}]*\}/;

/**
 * Returns the expression that yields the URL of a DATABASES entry. django-environ and dj-database-url read DATABASE_URL
 * by default.
 */
function getUrlExpression(entry: string): string {
  const parseArguments = URL_PARSE_CALL_PATTERN.exec(entry)?.[1];
  if (parseArguments !== undefined) return readLeadingExpression(parseArguments);
  const args = URL_FROM_ENV_CALL_PATTERN.exec(entry)?.[1];
  if (args === undefined) return entry;
  const variableName = VARIABLE_ARGUMENT_PATTERN.exec(args)?.[1] ?? '"DATABASE_URL"';
  const [defaultValue = ''] = findAssignedValues(args, 'default');
  return `env(${variableName}, ${defaultValue})`;
}

function findSettingsFile(invocation: Invocation): string {
  const explicitModule = getStageName(invocation, '--settings DJANGO_SETTINGS_MODULE');
  const moduleName = explicitModule ?? DEFAULT_MODULE_PATTERN.exec(invocation.readFile('manage.py') ?? '')?.[1];
  const modulePath = moduleName?.replaceAll('.', '/');
  const candidateFiles = modulePath
    ? [`${modulePath}.py`, `${modulePath}/__init__.py`]
    : expandGlob(invocation.workspace.disk, invocation.resolveLocalPath('.'), '*/settings.py');
  return candidateFiles.find((file) => invocation.readFile(file) !== undefined) ?? 'settings.py';
}

function loadDjangoSettings(invocation: Invocation): DatabaseSettings[] {
  const settingsFile = findSettingsFile(invocation);
  const modules = readModulesWithImports(invocation, 'manage.py', settingsFile);
  const code = concatenateModules(modules);
  // local_settings.py is imported last, so it overrides the other modules.
  const localModules = LOCAL_SETTINGS_IMPORT_PATTERN.test(code)
    ? readModulesWithImports(invocation, `${settingsFile}/../local_settings.py`)
    : [];
  const fallbackLoads =
    code.includes('dotenv') || code.includes('decouple') ? createDefiniteLoad('.env') : createDefiniteLoad();
  return listPossibleSettings(invocation, settingsFile, [...modules, ...localModules], { fallbackLoads });
}

/**
 * Returns the database of the last unconditional assignment to DATABASES, plus those of later conditional assignments.
 */
function findAssignedDatabase(settings: DatabaseSettings, alias: string): Database | undefined {
  // Matches `DATABASES`, `DATABASES["default"]` or `DATABASES["default"]["NAME"]`.
  const assignmentTarget = `DATABASES(\\W+${alias}["']\\](\\W+NAME["']\\])?)?`;
  const assignmentPattern = new RegExp(`^( *)${assignmentTarget}(?::.*?)?(?: *=|\\.update\\()`, 'gm');
  let databases: Database[] = [];
  for (const match of settings.code.matchAll(assignmentPattern)) {
    const [matchedText, indent, aliasSubscript, nameSubscript] = match;
    let entry = readLeadingExpression(settings.code.slice(match.index + matchedText.length));
    if (nameSubscript) entry = `{NAME: ${entry}}`;
    if (!aliasSubscript) entry = findAssignedValues(entry, alias)[0] ?? '?';
    const database = entry.startsWith('{')
      ? settings.parseOptionsBlock(entry.replace(TEST_OPTIONS_PATTERN, ''))
      : settings.resolveUrl(getUrlExpression(entry));
    if (database) databases = indent ? [...databases, database] : [database];
  }
  return mergeDatabases(databases);
}

export function resolveDjangoDatabase(originalInvocation: Invocation): Database {
  const invocation = originalInvocation.withCwd(PROJECT_DIRECTORY_PATTERN.exec(originalInvocation.path)?.[0]);
  const alias = findOptionValue(invocation.args, '--database')?.replace(/\W/g, '.') ?? 'default';
  return collectDatabases(loadDjangoSettings(invocation), (settings) => findAssignedDatabase(settings, alias)) ?? {};
}
