import {
  DSN_PASSWORD_PATTERN,
  PREFIXED_CREDENTIAL_PATTERN,
  SECRET_KEYWORDS,
  URL_PASSWORD_PATTERN,
  VENDOR_TOKEN_PATTERN,
} from './formats.ts';

const VALUE_PATTERN_SOURCE = `(?:"[^"]*"|'[^']*'|[^\\s"',;&]+)`;

/** In each pattern, group 1 is the prefix to keep and the remainder of the match is the credential. */
const REDACTION_PATTERNS = [
  /()\b[0-9a-f]{32}(?=['"]? *> *\S+\.key)/g,
  new RegExp(`((?:${SECRET_KEYWORDS})\\w*\\\\?["']?\\s*[=:]\\s*)${VALUE_PATTERN_SOURCE}`, 'gi'),
  new RegExp(
    `((?:--[\\w-]*(?:${SECRET_KEYWORDS}|pass|auth)|\\bpassword|\\bidentified by|\\bbearer|\\bbasic)\\s+)${VALUE_PATTERN_SOURCE}`,
    'gi',
  ),
  /(\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|sshpass)\b[^|;&\n]*?\s-p ?|\b(?:redis|valkey)-cli\b[^|;&\n]*?\s-a |\bsqlcmd\b[^|;&\n]*?\s-P ?)\S+/g,
  /(\s(?:-u|--user)[ =]["']?[^\s:]*:)\S+/g,
  /(PRIVATE KEY(?: BLOCK)?-----|LS0tLS1CRUdJT)[\s\S]+/g,
  /(['"]\w*(?:KEY|SECRET|TOKEN|PASSWORD)['"], *)['"][^'"]{8,}['"]/g,
];

/** Keeps `prefix`, and a trailing backtick that closes a code span in a message. */
const redactMatch = (match: string, prefix: string): string => `${prefix}***${match.endsWith('`') ? '`' : ''}`;

/** Replaces every possible credential in `text` with `***`, for messages and the log. */
export function redactCredentials(text: string): string {
  let redactedText = text
    .replace(URL_PASSWORD_PATTERN, '://$1:***@$3')
    .replace(DSN_PASSWORD_PATTERN, '***')
    .replace(VENDOR_TOKEN_PATTERN, '***')
    .replace(PREFIXED_CREDENTIAL_PATTERN, '$1***');
  for (const pattern of REDACTION_PATTERNS) redactedText = redactedText.replace(pattern, redactMatch);
  return redactedText;
}
