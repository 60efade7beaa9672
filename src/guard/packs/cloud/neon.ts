import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { LIST_ADVICE } from '../shared/advice.ts';
import { HOSTED_RESOURCE_LOSS } from '../shared/provider.ts';

export default definePack({
  id: 'neon',
  detect: { packages: ['@neondatabase/serverless'] },
  targetOptions: '--project-id= --branch=',
  rules: [
    defineDeletionRule({
      id: 'neon/delete',
      command: 'neon|neonctl project?(s)|branch?(es)|database?(s)|db delete',
      insteadByCommand: {
        'neon|neonctl branch?(es) reset|restore':
          '`{line} --preserve-under-name before` keeps the old state as a branch.',
      },
      unless: '--preserve-under-name',
      loses: HOSTED_RESOURCE_LOSS,
      instead: LIST_ADVICE,
      stops: ['neonctl branches reset main --parent'],
    }),
  ],
});
