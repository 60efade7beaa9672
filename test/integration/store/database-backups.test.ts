// Database backups, in the cases that need no server. test/e2e/databases-*.test.ts covers the others.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verifyUndo } from '../../../src/verify/runtime-checks.ts';
import { injectFsError } from '../../helpers/faults.ts';
import { createBinDirectory, createScratchDirectory, Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess } from '../../helpers/in-process.ts';
import { createConfiguredSession, Session } from '../../helpers/session.ts';
import { runPartialVerify } from '../../helpers/verify.ts';

const RESET_COMMAND = 'npx prisma migrate reset --force';
const LOCAL_URL = 'postgres://app@localhost/shop';
const REMOTE_URL = 'postgres://app@db.example.com/shop';

const createDatabaseFixture = (url, config = {}) =>
  Fixture.createGuarded().write({ '.env': `DATABASE_URL=${url}\n`, '.claude/haltline.local.json': config });

describe('child processes', () => {
  /**
   * Lists the programs that the guard starts during a migration, a test run and `history`. Each is a stub that logs its
   * name.
   */
  function listStartedPrograms(fixture) {
    const directory = createScratchDirectory();
    const logPath = join(directory, 'started');
    writeFileSync(logPath, '');
    for (const name of ['ps', 'docker', 'psql', 'pg_dump', 'mysql', 'mariadb', 'mysqldump', 'mariadb-dump']) {
      writeFileSync(join(directory, name), `#!/bin/sh\necho ${name} | tee -a ${logPath}\n`, { mode: 0o755 });
    }
    fixture.env.PATH = `${directory}:${fixture.env.PATH}`;
    const session = new Session(fixture);
    for (const command of ['npx knex migrate:latest', 'npm test']) {
      expect(session.run(command, ':').userMessage).toBeUndefined();
    }
    session.endTurn();
    session.getHistory();
    return [...new Set(readFileSync(logPath, 'utf8').match(/\S+/g))];
  }

  test.each([
    ['no database', () => Fixture.createGuarded()],
    ['a database on another host', () => createDatabaseFixture(REMOTE_URL)],
    ['a SQLite file', () => createDatabaseFixture('file:dev.db')],
    ['a database for tests', () => createDatabaseFixture(`${LOCAL_URL}_test`)],
    ['database backups disabled', () => createDatabaseFixture(LOCAL_URL, { checkpoints: { databases: false } })],
  ])('starts no process in a project with %s', (_, buildFixture) => {
    expect(listStartedPrograms(buildFixture())).toEqual([]);
  });

  test('starts no database client if no local server is running', () => {
    expect(listStartedPrograms(createDatabaseFixture(LOCAL_URL))).toEqual(['ps', 'docker']);
  });
});

test('tells the user that there is no backup if ps is missing', () => {
  const fixture = createDatabaseFixture(LOCAL_URL);
  fixture.env.PATH = createBinDirectory('git');
  expect(new Session(fixture).run('npm test', ':').userMessage).toContain('no copy of the database shop, since no ps');
});

test('warns once that there is no backup if one call starts the server and migrates', () => {
  const fixture = createDatabaseFixture(LOCAL_URL);
  const directory = createScratchDirectory();
  writeFileSync(join(directory, 'ps'), '#!/bin/sh\necho 1 00:01 init\n', { mode: 0o755 });
  fixture.env.PATH = `${directory}:${createBinDirectory('git')}`;
  const session = new Session(fixture);
  const getWarning = (command) => session.run(command, ':').userMessage;
  expect(getWarning('docker compose up -d')).toBeUndefined();
  expect(getWarning('npx knex migrate:latest')).toBeUndefined();
  const command = 'docker compose up -d && npx knex migrate:latest';
  expect(getWarning(command)).toContain('no copy of the database shop, since its server is down until this call');
  expect(getWarning(command)).toBeUndefined();
});

describe('a resettable SQLite file', () => {
  const DROP_COMMAND = 'sqlite3 data/dev.db "DROP TABLE orders"';
  const createSqliteSession = (config) => {
    const session = createConfiguredSession(config);
    session.fixture.write({ 'data/dev.db': 'SQLite format 3\0rows', '.env': 'DATABASE_URL=file:data/dev.db\n' });
    return session;
  };

  test.each(['dev.db', 'data/*.db'])('is saved and then reset, if it is listed as %s', (entry) => {
    const session = createSqliteSession({ databases: { resettable: [entry] } });
    const { agentMessage } = session.run(DROP_COMMAND, () =>
      session.fixture.write({ 'data/dev.db': 'SQLite format 3\0' }),
    );
    expect(session.runSuggestedUndo(agentMessage).status).toBe(0);
    expect(session.fixture.read('data/dev.db')).toContain('rows');
  });

  test.each([
    ['another is listed', { databases: { resettable: ['other.db'] } }],
    ['it is protected too', { databases: { resettable: ['dev.db'], protected: ['dev.db'] } }],
    ['its path is protected', { databases: { resettable: ['dev.db'] }, paths: { protected: ['data/'] } }],
    ['checkpoints are off', { databases: { resettable: ['dev.db'] }, checkpoints: { enabled: false } }],
  ])('is not reset if %s', (_, config) => {
    expect(createSqliteSession(config).proposeCall(DROP_COMMAND).rule).toBe('sql/drop');
  });

  test('is not reset if the backup fails', () => {
    const session = createSqliteSession({ databases: { resettable: ['dev.db'] } });
    injectFsError('openSync', (path) => /\/blobs\/.*\.tmp$/.test(`${path}`), 'ENOSPC');
    expect(session.proposeCall(DROP_COMMAND).stderr).toContain('could not be saved');
  });
});

