import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { INSPECT_ADVICE } from '../shared/advice.ts';
import { createNamedDatabaseResolver, HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'wrangler',
  detect: { packages: ['wrangler'], files: ['wrangler.toml', 'wrangler.json*'] },
  targetOptions: '-e= --env= -c= --config=',
  rules: [
    defineDeletionRule({
      id: 'wrangler/delete',
      command: [
        'wrangler d1|kv:namespace|vectorize|queues|secret delete',
        'wrangler r2|kv|pages bucket|namespace|project delete',
        'wrangler queues purge',
      ],
      insteadByCommand: {
        'wrangler delete': '{exec} {line} --dry-run',
        'wrangler kv:bulk delete': INSPECT_ADVICE,
        'wrangler vectorize delete-vectors': INSPECT_ADVICE,
        'wrangler r2|kv object|key|bulk delete --remote': INSPECT_ADVICE,
        'wrangler d1 time-travel restore': '{exec} wrangler d1 time-travel info {name}',
      },
      unless: '--dry-run|--local',
      loses: HOSTED_RESOURCE_LOSS,
      instead: '{exec} wrangler {head} list',
      passes: ['npx wrangler d1 list'],
      stops: ['npx wrangler d1 delete ledger'],
    }),
  ],
  programs: {
    wrangler: (invocation) =>
      invocation.args.includes('--remote')
        ? createSqlHandler(/d1 execute/, createNamedDatabaseResolver('sqlite', 'Cloudflare', 2))(invocation)
        : undefined,
  },
});
