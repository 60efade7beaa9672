import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';

export default definePack({
  id: 'sea-orm',
  detect: { packages: ['sea-orm', 'sea-orm-migration'] },
  database: createMigratorDatabaseResolver('DATABASE_URL', ['.env']),
  targetOptions: '-u= --database-url= -d=',
  rules: [
    defineDatabaseLossRule({
      id: 'sea-orm/reset',
      command: 'sea-orm-cli migrate fresh|refresh|reset|down',
      loses: 'the tables that it drops',
      instead: 'sea-orm-cli migrate status',
      stops: ['sea-orm-cli migrate fresh', 'cargo run -p migration -- fresh'],
    }),
  ],
  programs: {
    cargo(invocation) {
      if (invocation.args[0] === 'sqlx') return invocation.runCommand(invocation.args);
      const isMigrator =
        invocation.args[0] === 'run' &&
        invocation.args.includes('--') &&
        /migration/.test(`${invocation.cwd} ${invocation.commandLine}`);
      return isMigrator
        ? invocation.runCommand(['sea-orm-cli', 'migrate', ...invocation.args.slice(invocation.args.indexOf('--') + 1)])
        : undefined;
    },
  },
});
