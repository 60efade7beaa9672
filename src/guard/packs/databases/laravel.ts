import { findEnvVariable } from '../../database-config/connection.ts';
import { LARAVEL_CACHED_CONFIG_PATH, resolveLaravelDatabase } from '../../database-config/laravel.ts';
import { emitPathState, writeFile } from '../../model/file-operations.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../util/args.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import { expandTableKeys, getOwnProperty, splitWords } from '../../util/text.ts';
import { createAbbreviationMatcher, runFrameworkConsole } from '../shared/console.ts';
import { createSqlHandler } from '../shared/sql.ts';

/** Maps each Sail subcommand to the command that it runs in the container. */
const SAIL_COMMANDS = expandTableKeys({
  'artisan art a debug': ['artisan'],
  'mysql mariadb psql': ['artisan', 'db'],
  tinker: ['artisan', 'tinker'],
  test: ['artisan', 'test'],
  'shell bash root-shell root-bash': ['bash'],
  'bin run': [],
});
const SAIL_PROGRAMS = splitWords('php composer phpunit pest pint node npm npx pnpm pnpx yarn bun bunx');

/** Unwraps `sail`. The container shares the project's files but not the shell's variables. */
function handleSail(invocation: Invocation): CommandResult {
  const [subcommand = '', ...rest] = invocation.args;
  const commandPrefix = SAIL_PROGRAMS.includes(subcommand) ? [subcommand] : getOwnProperty(SAIL_COMMANDS, subcommand);
  // Sail forwards all other subcommands to Compose; older versions also forward `run`.
  if (!commandPrefix || subcommand === 'run')
    invocation.withChainStep('docker compose').runCommand(['docker-compose', ...invocation.args]);
  const containerInvocation = invocation.withContext({ env: { HOME: invocation.env.HOME }, envProvider: undefined });
  return commandPrefix ? containerInvocation.runCommand([...commandPrefix, ...rest]) : {};
}

function runSeeder(invocation: Invocation): void {
  const { args } = invocation;
  const seeder = findOptionValue(args, '--class --seeder') ?? new ParsedArgs(args).operands[1] ?? 'DatabaseSeeder';
  const code = invocation.readFile(`database/seeders/${seeder}.php`);
  runFrameworkConsole(invocation.withChainStep(), 'php', code, resolveLaravelDatabase);
}

/** True if `key:generate` would replace an existing APP_KEY in .env. */
function isAppKeyReplaced(invocation: Invocation): boolean {
  if (invocation.args.some((arg) => /^--(show|env)/.test(arg))) return false;
  return findEnvVariable(invocation.withContext({ env: {} }), ['APP_KEY'], ['.env']) !== undefined;
}

const handleDbCommand = createSqlHandler(/^db( |$)/, resolveLaravelDatabase);

function handleArtisan(invocation: Invocation): CommandResult {
  const { args } = invocation;
  switch (args[0]) {
    case 'db:seed':
      runSeeder(invocation);
      break;
    case 'migrate':
      if (args.includes('--seed')) runSeeder(invocation);
      break;
    case 'config:clear':
    case 'optimize:clear':
      emitPathState(invocation, invocation.resolvePath(LARAVEL_CACHED_CONFIG_PATH), 'nothing');
      break;
    case 'config:cache':
    case 'optimize':
      emitPathState(invocation, invocation.resolvePath(LARAVEL_CACHED_CONFIG_PATH), 'file');
      break;
    case 'test':
      // This effect is allowed. It is emitted so that detection lists the scripts that run the command.
      if (args.includes('--recreate-databases') || args.includes('--drop-databases')) {
        const loss = { rule: 'laravel/wipe', loses: 'every row', instead: 'run the tests without that option.' };
        invocation.emitEffect({ kind: 'wipe', ...loss, database: { forTests: true } });
      }
      break;
    case 'tinker':
      runFrameworkConsole(invocation, 'php', findOptionValue(args, '--execute'), resolveLaravelDatabase);
      break;
    case 'key:generate':
      if (isAppKeyReplaced(invocation)) writeFile(invocation, '.env', UNKNOWN);
      break;
  }
  handleDbCommand(invocation);
  return {};
}

export default definePack({
  id: 'laravel',
  detect: { packages: ['laravel/framework'], files: ['artisan'] },
  database: resolveLaravelDatabase,
  targetOptions: '--env= --database=',
  rules: [
    defineDatabaseLossRule({
      id: 'laravel/wipe',
      command: 'artisan',
      unless: '--pretend',
      when: createAbbreviationMatcher('migrate:fresh', 'migrate:refresh', 'migrate:reset', 'db:wipe'),
      instead: '`php artisan migrate` runs only the pending migrations, and `php artisan migrate:status` lists them.',
      stops: ['php artisan migrate:fresh --seed', 'php artisan migrate:fr', 'php artisan migrate:fresh --env=testing'],
      passes: ['php artisan migrate:status'],
    }),
    defineRowLossRule({
      id: 'laravel/rollback',
      command: 'artisan',
      unless: '--pretend',
      when: createAbbreviationMatcher('migrate:rollback', 'model:prune', 'queue:clear', 'queue:flush'),
      loses: 'the rows that are rolled back, pruned or cleared',
      instead: ({ commandLine }) =>
        commandLine.includes(' queue') ? 'php artisan queue:failed' : 'php {line} --pretend',
      stops: ['php artisan migrate:rollback'],
    }),
  ],
  programs: {
    artisan: handleArtisan,
    sail: handleSail,
  },
});
