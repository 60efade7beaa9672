// Previews an undo or a rewind, asks for confirmation, runs it, and reports the result.

import { restoreDatabase } from '../store/databases/restore.ts';
import { executeRestore } from '../store/restore/restore.ts';
import { isPresent } from '../store/snapshot/file-version.ts';
import type { RestoreContext } from './context.ts';
import { restrictToConfirmedSteps } from './databases.ts';
import type { CommandPlan } from './preview.ts';
import { describeGitStep, printPreview } from './preview.ts';
import { CommandError, printLines, printWarning, requireConfirmation } from './terminal.ts';

export interface RestoreOptions {
  yes?: boolean;
  dryRun?: boolean;
  force?: boolean;
}

const TERMINATION_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Keeps signals from ending the process between two writes. A listener cannot run during synchronous code. */
function ignoreSignals(): Disposable {
  const listener = () => {};
  for (const signal of TERMINATION_SIGNALS) process.on(signal, listener);
  return {
    [Symbol.dispose]() {
      for (const signal of TERMINATION_SIGNALS) process.off(signal, listener);
    },
  };
}

export const countSteps = ({ fileSteps, gitSteps, databaseSteps }: CommandPlan): number =>
  fileSteps.length + gitSteps.length + databaseSteps.length;

/** Returns the exit status: 0 only if the result has been verified. */
export function runRestore(context: RestoreContext, proposedPlan: CommandPlan, options: RestoreOptions): number {
  const { workspace, launcher } = context;
  if (proposedPlan.refusal) throw new CommandError(`${proposedPlan.refusal} Nothing was changed.`);
  const plan = options.dryRun
    ? proposedPlan
    : { ...proposedPlan, databaseSteps: restrictToConfirmedSteps(context, proposedPlan.databaseSteps) };
  printPreview(context, plan);
  for (const problem of plan.problems) printWarning(problem);
  if (options.dryRun) return 0;
  const blockedStepCount = [...plan.fileSteps, ...plan.databaseSteps].filter(({ obstacle }) => obstacle).length;
  const hasSteps = countSteps(plan) > blockedStepCount;
  if (!hasSteps && blockedStepCount + plan.problems.length > 0) throw new CommandError('Nothing was restored.');
  requireConfirmation('Go on?', options.yes);

  using _signals = ignoreSignals();
  const { revertedIds } = plan.details;
  const applyOtherSteps = (callId: number) =>
    plan.databaseSteps.flatMap((step) => {
      const failure = step.obstacle
        ? `The database ${step.address.name} was left alone.`
        : restoreDatabase(context, step, { callId, revertedIds });
      return failure ? [failure] : [];
    });
  const { callId, failures, isVerified } = executeRestore(context, plan, {
    command: plan.command,
    session: context.agentSession,
    applyOtherSteps,
    describeGitStep: (step) => describeGitStep(workspace, step),
  });
  for (const failure of failures) printWarning(failure);
  const replacesSomething =
    plan.details.kind === 'rewind' ||
    plan.databaseSteps.length > 0 ||
    plan.fileSteps.some(({ present }) => isPresent(present));
  const undoHint =
    callId !== undefined && hasSteps && replacesSomething ? ` \`${launcher} undo ${callId}\` takes this back.` : '';
  // Only a step that failed can succeed in another run. A file that the preview leaves alone stays so.
  const retryHint = failures.length > 0 ? ' The same command continues this restore.' : '';
  printLines(isVerified ? `Restored.${undoHint}` : `Not all of it was restored.${retryHint}${undoHint}`);
  return isVerified ? 0 : 1;
}
