import { parseDatabaseUrl } from '../../database-config/connection.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../util/args.ts';
import { findDatabaseOperand } from '../shared/sql.ts';

const MONGO_GRAMMAR = {
  valueOptions: '--eval -f --file --host --port -u --username -p --password --authenticationDatabase',
};

/** Returns the database operand of the MongoDB shell. Script file operands are skipped. */
function findShellTarget({ args }: Invocation): string | undefined {
  const isScriptOperand = (arg: string, index: number) =>
    arg.endsWith('.js') && !/^-(f|-file|-eval)$/.test(args[index - 1] ?? '');
  const otherArgs = args.filter((arg, index) => !isScriptOperand(arg, index));
  return findDatabaseOperand(otherArgs, MONGO_GRAMMAR);
}

/** Returns the database name or URI that mongorestore or mongoimport writes to, without a `.collection` suffix. */
function findImportTarget({ args }: Invocation): string | undefined {
  const target = findOptionValue(args, '--nsTo') ?? findOptionValue(args, '-d --db') ?? findOptionValue(args, '--uri');
  return target?.replace(/^([\w-]+)\..*/, '$1');
}

function resolveMongoDatabase(invocation: Invocation): Database {
  const isShell = /^mongo(sh)?$/.test(invocation.program);
  const target = isShell ? findShellTarget(invocation) : findImportTarget(invocation);
  const url = target && (/^mongodb/.test(target) || !/[/:]/.test(target) ? target : `mongodb://${target}`);
  const database = url ? parseDatabaseUrl(url, 'the command line', invocation) : {};
  return {
    ...database,
    host:
      database.host ??
      findOptionValue(invocation.args, '-h --host') ??
      parseDatabaseUrl(findOptionValue(invocation.args, '--uri') ?? '', '', invocation).host,
    engine: 'mongodb',
  };
}

export default definePack({
  id: 'mongo',
  detect: { databases: ['mongodb'] },
  database: resolveMongoDatabase,
  valueOptions: '-h',
  rules: [
    {
      id: 'mongo/wipe',
      loses: 'a database, a collection, or all its documents',
      stops: ['mongosh ledger --eval "db.dropDatabase()"', 'echo "db.orders.deleteMany({})" | mongosh ledger'],
      passes: [
        'mongosh ledger --eval "db.orders.deleteMany({ paid: false })"',
        'mongosh ledger_test --eval "db.dropDatabase()"',
      ],
    },
    defineDatabaseLossRule({
      id: 'mongo/restore-drop',
      command: 'mongorestore|mongoimport --drop',
      unless: '--dryRun',
      loses: 'the collections that it restores',
      instead: '`{program} {without}` adds the documents and keeps those that are there.',
      stops: ['mongorestore --drop dump/'],
    }),
  ],
  programs: {
    'mongosh mongo'(invocation) {
      const args = new ParsedArgs(invocation.args, MONGO_GRAMMAR);
      const files = [...args.getValues('-f --file'), ...args.operands.filter((operand) => operand.endsWith('.js'))];
      const text = [
        ...args.getValues('--eval'),
        ...files.map((file) => invocation.readFile(file)),
        invocation.stdin,
      ].join('\n');
      invocation.emitEffect({ kind: 'query', language: 'mongo', text, database: resolveMongoDatabase(invocation) });
    },
  },
});
