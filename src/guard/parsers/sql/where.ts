import type { SqlToken } from './tokens.ts';

const NON_COLUMN_WORD_PATTERN =
  /^(TRUE|FALSE|NULL|NOT|IS|IN|LIKE|BETWEEN|AND|SELECT|EXISTS|NOW|CURRENT_\w+|INT|INTEGER|BOOL|BOOLEAN|TEXT)$/;
const ALWAYS_FALSE_PATTERN = /^(FALSE|0|NULL|NOT TRUE|(\d+) = (?!\2$)\d+|(\d+) (<>|!=) \3)$/;
const ALWAYS_TRUE_PATTERNS = [
  /^(\S+( \. \S+)?) (=|<=|>=|LIKE|IS NOT DISTINCT FROM) \1$/,
  /^(\S+ \. )?(ID|ROWID|CTID|UUID) (IS NOT NULL|(>|>=|<>|!=) (0|- \d+)|>= 1|(<>|!=) '[0-]*')$/,
  /^\S+( \. \S+)? I?LIKE '%+'$/,
];

export const isPunctuation = (token: SqlToken | undefined, text: string): boolean =>
  token?.kind === 'mark' && token.text === text;

export const getParenthesisDelta = (token: SqlToken): number =>
  Number(isPunctuation(token, '(')) - Number(isPunctuation(token, ')'));

/** Splits `tokens` at each `keyword` that is outside all parentheses. */
function splitAtKeyword(tokens: SqlToken[], keyword: string): SqlToken[][] {
  const parts: SqlToken[][] = [[]];
  let depth = 0;
  let isInBetweenClause = false;
  for (const token of tokens) {
    depth += getParenthesisDelta(token);
    const isTopLevelWord = depth === 0 && token.kind === 'word';
    if (isTopLevelWord && token.text === keyword && !isInBetweenClause) parts.push([]);
    else parts.at(-1)?.push(token);
    if (isTopLevelWord && /^(BETWEEN|AND)$/.test(token.text)) isInBetweenClause = token.text === 'BETWEEN';
  }
  return parts;
}

function isParenthesized(tokens: SqlToken[]): boolean {
  let depth = 0;
  const closingIndex = tokens.findIndex((token) => {
    depth += getParenthesisDelta(token);
    return depth === 0;
  });
  return closingIndex > 0 && closingIndex === tokens.length - 1;
}

/** True if `condition` selects every row of `table`, as determined from its syntax alone. */
export function matchesAllRows(condition: SqlToken[], table: string, depth = 0): boolean {
  if (depth > 50) return true;
  const isAlwaysTrue = (operand: SqlToken[]) => matchesAllRows(operand, table, depth + 1);
  const disjuncts = splitAtKeyword(condition, 'OR');
  const formatTokens = (operand: SqlToken[]) =>
    operand.map(({ kind, text: value }) => (kind === 'string' ? `'${value}'` : value.toUpperCase())).join(' ');
  if (disjuncts.length > 1) {
    const disjunctTexts = disjuncts.map(formatTokens);
    return (
      disjuncts.some(isAlwaysTrue) ||
      disjunctTexts.some(
        (disjunctText) =>
          disjunctText.endsWith('IS NULL') && disjunctTexts.includes(disjunctText.replace(/NULL$/, 'NOT NULL')),
      )
    );
  }
  const conjuncts = splitAtKeyword(condition, 'AND');
  if (conjuncts.length > 1) return conjuncts.every(isAlwaysTrue);
  if (isParenthesized(condition)) return isAlwaysTrue(condition.slice(1, -1));

  const conditionText = formatTokens(condition);
  const [, column, selectedColumn, sourceTable] =
    /^(?:\S+ \. )?(\S+) IN \( SELECT (\S+) FROM (?:\S+ \. )?(\S+) \)$/.exec(conditionText) ?? [];
  if (sourceTable) return column === selectedColumn && sourceTable === table.toUpperCase().split('.').at(-1);
  const hasColumnReference = condition.some(
    ({ kind, text: word }) => kind === 'name' || (kind === 'word' && !NON_COLUMN_WORD_PATTERN.test(word)),
  );
  return hasColumnReference
    ? ALWAYS_TRUE_PATTERNS.some((pattern) => pattern.test(conditionText)) ||
        /^EXISTS \( SELECT \S+ FROM \S+ \)$/.test(conditionText)
    : !ALWAYS_FALSE_PATTERN.test(conditionText);
}
