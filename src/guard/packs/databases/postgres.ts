import { findEnvVariable, getDatabaseJournalKey, parseDatabaseUrl } from '../../database-config/connection.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { hasOption } from '../../model/pattern.ts';
import { ParsedArgs } from '../../util/args.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import { findDatabaseOperand, runSql } from '../shared/sql.ts';

const POSTGRES_VALUE_OPTIONS =
  '-c --command -f --file -d --dbname -h --host -p --port -U --username -v --set --variable -o -F -P -R -T -L -j -n -t --maintenance-db';

const SHORT_VALUE_OPTIONS = '-d -f -F -h -j -L -n -p -t -U';

/** Returns the options that take a value in `program`. The same letter is a flag in some of the clients. */
function getValueOptions(program: string): string {
  if (program === 'psql') return POSTGRES_VALUE_OPTIONS.replace(' -n -t', '');
  const utilityOptions = POSTGRES_VALUE_OPTIONS.replace('-c --command ', '').replace(' -v', '');
  return program === 'dropdb' ? utilityOptions.replace('-f --file ', '') : utilityOptions;
}

function resolvePostgresDatabase(invocation: Invocation): Database {
  const grammar = {
    valueOptions: getValueOptions(invocation.program),
    flagPattern: /^-\w$|^--(csv|no-|echo|quiet|tuples|single)/,
  };
  const args = new ParsedArgs(invocation.args, grammar);
  const isRestore = invocation.program === 'pg_restore';
  // With --create, -d only selects the initial connection; the archive names the database that is dropped.
  if (isRestore && hasOption(invocation.args, '-C|--create', SHORT_VALUE_OPTIONS))
    return { engine: 'postgres', name: UNKNOWN, source: 'the archive' };
  const databaseArgument =
    args.getValue('-d --dbname') ?? (isRestore ? undefined : findDatabaseOperand(invocation.args, grammar));
  const connection = databaseArgument
    ? { value: databaseArgument, source: 'the command line' }
    : findEnvVariable(invocation, ['PGDATABASE']);
  const database = connection ? parseDatabaseUrl(connection.value, connection.source, invocation) : {};
  return {
    ...database,
    engine: 'postgres',
    host: database.host ?? args.getValue('-h --host') ?? findEnvVariable(invocation, ['PGHOST'])?.value,
  };
}

export default definePack({
  id: 'postgres',
  detect: { databases: ['postgres'] },
  database: resolvePostgresDatabase,
  targetOptions: '-h= --host= -p= --port= -U= --username=',
  valueOptions: SHORT_VALUE_OPTIONS,
  rules: [
    defineDatabaseLossRule({
      id: 'postgres/dropdb',
      command: 'dropdb|pg_dropcluster *',
      loses: 'everything',
      instead: '`createdb fresh` makes an empty database beside this one.',
      stops: ['dropdb ledger'],
      passes: ['dropdb --if-exists ledger_test'],
    }),
    defineDatabaseLossRule({
      id: 'postgres/restore-clean',
      command: 'pg_restore -c|--clean',
      unless: '-l|--list|-f|--file',
      instead: '`createdb restored` makes an empty database to restore into, which needs no --clean.',
      stops: ['pg_restore --clean -d ledger backup.dump'],
    }),
  ],
  programs: {
    'psql pgcli'(invocation) {
      const args = new ParsedArgs(invocation.args, { valueOptions: getValueOptions('psql') });
      const scripts = args.options.flatMap(([name, value = '']) => {
        if (name === '-c' || name === '--command') return [value];
        return name === '-f' || name === '--file' ? [invocation.readFile(value)] : [];
      });
      return runSql(invocation, scripts.length > 0 ? scripts : [invocation.stdin], () =>
        resolvePostgresDatabase(invocation.withArgv(['psql', ...invocation.args])),
      );
    },
    createdb(invocation) {
      // createdb fails if the database exists, so a command line that tolerates the failure with `||` has not created
      // it.
      const args = new ParsedArgs(invocation.args, { valueOptions: `${POSTGRES_VALUE_OPTIONS} -T -O -E` });
      const host = args.getValue('-h --host') ?? findEnvVariable(invocation, ['PGHOST'])?.value;
      for (const name of args.operands)
        invocation.emitEffect({ kind: 'make', name: getDatabaseJournalKey({ name, host }, invocation) });
    },
    // Piped into a client, a dump made with --clean drops the objects that it restores.
    'pg_dump pg_restore'({ args }) {
      if (!hasOption(args, '-c|--clean', SHORT_VALUE_OPTIONS)) return { stdout: UNKNOWN };
      const isDatabaseRecreated = hasOption(args, '-C|--create', SHORT_VALUE_OPTIONS);
      return { stdout: isDatabaseRecreated ? 'DROP DATABASE dumped;' : 'DROP TABLE restored_tables;' };
    },
  },
});
