// The state of branches and commits after the earlier commands in the call.
import { joinPath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { matchesGlob } from '../../util/wildcard.ts';
import type { GitStep } from '../journal.ts';
import type { Repo } from './repo.ts';

/** Where a ref will point. */
export interface RefTip {
  /** A commit that exists before the call. */
  commit: string | undefined;
  /** The number of commits that the call adds on top of `commit`. */
  pendingCount: number;
}

const REF_PREFIX_PATTERN = /^(refs\/)?heads\/|^refs\/(tags|remotes)\//;
const REMOTE_PREFIX_PATTERN = /^refs\/remotes\/[^/]+\//;
/** The content of .git/HEAD on a branch. */
const SYMBOLIC_HEAD_PATTERN = /^ref: refs\/heads\/(.*)/;
/** Splits a revision into name and suffix: `main` and `~2`, or `HEAD` and `@{1}`. */
const REVISION_PATTERN = /^(.*?)((?:[~^]|@\{).*)?$/s;
const ANCESTOR_STEP_PATTERN = /[~^]\d*/g;
/** Matches a suffix that follows only first parents, such as `~2^`, but not `^2` or `^{commit}`. */
const FIRST_PARENT_SUFFIX_PATTERN = /^(~\d*|\^1?(?![\d{]))*$/;
/** The branch name in .git/HEAD in a reftable repository. */
const REFTABLE_STUB = '.invalid';

/** `main` for refs/heads/main, and `origin/main` for refs/remotes/origin/main. */
export const getShortRefName = (ref: string): string => ref.replace(REF_PREFIX_PATTERN, '');

/** Returns `main` for refs/remotes/origin/main, and any other `ref` unchanged. */
export const stripRemotePrefix = (ref: string): string => ref.replace(REMOTE_PREFIX_PATTERN, '');

/** Returns the number of generations that `suffix` goes back: 3 for `~2^`. */
function countGenerations(suffix: string): number {
  let total = 0;
  for (const step of suffix.match(ANCESTOR_STEP_PATTERN) ?? []) {
    total += Number(step.slice(1) || 1);
  }
  return total;
}

/** The repository's refs, with the journal replayed over them. */
export class RefState {
  /** The current branch, or undefined if HEAD is detached. */
  branch: string | undefined;
  /** Commits that the call has merged or pushed, and that therefore cannot be lost. */
  readonly preservedCommits: string[] = [];
  /** Commits that the call has merged, and that a push therefore includes. */
  readonly mergedCommits: string[] = [];
  /** The refs that the call has created, moved or deleted, by short name. */
  readonly updatedRefs = new Map<string, RefTip>();
  private readonly repo: Repo;
  /** The branch that the call last switched away from, for `git switch -`. */
  private previousBranch: string | undefined;

  constructor(repo: Repo) {
    this.repo = repo;
    this.branch = this.readHeadBranch();
    for (const step of repo.steps) this.replayStep(step);
  }

  /** The name of the ref that a commit would move. */
  private get currentRef(): string {
    return this.branch ?? 'HEAD';
  }

  private readHeadBranch(): string | undefined {
    const { repo } = this;
    const head = repo.disk.readFile(joinPath(repo.gitDir, 'HEAD')) ?? '';
    const name = SYMBOLIC_HEAD_PATTERN.exec(head)?.[1];
    if (name === REFTABLE_STUB) return repo.queryLines(['symbolic-ref', '-q', '--short', 'HEAD'])[0];
    return name;
  }

  private replayStep(step: GitStep): void {
    if (step.op === 'switch') this.applySwitch(step.to);
    else if (step.op === 'commit') this.applyCommit(step.amend);
    else if (step.op === 'ref') this.applyRefUpdate(step.ref ?? this.currentRef, step.to);
    else if (step.op === 'merge') this.applyMerge(step.rev);
    else if (step.op === 'publish') this.applyPublish(step.rev);
  }

  private applySwitch(target: string): void {
    const revision = target === '-' ? this.getPreviousBranch() : target;
    const branch = revision && this.isBranch(revision) ? revision : undefined;
    if (!branch) this.updatedRefs.set('HEAD', this.resolveTip(revision ?? 'HEAD'));
    this.previousBranch = this.branch;
    this.branch = branch;
  }

  private getPreviousBranch(): string | undefined {
    if (this.previousBranch !== undefined) return this.previousBranch;
    return this.repo.queryLines(['rev-parse', '--abbrev-ref', '@{-1}'])[0];
  }

  /** True if switching to `name` checks out a branch rather than a detached HEAD. */
  private isBranch(name: string): boolean {
    if (this.updatedRefs.has(name)) return true;
    // If `name` is not a revision, git creates a branch from the remote branch of that name.
    if (!this.repo.runGit(['rev-parse', '-q', '--verify', name])) return true;
    return this.listRefs().includes(`refs/heads/${name}`);
  }

  private applyCommit(isAmend: boolean | undefined): void {
    const head = this.resolveTip('HEAD');
    // An amend replaces the call's last commit. Amending an older commit counts as a new commit on top, so that the old
    // commit is still evaluated as part of the branch.
    const pendingCount = isAmend ? Math.max(head.pendingCount, 1) : head.pendingCount + 1;
    this.updatedRefs.set(this.currentRef, { commit: head.commit, pendingCount });
    if (this.repo.hasMarker('MERGE_HEAD')) this.mergedCommits.push('MERGE_HEAD');
  }

  /** Deletes `ref` if `targetRevision` is undefined. */
  private applyRefUpdate(ref: string, targetRevision: string | undefined): void {
    const tip = targetRevision ? this.resolveTip(targetRevision) : { commit: undefined, pendingCount: 0 };
    this.updatedRefs.set(getShortRefName(ref), tip);
  }

  private applyMerge(revision: string): void {
    const { commit, pendingCount } = this.resolveTip(revision);
    // An approximation: the branch gains the call's pending commits on `revision`. The other commits are listed in
    // `mergedCommits`.
    if (pendingCount > 0) {
      this.updatedRefs.set(this.currentRef, { ...this.resolveTip('HEAD'), pendingCount });
    }
    if (!commit) return;
    this.preservedCommits.push(commit);
    this.mergedCommits.push(commit);
  }

  private applyPublish(revision: string): void {
    const { commit } = this.resolveTip(revision);
    if (commit) this.preservedCommits.push(commit);
  }

  /** Returns the commit id of `revision` before the call runs. */
  private resolveCommit(revision: string): string | undefined {
    if (!isKnown(revision)) return undefined;
    const verifyArgs = ['rev-parse', '-q', '--verify', '--end-of-options'];
    return this.repo.queryLines([...verifyArgs, `${revision}^{commit}`])[0];
  }

  /** Returns the full name of every ref before the call runs. */
  listRefs(): string[] {
    const args = ['for-each-ref', '--format=%(refname)'];
    return this.repo.queryLines(args, { mustSucceed: true });
  }

  /** Resolves `revision` at the current point in the call. */
  resolveTip(revision: string): RefTip {
    const [, rawName = '', suffix = ''] = REVISION_PATTERN.exec(revision) ?? [];
    const name = ['HEAD', '@', ''].includes(rawName) ? this.currentRef : rawName;
    const updatedTip = this.updatedRefs.get(getShortRefName(name));
    // Only git can resolve reflog and upstream suffixes.
    if (!updatedTip || suffix.startsWith('@')) {
      return { commit: this.resolveCommit(name + suffix), pendingCount: 0 };
    }
    if (!FIRST_PARENT_SUFFIX_PATTERN.test(suffix) && updatedTip.pendingCount === 0)
      return { commit: updatedTip.commit && this.resolveCommit(updatedTip.commit + suffix), pendingCount: 0 };
    const pendingCount = updatedTip.pendingCount - countGenerations(suffix);
    if (pendingCount >= 0 || !updatedTip.commit) {
      return { commit: updatedTip.commit, pendingCount: Math.max(pendingCount, 0) };
    }
    // The suffix goes back past the call's pending commits.
    return { commit: this.resolveCommit(`${updatedTip.commit}~${-pendingCount}`), pendingCount: 0 };
  }

  /** Returns the remote-tracking refs of `branch`. */
  listRemoteTrackingRefs(branch: string): string[] {
    return this.listRefs().filter((ref) => stripRemotePrefix(ref) === branch);
  }

  /** Returns the default branch of each remote. */
  listDefaultBranches(): string[] {
    const args = ['for-each-ref', '--format=%(symref)', 'refs/remotes/*/HEAD'];
    return this.repo.queryLines(args, { mustSucceed: true }).map(stripRemotePrefix);
  }

  isProtected(branch: string, patterns: readonly string[]): boolean {
    if (patterns.some((pattern) => matchesGlob(pattern, branch))) return true;
    return this.listDefaultBranches().includes(branch);
  }
}
