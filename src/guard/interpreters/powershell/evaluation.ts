// Evaluates PowerShell words and conditions. A value is a list of strings, and a file system item is represented by its
// path.

import { parseAllIdsKind } from '../../model/all-ids.ts';
import { getBaseName, getParentPath } from '../../util/paths.ts';
import { DOWNLOADED, isKnown, UNKNOWN, UNKNOWN_NUMBER } from '../../util/placeholders.ts';
import { getOwnProperty } from '../../util/text.ts';
import { matchesGlob } from '../../util/wildcard.ts';
import type { ConditionResult } from '../three-valued.ts';
import { combineConditions, negateCondition } from '../three-valued.ts';
import { findSyntaxUnitEnd, parsePowerShellStatements } from './tokenizer.ts';

export interface EvaluationContext {
  getVariable(name: string): string[];
  /** Interprets the `text` of a subexpression and returns its output. */
  runStatements(text: string): string[];
  /** Returns whether `path` exists, or undefined if that is unknown. */
  testPath(path: string): boolean | undefined;
}

const VARIABLE_PATTERN = /\$(?:\{([^}]*)\}|((?:(?:env|script|global|local):)?\w+))/iy;
/** Matches the line break after a here-string's opening delimiter, and the one before its closing quote. */
const HERE_STRING_MARGIN_PATTERN = /^[ \t]*\r?\n|\r?\n["']$/g;
/** Captures the negation and the base operator of `-eq`, `-ne`, `-notlike` and similar operators. */
const COMPARISON_OPERATOR_PATTERN = /^-(not|n(?=e))?(like|eq|e|in|match)$/i;
/** Matches a regex of literal characters and anchors, which means the same in .NET and JavaScript. */
const LITERAL_REGEX_PATTERN = /^\^?(\w|\\\.|-)*\$?$/;
/** Matches the automatic variables that the interpreter does not track, such as `$IsWindows` and `$LASTEXITCODE`. */
const AUTOMATIC_VARIABLE_PATTERN = /^\$(Is|last)/i;
const ESCAPE_SEQUENCES: Record<string, string> = { n: '\n', r: '\r', t: '\t', 0: '\0' };

const getProcessId = (processItem: string): string => (parseAllIdsKind(processItem) ? processItem : UNKNOWN);

const MEMBER_ACCESSORS: Record<string, (value: string) => string> = {
  path: (value) => value,
  fullname: (value) => value,
  providerpath: (value) => value,
  tostring: (value) => value,
  trim: (value) => value.trim(),
  name: getBaseName,
  parent: getParentPath,
  directoryname: getParentPath,
  extension: (value) => /\.[^./]*$/.exec(value)?.[0] ?? '',
  id: getProcessId,
  processid: getProcessId,
  count: () => UNKNOWN_NUMBER,
  downloadstring: () => DOWNLOADED,
};

function matchVariable(text: string, offset: number): [name: string, endOffset: number] | undefined {
  VARIABLE_PATTERN.lastIndex = offset;
  const [matchedText, bracedName, unbracedName] = VARIABLE_PATTERN.exec(text) ?? [];
  return matchedText ? [bracedName ?? unbracedName ?? '', offset + matchedText.length] : undefined;
}

/**
 * Expands variables, `$(…)` and backtick escapes in `text`. If `isUnquoted`, the text may also contain quoted parts.
 */
function interpolateString(text: string, context: EvaluationContext, isUnquoted: boolean): string {
  let result = '';
  for (let offset = 0; offset < text.length;) {
    const character = text[offset] ?? '';
    const variableMatch = matchVariable(text, offset);
    let endOffset = offset + 1;
    if (variableMatch) {
      endOffset = variableMatch[1];
      result += context.getVariable(variableMatch[0]).join(' ');
    } else if (text.startsWith('$(', offset)) {
      endOffset = findSyntaxUnitEnd(text, offset + 1);
      result += context.runStatements(text.slice(offset + 2, endOffset - 1)).join(' ');
    } else if (character === '`') {
      endOffset = findSyntaxUnitEnd(text, offset);
      result += getOwnProperty(ESCAPE_SEQUENCES, text[offset + 1] ?? '') ?? text.slice(offset + 1, endOffset);
    } else if (isUnquoted && (character === '"' || character === "'")) {
      endOffset = findSyntaxUnitEnd(text, offset);
      result += evaluatePowerShellWord(text.slice(offset, endOffset), context).join('');
    } else result += character;
    offset = endOffset;
  }
  return result;
}

/** Evaluates the `body` of a string, a here-string or a subexpression, depending on `openingDelimiter`. */
function evaluateDelimitedText(
  openingDelimiter: string | undefined,
  body: string,
  context: EvaluationContext,
): string[] {
  switch (openingDelimiter) {
    case "'":
      return [body.replaceAll("''", "'")];
    case '"': {
      const backtickEscapedBody = body.replace(/`.|""/gs, (pair) => (pair === '""' ? '`"' : pair));
      return [interpolateString(backtickEscapedBody, context, false)];
    }
    case "@'":
      return [body.replace(HERE_STRING_MARGIN_PATTERN, '')];
    case '@"':
      return [interpolateString(body.replace(HERE_STRING_MARGIN_PATTERN, ''), context, false)];
    default:
      return context.runStatements(body);
  }
}

export function evaluatePowerShellWord(rawWord: string, context: EvaluationContext): string[] {
  const word = rawWord.replace(/^\[[\w.[\]]+\](?=[$"'(])/, '');
  const variableMatch = matchVariable(word, 0);
  const openingDelimiter = /^[$@]?\(|^@?["']/.exec(word)?.[0];
  if (/^@?\{/.test(word)) return [word];
  if (!variableMatch && !openingDelimiter) return [word[0] === '[' ? UNKNOWN : interpolateString(word, context, true)];
  const endOffset =
    variableMatch?.[1] ?? findSyntaxUnitEnd(word, openingDelimiter?.endsWith('(') ? openingDelimiter.length - 1 : 0);
  const suffix = word.slice(endOffset);
  if (suffix && !/^[.[]/.test(suffix)) return [interpolateString(word, context, true)];

  const body = word.slice(openingDelimiter?.length, endOffset - 1);
  let values = variableMatch
    ? context.getVariable(variableMatch[0])
    : evaluateDelimitedText(openingDelimiter, body, context);
  const memberAccesses = suffix.replace(/\(.*?\)/gs, '').match(/\.\w+|\[[^\]]*\]/g) ?? [];
  for (const memberAccess of memberAccesses) {
    const getMember = getOwnProperty(MEMBER_ACCESSORS, memberAccess.slice(1).toLowerCase());
    values = values.map((value) => getMember?.(value) ?? UNKNOWN);
  }
  return values;
}

/** Returns the words of the condition in `bracketedText`. Returns none for a pipeline, which cannot be evaluated. */
export function parseConditionWords(bracketedText = ''): string[] {
  const [[words = [], secondCommand] = []] = parsePowerShellStatements(bracketedText.slice(1, -1));
  return secondCommand ? [] : words;
}

/** Returns false if `variableWord` is unset or False. The result for any other value is unknown. */
function evaluateVariableCondition(variableWord: string, context: EvaluationContext): ConditionResult {
  const value = evaluatePowerShellWord(variableWord, context).join('');
  const isFalsy = value === '' || value === 'False';
  return isFalsy && !AUTOMATIC_VARIABLE_PATTERN.test(variableWord) ? false : undefined;
}

function evaluateComparison(words: string[], context: EvaluationContext): ConditionResult {
  const [leftWord = '', operatorWord = '', ...rightWords] = words;
  const [, negationPrefix, operator] = COMPARISON_OPERATOR_PATTERN.exec(operatorWord) ?? [];
  if (!operator || rightWords.some((word) => word[0] === '-')) return undefined;
  const [leftValue = UNKNOWN] = evaluatePowerShellWord(leftWord, context);
  const patterns = rightWords.flatMap((word) => (word === ',' ? [] : evaluatePowerShellWord(word, context)));
  if (!isKnown(leftValue + patterns.join(''))) return undefined;
  const isRegexMatch = operator.toLowerCase() === 'match';
  if (isRegexMatch && !patterns.every((pattern) => LITERAL_REGEX_PATTERN.test(pattern))) return undefined;
  const hasMatch = patterns.some((pattern) =>
    isRegexMatch ? new RegExp(pattern, 'i').test(leftValue) : matchesGlob(pattern, leftValue, true),
  );
  return negationPrefix ? !hasMatch : hasMatch;
}

/** Evaluates a variable, a comparison or Test-Path, combined with -not, -and and -or. */
export function evaluatePowerShellCondition(words: string[], context: EvaluationContext): ConditionResult {
  const evaluateOperand = (operandWords: string[]) => evaluatePowerShellCondition(operandWords, context);
  const operatorIndex = words.findLastIndex((word) => /^-(and|or)$/i.test(word));
  if (operatorIndex > 0) {
    const operator = words[operatorIndex]?.toLowerCase() === '-or' ? 'or' : 'and';
    const operands = [words.slice(0, operatorIndex), words.slice(operatorIndex + 1)];
    return combineConditions(operator, operands.map(evaluateOperand));
  }
  const [firstWord = '', ...remainingWords] = words;
  if (/^(-not|!)$/i.test(firstWord)) return negateCondition(evaluateOperand(remainingWords));
  if (firstWord[0] === '!') return negateCondition(evaluateOperand([firstWord.slice(1), ...remainingWords]));
  if (words.length === 1 && firstWord[0] === '(' && findSyntaxUnitEnd(firstWord, 0) === firstWord.length)
    return evaluateOperand(parseConditionWords(firstWord));
  const [path, ...extraArguments] = remainingWords.filter((word) => !/^-(literal)?path$/i.test(word));
  if (/^test-path$/i.test(firstWord) && path && extraArguments.length === 0)
    return context.testPath(evaluatePowerShellWord(path, context).join());
  if (words.length === 1 && /^\$[\w:]+$/.test(firstWord)) return evaluateVariableCondition(firstWord, context);
  return evaluateComparison(words, context);
}
