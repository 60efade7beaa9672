// The result of interpreting a call, before a decision is made.

import type { Level } from '../config/schema.ts';
import type { GuardError } from '../util/guard-error.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Effect, EffectOf } from './effect.ts';
import type { Invocation } from './invocation.ts';
import type { Violation } from './verdict.ts';

export interface RaisedViolation extends Violation {
  level: Level;
  invocation: Invocation;
}

export interface Analysis {
  /** Absent if the call has no actions or the config is invalid. */
  workspace?: Workspace;
  violations: RaisedViolation[];
  effects: { effect: Effect; invocation: Invocation }[];
  /** The invocations that are not known to be read-only. */
  writers: Invocation[];
  /** The error that aborted interpretation. */
  guardError?: GuardError;
}

export interface AnalysisObserver {
  /** Called before each interpretation. A call is interpreted twice if its verdict depends on a command's output. */
  onStart(workspace: Workspace): void;
  /** Called for each invocation and each effect, in order. */
  onInvocation(invocation: Invocation, effect?: Effect): void;
  /** If true, effects are reported but no rule is evaluated. */
  skipsRules?: boolean;
}

/** By effect kind, a function that yields the effect's violations, most severe first. */
export type EffectCheckers = {
  [Kind in Effect['kind']]?: (effect: EffectOf<Kind>, invocation: Invocation) => Iterable<Violation>;
};
