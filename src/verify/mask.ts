// Checks that a credential in a call's output is masked, and that Claude Code's mod is installed.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import {
  claudeAdapter,
  createClaudeHookFile,
  formatList,
  isModDisabled,
  MOD_DIR,
  parseExample,
} from '../guard/index.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatCliCommand, formatDisplayPath } from '../install/location.ts';
import type { Manifest } from '../install/manifest.ts';
import { hashContent, readTextLeniently } from '../install/manifest.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';
import { runHook } from './hook.ts';
import type { Sandbox } from './sandbox.ts';
import { getLauncherCommand, writeFiles } from './sandbox.ts';
import type { SettingsFile } from './scopes.ts';

const { pass, warn, fail } = createCheckFactories('mask');

export const FAKE_KEY_MASK = '[haltline hid VERIFY_SECRET]';

/**
 * Writes a fake key to an env file and to `logFile`, which is not a secret file. The key has no vendor's format, so no
 * client masks it by itself.
 */
export function writeFakeKey({ cwd }: Sandbox): { key: string; logFile: string } {
  // The interleaved letters keep the key from being classified as a placeholder.
  const key = [...randomBytes(10).toString('hex')].join('Z');
  writeFiles(cwd, { '.env.local': `VERIFY_SECRET=${key}\n`, 'server.log': `signed in with ${key}\n` });
  return { key, logFile: 'server.log' };
}

/** Sends output that contains the fake key through both the settings entry and the mod's entry point. */
export async function checkMask({ scope }: InstallLocation, sandbox: Sandbox, repairAdvice: string): Promise<Check> {
  const { key, logFile } = writeFakeKey(sandbox);
  const endEvent = claudeAdapter.createPostCallEvent(parseExample(`cat ${logFile}`), sandbox.cwd);
  const results = await Promise.all([
    runHook(
      createClaudeHookFile(scope).lifecycleEntries[0]?.command ?? '',
      JSON.stringify({ ...endEvent, tool_response: { stdout: key } }),
      sandbox,
    ),
    runHook(
      `${getLauncherCommand(sandbox, 'after.sh')} --mod`,
      JSON.stringify({ ...endEvent, hook_event_name: 'output', text: key }),
      sandbox,
    ),
  ]);
  return results.every(({ stdout }) => stdout.includes(FAKE_KEY_MASK) && !stdout.includes(key))
    ? pass('mask', "A fake key in a call's output was hidden")
    : fail('mask', "A fake key in a call's output was not hidden.", repairAdvice);
}

const MISSING_MOD_CONSEQUENCE = 'Without it, Claude Code sends the output of a failed command as it is.';

export function* checkMod(
  location: InstallLocation,
  { modFiles = {} }: Manifest,
  files: SettingsFile[],
): Generator<Check> {
  const changedPaths = Object.entries(modFiles)
    .map(([name, hash]) => ({ path: join(location.claudeDir, MOD_DIR, name), hash }))
    .filter(({ path, hash }) => hashContent(readTextLeniently(path) ?? '') !== hash)
    .map(({ path }) => formatDisplayPath(location, path));
  if (changedPaths.length > 0) {
    const fix = `Run ${formatCliCommand(location, 'init --force')}.`;
    yield warn('mod', `The mod is missing or changed: ${formatList(changedPaths)}. ${MISSING_MOD_CONSEQUENCE}`, fix);
  }
  for (const { scope, path } of files.filter(({ settings }) => isModDisabled(settings))) {
    const message = `${formatDisplayPath(location, path)} turns the mod off. ${MISSING_MOD_CONSEQUENCE}`;
    const check = warn('mod-off', message, 'Remove haltline from enabledPlugins.');
    yield scope === 'project' ? check : markPersonal(check);
  }
}
