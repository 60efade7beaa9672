import { mergeDatabases, parseDatabaseUrl } from '../../database-config/connection.ts';
import { createDefiniteLoad, makeLoadOptional } from '../../database-config/env-files.ts';
import { collectDatabases, listPossibleSettings } from '../../database-config/env-loaders.ts';
import type { DatabaseSettings } from '../../database-config/settings.ts';
import {
  concatenateModules,
  findAssignedValues,
  findExpressionsAfter,
  readModulesWithImports,
  readSourceCode,
} from '../../database-config/source-scanner.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { definePack, defineRowLossRule } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';

function resolveUrls(settingsVariants: DatabaseSettings[], urls: string[]): Database | undefined {
  return collectDatabases(settingsVariants, (settings) =>
    mergeDatabases(urls.flatMap((url) => settings.resolveUrl(url) ?? [])),
  );
}

function resolveFlaskDatabase(invocation: Invocation): Database {
  const modules = readModulesWithImports(invocation, 'config.py', 'app.py', 'app/__init__.py', 'app/config.py');
  // The flask command loads these first, if python-dotenv is installed.
  const preloadedFiles = makeLoadOptional(createDefiniteLoad('.env', '.flaskenv'));
  const settingsVariants = listPossibleSettings(invocation, "the app's config", modules, {
    initialLoads: preloadedFiles,
  });
  return (
    resolveUrls(settingsVariants, findAssignedValues(concatenateModules(modules), 'SQLALCHEMY_DATABASE_URI')) ?? {}
  );
}

/** Resolves the database from the URL that env.py sets, or else from alembic.ini. */
function resolveAlembicDatabase(invocation: Invocation): Database {
  const file = findOptionValue(invocation.args, '-c --config') ?? invocation.env.ALEMBIC_CONFIG ?? 'alembic.ini';
  const iniSection =
    (invocation.readFile(file) ?? '').split(`[${findOptionValue(invocation.args, '-n --name') ?? 'alembic'}]`)[1] ?? '';
  const getSetting = (key: string) => new RegExp(`^${key} *= *(\\S+)`, 'm').exec(iniSection)?.[1];
  const scriptPath = `${getSetting('script_location')?.replace('%(here)s', `${file}/..`) ?? 'alembic'}/env.py`;
  const settingsVariants = listPossibleSettings(invocation, scriptPath, readModulesWithImports(invocation, scriptPath));
  const code = readSourceCode(invocation, scriptPath) ?? '';
  const scriptUrls = findExpressionsAfter(code, /sqlalchemy\.url["'](?:,|\]\s*=)|create_(?:async_)?engine\(/g);
  const url = /engine_from_config|^$/.test(code) && getSetting('sqlalchemy.url');
  return resolveUrls(settingsVariants, scriptUrls) ?? (url ? parseDatabaseUrl(url, file, invocation) : {});
}

export default definePack({
  id: 'alembic',
  detect: { packages: ['alembic', 'flask-migrate'], files: ['alembic.ini'] },
  database: (invocation) =>
    invocation.program === 'flask' ? resolveFlaskDatabase(invocation) : resolveAlembicDatabase(invocation),
  rules: [
    defineRowLossRule({
      id: 'alembic/downgrade',
      command: ['alembic downgrade', 'flask db downgrade'],
      unless: '--sql',
      instead: '{program} {head} history',
      stops: ['alembic downgrade base', 'flask db downgrade'],
    }),
  ],
});
