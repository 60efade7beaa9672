import { hasLaterMigration } from '../../database-config/migrations.ts';
import { definePack, defineRowLossRule } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';

export default definePack({
  id: 'golang-migrate',
  detect: { packages: ['github.com/golang-migrate/migrate'] },
  database: createMigratorDatabaseResolver(),
  rules: [
    defineRowLossRule({
      id: 'golang-migrate/down',
      command: 'migrate drop|down|goto',
      when: ([version], invocation) =>
        !invocation.args.includes('goto') ||
        hasLaterMigration(invocation, [findOptionValue(invocation.args, '-path --path') ?? 'migrations'], version),
      instead: 'migrate {head} version',
      stops: ['migrate -path db -database postgres://localhost/ledger down -all'],
    }),
  ],
});
