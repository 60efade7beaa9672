import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { isKnown } from '../../util/placeholders.ts';
import { runSql } from '../shared/sql.ts';

/** Matches a database file that is attached and then modified through its alias. */
const ATTACH_PATTERN =
  /\battach\s+(?:database\s+)?'([^']+)'\s+as\s+(\w+)[\s\S]*\b(?:delete from|drop table|update)\s+\2\./i;
/** Matches `.open --new app.db`, and captures the file name. */
const OPEN_COMMAND_PATTERN = /^[ \t]*\.open +(?:--?\w+ +)*["']?([^\s"']+).*/m;
/** Matches the lines with a dot command other than `.read`. */
const DOT_COMMAND_PATTERN = /^[ \t]*\.(?!read).*/gm;

/** Parses the arguments. sqlite3 accepts long options with a single dash, such as `-cmd`. */
const parseSqliteArgs = (invocation: Invocation) =>
  new ParsedArgs(
    invocation.args.map((arg) => arg.replace(/^-(?=\w\w)/, '--')),
    { valueOptions: '--cmd --init --separator --newline --nullvalue -c -s -f' },
  );

/** Returns the database file operand, which the values of unrecognized options may precede. */
function findFileOperand(invocation: Invocation): string {
  const { operands, ambiguousOptions } = parseSqliteArgs(invocation);
  const existingFile =
    ambiguousOptions.length > 0
      ? operands.find((operand) => invocation.workspace.disk.getKind(invocation.resolvePath(operand)))
      : undefined;
  return existingFile ?? operands[0] ?? ':memory:';
}

function resolveEmbeddedDatabase(invocation: Invocation, name = findFileOperand(invocation)): Database {
  const file = /^$|:memory:/.test(name) ? ':memory:' : invocation.resolvePath(name.replace(/^file:|\?.*/g, ''), true);
  // A file that does not exist, or that the call itself created, has no data to lose.
  const isNew =
    !invocation.host && isKnown(file) && !name.startsWith('md:') && !invocation.workspace.disk.getOriginalPath(file);
  return { engine: invocation.program === 'duckdb' ? 'duckdb' : 'sqlite', file: isNew ? ':memory:' : file };
}

export default definePack({
  id: 'sqlite',
  detect: { databases: ['sqlite', 'duckdb'] },
  database: resolveEmbeddedDatabase,
  rules: [
    defineDatabaseLossRule({
      id: 'sqlite/restore',
      command: 'sqlite3 ... .restore*|.open*--new*',
      instead: 'restore into a file with a new name, which leaves this one as it is.',
      stops: ['sqlite3 ledger.db ".restore old.db"'],
      passes: ['sqlite3 ledger.db ".backup copy.db"'],
    }),
  ],
  programs: {
    'sqlite3 sqlite litecli duckdb'(invocation) {
      const args = parseSqliteArgs(invocation);
      if (args.hasOption('--readonly')) return undefined;
      const scripts = [
        ...args.getValues('--cmd -c -s'),
        ...args.getValues('--init -f').map((file) => invocation.readFile(file)),
        ...args.operands.slice(1),
        invocation.stdin,
      ];
      // Odd elements are the files that `.open` names, and even elements the SQL that runs in them.
      const parts = scripts.join('\n;\n').split(OPEN_COMMAND_PATTERN);
      const runPart = (text: string, index: number) => {
        const isFileName = index % 2 === 1;
        if (isFileName) return [];
        const resolveDatabase = () =>
          resolveEmbeddedDatabase(invocation, ATTACH_PATTERN.exec(text)?.[1] ?? parts[index - 1]);
        return runSql(invocation, [text.replace(DOT_COMMAND_PATTERN, '')], resolveDatabase);
      };
      return parts.flatMap(runPart).at(-1);
    },
  },
});
