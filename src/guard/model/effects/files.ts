/** Paths are absolute. Symlinks that the tool would follow are resolved. */
export type FileEffect =
  /** `named` is the subset of `paths` given literally, not produced by a glob or a search. */
  | { kind: 'delete'; paths: string[]; named: string[]; recursive: boolean; by?: 'git clean' | 'git rm' | 'worktree' }
  | { kind: 'write'; path: string; text: string; append?: boolean; edit?: boolean; madeFrom?: string }
  /** Sets what exists at `path` without losing data. The content of a clone is unknown. */
  | { kind: 'leave'; path: string; what: 'dir' | 'clone' | 'file' | 'link' | 'nothing'; text?: string }
  | { kind: 'copy'; from: string; to: string }
  | { kind: 'move'; from: string; to: string }
  | { kind: 'permit'; paths: string[]; recursive: boolean; toEveryone: boolean }
  | { kind: 'format'; device: string }
  /** Kills every process of `runtime`, or every process if `runtime` is absent. */
  | { kind: 'end-processes'; runtime?: string }
  | { kind: 'run-unknown'; downloaded: boolean }
  | { kind: 'reconfigure'; preset?: string };
