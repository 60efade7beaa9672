// Shortens a command or a prompt for the timeline. Text that may contain a password is cut off.

import { isLikelyRandom } from '../../credentials/entropy.ts';
import { SECRET_KEYWORDS } from '../../credentials/formats.ts';
import { redactCredentials } from '../../credentials/redact.ts';
import { truncateText } from '../../util/text.ts';

/** Matches a lower-case word that often precedes a secret, unless it is part of a path or a file name. */
const SECRET_CONTEXT_PATTERN = new RegExp(
  `(?<![\\w/.])[\\w-]*(?:${SECRET_KEYWORDS}|login|auth|pass|sudo|sshpass|openssl|gpg)[\\w-]*(?![\\w/.=-])`,
);

/** Most clients take a password after `-p`. For the programs listed here, the option means something else. */
const PASSWORD_OPTION_PATTERN = /(?:^|[;&|(]\s*)(?!mkdir|cp|git|tsc|cargo|patch|ps|xargs)\w[^;&|]*\s-[pPw]\s*[^\s\d-]/;

const LONG_WORD_PATTERN = /(?<![\w/.-])[\w+=!#$%^*-]{12,}(?![\w/.])/g;
const COMMIT_ID_PATTERN = /^[0-9a-f]{40}$/;

/** Matches a program and up to three words with no digit, capital or option, as in `npm run test:unit`. */
const SIMPLE_COMMAND_PATTERN = /^[a-z][a-z:./]*( [a-z][a-z:./]*){0,3}$/;

const SUBCOMMAND_PATTERN = /^[a-z][a-z:-]*$/;

const PASSWORD_PHRASE_PATTERN =
  /\b(passw(or)?d|passphrase|pw|secret|token|key|credentials?|login|pin)\s*(is\b|was\b|[:=])/i;

const redactRandomWords = (text: string): string =>
  text.replace(LONG_WORD_PATTERN, (word) => (isLikelyRandom(word, 12) && !COMMIT_ID_PATTERN.test(word) ? '***' : word));

/** `firstProgram` is the first program that the command runs. */
export function createCommandCaption(
  command: string,
  firstProgram: { program: string; args: readonly string[] } | undefined,
): string {
  // The body of a here-document is a file's content, which may be anything.
  const prefix = command.slice(0, 4000).replace(/(<<[^\n]*)\n[\s\S]*/, '$1 …');
  if (SECRET_CONTEXT_PATTERN.test(prefix.toLowerCase()) || PASSWORD_OPTION_PATTERN.test(prefix)) {
    const [firstArg = ''] = firstProgram?.args ?? [];
    return [firstProgram?.program, SUBCOMMAND_PATTERN.test(firstArg) ? firstArg : undefined, '…']
      .filter(Boolean)
      .join(' ');
  }
  // Compiling the redaction patterns takes milliseconds, which the most common commands avoid.
  return truncateText(SIMPLE_COMMAND_PATTERN.test(prefix) ? prefix : redactRandomWords(redactCredentials(prefix)), 500);
}

export function createPromptCaption(prompt: string): string {
  const prefix = prompt.slice(0, 400).replace(/\s+/g, ' ').trim();
  const phrase = PASSWORD_PHRASE_PATTERN.exec(prefix);
  const safePrefix = phrase ? `${prefix.slice(0, phrase.index + phrase[0].length)} …` : prefix;
  return truncateText(redactRandomWords(redactCredentials(safePrefix)), 80);
}
