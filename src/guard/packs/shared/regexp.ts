import { isKnown } from '../../util/placeholders.ts';

/** Compiles a POSIX regular expression. Returns undefined if `pattern` is unknown, invalid or has a `[:class:]`. */
export function compilePosixRegExp(
  pattern: string,
  isExtended: boolean,
  ignoreCase = false,
  flags = '',
): RegExp | undefined {
  if (!isKnown(pattern) || pattern.includes('[:')) return undefined;
  // In a basic regular expression, these characters are operators only if they are escaped.
  const toggleEscape = (token: string) => (token.length > 1 ? token.slice(1) : `\\${token}`);
  const source = isExtended ? pattern : pattern.replace(/\\?[(){}|+?]/g, toggleEscape);
  try {
    return new RegExp(source, flags + (ignoreCase ? 'i' : ''));
  } catch {
    return undefined;
  }
}
