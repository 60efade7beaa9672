import { isKnown } from '../../util/placeholders.ts';
import type { SqlDialect, SqlToken } from './tokens.ts';
import { tokenizeSql } from './tokens.ts';
import { getParenthesisDelta, isPunctuation, matchesAllRows } from './where.ts';

export interface DataLoss {
  rule: string;
  loses: string;
  /** Set if the statement targets a database other than the connection's. */
  database?: string;
  table?: string;
}

/** Limits the recursion into SQL that is executed from a string. */
const MAX_NESTING_DEPTH = 4;
const MAX_SET_LOOKAHEAD_TOKENS = 60;

const NAME_MODIFIER_PATTERN = /^(IF|NOT|EXISTS|ONLY|TABLE|FROM|OR|REPLACE|IGNORE|LOW_PRIORITY|BY)$/;
/** Matches a statement that can contain a keyword such as DELETE without executing it, as in `GRANT DELETE`. */
const NON_EXECUTING_STATEMENT_PATTERN =
  /^(GRANT|REVOKE|COMMENT|SHOW|SYSTEM|ALTER (DEFAULT|PUBLICATION|POLICY)|CREATE .*\b(FUNCTION|PROCEDURE|TRIGGER|RULE|POLICY|EVENT))\b/;

/** Returns the identifier in `token` with its original letter case. */
const getIdentifier = (token: SqlToken | undefined): string =>
  (token?.kind === 'word' ? token.rawText : token?.text) ?? '';

const getWord = (tokens: SqlToken[], index: number): string =>
  tokens[index]?.kind === 'word' ? (tokens[index]?.text ?? '') : '';

/** Parses the qualified name at `startIndex`, skipping modifiers such as IF EXISTS. */
function parseQualifiedName(tokens: SqlToken[], startIndex: number): { nameParts: string[]; endIndex: number } {
  let index = startIndex;
  while (NAME_MODIFIER_PATTERN.test(getWord(tokens, index))) index++;
  const nameParts = [getIdentifier(tokens[index])];
  while (isPunctuation(tokens[index + 1], '.')) {
    index += 2;
    nameParts.push(getIdentifier(tokens[index]));
  }
  return { nameParts, endIndex: index + 1 };
}

/** Returns the WHERE condition of the DELETE or UPDATE at `startIndex`. Ignores the WHERE clauses of subqueries. */
function findWhereCondition(tokens: SqlToken[], startIndex: number): SqlToken[] | undefined {
  let whereIndex: number | undefined;
  let index = startIndex + 1;
  for (let depth = 0; index < tokens.length; index++) {
    depth += getParenthesisDelta(tokens[index] as SqlToken);
    const word = depth === 0 ? getWord(tokens, index) : '';
    if (depth < 0 || /^(RETURNING|ORDER|LIMIT|SELECT|INSERT|DELETE|UPDATE)$/.test(word)) break;
    if (word === 'WHERE') whereIndex ??= index;
  }
  return whereIndex === undefined ? undefined : tokens.slice(whereIndex + 1, index);
}

const NON_COLUMN_KEYWORD_PATTERN =
  /^(CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|CHECK|DEFAULT|NOT|IDENTITY|EXPRESSION|PROJECTION|TRIGGER|SYSTEM|PERIOD)$/;

/** True if the TRUNCATE at `index` is the statement, rather than the function or a column of that name. */
function isTruncateStatement(tokens: SqlToken[], index: number): boolean {
  const nextKind = tokens[index + 1]?.kind;
  if (nextKind !== 'word' && nextKind !== 'name') return false;
  return !/^(SELECT|AS|FROM)$/.test(getWord(tokens, index - 1)) && getWord(tokens, index + 1) !== 'FROM';
}

/** True if the UPDATE at `index` is followed by SET and an assignment. */
function hasSetClause(tokens: SqlToken[], index: number): boolean {
  const lookaheadTokens = tokens.slice(index, index + MAX_SET_LOOKAHEAD_TOKENS);
  const setIndex = lookaheadTokens.findIndex(({ kind, text }) => kind === 'word' && text === 'SET');
  return (
    setIndex > 0 && lookaheadTokens.slice(setIndex).some((token) => isPunctuation(token, '=') || !isKnown(token.text))
  );
}

