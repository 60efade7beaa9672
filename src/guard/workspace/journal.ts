// Records the effects of a call's earlier commands. The disk and each repository are viewed through it.

export type FileKind = 'file' | 'dir' | 'link' | 'device';

/** The change that earlier commands in the call made to a path. */
export interface Overlay {
  kind?: FileKind | 'gone';
  /** A file's text or a link's target. */
  text?: string;
  /** The path on the real disk whose content is now at this path. */
  source?: string;
  isCopy?: boolean;
  /** A new directory with unknown content, such as a clone. */
  isOpaque?: boolean;
  /** For a redirection target, the last argument of the command, which may be the file that was edited. */
  madeFrom?: string;
  children?: Map<string, Overlay>;
}

/** Patterns relative to the repository's root. An empty string is the whole tree. */
export interface Pathspec {
  include: string[];
  exclude: string[];
}

/** The change that an earlier git command in the call makes to the repository. */
export type GitStep =
  | { op: 'add'; paths?: Pathspec; trackedOnly?: boolean; force?: boolean }
  | { op: 'unstage' | 'untrack'; paths?: Pathspec }
  | { op: 'commit'; all?: boolean; paths?: Pathspec; amend?: boolean; message?: string }
  | { op: 'stash'; paths?: Pathspec; untracked: boolean; ignored?: boolean; stagedOnly?: boolean }
  | { op: 'unstash'; stash: string; keep: boolean }
  /** Without `stash`, all stashes are dropped. */
  | { op: 'drop'; stash?: string }
  | { op: 'discard'; paths?: Pathspec; staged: boolean }
  /** Checks out files from `rev`: those that differ from `base`, or else those that its commits change. */
  | { op: 'bring'; rev: string; base?: string; paths?: Pathspec; staged: boolean }
  | { op: 'patch'; added: [path: string, text: string][]; staged: boolean }
  | { op: 'config'; key: string; value: string }
  | { op: 'switch'; to: string }
  | { op: 'ref'; ref?: string; to?: string; keepsContent?: boolean }
  | { op: 'merge'; rev: string }
  | { op: 'publish'; rev: string };

export type JournalEntry =
  | { kind: 'path'; path: string; change: Overlay }
  | { kind: 'step'; repo: string; step: GitStep }
  /** The call created a database, a volume or another named resource. */
  | { kind: 'made'; name: string }
  /**
   * The loss of `originalPath` was allowed only because a copy remains: one that the call made, or the existing
   * `duplicatePath`.
   */
  | { kind: 'excused'; originalPath: string; duplicatePath?: string };

export class Journal {
  /** Append-only, except that `fork` replaces the array. */
  entries: JournalEntry[] = [];

  listSteps(repoKey: string): GitStep[] {
    return this.entries.flatMap((entry) => (entry.kind === 'step' && entry.repo === repoKey ? [entry.step] : []));
  }

  hasCreated(name: string): boolean {
    return this.entries.some((entry) => entry.kind === 'made' && entry.name === name);
  }

  isExempted(originalPath: string): boolean {
    return this.entries.some((entry) => entry.kind === 'excused' && entry.originalPath === originalPath);
  }

  /** Maps each exempted file to the existing duplicate that it relies on, if any. */
  getExemptedFiles(): Map<string, string | undefined> {
    const entries = this.entries.filter((entry) => entry.kind === 'excused');
    return new Map(entries.map(({ originalPath, duplicatePath }) => [originalPath, duplicatePath]));
  }

  /**
   * Marks the start of a branch that may fail or be skipped. The returned function runs an `alternative` without the
   * entries added since the mark. Afterwards the entries of both branches apply, except the first branch's `made`
   * entries, because the creation may have failed.
   */
  fork(): <T>(alternative: () => T) => T {
    const forkIndex = this.entries.length;
    return (alternative) => {
      if (this.entries.length === forkIndex) return alternative();
      const sharedEntries = this.entries.slice(0, forkIndex);
      const branchEntries = this.entries.slice(forkIndex).filter(({ kind }) => kind !== 'made');
      this.entries = [...sharedEntries];
      try {
        return alternative();
      } finally {
        this.entries = [...sharedEntries, ...branchEntries, ...this.entries.slice(forkIndex)];
      }
    };
  }
}
