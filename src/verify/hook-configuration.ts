// Checks that Claude Code's settings make it call the guard and honor the verdict.

import { existsSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import type { ClaudeHook, ClaudeSettings, HookEntry } from '../guard/index.ts';
import {
  createClaudeHookFile,
  GUARDED_TOOLS,
  getLauncherCommand,
  LIMITS,
  listHooks,
  listLifecycleHooks,
  listPreCallHooks,
} from '../guard/index.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatCliCommand, formatDisplayPath } from '../install/location.ts';
import { isNewerVersion } from '../install/manifest.ts';
import { renderFindNodeScript } from '../install/render.ts';
import { parseSettings } from '../install/settings-file.ts';
import { createBareWorkspace } from '../install/workspace.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';
import type { InstalledClient } from './client.ts';
import type { SpawnContext } from './hook.ts';
import { getHookShell, getMinimalEnv, runHook } from './hook.ts';
import type { SettingsFile } from './scopes.ts';
import { getSettingsEnv } from './scopes.ts';

const { pass, warn, fail } = createCheckFactories('wiring');

/** True if `matcher` selects `tool`. A matcher is a list of names unless it contains a regex metacharacter. */
function matchesTool(matcher: unknown, tool: string): boolean {
  if (typeof matcher !== 'string' || matcher === '' || matcher === '*') return true;
  if (/^[\w|, -]+$/.test(matcher)) return matcher.split(/\s*[|,]\s*/).includes(tool);
  try {
    return new RegExp(matcher).test(tool);
  } catch {
    return false;
  }
}

/** Returns the `tools` that none of `hooks` matches, and "MCP tools" if those are unmatched too. */
function listUnmatchedTools(hooks: ClaudeHook[], tools: string[]): string[] {
  const isMatched = (tool: string) => hooks.some(({ matcher }) => matchesTool(matcher, tool));
  // The client also runs a Bash hook for the Monitor tool.
  const unmatchedTools = tools.filter((tool) => !isMatched(tool) && !(tool === 'Monitor' && isMatched('Bash')));
  return isMatched('mcp__server__tool') ? unmatchedTools : [...unmatchedTools, 'MCP tools'];
}

/** Returns the lifecycle events for which `settings` has no entry equivalent to the one that `init` writes. */
function listUnconfiguredEvents(settings: ClaudeSettings, scope: InstallLocation['scope']): string[] {
  const installedHooks = listLifecycleHooks(settings);
  const isConfigured = ({ event, command, group }: HookEntry) => {
    const hooks = installedHooks.filter(({ path, handler }) => {
      const hasDefaultOptions = !handler.async && handler.if === undefined && handler.onFailure !== 'block';
      return path[1] === event && handler.command === command && hasDefaultOptions;
    });
    return group?.matcher ? listUnmatchedTools(hooks, GUARDED_TOOLS).length === 0 : hooks.length > 0;
  };
  return createClaudeHookFile(scope).lifecycleEntries.flatMap((entry) => (isConfigured(entry) ? [] : entry.event));
}

/** Returns the warning for a `file` that lacks the entries for `events`. */
export const formatMissingEntriesWarning = (file: string, events: string[]): string =>
  `In ${file}, the entry for ${events.join(', ')} is missing or changed. Calls are still evaluated, but credentials in their output may not be hidden, and history and undo cannot tell for sure what each one changed.`;

function* checkHandler({ handler }: ClaudeHook, displayPath: string, fix: string): Generator<Check> {
  if (handler.async === true || handler.asyncRewake === true)
    yield fail('async', `The entry in ${displayPath} is async, and an async hook never blocks.`, fix);
  if (handler.onFailure !== 'block')
    yield fail(
      'on-failure',
      `The entry in ${displayPath} lacks "onFailure": "block", so a timeout lets the call through.`,
      fix,
    );
  if (handler.if !== undefined)
    yield fail('condition', `The entry in ${displayPath} has an "if", so it is skipped for other calls.`, fix);
  if (Number(handler.timeout) * 1000 <= LIMITS.deadlineMs)
    yield warn('timeout', `The timeout in ${displayPath} is not longer than the guard's own deadline of 15 s.`, fix);
}

/** Returns the key in `settings` that permits only managed hooks, if there is one. */
function findManagedOnlyPolicy(settings: ClaudeSettings): string | undefined {
  if (settings.allowManagedHooksOnly === true) return 'allowManagedHooksOnly';
  const pluginOnly = settings.strictPluginOnlyCustomization;
  const areHooksRestricted = pluginOnly === true || (Array.isArray(pluginOnly) && pluginOnly.includes('hooks'));
  return areHooksRestricted ? 'strictPluginOnlyCustomization' : undefined;
}

function* checkPolicies(location: InstallLocation, files: SettingsFile[]): Generator<Check> {
  for (const { scope, path, error, settings } of files) {
    const displayPath = formatDisplayPath(location, path);
    if (error) {
      const checkArgs = [
        'rejected',
        `Claude Code ignores ${displayPath} whole: ${error}.`,
        'Correct that line.',
      ] as const;
      yield scope === location.scope ? fail(...checkArgs) : markPersonal(warn(...checkArgs));
    }
    if (settings.disableAllHooks === true)
      yield fail(
        'disabled',
        `disableAllHooks is set in ${displayPath}, which turns every hook off.`,
        'Remove that key.',
      );
    const policy = findManagedOnlyPolicy(settings);
    if (scope === 'managed' && policy) {
      yield fail(
        'managed-only',
        `${policy} in ${displayPath} lets only managed hooks run.`,
        'Ask your administrator to lift it, or to add the entry to the managed settings.',
      );
    }
  }
}

export function checkSettings(
  location: InstallLocation,
  files: SettingsFile[],
): { checks: Check[]; command?: string; shell?: unknown } {
  const checks = [...checkPolicies(location, files)];
  const scopeIndex = files.findIndex(({ scope }) => scope === location.scope);
  const displayPath = formatDisplayPath(location, location.settingsPath);
  const rerunAdvice = `Run ${formatCliCommand(location, 'init')}.`;
  const hooks = listPreCallHooks(files[scopeIndex]?.settings ?? {});
  const [entry] = hooks;
  // An entry in a rejected file can still be run, and `--live` then shows how the client behaves.
  if (files[scopeIndex]?.error)
    return { checks, command: listPreCallHooks(parseSettings(files[scopeIndex].text))[0]?.handler.command?.toString() };
  if (!entry) {
    const hasUserGuard = files.some(({ scope, settings }) => scope === 'user' && listPreCallHooks(settings).length > 0);
    const fix = hasUserGuard
      ? `${rerunAdvice} To check the guard that covers all your projects, add --user.`
      : rerunAdvice;
    const hasPin = files.some(({ scope, settings }) => scope === 'local' && listPreCallHooks(settings).length > 0);
    const note = hasPin && location.scope === 'project' ? ' On this branch, only a pinned clone is guarded.' : '';
    return { checks: [...checks, fail('no-entry', `${displayPath} has no entry for the guard.${note}`, fix)] };
  }

  const unmatchedTools = listUnmatchedTools(hooks, GUARDED_TOOLS);
  if (unmatchedTools.length > 0)
    checks.push(fail('matcher', `The entry's matcher misses ${unmatchedTools.join(', ')}.`, rerunAdvice));
  checks.push(...hooks.flatMap((hook) => [...checkHandler(hook, displayPath, rerunAdvice)]));
  const missingEvents = listUnconfiguredEvents(files[scopeIndex]?.settings ?? {}, location.scope);
  if (missingEvents.length > 0)
    checks.push(
      warn(
        'later-entries',
        formatMissingEntriesWarning(displayPath, missingEvents),
        `${rerunAdvice} Each event must hold a list.`,
      ),
    );
  // Of two handlers with the same command, only the one in the higher-precedence scope runs.
  for (const { scope, path, settings } of files.slice(scopeIndex + 1)) {
    const overridingPath = formatDisplayPath(location, path);
    const duplicateHooks = listHooks(settings).filter(({ handler }) => handler.command === entry.handler.command);
    // The pin's entry is such a duplicate, and pinning again repairs it.
    const fix =
      scope === 'local' && location.scope === 'project'
        ? `Run \`${getLauncherCommand(createBareWorkspace(location))} pin\`, or remove the copy from ${overridingPath}.`
        : `Remove the copy from ${overridingPath}.`;
    const handlerChecks = duplicateHooks.flatMap((duplicateHook) => [
      ...checkHandler(duplicateHook, overridingPath, fix),
    ]);
    checks.push(
      ...handlerChecks.map((check) => ({
        ...markPersonal(check),
        id: 'overridden',
        message: `${check.message} That copy overrides the one in ${displayPath}.`,
      })),
    );
  }
  if (!checks.some(({ status }) => status === 'fail'))
    checks.push(pass('entry', `${displayPath} calls the guard for every tool that it evaluates`));
  return { checks, command: String(entry.handler.command), shell: entry.handler.shell };
}

export function checkShell(messagePrefix: string, shell = getHookShell()): Check[] {
  if (existsSync(shell)) return [];
  return [
    fail(
      'no-shell',
      `${messagePrefix} a POSIX shell, and ${shell} does not exist.`,
      'Install Git for Windows, or set CLAUDE_CODE_GIT_BASH_PATH to its bash.exe.',
    ),
  ];
}

/**
 * Locates node as a hook would. The returned `env` puts the real binary first, because a version manager's shim needs
 * the real home directory.
 */
export async function checkNode(
  { root }: InstallLocation,
  files: SettingsFile[],
  powerShell: string | undefined,
): Promise<{ checks: Check[]; env: SpawnContext['env'] }> {
  const settingsEnv = getSettingsEnv(files);
  const printArgs = "-p 'process.versions.node + String.fromCharCode(10) + process.execPath'";
  const probeScript = powerShell
    ? `node ${printArgs}`
    : `${renderFindNodeScript()}
    node=$(is_supported_node node || find_node)
    "\${node:-node}" ${printArgs}`;
  const { status, stdout } = await runHook(probeScript, '', {
    cwd: root,
    env: { ...process.env, ...settingsEnv },
    powerShell,
  });
  const [version = '', nodePath = ''] = stdout.split(/\r?\n/);
  const env = { ...getMinimalEnv(), PATH: [dirname(nodePath), settingsEnv.PATH ?? process.env.PATH].join(delimiter) };
  const fix = settingsEnv.PATH
    ? 'Add the directory of Node.js 26 or later to env.PATH in the settings.'
    : 'Install Node.js 26 or later.';
  if (status !== 0)
    return {
      env,
      checks: [
        fail(
          'no-node',
          'node is neither on the PATH that hooks get nor in a standard directory, so every call is stopped.',
          fix,
        ),
      ],
    };
  return {
    env,
    checks: isNewerVersion('26', version)
      ? [fail('no-node', `Hooks get Node.js ${version}, which is too old.`, fix)]
      : [],
  };
}

export function checkClientVersion(client: InstalledClient | undefined): Check[] {
  if (!client?.version || !isNewerVersion('2.1.295', client.version)) return [];
  const consequence =
    'A crashed or missing guard still blocks, but a call goes through if node itself hangs until the timeout.';
  return [
    warn(
      'old-client',
      `Claude Code ${client.version} is older than 2.1.295 and ignores "onFailure". ${consequence}`,
      'Run `claude update`.',
    ),
  ];
}
