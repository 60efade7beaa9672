// Reports which project databases are checkpointed, and at what cost. Servers are only read, and no dump is kept.
import { statSync } from 'node:fs';
import type { DumpFailure, WorkingDatabase, Workspace } from '../guard/index.ts';
import { LIMITS, simulateDump, toNativePath } from '../guard/index.ts';
import { listProjectDatabases } from '../install/databases.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';
import type { DatabaseReport } from './undo.ts';
import { formatByteSize } from './undo.ts';

const { pass, warn, skip } = createCheckFactories('undo');

const CHECK_ID = 'database';

/** A stopped or remote server needs no fix. */
const FIXES_BY_ERROR_KIND: Partial<Record<DumpFailure['kind'], string>> = {
  tool: "Put ps on the PATH, and the server's own client and dump tool, in its version or a later one.",
  refused: "Check that the user and password in the project's env file may read the whole database.",
  late: 'End whatever holds a lock on it or keeps it busy, and try again.',
  large: 'Keep a backup of your own.',
  store: 'Free some space, or set XDG_STATE_HOME to another directory.',
};

type DryRunResult = { bytes: number; milliseconds?: number } | { failure: DumpFailure };

const createFailedResult = (kind: DumpFailure['kind'], reason: string): DryRunResult => ({ failure: { kind, reason } });

function simulateBackup(workspace: Workspace, { address, file, remoteHost }: WorkingDatabase): DryRunResult {
  if (file) {
    const bytes = statSync(toNativePath(file)).size;
    return bytes > LIMITS.storedFileBytes ? createFailedResult('large', 'it is larger than 100 MB') : { bytes };
  }
  if (!workspace.config.checkpoints.databases) return createFailedResult('elsewhere', 'checkpoints.databases is off');
  if (address) return simulateDump(workspace, address);
  if (remoteHost) return createFailedResult('elsewhere', `its host, ${remoteHost}, is not this machine`);
  return createFailedResult('elsewhere', 'it is not known to be PostgreSQL, MySQL or MariaDB on a known port');
}

function createDatabaseCheck({ name, bytes = 0, milliseconds, reason }: DatabaseReport, fix?: string): Check {
  if (fix) return warn(CHECK_ID, `The database ${name} is not saved, since ${reason}.`, fix);
  if (reason) return skip(CHECK_ID, `the database ${name}, which is not saved, since ${reason}`);
  if (milliseconds === undefined)
    return pass(CHECK_ID, `The database ${name} is saved as a file (${formatByteSize(bytes)})`);
  return pass(CHECK_ID, `The database ${name} is saved: a dump takes ${milliseconds} ms and ${formatByteSize(bytes)}`);
}

export function checkDatabases(workspace: Workspace): { checks: Check[]; databases: DatabaseReport[] } {
  const projectDatabases = listProjectDatabases(workspace);
  const checks: Check[] = [];
  const databases: DatabaseReport[] = [];
  for (const database of projectDatabases) {
    const result = simulateBackup(workspace, database);
    const error = 'failure' in result ? result.failure : undefined;
    const report = { name: database.name, saved: !error, ...(error ? { reason: error.reason } : result) };
    databases.push(report);
    checks.push(createDatabaseCheck(report, error && FIXES_BY_ERROR_KIND[error.kind]));
  }
  const hasDriver = workspace.profile.databases.some((engine) => engine === 'postgres' || engine === 'mysql');
  if (hasDriver && projectDatabases.length === 0) {
    checks.push(skip(CHECK_ID, 'a database, since no env file or config names one that is to be kept'));
  }
  return { checks: checks.map(markPersonal), databases };
}
