import { writeFile } from '../../model/file-operations.ts';
import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { hasOption } from '../../model/pattern.ts';
import { ParsedArgs } from '../../util/args.ts';
import { UNKNOWN } from '../../util/placeholders.ts';

export default definePack({
  id: 'vercel',
  detect: { files: ['vercel.json'] },
  targetOptions: '-S= --scope= --cwd=',
  rules: [
    defineDeletionRule({
      id: 'vercel/remove',
      command: [
        'vercel|vc remove|rm',
        'vercel|vc project?(s)|env|integration-resource|ir remove|rm',
        'vercel|vc blob del|empty-store|delete-store',
      ],
      loses: 'a project, its variables or its stored files',
      instead({ args }) {
        if (args.includes('blob')) return 'vercel blob list';
        const isIntegrationCommand = /^(ir|integration)/.test(args[0] ?? '');
        return isIntegrationCommand ? 'vercel integration list' : 'vercel {head} list';
      },
      stops: ['vercel project rm ledger'],
    }),
  ],
  programs: {
    'vercel vc'(invocation) {
      const [command, subcommand, file = '.env.local'] = new ParsedArgs(invocation.args, {
        valueOptions: '--environment --token',
      }).operands;
      // Without `--yes`, Vercel prompts before it overwrites a file that it did not create.
      const overwritesFile =
        hasOption(invocation.args, '-y|--yes') && !invocation.readFile(file)?.includes('Created by Vercel');
      if (command === 'env' && subcommand === 'pull' && overwritesFile) writeFile(invocation, file, UNKNOWN);
    },
  },
});
