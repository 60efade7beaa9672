import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { LIST_ADVICE } from '../shared/advice.ts';
import { createNamedDatabaseResolver, DELETE_VERB_ALTERNATIVES, HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'fly',
  detect: { files: ['fly.toml'] },
  targetOptions: '-a= --app= -c= --config=',
  rules: [
    defineDeletionRule({
      id: 'fly/destroy',
      command: `fly|flyctl app?(s)|volume?(s)|vol|v|mpg|mysql|redis|storage ${DELETE_VERB_ALTERNATIVES}`,
      insteadByCommand: { 'fly|flyctl destroy': '{program} status -a {name}' },
      loses: HOSTED_RESOURCE_LOSS,
      instead: LIST_ADVICE,
      passes: ['fly volumes list'],
      stops: ['fly volumes destroy vol_7'],
    }),
  ],
  programs: {
    'fly flyctl': createSqlHandler(
      /^(pg|postgres|mpg) connect/,
      createNamedDatabaseResolver('postgres', 'Fly.io', 99, '-d --database'),
    ),
  },
});
