import type { Env } from '../util/env.ts';
import { isGuardError } from '../util/guard-error.ts';
import {
  containsPath,
  fromWindowsShellPath,
  getBaseName,
  getRelativePath,
  resolvePath,
  toAbsolutePath,
} from '../util/paths.ts';
import { isKnown, UNKNOWN } from '../util/placeholders.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Effect } from './effect.ts';
import type { Database } from './effects/data.ts';
import type { GlobMatches } from './glob-matches.ts';

/** A remote host or a container, whose state cannot be inspected. */
export interface ExecutionHost {
  name: string;
  /** The local directory whose scripts are read in place of the remote ones. */
  localDirectory: string;
  /** True for a container on this machine. On any other host, the project's env files and localhost do not apply. */
  isLocal?: boolean;
  /** Set for a container created by this command, in which only mounted data can be lost. */
  mounts?: { containerPath: string; hostPath?: string }[];
}

/** The home directory and initial working directory assumed on every ExecutionHost. */
const REMOTE_HOME = '/home/remote';

export interface InvocationContext {
  cwd: string;
  env: Env;
  stdin?: string;
  host?: ExecutionHost;
  /** The wrapper, such as `doppler run`, that injected environment variables with unknown values. */
  envProvider?: string;
  /** The env files that wrappers such as `dotenv -e` have loaded. */
  envFiles?: readonly { path: string; variables: Env }[];
  chain: readonly string[];
  /** True if a pipe or a substitution reads stdout. */
  isStdoutCaptured: boolean;
  /** The paths that globs and searches produced for this command. Absent outside a shell. */
  globMatches?: GlobMatches;
  /** True if started from PowerShell or cmd: backslashes are path separators, and paths are case-insensitive. */
  isWindowsShell?: boolean;
}

export interface CommandResult {
  stdout?: string;
  /** Absent if the exit status is unknown. */
  succeeded?: boolean;
}

export interface ScriptOptions {
  name?: string;
  args?: readonly string[];
  /**
   * True if the guard read this script from a file on its own initiative. A syntax error then does not block the call.
   */
  ignoresSyntaxErrors?: boolean;
  errexit?: boolean;
}

/** Thrown by `Interpreter.requireOutput` to restart interpretation with every output computed. */
export class OutputRequiredError extends Error {}

/** True for the errors that abort interpretation by design: a restart, or a GuardError such as an exceeded limit. */
export const isInterpretationAbort = (error: unknown): boolean =>
  error instanceof OutputRequiredError || isGuardError(error);

/** The interface that the interpreter of one call offers to packs and shell interpreters. */
export interface Interpreter {
  readonly workspace: Workspace;
  /** The shell in which the agent would write its next command. */
  readonly dialect: 'bash' | 'powershell';
  /**
   * True if interpretation only predicts the call's output. No other rule depends on it, so approximate output is
   * acceptable.
   */
  readonly isPreview: boolean;
  /** True after a program that may have written to the disk. */
  readonly hasRunWriter: boolean;
  /** True after a program whose writes to the disk are unknown. */
  readonly hasRunUnknownProgram: boolean;
  emitEffect(effect: Effect, invocation: Invocation): void;
  runCommand(argv: readonly string[], context: InvocationContext): CommandResult;
  runScript(text: string, context: InvocationContext, options?: ScriptOptions): CommandResult;
  /** Returns the text of `path` for a command that may print it. */
  readFile(path: string): string | undefined;
  /**
   * For output that needs a subprocess or a file read. The output is unknown, and `compute` is not called, until a
   * verdict may depend on it.
   */
  computeOutputLazily(compute: () => string | undefined): CommandResult;
  /**
   * Declares that a verdict depends on output. If any output was skipped, interpretation restarts and computes all of
   * it.
   */
  requireOutput(): void;
  /**
   * Returns the databases that the project's tools would target if run with no arguments in the context of
   * `invocation`.
   */
  listToolDatabases(invocation: Invocation): Database[];
  /** Increments and returns the command count, and enforces its limit. */
  countCommand(): number;
  runNested<T>(callback: () => T): T;
  /**
   * Runs `callback` unless one with the same `key` is in progress: a recursive script or function adds no new effects.
   */
  runUnlessRecursive<T>(key: string, callback: () => T): T | undefined;
}

const PROGRAM_EXTENSION_PATTERN = /\.(exe|cmd|bat|com|phar)$/;
/** The `3.12` of `python3.12`. */
const VERSION_SUFFIX_PATTERN = /(?<=^(?:python|pypy|php))[\d.]+$/;
/** The `.ext4` of `mkfs.ext4`. */
const FILE_SYSTEM_SUFFIX_PATTERN = /(?<=^(?:mkfs|newfs))[._].*/;

/** Returns the normalized name that packs match: `python` for `C:\bin\Python3.exe`. */
export function getProgramName(path: string): string {
  const name = getBaseName(path.replaceAll('\\', '/')).toLowerCase();
  return name
    .replace(PROGRAM_EXTENSION_PATTERN, '')
    .replace(VERSION_SUFFIX_PATTERN, '')
    .replace(FILE_SYSTEM_SUFFIX_PATTERN, '');
}

