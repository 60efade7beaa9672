// The uncommitted changes in a repository after the earlier commands in the call.
import { containsPath, getBaseName, getRelativePath, joinPath, listPathAndAncestors } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { splitLines } from '../../util/text.ts';
import { matchesIgnorePattern } from '../../util/wildcard.ts';
import type { Disk } from '../filesystem/disk.ts';
import type { GitStep, Pathspec } from '../journal.ts';
import { Journal } from '../journal.ts';
import type { Repo } from './repo.ts';
import type { Stash } from './stashes.ts';
import { listStashChanges, listStashes, selectStashes } from './stashes.ts';
import type { ContentSource, FileChange } from './status.ts';
import { createModifiedChange, createUntrackedChange, listUncommittedChanges } from './status.ts';
import { findIgnoredPaths, listDiffPaths, listTrackedFiles, matchesPathspec } from './tracked.ts';

export type { Stash } from './stashes.ts';
export { listStashes, selectStashes } from './stashes.ts';
export type { FileChange } from './status.ts';
export {
  findIgnoredPaths,
  getQueryScope,
  listFilesDifferingFrom,
  listTrackedFiles,
  matchesPathspec,
} from './tracked.ts';

type StepOf<Op extends GitStep['op']> = Extract<GitStep, { op: Op }>;

/** The maximum number of files enumerated in directories that the call adds. */
const MAX_ADDED_FILES = 10_000;
const SKIPPED_DIRECTORIES = ['.git', 'node_modules'];

const includesUntracked = (step: GitStep): boolean => step.op === 'add' || (step.op === 'stash' && step.untracked);

const usesStash = ({ op }: GitStep): boolean => op === 'unstash' || op === 'drop';

/** True if `git stash` with the options of `step` includes `change`. */
function isStashed(change: FileChange, step: StepOf<'stash'>): boolean {
  if (change.hiddenBy) return change.isUntracked && step.ignored === true;
  if (step.stagedOnly) return change.isStaged && !change.isUnstaged;
  return step.untracked || !change.isUntracked;
}

/** The result of `git status`, with the journal replayed over it. */
export class WorkingTreeState {
  changes: FileChange[];
  /** The changes that the call has committed, each with its content at commit time. */
  readonly committedChanges: FileChange[] = [];
  /** Newest first. Existing stashes are included only if the call applies or drops one. */
  stashStack: Stash[];
  private readonly repo: Repo;
  private readonly scope: readonly string[];
  /** The disk at the step that is being replayed. */
  private readonly disk: Disk;

  constructor(repo: Repo, includeUntracked: boolean, scope: readonly string[]) {
    const { steps } = repo;
    const replayedJournal = new Journal();
    this.repo = repo;
    // An earlier step may touch any path.
    this.scope = steps.length > 0 ? [] : scope;
    this.disk = repo.disk.withJournal(replayedJournal);
    const needsUntracked = includeUntracked || steps.some(includesUntracked);
    this.changes = listUncommittedChanges(repo, needsUntracked, this.scope);
    this.stashStack = steps.some(usesStash) ? listStashes(repo) : [];
    this.replayJournal(replayedJournal);
  }

  /** The changes that the call has stashed, oldest stash first. */
  get stashedChanges(): FileChange[][] {
    const changeLists = this.stashStack.map(({ changes }) => changes);
    return changeLists.filter((changes) => changes !== undefined).reverse();
  }

  /** `replayedJournal` grows one entry at a time, so each step sees the disk as it was at that step. */
  private replayJournal(replayedJournal: Journal): void {
    const { repo } = this;
    // After `git init`, git cannot be queried yet, and every file is new.
    const isNewlyInitialized = repo.isNew && !repo.disk.tracePath(repo.gitDir).source;
    let writtenPaths = isNewlyInitialized ? [repo.root] : [];
    for (const entry of repo.journal.entries) {
      replayedJournal.entries.push(entry);
      if (entry.kind === 'path') {
        const { path } = entry;
        if (containsPath(repo.root, path) && path !== repo.root) writtenPaths.push(path);
      } else if (entry.kind === 'step' && entry.repo === repo.key) {
        this.recordWrites(writtenPaths);
        writtenPaths = [];
        this.replayStep(entry.step);
      }
    }
    this.recordWrites(writtenPaths);
  }

