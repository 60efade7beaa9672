import { getStageName } from '../../database-config/connection.ts';
import { hasLaterMigration } from '../../database-config/migrations.ts';
import { getRailsStage, resolveRailsDatabase } from '../../database-config/rails.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { hasOption, matchCommand } from '../../model/pattern.ts';
import { ParsedArgs } from '../../util/args.ts';
import { splitWords } from '../../util/text.ts';
import { runFrameworkConsole } from '../shared/console.ts';
import { createSqlHandler } from '../shared/sql.ts';

/** With these options, Rake runs no task. */
const DRY_RUN_OPTIONS = '-n|--dry-run|-D|--describe|-T|--tasks|-W|--where|-P|--prereqs';

const buildTaskPattern = (names: string) =>
  `rails|rake ... ${splitWords(names)
    .flatMap((name) => [`?(app:)db:${name}`, `?(app:)db:${name}:*`])
    .join('|')}`;

/** These tasks purge the test environment's databases, regardless of the current environment. */
const TEST_TASKS = `${buildTaskPattern('test:prepare test:purge test:load* test:clone*')}|test:db`;

function emitTestDatabaseWipe(invocation: Invocation): void {
  if (!matchCommand(TEST_TASKS, invocation) || hasOption(invocation.args, `${DRY_RUN_OPTIONS}|-h|--help`)) return;
  invocation.emitEffect({
    kind: 'wipe',
    rule: 'rails/reset',
    loses: 'every row',
    instead: 'give the test environment a database of its own in config/database.yml, with test in its name.',
    database: resolveRailsDatabase(invocation, 'test', getRailsStage(invocation)),
  });
}

/** True if the command reverts a migration, either explicitly or by migrating to an earlier VERSION. */
function isRollback(invocation: Invocation): boolean {
  if (/db:(rollback|migrate:(redo|down))/.test(invocation.commandLine)) return true;
  if (/migrate:(up|status)/.test(invocation.commandLine)) return false;
  const version = getStageName(invocation, 'VERSION');
  return version === '0' || hasLaterMigration(invocation, ['db/migrate'], version);
}

export default definePack({
  id: 'rails',
  detect: { packages: ['rails', 'activerecord'], files: ['bin/rails'] },
  database: resolveRailsDatabase,
  valueOptions: '-e -r -f -I',
  rules: [
    defineDatabaseLossRule({
      id: 'rails/reset',
      command: [
        buildTaskPattern(
          'drop purge reset setup schema:load structure:load truncate_all seed:replant fixtures:load migrate:reset',
        ),
        'setup --reset',
      ],
      unless: DRY_RUN_OPTIONS,
      instead:
        '`bin/rails db:prepare` creates the database if it is missing, and otherwise only runs pending migrations.',
      stops: ['bin/rails db:drop db:create', 'bundle exec rake db:schema:load'],
      passes: ['RAILS_ENV=test bin/rails db:reset', 'bin/rails db:test:prepare'],
    }),
    defineRowLossRule({
      id: 'rails/rollback',
      command: [buildTaskPattern('rollback migrate:redo migrate:down'), buildTaskPattern('migrate')],
      unless: DRY_RUN_OPTIONS,
      passes: ['bin/rails db:migrate'],
      when: (_, invocation) => isRollback(invocation),
      instead: 'bin/rails db:migrate:status',
      stops: ['bin/rails db:rollback'],
    }),
  ],
  programs: {
    'rails rake'(invocation) {
      emitTestDatabaseWipe(invocation);
      if (invocation.args.includes('db:seed'))
        runFrameworkConsole(
          invocation.withChainStep(),
          'ruby',
          invocation.readFile('db/seeds.rb'),
          resolveRailsDatabase,
        );
      const [subcommand = '', code] = new ParsedArgs(invocation.args, { valueOptions: '-e --environment' }).operands;
      if (/^(r|runner|c|console)$/.test(subcommand) && !invocation.args.includes('--sandbox')) {
        runFrameworkConsole(
          invocation,
          'ruby',
          code?.endsWith('.rb') || code === '-' ? invocation.readFile(code) : code,
          resolveRailsDatabase,
        );
      }
      createSqlHandler(/^db(console)?( |$)/, resolveRailsDatabase)(invocation);
      return {};
    },
  },
});
