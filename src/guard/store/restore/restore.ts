// Carries out a plan: saves what it replaces, applies its steps, and verifies the result with a new snapshot.
//
// A restore is a call in the timeline. If it fails or is killed, the next snapshot records how far it got, and a plan
// for the same calls continues from there.

import { formatDisplayPath } from '../../impact/path-format.ts';
import { LIMITS } from '../../util/limits.ts';
import { containsPath, getParentPath } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { findMissingCopyReason } from '../recording/backup.ts';
import { toSavedChange } from '../recording/call-start.ts';
import { appendInspection, appendSnapshot, reloadWorkspace, withSnapshot } from '../recording/record.ts';
import type { Candidate } from '../snapshot/candidates.ts';
import { hasSameMode, isPresent, isSameVersion, readSignature } from '../snapshot/file-version.ts';
import { parseHead } from '../snapshot/git-state.ts';
import { packCommits } from '../snapshot/packs.ts';
import { createScope } from '../snapshot/scope.ts';
import { getMainFile, isSharedMemoryFile } from '../snapshot/sqlite-files.ts';
import { describeWriteError, withTimeline } from '../timeline/open.ts';
import { SKIP_REASONS } from '../timeline/skipped-paths.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Annotation, Intent } from '../timeline/types.ts';
import { applyUnit } from './apply-files.ts';
import { GitApplier, matchesSnapshot } from './apply-git.ts';
import type { GitStep } from './git-step.ts';
import { isRemoval } from './git-step.ts';
import type { PlanContext, RestorePlan } from './plan.ts';
import type { FileStep } from './plan-files.ts';
import { describeBlocker, findBlocker } from './plan-files.ts';
import { isUnderPaths, listRestoresOf } from './selection.ts';
import { removeStagingDirectory, StagingArea } from './staging-area.ts';

export interface RestoreRequest {
  /** As the history will show it. */
  command: string;
  /** The session of the agent that runs the restore. */
  session?: string;
  /** Applies the steps that other modules have planned, and returns their failures. */
  applyOtherSteps(callId: number): string[];
  describeGitStep(step: GitStep): string;
}

export interface RestoreResult {
  /** Undefined if the store could not record the restore. */
  callId?: number;
  failures: string[];
  isVerified: boolean;
}

const SANDBOX_ADVICE = 'In a sandbox, ask the user to run this in a terminal';

interface Backup {
  callId: number;
  writeError?: string;
  files: ReadonlyMap<string, Candidate>;
  /** Why nothing may be changed. */
  refusal?: string;
}

function getIntent({ workspace, history }: PlanContext, { fileSteps, gitSteps }: RestorePlan): Intent {
  const { timeline } = history;
  const steps = fileSteps.filter(({ obstacle }) => !obstacle);
  const removedWorktrees = gitSteps.flatMap((step) => (step.kind === 'worktree' && isRemoval(step) ? [step.root] : []));
  const removedFiles =
    removedWorktrees.length > 0
      ? [...timeline.listStates('file').keys()].filter((path) => isUnderPaths(removedWorktrees, path))
      : [];
  const expectedHashes = Object.fromEntries([
    ...removedFiles.map((path) => [path, '']),
    ...steps.map(({ path, content }) => [path, content?.hash ?? '']),
  ]);
  const knownRoots = [...timeline.listStates('unscanned').keys()];
  const findWorktreeOf = (gitDir: string) =>
    [workspace.project, ...knownRoots].find(
      (root) => !removedWorktrees.includes(root) && workspace.findRepo(root)?.commonDir === gitDir,
    );
  const worktrees = [
    ...gitSteps.flatMap((step) => [
      'gitDir' in step ? findWorktreeOf(step.gitDir) : undefined,
      'root' in step ? step.root : undefined,
    ]),
    // A scan shows which of the restored files are clean.
    ...knownRoots.filter((root) => steps.some(({ path }) => containsPath(root, path))),
  ];
  const files = Object.keys(expectedHashes);
  const scope = createScope({ files, worktrees: [...new Set(worktrees.filter((root) => root !== undefined))] });
  return { scope, targets: [], expectedHashes, movedPaths: [], runsGit: gitSteps.length > 0 };
}

