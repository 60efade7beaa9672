// The only module that spawns git.

import type { SpawnSyncReturns } from 'node:child_process';
import { dirname } from 'node:path';
import { logDebug } from '../../util/debug.ts';
import type { Env } from '../../util/env.ts';
import { createGuardError } from '../../util/guard-error.ts';
import { createLimitError, LIMITS } from '../../util/limits.ts';
import { isWindows, toNativePath } from '../../util/paths.ts';
import { getElapsedMs, getErrorCode, getMonotonicTimeMs } from '../../util/system.ts';
import { splitWords } from '../../util/text.ts';

const DISABLED_SETTINGS = splitWords(`core.fsmonitor core.quotePath color.ui color.diff color.branch color.grep
  diff.autoRefreshIndex diff.noprefix diff.mnemonicPrefix diff.relative diff.suppressBlankEmpty
  log.showSignature log.abbrevCommit log.follow`);

const FIXED_SETTINGS = splitWords(`core.hooksPath=/dev/null log.showRoot=true protocol.allow=never format.pretty=medium
  column.ui=never diff.context=3 diff.submodule=short diff.srcPrefix=a/ diff.dstPrefix=b/
  apply.whitespace=nowarn i18n.logOutputEncoding=UTF-8`);

/** Disables locks, hooks and helper processes, and makes the output independent of the user's config. */
const BASE_ARGS = [
  '--no-optional-locks',
  '--no-pager',
  ...DISABLED_SETTINGS.flatMap((key) => ['-c', `${key}=false`]),
  ...FIXED_SETTINGS.flatMap((setting) => ['-c', setting]),
];

/** The part of the deadline that a long git command leaves for evaluating its output. */
const DEADLINE_MARGIN_MS = 3000;

/** A verdict does not count a file mode change as uncommitted work. */
const IGNORE_FILE_MODE_ARGS = ['-c', 'core.fileMode=false'];

/** True for a variable that would point git at another repository or change its output. */
const isGitOverrideVariable = (name: string): boolean =>
  name.startsWith('GIT_') &&
  /^GIT_(DIR|COMMON_DIR|OBJECT_DIRECTORY|WORK_TREE|INDEX_FILE|TRACE|DIFF_OPTS|EXTERNAL_DIFF|\w+_PATHSPECS)/.test(name);

/** Matches git's error messages for an unusable repository, as opposed to a failed query. */
const BROKEN_REPOSITORY_PATTERN = /not a git repository|dubious ownership|corrupt|bad config|permission denied/i;

/** Only the subcommand is logged, because the other arguments may come from the command text. */
const findSubcommand = (args: readonly string[]): string | undefined =>
  args.find((arg, index) => !arg.startsWith('-') && args[index - 1] !== '-c');

export interface GitOptions {
  cwd?: string;
  input?: string;
  /** If true, a non-zero exit status means that the repository is unreadable, and blocks the call. */
  mustSucceed?: boolean;
  /** If true, the output can be arbitrarily large, so the timeout is nearly the whole deadline. */
  hasLargeOutput?: boolean;
}

const createGitError = (cause: string): Error =>
  createGuardError({
    rule: 'guard/git-failed',
    reason: `What this command would lose cannot be determined: ${cause}.`,
    instead: 'see what `git status` says, and ask the user to repair git or to run the command.',
  });

/** Runs git for one call. Query results are cached for the call, across repeated interpretations. */
export class GitRunner {
  /** The queries run so far, for `explain`. */
  readonly queryLog: string[] = [];
  private readonly queryCache = new Map<string, string | undefined>();
  private readonly env: Env;

  constructor(env: Env) {
    this.env = env;
  }

  /**
   * Runs a cached query for a verdict. Returns undefined on a non-zero exit status, and throws a GuardError if git
   * cannot run or times out.
   */
  runQuery(args: readonly string[], cwd: string, options: GitOptions): string | undefined {
    const key = JSON.stringify([args, cwd, options]);
    if (!this.queryCache.has(key)) {
      this.queryLog.push(`git ${args.join(' ')}`);
      this.queryCache.set(key, this.executeQuery(args, cwd, options));
    }
    return this.queryCache.get(key);
  }