/** True if the DELETE or UPDATE at `index` has the syntax of a statement. */
function isWriteStatement(tokens: SqlToken[], index: number): boolean {
  if (getWord(tokens, index) === 'UPDATE') return hasSetClause(tokens, index);
  return getWord(tokens, index + 1) === 'FROM' || (index === 0 && tokens.length > 1);
}

function* findStatementLosses(tokens: SqlToken[], dialect: SqlDialect, nestingDepth: number): Generator<DataLoss> {
  const statementPrefix = tokens
    .slice(0, 8)
    .map((_, index) => getWord(tokens, index))
    .join(' ');
  if (NON_EXECUTING_STATEMENT_PATTERN.test(statementPrefix)) return;
  if (statementPrefix.startsWith('EXPLAIN') && !/ANALY[SZ]E/.test(statementPrefix)) return;
  const isAlter = tokens.some(
    (_, index) => getWord(tokens, index) === 'ALTER' && getWord(tokens, index + 1) === 'TABLE',
  );
  const isMerge = tokens.some((_, index) => getWord(tokens, index) === 'MATCHED');
  const createLoss = (rule: string, description: string, nameIndex: number): DataLoss => {
    const { nameParts, endIndex } = parseQualifiedName(tokens, nameIndex);
    const database = dialect === 'mysql' && nameParts.length > 1 ? nameParts[0] : undefined;
    return {
      rule,
      loses: `${description} ${nameParts.join('.')}`,
      database,
      table: isPunctuation(tokens[endIndex], ',') ? undefined : nameParts.join('.'),
    };
  };

  for (const [index, token] of tokens.entries()) {
    const previousWord = getWord(tokens, index - 1);
    const word = getWord(tokens, index);
    const nextWord = getWord(tokens, index + 1);
    // A DO block runs immediately, as does a string passed to EXECUTE.
    const isExecutedString =
      token.kind === 'string' &&
      (statementPrefix.startsWith('DO') ||
        /^(EXECUTE|EXEC|IMMEDIATE)$/.test(previousWord) ||
        getWord(tokens, index - 3) === 'EXECUTE');
    if (isExecutedString && nestingDepth < MAX_NESTING_DEPTH)
      yield* findScriptLosses(token.text, dialect, nestingDepth + 1);
    if (isPunctuation(tokens[index - 1], '.')) continue;
    if (word === 'DROP' && (/^(DATABASE|KEYSPACE)$/.test(nextWord) || (nextWord === 'SCHEMA' && dialect === 'mysql'))) {
      yield { rule: 'sql/drop', loses: 'everything', database: parseQualifiedName(tokens, index + 2).nameParts[0] };
    } else if (word === 'DROP' && /^(TABLE|SCHEMA|OWNED|PARTITION|COLUMN)$/.test(nextWord)) {
      yield createLoss(
        'sql/drop',
        nextWord === 'OWNED' ? 'everything owned by' : `the ${nextWord.toLowerCase()}`,
        index + 2,
      );
    } else if (word === 'DROP' && isAlter && !NON_COLUMN_KEYWORD_PATTERN.test(nextWord))
      yield createLoss('sql/drop', 'the column', index + 1);
    else if (word === 'REPLACE' && previousWord === 'OR' && nextWord === 'TABLE')
      yield createLoss('sql/drop', 'the table', index + 2);
    else if (word === 'TRUNCATE' && isTruncateStatement(tokens, index)) {
      yield createLoss('sql/truncate', 'every row of', index + 1);
    } else if (
      (word === 'DELETE' || word === 'UPDATE') &&
      !/^(ON|FOR|DO|KEY|AS)$/.test(previousWord) &&
      !(isMerge && previousWord === 'THEN')
    ) {
      if (!isAlter && !isWriteStatement(tokens, index)) continue;
      const loss = createLoss(
        'sql/unbounded-write',
        word === 'DELETE' ? 'every row of' : 'the old values in every row of',
        isAlter ? 2 : index + 1,
      );
      const condition = findWhereCondition(tokens, index);
      if (!condition || matchesAllRows(condition, loss.table ?? '')) yield loss;
    }
  }
}

