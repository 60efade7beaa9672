// Merges the defaults, the team's config file and the user's local config file.
import { getOwnProperty, parseJsonObject } from '../util/text.ts';
import type { Config, Level, ProtectionLists } from './schema.ts';
import { getPackId } from './schema.ts';
import { validateConfig } from './validation.ts';

/** Precedence: the level set for `ruleId`, then the level set for its pack, then the preset's level. */
export function getRuleLevel(config: Config, ruleId: string): Level {
  const packId = getPackId(ruleId);
  const configuredLevel = getOwnProperty(config.rules, ruleId) ?? getOwnProperty(config.rules, packId);
  if (configuredLevel) return configuredLevel;
  return packId === 'strict' && config.preset !== 'strict' ? 'off' : 'block';
}

const DEFAULT_CONFIG: Config = {
  preset: 'balanced',
  rules: {},
  protectedBranches: ['main', 'master'],
  paths: { protected: [], disposable: [] },
  databases: { protected: [], disposable: [], resettable: [] },
  ownRules: [],
  checkpoints: { enabled: true, databases: true, days: 7, megabytes: 1024 },
  acceptedSecrets: [],
};

/** An entry in `overrides.disposable` is removed from `base.protected`. */
function mergeLists(base: ProtectionLists, overrides: Partial<ProtectionLists> = {}): ProtectionLists {
  const disposable = overrides.disposable ?? [];
  const stillProtected = base.protected.filter((entry) => !disposable.includes(entry));
  return {
    protected: [...stillProtected, ...(overrides.protected ?? [])],
    disposable: [...base.disposable, ...disposable],
  };
}

/** A pack's level in `overrides` replaces the levels in `base` of all rules of that pack. */
function mergeLevels(base: Config['rules'], overrides: Config['rules'] = {}): Config['rules'] {
  const retainedLevels = Object.entries(base).filter(([id]) => !getOwnProperty(overrides, getPackId(id)));
  return { ...Object.fromEntries(retainedLevels), ...overrides };
}

/** The first configured list replaces the default branches. A later list is appended. */
function mergeBranches(base: Config, overrides: string[] | undefined): string[] {
  if (!overrides) return base.protectedBranches;
  return base === DEFAULT_CONFIG ? overrides : [...base.protectedBranches, ...overrides];
}

/** Scalar values in `overrides` replace those in `base`, and lists are concatenated. */
function mergeConfigs(base: Config, overrides: Partial<Config>): Config {
  const { ownRules = [], acceptedSecrets = [] } = overrides;
  const overriddenRuleIds = ownRules.map(({ id }) => id);
  const retainedRules = base.ownRules.filter(({ id }) => !overriddenRuleIds.includes(id));
  return {
    preset: overrides.preset ?? base.preset,
    rules: mergeLevels(base.rules, overrides.rules),
    protectedBranches: mergeBranches(base, overrides.protectedBranches),
    paths: mergeLists(base.paths, overrides.paths),
    databases: {
      ...mergeLists(base.databases, overrides.databases),
      resettable: [...base.databases.resettable, ...(overrides.databases?.resettable ?? [])],
    },
    ownRules: [...retainedRules, ...ownRules],
    checkpoints: { ...base.checkpoints, ...overrides.checkpoints },
    acceptedSecrets: [...base.acceptedSecrets, ...acceptedSecrets],
  };
}

/** Returns the path of the user's local config, which is next to the team's config `file`. */
export const getLocalConfigPath = (file: string): string => file.replace(/\.json$/, '.local.json');

export interface LoadedConfig {
  config: Config;
  /** The first validation error. An invalid file is treated as empty. */
  problem?: string;
}

/** Loads `file` and then its local config. A missing or empty file is ignored. */
export function loadConfig(file: string, readFile: (file: string) => string | undefined): LoadedConfig {
  let config = DEFAULT_CONFIG;
  let firstProblem: string | undefined;
  for (const path of [file, getLocalConfigPath(file)]) {
    const text = readFile(path) ?? '';
    const isEmpty = text.trim() === '';
    const problem = isEmpty ? undefined : validateConfig(text, config.ownRules);
    if (problem) firstProblem ??= `${path} is not valid: ${problem}.`;
    else config = mergeConfigs(config, parseJsonObject(text) ?? {});
  }
  return { config, problem: firstProblem };
}

/** Returns the repository's `config` with the protected entries and rules of `userConfig` added. */
export function addUserProtections(userConfig: Config, config: Config): Config {
  const mergeProtected = <Key extends 'paths' | 'databases'>(key: Key): Config[Key] => ({
    ...config[key],
    protected: [...userConfig[key].protected, ...config[key].protected],
  });
  return {
    ...config,
    paths: mergeProtected('paths'),
    databases: mergeProtected('databases'),
    ownRules: [...userConfig.ownRules, ...config.ownRules],
  };
}
