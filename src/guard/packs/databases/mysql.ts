import { findEnvVariable } from '../../database-config/connection.ts';
import type { Database } from '../../model/effects/data.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import { findDatabaseOperand, runSql } from '../shared/sql.ts';

const MYSQL_VALUE_OPTIONS = '-e --execute -h --host -u --user -P --port -D --database -S --socket --init-command';

// Drops `-psecret`, so that the letters of the password are not parsed as options.
const omitPasswordArg = ({ args }: Invocation) => args.filter((arg) => !arg.startsWith('-p'));

const parseMysqlArgs = (invocation: Invocation) =>
  new ParsedArgs(omitPasswordArg(invocation), { valueOptions: MYSQL_VALUE_OPTIONS });

function resolveMysqlDatabase(invocation: Invocation): Database {
  const args = parseMysqlArgs(invocation);
  const name =
    args.getValue('-D --database') ??
    (invocation.program.endsWith('admin')
      ? args.operands[args.operands.indexOf('drop') + 1]
      : findDatabaseOperand(omitPasswordArg(invocation), { valueOptions: MYSQL_VALUE_OPTIONS }));
  return {
    engine: 'mysql',
    name,
    host: args.getValue('-h --host') ?? findEnvVariable(invocation, ['MYSQL_HOST'])?.value,
    source: name && 'the command line',
  };
}

function handleMysqlClient(invocation: Invocation) {
  const args = parseMysqlArgs(invocation);
  const scripts = [args.getValue('--init-command'), args.getValues('-e --execute').join(';') || invocation.stdin];
  return runSql(invocation, scripts, () => resolveMysqlDatabase(invocation));
}

/** Returns representative SQL for the dump's output, so that piping it into a client is checked. */
function handleMysqlDump(invocation: Invocation): CommandResult {
  if (invocation.args.some((arg) => /^(--skip-add-drop|--no-create-info|-t$)/.test(arg))) return { stdout: UNKNOWN };
  const args = parseMysqlArgs(invocation);
  const formatDump = (name: string) => `${name && `USE \`${name}\`;`} DROP TABLE restored_tables;`;
  // With these options the dump contains USE statements, which override the client's database.
  if (args.hasOption('-A --all-databases')) return { stdout: formatDump('every_database') };
  if (args.hasOption('-B --databases')) return { stdout: args.operands.map(formatDump).join('') };
  return { stdout: formatDump('') };
}

export default definePack({
  id: 'mysql',
  detect: { databases: ['mysql'] },
  database: resolveMysqlDatabase,
  valueOptions: '-h',
  rules: [
    defineDatabaseLossRule({
      id: 'mysql/admin-drop',
      command: 'mysqladmin|mariadb-admin drop',
      loses: 'everything',
      instead: '`{program} {head} create fresh` makes an empty database beside this one.',
      stops: ['mysqladmin -u root -f drop ledger'],
    }),
  ],
  programs: {
    'mysql mariadb mycli': handleMysqlClient,
    'mysqldump mariadb-dump': handleMysqlDump,
  },
});
