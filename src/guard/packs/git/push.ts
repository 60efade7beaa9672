// Computes the ref updates of `git push` from its arguments and the git config.

import type { RefUpdate } from '../../model/effects/git.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ParsedArgs } from '../../util/args.ts';
import { getShortRefName, RefState } from '../../workspace/git/refs.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import type { GitConfigReader } from './command.ts';
import { isConfigEnabled, parseSubcommandArgs } from './command.ts';
import type { Refspec } from './refspec.ts';
import { parseRefspec } from './refspec.ts';

const PUSH_GRAMMAR = {
  valueOptions: '-o --push-option --repo --receive-pack --exec --recurse-submodules',
  longOptions: `--force --force-with-lease --force-if-includes --delete --mirror
    --all --branches --tags --prune --dry-run`,
};

interface PushCommand {
  args: ParsedArgs;
  getConfig: GitConfigReader;
  /** Undefined without a repository, in which case only the arguments are evaluated. */
  refs: RefState | undefined;
  /** The name of the current branch, or `HEAD` if it is detached or unknown. */
  currentBranch: string;
  remote: string;
}

function resolveRemote(args: ParsedArgs, getConfig: GitConfigReader, branch: string): string {
  const configKeys = [
    `branch.${branch}.remote`,
    // The keys are in increasing order of precedence.
    'remote.pushdefault',
    `branch.${branch}.pushremote`,
  ];
  const explicitRemote = args.operands[0] ?? args.getValue('--repo');
  return explicitRemote ?? configKeys.flatMap(getConfig).at(-1) ?? 'origin';
}

/** Returns the refspecs on the command line, or git's default refspecs if there are none. */
function resolveRefspecs({ args, getConfig, currentBranch, remote }: PushCommand): string[] {
  const explicitRefspecs = args.operands.slice(1);
  const tagRefspecs = args.hasOption('--tags') ? ['refs/tags/*'] : [];
  if (explicitRefspecs.length > 0) return [...explicitRefspecs, ...tagRefspecs];
  if (args.hasOption('--all --branches --mirror')) return ['refs/heads/*', ...tagRefspecs];
  if (tagRefspecs.length > 0) return tagRefspecs;
  const configuredRefspecs = getConfig(`remote.${remote}.push`);
  if (configuredRefspecs.length > 0) return configuredRefspecs;
  return getConfig('push.default').at(-1) === 'matching' ? [':'] : [currentBranch];
}

/** Returns `refspec` with its destination taken from `remote.<name>.push` or the upstream branch, if it has none. */
function resolveDestination({ args, getConfig, remote }: PushCommand, refspec: Refspec): Refspec {
  const { source, target } = refspec;
  const isSourceOnly = source && target === undefined && !source.includes('*');
  if (!isSourceOnly || args.hasOption('-d --delete')) return refspec;
  const branch = getShortRefName(source);
  const configuredRefspecs = getConfig(`remote.${remote}.push`).map(parseRefspec);
  const matchingRefspec = configuredRefspecs.find((candidate) => getShortRefName(candidate.source) === branch);
  if (matchingRefspec) return { ...matchingRefspec, isForced: matchingRefspec.isForced || refspec.isForced };
  const pushMode = getConfig('push.default').at(-1);
  if (pushMode !== 'upstream' && pushMode !== 'tracking') return refspec;
  const upstream = getConfig(`branch.${branch}.merge`).at(-1);
  return upstream ? { ...refspec, target: upstream } : refspec;
}

function getForceMode(args: ParsedArgs, refspec: Refspec): RefUpdate['force'] {
  if (refspec.isForced || args.hasOption('-f --force')) return 'bare';
  return args.hasOption('--force-with-lease') ? 'lease' : undefined;
}

/** Returns the branch names of `remote` as of the last fetch. */
function listRemoteBranches(refs: RefState, remote: string): string[] {
  const prefix = `refs/remotes/${remote}/`;
  const trackingRefs = refs.listRefs().filter((ref) => ref.startsWith(prefix));
  return trackingRefs.map((ref) => ref.slice(prefix.length));
}

