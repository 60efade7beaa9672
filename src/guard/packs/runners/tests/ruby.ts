// Detects database wipes in the RSpec or Minitest setup of a Rails application.

import { resolveRailsDatabase } from '../../../database-config/rails.ts';
import type { Invocation } from '../../../model/invocation.ts';
import { emitTestWipe, globTestFiles, readSetupCode } from './setup.ts';

/** Matches DatabaseCleaner strategies, and calls that load fixtures or the schema. */
const WIPING_CALL_PATTERN = /clean_with|:truncation|:deletion|fixtures :all|maintain_test_schema|rails\/test_help/;
/** Matches `ENV.delete("DATABASE_URL")` and `ENV["DATABASE_URL"] = …`. */
const URL_OVERRIDE_PATTERN = /ENV(\.delete\(|\[).DATABASE_URL.(\)|\] *=[^=])/;
/** Matches `abort("…") if ENV["DATABASE_URL"]`. */
const URL_ABORT_PATTERN = /abort.*DATABASE_URL/;

function listSetupFiles(invocation: Invocation): string[] {
  const isRspec = invocation.program === 'rspec' || invocation.args.includes('spec');
  if (!isRspec) return ['test/test_helper.rb'];
  const patterns = ['spec/*_helper.rb', 'spec/support/*.rb'];
  return patterns.flatMap((pattern) => globTestFiles(invocation, pattern));
}

export function handleRailsTests(invocation: Invocation): void {
  if (invocation.readFile('config/database.yml') === undefined) return;
  const code = readSetupCode(invocation, listSetupFiles(invocation));
  const wipeCall = WIPING_CALL_PATTERN.exec(code)?.[0];
  if (!wipeCall || URL_OVERRIDE_PATTERN.test(code) || URL_ABORT_PATTERN.test(code)) return;
  emitTestWipe(invocation, {
    target: resolveRailsDatabase(invocation, 'test'),
    cause: `the set-up's ${wipeCall}`,
    instead:
      'give the test environment a database of its own: unset DATABASE_URL, or point it at one with test in its name.',
    developmentDatabase: resolveRailsDatabase(invocation.withContext({ env: {} }), 'development'),
  });
}
