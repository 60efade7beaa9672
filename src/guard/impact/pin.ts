// Locates the guard's launcher and pin, for the rules that protect them.

import { GUARD_DIR, isGuardEntry, isGuardLaunchCommand, PIN_DIR } from '../config/installation.ts';
import { getBaseName, getParentPath, joinPath, resolvePath } from '../util/paths.ts';
import { isRecord, parseJsonObject } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { canUsePowerShell, formatPathArgument } from './path-format.ts';

/**
 * Returns the command that runs the installed guard without the npm package. With PowerShell, `sh` may be unavailable.
 */
export function getLauncherCommand(workspace: Workspace): string {
  const [program, file] = canUsePowerShell(workspace) ? ['node', 'guard.cjs'] : ['sh', 'run.sh'];
  const directory = joinPath(workspace.resolveRealPath(workspace.installation.claudeDir), GUARD_DIR);
  return `${program} ${formatPathArgument(workspace, joinPath(directory, file))}`;
}

export function getPinDirectory(workspace: Workspace): string | undefined {
  const repo = workspace.findRepo(workspace.project);
  return repo && joinPath(repo.commonDir, PIN_DIR);
}

/**
 * Returns the path of the main checkout's local settings, which Claude Code loads in every subdirectory and worktree.
 */
export function getPinSettingsPath(workspace: Workspace): string {
  const gitDir = getParentPath(getPinDirectory(workspace) ?? '/');
  const mainCheckout = getBaseName(gitDir) === '.git' ? getParentPath(gitDir) : workspace.project;
  return joinPath(mainCheckout, '.claude/settings.local.json');
}

export const isPinned = (workspace: Workspace): boolean =>
  workspace.disk.getKind(joinPath(getPinDirectory(workspace) ?? '/', 'run.sh')) === 'file' &&
  isGuardLaunchCommand(workspace.disk.readFile(getPinSettingsPath(workspace)) ?? '');

/**
 * Returns the pin's settings file if the shared settings next to it also start the guard, in which case git may remove
 * it.
 */
export function findRedundantPinFile(workspace: Workspace): string | undefined {
  const file = getPinSettingsPath(workspace);
  return isGuardLaunchCommand(workspace.disk.readFile(resolvePath(file, '../settings.json')) ?? '') ? file : undefined;
}

/**
 * True if `file` contains only the guard's hooks, so that `pin` can recreate it. Any other settings are the user's, and
 * are not checkpointed.
 */
export function hasOnlyPinHooks(workspace: Workspace, file: string): boolean {
  const { hooks, ...otherSettings } = parseJsonObject(workspace.disk.readFile(file)) ?? {};
  const groups = Object.values(isRecord(hooks) ? hooks : {}).flat();
  const handlers = groups.flatMap((group) => (isRecord(group) ? group.hooks : group));
  const hasOnlyGuardHandlers =
    handlers.length > 0 && handlers.every((handler) => isGuardEntry(JSON.stringify(handler ?? null)));
  return hasOnlyGuardHandlers && Object.keys(otherSettings).length === 0;
}
