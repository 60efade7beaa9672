import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'wordpress',
  detect: { files: ['wp-config.php'] },
  database: (invocation) => ({
    engine: 'mysql',
    name: /DB_NAME\W+(\w+)/.exec(invocation.readFile('wp-config.php') ?? '')?.[1],
    source: 'wp-config.php',
  }),
  targetOptions: '--path= --url= --ssh=',
  rules: [
    defineDatabaseLossRule({
      id: 'wordpress/reset',
      command: ['wp db reset|drop|clean|import', 'wp site empty|delete', 'wp post delete --force', 'wp search-replace'],
      unless: '--dry-run|--export',
      loses: 'the content',
      instead: ({ args }) =>
        args.includes('search-replace')
          ? '{line} --dry-run'
          : '`wp db export` writes a backup, and changes nothing in the database.',
      passes: ['wp db export'],
      stops: ['wp db reset --yes'],
    }),
  ],
  programs: { wp: createSqlHandler(/db (query|cli)/, () => ({ engine: 'mysql' })) },
});
