// Resolves the database of JavaScript tools whose config file contains the connection options.

import { findDatabaseInEnv, getStageName, parseDatabaseUrl } from '../../database-config/connection.ts';
import type { ToolEnvLoads } from '../../database-config/env-loaders.ts';
import { collectDatabases, listPossibleSettings } from '../../database-config/env-loaders.ts';
import type { DatabaseSettings } from '../../database-config/settings.ts';
import {
  findAssignedValues,
  findToolConfigFile,
  readModulesWithImports,
  readSourceCode,
} from '../../database-config/source-scanner.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { findOptionValue } from '../../util/args.ts';

interface OrmConfigSpec {
  /** The options that specify the config file. */
  options: string;
  /** The default names of the config file, without extensions. */
  stems: string;
  /** The options and variables that select a section of the config. */
  stages?: string;
  /** Returns the env files that the tool loads before its config. */
  loads?: (invocation: Invocation) => ToolEnvLoads['initialLoads'];
}

export const createOrmDatabaseResolver =
  ({
    options: configOptions,
    stems: configBaseNames,
    stages: stageSelectors = '',
    loads: getEnvLoads,
  }: OrmConfigSpec) =>
  (originalInvocation: Invocation): Database => {
    const invocation = originalInvocation.withCwd(findOptionValue(originalInvocation.args, '--cwd'));
    const url = findOptionValue(invocation.args, '--url --connection');
    if (url) return parseDatabaseUrl(url, 'the command line', invocation);
    const stage = getStageName(invocation, stageSelectors)?.replace(/\W/g, '.') ?? 'development';
    const configPath = findToolConfigFile(invocation, configOptions, configBaseNames);
    if (!configPath)
      return findDatabaseInEnv(invocation, [stage === 'test' ? '.env.test' : '.env']) ?? { forTests: stage === 'test' };

    const configCode = readSourceCode(invocation, configPath) ?? '';
    const section = stageSelectors ? findAssignedValues(configCode, `\\$?${stage}`).at(-1) : undefined;
    const resolveDatabase = (settings: DatabaseSettings) => {
      if (section) return settings.resolveOptionsBlock(section);
      return settings.parseOptionsBlock(configCode) ?? settings.parseOptionsBlock(settings.code);
    };
    const candidateSettings = listPossibleSettings(
      invocation,
      configPath,
      readModulesWithImports(invocation, configPath),
      { initialLoads: getEnvLoads?.(invocation) },
    );
    return collectDatabases(candidateSettings, resolveDatabase) ?? {};
  };
