// Plans what reverting some changes does to each file, and finds what prevents it.

import { formatDisplayPath } from '../../impact/path-format.ts';
import { containsPath, getParentPath, listPathAndAncestors } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { createGuardFileMatcher } from '../snapshot/exclusions.ts';
import { ABSENT, getInode, isFileMode, isPresent, readStats } from '../snapshot/file-version.ts';
import { getMainFile, isSharedMemoryFile, listUnitPaths } from '../snapshot/sqlite-files.ts';
import { SKIP_REASONS } from '../timeline/skipped-paths.ts';
import type { FileChange, FileVersion } from '../timeline/types.ts';
import type { ContentReader, ResolvedContent } from './content.ts';
import { FileMerger } from './merge.ts';
import { areAliases, foldCase, hasOtherSpelling } from './path-identity.ts';

/** A change that a restore reverts. */
export interface RevertedChange extends FileChange {
  /** Orders the changes. Those with the same value happened together. */
  entryId: number;
  /** The call that made the change. */
  itemId?: number;
  isUnconfirmed?: boolean;
  /** True if another session may have made the change. */
  isContested?: boolean;
  /** True if the change added a file that is older than its call. */
  isMovedIn?: boolean;
}

export interface FileStep {
  path: string;
  present: FileVersion;
  /** Absent if the step removes the file. */
  target: FileVersion;
  content?: ResolvedContent;
  /** Why the file is left alone. */
  obstacle?: string;
  /** The call before which `show` prints the file. */
  itemId?: number;
  isMerge?: boolean;
  /** True if the target is a version from between two calls, whose edit cannot be separated from theirs. */
  keepsInterveningEdit?: boolean;
  isUnconfirmed?: boolean;
  /** True if the file or one of its directories also gets the letter case of `path`. */
  changesSpelling?: boolean;
}

export const CHANGED_SINCE = 'it has changed again since';
export const CONTESTED = 'another session may have written it';
export const MOVED_IN = 'it is older than the call, and may be its only copy';

/** Returns what keeps `path` from being written. A symlink in place of a directory would redirect the write. */
export function findBlocker(path: string): string | undefined {
  const nonDirectory = listPathAndAncestors(getParentPath(path)).findLast(
    (ancestor) => readStats(ancestor)?.isDirectory() === false,
  );
  const stats = readStats(path);
  return nonDirectory ?? (stats && !isFileMode(stats.mode) ? path : undefined);
}

export const describeBlocker = (workspace: Workspace, path: string, blocker: string): string =>
  blocker === path
    ? 'a directory or a device is in its place; move that aside first'
    : `${formatDisplayPath(workspace, blocker)} is no longer a directory; move it aside first`;

interface FileChain {
  /** Oldest first. */
  changes: RevertedChange[];
  changesSpelling?: boolean;
}

/** Returns one chain for all spellings of a file. A rename then changes only the spelling. */
function combineAliases(changes: readonly RevertedChange[]): [string, FileChain] {
  const combinedChanges = [...Map.groupBy(changes, ({ entryId }) => entryId).values()].flatMap((group) => {
    const source = group.find(({ before }) => isPresent(before)) ?? group[0];
    const after = group.find((change) => isPresent(change.after))?.after ?? ABSENT;
    return source ? [{ ...source, after }] : [];
  });
  const path = combinedChanges[0]?.path ?? '';
  return [path, { changes: combinedChanges, changesSpelling: hasOtherSpelling(path) }];
}

function groupIntoChains(changes: readonly RevertedChange[]): Map<string, FileChain> {
  const orderedChanges = changes.toSorted((first, second) => first.entryId - second.entryId);
  const groups = [...Map.groupBy(orderedChanges, ({ path }) => foldCase(path)).values()];
  return new Map(
    groups.flatMap((group): [string, FileChain][] => {
      const changesByPath = Map.groupBy(group, ({ path }) => path);
      if (changesByPath.size > 1 && areAliases([...changesByPath.keys()])) return [combineAliases(group)];
      return [...changesByPath].map(([path, pathChanges]) => [path, { changes: pathChanges }]);
    }),
  );
}

