import type { Installation } from '../config/installation.ts';
import type { Analysis, AnalysisObserver } from '../model/analysis.ts';
import type { Call } from '../model/call.ts';
import { Invocation, OutputRequiredError } from '../model/invocation.ts';
import type { Env } from '../util/env.ts';
import type { GuardError } from '../util/guard-error.ts';
import { getGuardError } from '../util/guard-error.ts';
import { Workspace } from '../workspace/workspace.ts';
import { interpretAction } from './actions.ts';
import { CallInterpreter } from './call-interpreter.ts';
import type { Parts } from './parts.ts';
import { isSystemProgram } from './read-only.ts';

export interface GuardContext {
  install: Installation;
  env: Env;
  parts: Parts;
  observer?: AnalysisObserver;
}

export const EMPTY_ANALYSIS: Analysis = { violations: [], effects: [], writers: [] };

/** Matches the arguments of `git merge --abort`, `git rebase --abort` and similar commands. */
const GIT_ABORT_PATTERN = /^(-C \S+ )?(merge|rebase|cherry-pick|revert|am) --abort$/;

/**
 * Creates the error for an invalid config. Reads and aborting a merge still pass, so that the config can be repaired.
 */
function createInvalidConfigError(workspace: Workspace, reason: string): GuardError {
  const pendingOperation = workspace.findRepo(workspace.project)?.commandInProgress;
  const abortAdvice = pendingOperation ? `, or give up with \`git ${pendingOperation} --abort\`` : '';
  return {
    rule: 'guard/config',
    reason,
    instead: `ask the user to correct that file in an editor${abortAdvice}. Until then only reads pass.`,
  };
}

/** True if `call` only reads or aborts a merge. */
function isRecoveryCall(call: Call, { writers, effects }: Analysis): boolean {
  const isGitAbort = (invocation: Invocation) =>
    invocation.program === 'git' && isSystemProgram(invocation) && GIT_ABORT_PATTERN.test(invocation.args.join(' '));
  const isFileSafeEffect = ({ effect }: Analysis['effects'][number]) => effect.kind === 'show' || 'repo' in effect;
  return (
    writers.every(isGitAbort) && effects.every(isFileSafeEffect) && !call.actions.some(({ kind }) => kind === 'mcp')
  );
}

/** If `computesAllOutput` is false and a command's output turns out to be needed, restarts with it set to true. */
function interpretCall(call: Call, workspace: Workspace, context: GuardContext, computesAllOutput: boolean): Analysis {
  const { env, parts, observer } = context;
  observer?.onStart(workspace);
  const [firstAction] = call.actions;
  const dialect = firstAction?.kind === 'shell' ? firstAction.dialect : undefined;
  const interpreter = new CallInterpreter(workspace, {
    parts,
    computesAllOutput,
    observer,
    dialect: dialect ?? 'bash',
  });
  const toolInvocation = new Invocation(interpreter, [call.tool], {
    cwd: workspace.cwd,
    env,
    chain: [],
    isStdoutCaptured: false,
  });
  let guardError: GuardError | undefined;
  try {
    for (const action of call.actions) interpretAction(action, toolInvocation, parts);
  } catch (error) {
    if (error instanceof OutputRequiredError) return interpretCall(call, workspace.withEmptyJournal(), context, true);
    guardError = getGuardError(error);
    if (!guardError) throw error;
  }
  const { violations, effects, writers } = interpreter;
  return { workspace, violations, effects, writers, guardError };
}

/** Interprets every action of `call` and collects the effects and rule violations. */
export function evaluateCall(call: Call, context: GuardContext): Analysis {
  if (call.actions.length === 0) return EMPTY_ANALYSIS;
  const workspace = new Workspace(context.install, context.env, call);
  const analysis = interpretCall(call, workspace, context, false);
  if (workspace.problem && !isRecoveryCall(call, analysis))
    return { ...EMPTY_ANALYSIS, guardError: createInvalidConfigError(workspace, workspace.problem) };
  return analysis;
}
