import { resolve } from 'node:path';
import { confirm, intro, outro } from '@clack/prompts';
import { CliError } from '../cli-error.ts';
import type { Detection } from '../detect/detect.ts';
import { createProfile, detectStack } from '../detect/detect.ts';
import { readUtf8File } from '../files.ts';
import type { Config, WorkingDatabase } from '../guard/index.ts';
import {
  EMPTY_PROFILE,
  escapeControlCharacters,
  formatList,
  getUserClaudeDirectory,
  RULE_IDS,
} from '../guard/index.ts';
import { AGENT_IDS, detectAgentsInUse, getAgentsByIds } from '../install/agents.ts';
import type { FileEdit } from '../install/apply.ts';
import { applyEdits } from '../install/apply.ts';
import { getDefaultChoices, getInstalledAgentIds } from '../install/choices.ts';
import { listCheckpointedDatabases } from '../install/databases.ts';
import type { InstallLocation, LocationOptions } from '../install/location.ts';
import { formatCliCommand, formatDisplayPath, resolveLocation } from '../install/location.ts';
import type { Manifest } from '../install/manifest.ts';
import { isNewerVersion, readManifest } from '../install/manifest.ts';
import { isPinNeeded, pinClone, removePinnedCopy } from '../install/pin.ts';
import type { InstallChoices } from '../install/plan.ts';
import { planInstall } from '../install/plan.ts';
import {
  createInvalidSettingsError,
  findSettingsError,
  parseSettings,
  repairSettings,
} from '../install/settings-file.ts';
import { createWorkspace } from '../install/workspace.ts';
import { VERSION } from '../package.ts';
import { listFailOpenCommands } from '../verify/other-hooks.ts';
import { formatDetection } from './detect.ts';
import { announceCheckpoints, announceNextSteps, PIN_PREVIEW } from './init-messages.ts';
import { awaitAnswer, CancelledError, formatDiff, formatEditPreview, log, requireTerminal } from './output.ts';
import { promptForAgents, promptForChoices } from './prompts.ts';
import { runSelfTest } from './verify.ts';

export interface InitOptions extends LocationOptions {
  yes?: boolean;
  preset?: Config['preset'];
  agents?: string[];
  dryRun?: boolean;
  verify: boolean;
  pin: boolean;
  force?: boolean;
  denyEnv?: boolean;
}

/** Throws `failureMessage` unless `--force` or `--dry-run` is set or the user confirms `question`. */
async function requireConsent(
  question: string,
  failureMessage: string,
  { force, yes, dryRun }: InitOptions,
): Promise<void> {
  if (force || dryRun) return;
  if (yes || !(await awaitAnswer(confirm({ message: question, initialValue: false }))))
    throw new CliError(`${failureMessage} Nothing was written.`);
}

/**
 * Returns the settings text to merge into. If the file is invalid and the user agrees, comments and trailing commas are
 * removed.
 */
async function loadValidSettings(
  location: InstallLocation,
  isInteractive: boolean,
): Promise<{ text?: string; isRepaired: boolean }> {
  const text = readUtf8File(location.settingsPath);
  const settingsError = findSettingsError(text);
  if (!settingsError) return { text, isRepaired: false };
  const displayPath = formatDisplayPath(location, location.settingsPath);
  const repairedText = isInteractive ? repairSettings(text ?? '') : undefined;
  if (repairedText !== undefined) {
    log.warn(
      `Claude Code ignores ${escapeControlCharacters(displayPath)} whole, because of ${settingsError}. This would repair it:\n${formatDiff(text, repairedText)}`,
    );
    if (await awaitAnswer(confirm({ message: 'Repair it? Its other settings then take effect too.' })))
      return { text: repairedText, isRepaired: true };
  }
  throw createInvalidSettingsError(displayPath, settingsError);
}

async function chooseAgents(
  location: InstallLocation,
  requestedAgents: string[] | undefined,
  isInteractive: boolean,
): Promise<string[]> {
  const previousAgents = getInstalledAgentIds(location);
  if (requestedAgents || location.scope === 'user') return requestedAgents ?? previousAgents;
  const detectedAgents = detectAgentsInUse(location.root);
  const newAgents = detectedAgents.filter((id) => !previousAgents.includes(id));
  if (isInteractive) {
    const selectedAgents = await promptForAgents(
      readManifest(location) ? previousAgents : [...previousAgents, ...newAgents],
      detectedAgents,
    );
    return AGENT_IDS.filter((id) => selectedAgents.includes(id));
  }
  if (newAgents.length > 0) {
    const names = getAgentsByIds(newAgents).map(({ name }) => name);
    log.info(
      `Also found, and not configured: ${names.join(', ')}. Add --agents ${[...previousAgents, ...newAgents]} for that.`,
    );
  }
  return previousAgents;
}

