import { readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT_ADAPTERS, selectAgentAdapter } from './agents/index.ts';
import type { HookReply } from './agents/protocol.ts';
import type { Installation } from './config/installation.ts';
import { getStateDirectory } from './config/installation.ts';
import { redactCredentials } from './credentials/redact.ts';
import { collectFindings, createDecision } from './engine/decision.ts';
import type { GuardContext } from './engine/evaluate.ts';
import { EMPTY_ANALYSIS, evaluateCall } from './engine/evaluate.ts';
import type { Explanation } from './engine/explain.ts';
import type { Parts } from './engine/parts.ts';
import type { Analysis } from './model/analysis.ts';
import type { Action, Call, HookMessages, LifecycleEvent } from './model/call.ts';
import type { Decision, Finding, PolicyResult } from './model/verdict.ts';
import { getMostSevere } from './model/verdict.ts';
import { mayHaveRecordedStart } from './store/location.ts';
import { catchAndLogExceptions, configureDebugLog, logDebug, logException } from './util/debug.ts';
import type { Env } from './util/env.ts';
import type { GuardError } from './util/guard-error.ts';
import { createGuardError, createInvalidEventError, getGuardError, isGuardError } from './util/guard-error.ts';
import { createLimitError, LIMITS, runWithTimeout } from './util/limits.ts';
import { getElapsedMs, getErrorCode, getMonotonicTimeMs, ignoreErrors } from './util/system.ts';
import { escapeControlCharacters, joinMessages, parseJsonObject, stripBom } from './util/text.ts';
import { Workspace } from './workspace/workspace.ts';

/** Reads stdin synchronously up to `LIMITS.eventBytes`, which avoids loading Node's stream modules. */
function readEvent(): string {
  const buffer = Buffer.allocUnsafeSlow(LIMITS.eventBytes + 1);
  let length = 0;
  for (let bytesRead = -1; bytesRead !== 0; length += Math.max(bytesRead, 0)) {
    if (length > LIMITS.eventBytes) throw createLimitError('it is larger than 16 MB');
    try {
      bytesRead = readSync(0, buffer, length, buffer.length - length, null);
    } catch (error) {
      const code = getErrorCode(error);
      if (code !== 'EAGAIN' && code !== 'EOF') throw error;
      bytesRead = code === 'EOF' ? 0 : -1;
    }
  }
  return buffer.toString('utf8', 0, length);
}

function parseEvent(text: string): Record<string, unknown> {
  const event = parseJsonObject(stripBom(text));
  if (!event) throw createInvalidEventError(text.trim() ? 'it is not a complete JSON object' : 'it is empty');
  return event;
}

/** Enables the debug log if HALTLINE_DEBUG is set to anything but an empty string or 0, and disables it otherwise. */
function initializeDebugLog(env: Env): void {
  const isEnabled = Boolean(env.HALTLINE_DEBUG) && env.HALTLINE_DEBUG !== '0';
  configureDebugLog(
    isEnabled ? { path: join(getStateDirectory(env), 'debug.log'), redact: redactCredentials } : undefined,
  );
}

function logEvent(startTimeMs: number, kind: string, verdict?: Decision['verdict'], findings: Finding[] = []): void {
  logDebug('event', () => ({
    kind,
    verdict,
    rule: getMostSevere(findings)?.rule,
    durationMs: getElapsedMs(startTimeMs),
  }));
}

const getFirstLine = (error: unknown): string => String(error).split('\n', 1)[0] ?? '';

function createInternalError(error: unknown): GuardError {
  const cause = getFirstLine(error);
  if (getErrorCode(error) === 'ENOENT') {
    return {
      rule: 'guard/missing',
      reason: `A file of the guard is missing: ${cause}.`,
      instead: 'ask the user to run `haltline init --force`.',
    };
  }
  return {
    rule: 'guard/error',
    reason: `The guard failed, so the call was not evaluated: ${cause}.`,
    instead: 'try a simpler command. If every call fails, ask the user to run `haltline init --force`.',
  };
}

/**
 * Runs `callback` with the guard's deadline. HALTLINE_DEADLINE_MS can only shorten it; `verify` uses that to simulate a
 * hang.
 */
