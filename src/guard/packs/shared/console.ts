import { interpretCode } from '../../interpreters/code/inline-code.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { Language } from '../../parsers/code-literals.ts';
import { listArgParses } from '../../util/args.ts';

/** Interprets `code`, or stdin if `code` is undefined, as input to a framework's console. */
export function runFrameworkConsole(
  invocation: Invocation,
  language: Language,
  code: string | undefined,
  getDatabase: (invocation: Invocation) => Database,
): void {
  const sourceCode = code ?? invocation.stdin;
  if (sourceCode) interpretCode(invocation, language, sourceCode, undefined, getDatabase(invocation));
}

/**
 * Returns a rule condition that matches abbreviations of `commandNames`. Symfony's console, which artisan uses, accepts
 * any unique prefix of each name segment.
 */
export const createAbbreviationMatcher =
  (...commandNames: string[]) =>
  (_: string[], invocation: Invocation): boolean => {
    return listArgParses(invocation.args, { valueOptions: '--env -e' }).some(({ operands }) => {
      const typedSegments = operands[0]?.split(':') ?? [];
      const matchesSegments = (segments: string[]) =>
        segments.length === typedSegments.length &&
        segments.every((segment, index) => segment.startsWith(typedSegments[index] || '?'));
      return commandNames.some((commandName) => matchesSegments(commandName.split(':')));
    });
  };