async function collectChoices(
  location: InstallLocation,
  detection: Detection | undefined,
  databases: WorkingDatabase[],
  options: InitOptions,
  isInteractive: boolean,
): Promise<InstallChoices> {
  const agents = await chooseAgents(location, options.agents, isInteractive);
  const includesClaude = agents.includes('claude');
  const { text, isRepaired } = includesClaude
    ? await loadValidSettings(location, isInteractive)
    : { text: undefined, isRepaired: false };
  const { groups: denyGroups, ...defaultChoices } = getDefaultChoices(location, detection, {
    ...options,
    agents,
    repairedSettings: isRepaired ? text : undefined,
  });
  return isInteractive
    ? promptForChoices(defaultChoices, {
        databases,
        denyGroups: includesClaude ? denyGroups : [],
        failOpenHooks: listFailOpenCommands(parseSettings(text)),
        hasPresetOption: Boolean(options.preset),
      })
    : defaultChoices;
}

async function announceUpgrade({ version, rules }: Manifest, options: InitOptions): Promise<void> {
  const formatRuleList = (label: string, ids: string[]) =>
    ids.length > 0 ? [`${label}: ${escapeControlCharacters(formatList(ids, 20))}`] : [];
  const changes = [
    ...formatRuleList(
      'New rules',
      RULE_IDS.filter((id) => !rules.includes(id)),
    ),
    ...formatRuleList(
      'Rules that go',
      rules.filter((id) => !RULE_IDS.includes(id)),
    ),
  ];
  log.info(
    [
      `Installed: ${escapeControlCharacters(version)}. This haltline: ${VERSION}.`,
      ...(changes.length > 0 ? changes : ['The rules are the same.']),
    ].join('\n'),
  );
  if (isNewerVersion(version, VERSION))
    await requireConsent(
      'Downgrade?',
      `The installed guard is newer than this haltline. Use a newer one, or --force to downgrade.`,
      options,
    );
}

async function confirmOverwrites(edits: FileEdit[], location: InstallLocation, options: InitOptions): Promise<void> {
  const modifiedFiles = edits.filter(({ wasEdited }) => wasEdited);
  if (modifiedFiles.length === 0) return;
  for (const { path, before, after } of modifiedFiles.slice(0, 5))
    log.warn(
      `${escapeControlCharacters(formatDisplayPath(location, path))} was edited after it was generated. It would change like this:\n${formatDiff(before, after, 20)}`,
    );
  const names = formatList(modifiedFiles.map(({ path }) => formatDisplayPath(location, path)));
  await requireConsent(
    'Overwrite the edits?',
    `Generated files were edited: ${names}. Add --force to overwrite them.`,
    options,
  );
}

export async function runInitCommand(options: InitOptions): Promise<void> {
  const isInteractive = !options.yes && !options.dryRun;
  if (options.user && options.agents?.some((id) => id !== 'claude'))
    throw new CliError('--user guards Claude Code only. Run init in a repository for the other agents.', 2);
  if (isInteractive) requireTerminal('haltline init');
  const location = resolveLocation(options);
  if (location.scope === 'project' && location.claudeDir === resolve(getUserClaudeDirectory())) {
    throw new CliError(
      "This directory's .claude holds your own Claude Code settings. Run init in a repository, or add --user to guard every project.",
    );
  }
  intro(`haltline ${VERSION}`);
  const detection = location.scope === 'project' ? detectStack(location.root) : undefined;
  const profile = detection ? createProfile(detection) : EMPTY_PROFILE;
  if (detection) {
    log.step(`Found in ${escapeControlCharacters(location.root)}\n${formatDetection(detection)}`);
    const repositoryWarnings = location.isInRepository
      ? []
      : ['This is not a git repository, so the guard treats every file here as unsaved.'];
    for (const warning of [...detection.warnings, ...repositoryWarnings]) log.warn(escapeControlCharacters(warning));
  }
  const previousManifest = readManifest(location);
  if (previousManifest) await announceUpgrade(previousManifest, options);

  const workspace = createWorkspace(location);
  const databases = listCheckpointedDatabases(workspace);
  const choices = await collectChoices(location, detection, databases, options, isInteractive);
  const edits = planInstall(location, profile, choices);
  await confirmOverwrites(edits, location, options);
  const shouldPin = options.pin && choices.agents.includes('claude') && isPinNeeded(location, edits);
  const changes = [
    ...(edits.length > 0 ? [formatEditPreview(edits, location)] : []),
    ...(shouldPin ? [PIN_PREVIEW] : []),
  ];
  log.step(changes.join('\n') || 'Everything is up to date.');
  if (edits.length > 0) announceCheckpoints(workspace.config, databases);
  if (options.dryRun) return outro('This was a dry run. Nothing was written.');
  if (isInteractive && changes.length > 0 && !(await awaitAnswer(confirm({ message: 'Write these changes?' }))))
    throw new CancelledError('Nothing was written.');
  applyEdits(edits, location);
  if (!choices.agents.includes('claude')) removePinnedCopy(location);
  const pinError = shouldPin && pinClone(location);
  if (pinError) log.warn(`This clone is not pinned. ${escapeControlCharacters(pinError)}`);

  if (!options.verify) log.warn(`The self-test was skipped. ${formatCliCommand(location, 'verify')} runs it.`);
  if (!options.verify || (await runSelfTest(location, { afterInit: true })))
    outro(announceNextSteps(location, choices.agents, edits.length > 0));
  else process.exitCode = 1;
}
