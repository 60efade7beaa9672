import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { hasOption } from '../../model/pattern.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'bigquery',
  detect: { packages: ['@google-cloud/bigquery', 'google-cloud-bigquery'] },
  targetOptions: '--project_id= --location=',
  rules: [
    defineDeletionRule({
      id: 'bigquery/delete',
      command: ['bq rm', 'bq truncate --overwrite', 'bq load|query --replace', 'bq cp -f|--force'],
      unless: '--dry_run',
      loses: 'a table or dataset',
      instead: ({ args }) =>
        args.includes('rm') || args.includes('truncate')
          ? 'bq show {name}'
          : 'write to a table with a new name, which replaces nothing.',
      passes: ['bq ls ledger'],
      stops: ['bq rm -r -f ledger'],
    }),
  ],
  programs: {
    bq: (invocation) =>
      hasOption(invocation.args, '--dry_run')
        ? undefined
        : createSqlHandler(/\bquery\b/, () => ({ engine: 'bigquery' }))(invocation),
  },
});
