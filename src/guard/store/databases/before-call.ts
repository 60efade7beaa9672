// Which databases a call's start saves. The dumps are taken before the store is locked.

import { flattenDatabase } from '../../database-config/connection.ts';
import { isDisposableDatabase } from '../../impact/database.ts';
import { findWorkingDatabases, resolveDatabaseAddress } from '../../impact/database-address.ts';
import type { Analysis } from '../../model/analysis.ts';
import type { Call } from '../../model/call.ts';
import type { DatabaseAddress } from '../../model/database-address.ts';
import { isSameAddress } from '../../model/database-address.ts';
import type { Invocation } from '../../model/invocation.ts';
import { LIMITS } from '../../util/limits.ts';
import { containsPath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { getMonotonicTimeMs } from '../../util/system.ts';
import { splitWords } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { listUnknownPrograms } from '../recording/intent.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { LoadDumper, TakenDump } from './dump.ts';
import { findKnownDatabase } from './dump.ts';
import type { DumpFailure, Watch } from './format.ts';
import { findSupabaseAddress, LOCAL_SUPABASE_HOST } from './supabase.ts';

export interface DumpRequest {
  address: DatabaseAddress;
  /** The call is seen to write to it. */
  isWritten: boolean;
  /** Missing where the dump before an earlier program of the turn serves. */
  taken?: TakenDump;
}

/** Where a client reports no prompts, a turn would never end. */
const MAX_WATCH_MS = 30 * 60_000;

/** A database that is too large would cost each turn the whole time for a dump. */
const RETRY_LARGE_MS = 60 * 60_000;

/** Bounds the config files that are read for one call. */
const MAX_DIRECTORIES = 8;

/** The programs that start a server, and their subcommands for it. */
const SERVER_MANAGERS = splitWords(`docker docker-compose podman podman-compose sail supabase brew systemctl service
  pg_ctl pg_ctlcluster mysql.server`);
const START_SUBCOMMANDS = ['up', 'start', 'restart', 'run'];

const STARTED_BY_CALL: DumpFailure = { kind: 'starting', reason: 'its server is down until this call starts it' };

const startsServer = ({ writers }: Analysis): boolean =>
  writers.some(
    ({ program, args }) => SERVER_MANAGERS.includes(program) && args.some((arg) => START_SUBCOMMANDS.includes(arg)),
  );

const deduplicateAddresses = (addresses: readonly DatabaseAddress[]): DatabaseAddress[] =>
  addresses.filter((address, index) => addresses.findIndex((other) => isSameAddress(other, address)) === index);

/** Returns the servers that the project's env files or framework name, as seen from the directory `cwd`. */
const listConfiguredAddresses = (invocation: Invocation, cwd?: string): DatabaseAddress[] =>
  findWorkingDatabases(invocation, cwd).flatMap(
    ({ database, invocation: client }) => resolveDatabaseAddress(database, client) ?? [],
  );

/** Returns the servers that are configured where the call starts, and where each of its unknown programs runs. */
function listWorkingAddresses(analysis: Analysis): DatabaseAddress[] {
  const programs = listUnknownPrograms(analysis);
  const [firstProgram] = programs;
  if (!firstProgram) return [];
  const { cwd, project } = firstProgram.workspace;
  const programDirectories = programs
    .filter((program) => !program.host && isKnown(program.cwd) && containsPath(project, program.cwd))
    .map((program) => program.cwd);
  const directories = [...new Set([cwd, ...programDirectories])].slice(0, MAX_DIRECTORIES);
  return deduplicateAddresses(directories.flatMap((directory) => listConfiguredAddresses(firstProgram, directory)));
}

function listWrittenAddresses(call: Call, analysis: Analysis): DatabaseAddress[] {
  const usesMcp = call.actions.some(({ kind }) => kind === 'mcp');
  const effectAddresses = analysis.effects.flatMap(({ effect, invocation }) => {
    const isOtherLanguage = effect.kind === 'query' && effect.language !== 'sql';
    if (!('database' in effect) || isOtherLanguage) return [];
    const durableDatabases = flattenDatabase(effect.database).filter(
      (database) => !isDisposableDatabase(database, invocation),
    );
    return durableDatabases.flatMap((database) => {
      if (database.host === LOCAL_SUPABASE_HOST) return findSupabaseAddress(invocation) ?? [];
      // An MCP tool's connection is unknown, and its arguments give at most a name.
      if (usesMcp && !database.engine)
        return listConfiguredAddresses(invocation).filter(({ name }) => name === (database.name ?? name));
      // What is written in a container, or cannot be made out, is most likely the working database.
      const isUnclear = invocation.host ? invocation.host.isLocal : !database.name && !database.file;
      return resolveDatabaseAddress(database, invocation) ?? (isUnclear ? listWorkingAddresses(analysis) : []);
    });
  });
  return deduplicateAddresses([...analysis.violations.flatMap(({ server }) => server ?? []), ...effectAddresses]);
}

/** Whether an unknown program has begun a watch in this call's turn. */
function coversCall(watch: Watch | undefined, call: Call, timeline: Timeline): boolean {
  if (!watch || watch.endsWithCall || watch.conversation !== call.session) return false;
  const isSameTurn =
    watch.prompt === call.prompt && watch.turn?.time === timeline.findLatestEntry('prompt', call.session)?.time;
  return isSameTurn && Date.now() - watch.before.time < MAX_WATCH_MS;
}

function createDumpRequests(
  workspace: Workspace,
  timeline: Timeline,
  call: Call,
  analysis: Analysis,
  load: LoadDumper,
): DumpRequest[] {
  if (!workspace.config.checkpoints.databases) return [];
  const written = listWrittenAddresses(call, analysis);
  const runsHaltline = analysis.writers.some(({ program }) => program === 'haltline');
  const addresses = deduplicateAddresses([...written, ...(runsHaltline ? [] : listWorkingAddresses(analysis))]);
  if (addresses.length === 0) return [];

  const deadline = getMonotonicTimeMs() + LIMITS.dumpMs;
  return addresses.map((address) => {
    const isWritten = written.includes(address);
    const { watch, last } = findKnownDatabase(timeline, address) ?? {};
    // A server that was down may have been started since.
    if (!isWritten && coversCall(watch, call, timeline) && last?.trouble?.kind !== 'down')
      return { address, isWritten };
    const isAtRisk = analysis.violations.some(({ server }) => server && isSameAddress(server, address));
    if (last?.trouble?.kind === 'large' && Date.now() - last.time < RETRY_LARGE_MS && !isAtRisk) {
      return { address, isWritten, taken: { address, dump: last } };
    }
    const options = { command: call.subject, checksRestore: isAtRisk };
    const taken = load().takeDump(workspace, timeline, address, deadline, options);
    const isStartedByCall = isWritten && taken.dump.trouble?.kind === 'down' && startsServer(analysis);
    return { address, isWritten, taken: isStartedByCall ? { ...taken, failure: STARTED_BY_CALL } : taken };
  });
}

const requestCache = new WeakMap<Analysis, DumpRequest[]>();

/** A call that is put to the person may be saved a second time, but there is time for only one dump. */
export function takeDumpsBeforeCall(
  workspace: Workspace,
  timeline: Timeline,
  call: Call,
  analysis: Analysis,
  load: LoadDumper,
): DumpRequest[] {
  const requests = requestCache.get(analysis) ?? createDumpRequests(workspace, timeline, call, analysis, load);
  requestCache.set(analysis, requests);
  return requests;
}
