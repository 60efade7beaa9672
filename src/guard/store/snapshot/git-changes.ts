// Compares a scanned worktree's git state with the previous snapshot.

import { joinPath } from '../../util/paths.ts';
import { getOwnProperty } from '../../util/text.ts';
import type { GitStatus } from '../../workspace/git/porcelain.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { FileChange, GitChange, GitKind, GitState } from '../timeline/types.ts';
import { readStats } from './file-version.ts';
import { diffCommits, findUnreachableCommits, listCreatedCommits } from './git-objects.ts';
import {
  findAutostash,
  findCheckouts,
  parseHead,
  parseStashes,
  readLinkedWorktrees,
  readRefSignature,
  readRefs,
  readWorktreeState,
} from './git-state.ts';

export interface GitObservation {
  repo: Repo;
  /** The current state, by worktree or git directory. */
  states: Map<string, GitState>;
  refSignature?: string;
  changes: GitChange[];
  /** The files that differ between the previous HEAD and the current one. Undefined if git failed. */
  headDiff?: Map<string, FileChange>;
  /** The revision ranges of the new commits and the new stashes. */
  newCommitRange: string[];
  newStashRange: string[];
  /** The commits and stashes that no ref leads to any more. */
  droppedCommits: string[];
}

/** The first observation of a path has no changes. */
function diffGitStates(path: string, previous: GitState | undefined, current: GitState): GitChange[] {
  return (Object.keys(current) as GitKind[]).flatMap((kind) => {
    const [previousValues, currentValues = {}] = [previous?.[kind], current[kind]];
    if (!previousValues) return [];
    return Object.keys({ ...previousValues, ...currentValues }).flatMap((name) => {
      const [before, after] = [getOwnProperty(previousValues, name), getOwnProperty(currentValues, name)];
      return before === after ? [] : [{ kind, path, name, before, after }];
    });
  });
}

/** Returns the file whose mtime is the time of `change`. */
function getTimestampFile({ gitDir, commonDir }: Repo, { kind, name }: GitChange): string | undefined {
  if (kind === 'head') return joinPath(gitDir, 'logs/HEAD');
  if (kind === 'index' || kind === 'operation') return joinPath(gitDir, 'index');
  if (kind === 'stash') return joinPath(commonDir, 'logs/refs/stash');
  return kind === 'branch' ? joinPath(commonDir, `logs/refs/heads/${name}`) : undefined;
}

/** Returns the branch that `change` moves, or on which it creates a stash. */
function getAffectedBranch({ kind, name, before, after }: GitChange): string | undefined {
  if (kind === 'branch') return name;
  const [newestStash] = kind === 'stash' ? parseStashes(after) : [];
  const isNewStash = newestStash !== undefined && !before?.includes(newestStash.commit);
  return isNewStash ? /^(?:WIP on|On) (\S+):/.exec(newestStash.subject)?.[1] : undefined;
}

/** Sets the time and the worktree of each change. Refs are shared, so another worktree may have changed one. */
function locateChanges(workspace: Workspace, repo: Repo, changes: readonly GitChange[]): void {
  if (changes.length === 0) return;
  const checkouts = findCheckouts(workspace, repo.commonDir);
  const timestamps = new Map<string, number | undefined>();
  for (const change of changes) {
    const timestampFile = getTimestampFile(repo, change);
    if (timestampFile)
      change.changedAt = timestamps.getOrInsertComputed(timestampFile, (path) => readStats(path)?.mtimeMs);
    const checkout = checkouts.get(getAffectedBranch(change) ?? '');
    const isNewWorktree = changes.some(({ kind, name, before }) => kind === 'worktree' && name === checkout && !before);
    change.worktree = checkout && !isNewWorktree ? checkout : repo.root;
  }
}

const listTips = (state: GitState): string[] =>
  [...Object.values(state.branch ?? {}), parseHead(state.head?.['']).commit].filter((tip) => tip !== undefined);

