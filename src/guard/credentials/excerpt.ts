import { splitLines, truncateText } from '../util/text.ts';
import { isLikelyRandom } from './entropy.ts';
import { SECRET_KEYWORDS, URL_PASSWORD_PATTERN } from './formats.ts';
import type { Secret } from './scanner.ts';

const MAX_EXCERPT_LINES = 80;
const SECRET_ASSIGNMENT_PATTERN = new RegExp(
  `((?:${SECRET_KEYWORDS}|salt|auth|seed|mnemonic|phrase)(?:s|_?base|_?\\d)?["']?[ \\t]*[=:][ \\t]*|\\bpassword +)\\S.*`,
  'gi',
);
const PEM_BLOCK_PATTERN = /(-----BEGIN [A-Z ]+-----)[\s\S]*?(?=-----END|$)/g;
const LONG_WORD_PATTERN = /[\w+-]{12,}/g;

/** Returns `***` if `word` looks random and is not a constant's name, such as `AWS_S3_BUCKET`. */
function maskRandomWord(word: string): string {
  const isConstantName = word.includes('_') && !/[a-z]/.test(word);
  return isLikelyRandom(word, 12) && !isConstantName ? '***' : word;
}

/** Returns the first lines of `text`, with `secrets` and any other possible credential replaced by `***`. */
export function createMaskedExcerpt(text: string, secrets: readonly Secret[]): string[] {
  let maskedText = text.replace(PEM_BLOCK_PATTERN, '$1***');
  for (const { value } of secrets) maskedText = maskedText.replaceAll(value, '***');
  maskedText = maskedText
    .replace(URL_PASSWORD_PATTERN, '://$1:***@$3')
    .replace(SECRET_ASSIGNMENT_PATTERN, '$1***')
    .replace(LONG_WORD_PATTERN, maskRandomWord);
  const maskedLines = splitLines(maskedText);
  const truncationNote =
    maskedLines.length > MAX_EXCERPT_LINES ? [`… and ${maskedLines.length - MAX_EXCERPT_LINES} more lines`] : [];
  return [...maskedLines.slice(0, MAX_EXCERPT_LINES).map((line) => truncateText(line, 200)), ...truncationNote];
}
