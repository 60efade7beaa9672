// Applies the planned changes of git's state, and checks the result against a snapshot.

import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { LIMITS } from '../../util/limits.ts';
import { joinPath, toNativePath } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import { getOwnProperty } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { removeFile, removeTree } from '../remove.ts';
import { readStats } from '../snapshot/file-version.ts';
import { getTreeish, queryGit, RAW_DIFF_ARGS, RAW_DIFF_PATTERN } from '../snapshot/git-objects.ts';
import { INTENT_TO_ADD, OPERATION_FILES, parseHead, readStashes } from '../snapshot/git-state.ts';
import { ensureCommitsExist } from '../snapshot/packs.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { GitStep, GitStepOfKind } from './git-step.ts';
import { readStashState } from './plan-refs.ts';

const REFLOG_MESSAGE = 'haltline restore';

/** These refs belong to an operation in progress, and have no file in a reftable repository. */
const OPERATION_REFS = ['AUTO_MERGE', 'REBASE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'];

/** Each method returns false if git fails. */
export class GitApplier {
  private readonly workspace: Workspace;
  private readonly timeline: Timeline;

  constructor(workspace: Workspace, timeline: Timeline) {
    this.workspace = workspace;
    this.timeline = timeline;
  }

  private queryGit(cwd: string, args: string[], input = ''): string | undefined {
    return queryGit(this.workspace, cwd, args, { input, timeoutMs: LIMITS.commandMs });
  }

  private runGit(cwd: string, args: string[], input = ''): boolean {
    return this.queryGit(cwd, args, input) !== undefined;
  }

  /** Git refuses unless the branch is still at `from`. */
  applyBranch({ gitDir, name, from = '', to, upstream }: GitStepOfKind<'branch'>): boolean {
    const ref = `refs/heads/${name}`;
    if (to === undefined) return this.runGit(gitDir, ['update-ref', '-d', ref, from]);
    if (!ensureCommitsExist(this.workspace, this.timeline, gitDir, [to])) return false;
    if (!this.runGit(gitDir, ['update-ref', '-m', REFLOG_MESSAGE, ref, to, from])) return false;
    // The upstream branch may be gone.
    if (upstream) this.runGit(gitDir, ['branch', `--set-upstream-to=${upstream}`, '--', name]);
    return true;
  }

  /** A branch step has already moved the branch that HEAD stays on or returns to. */
  applyHead({ root, from, to }: GitStepOfKind<'head'>): boolean {
    if (to.branch)
      return (
        to.branch === from.branch ||
        this.runGit(root, ['symbolic-ref', '-m', REFLOG_MESSAGE, 'HEAD', `refs/heads/${to.branch}`])
      );
    return this.runGit(root, ['update-ref', '--no-deref', '-m', REFLOG_MESSAGE, 'HEAD', to.commit ?? '']);
  }

  /** Sets the index to `headCommit` with the entries of `to`, in one write. */
  applyIndex({ root, to }: GitStepOfKind<'index'>, headCommit: string | undefined): boolean {
    const tree = getTreeish(this.workspace, root, headCommit);
    const diff = this.queryGit(root, ['diff-index', '--cached', '--ignore-submodules=none', ...RAW_DIFF_ARGS, tree]);
    if (diff === undefined) return false;
    const entriesByName = new Map<string, string[]>();
    for (const [, mode = '', , id = '', , name = ''] of diff.matchAll(RAW_DIFF_PATTERN)) {
      entriesByName.set(name, Number(mode) === 0 ? [] : [`${mode} ${id} 0`]);
    }
    for (const [name, value] of Object.entries(to))
      entriesByName.set(name, value === INTENT_TO_ADD || !value ? [] : value.split(','));
    // Mode 0 removes all stages of a name.
    const removals = [...entriesByName.keys()].map((name) => `0 ${'0'.repeat(tree.length)}\t${name}\0`);
    const additions = [...entriesByName].flatMap(([name, entries]) => entries.map((entry) => `${entry}\t${name}\0`));
    if (!this.runGit(root, ['update-index', '-z', '--index-info'], [...removals, ...additions].join(''))) return false;
    const intendedNames = Object.keys(to).filter((name) => to[name] === INTENT_TO_ADD);
    const addArgs = [
      '--literal-pathspecs',
      'add',
      '--intent-to-add',
      '--force',
      '--pathspec-from-file=-',
      '--pathspec-file-nul',
    ];
    if (intendedNames.length > 0 && !this.runGit(root, addArgs, intendedNames.join('\0'))) return false;
    // Without cached stat data, every `git status` would read these files.
    this.runGit(root, ['update-index', '-q', '--unmerged', '--refresh']);
    return true;
  }

