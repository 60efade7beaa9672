import { isLoopbackHost } from '../../database-config/connection.ts';
import { NO_ENV_FILES } from '../../database-config/env-files.ts';
import { DatabaseSettings } from '../../database-config/settings.ts';
import { readSourceCode } from '../../database-config/source-scanner.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { splitWords } from '../../util/text.ts';

function resolveEctoDatabase(invocation: Invocation): Database {
  const file = `config/${invocation.env.MIX_ENV ?? 'dev'}.exs`;
  const code = [file, 'config/runtime.exs']
    .map((configFile) => readSourceCode(invocation, configFile) ?? '')
    .join('\n');
  const repoConfigs = code.match(/^config .*Repo,.*(\n .*)*/gm);
  if (!repoConfigs) return { forTests: invocation.env.MIX_ENV === 'test' && !code.trim() };
  const database =
    new DatabaseSettings(invocation, file, code, NO_ENV_FILES).parseOptionsBlock(repoConfigs.join('\n')) ?? {};
  return {
    ...database,
    forTests:
      database.source === 'config/test.exs' && isLoopbackHost(database.host) && /_test/.test(database.name ?? ''),
  };
}

/** Matches an alias in mix.exs, such as `"ecto.reset": ["ecto.drop", "ecto.setup"]`. */
const ALIAS_PATTERN = /"?([\w.]+)"?:\s*\[([^\]]*)\]/g;
const ALIAS_STEP_PATTERN = /(?<=")\w[^",]*(?=")/g;

/** Returns the tasks of the alias `taskName`. The `test` alias is skipped, because it runs in the test environment. */
function listAliasSteps(mixFileText: string, taskName: string): string[] {
  if (taskName === 'test') return [];
  const aliasMatch = mixFileText.matchAll(ALIAS_PATTERN).find(([, alias]) => alias === taskName);
  return aliasMatch?.[2]?.match(ALIAS_STEP_PATTERN) ?? [];
}

export default definePack({
  id: 'ecto',
  detect: { packages: ['ecto_sql', 'ecto'] },
  database: resolveEctoDatabase,
  targetOptions: '-r= --repo=',
  // An alias passes its arguments only to its last task, so -h does not prevent the other tasks from running.
  valueOptions: '-h',
  rules: [
    defineDatabaseLossRule({
      id: 'ecto/drop',
      command: ['mix ecto.drop|ecto.reset', 'mix do ... ecto.drop*|ecto.reset*'],
      instead: '`mix ecto.migrate` runs only the pending migrations.',
      stops: ['mix ecto.reset'],
      passes: ['MIX_ENV=test mix ecto.reset'],
    }),
    defineRowLossRule({
      id: 'ecto/rollback',
      command: ['mix ecto.rollback', 'mix do ... ecto.rollback*'],
      instead: 'mix ecto.migrations',
      stops: ['mix ecto.rollback --all'],
    }),
  ],
  programs: {
    mix(invocation) {
      const [taskName = ''] = invocation.args;
      const steps = listAliasSteps(invocation.readFile('mix.exs') ?? '', taskName);
      invocation.interpreter.runUnlessRecursive(`mix ${taskName}`, () =>
        steps.map((step) => invocation.withChainStep().runCommand(['mix', ...splitWords(step)])),
      );
    },
  },
});
