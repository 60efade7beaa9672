import { parseDatabaseUrl } from '../../database-config/connection.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, defineDeletionRule, definePack } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';
import { HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

function resolveSupabaseDatabase(invocation: Invocation): Database {
  const url = findOptionValue(invocation.args, '--db-url');
  if (url) return parseDatabaseUrl(url, 'the command line', invocation);
  return {
    engine: 'postgres',
    name: 'postgres',
    host: invocation.args.includes('--linked') ? 'the-linked-project' : 'local-supabase',
  };
}

export default definePack({
  id: 'supabase',
  detect: { packages: ['supabase', '@supabase/supabase-js'], files: ['supabase/config.toml'] },
  database: resolveSupabaseDatabase,
  targetOptions: '--linked --local --experimental --db-url= --project-ref= --workdir=',
  rules: [
    defineDatabaseLossRule({
      id: 'supabase/reset',
      command: ['supabase db reset', 'supabase migration?(s) down'],
      insteadByCommand: { 'supabase stop --no-backup': '`{exec} supabase {without}` stops it and keeps the data.' },
      instead: '`{exec} supabase migration up` applies only the pending migrations.',
      stops: ['npx supabase db reset'],
      passes: ['npx supabase migration up'],
    }),
    defineDeletionRule({
      id: 'supabase/delete',
      command: ['supabase project?(s)|branch?(es) delete', 'supabase backups restore'],
      insteadByCommand: { 'supabase storage rm': '{exec} supabase storage ls {name}' },
      loses: HOSTED_RESOURCE_LOSS,
      instead: '{exec} supabase {head} list',
      stops: ['supabase projects delete ledger'],
    }),
  ],
  programs: { supabase: createSqlHandler(/db (query|execute)/, resolveSupabaseDatabase) },
});
