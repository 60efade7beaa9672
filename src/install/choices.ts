// The default answers of `init`: those of the previous install, or the recommended ones.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Detection } from '../detect/detect.ts';
import { createProfile, getDetectedNames } from '../detect/detect.ts';
import { readUtf8File } from '../files.ts';
import type { Config } from '../guard/index.ts';
import { EMPTY_PROFILE, isGuardLaunchCommand } from '../guard/index.ts';
import { AGENTS } from './agents.ts';
import { getDenyRules } from './claude-settings.ts';
import { parseConfigOrThrow } from './config-file.ts';
import type { DenyGroup } from './deny.ts';
import { getDenyGroups } from './deny.ts';
import type { InstallLocation } from './location.ts';
import { formatDisplayPath } from './location.ts';
import { readManifest, readTextLeniently } from './manifest.ts';
import type { InstallChoices } from './plan.ts';
import { parseSettings } from './settings-file.ts';

export interface ChoiceOverrides {
  preset?: Config['preset'];
  agents?: string[];
  denyEnv?: boolean;
  /** The repaired settings text, if the user has agreed to repair the file. */
  repairedSettings?: string;
}

/**
 * Returns the ids of the agents that the manifest records or whose hook file starts the guard. Defaults to Claude Code.
 */
export function getInstalledAgentIds(location: InstallLocation): string[] {
  if (location.scope === 'user') return ['claude'];
  const recordedIds = readManifest(location)?.agents ?? [];
  const installedAgents = AGENTS.filter(
    ({ id, file }) =>
      recordedIds.includes(id) || isGuardLaunchCommand(readTextLeniently(join(location.root, file)) ?? ''),
  );
  return installedAgents.length > 0 ? installedAgents.map(({ id }) => id) : ['claude'];
}

/** Returns the default choices with the overrides applied. `groups` holds the deny rules that the settings lack. */
export function getDefaultChoices(
  location: InstallLocation,
  detection: Detection | undefined,
  { preset, agents, denyEnv, repairedSettings }: ChoiceOverrides,
): InstallChoices & { groups: DenyGroup[] } {
  const existingDenyRules = getDenyRules(parseSettings(repairedSettings ?? readUtf8File(location.settingsPath)));
  const config = parseConfigOrThrow(
    readUtf8File(location.configPath),
    formatDisplayPath(location, location.configPath),
  );
  const previousManifest = readManifest(location);
  const offeredRules = previousManifest?.agents.includes('claude') ? previousManifest.offered : [];
  const groups = getDenyGroups(location.scope, detection ? createProfile(detection) : EMPTY_PROFILE)
    .map((group) => ({ ...group, rules: group.rules.filter((rule) => !existingDenyRules.includes(rule)) }))
    .filter(({ rules }) => rules.length > 0);
  const defaultBranch =
    detection && !existsSync(location.configPath) ? getDetectedNames(detection, 'defaultBranch') : [];
  return {
    agents: agents ?? getInstalledAgentIds(location),
    preset: preset ?? config.preset,
    rules: config.rules,
    protectedBranches: [...new Set([...config.protectedBranches, ...defaultBranch])],
    deny: groups.flatMap(({ id, rules }) =>
      rules.filter((rule) => (id === 'env' ? denyEnv : !offeredRules.includes(rule))),
    ),
    offered: groups.flatMap(({ id, rules }) => (id === 'env' ? [] : rules)),
    resettable: [],
    harden: [],
    shouldRepair: repairedSettings !== undefined,
    groups,
  };
}
