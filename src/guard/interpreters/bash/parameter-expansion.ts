import type { ParameterExpansionPart, ParameterOperation, Word } from 'unbash';
import { isKnown, UNKNOWN, UNKNOWN_NUMBER } from '../../util/placeholders.ts';
import { globToRegexSource, matchesGlob } from '../../util/wildcard.ts';
import type { Scope } from './scope.ts';

/** Thrown where bash aborts a script: `${X:?}`, or an unset variable under `set -u`. */
export class ScriptAbortError extends Error {}

export interface OperandExpander {
  expandToString(word: Word): string;
  expandToPattern(word: Word): string;
}

/** Evaluates the prefix operators `#` and `##`, and the suffix operators `%` and `%%`. */
function removeAffix(value: string, operator: string, pattern: string): string {
  const offsets = Array.from({ length: value.length + 1 }, (_, offset) => offset);
  const isPrefix = operator[0] === '#';
  const isShortestMatch = operator.length === 1;
  // The lowest matching offset gives the shortest prefix or the longest suffix.
  const searchOrder = isPrefix === isShortestMatch ? offsets : offsets.reverse();
  const matchOffset = searchOrder.find((offset) =>
    matchesGlob(pattern, isPrefix ? value.slice(0, offset) : value.slice(offset)),
  );
  if (matchOffset === undefined) return value;
  return isPrefix ? value.slice(matchOffset) : value.slice(0, matchOffset);
}

function replacePattern(value: string, operator: string, pattern: string, replacement: string): string {
  const regexSource = `${operator === '/#' ? '^' : ''}${globToRegexSource(pattern)}${operator === '/%' ? '$' : ''}`;
  try {
    const regex = new RegExp(regexSource, operator === '//' ? 'gs' : 's');
    return regexSource
      ? value.replace(regex, (match) => (match || !value || operator !== '//' ? replacement : ''))
      : value;
  } catch {
    return UNKNOWN;
  }
}

function sliceSequence<T extends string | readonly string[]>(
  sequence: T,
  offset: number,
  length: number | undefined,
): T {
  // In bash, a negative offset that reaches before the start gives an empty result.
  if (offset < -sequence.length) return sequence.slice(0, 0) as T;
  const start = offset < 0 ? sequence.length + offset : offset;
  return sequence.slice(start, length === undefined || length < 0 ? length : start + length) as T;
}

function applyParameterOperation(
  values: readonly string[],
  operation: ParameterOperation,
  expander: OperandExpander,
  isList: boolean,
) {
  const mapKnownValues = (transform: (value: string) => string) =>
    values.map((value) => (isKnown(value) ? transform(value) : UNKNOWN));
  switch (operation.type) {
    case 'Remove':
      return mapKnownValues((value) =>
        removeAffix(value, operation.operator, expander.expandToPattern(operation.operand)),
      );
    case 'Replace':
      return mapKnownValues((value) =>
        replacePattern(
          value,
          operation.operator,
          expander.expandToPattern(operation.pattern),
          expander.expandToString(operation.replacement),
        ),
      );
    case 'CaseModification':
      return mapKnownValues((value) =>
        value.replace(operation.operator.length > 1 ? /.+/s : /^./s, (text) =>
          operation.operator[0] === '^' ? text.toUpperCase() : text.toLowerCase(),
        ),
      );
    case 'Slice': {
      const offset = Number(expander.expandToString(operation.offset));
      const length = operation.length && Number(expander.expandToString(operation.length));
      if (Number.isNaN(offset) || Number.isNaN(length)) return [UNKNOWN];
      return isList
        ? sliceSequence(values, offset, length)
        : mapKnownValues((value) => sliceSequence(value, offset, length));
    }
    default:
      return [UNKNOWN];
  }
}

export const isListExpansion = ({ parameter, index }: Pick<ParameterExpansionPart, 'parameter' | 'index'>): boolean =>
  /^[@*]$/.test(index?.text ?? parameter);

/** Returns the values of `${…}`, or the operand word to expand in their place. */
export function expandParameter(
  part: Pick<ParameterExpansionPart, 'parameter' | 'prefix' | 'index' | 'operation'>,
  scope: Scope,
  expander: OperandExpander,
): readonly string[] | Word {
  const { prefix, index, operation } = part;
  const isList = isListExpansion(part);
  const isZsh = scope.options.includes('zsh');
  // With zsh flags such as `${(f)x}` the parameter name is empty. zsh array indexes are one-based and are not
  // evaluated.
  if (!part.parameter || (isZsh && index && !isList)) return [UNKNOWN];
  if (prefix === '!' && (isList || operation?.type === 'Names')) return [UNKNOWN];
  const name = prefix === '!' ? (scope.get(part.parameter) ?? '') : part.parameter;
  const allValues = isKnown(name) ? scope.getValues(name) : [UNKNOWN];
  const elementIndex = index && !isList ? Number(expander.expandToString(index)) : 0;
  const element = Number.isNaN(elementIndex) || allValues[0] === UNKNOWN ? UNKNOWN : allValues.at(elementIndex);
  const elementValues = element === undefined ? [] : [element];
  const values = isList || (isZsh && allValues.length > 1) ? allValues : elementValues;

  if (operation?.type === 'Default') {
    const isMissing = operation.operator[0] === ':' ? values.join('') === '' : values.length === 0;
    if (operation.operator.endsWith('+')) return isMissing ? [] : operation.operand;
    if (!isMissing) return values;
    if (operation.operator.endsWith('?')) throw new ScriptAbortError();
    if (operation.operator.endsWith('=')) scope.set(name, [expander.expandToString(operation.operand)]);
    return operation.operator.endsWith('=') ? scope.getValues(name) : operation.operand;
  }
  if (values.length === 0 && !isList && scope.options.includes('nounset')) throw new ScriptAbortError();
  if (prefix === '#')
    return [values.every(isKnown) ? String(isList ? values.length : (values[0]?.length ?? 0)) : UNKNOWN_NUMBER];
  if (!operation) return values;
  return applyParameterOperation(
    operation.type === 'Slice' && /^[@*]$/.test(name) ? [scope.name, ...values] : values,
    operation,
    expander,
    isList,
  );
}
