// Temporary database servers, each on a free loopback port and with its own data directory.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const TOOLS_DIRECTORY = fileURLToPath(new URL('../../tools', import.meta.url));

/** Contains characters that need escaping in a URL, in a shell and in SQL. */
export const PASSWORD = 'k7 q@Zx/9#w';

/** Spawn options for the server processes, which refuse to run as root. */
const SERVER_USER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

export async function findFreePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

export async function waitUntil(isReady) {
  for (let attemptCount = 0; !isReady(); attemptCount++) {
    if (attemptCount > 600) throw new Error(`Timed out waiting for ${isReady}`);
    await sleep(50);
  }
}

class DatabaseServer {
  async start(port) {
    this.directory = mkdtempSync(join(tmpdir(), 'haltline-db-'));
    chmodSync(this.directory, 0o777);
    this.port = port ?? (await findFreePort());
    this.env = { PATH: `${this.binDirectory}:/usr/bin:/bin`, HOME: this.directory };
    const options = { env: this.env, cwd: this.directory, stdio: 'ignore', ...SERVER_USER };
    const [[initProgram, ...initArgs], [program, ...args]] = this.getStartCommands();
    execFileSync(initProgram, initArgs, options);
    this.process = spawn(program, args, options);
    await waitUntil(() => this.trySql('SELECT 1').status === 0);
    this.runAdminSql(this.createUserSql);
    return this;
  }

  async stop() {
    if (this.process.kill(this.stopSignal)) await once(this.process, 'exit');
    rmSync(this.directory, { recursive: true, force: true });
  }

  trySql(sql, databaseName, isAppUser) {
    const [program, ...args] = this.getClientCommand(databaseName, isAppUser);
    return spawnSync(program, args, {
      env: this.getClientEnv(isAppUser),
      input: sql,
      encoding: 'utf8',
      maxBuffer: 1 << 28,
    });
  }

  getClientEnv(isAppUser) {
    return isAppUser ? { ...this.env, PGPASSWORD: PASSWORD, MYSQL_PWD: PASSWORD } : this.env;
  }

  runAdminSql(sql, databaseName, isAppUser = false) {
    const { status, stdout, stderr } = this.trySql(sql, databaseName, isAppUser);
    if (status !== 0) throw new Error(stderr);
    return stdout.trim();
  }

  /** Runs `sql` as the application user, which has privileges only on its own database. */
  runSql(databaseName, sql) {
    return this.runAdminSql(sql, databaseName, true);
  }

  /** Opens a connection, runs `sql` and keeps the connection open. Returns a function that closes it. */
  async openConnection(databaseName, sql) {
    const [program, ...args] = this.getClientCommand(databaseName, true);
    const client = spawn(program, args, { env: this.getClientEnv(true) });
    client.stdin.write(`${sql}; SELECT 'connected';\n`);
    let output = '';
    while (!output.includes('connected')) output += await once(client.stdout, 'data');
    return () => {
      client.stdin.end();
      return once(client, 'exit');
    };
  }

  url(databaseName, { port = this.port, password = PASSWORD } = {}) {
    return `${this.scheme}://app:${encodeURIComponent(password)}@127.0.0.1:${port}/${encodeURIComponent(databaseName)}`;
  }
}

export class Postgres extends DatabaseServer {
  title = 'PostgreSQL';
  scheme = 'postgres';
  driver = 'pg';
  dumpProgram = 'pg_dump';
  stopSignal = 'SIGQUIT';
  binDirectory = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').at(-1), 'bin');
  createUserSql = `CREATE ROLE app LOGIN CREATEDB PASSWORD '${PASSWORD}'`;

  getStartCommands() {
    const settings = ['listen_addresses=127.0.0.1', 'fsync=off', 'log_statement=all', 'logging_collector=on'];
    return [
      ['initdb', '-D', 'data', '-U', 'admin', '-E', 'UTF8', '--auth-local=trust', '--auth-host=scram-sha-256', '-N'],
      [
        'postgres',
        '-D',
        'data',
        '-k',
        this.directory,
        '-p',
        `${this.port}`,
        ...settings.flatMap((setting) => ['-c', setting]),
      ],
    ];
  }

  getClientCommand(databaseName = 'postgres', isAppUser = false) {
    const loginArgs = isAppUser ? ['-h', '127.0.0.1', '-U', 'app'] : ['-h', this.directory, '-U', 'admin'];
    return ['psql', '-XAtq', '-v', 'ON_ERROR_STOP=1', ...loginArgs, '-p', `${this.port}`, '-d', databaseName];
  }

