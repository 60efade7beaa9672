// Reads, diagnoses and repairs JSON with comments and trailing commas (JSONC), using comment-json.
// Its `stringify` reformats the whole file, so a repair only deletes text at the positions that `tokenize` reports.
import { isDeepStrictEqual } from 'node:util';
import type { CommentLocation, Location, Token } from 'comment-json';
import { parse, tokenize } from 'comment-json';
import { stripBom } from '../files.ts';
import { describeJsonError, getLineNumber, isRecord, parseJsonObject } from '../guard/index.ts';

/** A comment or trailing comma. `start` and `end` are offsets. */
interface SyntaxExtension {
  description: string;
  start: number;
  end: number;
}

/** comment-json's type declarations omit `loc`. */
type LocatedToken = Token & { loc: CommentLocation };

/** JSON allows U+2028 and U+2029 in a string, but comment-json's tokenizer treats them as line breaks. */
const UNICODE_LINE_BREAK_PATTERN = /[\u2028\u2029]/g;

/** A placeholder for deleted text. Valid JSONC has no NUL character outside comments. */
const DELETION_MARKER = '\0';

/** A line with only a deletion marker, or a marker and the spaces before it. */
const DELETED_TEXT_PATTERN = /^[ \t]*\0[ \t]*\r?\n|[ \t]*\0/gm;

/** Returns the object in `text`, or undefined if `text` is not a JSONC object. */
export function parseJsoncObject(text: string): Record<string, unknown> | undefined {
  const escapedText = text.replace(UNICODE_LINE_BREAK_PATTERN, (char) => `\\u${char.charCodeAt(0).toString(16)}`);
  try {
    // The clone has plain arrays in place of comment-json's Array subclass.
    const value: unknown = structuredClone(parse(escapedText, null, true));
    return isRecord(value) ? value : undefined;
  } catch {
    // The tokenizer throws a plain Error, so syntax errors cannot be selected by class.
    return undefined;
  }
}

/** Returns no tokens if `text` has a lexical error, such as an unterminated string. */
function tokenizeJsonc(text: string): LocatedToken[] {
  try {
    return tokenize(text.replace(UNICODE_LINE_BREAK_PATTERN, '_')) as LocatedToken[];
  } catch {
    return [];
  }
}

const isComment = ({ type }: Token): boolean => type === 'LineComment' || type === 'BlockComment';

/** Returns the comments and trailing commas of `text`, in source order. */
function findSyntaxExtensions(text: string): SyntaxExtension[] {
  const lineOffsets = [0, ...text.matchAll(/\r\n?|\n/g).map((match) => match.index + match[0].length)];
  const getOffset = ({ line, column }: Location) => (lineOffsets[line - 1] ?? 0) + column;
  const createExtension = ({ loc }: LocatedToken, description: string) => ({
    description,
    start: getOffset(loc.start),
    end: getOffset(loc.end),
  });

  const tokens = tokenizeJsonc(text);
  const comments = tokens.filter(isComment);
  const trailingCommas = tokens
    .filter((token) => !isComment(token))
    .filter((token, index, codeTokens) => token.value === ',' && /^[\]}]$/.test(codeTokens[index + 1]?.value ?? ''));
  return [
    ...comments.map((token) => createExtension(token, 'a comment, which JSON does not allow')),
    ...trailingCommas.map((token) => createExtension(token, 'a trailing comma')),
  ].sort((a, b) => a.start - b.start);
}

function replaceExtensions(text: string, extensions: SyntaxExtension[], replacer: (source: string) => string): string {
  let result = '';
  let offset = 0;
  for (const { start, end } of extensions) {
    result += text.slice(offset, start) + replacer(text.slice(start, end));
    offset = end;
  }
  return result + text.slice(offset);
}

/**
 * Describes why `text` is not a JSON object, with the line number. A syntax error takes precedence over comments and
 * trailing commas, because `convertToJson` can remove those.
 */
export function describeJsoncError(text: string): string {
  const extensions = findSyntaxExtensions(text);
  const blankedText = replaceExtensions(text, extensions, (source) => source.replace(/[^\r\n]/g, ' '));
  const [firstExtension] = extensions;
  if (!firstExtension || !parseJsonObject(blankedText)) return describeJsonError(blankedText);
  return `line ${getLineNumber(text, firstExtension.start)}: ${firstExtension.description}`;
}

/**
 * Returns `text` without its comments, its trailing commas and the lines that become blank. Returns undefined unless the
 * result is a JSON object with the same value.
 */
export function convertToJson(text: string): string | undefined {
  const originalValue = parseJsoncObject(text);
  if (!originalValue) return undefined;
  const markedText = replaceExtensions(text, findSyntaxExtensions(text), () => DELETION_MARKER);
  const json = markedText.replace(DELETED_TEXT_PATTERN, '');
  const isEquivalent = parseJsonObject(stripBom(json)) && isDeepStrictEqual(parseJsoncObject(json), originalValue);
  return isEquivalent ? json : undefined;
}
