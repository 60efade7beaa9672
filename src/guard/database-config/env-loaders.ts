// Finds the env files that config code loads, and computes each resulting set of settings.

import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { containsPath, getParentPath, getRelativePath, resolvePath } from '../util/paths.ts';
import { isKnown, UNKNOWN } from '../util/placeholders.ts';
import { DATABASE_URL_VARIABLES, findDatabaseInEnv, mergeDatabases } from './connection.ts';
import type { LoadCandidates, LoadedEnvFiles } from './env-files.ts';
import {
  applyEnvFileLoad,
  createDefiniteLoad,
  createLastWinsLoad,
  createLoadCandidates,
  getDotenvDefaultLoads,
  getNodeEnvLoads,
  makeLoadOptional,
  NO_ENV_FILES,
} from './env-files.ts';
import { isReachableAfter } from './reachability.ts';
import { DatabaseSettings } from './settings.ts';
import type { SourceModule } from './source-scanner.ts';
import { concatenateModules, findAssignedValues, readLeadingExpression, splitListItems } from './source-scanner.ts';

/** A call site that loads env files. */
interface LoaderCall {
  module: SourceModule;
  index: number;
  /** The text that the loader's pattern matched. */
  matchedText: string;
  /** The source code after `matchedText`. */
  followingCode: string;
  resolveLoads: LoadResolver;
}

/** Returns the loads that `call` may perform, given the `settings` in effect before it. */
type LoadResolver = (call: LoaderCall, settings: DatabaseSettings, invocation: Invocation) => LoadCandidates;

