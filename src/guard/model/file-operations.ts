// File operations that packs share.

import { getBaseName, joinPath } from '../util/paths.ts';
import { isKnown, UNKNOWN, UNKNOWN_NUMBER } from '../util/placeholders.ts';
import { escapeWildcards } from '../util/wildcard.ts';
import { expandGlob } from '../workspace/filesystem/glob.ts';
import type { EffectOf } from './effect.ts';
import type { Invocation } from './invocation.ts';

const AGENT_DIRECTORY_PATTERN = /\.(claude|codex|gemini|copilot|github|cursor|opencode)\//;

type DeletionSource = EffectOf<'delete'>['by'];

/** Expands a `path` with an unknown number, such as `build-$i`, to every existing path that it may match. */
function expandNumberedPath(invocation: Invocation, path: string): string[] {
  const isNumbered = !invocation.host && path.includes(UNKNOWN_NUMBER) && isKnown(path.replaceAll(UNKNOWN_NUMBER, ''));
  return isNumbered ? expandGlob(invocation.workspace.disk, '/', escapeWildcards(path)) : [path];
}

/** Emits the deletion of `targetPaths`, which are the command's arguments. */
export function deletePaths(
  invocation: Invocation,
  targetPaths: string[],
  isRecursive: boolean,
  deletionSource?: DeletionSource,
): void {
  if (targetPaths.length === 0) return;
  const paths = targetPaths.flatMap((path) => expandNumberedPath(invocation, path));
  const knownPaths = targetPaths.filter(isKnown);
  const explicitPaths = invocation.context.globMatches?.filterExplicitPaths(knownPaths) ?? knownPaths;
  invocation.emitEffect({ kind: 'delete', paths, named: explicitPaths, recursive: isRecursive, by: deletionSource });
}

/** Emits the recursive deletion of `selectedPaths`, which the program selects itself. */
export function deleteSelectedPaths(
  invocation: Invocation,
  selectedPaths: string[],
  deletionSource?: DeletionSource,
): void {
  const paths = selectedPaths.flatMap((path) => expandNumberedPath(invocation, path));
  if (selectedPaths.length > 0)
    invocation.emitEffect({ kind: 'delete', paths, named: [], recursive: true, by: deletionSource });
}

export function deleteFiles(invocation: Invocation, operands: readonly string[], isRecursive: boolean): void {
  const paths = operands.filter(Boolean).map((operand) => invocation.resolvePath(operand));
  deletePaths(invocation, paths, isRecursive);
}

export function writeFile(
  invocation: Invocation,
  operand: string,
  text: string,
  options: Pick<EffectOf<'write'>, 'append' | 'edit' | 'madeFrom'> = {},
): void {
  const path = invocation.resolvePath(operand, true);
  if (path === '/dev/null') return;
  invocation.context.globMatches?.hoistToRoot();
  invocation.emitEffect({ kind: 'write', path, text, ...options });
}

export const emitPathState = (
  invocation: Invocation,
  path: string,
  pathKind: EffectOf<'leave'>['what'],
  text?: string,
): void => invocation.emitEffect({ kind: 'leave', path, what: pathKind, text });

/** Emits the write to `targetPath` that a copy or move of `sourcePath` causes. */
function emitOverwrite(invocation: Invocation, sourcePath: string, targetPath: string): void {
  const { disk } = invocation.workspace;
  // The source is read only if it replaces an existing path or configures a client.
  const needsContent =
    !invocation.host && (disk.getKind(targetPath) !== undefined || AGENT_DIRECTORY_PATTERN.test(targetPath));
  const text = needsContent ? (disk.readFile(sourcePath) ?? UNKNOWN) : UNKNOWN;
  // As in `sed s/a/b/ .env > tmp && mv tmp .env`.
  const isEdit = disk.tracePath(sourcePath).change?.madeFrom === targetPath && text !== '';
  invocation.emitEffect({ kind: 'write', path: targetPath, text, edit: isEdit });
}

/** Copies or moves `sourcePath` to `targetPath`, merging directories. */
export function transferPath(
  invocation: Invocation,
  sourcePath: string,
  targetPath: string,
  options: { move: boolean; clobber: boolean },
): void {
  const { disk } = invocation.workspace;
  if (sourcePath === targetPath) return;
  if (options.move && targetPath === '/dev/null') return deletePaths(invocation, [sourcePath], true);
  const isSourceDirectory = disk.getKind(sourcePath) === 'dir';
  const targetKind = invocation.host ? undefined : disk.getKind(targetPath);
  if (isSourceDirectory && targetKind === 'dir') {
    for (const name of disk.listDirectory(sourcePath))
      transferPath(invocation, joinPath(sourcePath, name), joinPath(targetPath, name), options);
    return;
  }
  if (targetKind && !options.clobber) return;
  if (!isSourceDirectory) emitOverwrite(invocation, sourcePath, targetPath);
  invocation.emitEffect({ kind: options.move ? 'move' : 'copy', from: sourcePath, to: targetPath });
}

/** Returns the path to which `cp` or `mv` writes `source`: inside `target` if that is a directory. */
export function resolveDestination(
  invocation: Invocation,
  source: string,
  target: string,
  followSymlink: boolean,
): string {
  const isDirectory =
    target.endsWith('/') || (!invocation.host && invocation.workspace.disk.isDirectory(invocation.resolvePath(target)));
  const name = getBaseName(source.replaceAll('\\', '/'));
  return invocation.resolvePath(isDirectory ? `${target}/${name}` : target, followSymlink);
}
