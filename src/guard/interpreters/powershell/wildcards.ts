import type { Invocation } from '../../model/invocation.ts';
import type { Env } from '../../util/env.ts';
import { isKnown } from '../../util/placeholders.ts';
import { getOwnProperty } from '../../util/text.ts';
import { expandGlob } from '../../workspace/filesystem/glob.ts';

/** Returns the absolute paths that `operand` matches. In Windows shells, each command expands its own wildcards. */
export function expandWindowsWildcards(invocation: Invocation, operand: string): string[] {
  const path = invocation.resolvePath(operand);
  if (!/[*?]/.test(path) || !isKnown(path) || invocation.host) return [path];
  const matches = expandGlob(invocation.workspace.disk, '/', path.replace(/[()[\]]/g, '\\$&'), {
    dotglob: true,
    globstar: true,
    ignoreCase: true,
  });
  invocation.context.globMatches?.addPaths(matches);
  return matches.length > 0 ? matches : [path];
}

/** The variables that Windows always sets, used if the hook's environment lacks them. */
const WINDOWS_DEFAULT_VARIABLES: Record<string, string> = {
  systemdrive: 'C:',
  homedrive: 'C:',
  systemroot: 'C:\\Windows',
  windir: 'C:\\Windows',
  programfiles: 'C:\\Program Files',
  programdata: 'C:\\ProgramData',
};

/** Returns the value of the environment variable `name`, which is matched case-insensitively. */
export function getWindowsEnvVariable(env: Env, name: string): string | undefined {
  const lowercaseName = name.toLowerCase();
  const key = Object.keys(env).findLast((candidateKey) => candidateKey.toLowerCase() === lowercaseName);
  const home = env.USERPROFILE ?? env.HOME;
  const derivedVariables = {
    userprofile: home,
    appdata: `${home}/AppData/Roaming`,
    localappdata: `${home}/AppData/Local`,
    temp: '/tmp',
    tmp: '/tmp',
  };
  return key
    ? env[key]
    : (getOwnProperty(WINDOWS_DEFAULT_VARIABLES, lowercaseName) ?? getOwnProperty(derivedVariables, lowercaseName));
}
