import type { RefUpdate } from '../../model/effects/git.ts';
import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { matchCommand } from '../../model/pattern.ts';
import { analyzeHttpRequest } from '../../parsers/http/request.ts';
import type { ParsedArgs } from '../../util/args.ts';
import { findOptionValue, listArgParses } from '../../util/args.ts';
import { LIST_ADVICE } from '../shared/advice.ts';

export default definePack({
  id: 'github',
  detect: { files: ['.github/*', '.github/*/*'] },
  targetOptions: '-R= --repo= --org= --env= --owner=',
  rules: [
    defineDeletionRule({
      id: 'github/delete',
      command: [
        'gh|glab repo|release|issue|gist|secret|project|codespace|cs delete|remove',
        'gh api -X=delete|--method=delete|-XDELETE ?(/)repos/*/*/@(releases)/*',
      ],
      loses: 'a repository, or its diverged commits, releases, issues or secrets',
      instead({ args }) {
        if (args.includes('api')) return 'send the same request as a GET, which only reads.';
        return args.includes('repo') ? '{program} repo view {name}' : LIST_ADVICE;
      },
      insteadByCommand: {
        'gh release delete-asset': 'gh release view {name}',
        'gh repo sync --force': '`gh {without}` syncs only where no commit is lost.',
      },
      stops: ['gh repo delete acme/ledger --yes', 'gh api -X DELETE repos/acme/ledger/releases/7'],
      passes: ['gh pr merge 7 --delete-branch', 'gh cache delete --all'],
    }),
  ],
  programs: {
    gh(invocation) {
      const candidates = listArgParses(invocation.args, {
        valueOptions: '-X --method -f -F -H --jq -q --field --raw-field',
      });
      // `gh api` takes one operand.
      const args = candidates.find(({ operands }) => operands.length === 2) ?? (candidates[0] as ParsedArgs);
      if (matchCommand('gh pr checkout|co -f|--force', invocation) ?? matchCommand('gh co -f|--force', invocation))
        invocation.withChainStep().runCommand(['git', 'reset', '--hard']);
      const [subcommand, path = ''] = args.operands;
      const method = args.getValue('-X --method') ?? '';
      const fields = args.getValues('-f -F --field --raw-field');
      const targetBranch = /git\/refs\/heads\/(.+)/.exec(path)?.[1];
      const emitPush = (update: RefUpdate) =>
        invocation.emitEffect({ kind: 'push', repo: undefined, remote: 'origin', updates: [update], mirror: false });
      if (subcommand === 'repo' && args.hasOption('--push'))
        invocation
          .withCwd(findOptionValue(invocation.args, '-s --source'))
          .withChainStep()
          .runCommand(['git', 'push', 'new-repository', 'HEAD']);
      if (subcommand !== 'api') return;
      if (targetBranch && /delete/i.test(method)) emitPush({ target: targetBranch });
      else if (targetBranch && fields.includes('force=true'))
        emitPush({ source: 'HEAD', target: targetBranch, force: 'bare' });
      else analyzeHttpRequest(invocation, method, `api.github.com/${path}`, fields.join(' '));
    },
  },
});
