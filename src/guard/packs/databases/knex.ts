import { definePack, defineRowLossRule } from '../../model/pack.ts';
import { createOrmDatabaseResolver } from '../shared/orm.ts';

export default definePack({
  id: 'knex',
  detect: { packages: ['knex'] },
  database: createOrmDatabaseResolver({ options: '--knexfile', stems: 'knexfile', stages: '--env NODE_ENV' }),
  targetOptions: '--env= --knexfile= --cwd= --connection= --client=',
  rules: [
    defineRowLossRule({
      id: 'knex/rollback',
      command: 'knex migrate:rollback|migrate:down|seed:run',
      loses: 'the tables that are rolled back or seeded',
      instead: '{exec} knex migrate:list',
      stops: ['npx knex migrate:rollback --all'],
      passes: ['npx knex migrate:rollback --env test'],
    }),
  ],
});
