// The three-way merge of one file: its state before some changes, its state after them, and its present state.

import { LIMITS } from '../../util/limits.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { hasSameMode, isPresent, isSymlink, isUncommitted } from '../snapshot/file-version.ts';
import type { FileVersion } from '../timeline/types.ts';
import type { ContentReader } from './content.ts';

export interface Transition {
  before: FileVersion;
  after: FileVersion;
}

export class FileMerger {
  private readonly workspace: Workspace;
  private readonly reader: ContentReader;
  private readonly path: string;

  constructor(workspace: Workspace, reader: ContentReader, path: string) {
    this.workspace = workspace;
    this.reader = reader;
    this.path = path;
  }

  isSame(first: FileVersion, second: FileVersion): boolean {
    return hasSameMode(first, second) && this.reader.isSameContent(this.path, first, second);
  }

  /** Joins consecutive transitions with nothing between them, and omits those that change nothing. */
  collapse(transitions: readonly Transition[]): Transition[] {
    const collapsed: Transition[] = [];
    for (const { before, after } of transitions) {
      const previous = collapsed.at(-1);
      if (previous && this.isSame(previous.after, before)) previous.after = after;
      else collapsed.push({ before, after });
    }
    return collapsed.filter(({ before, after }) => !this.isSame(before, after));
  }

  private mergeText(current: FileVersion, { before, after }: Transition): FileVersion | undefined {
    const versions = [current, after, before];
    if (versions.some((version) => !isPresent(version) || isSymlink(version))) return undefined;
    const texts = versions.map((version) => this.reader.readBytes(this.path, version));
    const textPaths = texts.flatMap((bytes) =>
      bytes && !bytes.includes(0) ? [this.reader.writeTemporaryFile(bytes)] : [],
    );
    if (textPaths.length < versions.length) return undefined;
    // The exit status is the number of conflicts.
    const merged = this.workspace.git.runUncached(['merge-file', '--stdout', ...textPaths], '/', LIMITS.gitMs);
    return merged && { mode: current.mode, size: merged.length, hash: this.reader.addContent(merged).hash };
  }

  /** Returns `current` without the changes of `transition`, or undefined on a conflict. */
  private revertTransition(current: FileVersion, transition: Transition, canMergeText: boolean) {
    const { before, after } = transition;
    if (this.isSame(current, after)) return before;
    const hasContentOf = (version: FileVersion) => this.reader.isSameContent(this.path, current, version);
    let result: FileVersion | undefined;
    if (hasContentOf(before) || this.reader.isSameContent(this.path, before, after)) result = current;
    else if (hasContentOf(after)) result = before;
    else if (canMergeText) result = this.mergeText(current, transition);
    if (!result || !isPresent(result) || isSymlink(result) || isSymlink(before) || !isPresent(before)) return result;
    // The mode is merged separately: a mode that has changed since the transition stays.
    const modeSource = hasSameMode(current, after) && !hasSameMode(before, after) ? before : current;
    return isSymlink(current)
      ? result
      : { ...result, mode: modeSource.mode, signature: result.signature ?? current.signature };
  }

  /** Returns the last uncommitted version that someone else wrote between `transitions`, and that the next replaced. */
  findInterveningVersion(transitions: readonly Transition[]): FileVersion | undefined {
    const laterTransitions = this.collapse(transitions).slice(1);
    return laterTransitions.findLast(({ before }) => isUncommitted(before) && !before.isLowPriority)?.before;
  }

  /** Returns `present` without the changes of `transitions`, which are oldest first. Undefined on a conflict. */
  revert(present: FileVersion, transitions: readonly Transition[], canMergeText: boolean): FileVersion | undefined {
    // The transitions after the one that led to the present state have already been reverted.
    const lastIndex = transitions.findLastIndex(({ after }) => this.isSame(present, after));
    const pendingTransitions = this.collapse(lastIndex >= 0 ? transitions.slice(0, lastIndex + 1) : transitions);
    let result: FileVersion | undefined = present;
    for (const transition of pendingTransitions.reverse()) {
      result &&= this.revertTransition(result, transition, canMergeText);
    }
    return result;
  }
}
