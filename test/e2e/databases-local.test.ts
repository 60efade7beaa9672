// A database server counts as local only if its process or container is found on this machine. A tunnel has neither.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { DatabaseSession } from '../helpers/database-session.ts';
import { Fixture } from '../helpers/fixture.ts';
import { findFreePort, MariaDb, PASSWORD, Postgres } from '../helpers/servers.ts';
import { LAUNCHER_PATH } from '../helpers/session.ts';

const MIGRATE_COMMAND = 'npx knex migrate:latest';
const RESET_COMMAND = 'npx prisma migrate reset --force';
const RESETTABLE_CONFIG = { databases: { resettable: ['*'] } };
const NOT_LOCAL_MESSAGE = 'its server is not shown to be on this machine';

/** Spawn options for a user that is neither root nor the owner of the servers. Empty unless the test runs as root. */
const UNPRIVILEGED_USER = process.getuid() === 0 ? { uid: 1, gid: 1 } : {};

/**
 * Copies the home of `session` for UNPRIVILEGED_USER, and returns functions that run the installed guard as that user.
 */
function createUnprivilegedUser(session) {
  const home = mkdtempSync(join(tmpdir(), 'haltline-user-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  cpSync(session.fixture.home, home, { recursive: true });
  mkdirSync(join(home, 'bin'));
  copyFileSync(process.execPath, join(home, 'bin/node'));
  if (UNPRIVILEGED_USER.uid) execFileSync('chown', ['-R', `${UNPRIVILEGED_USER.uid}:${UNPRIVILEGED_USER.gid}`, home]);
  const fixture = new Fixture(home);
  Object.assign(fixture.env, {
    PATH: `${home}/bin:${session.server.binDirectory}:/usr/bin:/bin`,
    TMPDIR: join(home, '.tmp'),
  });
  expect(fixture.run('id', ['-u'], UNPRIVILEGED_USER).stdout.trim()).not.toBe('0');
  return {
    proposeCall: (command) => fixture.runHook(command, { ...UNPRIVILEGED_USER, event: { session_id: 'one' } }),
    undo: () => fixture.run('sh', [LAUNCHER_PATH, 'undo', `db:${session.name}`, '--yes'], UNPRIVILEGED_USER),
    replaceTool: (name, script) => writeFileSync(join(home, 'bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 }),
  };
}

/** A TCP proxy that appends every byte from the server to a log file. */
const PROXY_SCRIPT = `const net = require('node:net');
  const [listenPort, serverPort, logPath] = process.argv.slice(1);
  net.createServer((clientSocket) => {
    const serverSocket = net.connect(serverPort, '127.0.0.1');
    serverSocket.on('data', (bytes) => require('node:fs').appendFileSync(logPath, bytes));
    clientSocket.on('error', () => {}).pipe(serverSocket).on('error', () => {}).pipe(clientSocket);
  }).listen(listenPort, '127.0.0.1', () => console.log('ready'));`;

/** Forwards loopback `port` to `server`, as `ssh -L` does. Returns a function that reads the bytes the server sent. */
async function openTunnel(port, server) {
  const logPath = join(server.directory, `tunnel-${port}`);
  writeFileSync(logPath, '');
  const proxyProcess = spawn(process.execPath, ['-e', PROXY_SCRIPT, `${port}`, `${server.port}`, logPath], { env: {} });
  onTestFinished(() => proxyProcess.kill());
  await once(proxyProcess.stdout, 'data');
  return () => readFileSync(logPath, 'latin1');
}

/**
 * Returns a fake `docker` script that accepts only documented options. Like Docker, it passes only the `--env`
 * variables.
 */
const createFakeDockerScript = ({
  daemon = 'unix:///fake-docker.sock',
  image,
  ports,
  logPath,
}) => `echo "$*" >> ${logPath}
case "$*" in
  'context inspect --format {{.Endpoints.docker.Host}}') echo ${daemon} ;;
  'ps --format {{.ID}} {{.Image}} {{.Ports}}') echo 'aa11 redis:7 6379/tcp'; echo 'bb22 ${image} ${ports}' ;;
  'exec --interactive '*)
    shift 2
    forwarded=' PATH '
    while [ "$1" = --env ]; do forwarded="$forwarded$2 "; shift 2; done
    [ "$1" = bb22 ] || exit 125
    shift
    for name in $(env | cut -d= -f1); do case "$forwarded" in *" $name "*) ;; *) unset "$name" ;; esac; done
    exec "$@" ;;
  *) exit 125 ;;
esac`;

describe.each([
  [new Postgres(), { image: 'postgis/postgis:17-3.5', process: 'postgres' }],
  [new MariaDb(), { image: 'docker.io/library/mariadb:11', process: 'mariadbd' }],
])('$0.title', (server, engineNames) => {
  beforeAll(() => server.start());
  afterAll(() => server.stop());

  test('a non-root user can save and restore a local database, but not one behind a tunnel on the same port', async () => {
    const localServer = await new server.constructor().start();
    onTestFinished(() => localServer.stop());
    const session = new DatabaseSession(localServer, { name: 'twin', config: RESETTABLE_CONFIG });
    const user = createUnprivilegedUser(session);
    const contentsBefore = session.dumpContents();
    expect(user.proposeCall(RESET_COMMAND).stdout).toContain('haltline saved');
    session.runSql('DROP TABLE orders');
    expect(user.undo().stdout).toContain('Restored.');
    expect(session.dumpContents()).toBe(contentsBefore);

    user.proposeCall(MIGRATE_COMMAND);
    session.runSql('DROP TABLE users');
    user.proposeCall(MIGRATE_COMMAND);
    await localServer.stop();
    const productionSession = new DatabaseSession(server, { name: 'twin' });
    productionSession.runSql("UPDATE users SET name = 'a real customer'");
    const productionContents = productionSession.dumpContents();
    const readTunnelLog = await openTunnel(localServer.port, server);
    expect(user.undo()).toMatchObject({ status: 1, stdout: expect.stringContaining(NOT_LOCAL_MESSAGE) });
    expect(user.proposeCall(MIGRATE_COMMAND)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(NOT_LOCAL_MESSAGE),
    });
    expect(user.proposeCall(RESET_COMMAND)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(NOT_LOCAL_MESSAGE),
    });
    expect(productionSession.dumpContents()).toBe(productionContents);
    // The log contains the reply to the identity query in plain text, so it would also contain any dumped row.
    expect(readTunnelLog()).toContain(`${server.port}`);
    expect(readTunnelLog()).not.toContain('a real customer');
  });

  test("does not dump a server that reports the URL's port but has no local process", () => {
    const user = createUnprivilegedUser(new DatabaseSession(server, { config: RESETTABLE_CONFIG }));
    user.replaceTool('ps', `echo '  1 3-04:05:06 ${engineNames.process}'`);
    expect(user.proposeCall(RESET_COMMAND)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(NOT_LOCAL_MESSAGE),
    });
  });

  /** Creates a project whose server process is hidden from `ps`, and whose URL has a port that nothing listens on. */
  async function createContainerSession(dockerOverrides = {}, name = `contained${Object.keys(dockerOverrides)}`) {
    const port = await findFreePort();
    const session = new DatabaseSession(server, { name, url: server.url(name, { port }), config: RESETTABLE_CONFIG });
    const logPath = session.fixture.path('../docker');
    const ports = `0.0.0.0:${port}->${server.port}/tcp, [::]:${port}->${server.port}/tcp`;
    session.replaceTool('ps', 'echo 1 00:01 init');
    session.replaceTool(
      'docker',
      createFakeDockerScript({ image: engineNames.image, ports, logPath, ...dockerOverrides }),
    );
    return { session, port, readDockerLog: () => readFileSync(logPath, 'utf8') };
  }

  test("saves and restores a containerized database with the container's own tools", async () => {
    const { session, readDockerLog } = await createContainerSession();
    const contentsBefore = session.dumpContents();
    expect(session.runMigration('DELETE FROM orders').endResponse.agentMessage).toContain('40 of 40 rows of orders');
    expect(session.runCommand('undo', '--yes').output).toContain('Restored.');
    expect(session.dumpContents()).toBe(contentsBefore);
    expect(readDockerLog()).toContain(`bb22 ${server.dumpProgram}`);
    expect(readDockerLog()).not.toContain(PASSWORD);
  });

  test('saves a container only if its published port leads to the same server', async () => {
    const otherServer = await new server.constructor().start();
    onTestFinished(() => otherServer.stop());
    const proposeReset = async (name, serverAtPort) => {
      const { session, port } = await createContainerSession({}, name);
      otherServer.create(name);
      await openTunnel(port, serverAtPort);
      return session.proposeCall(RESET_COMMAND);
    };
    expect((await proposeReset('published', server)).agentMessage).toContain('haltline saved');
    expect((await proposeReset('shadowed', otherServer)).stderr).toContain('leads to a server other than');
  });

  test('does not restore a dump into another server on the same port, and show prints it', async () => {
    const firstServer = await new server.constructor().start();
    const session = new DatabaseSession(firstServer);
    session.runMigration('DELETE FROM orders');
    await firstServer.stop();
    const secondServer = await new server.constructor().start(firstServer.port);
    onTestFinished(() => secondServer.stop());
    const otherSession = new DatabaseSession(secondServer, { name: session.name });
    otherSession.runSql('DELETE FROM orders WHERE id > 3');
    const otherContents = otherSession.dumpContents();
    const operands = [session.getHistory().calls[0].id, `db:${session.name}`];
    expect(session.runCommand('undo', ...operands, '--yes')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('from another server'),
    });
    expect(otherSession.dumpContents()).toBe(otherContents);
    expect(session.runCommand('show', ...operands).stdout).toContain('u20@example.com');
  });

  test.each([{ image: 'alpine/socat' }, { daemon: 'ssh://build.invalid' }, { ports: '0.0.0.0:1->2/tcp' }])(
    'runs no command in a container with %j',
    async (dockerOverrides) => {
      const { session, readDockerLog } = await createContainerSession(dockerOverrides);
      expect(session.proposeCall(RESET_COMMAND).stderr).toContain('could not be saved');
      expect(readDockerLog()).not.toContain('exec');
    },
  );
});