function runWithDeadline<T>(env: Env, callback: () => T): T {
  const requestedTimeoutMs = Math.max(Number.parseInt(env.HALTLINE_DEADLINE_MS ?? '', 10), 1);
  const timeoutMs = Math.min(LIMITS.deadlineMs, requestedTimeoutMs) || LIMITS.deadlineMs;
  return runWithTimeout(timeoutMs, callback, () =>
    createGuardError({
      rule: 'guard/deadline',
      reason: `The guard could not evaluate this call within its deadline of ${timeoutMs / 1000} s.`,
      instead: 'split the work into smaller commands, or ask the user to run this one.',
    }),
  );
}

type LoadedParts = Parts<typeof import('./commands/index.ts')>;

interface Evaluation {
  call?: Call;
  analysis: Analysis;
  findings: Finding[];
}

/** Reads and evaluates a call. Converts any exception into a blocking finding. */
function evaluateFailClosed(readCall: () => Call, context: GuardContext): Evaluation {
  let call: Call | undefined;
  try {
    return runWithDeadline(context.env, () => {
      call = readCall();
      const analysis = evaluateCall(call, context);
      return {
        call,
        analysis,
        findings: collectFindings(analysis, call.canAsk || context.observer !== undefined, context.parts),
      };
    });
  } catch (error) {
    if (!isGuardError(error)) logException(error);
    return {
      call,
      analysis: EMPTY_ANALYSIS,
      findings: [{ ...(getGuardError(error) ?? createInternalError(error)), level: 'block' }],
    };
  }
}

function explainCall(readCall: () => Call, context: GuardContext): Explanation {
  const observer = context.parts.state().createExplainObserver();
  const { call, analysis, findings } = evaluateFailClosed(readCall, { ...context, observer });
  return observer.buildExplanation(findings, call, analysis);
}

function runCommandLine(args: string[], context: GuardContext & { parts: LoadedParts }): number {
  initializeDebugLog(context.env);
  const origin = { agent: '', cwd: process.cwd() };
  const explainAction = (action: Action) =>
    explainCall(() => ({ ...origin, tool: '', subject: '', actions: [action], canAsk: true }), context);
  const { parts }: { parts: LoadedParts } = context;
  return parts.state().runGuardCommand(args, new Workspace(context.install, context.env, origin), explainAction);
}

/**
 * Takes the checkpoint and logs the findings. Runs outside the deadline, because a timeout could interrupt a write to
 * the store.
 */
function finalizeFindings(
  { call, analysis, findings }: Evaluation,
  { install, env, parts }: GuardContext,
): PolicyResult {
  const canWrite =
    analysis.writers.length + analysis.effects.length > 0 || call?.actions.some(({ kind }) => kind === 'mcp');
  const policyResult: PolicyResult =
    call && (canWrite || findings.length > 0) && analysis.workspace
      ? parts.store().applyCheckpointPolicy(call, analysis, findings, parts)
      : { findings };
  if (policyResult.findings.length > 0)
    catchAndLogExceptions(() => parts.store().appendLog(policyResult.findings, call, install, env));
  return policyResult;
}

/** Runs one post-call `step`. An exception becomes a user message, so the remaining steps still run. */
function runPostCallStep(consequence: string, step: () => HookMessages): HookMessages {
  try {
    return step();
  } catch (error) {
    logException(error);
    return {
      userMessage: `haltline failed after this call, so ${consequence}: ${escapeControlCharacters(getFirstLine(error))}`,
    };
  }
}

/** False for read-only calls, whose end is handled without loading the store. */
function needsStore(workspace: Workspace, lifecycleEvent: LifecycleEvent): boolean {
  if (!('call' in lifecycleEvent)) return true;
  const isReadOnly = lifecycleEvent.call.actions.every(({ kind }) => kind === 'read');
  return lifecycleEvent.kind !== 'output' && !isReadOnly && mayHaveRecordedStart(workspace.env, lifecycleEvent.call);
}

/**
 * Handles a call-end, prompt or turn-end event. If the store fails, the call is treated as if its end event never
 * arrived.
 */