class FilePlanner {
  private readonly workspace: Workspace;
  private readonly reader: ContentReader;
  private readonly isForced: boolean;
  private readonly chains: ReadonlyMap<string, FileChain>;
  private readonly presentVersions = new Map<string, FileVersion>();

  constructor(workspace: Workspace, reader: ContentReader, chains: ReadonlyMap<string, FileChain>, isForced: boolean) {
    this.workspace = workspace;
    this.reader = reader;
    this.chains = chains;
    this.isForced = isForced;
    const gitVersions = [...chains].flatMap(([path, { changes }]) => {
      const { hash } = this.getPresentVersion(path);
      const versions = changes.flatMap(({ before, after }) => [before, after]);
      return versions
        .filter((version) => !version.hash && version.gitBlob?.id !== hash)
        .map((version) => ({ path, version }));
    });
    reader.prefetch(gitVersions);
  }

  private getPresentVersion(path: string): FileVersion {
    // Behind a symlink that has replaced a directory lies another file.
    return this.presentVersions.getOrInsertComputed(path, () =>
      findBlocker(path) ? ABSENT : this.reader.readPresentVersion(path),
    );
  }

  private createStep(path: string, target: FileVersion, obstacle: string | undefined): FileStep {
    const { changes = [], changesSpelling } = this.chains.get(path) ?? {};
    const content = isPresent(target) ? this.reader.resolveContent(path, target) : undefined;
    const present = this.getPresentVersion(path);
    const step: FileStep = { path, present, target, content, obstacle, changesSpelling };
    step.itemId = changes.find(({ itemId }) => itemId !== undefined)?.itemId;
    step.isUnconfirmed = changes.some(({ isUnconfirmed }) => isUnconfirmed);
    if (isPresent(target) && !content) {
      step.obstacle = target.skipReason
        ? `it has no copy: ${SKIP_REASONS[target.skipReason]}`
        : 'its copy has been evicted or is damaged';
    } else if (present.skipReason) {
      step.obstacle ??= `what is there now cannot be saved first: ${SKIP_REASONS[present.skipReason]}`;
    }
    return step;
  }

  private planFile(path: string, { changes, changesSpelling }: FileChain): FileStep | undefined {
    const merger = new FileMerger(this.workspace, this.reader, path);
    const present = this.getPresentVersion(path);
    const mergedVersion = merger.revert(present, changes, true);
    const original = merger.collapse(changes)[0]?.before ?? present;
    const target = mergedVersion ?? original;
    if (mergedVersion && merger.isSame(present, target) && !changesSpelling) return undefined;
    // If the changes conflict although the file is as it was, they removed an edit that was made between them.
    if (!mergedVersion && merger.isSame(present, target)) {
      const version = this.isForced ? undefined : merger.findInterveningVersion(changes);
      return version && { ...this.createStep(path, version, undefined), keepsInterveningEdit: true };
    }
    const isContested = isPresent(present) && changes.some((change) => change.isContested);
    let obstacle: string | undefined;
    if (!this.isForced) obstacle = isContested ? CONTESTED : mergedVersion ? undefined : CHANGED_SINCE;
    return { ...this.createStep(path, target, obstacle), isMerge: !merger.isSame(target, original) };
  }

  /** The files of a SQLite database are restored together or not at all, and are never merged. */
  private planDatabase(paths: readonly string[]): FileStep[] {
    const files = paths.map((path) => {
      const { changes = [] } = this.chains.get(path) ?? {};
      const merger = new FileMerger(this.workspace, this.reader, path);
      const present = this.getPresentVersion(path);
      const target = isSharedMemoryFile(path) ? ABSENT : (changes[0]?.before ?? ABSENT);
      const isAsRecorded = changes.length > 0 ? merger.revert(present, changes, false) !== undefined : !present.size;
      const isUnchangedSince =
        merger.isSame(present, changes.at(-1)?.after ?? present) || merger.isSame(present, target);
      return {
        path,
        target,
        isModified: merger.collapse(changes).length > 0,
        isRestored: merger.isSame(present, target),
        hasConflict: !isAsRecorded || !isUnchangedSince,
      };
    });
    const dataFiles = files.filter(({ path }) => !isSharedMemoryFile(path));
    if (!dataFiles.some(({ isModified }) => isModified) || dataFiles.every(({ isRestored }) => isRestored)) return [];
    const conflict = dataFiles.some(({ hasConflict }) => hasConflict) && !this.isForced ? CHANGED_SINCE : undefined;
    const steps = files
      .filter(({ isRestored }) => !isRestored)
      .map(({ path, target }) => this.createStep(path, target, conflict));
    const obstacle = steps.find((step) => step.obstacle)?.obstacle;
    return steps.map((step) => ({ ...step, obstacle }));
  }