function formatArgument(arg: string): string {
  if (arg === '' || /\s/.test(arg)) return `"${arg}"`;
  return arg.startsWith('/dev/fd/') ? '<(…)' : arg;
}

/** One program with its expanded arguments, and the methods with which a pack reports its effects. */
export class Invocation {
  readonly interpreter: Interpreter;
  readonly context: InvocationContext;
  /** `argv[0]`, before normalization. */
  readonly path: string;
  readonly program: string;
  readonly args: readonly string[];

  constructor(interpreter: Interpreter, argv: readonly string[], context: InvocationContext) {
    this.interpreter = interpreter;
    this.context = context;
    this.path = argv[0] ?? '';
    this.program = getProgramName(this.path);
    this.args = argv.slice(1);
  }

  get workspace(): Workspace {
    return this.interpreter.workspace;
  }

  get env(): Env {
    return this.context.env;
  }

  get cwd(): string {
    return this.context.cwd;
  }

  get stdin(): string | undefined {
    return this.context.stdin;
  }

  get host(): ExecutionHost | undefined {
    return this.context.host;
  }

  get commandLine(): string {
    return [this.path, ...this.args].join(' ');
  }

  /** The command line, formatted for messages. */
  get displayText(): string {
    return [this.path, ...this.args.map(formatArgument)].join(' ');
  }

  /** Returns a copy with `overrides` applied to the context. */
  withContext(overrides: Partial<InvocationContext>): Invocation {
    return new Invocation(this.interpreter, [this.path, ...this.args], { ...this.context, ...overrides });
  }

  /** Returns an invocation of `argv` in the same context, for a handler that delegates part of its command line. */
  withArgv(argv: readonly string[]): Invocation {
    return new Invocation(this.interpreter, argv, this.context);
  }

  /** Returns a copy whose working directory is `directory`, or this invocation if `directory` is not given. */
  withCwd(directory: string | undefined): Invocation {
    return directory ? this.withContext({ cwd: this.resolvePath(directory, true) }) : this;
  }

  withEnv(variables: Env): Invocation {
    return this.withContext({ env: { ...this.env, ...variables } });
  }

  /** Returns a copy with `step` appended to the call chain that a stop message shows. */
  withChainStep(step = this.displayText): Invocation {
    return this.withContext({ chain: [...this.context.chain, step] });
  }

  /** Returns a copy that runs on the remote host or container `name`. */
  withHost(name: string, env: Env = {}, hostOptions: Pick<ExecutionHost, 'mounts' | 'isLocal'> = {}): Invocation {
    const host = { name, localDirectory: this.host?.localDirectory ?? this.cwd, ...hostOptions };
    // A `name` with a space, such as "a container", is a description and not an argument of the command.
    const step = name.includes(' ') ? this.program : `${this.program} ${name}`;
    return this.withChainStep(step).withContext({
      host,
      cwd: REMOTE_HOME,
      env: { HOME: REMOTE_HOME, TMPDIR: '/tmp', ...env },
      isWindowsShell: false,
    });
  }

  /**
   * Returns the absolute path of `operand`. A final symlink is resolved if `followSymlink` is true or the path ends in
   * a slash.
   */
  resolvePath(operand: string, followSymlink = false): string {
    const path = this.context.isWindowsShell ? fromWindowsShellPath(this.cwd, operand) : operand;
    // In Git Bash, a doubled leading slash in a container path prevents path conversion. It is not a UNC path.
    if (this.host) return resolvePath(this.cwd, path.replace(/^\/+/, '/'));
    const absolutePath = toAbsolutePath(this.cwd, path);
    if (!isKnown(absolutePath)) return resolvePath(this.cwd, path);
    const hasTrailingSlash = path.endsWith('/') || path.endsWith('/.');
    return this.workspace.disk.resolveRealPath(
      absolutePath,
      followSymlink || hasTrailingSlash,
      this.context.isWindowsShell,
    );
  }

  /** Returns the path on this machine from which `operand` can be read, or UNKNOWN. */
  resolveLocalPath(operand: string): string {
    const path = this.resolvePath(operand, true);
    if (!isKnown(path)) this.interpreter.requireOutput();
    if (!this.host) return path;
    return containsPath(this.cwd, path)
      ? resolvePath(this.host.localDirectory, getRelativePath(this.cwd, path))
      : UNKNOWN;
  }

  readFile(operand: string): string | undefined {
    return operand === '-' || operand === '/dev/stdin'
      ? this.stdin
      : this.interpreter.readFile(this.resolveLocalPath(operand));
  }

  emitEffect(effect: Effect): void {
    this.interpreter.emitEffect(effect, this);
  }

  runCommand(argv: readonly string[]): CommandResult {
    return argv.length > 0 ? this.interpreter.runCommand(argv, this.context) : {};
  }

  runScript(text: string, options?: ScriptOptions): CommandResult {
    return this.interpreter.runScript(text, this.context, options);
  }
}
