// Reads the git config that affects other subcommands, and handles `git config` and `git remote`.

import type { Invocation } from '../../model/invocation.ts';
import type { ParsedArgs } from '../../util/args.ts';
import type { Env } from '../../util/env.ts';
import { splitAtEquals } from '../../util/text.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import type { GitConfigReader, SubcommandHandler } from './command.ts';
import { normalizeConfigKey, parseSubcommandArgs, recordGitStep } from './command.ts';

/** Returns the per-command config overrides from `env` and `globalArgs`, in increasing order of precedence. */
function getConfigOverrides(env: Env, globalArgs: ParsedArgs): { key: string; value: string }[] {
  const overrides: { key: string; value: string }[] = [];
  // Git treats a key without a value as true.
  const addOverride = (key = '', value = 'true') => overrides.push({ key: normalizeConfigKey(key), value });
  for (const name of Object.keys(env)) {
    if (!name.startsWith('GIT_CONFIG_KEY_')) continue;
    addOverride(env[name], env[name.replace('KEY', 'VALUE')]);
  }
  for (const [key, variable = ''] of globalArgs.getValues('--config-env').map(splitAtEquals)) {
    addOverride(key, env[variable]);
  }
  for (const [key, value] of globalArgs.getValues('-c').map(splitAtEquals)) addOverride(key, value);
  return overrides;
}

/**
 * Returns a reader for the config of `repo` with the overrides applied. `globalArgs` are the options before the
 * subcommand.
 */
export function createConfigReader(
  { env }: Invocation,
  globalArgs: ParsedArgs,
  repo: Repo | undefined,
): GitConfigReader {
  const overrides = getConfigOverrides(env, globalArgs);
  return (key) => {
    const storedValues = repo?.getConfigValues(key) ?? [];
    const matchingOverrides = overrides.filter((override) => override.key === key);
    return [...storedValues, ...matchingOverrides.map(({ value }) => value)];
  };
}

const handleConfig: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, { valueOptions: '-f --file --type' });
  if (args.hasOption('-f --file --get --get-all --get-regexp --unset')) return;
  // `git config set KEY VALUE` is the newer form of `git config KEY VALUE`.
  const keyIndex = args.operands[0] === 'set' ? 1 : 0;
  const [key = '', value] = args.operands.slice(keyIndex);
  if (!key.includes('.') || value === undefined) return;
  recordGitStep(git, { op: 'config', key: normalizeConfigKey(key), value });
};

/** Handles `git remote`. A removed remote is recorded with an empty URL. */
const handleRemote: SubcommandHandler = (git) => {
  const [action = '', name, url = ''] = parseSubcommandArgs(git, { valueOptions: '-t -m' }).operands;
  if (!['add', 'set-url', 'remove', 'rm'].includes(action)) return;
  recordGitStep(git, { op: 'config', key: `remote.${name}.url`, value: url });
};

export const CONFIG_HANDLERS: Record<string, SubcommandHandler> = { config: handleConfig, remote: handleRemote };
