import { getDotenvDefaultLoads } from '../../database-config/env-files.ts';
import { definePack, defineRowLossRule } from '../../model/pack.ts';
import { createOrmDatabaseResolver } from '../shared/orm.ts';

const SCHEMA_CHANGE_LOSS = 'the tables and columns that the schema no longer has';

export default definePack({
  id: 'drizzle',
  detect: { packages: ['drizzle-kit', 'drizzle-orm'] },
  database: createOrmDatabaseResolver({
    options: '--config',
    stems: 'drizzle.config',
    // drizzle-kit imports dotenv/config before it reads the config.
    loads: (invocation) => getDotenvDefaultLoads(invocation.env, 'preload'),
  }),
  targetOptions: '--config=',
  rules: [
    defineRowLossRule({
      id: 'drizzle/force-push',
      command: 'drizzle-kit push|push:* --force',
      loses: SCHEMA_CHANGE_LOSS,
      instead: '`{exec} drizzle-kit generate` writes the change as SQL for review, and leaves the database alone.',
      passes: ['npx drizzle-kit generate'],
      stops: ['npx drizzle-kit push --force'],
    }),
  ],
});