/** Packs the commits and stashes that the steps drop. Returns undefined if that fails. */
function packDroppedCommits(
  workspace: Workspace,
  timeline: Timeline,
  steps: readonly GitStep[],
): Annotation[] | undefined {
  const packs = steps.flatMap((step) => {
    const gitDir = 'gitDir' in step ? step.gitDir : (workspace.findRepo(step.root)?.commonDir ?? step.root);
    const pack = (commits: (string | undefined)[], remaining: (string | undefined)[]) => {
      const [dropped, kept] = [commits, remaining].map((ids) => ids.filter((id) => id !== undefined));
      return dropped?.length ? [packCommits(workspace, timeline, gitDir, dropped, kept)] : [];
    };
    if (step.kind === 'branch') return pack([step.from], []);
    if (step.kind === 'head') return step.from.branch ? [] : pack([step.from.commit], []);
    if (step.kind === 'worktree') return pack([parseHead(timeline.getState('git', step.root)?.head?.['']).commit], []);
    return step.kind === 'stash' && isRemoval(step)
      ? pack(
          step.from.map(({ commit }) => commit),
          [],
        )
      : [];
  });
  return packs.every((pack) => pack !== undefined) ? packs : undefined;
}

/** Takes a snapshot of all that the plan changes, flushes it to disk, and records the restore's start. */
function saveAndStart(
  workspace: Workspace,
  timeline: Timeline,
  plan: RestorePlan,
  request: RestoreRequest,
  intent: Intent,
): Backup {
  const options = {
    getScope: () => intent.scope,
    requiredPaths: intent.scope.files,
    precedesChange: true,
    timeoutMs: LIMITS.commandMs,
  };
  return withSnapshot(workspace, timeline, options, (snapshot) => {
    appendInspection(workspace, timeline, snapshot);
    const backup = { callId: 0, writeError: timeline.writeError, files: snapshot.files };
    const hasGitChanged =
      snapshot.skippedPaths.some(({ reason }) => reason === 'git') ||
      plan.gitSteps.some((step) => !matchesSnapshot(timeline, step, 'from'));
    if (plan.gitSteps.length > 0 && hasGitChanged)
      return { ...backup, refusal: "Git's state has changed since the preview, or cannot be read." };
    const removesGitState = plan.gitSteps.some(
      (step) => isRemoval(step) || step.kind === 'head' || step.kind === 'index',
    );
    if (removesGitState && timeline.writeError) {
      return {
        ...backup,
        refusal: `Git's state cannot be saved first: ${describeWriteError(workspace.env, timeline.writeError)}. ${SANDBOX_ADVICE}.`,
      };
    }
    const packs = packDroppedCommits(workspace, timeline, plan.gitSteps);
    if (!packs) return { ...backup, refusal: 'The commits that this would drop cannot be saved first.' };
    const savedFiles = intent.scope.files
      .flatMap((path) => snapshot.files.get(path) ?? [])
      .filter(({ state }) => isPresent(state));
    const hashes = [
      ...savedFiles.map(({ state }) => (state.isClean || state.skipReason ? undefined : state.hash)),
      ...packs.map(({ hash }) => hash),
    ];
    if (!timeline.blobs.flushBlobs(hashes, LIMITS.commandMs))
      return { ...backup, refusal: 'Saving the present files timed out.' };
    const { command, session } = request;
    const callId = timeline.allocateId();
    const start = {
      callId,
      session,
      agent: 'haltline',
      command,
      cwd: workspace.cwd,
      intent,
      restore: plan.details,
      expectsEnd: true,
    };
    const entryId = timeline.appendEntry({ kind: 'call-start', ...start, skippedPaths: [], savedRefs: [] });
    timeline.appendChanges(entryId, [...savedFiles.map(toSavedChange), ...packs]);
    return { ...backup, callId };
  });
}

