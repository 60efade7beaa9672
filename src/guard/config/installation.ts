// The locations of haltline's own files.

import { basename, join, resolve } from 'node:path';
import type { Env } from '../util/env.ts';
import { isWindows } from '../util/paths.ts';
import type { Profile } from './profile.ts';

/** The absolute paths and the environment with which a client was started. */
export interface ClientEnvironment {
  project: string;
  startDirectory: string;
  home: string;
  env: Env;
}

/** Describes how one client is configured to start the guard, so that the guard can protect that configuration. */
export interface HookConfiguration {
  /** Returns the directories that may contain a guard and its config. */
  listGuardDirectories(clientEnvironment: ClientEnvironment): string[];
  /** Returns the files that start the guard or can disable it. */
  listConfigFiles(clientEnvironment: ClientEnvironment): string[];
  /**
   * Describes how changing `path` from `oldText` to `newText` weakens the guard, if it does. `newText` may be unknown.
   */
  describeHarm(oldText: string, newText: string, path: string): string | undefined;
}

/** One installed guard. */
export interface Installation {
  scope: 'project' | 'user';
  /** The directory that contains haltline.json and hooks/haltline. */
  claudeDir: string;
  profile: Profile;
  hookConfigurations: HookConfiguration[];
  /** Set if the launcher started the guard without its profile. */
  problem?: string;
}

export const GUARD_DIR = 'hooks/haltline';

/** The directory of Claude Code's mod, relative to `claudeDir`. */
export const MOD_DIR = 'skills/haltline';

/** Relative to the git directory. Contains the pin's launcher and its copy of the project's .claude files. */
export const PIN_DIR = 'haltline';

export const isPinnedCopy = ({ claudeDir }: Installation): boolean => basename(resolve(claudeDir)) === PIN_DIR;

/**
 * Matches the launcher's path, because a user's own hook may mention the guard's directory, for example to protect it.
 */
export const isGuardLaunchCommand = (text: string): boolean => /hooks\/haltline\/(run\.sh|guard\.cjs)/.test(text);

/** True for the hook entries of lifecycle events (call end, prompt, turn end), which block nothing. */
export const isLifecycleHookCommand = (text: string): boolean => text.includes(`${GUARD_DIR}/after.sh`);

export const isGuardEntry = (text: string): boolean => isGuardLaunchCommand(text) || isLifecycleHookCommand(text);

export const getHomeDirectory = (env: Env): string =>
  env.HOME || env.USERPROFILE || process.getBuiltinModule('node:os').homedir();

/** Returns the directory of the user-scope guard and the block log. */
export const getUserClaudeDirectory = (env: Env = process.env): string =>
  env.CLAUDE_CONFIG_DIR || join(getHomeDirectory(env), '.claude');

/**
 * Returns the directory for machine-local state. On Windows it is under LOCALAPPDATA, because Git Bash and PowerShell
 * may disagree on the home directory.
 */
export function getStateDirectory(env: Env = process.env): string {
  const localAppData = isWindows() ? env.LOCALAPPDATA : undefined;
  return join(env.XDG_STATE_HOME || localAppData || join(getHomeDirectory(env), '.local/state'), 'haltline');
}

/** Returns the state directory and, on Windows, the locations that 0.2.0 used under each possible home directory. */
export function listStateDirectories(env: Env = process.env): string[] {
  const homeDrivePath = env.HOMEDRIVE && env.HOMEPATH && env.HOMEDRIVE + env.HOMEPATH;
  const homeDirectories = isWindows() && !env.XDG_STATE_HOME ? [env.HOME, env.USERPROFILE, homeDrivePath] : [];
  const legacyDirectories = homeDirectories.flatMap((home) => (home ? [join(home, '.local/state/haltline')] : []));
  return [...new Set([getStateDirectory(env), ...legacyDirectories])];
}
