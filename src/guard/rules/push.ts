// Rules against pushes that overwrite or delete remote commits, or publish credentials.

import { findLostCommits } from '../impact/commits.ts';
import type { Leak } from '../impact/leaks.ts';
import { findOutgoingLeaks, getLeakFingerprint } from '../impact/outgoing.ts';
import { formatPathArgument } from '../impact/path-format.ts';
import type { EffectCheckers } from '../model/analysis.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Rule } from '../model/pack.ts';
import type { Violation } from '../model/verdict.ts';
import { joinPath } from '../util/paths.ts';
import { isKnown } from '../util/placeholders.ts';
import { formatCount, formatList, quoteShellWord } from '../util/text.ts';
import { matchesGlob } from '../util/wildcard.ts';
import { getShortRefName, RefState } from '../workspace/git/refs.ts';
import type { Repo } from '../workspace/git/repo.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { createUnknownTargetViolation, formatGitCommand } from './advice.ts';
import { createLostCommitsViolation, createProtectedBranchViolation } from './git.ts';

type PushEffect = EffectOf<'push'>;

/** The advice suggests resetting at most this many commits; a longer history is left to the user. */
const MAX_RESET_COMMITS = 10;
const MAX_REPORTED_LEAKS = 3;

/** Returns the first pushed branch that contains `commit`, or else HEAD if it does. */
function findContainingRef(repo: Repo, refs: RefState, push: PushEffect, commit: string): string | undefined {
  const branches = push.updates
    .map(({ source = '' }) => getShortRefName(source))
    .filter((name) => refs.listRefs().includes(`refs/heads/${name}`));
  const ancestorCheckArgs = ['merge-base', '--is-ancestor', '--end-of-options', commit];
  const hasCommit = (rev: string) => repo.runGit([...ancestorCheckArgs, rev]) !== undefined;
  const containingRef = [...branches, 'HEAD'].find(hasCommit);
  return containingRef && containingRef === refs.branch ? 'HEAD' : containingRef;
}

/**
 * Counts the commits from `commit` to `tip`, inclusive. Returns undefined if they exceed `MAX_RESET_COMMITS` or include
 * a merge or a pushed commit.
 */
function countResettableCommits(repo: Repo, tip: string, commit: string): number | undefined {
  const range = [tip, '--not', `${commit}^@`, '--'];
  const totalCount = repo.queryLines(['rev-list', ...range]).length;
  if (totalCount === 0 || totalCount > MAX_RESET_COMMITS) return undefined;
  // rev-list --no-merges --not --remotes --not TIP --not COMMIT^@
  // Each --not inverts the previous one, so only the commits of TIP are included.
  const unpushedNonMergeArgs = ['--no-merges', '--not', '--remotes', '--not'];
  const resettableCount = repo.queryLines(['rev-list', ...unpushedNonMergeArgs, ...range]).length;
  return resettableCount === totalCount ? totalCount : undefined;
}

/** Returns advice on removing a secret from `commit`, which introduced it. */
function getLeakRemovalAdvice(
  workspace: Workspace,
  repo: Repo,
  refs: RefState,
  push: PushEffect,
  commit: string,
): string {
  const gitCommand = formatGitCommand(repo, workspace);
  const shortId = commit.slice(0, 12);
  const tip = findContainingRef(repo, refs, push, commit);
  const commitCount = tip ? countResettableCommits(repo, tip, commit) : undefined;
  if (!tip || !commitCount) {
    const logCommand = `${gitCommand} log -1 --format='%h %an %as' ${shortId}`;
    return [
      'leave the history as it is, and tell the user where the value is:',
      'only they can say whether it is real.',
      `\`${logCommand}\` shows whose commit that is.`,
    ].join(' ');
  }
  const hasParent = refs.resolveTip(`${commit}^`).commit !== undefined;
  const resetArgs = hasParent ? `reset --soft ${shortId}~1` : 'update-ref -d HEAD';
  const switchPrefix = tip === 'HEAD' ? '' : `${gitCommand} switch ${quoteShellWord(tip)} && `;
  const commitCountText = formatCount(commitCount, 'unpushed commit');
  return [
    `\`${switchPrefix}${gitCommand} ${resetArgs}\` takes back ${commitCountText} and keeps the changes.`,
    'Remove the value and commit again; a later commit that deletes it is not enough.',
  ].join(' ');
}

/** Without a repository (`refs` is undefined), only the config determines which branches are protected. */
function* checkProtectedBranches(
  push: PushEffect,
  workspace: Workspace,
  refs: RefState | undefined,
): Generator<Violation> {
  const patterns = workspace.config.protectedBranches;
  const isProtected = (branch: string): boolean => {
    if (refs) return refs.isProtected(branch, patterns);
    return patterns.some((pattern) => matchesGlob(pattern, branch));
  };
  for (const { source, target, force } of push.updates) {
    const isFastForwardOnly = source && !force;
    if (isFastForwardOnly) continue;
    if (!isKnown(target)) yield createUnknownTargetViolation('a branch on the remote');
    else if (isProtected(target)) {
      const verb = source ? 'overwrite' : 'delete';
      const consequence = `would ${verb} the protected branch ${target} on the remote`;
      yield createProtectedBranchViolation(consequence);
    }
  }
}

