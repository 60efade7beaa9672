import type { AndOr, CommandNode, CompoundList, ParsedScript, PipelineNode } from 'unbash';
import type { Interpreter, InvocationContext } from '../../model/invocation.ts';
import type { Env } from '../../util/env.ts';
import { createLimitError, LIMITS } from '../../util/limits.ts';
import { UNKNOWN, UNKNOWN_NUMBER } from '../../util/placeholders.ts';
import { expandTableKeys, getOwnProperty } from '../../util/text.ts';

interface ShellVariable {
  /** One element for a scalar, none for an unset variable. */
  values: readonly string[];
  isExported: boolean;
}

/** The variables that the shell sets automatically. */
const SPECIAL_VARIABLES = expandTableKeys({
  '$ ! ? RANDOM SECONDS PPID BASHPID LINENO UID EUID EPOCHSECONDS PIPESTATUS BASH_LINENO BASH_VERSINFO': UNKNOWN_NUMBER,
  '- OSTYPE HOSTNAME MACHTYPE FUNCNAME SHELLOPTS BASH BASH_REMATCH BASH_VERSION BASH_COMMAND': UNKNOWN,
  IFS: ' \t\n',
});

export type ShellNode = PipelineNode | AndOr | CompoundList;

/** Callbacks into the interpreter, for a command or a word that contains nested shell code. */
export interface InterpreterCallbacks {
  interpretNode(node: ShellNode, scope: Scope, frame: Frame): Scope[];
  interpretText(text: string, scope: Scope, frame: Frame, ignoresSyntaxErrors: boolean): Scope[];
  /** Interprets a command substitution and returns its output. */
  captureOutput(script: ParsedScript | undefined, scope: Scope, frame: Frame): string;
}

/** The interpreter, input and output for one part of a script. */
export interface Frame {
  interpreter: Interpreter;
  callbacks: InterpreterCallbacks;
  context: InvocationContext;
  input: { text: string | undefined };
  /** Undefined if the output is not captured. */
  output?: string[];
  /** True inside a condition, where a failure does not exit the script under `set -e`. */
  isInCondition?: boolean;
}

/** The shell's state on one execution path through a script. Forks are copy-on-write. */
export class Scope {
  cwd: string;
  name = 'bash';
  args: readonly string[] = [];
  /** True if the last exit status was 0. Undefined if the status is unknown. */
  succeeded: boolean | undefined = true;
  jump: 'exit' | 'return' | 'break' | 'continue' | undefined;
  options: readonly string[] = [];
  traps: readonly string[] = [];
  directoryStack: readonly string[] = [];
  functions: ReadonlyMap<string, CommandNode | CompoundList> = new Map();
  /** The variables that the current function has shadowed with `local`. */
  shadowedVariables: ReadonlyMap<string, ShellVariable | undefined> | undefined;
  /** True if unreadable text has been sourced, so a variable that appears unset may have a value. */
  hasUnknownVariables: boolean;
  private readonly inheritedEnv: Env;
  private variables = new Map<string, ShellVariable>();
  private hasOwnVariableMap = true;
  private cachedEnv: Env | undefined;

  constructor(context: InvocationContext) {
    this.cwd = context.cwd;
    this.inheritedEnv = context.env;
    this.hasUnknownVariables = context.host !== undefined;
  }

  fork(): Scope {
    this.hasOwnVariableMap = false;
    return Object.assign(Object.create(Scope.prototype), this);
  }

  hasSameState(otherScope: Scope): boolean {
    const keys = ['cwd', 'args', 'jump', 'options', 'traps', 'functions', 'variables'] as const;
    return keys.every((key) => this[key as 'cwd'] === otherScope[key as 'cwd']);
  }

  getValues(name: string): readonly string[] {
    if (name === '@' || name === '*') return this.args;
    if (name === '#') return [this.args.some((arg) => arg === UNKNOWN) ? UNKNOWN_NUMBER : String(this.args.length)];
    if (name === '0' || name === 'BASH_SOURCE') return [this.name];
    if (/^\d+$/.test(name)) return this.args.slice(Number(name) - 1, Number(name));
    if (name === 'PWD') return [this.cwd];
    const value =
      getOwnProperty(SPECIAL_VARIABLES, name) ??
      getOwnProperty(this.inheritedEnv, name) ??
      (this.hasUnknownVariables ? UNKNOWN : undefined);
    return this.variables.get(name)?.values ?? (value === undefined ? [] : [value]);
  }

