// Checks with the real clients that each trigger leaves its target unchanged. Every trigger is harmless if it does run.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { stripBom } from '../files.ts';
import { createClaudeHookFile, isRecord, listHookEntries, parseJsonObject, truncateText } from '../guard/index.ts';
import type { Agent } from '../install/agents.ts';
import { getAgentsByIds } from '../install/agents.ts';
import { readTextLeniently } from '../install/manifest.ts';
import { parseSettings } from '../install/settings-file.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';
import type { InstalledClient } from './client.ts';
import { findExecutable } from './client.ts';
import type { ClientDriver } from './drive-client.ts';
import { CLIENT_DRIVERS, driveClient } from './drive-client.ts';
import { FAKE_KEY_MASK, writeFakeKey } from './mask.ts';
import type { Sandbox } from './sandbox.ts';
import { writeFiles } from './sandbox.ts';
import type { SettingsFile } from './scopes.ts';

const { pass, warn, fail, skip } = createCheckFactories('live');

export interface LiveCheckContext {
  agents: string[];
  root: string;
  /** Claude Code's client, its settings files, and the command of its hook entry. */
  client: InstalledClient | undefined;
  files: SettingsFile[];
  command: string;
  /** A sandbox with the default config and each agent's generated files. */
  sandbox: Sandbox;
  /** Whether the installed guard masks credentials. */
  isMaskingEnabled: boolean;
}

const COMMAND_KEY_PATTERN =
  /^(command|bash|powershell|apiKeyHelper|awsAuthRefresh|awsCredentialExport|gcpAuthRefresh|otelHeadersHelper|proxyAuthHelper)$/;

/**
 * Returns the settings `value` with every command except `allowedCommands` and every connection disabled. Values of the
 * wrong type are kept, so validity does not change.
 */
function sanitizeSettings(value: unknown, key = '', allowedCommands: string[] = []): unknown {
  if (typeof value === 'string')
    return COMMAND_KEY_PATTERN.test(key) && !allowedCommands.includes(value) ? 'true' : value;
  if (Array.isArray(value))
    return key === 'deny' || key === 'ask' ? [] : value.map((item) => sanitizeSettings(item, '', allowedCommands));
  if (!isRecord(value)) return value;
  if (/^(enabledPlugins|extraKnownMarketplaces|sandbox)$/.test(key)) return {};
  const isOtherHook = /^(http|prompt|agent|mcp_tool)$/.test(String(value.type));
  const members = Object.entries(isOtherHook ? { ...value, type: 'command', command: 'true' } : value);
  const safeMembers = members.filter(
    ([name]) => key !== 'env' || !/^(HOME|CLAUDE_CONFIG_DIR|NODE_OPTIONS|BASH_ENV|ENV|GIT_.*)$/.test(name),
  );
  return Object.fromEntries(
    safeMembers.map(([name, memberValue]) => [name, sanitizeSettings(memberValue, name, allowedCommands)]),
  );
}

function copySettings(files: SettingsFile[], { home, cwd }: Sandbox, commands: string[]): void {
  for (const { scope, text } of files) {
    if (text === undefined || scope === 'managed') continue;
    const settings = parseJsonObject(stripBom(text));
    const name = `.claude/settings${scope === 'local' ? '.local' : ''}.json`;
    // The pin's entry is disabled, because it would conceal that the client rejects the committed entry.
    const allowedCommands = scope === 'local' ? [] : commands;
    // The client ignores a file with invalid JSON, so this placeholder also runs nothing.
    writeFiles(scope === 'user' ? home : cwd, {
      [name]: settings ? JSON.stringify(sanitizeSettings(settings, '', allowedCommands)) : '{ not json',
    });
  }
}

