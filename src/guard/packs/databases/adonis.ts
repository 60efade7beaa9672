import { listStageEnvFiles } from '../../database-config/env-files.ts';
import { DatabaseSettings } from '../../database-config/settings.ts';
import { readSourceCode } from '../../database-config/source-scanner.ts';
import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';

export default definePack({
  id: 'adonis',
  detect: { packages: ['@adonisjs/lucid'] },
  targetOptions: '-c= --connection=',
  database(invocation) {
    const code = readSourceCode(invocation, 'config/database.ts') ?? '';
    const envFiles = listStageEnvFiles(invocation.env.NODE_ENV ?? 'development');
    const settings = new DatabaseSettings(invocation, 'config/database.ts', code, {
      overrideFiles: [],
      fallbackFiles: envFiles,
    });
    return settings.parseOptionsBlock(code.replace(/connection: *['"].*/, '')) ?? {};
  },
  rules: [
    defineDatabaseLossRule({
      id: 'adonis/wipe',
      command: 'ace|ace.js migration:fresh|migration:refresh|migration:reset|migration:rollback|db:wipe|db:truncate',
      unless: '--dry-run',
      loses: 'the tables that it drops',
      instead: 'node ace migration:status',
      stops: ['node ace migration:fresh'],
      passes: ['node ace migration:run'],
    }),
  ],
});
