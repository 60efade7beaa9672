// Extracts credentials from environment variables and secret files. Each extracted value is masked wherever it is
// printed, so a value is extracted only if it is unlikely to occur in unrelated text.

import { isLikelyRandom, MIN_LENGTH_WITHOUT_DIGIT } from './entropy.ts';
import { isPlaceholder, isPublicJwt, PUBLIC_NAME_PATTERN, PUBLIC_VALUE_PATTERN } from './false-positives.ts';
import { DSN_PASSWORD_PATTERN, URL_PASSWORD_PATTERN } from './formats.ts';

export interface Credential {
  value: string;
  /** The name shown in the mask. */
  name: string;
  /** True if `value` is only the password inside a longer value, such as a URL. */
  isEmbedded?: boolean;
}

/** Matches `API_KEY` and `dbPassword`, but not `KEYCLOAK_REALM` or `TOKEN_ISSUER`. */
const SECRET_SUFFIX_PATTERN =
  /(secret|token|pass(w(or)?d|phrase)?|[_-]pwd?|credentials?|key(_?base)?|auth|salt)s?_?\d*$/i;
/** Matches names such as `SECRET_FOR_STAGING`, which count as credentials only if the value looks random. */
const SECRET_SUBSTRING_PATTERN = /secret|token|passw|credential|(\b|_)(key|pat)(\b|_)|api_?key/i;
/** Matches the variables that bundlers embed in client-side code, which makes them public. */
const CLIENT_VARIABLE_PATTERN = /^(VITE|REACT_APP|GATSBY)_/;

const WEAK_PASSWORD_PATTERN =
  /^(my|db|super)?[-_]?(p[a@]ss(w[o0]rd)?|secret|admin|root|test|postgres|mysql)[-_]?\d*!?$/i;
