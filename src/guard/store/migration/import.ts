// Appends the calls of earlier formats to the timeline, with their ids, their content and their database dumps.

import * as fs from 'node:fs';
import { join } from 'node:path';
import { getAddressKey } from '../../model/database-address.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isSandboxPlaceholder } from '../snapshot/file-version.ts';
import { formatHead, formatStashes } from '../snapshot/git-state.ts';
import { createScope } from '../snapshot/scope.ts';
import { getDiskUsage } from '../timeline/blobs.ts';
import type { SkipReason } from '../timeline/skipped-paths.ts';
import { getChangeHashes } from '../timeline/stored-format.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Change, FileChange, FileVersion, GitChange, Intent } from '../timeline/types.ts';
import { readFormat1 } from './format1.ts';
import type { LegacyChange, LegacyIntent, LegacyRecord, LegacyState, LegacyVersion } from './format2.ts';
import { readFormat2 } from './format2.ts';
import type { LegacyDirectory } from './legacy-directories.ts';
import { getLegacySignature, listPendingImports, readLegacyText } from './legacy-directories.ts';

/** Two guards that see the same call record it within this time of each other. */
const DUPLICATE_WINDOW_MS = 20_000;

const convertVersion = (version: LegacyVersion): FileVersion => ({
  mode: version.mode,
  size: version.size,
  signature: version.stamp,
  hash: version.hash,
  gitBlob: version.blob && { gitDir: version.blob.gitDir, id: version.blob.id },
  skipReason: version.noCopy,
  isClean: version.isCommitted,
  isLowPriority: version.isBulk,
  isFromMerge: version.isMerged,
});

class Importer {
  private readonly workspace: Workspace;
  private readonly timeline: Timeline;
  private readonly directory: string;
  private readonly owners: Record<string, string>;
  private readonly usedIds: Set<unknown>;
  private readonly newIds = new Map<number, number>();
  private readonly turnTimes = new Map<string | undefined, number>();

  constructor(workspace: Workspace, timeline: Timeline, directory: string, owners: Record<string, string>) {
    this.workspace = workspace;
    this.timeline = timeline;
    this.directory = directory;
    this.owners = owners;
    this.usedIds = new Set(
      timeline.query('SELECT call_id, change_id FROM entries').flatMap((row) => [row.call_id, row.change_id]),
    );
  }

  /** A hard link shares the space with the old store. */
  private importBlob(hash: string | undefined): void {
    const { blobs } = this.timeline;
    if (!hash || !/^\w+$/.test(hash) || blobs.hasBlob(hash)) return;
    const [source, destination] = [join(this.directory, 'contents', hash), blobs.getPath(hash)];
    // A blob that is missing or unreadable must not fail every later import.
    const isReadable = ignoreSystemErrors(() => fs.accessSync(source, fs.constants.R_OK) ?? true);
    if (!isReadable) return;
    fs.mkdirSync(blobs.directory, { recursive: true, mode: 0o700 });
    // On Windows, the old store may be on another volume.
    ignoreSystemErrors(() => fs.linkSync(source, destination));
    if (!blobs.hasBlob(hash)) fs.copyFileSync(source, destination);
    blobs.addedBytes += getDiskUsage(fs.statSync(destination).size);
  }

  private appendChanges(entryId: number, changes: readonly Change[]): void {
    for (const hash of changes.flatMap((change) => getChangeHashes(change))) this.importBlob(hash);
    this.timeline.appendChanges(entryId, changes);
  }

  /** The ids of format 2 are unique in the store, and are kept. Those of format 1 are valid only in their worktree. */
  private assignId({ id, former }: LegacyRecord, format: 1 | 2): number {
    const keepsId = format === 2 && !this.usedIds.has(id);
    if (keepsId) this.timeline.query("UPDATE counters SET value = max(value, ?) WHERE name = 'last_id'", id);
    const newId = keepsId ? id : this.timeline.allocateId(former?.id);
    this.newIds.set(id, newId);
    return newId;
  }

  private convertChange(
    { path, before, after, keptIn, wasMovedIn }: LegacyChange,
    kind: FileChange['kind'],
  ): FileChange {
    const worktree = this.workspace.findRepo(path)?.root ?? this.workspace.findWorkTreeRoot(path);
    return {
      kind,
      path,
      worktree,
      before: convertVersion(before),
      after: convertVersion(after),
      keptIn,
      createdAt: wasMovedIn && 0,
    };
  }