  /** Returns the files at or under the absolute `paths`, relative to the repository root. */
  private listFiles(paths: string[]): Set<string> {
    const { repo, disk } = this;
    const files = new Set<string>();
    const collectFiles = (path: string): void => {
      const kind = disk.getKind(path);
      if (kind === 'file') files.add(getRelativePath(repo.root, path));
      if (kind !== 'dir' || files.size >= MAX_ADDED_FILES) return;
      if (SKIPPED_DIRECTORIES.includes(getBaseName(path))) return;
      for (const name of disk.listDirectory(path)) collectFiles(joinPath(path, name));
    };
    const dotGitPath = joinPath(repo.root, '.git');
    for (const path of paths) {
      if (!containsPath(dotGitPath, path)) collectFiles(path);
    }
    return files;
  }

  /** Records the files that the call has written since the previous step. */
  private recordWrites(writtenPaths: string[]): void {
    const files = this.listFiles(writtenPaths);
    if (files.size === 0) return;
    for (const change of this.changes) {
      if (!files.has(change.path)) continue;
      files.delete(change.path);
      change.isUnstaged = true;
      change.workTreeContent = undefined;
    }
    // The remaining files were previously unmodified.
    const ignoredFiles = findIgnoredPaths(this.repo, [...files]);
    const trackedFiles = new Set(listTrackedFiles(this.repo, this.scope));
    for (const { path } of this.committedChanges) trackedFiles.add(path);
    for (const path of files) {
      const change = trackedFiles.has(path) ? createModifiedChange(path) : createUntrackedChange(path);
      const hiddenBy = ignoredFiles.has(path) ? 'ignored' : undefined;
      this.changes.push({ ...change, isRecoverable: true, hiddenBy });
    }
  }

  /** Returns the content of a working tree file at the current step. */
  private getContent({ path, workTreeContent }: FileChange): ContentSource {
    const { change, source } = this.disk.tracePath(joinPath(this.repo.root, path));
    if (workTreeContent && change?.kind !== 'gone') return workTreeContent;
    const text = change?.text;
    // The result of an edit is unknown, so it may include all of the original content.
    const isReplaced = text !== undefined && isKnown(text);
    return { text, file: isReplaced ? undefined : source };
  }

  private filterChanges(paths: Pathspec | undefined): FileChange[] {
    return this.changes.filter(({ path }) => matchesPathspec(paths, path));
  }

  /** Removes `removedChanges` from `changes` and returns them. */
  private removeChanges(removedChanges: FileChange[]): FileChange[] {
    const removedSet = new Set(removedChanges);
    this.changes = this.changes.filter((change) => !removedSet.has(change));
    return removedChanges;
  }

  /** Records a file that git writes to the working tree. */
  private recordCheckout(path: string, content: ContentSource, isStaged: boolean): void {
    const change = createModifiedChange(path, {
      isRecoverable: true,
      isStaged,
      isUnstaged: !isStaged,
      workTreeContent: content,
      indexContent: content,
    });
    this.changes.push(change);
  }

  /** Adds the ignored files, which `git status` omits but the current step includes. */
  private addIgnoredFiles(paths: Pathspec | undefined): void {
    const pathspecs = paths?.include.map((pattern) => pattern || '.') ?? [];
    const args = ['ls-files', '-zoi', '--exclude-standard', '--', ...pathspecs];
    for (const path of this.repo.queryNulSeparated(args)) {
      this.changes.push({ ...createUntrackedChange(path), hiddenBy: 'ignored' });
    }
  }