/** Returns why a step must not be taken after all. The user may have kept working while the preview was shown. */
function findLateObstacle({ workspace }: PlanContext, backup: Backup, { path, present }: FileStep): string | undefined {
  const blocker = findBlocker(path);
  if (blocker) return describeBlocker(workspace, path, blocker);
  const saved = backup.files.get(path)?.state;
  if (!saved) return 'it is out of reach';
  if (isSharedMemoryFile(path)) return undefined;
  const isPlaceholder = !isPresent(saved) && !isPresent(present) && readSignature(path)?.startsWith('0 ');
  const isUnchanged = isSameVersion(saved, present) && (isPlaceholder || readSignature(path) === saved.signature);
  if (!isUnchanged) return 'it has changed since the preview';
  const reason = findMissingCopyReason(backup, saved);
  if (!reason) return undefined;
  const cause = backup.writeError
    ? `${describeWriteError(workspace.env, backup.writeError)}. ${SANDBOX_ADVICE}`
    : SKIP_REASONS[reason];
  return `what is there now could not be saved first: ${cause}`;
}

function applyFileSteps(context: PlanContext, plan: RestorePlan, backup: Backup): Map<FileStep, string> {
  const { workspace, history } = context;
  // A worktree that has just been added holds only a fresh checkout.
  const addedWorktrees = plan.gitSteps.flatMap((step) =>
    step.kind === 'worktree' && !isRemoval(step) ? [step.root] : [],
  );
  const isFreshCheckout = ({ path, present }: FileStep) =>
    !isPresent(present) && addedWorktrees.some((root) => containsPath(root, path));
  using stagingArea = new StagingArea();
  const applyContext = {
    workspace,
    stagingArea,
    directoryModes: history.timeline.listStates('directory'),
    findLateObstacle: (step: FileStep) => (isFreshCheckout(step) ? undefined : findLateObstacle(context, backup, step)),
  };
  const units = [
    ...Map.groupBy(
      plan.fileSteps.filter(({ obstacle }) => !obstacle),
      ({ path }) => getMainFile(path),
    ).values(),
  ];
  const isOnlyRemoval = (unit: FileStep[]) => unit.every(({ target }) => !isPresent(target));
  const failures = new Map<FileStep, string>();
  // Removals go first, since a removed file may have replaced a directory.
  for (const unit of [...units.filter(isOnlyRemoval), ...units.filter((steps) => !isOnlyRemoval(steps))]) {
    const failure = applyUnit(unit, applyContext);
    if (failure) for (const step of unit) failures.set(step, failure);
  }
  return failures;
}

/** Applies the steps in an order that a later run can continue from at any point. Returns the files that failed. */
function applySteps(context: PlanContext, plan: RestorePlan, backup: Backup): Map<FileStep, string> {
  const { workspace, history } = context;
  const git = new GitApplier(workspace, history.timeline);
  const listSteps = <Kind extends GitStep['kind']>(kind: Kind) =>
    plan.gitSteps.filter((step): step is Extract<GitStep, { kind: Kind }> => step.kind === kind);
  const branchSteps = listSteps('branch');
  for (const step of branchSteps.filter(({ from }) => from === undefined)) git.applyBranch(step);
  for (const step of listSteps('worktree').filter((worktreeStep) => !isRemoval(worktreeStep))) git.applyWorktree(step);

  const fileFailures = applyFileSteps(context, plan, backup);
  // A file that was not restored may need the stash or the branch that holds its earlier content.
  const canRemove = fileFailures.size === 0 && plan.fileSteps.every(({ obstacle }) => !obstacle);
  for (const step of listSteps('stash')) git.applyStash(step, !canRemove);
  if (fileFailures.size > 0) return fileFailures;

  if (canRemove) for (const step of listSteps('worktree').filter(isRemoval)) git.applyWorktree(step);
  const headSteps = listSteps('head');
  const isFinalBranch = ({ name }: { name: string }) => headSteps.some(({ to }) => to.branch === name);
  const existingBranchSteps = branchSteps.filter(({ from }) => from !== undefined);
  const isHeadRestored =
    existingBranchSteps.filter(isFinalBranch).every((step) => git.applyBranch(step)) &&
    headSteps.every((step) => git.applyHead(step));
  if (!isHeadRestored) return fileFailures;
  for (const step of listSteps('index')) {
    const headStep = headSteps.find(({ root }) => root === step.root);
    git.applyIndex(step, (headStep?.to ?? parseHead(history.timeline.getState('git', step.root)?.head?.[''])).commit);
  }
  for (const step of listSteps('operation')) git.applyOperation(step);
  for (const step of existingBranchSteps)
    if (!isFinalBranch(step) && (canRemove || !isRemoval(step))) git.applyBranch(step);
  return fileFailures;
}

