import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { createNamedDatabaseResolver, HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'planetscale',
  detect: { packages: ['@planetscale/database'] },
  targetOptions: '--org=',
  rules: [
    defineDeletionRule({
      id: 'planetscale/delete',
      command: ['pscale database|db|branch|backup delete|rm', 'pscale database|db restore-dump --overwrite-tables'],
      loses: HOSTED_RESOURCE_LOSS,
      instead: 'pscale branch list {name}',
      stops: ['pscale database delete ledger'],
    }),
  ],
  programs: { pscale: createSqlHandler(/^(sql|shell)/, createNamedDatabaseResolver('mysql', 'PlanetScale', 1)) },
});
