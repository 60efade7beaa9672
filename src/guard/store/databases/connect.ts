// The only way to a server, and so the only place that decides whether it is on this machine.
// A port on localhost, a socket and a container can each be a proxy to production.

import type { DatabaseAddress } from '../../model/database-address.ts';
import { ignoreErrors } from '../../util/system.ts';
import { splitLines } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Connection, Engine, LocalProcess, Server } from './engine.ts';
import { DatabaseError, isDatabaseError, RESPONSE_TIMEOUT_MS } from './engine.ts';
import { findLogin } from './login.ts';
import { mysql } from './mysql.ts';
import { postgres } from './postgres.ts';
import { createToolRunner } from './tools.ts';

export const ENGINES: Record<DatabaseAddress['engine'], Engine> = { postgres, mysql };

/** What a program prints, or nothing where it is missing or fails. */
const readOutputLines = (run: Connection['run'], program: string, ...args: string[]): string[] =>
  splitLines(
    ignoreErrors(isDatabaseError, () => run([program], args, { timeoutMs: RESPONSE_TIMEOUT_MS }).stdout.toString()) ??
      '',
  );

/** The id, the age as `[[days-]hours:]minutes:seconds`, and the name. */
const PROCESS_PATTERN = /^\s*(\d+)\s+(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)\s+(.*?)\s*$/;

function listServerProcesses(engine: Engine, run: Connection['run']): LocalProcess[] {
  const rows = readOutputLines(run, 'ps', '-A', '-o', 'pid=', '-o', 'etime=', '-o', 'comm=');
  // As on Windows and in a slim image. That must not pass for a server that is down.
  if (rows.length === 0) throw new DatabaseError('tool', 'no ps is there to show that its server is on this machine');
  return rows.flatMap((row) => {
    const [, pid, days = 0, hours = 0, minutes, seconds, name = ''] = PROCESS_PATTERN.exec(row) ?? [];
    const age = ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
    return engine.processes.test(name) ? [{ pid: Number(pid), seconds: age }] : [];
  });
}

/** The outer and the inner port in `0.0.0.0:5433->5432/tcp`. */
const PUBLISHED_PORT_PATTERN = /(?:0\.0\.0\.0|127\.0\.0\.1|\[::1?\]|::1?):(\d+)->(\d+)\/tcp/g;
const LOCAL_DAEMON_PATTERN = /^(unix|npipe):\/\//;
const REGISTRY_AND_TAG_PATTERN = /^.*\/|[:@][^/]*$/g;

/** The container of the engine's image that publishes a port of this machine. */
function findContainer(workspace: Workspace, engine: Engine, port: string, run: Connection['run']) {
  const [daemon = ''] = readOutputLines(run, 'docker', 'context', 'inspect', '--format', '{{.Endpoints.docker.Host}}');
  if (![daemon, workspace.env.DOCKER_HOST || daemon].every((host) => LOCAL_DAEMON_PATTERN.test(host))) return undefined;
  for (const row of readOutputLines(run, 'docker', 'ps', '--format', '{{.ID}} {{.Image}} {{.Ports}}')) {
    const [id = '', image = ''] = row.split(' ');
    const innerPort = [...row.matchAll(PUBLISHED_PORT_PATTERN)].find(([, hostPort]) => hostPort === port)?.[2];
    if (innerPort && engine.images.test(image.replace(REGISTRY_AND_TAG_PATTERN, ''))) return { id, innerPort };
  }
  return undefined;
}

function logIn(workspace: Workspace, address: DatabaseAddress, deadline: number, command: string): Server {
  const engine = ENGINES[address.engine];
  const run = createToolRunner(workspace.env, deadline);
  const { user, password } = findLogin(workspace, engine, address, command);
  const isOverNetwork = address.host !== '' && !address.host.startsWith('/');

  const inspectDirectly = () => engine.inspectServer({ address: { ...address, user }, password, run });
  const connectToProcess = (): Server => {
    const processes = listServerProcesses(engine, run);
    // Nothing that answers could be shown to be here, so nothing is asked.
    if (processes.length === 0) throw new DatabaseError('down', `no ${engine.title} server runs on this machine`);
    const server = inspectDirectly();
    if (!server.matchesProcess(processes) || (isOverNetwork && server.port !== address.port)) {
      throw new DatabaseError('elsewhere', 'its server is not shown to be on this machine');
    }
    server.checkTool?.();
    return server;
  };

  try {
    return connectToProcess();
  } catch (error) {
    const container = isOverNetwork ? findContainer(workspace, engine, address.port, run) : undefined;
    if (!container) throw error;
    const containerAddress = { ...address, user, host: '127.0.0.1', port: container.innerPort };
    const server = engine.inspectServer({
      address: containerAddress,
      password,
      run: createToolRunner(workspace.env, deadline, container.id),
    });
    // A native server or a tunnel can take the traffic of a port that the container publishes too.
    const serverAtPort = ignoreErrors(isDatabaseError, inspectDirectly);
    if (serverAtPort && serverAtPort.instanceId !== server.instanceId) {
      throw new DatabaseError('elsewhere', `port ${address.port} leads to a server other than its container's`);
    }
    return server;
  }
}

/** Throws a DatabaseError unless the server is shown to be on this machine. `deadline` holds for all its later work. */
export function connectToLocalServer(
  workspace: Workspace,
  address: DatabaseAddress,
  deadline: number,
  command = '',
): Server {
  try {
    return logIn(workspace, address, deadline, command);
  } catch (error) {
    // A password that only a call had is gone with that call. The project's own login may do.
    if (command || !address.user) throw error;
    return logIn(workspace, { ...address, user: undefined }, deadline, command);
  }
}
