import { hasLaterMigration } from '../../database-config/migrations.ts';
import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';

const MIGRATION_DIRECTORY_GLOBS = ['', '*/', '*/*/', '*/*/*/'].map((prefix) => `${prefix}Migrations`);

export default definePack({
  id: 'ef-core',
  detect: { packages: ['Microsoft.EntityFrameworkCore*'] },
  database: createMigratorDatabaseResolver(),
  targetOptions: '-p= --project= -s= --startup-project= -c= --context=',
  rules: [
    defineDatabaseLossRule({
      id: 'ef-core/drop',
      command: [
        'dotnet ef database drop',
        'dotnet ef database update',
        'dotnet ef migrations remove --force|-f',
        'dotnet-ef database drop',
        'dotnet-ef database update',
      ],
      when: ([target], invocation) =>
        !invocation.args.includes('update') ||
        target === '0' ||
        hasLaterMigration(invocation, MIGRATION_DIRECTORY_GLOBS, target),
      unless: '--dry-run',
      loses: 'the tables that it drops',
      instead: 'dotnet ef migrations list',
      stops: ['dotnet ef database drop --force'],
      passes: ['dotnet ef database update'],
    }),
  ],
});
