import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { createOrmDatabaseResolver } from '../shared/orm.ts';
import { createSqlHandler } from '../shared/sql.ts';

const TYPEORM_PROGRAMS = 'typeorm|typeorm-ts-node-commonjs|typeorm-ts-node-esm';

const resolveTypeormDatabase = createOrmDatabaseResolver({ options: '-d --dataSource', stems: 'ormconfig' });

export default definePack({
  id: 'typeorm',
  detect: { packages: ['typeorm'] },
  database: resolveTypeormDatabase,
  targetOptions: '-d= --dataSource=',
  rules: [
    defineDatabaseLossRule({
      id: 'typeorm/drop',
      command: `${TYPEORM_PROGRAMS} schema:drop`,
      instead: '{exec} {program} schema:log',
      stops: ['npx typeorm -d data-source.ts schema:drop'],
    }),
    defineRowLossRule({
      id: 'typeorm/revert',
      command: `${TYPEORM_PROGRAMS} migration:revert|schema:sync`,
      instead: ({ args }) => `{exec} {program} ${args.includes('schema:sync') ? 'schema:log' : 'migration:show'}`,
      stops: ['npx typeorm migration:revert'],
    }),
  ],
  programs: { [TYPEORM_PROGRAMS.replaceAll('|', ' ')]: createSqlHandler(/(^| )query /, resolveTypeormDatabase) },
});