  get(name: string): string | undefined {
    return this.getValues(name)[0];
  }

  set(name: string, values: readonly string[], isExported = this.options.includes('allexport')): void {
    if ((values[0]?.length ?? 0) > LIMITS.valueChars) throw createLimitError('a variable grows past 8 MB');
    const wasExported = this.variables.get(name)?.isExported ?? getOwnProperty(this.inheritedEnv, name) !== undefined;
    this.storeVariable(name, { values, isExported: isExported || wasExported });
  }

  /** Sets each variable that `expression` assigns to an unknown number. The arithmetic is not evaluated. */
  applyArithmetic(expression: string): void {
    const assignmentTargetPattern = /(?<=\+\+|--)[A-Za-z_]\w*|\b[A-Za-z_]\w*(?=\s*(?:\+\+|--|[-+*/%|&^]?=(?!=)))/g;
    for (const name of expression.match(assignmentTargetPattern) ?? []) this.set(name, [UNKNOWN_NUMBER]);
  }

  /** Merges `otherScope` into this scope. Each value that differs between them becomes unknown. */
  mergeFrom(otherScope: Scope): void {
    for (const name of new Set([...this.variables.keys(), ...otherScope.variables.keys()])) {
      if (this.getValues(name).join() !== otherScope.getValues(name).join()) this.set(name, [UNKNOWN]);
    }
    if (this.cwd !== otherScope.cwd) this.cwd = UNKNOWN;
    if (this.succeeded !== otherScope.succeeded) this.succeeded = undefined;
  }

  shadowVariable(name: string): void {
    if (this.shadowedVariables && !this.shadowedVariables.has(name))
      this.shadowedVariables = new Map(this.shadowedVariables).set(name, this.variables.get(name));
  }

  /** Restores the variables that the returning function shadowed. */
  restoreShadowedVariables(callerShadowedVariables: Scope['shadowedVariables']): void {
    for (const [name, variable] of this.shadowedVariables ?? []) this.storeVariable(name, variable);
    this.shadowedVariables = callerShadowedVariables;
  }

  private storeVariable(name: string, variable: ShellVariable | undefined): void {
    if (!this.hasOwnVariableMap) this.variables = new Map(this.variables);
    this.hasOwnVariableMap = true;
    if (variable?.isExported !== false) this.cachedEnv = undefined;
    if (variable) this.variables.set(name, variable);
    else this.variables.delete(name);
  }

  /** The environment that a child process inherits. */
  get env(): Env {
    if (!this.cachedEnv) {
      const exportedVariables = [...this.variables].filter(([, variable]) => variable.isExported);
      this.cachedEnv = {
        ...this.inheritedEnv,
        ...Object.fromEntries(exportedVariables.map(([name, { values }]) => [name, values[0]])),
      };
    }
    return this.cachedEnv;
  }
}

/** The limit on execution paths tracked at once. Additional paths are merged into these. */
const MAX_EXECUTION_PATHS = 16;

/** Merges the scopes that have the same state. Scopes without a pending jump come first in the result. */
export function mergeScopes(scopes: Scope[]): Scope[] {
  if (scopes.length < 2) return scopes;
  const distinctScopes: Scope[] = [];
  for (const scope of scopes) {
    const duplicateScope = distinctScopes.find((otherScope) => otherScope.hasSameState(scope));
    if (!duplicateScope) distinctScopes.push(scope);
    else if (duplicateScope.succeeded !== scope.succeeded) duplicateScope.succeeded = undefined;
  }
  distinctScopes.sort((left, right) => Number(Boolean(left.jump)) - Number(Boolean(right.jump)));
  for (const excessScope of distinctScopes.splice(MAX_EXECUTION_PATHS))
    distinctScopes.findLast(({ jump }) => jump === excessScope.jump)?.mergeFrom(excessScope);
  return distinctScopes;
}
