// Reads format 2, which 0.3.0 to 0.3.2 wrote. The property names here are that format's keys.

import { join } from 'node:path';
import { isRecord, parseJsonObject } from '../../util/text.ts';
import type { DatabaseChange, KnownDatabase } from '../databases/format.ts';
import type { Head } from '../snapshot/git-state.ts';
import type { SkipReason } from '../timeline/skipped-paths.ts';
import type { DroppedRef } from '../timeline/types.ts';
import type { LegacyDirectory } from './legacy-directories.ts';
import { listLegacyIds, readLegacyText } from './legacy-directories.ts';

export interface LegacyVersion {
  mode: number;
  size?: number;
  stamp?: string;
  hash?: string;
  blob?: { gitDir: string; id: string };
  noCopy?: SkipReason;
  isCommitted?: true;
  isBulk?: true;
  isMerged?: true;
  tree?: string;
}

export interface LegacyChange {
  path: string;
  before: LegacyVersion;
  after: LegacyVersion;
  keptIn?: 'commit' | 'stash';
  wasMovedIn?: true;
  isSaved?: true;
  isLoss?: true;
}

export interface LegacyRecord {
  id: number;
  /** The id that format 1 gave the call, which is valid in that worktree. */
  former?: { id: number; tree: string };
  time: number;
  kind: 'call' | 'between' | 'undo' | 'rewind';
  agent: string;
  command: string;
  conversation?: string;
  turn?: { time: number; text: string };
  cwd?: string;
  isUnsure?: true;
  changes: Record<string, LegacyChange>;
  refs: (DroppedRef & { isRoutine?: true })[];
  heads: { tree: string; from: Head; to: Head }[];
  databases?: DatabaseChange[];
  packs: string[];
  folderModes?: Record<string, number>;
  leftOut: Partial<Record<SkipReason, { count: number; paths: string[] }>>;
  undoes?: number[];
}

export interface LegacyIntent {
  scope: { trees: string[]; files: string[]; folders: string[] };
  targets: string[];
  isOpaque: boolean;
  runsGit?: boolean;
}

export interface LegacyState {
  files: Record<string, LegacyVersion>;
  trees: Record<string, { head: Head; unreached: string[] }>;
  pointers: Record<string, { branches: Record<string, string>; stashes: Record<string, string> }>;
  databases?: Record<string, KnownDatabase>;
  /** The calls whose end has not come. */
  open: { record: LegacyRecord; intent: LegacyIntent }[];
  /** The session that made each commit. */
  owners: Record<string, string>;
}

/** The content of a legacy directory, in format 2. */
export interface LegacyStore {
  /** Oldest first. */
  records: LegacyRecord[];
  state?: LegacyState;
}

/** Returns the file's data, with its paths moved to `root` if the project has been renamed. Undefined if it is damaged. */
function readData(path: string, root: string): Record<string, unknown> | undefined {
  const { format, folder, data } = parseJsonObject(readLegacyText(path)) ?? {};
  if (format !== 2 || typeof folder !== 'string' || !isRecord(data)) return undefined;
  const [oldPrefix, newPrefix] = [folder, root].map((directory) => JSON.stringify(directory).slice(0, -1));
  const pathPattern = new RegExp(`${RegExp.escape(oldPrefix ?? '')}(?=[/"])`, 'g');
  return parseJsonObject(JSON.stringify(data).replace(pathPattern, () => newPrefix ?? ''));
}

export function readFormat2({ directory, root }: LegacyDirectory): LegacyStore {
  const records = listLegacyIds(directory).flatMap((id) => {
    const data = readData(join(directory, 'calls', `${id}.json`), root);
    const isValid =
      data?.id === id &&
      [data.changes, data.leftOut].every(isRecord) &&
      [data.refs, data.heads, data.packs].every(Array.isArray);
    return isValid ? [data as unknown as LegacyRecord] : [];
  });
  const data = readData(join(directory, 'state.json'), root);
  const isValid =
    data && [data.files, data.trees, data.pointers, data.owners].every(isRecord) && Array.isArray(data.open);
  return { records, state: isValid ? (data as unknown as LegacyState) : undefined };
}
