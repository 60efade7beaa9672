import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { getMinimalEnv } from './hook.ts';

export interface InstalledClient {
  path: string;
  version?: string;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findExecutable(program: string): string | undefined {
  const fileNames = process.platform === 'win32' ? [`${program}.exe`, `${program}.cmd`] : [program];
  const directories = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return directories.flatMap((directory) => fileNames.map((name) => join(directory, name))).find(isExecutable);
}

/** Finds Claude Code on the PATH and queries its version, with `home` as a scratch home directory. */
export async function findClaudeClient(home: string): Promise<InstalledClient | undefined> {
  const path = findExecutable('claude');
  if (!path) return undefined;
  const env = { ...getMinimalEnv(), HOME: home, USERPROFILE: home };
  const { stdout } = await execa(path, ['--version'], {
    cwd: home,
    env,
    extendEnv: false,
    reject: false,
    timeout: 5000,
    stdin: 'ignore',
  });
  return { path, version: /\d+\.\d+\.\d+/.exec(stdout ?? '')?.[0] };
}
