import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { createNamedDatabaseResolver, HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'turso',
  detect: { packages: ['@libsql/client'] },
  rules: [
    defineDeletionRule({
      id: 'turso/destroy',
      command: 'turso db|group destroy',
      loses: HOSTED_RESOURCE_LOSS,
      instead: ({ args }) => (args.includes('group') ? 'turso db list' : 'turso db show {name}'),
      stops: ['turso db destroy ledger --yes'],
    }),
  ],
  programs: { turso: createSqlHandler(/db shell/, createNamedDatabaseResolver('sqlite', 'Turso', 2)) },
});
