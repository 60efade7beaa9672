import type { Invocation } from '../../model/invocation.ts';
import { containsPath, resolvePath } from '../../util/paths.ts';

/** Matches a drive letter such as `D:`, which as a command changes the drive in PowerShell and cmd. */
export const DRIVE_COMMAND_PATTERN = /^[a-z]:$/i;

/**
 * Returns `invocation` with its working directory on `drive`. Each drive has its own working directory. Only that of
 * the call's drive is known, so other drives use their root.
 */
export function changeDrive(invocation: Invocation, drive: string): Invocation {
  const root = resolvePath('/', drive);
  return invocation.withContext({
    cwd: [invocation.cwd, invocation.workspace.cwd].find((directory) => containsPath(root, directory)) ?? root,
  });
}
