import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../util/args.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';

export default definePack({
  id: 'dbmate',
  detect: { packages: ['dbmate'] },
  database(invocation) {
    const envFiles = new ParsedArgs(invocation.args, { valueOptions: '--env-file' }).getValues('--env-file');
    const variableName = findOptionValue(invocation.args, '-e --env') ?? 'DATABASE_URL';
    return createMigratorDatabaseResolver(variableName, envFiles.length > 0 ? envFiles : ['.env'])(invocation);
  },
  targetOptions: '-u= --url= -e= --env= --env-file=',
  rules: [
    defineDatabaseLossRule({
      id: 'dbmate/drop',
      command: 'dbmate drop|rollback|down',
      loses: 'the tables that it drops',
      instead: 'dbmate status',
      stops: ['dbmate drop'],
    }),
  ],
});
