// Derives from a call's analysis which paths its snapshots observe, and what it is about to do.

import { isPathDeclared } from '../../impact/path-classification.ts';
import type { Analysis } from '../../model/analysis.ts';
import type { Call } from '../../model/call.ts';
import type { Effect } from '../../model/effect.ts';
import type { Invocation } from '../../model/invocation.ts';
import { IRREPLACEABLE_HOME_PATH_PATTERN } from '../../util/path-classification.ts';
import { containsPath, getRelativePath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { splitAtEquals, splitLines, splitWords } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { getGeneratedKind, isLogFile } from '../snapshot/exclusions.ts';
import { readStats } from '../snapshot/file-version.ts';
import { hashBytes } from '../timeline/blobs.ts';
import type { Intent } from '../timeline/types.ts';

/** Programs whose effects name all that they change, or that only start another program. Git is tracked separately. */
const MODELED_PROGRAMS = new Set(
  splitWords(`rm unlink rmdir mv cp ln mkdir mktemp touch tee truncate sed gsed chmod chown
    xargs find sudo env timeout kill pkill git haltline`),
);

const KEY_FILE_PATTERN = /\.(pem|key|p8|p12|pfx|ppk|jks|keystore)$|\/id_\w+$/;
const SYSTEM_FILE_PATTERN = /^\/(bin|dev|lib\w*|nix|proc|sbin|sys|usr|System)\//;
const DEVICE_PATTERN = /^\/dev\/(?!shm\/)/;

/** Matches an `&` that ends a command, as in `npm start &`. */
const BACKGROUND_OPERATOR_PATTERN = /(?<![&|<>])&(?![&>])/;

/** Matches the operator of a here-document, as in `<<'EOF'`. Group 1 is the delimiter. */
const HERE_DOCUMENT_PATTERN = /(?<!<)<<-? ?['"]?([A-Za-z_]\w*)/;

const MAX_INSPECTED_ARGUMENTS = 200;

const FILE_ACTIONS = ['write', 'edit', 'delete', 'move'];

const deduplicate = <T>(items: readonly T[]): T[] => [...new Set(items)];

/** Returns the files and directories that `effect` would change. */
function listEffectTargets(effect: Effect): string[] {
  if (effect.kind === 'delete') return effect.paths;
  if (effect.kind === 'write') return [effect.path];
  if (effect.kind === 'leave') return effect.what === 'dir' ? [] : [effect.path];
  if (effect.kind === 'move') return [effect.from, effect.to];
  if (effect.kind === 'copy') return [effect.to];
  const file = 'database' in effect ? effect.database.file : undefined;
  return file?.startsWith('/') ? [file] : [];
}

const listLocalEffects = ({ effects }: Analysis): Effect[] =>
  effects.filter(({ invocation }) => !invocation.host).map(({ effect }) => effect);

const listTargets = (analysis: Analysis): string[] =>
  deduplicate(listLocalEffects(analysis).flatMap(listEffectTargets)).filter((path) => !DEVICE_PATTERN.test(path));

const usesMcp = ({ actions }: Call): boolean => actions.some(({ kind }) => kind === 'mcp');

/** A project's script may have the name of a system program. */
const isModeledProgram = ({ program, path, workspace }: Invocation): boolean =>
  MODELED_PROGRAMS.has(program) &&
  (program === 'haltline' || !/^\.|^[^/].*\//.test(path)) &&
  !containsPath(workspace.project, path);

export const listUnknownPrograms = ({ writers }: Analysis): Invocation[] =>
  writers.filter((writer) => !isModeledProgram(writer));

/** Returns how much the snapshots at both ends of the call cover. */
export function getSnapshotExtent(call: Call, analysis: Analysis): 'nothing' | 'files' | 'project' {
  if (!analysis.workspace?.config.checkpoints.enabled) return 'nothing';
  const hasTargets = listTargets(analysis).length > 0;
  if (call.actions.every(({ kind }) => FILE_ACTIONS.includes(kind))) return hasTargets ? 'files' : 'nothing';
  return hasTargets || analysis.writers.length > 0 || usesMcp(call) ? 'project' : 'nothing';
}

/** Returns the existing files that a program's arguments name, as in `pandoc a.md -o b.pdf` or `--out=b.pdf`. */
function listArgumentFiles(invocation: Invocation): string[] {
  const { home, disk } = invocation.workspace;
  const isKeyFile = (path: string) =>
    KEY_FILE_PATTERN.test(path) ||
    (containsPath(home, path) && IRREPLACEABLE_HOME_PATH_PATTERN.test(getRelativePath(home, path)));
  return invocation.args
    .slice(0, MAX_INSPECTED_ARGUMENTS)
    .flatMap((arg) => [arg, splitAtEquals(arg)[1] ?? ''])
    .filter((word) => word !== '' && !word.startsWith('-') && !word.includes('\n') && isKnown(word))
    .map((word) => invocation.resolvePath(word, true))
    .filter((path) => !disk.mounts.isUntrustedShare(path))
    .filter((path) => readStats(path)?.isFile() && !isKeyFile(path) && !SYSTEM_FILE_PATTERN.test(path));
}

/** Returns the worktrees in which a writing program runs. A repository in a temp directory has nothing to lose. */
function listWorktrees(workspace: Workspace, { writers, effects }: Analysis): string[] {
  const cwd = workspace.resolveRealPath(workspace.cwd);
  const localWriters = writers.filter((writer) => !writer.host && isKnown(writer.cwd));
  const directories = [
    cwd,
    ...localWriters.map((writer) => workspace.resolveRealPath(writer.cwd)),
    ...effects.flatMap(({ effect }) => ('repo' in effect && effect.repo ? [effect.repo.root] : [])),
  ];
  const roots = deduplicate(directories).flatMap((directory) => {
    const projectRoot = workspace.findWorkTreeRoot(directory);
    const repoRoot = workspace.findRepo(directory)?.root;
    const isOtherRepository =
      repoRoot !== undefined &&
      !containsPath(repoRoot, projectRoot ?? workspace.home) &&
      (projectRoot !== undefined || !workspace.isTemporary(repoRoot));
    return [projectRoot, isOtherRepository ? repoRoot : undefined].filter((root) => root !== undefined);
  });
  const isOutsideProject = workspace.findWorkTreeRoot(cwd) === undefined;
  return deduplicate(isOutsideProject ? [workspace.project, ...roots] : roots);
}

function shouldStoreNamedPath(workspace: Workspace, path: string, isDeleted: boolean): boolean {
  if (isPathDeclared(workspace, 'protected', path)) return true;
  if (isLogFile(path) || (workspace.isTemporary(path) && !workspace.findWorkTreeRoot(path))) return false;
  const generatedKind = getGeneratedKind(workspace, path);
  return generatedKind === undefined || (generatedKind === 'build' && !isDeleted);
}

/** Returns where `path` was before `earlierEffects` moved it. */
function findOriginalPath(path: string, earlierEffects: readonly Effect[]): string {
  let originalPath = path;
  for (const effect of earlierEffects.toReversed()) {
    if (effect.kind !== 'move' || !containsPath(effect.to, originalPath)) continue;
    originalPath = effect.from + originalPath.slice(effect.to.length);
  }
  return originalPath;
}

/** Returns the hash of each file whose new text the agent has spelled out. A command's output may be the user's text. */
function getExpectedHashes({ actions }: Call, analysis: Analysis, paths: readonly string[]): Intent['expectedHashes'] {
  const expectedHashes: Intent['expectedHashes'] = {};
  for (const path of paths) {
    const { kind, text } = analysis.workspace?.disk.tracePath(path).change ?? {};
    if (kind !== 'file' || !text || !isKnown(text)) continue;
    const isSpelledOut = actions.every((action) => action.kind !== 'shell' || action.text.includes(text.trim()));
    if (isSpelledOut) expectedHashes[path] = hashBytes(Buffer.from(text));
  }
  return expectedHashes;
}

function getImportKind(effects: readonly Effect[]): Intent['imports'] {
  const operations = effects.flatMap((effect) => (effect.kind === 'step' ? [effect.step.op] : []));
  if (operations.includes('unstash') || operations.includes('patch')) return 'work';
  return operations.includes('bring') || operations.includes('merge') ? 'commits' : undefined;
}

/** Returns the lines of `script` outside the bodies of its here-documents. */
function listCommandLines(script: string): string[] {
  const commandLines: string[] = [];
  let delimiter: string | undefined;
  for (const line of splitLines(script)) {
    if (delimiter === undefined) {
      commandLines.push(line);
      delimiter = HERE_DOCUMENT_PATTERN.exec(line)?.[1];
    } else if (line.trim() === delimiter) delimiter = undefined;
  }
  return commandLines;
}

/** True if the call may leave a command running. With an unknown program, a here-document may be a script. */
function startsBackgroundCommand({ actions }: Call, hasUnknownProgram: boolean): boolean {
  return actions.some((action) => {
    if (action.kind !== 'shell') return false;
    const lines = hasUnknownProgram ? [action.text] : listCommandLines(action.text);
    return lines.some((line) => BACKGROUND_OPERATOR_PATTERN.test(line));
  });
}

/** `workspace` is the disk as it is now. `analysis.workspace` is the disk as the call would leave it. */
export function getIntent(workspace: Workspace, call: Call, analysis: Analysis): Intent {
  const { writers, violations } = analysis;
  const effects = listLocalEffects(analysis);
  const allTargets = listTargets(analysis);
  const deletedPaths = new Set(
    effects.flatMap((effect, index) =>
      effect.kind === 'delete' ? effect.paths.map((path) => findOriginalPath(path, effects.slice(0, index))) : [],
    ),
  );
  const targets = deduplicate([...allTargets, ...deletedPaths]).filter((path) => isKnown(path));
  const filesAtRisk = violations.flatMap(({ impact }) => impact?.files ?? []);
  const unknownPrograms = listUnknownPrograms(analysis);
  const argumentFiles = unknownPrograms.filter(({ host }) => !host).flatMap(listArgumentFiles);
  const storedPaths = deduplicate([...targets, ...argumentFiles]).filter((path) =>
    shouldStoreNamedPath(workspace, path, deletedPaths.has(path)),
  );
  const isDirectory = (path: string) => !workspace.disk.mounts.isUntrustedShare(path) && readStats(path)?.isDirectory();
  const overlapsDeletion = (source: string) =>
    [...deletedPaths].some((path) => containsPath(path, source) || containsPath(source, path));
  const movedPaths = effects.flatMap((effect) => (effect.kind === 'move' ? [effect.from] : []));
  return {
    scope: {
      worktrees: getSnapshotExtent(call, analysis) === 'project' ? listWorktrees(workspace, analysis) : [],
      files: deduplicate([...filesAtRisk, ...storedPaths]).filter((path) => !isDirectory(path)),
      directories: storedPaths.filter((path) => deletedPaths.has(path) && isDirectory(path)),
    },
    targets: deduplicate([...targets, ...filesAtRisk]),
    expectedHashes: getExpectedHashes(call, analysis, storedPaths),
    movedPaths: movedPaths.filter((source) => !overlapsDeletion(source)),
    isOpaque: unknownPrograms.length > 0 || usesMcp(call) || allTargets.some((path) => !isKnown(path)),
    runsGit: writers.some(({ program }) => program === 'git'),
    runsHaltline: writers.some(({ program }) => program === 'haltline'),
    runsInBackground: startsBackgroundCommand(call, unknownPrograms.length > 0),
    imports: getImportKind(effects),
  };
}

/** Returns a predicate for the files that the call would delete or replace, leaving their content nowhere. */
export function createDestructionMatcher(analysis: Analysis): (path: string) => boolean {
  const effects = listLocalEffects(analysis);
  const disk = analysis.workspace?.disk;
  const editedPaths = new Set(
    effects.flatMap((effect) => (effect.kind === 'write' && effect.edit ? [effect.path] : [])),
  );
  return (path) => {
    const locations = [path];
    for (const effect of effects) {
      if (effect.kind !== 'move' && effect.kind !== 'copy') continue;
      const sources = locations.filter((location) => containsPath(effect.from, location));
      locations.push(...sources.map((source) => effect.to + source.slice(effect.from.length)));
    }
    const holdsContent = (location: string) =>
      disk?.getKind(location) && (disk.tracePath(location).source === path || editedPaths.has(location));
    return !locations.some(holdsContent);
  };
}

/** Returns the targets that the call would destroy, whoever owns them. For use when the store has failed. */
export function listDestroyedTargets(workspace: Workspace, analysis: Analysis): string[] {
  return listTargets(analysis)
    .filter((path) => readStats(path)?.size && shouldStoreNamedPath(workspace, path, true))
    .filter(createDestructionMatcher(analysis));
}
