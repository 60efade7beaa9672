import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';

export default definePack({
  id: 'diesel',
  detect: { packages: ['diesel'], files: ['diesel.toml'] },
  database: createMigratorDatabaseResolver('DATABASE_URL', ['.env']),
  targetOptions: '--database-url=',
  rules: [
    defineDatabaseLossRule({
      id: 'diesel/reset',
      command: ['diesel database|db reset|drop', 'diesel migration revert|redo'],
      loses: 'the tables that it drops',
      instead: 'diesel migration list',
      stops: ['diesel database reset'],
    }),
  ],
});
