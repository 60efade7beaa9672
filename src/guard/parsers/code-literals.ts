import { UNKNOWN } from '../util/placeholders.ts';

export type Language = 'python' | 'node' | 'ruby' | 'php';

const SINGLE_LINE_STRING_SOURCE = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const MULTILINE_STRING_SOURCE = SINGLE_LINE_STRING_SOURCE.replaceAll(String.raw`\n]`, ']');

/** The regex sources for each language's comments and string literals. */
const SYNTAX_BY_LANGUAGE: Record<Language, [commentSource: string, stringSource: string]> = {
  python: ['#[^\\n]*', `(?:\\b[fFrRbB]{1,2})?(?:""".*?"""|'''.*?'''|${SINGLE_LINE_STRING_SOURCE})`],
  node: [String.raw`(?<![\\:])//[^\n]*|/\*.*?\*/`, `${SINGLE_LINE_STRING_SOURCE}|\`(?:\\\\.|[^\`\\\\])*\``],
  ruby: ['#[^\\n]*', MULTILINE_STRING_SOURCE],
  php: [String.raw`(?://|#)[^\n]*|/\*.*?\*/`, MULTILINE_STRING_SOURCE],
};

/** Captures the prefix, the opening quote and the body of a string literal. */
const STRING_PARTS_PATTERN = /^(\w*)("""|'''|.)(.*)\2$/s;
const F_STRING_PLACEHOLDER_PATTERN = /\{[^}]*\}/g;
const TEMPLATE_PLACEHOLDER_PATTERN = /[$#]\{[^}]*\}/g;
const MAX_ARGUMENT_CHARS = 600;

export interface MaskedCode {
  /** The code with comments removed and each string literal replaced by a placeholder such as `§0§`. */
  code: string;
  strings: string[];
  /** Returns the string for an `expression` that is a single placeholder, or else undefined. */
  getLiteral(expression: string): string | undefined;
}

/** Returns the value of `stringLiteral`, with UNKNOWN in place of each interpolated expression. */
function decodeStringLiteral(stringLiteral: string, language: Language): string {
  const [, prefix = '', quoteCharacter = '', body = ''] = STRING_PARTS_PATTERN.exec(stringLiteral) ?? [];
  const isTemplate = quoteCharacter === '`' || (language === 'ruby' && quoteCharacter === '"');
  let value = body;
  if (/f/i.test(prefix)) value = body.replace(F_STRING_PLACEHOLDER_PATTERN, UNKNOWN);
  else if (isTemplate) value = body.replace(TEMPLATE_PLACEHOLDER_PATTERN, UNKNOWN);
  const isRawString = /r/i.test(prefix);
  if (isRawString) return value;
  return value.replace(/\\(.)/gs, (_, character: string) => (character === 'n' ? '\n' : character));
}

export function maskLiterals(text: string, language: Language): MaskedCode {
  const strings: string[] = [];
  const [commentSource, stringSource] = SYNTAX_BY_LANGUAGE[language];
  const tokenPattern = new RegExp(`${commentSource}|(${stringSource})`, 'gs');
  const code = text.replaceAll('§', ' ').replace(tokenPattern, (_, stringLiteral?: string) => {
    if (!stringLiteral) return ' ';
    strings.push(decodeStringLiteral(stringLiteral, language));
    return `§${strings.length - 1}§`;
  });
  return { code, strings, getLiteral: (expression) => strings[Number(/^\s*§(\d+)§\s*$/.exec(expression)?.[1])] };
}

/** Returns the arguments of the call whose opening parenthesis, or first argument, starts at `offset`. */
export function parseCallArguments(code: string, offset: number): string[] {
  const args = [''];
  let depth = 0;
  const text = code.slice(offset, offset + MAX_ARGUMENT_CHARS);
  const hasNoParentheses = !/^\s*\(/.test(text);
  for (const character of hasNoParentheses ? text : text.replace('(', '')) {
    depth += Number('([{'.includes(character)) - Number(')]}'.includes(character));
    if (depth < 0 || (hasNoParentheses && /[\n;]/.test(character))) break;
    if (character === ',' && depth === 0) args.push('');
    else args[args.length - 1] += character;
  }
  return args.map((arg) => arg.trim());
}
