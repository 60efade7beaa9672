// Reads format 1, which 0.2.0 wrote, and converts it to format 2. The property names here are those formats' keys.

import { join } from 'node:path';
import { isRecord, parseJsonObject } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { createCommandCaption } from '../recording/caption.ts';
import type { SkipReason } from '../timeline/skipped-paths.ts';
import { SKIP_REASONS } from '../timeline/skipped-paths.ts';
import type { LegacyRecord, LegacyState, LegacyStore, LegacyVersion } from './format2.ts';
import type { LegacyDirectory } from './legacy-directories.ts';
import { listLegacyIds, readLegacyText } from './legacy-directories.ts';

interface Format1Version {
  /** Empty if there is no file or no copy. */
  hash: string;
  mode: number;
  size: number;
  /** True if `hash` is the id of a git object. */
  inGit?: true;
  /** The session that wrote the file, and the versions of others that it was written over. */
  by?: string;
  over?: string[];
}

interface Format1Refs {
  head?: string;
  tips: Record<string, string>;
  stashes: Record<string, string>;
}

/** A call's start, and what had changed since the start of the call before it. */
interface Format1Checkpoint {
  call: {
    id: number;
    time: number;
    agent: string;
    command: string;
    conversation?: string;
    prompt?: string;
    named: Record<string, string>;
    opaque?: boolean;
    drops?: string[];
    undoes?: number;
  };
  /** True if the whole worktree was scanned. */
  whole: boolean;
  changes: { path: string; before?: Format1Version; after?: Format1Version; call?: number; stray?: true }[];
  refs?: Format1Refs;
  refChanges: { kind: 'moved' | 'deleted' | 'stash'; name: string; commit: string; call: number }[];
  pack?: string;
  leftOut: Record<string, { count: number; paths: string[] }>;
}

function readCheckpoints(directory: string): Format1Checkpoint[] {
  const files = listLegacyIds(directory).map((id) =>
    parseJsonObject(readLegacyText(join(directory, 'calls', `${id}.json`))),
  );
  const isValid = (file: Record<string, unknown> | undefined) =>
    file?.format === 1 &&
    [file.call, file.leftOut].every(isRecord) &&
    [file.changes, file.refChanges].every(Array.isArray);
  return files.filter(isValid) as unknown as Format1Checkpoint[];
}

function convertVersion(gitDir: string, version: Format1Version | undefined): LegacyVersion {
  if (!version?.mode) return { mode: 0 };
  const { hash, mode, size, inGit } = version;
  // A size is known only for a version that was read from the worktree.
  if (inGit) return { mode, size: size || undefined, blob: { gitDir, id: hash }, isCommitted: true };
  return hash ? { mode, size, hash } : { mode, size, noCopy: 'unseen' };
}

const findSkipReason = (description: string): SkipReason =>
  (Object.keys(SKIP_REASONS) as SkipReason[]).find((reason) => SKIP_REASONS[reason] === description) ?? 'late';

function createRecord(
  { call, pack, leftOut }: Format1Checkpoint,
  root: string,
  gitDir: string,
  turnTime: number,
): LegacyRecord {
  const { id, time, agent, command, conversation, drops = [], undoes } = call;
  const [program = '', ...args] = command.split(' ');
  return {
    id,
    former: { id, tree: root },
    time,
    kind: undoes ? 'undo' : 'call',
    agent,
    command: createCommandCaption(command, { program, args }),
    conversation,
    turn: { time: turnTime, text: '' },
    cwd: root,
    changes: {},
    refs: drops.map((commit) => ({ gitDir, kind: 'moved', name: 'HEAD', commit })),
    heads: [],
    packs: pack ? [pack] : [],
    leftOut: Object.fromEntries(
      Object.entries(leftOut).map(([description, group]) => [findSkipReason(description), group]),
    ),
    undoes: undoes ? [undoes] : undefined,
  };
}

