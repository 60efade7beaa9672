// Runs a database's tools: within a time, with a bare environment, and with every failure as a DatabaseError.

import type { Env } from '../../util/env.ts';
import { LIMITS } from '../../util/limits.ts';
import { getMonotonicTimeMs } from '../../util/system.ts';
import { splitLines, splitWords, truncateText } from '../../util/text.ts';
import type { Connection, ToolOptions } from './engine.ts';
import { DatabaseError } from './engine.ts';

/** Any other variable, such as PGHOSTADDR, could lead a tool to another server. */
const INHERITED_VARIABLES = splitWords(
  'PATH HOME USER APPDATA SystemRoot PGPASSFILE DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG',
);

const CONNECTION_FAILURE_PATTERN =
  /Connection refused|(failed|server): No such file|Can't connect to|system is (starting|shutting)/;
const ERROR_PREFIX_PATTERN = /^.*(ERROR|FATAL): +|^[\w-]+: (error: )?/;
const VERSION_MISMATCH_PATTERN = /server version mismatch/;

/** What `docker exec` ends with where the container lacks the program. */
const COMMAND_NOT_FOUND_STATUSES = [126, 127];

/** A dump that has come this far when the time is up was not waiting for anything. */
const BUSY_BYTES = 10 * 2 ** 20;

function parseToolError(tool: string, stderr: string): DatabaseError {
  const errorLines = splitLines(stderr).filter((line) => !/warning/i.test(line));
  // MariaDB's client prints the statement before its error.
  const message = errorLines.find((line) => line.startsWith('ERROR')) ?? errorLines[0];
  if (!message || CONNECTION_FAILURE_PATTERN.test(message))
    return new DatabaseError('down', 'its server does not answer');
  if (VERSION_MISMATCH_PATTERN.test(stderr)) return new DatabaseError('tool', `${tool} is older than the server`);
  return new DatabaseError('refused', `${tool} said: ${truncateText(message.replace(ERROR_PREFIX_PATTERN, ''), 200)}`);
}

/** `deadline` is on the monotonic clock. With a container's id, the tools are those inside it. */
export function createToolRunner(parentEnv: Env, deadline: number, container?: string): Connection['run'] {
  const spawn = (tool: string, args: readonly string[], { env = {}, input, timeoutMs = Infinity }: ToolOptions) => {
    const variables = Object.entries({ ...env, LC_ALL: 'C' }).filter(([, value]) => value);
    // Docker takes a variable that is only named from its own environment.
    const names = variables.flatMap(([name]) => ['--env', name]);
    const [program = '', ...rest] = container
      ? ['docker', 'exec', '--interactive', ...names, container, tool, ...args]
      : [tool, ...args];
    return process.getBuiltinModule('node:child_process').spawnSync(program, rest, {
      env: Object.fromEntries([...INHERITED_VARIABLES.map((name) => [name, parentEnv[name]]), ...variables]),
      cwd: '/',
      input,
      timeout: Math.max(Math.ceil(Math.min(timeoutMs, deadline - getMonotonicTimeMs())), 1),
      killSignal: 'SIGKILL',
      maxBuffer: LIMITS.dumpBytes,
    });
  };

  return (tools, args, options = {}) => {
    for (const tool of tools) {
      const { error, status, signal, stdout, stderr } = spawn(tool, args, options);
      const code = (error as NodeJS.ErrnoException | undefined)?.code;
      if (code === 'ENOENT' || (container && COMMAND_NOT_FOUND_STATUSES.includes(status ?? 0))) continue;
      const hasTimedOut = code === 'ETIMEDOUT';
      if (code === 'ENOBUFS' || (hasTimedOut && stdout.length > BUSY_BYTES)) {
        throw new DatabaseError('large', 'it is too large to dump');
      }
      if (hasTimedOut) throw new DatabaseError('late', `${tool} did not finish in time`);
      if (status === null) throw new DatabaseError('refused', `${tool} ended with ${signal ?? code}`);
      const message = stderr.toString();
      if (status !== 0 && !options.isTolerable?.(message)) throw parseToolError(tool, message);
      return { stdout, stderr: message };
    }
    throw new DatabaseError('tool', `${tools[0]} is not installed`);
  };
}
