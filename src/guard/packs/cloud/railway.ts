import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { DELETE_VERB_ALTERNATIVES, HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

export default definePack({
  id: 'railway',
  detect: { files: ['railway.json', 'railway.toml'] },
  rules: [
    defineDeletionRule({
      id: 'railway/delete',
      command: ['railway delete', `railway project|environment|env|service|volume|bucket ${DELETE_VERB_ALTERNATIVES}`],
      insteadByCommand: { [`railway volume ${DELETE_VERB_ALTERNATIVES}`]: 'railway volume list' },
      loses: HOSTED_RESOURCE_LOSS,
      instead: 'railway status',
      stops: ['railway volume delete -v data'],
    }),
  ],
  programs: { railway: createSqlHandler(/^connect/) },
});
