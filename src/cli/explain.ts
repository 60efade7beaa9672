import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execaSync } from 'execa';
import { CliError } from '../cli-error.ts';
import type { Action, ExplainOptions, Explanation } from '../guard/index.ts';
import { createShellAction, parseJsonObject, printExplanation } from '../guard/index.ts';
import type { InstallLocation, LocationOptions } from '../install/location.ts';
import { formatCliCommand, formatDisplayPath } from '../install/location.ts';
import { createEventJson } from '../verify/hook.ts';
import { findInstallation } from './installation.ts';

function requireInstallation(options: LocationOptions): InstallLocation {
  const location = findInstallation(options);
  if (!location) throw new CliError('No guard is installed here. Run `haltline init` first.');
  return location;
}

/** Runs the installed guard with `--explain` on `action`, and returns its explanation. */
export function explainWithInstalledGuard(action: Action, options: LocationOptions): Explanation {
  const location = requireInstallation(options);
  const { stdout } = execaSync(process.execPath, [join(location.guardDir, 'guard.cjs'), '--explain'], {
    input: createEventJson(action, resolve(options.dir ?? '.')),
    env: { CLAUDE_PROJECT_DIR: location.root, NODE_OPTIONS: '' },
    reject: false,
  });
  const explanation = parseJsonObject(stdout) as Explanation | undefined;
  if (!explanation)
    throw new CliError(`The installed guard is broken. Run ${formatCliCommand(location, 'init --force')}.`);
  return explanation;
}

export function printInstalledGuardExplanation(commandText: string, options: LocationOptions & ExplainOptions): void {
  const location = requireInstallation(options);
  const explanation = explainWithInstalledGuard(createShellAction(commandText, options), options);
  const projectConfigPath = join(location.root, '.claude/haltline.json');
  const configPath = existsSync(projectConfigPath) ? projectConfigPath : location.configPath;
  printExplanation(explanation, formatDisplayPath(location, configPath), options.json);
}
