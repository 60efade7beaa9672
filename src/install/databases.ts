import type { Call, WorkingDatabase, Workspace } from '../guard/index.ts';
import { describeWorkingDatabases, evaluateCall, PARTS } from '../guard/index.ts';

const UNKNOWN_PROGRAM = 'any-program';

/** Returns the databases that the guard assumes an unknown program uses. Connects to no server. */
export function listProjectDatabases({ installation, env, project }: Workspace): WorkingDatabase[] {
  const call: Call = {
    agent: '',
    tool: '',
    subject: UNKNOWN_PROGRAM,
    actions: [{ kind: 'shell', text: UNKNOWN_PROGRAM }],
    cwd: project,
    startDirectory: project,
    canAsk: false,
  };
  const [invocation] =
    installation.scope === 'project' ? evaluateCall(call, { install: installation, env, parts: PARTS }).writers : [];
  return invocation ? describeWorkingDatabases(invocation) : [];
}

/** Returns the project databases that the config includes in checkpoints. */
export function listCheckpointedDatabases(workspace: Workspace): WorkingDatabase[] {
  const { enabled, databases: shouldDumpServers } = workspace.config.checkpoints;
  return enabled
    ? listProjectDatabases(workspace).filter(({ address, file }) => file || (address && shouldDumpServers))
    : [];
}
