import { getRuleLevel } from '../config/config.ts';
import { tryFastPath } from '../interpreters/bash/fast-path.ts';
import type { Analysis, AnalysisObserver, RaisedViolation } from '../model/analysis.ts';
import type { Effect } from '../model/effect.ts';
import type { Database } from '../model/effects/data.ts';
import type { CommandResult, Interpreter, InvocationContext, ScriptOptions } from '../model/invocation.ts';
import { Invocation, OutputRequiredError } from '../model/invocation.ts';
import { applyTeamRules } from '../model/team-rules.ts';
import { ignoreSyntaxErrorsIf } from '../util/guard-error.ts';
import { createLimitError, LIMITS } from '../util/limits.ts';
import { DOWNLOADED, isKnown, toUnknownText } from '../util/placeholders.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Parts } from './parts.ts';
import { isReadOnlyInvocation, isSystemProgram } from './read-only.ts';
import { recordEffect } from './record-effect.ts';
import { canPrintSecret } from './secret-output.ts';

export interface CallInterpreterOptions {
  parts: Parts;
  dialect: Interpreter['dialect'];
  /** If true, the output of every command is computed. */
  computesAllOutput: boolean;
  /** If true, the call's output is computed and no rules are checked. */
  isPreview?: boolean;
  observer?: AnalysisObserver;
}

/** Interprets one call: dispatches invocations to packs, and passes their effects to the rules and the journal. */
export class CallInterpreter implements Interpreter {
  readonly workspace: Workspace;
  readonly dialect: Interpreter['dialect'];
  readonly isPreview: boolean;
  readonly violations: RaisedViolation[] = [];
  readonly effects: Analysis['effects'] = [];
  readonly writers: Invocation[] = [];
  /** The files on disk whose content a command has read. */
  readonly filesRead = new Set<string>();
  hasRunWriter = false;
  hasRunUnknownProgram = false;
  /** True once a command's output or request body may contain a secret. */
  canExposeSecret = false;
  private readonly options: CallInterpreterOptions;
  private readonly activeKeys = new Set<string>();
  private hasSkippedOutput = false;
  private commandCount = 0;
  private depth = 0;

  constructor(workspace: Workspace, options: CallInterpreterOptions) {
    this.workspace = workspace;
    this.dialect = options.dialect;
    this.isPreview = options.isPreview ?? false;
    this.options = options;
  }

  /** Returns a new interpreter with the same initial state that computes every output and checks no rules. */
  createPreviewInterpreter(): CallInterpreter {
    const { parts, dialect } = this.options;
    return new CallInterpreter(this.workspace.withEmptyJournal(), {
      parts,
      dialect,
      computesAllOutput: true,
      isPreview: true,
    });
  }

  readFile(path: string): string | undefined {
    this.recordRead(path);
    return this.workspace.disk.readFile(path);
  }

  private recordRead(path: string): void {
    const { disk } = this.workspace;
    const file = disk.resolveRealPath(path, true);
    const { source } = disk.tracePath(file);
    if (source && disk.getKind(file) === 'file') this.filesRead.add(source);
  }

  computeOutputLazily(compute: () => string | undefined): CommandResult {
    if (this.options.computesAllOutput) return { stdout: compute() };
    this.hasSkippedOutput = true;
    return {};
  }

  requireOutput(): void {
    if (this.hasSkippedOutput) throw new OutputRequiredError();
  }

  listToolDatabases(invocation: Invocation): Database[] {
    const { packs, tools } = this.options.parts;
    return packs().getToolDatabases(invocation, tools);
  }

  countCommand(): number {
    this.commandCount++;
    if (this.commandCount > LIMITS.commands) throw createLimitError(`it runs more than ${LIMITS.commands} commands`);
    return this.commandCount;
  }

  runNested<T>(callback: () => T): T {
    this.depth++;
    if (this.depth > LIMITS.nesting) throw createLimitError(`it nests more than ${LIMITS.nesting} levels deep`);
    try {
      return callback();
    } finally {
      this.depth--;
    }
  }