  private listObservedChanges(record: LegacyRecord): Change[] {
    const legacyChanges = Object.values(record.changes).filter(
      ({ before }) => !isSandboxPlaceholder(convertVersion(before)),
    );
    const moves = record.heads.flatMap(({ tree, from, to }): GitChange[] => {
      const isOwnCommit = to.commit !== undefined && this.owners[to.commit] === record.conversation;
      const move = {
        worktree: tree,
        createdCommits: isOwnCommit ? [{ id: to.commit ?? '', time: record.time }] : undefined,
      };
      const headChange: GitChange = {
        ...move,
        kind: 'head',
        path: tree,
        name: '',
        before: formatHead(from),
        after: formatHead(to),
      };
      const gitDir = this.workspace.findRepo(tree)?.commonDir;
      if (!gitDir || !to.branch || from.branch !== to.branch) return [headChange];
      return [
        headChange,
        { ...move, kind: 'branch', path: gitDir, name: to.branch, before: from.commit, after: to.commit },
      ];
    });
    return [
      ...legacyChanges.map((change) => this.convertChange(change, 'file')),
      ...legacyChanges
        .filter(({ isLoss }) => isLoss)
        .map(({ path, before }): Change => ({ kind: 'loss', path, hash: before.hash })),
      ...moves,
    ];
  }

  /** A finished call's intent covers exactly its changes, so that attribution gives them all to it. */
  private getIntent(record: LegacyRecord, openIntent: LegacyIntent | undefined): Intent {
    const paths = Object.keys(record.changes);
    const { trees = record.heads.map(({ tree }) => tree), files = paths, folders = [] } = openIntent?.scope ?? {};
    const isRestore = record.kind !== 'call';
    return {
      scope: createScope({ worktrees: trees, files, directories: folders }),
      targets: [...paths, ...(openIntent?.targets ?? [])],
      expectedHashes: Object.fromEntries(
        Object.values(isRestore ? record.changes : {}).map(({ path, after }) => [path, after.hash ?? '']),
      ),
      movedPaths: [],
      isOpaque: openIntent?.isOpaque,
      runsGit: openIntent?.runsGit ?? record.heads.length > 0,
    };
  }

  /** Appends the prompt of the record's turn, unless it is the session's latest. */
  importTurn({ turn, kind, conversation: session }: LegacyRecord): void {
    if (!turn || kind !== 'call' || this.turnTimes.get(session) === turn.time) return;
    this.timeline.appendEntry({ kind: 'prompt', session, text: turn.text }, turn.time);
    this.turnTimes.set(session, turn.time);
  }

  /** `openIntent` is set for a call whose end has not come. */
  importRecord(record: LegacyRecord, format: 1 | 2, openIntent?: LegacyIntent): void {
    const { timeline } = this;
    const { time, kind, agent, command, cwd, former, conversation: session } = record;
    const isLegacyIdFree = former !== undefined && !this.usedIds.has(former.id);
    const callId = this.assignId(record, format);
    const changes = this.listObservedChanges(record);
    for (const [path, mode] of Object.entries(record.folderModes ?? {})) timeline.setState('directory', path, mode);
    if (kind === 'between')
      return this.appendChanges(timeline.appendEntry({ kind: 'inspection' }, time, callId), changes);

    const revertedIds = (record.undoes ?? []).map((id) => this.newIds.get(id) ?? id);
    const startId = timeline.appendEntry(
      {
        kind: 'call-start',
        callId,
        session: kind === 'call' ? session : undefined,
        agent,
        command,
        cwd,
        intent: this.getIntent(record, openIntent),
        skippedPaths: Object.entries(record.leftOut).map(([reason, group]) => ({
          ...group,
          reason: reason as SkipReason,
        })),
        savedRefs: record.refs.filter(({ isRoutine }) => !isRoutine),
        expectsEnd: true,
        restore: kind === 'call' ? undefined : { kind, revertedIds, paths: [] },
        legacyId: isLegacyIdFree ? { id: former.id, worktree: former.tree } : undefined,
      },
      time,
    );
    const gitDir = record.refs[0]?.gitDir ?? timeline.project.root;
    this.appendChanges(startId, [
      ...Object.values(record.changes)
        .filter(({ isSaved }) => isSaved)
        .map((change) => this.convertChange({ ...change, after: change.before }, 'saved')),
      ...record.packs.map((hash): Change => ({ kind: 'pack', path: gitDir, hash })),
    ]);
    // Format 2 did not verify a restore. Whether an undo is still needed shows in the files.
    const end = {
      kind: 'call-end' as const,
      callId,
      session,
      durationMs: 0,
      skippedPaths: [],
      isVerified: kind === 'call' ? undefined : true,
    };
    const unendedEvent = openIntent ? ({ kind: 'inspection' } as const) : ({ kind: 'turn-end', session } as const);
    this.appendChanges(timeline.appendEntry(openIntent || record.isUnsure ? unendedEvent : end, time), changes);
    const dumpChanges = (record.databases ?? []).map(
      (change): Change => ({ kind: 'database', path: getAddressKey(change.address), change }),
    );
    if (dumpChanges.length > 0)
      this.appendChanges(timeline.appendEntry({ kind: 'dump', callId, session }, time), dumpChanges);
  }