/** Matches a path, a URL, a sentence, or a reference to a value that is stored elsewhere. */
const NON_CREDENTIAL_PATTERN =
  /^(~|\.\.?|[a-z]:)[/\\]|^(\/[\w.-]+){2,}\.\w+$|^\/Users\/|:\/\/|\s|\$[{(]|\{\{|^<|^arn:/i;
const MIN_CREDENTIAL_LENGTH = 8;
const DIGIT_OR_SYMBOL_PATTERN = /[\d!@#%^&*]/;

const isDummyValue = (value: string): boolean => isPlaceholder(value) || WEAK_PASSWORD_PATTERN.test(value);

/** True if `value` mixes letters with a digit or symbol and is neither a slug (`cache-v2`) nor a code (`SHOP24X`). */
function isLikelyPassword(value: string): boolean {
  const isMixed = /[a-z]/i.test(value) && DIGIT_OR_SYMBOL_PATTERN.test(value);
  const isSlug = /^[a-z]+([-_.:][a-z]*\d*)+$/.test(value);
  const isCode = /^[A-Z]+\d+[A-Z]?$/.test(value);
  return value.length >= MIN_CREDENTIAL_LENGTH && isMixed && !isSlug && !isCode;
}

function isCredential(name: string, value: string): boolean {
  const isPublic =
    PUBLIC_NAME_PATTERN.test(name) || CLIENT_VARIABLE_PATTERN.test(name) || PUBLIC_VALUE_PATTERN.test(value);
  if (isPublic || NON_CREDENTIAL_PATTERN.test(value) || isDummyValue(value)) return false;
  if (value.startsWith('eyJ') && isPublicJwt(value, false)) return false;
  return isLikelyRandom(value, 16) || (SECRET_SUFFIX_PATTERN.test(name) && isLikelyPassword(value));
}

/**
 * A fast precheck. Returns false if no word in `text` could contain a value that `isCredential` accepts, as in most
 * file listings.
 */
export function canContainCredential(text: string): boolean {
  for (const [word] of text.matchAll(/\S+/g)) {
    const minLength = DIGIT_OR_SYMBOL_PATTERN.test(word) ? MIN_CREDENTIAL_LENGTH : MIN_LENGTH_WITHOUT_DIGIT;
    if (word.length >= minLength) return true;
  }
  return false;
}

/** Matches `Password=…;` in a connection string and `?api_key=…` in a URL. */
const SECRET_PARAMETER_PATTERN = /[;?&] ?(?:password|pwd|\w*(?:key|token|secret))=([^;&\s]+)/gi;

export function extractVariableCredentials(name: string, value: string): Credential[] {
  if (value.length < MIN_CREDENTIAL_LENGTH) return [];
  const urlMatches = [...value.matchAll(URL_PASSWORD_PATTERN)].filter(([, user, password]) => password !== user);
  const parameterValues = [...value.matchAll(SECRET_PARAMETER_PATTERN)].map((match) => match[1]);
  const embeddedValues = [
    ...urlMatches.map((match) => match[2]),
    ...parameterValues,
    ...(value.match(DSN_PASSWORD_PATTERN) ?? []),
  ];
  const passwords = embeddedValues.filter((embeddedValue = '') => isCredential('password', embeddedValue));
  if (embeddedValues.length > 0)
    return passwords.map((embeddedValue = '') => ({ name, value: embeddedValue, isEmbedded: true }));
  if (!SECRET_SUFFIX_PATTERN.test(name) && !SECRET_SUBSTRING_PATTERN.test(name)) return [];
  // Laravel's `base64:` prefix and the authorization scheme are not always printed with the value.
  const unprefixedValue = value.replace(/^(base64:|Bearer |Basic )/, '');
  return isCredential(name, unprefixedValue) ? [{ name, value: unprefixedValue }] : [];
}

/** Matches `NAME=value`, `name: value` or `"name": "value"`, with a double-quoted, single-quoted or unquoted value. */
const ASSIGNMENT_PATTERN =
  /(?<![\w.-])([\w.-]{1,80})["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s{[](?:(?!,")\S)*))/g;

/** Pairs a file name pattern with the pattern of the unnamed credentials in such a file. */
const UNNAMED_CREDENTIAL_PATTERNS: [fileNamePattern: RegExp, valuePattern: RegExp][] = [
  [/[._]netrc$/, /password\s+(\S+)/g],
  [/\.pgpass$/, /^(?:[^:\n]*:){4}(\S+)/gm],
  // A file that consists of a single token, such as Rails's master.key.
  [/./, /^\s*([\w+/.-]+=*)\s*$/g],
];

const PRIVATE_KEY_BODY_PATTERN = /PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END|$)/gs;
const KEY_LINE_PATTERN = /(?<!\\)[A-Za-z0-9+/]{60,}=*/g;

/** Returns the credentials in `text`. Masks refer to the file by `fileName`. */
export function extractFileCredentials(text: string, fileName: string): Credential[] {
  const namedCredentials = [...text.matchAll(ASSIGNMENT_PATTERN)].flatMap(
    ([, name = '', doubleQuoted, singleQuoted, unquoted]) =>
      extractVariableCredentials(name, doubleQuoted ?? singleQuoted ?? unquoted ?? ''),
  );
  const pattern = UNNAMED_CREDENTIAL_PATTERNS.find(([fileNamePattern]) => fileNamePattern.test(fileName))?.[1];
  const unnamedCredentials = [...(pattern ? text.matchAll(pattern) : [])]
    .filter(([, value = '']) => isCredential('password', value))
    .map(([, value = '']) => ({ name: `the secret in ${fileName}`, value }));
  // Each line of a key is a separate credential, because `tail` prints lines without the header.
  const keyLines = (text.match(PRIVATE_KEY_BODY_PATTERN) ?? []).flatMap((body) => body.match(KEY_LINE_PATTERN) ?? []);
  return [...namedCredentials, ...unnamedCredentials, ...keyLines.map((value) => ({ name: 'a private key', value }))];
}