function* checkForcePush({ updates, mirror }: PushEffect, workspace: Workspace): Generator<Violation> {
  const forcedUpdates = updates.filter(({ force }) => force === 'bare');
  if (mirror || forcedUpdates.length > 0) {
    const refDescription = mirror ? 'every ref' : formatList(forcedUpdates.map(({ target }) => target));
    yield {
      rule: 'git/force-push',
      consequence: `would overwrite ${refDescription} on the remote, with whatever others have pushed there`,
      instead:
        workspace.config.preset === 'strict'
          ? '`git pull --rebase` takes in their commits, and a plain push follows.'
          : '`git push --force-with-lease REMOTE BRANCH` refuses if the branch has commits that you have not seen.',
    };
  }
  // The engine drops this violation unless the preset is strict.
  if (updates.some(({ force }) => force)) {
    yield {
      rule: 'strict/force-push',
      consequence: 'is a force push, and this repository stops them all',
      instead: '`git switch -c NAME` gives you a new branch, which needs no force.',
    };
  }
}

/** A deleted remote branch is assumed to be unchanged since the last fetch. */
function* checkBranchDeletions(
  push: PushEffect,
  workspace: Workspace,
  repo: Repo,
  refs: RefState,
): Generator<Violation> {
  const deletedRefs = push.updates
    .filter(({ source }) => !source)
    .map(({ target }) => `refs/remotes/${push.remote}/${target}`)
    .filter((ref) => refs.listRefs().includes(ref));
  for (const ref of deletedRefs) {
    const commits = findLostCommits(workspace, repo, { ref, from: ref, deletedRefs });
    if (commits.length > 0) yield createLostCommitsViolation(repo, workspace, commits, ref);
  }
}

function describeLeak({ kind, file, line, commit }: Leak): string {
  const state = commit ? `commit ${commit.slice(0, 7)}` : 'not committed yet';
  return `${kind} in ${file}:${line} (${state})`;
}

function* checkLeaks(push: PushEffect, workspace: Workspace, repo: Repo, refs: RefState): Generator<Violation> {
  const leaks = findOutgoingLeaks(repo, refs, push, workspace.config.acceptedSecrets);
  // `leaks` is sorted newest first.
  const [newestLeak] = leaks;
  if (!newestLeak) return;
  const rule = 'secrets/push';
  const leakList = formatList(leaks.map(describeLeak), MAX_REPORTED_LEAKS);
  const consequence = `would publish a credential: ${leakList}`;
  const committedLeaks = leaks.filter(({ commit }) => commit);
  const oldestCommit = committedLeaks.at(-1)?.commit;
  if (oldestCommit) {
    const instead = getLeakRemovalAdvice(workspace, repo, refs, push, oldestCommit);
    const entries = committedLeaks.map(getLeakFingerprint);
    yield { rule, consequence, instead, exemption: { section: 'acceptedSecrets', entries } };
  } else {
    const file = formatPathArgument(workspace, joinPath(repo.root, newestLeak.file));
    const checkIgnoreCommand = `${formatGitCommand(repo, workspace)} check-ignore ${file}`;
    const instead = `leave that file out of the commit, or move the value to a file that git ignores; \`${checkIgnoreCommand}\` confirms that.`;
    yield { rule, consequence, instead };
  }
}

function* checkPush(push: PushEffect, { workspace }: Invocation): Generator<Violation> {
  const { repo } = push;
  const refs = repo ? new RefState(repo) : undefined;
  yield* checkProtectedBranches(push, workspace, refs);
  yield* checkForcePush(push, workspace);
  if (!repo || !refs) return;
  yield* checkBranchDeletions(push, workspace, repo, refs);
  yield* checkLeaks(push, workspace, repo, refs);
}

export const PUSH_CHECKERS: EffectCheckers = { push: checkPush };

export const PUSH_RULES: Rule[] = [
  {
    id: 'git/force-push',
    loses: 'commits that others have pushed',
    stops: ['git push --force origin feature', 'git push origin +feature', 'git push --mirror'],
    passes: ['git push origin feature'],
  },
  {
    id: 'secrets/push',
    loses: 'the secrecy of a credential in the commits that a push would publish',
    stops: ['git push origin leaky'],
    passes: ['git push origin unmerged'],
  },
  {
    id: 'strict/force-push',
    loses: 'any pushed commit',
    stops: ['git push --force-with-lease origin feature'],
    passes: ['git push origin feature'],
  },
];
