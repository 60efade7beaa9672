// Computes the value of an expression made of literals, concatenations and single-assignment variables. No code is
// executed.

import type { Invocation } from '../../model/invocation.ts';
import type { MaskedCode } from '../../parsers/code-literals.ts';
import { getParentPath } from '../../util/paths.ts';
import { getOwnProperty } from '../../util/text.ts';

const PATH_WRAPPER_PATTERN =
  /(?:require\(§\d+§\)|\b(?:os\.path|pathlib|path|File|Pathname))?\.?\b(?:Path|str|join|resolve|abspath|realpath|absolute|expanduser|expand_path|text)(?=\()/g;
const HOME_DIRECTORY_PATTERN =
  /(?:pathlib\.)?Path\.home\(\)|(?:os|require\(§\d+§\))\.homedir\(\)|\bhomedir\(\)|Dir\.home/g;
const WORKING_DIRECTORY_PATTERN = /(?:pathlib\.)?Path(?:\.cwd)?\(\)|(?:os\.)?getcwd\(\)|process\.cwd\(\)|Dir\.pwd/g;
const ENV_LOOKUP_PATTERN = /process\.env\.(\w+)|(?:os\.environ(?:\.get)?|(?:os\.)?getenv|ENV)[[(](§\d+§)[\])]/g;

export function foldConstantExpression(
  expression: string,
  maskedCode: MaskedCode,
  invocation: Invocation,
  file?: string,
  depth = 0,
): string | undefined {
  const createPlaceholder = (value: string | undefined) =>
    value === undefined ? '?' : `§${maskedCode.strings.push(value) - 1}§`;
  const resolveIdentifier = (name: string): string => {
    const assignments = [
      ...maskedCode.code.matchAll(new RegExp(`(?<![\\w.$])${RegExp.escape(name)}\\s*=(?![=>])\\s*([^\\n;]+)`, 'g')),
    ];
    const assignedExpression = assignments.length === 1 && depth < 3 ? assignments[0]?.[1] : undefined;
    return createPlaceholder(
      assignedExpression && foldConstantExpression(assignedExpression, maskedCode, invocation, file, depth + 1),
    );
  };
  const reducedExpression = expression
    .replace(HOME_DIRECTORY_PATTERN, () => createPlaceholder(invocation.env.HOME))
    .replace(WORKING_DIRECTORY_PATTERN, () => createPlaceholder('.'))
    .replace(/__dirname|__DIR__|__dir__|import\.meta\.dirname/g, () =>
      createPlaceholder(file ? getParentPath(invocation.resolvePath(file)) : '.'),
    )
    .replace(ENV_LOOKUP_PATTERN, (_, name?: string, namePlaceholder = '') =>
      createPlaceholder(getOwnProperty(invocation.env, name ?? maskedCode.getLiteral(namePlaceholder) ?? '')),
    )
    .replace(PATH_WRAPPER_PATTERN, '')
    .replace(/(?<![\w.§])\$?[A-Za-z_]\w*(?![\w(§])/g, resolveIdentifier)
    .replace(/[()\s]/g, '');
  if (!/^§\d+§([,/+.]?§\d+§)*$/.test(reducedExpression)) return undefined;
  const value = reducedExpression.replace(
    /([,/]?)[+.]?(§\d+§)/g,
    (_, separator, placeholder) => (separator ? '/' : '') + maskedCode.getLiteral(placeholder),
  );
  return /expand/.test(expression) ? value.replace(/^~(?=\/|$)/, invocation.env.HOME ?? '~') : value;
}
