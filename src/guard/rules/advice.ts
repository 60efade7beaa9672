// Advice fragments that several rules share.

import { formatPathArgument } from '../impact/path-format.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Violation } from '../model/verdict.ts';
import type { Repo } from '../workspace/git/repo.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Returns `path` and an unused sibling path, formatted as the operands of `mv` or `cp`. */
export function formatBackupOperands(workspace: Workspace, path: string): string {
  let backupPath = `${path}.old`;
  for (let suffixNumber = 2; workspace.disk.getKind(backupPath); suffixNumber++)
    backupPath = `${path}.old${suffixNumber}`;
  return `${formatPathArgument(workspace, path)} ${formatPathArgument(workspace, backupPath)}`;
}

/** Returns advice to rename `paths`, in the syntax of the agent's shell. */
export function formatRenameAdvice(paths: readonly string[], invocation: Invocation): string {
  const isPowerShell = invocation.interpreter.dialect === 'powershell';
  const moveProgram = isPowerShell ? 'Move-Item' : 'mv';
  const moveCommands = paths.map((path) => `${moveProgram} ${formatBackupOperands(invocation.workspace, path)}`);
  const command = moveCommands.join(isPowerShell ? '; ' : ' && ');
  return `\`${command}\` clears the way and keeps the files.`;
}

/**
 * Creates a violation for a target that is unknown until run time. The message includes `target` only if part of it is
 * known.
 */
export function createUnknownTargetViolation(target: string): Violation {
  const hasKnownPart = /\w/.test(target);
  const consequence = 'would destroy something that cannot be known before the command runs';
  return {
    rule: 'files/unknown-target',
    consequence: hasKnownPart ? `${consequence}: ${target}` : consequence,
    instead: 'print the path first, as in `echo "$TARGET"`, then run the command again with the literal path.',
  };
}

/** Returns `git`, with `-C` if the repository is not the one in the working directory. */
export function formatGitCommand({ root }: Repo, workspace: Workspace): string {
  const currentRepo = workspace.findRepo(workspace.resolveRealPath(workspace.cwd));
  return currentRepo?.root === root ? 'git' : `git -C ${formatPathArgument(workspace, root)}`;
}