/** Returns the ref updates for a wildcard refspec, or for the matching refspec `:`. */
function expandWildcardRefspec(command: PushCommand, refs: RefState, refspec: Refspec): RefUpdate[] {
  const remoteBranches = listRemoteBranches(refs, command.remote);
  const pendingBranches = [command.currentBranch, ...refs.updatedRefs.keys()];
  const allRefs = [...refs.listRefs(), ...pendingBranches.map((name) => `refs/heads/${name}`)];
  const prefix = refspec.source.split('*')[0] || 'refs/heads/';
  let pushedRefs = [...new Set(allRefs)].filter((ref) => ref.startsWith(prefix));
  // The refspec `:` selects the branches that exist both locally and on the remote.
  if (!refspec.source) pushedRefs = pushedRefs.filter((ref) => remoteBranches.includes(getShortRefName(ref)));

  const forceMode = getForceMode(command.args, refspec);
  const updates = pushedRefs.map((ref) => ({
    source: ref,
    target: getShortRefName(ref),
    force: forceMode,
  }));
  if (!command.args.hasOption('--prune')) return updates;
  const isPushed = (name: string) => pushedRefs.includes(`refs/heads/${name}`);
  const prunedBranches = remoteBranches.filter((name) => name !== 'HEAD' && !isPushed(name));
  return [...updates, ...prunedBranches.map((target) => ({ target }))];
}

function getRefUpdates(command: PushCommand, refspec: Refspec): RefUpdate[] {
  const { args, refs, currentBranch } = command;
  const { source, target: destination = source } = refspec;
  const target = ['HEAD', '@'].includes(destination) ? currentBranch : getShortRefName(destination);
  const isDeletion = args.hasOption('-d --delete') || (!source && destination);
  if (isDeletion) return [{ target }];
  const matchesMultipleRefs = !source || source.includes('*');
  if (refs && matchesMultipleRefs) return expandWildcardRefspec(command, refs, refspec);
  return [{ source, target, force: getForceMode(args, refspec) }];
}

function shouldPushSubmodules({ args, getConfig }: PushCommand): boolean {
  if (args.hasOption('--no-recurse-submodules')) return false;
  const configuredMode = getConfig('push.recursesubmodules').at(-1);
  const recurseMode = args.getValue('--recurse-submodules') ?? configuredMode;
  if (!recurseMode) return isConfigEnabled(getConfig('submodule.recurse'));
  return recurseMode === 'on-demand' || recurseMode === 'only';
}

export function handlePush(
  invocation: Invocation,
  repo: Repo | undefined,
  rawArgs: string[],
  getConfig: GitConfigReader,
): void {
  const args = parseSubcommandArgs({ args: rawArgs }, PUSH_GRAMMAR);
  if (args.hasOption('-n --dry-run')) return;
  const refs = repo ? new RefState(repo) : undefined;
  const currentBranch = refs?.branch ?? 'HEAD';
  const remote = resolveRemote(args, getConfig, currentBranch);
  const command: PushCommand = { args, getConfig, refs, currentBranch, remote };
  const updates = resolveRefspecs(command)
    .map((refspec) => resolveDestination(command, parseRefspec(refspec)))
    .flatMap((refspec) => getRefUpdates(command, refspec));
  const isMirror = args.hasOption('--mirror') || isConfigEnabled(getConfig(`remote.${remote}.mirror`));

  if (repo && shouldPushSubmodules(command)) {
    for (const submodule of invocation.workspace.listSubmodules(repo)) {
      invocation.emitEffect({
        kind: 'push',
        repo: submodule,
        remote: 'origin',
        updates: [{ source: 'HEAD', target: 'HEAD' }],
        mirror: false,
      });
    }
  }
  invocation.emitEffect({ kind: 'push', repo, remote, updates, mirror: isMirror });
}

/** Handles `git subtree push`, which publishes one directory. */
export function handleSubtree(invocation: Invocation, repo: Repo | undefined, rawArgs: string[]): void {
  const valueOptions = '-P --prefix -b --branch --onto --annotate -m --message';
  const args = parseSubcommandArgs({ args: rawArgs }, { valueOptions });
  const [action, remote = '', refspecText = ''] = args.operands;
  if (action !== 'push') return;
  const refspec = parseRefspec(refspecText);
  // For `subtree push`, a refspec without a colon names the remote branch, and the source is HEAD.
  const source = refspec.target === undefined ? 'HEAD' : refspec.source;
  const target = getShortRefName(refspec.target ?? refspec.source);
  invocation.emitEffect({
    kind: 'push',
    repo,
    remote,
    updates: [{ source, target }],
    mirror: false,
    subtree: args.getValue('-P --prefix'),
  });
}