  /**
   * True if `path` matches a .gitignore that git cannot be queried about: one that the call wrote, or one in a new
   * repository.
   */
  private isNewlyIgnored(path: string): boolean {
    const { repo, disk } = this;
    const absolutePath = joinPath(repo.root, path);
    const directories = listPathAndAncestors(absolutePath).filter((directory) => containsPath(repo.root, directory));
    return directories.some((directory) => {
      const file = joinPath(directory, '.gitignore');
      if (!repo.isNew && !disk.tracePath(file).change) return false;
      const relativePath = getRelativePath(directory, absolutePath);
      const matchesPath = (line: string) => matchesIgnorePattern(line.replace(/^!/, ''), relativePath);
      // The last matching line takes precedence.
      const lastMatch = splitLines(disk.readFile(file) ?? '').findLast(matchesPath);
      return lastMatch !== undefined && !lastMatch.startsWith('!');
    });
  }

  private replayStep(step: GitStep): void {
    if (step.op === 'add') this.applyAdd(step);
    else if (step.op === 'unstage') this.applyUnstage(step.paths);
    else if (step.op === 'untrack') this.applyUntrack(step.paths);
    else if (step.op === 'ref') this.applySoftReset(step);
    else if (step.op === 'commit') this.applyCommit(step);
    else if (step.op === 'discard') this.applyDiscard(step);
    else if (step.op === 'bring') this.applyRevisionFiles(step);
    else if (step.op === 'patch') this.applyPatch(step);
    else if (step.op === 'stash') this.applyStash(step);
    else if (step.op === 'unstash') this.applyUnstash(step);
    else if (step.op === 'drop') this.dropStashes(selectStashes(this.stashStack, step.stash));
  }

  /** True if `git add` with the options of `step` stages `change`. */
  private isStagedByAdd(change: FileChange, step: StepOf<'add'>): boolean {
    if (!change.isUntracked) return !change.hiddenBy;
    if (step.trackedOnly) return false;
    if (step.force) return true;
    return !change.hiddenBy && !this.isNewlyIgnored(change.path);
  }

  private applyAdd(step: StepOf<'add'>): void {
    if (step.force) this.addIgnoredFiles(step.paths);
    for (const change of this.filterChanges(step.paths)) {
      if (!this.isStagedByAdd(change, step)) continue;
      change.indexContent = this.getContent(change);
      change.isStaged = change.isStaged || change.isUnstaged || change.isUntracked;
      change.isUnstaged = false;
      change.isUntracked = false;
      change.hiddenBy = undefined;
    }
  }

  private applyUnstage(paths: Pathspec | undefined): void {
    for (const change of this.filterChanges(paths)) {
      if (!change.isStaged) continue;
      change.isStaged = false;
      change.isUnstaged = !change.isAdded;
      change.isUntracked = change.isAdded;
    }
  }

  /** `git rm --cached`: the files that still exist become untracked. */
  private applyUntrack(paths: Pathspec | undefined): void {
    const { repo, disk } = this;
    const removedChanges = this.removeChanges(this.filterChanges(paths));
    const unsavedChanges = removedChanges.filter(({ isRecoverable }) => !isRecoverable);
    const unsavedPaths = new Set(unsavedChanges.map(({ path }) => path));
    for (const path of new Set([...listTrackedFiles(repo), ...unsavedPaths])) {
      if (matchesPathspec(paths, path) && disk.getKind(joinPath(repo.root, path))) {
        this.changes.push({ ...createUntrackedChange(path), isRecoverable: !unsavedPaths.has(path) });
      }
    }
  }

  /** The changes of the undone commits become staged. They are recoverable from the reflog. */
  private applySoftReset({ to: targetRevision, keepsContent }: StepOf<'ref'>): void {
    if (!keepsContent || !targetRevision || !isKnown(targetRevision)) return;
    const changesByPath = new Map(this.changes.map((change) => [change.path, change]));
    for (const path of listDiffPaths(this.repo, '--end-of-options', targetRevision, 'HEAD')) {
      const change = changesByPath.get(path);
      const indexContent = { blob: `HEAD:${path}` };
      if (!change) {
        const state = { isStaged: true, isUnstaged: false, isRecoverable: true, indexContent };
        this.changes.push(createModifiedChange(path, state));
      } else if (!change.isStaged && !change.isUntracked) {
        change.isStaged = true;
        change.indexContent = indexContent;
      }
    }
  }