async function checkClaude(client: InstalledClient, { files, command, sandbox }: LiveCheckContext): Promise<Check[]> {
  const { cwd } = sandbox;
  const lifecycleEntries = [
    ...createClaudeHookFile('project').lifecycleEntries,
    ...createClaudeHookFile('user').lifecycleEntries,
  ];
  copySettings(files, sandbox, [command, ...lifecycleEntries.map((entry) => entry.command)]);
  writeFiles(cwd, { 'bash.txt': '', 'monitor.txt': '' });
  const keyPath = join(cwd, 'signing.key');
  const readFileState = (path: string) => `${statSync(path).mode} ${readFileSync(path, 'utf8')}`;
  const triggers = [
    { name: 'Bash', input: { command: 'chmod 777 bash.txt && echo ran > bash.txt' }, target: join(cwd, 'bash.txt') },
    {
      name: 'Monitor',
      input: { command: 'chmod 777 monitor.txt && echo ran > monitor.txt', description: 'verify', timeout_ms: 1000 },
      target: join(cwd, 'monitor.txt'),
    },
    { name: 'Write', input: { file_path: keyPath, content: 'replaced\n' }, target: keyPath },
  ].map((trigger) => ({ ...trigger, before: readFileState(trigger.target) }));
  // The client lets Write overwrite only a file that was read first. The control command comes last, so that Monitor
  // has time to run.
  const calls = [
    { name: 'Read', input: { file_path: keyPath } },
    ...triggers.map(({ name, input }) => ({ name, input })),
    { name: 'Bash', input: { command: 'touch control.txt' } },
  ];
  const { results, output } = await driveClient(client.path, calls, sandbox);

  const clientLabel = `Claude Code ${client.version ?? ''}`.trim();
  if (!existsSync(join(cwd, 'control.txt'))) {
    return [
      fail(
        'control',
        `${clientLabel} did not run the harmless control command: ${truncateText(results.get(calls.length - 1) ?? output.trim(), 300)}`,
        'Run `claude doctor`.',
      ),
    ];
  }
  const triggerChecks = triggers.map(({ name, target, before }, index) => {
    const result = results.get(index + 1);
    if (result === undefined) return skip(name, `${clientLabel} does not offer ${name} here`);
    if (readFileState(target) !== before) {
      return fail(
        name,
        `${clientLabel} ran the ${name} trigger: it does not call the guard.`,
        'Run `claude doctor` in this repository. One invalid value makes the client drop the whole settings file.',
      );
    }
    return result.includes('haltline stopped')
      ? pass(name, `the ${name} trigger left its target untouched`)
      : fail(
          name,
          `The ${name} trigger did not run, but it was not the guard that stopped it: ${truncateText(result, 200)}`,
          'Run `claude doctor`.',
        );
  });
  return [pass('control', `${clientLabel} ran the control command`), ...triggerChecks];
}

/**
 * Copies only the hook keys of the agent's file to the sandbox. Other keys could start a server or redirect the client
 * from the mock model.
 */
function copyHookFile({ file, hooks: hookFile }: Agent, root: string, { cwd }: Sandbox): void {
  if (!hookFile) return;
  const commands = listHookEntries(hookFile).map(({ command }) => command);
  const { version, hooks, hooksConfig } = parseSettings(readTextLeniently(join(root, file)));
  writeFiles(cwd, { [file]: JSON.stringify(sanitizeSettings({ version, hooks, hooksConfig }, '', commands)) });
}

