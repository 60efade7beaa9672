import type { Database } from '../../model/effects/data.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import type { OptionGrammar } from '../../util/args.ts';
import { findOptionValue, listArgParses } from '../../util/args.ts';
import { isKnown, TRUNCATION_MARKER, UNKNOWN } from '../../util/placeholders.ts';

/** Matches statements that may modify a database but that no rule checks. */
const NON_DESTRUCTIVE_WRITE_PATTERN = /\b(insert|alter|create|merge|rename|call|do)\s|\bfrom\s+stdin\b/i;

const DESTRUCTIVE_KEYWORD_PATTERN = /drop|truncate|delete|update|replace/i;

/** Captures the statement that a query generates: `DROP TABLE ` in `SELECT 'DROP TABLE ' || tablename`. */
const GENERATED_STATEMENT_PATTERN = /\bselect\s[^;]*?'\s*((?:drop|truncate|delete)\s[^']*)'/i;

const MAX_INCLUDE_DEPTH = 3;

/** Captures the file of an include directive: psql's `\i`, MySQL's `source` or SQLite's `.read`. */
const INCLUDE_DIRECTIVE_PATTERN = /^[ \t]*(?:\\i|\\ir|\\include|\\\.|source|\.read)[ \t]+'?([^\s';]+).*/gm;

/** Emits the SQL in `sqlTexts` with its include directives expanded. */
export function runSql(
  invocation: Invocation,
  sqlTexts: readonly (string | undefined)[],
  getDatabase: () => Database,
): CommandResult {
  const expandIncludes = (text: string, depth: number): string =>
    text.replace(INCLUDE_DIRECTIVE_PATTERN, (directive, file: string) =>
      depth < MAX_INCLUDE_DEPTH ? `${expandIncludes(invocation.readFile(file) ?? '', depth + 1)};` : directive,
    );
  const text = sqlTexts.flatMap((sqlText) => (sqlText ? [expandIncludes(sqlText, 0)] : [])).join('\n;\n');
  if (!isKnown(text)) invocation.interpreter.requireOutput();
  if (text.includes(TRUNCATION_MARKER) || DESTRUCTIVE_KEYWORD_PATTERN.test(text))
    invocation.emitEffect({ kind: 'query', language: 'sql', text, database: getDatabase() });
  else if (NON_DESTRUCTIVE_WRITE_PATTERN.test(text))
    invocation.emitEffect({ kind: 'change-database', database: getDatabase() });
  // A query that generates statements may be piped into another client.
  const generatedStatement = GENERATED_STATEMENT_PATTERN.exec(text)?.[1];
  return { stdout: generatedStatement && `${generatedStatement} ${UNKNOWN};` };
}

/**
 * Returns a handler for a tool that reads SQL from its arguments, a file or stdin if its arguments match
 * `subcommandPattern`.
 */
export const createSqlHandler =
  (subcommandPattern: RegExp, getDatabase: (invocation: Invocation) => Database = () => ({})): ProgramHandler =>
  (invocation) => {
    if (!subcommandPattern.test(invocation.args.join(' ')) || invocation.args.includes('--help')) return;
    const file = findOptionValue(invocation.args, '--file -f --sql-file --sqlFile');
    const inlineSql = invocation.args.map((arg) => arg.replace(/^--[\w-]+=/, '')).filter((arg) => /\s/.test(arg));
    runSql(invocation, [...inlineSql, file && invocation.readFile(file), invocation.stdin], () =>
      getDatabase(invocation),
    );
  };

/**
 * Returns the operand that names a client's database. Of the possible parses of `args`, one with exactly one operand is
 * preferred.
 */
export function findDatabaseOperand(args: readonly string[], grammar: OptionGrammar): string | undefined {
  const candidateParses = listArgParses(args, grammar);
  return (candidateParses.find(({ operands }) => operands.length === 1) ?? candidateParses[0])?.operands[0];
}