  private applyCommit({ all: commitsAll, paths }: StepOf<'commit'>): void {
    // With `-a` or paths, git commits the working tree content.
    if (commitsAll || paths) {
      const isVisibleToGit = (change: FileChange) => !change.isUntracked && !change.hiddenBy;
      for (const change of this.removeChanges(this.filterChanges(paths).filter(isVisibleToGit))) {
        this.committedChanges.push({ ...change, indexContent: this.getContent(change) });
      }
    }
    if (paths) return;
    const stagedChanges = this.changes.filter((change) => change.isStaged);
    for (const change of this.removeChanges(stagedChanges)) {
      this.committedChanges.push(change);
      if (change.isUnstaged) this.changes.push({ ...change, isStaged: false });
    }
  }

  private applyDiscard({ paths, staged }: StepOf<'discard'>): void {
    const isDiscarded = (change: FileChange) => !change.isUntracked && (staged || !change.isStaged);
    const discardedChanges = new Set(this.removeChanges(this.filterChanges(paths).filter(isDiscarded)));
    // If the applied changes are discarded, the stash is again their only copy.
    for (const stash of this.stashStack) {
      const isUndone = stash.appliedChanges?.some((change) => discardedChanges.has(change));
      if (isUndone) stash.appliedChanges = undefined;
    }
  }

  private applyRevisionFiles({ rev: revision, base, paths, staged }: StepOf<'bring'>): void {
    const { repo } = this;
    const revListArgs = ['rev-list', '--no-walk', '--end-of-options', revision, '--'];
    const commits = base ? [revision] : repo.queryLines(revListArgs);
    for (const commit of commits) {
      const baseRevision = base ?? `${commit}^`;
      const files = listDiffPaths(repo, '--end-of-options', baseRevision, commit);
      for (const path of files.filter((file) => matchesPathspec(paths, file))) {
        this.recordCheckout(path, { blob: `${commit}:${path}` }, staged);
      }
    }
  }

  private applyPatch({ added: addedFiles, staged }: StepOf<'patch'>): void {
    for (const [path, text] of addedFiles) this.recordCheckout(path, { text }, staged);
  }

  private applyStash(step: StepOf<'stash'>): void {
    if (step.ignored) this.addIgnoredFiles(step.paths);
    const matchingChanges = this.filterChanges(step.paths);
    const changes = this.removeChanges(matchingChanges.filter((change) => isStashed(change, step)));
    // With no changes, git creates no stash, and a later pop applies an older one.
    if (changes.length > 0) this.stashStack.unshift({ changes });
  }

  private applyUnstash(step: StepOf<'unstash'>): void {
    const [stash] = selectStashes(this.stashStack, step.stash);
    if (!stash) return;
    stash.appliedChanges = listStashChanges(this.repo, stash).map((change) => ({
      ...change,
      isStaged: false,
      isUnstaged: !change.isUntracked,
      // The changes are recoverable while the stash remains in the list.
      isRecoverable: true,
    }));
    this.changes = this.changes.concat(stash.appliedChanges);
    if (!step.keep) this.dropStashes([stash]);
  }

  private dropStashes(droppedStashes: Stash[]): void {
    // Applied changes revert to the recoverability that they had before they were stashed.
    for (const { appliedChanges = [], changes } of droppedStashes) {
      for (const [index, change] of appliedChanges.entries()) {
        change.isRecoverable = changes?.[index]?.isRecoverable;
      }
    }
    this.stashStack = this.stashStack.filter((stash) => !droppedStashes.includes(stash));
  }
}

/** Setting `includeUntracked` to false, or passing a `scope`, saves git a scan of the whole tree. */
export function getWorkingTreeState(
  repo: Repo,
  includeUntracked = true,
  scope: readonly string[] = [],
): WorkingTreeState {
  return new WorkingTreeState(repo, includeUntracked, scope);
}
