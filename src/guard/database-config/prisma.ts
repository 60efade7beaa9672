// Resolves Prisma's datasource from its config file or its schema.

import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { findOptionValue } from '../util/args.ts';
import { getParentPath } from '../util/paths.ts';
import { splitWords } from '../util/text.ts';
import { createDefiniteLoad, makeLoadOptional } from './env-files.ts';
import { collectDatabases, listPossibleSettings } from './env-loaders.ts';
import { findAssignedValues, findToolConfigFile, readModulesWithImports, readSourceCode } from './source-scanner.ts';

/** Matches `"prisma": { "schema": "db/schema.prisma" }` in package.json. */
const MANIFEST_SCHEMA_PATTERN = /"prisma"\s*:\s*\{[^}]*"schema"\s*:\s*"([^"]+)/;
const DATASOURCE_START_PATTERN = /^\s*datasource /m;
const DATASOURCE_BLOCK_PATTERN = /datasource [^}]*/;
const DEFAULT_SCHEMA_PATHS = ['prisma', 'schema.prisma', 'prisma/schema'];
const DEFAULT_DATASOURCE = 'url = env("DATABASE_URL")';

export function findPrismaConfig(invocation: Invocation): string | undefined {
  return findToolConfigFile(invocation, '--config', 'prisma.config .config/prisma');
}

/** Returns the schema file that declares the datasource. `paths` may contain files and directories. */
function findSchemaFile(invocation: Invocation, paths: string[]): string | undefined {
  const listDirectory = (directory: string) =>
    invocation.workspace.disk
      .listDirectory(invocation.resolveLocalPath(directory))
      .map((name) => `${directory}/${name}`);
  const files = paths.flatMap((path) => [path, ...listDirectory(path)]);
  return files.find(
    (file) => file.endsWith('.prisma') && DATASOURCE_START_PATTERN.test(invocation.readFile(file) ?? ''),
  );
}

/**
 * Returns the database for the first of `keys` that the datasource defines. The config's datasource overrides the
 * schema's.
 */
export function resolvePrismaDatabase(invocation: Invocation, keys: string): Database | undefined {
  const configPath = findPrismaConfig(invocation);
  const code = (configPath && readSourceCode(invocation, configPath)) ?? '';
  const [configDatasource] = findAssignedValues(code, 'datasource');
  const manifestSchemaPath = MANIFEST_SCHEMA_PATTERN.exec(invocation.readFile('package.json') ?? '')?.[1];
  // Prisma loads these env files automatically only if there is no config file.
  const defaultLoads = createDefiniteLoad('.env', 'prisma/.env');
  const possibleSettings = configPath
    ? listPossibleSettings(invocation, configPath, readModulesWithImports(invocation, configPath), {
        fallbackLoads: makeLoadOptional(defaultLoads),
      })
    : listPossibleSettings(invocation, 'the Prisma schema', [], { fallbackLoads: defaultLoads });

  return collectDatabases(possibleSettings, (settings) => {
    const explicitSchemaPath =
      findOptionValue(invocation.args, '--schema') ??
      settings.evaluate(findAssignedValues(code, 'schema')[0]) ??
      manifestSchemaPath;
    const schemaPath = findSchemaFile(invocation, explicitSchemaPath ? [explicitSchemaPath] : DEFAULT_SCHEMA_PATHS);
    const schemaDatasource =
      schemaPath && DATASOURCE_BLOCK_PATTERN.exec(readSourceCode(invocation, schemaPath) ?? '')?.[0];
    const datasource =
      configDatasource ?? schemaDatasource ?? (configPath || explicitSchemaPath ? '' : DEFAULT_DATASOURCE);
    const [urlExpression] = splitWords(keys).flatMap((key) => findAssignedValues(datasource, key));
    const file = configDatasource ? configPath : schemaPath;
    return settings.resolveUrl(urlExpression, file && getParentPath(invocation.resolvePath(file)));
  });
}
