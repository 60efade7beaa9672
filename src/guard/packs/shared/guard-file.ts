import { GUARD_DIR, PIN_DIR } from '../../config/installation.ts';
import type { Invocation } from '../../model/invocation.ts';
import { containsPath, joinPath } from '../../util/paths.ts';

/**
 * True if `path` belongs to an installed guard. The agent cannot modify those files, so they need not be interpreted.
 */
export function isInstalledGuardFile({ workspace }: Invocation, path: string): boolean {
  if (!path.includes('/haltline/')) return false;
  const repo = workspace.findRepo(workspace.project);
  const claudeDirectories = [workspace.installation.claudeDir, joinPath(workspace.project, '.claude')];
  const guardDirectories = [
    ...claudeDirectories.map((claudeDirectory) => joinPath(claudeDirectory, GUARD_DIR)),
    ...(repo ? [joinPath(repo.commonDir, PIN_DIR)] : []),
  ];
  return guardDirectories.some((directory) =>
    containsPath(workspace.resolveRealPath(directory), workspace.resolveRealPath(path)),
  );
}
