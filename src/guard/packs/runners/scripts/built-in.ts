// The package managers' built-in commands. A built-in command takes precedence over a script of the same name, except
// after `run`.

import type { Invocation } from '../../../model/invocation.ts';
import { listPathAndAncestors } from '../../../util/paths.ts';
import { expandTableKeys, getOwnProperty, splitWords } from '../../../util/text.ts';
import { readPackageManifest } from './manifest.ts';

/** The only scripts that npm runs without `run`. */
const NPM_SCRIPT_SHORTCUTS = splitWords('test start stop restart');

// `publish` and `version` are omitted from these lists, because they run the scripts of the same names. pnpm also
// prefers a script named `clean`, `deploy`, `rebuild` or `setup`.
const PNPM_COMMANDS =
  splitWords(`access add adduser approve-builds audit bin bugs c cache config create dedupe deprecate dist-tag dlx
  docs doctor env exec fetch get help import info init install licenses link list ll ln login logout ls outdated owner
  pack patch patch-commit patch-remove ping pkg pm prune remove repo rm root search self-update set show store team token
  un uninstall unlink unpublish up update upgrade view whoami why`);

const YARN_CLASSIC_COMMANDS =
  splitWords(`access add audit autoclean bin cache check config create dedupe dlx exec generate-lock-entry global help
  import info init install licenses link list login logout outdated owner pack policies prune remove tag team unlink
  unplug upgrade upgrade-interactive versions why`);

const YARN_BERRY_COMMANDS =
  splitWords(`add bin cache config constraints create dedupe dlx exec explain help info init install link npm
  pack patch patch-commit plugin rebuild remove search set stage unlink unplug up upgrade-interactive why`);

const BUN_COMMANDS =
  splitWords(`a add audit build completions create exec help info init install link list outdated patch patch-commit
  pm r remove repl rm test uninstall unlink update upgrade whoami why x`);

const COMMAND_ALIASES: Record<string, Record<string, string>> = {
  npm: expandTableKeys({ 't tst': 'test', 'i ci': 'install' }),
  pnpm: expandTableKeys({ 't tst': 'test', 'i ci': 'install' }),
  bun: expandTableKeys({ 'i ci': 'install' }),
};

export const resolveCommandAlias = (manager: string, command: string): string =>
  getOwnProperty(getOwnProperty(COMMAND_ALIASES, manager), command) ?? command;

const YARN_BERRY_VERSION_PATTERN = /^yarn@(?![01]\.)/;

/** True if the project selects Yarn 2 or later, through `packageManager` or .yarnrc.yml. The default is Yarn 1. */
function isYarnBerryProject(invocation: Invocation): boolean {
  const workingDirectory = invocation.resolveLocalPath('.');
  const pinnedManager = listPathAndAncestors(workingDirectory)
    .map((directory) => readPackageManifest(invocation, directory)?.packageManager)
    .find((value) => typeof value === 'string');
  return pinnedManager
    ? YARN_BERRY_VERSION_PATTERN.test(pinnedManager)
    : invocation.workspace.disk.findUp(workingDirectory, '.yarnrc.yml') !== undefined;
}

export function isPackageManagerCommand(invocation: Invocation, command: string): boolean {
  switch (invocation.program) {
    case 'npm':
      return !NPM_SCRIPT_SHORTCUTS.includes(command);
    case 'pnpm':
      return PNPM_COMMANDS.includes(command);
    case 'yarn':
      return (isYarnBerryProject(invocation) ? YARN_BERRY_COMMANDS : YARN_CLASSIC_COMMANDS).includes(command);
    default:
      return BUN_COMMANDS.includes(command);
  }
}