function splitStatements(tokens: SqlToken[]): SqlToken[][] {
  const statements: SqlToken[][] = [[]];
  let isInRoutineBody = false;
  for (const token of tokens) {
    const currentStatement = statements.at(-1) ?? [];
    // The statements in the body of a trigger or procedure do not run when it is created.
    if (token.kind === 'word' && token.text === 'BEGIN' && getWord(currentStatement, 0) === 'CREATE')
      isInRoutineBody = currentStatement.some(({ text }) => /^(TRIGGER|PROCEDURE|FUNCTION|EVENT)$/.test(text));
    if (token.kind === 'word' && token.text === 'END') isInRoutineBody = false;
    if (token.kind === 'meta') statements.push([token], []);
    else if ((isPunctuation(token, ';') && !isInRoutineBody) || (token.kind === 'word' && token.rawText === 'GO'))
      statements.push([]);
    else currentStatement.push(token);
  }
  return statements.filter((statement) => statement.length > 0);
}

function* findScriptLosses(text: string, dialect: SqlDialect, nestingDepth: number): Generator<DataLoss> {
  const createdTables = new Set<string>();
  let database: string | undefined;
  /** The losses in the open transaction, which ROLLBACK discards. */
  let uncommittedLosses: DataLoss[] | undefined;
  const statements = splitStatements(tokenizeSql(text, dialect));
  for (const [index, tokens] of statements.entries()) {
    const statementPrefix = tokens
      .slice(0, 3)
      .map((token) => token.text)
      .join(' ');
    const selectedDatabase =
      /^\\c(?:onnect)?\s+(\S+)/.exec(statementPrefix)?.[1] ??
      (statementPrefix.startsWith('USE ') ? parseQualifiedName(tokens, 1).nameParts[0] : undefined);
    database = selectedDatabase ?? database;
    if (/^CREATE (TEMP(ORARY)? TABLE|TABLE (?!IF$))/.test(statementPrefix))
      createdTables.add(parseQualifiedName(tokens, 2).nameParts.join('.'));
    if (nestingDepth === 0 && /^(BEGIN( TRANSACTION| WORK)?|START TRANSACTION)$/.test(statementPrefix))
      uncommittedLosses ??= [];
    else if (/^ROLLBACK( TRANSACTION| WORK)?$/.test(statementPrefix)) uncommittedLosses = undefined;
    else if (/^(COMMIT|END|PREPARE TRANSACTION|\\)/.test(statementPrefix)) {
      yield* uncommittedLosses ?? [];
      uncommittedLosses = undefined;
    }
    // psql executes each result row of a query that ends in \gexec.
    const generatedStatements =
      statements[index + 1]?.[0]?.text.startsWith('\\gexec') && nestingDepth < MAX_NESTING_DEPTH
        ? tokens.filter(({ kind }) => kind === 'string')
        : [];
    const losses = [
      ...findStatementLosses(tokens, dialect, nestingDepth),
      ...generatedStatements.flatMap((token) => [...findScriptLosses(`${token.text} x`, dialect, nestingDepth + 1)]),
    ];
    for (const loss of losses.filter(({ table }) => !table || !createdTables.has(table))) {
      const qualifiedLoss = { ...loss, database: loss.database ?? database };
      // Only PostgreSQL can roll back a DROP or TRUNCATE.
      if (uncommittedLosses && (dialect === 'postgres' || loss.rule === 'sql/unbounded-write'))
        uncommittedLosses.push(qualifiedLoss);
      else yield qualifiedLoss;
    }
  }
  yield* uncommittedLosses ?? [];
}

function listDialects(text: string, engine: string | undefined): SqlDialect[] {
  if (engine === 'postgres' || engine === 'mysql') return [engine];
  if (engine) return ['other'];
  const hasMysqlSyntax = /[`\\#]|\/\*!/.test(text);
  return hasMysqlSyntax ? ['postgres', 'mysql'] : ['postgres'];
}

/**
 * Yields the data losses that the SQL in `text` would cause. If `engine` is unknown, the text is parsed as both
 * PostgreSQL and MySQL.
 */
export function* findSqlLosses(text: string, engine: string | undefined): Generator<DataLoss> {
  if (!/drop|truncate|delete|update|replace/i.test(text)) return;
  for (const dialect of listDialects(text, engine)) yield* findScriptLosses(text, dialect, 0);
}
