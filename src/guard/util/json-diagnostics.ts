// Describes a JSON syntax error in terms that a user can act on.

const ERROR_POSITION_PATTERN = / at position (\d+) \(line \d+ column \d+\)$/;
const CONFLICT_MARKER_PATTERN = /^<{7}( |$)/m;
const STRING_PATTERN = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

/** Matches up to the first character that must start a value and cannot, as in `"a": yes` or `[1,]`. */
const INVALID_VALUE_PATTERN = /(?:^|[:,]|\[(?![ \t\r\n]*\]))[ \t\r\n]*(?!true|false|null)[^ \t\r\n"[{\d-]/;

/** Returns the 1-based line number at `offset`. */
export function getLineNumber(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

/** JSON.parse reports a position for every error except an invalid value and the end of the input. */
function findErrorOffset(text: string, { message }: SyntaxError): number {
  const position = ERROR_POSITION_PATTERN.exec(message)?.[1];
  if (position) return Number(position);
  const textWithoutStrings = text.replace(STRING_PATTERN, (literal) => '"'.repeat(literal.length));
  const invalidValue = message.endsWith('is not valid JSON') && INVALID_VALUE_PATTERN.exec(textWithoutStrings);
  return invalidValue ? invalidValue.index + invalidValue[0].length - 1 : text.length;
}

function describeSyntaxError(text: string, error: SyntaxError): string {
  const formatError = (offset: number, cause: string) => `line ${getLineNumber(text, offset)}: ${cause}`;
  const conflictOffset = text.search(CONFLICT_MARKER_PATTERN);
  if (conflictOffset >= 0) return formatError(conflictOffset, 'a merge conflict');
  if (text.includes('\0')) return formatError(0, 'it is not UTF-8 text (UTF-16, perhaps); save it as UTF-8');

  const errorOffset = findErrorOffset(text, error);
  const precedingText = text.slice(0, errorOffset).trimEnd();
  const char = text[errorOffset];
  if (char === undefined) return formatError(precedingText.length, 'the file ends too early, so it is not valid JSON');
  if (char === '/' || char === '#') return formatError(errorOffset, 'a comment, which JSON does not allow');
  if ('}]'.includes(char) && precedingText.endsWith(',')) return formatError(precedingText.length, 'a trailing comma');
  return formatError(errorOffset, `unexpected ${JSON.stringify(char)}, so it is not valid JSON`);
}

/**
 * Describes why `text` is not a JSON object, with the line number. It never quotes a value, which could be a secret.
 */
export function describeJsonError(text: string): string {
  try {
    JSON.parse(text);
    return 'line 1: the file must hold one JSON object';
  } catch (error) {
    return describeSyntaxError(text, error as SyntaxError);
  }
}
