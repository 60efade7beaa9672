// Computes the edits of `init` and `uninstall`. The preview prints them, and only apply.ts writes them.

import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { CliError } from '../cli-error.ts';
import { readUtf8File, stripBom } from '../files.ts';
import type { Profile } from '../guard/index.ts';
import { EMPTY_PROFILE, parseJsonObject, RULE_IDS } from '../guard/index.ts';
import { VERSION } from '../package.ts';
import { AGENT_IDS } from './agents.ts';
import type { FileEdit } from './apply.ts';
import type { SettingsChanges } from './claude-settings.ts';
import { isContentPreserved, mergeSettings, unmergeSettings } from './claude-settings.ts';
import type { ConfigChoices } from './config-file.ts';
import { applyConfigChoices } from './config-file.ts';
import { getGuardDenyRule } from './deny.ts';
import { detectJsonStyle, formatJsonFile } from './json-style.ts';
import type { InstallLocation } from './location.ts';
import { formatDisplayPath } from './location.ts';
import type { Additions, Manifest } from './manifest.ts';
import { hashContent, readGeneratedFile, readManifest } from './manifest.ts';
import { planUnpin } from './pin.ts';
import { planAgentFiles, planHookEntries, planMod } from './plan-agents.ts';
import { renderAgentFiles, renderGuardFiles, renderMod } from './render.ts';
import { findSettingsError, parseSettings, repairSettings } from './settings-file.ts';

export interface InstallChoices extends ConfigChoices, SettingsChanges {
  agents: string[];
  /** The deny rules that were offered, whether accepted or not. */
  offered: string[];
  /** Whether to remove comments and trailing commas from the settings first. */
  shouldRepair: boolean;
}

export const getStackNames = ({ databases, packs }: Profile): string[] => [...new Set([...databases, ...packs])].sort();

const dropUnchangedEdits = (edits: FileEdit[]): FileEdit[] =>
  edits.filter(({ before, after, isGenerated }) =>
    isGenerated && before && after ? hashContent(before) !== hashContent(after) : before !== after,
  );

/** Formats generated and newly created JSON files in the repository's style. */
function applyJsonStyle({ scope, root }: InstallLocation, edits: FileEdit[]): FileEdit[] {
  const style = scope === 'project' ? detectJsonStyle(root) : undefined;
  return edits.map((edit) => {
    const shouldFormat = edit.path.endsWith('.json') && (edit.isGenerated || edit.before === undefined);
    return shouldFormat && edit.after ? { ...edit, after: formatJsonFile(JSON.parse(edit.after), style) } : edit;
  });
}

const hashFiles = (files: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [name, hashContent(content)]));

function planSettingsRemoval(location: InstallLocation, manifest: Manifest | undefined): FileEdit {
  const settingsText = readUtf8File(location.settingsPath);
  const isJson = parseJsonObject(stripBom(settingsText ?? ''));
  if (settingsText?.includes('haltline') && !isJson) {
    throw new CliError(
      `${formatDisplayPath(location, location.settingsPath)}, ${findSettingsError(settingsText)}.\nCorrect it and run this again. Nothing was changed.`,
    );
  }
  const additions = manifest?.added ?? { deny: [getGuardDenyRule(location.scope)], hardened: [] };
  return {
    path: location.settingsPath,
    before: settingsText,
    after: settingsText && isJson ? unmergeSettings(settingsText, additions) : settingsText,
  };
}

function planSettings(
  location: InstallLocation,
  choices: InstallChoices,
  previousManifest?: Manifest,
): { edit: FileEdit; additions: Additions } {
  const noAdditions = { deny: [], hardened: [], before: {}, config: previousManifest?.added.config };
  if (!choices.agents.includes('claude'))
    return { edit: planSettingsRemoval(location, previousManifest), additions: noAdditions };
  const settingsText = readUtf8File(location.settingsPath);
  const baseText = choices.shouldRepair ? repairSettings(settingsText ?? '') : settingsText;
  const { text, additions } = mergeSettings(baseText, location.scope, choices, previousManifest?.added ?? noAdditions);
  if (findSettingsError(text) || !isContentPreserved(parseSettings(baseText), parseSettings(text))) {
    throw new CliError(
      `The entry could not be added to ${formatDisplayPath(location, location.settingsPath)} without changing other settings. Nothing was written.`,
    );
  }
  return { edit: { path: location.settingsPath, before: settingsText, after: text }, additions };
}