function listStashCommits(state: GitState): string[] {
  const commits = parseStashes(state.stash?.['']).map(({ commit }) => commit);
  return [...commits, findAutostash(state.operation)].filter((commit) => commit !== undefined);
}

/** Sets `dropsCommits` on the changes that leave commits unreachable, and returns those commits. */
function markDroppedCommits(workspace: Workspace, repo: Repo, changes: GitChange[], previous: GitState): string[] {
  const getPreviousTip = ({ kind, before }: GitChange) => {
    if (kind === 'branch') return before;
    const head = kind === 'head' ? parseHead(before) : {};
    // A rebase detaches HEAD for temporary commits.
    const wasRebasing = Object.keys(previous.operation ?? {}).length > 0;
    return head.branch || wasRebasing ? undefined : head.commit;
  };
  const previousTips = changes.flatMap((change) => getPreviousTip(change) ?? []);
  const unreachableCommits = findUnreachableCommits(workspace, repo.commonDir, previousTips);
  for (const change of changes) if (unreachableCommits.has(getPreviousTip(change) ?? '')) change.dropsCommits = true;
  return [...unreachableCommits];
}

/** `observedStates` holds what this snapshot has already read for other worktrees of the same repository. */
export function observeGitState(
  workspace: Workspace,
  timeline: Timeline,
  { repo, status, nestedRepositories }: { repo: Repo; status: GitStatus; nestedRepositories: readonly string[] },
  observedStates: ReadonlyMap<string, GitState>,
): GitObservation {
  const { root, commonDir } = repo;
  const storedRefs = timeline.getState('git', commonDir);
  const previousRefs = observedStates.get(commonDir) ?? storedRefs;
  const refSignature = readRefSignature(commonDir, previousRefs?.branch);
  const areRefsUnchanged = refSignature !== undefined && refSignature === timeline.getState('refSignature', commonDir);
  const refs = areRefsUnchanged ? previousRefs : readRefs(workspace, commonDir);
  const linkedWorktrees = readLinkedWorktrees(workspace, commonDir);
  const refState = { ...(refs ?? previousRefs), worktree: linkedWorktrees };

  const previousWorktreeState = timeline.getState('git', root);
  const otherRepositories = nestedRepositories.filter((directory) => !(directory in linkedWorktrees));
  const worktreeState = readWorktreeState(repo, status, otherRepositories);
  const changes = [
    ...diffGitStates(root, previousWorktreeState, worktreeState),
    ...diffGitStates(commonDir, previousRefs, refState),
  ];
  locateChanges(workspace, repo, changes);

  const current = { ...refState, ...worktreeState };
  const previous = { ...current, ...storedRefs, ...previousWorktreeState };
  const knownTips = listTips(previous);
  const newTips = [...new Set(listTips(current)).difference(new Set(knownTips))];
  const createdCommits = newTips.length > 0 ? listCreatedCommits(workspace, root, newTips, knownTips) : [];
  for (const change of createdCommits.length > 0 ? changes : []) {
    if (change.kind === 'head' || change.kind === 'branch') change.createdCommits = createdCommits;
  }
  const [previousStashes, currentStashes] = [new Set(listStashCommits(previous)), new Set(listStashCommits(current))];
  const headDiff = diffCommits(workspace, repo, [parseHead(previous.head?.['']).commit, status.head]);
  return {
    repo,
    states: new Map([
      [root, worktreeState],
      [commonDir, refState],
    ]),
    refSignature: refs && refSignature,
    changes,
    headDiff: headDiff && new Map(headDiff.map((change) => [change.path, change])),
    newCommitRange: newTips.length > 0 ? [...newTips, ...knownTips.map((tip) => `^${tip}`)] : [],
    // A stash is a merge on top of HEAD, with its untracked files in a third parent.
    newStashRange: [...currentStashes.difference(previousStashes)].flatMap((id) => [id, `${id}^3`, `^${id}^1`]),
    droppedCommits: [
      ...markDroppedCommits(workspace, repo, changes, previous),
      ...previousStashes.difference(currentStashes),
    ],
  };
}
