import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';
import { runSql } from '../shared/sql.ts';

const createClientHandler =
  (engine: string, options: { sql: string; file: string; name: string; host: string }): ProgramHandler =>
  (invocation) => {
    const sql = findOptionValue(invocation.args, options.sql);
    const file = findOptionValue(invocation.args, options.file);
    const name = findOptionValue(invocation.args, options.name);
    const host = findOptionValue(invocation.args, options.host);
    runSql(invocation, [sql, file && invocation.readFile(file), invocation.stdin], () => ({
      engine,
      name,
      host,
      source: name && 'the command line',
    }));
  };

const handleClickhouseClient = createClientHandler('clickhouse', {
  sql: '-q --query',
  file: '--queries-file',
  name: '-d --database',
  host: '-h --host',
});

export default definePack({
  id: 'sql-clients',
  programs: {
    'clickhouse clickhouse-client': (invocation) =>
      invocation.args[0] === 'local' ? undefined : handleClickhouseClient(invocation),
    'sqlcmd invoke-sqlcmd': createClientHandler('sqlserver', {
      sql: '-Q -q -Query',
      file: '-i -InputFile',
      name: '-d -Database',
      host: '-S -ServerInstance',
    }),
    'cockroach cqlsh snowsql': createClientHandler('other', {
      sql: '-e --execute -q',
      file: '-f --file',
      name: '-d --database -k',
      host: '--host',
    }),
  },
});