/** Returns the edits in write order. The hook entries come last, so that a failed write leaves a working state. */
export function planInstall(location: InstallLocation, profile: Profile, choices: InstallChoices): FileEdit[] {
  const previousManifest = readManifest(location);
  const files = renderGuardFiles(location.scope, profile);
  const agentFiles = renderAgentFiles(choices.agents, profile);
  const modFiles = choices.agents.includes('claude') ? renderMod() : {};
  const { edit: settingsEdit, additions } = planSettings(location, choices, previousManifest);
  const entryPlan = planHookEntries(location, choices.agents, previousManifest);
  const configBefore = readUtf8File(location.configPath);
  const configText = applyConfigChoices(configBefore, choices);
  const isConfigUnmodified = configBefore === undefined || hashContent(stripBom(configBefore)) === additions.config;
  const manifest: Manifest = {
    format: 1,
    version: VERSION,
    files: hashFiles(files),
    agents: choices.agents,
    agentFiles: hashFiles(agentFiles),
    modFiles: hashFiles(modFiles),
    rules: RULE_IDS,
    stack: getStackNames(profile),
    offered: [...new Set([...(previousManifest?.offered ?? []), ...choices.offered])],
    added: {
      ...additions,
      agents: entryPlan.before,
      config: isConfigUnmodified ? hashContent(configText) : additions.config,
    },
  };
  const planGeneratedFile = (name: string, after: string | undefined): FileEdit => {
    const before = readGeneratedFile(location, name);
    const wasEdited =
      name !== 'manifest.json' &&
      Boolean(before?.trim()) &&
      hashContent(before ?? '') !== previousManifest?.files[name];
    return { path: join(location.guardDir, name), before, after, isGenerated: true, wasEdited };
  };
  const agentEdits = [
    ...planAgentFiles(location, agentFiles, [], previousManifest),
    ...planMod(location, modFiles, previousManifest),
  ];
  const edits = dropUnchangedEdits([
    ...Object.entries(files).map(([name, content]) => planGeneratedFile(name, content)),
    ...Object.keys(previousManifest?.files ?? {}).flatMap((name) =>
      name in files ? [] : [planGeneratedFile(name, undefined)],
    ),
    ...agentEdits.filter(({ after }) => after !== undefined),
    planGeneratedFile('manifest.json', formatJsonFile(manifest)),
    { path: location.configPath, before: configBefore, after: configText },
    settingsEdit,
    ...entryPlan.edits,
    ...(choices.agents.includes('claude') ? [] : planUnpin(location)),
    ...agentEdits.filter(({ after }) => after === undefined),
  ]);
  return applyJsonStyle(location, edits);
}

/**
 * Returns the edits in write order. The hook entries are removed first, so that none points to a deleted file. Does not
 * need a working guard.
 */
export function planUninstall(location: InstallLocation): FileEdit[] {
  const manifest = readManifest(location);
  const configText = readUtf8File(location.configPath);
  const isConfigUnmodified =
    configText !== undefined &&
    hashContent(stripBom(configText)) === manifest?.added.config &&
    lstatSync(location.configPath).isFile();
  const existingNames = existsSync(location.guardDir) ? readdirSync(location.guardDir) : [];
  const generatedNames = [
    'manifest.json',
    ...Object.keys({ ...renderGuardFiles(location.scope, EMPTY_PROFILE), ...manifest?.files }),
  ];
  const planRemoval = (name: string): FileEdit => {
    const before = readGeneratedFile(location, name) ?? '';
    const recordedHash = manifest?.files[name];
    const wasEdited = Boolean(recordedHash && before.trim()) && hashContent(before) !== recordedHash;
    return { path: join(location.guardDir, name), before, after: undefined, isGenerated: true, wasEdited };
  };
  return dropUnchangedEdits([
    planSettingsRemoval(location, manifest),
    ...planUnpin(location),
    ...planHookEntries(location, [], manifest).edits,
    ...planAgentFiles(
      location,
      {},
      Object.keys(renderAgentFiles(location.scope === 'user' ? [] : AGENT_IDS, EMPTY_PROFILE)),
      manifest,
    ),
    ...planMod(location, {}, manifest),
    { path: location.configPath, before: configText, after: isConfigUnmodified ? undefined : configText },
    ...existingNames.filter((name) => generatedNames.includes(name)).map(planRemoval),
  ]);
}
