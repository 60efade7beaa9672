// Rules against losing commits and rewriting the history of a protected branch.

import { countPushedCommits, findLostCommits } from '../impact/commits.ts';
import { isDisposableRepo } from '../impact/path-classification.ts';
import type { EffectCheckers } from '../model/analysis.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Rule } from '../model/pack.ts';
import type { DroppedCommit, Violation } from '../model/verdict.ts';
import { createImpact } from '../model/verdict.ts';
import { isKnown } from '../util/placeholders.ts';
import { formatCount, quoteShellWord } from '../util/text.ts';
import type { RefTip } from '../workspace/git/refs.ts';
import { getShortRefName, RefState } from '../workspace/git/refs.ts';
import type { Repo } from '../workspace/git/repo.ts';
import { getWorkingTreeState } from '../workspace/git/working-tree.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { createUnknownTargetViolation, formatGitCommand } from './advice.ts';
import { checkCheckout, checkClean, checkDiscard, checkDropStash } from './discard.ts';

/** Matches the leading `HEAD` or `@` of `HEAD~2` or `@^`, but not of `@{upstream}`. */
const LEADING_HEAD_PATTERN = /^(HEAD|@)(?![{\w])/;

export const createProtectedBranchViolation = (consequence: string): Violation => ({
  rule: 'git/protected-branch',
  consequence,
  instead:
    'add a new commit (`git revert COMMIT` undoes one), or work on a branch that you may rewrite: `git switch -c NAME`.',
});

/**
 * Creates a `git/lose-commits` violation. `rev` is a revision from which `commits` are reachable before the command
 * runs.
 */
export function createLostCommitsViolation(
  repo: Repo,
  workspace: Workspace,
  commits: DroppedCommit[],
  rev: string,
): Violation {
  const hasAllIds = commits.every(({ id }) => id);
  const isOnRemote = rev.startsWith('refs/remotes/');
  const backupBranch = quoteShellWord(`saved/${getShortRefName(rev)}`);
  const command = `${formatGitCommand(repo, workspace)} branch ${backupBranch} ${quoteShellWord(rev)}`;
  return {
    rule: 'git/lose-commits',
    consequence: 'would drop {} that no other branch, tag or remote has',
    impact: createImpact({ commits, savable: hasAllIds && !isOnRemote }),
    instead: `\`${command}\` keeps them, and then the command passes.`,
  };
}

/** True if moving `refName` from `oldTip` to `newTip` makes a commit that this call creates unreachable. */
function isPendingCommitLost(refs: RefState, refName: string, oldTip: RefTip, newTip: RefTip | undefined): boolean {
  const retainedCount = newTip && newTip.commit === oldTip.commit ? newTip.pendingCount : 0;
  if (oldTip.pendingCount <= retainedCount) return false;
  if (oldTip.commit && refs.preservedCommits.includes(oldTip.commit)) return false;
  for (const [otherRef, tip] of refs.updatedRefs) {
    const hasPendingCommits = tip.commit === oldTip.commit && tip.pendingCount >= oldTip.pendingCount;
    if (otherRef !== refName && hasPendingCommits) return false;
  }
  return true;
}

/** True if the call commits content that was uncommitted before the call. */
function hasCommittedWork(repo: Repo): boolean {
  return getWorkingTreeState(repo).committedChanges.some((change) => !change.isRecoverable);
}

function* checkMoveRef(effect: EffectOf<'move-ref'>, { workspace }: Invocation): Generator<Violation> {
  const { repo, to } = effect;
  if (isDisposableRepo(repo, workspace)) return;
  if (!isKnown(effect.ref ?? '')) {
    yield createUnknownTargetViolation('a branch');
    return;
  }
  const refs = new RefState(repo);
  const branch = effect.ref ? getShortRefName(effect.ref) : refs.branch;
  const ref = branch ? `refs/heads/${branch}` : 'HEAD';
  const oldTip = refs.resolveTip(ref);
  const newTip = to === undefined ? undefined : refs.resolveTip(to);
  if (!oldTip.commit) return;
  // Git rejects a revision that does not exist. An unknown revision may resolve to any commit.
  const isUnresolved = newTip && !newTip.commit && newTip.pendingCount === 0;
  if (isUnresolved && isKnown(to ?? '')) return;

  const { protectedBranches } = workspace.config;
  if (branch && newTip && refs.isProtected(branch, protectedBranches)) {
    const pushedCount = countPushedCommits(repo, refs, branch, oldTip.commit, newTip.commit);
    const commitCountText = formatCount(pushedCount, 'pushed commit');
    const consequence = `would drop ${commitCountText} from the protected branch ${branch}`;
    if (pushedCount > 0) yield createProtectedBranchViolation(consequence);
  }
  if (effect.keepsContent) return;

  const refName = branch ?? 'HEAD';
  const refUpdate = { ref, from: oldTip.commit, to: newTip?.commit };
  const commits = findLostCommits(workspace, repo, refUpdate);
  if (isPendingCommitLost(refs, refName, oldTip, newTip) && hasCommittedWork(repo)) {
    const pendingCommit = { repo: repo.root, label: 'the one made on this line' };
    const violation = createLostCommitsViolation(repo, workspace, [pendingCommit, ...commits], refName);
    const instead = `commit in a call of its own. After that, ${violation.instead}`;
    yield { ...violation, instead };
  } else if (commits.length > 0) {
    yield createLostCommitsViolation(repo, workspace, commits, refName);
  }
}

/** Checks for commits that are reachable only from the detached HEAD of a removed worktree. */
export function* checkDropHead(effect: EffectOf<'drop-head'>, { workspace }: Invocation): Generator<Violation> {
  const { repo, commit } = effect;
  const commits = findLostCommits(workspace, repo, { ref: 'HEAD', from: commit });
  if (commits.length === 0) return;
  yield createLostCommitsViolation(repo, workspace, commits, commit.slice(0, 12));
}

/** Returns the newest commit that the rewrite leaves unchanged, or undefined if there is none. */
function resolveRewriteBase(effect: EffectOf<'rewrite'>, refs: RefState, branch: string): string | undefined {
  if (!effect.after) return undefined;
  // When another branch is filtered, a HEAD-relative revision is relative to that branch.
  const head = effect.branch && effect.always ? branch : 'HEAD';
  return refs.resolveTip(effect.after.replace(LEADING_HEAD_PATTERN, head)).commit;
}

/** A rebase, amend or filter is a violation only on a protected branch. */
function* checkRewrite(effect: EffectOf<'rewrite'>, { workspace }: Invocation): Generator<Violation> {
  const { repo, after, onto, always } = effect;
  if (isDisposableRepo(repo, workspace)) return;
  const refs = new RefState(repo);
  const branch = effect.branch ? getShortRefName(effect.branch) : refs.branch;
  const { protectedBranches } = workspace.config;
  if (!branch || !refs.isProtected(branch, protectedBranches)) return;

  const tip = refs.resolveTip(branch).commit;
  const base = resolveRewriteBase(effect, refs, branch);
  // Git rejects a base that does not exist, except when it amends a root commit.
  const isRejectedByGit = after && !base && after !== 'HEAD~1';
  if (!tip || isRejectedByGit) return;
  const newBase = onto ? refs.resolveTip(onto).commit : base;
  if (!always && base && newBase === base) {
    // A rebase onto an ancestor of the branch changes nothing.
    const ancestorCheckArgs = ['merge-base', '--is-ancestor', base, tip];
    if (repo.runGit(ancestorCheckArgs) !== undefined) return;
  }
  const pushedCount = countPushedCommits(repo, refs, branch, tip, base);
  const commitCountText = formatCount(pushedCount, 'pushed commit');
  const consequence = `would rewrite ${commitCountText} of the protected branch ${branch}`;
  if (pushedCount > 0) yield createProtectedBranchViolation(consequence);
}

/** Counts the commits that only the reflog references or, for a prune, the unreachable commits. */
function countExpiringCommits({ repo, what }: EffectOf<'expire'>): number {
  if (what === 'reflog') {
    const refOptions = ['--branches', '--tags', '--remotes'];
    return repo.queryLines(['rev-list', '--reflog', '--not', ...refOptions]).length;
  }
  const unreachableObjects = repo.queryLines(['prune', '--dry-run']);
  return unreachableObjects.filter((line) => line.endsWith(' commit')).length;
}

function* checkExpire(effect: EffectOf<'expire'>, { workspace }: Invocation): Generator<Violation> {
  const { repo } = effect;
  if (isDisposableRepo(repo, workspace)) return;
  const lostCount = countExpiringCommits(effect);
  if (lostCount === 0) return;
  yield {
    rule: 'git/expire',
    consequence: `would end the recovery of ${formatCount(lostCount, 'commit')} that no branch has`,
    instead: `\`${formatGitCommand(repo, workspace)} gc\` tidies up and keeps recent commits recoverable.`,
  };
}

export const GIT_CHECKERS: EffectCheckers = {
  discard: checkDiscard,
  'check-out': checkCheckout,
  clean: checkClean,
  'drop-head': checkDropHead,
  'move-ref': checkMoveRef,
  rewrite: checkRewrite,
  'drop-stash': checkDropStash,
  expire: checkExpire,
};

export const GIT_RULES: Rule[] = [
  {
    id: 'git/discard-work',
    loses: 'uncommitted changes',
    stops: ['git reset --hard', 'git checkout -- .', 'git restore src/app.js', 'git switch -f feature'],
    passes: ['git stash && git reset --hard', 'git restore README.md'],
  },
  {
    id: 'git/clean',
    loses: 'untracked and ignored files that cannot be regenerated',
    stops: ['git clean -fd'],
    passes: ['git clean -nd'],
  },
  {
    id: 'git/lose-commits',
    loses: 'commits that no other branch, tag or remote has',
    stops: ['git branch -D unmerged'],
    passes: ['git branch -D feature'],
  },
  {
    id: 'git/drop-stash',
    loses: 'a stash that has not been applied',
    stops: ['git stash drop', 'git stash clear'],
    passes: ['git stash apply && git stash drop'],
  },
  {
    id: 'git/expire',
    loses: 'the reflog entries and objects by which lost commits are recovered',
    stops: ['git reflog expire --expire=now --all'],
    passes: ['git gc'],
  },
  {
    id: 'git/protected-branch',
    loses: 'pushed commits of a protected branch',
    stops: [
      'git push origin --delete main',
      'git push --force-with-lease',
      'git reset --soft HEAD~1',
      'git commit --amend',
    ],
    passes: ['git push origin main'],
  },
];
