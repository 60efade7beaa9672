// Validates the team config and the local config, and reports ineffective entries and relaxed settings.
import { isDeepStrictEqual } from 'node:util';
import { CliError } from '../cli-error.ts';
import { queryGit, readUtf8File, stripBom } from '../files.ts';
import type { Config, JsonNode } from '../guard/index.ts';
import {
  findJsonNode,
  formatList,
  getLineNumber,
  getLocalConfigPath,
  getRuleLevel,
  LEVELS,
  loadConfig,
  redactCredentials,
  splitLines,
  truncateText,
} from '../guard/index.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatDisplayPath } from '../install/location.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';
import { collapseRuleIds, listPresetRuleIds, listUnenforcedCoreRules } from './levels.ts';
import type { EntryKind, RepositoryInfo } from './unmatchable-entries.ts';
import { diagnoseEntry } from './unmatchable-entries.ts';

const { warn, fail } = createCheckFactories('files');

const PATTERN_LISTS: [path: string[], kind: EntryKind][] = [
  [['protectedBranches'], 'branch'],
  [['paths', 'protected'], 'path'],
  [['paths', 'disposable'], 'path'],
  [['databases', 'protected'], 'database'],
  [['databases', 'disposable'], 'database'],
];

const FINGERPRINT_PATTERN = /^[0-9a-f]{12}:.+:\d+$/;

