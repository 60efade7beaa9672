// Times the installed hook against an empty Node script and a peer tool, interleaved.
// An evaluated command is only text on the hook's stdin, and is never executed.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BenchmarkRepository } from './fixture.ts';
import { MAX_OUTPUT_BYTES } from './fixture.ts';
import { printRow } from './table.ts';

export const TOOLS_DIRECTORY = join(import.meta.dirname, '../tools');
export const PEER_PATH = join(TOOLS_DIRECTORY, 'node_modules/cc-safety-net/dist/bin/cc-safety-net.js');
export const HAS_GNU_TIME = process.platform === 'linux' && existsSync('/usr/bin/time');
const BASELINE_COMMAND = 'node "$HOME/empty.cjs"';

export interface BenchmarkCall {
  command?: string;
  /** Defaults to Bash, with `command` as its input. */
  tool?: string;
  input?: object;
  /** The tool's output, as reported at the end of the call. */
  output?: string;
  /** Whether the guard is expected to stop the call. */
  shouldStop?: boolean;
  /** Simulates the call's effect on the working tree. */
  applyEffect?(callId: number): void;
}

export type HookEvent = 'PreToolUse' | 'PostToolUse' | 'UserPromptSubmit' | 'Stop';

/** Runs once per round, and returns one duration for each column. Undefined means not measured in this round. */
type TimingJob = (round: number) => (number | undefined)[];

export const getMedian = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;

/** Returns the installed hook command for `event`. */
export const readHookCommand = ({ cwd }: BenchmarkRepository, event: HookEvent = 'PreToolUse'): string =>
  JSON.parse(readFileSync(join(cwd, '.claude/settings.json'), 'utf8')).hooks[event][0].hooks[0].command;

let currentCallId = 0;

function createPayload({ cwd }: BenchmarkRepository, call: BenchmarkCall, event: HookEvent): string {
  const { command, tool = 'Bash', input = { command }, output = 'ok\n' } = call;
  const response = tool === 'Read' ? { type: 'text', file: { content: output } } : { stdout: output, stderr: '' };
  return JSON.stringify({
    hook_event_name: event,
    session_id: 'bench',
    prompt_id: 'prompt',
    tool_use_id: `call-${currentCallId}`,
    cwd,
    tool_name: tool,
    tool_input: input,
    ...(event === 'PostToolUse' && { tool_response: response, duration_ms: 1 }),
  });
}

/** Runs `shellCommand` as Claude Code runs a hook, with the payload of `call` on stdin. */
export function timeCommand(
  shellCommand: string,
  repository: BenchmarkRepository,
  call: BenchmarkCall = {},
  event: HookEvent = 'PreToolUse',
) {
  const { cwd, env } = repository;
  const input = createPayload(repository, call, event);
  const options = { cwd, env, input, encoding: 'utf8', maxBuffer: MAX_OUTPUT_BYTES } as const;
  const startTimeMs = performance.now();
  const { status, stdout, stderr } = spawnSync('/bin/sh', ['-c', shellCommand], options);
  const durationMs = performance.now() - startTimeMs;
  if (status !== 0 && !(call.shouldStop && status === 2))
    throw new Error(`${shellCommand} exited ${status}: ${stderr}`);
  return { durationMs, status, stdout, stderr };
}

export const timeHook = (repository: BenchmarkRepository, call: BenchmarkCall, event: HookEvent) =>
  timeCommand(readHookCommand(repository, event), repository, call, event);

/** Returns the peak resident memory of the largest process in MB, or NaN if GNU time is not installed. */
export function measurePeakMemory(shellCommand: string, repository: BenchmarkRepository, call?: BenchmarkCall): number {
  if (!HAS_GNU_TIME) return Number.NaN;
  const env = { ...repository.env, MEASURED_COMMAND: shellCommand };
  const { stderr } = timeCommand('/usr/bin/time -f %M /bin/sh -c "$MEASURED_COMMAND"', { ...repository, env }, call);
  return Number(stderr.trim().split('\n').at(-1)) / 1024;
}

