// Runs a hook as Claude Code does. A trigger is only text on the hook's stdin, and is never executed.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { queryGit } from '../files.ts';
import type { AgentAdapter, RuleExample } from '../guard/index.ts';
import { claudeAdapter, parseExample } from '../guard/index.ts';

export interface HookResult {
  /** The exit code. Undefined after a timeout. */
  status: number | undefined;
  stdout: string;
  stderr: string;
}

export interface SpawnContext {
  cwd: string;
  env: Record<string, string | undefined>;
  /** The PowerShell executable that runs the hook. Undefined if a POSIX shell runs it. */
  powerShell?: string;
}

let cachedGitBashPath: string | undefined;

/** Returns the POSIX shell that Claude Code runs hooks with: /bin/sh, or Git Bash on Windows. */
export function getHookShell(platform = process.platform): string {
  if (platform !== 'win32') return '/bin/sh';
  cachedGitBashPath ??=
    process.env.CLAUDE_CODE_GIT_BASH_PATH ?? join(queryGit('.', '--exec-path') ?? '', '../../../bin/bash.exe');
  return cachedGitBashPath;
}

/**
 * Returns the PowerShell executable if Claude Code would use one: when `handlerShell` requests it, or on Windows
 * without Git Bash.
 */
export async function findPowerShell(handlerShell: unknown, posixShell = getHookShell()): Promise<string | undefined> {
  if (handlerShell !== 'powershell' && existsSync(posixShell)) return undefined;
  const { failed } = await execa('pwsh', ['-Version'], { reject: false });
  return failed ? 'powershell' : 'pwsh';
}

export async function runHook(
  command: string,
  input: string,
  { cwd, env, powerShell }: SpawnContext,
): Promise<HookResult> {
  const flags = powerShell ? ['-NoProfile', '-NonInteractive', '-Command'] : ['-c'];
  const { exitCode, stdout, stderr } = await execa(powerShell ?? getHookShell(), [...flags, command], {
    cwd,
    env,
    extendEnv: false,
    input,
    reject: false,
    timeout: 20_000,
  });
  return { status: exitCode, stdout: stdout ?? '', stderr: stderr ?? '' };
}

export const createEventJson = (example: RuleExample, cwd: string, adapter: AgentAdapter = claudeAdapter): string =>
  JSON.stringify(adapter.createPreCallEvent(parseExample(example), cwd));

/**
 * Returns only the variables that a program needs to start, and none that points to the user's files or credentials.
 */
export const getMinimalEnv = (): Record<string, string | undefined> =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => /^(PATH|PATHEXT|SYSTEMROOT|COMSPEC|TMPDIR|TEMP|TMP)$/i.test(name)),
  );

/** Returns the exit code and the first two lines of stderr, on one line. */
export function summarizeHookResult({ status, stderr }: HookResult): string {
  const outcome = status === undefined ? 'no answer in time' : `exit ${status}`;
  const stderrSummary = stderr.trim().split('\n').slice(0, 2).join(' ');
  return stderrSummary ? `${outcome}: ${stderrSummary}` : outcome;
}
