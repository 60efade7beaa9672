// The settings files that Claude Code reads, in increasing order of precedence.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { CliError } from '../cli-error.ts';
import { readUtf8File } from '../files.ts';
import type { ClaudeSettings } from '../guard/index.ts';
import { getUserClaudeDirectory, isRecord } from '../guard/index.ts';
import type { InstallLocation } from '../install/location.ts';
import { findSettingsError, parseSettings } from '../install/settings-file.ts';

export interface SettingsFile {
  scope: 'user' | 'project' | 'local' | 'managed';
  path: string;
  text?: string;
  /** Why the client rejects the file. `settings` is empty in that case. */
  error?: string;
  settings: ClaudeSettings;
}

const MANAGED_DIRS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

function listManagedSettingsPaths(): string[] {
  const directory = process.env.HALTLINE_MANAGED_DIR ?? MANAGED_DIRS[process.platform] ?? '/etc/claude-code';
  const dropInDirectory = join(directory, 'managed-settings.d');
  const names = existsSync(dropInDirectory)
    ? readdirSync(dropInDirectory).filter((name) => /^[^.].*\.json$/.test(name))
    : [];
  return [join(directory, 'managed-settings.json'), ...names.sort().map((name) => join(dropInDirectory, name))];
}

function loadSettingsFile(scope: SettingsFile['scope'], path: string): SettingsFile {
  try {
    const text = readUtf8File(path);
    const error = findSettingsError(text);
    return { scope, path, text, error, settings: error ? {} : parseSettings(text) };
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    return { scope, path, error: error.message.replace(/\.$/, ''), settings: {} };
  }
}

export const loadSettingsFiles = ({ root }: InstallLocation): SettingsFile[] => [
  loadSettingsFile('user', join(getUserClaudeDirectory(), 'settings.json')),
  loadSettingsFile('project', join(root, '.claude/settings.json')),
  loadSettingsFile('local', join(root, '.claude/settings.local.json')),
  ...listManagedSettingsPaths().map((path) => loadSettingsFile('managed', path)),
];

/** Returns the environment variables that the settings pass to hooks. */
export const getSettingsEnv = (files: readonly SettingsFile[]): Record<string, string> =>
  Object.fromEntries(
    files.flatMap(({ settings: { env } }) =>
      Object.entries(isRecord(env) ? env : {}).map(([name, value]) => [name, String(value)]),
    ),
  );
