// Finds the secrets that a push would publish, in unpushed commits and in the commits that the call is about to create.

import type { EffectOf } from '../model/effect.ts';
import { containsPath, joinPath, resolvePath } from '../util/paths.ts';
import { isKnown } from '../util/placeholders.ts';
import type { RefState, RefTip } from '../workspace/git/refs.ts';
import type { Repo } from '../workspace/git/repo.ts';
import { matchesPathspec } from '../workspace/git/tracked.ts';
import { getWorkingTreeState } from '../workspace/git/working-tree.ts';
import type { Leak } from './leaks.ts';
import { COMMIT_MESSAGE_LABEL, findLeaksInCommits, findLeaksInPendingCommits } from './leaks.ts';

type PushEffect = EffectOf<'push'>;

/** Limits on the search for values that are already published. */
const MAX_SEARCHED_VALUES = 1000;
const MAX_SEARCHED_BRANCHES = 5;
const MAINLINE_SUFFIXES = ['/HEAD', '/main', '/master'];

/** Matches characters that distinguish a URL or path from a remote's name. */
const URL_CHARACTER_PATTERN = /[/:.]/;
/** Matches the scheme, user and `.git` suffix of a URL such as `ssh://git@host/team/app.git`. */
const URL_AFFIX_PATTERN = /^\w+:\/\/|[^/@]*@|(\.git)?\/?$/g;

/** Identifies a leak by commit, file and line, without revealing its value. */
export function getLeakFingerprint({ commit, file, line }: Leak): string {
  return `${commit?.slice(0, 12)}:${file}:${line}`;
}

/** Removes from `leaks` those in the HEAD commit that an amend in the same call replaces. */
function excludeAmendedLeaks(repo: Repo, refs: RefState, leaks: Leak[]): Leak[] {
  const firstCommitStep = repo.steps.find((step) => step.op === 'commit');
  if (!firstCommitStep?.amend || leaks.length === 0) return leaks;
  const { committedChanges, changes } = getWorkingTreeState(repo);
  const untrackedChanges = changes.filter((change) => change.isUntracked);
  const replacedPaths = [...committedChanges, ...untrackedChanges].map(({ path }) => path);
  const isRemoved = (file: string) =>
    !repo.disk.getKind(joinPath(repo.root, file)) &&
    repo.steps.some((step) => step.op === 'untrack' && matchesPathspec(step.paths, file));
  const head = refs.resolveTip('HEAD').commit;
  return leaks.filter(({ commit, file }) => {
    if (commit !== head) return true;
    if (file === COMMIT_MESSAGE_LABEL) return !firstCommitStep.message;
    return !replacedPaths.includes(file) && !isRemoved(file);
  });
}

/** Returns `host/team/app` for both the SSH and the HTTPS form of `url`. */
function normalizeRemoteUrl(url = ''): string {
  return url.replace(URL_AFFIX_PATTERN, '').replace(':', '/');
}

/** True if an earlier command in the call points `remote` at a different repository. */
function isRedirected(repo: Repo, remote: string): boolean {
  const urlKey = `remote.${remote}.url`;
  const keys = [urlKey, `remote.${remote}.pushurl`];
  const configSteps = repo.steps.filter((step) => step.op === 'config');
  const lastUrlStep = configSteps.findLast(({ key }) => keys.includes(key));
  if (!lastUrlStep) return false;
  return normalizeRemoteUrl(lastUrlStep.value) !== normalizeRemoteUrl(repo.getConfigValues(urlKey)[0]);
}

/** Returns the remote-tracking refs whose commits count as already published. */
function listPublishedRefs(repo: Repo, refs: RefState, remote: string): string[] {
  // An unconfigured remote name is assumed to be a new, empty repository.
  const isRemoteName = isKnown(remote) && !URL_CHARACTER_PATTERN.test(remote);
  if (isRemoteName && repo.getConfigValues(`remote.${remote}.url`).length === 0) return [];
  const getRemoteName = (ref: string) => ref.split('/')[2] ?? '';
  const trackingRefs = refs.listRefs().filter((ref) => ref.startsWith('refs/remotes/'));
  const remotes = [...new Set(trackingRefs.map(getRemoteName))];
  const redirectedRemotes = remotes.filter((name) => isRedirected(repo, name));
  return trackingRefs.filter((ref) => !redirectedRemotes.includes(getRemoteName(ref)));
}

