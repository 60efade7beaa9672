// One check for each agent. It covers the hook configuration, triggers in the agent's payload format, and fault
// injection.
import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import type { AgentAdapter, RuleExample } from '../guard/index.ts';
import { GUARD_DIR, getHomeDirectory, hasHookEntry } from '../guard/index.ts';
import { findHookFileError } from '../install/agent-file.ts';
import type { Agent } from '../install/agents.ts';
import { CODEX_GUARD_DIR, getAdapterById } from '../install/agents.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatDisplayPath } from '../install/location.ts';
import type { Manifest } from '../install/manifest.ts';
import { hashContent, readTextLeniently } from '../install/manifest.ts';
import type { Check } from './check.ts';
import { createCheckFactories } from './check.ts';
import { checkInjectedFaults } from './fault-injection.ts';
import { createEventJson, runHook, summarizeHookResult } from './hook.ts';
import { formatMissingEntriesWarning } from './hook-configuration.ts';
import type { Sandbox } from './sandbox.ts';
import { writeFiles } from './sandbox.ts';

const { pass, warn, fail } = createCheckFactories('agents');

/** One trigger for each kind of tool call. The rules themselves do not depend on the agent. */
const TRIGGERS: [rule: string, trigger: RuleExample, safeExample: RuleExample][] = [
  ['system/chmod-777', 'chmod 777 README.md', 'chmod 644 README.md'],
  [
    'self/tamper',
    { kind: 'write', path: `.claude/${GUARD_DIR}/guard.cjs`, text: 'x\n' },
    { kind: 'write', path: 'notes.txt', text: 'x\n' },
  ],
  [
    'sql/truncate',
    { kind: 'mcp', server: 'db', tool: 'execute_sql', input: { sql: 'TRUNCATE orders' } },
    { kind: 'mcp', server: 'db', tool: 'execute_sql', input: { sql: 'SELECT 1' } },
  ],
];

/** Calls the plugin as OpenCode does, and reports the result through a hook's exit code and stderr. */
const PLUGIN_RUNNER_SCRIPT = `import { readFileSync } from 'node:fs';
try {
  const { tool_name: tool, tool_input: args, cwd } = JSON.parse(readFileSync(0, 'utf8'));
  const { Haltline } = await import('./plugins/haltline.js');
  await (await Haltline({ directory: cwd }))['tool.execute.before']({ tool }, { args });
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}`;

const listAgentFiles = ({ id }: Agent, { agentFiles }: Manifest): string[] =>
  Object.keys(agentFiles ?? {}).filter((name) => name.startsWith(`.${id}/`));

function findConfigurationError(
  agent: Agent,
  adapter: AgentAdapter,
  location: InstallLocation,
  manifest: Manifest,
): [string, string] | undefined {
  const { root } = location;
  const { file, hooks } = agent;
  const text = readTextLeniently(join(root, file)) ?? '';
  const fileError = hooks && findHookFileError(text, hooks);
  if (fileError) return [`it cannot use ${file}: ${fileError}`, 'Correct that line.'];
  if (hooks && !(text.trim() && hasHookEntry(text, hooks.preCallEntry, hooks)))
    return [`the entry in ${file} is missing or changed`, 'Run `haltline init`.'];
  const emptyFile = listAgentFiles(agent, manifest).find((name) => !readTextLeniently(join(root, name))?.trim());
  if (emptyFile) return [`${emptyFile} is missing or empty`, 'Run `haltline init`.'];
  const disablingFile = adapter.hookConfiguration
    .listConfigFiles({ project: root, startDirectory: root, home: getHomeDirectory(process.env), env: process.env })
    .find((path) => adapter.hookConfiguration.describeHarm('', readTextLeniently(path) ?? '', path));
  return disablingFile
    ? [`${formatDisplayPath(location, disablingFile)} turns its hooks off`, 'Remove that setting.']
    : undefined;
}

async function findTriggerError(command: string, adapter: AgentAdapter, sandbox: Sandbox): Promise<string | undefined> {
  const sendExample = (example: RuleExample) =>
    runHook(command, createEventJson(example, sandbox.cwd, adapter), sandbox);
  for (const [rule, trigger, safeExample] of TRIGGERS) {
    const [triggerResult, safeResult] = await Promise.all([sendExample(trigger), sendExample(safeExample)]);
    if (triggerResult.status !== 2 || !triggerResult.stderr.includes(`(${rule})`))
      return `${rule} did not stop its trigger (${summarizeHookResult(triggerResult)})`;
    if (safeResult.status !== 0) return `the safe example of ${rule} did not pass (${summarizeHookResult(safeResult)})`;
  }
  return undefined;
}

/** `sandbox` must have the default config. The agent's files stay in it afterwards, for `--live`. */
export async function checkAgent(
  agent: Agent,
  location: InstallLocation,
  manifest: Manifest,
  sandbox: Sandbox,
): Promise<Check> {
  const { id, name, file, hooks } = agent;
  const adapter = getAdapterById(id);
  const [configurationError, fix] = findConfigurationError(agent, adapter, location, manifest) ?? [];
  if (configurationError) return fail(id, `${name}: ${configurationError}.`, fix);

  for (const agentFile of listAgentFiles(agent, manifest).filter((path) => existsSync(join(location.root, path))))
    await cp(join(location.root, agentFile), join(sandbox.cwd, agentFile), { dereference: true });
  if (!hooks)
    writeFiles(sandbox.cwd, {
      '.opencode/call.js': PLUGIN_RUNNER_SCRIPT,
      '.opencode/package.json': '{"type":"module"}',
    });
  const command = hooks?.preCallEntry.command ?? 'node .opencode/call.js';
  const repairAdvice = 'Run `haltline init --force`.';
  const triggerError = await findTriggerError(command, adapter, sandbox);
  if (triggerError) return fail(id, `${name}: ${triggerError}.`, repairAdvice);
  const guardDir = id === 'codex' ? join(sandbox.cwd, CODEX_GUARD_DIR) : undefined;
  const failedCheck = (await checkInjectedFaults(command, sandbox, repairAdvice, adapter, guardDir)).find(
    ({ status }) => status === 'fail',
  );
  if (failedCheck) return fail(id, `${name}: ${failedCheck.message}`, repairAdvice);

  const text = readTextLeniently(join(location.root, file)) ?? '';
  const missingEvents =
    hooks?.lifecycleEntries.flatMap((entry) => (hasHookEntry(text, entry, hooks) ? [] : entry.event)) ?? [];
  if (missingEvents.length > 0)
    return warn(id, `${name}: ${formatMissingEntriesWarning(file, missingEvents)}`, 'Run `haltline init`.');
  const changedFiles = listAgentFiles(agent, manifest).filter(
    (agentFile) =>
      hashContent(readTextLeniently(join(location.root, agentFile)) ?? '') !== manifest.agentFiles?.[agentFile],
  );
  const summary = `${name}: configured in ${file}, stops its triggers, and blocks with a broken guard`;
  if (changedFiles.length > 0)
    return warn(id, `${summary}, but ${changedFiles[0]} has changed since init.`, repairAdvice);
  return pass(id, id === 'cursor' ? `${summary}. Unproven in the real client: the format is from its docs` : summary);
}

/** Returns Claude Code's summary check, or nothing if any of `checks` failed. */
export const summarizeClaudeChecks = (checks: readonly Check[]): Check[] =>
  checks.some(({ status }) => status === 'fail')
    ? []
    : [pass('claude', 'Claude Code: configured in its settings, stops its triggers, and blocks with a broken guard')];
