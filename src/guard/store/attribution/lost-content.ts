// Measures whether a change has removed the user's content, with no copy left. docs/undo.md has the rule.

import { LIMITS } from '../../util/limits.ts';
import {
  DISPOSABLE_FILE_PATTERN,
  GENERATED_FILE_PATTERN,
  TOOL_MANAGED_FILE_PATTERN,
} from '../../util/path-classification.ts';
import { getBaseName, getParentPath, getRelativePath } from '../../util/paths.ts';
import { getMonotonicTimeMs } from '../../util/system.ts';
import { joinLines, splitLines } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isLogFile } from '../snapshot/exclusions.ts';
import { hasSameContent, isPresent, isUncommitted, readSignature } from '../snapshot/file-version.ts';
import { queryGit } from '../snapshot/git-objects.ts';
import { getTopLevelPath } from '../snapshot/scan.ts';
import { getMainFile, isDatabaseFile } from '../snapshot/sqlite-files.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Annotation, FileChange, FileVersion, Recorded } from '../timeline/types.ts';
import type { History } from './history.ts';
import { findMissingLines, isRename, normalizeLines } from './lines.ts';
import type { Ownership } from './ownership.ts';

const MIN_LOST_LINES = 3;

/** A file that is compressed or decompressed has only been moved. */
const ARCHIVE_EXTENSIONS = ['.gz', '.bz2', '.xz', '.zst', '.zip'];

/** Matches the backups that `sed -i.bak`, `patch` and editors leave. */
const BACKUP_SUFFIX_PATTERN = /\.(bak|orig)$|~$/;

/** Returns undefined for a file that is binary, too large to compare, or not stored. */
export function readStoredText({ blobs }: Timeline, { hash, size = 0 }: FileVersion): string | undefined {
  const bytes = size <= LIMITS.fileBytes ? blobs.readBytes(hash) : undefined;
  return bytes && !bytes.includes(0) ? bytes.toString() : undefined;
}

/** True for what programs keep rewriting, and for ignored output in a directory that was regenerated. */
function isRoutineRewrite({ path, before, after }: FileChange, isRegenerated: (path: string) => boolean): boolean {
  if (isLogFile(path) || TOOL_MANAGED_FILE_PATTERN.test(path) || path !== getMainFile(path)) return true;
  if (isDatabaseFile(path)) return Boolean(after.size);
  if (!before.isLowPriority) return false;
  return DISPOSABLE_FILE_PATTERN.test(getBaseName(path)) || (GENERATED_FILE_PATTERN.test(path) && isRegenerated(path));
}

/** Returns the changes that remove enough uncommitted content to be a loss. This test does not need the history. */
export function findDestructiveChanges<T extends FileChange>(
  workspace: Workspace,
  timeline: Timeline,
  changes: readonly T[],
): T[] {
  const getTopLevel = (path: string) => getTopLevelPath(workspace.project, path);
  const writtenDirectories = new Set(changes.filter(({ after }) => after.size).map(({ path }) => getTopLevel(path)));
  const deadline = getMonotonicTimeMs() + LIMITS.checkpointMs;
  return changes.filter((change) => {
    const { before, after, keptIn } = change;
    if (!isUncommitted(before) || !before.size || keptIn || before.isFromMerge || hasSameContent(before, after))
      return false;
    if (isRoutineRewrite(change, (path) => writtenDirectories.has(getTopLevel(path)))) return false;
    if (!after.size) return true;
    if (getMonotonicTimeMs() > deadline) return false;
    const [oldText, newText] = [readStoredText(timeline, before), readStoredText(timeline, after)];
    if (oldText === undefined || newText === undefined) return false;
    return findMissingLines(newText, normalizeLines(oldText)).length >= MIN_LOST_LINES && !isRename(oldText, newText);
  });
}

/** Looks for the removed content in other files and in git. */
export class LostContentFinder {
  /** The session's own files in which the last copy of the user's lines was found. */
  readonly carrierPaths = new Set<string>();
  private readonly workspace: Workspace;
  private readonly history: History;
  private readonly ownership: Ownership;
  private readonly relatedChanges: readonly FileChange[];
  private readonly deadline = getMonotonicTimeMs() + LIMITS.checkpointMs;
  private readonly ownTextsBySession = new Map<string | undefined, Map<string, string>>();
  private readonly writtenNames: Set<string>;
  private addedText: string | undefined;

  /** `relatedChanges` happened at the same time, and may have received the content. */
  constructor(workspace: Workspace, history: History, ownership: Ownership, relatedChanges: readonly FileChange[]) {
    this.workspace = workspace;
    this.history = history;
    this.ownership = ownership;
    this.relatedChanges = relatedChanges;
    this.writtenNames = new Set(relatedChanges.filter(({ after }) => after.size).map(({ path }) => getBaseName(path)));
  }

  private readText(version: FileVersion | undefined): string | undefined {
    return version && readStoredText(this.history.timeline, version);
  }

  /** Returns the stored state of `path`, unless the file has changed since, as the other name of a hard link may. */
  private findValidState(path: string): FileVersion | undefined {
    const state = this.history.timeline.getState('file', path);
    return state?.signature !== undefined && state.signature === readSignature(path) ? state : undefined;
  }

  private hasCopyOnDisk({ path, before, after }: FileChange): boolean {
    const duplicatePaths = before.hash ? (this.history.getCurrentPathsByHash().get(before.hash) ?? []) : [];
    if (duplicatePaths.some((duplicatePath) => this.findValidState(duplicatePath))) return true;
    if (isPresent(after)) return false;
    return ARCHIVE_EXTENSIONS.some((extension) => {
      const otherForm = path.endsWith(extension) ? path.slice(0, -extension.length) : path + extension;
      return this.findValidState(otherForm)?.size || this.writtenNames.has(getBaseName(otherForm));
    });
  }

