// Compares texts by their words, so that a formatter's whitespace, quotes, semicolons and letter case do not count.

import { splitLines } from '../../util/text.ts';

/** With more missing lines than this, reflowed text is not searched. */
const MAX_SEARCHED_LINES = 2000;

/** The number of distinct words that one rename may replace. */
const MAX_RENAMED_WORDS = 2;

const stripPunctuation = (line: string): string => line.replace(/[^\p{L}\p{N}_]+/gu, ' ').trim();

/** Returns each non-empty line as its lower-case words. */
export const normalizeLines = (text: string): string[] =>
  splitLines(text.toLowerCase()).map(stripPunctuation).filter(Boolean);

/** Returns those of the normalized `lines` that `text` contains neither whole nor wrapped across lines. */
export function findMissingLines(text: string, lines: readonly string[]): string[] {
  const presentLines = normalizeLines(text);
  const presentLineSet = new Set(presentLines);
  const missingLines = lines.filter((line) => !presentLineSet.has(line));
  if (missingLines.length > MAX_SEARCHED_LINES) return missingLines;
  const unwrappedText = ` ${presentLines.join(' ')} `;
  return missingLines.filter((line) => !unwrappedText.includes(` ${line} `));
}

const listWords = (text: string): string[] => normalizeLines(text).flatMap((line) => line.split(' '));

/** True if `newText` is `oldText` with one or two words replaced throughout. */
export function isRename(oldText: string, newText: string): boolean {
  const [oldWords, newWords] = [listWords(oldText), listWords(newText)];
  if (oldWords.length !== newWords.length) return false;
  const replacedWords = oldWords.filter((word, index) => word !== newWords[index]);
  return new Set(replacedWords).size <= MAX_RENAMED_WORDS && replacedWords.length < oldWords.length / 2;
}
