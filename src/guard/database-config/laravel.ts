// Resolves the database of a Laravel application from a connection in config/database.php.

import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { findOptionValue } from '../util/args.ts';
import { getStageName } from './connection.ts';
import { DatabaseSettings } from './settings.ts';
import { findAssignedValues, readSourceCode } from './source-scanner.ts';

export const LARAVEL_CACHED_CONFIG_PATH = 'bootstrap/cache/config.php';
const CONFIG_PATH = 'config/database.php';

/** The equivalent of Laravel's default database config. */
const DEFAULT_CONFIG = `default: env('DB_CONNECTION'), connections: [
  sqlite: [driver: 'sqlite', url: env('DB_URL'), database: env('DB_DATABASE', 'database/database.sqlite')],
  other: [driver: env('DB_CONNECTION'), url: env('DB_URL'), host: env('DB_HOST'), port: env('DB_PORT'),
    database: env('DB_DATABASE')]]`;

const PROJECT_DIRECTORY_PATTERN = /.*\/(?=artisan$)/;
const DATABASE_PATH_CALL_PATTERN = /database_path\(['"]/g;

function readDatabaseConfig(invocation: Invocation): string {
  const code = readSourceCode(invocation, CONFIG_PATH)?.replace(DATABASE_PATH_CALL_PATTERN, '$&database/');
  return code?.includes('connections') ? code : DEFAULT_CONFIG;
}

function loadLaravelSettings(invocation: Invocation): DatabaseSettings {
  const cachedConfig = invocation.readFile(LARAVEL_CACHED_CONFIG_PATH);
  if (cachedConfig === undefined) {
    // Laravel falls back to .env if the stage has no env file.
    const stageEnvFile = `.env.${getStageName(invocation, '--env APP_ENV')}`;
    const envFile = invocation.readFile(stageEnvFile) === undefined ? '.env' : stageEnvFile;
    return new DatabaseSettings(invocation, CONFIG_PATH, readDatabaseConfig(invocation), {
      overrideFiles: [],
      fallbackFiles: [envFile],
    });
  }
  // The cached config overrides all environment variables. Its content is unknown if the current command line creates
  // it.
  const cachedDatabaseConfig = findAssignedValues(cachedConfig, 'database').find((section) =>
    section.includes('connections'),
  );
  const configPath = cachedDatabaseConfig ? LARAVEL_CACHED_CONFIG_PATH : CONFIG_PATH;
  return new DatabaseSettings(
    invocation.withContext({ env: {} }),
    configPath,
    cachedDatabaseConfig ?? readDatabaseConfig(invocation),
    { overrideFiles: [], fallbackFiles: ['.env'] },
  );
}

export function resolveLaravelDatabase(invocation: Invocation): Database {
  const settings = loadLaravelSettings(invocation.withCwd(PROJECT_DIRECTORY_PATTERN.exec(invocation.path)?.[0]));
  const [defaultConnection] = findAssignedValues(settings.code, 'default');
  const connectionName =
    findOptionValue(invocation.args, '--database') ?? settings.evaluate(defaultConnection) ?? 'other';
  const [connections = ''] = findAssignedValues(settings.code, 'connections');
  const [connection = ''] = findAssignedValues(connections, `${connectionName.replace(/\W/g, '.')}|other`);
  return settings.parseOptionsBlock(connection) ?? {};
}
