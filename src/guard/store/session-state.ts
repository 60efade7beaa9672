// Per-session state that is kept even if checkpoints are disabled: the messages already shown and the losses already
// blocked.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getStateDirectory } from '../config/installation.ts';
import type { Env } from '../util/env.ts';
import { computeShortHash } from '../util/hash.ts';
import { ignoreSystemErrors } from '../util/system.ts';
import { parseJsonObject } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { replaceFile } from './replace.ts';

/**
 * Marks `topic` as reported, and returns true if it was not marked before. The marker file is in the temporary
 * directory, because the topic may be an unwritable store.
 */
export function markFirstReport(workspace: Workspace, sessionId: string | undefined, topic: string): boolean {
  const markerId = computeShortHash([getStateDirectory(workspace.env), workspace.project, sessionId, topic].join());
  try {
    writeFileSync(
      join(workspace.env.TMPDIR || process.getBuiltinModule('node:os').tmpdir(), `haltline-told-${markerId}`),
      '',
      {
        flag: 'wx',
        mode: 0o600,
      },
    );
    return true;
  } catch (error) {
    return !sessionId || (error as NodeJS.ErrnoException).code !== 'EEXIST';
  }
}

/** After this time the user may be absent, and a confirmation prompt would stall the agent. */
const CONFIRMATION_WINDOW_MS = 5 * 60_000;

/** Two guards that receive the same prompt event do so within this interval. */
const DUPLICATE_PROMPT_WINDOW_MS = 2000;

const MAX_STORED_LOSSES = 5000;

interface StopState {
  /** The time and the hash of the user's latest prompt. */
  promptedAt: number;
  prompt: string;
  /** Hashes of the losses blocked since that prompt (`stopped`) and in the previous turn (`answered`). */
  stopped: string[];
  answered: string[];
}

const getStopStatePath = (env: Env, sessionId: string): string =>
  join(getStateDirectory(env), 'stops', `${computeShortHash(sessionId)}.json`);

function readStopState(env: Env, sessionId: string): StopState | undefined {
  const record = parseJsonObject(ignoreSystemErrors(() => readFileSync(getStopStatePath(env, sessionId), 'utf8')));
  return Array.isArray(record?.stopped) && Array.isArray(record.answered)
    ? (record as unknown as StopState)
    : undefined;
}

function writeStopState(env: Env, sessionId: string, stopState: StopState): void {
  ignoreSystemErrors(() => {
    mkdirSync(dirname(getStopStatePath(env, sessionId)), { recursive: true, mode: 0o700 });
    replaceFile(getStopStatePath(env, sessionId), JSON.stringify(stopState), { mode: 0o600, flush: false });
  });
}

/** Records a user prompt, which may approve the losses blocked in the turn that it ends. */
export function recordUserPrompt(env: Env, sessionId: string, prompt: string): void {
  const previousState = readStopState(env, sessionId);
  const isDuplicate =
    previousState?.prompt === computeShortHash(prompt) &&
    previousState.stopped.length === 0 &&
    Date.now() - previousState.promptedAt < DUPLICATE_PROMPT_WINDOW_MS;
  if (isDuplicate) return;
  writeStopState(env, sessionId, {
    promptedAt: Date.now(),
    prompt: computeShortHash(prompt),
    stopped: [],
    answered: previousState?.stopped ?? [],
  });
}

/**
 * Records a stop. Returns `ask` if all `lossKeys` were blocked in the turn that the user just answered, `never` if the
 * client does not report prompts, and otherwise `later`.
 */
export function recordStop(
  env: Env,
  sessionId: string | undefined,
  lossKeys: readonly string[],
): 'ask' | 'later' | 'never' {
  const stopState = sessionId === undefined ? undefined : readStopState(env, sessionId);
  if (sessionId === undefined || !stopState) return 'never';
  const hashes = lossKeys.slice(0, MAX_STORED_LOSSES).map(computeShortHash);
  const isPromptRecent = Math.abs(Date.now() - stopState.promptedAt) < CONFIRMATION_WINDOW_MS;
  const isRepeatedStop = hashes.length > 0 && new Set(hashes).isSubsetOf(new Set(stopState.answered));
  if (isPromptRecent && isRepeatedStop) return 'ask';
  writeStopState(env, sessionId, {
    ...stopState,
    stopped: [...new Set([...stopState.stopped, ...hashes])].slice(-MAX_STORED_LOSSES),
  });
  return 'later';
}
