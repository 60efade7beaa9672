import { definePack, defineRowLossRule } from '../../model/pack.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';

export default definePack({
  id: 'goose',
  detect: { packages: ['github.com/pressly/goose'] },
  database: createMigratorDatabaseResolver('GOOSE_DBSTRING', ['.env']),
  rules: [
    defineRowLossRule({
      id: 'goose/down',
      command: [
        'goose reset|down|down-to|redo',
        'goose postgres|mysql|sqlite3|pgx|mssql|clickhouse|turso * reset|down|down-to|redo',
      ],
      instead: 'goose {head} status',
      stops: ['goose postgres "dbname=ledger" reset'],
    }),
  ],
});