function respondToLifecycleEvent(
  readEventText: () => string,
  args: readonly string[],
  { install, env, parts }: GuardContext,
): HookReply {
  const startTimeMs = getMonotonicTimeMs();
  // A lifecycle event is never blocked, so even an unreadable one gets an empty, successful reply.
  const event = catchAndLogExceptions(() => ignoreErrors(isGuardError, () => parseEvent(readEventText())));
  const adapter = selectAgentAdapter(args, event, env);
  const lifecycleEvent = event && catchAndLogExceptions(() => adapter.parseLifecycleEvent(event, env));
  if (!lifecycleEvent) {
    logEvent(startTimeMs, 'unrecognized');
    return { status: 0 };
  }
  let cachedWorkspace: Workspace | undefined;
  const getWorkspace = () => {
    cachedWorkspace ??= new Workspace(
      install,
      env,
      'call' in lifecycleEvent ? lifecycleEvent.call : lifecycleEvent.turn,
    );
    return cachedWorkspace;
  };
  const maskMessages = runPostCallStep('credentials in its output are not hidden', () =>
    'output' in lifecycleEvent && lifecycleEvent.output
      ? parts.mask().maskOutput(getWorkspace(), lifecycleEvent.call, lifecycleEvent.output, parts)
      : {},
  );
  const storeMessages = runPostCallStep('undo may lack what it changed', () =>
    needsStore(getWorkspace(), lifecycleEvent)
      ? parts.store().handleLifecycleEvent(getWorkspace(), lifecycleEvent, parts)
      : {},
  );
  logEvent(startTimeMs, lifecycleEvent.kind);
  return adapter.formatLifecycleReply(lifecycleEvent, {
    replacement: maskMessages.replacement,
    agentMessage: joinMessages(maskMessages.agentMessage, storeMessages.agentMessage),
    userMessage: joinMessages(maskMessages.userMessage, storeMessages.userMessage),
  });
}

/**
 * Returns the reply to one hook event. `args` are the hook entry's arguments. `eventSource` may be a function, so that
 * a read error also blocks the call. With `--explain`, stdout is the explanation as JSON.
 */
export function respondToEvent(
  eventSource: string | (() => string),
  args: readonly string[],
  context: GuardContext,
): HookReply {
  initializeDebugLog(context.env);
  const readEventText = () => (typeof eventSource === 'string' ? eventSource : eventSource());
  if (args.includes('--after')) return respondToLifecycleEvent(readEventText, args, context);
  let event: Record<string, unknown> | undefined;
  const getAdapter = () => selectAgentAdapter(args, event, context.env);
  const readCall = () => {
    event = parseEvent(readEventText());
    return getAdapter().parseCall(event, context.env);
  };
  if (args.includes('--explain')) return { status: 0, stdout: JSON.stringify(explainCall(readCall, context)) };
  const startTimeMs = getMonotonicTimeMs();
  const policyResult = finalizeFindings(evaluateFailClosed(readCall, context), context);
  const decision = createDecision(policyResult);
  logEvent(startTimeMs, 'call', decision.verdict, policyResult.findings);
  return getAdapter().formatDecision(decision);
}

/**
 * The process entry point. Runs the command in the first argument if there is one, and otherwise handles one event from
 * stdin.
 */
export function runHook(installation: Omit<Installation, 'hookConfigurations'>, parts: LoadedParts): void {
  // A monitor only observes: the process still fails, and the launcher then blocks the call.
  process.on('uncaughtExceptionMonitor', logException);
  const args = process.argv.slice(2);
  const install = {
    ...installation,
    hookConfigurations: AGENT_ADAPTERS.map(({ hookConfiguration }) => hookConfiguration),
  };
  const context = { install, env: { ...process.env }, parts };
  if (args[0] && !args[0].startsWith('-')) {
    // A closed pipe, as in `history | head`, is not an error.
    process.stdout.on('error', () => process.exit());
    process.exitCode = runCommandLine(args, context);
    return;
  }
  const { status, stdout, stderr } = respondToEvent(readEvent, args, context);
  if (args.includes('--explain')) {
    // An explanation can exceed the pipe buffer, so `writeSync` could write only part of it.
    process.stdout.write(stdout ?? '');
    return;
  }
  if (stdout) writeSync(1, stdout);
  if (stderr) writeSync(2, stderr);
  // An explicit exit skips Node's heap teardown, which is faster.
  process.exit(status);
}