/** Times both hooks of `call`. Throws on an unexpected verdict or on any message, such as an incomplete checkpoint. */
export function timeCall(
  repository: BenchmarkRepository,
  call: BenchmarkCall,
): { startMs: number; endMs?: number; totalMs: number } {
  currentCallId++;
  const startResult = timeHook(repository, call, 'PreToolUse');
  const isExpected = call.shouldStop ? startResult.status === 2 : !startResult.stdout;
  if (!isExpected) throw new Error(`Unexpected PreToolUse result: ${startResult.stdout}${startResult.stderr}`);
  const startMs = startResult.durationMs;
  if (call.shouldStop) return { startMs, totalMs: startMs };
  call.applyEffect?.(currentCallId);
  const { stdout, durationMs: endMs } = timeHook(repository, call, 'PostToolUse');
  if (stdout) throw new Error(`Unexpected PostToolUse result: ${stdout}`);
  return { startMs, endMs, totalMs: startMs + endMs };
}

/** Returns how many git processes the two hooks of `call` start. */
function countGitRuns(repository: BenchmarkRepository, call: BenchmarkCall): number {
  const { HOME, PATH } = repository.env;
  const counterPath = join(HOME, 'git-runs');
  writeFileSync(counterPath, '');
  timeCall({ ...repository, env: { ...repository.env, PATH: `${HOME}/git-counter:${PATH}` } }, call);
  return readFileSync(counterPath).length;
}

/**
 * Runs `jobs` for `roundCount` rounds after one warm-up round. Returns a table cell for each of their durations: its
 * median ratio to the empty script of the same round, and its median.
 */
export function compareWithBaseline(repository: BenchmarkRepository, roundCount: number, jobs: TimingJob[]): string[] {
  const runRound = (round: number) => ({
    baselineMs: timeCommand(BASELINE_COMMAND, repository).durationMs,
    durationsMs: jobs.flatMap((job) => job(round)),
  });
  const warmUpRound = runRound(0);
  const rounds = Array.from({ length: roundCount }, (_, index) => runRound(index + 1));
  return warmUpRound.durationsMs.map((_, column) => {
    const samples = rounds.flatMap(({ baselineMs, durationsMs }) => {
      const durationMs = durationsMs[column];
      return durationMs === undefined ? [] : [{ durationMs, ratio: durationMs / baselineMs }];
    });
    if (samples.length === 0) return '';
    const medianRatio = getMedian(samples.map(({ ratio }) => ratio));
    const medianMs = getMedian(samples.map(({ durationMs }) => durationMs));
    return `${medianRatio.toFixed(2)}× (${medianMs.toFixed(0)} ms)`;
  });
}

/** Returns a table cell with the peak memory of the PreToolUse hook, minus that of the empty script. */
export function measureMemoryOverhead(repository: BenchmarkRepository, call: BenchmarkCall): string {
  currentCallId++;
  const hookMegabytes = measurePeakMemory(readHookCommand(repository), repository, call);
  const baselineMegabytes = measurePeakMemory(BASELINE_COMMAND, repository);
  timeHook(repository, call, 'PostToolUse');
  return `+${(hookMegabytes - baselineMegabytes).toFixed(0)} MB`;
}

export const CALL_HEADINGS = ['Call', 'Start', 'End', 'Both ends', 'Peer', 'Memory', 'git runs'];

/** Measures `call` and prints a row for `CALL_HEADINGS`. A `$` in `label` is replaced with the call's command. */
export function printCallRow(repository: BenchmarkRepository, roundCount: number, label: string, call: BenchmarkCall) {
  const timeGuard: TimingJob = () => {
    const { startMs, endMs, totalMs } = timeCall(repository, call);
    return [startMs, endMs, totalMs];
  };
  // The peer runs in only every fourth round.
  const timePeer: TimingJob = (round) => [
    round % 4 === 1 ? timeCommand(`node "${PEER_PATH}" hook --coding-cli`, repository, call).durationMs : undefined,
  ];
  const timingCells = compareWithBaseline(repository, roundCount, [timeGuard, timePeer]);
  const labelCell = label.replace('$', () => `\`${call.command?.replaceAll('|', '\\|')}\``);
  printRow(labelCell, ...timingCells, measureMemoryOverhead(repository, call), countGitRuns(repository, call));
}
