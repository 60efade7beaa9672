import { joinPath, resolvePath, toNativePath } from '../../util/paths.ts';
import { getOwnProperty, splitLines } from '../../util/text.ts';
import type { Disk } from '../filesystem/disk.ts';
import type { GitStep, Journal } from '../journal.ts';
import type { GitOptions, GitRunner } from './git.ts';

const PSEUDO_REF_PATTERN = /^[A-Z_]+$/;

/**
 * By command, the files in the git directory that show it is in progress. A rebase may also create the markers of later
 * entries.
 */
const IN_PROGRESS_MARKERS: Record<string, string[]> = {
  am: ['rebase-apply/applying'],
  rebase: ['rebase-merge', 'rebase-apply'],
  merge: ['MERGE_HEAD'],
  'cherry-pick': ['CHERRY_PICK_HEAD'],
  revert: ['REVERT_HEAD'],
};

/** One working tree. Git is run lazily, only when a rule needs a result, so recording a step is free. */
export class Repo {
  readonly disk: Disk;
  readonly root: string;
  /** Identifies this repository's steps in the journal. */
  readonly key: string;
  readonly journal: Journal;
  private readonly gitRunner: GitRunner;
  private readonly explicitGitDir: string | undefined;
  private readonly queryKeys = new Set<string>();

  constructor({ disk, journal, git }: { disk: Disk; journal: Journal; git: GitRunner }, root: string, gitDir?: string) {
    this.disk = disk;
    this.journal = journal;
    this.gitRunner = git;
    this.root = root;
    this.explicitGitDir = gitDir;
    this.key = `${root}\0${gitDir}`;
  }

  get steps(): GitStep[] {
    return this.journal.listSteps(this.key);
  }

  /** The number of distinct git queries in this interpretation. */
  get queryCount(): number {
    return this.queryKeys.size;
  }

  get gitDir(): string {
    return this.disk.memoizePath(this.key, () => {
      const dotGitPath = this.explicitGitDir ?? joinPath(this.root, '.git');
      const linkedGitDir = /^gitdir: (.*)/.exec(this.disk.readFile(dotGitPath) ?? '')?.[1];
      return this.disk.resolveRealPath(linkedGitDir ? resolvePath(this.root, linkedGitDir) : dotGitPath, true);
    });
  }

  get commonDir(): string {
    return resolvePath(this.gitDir, this.disk.readFile(joinPath(this.gitDir, 'commondir'))?.trim() ?? '.');
  }

  /** True if the call created the repository, so git cannot be queried. */
  get isNew(): boolean {
    const objectsDirectory = joinPath(this.commonDir, 'objects');
    return !this.disk.getOriginalPath(objectsDirectory) && this.disk.getKind(objectsDirectory) !== undefined;
  }

  /** False for an empty `.git`, which sandboxes leave behind, and for a worktree that git has pruned. */
  get exists(): boolean {
    return this.hasGitFile('HEAD') || this.hasGitFile('objects');
  }

  /** True if `marker`, such as `rebase-merge` or AUTO_MERGE, exists. The reftable backend has no file for a ref. */
  hasMarker(marker: string): boolean {
    if (this.hasGitFile(marker)) return true;
    const mayBeInReftable = PSEUDO_REF_PATTERN.test(marker) && this.hasGitFile('reftable');
    return mayBeInReftable && this.runGit(['show-ref', '--exists', marker]) !== undefined;
  }

  isInProgress(command: string): boolean {
    return getOwnProperty(IN_PROGRESS_MARKERS, command)?.some((marker) => this.hasMarker(marker)) === true;
  }

  /** The command that is waiting to be continued or aborted. */
  get commandInProgress(): string | undefined {
    return Object.keys(IN_PROGRESS_MARKERS).find((command) => this.isInProgress(command));
  }

  private hasGitFile(name: string): boolean {
    return this.disk.getKind(joinPath(this.gitDir, name)) !== undefined;
  }

  runGit(args: readonly string[], options: GitOptions = {}): string | undefined {
    if (this.isNew) return options.mustSucceed ? '' : undefined;
    const { explicitGitDir, root } = this;
    const locationArgs = explicitGitDir
      ? [`--git-dir=${toNativePath(explicitGitDir)}`, `--work-tree=${toNativePath(root)}`]
      : [];
    this.queryKeys.add(JSON.stringify([args, options]));
    return this.gitRunner.runQuery(
      [...locationArgs, ...args],
      this.disk.getOriginalPath(options.cwd ?? root) ?? root,
      options,
    );
  }

  queryLines(args: readonly string[], options?: GitOptions): string[] {
    return splitLines(this.runGit(args, options) ?? '');
  }

  /** Returns the NUL-separated output of a command that is run with `-z`. */
  queryNulSeparated(args: readonly string[], options?: GitOptions): string[] {
    return (this.runGit(args, options) ?? '').split('\0').filter(Boolean);
  }

  /**
   * Returns every value of the config `key`, whose section and name must be lowercase. Values that the call sets come
   * last.
   */
  getConfigValues(key: string): string[] {
    const values: string[] = [];
    for (const entry of this.queryNulSeparated(['config', '--list', '-z'])) {
      if (entry === key) values.push('true');
      else if (entry.startsWith(`${key}\n`)) values.push(entry.slice(key.length + 1));
    }
    for (const step of this.steps) {
      if (step.op === 'config' && step.key === key) values.push(step.value);
    }
    return values;
  }

  toJSON(): string {
    return this.root;
  }
}
