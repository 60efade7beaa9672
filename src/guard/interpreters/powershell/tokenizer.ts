// Splits PowerShell source into statements, pipelines and words. A bracketed group is one word, and is split when it is
// interpreted.

import { createSyntaxError } from '../../util/guard-error.ts';
import { createLimitError, LIMITS } from '../../util/limits.ts';
import { matchAtIndex } from '../../util/text.ts';

const CLOSING_BRACKETS: Record<string, string> = { '(': ')', '{': '}' };

const matchComment = (text: string, offset: number): string | undefined =>
  matchAtIndex(/<#.*?#>/sy, text, offset)?.[0] ??
  (/^[\s;({]?$/.test(text[offset - 1] ?? '') ? matchAtIndex(/#[^\n]*/y, text, offset)?.[0] : undefined);

/** Returns the end offset of the string, bracketed group, escape sequence or single character at `offset`. */
export function findSyntaxUnitEnd(text: string, offset: number, depth = 0): number {
  if (depth > LIMITS.nesting) throw createLimitError(`it nests more than ${LIMITS.nesting} levels deep`);
  const character = text[offset] ?? '';
  if (character === '`') return offset + 2;
  if (character === '@' && matchAtIndex(/@["'][ \t]*\r?\n/y, text, offset)?.[0]) {
    const terminatorOffset = text.indexOf(`\n${text[offset + 1]}@`, offset);
    if (terminatorOffset < 0) throw createSyntaxError('unterminated here-string');
    return terminatorOffset + 3;
  }
  const isString = character === '"' || character === "'";
  const closingDelimiter = isString ? character : CLOSING_BRACKETS[character];
  if (!closingDelimiter) return offset + 1;
  for (let cursor = offset + 1; cursor < text.length;) {
    if (text[cursor] === closingDelimiter) {
      if (!isString || text[cursor + 1] !== closingDelimiter) return cursor + 1;
      cursor += 2;
    } else if (!isString)
      cursor += matchComment(text, cursor)?.length ?? findSyntaxUnitEnd(text, cursor, depth + 1) - cursor;
    else if (character === '"' && text.startsWith('$(', cursor))
      cursor = findSyntaxUnitEnd(text, cursor + 1, depth + 1);
    else cursor += character === '"' && text[cursor] === '`' ? 2 : 1;
  }
  throw createSyntaxError(`missing ${closingDelimiter}`);
}

function findWordEnd(text: string, startOffset: number): number {
  let offset = findSyntaxUnitEnd(text, startOffset);
  // A word that starts with a quote or a bracket ends at the closing delimiter, unless a member access follows.
  if (/^@?["'({]/.test(text.slice(startOffset, startOffset + 2)) && offset > startOffset + 1 && text[offset] !== '.')
    return offset;
  while (offset < text.length && !/[\s;|,&>})]/.test(text[offset] ?? '')) {
    if (text[offset] === '{' && text[offset - 1] !== '$' && text[offset - 1] !== '@') break;
    if (text[offset] === '(' && /^(if|elseif|while|foreach|for|switch|param)$/i.test(text.slice(startOffset, offset)))
      break;
    offset = findSyntaxUnitEnd(text, offset);
  }
  return offset;
}

/**
 * Parses `text` into statements. A statement is a pipeline of commands, and a command is a list of unexpanded words.
 */
export function parsePowerShellStatements(text: string): string[][][] {
  const statements: string[][][] = [[[]]];
  for (let offset = 0; offset < text.length;) {
    const pipeline = statements.at(-1) ?? [];
    const command = pipeline.at(-1) ?? [];
    const isContinuation =
      text[offset] === '\n' &&
      ((command.length === 0 && pipeline.length > 1) ||
        command.at(-1) === ',' ||
        matchAtIndex(/\s*([{|]|else(if)?\b)/iy, text, offset)?.[0]);
    const skippedText = isContinuation
      ? '\n'
      : (matchAtIndex(/[^\S\n]+|`\r?\n/y, text, offset)?.[0] ?? matchComment(text, offset));
    const operator = skippedText ? undefined : matchAtIndex(/&&|\|\||[;\n|,&]|[\d*]?>>?(&\d)?/y, text, offset)?.[0];
    const word = skippedText ?? operator ?? text.slice(offset, findWordEnd(text, offset));
    offset += word.length;
    if (/^[)}]/.test(word)) throw createSyntaxError(`unexpected ${word[0]}`);
    if (skippedText) continue;
    if (/^(&&|\|\||;|\n)$/.test(word)) statements.push([[]]);
    else if (word === '|') pipeline.push([]);
    else command.push(word);
  }
  return statements.filter(([firstCommand]) => firstCommand?.length);
}
