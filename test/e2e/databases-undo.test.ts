// Data loss detection and undo against a real server of each database engine.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { verifyUndo } from '../../src/verify/runtime-checks.ts';
import { DatabaseSession, INSERT_ROWS_SQL } from '../helpers/database-session.ts';
import { injectFsError, overrideLimits } from '../helpers/faults.ts';
import { createBinDirectory } from '../helpers/fixture.ts';
import { MariaDb, MySql, PASSWORD, Postgres, TOOLS_DIRECTORY } from '../helpers/servers.ts';
import { LAUNCHER_PATH } from '../helpers/session.ts';
import { runPartialVerify } from '../helpers/verify.ts';

const createMigrationSource = (upSource) =>
  `exports.up = async (knex) => { ${upSource} };\nexports.down = async () => {};\n`;

const CREATE_TABLES_SOURCE = `await knex.schema.createTable('users', (t) => { t.increments(); t.string('name'); t.string('email'); });
  await knex.schema.createTable('orders', (t) => {
    t.increments(); t.integer('user_id').unsigned().references('users.id'); t.integer('total'); t.binary('scan');
  });
  await knex.raw('CREATE VIEW big_orders AS SELECT id, total FROM orders WHERE total > 30');`;

const TRIGGER_SQL = {
  postgres: `CREATE FUNCTION doubled() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.total := NEW.total * 2; RETURN NEW; END $$;
    CREATE TRIGGER doubling BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION doubled()`,
  mysql: 'CREATE TRIGGER doubling BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = NEW.total * 2',
};

/** Scripts that reproduce the output of outdated dump tools. */
const OUTDATED_TOOL_SCRIPTS = {
  postgres: 'echo "pg_dump: error: aborting because of server version mismatch" >&2; exit 1',
  mysql: 'echo "mysqldump  Ver 10.13 Distrib 5.7.44, for Linux (x86_64)"',
};

/** sed scripts that make the server raise a disk-full error when the rows of the last table are inserted. */
const DISK_FULL_SED_SCRIPTS = {
  postgres: "/^COPY public.users/i DO 'BEGIN RAISE disk_full USING MESSAGE = ''No space''; END';",
  mysql: "s/^INSERT INTO .users./SIGNAL SQLSTATE 'HY000' SET MESSAGE_TEXT = 'No space'; -- /",
};

function createKnexSession(server, options) {
  const knexfile = `process.env.DATABASE_URL ??= require('fs').readFileSync('.env', 'utf8').trim().slice(13);
    module.exports = { client: '${server.driver}', connection: process.env.DATABASE_URL };\n`;
  const session = new DatabaseSession(server, { isEmpty: true, files: { 'knexfile.js': knexfile }, ...options });
  const { fixture } = session;
  mkdirSync(fixture.path('node_modules'));
  symlinkSync(join(TOOLS_DIRECTORY, 'node_modules/knex'), fixture.path('node_modules/knex'));
  let migrationNumber = 0;
  session.runKnexMigration = (upSource) => {
    fixture.write({ [`migrations/${++migrationNumber}_step.js`]: createMigrationSource(upSource) });
    return session.run('npx knex migrate:latest', 'node node_modules/knex/bin/cli.js migrate:latest');
  };
  session.runKnexMigration(`${CREATE_TABLES_SOURCE} await knex.raw(${JSON.stringify(TRIGGER_SQL[server.scheme])});`);
  session.runSql(INSERT_ROWS_SQL);
  session.endTurn();
  return session;
}

