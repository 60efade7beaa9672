// Decides whether a statement in config code is executed. Only a simple top-level `if` and its `else` are evaluated.

import { isKnown } from '../util/placeholders.ts';
import type { DatabaseSettings } from './settings.ts';
import { readLeadingExpression, STRING_LITERAL_SOURCE } from './source-scanner.ts';

const STRING_LITERAL_PATTERN = new RegExp(STRING_LITERAL_SOURCE, 'g');
/** Matches the line break before an unindented line. */
const TOP_LEVEL_BREAK_PATTERN = /\n(?=\S)/;
const PYTHON_IF_PATTERN = /^if (.*):\n/;
const JAVASCRIPT_IF_PATTERN = /^if ?\(/;
const ELSE_PATTERN = /^(\} )?else\b/;
/** Matches a keyword or operator that makes the execution of the following code conditional. */
const CONTROL_FLOW_PATTERN =
  /\b(if|elif|else|for|while|switch|catch|except|def|function|and|or)\b|=>|\?|&&|\|\||\) *\{/;

const isUnconditional = (code: string): boolean => !CONTROL_FLOW_PATTERN.test(code.replace(STRING_LITERAL_PATTERN, ''));

function hasUnclosedBlock(code: string): boolean {
  const codeWithoutStrings = code.replace(STRING_LITERAL_PATTERN, '');
  return codeWithoutStrings.split('{').length > codeWithoutStrings.split('}').length;
}

/** Returns the condition of an `if` statement, or undefined if its body contains more control flow. */
function parseIfCondition(statement: string): string | undefined {
  const ifPrefix = JAVASCRIPT_IF_PATTERN.exec(statement)?.[0];
  const javascriptCondition = ifPrefix && readLeadingExpression(statement.slice(ifPrefix.length));
  const condition = PYTHON_IF_PATTERN.exec(statement)?.[1] ?? javascriptCondition;
  if (!condition) return undefined;
  const conditionEnd = statement.indexOf(condition, 'if'.length) + condition.length;
  const body = statement.slice(conditionEnd).replace(')', '');
  return isUnconditional(body) ? condition : undefined;
}

/**
 * Returns whether the statement that follows `precedingCode` is executed, or undefined if that cannot be determined.
 */
export function isReachableAfter(precedingCode: string, settings: DatabaseSettings): boolean | undefined {
  // `_` is a placeholder for the target statement, which may start a new line.
  const statements = `${precedingCode}_`.split(TOP_LEVEL_BREAK_PATTERN).filter((statement) => statement.trim() !== '}');
  const targetStatement = statements.pop() ?? '';
  const isElse = ELSE_PATTERN.test(targetStatement);
  const ifStatement = isElse ? (statements.pop() ?? '') : targetStatement;
  const codeBeforeIf = precedingCode.slice(0, Math.max(0, `${precedingCode}_`.lastIndexOf(ifStatement)));
  if (hasUnclosedBlock(codeBeforeIf)) return undefined;
  if (isUnconditional(targetStatement)) return true;
  if (isElse && !isUnconditional(targetStatement.replace(ELSE_PATTERN, ''))) return undefined;

  const condition = parseIfCondition(ifStatement);
  if (!condition) return undefined;
  const conditionValue = settings.evaluate(condition) ?? '';
  if (!isKnown(conditionValue)) return undefined;
  const isConditionTrue = conditionValue !== '';
  return isElse ? !isConditionTrue : isConditionTrue;
}
