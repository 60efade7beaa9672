// Matches text against shell globs and .gitignore patterns.

import { UNKNOWN_NUMBER } from './placeholders.ts';
import { ignoreErrors, isSyntaxError } from './system.ts';

const POSIX_CLASSES: Record<string, string> = {
  alpha: 'a-zA-Z',
  digit: '0-9',
  alnum: 'a-zA-Z0-9',
  upper: 'A-Z',
  lower: 'a-z',
  space: '\\s',
};

/** An escape, a group such as `@(a|b)`, stars, `[a-z]`, or else one character. */
const TOKEN_PATTERN = /\\.|[?*+@!]\([^()]*\)|\*+|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|./gs;
const WILDCARD_PATTERN = /[*?]|\[.+\]|[+@!]\(/;
const ESCAPE_PATTERN = /\\./gs;
const GLOB_METACHARACTER_PATTERN = /[\\*?[\](){}]/g;
/** One item of a bracket expression: a class such as `[:digit:]`, or a character with an optional range end. */
const BRACKET_ITEM_PATTERN = /\[:(\w+):\]|(\\.|[^\\])(?:-(?!\[:)(\\.|[^\\]))?/gs;
/** Captures the text before, inside and after the first `{a,b}`. */
const BRACES_PATTERN = /^(.*?)(?<!\\)\{([^{}]*,[^{}]*)\}(.*)$/s;
/** The suffix of `dist/` or `dist/**`, both of which are equivalent to `dist`. */
const DIRECTORY_SUFFIX_PATTERN = /(\/\*\*)?\/?$/;
const ROOT_PREFIX_PATTERN = /^\.?\//;

export function escapeWildcards(text: string): string {
  return text.replace(GLOB_METACHARACTER_PATTERN, '\\$&');
}

export function hasWildcard(pattern: string): boolean {
  // An escaped character is a literal.
  return WILDCARD_PATTERN.test(pattern.replace(ESCAPE_PATTERN, '_'));
}

/** `start` and `end` are single characters, each optionally escaped with a backslash. */
function translateBracketItem(_item: string, className?: string, start = '', end?: string): string {
  if (className) return POSIX_CLASSES[className] ?? '';
  const firstChar = start.slice(-1);
  if (end === undefined) return RegExp.escape(firstChar);
  const lastChar = end.slice(-1);
  // A reversed range matches nothing in a glob, but is a syntax error in a regex.
  return firstChar > lastChar ? '' : `${RegExp.escape(firstChar)}-${RegExp.escape(lastChar)}`;
}

/** Translates a bracket expression such as `[!a-z]` to regex source. */
function translateBracket(token: string): string {
  if (token === '[]') return '\\[\\]';
  const isNegated = token[1] === '!' || token[1] === '^';
  const items = token.slice(isNegated ? 2 : 1, -1).replace(BRACKET_ITEM_PATTERN, translateBracketItem);
  return isNegated ? `[^${items}]` : `[${items}]`;
}

/** Translates an extglob group such as `@(a|b)` or `!(a)` to regex source. */
function translateExtglob(token: string): string {
  const [operator] = token;
  const alternatives = token.slice(2, -1).split('|').map(globToRegexSource);
  const group = `(?:${alternatives.join('|')})`;
  if (operator === '!') return `(?!${group}$).*`;
  // `?`, `*` and `+` have the same meaning as regex quantifiers.
  return operator === '@' ? group : group + operator;
}

function translateToken(token: string): string {
  if (token === UNKNOWN_NUMBER) return '\\d.*';
  if (token === '?') return '.';
  if (token === '*' || token.startsWith('**')) return '.*';
  if (token.length === 1) return RegExp.escape(token);
  if (token[0] === '\\') return RegExp.escape(token.slice(1));
  return token[0] === '[' ? translateBracket(token) : translateExtglob(token);
}

/** Translates the shell glob `pattern` to regex source. */
export function globToRegexSource(pattern: string): string {
  return pattern.replace(TOKEN_PATTERN, translateToken);
}

const regexCache = new Map<string, RegExp>();

/** True if all of `text` matches the shell glob `pattern`, in which `*` also matches `/`. */
export function matchesGlob(pattern: string, text: string, ignoreCase = false): boolean {
  const key = `${ignoreCase}${pattern}`;
  let regex = regexCache.get(key);
  if (!regex) {
    regex = ignoreErrors(
      isSyntaxError,
      () => new RegExp(`^(?:${globToRegexSource(pattern)})$`, ignoreCase ? 'si' : 's'),
    );
    // The shell treats a malformed bracket expression as a literal.
    if (!regex) return pattern === text;
    regexCache.set(key, regex);
  }
  return regex.test(text);
}

/** True if `patternSegments` match a prefix of `pathSegments`. */
function matchesPathPrefix(patternSegments: string[], pathSegments: string[]): boolean {
  const matchesFrom = (patternIndex: number, pathIndex: number): boolean => {
    if (patternIndex === patternSegments.length) return true;
    if (pathIndex === pathSegments.length) return false;
    // `**` either ends here or consumes one more directory.
    if (patternSegments[patternIndex] === '**') {
      return matchesFrom(patternIndex + 1, pathIndex) || matchesFrom(patternIndex, pathIndex + 1);
    }
    if (!matchesGlob(patternSegments[patternIndex] ?? '', pathSegments[pathIndex] ?? '')) return false;
    return matchesFrom(patternIndex + 1, pathIndex + 1);
  };
  return matchesFrom(0, 0);
}

/** True if the relative `path` or one of its ancestors matches `pattern`, which has .gitignore syntax plus `{a,b}`. */
export function matchesIgnorePattern(pattern: string, path: string): boolean {
  const [, prefix, alternatives, suffix] = BRACES_PATTERN.exec(pattern) ?? [];
  if (alternatives) {
    return alternatives.split(',').some((alternative) => matchesIgnorePattern(prefix + alternative + suffix, path));
  }
  // An accented letter is usually typed as one code point (NFC), but is often two in a macOS file name (NFD).
  const trimmedPattern = pattern.normalize().replace(DIRECTORY_SUFFIX_PATTERN, '');
  // A pattern without a slash matches at any depth.
  const rootedPattern = trimmedPattern.includes('/')
    ? trimmedPattern.replace(ROOT_PREFIX_PATTERN, '')
    : `**/${trimmedPattern}`;
  return matchesPathPrefix(rootedPattern.split('/'), path.normalize().split('/'));
}
