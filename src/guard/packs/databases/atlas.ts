import { defineDeletionRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { LIST_ADVICE } from '../shared/advice.ts';
import { createMigratorDatabaseResolver } from '../shared/migrator.ts';
import { HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';

export default definePack({
  id: 'atlas',
  detect: { files: ['atlas.hcl'] },
  database: createMigratorDatabaseResolver(),
  targetOptions: '-u= --url= --env= --projectId=',
  rules: [
    defineRowLossRule({
      id: 'atlas/clean',
      command: ['atlas schema clean', 'atlas schema apply --auto-approve', 'atlas migrate down'],
      unless: '--dry-run',
      instead: ({ args }) =>
        args.includes('clean') ? 'atlas schema inspect' : '`atlas {without} --dry-run` only shows the statements.',
      stops: ['atlas schema clean -u postgres://localhost/ledger'],
    }),
    // The MongoDB Atlas CLI is also named `atlas`.
    defineDeletionRule({
      id: 'atlas/delete',
      command: 'atlas ... cluster?(s)|project?(s)|deployment?(s)|serverless|snapshot?(s) delete|rm',
      loses: HOSTED_RESOURCE_LOSS,
      instead: LIST_ADVICE,
      stops: ['atlas clusters delete ledger'],
    }),
  ],
});