/** Returns the state at the last checkpoint: the stored view, with the later checkpoints applied. */
function readState(
  { directory, root }: LegacyDirectory,
  gitDir: string,
  checkpoints: readonly Format1Checkpoint[],
): LegacyState {
  const view = parseJsonObject(readLegacyText(join(directory, 'view.json')));
  const hasView = view?.format === 1 && isRecord(view.files);
  const files = new Map(hasView ? Object.entries(view.files as Record<string, Format1Version>) : []);
  let refs = hasView ? (view.refs as Format1Refs | undefined) : undefined;
  for (const checkpoint of checkpoints.filter(({ call }) => !hasView || call.id > Number(view.id))) {
    for (const { path, after } of checkpoint.changes) {
      if (after && !after.inGit) files.set(path, after);
      else files.delete(path);
    }
    refs = checkpoint.refs ?? refs;
  }
  const branches = Object.entries(refs?.tips ?? {}).filter(([name]) => name !== 'HEAD');
  const getTree = (path: string) => (path.startsWith(`${root}/`) ? root : undefined);
  return {
    files: Object.fromEntries(
      [...files].map(([path, version]) => [path, { ...convertVersion(gitDir, version), tree: getTree(path) }]),
    ),
    // Format 1 recorded neither the current branch nor most ignored files.
    trees: { [root]: { head: {}, unreached: [] } },
    pointers: refs
      ? {
          [gitDir]: {
            branches: Object.fromEntries(branches.map(([name, commit]) => [`refs/heads/${name}`, commit])),
            stashes: refs.stashes,
          },
        }
      : {},
    open: [],
    owners: {},
  };
}

export function readFormat1(workspace: Workspace, legacyDirectory: LegacyDirectory): LegacyStore {
  const { directory, root } = legacyDirectory;
  const gitDir = workspace.findRepo(root)?.commonDir ?? root;
  const checkpoints = readCheckpoints(directory);
  const turnTimes = new Map<string, number>();
  const records = new Map<number, LegacyRecord>();
  for (const checkpoint of checkpoints) {
    const { id, time, conversation, prompt } = checkpoint.call;
    // The changes that no call made have no id in format 1. A negative one keeps them apart.
    const between: LegacyRecord = {
      ...createRecord(checkpoint, root, gitDir, time),
      id: -id,
      former: undefined,
      kind: 'between',
      refs: [],
      packs: [],
    };
    for (const { path, before, after, call = 0, stray } of checkpoint.changes) {
      const author =
        after?.by && !after.over
          ? [...records.values()].findLast((record) => record.conversation === after.by)
          : undefined;
      const record = (stray ? undefined : records.get(call)) ?? (before ? between : author);
      if (!record || (!before && !author)) continue;
      record.changes[path] = {
        path,
        before: record.changes[path]?.before ?? convertVersion(gitDir, before),
        after: convertVersion(gitDir, after),
      };
    }
    for (const { kind, name, commit, call } of checkpoint.refChanges) {
      const record = records.get(call);
      if (record)
        record.refs = [
          ...record.refs.filter((ref) => ref.name !== 'HEAD' || ref.commit !== commit),
          { gitDir, kind, name, commit },
        ];
    }
    if (Object.keys(between.changes).length > 0) records.set(between.id, between);
    records.set(id, createRecord(checkpoint, root, gitDir, turnTimes.getOrInsert(`${conversation} ${prompt}`, time)));
  }
  // No checkpoint has seen what the calls since the last scan did, so they are still open.
  const state = readState(legacyDirectory, gitDir, checkpoints);
  for (const { call, whole } of checkpoints.slice(
    Math.max(
      checkpoints.findLastIndex((checkpoint) => checkpoint.whole),
      0,
    ),
  )) {
    const record = records.get(call.id);
    const targets = Object.keys(call.named);
    const scope = { trees: whole ? [root] : [], files: targets.filter((path) => path in state.files), folders: [] };
    if (record) state.open.push({ record, intent: { scope, targets, isOpaque: call.opaque === true, runsGit: whole } });
    records.delete(call.id);
  }
  return { records: [...records.values()], state };
}
