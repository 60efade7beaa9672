import { createDefiniteLoad } from '../../database-config/env-files.ts';
import { definePack, defineRowLossRule } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';
import { createOrmDatabaseResolver } from '../shared/orm.ts';
import { createSqlHandler } from '../shared/sql.ts';

const resolveKyselyDatabase = createOrmDatabaseResolver({
  options: '-c --config',
  stems: 'kysely.config .config/kysely.config',
  stages: '-e --environment NODE_ENV',
  loads(invocation) {
    const stage = findOptionValue(invocation.args, '-e --environment');
    return stage ? createDefiniteLoad(`.env.${stage}`, '.env') : createDefiniteLoad('.env');
  },
});

export default definePack({
  id: 'kysely',
  detect: { packages: ['kysely', 'kysely-ctl'] },
  database: resolveKyselyDatabase,
  targetOptions: '-e= --environment= -c= --config=',
  rules: [
    defineRowLossRule({
      id: 'kysely/rollback',
      command: ['kysely migrate:down|migrate:rollback', 'kysely migrate down|rollback'],
      instead: '{exec} kysely migrate list',
      stops: ['npx kysely migrate rollback --all'],
    }),
  ],
  programs: { kysely: createSqlHandler(/^sql /, resolveKyselyDatabase) },
});
