import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { CliError } from '../cli-error.ts';
import { GUARD_DIR, getUserClaudeDirectory } from '../guard/index.ts';

/** The paths of one installation of the guard. */
export interface InstallLocation {
  scope: 'project' | 'user';
  /** The root of the repository in which the command runs, in the user scope too. */
  root: string;
  isInRepository: boolean;
  claudeDir: string;
  settingsPath: string;
  configPath: string;
  guardDir: string;
}

export interface LocationOptions {
  user?: boolean;
  dir?: string;
}

function findRepositoryRoot(directory: string): string | undefined {
  const hasGitFile = statSync(join(directory, '.git'), { throwIfNoEntry: false })?.isFile();
  if (hasGitFile || existsSync(join(directory, '.git/HEAD'))) return directory;
  return dirname(directory) === directory ? undefined : findRepositoryRoot(dirname(directory));
}

export function resolveLocation({ user, dir: directory = '.' }: LocationOptions): InstallLocation {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw new CliError(`${directory} is not a directory.`, 2);
  const startDirectory = realpathSync(directory);
  const repositoryRoot = findRepositoryRoot(startDirectory);
  const root = repositoryRoot ?? startDirectory;
  const claudeDir = user ? resolve(getUserClaudeDirectory()) : join(root, '.claude');
  return {
    scope: user ? 'user' : 'project',
    root,
    isInRepository: repositoryRoot !== undefined,
    claudeDir,
    settingsPath: join(claudeDir, 'settings.json'),
    configPath: join(claudeDir, 'haltline.json'),
    guardDir: join(claudeDir, GUARD_DIR),
  };
}

/** Formats `path` for a message: relative to the repository root if it is inside, otherwise absolute. */
export function formatDisplayPath({ root }: InstallLocation, path: string): string {
  const relativePath = relative(root, path);
  return (relativePath.startsWith('..') ? path : relativePath).replaceAll('\\', '/');
}

/** Formats a haltline command for a message, with `--user` in the user scope. */
export const formatCliCommand = ({ scope }: InstallLocation, subcommand: string): string =>
  `\`haltline ${subcommand}${scope === 'user' ? ' --user' : ''}\``;