  /** Returns the lines that the related changes added to any file. */
  private getAddedText(): string {
    if (this.addedText !== undefined) return this.addedText;
    this.addedText = '';
    for (const { before, after } of this.relatedChanges) {
      if (after.isLowPriority || this.addedText.length > LIMITS.fileBytes) continue;
      const oldLines = new Set(splitLines(this.readText(before) ?? ''));
      this.addedText += joinLines(splitLines(this.readText(after) ?? '').filter((line) => !oldLines.has(line)));
    }
    return this.addedText;
  }

  /** Returns the session's own files by path, up to a limit for their total size. */
  private readOwnTexts(session: string | undefined): Map<string, string> {
    const texts = new Map<string, string>();
    let remainingBytes = LIMITS.fileBytes;
    for (const [path, state] of this.history.timeline.listStates('file')) {
      const { isLowPriority, size = 0 } = state;
      if (isLowPriority || size > remainingBytes || getMonotonicTimeMs() > this.deadline) continue;
      if (session === undefined || this.ownership.findOwner(path, state)?.session !== session) continue;
      texts.set(path, this.readText(this.findValidState(path)) ?? '');
      remainingBytes -= size;
    }
    return texts;
  }

  /** Returns those of `lines` that no earlier call has copied into an own file, as the first half of a split. */
  private findLinesNotInOwnFiles(lines: string[], session: string | undefined): string[] {
    let missingLines = lines;
    for (const [path, text] of this.ownTextsBySession.getOrInsertComputed(session, () => this.readOwnTexts(session))) {
      const remainingLines = findMissingLines(text, missingLines);
      if (missingLines.length - remainingLines.length < MIN_LOST_LINES) continue;
      this.carrierPaths.add(path);
      missingLines = remainingLines;
    }
    return missingLines;
  }

  /** Returns the lines of `text`, the content before `change`, that the user wrote and calls did not add. */
  private listUserLines({ path, entryId }: Recorded<FileChange>, text: string): string[] {
    const earlierChanges = this.history.listFileChanges(path).filter((change) => change.entryId < entryId);
    const lastUserIndex = earlierChanges.findLastIndex(
      (change) => !isUncommitted(change.before) || this.history.attribute(change).calls.length === 0,
    );
    const firstEdit = earlierChanges[lastUserIndex + 1];
    const originalLines = normalizeLines(this.readText(firstEdit?.before) ?? text);
    const removedLines = new Set(findMissingLines(text, originalLines));
    const remainingLines = originalLines.filter((line) => !removedLines.has(line));
    const wasLostEarlier = this.history
      .listChangesOfKind<Annotation>('loss', path)
      .some((loss) => loss.entryId >= (firstEdit?.entryId ?? entryId) && loss.entryId < entryId);
    // Lines that changed without a loss, as by a rename, are still the user's.
    return remainingLines.length < originalLines.length / 2 && !wasLostEarlier ? normalizeLines(text) : remainingLines;
  }

  /** Returns the file's content in HEAD and in the index, each after a header line. */
  private readGitText(path: string): string {
    const root = this.workspace.findRepo(getParentPath(path))?.root;
    if (!root) return '';
    const input = joinLines(['HEAD:', ':0:'].map((revision) => revision + getRelativePath(root, path)));
    return queryGit(this.workspace, root, ['cat-file', '--batch'], { input }) ?? '';
  }

  /** Counts the user's lines that git lacks, and those of them that exist nowhere now. */
  private countLines(change: Recorded<FileChange>, session: string | undefined) {
    const { path, before, after } = change;
    // A removed backup is compared with its original.
    const original = this.history.timeline.getState('file', path.replace(BACKUP_SUFFIX_PATTERN, ''));
    const oldText = this.readText(before);
    const newText = isPresent(after) ? this.readText(after) : (this.readText(original) ?? '');
    if (oldText === undefined || newText === undefined) return undefined;
    const userLines = this.listUserLines(change, oldText);
    const removedLines = isRename(oldText, newText) ? [] : findMissingLines(newText, userLines);
    const missingLines = removedLines.length > 0 ? findMissingLines(this.getAddedText(), removedLines) : [];
    const gitText = missingLines.length > 0 ? this.readGitText(path) : '';
    if (gitText.includes(` blob ${before.size}\n${oldText}`)) return { lineCount: userLines.length, lostCount: 0 };
    const gitLines = new Set(normalizeLines(gitText));
    const lineCount = userLines.filter((line) => !gitLines.has(line)).length;
    const lostLines = missingLines.filter((line) => !gitLines.has(line));
    const isMostLost = lostLines.length > lineCount / 2;
    return { lineCount, lostCount: (isMostLost ? this.findLinesNotInOwnFiles(lostLines, session) : lostLines).length };
  }

  /** True if the destructive `change` removed the user's work. `session` is the one that may have made the change. */
  isLoss(change: Recorded<FileChange>, session: string | undefined): boolean {
    if (!this.ownership.replacesUserWork(change, session) || this.hasCopyOnDisk(change)) return false;
    const counts = getMonotonicTimeMs() < this.deadline ? this.countLines(change, session) : undefined;
    const { lineCount = 0, lostCount = 0 } = counts ?? {};
    if (!change.after.size) return lineCount === 0 || lostCount > lineCount / 2;
    return lostCount >= MIN_LOST_LINES && lostCount > lineCount / 2;
  }
}
