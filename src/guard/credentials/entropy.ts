export function calculateEntropy(text: string): number {
  const counts = new Map<string, number>();
  for (const char of text) counts.set(char, (counts.get(char) ?? 0) + 1);
  return [...counts.values()].reduce((sum, count) => sum - (count / text.length) * Math.log2(count / text.length), 0);
}

export const MIN_LENGTH_WITHOUT_DIGIT = 24;

/**
 * True if `value` has at least `minLength` characters and looks random. Random text alternates between lowercase,
 * uppercase and digits far more often than words and identifiers do.
 */
export function isLikelyRandom(value: string, minLength: number): boolean {
  const wordCharCount = (value.match(/[A-Z]?[a-z]{4,}|[A-Z]{5,}/g) ?? []).join('').length;
  const isMixed = /\d/.test(value) ? /[a-z]/i.test(value) : value.length >= MIN_LENGTH_WITHOUT_DIGIT;
  return (
    value.length >= minLength &&
    isMixed &&
    calculateEntropy(value) >= Math.min(3.2, Math.log2(value.length) - 1) &&
    (wordCharCount < value.length * 0.6 || (value.match(/[a-z]\d+(?=[a-z])/gi)?.length ?? 0) > 3)
  );
}

/** Splits `e2e-jwtSecret_V2` into e2e, jwt, Secret, V and 2. */
const IDENTIFIER_PART_PATTERN = /e2e|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;
const VOWEL_PATTERN = /[aeiouy]/i;
const CONSONANT_RUN_PATTERN = /[^aeiouy]{5}/i;
/** Matches common words that are too short for the vowel heuristic, or have no vowel. */
const SHORT_WORD_PATTERN =
  /^(a|ai|at|be|by|ci|db|do|id|in|is|it|me|my|no|of|on|or|to|jwt|sdk|ssh|ssl|tls|smtp|gcp|cfg|ctx|pwd)$/i;

export const splitIdentifier = (value: string): string[] => value.match(IDENTIFIER_PART_PATTERN) ?? [];

function isWord(part: string): boolean {
  if (SHORT_WORD_PATTERN.test(part)) return true;
  return part.length >= 3 && VOWEL_PATTERN.test(part) && !CONSONANT_RUN_PATTERN.test(part);
}

/** True if `value` consists mostly of pronounceable words, with at most two short numbers. */
export function isHumanReadable(value: string): boolean {
  const parts = splitIdentifier(value);
  const isNumber = (part: string) => Number.isInteger(Number(part));
  const numbers = parts.filter(isNumber);
  const nonWords = parts.filter((part) => !isNumber(part) && !isWord(part));
  const isWithinLimit = (selectedParts: string[], maxLength: number) =>
    selectedParts.length <= 2 && selectedParts.join('').length <= maxLength;
  return isWithinLimit(numbers, 6) && isWithinLimit(nonWords, value.length / 8);
}
