// Runs the command-line tools of MySQL and MariaDB.

import { splitLines } from '../../util/text.ts';
import type { Connection, ToolOptions } from './engine.ts';

export const CLIENTS = ['mysql', 'mariadb'];

export const quoteIdentifier = (name: string): string => `\`${name.replaceAll('`', '``')}\``;
export const quoteString = (text: string): string => `_utf8mb4 x'${Buffer.from(text).toString('hex')}'`;

export function runTool(
  connection: Connection,
  tools: readonly string[],
  args: readonly string[],
  options?: ToolOptions,
) {
  const { address, password } = connection;
  const { host, port, user } = address;
  const overNetwork = ['--protocol=tcp', `--host=${host}`, `--port=${port}`];
  const overSocket = ['--protocol=socket', '--host=localhost', `--socket=${host}`];
  const login = [
    // A password in an option file would outrank the variable.
    ...(password && host ? ['--no-defaults'] : []),
    ...(host ? (host.startsWith('/') ? overSocket : overNetwork) : []),
    ...(user ? [`--user=${user}`] : []),
    '--default-character-set=utf8mb4',
    '--max-allowed-packet=1G',
  ];
  return connection.run(tools, [...login, ...args], { ...options, env: { MYSQL_PWD: password } });
}

export const runQuery = (connection: Connection, input: string, timeoutMs?: number): string[] =>
  splitLines(runTool(connection, CLIENTS, ['--batch', '--skip-column-names'], { input, timeoutMs }).stdout.toString());