function listFileFailures(
  { workspace, reader }: PlanContext,
  plan: RestorePlan,
  applyFailures: ReadonlyMap<FileStep, string>,
): string[] {
  const failures = plan.fileSteps.flatMap((step) => {
    const { path, target, content, obstacle } = step;
    if (obstacle) return [];
    const name = formatDisplayPath(workspace, getMainFile(path));
    if (applyFailures.has(step)) return [`${name} was not restored: ${applyFailures.get(step)}.`];
    const result = reader.readPresentVersion(path);
    const isAsPlanned = isSharedMemoryFile(path) || (result.hash === content?.hash && hasSameMode(result, target));
    if (!isAsPlanned)
      return [`${name} differs from what was restored: it has changed again, or its mode cannot be set.`];
    return content?.isInexact
      ? [`${name} is back as git has it, but it held something that git keeps out of commits.`]
      : [];
  });
  return [...new Set(failures)];
}

export function executeRestore(context: PlanContext, plan: RestorePlan, request: RestoreRequest): RestoreResult {
  const { workspace, history } = context;
  const options = { project: history.timeline.project };
  const intent = getIntent(context, plan);
  const backup = withTimeline(
    workspace,
    (timeline) => saveAndStart(reloadWorkspace(workspace), timeline, plan, request, intent),
    options,
  );
  if (backup.refusal) return { failures: [`${backup.refusal} Nothing was changed.`], isVerified: false };

  for (const { call } of listRestoresOf(history, plan.items)) {
    if (!call?.end)
      for (const path of call?.start.intent.scope.files ?? []) removeStagingDirectory(getParentPath(path));
  }
  const failures = listFileFailures(context, plan, applySteps(context, plan, backup));
  failures.push(...request.applyOtherSteps(backup.callId));

  const verify = (timeline: Timeline) =>
    withSnapshot(
      reloadWorkspace(workspace),
      timeline,
      { getScope: () => intent.scope, timeoutMs: LIMITS.commandMs },
      (snapshot) => {
        const failedSteps = plan.gitSteps.filter((step) => !matchesSnapshot(timeline, step, 'to'));
        const allFailures = [...failures, ...failedSteps.map((step) => `Not done: ${request.describeGitStep(step)}.`)];
        const isVerified =
          allFailures.length + plan.problems.length === 0 && plan.fileSteps.every(({ obstacle }) => !obstacle);
        const end = {
          kind: 'call-end' as const,
          callId: backup.callId,
          session: request.session,
          skippedPaths: [],
          isVerified,
        };
        appendSnapshot(workspace, timeline, snapshot, end, {
          isAttributedToCall: (change) => change.kind !== 'file' || change.path in intent.expectedHashes,
        });
        return { callId: backup.writeError ? undefined : backup.callId, failures: allFailures, isVerified };
      },
    );
  return withTimeline(workspace, verify, { ...options, isDryRun: backup.writeError !== undefined });
}