  getLockSql = (table) => `BEGIN; LOCK TABLE ${table}`;
  getReadOnlySql = (databaseName) => `ALTER DATABASE ${databaseName} SET default_transaction_read_only = on`;
  getReadWriteSql = (databaseName) => `ALTER DATABASE ${databaseName} RESET ALL`;
  quoteIdentifier = (databaseName) => `"${databaseName.replaceAll('"', '""')}"`;

  create(databaseName) {
    this.runAdminSql(`CREATE DATABASE ${this.quoteIdentifier(databaseName)} OWNER app`);
  }

  /** Returns the schema, rows, sequences, views and triggers, as dumped by pg_dump. */
  dumpContents(databaseName) {
    const loginArgs = ['-h', this.directory, '-p', `${this.port}`, '-U', 'admin'];
    const dump = execFileSync('pg_dump', [...loginArgs, '--inserts', '--', databaseName], {
      env: this.env,
      encoding: 'utf8',
    });
    return dump.replace(/^\\(un)?restrict .*/gm, '');
  }
}

class MySqlCompatibleServer extends DatabaseServer {
  scheme = 'mysql';
  driver = 'mysql2';
  stopSignal = 'SIGKILL';
  createUserSql = `CREATE USER app@'127.0.0.1' IDENTIFIED BY '${PASSWORD}'`;

  get serverOptions() {
    const pathOptions = [
      `--datadir=${this.directory}/data`,
      `--socket=${this.directory}/socket`,
      `--pid-file=${this.directory}/pid`,
    ];
    const performanceOptions = ['--innodb-flush-log-at-trx-commit=0', '--skip-name-resolve', '--skip-log-bin'];
    return ['--no-defaults', ...pathOptions, '--bind-address=127.0.0.1', `--port=${this.port}`, ...performanceOptions];
  }

  getLoginArgs(isAppUser) {
    const connectionArgs = isAppUser
      ? ['-h127.0.0.1', `-P${this.port}`, '-uapp']
      : [`--socket=${this.directory}/socket`, '-uroot'];
    return ['--no-defaults', ...connectionArgs, '--default-character-set=utf8mb4'];
  }

  getClientCommand(databaseName, isAppUser = false) {
    return [
      'mysql',
      ...this.getLoginArgs(isAppUser),
      '-NB',
      '--unbuffered',
      ...(databaseName ? [`--database=${databaseName}`] : []),
    ];
  }

  getLockSql = (table) => `LOCK TABLES ${table} WRITE`;
  getReadOnlySql = () => 'SET GLOBAL read_only = 1';
  getReadWriteSql = () => 'SET GLOBAL read_only = 0';
  quoteIdentifier = (databaseName) => `\`${databaseName.replaceAll('`', '``')}\``;

  create(databaseName) {
    this.runAdminSql(
      `CREATE DATABASE ${this.quoteIdentifier(databaseName)}; GRANT ALL ON ${this.quoteIdentifier(databaseName)}.* TO app@'127.0.0.1'`,
    );
  }

  dumpContents(databaseName) {
    const options = [
      '--skip-comments',
      '--routines',
      '--hex-blob',
      '--loose-set-gtid-purged=OFF',
      '--databases',
      '--',
      databaseName,
    ];
    const dump = execFileSync('mysqldump', [...this.getLoginArgs(), ...options], {
      env: this.env,
      encoding: 'utf8',
      stdio: 'pipe',
    });
    // MySQL prints the character set that a collation implies once the collation has been set explicitly.
    return dump.replaceAll('CHARACTER SET utf8mb4 COLLATE', 'COLLATE');
  }
}

export class MariaDb extends MySqlCompatibleServer {
  title = 'MariaDB';
  dumpProgram = 'mariadb-dump';
  binDirectory = '/usr/sbin';

  getStartCommands() {
    const initArgs = ['--no-defaults', `--datadir=${this.directory}/data`, '--auth-root-authentication-method=normal'];
    return [
      ['mariadb-install-db', ...initArgs, '--skip-test-db'],
      ['mariadbd', ...this.serverOptions],
    ];
  }
}

export class MySql extends MySqlCompatibleServer {
  title = 'MySQL';
  dumpProgram = 'mysqldump';
  binDirectory = join(TOOLS_DIRECTORY, 'mysql/bin');

  getStartCommands() {
    const settings = [...this.serverOptions, '--mysqlx=OFF', '--performance-schema=OFF'];
    return [
      ['mysqld', ...settings, '--initialize-insecure'],
      ['mysqld', ...settings],
    ];
  }
}
