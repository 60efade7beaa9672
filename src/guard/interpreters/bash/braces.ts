import { createLimitError, LIMITS } from '../../util/limits.ts';

/** Matches quoted text or a substitution as one token, and each brace or comma as its own token. */
const TOKEN_PATTERN = /\\.|\$'(?:\\.|[^'\\])*'|'[^']*'|"(?:\\.|[^"\\])*"|\$\{[^}]*\}|\$\([^)]*\)|`[^`]*`|[{},]/gs;

const createWordLimitError = () => createLimitError(`its braces expand to more than ${LIMITS.words} words`);

function expandSequence(body: string): string[] | undefined {
  const [, startText = '', endText = '', stepText = '1'] =
    /^(-?\d+)\.\.(-?\d+)(?:\.\.-?(\d+))?$/.exec(body) ?? /^([a-z])\.\.([a-z])(?:\.\.-?(\d+))?$/i.exec(body) ?? [];
  if (!startText) return undefined;
  const isAlphabetic = /[a-z]/i.test(startText);
  const [start = 0, end = 0] = [startText, endText].map((bound) =>
    isAlphabetic ? bound.charCodeAt(0) : Number(bound),
  );
  const step = (Number(stepText) || 1) * (start > end ? -1 : 1);
  const length = Math.floor((end - start) / step) + 1;
  if (!(length <= LIMITS.words)) throw createWordLimitError();
  const width = /^-?0\d/.test(startText) || /^-?0\d/.test(endText) ? Math.max(startText.length, endText.length) : 0;
  return Array.from({ length }, (_, index) => {
    const value = start + index * step;
    if (isAlphabetic) return String.fromCharCode(value);
    return value < 0 ? `-${String(-value).padStart(width - 1, '0')}` : String(value).padStart(width, '0');
  });
}

function findFirstBraceGroup(text: string): { start: number; end: number; alternatives: string[] } | undefined {
  const openGroups: number[][] = [];
  let firstGroup: ReturnType<typeof findFirstBraceGroup>;
  for (const { 0: token, index } of text.matchAll(TOKEN_PATTERN)) {
    if (token === '{') openGroups.push([index]);
    else if (token === ',') openGroups.at(-1)?.push(index);
    const delimiterOffsets = token === '}' ? openGroups.pop() : undefined;
    if (!delimiterOffsets) continue;
    const start = delimiterOffsets[0] ?? 0;
    const parts = delimiterOffsets.map((offset, partIndex) =>
      text.slice(offset + 1, delimiterOffsets[partIndex + 1] ?? index),
    );
    const alternatives = parts.length > 1 ? parts : expandSequence(parts[0] ?? '');
    if (alternatives && (!firstGroup || start < firstGroup.start)) firstGroup = { start, end: index + 1, alternatives };
    if (firstGroup && openGroups.length === 0) break;
  }
  return firstGroup;
}

/** Expands the braces in the source text of `word`. Bash does this before any other expansion. */
export function expandBraces(word: string): string[] {
  const expandedWords: string[] = [];
  const pendingWords = [word];
  let totalLength = 0;
  for (let text = pendingWords.pop(); text !== undefined; text = pendingWords.pop()) {
    const group = findFirstBraceGroup(text);
    if (!group) expandedWords.push(text);
    for (const alternative of group?.alternatives.toReversed() ?? []) {
      totalLength += text.length;
      pendingWords.push(text.slice(0, group?.start) + alternative + text.slice(group?.end));
      if (expandedWords.length + pendingWords.length > LIMITS.words || totalLength > 4 * LIMITS.valueChars)
        throw createWordLimitError();
    }
  }
  return expandedWords;
}
