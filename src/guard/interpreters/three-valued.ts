// Three-valued logic for conditions whose result may be unknown.

/** `undefined` means unknown, in which case both branches are interpreted. */
export type ConditionResult = boolean | undefined;

export const negateCondition = (result: ConditionResult): ConditionResult =>
  result === undefined ? undefined : !result;

/** Combines `operandResults` with `operator`. One operand can decide the result even if others are unknown. */
export function combineConditions(operator: 'and' | 'or', operandResults: ConditionResult[]): ConditionResult {
  const shortCircuitValue = operator === 'or';
  if (operandResults.includes(shortCircuitValue)) return shortCircuitValue;
  return operandResults.includes(undefined) ? undefined : !shortCircuitValue;
}
