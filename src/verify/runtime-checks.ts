// The checks that run the guard. They share one sandbox, and run after the checks that only read files.
import type { Config, Workspace } from '../guard/index.ts';
import { getRuleLevel, RULE_IDS } from '../guard/index.ts';
import { getAgentsByIds } from '../install/agents.ts';
import type { InstallLocation } from '../install/location.ts';
import type { Manifest } from '../install/manifest.ts';
import { checkAgent, summarizeClaudeChecks } from './agents.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';
import type { InstalledClient } from './client.ts';
import { checkCodexTrust } from './codex.ts';
import { checkDatabases } from './databases.ts';
import { checkInjectedFaults } from './fault-injection.ts';
import type { HookResult, SpawnContext } from './hook.ts';
import { createEventJson, runHook, summarizeHookResult } from './hook.ts';
import { checkClientVersion, checkShell } from './hook-configuration.ts';
import { runLiveChecks } from './live.ts';
import { checkMask, checkMod } from './mask.ts';
import type { Sandbox } from './sandbox.ts';
import { writeFiles } from './sandbox.ts';
import type { SettingsFile } from './scopes.ts';
import { checkTriggers } from './triggers.ts';
import type { CheckpointReport } from './undo.ts';
import { checkCheckpointCost, checkRoundTrip } from './undo.ts';

/** An installation that is complete enough to run. */
export interface RuntimeCheckContext {
  location: InstallLocation;
  workspace: Workspace;
  agents: string[];
  /** Claude Code's settings files. `command` is the command of the guard's entry in them. */
  files: SettingsFile[];
  command: string;
  config: Config;
  manifest: Manifest;
  sandbox: Sandbox;
  client?: InstalledClient;
  /** The advice to show when the guard returns a wrong verdict. */
  repairAdvice: string;
  live?: boolean;
  afterInit?: boolean;
  onProgress?(text: string): void;
}

export interface RuntimeCheckResult {
  checks: Check[];
  checkpoints?: CheckpointReport;
  /** True if the remaining checks would fail for the same reason, and should be skipped. */
  isFinal?: boolean;
}

export type RuntimeCheck = (
  context: RuntimeCheckContext,
  previousChecks: readonly Check[],
) => Promise<RuntimeCheckResult>;

/** False for the 0.1.0 guard, which has neither `pin` nor `undo`. Another check reports the upgrade. */
export const hasGuardCommands = ({ files }: Manifest): boolean => 'state.cjs' in files;

const canSaveDatabases = ({ rules }: Manifest): boolean => rules.includes('undo/database');

/** Returns the context that runs the installed guard in the real repository, with its log in the sandbox. */
function getRepositoryContext({ location, sandbox }: RuntimeCheckContext): SpawnContext {
  return {
    cwd: location.root,
    powerShell: sandbox.powerShell,
    env: { ...sandbox.env, CLAUDE_PROJECT_DIR: location.scope === 'user' ? sandbox.cwd : location.root },
  };
}

function writeSandboxConfig(
  { sandbox, manifest }: RuntimeCheckContext,
  fileName: string,
  config: Partial<Config>,
): void {
  // Database checkpoints are off, because a database in an example may have the same name as one on the user's server.
  const checkpoints = canSaveDatabases(manifest) ? { databases: false } : undefined;
  writeFiles(sandbox.claudeDir, { [fileName]: JSON.stringify({ ...config, checkpoints }) });
}

/** Resets both config files, which may disable rules that later checks rely on. */
function resetSandboxConfig(context: RuntimeCheckContext): void {
  writeSandboxConfig(context, 'haltline.json', {});
  writeSandboxConfig(context, 'haltline.local.json', {});
}

async function findUnexpectedResult(command: string, spawnContext: SpawnContext): Promise<HookResult | undefined> {
  const harmlessResult = await runHook(command, createEventJson('true', spawnContext.cwd), spawnContext);
  if (harmlessResult.status !== 0) return harmlessResult;
  const unparseableResult = await runHook(command, createEventJson('echo "unclosed', spawnContext.cwd), spawnContext);
  const isStopped = unparseableResult.status === 2 && unparseableResult.stderr.includes('(guard/unparseable)');
  return isStopped ? undefined : unparseableResult;
}

/** Checks that the installed guard responds, because the other checks use only the sandbox's copy. */
export const verifyEntry: RuntimeCheck = async (context) => {
  const checks = checkClientVersion(context.client).map(markPersonal);
  const unexpectedResult = await findUnexpectedResult(context.command, getRepositoryContext(context));
  if (!unexpectedResult) return { checks };
  const message = `The entry's command does not return the guard's verdict (${summarizeHookResult(unexpectedResult)}).`;
  return {
    checks: [...checks, createCheckFactories('wiring').fail('command', message, context.repairAdvice)],
    isFinal: true,
  };
};

