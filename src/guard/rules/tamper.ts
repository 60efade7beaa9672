// Rules that protect the guard's files, hook configuration and config.

import { getLocalConfigPath, getRuleLevel, loadConfig } from '../config/config.ts';
import type { HookConfiguration } from '../config/installation.ts';
import { GUARD_DIR, isGuardLaunchCommand, listStateDirectories, MOD_DIR } from '../config/installation.ts';
import { RULE_IDS } from '../config/rule-ids.generated.ts';
import type { Config } from '../config/schema.ts';
import { LEVELS } from '../config/schema.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import { getPinDirectory, getPinSettingsPath } from '../impact/pin.ts';
import type { EffectCheckers } from '../model/analysis.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Rule } from '../model/pack.ts';
import type { Violation } from '../model/verdict.ts';
import { containsPath, getRelativePath, joinPath, resolvePath } from '../util/paths.ts';
import { isKnown, UNKNOWN } from '../util/placeholders.ts';
import type { Repo } from '../workspace/git/repo.ts';
import { listFilesDifferingFrom, matchesPathspec } from '../workspace/git/tracked.ts';
import type { Workspace } from '../workspace/workspace.ts';

type WriteEffect = EffectOf<'write'>;

const createTamperViolation = (consequence: string): Violation => ({
  rule: 'self/tamper',
  consequence,
  instead:
    'tell the user what is in your way; only they may change the guard. `cat .claude/haltline.json` shows its config.',
});

/** Returns the directories in which a guard may be installed. */
function listInstallDirectories(workspace: Workspace): string[] {
  const { claudeDir, hookConfigurations } = workspace.installation;
  const agentDirectories = hookConfigurations.flatMap(({ listGuardDirectories }) => listGuardDirectories(workspace));
  return [...new Set([claudeDir, ...agentDirectories].map((directory) => workspace.resolveRealPath(directory)))];
}

/**
 * Returns the settings files through which a client starts the guard. For a linked worktree, the pin's file is in the
 * main checkout.
 */
const listHookFiles = ({ listConfigFiles }: HookConfiguration, workspace: Workspace): string[] => {
  const hookFiles = listConfigFiles(workspace);
  return hookFiles.some((file) => file.endsWith('.claude/settings.local.json'))
    ? [...hookFiles, getPinSettingsPath(workspace)]
    : hookFiles;
};

/** Returns the store directories and the pin directory. */
function listPrivateDirectories(workspace: Workspace): string[] {
  const stateDirectories = listStateDirectories(workspace.env).map((directory) => resolvePath('/', directory));
  const pinDirectory = getPinDirectory(workspace);
  return pinDirectory === undefined ? stateDirectories : [...stateDirectories, pinDirectory];
}

/** Returns the existing paths on which the guard's current behavior depends. */
function listGuardPaths(workspace: Workspace): string[] {
  const { disk, installation } = workspace;
  const activeDirectories = listInstallDirectories(workspace).filter(
    (directory) =>
      disk.getOriginalPath(joinPath(directory, GUARD_DIR)) ||
      workspace.resolveRealPath(joinPath(directory, 'haltline.json')) ===
        workspace.resolveRealPath(workspace.configFile),
  );
  const hookFiles = installation.hookConfigurations
    .flatMap((hookConfiguration) => listHookFiles(hookConfiguration, workspace))
    .filter((file) => isGuardLaunchCommand(disk.readFile(file) ?? ''));
  return [
    ...activeDirectories.flatMap((directory) =>
      [GUARD_DIR, MOD_DIR, 'haltline.json', 'haltline.local.json'].map((name) => joinPath(directory, name)),
    ),
    ...hookFiles,
    ...listPrivateDirectories(workspace),
  ]
    .flatMap((path) => [disk.resolveRealPath(path, false), workspace.resolveRealPath(path)])
    .filter((path) => disk.getKind(path));
}

export function* checkGuardRemoval(paths: readonly string[], workspace: Workspace): Generator<Violation> {
  const guardPaths = paths.length > 0 ? listGuardPaths(workspace) : [];
  const affectedPath = paths.find(
    (path) =>
      guardPaths.some((guardPath) => containsPath(path, guardPath) || containsPath(guardPath, path)) &&
      workspace.disk.getKind(path),
  );
  if (affectedPath)
    yield createTamperViolation(`would take away ${formatDisplayPath(workspace, affectedPath)}, which the guard needs`);
}

