// The core rules, which check effects independently of the tool that causes them.
import type { Effect } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Rule } from '../model/pack.ts';
import type { Violation } from '../model/verdict.ts';
import { DATA_CHECKERS, DATA_RULES } from './data.ts';
import { FILE_CHECKERS, FILE_RULES } from './files.ts';
import { GIT_CHECKERS, GIT_RULES } from './git.ts';
import { MASK_CHECKERS, MASK_RULES } from './mask.ts';
import { PIN_CHECKERS } from './pin.ts';
import { PUSH_CHECKERS, PUSH_RULES } from './push.ts';
import { SECRET_CHECKERS, SECRET_RULES } from './secrets.ts';
import { SYSTEM_CHECKERS, SYSTEM_RULES } from './system.ts';
import { TAMPER_CHECKERS, TAMPER_RULES } from './tamper.ts';

const CHECKER_TABLES = [
  FILE_CHECKERS,
  GIT_CHECKERS,
  PUSH_CHECKERS,
  SECRET_CHECKERS,
  MASK_CHECKERS,
  SYSTEM_CHECKERS,
  TAMPER_CHECKERS,
  PIN_CHECKERS,
  DATA_CHECKERS,
];

/** Returns the violations of `effect`, most severe first. */
export function checkEffect(effect: Effect, invocation: Invocation): Violation[] {
  return CHECKER_TABLES.flatMap((checkers) => {
    const checker = checkers[effect.kind];
    // TypeScript cannot correlate the checker's parameter type with `effect.kind`.
    return checker ? [...checker(effect as never, invocation)] : [];
  });
}

/** Returns the core rules. Their examples are evaluated in the repository that src/verify/sandbox.ts creates. */
export const listCoreRules = (): Rule[] => [
  ...FILE_RULES,
  ...GIT_RULES,
  ...PUSH_RULES,
  ...SECRET_RULES,
  ...MASK_RULES,
  ...SYSTEM_RULES,
  ...TAMPER_RULES,
  ...DATA_RULES,
];