  /** Makes the old guard's last observation the one that the next snapshot is compared with. */
  importState({ files, trees, pointers, databases = {} }: LegacyState): void {
    const { timeline } = this;
    for (const [path, { worktree = '' }] of timeline.listStates('file'))
      if (worktree in trees) timeline.setState('file', path, undefined);
    for (const [path, version] of Object.entries(files)) {
      this.importBlob(version.hash);
      timeline.setState('file', path, { ...convertVersion(version), worktree: version.tree });
    }
    for (const [root, { head, unreached }] of Object.entries(trees)) {
      timeline.setState('unscanned', root, unreached);
      timeline.setState('git', root, head.commit ? { head: { '': formatHead(head) } } : undefined);
    }
    for (const [gitDir, { branches, stashes }] of Object.entries(pointers)) {
      const stashList = formatStashes(Object.entries(stashes).map(([commit, subject]) => ({ commit, subject })));
      const branch = Object.fromEntries(
        Object.entries(branches).map(([ref, commit]) => [ref.slice('refs/heads/'.length), commit]),
      );
      timeline.setState('git', gitDir, { branch, stash: stashList ? { '': stashList } : {} });
      timeline.setState('refSignature', gitDir, undefined);
    }
    for (const [key, known] of Object.entries(databases)) {
      for (const dump of [known.last, known.watch?.before, known.unfinished?.target]) this.importBlob(dump?.hash);
      timeline.setState('database', key, known);
    }
  }
}

/** Imports all but the open calls, and returns a function that imports those. */
function importDirectory(
  workspace: Workspace,
  timeline: Timeline,
  legacyDirectory: LegacyDirectory,
  nativeTimes: readonly number[],
): () => void {
  const { directory, format } = legacyDirectory;
  const signature = getLegacySignature(directory);
  const { records, state } = format === 1 ? readFormat1(workspace, legacyDirectory) : readFormat2(legacyDirectory);
  const importedIds = new Set(timeline.getState('legacy', directory)?.importedIds);
  // Version 0.3 has already copied the calls of format 1 up to this id into format 2.
  const lastConvertedId = format === 1 ? Number(readLegacyText(join(directory, 'taken'))) : 0;
  const calls = [...records.map((record) => ({ record, intent: undefined })), ...(state?.open ?? [])];
  const newCalls = calls.filter(
    ({ record: { id, time } }) =>
      !importedIds.has(id) &&
      Math.abs(id) > lastConvertedId &&
      nativeTimes.every((nativeTime) => Math.abs(nativeTime - time) > DUPLICATE_WINDOW_MS),
  );
  const importer = new Importer(workspace, timeline, directory, state?.owners ?? {});
  for (const { record, intent } of newCalls) {
    importer.importTurn(record);
    if (!intent) importer.importRecord(record, format);
  }
  const lastNativeTime = nativeTimes.reduce((latest, time) => Math.max(latest, time), 0);
  const isStateCurrent =
    newCalls.some(({ record }) => record.time > lastNativeTime) || (format === 2 && nativeTimes.length === 0);
  if (state && isStateCurrent) importer.importState(state);
  timeline.setState('legacy', directory, { signature, importedIds: calls.map(({ record }) => record.id) });
  return () => {
    for (const { record, intent } of newCalls) if (intent) importer.importRecord(record, format, intent);
  };
}

/** Imports what an older guard has recorded since the last import, except for the calls that this guard saw too. */
export function importLegacyCheckpoints(workspace: Workspace, timeline: Timeline): void {
  if (timeline.writeError || listPendingImports(workspace, timeline).length === 0) return;
  timeline.runTransaction(() => {
    // Only the calls that this guard has recorded itself have a key.
    const rows = timeline.query(
      "SELECT time FROM entries WHERE project = ? AND kind = 'call-start' AND key IS NOT NULL",
      timeline.project.id,
    );
    const nativeTimes = rows.map(({ time }) => Number(time));
    const pendingImports = listPendingImports(workspace, timeline);
    const openCallImports = pendingImports.map((pending) => importDirectory(workspace, timeline, pending, nativeTimes));
    // Open calls come last, because a later prompt would end them before a snapshot has seen their changes.
    for (const importOpenCalls of openCallImports) importOpenCalls();
  });
}
