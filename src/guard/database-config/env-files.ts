// Models the load order and precedence of env files. If the precedence is ambiguous, every candidate order is
// evaluated.

import type { Env } from '../util/env.ts';

/** One load of env files, read in order. By default, the first file that sets a variable takes precedence. */
export interface EnvFileLoad {
  files: string[];
  /** If true, each file overwrites existing variables, so the last file takes precedence. */
  overridesExisting?: boolean;
}

/** The alternative loads that a tool or a statement may perform. Exactly one of them occurs. */
export type LoadCandidates = EnvFileLoad[];

export const createDefiniteLoad = (...files: string[]): LoadCandidates => [{ files }];

export const makeLoadOptional = (loads: LoadCandidates): LoadCandidates => [...loads, { files: [] }];

/**
 * Returns the candidates for loading `files`. If `overridesExisting` is undefined, both precedence orders are returned.
 */
export function createLoadCandidates(files: string[], overridesExisting: boolean | undefined): LoadCandidates {
  if (overridesExisting !== undefined) return [{ files, overridesExisting }];
  return [{ files }, { files, overridesExisting: true }];
}

/**
 * Creates a load in which the last file takes precedence but the environment is not overridden, as with `--env-file` of
 * Node, Bun and uv.
 */
export const createLastWinsLoad = (files: string[]): EnvFileLoad => ({ files: files.toReversed() });

/** Lists the env files for `stage`, in the precedence order of Next.js and of Rails' dotenv. */
export function listStageEnvFiles(stage: string): string[] {
  const localFiles = stage === 'test' ? [] : ['.env.local'];
  return [`.env.${stage}.local`, ...localFiles, `.env.${stage}`, '.env'];
}

/**
 * Returns the candidates for a loader that selects files by NODE_ENV. Such loaders differ in the default of NODE_ENV
 * and in the precedence of .env.local.
 */
export function getNodeEnvLoads(env: Env): LoadCandidates {
  const stages = env.NODE_ENV ? [env.NODE_ENV] : ['development', 'production'];
  return stages.flatMap((stage) => {
    const files = listStageEnvFiles(stage);
    const stageFirstFiles = [`.env.${stage}.local`, `.env.${stage}`, ...files];
    return [{ files }, { files: stageFirstFiles }];
  });
}

/**
 * Returns the files that Node's dotenv loads when no path is passed. `dotenv/config` has always honored
 * DOTENV_CONFIG_*. Only recent versions honor DOTENV_*, or either prefix in a `config()` call.
 */
export function getDotenvDefaultLoads(env: Env, loadMode: 'preload' | 'call'): LoadCandidates {
  const createLoad = (path = '.env', override = 'false'): EnvFileLoad => ({
    files: [path],
    overridesExisting: override !== '' && override !== 'false',
  });
  const { DOTENV_CONFIG_PATH: path, DOTENV_CONFIG_OVERRIDE: override } = env;
  const legacyLoad = loadMode === 'preload' ? createLoad(path, override) : createLoad();
  const currentLoad = createLoad(env.DOTENV_PATH ?? path, env.DOTENV_OVERRIDE ?? override);
  const isSameLoad =
    legacyLoad.files[0] === currentLoad.files[0] && legacyLoad.overridesExisting === currentLoad.overridesExisting;
  return isSameLoad ? [legacyLoad] : [legacyLoad, currentLoad];
}

/** The loaded env files. Each list is sorted by descending precedence. */
export interface LoadedEnvFiles {
  /** The files that take precedence over the process environment. */
  overrideFiles: string[];
  fallbackFiles: string[];
}

export const NO_ENV_FILES: LoadedEnvFiles = { overrideFiles: [], fallbackFiles: [] };

export function applyEnvFileLoad(
  { overrideFiles, fallbackFiles }: LoadedEnvFiles,
  { files, overridesExisting }: EnvFileLoad,
): LoadedEnvFiles {
  if (overridesExisting) return { overrideFiles: [...files.toReversed(), ...overrideFiles], fallbackFiles };
  return { overrideFiles, fallbackFiles: [...fallbackFiles, ...files] };
}