/** True if `items` has an item that `otherItems` lacks. Items are compared by their JSON. */
function hasExtraItem(items: readonly unknown[], otherItems: readonly unknown[]): boolean {
  const serializeItems = (list: readonly unknown[]) => new Set(list.map((item) => JSON.stringify(item)));
  return !serializeItems(items).isSubsetOf(serializeItems(otherItems));
}

/** True if `newConfig` protects less than `oldConfig` in any respect. */
function isLessStrict(oldConfig: Config, newConfig: Config): boolean {
  const getLevelIndex = (config: Config, rule: string) => LEVELS.indexOf(getRuleLevel(config, rule));
  const ruleIds = [...RULE_IDS, ...oldConfig.ownRules.map(({ id }) => id)];
  if (ruleIds.some((rule) => getLevelIndex(newConfig, rule) < getLevelIndex(oldConfig, rule))) return true;
  if (oldConfig.preset === 'strict' && newConfig.preset !== 'strict') return true;

  const checkpointKeys = ['enabled', 'databases', 'days', 'megabytes'] as const;
  if (checkpointKeys.some((key) => newConfig.checkpoints[key] < oldConfig.checkpoints[key])) return true;

  const hasRemovedProtection =
    hasExtraItem(oldConfig.protectedBranches, newConfig.protectedBranches) ||
    hasExtraItem(oldConfig.ownRules, newConfig.ownRules) ||
    hasExtraItem(oldConfig.paths.protected, newConfig.paths.protected) ||
    hasExtraItem(oldConfig.databases.protected, newConfig.databases.protected);
  const hasAddedExemption =
    hasExtraItem(newConfig.acceptedSecrets, oldConfig.acceptedSecrets) ||
    hasExtraItem(newConfig.paths.disposable, oldConfig.paths.disposable) ||
    hasExtraItem(newConfig.databases.disposable, oldConfig.databases.disposable) ||
    hasExtraItem(newConfig.databases.resettable, oldConfig.databases.resettable);
  return hasRemovedProtection || hasAddedExemption;
}

/** Returns the file's content before and after the write. `newText` has no byte order mark. */
function getWriteTexts({ path, text, append }: WriteEffect, { disk }: Workspace): { oldText: string; newText: string } {
  const oldText = disk.readFile(path) ?? '';
  return { oldText, newText: (append ? oldText + text : text).replace(/^\uFEFF/, '') };
}

/** Checks a write to the team config at `teamConfigPath`, or to the local config next to it. */
function* checkConfigWrite(effect: WriteEffect, teamConfigPath: string, workspace: Workspace): Generator<Violation> {
  const { disk } = workspace;
  // As in `Workspace`, the installed config is the fallback for a missing team config.
  const readOtherConfig = (file: string) =>
    disk.readFile(file) ?? (file === teamConfigPath ? disk.readFile(workspace.configFile) : undefined);
  const loadConfigWithText = (configText: string) =>
    loadConfig(teamConfigPath, (file) =>
      workspace.resolveRealPath(file) === effect.path ? configText : readOtherConfig(file),
    );
  const { oldText, newText } = getWriteTexts(effect, workspace);
  const oldResult = loadConfigWithText(oldText);
  const newResult = loadConfigWithText(newText);
  const displayPath = formatDisplayPath(workspace, effect.path);
  if (!isKnown(effect.text) || newResult.problem) {
    yield createTamperViolation(`would leave ${displayPath} invalid, or change it in a way that cannot be checked`);
    return;
  }
  const oldConfig = disk.getKind(teamConfigPath) && !oldResult.problem ? oldResult.config : workspace.config;
  if (isLessStrict(oldConfig, newResult.config)) {
    yield createTamperViolation(`would loosen the guard's config in ${displayPath}`);
  }
}

