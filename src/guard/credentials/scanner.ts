import { getBaseName } from '../util/paths.ts';
import { calculateEntropy, isHumanReadable, isLikelyRandom } from './entropy.ts';
import {
  isGoogleClientKey,
  isPlaceholder,
  isPublicJwt,
  PUBLIC_NAME_PATTERN,
  PUBLIC_VALUE_PATTERN,
  SAMPLE_FILE_PATTERN,
} from './false-positives.ts';
import {
  DSN_PASSWORD_PATTERN,
  getTokenLabel,
  PREFIXED_CREDENTIAL_PATTERN,
  SECRET_KEYWORDS,
  URL_PASSWORD_PATTERN,
  VENDOR_TOKEN_PATTERN,
} from './formats.ts';
import { findInlineTests } from './inline-tests.ts';
import { isSecretFile } from './secret-files.ts';

export interface Secret {
  kind: string;
  /** A single-line substring that uniquely identifies the secret. */
  value: string;
  offset: number;
  /** For a private key, a fragment of each line. */
  fragments?: string[];
}

/** Matches a comment that marks the secret on its line as a known fixture. */
const ALLOW_COMMENT_PATTERN = /haltline:\s?allow|gitleaks:allow|pragma: allowlist secret/;

const GENERATED_FILE_PATTERN = /(lock\.(json|yaml)|\.lockb?|go\.sum|\.min\.(js|css)|\.map|\.svg|\.snap)$/;
const SOURCE_FILE_PATTERN = /\.([cm]?[jt]sx?|py|rb|php|go|rs|java|kt|cs|exs?|swift|c|cpp)$/;
const WEAK_PASSWORD_PATTERN =
  /^(my|db|the|super)?[-_]?(pass(w[o0]rd)?|pwd?|secret|user|admin|root|test|postgres|mysql|guest|dev|local|token)\d{0,3}$|[$<{%[]/i;
/** Matches a PEM private key, in plain text or base64-encoded as in a Kubernetes secret. */
const PRIVATE_KEY_PATTERN =
  /-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-(?!---)){0,8000})|LS0tLS1CRUdJT[\w+/]{100,}/g;
/**
 * Matches `name = value` and its variants: with a type annotation, as a default value, as a second argument, or in XML.
 */
const ASSIGNMENT_PATTERN = new RegExp(
  String.raw`(?:${SECRET_KEYWORDS})\w{0,30}(?:["'\]]{0,2}(?:: ?str\w*)?[ \t]*(?::=|=>|[:=>]|\|\||\?\?)|["'](?:,(?: default=)?| value=))[ \t]*(?:base64:)?(?=(["'\x60])(?:base64:)?([\w+/=.!@#$%^&*()?~-]{8,300})\1|([\w+/=.!@#$%^&*()~-]{8,300}))`,
  'gi',
);
/** Pairs a file name pattern with the pattern of the credentials in such a file that have no name or prefix. */
const UNNAMED_CREDENTIAL_PATTERNS: [RegExp, RegExp][] = [
  [/(master|credentials\/\w+)\.key$/, /^\+?([0-9a-f]{32})\s*$/gm],
  [/[._]netrc$/, /password\s+(\S{8,})/g],
  [/\.pgpass$/, /^(?:[^:\n]*:){4}(\S{8,})/gm],
];

/** True if `token`, found at `offset` in `text`, is public by design or is a test key in a sample file. */
function isPublicToken(token: string, text: string, offset: number, file: string, isSample: boolean): boolean {
  if (token.startsWith('eyJ')) return isPublicJwt(token, isSample);
  if (token.startsWith('AIza')) {
    const linePrefix = text.slice(Math.max(offset - 80, 0), offset).replace(/.*\n/s, '');
    return isGoogleClientKey(linePrefix, file + text.slice(Math.max(offset - 400, 0), offset + 400));
  }
  return isSample && token.includes('k_test_');
}

function* scanVendorTokens(text: string, file: string, isSample: boolean): Generator<Secret> {
  for (const { 0: value, index } of text.matchAll(VENDOR_TOKEN_PATTERN)) {
    if (isPublicToken(value, text, index, file, isSample)) continue;
    const isRandom = calculateEntropy(value) > 3 && /\d|[a-z][A-Z]|^A/.test(value);
    if (isRandom) yield { kind: getTokenLabel(value), value, offset: index };
  }
}

