// Utilities for strings and string-keyed tables.

import { ignoreErrors, isSyntaxError } from './system.ts';

/** Matches a word that needs no shell quoting. */
const SHELL_SAFE_PATTERN = /^[\w@%+=:,./-]+$/;

export const splitWords = (text: string): string[] => text.match(/\S+/g) ?? [];

/** Omits empty lines. */
export const splitLines = (text: string): string[] => text.split(/\r?\n/).filter(Boolean);

export const joinLines = (items: readonly string[]): string => items.map((item) => `${item}\n`).join('');

/** Joins the non-empty `messages` with newlines. Returns undefined if there are none. */
export const joinMessages = (...messages: (string | undefined)[]): string | undefined =>
  messages.filter(Boolean).join('\n') || undefined;

/** Splits `name=value` at the first equals sign. */
export function splitAtEquals(text: string): [name: string, value?: string] {
  const index = text.indexOf('=');
  return index < 0 ? [text] : [text.slice(0, index), text.slice(index + 1)];
}

/** "1 file", "2 files", "2 stashes". */
export function formatCount(count: number, noun: string): string {
  if (count === 1) return `1 ${noun}`;
  return noun.endsWith('sh') ? `${count} ${noun}es` : `${count} ${noun}s`;
}

export const truncateText = (text: string, maxLength: number): string =>
  text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;

/** "a, b and 3 more". */
export function formatList(items: readonly string[], limit = 5): string {
  const omittedCount = items.length - limit;
  return items.slice(0, limit).join(', ') + (omittedCount > 0 ? ` and ${omittedCount} more` : '');
}

/** Quotes `text` as a single shell word. */
export function quoteShellWord(text: string): string {
  if (SHELL_SAFE_PATTERN.test(text)) return text;
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Escapes control and bidirectional characters, which could affect a terminal. */
export function escapeControlCharacters(text: string): string {
  const controlCharacterPattern = /[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu;
  return text.replace(controlCharacterPattern, (char) => {
    if (char === '\n') return '\\n';
    return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

export const decodeUtf8 = (bytes: Buffer): string => stripBom(bytes.toString());

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Parses `text` as a JSON object. Returns undefined for invalid JSON or any other JSON value. */
export function parseJsonObject(text: string | undefined): Record<string, unknown> | undefined {
  if (!text) return undefined;
  const value: unknown = ignoreErrors(isSyntaxError, () => JSON.parse(text));
  return isRecord(value) ? value : undefined;
}

/** Decodes the percent-escapes in `text`. Returns `text` unchanged if one of them is malformed. */
export function decodePercentEscapes(text: string): string {
  const isUriError = (error: unknown) => error instanceof URIError;
  return ignoreErrors(isUriError, () => decodeURIComponent(text)) ?? text;
}

export const stripBom = (text: string): string => text.replace(/^\uFEFF/, '');

/** Looks up an untrusted `key`, such as `constructor` or `__proto__`, without reading the prototype. */
export const getOwnProperty = <T>(table: Readonly<Record<string, T>> | undefined, key: string): T | undefined =>
  table && Object.hasOwn(table, key) ? table[key] : undefined;

/** Expands each space-separated key of `table` into one entry per name. */
export function expandTableKeys<T>(table: Record<string, T>): Record<string, T> {
  const entries: Record<string, T> = Object.create(null);
  for (const [names, value] of Object.entries(table)) {
    for (const name of splitWords(names)) entries[name] = value;
  }
  return entries;
}

/** Runs a sticky or global `regex` from `index`. */
export function matchAtIndex(regex: RegExp, text: string, index: number): RegExpExecArray | null {
  regex.lastIndex = index;
  return regex.exec(text);
}