  runUnlessRecursive<T>(key: string, callback: () => T): T | undefined {
    if (this.activeKeys.has(key)) return undefined;
    if (this.activeKeys.size >= LIMITS.scriptDepth) {
      throw createLimitError(`its scripts and functions call each other more than ${LIMITS.scriptDepth} levels deep`);
    }
    this.activeKeys.add(key);
    try {
      return callback();
    } finally {
      this.activeKeys.delete(key);
    }
  }

  runScript(text: string, parentContext: InvocationContext, options: ScriptOptions = {}): CommandResult {
    const context = { ...parentContext, isWindowsShell: false };
    const interpretText = () => {
      // The fast path for simple command lines does not support `set -e`.
      const fastPathResult = options.errexit ? undefined : tryFastPath(this, text, context);
      return fastPathResult ?? this.options.parts.bash().interpretShellScript(this, text, context, options);
    };
    const key = [context.cwd, text, ...(options.args ?? [])].join('\0');
    return this.runUnlessRecursive(key, () => ignoreSyntaxErrorsIf(options.ignoresSyntaxErrors, interpretText)) ?? {};
  }

  runCommand(argv: readonly string[], context: InvocationContext): CommandResult {
    this.countCommand();
    const invocation = new Invocation(this, argv, context);
    this.options.observer?.onInvocation(invocation);
    const result = this.runNested(() => this.dispatch(invocation));
    return { succeeded: result?.succeeded, stdout: result?.stdout ?? toUnknownText(context.stdin) };
  }

  emitEffect(effect: Effect, invocation: Invocation): void {
    const { observer } = this.options;
    if (this.hasSkippedOutput && !isKnown(JSON.stringify(effect))) this.requireOutput();
    observer?.onInvocation(invocation, effect);
    if (!this.isPreview && !observer?.skipsRules) this.collectViolations(effect, invocation);
    if (effect.kind === 'reveal' || effect.kind === 'post') this.canExposeSecret = true;
    // After an append, the old content is in the journal, where a later read cannot be traced to the file.
    if (effect.kind === 'write' && effect.append) this.recordRead(effect.path);
    this.effects.push({ effect, invocation });
    recordEffect(effect, invocation);
  }

  private collectViolations(effect: Effect, invocation: Invocation): void {
    for (const violation of this.options.parts.state().checkEffect(effect, invocation)) {
      const configuredLevel = getRuleLevel(this.workspace.config, violation.rule);
      if (configuredLevel === 'off') continue;
      const level = violation.isAllowedIfSaved && configuredLevel !== 'warn' ? 'save' : configuredLevel;
      this.requireOutput();
      this.violations.push({ ...violation, level, invocation });
    }
  }

  private dispatch(invocation: Invocation): CommandResult | undefined {
    if (!isKnown(invocation.program)) {
      this.requireOutput();
      this.writers.push(invocation);
      invocation.emitEffect({ kind: 'run-unknown', downloaded: invocation.path.startsWith(DOWNLOADED) });
      return undefined;
    }
    applyTeamRules(invocation);
    const isSecretOutputPossible = canPrintSecret(invocation);
    if (isSecretOutputPossible) this.canExposeSecret = true;
    // Searching a directory tree is slow, so a preview runs `find` only if it may match a secret file.
    const isFind = invocation.program === 'find' && isSystemProgram(invocation);
    if (this.isPreview && isFind && !isSecretOutputPossible) return undefined;
    return isReadOnlyInvocation(invocation) ? this.runReader(invocation) : this.runWriter(invocation);
  }

  private runPacks(invocation: Invocation): CommandResult | undefined {
    const { packs, tools } = this.options.parts;
    return packs().runProgram(invocation, tools);
  }

  /** Loads the pack of a read-only program only if its output is needed. */
  private runReader(invocation: Invocation): CommandResult | undefined {
    if (!invocation.context.isStdoutCaptured) return undefined;
    if (this.options.computesAllOutput) return this.runPacks(invocation);
    this.hasSkippedOutput = true;
    return {};
  }

  private runWriter(invocation: Invocation): CommandResult | undefined {
    if (!isKnown(invocation.cwd + invocation.commandLine)) this.requireOutput();
    this.writers.push(invocation);
    const result = this.runPacks(invocation);
    this.hasRunWriter = true;
    if (result?.succeeded === undefined) this.hasRunUnknownProgram = true;
    return result;
  }
}