/** Quotes `entry` for a message, with invisible characters escaped and passwords redacted. */
const formatEntry = (entry: string): string =>
  truncateText(JSON.stringify(redactCredentials(entry.replace(/:[^:/]*@/, ':***@'))), 70).replace(
    /[\u00A0\u200B\u2060\uFEFF]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Returns the object members, at any depth, that a later member with the same key overrides. */
const findOverriddenMembers = ({ children = [] }: JsonNode): JsonNode[] =>
  children.flatMap((node, index) =>
    node.key !== undefined && children.slice(index + 1).some(({ key }) => key === node.key)
      ? [node]
      : findOverriddenMembers(node),
  );

function* checkEntries(text: string, file: string, repository: RepositoryInfo): Generator<Check> {
  if (!text.trim()) return;
  const formatPosition = ({ memberStart }: JsonNode) => `${file}, line ${getLineNumber(text, memberStart)}`;
  const getEntries = (...path: string[]) =>
    (findJsonNode(text, path)?.children ?? []).map((node): [string, JsonNode] => [
      JSON.parse(text.slice(node.start, node.end)),
      node,
    ]);
  for (const node of findOverriddenMembers(findJsonNode(text, []) as JsonNode)) {
    yield warn(
      'repeated-key',
      `${formatPosition(node)}: "${node.key}" is a duplicate key, and only its last value is used.`,
      `Merge them into one "${node.key}".`,
    );
  }
  for (const [[section = '', ...subpath], kind] of PATTERN_LISTS) {
    const protectedEntries =
      subpath[0] === 'disposable' ? getEntries(section, 'protected').map(([entry]) => entry) : [];
    for (const [entry, node] of getEntries(section, ...subpath)) {
      const description = `${formatPosition(node)}: ${formatEntry(entry)} in ${[section, ...subpath].join('.')}`;
      const diagnosis = diagnoseEntry(kind, entry, repository);
      if (protectedEntries.includes(entry)) {
        yield warn(
          'dead-entry',
          `${description} is protected too, which outranks that.`,
          'Keep it in one of the lists.',
        );
      } else if (diagnosis) yield warn(diagnosis.id, `${description} matches nothing.`, diagnosis.fix);
    }
  }
  // An invalid entry may be the secret itself, so the message does not quote it.
  for (const [, node] of getEntries('acceptedSecrets').filter(([entry]) => !FINGERPRINT_PATTERN.test(entry))) {
    yield warn(
      'dead-entry',
      `${formatPosition(node)}: this entry of acceptedSecrets is no fingerprint, and accepts nothing.`,
      'Write the COMMIT:FILE:LINE that `haltline explain "git push"` gives, and never the secret.',
    );
  }
}

/** Describes each way in which `effectiveConfig` is less strict than `teamConfig`. */
function describeRelaxations(teamConfig: Config, effectiveConfig: Config): string[] {
  const getLevelRank = (config: Config, id: string) => LEVELS.indexOf(getRuleLevel(config, id));
  const loweredRuleIds = listPresetRuleIds(teamConfig).filter(
    (id) => getLevelRank(effectiveConfig, id) < getLevelRank(teamConfig, id),
  );
  const levelChanges = LEVELS.flatMap((level) => {
    const names = collapseRuleIds(
      loweredRuleIds.filter((id) => getRuleLevel(effectiveConfig, id) === level),
      teamConfig,
    );
    return names.length > 0 ? [`sets ${formatList(names, 8)} to ${level}`] : [];
  });
  const addedDisposables = (['paths', 'databases'] as const).flatMap((key) =>
    effectiveConfig[key].disposable.slice(teamConfig[key].disposable.length),
  );
  const redefinedRules = teamConfig.ownRules.filter(
    (rule) => !effectiveConfig.ownRules.some((otherRule) => isDeepStrictEqual(rule, otherRule)),
  );
  const [teamCheckpoints, effectiveCheckpoints] = [teamConfig.checkpoints, effectiveConfig.checkpoints];
  return [
    teamConfig.preset === 'strict' &&
      effectiveConfig.preset !== 'strict' &&
      `sets the preset to ${effectiveConfig.preset}`,
    ...levelChanges,
    addedDisposables.length > 0 && `makes ${formatList(addedDisposables.map(formatEntry))} disposable`,
    redefinedRules.length > 0 && `redefines ${formatList(redefinedRules.map(({ id }) => id))}`,
    effectiveConfig.acceptedSecrets.length > teamConfig.acceptedSecrets.length && 'accepts more secrets in a push',
    teamCheckpoints.enabled && !effectiveCheckpoints.enabled && 'turns checkpoints off',
    effectiveCheckpoints.enabled &&
      (effectiveCheckpoints.days < teamCheckpoints.days ||
        effectiveCheckpoints.megabytes < teamCheckpoints.megabytes) &&
      'keeps fewer checkpoints',
  ].filter((description) => description !== false);
}

function checkLocalConfig(
  location: InstallLocation,
  text: string,
  teamConfig: Config,
  config: Config,
  repository: RepositoryInfo,
): Check[] {
  const { root, scope, isInRepository } = location;
  const file = formatDisplayPath(location, getLocalConfigPath(location.configPath));
  const checks = [...checkEntries(text, file, repository)];
  const relaxations = describeRelaxations(teamConfig, config);
  if (relaxations.length > 0)
    checks.push(warn('local-config', `${file} ${relaxations.join('; ')}.`, 'Take out what you no longer need.'));
  if (scope === 'user' || !isInRepository) return checks.map(markPersonal);
  if (queryGit(root, 'ls-files', '--', file)) {
    const message = `git tracks ${file}, so one user's settings override the team's in every clone.`;
    return [...checks, warn('local-tracked', message, `Run \`git rm --cached ${file}\`, and add it to .gitignore.`)];
  }
  if (!queryGit(root, 'check-ignore', file))
    checks.push(
      warn('local-unignored', `git does not ignore ${file}, so it could be committed.`, 'Add it to .gitignore.'),
    );
  return checks.map(markPersonal);
}

/** Also returns the effective config: the team config merged with the local one. */
export function checkConfig(location: InstallLocation): { checks: Check[]; config?: Config } {
  const createInvalidResult = (message: string) => ({
    checks: [fail('config', message, 'Correct it. Until then the guard lets only reads pass.')],
  });
  const file = formatDisplayPath(location, location.configPath);
  let texts: (string | undefined)[];
  try {
    texts = [location.configPath, getLocalConfigPath(location.configPath)]
      .map(readUtf8File)
      .map((text) => text && stripBom(text));
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    return createInvalidResult(error.message);
  }
  const [text = '', localText] = texts;
  const { config, problem } = loadConfig(file, (path) => (path === file ? text : localText));
  if (problem) return createInvalidResult(problem);

  const teamConfig = loadConfig(file, (path) => (path === file ? text : undefined)).config;
  const repository = {
    root: location.root,
    remotes: ['origin', 'upstream', ...splitLines(queryGit(location.root, 'remote') ?? '')],
  };
  const checks = [...checkEntries(text, file, repository)];
  const disabledCoreRules = listUnenforcedCoreRules(teamConfig);
  if (disabledCoreRules.length > 0) {
    checks.push(
      warn(
        'core-off',
        `${file} lets through what these core rules would stop: ${disabledCoreRules.join(', ')}.`,
        'Set them to block, ask or save. Exempt single paths instead, or set the level for one user in haltline.local.json.',
      ),
    );
  }
  if (localText !== undefined) checks.push(...checkLocalConfig(location, localText, teamConfig, config, repository));
  return { checks, config };
}
