import { defineDeletionRule, definePack } from '../../model/pack.ts';

export default definePack({
  id: 'convex',
  detect: { packages: ['convex'] },
  targetOptions: '--prod --preview-name= --deployment-name=',
  rules: [
    defineDeletionRule({
      id: 'convex/replace',
      command: 'convex import --replace|--replace-all',
      loses: 'the rows of the tables that it imports',
      instead: '`{exec} convex export --path backup.zip` saves what is there, and an import with --append keeps it.',
      stops: ['npx convex import --replace-all --prod data.zip'],
    }),
  ],
});