export const verifyRules: RuntimeCheck = async (context) => {
  const { command, config, manifest, sandbox, repairAdvice, onProgress } = context;
  // Only rule levels are taken from the local config, because its exemptions could cover a trigger's target.
  const knownRuleIds = manifest.rules.filter((id) => RULE_IDS.includes(id));
  const levels = Object.fromEntries(knownRuleIds.map((id) => [id, getRuleLevel(config, id)]));
  writeSandboxConfig(context, 'haltline.local.json', { preset: config.preset, rules: levels });
  const checks = await checkTriggers({
    command,
    config,
    installedRules: manifest.rules,
    sandbox,
    repository: getRepositoryContext(context),
    repairAdvice,
    onProgress: (completedCount, totalCount, id) =>
      onProgress?.(`Triggering rules ${completedCount}/${totalCount}: ${id}`),
  });
  return { checks };
};

export const verifyFailClosed: RuntimeCheck = async (
  { agents, command, sandbox, repairAdvice, onProgress },
  previousChecks,
) => {
  onProgress?.('Injecting faults into a copy of the guard');
  const checks = await checkInjectedFaults(command, sandbox, repairAdvice);
  if (agents.includes('claude')) checks.push(...summarizeClaudeChecks([...previousChecks, ...checks]));
  return { checks };
};

export const verifyUndo: RuntimeCheck = async (context) => {
  const { workspace, command, config, manifest, sandbox, repairAdvice, onProgress } = context;
  if (!config.checkpoints.enabled) {
    return { checks: [createCheckFactories('undo').skip('checkpoints-off', 'undo, since checkpoints are off')] };
  }
  if (!hasGuardCommands(manifest)) return { checks: [] };
  onProgress?.('Deleting a file and restoring it');
  resetSandboxConfig(context);
  const { checks, checkpoints } = checkCheckpointCost(workspace);
  checks.unshift(await checkRoundTrip(command, sandbox, repairAdvice));
  if (!canSaveDatabases(manifest)) return { checks, checkpoints };
  onProgress?.('Listing the databases to save');
  const { checks: databaseChecks, databases } = checkDatabases(workspace);
  return { checks: [...checks, ...databaseChecks], checkpoints: { ...checkpoints, databases } };
};

/** False for an older guard that has no masking. Another check reports the upgrade. */
const isMaskingEnabled = ({ config, manifest }: RuntimeCheckContext): boolean =>
  manifest.rules.includes('secrets/mask') && getRuleLevel(config, 'secrets/mask') !== 'off';

export const verifyMasking: RuntimeCheck = async (context) => {
  const { location, manifest, files, sandbox, repairAdvice, onProgress } = context;
  const checks = [...checkMod(location, manifest, files)];
  if (!isMaskingEnabled(context)) return { checks };
  onProgress?.('Printing a fake key');
  resetSandboxConfig(context);
  return { checks: [await checkMask(location, sandbox, repairAdvice), ...checks] };
};

export const verifyOtherAgents: RuntimeCheck = async (context) => {
  const { location, agents, manifest, sandbox, afterInit, onProgress } = context;
  resetSandboxConfig(context);
  const checks: Check[] = [];
  const otherAgents = getAgentsByIds(agents).filter(({ id }) => id !== 'claude');
  const shellFailures = otherAgents.length > 0 ? checkShell("The other agents' entries need") : [];
  if (shellFailures.length > 0) return { checks: shellFailures };
  for (const agent of otherAgents) {
    onProgress?.(`Triggering the entry of ${agent.name}`);
    checks.push(await checkAgent(agent, location, manifest, { ...sandbox, powerShell: undefined }));
  }
  // `init` prints its own reminder to trust the hook.
  if (agents.includes('codex') && !afterInit) checks.push(...(await checkCodexTrust(location.root)).map(markPersonal));
  return { checks };
};

export const verifyLiveClients: RuntimeCheck = async (context) => {
  const { location, agents, client, files, command, sandbox, live, onProgress } = context;
  if (!live) return { checks: [] };
  const shellFailures = checkShell('--live needs');
  if (shellFailures.length > 0) return { checks: shellFailures };
  onProgress?.('Driving the clients against a mock model');
  resetSandboxConfig(context);
  return {
    checks: await runLiveChecks({
      agents,
      root: location.root,
      client,
      files,
      command,
      sandbox,
      isMaskingEnabled: isMaskingEnabled(context),
    }),
  };
};

export const RUNTIME_CHECKS = [
  verifyEntry,
  verifyRules,
  verifyFailClosed,
  verifyUndo,
  verifyMasking,
  verifyOtherAgents,
  verifyLiveClients,
];
