import { createDefiniteLoad, makeLoadOptional } from '../../database-config/env-files.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { createOrmDatabaseResolver } from '../shared/orm.ts';

/** Match the `config` setting in .sequelizerc, and the quoted path segments in its value. */
const CONFIG_SETTING_PATTERN = /config["']?\s*:\s*(.*)/;
const QUOTED_PATH_PATTERN = /(?<=["'])[\w./-]+(?=["'])/g;
const EXTENSION_PATTERN = /\.\w+$/;

function resolveSequelizeDatabase(invocation: Invocation): Database {
  const rcContent = invocation.readFile('.sequelizerc') ?? '';
  const configPathSegments = CONFIG_SETTING_PATTERN.exec(rcContent)?.[1]?.match(QUOTED_PATH_PATTERN);
  return createOrmDatabaseResolver({
    options: '--config',
    stems: configPathSegments?.join('/').replace(EXTENSION_PATTERN, '') ?? 'config/config',
    stages: '--env NODE_ENV',
    loads: () => (rcContent.includes('dotenv') ? makeLoadOptional(createDefiniteLoad('.env')) : undefined),
  })(invocation);
}

export default definePack({
  id: 'sequelize',
  detect: { packages: ['sequelize', 'sequelize-cli'] },
  database: resolveSequelizeDatabase,
  targetOptions: '--env= --config= --url=',
  rules: [
    defineDatabaseLossRule({
      id: 'sequelize/drop',
      command: 'sequelize|sequelize-cli db:drop|db:migrate:undo:all',
      instead: '{exec} sequelize-cli db:migrate:status',
      stops: ['npx sequelize-cli db:drop'],
      passes: ['npx sequelize-cli db:drop --env test'],
    }),
    defineRowLossRule({
      id: 'sequelize/undo',
      command: 'sequelize|sequelize-cli db:migrate:undo|db:seed:undo*',
      instead: '{exec} sequelize-cli db:migrate:status',
      stops: ['npx sequelize db:migrate:undo'],
    }),
  ],
});