  applyOperation({ root, to }: GitStepOfKind<'operation'>): boolean {
    const gitDir = this.workspace.findRepo(root)?.gitDir;
    if (!gitDir) return false;
    const getPath = (name: string) => toNativePath(joinPath(gitDir, name));
    const usesReftable = readStats(joinPath(gitDir, 'reftable')) !== undefined;
    for (const ref of usesReftable ? OPERATION_REFS : []) this.runGit(root, ['update-ref', '--no-deref', '-d', ref]);
    const isWritten = ignoreSystemErrors(() => {
      for (const name of OPERATION_FILES) removeTree(getPath(name));
      for (const name of OPERATION_REFS) removeFile(getPath(name));
      for (const [name, content] of Object.entries(to)) {
        fs.mkdirSync(dirname(getPath(name)), { recursive: true });
        fs.writeFileSync(getPath(name), content, 'latin1');
      }
      return true;
    });
    return isWritten === true;
  }

  private dropStash(gitDir: string, index: number, stashCount: number): boolean {
    if (stashCount === 1) return this.runGit(gitDir, ['update-ref', '-d', 'refs/stash']);
    return this.runGit(gitDir, ['reflog', 'delete', '--updateref', '--rewrite', `refs/stash@{${index}}`]);
  }

  /** Adds before it drops, so that an interruption loses no stash. With `keepsExtraStashes`, drops only duplicates. */
  applyStash({ gitDir, from, to }: GitStepOfKind<'stash'>, keepsExtraStashes: boolean): boolean {
    const targetCommits = to.map(({ commit }) => commit);
    if (!isDeepStrictEqual(readStashes(this.workspace, gitDir), from)) return false;
    if (!ensureCommitsExist(this.workspace, this.timeline, gitDir, targetCommits)) return false;
    const commits = from.map(({ commit }) => commit);
    // The oldest stashes that are already in the right order stay. The others are pushed on top of them.
    const oldestFirst = commits.filter((commit) => targetCommits.includes(commit)).reverse();
    const firstMismatch = to.toReversed().findIndex(({ commit }, index) => commit !== oldestFirst[index]);
    for (const { commit, subject } of firstMismatch < 0 ? [] : to.toReversed().slice(firstMismatch)) {
      if (commit === commits[0]) continue;
      if (!this.runGit(gitDir, ['update-ref', '--create-reflog', '-m', subject, 'refs/stash', commit])) return false;
      commits.unshift(commit);
    }
    for (let index = commits.length - 1; index >= 0; index--) {
      const commit = commits[index] ?? '';
      const isKept = commits.indexOf(commit) === index && (keepsExtraStashes || targetCommits.includes(commit));
      if (isKept) continue;
      if (!this.dropStash(gitDir, index, commits.length)) return false;
      commits.splice(index, 1);
    }
    return true;
  }

  applyWorktree({ gitDir, root, head }: GitStepOfKind<'worktree'>): boolean {
    const path = toNativePath(root);
    if (head === undefined) return this.runGit(gitDir, ['worktree', 'remove', '--force', path]);
    const branch = /^ref: refs\/heads\/(.*)/.exec(head)?.[1];
    // With --force, git replaces the registration that a deleted directory has left behind.
    return this.runGit(gitDir, ['worktree', 'add', '--force', ...(branch ? [path, branch] : ['--detach', path, head])]);
  }
}

/** True if the latest snapshot shows the state before the step (`from`) or after it (`to`). */
export function matchesSnapshot(timeline: Timeline, step: GitStep, side: 'from' | 'to'): boolean {
  const state = timeline.getState('git', 'gitDir' in step ? step.gitDir : step.root) ?? {};
  switch (step.kind) {
    case 'branch':
      return getOwnProperty(state.branch, step.name) === step[side];
    case 'stash':
      return isDeepStrictEqual(readStashState(timeline, step.gitDir), step[side]);
    case 'worktree':
      return (
        (getOwnProperty(state.worktree, step.root) !== undefined) === ((step.head !== undefined) === (side === 'to'))
      );
    case 'head': {
      const { commit, branch } = parseHead(state.head?.['']);
      return commit === step[side].commit && branch === step[side].branch;
    }
    default:
      return isDeepStrictEqual(state[step.kind], step[side]);
  }
}
