import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';

export default definePack({
  id: 'sqlx',
  detect: { packages: ['sqlx'] },
  database: createMigratorDatabaseResolver('DATABASE_URL', ['.env']),
  targetOptions: '-D= --database-url=',
  rules: [
    defineDatabaseLossRule({
      id: 'sqlx/reset',
      command: ['sqlx database|db drop|reset', 'sqlx migrate|mig revert'],
      unless: '--dry-run',
      loses: 'the tables that it drops',
      instead: 'sqlx migrate info',
      stops: ['cargo sqlx database reset -y'],
    }),
  ],
});
