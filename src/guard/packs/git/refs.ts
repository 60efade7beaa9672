// Handlers for the subcommands that move, delete or rewrite refs, and for those that expire reflogs or prune objects.

import type { ParsedArgs } from '../../util/args.ts';
import type { GitCommand, SubcommandHandler } from './command.ts';
import { parseSubcommandArgs, recordGitStep } from './command.ts';

/** Captures both ends of a range such as `v1..main`. The second end is optional. */
const REVISION_RANGE_PATTERN = /^([^\s.]+)\.\.([\w/@-]*)$/;
/** Matches `stash`, `refs/stash` and `stash@{1}`. */
const STASH_REF_PATTERN = /^(refs\/)?stash(@|$)/;
/** Matches an expiry time with no useful grace period, such as `now` or `5.minutes.ago`. */
const IMMEDIATE_EXPIRY_PATTERN = /^(now|all|0)|second|minute/;

const EXPIRY_CONFIG_KEYS = {
  reflog: ['gc.reflogexpire', 'gc.reflogexpireunreachable'],
  objects: ['gc.pruneexpire'],
};

/** Moves `ref`, or the current branch if `ref` is undefined, to `target`. An undefined `target` deletes the ref. */
export function moveRef(
  git: GitCommand,
  ref: string | undefined,
  target: string | undefined,
  keepsContent = false,
): void {
  git.invocation.emitEffect({ kind: 'move-ref', repo: git.repo, ref, to: target, keepsContent });
}

const isForced = (args: ParsedArgs): boolean => args.hasOption('-f --force -D -M -C');

/** Points the branch `name` at `target`. Git overwrites an existing branch only with a force option. */
function setBranch(git: GitCommand, args: ParsedArgs, name: string, target: string): void {
  if (isForced(args)) moveRef(git, name, target);
  else recordGitStep(git, { op: 'ref', ref: name, to: target });
}

const handleBranch: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, {
    valueOptions: '-u --set-upstream-to --format --sort',
    longOptions: '--delete --force --move --copy',
  });
  const [firstOperand, secondOperand] = args.operands;
  const isListing = args.hasOption('-l --list -a --contains --merged --no-merged');
  const isRemoteOperation = args.hasOption('-r --remotes -u --set-upstream-to');
  if (!firstOperand || isListing || isRemoteOperation) return;

  if (args.hasOption('-d -D --delete')) {
    // Without a force option, git refuses to delete an unmerged branch.
    if (!isForced(args)) return;
    for (const name of args.operands) moveRef(git, name, undefined);
  } else if (secondOperand && args.hasOption('-m -M --move -c -C --copy')) {
    setBranch(git, args, secondOperand, firstOperand);
  } else {
    setBranch(git, args, firstOperand, secondOperand ?? 'HEAD');
    const renamesCurrentBranch = args.hasOption('-m -M --move');
    if (renamesCurrentBranch) recordGitStep(git, { op: 'switch', to: firstOperand });
  }
};

/** Returns the branches that filter-branch or filter-repo rewrites if no revision range is given. */
function listFilteredBranches({ repo, args, name }: GitCommand): string[] {
  const optionIndex = args.indexOf('--refs');
  const explicitRef = optionIndex < 0 ? undefined : args[optionIndex + 1];
  if (explicitRef) return [explicitRef];
  if (name === 'filter-branch' && !args.includes('--all')) return ['HEAD'];
  return repo.queryLines(['for-each-ref', '--format=%(refname:short)', 'refs/heads']);
}

const handleHistoryFilter: SubcommandHandler = (git) => {
  const { invocation, repo, args, name } = git;
  const readOnlyOptions = ['--analyze', '--dry-run', '--version'];
  if (args.some((arg) => readOnlyOptions.includes(arg))) return;
  const range = args.find((arg) => REVISION_RANGE_PATTERN.test(arg)) ?? '';
  const [, rangeStart, rangeEnd] = REVISION_RANGE_PATTERN.exec(range) ?? [];
  for (const ref of range ? [rangeEnd || 'HEAD'] : listFilteredBranches(git)) {
    const branch = ref === 'HEAD' ? undefined : ref;
    invocation.emitEffect({ kind: 'rewrite', repo, branch, after: rangeStart, always: true });
  }
  // filter-repo ends with a hard reset.
  if (name === 'filter-repo') invocation.emitEffect({ kind: 'discard', repo, staged: true });
};

const handleUpdateRef: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, { valueOptions: '-m' });
  const [ref = '', revision] = args.operands;
  const target = args.hasOption('-d') ? undefined : revision;
  if (ref === 'refs/stash') git.invocation.emitEffect({ kind: 'drop-stash', repo: git.repo });
  // As with a soft reset, the work tree keeps the content of the dropped commits.
  else if (ref === 'HEAD') moveRef(git, undefined, target, true);
  else if (ref.startsWith('refs/heads/')) moveRef(git, ref, target);
};

const handleTag: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, { valueOptions: '-m -F -u' });
  const [name, target = 'HEAD'] = args.operands;
  if (!name || args.hasOption('-d -l --list --delete')) return;
  recordGitStep(git, { op: 'ref', ref: name, to: target });
};

/** Emits an `expire` effect if an expiry time is immediate. Uses the config's times if `explicitTimes` is empty. */
function emitExpiry(git: GitCommand, expiryKind: keyof typeof EXPIRY_CONFIG_KEYS, explicitTimes: string[]): void {
  const getLastValue = (key: string) => git.getConfig(key).at(-1) ?? '';
  const expiryTimes = explicitTimes.length > 0 ? explicitTimes : EXPIRY_CONFIG_KEYS[expiryKind].map(getLastValue);
  if (!expiryTimes.some((time) => IMMEDIATE_EXPIRY_PATTERN.test(time))) return;
  git.invocation.emitEffect({ kind: 'expire', repo: git.repo, what: expiryKind });
}

const handleReflog: SubcommandHandler = (git) => {
  const timeOptions = '--expire --expire-unreachable';
  const args = parseSubcommandArgs(git, { valueOptions: timeOptions });
  const [action, ...entries] = args.operands;
  if (args.hasOption('-n --dry-run')) return;
  if (action === 'expire') emitExpiry(git, 'reflog', args.getValues(timeOptions));
  if (action === 'drop' && args.hasOption('--all')) emitExpiry(git, 'reflog', ['now']);
  if (action !== 'delete' && action !== 'drop') return;
  // The stash list is the reflog of refs/stash.
  for (const stash of entries.filter((entry) => STASH_REF_PATTERN.test(entry))) {
    git.invocation.emitEffect({ kind: 'drop-stash', repo: git.repo, stash });
  }
};

const handleGc: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git);
  emitExpiry(git, 'reflog', []);
  if (!args.hasOption('--no-prune')) emitExpiry(git, 'objects', args.getValues('--prune'));
};

const handlePrune: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, { valueOptions: '--expire' });
  if (args.hasOption('-n --dry-run')) return;
  emitExpiry(git, 'objects', [args.getValue('--expire') ?? 'now']);
};

export const REF_HANDLERS: Record<string, SubcommandHandler> = {
  branch: handleBranch,
  'filter-branch': handleHistoryFilter,
  'filter-repo': handleHistoryFilter,
  'update-ref': handleUpdateRef,
  tag: handleTag,
  reflog: handleReflog,
  gc: handleGc,
  prune: handlePrune,
};