  planUnit(mainFile: string): FileStep[] {
    const chain = this.chains.get(mainFile);
    const unitPaths = listUnitPaths(mainFile, (path) => this.chains.has(path) || readStats(path) !== undefined);
    if (chain && unitPaths.length > 1) return this.planDatabase(unitPaths);
    return [mainFile, ...listUnitPaths(`${mainFile}-wal`).slice(1)].flatMap((path) => {
      const fileChain = this.chains.get(path);
      return (fileChain && this.planFile(path, fileChain)) ?? [];
    });
  }
}

/** Removing a file that was moved in would lose it, unless it is restored where it came from. */
function protectMovedInFiles(steps: readonly FileStep[], chains: ReadonlyMap<string, FileChain>): void {
  const blockedPaths = new Set(steps.filter(({ obstacle }) => obstacle).map(({ path }) => path));
  const restorableSources = [...chains].flatMap(([path, { changes }]) =>
    blockedPaths.has(path)
      ? []
      : changes.filter(({ before }) => isPresent(before)).map(({ before }) => ({ path, before })),
  );
  const identifiers = [
    ...restorableSources.flatMap(({ path, before }) => [before.hash, getInode(before)].map((id) => ({ path, id }))),
    ...steps.filter(({ obstacle }) => !obstacle).map(({ path, content }) => ({ path, id: content?.hash })),
  ];
  const pathsById = Map.groupBy(identifiers, ({ id }) => id);
  pathsById.delete(undefined);
  const writtenPaths = new Set(steps.filter(({ target }) => isPresent(target)).map(({ path }) => path));
  /** True if the file's content was created by the calls, or returns to a path from which they moved it. */
  const hasOrigin = (path: string, visitedPaths: ReadonlySet<string>): boolean => {
    const arrival = chains.get(path)?.changes.findLast(({ isMovedIn }) => isMovedIn)?.after;
    if (!arrival) return true;
    const chainPaths = new Set([...visitedPaths, path]);
    return [arrival.hash, getInode(arrival)]
      .flatMap((id) => pathsById.get(id) ?? [])
      .filter((source) => !chainPaths.has(source.path))
      .some((source) => writtenPaths.has(source.path) || hasOrigin(source.path, chainPaths));
  };
  for (const step of steps.filter(({ target, obstacle }) => !isPresent(target) && !obstacle)) {
    if (!hasOrigin(step.path, new Set())) step.obstacle = MOVED_IN;
  }
}

/** Returns the steps that revert `changes`. A file that is already as it was gets none. */
export function planFileSteps(
  workspace: Workspace,
  reader: ContentReader,
  changes: readonly RevertedChange[],
  isForced: boolean,
): FileStep[] {
  if (changes.length === 0) return [];
  const isGuardFile = createGuardFileMatcher(workspace);
  const chains = groupIntoChains(changes.filter(({ path }) => !isGuardFile(path)));
  const planner = new FilePlanner(workspace, reader, chains, isForced);
  const mainFiles = [...new Set(chains.keys().map(getMainFile))].sort();
  const steps = mainFiles.flatMap((mainFile) => planner.planUnit(mainFile));
  if (!isForced) protectMovedInFiles(steps, chains);
  const removedPaths = steps.filter(({ target, obstacle }) => !isPresent(target) && !obstacle).map(({ path }) => path);
  for (const step of steps.filter(({ obstacle, target }) => !obstacle && isPresent(target))) {
    const blocker = findBlocker(step.path);
    const isRemovedFirst = blocker !== undefined && removedPaths.some((path) => containsPath(blocker, path));
    if (blocker && !isRemovedFirst) step.obstacle = describeBlocker(workspace, step.path, blocker);
  }
  return steps;
}