const BASE64_LINE_PATTERN = /[A-Za-z0-9+/]{40}/;
/** Matches the PEM and PGP header fields that may precede the key data, and escaped line breaks. */
const KEY_METADATA_PATTERN = /\b(Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|\\[nr]/g;
const WORD_PATTERN = /[a-z]{2,}/gi;
/** Code that assembles a key has a few words, such as `echo`, between its lines. */
const MAX_WORDS_BEFORE_KEY = 3;

/** True if `body`, the text after a PEM header, starts with key data and not with prose. */
function startsWithKey(body: string): boolean {
  const base64Match = BASE64_LINE_PATTERN.exec(body);
  if (!base64Match || !/[A-Z]/.test(base64Match[0]) || isHumanReadable(base64Match[0])) return false;
  const preamble = body.slice(0, base64Match.index).replace(KEY_METADATA_PATTERN, ' ');
  return (preamble.match(WORD_PATTERN)?.length ?? 0) <= MAX_WORDS_BEFORE_KEY;
}

function* scanPrivateKeys(text: string): Generator<Secret> {
  for (const { 0: matchedText, 1: body, index } of text.matchAll(PRIVATE_KEY_PATTERN)) {
    if (body === undefined && !Buffer.from(matchedText.slice(0, 60), 'base64').includes('PRIVATE')) continue;
    if (body !== undefined && !startsWithKey(body)) continue;
    // The last characters of each line are the same in a patch and in JSON. The value is taken from late in the key, because a key starts
    // with its format and public part.
    const fragments = (body ?? matchedText).match(/(?<=[A-Za-z0-9+/]{8})[A-Za-z0-9+/=]{40}(?![A-Za-z0-9+/=])/g) ?? [];
    const value = fragments[Math.floor(fragments.length * 0.7)];
    if (value && !/[A-Za-z]+\(|[{}]/.test(matchedText.slice(0, matchedText.indexOf(value))))
      yield { kind: 'a private key', value, offset: index, fragments };
  }
}

/** Matches an identifier or member expression, such as `apiKeyV2` or `this.env.API_KEY!`, in a plan or template. */
const REFERENCE_PATTERN = /^[A-Za-z_$][\w$]*([?!]?\.[A-Za-z_$][\w$]*)*[!)]*$/;

/** A short random value is sometimes pronounceable, but contains no separator or secret keyword. */
const IDENTIFIER_HINT_PATTERN = new RegExp(`[._]|${SECRET_KEYWORDS}`, 'i');

function isReference(value: string): boolean {
  return REFERENCE_PATTERN.test(value) && IDENTIFIER_HINT_PATTERN.test(value) && isHumanReadable(value);
}

function* scanAssignments(text: string, file: string): Generator<Secret> {
  const isInSecretFile = isSecretFile(file);
  for (const { 0: matchedText, 2: quotedValue, 3: unquotedValue = '', index } of text.matchAll(ASSIGNMENT_PATTERN)) {
    const value = quotedValue ?? unquotedValue;
    // The match starts at the keyword, which may be in the middle of the name.
    const namePrefix = /[\w.-]*$/.exec(text.slice(Math.max(index - 40, 0), index))?.[0] ?? '';
    const name = namePrefix + /^\w+/.exec(matchedText)?.[0];
    const isExpression = !quotedValue && SOURCE_FILE_PATTERN.test(file);
    // The name `key` alone often denotes a map key, so it counts only in a secret file.
    const isMapKey = /^keys?$/i.test(name) && !isInSecretFile;
    if (isExpression || isMapKey || PUBLIC_NAME_PATTERN.test(name)) continue;
    // `scanVendorTokens` handles vendor formats. Django keys contain parentheses, but a short value with one is a
    // function call.
    if (value.search(VENDOR_TOKEN_PATTERN) >= 0 || (value.length < 48 && value.includes('('))) continue;
    if (!quotedValue && !isInSecretFile && isReference(value)) continue;
    const isPassword =
      isInSecretFile &&
      /\d/.test(value) &&
      /[a-z]/.test(value) &&
      /[A-Z!@#%^&*]|^[a-z\d]*\d[a-z][a-z\d]*$/.test(value) &&
      !WEAK_PASSWORD_PATTERN.test(value);
    if (!PUBLIC_VALUE_PATTERN.test(value) && (isPassword || isLikelyRandom(value, isInSecretFile ? 12 : 16)))
      yield { kind: `a secret value for ${name}`, value, offset: index };
  }
}

/** Matches a vendor token's prefix. `scanVendorTokens` has already reported the real tokens. */
const TOKEN_PREFIX_PATTERN = /^(gh[pousr]_|github_pat_|glpat-|npm_|hf_|sk-|xox\w-)/;

/** True if `password`, from a URL for `host`, is likely to be real. Local hosts and sample files need a random one. */
function isRealUrlPassword(password: string, host: string, isSample: boolean): boolean {
  const isLocal = !host.includes('.') || /^(127\.|0\.0\.0\.0|host\.docker)/.test(host);
  if (isLocal) return !isSample && isLikelyRandom(password, 16);
  if (isSample) return isLikelyRandom(password, 12);
  const isVariableName = /^[A-Z_]+$/.test(password);
  return password.length >= 6 && /[^a-z_-]/.test(password) && !isVariableName;
}

function* scanUrlPasswords(text: string, isSample: boolean): Generator<Secret> {
  for (const { 1: user, 2: value = '', 3: host = '', index } of text.matchAll(URL_PASSWORD_PATTERN)) {
    if (TOKEN_PREFIX_PATTERN.test(value) && !isLikelyRandom(value, 24)) continue;
    if (value === user || WEAK_PASSWORD_PATTERN.test(value)) continue;
    if (isRealUrlPassword(value, host, isSample)) yield { kind: 'a URL with a password', value, offset: index };
  }
}

function* scanUnnamedCredentials(text: string, file: string): Generator<Secret> {
  const kind = 'a key or password';
  const valuePattern = UNNAMED_CREDENTIAL_PATTERNS.find(([fileNamePattern]) => fileNamePattern.test(file))?.[1];
  if (valuePattern) {
    for (const { 1: value = '', index } of text.matchAll(valuePattern)) yield { kind, value, offset: index };
  }
  for (const { 2: value = '', index } of text.matchAll(PREFIXED_CREDENTIAL_PATTERN)) {
    if (isLikelyRandom(value, 10) && value.search(VENDOR_TOKEN_PATTERN) < 0) yield { kind, value, offset: index };
  }
}

function* scanCandidates(text: string, file: string, isSample: boolean): Generator<Secret> {
  yield* scanVendorTokens(text, file, isSample);
  yield* scanUrlPasswords(text, isSample);
  if (isSample) return;
  for (const { 0: value, index } of text.matchAll(DSN_PASSWORD_PATTERN)) {
    if (isLikelyRandom(value, 12)) yield { kind: 'a connection string with a password', value, offset: index };
  }
  yield* scanPrivateKeys(text);
  if (GENERATED_FILE_PATTERN.test(getBaseName(file))) return;
  yield* scanUnnamedCredentials(text, file);
  yield* scanAssignments(text, file);
}

/** Scans `text`, and applies the rules for sample files to its inline tests. */
function* scanWithInlineTests(text: string, file: string): Generator<Secret> {
  const isSample = SAMPLE_FILE_PATTERN.test(file);
  const testRanges = isSample ? [] : findInlineTests(text);
  for (const secret of scanCandidates(text, file, isSample)) {
    const isInTest = testRanges.some(({ start, end }) => secret.offset >= start && secret.offset < end);
    if (!isInTest) yield secret;
  }
  for (const { start, end } of testRanges) {
    for (const secret of scanCandidates(text.slice(start, end), file, true)) {
      yield { ...secret, offset: start + secret.offset };
    }
  }
}

/** Yields the secrets in `text`, which is a file's content or patch. `file` is the repository-relative path. */
export function* scanSecrets(text: string, file: string): Generator<Secret> {
  const seenKeys = new Set<string>();
  for (const secret of scanWithInlineTests(text, file)) {
    const lineStart = text.lastIndexOf('\n', secret.offset) + 1;
    const lineEnd = text.indexOf('\n', secret.offset);
    if (seenKeys.has(lineStart + secret.value) || isPlaceholder(secret.value)) continue;
    seenKeys.add(lineStart + secret.value);
    if (!ALLOW_COMMENT_PATTERN.test(text.slice(lineStart, lineEnd < 0 ? undefined : lineEnd))) yield secret;
  }
}
