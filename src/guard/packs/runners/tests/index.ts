// Test runners. A run is stopped only if its setup code wipes a database that is known not to be a test database.

import type { ProgramHandler } from '../../../model/pack.ts';
import { definePack } from '../../../model/pack.ts';
import { handleTestFixtures } from './fixtures.ts';
import { handlePhpunit } from './phpunit.ts';
import { handleRailsTests } from './ruby.ts';

const INFORMATIONAL_OPTIONS = ['-h', '--help', '--version', '--co', '--collect-only', '--dry-run'];
/** Matches the task in `rails t`, `rails test:models` and `rake spec`. */
const RAILS_TEST_TASK_PATTERN = /^(t|test(:\w+)?|spec)$/;

const isInformationalOption = (arg: string): boolean => INFORMATIONAL_OPTIONS.includes(arg) || arg.startsWith('--list');

/**
 * Returns a handler that calls `handler` if tests run on the local host. Setup files on a remote host cannot be read.
 */
function createTestRunnerHandler(handler: ProgramHandler): ProgramHandler {
  return (invocation) => {
    if (!invocation.host && !invocation.args.some(isInformationalOption)) handler(invocation);
  };
}

/** Returns a handler for a program that runs tests only if its first argument satisfies `isTestSubcommand`. */
function createTestSubcommandHandler(
  isTestSubcommand: (subcommand: string) => boolean,
  handler: ProgramHandler,
): ProgramHandler {
  return (invocation) => {
    if (isTestSubcommand(invocation.args[0] ?? '')) createTestRunnerHandler(handler)(invocation);
  };
}

export default definePack({
  id: 'tests',
  rules: [
    {
      id: 'tests/wipe',
      loses: 'a working database, to the set-up of a test run',
      stops: [
        `echo 'Base.metadata.drop_all(create_engine(os.environ["DATABASE_URL"]))' > conftest.py; DATABASE_URL=postgres://db.example.com/ledger pytest`,
      ],
      passes: ['DATABASE_URL=postgres://db.example.com/ledger pytest'],
    },
  ],
  programs: {
    artisan: createTestSubcommandHandler((subcommand) => subcommand === 'test', handlePhpunit),
    'phpunit pest': createTestRunnerHandler(handlePhpunit),
    rspec: createTestRunnerHandler(handleRailsTests),
    'rails rake': createTestSubcommandHandler(
      (subcommand) => RAILS_TEST_TASK_PATTERN.test(subcommand),
      handleRailsTests,
    ),
    'pytest py.test jest vitest mocha': createTestRunnerHandler(handleTestFixtures),
    playwright: createTestSubcommandHandler((subcommand) => subcommand === 'test', handleTestFixtures),
  },
});