/** Returns the tip of each pushed ref. An unknown source is treated as HEAD. */
function listPushedTips(refs: RefState, { updates }: PushEffect): RefTip[] {
  const tips: RefTip[] = [];
  for (const { source } of updates) {
    if (source) tips.push(refs.resolveTip(isKnown(source) ? source : 'HEAD'));
  }
  return tips;
}

/** Removes accepted leaks. Accepting one fingerprint accepts the same value in every location. */
function excludeAcceptedLeaks(leaks: Leak[], acceptedFingerprints: readonly string[]): Leak[] {
  const acceptedLeaks = leaks.filter((leak) => acceptedFingerprints.includes(getLeakFingerprint(leak)));
  const acceptedValues = new Set(acceptedLeaks.map(({ value }) => value));
  return leaks.filter(({ value }) => !acceptedValues.has(value));
}

/** Returns the oldest leak of each value. `leaks` must be sorted newest first. */
function keepOldestPerValue(leaks: Leak[]): Leak[] {
  const oldestByValue = new Map(leaks.map((leak) => [leak.value, leak]));
  return leaks.filter((leak) => oldestByValue.get(leak.value) === leak);
}

/** Removes the leaks whose values already occur in the files of a remote branch. */
function excludePublishedLeaks(repo: Repo, leaks: Leak[], publishedRefs: string[]): Leak[] {
  if (leaks.length === 0 || publishedRefs.length === 0) return leaks;
  const isMainline = (ref: string) => MAINLINE_SUFFIXES.some((suffix) => ref.endsWith(suffix));
  const mainlines = publishedRefs.filter(isMainline);
  const otherRefs = publishedRefs.filter((ref) => !isMainline(ref));
  const searchedRefs = [...mainlines, ...otherRefs].slice(0, MAX_SEARCHED_BRANCHES);
  const values = leaks.slice(0, MAX_SEARCHED_VALUES).map(({ value }) => value);
  const grepArgs = ['grep', '-ahoF', '-f', '-', ...searchedRefs, '--'];
  const grepOutput = repo.runGit(grepArgs, { input: values.join('\n'), hasLargeOutput: true }) ?? '';
  return leaks.filter(({ value }) => !grepOutput.includes(value));
}

/** Returns the oldest occurrence of each secret that `push` would publish, sorted newest first. */
export function findOutgoingLeaks(
  repo: Repo,
  refs: RefState,
  push: PushEffect,
  acceptedFingerprints: readonly string[],
): Leak[] {
  const tips = listPushedTips(refs, push);
  if (tips.length === 0) return [];
  const publishedRefs = listPublishedRefs(repo, refs, push.remote);
  const commitIds = tips.map(({ commit }) => commit).filter((id) => id !== undefined);
  const commitLeaks = findLeaksInCommits(repo, [...commitIds, ...refs.mergedCommits], publishedRefs);
  const committedLeaks = excludeAmendedLeaks(repo, refs, [...commitLeaks]);
  const hasPendingCommit = tips.some(({ pendingCount }) => pendingCount > 0);
  const pendingLeaks = hasPendingCommit ? findLeaksInPendingCommits(repo) : [];

  const subtree = resolvePath('/', push.subtree ?? '');
  const isInSubtree = ({ file }: Leak) => containsPath(subtree, `/${file}`);
  const pushedLeaks = [...pendingLeaks, ...committedLeaks].filter(isInSubtree);
  const leaks = keepOldestPerValue(excludeAcceptedLeaks(pushedLeaks, acceptedFingerprints));
  return excludePublishedLeaks(repo, leaks, publishedRefs);
}
