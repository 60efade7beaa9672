import { getStageName, resolveDatabaseFromVariables } from '../../database-config/connection.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { createAbbreviationMatcher } from '../shared/console.ts';
import { createSqlHandler } from '../shared/sql.ts';

function resolveDoctrineDatabase(invocation: Invocation): Database {
  const stage = getStageName(invocation, '--env -e APP_ENV') ?? 'dev';
  const config = ['', 'test/']
    .map((directory) => invocation.readFile(`config/packages/${directory}doctrine.yaml`) ?? '')
    .join('');
  const variableName = /^\s*url:.*env\((?:\w+:)*(\w+)/m.exec(config)?.[1] ?? (config ? '' : 'DATABASE_URL');
  const database = resolveDatabaseFromVariables(invocation, variableName, [
    `.env.${stage}.local`,
    `.env.${stage}`,
    stage === 'test' ? '.env' : '.env.local',
    '.env',
  ]);
  // The default config appends a suffix to the database name in the test environment, but not to a file path.
  const hasTestSuffix = !config || /^\s*dbname(_suffix)?:.*test/m.test(config);
  return stage === 'test' && !database.file && hasTestSuffix ? { forTests: true } : database;
}

const isFixturesLoad = createAbbreviationMatcher('doctrine:fixtures:load', 'hautelook:fixtures:load');
const isDropCommand = createAbbreviationMatcher('doctrine:database:drop', 'doctrine:schema:drop');
const handleSqlCommand = createSqlHandler(/run-sql|query:sql/, resolveDoctrineDatabase);

export default definePack({
  id: 'doctrine',
  detect: { packages: ['doctrine/orm'], files: ['bin/console'] },
  database: resolveDoctrineDatabase,
  targetOptions: '--env= -e= --em=',
  rules: [
    defineDatabaseLossRule({
      id: 'doctrine/drop',
      command: 'console',
      unless: '--append|--dry-run',
      when: (remainingArgs, invocation) =>
        isFixturesLoad(remainingArgs, invocation) ||
        (isDropCommand(remainingArgs, invocation) && remainingArgs.some((arg) => /^(--force|-f)$/.test(arg))),
      instead: ({ commandLine }) =>
        /:f\w*:l/.test(commandLine)
          ? '`php {line} --append` adds the fixtures and keeps the rows.'
          : 'php bin/console doctrine:migrations:status',
      stops: ['php bin/console doctrine:fixtures:load -n', 'bin/console d:d:d --force'],
      passes: ['php bin/console d:d:d --force --env=test'],
    }),
    defineRowLossRule({
      id: 'doctrine/rollback',
      command: ['console d*:s*:u* --force|-f', 'console d*:m*:m* first|prev|0', 'console d*:m*:e* --down'],
      unless: '--dry-run',
      instead: ({ commandLine }) =>
        /:s\w*:u/.test(commandLine) ? 'php {program} {without} --dump-sql' : 'php {line} --dry-run',
      stops: ['php bin/console doctrine:migrations:migrate prev'],
    }),
  ],
  programs: {
    console(invocation) {
      handleSqlCommand(invocation);
    },
    symfony: (invocation) => invocation.runCommand(invocation.args.slice(invocation.args[0] === 'run' ? 1 : 0)),
  },
});