describe.each([new Postgres(), new MariaDb(), new MySql()])('$title', (server) => {
  beforeAll(() => server.start());
  afterAll(() => server.stop());

  const formatClientCommand = (name, sql) =>
    server.scheme === 'postgres'
      ? `psql -h 127.0.0.1 -p${server.port} -U app ${name} -c '${sql}'`
      : `mysql -h 127.0.0.1 -P${server.port} -uapp ${name} -e '${sql}'`;

  test('reports the column and rows that a knex migration removes, and undo restores them', () => {
    const session = createKnexSession(server);
    const contentsBefore = session.dumpContents();
    expect(contentsBefore).toMatch(/doubling[\s\S]*big_orders|big_orders[\s\S]*doubling/);
    const { endResponse } =
      session.runKnexMigration(`await knex.schema.alterTable('users', (t) => t.dropColumn('email'));
      await knex('orders').where('id', '>', 5).del();
      await knex('users').insert({ name: 'new' });
      await knex.schema.createTable('extra', (t) => t.increments());`);
    expect(endResponse.agentMessage).toContain('35 of 40 rows of orders, the column users.email');
    expect(session.getHistory('--mine').calls[0].databases).toEqual([
      { name: session.name, lost: ['35 of 40 rows of orders', 'the column users.email'] },
    ]);
    expect(session.runCommand('diff').stdout).toMatch(/-table extra[\s\S]*\+column users.email/);
    expect(session.endTurn()).toContain('still lost');
    const contentsAfter = session.dumpContents();

    const undoResult = session.runSuggestedUndo(endResponse.userMessage, '--yes');
    expect(undoResult.output).toContain('Restored.');
    expect(session.dumpContents()).toBe(contentsBefore);
    expect(session.runSuggestedUndo(undoResult.stdout.replace('` takes this back.', ''), '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsAfter);
  });

  test('rewind restores a database that a script dropped', () => {
    const session = createKnexSession(server);
    const contentsBefore = session.dumpContents();
    session.run('node tidy.js', () => server.runAdminSql(`DROP DATABASE ${session.name}`));
    expect(session.endTurn()).toContain('the whole database');
    expect(session.runCommand('rewind', '--yes').output).toContain('Restored.');
    expect(session.dumpContents()).toBe(contentsBefore);
    session.runSql('INSERT INTO orders (user_id, total) VALUES (1, 50)');
    expect(session.runSql('SELECT id FROM big_orders WHERE total = 100')).toBe('41');
  });

  test('saves a database configured only in the knexfile before an opaque program runs', () => {
    const knexfile = `module.exports = { client: '${server.driver}', connection: {
      host: '127.0.0.1', port: ${server.port}, database: 'in_knexfile', user: 'app', password: '${PASSWORD}' } };`;
    const files = { 'knexfile.js': knexfile, 'package.json': { dependencies: { knex: '3' } } };
    const session = new DatabaseSession(server, { name: 'in_knexfile', url: '', files });
    const contentsBefore = session.dumpContents();
    session.runOpaqueProgram('DELETE FROM orders', 'npm test');
    expect(session.endTurn()).toContain('40 of 40 rows of orders');
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test('verify reports whether a read-only database can be saved', async () => {
    const session = new DatabaseSession(server);
    server.runAdminSql(server.getReadOnlySql(session.name), session.name);
    onTestFinished(() => server.runAdminSql(server.getReadWriteSql(session.name)));
    expect(() => session.runSql('DELETE FROM orders')).toThrow(/read.only/);
    const runDatabaseCheck = async () => {
      const { checks, checkpoints } = await runPartialVerify(session.fixture, { dynamicChecks: [verifyUndo] });
      return { check: checks.find(({ id }) => id === 'database'), ...checkpoints };
    };
    const { check, databases } = await runDatabaseCheck();
    expect(check.message).toMatch(/^The database shop\d+ is saved: a dump takes \d+ ms and \d+ KB$/);
    expect(databases).toEqual([
      { name: session.name, saved: true, bytes: expect.any(Number), milliseconds: expect.any(Number) },
    ]);
    expect(session.queryStore("SELECT * FROM states WHERE kind = 'database'")).toEqual([]);

    session.fixture.write({ '.env': `DATABASE_URL=${server.url(session.name, { password: 'wrong' })}\n` });
    expect((await runDatabaseCheck()).check).toMatchObject({
      status: 'warn',
      message: expect.stringMatching(/password|denied/),
    });
  });

  test("stops an agent's database undo, and saves the database before asking the user about a reset", () => {
    const session = new DatabaseSession(server);
    session.runMigration('DELETE FROM orders WHERE id > 30');
    expect(session.proposeCall(`sh ${LAUNCHER_PATH} undo --yes`).rule).toBe('undo/database');
    const contentsBefore = session.dumpContents();
    const proposeReset = () =>
      session.proposeCall('npx prisma migrate reset --force', { event: { permission_mode: 'default' } });
    expect(proposeReset().rule).toBe('prisma/reset');
    session.endTurn();
    const askResponse = proposeReset();
    expect(askResponse.output.hookSpecificOutput.permissionDecision).toBe('ask');
    session.runSql('DROP TABLE orders, users');
    askResponse.end();
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test('saves and recreates a resettable database whose name needs quoting', () => {
    const name = `-my "shop" \`x' é`;
    const session = new DatabaseSession(server, { name, config: { databases: { resettable: ['*shop*'] } } });
    const contentsBefore = session.dumpContents();
    const dropDatabase = () => server.runAdminSql(`DROP DATABASE ${server.quoteIdentifier(name)}`);
    const { agentMessage, userMessage, endResponse } = session.run('npx prisma migrate reset --force', dropDatabase);
    expect([agentMessage, userMessage]).toEqual([expect.stringContaining('haltline saved'), agentMessage]);
    expect(endResponse.agentMessage).toBeUndefined();
    expect(session.proposeCall('npx prisma migrate reset --force')).toMatchObject({
      status: 0,
      agentMessage: undefined,
    });
    expect(session.runSuggestedUndo(agentMessage.replace(/ --yes$/, ''), '--yes').output).toContain('Restored.');
    expect(session.dumpContents().replace(/-- Name.*/g, '')).toBe(contentsBefore.replace(/-- Name.*/g, ''));
  });

  test('does not report a statement with a WHERE clause, and repeated undos restore earlier states', () => {
    const session = new DatabaseSession(server);
    const states = [];
    for (const sql of ['UPDATE orders SET total = 0 WHERE total > 2', 'DELETE FROM users WHERE id = 3']) {
      states.push(session.dumpContents());
      expect(
        session.run(formatClientCommand(session.name, sql), () => session.runSql(sql)).endResponse.agentMessage,
      ).toBeUndefined();
    }
    for (const state of states.toReversed()) {
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect(session.dumpContents()).toBe(state);
    }
    expect(session.runCommand('undo', '--yes').output).toContain('nothing to bring back');
  });

  test('dumps once for all opaque programs of a turn, reports the loss at turn end, and rewind restores it', () => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    const logPath = session.fixture.path('../dumps');
    session.replaceTool(server.dumpProgram, `[ "$1" = --version ] || echo "$@" >> ${logPath}; exec $REAL "$@"`);
    session.runOpaqueProgram('', 'npm test');
    session.runOpaqueProgram('DROP TABLE orders');
    expect(readFileSync(logPath, 'utf8').trim().split('\n')).toHaveLength(1);
    session.runMigration('ALTER TABLE users ADD age int');
    expect(session.endTurn()).toContain(
      `\`npm test; node tidy.js\`: database ${session.name}: the table orders (40 rows)`,
    );
    expect(session.runCommand('rewind', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);

    const storeFileNames = readdirSync(session.storeDirectory).filter((name) => name.startsWith('timeline.sqlite'));
    expect(storeFileNames).not.toEqual([]);
    const storedTexts = [logPath, ...storeFileNames.map((name) => join(session.storeDirectory, name))].map((file) =>
      readFileSync(file, 'utf8'),
    );
    for (const secret of [PASSWORD, encodeURIComponent(PASSWORD), '://'])
      expect(storedTexts.join()).not.toContain(secret);
  });

  test('does not restore a database that was modified later, unless undo names it', () => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    session.runMigration('DELETE FROM orders');
    session.endTurn();
    session.runSql('INSERT INTO orders (total) VALUES (7)');
    const modifiedContents = session.dumpContents();
    for (const command of ['undo', 'rewind']) {
      expect(session.runCommand(command, '--yes')).toMatchObject({
        status: 1,
        stdout: expect.stringContaining('since'),
      });
    }
    expect(session.dumpContents()).toBe(modifiedContents);
    expect(session.runCommand('undo', `db:${session.name}`, '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test('reports a rejected password once and stops only a reset, and does not report an unreachable server', () => {
    const url = server.url('locked', { password: 'wrong' });
    const session = new DatabaseSession(server, {
      name: 'locked',
      url,
      config: { databases: { resettable: ['locked'] } },
    });
    expect(session.runMigration('SELECT 1').userMessage).toMatch(
      /no copy of the database locked, since .*(password|denied)/,
    );
    expect(session.runMigration('SELECT 1').userMessage).toBeUndefined();
    expect(session.proposeCall('npx prisma migrate reset').stderr).toMatch(/could not be saved: .*(password|denied)/);
    const missingSocketPath = `${server.directory}/no-such-socket`;
    session.fixture.write({ '.env': `DATABASE_URL=${server.scheme}:///locked?host=${missingSocketPath}\n` });
    expect(session.runMigration('SELECT 1')).toMatchObject({ agentMessage: undefined, userMessage: undefined });
    expect(session.proposeCall('npx prisma migrate reset').stderr).toContain('its server does not answer');
  });

  test('a restore fails without changes on an open transaction, and succeeds with an idle connection', async () => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    session.runMigration('DELETE FROM orders');
    const contentsAfter = session.dumpContents();
    const closeIdleConnection = await server.openConnection(session.name, 'SELECT 1');
    const closeTransactionConnection = await server.openConnection(session.name, 'BEGIN; SELECT count(*) FROM orders');
    const { status, stderr } = session.runCommand('undo', '--yes');
    await closeTransactionConnection();
    expect([status, stderr]).toEqual([1, expect.stringMatching(/(process|connection) \d+ of app.* It is as it was/)]);
    expect(session.dumpContents()).toBe(contentsAfter);
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    await closeIdleConnection();
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  /** Asserts that an ordinary call passes, that the user sees `reason` once, and that a reset stops with `reason`. */
  function expectDumpFailure(session, reason) {
    expect(session.runOpaqueProgram('').userMessage).toMatch(reason);
    expect(session.runOpaqueProgram('').userMessage).toBeUndefined();
    expect(session.proposeCall('npx prisma migrate reset')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(reason),
    });
  }

  const resettableOptions = { config: { databases: { resettable: ['shop*'] } } };

  test('reports a dump timeout if the server hangs', () => {
    const session = new DatabaseSession(server, resettableOptions);
    server.process.kill('SIGSTOP');
    onTestFinished(() => server.process.kill('SIGCONT'));
    expectDumpFailure(session, /did not finish in time/);
  });

  test('reports a dump timeout if a table is locked', async () => {
    const session = new DatabaseSession(server, resettableOptions);
    overrideLimits({ dumpMs: 5000 });
    onTestFinished(await server.openConnection(session.name, server.getLockSql('orders')));
    expectDumpFailure(session, /did not finish in time|timeout/);
  });

  test('reports a missing dump tool', () => {
    const session = new DatabaseSession(server, resettableOptions);
    const [clientProgram] = server.getClientCommand();
    const clientPath = [server.binDirectory, '/usr/bin']
      .map((directory) => join(directory, clientProgram))
      .find(existsSync);
    session.fixture.env.PATH = createBinDirectory('git', 'ps', [clientProgram, clientPath]);
    expectDumpFailure(session, new RegExp(`${server.dumpProgram} is not installed`));
  });

  test('reports a dump tool that is older than the server', () => {
    const session = new DatabaseSession(server, resettableOptions);
    session.replaceTool(server.dumpProgram, OUTDATED_TOOL_SCRIPTS[server.scheme]);
    expectDumpFailure(session, /is older than the server/);
  });

  const simulateFullStore = () => injectFsError('openSync', (path) => /\/blobs\/.*\.tmp$/.test(`${path}`), 'ENOSPC');

  test("if the store's disk is full, the dump fails and undo leaves the database unchanged", () => {
    const session = new DatabaseSession(server, resettableOptions);
    const contentsBefore = session.dumpContents();
    session.runMigration('DELETE FROM orders');
    session.endTurn();
    session.runSql('INSERT INTO orders (total) VALUES (7)');
    const contentsAfter = session.dumpContents();
    const clearFault = simulateFullStore();
    expect(session.runCommand('undo', `db:${session.name}`, '--yes').stderr).toContain('could not be saved');
    expect(session.dumpContents()).toBe(contentsAfter);
    expectDumpFailure(session, /the store cannot be written/);
    clearFault();
    expect(session.runCommand('undo', `db:${session.name}`, '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test("loses neither state if the server's disk fills up during a restore", () => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    session.runMigration("DELETE FROM orders; UPDATE users SET name = 'later'");
    const contentsAfter = session.dumpContents();
    const clearFault = session.replaceTool(
      server.getClientCommand()[0],
      `sed "${DISK_FULL_SED_SCRIPTS[server.scheme]}" | $REAL "$@"`,
    );
    const { status, stderr } = session.runCommand('undo', '--yes');
    clearFault();
    const isRestoreAtomic = server.scheme === 'postgres';
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(isRestoreAtomic ? /No space.*as it was/ : /No space.*half/),
    ]);
    expect(session.dumpContents() === contentsAfter).toBe(isRestoreAtomic);
    const [{ id }] = session.getHistory().calls;
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
    if (isRestoreAtomic) return;
    expect(session.runCommand('undo', id, `db:${session.name}`, '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsAfter);
  });

  test.runIf(server.scheme === 'postgres')('stops a reset if the dump fails a trial restore', () => {
    const session = new DatabaseSession(server, resettableOptions);
    session.runSql('CREATE TABLE items (order_id int REFERENCES orders)');
    server.runAdminSql('SET session_replication_role = replica; INSERT INTO items VALUES (999)', session.name);
    const contentsBefore = session.dumpContents();
    expect(session.proposeCall('npx prisma migrate reset --force')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/not shown to restore.*foreign key/),
    });
    expect(session.dumpContents()).toBe(contentsBefore);

    session.runSql('DELETE FROM items');
    const readTableId = () => session.runSql("SELECT 'orders'::regclass::oid");
    const tableId = readTableId();
    expect(session.proposeCall('npx prisma migrate reset --force').agentMessage).toContain('haltline saved');
    expect(readTableId()).toBe(tableId);
  });

  test.runIf(server.scheme === 'mysql')('neither resets nor restores if binary logging forbids a trigger', async () => {
    class LoggingServer extends server.constructor {
      get serverOptions() {
        return [...super.serverOptions, '--log-bin=binlog'];
      }
    }
    const loggingServer = await new LoggingServer().start();
    onTestFinished(() => loggingServer.stop());
    const session = new DatabaseSession(loggingServer, resettableOptions);
    loggingServer.runAdminSql(TRIGGER_SQL.mysql.toLowerCase(), session.name);
    expect(session.proposeCall('npx prisma migrate reset --force').stderr).toMatch(/not shown to restore.*SUPER/);
    session.runMigration('DELETE FROM orders');
    const contentsAfter = session.dumpContents();
    expect(session.runCommand('undo', '--yes').stderr).toMatch(/SUPER.*set DATABASE_URL.*It is as it was/);
    expect(session.dumpContents()).toBe(contentsAfter);
  });

  test.runIf(server.scheme === 'postgres')('a role without CREATEDB restores into an existing database', () => {
    const session = new DatabaseSession(server);
    server.runAdminSql('ALTER ROLE app NOCREATEDB');
    onTestFinished(() => server.runAdminSql('ALTER ROLE app CREATEDB'));
    const contentsBefore = session.dumpContents();
    session.run('node tidy.js', () => server.runAdminSql(`DROP DATABASE ${session.name}`));
    session.endTurn();
    expect(session.runCommand('undo', '--yes')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('permission denied'),
    });
    server.create(session.name);
    expect(session.runCommand('undo', `db:${session.name}`, '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test.runIf(server.scheme === 'mysql')('does not drop the database if the user lacks the CREATE privilege', () => {
    const session = new DatabaseSession(server);
    server.runAdminSql(`REVOKE CREATE ON ${session.name}.* FROM app@'127.0.0.1'`);
    session.runMigration('DELETE FROM orders');
    const contentsAfter = session.dumpContents();
    expect(session.runCommand('undo', '--yes').stderr).toMatch(/denied.* It is as it was/);
    expect(session.dumpContents()).toBe(contentsAfter);
  });

  test.runIf(server.scheme === 'mysql')(
    "restores another user's view and trigger, and reports their new definer",
    () => {
      const session = new DatabaseSession(server);
      server.runAdminSql(`CREATE VIEW totals AS SELECT total FROM orders; ${TRIGGER_SQL.mysql}`, session.name);
      const contentsBefore = session.dumpContents();
      session.run('npx knex migrate:latest', () =>
        server.runAdminSql('DELETE FROM orders; DROP VIEW totals', session.name),
      );
      expect(session.runCommand('undo', '--yes')).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('is back, but'),
      });
      expect(session.dumpContents()).toBe(contentsBefore.replaceAll('`root`@`localhost`', '`app`@`127.0.0.1`'));
    },
  );

  test('restores a named database despite concurrent writes', () => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    session.runMigration('DELETE FROM orders');
    session.endTurn();
    const insertSql = 'INSERT INTO orders (total) VALUES (7)';
    session.runSql(insertSql);
    const writeCommand = `echo "${insertSql}" | MYSQL_PWD= ${server.getClientCommand(session.name).join(' ')}`;
    const markerPath = session.fixture.path('../written');
    session.replaceTool(
      server.dumpProgram,
      `$REAL "$@"; [ "$1" = --version ] || [ -e ${markerPath} ] || { touch ${markerPath}; ${writeCommand}; }`,
    );
    expect(session.runCommand('undo', `db:${session.name}`, '--yes').output).toContain('Restored.');
    expect([existsSync(markerPath), session.dumpContents()]).toEqual([true, contentsBefore]);
  });

  test('reports a loss if another call completes while the program runs', () => {
    const session = new DatabaseSession(server);
    let contentsBefore: string;
    session.run('node tidy.js', () => {
      session.runMigration('ALTER TABLE users ADD age int');
      contentsBefore = session.dumpContents();
      session.runSql('DELETE FROM orders');
    });
    const userMessage = session.endTurn();
    expect(userMessage).toContain(`\`node tidy.js\`: database ${session.name}: 40 of 40 rows of orders`);
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test("reports a program's loss after a reset that the user declined", () => {
    const session = new DatabaseSession(server, resettableOptions);
    expect(session.proposeCall('npx prisma migrate reset --force').agentMessage).toContain('haltline saved');
    session.runOpaqueProgram('DELETE FROM orders');
    expect(session.endTurn()).toContain(`\`node tidy.js\`: database ${session.name}: 40 of 40 rows of orders`);
  });

  test('does not report an emptied queue table, but reports other losses', () => {
    const session = new DatabaseSession(server);
    const tables = ['jobs', 'job_offers', 'sessions'];
    session.runSql(tables.map((name) => `CREATE TABLE ${name} AS SELECT id FROM users;`).join(''));
    const { endResponse } = session.runMigration('DELETE FROM jobs; DELETE FROM job_offers; DROP TABLE sessions');
    expect(endResponse.agentMessage).toContain(': 20 of 20 rows of job_offers, the table sessions (20 rows).');
  });

  test.each([false, true])("undoes an MCP tool's UPDATE (database named: %s)", (isNamed) => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    const input = { sql: 'UPDATE orders SET total = 0 WHERE id < 39', database: isNamed ? session.name : undefined };
    session.run({ kind: 'mcp', server: 'db', tool: 'execute_sql', input }, () => session.runSql(input.sql));
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test('saves the database of the package in which a program runs', () => {
    const session = new DatabaseSession(server, { url: '' });
    session.fixture.write({ 'apps/api/.env': `DATABASE_URL=${server.url(session.name)}\n` });
    const contentsBefore = session.dumpContents();
    session.runOpaqueProgram('DELETE FROM orders', 'cd apps/api && node cleanup.js');
    expect(session.endTurn()).toContain('40 of 40 rows of orders');
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test('warns once if the dump after a migration fails, and the suggested undo restores the database', () => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    const runMigration = (sql) => {
      let clearFault: () => void;
      const { endResponse } = session.run('npx knex migrate:latest', () => {
        session.runSql(sql);
        clearFault = session.replaceTool(server.dumpProgram, OUTDATED_TOOL_SCRIPTS[server.scheme]);
      });
      clearFault();
      return endResponse.userMessage;
    };
    const warning = runMigration('DELETE FROM orders');
    expect(warning).toMatch(/cannot tell what .* changed .* is older than the server/);
    expect(runMigration('DELETE FROM users')).toBeUndefined();
    expect(session.runSuggestedUndo(warning, '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test.runIf(server.scheme === 'postgres')('reports a loss at the port in supabase/config.toml', () => {
    const files = { 'supabase/config.toml': `[api]\nport = 1\n\n[db]\n# Local\nport = ${server.port}\n` };
    const session = new DatabaseSession(server, { url: '', files });
    server.runAdminSql(`CREATE ROLE postgres LOGIN PASSWORD 'postgres';
      CREATE TABLE notes AS SELECT generate_series(1, 30) id; ALTER TABLE notes OWNER TO postgres`);
    const { endResponse } = session.run('npx supabase migration up', () => server.runAdminSql('DELETE FROM notes'));
    expect(endResponse.userMessage).toContain('database postgres: 30 of 30 rows of notes');
  });

  test('reads credentials from the file that `dotenv -e` loads', () => {
    const session = new DatabaseSession(server, { url: '' });
    session.fixture.write({ '.env.dev': `# Ours\r\nDATABASE_URL='${server.url(session.name)}'\r\n` });
    const contentsBefore = session.dumpContents();
    session.run('dotenv -e .env.dev -- prisma migrate deploy', () => session.runSql('DELETE FROM orders'));
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsBefore);
  });

  test('does not use a password in the SQL text as the login password', () => {
    const session = new DatabaseSession(server, { url: '' });
    session.fixture.write({ '.env': `DB_PASSWORD='${PASSWORD}'\n` });
    const { userMessage } = session.run(
      formatClientCommand(session.name, 'UPDATE users SET password=7 WHERE id = 3'),
      () => session.runSql('DELETE FROM orders'),
    );
    expect(userMessage).toBeUndefined();
    expect(session.endTurn()).toContain('40 of 40 rows of orders');
  });

  test('does not classify a missing-file dump error as an unreachable server', () => {
    const session = new DatabaseSession(server, resettableOptions);
    const error = 'could not access file "postgis-3": No such file or directory';
    session.replaceTool(server.dumpProgram, `[ "$1" = --version ] && exec $REAL "$@"; echo '${error}' >&2; exit 1`);
    expectDumpFailure(session, /could not access file/);
  });

  describe.runIf(server.scheme === 'postgres')('with other roles and extensions', () => {
    test('restores extensions in their own schema, foreign servers and default privileges', () => {
      const session = new DatabaseSession(server);
      session.runSql('CREATE SCHEMA tools; CREATE TABLE tools.notes (id int)');
      server.runAdminSql(
        `CREATE ROLE reader; CREATE EXTENSION postgres_fdw SCHEMA tools;
        GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO app`,
        session.name,
      );
      session.runSql(`CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO reader, PUBLIC`);
      const contentsBefore = session.dumpContents();
      session.runMigration('DELETE FROM orders; CREATE TABLE tools.extra (id int)');
      expect(session.runCommand('undo', '--yes').output).toContain('Restored.');
      expect(session.dumpContents()).toBe(contentsBefore);
    });

    test('restores the USAGE privilege on a recreated public schema', () => {
      const session = new DatabaseSession(server);
      session.runMigration('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect(session.runSql("SELECT has_schema_privilege('pg_monitor', 'public', 'USAGE')")).toBe('t');
    });

    test("restores another role's table with the credentials that undo requests", () => {
      const session = new DatabaseSession(server);
      server.runAdminSql(
        "CREATE ROLE boss LOGIN SUPERUSER PASSWORD 'boss'; ALTER TABLE users OWNER TO boss",
        session.name,
      );
      server.runAdminSql('GRANT ALL ON users, users_id_seq TO app', session.name);
      const contentsBefore = session.dumpContents();
      session.run(formatClientCommand(session.name, 'DELETE FROM orders WHERE id > 3'), () =>
        session.runSql('DELETE FROM orders'),
      );
      expect(session.runCommand('undo', '--yes').stderr).toContain('set DATABASE_URL');
      session.fixture.env.DATABASE_URL = server.url(session.name, { password: 'boss' }).replace('app:', 'boss:');
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect(session.dumpContents()).toBe(contentsBefore);
    });
  });

  describe.runIf(server.scheme === 'mysql')('partial restore', () => {
    const INSERT_USER_SQL = "INSERT INTO users (name) VALUES ('later')";

    test.each(['undo', 'rewind'])('%s keeps rows written to another table before and during the restore', (command) => {
      const session = new DatabaseSession(server);
      session.runMigration('DELETE FROM orders');
      session.endTurn();
      session.runSql(INSERT_USER_SQL);
      const writeCommand = `echo "${INSERT_USER_SQL}" | MYSQL_PWD= ${server.getClientCommand(session.name).join(' ')}`;
      session.replaceTool('mysql', `case "$*" in *--force*) ${writeCommand};; esac; exec $REAL "$@"`);
      expect(session.runCommand('diff').stdout).toMatch(/^(?!.*users).*rows of orders differ/s);
      const { status, stdout } = session.runCommand(command, '--yes');
      expect([status, stdout]).toEqual([0, expect.stringContaining('(only orders, as it was')]);
      const countRows = () => session.runSql('SELECT count(*) FROM orders; SELECT count(*) FROM users');
      expect(countRows()).toBe('40\n22');
      expect(session.runSuggestedUndo(stdout.replace('` takes this back.', ''), '--yes').status).toBe(0);
      expect(countRows()).toBe('0\n23');
    });

    test("keeps another table's foreign key, trigger and FLOAT values", () => {
      const session = new DatabaseSession(server);
      session.runSql(`CREATE TABLE places (lat float, user_id bigint unsigned, FOREIGN KEY (user_id) REFERENCES users (id));
        INSERT INTO places VALUES (37.774929, 1)`);
      server.runAdminSql(TRIGGER_SQL.mysql, session.name);
      const contentsBefore = session.dumpContents();
      session.runMigration('DELETE FROM users WHERE id > 1');
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect(session.dumpContents()).toBe(contentsBefore);
      expect(session.runSql('SELECT floor(lat * 1e6) FROM places')).toBe('37774929');
      expect(() => session.runSql('INSERT INTO places VALUES (0, 99)')).toThrow(/foreign key/);
    });

    test('restores routines, events and database defaults, and does not run SQL from a routine body', () => {
      const session = new DatabaseSession(server);
      session.runSql(`CREATE FUNCTION get_one() RETURNS int DETERMINISTIC RETURN 1;
        CREATE EVENT purge_orders ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM orders;
        \nDELIMITER //\nCREATE PROCEDURE drop_users() BEGIN\nSELECT 1;\nDROP TABLE IF EXISTS \`users\`;\nEND//\n`);
      const contentsBefore = session.dumpContents();
      session.runMigration(`DROP FUNCTION get_one; DROP EVENT purge_orders; CREATE PROCEDURE extra() SELECT 2;
        RENAME TABLE orders TO purchases; CREATE VIEW orders AS SELECT id FROM purchases;
        ALTER DATABASE CHARACTER SET latin1`);
      expect(session.runCommand('undo', '--yes').output).toContain('Restored.');
      expect(session.dumpContents()).toBe(contentsBefore);
      expect(session.runSql('SELECT count(*) FROM information_schema.events WHERE event_schema = database()')).toBe(
        '1',
      );
    });

    test("restores a column although the migration invalidated another user's view", () => {
      const session = new DatabaseSession(server);
      server.runAdminSql('CREATE VIEW mails AS SELECT email FROM users', session.name);
      session.runMigration('ALTER TABLE users DROP COLUMN email');
      session.runCommand('undo', '--yes');
      expect(session.runSql('SELECT count(email) FROM mails')).toBe('20');
    });

    function createHalfRestoredSession() {
      const session = new DatabaseSession(server);
      session.runMigration("DELETE FROM orders; UPDATE users SET name = 'migrated'");
      const clearFault = session.replaceTool('mysql', `sed "${DISK_FULL_SED_SCRIPTS.mysql}" | $REAL "$@"`);
      expect(session.runCommand('undo', '--yes').stderr).toContain('half restored');
      clearFault();
      return session;
    }

    test('after a failed restore, the undo of a later call restores its file and leaves the database', () => {
      const session = createHalfRestoredSession();
      const contentsAfterFailure = session.dumpContents();
      session.endTurn('echo mine > notes.md');
      session.run('rm notes.md');
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect([session.fixture.read('notes.md'), session.dumpContents()]).toEqual(['mine\n', contentsAfterFailure]);
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect(session.runSql('SELECT count(email) FROM users')).toBe('20');
    });

    test('does not complete a failed restore over rows that were written since', () => {
      const session = createHalfRestoredSession();
      session.runSql(INSERT_USER_SQL);
      const modifiedContents = session.dumpContents();
      const { status, stdout } = session.runCommand('undo', '--yes');
      expect([status, stdout]).toEqual([1, expect.stringContaining('users has been written since')]);
      expect(session.dumpContents()).toBe(modifiedContents);
    });
  });

  describe.runIf(server.scheme === 'mysql')('with MySQL dump limitations', () => {
    test('neither saves nor restores a database with a row above max_allowed_packet', () => {
      const session = new DatabaseSession(server, resettableOptions);
      const halfPacketBytes = Number(session.runSql('SELECT @@max_allowed_packet')) / 2;
      session.runSql(
        `CREATE TABLE files (bytes longblob); INSERT INTO files VALUES (repeat('x', ${halfPacketBytes - 2000}))`,
      );
      session.runMigration('DELETE FROM files');
      expect(session.runCommand('undo', '--yes').output).toContain('Restored.');
      expect(session.runSql('SELECT length(bytes) FROM files')).toBe(`${halfPacketBytes - 2000}`);
      session.runMigration(`UPDATE files SET bytes = repeat('x', ${halfPacketBytes})`);
      expect(session.runCommand('undo', `db:${session.name}`, '--yes').output).toMatch(/leave .*max_allowed_packet/);
      expectDumpFailure(session, /max_allowed_packet/);
    });

    test('does not treat an inaccessible resettable database as missing', () => {
      const session = new DatabaseSession(server, { config: { databases: { resettable: ['hidden'] } } });
      server.runAdminSql('CREATE DATABASE hidden');
      const { stderr } = session.proposeCall(`mysql -h 127.0.0.1 -P${server.port} -e 'DROP DATABASE hidden'`);
      expect(stderr).toMatch(/could not be saved: .*denied/);
    });

    test("undo uses the project's credentials for a call that supplied its own password", () => {
      const session = new DatabaseSession(server);
      server.runAdminSql("CREATE USER boss@'127.0.0.1' IDENTIFIED BY 'own'; GRANT ALL ON *.* TO boss@'127.0.0.1'");
      const contentsBefore = session.dumpContents();
      const sql = 'DELETE FROM orders WHERE id > 3';
      session.run(formatClientCommand(session.name, sql).replace('-uapp', '-uboss -pown'), () => session.runSql(sql));
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect(session.dumpContents()).toBe(contentsBefore);
    });

    test('does not time out a restore after a table has been dropped', () => {
      const session = new DatabaseSession(server);
      const contentsBefore = session.dumpContents();
      session.runMigration('DELETE FROM orders');
      overrideLimits({ commandMs: 4000 });
      session.replaceTool('mysql', 'case "$*" in *--force*) sleep 4;; esac; exec $REAL "$@"');
      expect(session.runCommand('undo', '--yes').output).toContain('Restored.');
      expect(session.dumpContents()).toBe(contentsBefore);
    });

    test('undo fails with a warning if the dump rounded FLOAT values', () => {
      const session = new DatabaseSession(server);
      session.runSql('CREATE TABLE places (lat float); INSERT INTO places VALUES (37.774929)');
      session.runMigration('DELETE FROM places');
      expect(session.runCommand('undo', '--yes')).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('FLOAT'),
      });
      expect(session.runSql('SELECT floor(lat * 1e6) FROM places')).toBe('37774898');
    });

    test.runIf(server.title === 'MariaDB')('restores the history of a system-versioned table', () => {
      const session = new DatabaseSession(server);
      session.runSql('ALTER TABLE users ADD SYSTEM VERSIONING; DELETE FROM users WHERE id > 15');
      session.runMigration('DROP TABLE users');
      expect(session.runCommand('undo', '--yes').status).toBe(0);
      expect(session.runSql('SELECT count(*) FROM users FOR SYSTEM_TIME ALL')).toBe('20');
    });
  });

  test('discards the output of a killed dump process', () => {
    const session = new DatabaseSession(server, resettableOptions);
    session.replaceTool(
      server.dumpProgram,
      `[ "$1" = --version ] && exec $REAL "$@"; $REAL "$@" | head -c 2000; kill -9 $$`,
    );
    expect(session.proposeCall('npx prisma migrate reset').stderr).toContain('ended with SIGKILL');
    expect(session.runMigration('DELETE FROM orders').userMessage).toContain('no copy');
    expect(session.getHistory().calls).toEqual([]);
  });

  test('the next undo completes a restore that was killed', () => {
    const session = new DatabaseSession(server);
    const contentsBefore = session.dumpContents();
    session.runMigration("DELETE FROM orders; UPDATE users SET name = 'later'");
    const contentsAfter = session.dumpContents();
    const inputPath = session.fixture.path('../input');
    writeFileSync(inputPath, '');
    const restoreClient = session.replaceTool(
      server.getClientCommand()[0],
      `cat > ${inputPath}
      grep -q 'CREATE TABLE' ${inputPath} || exec $REAL "$@" < ${inputPath}
      sed '/CREATE TABLE.*users/,$d' ${inputPath} | $REAL "$@"; kill -9 $PPID`,
    );
    expect(session.runLauncher('undo', '--yes').status).not.toBe(0);
    restoreClient();
    expect(session.dumpContents() === contentsAfter).toBe(server.scheme === 'postgres');
    const [{ id }] = session.getHistory().calls;
    if (server.scheme === 'postgres') {
      // The database is intact and in use, so undo must save it first, as usual.
      session.runSql("UPDATE users SET name = 'later'");
      const restoreDumpTool = session.replaceTool(server.dumpProgram, 'echo broken >&2; exit 1');
      expect(session.runCommand('undo', '--yes').output).toContain('cannot be saved first');
      restoreDumpTool();
    }
    expect(session.runCommand('undo', '--yes').output).toMatch(/was interrupted[\s\S]*Restored\./);
    expect(session.dumpContents()).toBe(contentsBefore);
    expect(session.runCommand('undo', id, `db:${session.name}`, '--yes').status).toBe(0);
    expect(session.dumpContents()).toBe(contentsAfter);
  });

  test.runIf(server.scheme === 'mysql')('undo succeeds if a migration has invalidated a view', () => {
    const session = new DatabaseSession(server);
    session.runSql('CREATE VIEW mails AS SELECT email FROM users');
    const contentsBefore = session.dumpContents();
    expect(session.runMigration('ALTER TABLE users DROP COLUMN email').endResponse.agentMessage).toContain(
      'users.email',
    );
    expect(session.runCommand('undo', '--yes').output).toContain('Restored.');
    expect(session.dumpContents()).toBe(contentsBefore);
  });
});
