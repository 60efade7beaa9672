import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { INSPECT_ADVICE } from '../shared/advice.ts';
import { STACK_LOSS } from '../shared/provider.ts';

export default definePack({
  id: 'stacks',
  detect: {
    files: ['Pulumi.yaml', 'cdk.json', 'serverless.y?(a)ml', 'sst.config.ts', 'samconfig.toml', 'config/deploy.yml'],
  },
  targetOptions: '-s= --stack= --stage= --region= --profile= -d= --destination= -C= --cwd= --replace=',
  rules: [
    defineDeletionRule({
      id: 'stacks/destroy',
      command: [
        'sam|amplify delete',
        'amplify env remove',
        'ampx sandbox delete',
        'azd down',
        'eb terminate',
        'pulumi stack|state rm|remove|delete',
      ],
      insteadByCommand: {
        'pulumi destroy|down|dn': 'pulumi destroy --preview-only',
        'pulumi up|update --replace|--target-replace': 'pulumi preview',
        'cdk|aws-cdk|cdktf destroy|gc': '{exec} {program} list',
        'sst remove': '{exec} sst diff',
        'serverless|sls remove': '{exec} {program} info',
        'kamal remove': 'kamal details',
        'kamal accessory remove': '`kamal accessory stop {name}` stops it, and keeps its data.',
      },
      unless: '--preview-only|--action=print',
      loses: STACK_LOSS,
      instead: INSPECT_ADVICE,
      stops: ['pulumi destroy --yes', 'npx cdk destroy --all', 'kamal accessory remove db'],
    }),
  ],
});
