import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Installation } from '../config/installation.ts';
import { getUserClaudeDirectory, isGuardLaunchCommand } from '../config/installation.ts';
import type { Level } from '../config/schema.ts';
import { redactCredentials } from '../credentials/redact.ts';
import type { Call } from '../model/call.ts';
import type { Finding } from '../model/verdict.ts';
import { getMostSevere } from '../model/verdict.ts';
import type { Env } from '../util/env.ts';
import { fromNativePath, listPathAndAncestors, toNativePath } from '../util/paths.ts';
import { ignoreSystemErrors } from '../util/system.ts';
import { truncateText } from '../util/text.ts';

/** One line of the block log. */
export interface LogEntry {
  version: 1;
  time: string;
  level: Level;
  rule: string;
  tool: string;
  command: string;
  reason: string;
  project: string;
}

const MAX_LOG_BYTES = 1024 * 1024;

/** Returns the paths of the rotated log and the current log. */
export function getLogPaths(env?: Env): [rotatedPath: string, currentPath: string] {
  const directory = join(getUserClaudeDirectory(env), 'haltline');
  return [join(directory, 'log.1.jsonl'), join(directory, 'log.jsonl')];
}

/**
 * True if this is the user-level guard and a project guard is also installed. Claude Code runs both, and only the
 * project guard logs the call.
 */
function isLoggedByProjectGuard({ scope, claudeDir }: Installation, call: Call | undefined): boolean {
  const startDirectory = call?.startDirectory;
  if (scope !== 'user' || !startDirectory) return false;
  const hasGuardEntry = (directory: string, name: string) =>
    join(directory, '.claude') !== claudeDir &&
    isGuardLaunchCommand(ignoreSystemErrors(() => readFileSync(join(directory, '.claude', name), 'utf8')) ?? '');
  // The pin's entry is loaded in every subdirectory. The committed entry is loaded only from the client's start
  // directory.
  const root =
    listPathAndAncestors(fromNativePath(startDirectory))
      .map(toNativePath)
      .find((directory) => existsSync(join(directory, '.git'))) ?? startDirectory;
  return (
    hasGuardEntry(root, 'settings.local.json') ||
    (hasGuardEntry(startDirectory, 'settings.json') &&
      existsSync(join(startDirectory, '.claude/hooks/haltline/guard.cjs')))
  );
}

const isLogFull = (file: string): boolean => statSync(file).size > MAX_LOG_BYTES;

/** Rotates the log under a lock. Otherwise a concurrent hook could overwrite the rotated log with the new one. */
function rotateLogIfFull(currentPath: string, rotatedPath: string): void {
  if (!isLogFull(currentPath)) return;
  const lockPath = `${currentPath}.lock`;
  appendFileSync(lockPath, '', { mode: 0o600 });
  // SQLite's file lock is portable, and the system releases it when its process dies.
  using lock = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(lockPath);
  // If another process holds the lock, this throws, and that process rotates the log.
  lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  if (isLogFull(currentPath)) renameSync(currentPath, rotatedPath);
}

/** Logs the most severe finding and one finding per warning rule. A write error does not affect the verdict. */
export function appendLog(
  findings: readonly Finding[],
  call: Call | undefined,
  installation: Installation,
  env: Env,
): void {
  try {
    if (isLoggedByProjectGuard(installation, call)) return;
    const loggedFindings = findings.filter(
      (finding, index) =>
        finding === getMostSevere(findings) ||
        (finding.level === 'warn' && findings.findIndex(({ rule }) => rule === finding.rule) === index),
    );
    const entries = loggedFindings.map(
      ({ level, rule, reason }): LogEntry => ({
        version: 1,
        time: new Date().toISOString(),
        level,
        rule,
        tool: call?.tool ?? '',
        command: truncateText(redactCredentials(call?.subject.slice(0, 8000) ?? ''), 1000),
        reason: truncateText(redactCredentials(reason), 600),
        project: call?.startDirectory ?? call?.cwd ?? '',
      }),
    );
    const [rotatedPath, currentPath] = getLogPaths(env);
    mkdirSync(dirname(currentPath), { recursive: true, mode: 0o700 });
    // A single append, so that concurrent calls cannot interleave their lines.
    appendFileSync(currentPath, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''), { mode: 0o600 });
    rotateLogIfFull(currentPath, rotatedPath);
  } catch {}
}
