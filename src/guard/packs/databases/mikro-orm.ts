import { createDefiniteLoad, makeLoadOptional } from '../../database-config/env-files.ts';
import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createOrmDatabaseResolver } from '../shared/orm.ts';

export default definePack({
  id: 'mikro-orm',
  detect: { packages: ['@mikro-orm/core', '@mikro-orm/cli'] },
  database: createOrmDatabaseResolver({
    options: '--config',
    stems: 'src/mikro-orm.config mikro-orm.config',
    // Only some MikroORM versions load all variables from .env.
    loads: () => makeLoadOptional(createDefiniteLoad('.env')),
  }),
  targetOptions: '--config=',
  rules: [
    defineDatabaseLossRule({
      id: 'mikro-orm/drop',
      command: [
        'mikro-orm|mikro-orm-esm schema:drop|schema:fresh|schema:update --run|-r',
        'mikro-orm|mikro-orm-esm migration:fresh|migration:down',
      ],
      unless: '--safe',
      loses: 'the tables that it drops',
      instead: '{exec} mikro-orm schema:update --dump',
      passes: ['npx mikro-orm schema:update --dump'],
      stops: ['npx mikro-orm schema:fresh --run'],
    }),
  ],
});
