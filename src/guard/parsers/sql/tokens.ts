import { matchAtIndex } from '../../util/text.ts';

export interface SqlToken {
  /**
   * A `word` is uppercased. A `name` is a quoted identifier, a `mark` is punctuation, and a `meta` is a client command
   * such as `\c db`.
   */
  kind: 'word' | 'name' | 'string' | 'number' | 'mark' | 'meta';
  text: string;
  /** The token's source text. */
  rawText: string;
}

/** The dialects differ in how strings and comments are delimited. */
export type SqlDialect = 'postgres' | 'mysql' | 'other';

const SIMPLE_TOKEN_PATTERN =
  /\s+|([\p{L}_\uE000\uE001][\p{L}\d_$\uE000-\uE002]*)|([\d\uE002][\w.]*)|(<>|!=|[<>]=|::|.)/suy;

function findStringEnd(text: string, startOffset: number, quote: string, hasBackslashEscapes: boolean): number {
  for (let offset = startOffset; offset < text.length; offset++) {
    if (text[offset] === '\\' && hasBackslashEscapes) offset++;
    else if (text[offset] === quote && text[++offset] !== quote) return offset;
  }
  return text.length;
}

function findCommentEnd(text: string, startOffset: number, canNest: boolean): number {
  const delimiterPattern = /\/\*|\*\//g;
  delimiterPattern.lastIndex = startOffset + 2;
  for (let depth = 1, delimiter = delimiterPattern.exec(text); delimiter; delimiter = delimiterPattern.exec(text)) {
    if (delimiter[0] === '*/' && --depth === 0) return delimiterPattern.lastIndex;
    if (delimiter[0] === '/*') {
      if (canNest) depth++;
      else delimiterPattern.lastIndex--;
    }
  }
  return text.length;
}

/** Splits SQL into tokens and drops comments. An unterminated string or comment extends to the end of `text`. */
export function tokenizeSql(text: string, dialect: SqlDialect): SqlToken[] {
  const tokens: SqlToken[] = [];
  const isMysql = dialect === 'mysql';
  let offset = 0;
  const consumeToken = (endOffset: number, kind?: SqlToken['kind'], value = text.slice(offset, endOffset)) => {
    if (kind) tokens.push({ kind, text: value, rawText: text.slice(offset, endOffset) });
    offset = endOffset;
  };
  const findLineEnd = () => offset + (matchAtIndex(/[^\r\n]*/y, text, offset)?.[0].length ?? 0);
  while (offset < text.length) {
    const character = text[offset] ?? '';
    const nextTwoCharacters = text.slice(offset, offset + 2);
    const dollarQuoteTag =
      character === '$' && !isMysql ? matchAtIndex(/\$(?:[\p{L}_][\p{L}\d_]*)?\$/uy, text, offset)?.[0] : undefined;
    if (
      (nextTwoCharacters === '--' && (!isMysql || /^\s?$/.test(text[offset + 2] ?? ''))) ||
      (character === '#' && isMysql)
    )
      consumeToken(findLineEnd());
    // MySQL executes the content of `/*! … *\/`.
    else if (nextTwoCharacters === '/*')
      consumeToken(
        isMysql && text[offset + 2] === '!'
          ? offset + (matchAtIndex(/...\d*/y, text, offset)?.[0].length ?? 3)
          : findCommentEnd(text, offset, dialect === 'postgres'),
      );
    else if (dollarQuoteTag) {
      const endOffset = text.indexOf(dollarQuoteTag, offset + dollarQuoteTag.length);
      consumeToken(
        endOffset < 0 ? text.length : endOffset + dollarQuoteTag.length,
        'string',
        text.slice(offset + dollarQuoteTag.length, endOffset < 0 ? undefined : endOffset),
      );
    } else if (/^[eE]'/.test(nextTwoCharacters)) consumeToken(findStringEnd(text, offset + 2, "'", true), 'string', '');
    else if (`'"\``.includes(character) || (character === '[' && dialect === 'other')) {
      const endOffset = findStringEnd(
        text,
        offset + 1,
        character === '[' ? ']' : character,
        isMysql && character !== '`',
      );
      consumeToken(
        endOffset,
        character === "'" ? 'string' : 'name',
        text.slice(offset + 1, endOffset - 1).replaceAll("''", "'"),
      );
    } else if (character === '\\')
      consumeToken(offset + (matchAtIndex(/\\(?:[;\\]|[^\r\n\\]*)/y, text, offset)?.[0].length ?? 1), 'meta');
    else {
      const [matchedText = character, word, number, punctuation] =
        matchAtIndex(SIMPLE_TOKEN_PATTERN, text, offset) ?? [];
      consumeToken(
        offset + matchedText.length,
        word ? 'word' : number ? 'number' : punctuation ? 'mark' : undefined,
        matchedText.toUpperCase(),
      );
    }
  }
  return tokens;
}
