// Recognizes false positives: placeholders, sample values, and keys that are public by design.
import { parseJsonObject } from '../util/text.ts';
import { isHumanReadable, splitIdentifier } from './entropy.ts';

/** The last alternatives match the well-known keys of Stripe's docs, Azure's emulators and Hardhat. */
const PLACEHOLDER_PATTERN =
  /example|sample|dummy|fake|placeholder|change.?(me|this)|your[-_]|redacted|replace|insert|insecure|not.?a.?real|xxxx|\*\*\*|\.\.\.|1234567|abc123|abcdefg|_4eC39HqLy|^Eby8vdM02x|^C2y6yDjf5|^0xac0974be/i;

const TEST_WORD_PATTERN = /^(tests?|testing|e2e|mock|demo)$/i;
/** These words also occur in real passwords, such as `DevPass2024`. */
const DEVELOPMENT_WORD_PATTERN = /^(dev|development|local|ci|not|only)$/i;
const MIN_PHRASE_WORDS = 3;
const MIN_SENTENCE_WORDS = 6;

/** True if `value` is a descriptive phrase, such as `e2e-test-secret-do-not-use`. */
function isPlaceholderPhrase(value: string): boolean {
  if (!isHumanReadable(value)) return false;
  const words = splitIdentifier(value).filter((part) => Number.isNaN(Number(part)));
  const hasWord = (pattern: RegExp) => words.some((word) => pattern.test(word));
  if (hasWord(TEST_WORD_PATTERN)) return true;
  if (hasWord(DEVELOPMENT_WORD_PATTERN)) return words.length >= MIN_PHRASE_WORDS;
  return words.length >= MIN_SENTENCE_WORDS && value === value.toLowerCase();
}

/**
 * True if `value` is a dummy value. Real tokens contain repeated characters too, so these count as filler only above
 * 30% of the length.
 */
export const isPlaceholder = (value: string): boolean =>
  PLACEHOLDER_PATTERN.test(value) ||
  isPlaceholderPhrase(value) ||
  value.replace(/(.)\1{5,}/g, '').length < value.length * 0.7;

/**
 * Matches tests, docs, templates and third-party code. In these files, only a vendor's token format distinguishes a
 * real credential from a dummy value.
 */
export const SAMPLE_FILE_PATTERN =
  /(^|[/._-])(?<!com\/|example\/)(phpunit|README|CHANGELOG|tests?|testing|test_?data|specs?|e2e|cypress|fixtures?|mocks?|examples?|samples?|template|demo|docs?|vendor|node_modules)([/._-]|$)|\.(mdx|rst|adoc|dist)$|\/dev\.exs$|[a-z]Tests?[/.]/;

export const PUBLIC_NAME_PATTERN =
  /public|publishable|anon|hash|sha\d|digest|checksum|integrity|fingerprint|SecretsId|(_|\b)(id|name|path|file|url|address)\b|(cache|(?<!encryption_|cosmos_)primary|foreign|sort|idempotency|unique|site|(?<!azure_)storage|(?<!elastic|open|meili)search|sonar_project|gpg|pub)[_-]?(api_?)?key/i;

export const PUBLIC_VALUE_PATTERN =
  /^((process|import\.meta)\.env|pk[_.]|sb_publishable_|phc_|pub[0-9a-f]{32}|sha\d+-|\$2[aby]\$|\$[A-Z_]|\$\w+$|\.|\/[a-z]+\/|[a-z]+\/[\w./-]+\.[a-z]{2,4}$)/;

/**
 * True if the JWT has expired, is an anonymous key, or comes from Supabase's local stack or jwt.io. With `isSample`,
 * also true for any JWT but a service role key.
 */
export function isPublicJwt(value: string, isSample: boolean): boolean {
  const claims = Buffer.from(value.split('.')[1] ?? '', 'base64').toString();
  if (isSample && !claims.includes('service_role')) return true;
  return /"(anon|supabase-demo|John Doe)"/.test(claims) || Number(parseJsonObject(claims)?.exp) * 1000 < Date.now();
}

/**
 * True if the context shows a Google API key to be a public client key (Firebase or an embedded map). The key's format
 * is the same for server keys.
 */
export const isGoogleClientKey = (linePrefix: string, surroundingText: string): boolean =>
  /firebase|maps\.google|geo\.API_KEY/i.test(linePrefix) ||
  (/(\bapiKey|current_key|<string)\W*$/.test(linePrefix) &&
    /firebase|google-?service|authDomain|messagingSenderId/i.test(surroundingText));
