// In an unpinned clone, git can remove the guard from the work tree, after which the client stops running it
// permanently.

import { GUARD_DIR, isGuardLaunchCommand } from '../config/installation.ts';
import { formatPathArgument } from '../impact/path-format.ts';
import { findRedundantPinFile, getLauncherCommand, getPinSettingsPath, isPinned } from '../impact/pin.ts';
import type { EffectCheckers } from '../model/analysis.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Violation } from '../model/verdict.ts';
import { containsPath, joinPath } from '../util/paths.ts';
import { RefState } from '../workspace/git/refs.ts';
import type { Repo } from '../workspace/git/repo.ts';
import { listTrackedFiles, matchesPathspec } from '../workspace/git/tracked.ts';
import type { GitStep } from '../workspace/journal.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { listGuardFilesInRepo } from './tamper.ts';

const SHARED_SETTINGS_PATH = '.claude/settings.json';
const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';

const isPinStashed = (step: GitStep) =>
  step.op === 'stash' && step.ignored && matchesPathspec(step.paths, LOCAL_SETTINGS_PATH);

/**
 * True if the clone needs a pin and has none. Only Claude Code's project hook can be pinned; the agent is empty for
 * `explain`.
 */
const isPinMissing = (workspace: Workspace, repo: Repo): boolean =>
  /^(claude)?$/.test(workspace.agent) &&
  workspace.installation.scope === 'project' &&
  repo.root === workspace.project &&
  (!isPinned(workspace) || repo.steps.some(isPinStashed));

const createUnpinnedViolation = (workspace: Workspace, consequence: string): Violation => ({
  rule: 'self/tamper',
  consequence: `${consequence}, and this clone is not pinned`,
  instead: `\`${getLauncherCommand(workspace)} pin\` keeps this clone guarded on every branch. Then the command passes.`,
});

/** True if the settings committed at `rev` start the guard. Undefined if `rev` does not exist. */
function hasCommittedHook(repo: Repo, rev: string): boolean | undefined {
  const refs = new RefState(repo);
  // After an earlier switch in the same call, `-` returns to the branch that has the guard.
  const isPreviousBranch = /^(-|@\{-1\})$/.test(rev) && !repo.steps.some(({ op }) => op === 'switch');
  const commit = isPreviousBranch
    ? repo.queryLines(['rev-parse', '-q', '--verify', '@{-1}'])[0]
    : (refs.resolveTip(rev).commit ?? refs.resolveTip(`origin/${rev}`).commit);
  return commit
    ? isGuardLaunchCommand(repo.runGit(['cat-file', 'blob', `${commit}:${SHARED_SETTINGS_PATH}`]) ?? '')
    : undefined;
}

function* checkTargetRevision(workspace: Workspace, repo: Repo, rev: string): Generator<Violation> {
  if (isPinMissing(workspace, repo) && hasCommittedHook(repo, rev) === false && hasCommittedHook(repo, 'HEAD'))
    yield createUnpinnedViolation(workspace, 'would check out a commit that lacks the guard');
}

type StashStep = Extract<GitStep, { op: 'stash' }>;

/** Checks a stash that includes ignored files, and therefore the pin's settings file. */
function* checkPinStash(workspace: Workspace, repo: Repo): Generator<Violation> {
  if (!listGuardFilesInRepo(repo, workspace).includes(LOCAL_SETTINGS_PATH)) return;
  if (findRedundantPinFile(workspace) && hasCommittedHook(repo, 'HEAD')) return;
  yield {
    rule: 'self/tamper',
    consequence: `would stash ${LOCAL_SETTINGS_PATH}, which pins the guard`,
    instead: '`git stash --include-untracked` leaves ignored files in place.',
  };
}

/** Checks a stash that would remove the guard's uncommitted hook from the shared settings. */
function* checkSettingsStash(workspace: Workspace, repo: Repo, step: StashStep): Generator<Violation> {
  if (!isPinMissing(workspace, repo) || repo.steps.some(({ op }) => op === 'commit')) return;
  const isSettingsFileStashed =
    matchesPathspec(step.paths, SHARED_SETTINGS_PATH) &&
    (step.untracked || listTrackedFiles(repo, [SHARED_SETTINGS_PATH]).length > 0);
  if (!isSettingsFileStashed || !listGuardFilesInRepo(repo, workspace).includes(SHARED_SETTINGS_PATH)) return;
  if (hasCommittedHook(repo, 'HEAD')) return;
  yield createUnpinnedViolation(workspace, 'would stash the guard, which is not committed yet');
}

function* checkStep({ repo, step }: EffectOf<'step'>, { workspace }: Invocation): Generator<Violation> {
  if (step.op === 'switch') {
    const refStep = repo.steps.findLast((earlierStep) => earlierStep.op === 'ref' && earlierStep.ref === step.to);
    const isNewBranchAtHead = refStep?.op === 'ref' && refStep.to === 'HEAD';
    if (!isNewBranchAtHead) yield* checkTargetRevision(workspace, repo, step.to);
  } else if (step.op === 'stash') {
    if (isPinStashed(step)) yield* checkPinStash(workspace, repo);
    yield* checkSettingsStash(workspace, repo, step);
  }
}

/**
 * Checks a sparse checkout. A pin does not survive cone mode, because git deletes its settings file along with the
 * directory.
 */
function* checkSparseCheckout(
  { repo, keeps, cone }: EffectOf<'narrow'>,
  { workspace }: Invocation,
): Generator<Violation> {
  const requiredPaths = [SHARED_SETTINGS_PATH, `.claude/${GUARD_DIR}/run.sh`];
  if (repo.root !== workspace.project || requiredPaths.every(keeps) || !hasCommittedHook(repo, 'HEAD')) return;
  const consequence = 'would take the guard out of the work tree';
  if (cone && containsPath(repo.root, getPinSettingsPath(workspace))) {
    const directoryArguments = [...cone, joinPath(repo.root, '.claude')].map((directory) =>
      formatPathArgument(workspace, directory),
    );
    yield {
      rule: 'self/tamper',
      consequence,
      instead: `\`git sparse-checkout set ${directoryArguments.join(' ')}\` keeps it there.`,
    };
  } else if (isPinMissing(workspace, repo)) yield createUnpinnedViolation(workspace, consequence);
}

export const PIN_CHECKERS: EffectCheckers = {
  narrow: checkSparseCheckout,
  step: checkStep,
  'move-ref': ({ repo, ref, to, keepsContent }, { workspace }) =>
    !ref && to && !keepsContent ? checkTargetRevision(workspace, repo, to) : [],
};
