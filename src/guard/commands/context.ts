// Opens the history for a command, after one more snapshot, so that a call whose end has not come is up to date.

import { existsSync } from 'node:fs';
import type { RecordedCall } from '../store/attribution/calls.ts';
import { mayStillRun } from '../store/attribution/calls.ts';
import type { HistoryItem } from '../store/attribution/history.ts';
import { History } from '../store/attribution/history.ts';
import type { DatabaseContext } from '../store/databases/restore.ts';
import { takeDump } from '../store/databases/take.ts';
import { endWatches, takeEndDumps } from '../store/databases/watch.ts';
import { getProjectRoot, getTimelinePath } from '../store/location.ts';
import { importLegacyCheckpoints } from '../store/migration/import.ts';
import { listLegacyDirectories } from '../store/migration/legacy-directories.ts';
import { appendInspection, getCallScopes, listOpenCalls, withSnapshot } from '../store/recording/record.ts';
import { ContentReader } from '../store/restore/content.ts';
import type { PlanContext } from '../store/restore/plan.ts';
import { readStats } from '../store/snapshot/file-version.ts';
import { createScope, mergeScopes } from '../store/snapshot/scope.ts';
import { describeWriteError, NEWER_FORMAT, openTimeline, withTimeline } from '../store/timeline/open.ts';
import type { SkippedPaths } from '../store/timeline/skipped-paths.ts';
import { groupSkippedPaths } from '../store/timeline/skipped-paths.ts';
import type { Project, Timeline } from '../store/timeline/timeline.ts';
import { LIMITS } from '../util/limits.ts';
import { Workspace } from '../workspace/workspace.ts';
import { CommandError } from './terminal.ts';

export interface RestoreContext extends PlanContext, DatabaseContext {
  /** The workspace in which the command was run. `workspace` is that of the history's project. */
  callerWorkspace: Workspace;
  /** The worktree in which the command was run. */
  worktree: string;
  launcher: string;
  /** The call by which an agent runs this command, and that agent's session. */
  agentCall?: RecordedCall;
  agentSession?: string;
  /** What the command's own snapshot could not store. */
  skippedPaths: SkippedPaths;
}

export interface ContextOptions {
  launcher: string;
  /** An id that may belong to another project, whose history is then opened. */
  id?: number;
  isForced?: boolean;
  canWriteObjects?: boolean;
}

function inspect(workspace: Workspace, timeline: Timeline, worktree: string) {
  importLegacyCheckpoints(workspace, timeline);
  if (timeline.getLastEntryId() === 0) return { dumps: [], skippedPaths: [] };
  const dumps = takeEndDumps(
    workspace,
    timeline,
    () => ({ takeDump }),
    () => true,
    { timeoutMs: LIMITS.commandMs },
  );
  const runningCalls = listOpenCalls(timeline).filter((call) => mayStillRun(call) && !call.start.intent.runsHaltline);
  endWatches(workspace, timeline, dumps, ({ conversation }) =>
    runningCalls.some(({ start }) => start.session === conversation),
  );
  const getScope = (openCalls: RecordedCall[]) => {
    const worktrees = [
      worktree,
      ...timeline
        .listStates('unscanned')
        .keys()
        .filter((root) => readStats(root)),
    ];
    return mergeScopes([createScope({ worktrees }), ...getCallScopes(openCalls)]);
  };
  return withSnapshot(workspace, timeline, { getScope, timeoutMs: LIMITS.commandMs }, (snapshot) => {
    appendInspection(workspace, timeline, snapshot);
    return { dumps, skippedPaths: groupSkippedPaths(snapshot.skippedPaths) };
  });
}

