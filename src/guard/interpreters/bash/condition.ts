// Evaluates test expressions. A result of undefined means unknown, and both branches are interpreted.
import type { TestExpression } from 'unbash';
import type { Invocation } from '../../model/invocation.ts';
import { getKnownPrefix, isKnown } from '../../util/placeholders.ts';
import { matchesGlob } from '../../util/wildcard.ts';
import type { ConditionResult } from '../three-valued.ts';
import { combineConditions, negateCondition } from '../three-valued.ts';
import type { WordExpander } from './word-expansion.ts';

function isNonEmpty(operand: string): ConditionResult {
  if (operand === '') return false;
  return getKnownPrefix(operand) ? true : undefined;
}

function evaluateUnaryTest(operator: string, operand: string, invocation: Invocation): ConditionResult {
  if (operator === '-z') return negateCondition(evaluateUnaryTest('-n', operand, invocation));
  if (operator === '-n') return isNonEmpty(operand);
  if (!/^-[edf]$/.test(operator) || invocation.host || !isKnown(operand + invocation.cwd)) return undefined;
  const kind = operand ? invocation.workspace.disk.getKind(invocation.resolvePath(operand, true)) : undefined;
  if (!kind) return invocation.interpreter.hasRunUnknownProgram && operand ? undefined : false;
  return operator === '-e' || kind === (operator === '-d' ? 'dir' : 'file');
}

function evaluateBinaryTest(left: string, operator: string, right: string, isPattern = false): ConditionResult {
  if (!isKnown(left + right)) return undefined;
  const isEqual = isPattern ? matchesGlob(right, left) : left === right;
  const difference = Number(left) - Number(right);
  const numericResults = {
    '-eq': difference === 0,
    '-ne': difference !== 0,
    '-lt': difference < 0,
    '-le': difference <= 0,
    '-gt': difference > 0,
    '-ge': difference >= 0,
  };
  if (operator === '=' || operator === '==' || operator === '!=') return isEqual === (operator !== '!=');
  return operator[0] === '-' && !Number.isNaN(difference) ? numericResults[operator as '-eq'] : undefined;
}

/** Evaluates the arguments of `test` or `[`. */
export function evaluateTestArguments(args: readonly string[], invocation: Invocation): ConditionResult {
  const [firstArgument = '', secondArgument = '', thirdArgument = ''] = args;
  if (firstArgument === '!' && args.length > 1)
    return negateCondition(evaluateTestArguments(args.slice(1), invocation));
  if (args.length < 2) return evaluateUnaryTest('-n', firstArgument, invocation);
  if (args.length === 2) return evaluateUnaryTest(firstArgument, secondArgument, invocation);
  return args.length === 3 ? evaluateBinaryTest(firstArgument, secondArgument, thirdArgument) : undefined;
}

/** Evaluates the expression in `[[ … ]]`. */
export function evaluateTestExpression(
  expression: TestExpression,
  expander: WordExpander,
  invocation: Invocation,
): ConditionResult {
  switch (expression.type) {
    case 'TestUnary':
      return evaluateUnaryTest(expression.operator, expander.expandToString(expression.operand), invocation);
    case 'TestBinary':
      return evaluateBinaryTest(
        expander.expandToString(expression.left),
        expression.operator,
        expander.expandToPattern(expression.right),
        true,
      );
    case 'TestGroup':
      return evaluateTestExpression(expression.expression, expander, invocation);
    case 'TestNot': {
      const result = evaluateTestExpression(expression.operand, expander, invocation);
      return expression.negations.length % 2 ? negateCondition(result) : result;
    }
    case 'TestLogical': {
      const operandResults = expression.operands.map((operand) =>
        evaluateTestExpression(operand, expander, invocation),
      );
      return combineConditions(expression.operator === '||' ? 'or' : 'and', operandResults);
    }
  }
}
