import { readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { globSync } from 'tinyglobby';
import { queryGit } from '../files.ts';
import type { Profile } from '../guard/index.ts';
import {
  decodeUtf8,
  getOwnProperty,
  globToRegexSource,
  hasIrreplaceableName,
  matchesGlob,
  matchesIgnorePattern,
  splitWords,
} from '../guard/index.ts';
import { PACKS } from '../rules.ts';
import type { ManifestInfo, ManifestKind } from './manifests.ts';
import { MANIFESTS } from './manifests.ts';
import { DRIVER_PACKAGES, ENGINE_ALIASES, PACKAGE_MANAGERS, STACK_PATHS } from './stacks.ts';
import { findWipeCommand } from './wiping-scripts.ts';

const TOPICS = [
  'languages',
  'packageManager',
  'workspaces',
  'databases',
  'drivers',
  'packs',
  'wipingScripts',
  'connectionVariables',
  'defaultBranch',
  'regenerable',
  'precious',
  'preciousFiles',
] as const;

export type Topic = (typeof TOPICS)[number];

export interface Detection {
  /** For each topic, the detected values mapped to their evidence. */
  findings: Record<Topic, Map<string, string>>;
  warnings: string[];
}

type RecordFinding = (topic: Topic, value: string | undefined, evidence: string) => void;

const EXCLUDED_DIRECTORY_PATTERN =
  /(^|\/)(node_modules|vendor|\.venv|venv|\.claude|\.github\/hooks|fixtures|__fixtures__|testdata|examples)\//;
const MAX_MANIFEST_BYTES = 2 * 1024 * 1024;

function listProjectFiles(root: string): string[] {
  const gitFiles = queryGit(root, 'ls-files', '-z', '--cached', '--others', '--exclude-standard')?.split('\0');
  const files = gitFiles ?? globSync('**', { cwd: root, dot: true, deep: 6, ignore: ['**/node_modules', '**/.git'] });
  return files.filter((file) => file && !EXCLUDED_DIRECTORY_PATTERN.test(file));
}

/** Sorts `files` in place, shallowest first, so that the evidence names the root manifest where possible. */
const sortByDepth = (files: string[]): string[] =>
  files.sort().sort((a, b) => a.split('/').length - b.split('/').length);

function readManifestInfo(root: string, file: string, kind: ManifestKind, warnings: string[]): ManifestInfo {
  try {
    const stats = statSync(join(root, file), { throwIfNoEntry: false });
    if (!stats) return {};
    if (!stats.isFile() || stats.size > MAX_MANIFEST_BYTES)
      warnings.push(`${file} was skipped: it is not a file of at most 2 MB.`);
    else return kind.parse(decodeUtf8(readFileSync(join(root, file))));
  } catch (error) {
    // The parser's message is omitted because it may quote a secret from the file.
    warnings.push(
      `${file} was skipped: it cannot be read (${(error as NodeJS.ErrnoException).code ?? 'its syntax is not valid'}).`,
    );
  }
  return {};
}

const matchesPackageName = (packageName: string, patterns: readonly string[] = []): boolean =>
  patterns.some((pattern) => matchesGlob(pattern, packageName.replace(/\/v\d+$/, ''), true));

const getDriverEngines = (packageName: string, { ecosystem }: ManifestKind): string[] =>
  Object.entries(ecosystem ? DRIVER_PACKAGES[ecosystem] : {}).flatMap(([engine, patterns]) =>
    matchesPackageName(packageName, splitWords(patterns)) ? [engine] : [],
  );

function recordPackages(
  file: string,
  kind: ManifestKind,
  packages: string[],
  recordFinding: RecordFinding,
  seenPackages: Set<string>,
): void {
  for (const packageName of packages) {
    if (seenPackages.has(`${kind.ecosystem} ${packageName}`)) continue;
    seenPackages.add(`${kind.ecosystem} ${packageName}`);
    for (const engine of getDriverEngines(packageName, kind)) {
      recordFinding('drivers', packageName, file);
      if (engine !== 'any') recordFinding('databases', engine, `${packageName} in ${file}`);
    }
    for (const { id, detect } of PACKS)
      if (matchesPackageName(packageName, detect?.packages)) recordFinding('packs', id, `${packageName} in ${file}`);
  }
}

function recordPacks(files: string[], databases: Map<string, string>, recordFinding: RecordFinding): void {
  const compileFilePatterns = (patterns: string[]) =>
    new RegExp(`(^|/)(${patterns.map(globToRegexSource).join('|').replaceAll('.*', '[^/]*')})$`);
  const markerFilePattern = compileFilePatterns(PACKS.flatMap(({ detect }) => detect?.files ?? []));
  const markerFiles = sortByDepth(files.filter((file) => markerFilePattern.test(file)));
  for (const { id, detect = {} } of PACKS) {
    const file = markerFiles.find((markerFile) =>
      detect.files?.some((pattern) => matchesIgnorePattern(`**/${pattern}`, markerFile)),
    );
    const database = detect.databases?.find((engine) => databases.has(engine));
    if (file || database) recordFinding('packs', id, file ?? `the ${database} database`);
  }
}

/** Detects the stack of the repository at `root`. Reads manifests only, and runs none of the project's code. */
export function detectStack(root: string): Detection {
  const findings = Object.fromEntries(TOPICS.map((topic) => [topic, new Map()])) as Detection['findings'];
  const warnings: string[] = [];
  const recordFinding: RecordFinding = (topic, value, evidence) => {
    if (value && !findings[topic].has(value)) findings[topic].set(value, evidence);
  };
  const files = listProjectFiles(root);
  const findManifestKind = (file: string) =>
    MANIFESTS.find(({ fileNamePattern }) => fileNamePattern.test(file.slice(file.lastIndexOf('/') + 1)));
  const seenPackages = new Set<string>();
  for (const file of sortByDepth(files.filter(findManifestKind))) {
    const kind = findManifestKind(file) as ManifestKind;
    const manifestInfo = readManifestInfo(root, file, kind, warnings);
    const directory = posix.dirname(file);
    recordFinding('languages', manifestInfo.language, file);
    if (directory === '.') recordFinding('packageManager', manifestInfo.packageManager, file);
    recordPackages(file, kind, manifestInfo.packages ?? [], recordFinding, seenPackages);
    for (const packageName of manifestInfo.indirectPackages ?? [])
      if (getDriverEngines(packageName, kind).some((engine) => findings.databases.has(engine)))
        recordFinding('drivers', packageName, file);
    for (const hint of manifestInfo.engineHints ?? [])
      recordFinding('databases', getOwnProperty(ENGINE_ALIASES, hint), `${hint} in ${file}`);
    for (const pattern of manifestInfo.workspaces ?? [])
      recordFinding('workspaces', posix.join(directory, pattern), file);
    for (const variableName of manifestInfo.connectionVariables ?? [])
      recordFinding('connectionVariables', variableName, file);
    for (const dataDirectory of manifestInfo.dataDirectories ?? [])
      recordFinding('precious', `/${posix.join(directory, dataDirectory)}`, `a data volume in ${file}`);
    for (const script of manifestInfo.scripts ?? []) {
      const command = findWipeCommand(root, directory, kind.runner ?? '', script);
      if (command) recordFinding('wipingScripts', script, `${command}, from ${file}`);
    }
  }
  if (findings.languages.has('typescript')) findings.languages.delete('javascript');
  const lockfile = Object.keys(PACKAGE_MANAGERS).find((fileName) => files.includes(fileName));
  if (lockfile && findings.packageManager.size === 0)
    recordFinding('packageManager', PACKAGE_MANAGERS[lockfile], lockfile);
  recordPacks(files, findings.databases, recordFinding);
  for (const stack of [...findings.languages.keys(), ...findings.packs.keys()]) {
    for (const topic of ['regenerable', 'precious'] as const)
      for (const path of splitWords(getOwnProperty(STACK_PATHS, stack)?.[topic] ?? ''))
        recordFinding(topic, path, stack);
  }

  const remoteHead = queryGit(root, 'symbolic-ref', '--short', 'refs/remotes/origin/HEAD');
  recordFinding('defaultBranch', remoteHead?.replace(/^origin\//, ''), 'origin/HEAD');
  const ignoredPaths =
    queryGit(root, 'ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory')?.split('\0') ?? [];
  for (const path of ignoredPaths.filter((ignoredPath) => !EXCLUDED_DIRECTORY_PATTERN.test(ignoredPath))) {
    if (
      hasIrreplaceableName(path) ||
      [...findings.precious.keys()].some((pattern) => matchesIgnorePattern(pattern, path))
    )
      recordFinding('preciousFiles', path, 'ignored by git');
  }
  return { findings, warnings };
}

export const getDetectedNames = ({ findings }: Detection, topic: Topic): string[] => [...findings[topic].keys()].sort();

/** Returns the part of `detection` that is identical in every clone. */
export function createProfile(detection: Detection): Profile {
  const getNames = (topic: Topic) => getDetectedNames(detection, topic);
  const [packageManager] = getNames('packageManager');
  return {
    languages: getNames('languages'),
    ...(packageManager ? { packageManager } : {}),
    databases: getNames('databases'),
    drivers: getNames('drivers'),
    connectionVariables: getNames('connectionVariables'),
    regenerable: getNames('regenerable'),
    precious: getNames('precious'),
    packs: getNames('packs'),
  };
}