/** Returns the project that has `id`, if that is not the workspace's. */
function findOtherProject(workspace: Workspace, id: number): { project: Project; workspace: Workspace } | undefined {
  const project = withTimeline(workspace, (timeline) => {
    importLegacyCheckpoints(workspace, timeline);
    const owner = timeline.findProjectWithId(id);
    const hasLegacyId =
      timeline.query("SELECT 1 FROM entries WHERE project = ? AND data ->> '$.legacy.id' = ?", timeline.project.id, id)
        .length > 0;
    return hasLegacyId || owner?.id === timeline.project.id ? undefined : owner;
  });
  if (!project) return undefined;
  const origin = { agent: '', cwd: project.root, startDirectory: project.root };
  const otherWorkspace = new Workspace(workspace.installation, workspace.env, origin);
  const getCurrentId = () => withTimeline(otherWorkspace, (timeline) => timeline.project.id, { isDryRun: true });
  if (readStats(project.root) && (getProjectRoot(otherWorkspace) !== project.root || getCurrentId() !== project.id)) {
    throw new CommandError(
      `Call ${id} is of a project that is no longer at ${project.root}. Run this where that project is now.`,
    );
  }
  return { project, workspace: otherWorkspace };
}

function findAgent({ env }: Workspace, history: History): Pick<RestoreContext, 'agentCall' | 'agentSession'> {
  if (process.getBuiltinModule('node:tty').isatty(0)) return {};
  const agentCall = history.calls.findLast((call) => call.start.intent.runsHaltline && mayStillRun(call));
  const sessionId = env.CLAUDE_CODE_SESSION_ID;
  const isKnownSession = sessionId !== undefined && history.calls.some(({ start }) => start.session === sessionId);
  return { agentCall, agentSession: isKnownSession ? sessionId : agentCall?.start.session };
}

export function withRestoreContext<T>(
  callerWorkspace: Workspace,
  options: ContextOptions,
  callback: (context: RestoreContext) => T,
): T {
  const { launcher, id, isForced = false, canWriteObjects = false } = options;
  const hasStore =
    existsSync(getTimelinePath(callerWorkspace.env)) || listLegacyDirectories(callerWorkspace).length > 0;
  const other = hasStore && id !== undefined ? findOtherProject(callerWorkspace, id) : undefined;
  const workspace = other?.workspace ?? callerWorkspace;
  const worktree = workspace.findWorkTreeRoot(workspace.resolveRealPath(workspace.cwd)) ?? workspace.project;
  using opened = openTimeline(workspace, (timeline) => inspect(workspace, timeline, worktree), {
    project: other?.project,
    isDryRun: !hasStore,
  });
  const { timeline, result } = opened;
  const { writeError } = timeline;
  if (writeError && (writeError === NEWER_FORMAT || timeline.getLastEntryId() === 0)) {
    throw new CommandError(`The history cannot be read: ${describeWriteError(workspace.env, writeError)}.`);
  }
  using reader = new ContentReader(workspace, timeline);
  const history = new History(timeline);
  const agent = findAgent(workspace, history);
  return callback({
    workspace,
    callerWorkspace,
    timeline,
    history,
    reader,
    worktree,
    launcher,
    isForced,
    canWriteObjects,
    ...result,
    ...agent,
  });
}

/** Returns the id by which the item is known in this worktree. */
export function getDisplayId({ worktree }: RestoreContext, { id, call }: HistoryItem): number {
  const legacyId = call?.start.legacyId;
  return legacyId?.worktree === worktree ? legacyId.id : id;
}

export function findItemByDisplayId(context: RestoreContext, id: number): HistoryItem | undefined {
  const { history } = context;
  return history.items.findLast((item) => item.id !== id && getDisplayId(context, item) === id) ?? history.findItem(id);
}

/** Returns the calls that a command without an id may mean: an agent's own, or those of the sessions that worked here. */
export function listDefaultItems({ workspace, history, worktree, agentSession }: RestoreContext): HistoryItem[] {
  const items = history.items.filter(({ call }) => call);
  if (agentSession) return items.filter(({ entry }) => entry.session === agentSession);
  const rootsByDirectory = new Map<string, string | undefined>();
  const ranHere = ({ call }: HistoryItem) => {
    const root = rootsByDirectory.getOrInsertComputed(call?.start.cwd ?? worktree, (cwd) =>
      workspace.findWorkTreeRoot(cwd),
    );
    return root === undefined || root === worktree;
  };
  const sessions = new Set(
    items.filter((item) => !item.call?.start.restore && ranHere(item)).map(({ entry }) => entry.session),
  );
  return sessions.size === 0 ? items : items.filter(({ entry }) => sessions.has(entry.session));
}