test('explain suggests resettable before disposable, and only if a backup is possible', async () => {
  const runExplain = async (url) =>
    (await runCliInProcess(createDatabaseFixture(url), ['explain', RESET_COMMAND])).stdout;
  expect(await runExplain(LOCAL_URL)).toMatch(/"resettable".*"localhost\/shop".*"disposable"/s);
  expect(await runExplain(REMOTE_URL)).toMatch(/^(?!.*resettable).*"disposable"/s);
});

test('the stop message names the env file that a wrapper loaded', () => {
  const session = new Session(Fixture.createGuarded().write({ '.env.dev': `DATABASE_URL=${LOCAL_URL}\n` }));
  expect(session.proposeCall(`dotenv -e .env.dev -- ${RESET_COMMAND}`).stderr).toContain(
    'on localhost, from .env.dev.',
  );
  expect(session.proposeCall(`DATABASE_URL=${REMOTE_URL} dotenv -e .env.dev -- ${RESET_COMMAND}`).stderr).toContain(
    'command line',
  );
});

describe('the port of the server to back up', () => {
  const resolvePort = (files, command = 'npx knex migrate:rollback') =>
    Fixture.create().write(files).evaluate(command).server?.port;
  const createKnexFiles = (port) => ({
    'knexfile.js': `require('dotenv').config();
      module.exports = { client: 'postgres', connection: { host: 'localhost', port: ${port}, database: 'shop' } };`,
    '.env': 'SHOP_PORT=5440\n',
  });

  test.each([
    ['5433', '5433'],
    ['"5433"', '5433'],
    ['Number(process.env.SHOP_PORT)', '5440'],
    ['parseInt(process.env.UNSET, 10) || 5434', '5434'],
    ['process.env.UNSET', '5432'],
    ['pickPort(8)', undefined],
  ])('is read from `port: %s`', (portExpression, port) => {
    expect(resolvePort(createKnexFiles(portExpression))).toBe(port);
  });

  test("comes from the URL's query string, not from a variable that the tool ignores", () => {
    expect(resolvePort({ '.env': `DATABASE_URL=${LOCAL_URL}?port=5433\n` }, RESET_COMMAND)).toBe('5433');
    expect(resolvePort({ '.env': `DATABASE_URL=${LOCAL_URL}\nDB_PORT=3307\n` }, RESET_COMMAND)).toBe('5432');
    expect(resolvePort({}, `DATABASE_URL=postgres://localhost:$(pick-port)/shop ${RESET_COMMAND}`)).toBeUndefined();
  });

  test('is read for Rails and Laravel', () => {
    const yaml = 'development:\n  adapter: postgresql\n  database: shop\n  port: 5433\n';
    expect(resolvePort({ 'config/database.yml': yaml }, 'rails db:drop')).toBe('5433');
    const env = 'DB_CONNECTION=mysql\nDB_HOST=127.0.0.1\nDB_PORT=3307\nDB_DATABASE=shop\n';
    expect(resolvePort({ '.env': env }, 'php artisan migrate:fresh')).toBe('3307');
  });
});

test('the init preview mentions backups of a local database, and --yes does not allow resets', async () => {
  const runInit = async (url) => {
    const fixture = Fixture.create().write({ '.env': `DATABASE_URL=${url}\n` });
    const { stdout } = await runCliInProcess(fixture, ['init', '--yes', '--no-verify']);
    expect(fixture.readJson('.claude/haltline.json').databases).toBeUndefined();
    return stdout;
  };
  expect(await runInit(LOCAL_URL)).toContain('It also keeps copies of the database shop');
  expect(await runInit(REMOTE_URL)).not.toContain('It also keeps');
});

test.each([
  [REMOTE_URL, {}, 'skip', 'its host, db.example.com, is not this machine'],
  [LOCAL_URL, { checkpoints: { databases: false } }, 'skip', 'checkpoints.databases is off'],
  ['file:dev.db', {}, 'pass', 'The database dev.db is saved as a file (1 KB)'],
])('verify reports the backup status of %s with %j', async (url, config, status, message) => {
  const { checks } = await runPartialVerify(createDatabaseFixture(url, config).write({ 'dev.db': 'rows' }), {
    dynamicChecks: [verifyUndo],
  });
  expect(checks.filter(({ id }) => id === 'database')).toMatchObject([
    { status, message: expect.stringContaining(message) },
  ]);
});