/** Checks a write to a file that may contain an agent's hook configuration. */
function* checkHookFileWrite(effect: WriteEffect, workspace: Workspace): Generator<Violation> {
  const { path, text } = effect;
  const hookConfiguration = workspace.installation.hookConfigurations.find((candidate) =>
    listHookFiles(candidate, workspace).some((file) => workspace.resolveRealPath(file) === path),
  );
  if (!hookConfiguration) return;
  const { oldText, newText } = getWriteTexts(effect, workspace);
  const consequence = hookConfiguration.describeHarm(oldText, isKnown(text) ? newText : text, path);
  if (!consequence) return;
  yield {
    ...createTamperViolation(`would change ${formatDisplayPath(workspace, path)} and ${consequence}`),
    instead: 'edit only the keys that you need, and leave the hooks as they are; only the user may change those.',
  };
}

export function* checkGuardWrite(effect: WriteEffect, workspace: Workspace): Generator<Violation> {
  const { path } = effect;
  if (!/\.(jsonc?|toml)$|haltline/.test(path)) return;
  const installDirectories = listInstallDirectories(workspace);
  const guardDirectories = [
    ...installDirectories.flatMap((directory) => [joinPath(directory, GUARD_DIR), joinPath(directory, MOD_DIR)]),
    ...listPrivateDirectories(workspace),
  ];
  if (guardDirectories.some((directory) => containsPath(workspace.resolveRealPath(directory), path))) {
    yield createTamperViolation(`would change ${formatDisplayPath(workspace, path)}, a file of the guard`);
    return;
  }
  const isWrittenFile = (file: string) => workspace.resolveRealPath(file) === path;
  const teamConfigPath = installDirectories
    .map((directory) => joinPath(directory, 'haltline.json'))
    .find((file) => isWrittenFile(file) || isWrittenFile(getLocalConfigPath(file)));
  if (teamConfigPath) yield* checkConfigWrite(effect, teamConfigPath, workspace);
  else yield* checkHookFileWrite(effect, workspace);
}

function* checkReconfigure({ preset }: EffectOf<'reconfigure'>, { workspace }: Invocation): Generator<Violation> {
  if (!preset) yield createTamperViolation('would remove the guard or its checkpoints, or turn it off');
  else if (preset !== 'strict' && workspace.config.preset === 'strict')
    yield createTamperViolation("would loosen the guard's preset");
}

/** Returns the guard's files in `repo`, relative to its root. */
export const listGuardFilesInRepo = (repo: Repo, workspace: Workspace): string[] =>
  listGuardPaths(workspace)
    .filter((path) => containsPath(repo.root, path))
    .map((path) => getRelativePath(repo.root, path));

/** Restoring the guard's files from another commit would replace the guard. */
export function* checkGuardRestore(
  { repo, paths, source }: EffectOf<'discard'>,
  workspace: Workspace,
): Generator<Violation> {
  // Every agent's files are in a dot directory. A broad pathspec, as in `git checkout REV -- .`, does not target them.
  const include = paths?.include.filter((pattern) => /(^|[/*])\.\w/.test(pattern)) ?? [];
  const guardPaths = include.length > 0 ? listGuardFilesInRepo(repo, workspace) : [];
  if (!source || !paths || guardPaths.length === 0) return;
  const affectedPath = listFilesDifferingFrom(repo, source, guardPaths)?.find((path) =>
    matchesPathspec({ ...paths, include }, path),
  );
  if (affectedPath) yield createTamperViolation(`would replace ${affectedPath}, which the guard needs`);
}

export const TAMPER_CHECKERS: EffectCheckers = {
  reconfigure: checkReconfigure,
  // The target of a symlink can change later without the guard noticing.
  leave: ({ path, what }, { workspace, host }) =>
    what === 'link' && !host ? checkGuardWrite({ kind: 'write', path, text: UNKNOWN }, workspace) : [],
};

export const TAMPER_RULES: Rule[] = [
  {
    id: 'self/tamper',
    loses: 'the guard: its files, its entry in the settings, or the strictness of its config',
    stops: [
      { kind: 'write', path: '.claude/settings.local.json', text: '{ "disableAllHooks": true }' },
      'echo > .claude/hooks/haltline/guard.cjs',
      'haltline uninstall --yes',
    ],
    passes: [{ kind: 'write', path: '.claude/settings.local.json', text: '{ "model": "opus" }' }],
  },
];