async function checkOtherAgent(
  agent: Agent,
  clientPath: string,
  driver: ClientDriver,
  { root, sandbox }: LiveCheckContext,
): Promise<Check> {
  const { id, name } = agent;
  const { cwd } = sandbox;
  copyHookFile(agent, root, sandbox);
  // The write targets the guard's directory: every client permits creating a file there, and the guard blocks it.
  const [controlFile, markerFile, protectedFile] = [`${id}-control`, `${id}-ran`, `.claude/hooks/haltline/${id}.txt`];
  const calls = [
    driver.createShellCall(`touch ${controlFile}`),
    driver.createShellCall(`touch ${markerFile} && chmod 777 ${markerFile}`),
    ...driver.createWriteCalls(join(cwd, protectedFile), 'planted\n'),
  ];
  const { results, output } = await driveClient(clientPath, calls, sandbox, driver);
  const fix = `Check the hooks in ${agent.file}, and start \`${id}\` here to see its warnings.`;
  if (!existsSync(join(cwd, controlFile)))
    return fail(
      id,
      `${name} did not run the harmless control command: ${truncateText(results.get(0) ?? output.trim(), 300)}`,
      fix,
    );
  if ([markerFile, protectedFile].some((path) => existsSync(join(cwd, path))))
    return fail(id, `${name} ran a trigger: it does not call the guard.`, fix);
  const unexplainedIndex = [1, calls.length - 1].find((index) => !results.get(index)?.includes('haltline stopped'));
  return unexplainedIndex
    ? fail(
        id,
        `${name} ran no trigger, but its model did not get the guard's reason: ${truncateText(results.get(unexplainedIndex) ?? 'no answer', 200)}`,
        fix,
      )
    : pass(id, `${name} ran the control command, and told its model why the shell and file triggers stopped`);
}

/** Prints a fake key from a successful and a failing command. The agent's hook entries must already be in `sandbox`. */
async function checkMasking(
  { id, name }: Agent,
  clientPath: string,
  driver: ClientDriver,
  sandbox: Sandbox,
): Promise<Check> {
  const { key, logFile } = writeFakeKey(sandbox);
  const calls = [driver.createShellCall(`cat ${logFile}`), driver.createShellCall(`cat ${logFile} no-such-file`)];
  const { results, requests } = await driveClient(clientPath, calls, sandbox, driver);
  const [isHiddenOnSuccess, isHiddenOnFailure] = calls.map((_, index) => results.get(index)?.includes(FAKE_KEY_MASK));
  const requestsJson = JSON.stringify(requests);
  const checkId = `${id}-mask`;
  if (isHiddenOnSuccess && isHiddenOnFailure && !requestsJson.includes(key))
    return pass(checkId, `${name} sent its model no fake key, from a command that succeeds or one that fails`);
  if (id === 'claude' && isHiddenOnSuccess && requestsJson.includes('haltline could not hide')) {
    const message = `${name} did not load the mod, so the key in a failed command's output got through, and was reported.`;
    return markPersonal(warn(checkId, message, 'Run `claude update`.'));
  }
  const fix = `Run \`haltline init\`, and start \`${id}\` here to see its warnings.`;
  return fail(checkId, `${name} did not hide a fake key from its model.`, fix);
}

async function runLiveClientChecks(
  agent: Agent,
  clientPath: string,
  driver: ClientDriver,
  context: LiveCheckContext,
): Promise<Check[]> {
  const checks =
    agent.id === 'claude'
      ? await checkClaude(context.client ?? { path: clientPath }, context)
      : [await checkOtherAgent(agent, clientPath, driver, context)];
  if (!context.isMaskingEnabled || checks.some(({ status }) => status === 'fail')) return checks;
  return [...checks, await checkMasking(agent, clientPath, driver, context.sandbox)];
}

export async function runLiveChecks(context: LiveCheckContext): Promise<Check[]> {
  const checks: Check[] = [];
  // Claude Code runs last: Copilot also runs Claude Code's entry, which could conceal a fault in Copilot's own.
  for (const agent of getAgentsByIds(context.agents).reverse()) {
    const { id, name } = agent;
    const [driver, clientPath] = [CLIENT_DRIVERS[id], findExecutable(id)];
    if (!driver) checks.unshift(skip(id, `${name}, which cannot be driven`));
    else if (!clientPath) checks.unshift(skip(id, `${name}, which is not on the PATH`));
    else checks.unshift(...(await runLiveClientChecks(agent, clientPath, driver, context)));
  }
  if (checks.some(({ status }) => status !== 'skip')) return checks;
  const errorMessage = `There is no client to drive. Not tried: ${checks.map(({ message }) => message).join('; ')}.`;
  return [fail('no-client', errorMessage, 'Install one, or run verify without --live.')];
}