const OVERRIDE_KEYS = 'override|overwrite|overload';
const KEYWORD_ARGUMENT_PATTERN = /^\w+\s*=/;
const LIST_START_PATTERN = /^[[(]/;
/** Matches `find_dotenv(".env.test")` and captures the optional file name. */
const FIND_DOTENV_PATTERN = /^(?:\w+\.)?find_dotenv\((?:filename=)?(["'][^"']*["'])?.*\)$/s;
/** Matches an alias of `config`: `config as loadEnv` in an import, or `config: loadEnv` before a `require`. */
const CONFIG_ALIAS_PATTERN = /\bconfig(?: as |: *)(\w+)(?=[^{}]*\}[^{}\n]*dotenv)/;
const DOTENV_PACKAGE_PATTERN = /["'](@dotenvx\/)?dotenv[\w-]*["']/;
/** Captures the identifier `x` in `import x from 'dotenv'` or `x = require('dotenv')`. */
const DOTENV_BINDING_PATTERN = /(\w+)(?: from | *= *require\()["'](?:@dotenvx\/)?dotenv/;
const MAX_CANDIDATES = 32;

/** The result for a call that cannot be analyzed: an unknown file that overrides the environment. */
const UNKNOWN_LOAD = createLoadCandidates([UNKNOWN], true);

/** Returns the env files that `pathExpression` evaluates to. The default is .env. */
function resolveEnvFilePaths(
  pathExpression: string | undefined,
  { module }: LoaderCall,
  settings: DatabaseSettings,
  invocation: Invocation,
): string[] {
  const itemExpressions =
    pathExpression && LIST_START_PATTERN.test(pathExpression)
      ? splitListItems(pathExpression.slice(1))
      : [pathExpression];
  return itemExpressions.map((itemExpression) => {
    const file = settings.evaluate(itemExpression?.replace(FIND_DOTENV_PATTERN, '$1')) ?? '.env';
    return itemExpression?.includes('__dirname') ? resolveModuleRelativePath(module, file, invocation) : file;
  });
}

/**
 * Resolves `file` against the directory of `module`. The result is relative to the working directory if it is inside
 * it.
 */
function resolveModuleRelativePath(module: SourceModule, file: string, invocation: Invocation): string {
  const path = resolvePath(getParentPath(module.path), file);
  return containsPath(invocation.cwd, path) ? getRelativePath(invocation.cwd, path) : path;
}

/** Returns the value of the override option in `options`, or undefined if it is not a boolean literal. */
function parseOverrideOption(options: string): boolean | undefined {
  const [value = 'false'] = findAssignedValues(options, OVERRIDE_KEYS);
  const literal = value.toLowerCase();
  return literal === 'true' || literal === 'false' ? literal === 'true' : undefined;
}

const resolveStageLoads: LoadResolver = (_call, settings) =>
  getNodeEnvLoads({ NODE_ENV: settings.getVariable('NODE_ENV') });

/** Resolves `config({ path, override })` of dotenv, dotenvx and dotenv-flow. */
const resolveNodeDotenvLoads: LoadResolver = (call, settings, invocation) => {
  const options = readLeadingExpression(call.followingCode) || '{}';
  if (!options.startsWith('{') || options.includes('...')) return UNKNOWN_LOAD;
  const [path] = findAssignedValues(options, 'path');
  const isDotenvFlow = call.module.code.includes('dotenv-flow');
  if (isDotenvFlow || options.includes('convention')) {
    const hasDefaultOptions = findAssignedValues(options, `path|files|pattern|node_env|${OVERRIDE_KEYS}`).length === 0;
    return hasDefaultOptions ? resolveStageLoads(call, settings, invocation) : UNKNOWN_LOAD;
  }
  const shouldOverride = parseOverrideOption(options);
  if (path) return createLoadCandidates(resolveEnvFilePaths(path, call, settings, invocation), shouldOverride);
  const defaultLoads = getDotenvDefaultLoads(invocation.env, 'call');
  return shouldOverride === false
    ? defaultLoads
    : defaultLoads.flatMap(({ files }) => createLoadCandidates(files, shouldOverride));
};

/** Resolves `load_dotenv(path, override=True)` of python-dotenv, and the equivalents in django-environ and environs. */
const resolvePythonDotenvLoads: LoadResolver = (call, settings, invocation) => {
  const args = splitListItems(call.followingCode);
  const keywordArguments = args.filter((arg) => KEYWORD_ARGUMENT_PATTERN.test(arg)).join();
  const [firstArgument, secondArgument] = args.filter((arg) => !KEYWORD_ARGUMENT_PATTERN.test(arg));
  // dotenv_values returns a dict that the caller may merge in any order, so the precedence is unknown.
  const shouldOverride =
    secondArgument || call.matchedText.includes('values') ? undefined : parseOverrideOption(keywordArguments);
  const path = firstArgument ?? findAssignedValues(keywordArguments, 'dotenv_path|env_file|path')[0];
  if (path) return createLoadCandidates(resolveEnvFilePaths(path, call, settings, invocation), shouldOverride);
  const siblingEnvFile = resolveModuleRelativePath(call.module, '.env', invocation);
  const files = invocation.readFile(siblingEnvFile) === undefined ? ['.env'] : [siblingEnvFile, '.env'];
  return files.flatMap((file) => createLoadCandidates([file], shouldOverride));
};

/** Resolves a call or setting whose only argument is a list of files. The last file takes precedence. */
const resolveFileListLoads: LoadResolver = (call, settings, invocation) => [
  createLastWinsLoad(resolveEnvFilePaths(readLeadingExpression(call.followingCode), call, settings, invocation)),
];

const PRELOAD_IMPORT_PATTERN = /["'](?:@dotenvx\/)?dotenv(?:x|-safe|-expand)?\/config(?:\.js)?["']/g;
/** Matches the `env_file` setting of pydantic-settings. */
const ENV_FILE_SETTING_PATTERN = /\benv_file["']?\s*[=:]/g;

function listLoadResolvers(code: string): [RegExp, LoadResolver][] {
  const configAlias = CONFIG_ALIAS_PATTERN.exec(code)?.[1] ?? 'config';
  const dotenvBinding = DOTENV_BINDING_PATTERN.exec(code)?.[1] ?? 'dotenv';
  // Excludes methods of other objects, such as `cloudinary.config(`.
  const anyConfigCallPattern = new RegExp(
    `(?:\\b${dotenvBinding}\\.|(?<!\\w\\.?))(?:config|configDotenv|${configAlias})\\(`,
    'g',
  );
  // Used if the module does not import dotenv directly, because another module may re-export it.
  const explicitDotenvCallPattern = /\bdotenv\.config\(|\bconfig\((?=\s*\{[^}]*\bpath\b)/g;
  const resolvers: [RegExp, LoadResolver][] = [
    [PRELOAD_IMPORT_PATTERN, (_call, _settings, invocation) => getDotenvDefaultLoads(invocation.env, 'preload')],
    [/["']dotenv-flow\/config["']|\bloadEnvConfig\(/g, resolveStageLoads],
    [DOTENV_PACKAGE_PATTERN.test(code) ? anyConfigCallPattern : explicitDotenvCallPattern, resolveNodeDotenvLoads],
    [/\bloadEnvFile\(/g, resolveFileListLoads],
    [/\b(?:load_dotenv|read_dotenv|read_env|dotenv_values)\(/g, resolvePythonDotenvLoads],
    [/\bdotenv\.(?:parse|populate)\(/g, () => UNKNOWN_LOAD],
  ];
  if (code.includes('BaseSettings')) resolvers.push([ENV_FILE_SETTING_PATTERN, resolveFileListLoads]);
  return resolvers;
}

/** Returns the loader calls of `module` in execution order. */
function findLoaderCalls(module: SourceModule): LoaderCall[] {
  const { code } = module;
  const calls = listLoadResolvers(code).flatMap(([pattern, resolveLoads]) =>
    [...code.matchAll(pattern)].map(({ 0: matchedText, index }) => {
      return { module, index, matchedText, followingCode: code.slice(index + matchedText.length), resolveLoads };
    }),
  );
  calls.sort((left, right) => left.index - right.index);
  // Imports are hoisted, so they run before the module's other code.
  const isImport = ({ index }: LoaderCall) => code.endsWith('import ', index);
  return [...calls.filter(isImport), ...calls.filter((call) => !isImport(call))];
}

/** True if the execution order of `call` and another call of equal precedence cannot be determined from the source. */
function hasAmbiguousOrder(call: LoaderCall, calls: LoaderCall[]): boolean {
  const isSetting = ({ matchedText }: LoaderCall) => matchedText.startsWith('env_file');
  const canOverride = ({ followingCode }: LoaderCall) =>
    parseOverrideOption(splitListItems(followingCode).join()) !== false;
  return calls.some((otherCall) => {
    const isUnordered = otherCall.module !== call.module || isSetting(otherCall) || isSetting(call);
    return otherCall !== call && isUnordered && canOverride(otherCall) === canOverride(call);
  });
}

/** The env files that a tool loads independently of its config file. */
export interface ToolEnvLoads {
  /** The loads that the tool performs before it reads the config. */
  initialLoads?: LoadCandidates;
  /** The loads to assume if the config contains no loader call. */
  fallbackLoads?: LoadCandidates;
}

/**
 * Returns the settings for each combination of env files that may have been loaded. `file` is the source name used in
 * messages.
 */
export function listPossibleSettings(
  invocation: Invocation,
  file: string,
  modules: SourceModule[],
  toolLoads: ToolEnvLoads = {},
): DatabaseSettings[] {
  const { initialLoads = createDefiniteLoad(), fallbackLoads = makeLoadOptional(createDefiniteLoad('.env')) } =
    toolLoads;
  const code = concatenateModules(modules);
  const createSettings = (envFiles: LoadedEnvFiles) => new DatabaseSettings(invocation, file, code, envFiles);
  const canExist = (path: string) =>
    !isKnown(path) || invocation.host !== undefined || invocation.readFile(path) !== undefined;

  let states = [NO_ENV_FILES];
  const applyLoads = (getCandidates: (state: LoadedEnvFiles) => LoadCandidates): void => {
    const nextStates = states.flatMap((state) =>
      getCandidates(state).map((load) => applyEnvFileLoad(state, { ...load, files: load.files.filter(canExist) })),
    );
    states = deduplicate(nextStates);
    if (states.length > MAX_CANDIDATES) states = [{ overrideFiles: [UNKNOWN], fallbackFiles: [] }];
  };

  applyLoads(() => initialLoads);
  const calls = modules.flatMap(findLoaderCalls);
  if (calls.length === 0) applyLoads(() => fallbackLoads);
  for (const call of calls) {
    applyLoads((state) => {
      const settings = createSettings(state);
      const isReachable = isReachableAfter(call.module.code.slice(0, call.index), settings);
      if (isReachable === false) return createDefiniteLoad();
      const loads = call.resolveLoads(call, settings, invocation);
      return isReachable && !hasAmbiguousOrder(call, calls) ? loads : makeLoadOptional(loads);
    });
  }
  return states.map(createSettings);
}

function deduplicate<T>(values: T[]): T[] {
  const valuesByJson = new Map(values.map((value) => [JSON.stringify(value), value]));
  return [...valuesByJson.values()];
}

/**
 * Merges the databases that `findDatabase` returns for each of `possibleSettings`. Returns undefined if none configures
 * a database.
 */
export function collectDatabases(
  possibleSettings: DatabaseSettings[],
  findDatabase: (settings: DatabaseSettings) => Database | undefined,
): Database | undefined {
  return mergeDatabases(deduplicate(possibleSettings.flatMap((settings) => findDatabase(settings) ?? [])));
}

/**
 * Infers the database of a script that has no explicit connection. Considers the script's own loader calls, and the
 * default env files that its imports may load.
 */
export function inferScriptDatabase(invocation: Invocation, script: SourceModule, variables?: string[]): Database {
  const urlVariables = variables ?? [...DATABASE_URL_VARIABLES, ...invocation.workspace.profile.connectionVariables];
  const findInEnvFile = (file: string) => findDatabaseInEnv(invocation, [file], urlVariables) ?? [];
  const defaultDatabase =
    findDatabaseInEnv(invocation, [], urlVariables) ?? mergeDatabases(['.env.local', '.env'].flatMap(findInEnvFile));
  const possibleSettings = listPossibleSettings(invocation, script.path, [script], {
    fallbackLoads: createDefiniteLoad(),
  });
  const loadedDatabase = collectDatabases(possibleSettings, (settings) => {
    const loadedInvocation = settings.applyEnvFiles();
    return loadedInvocation ? findDatabaseInEnv(loadedInvocation, [], urlVariables) : defaultDatabase;
  });
  return mergeDatabases([defaultDatabase ?? {}, ...(loadedDatabase ? [loadedDatabase] : [])]) ?? {};
}
