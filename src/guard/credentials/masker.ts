// Replaces each credential in a text with a mask, in linear time. A false positive breaks the agent's edits, so only
// known values and vendor formats are matched, never an arbitrary name that precedes a value.

import { decodePercentEscapes } from '../util/text.ts';
import { calculateEntropy, isLikelyRandom } from './entropy.ts';
import type { Credential } from './extraction.ts';
import { isGoogleClientKey, isPlaceholder, isPublicJwt } from './false-positives.ts';
import { getTokenLabel, URL_PASSWORD_PATTERN, VENDOR_TOKEN_PATTERN } from './formats.ts';

/** A credential and its offset in a text. */
export interface CredentialMatch extends Credential {
  offset: number;
}

export const MASK_PREFIX = '[haltline hid ';

/** Returns the label inside a mask. It contains no quote or backslash, so masked JSON remains valid. */
export const formatMaskLabel = ({ name, isEmbedded }: Credential): string =>
  (isEmbedded ? `the password in ${name}` : name).replace(/[^\w ./-]/g, '_');

/** Returns `value` verbatim, JSON-escaped, URL-encoded and URL-decoded. */
const listEncodings = (value: string): Set<string> =>
  new Set([
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(Buffer.from(value).toString()),
    decodePercentEscapes(value),
  ]);

function* findKnownValues(text: string, knownCredentials: readonly Credential[]): Generator<CredentialMatch> {
  for (const credential of knownCredentials) {
    for (const value of listEncodings(credential.value)) {
      for (let offset = text.indexOf(value); offset >= 0; offset = text.indexOf(value, offset + value.length)) {
        yield { ...credential, value, offset };
      }
    }
  }
}

/**
 * Matches JSON escapes such as `\n`, ANSI color codes and percent-encoded separators. Each ends in a word character,
 * which hides the word boundary at the start of a token.
 */