  /** For the store, which needs the current state and tolerates failure. Returns undefined on any failure. */
  runUncached(
    args: readonly string[],
    cwd: string,
    timeoutMs: number,
    input: string | Buffer = '',
  ): Buffer | undefined {
    const { status, stdout } = this.spawnGit(args, cwd, timeoutMs, input);
    return status === 0 ? stdout : undefined;
  }

  /** Runs git on the temporary index `indexFile` in place of the repository's, and ignores the result. */
  runWithIndexFile(args: readonly string[], cwd: string, indexFile: string, input: string): void {
    this.spawnGit(args, cwd, LIMITS.commandMs, input, { GIT_INDEX_FILE: indexFile });
  }

  /** Returns the patch from `file` to `bytes`. Runs outside any repository, so that no git attributes apply. */
  diffFile(file: string, bytes: Buffer): string {
    const args = ['-c', 'core.autocrlf=false', 'diff', '--no-index', '--no-ext-diff', '--no-textconv', '--text'];
    return this.spawnGit([...args, '--', file, '-'], '/', LIMITS.gitMs, bytes).stdout?.toString() ?? '';
  }

  private executeQuery(args: readonly string[], cwd: string, options: GitOptions): string | undefined {
    const timeoutMs = options.hasLargeOutput ? LIMITS.deadlineMs - DEADLINE_MARGIN_MS : LIMITS.gitMs;
    const { error, status, stdout, stderr } = this.spawnGit(
      [...IGNORE_FILE_MODE_ARGS, ...args],
      cwd,
      timeoutMs,
      options.input ?? '',
    );
    const code = getErrorCode(error);
    if (code === 'ENOBUFS') throw createLimitError('git has more than 128 MB to show, so push older commits first');
    if (code === 'ETIMEDOUT') throw createGitError(`git did not answer within ${timeoutMs / 1000} s`);
    if (code === 'ENOENT') throw createGitError('git is not installed, or not on the PATH that hooks get');
    if (code && code !== 'EPIPE') throw createGitError(`git could not be started (${code})`);
    if (status === 0) return stdout.toString();
    const errorOutput = stderr.toString();
    if (options.mustSucceed || BROKEN_REPOSITORY_PATTERN.test(errorOutput)) {
      throw createGitError(`git says "${errorOutput.split('\n', 1)[0]}"`);
    }
    return undefined;
  }

  private spawnGit(
    args: readonly string[],
    cwd: string,
    timeoutMs: number,
    input: string | Buffer,
    variables: Env = {},
  ): SpawnSyncReturns<Buffer> {
    const inheritedVariables = Object.entries(this.env).filter(([name]) => !isGitOverrideVariable(name));
    // Windows searches the working directory for a program first, and a project may contain a git.exe.
    const location = isWindows()
      ? { cwd: dirname(process.execPath), args: ['-C', toNativePath(cwd)] }
      : { cwd, args: [] };
    const startTimeMs = getMonotonicTimeMs();
    const result = process
      .getBuiltinModule('node:child_process')
      .spawnSync('git', [...location.args, ...BASE_ARGS, ...args], {
        cwd: location.cwd,
        env: {
          ...Object.fromEntries(inheritedVariables),
          ...variables,
          LC_ALL: 'C',
          GIT_NO_LAZY_FETCH: '1',
          GIT_TERMINAL_PROMPT: '0',
        },
        input,
        maxBuffer: LIMITS.pushBytes,
        timeout: timeoutMs,
        killSignal: 'SIGKILL',
        windowsHide: true,
      });
    logDebug('git', () => ({
      subcommand: findSubcommand(args),
      status: result.status,
      code: getErrorCode(result.error),
      durationMs: getElapsedMs(startTimeMs),
    }));
    return result;
  }
}
