import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { createNamedDatabaseResolver, HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'heroku',
  detect: { files: ['Procfile'] },
  targetOptions: '-a= --app= -r= --remote=',
  rules: [
    defineDeletionRule({
      id: 'heroku/destroy',
      command:
        'heroku pg:reset|pg:copy|pg:backups:restore|pg:backups:delete|apps:destroy|apps:delete|destroy|addons:destroy|addons:remove',
      insteadByCommand: { 'heroku pg:backups restore|delete': 'heroku pg:backups' },
      loses: HOSTED_RESOURCE_LOSS,
      instead({ commandLine }) {
        if (commandLine.includes(' pg:')) return 'heroku pg:info';
        return commandLine.includes(' addons:') ? 'heroku addons' : 'heroku apps:info {name}';
      },
      passes: ['heroku pg:backups:capture'],
      stops: ['heroku pg:reset DATABASE_URL -a ledger --confirm ledger'],
    }),
  ],
  programs: {
    heroku(invocation) {
      if (invocation.args[0] === 'redis:cli') invocation.withHost('Heroku').runCommand(['redis-cli']);
      createSqlHandler(/psql/, createNamedDatabaseResolver('postgres', 'Heroku', 99, '-a --app'))(invocation);
    },
  },
});