// biome-ignore lint/suspicious/noControlCharactersInRegex: ANSI color codes start with ESC
const ESCAPE_SEQUENCE_PATTERN = /\\[nrt]|(?:\x1b|\\u001b)\[[\d;]{0,20}[mK]|%3[AD]|%20/g;
/** The access key ID in a signed URL is not secret, and masking it would break the URL. */
const SIGNED_URL_PARAMETER_PATTERN = /(Credential|AWSAccessKeyId)=$/;
const ALLOW_COMMENT_PATTERN = /^.*(haltline:\s?allow|gitleaks:allow|pragma: allowlist secret)/;
const CONTEXT_LENGTH = 400;

function isRealToken(value: string, text: string, offset: number): boolean {
  const textBefore = text.slice(Math.max(offset - CONTEXT_LENGTH, 0), offset);
  const textAfter = text.slice(offset + value.length, offset + value.length + CONTEXT_LENGTH);
  if (isPlaceholder(value) || ALLOW_COMMENT_PATTERN.test(textAfter)) return false;
  if (/^A[KS]IA/.test(value)) return calculateEntropy(value) > 3 && !SIGNED_URL_PARAMETER_PATTERN.test(textBefore);
  if (value.startsWith('AIza'))
    return !isGoogleClientKey(textBefore.slice(textBefore.lastIndexOf('\n') + 1), textBefore + textAfter);
  // Most JWTs are session tokens that the next call needs, so only Supabase's service role key is masked.
  if (value.startsWith('eyJ')) {
    return Buffer.from(value.split('.')[1] ?? '', 'base64').includes('service_role') && !isPublicJwt(value, false);
  }
  return isLikelyRandom(value, 16);
}

/** Matches words that are too long to search, because some vendor patterns would rescan them repeatedly. */
const LONG_WORD_PATTERN = /(?<![\w-])[\w-]{2000,}/g;

const replaceWithSpaces = (text: string): string => ' '.repeat(text.length);

function* findVendorTokens(text: string): Generator<CredentialMatch> {
  const searchableText = text
    .replace(ESCAPE_SEQUENCE_PATTERN, replaceWithSpaces)
    .replace(LONG_WORD_PATTERN, replaceWithSpaces);
  for (const { 0: value, index: offset } of searchableText.matchAll(VENDOR_TOKEN_PATTERN)) {
    if (isRealToken(value, text, offset)) yield { name: getTokenLabel(value), value, offset };
  }
}

/** Patterns for keys without a prefix, which are recognized by their length and the vendor's field name. */
const KEY_FIELD_PATTERNS: Record<string, RegExp> = {
  'an AWS secret key': /(secret_?access_?key\W{1,8})([A-Za-z0-9+/]{40})(?![\w+/])/gi,
  'an Azure key': /(AccountKey=|SharedAccessKey=)([A-Za-z0-9+/]{86}==|[A-Za-z0-9+/]{43}=)/g,
};

function* findKeysInFields(text: string): Generator<CredentialMatch> {
  for (const [name, pattern] of Object.entries(KEY_FIELD_PATTERNS)) {
    for (const { 1: field = '', 2: value = '', index } of text.matchAll(pattern)) {
      const offset = index + field.length;
      if (isRealToken(value, text, offset)) yield { name, value, offset };
    }
  }
}

function* findUrlPasswords(text: string): Generator<CredentialMatch> {
  for (const { 1: user = '', 2: value = '', 3: host = '', index } of text.matchAll(URL_PASSWORD_PATTERN)) {
    const isRemote = host.includes('.') && !/^(127\.|0\.0\.0\.0|host\.docker)|\bexample\b/.test(host);
    const isReal = isRemote && isLikelyRandom(value, 12) && !isPlaceholder(value) && !/[${<(]/.test(value);
    if (isReal) yield { name: 'a URL', isEmbedded: true, value, offset: index + `://${user}:`.length };
  }
}

/** Matches a PEM header, the body up to the next run of five dashes, and the start of the footer if present. */
const PRIVATE_KEY_PATTERN =
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)((?:[^-]|-(?!----)){0,13000})(-----END)?/g;
/** Matches a base64 word. A word followed by a dot or colon is excluded: it is a path, such as grep's line prefix. */
const BASE64_WORD_PATTERN = /(?:(?<=\\[nr])|(?<![\w+/\\]))[A-Za-z0-9+/]{16,}=*(?![\w+/=.:-])/g;
const MIN_KEY_LINE_LENGTH = 60;
/** Allows for the two header lines that precede the body of an encrypted key. */
const MAX_FIRST_LINE_OFFSET = 300;
/** Matches a base64-encoded PEM file, as in a Kubernetes secret. */
const ENCODED_KEY_PATTERN = /LS0tLS1CRUdJT[A-Za-z0-9+/]{100,}=*/g;

/** Yields one match per line of a private key, so that masking preserves line numbers. */
function* findPrivateKeyLines(text: string): Generator<CredentialMatch> {
  const name = 'a private key';
  for (const { 1: header = '', 2: body = '', 3: footer, index } of text.matchAll(PRIVATE_KEY_PATTERN)) {
    const base64Words = [...body.matchAll(BASE64_WORD_PATTERN)];
    const firstLine = base64Words.find(([word]) => word.length >= MIN_KEY_LINE_LENGTH);
    if (!firstLine || firstLine.index > MAX_FIRST_LINE_OFFSET || isPlaceholder(firstLine[0].replace(/A{6,}/g, '')))
      continue;
    for (const { 0: value, index: offset } of base64Words) {
      const isKeyLine = value.length >= MIN_KEY_LINE_LENGTH || (footer && offset > firstLine.index);
      if (isKeyLine) yield { name, value, offset: index + header.length + offset };
    }
  }
  for (const { 0: value, index: offset } of text.matchAll(ENCODED_KEY_PATTERN)) {
    if (Buffer.from(value.slice(0, 60), 'base64').includes('PRIVATE')) yield { name, value, offset };
  }
}

/** The shortest supported format, an AWS access key, has 20 characters. */
const MIN_TOKEN_PATTERN = /\S{20}/;

function findByFormat(text: string): CredentialMatch[] {
  if (!MIN_TOKEN_PATTERN.test(text)) return [];
  return [
    ...findVendorTokens(text),
    ...findKeysInFields(text),
    ...findUrlPasswords(text),
    ...findPrivateKeyLines(text),
  ];
}

/**
 * Returns the credentials in `text`, sorted by offset. At the same offset the longer match wins, and on a tie the known
 * credential, because it has a name.
 */
export function findCredentials(text: string, knownCredentials: readonly Credential[]): CredentialMatch[] {
  const matches = [...findKnownValues(text, knownCredentials), ...findByFormat(text)];
  let end = 0;
  return matches
    .sort((left, right) => left.offset - right.offset || right.value.length - left.value.length)
    .filter(({ offset, value }) => {
      const isUncovered = offset + value.length > end;
      if (isUncovered) end = offset + value.length;
      return isUncovered;
    });
}

export function applyMasks(text: string, matches: readonly CredentialMatch[]): string {
  let maskedText = '';
  let end = 0;
  for (const match of matches) {
    maskedText += `${text.slice(end, match.offset)}${MASK_PREFIX}${formatMaskLabel(match)}]`;
    end = match.offset + match.value.length;
  }
  return maskedText + text.slice(end);
}
