import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createProfile, detectStack } from '../detect/detect.ts';
import type { Config } from '../guard/index.ts';
import { createClaudeHookFile } from '../guard/index.ts';
import { getInstalledAgentIds } from '../install/choices.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatCliCommand } from '../install/location.ts';
import { readManifest } from '../install/manifest.ts';
import { createWorkspace } from '../install/workspace.ts';
import type { Check } from './check.ts';
import { markPersonal } from './check.ts';
import { findClaudeClient } from './client.ts';
import { checkConfig } from './config.ts';
import { checkBuild, checkGeneratedFiles, checkGuardFilesCommitted, checkStack } from './files.ts';
import { findPowerShell } from './hook.ts';
import { checkNode, checkSettings } from './hook-configuration.ts';
import { auditOtherHooks } from './other-hooks.ts';
import { checkPin } from './pin.ts';
import type { RuntimeCheck, RuntimeCheckContext } from './runtime-checks.ts';
import { hasGuardCommands, RUNTIME_CHECKS } from './runtime-checks.ts';
import { runInSandbox } from './sandbox.ts';
import { loadSettingsFiles } from './scopes.ts';
import type { CheckpointReport } from './undo.ts';

export interface VerifyOptions {
  live?: boolean;
  /** Turns warnings about committed files into failures. */
  strict?: boolean;
  /** Skips what `init` has just done or reports itself: stack detection, the files to commit and the pin. */
  afterInit?: boolean;
  onProgress?(text: string): void;
}

export interface VerifyReport {
  checks: Check[];
  /** The effective config. Absent if it is invalid. */
  config?: Config;
  checkpoints?: CheckpointReport;
}

/** Checks the settings and the generated files, then runs `runtimeChecks` if the guard can be started. */
export async function verifyInstallation(
  location: InstallLocation,
  options: VerifyOptions = {},
  runtimeChecks = RUNTIME_CHECKS,
): Promise<VerifyReport> {
  const report = await collectChecks(location, options, runtimeChecks);
  const applyStrictMode = (check: Check): Check =>
    options.strict && check.status === 'warn' && !check.personal ? { ...check, status: 'fail' } : check;
  return { ...report, checks: report.checks.map(applyStrictMode) };
}

async function runRuntimeChecks(
  context: RuntimeCheckContext,
  runtimeChecks: RuntimeCheck[],
  report: VerifyReport,
): Promise<void> {
  for (const runtimeCheck of runtimeChecks) {
    const { checks, checkpoints, isFinal } = await runtimeCheck(context, report.checks);
    report.checks.push(...checks);
    report.checkpoints ??= checkpoints;
    if (isFinal) return;
  }
}

async function collectChecks(
  location: InstallLocation,
  options: VerifyOptions,
  runtimeChecks: RuntimeCheck[],
): Promise<VerifyReport> {
  const { strict, afterInit } = options;
  const agents = getInstalledAgentIds(location);
  const hasClaude = agents.includes('claude');
  const isProjectScope = location.scope === 'project';
  const files = hasClaude ? loadSettingsFiles(location) : [];
  const manifest = readManifest(location);
  // Even if Claude Code is not configured, its hook command is used to trigger the rules.
  const {
    command,
    shell,
    checks: settingsChecks,
  } = hasClaude
    ? checkSettings(location, files)
    : { command: createClaudeHookFile('project').preCallEntry.command, checks: [] };
  const { config, checks: configChecks } = checkConfig(location);
  const powerShell = await findPowerShell(shell);
  const nodeResult = await checkNode(location, files, powerShell);
  const prerequisiteChecks = [...nodeResult.checks, ...configChecks, ...checkGeneratedFiles(location, manifest)];
  const checks = [...settingsChecks, ...prerequisiteChecks];
  const report: VerifyReport = { checks, config };
  const workspace = createWorkspace(location);
  // Outside a repository the workspace has an empty profile, but `init` renders a detected one.
  const profile =
    isProjectScope && !location.isInRepository ? createProfile(detectStack(location.root)) : workspace.profile;
  if (manifest && strict) checks.push(checkBuild(location, manifest, profile, agents));
  if (isProjectScope) {
    checks.push(...[...checkGuardFilesCommitted(location, agents)].filter(({ id }) => !afterInit || id === 'ignored'));
    if (manifest && !afterInit) checks.push(...checkStack(profile, manifest));
    for (const { scope, settings } of files) {
      if (scope === 'project') checks.push(...auditOtherHooks(location.root, settings));
      if (scope === 'local') checks.push(...[...auditOtherHooks(location.root, settings)].map(markPersonal));
    }
  }
  const canRun =
    !prerequisiteChecks.some(({ status }) => status === 'fail') && existsSync(join(location.guardDir, 'guard.cjs'));
  if (!command || !config || !manifest || !canRun) return report;

  const canBePinned = isProjectScope && hasClaude && location.isInRepository && hasGuardCommands(manifest);
  if (canBePinned && !afterInit) checks.push(checkPin(workspace));
  if (runtimeChecks.length === 0) return report;
  const repairAdvice = `Run ${formatCliCommand(location, 'init --force')}.`;
  await runInSandbox(location, { env: nodeResult.env, powerShell }, async (sandbox) => {
    const client = hasClaude ? await findClaudeClient(sandbox.home) : undefined;
    const context = {
      ...options,
      location,
      workspace,
      agents,
      files,
      command,
      config,
      manifest,
      sandbox,
      client,
      repairAdvice,
    };
    await runRuntimeChecks(context, runtimeChecks, report);
  });
  return report;
}
