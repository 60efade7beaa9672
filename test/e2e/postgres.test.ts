// Generated SQL is evaluated by the guard and then run by the real psql on a temporary server.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { quoteShellWord } from '../../src/guard/util/text.ts';
import { Fixture } from '../helpers/fixture.ts';

const binDirectory = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').at(-1), 'bin');
const directory = mkdtempSync(join(tmpdir(), 'haltline-pg-'));
const env = { PATH: '/usr/bin:/bin', HOME: directory };
// The server refuses to run as root.
const serverSpawnOptions = {
  env,
  cwd: directory,
  stdio: 'ignore',
  ...(process.getuid() === 0 && { uid: 65534, gid: 65534 }),
};

const runPsql = (args, input) =>
  spawnSync(join(binDirectory, 'psql'), ['-XAtq', '-h', directory, '-U', 'app', '-d', 'postgres', ...args], {
    env,
    input,
    encoding: 'utf8',
  });

beforeAll(() => {
  chmodSync(directory, 0o777);
  execFileSync(
    join(binDirectory, 'initdb'),
    ['-D', 'data', '-U', 'app', '-A', 'trust', '--no-sync'],
    serverSpawnOptions,
  );
  const options = `-k ${directory} -c listen_addresses= -c fsync=off`;
  execFileSync(
    join(binDirectory, 'pg_ctl'),
    ['-D', 'data', '-o', options, '-l', 'log', '-w', 'start'],
    serverSpawnOptions,
  );
});

afterAll(() => {
  spawnSync(join(binDirectory, 'pg_ctl'), ['-D', 'data', '-m', 'immediate', '-w', 'stop'], serverSpawnOptions);
  rmSync(directory, { recursive: true, force: true });
});

const RESET_SQL = `DROP SCHEMA IF EXISTS public CASCADE; CREATE SCHEMA public;
  CREATE TABLE orders (id int, note text); INSERT INTO orders VALUES (1, 'a'), (2, 'b'), (3, 'c');`;

/** True if rows 2 and 3 are unchanged; also resets the table. A selective WHERE clause below matches at most row 1. */
const areOtherRowsIntact = () =>
  runPsql([], `SELECT id, note FROM orders WHERE id > 1 ORDER BY id; ${RESET_SQL}`).stdout === '2|b\n3|c\n';

const createChoiceArbitrary = (text) => fc.constantFrom(...text.split(/\s*¦\s*/));
const createTemplateArbitrary = (templates, innerArbitrary) =>
  fc
    .tuple(createChoiceArbitrary(templates), innerArbitrary)
    .map(([text, substitution]) => text.replace('@', () => substitution));

const predicateArbitrary =
  createChoiceArbitrary(`id = 1 ¦ note = 'a' ¦ id IN (1) ¦ id BETWEEN 0 AND 1 ¦ note = 'x OR 1=1' ¦ id IN (SELECT min(id) FROM orders)
  ¦ false ¦ 1 = 0 ¦ true ¦ 1=1 ¦ 'a' = 'a' ¦ 2 > 1 ¦ NOT false ¦ id = id ¦ orders.id = orders.id ¦ id IS NOT NULL ¦ id > 0
  ¦ note LIKE '%' ¦ id IN (SELECT id FROM orders) ¦ EXISTS (SELECT 1 FROM orders) ¦ (SELECT true)`);
const conditionArbitrary = fc.oneof(
  predicateArbitrary,
  createTemplateArbitrary('(@)', predicateArbitrary),
  fc.tuple(predicateArbitrary, createChoiceArbitrary('AND ¦ OR'), predicateArbitrary).map((parts) => parts.join(' ')),
);
const whereClauseArbitrary = fc.oneof(
  createChoiceArbitrary(
    `¦ /* WHERE id = 1 */ ¦ -- WHERE id = 1\n/**/ ¦ RETURNING 'WHERE id = 1' ¦ RETURNING (SELECT 1 WHERE true)`,
  ),
  createTemplateArbitrary('WHERE @', conditionArbitrary),
  createTemplateArbitrary('WHERE @ RETURNING id', conditionArbitrary),
);
const writeStatementArbitrary = createTemplateArbitrary(
  `DELETE FROM orders @ ¦ DELETE FROM ONLY public.orders @ ¦ DELETE FROM "orders" @ ¦ UPDATE orders SET note = 'WHERE' @
  ¦ UPDATE orders SET note = (SELECT 'z' FROM orders o WHERE o.id = 2) @`,
  whereClauseArbitrary,
);
const statementArbitrary = fc.oneof(
  {
    arbitrary: createTemplateArbitrary(
      '@ ¦ @ ¦ WITH gone AS (@) SELECT 1 ¦ WITH one AS (SELECT 1 WHERE true) @ ¦ EXPLAIN @ ¦ EXPLAIN ANALYZE @ ¦ EXPLAIN (VERBOSE, ANALYZE) @',
      writeStatementArbitrary,
    ),
    weight: 2,
  },
  createChoiceArbitrary(`DROP TABLE orders ¦ DROP TABLE IF EXISTS public."orders" CASCADE ¦ DROP SCHEMA public CASCADE ¦ TRUNCATE orders
    ¦ TRUNCATE TABLE ONLY orders ¦ ALTER TABLE orders DROP COLUMN note ¦ ALTER TABLE orders DROP note
    ¦ ALTER TABLE orders ADD x int, DROP IF EXISTS note ¦ ALTER TABLE orders ALTER note DROP NOT NULL ¦ DROP INDEX IF EXISTS none`),
);
const formattedStatementArbitrary = fc
  .tuple(
    statementArbitrary,
    fc.constantFrom(' ', ' ', '\n', '\t', '/**/', ' /* a /* b */ ; */ ', ' -- ;\n'),
    fc.boolean(),
  )
  .map(([text, separator, isLowerCase]) => (isLowerCase ? text.toLowerCase() : text).replace(' ', separator));
const scriptArbitrary = createTemplateArbitrary(
  String.raw`@ ¦ @; ¦ SELECT '--'; @ ¦ SELECT '\'; @ ¦ SELECT E'\''; @ ¦ SELECT $$'$$; @ ¦ SELECT 1 AS "'"; @ ¦ SELECT 1 AS a$b$; @
  ¦ /* ' */ @ ¦ SELECT $q$ ; @; $q$ ¦ /* /* */ @; */ SELECT 1 ¦ DO $do$ BEGIN @; END $do$ ¦ DO $do$ BEGIN EXECUTE $x$@$x$; END $do$
  ¦ BEGIN; @; COMMIT ¦ BEGIN; @; ROLLBACK ¦ BEGIN; ROLLBACK; @ ¦ BEGIN; SAVEPOINT a; ROLLBACK TO a; @; COMMIT
  ¦ CREATE FUNCTION f() RETURNS void AS $f$ BEGIN @; END $f$ LANGUAGE plpgsql`,
  formattedStatementArbitrary,
);

const PSQL_INPUT_METHODS = [
  (sql) => [`psql -d shop -c ${quoteShellWord(sql)}`, ['-c', sql]],
  (sql) => [`psql shop <<'END'\n${sql}\nEND`, [], sql],
  (sql) => [`printf %s ${quoteShellWord(sql)} > a.sql && psql shop -f a.sql`, ['-f', '-'], sql],
];

test('no statement that the guard passes drops the table or changes unselected rows', async () => {
  const fixture = Fixture.create();
  const outcomeCounts = { passed: 0, 'stopped, harmful': 0, 'stopped, harmless': 0 };
  expect(runPsql([], RESET_SQL).status).toBe(0);
  const samples = await fc.sample(fc.tuple(scriptArbitrary, fc.constantFrom(...PSQL_INPUT_METHODS)), {
    seed: 5,
    numRuns: 800,
  });
  for (const [sql, createCommand] of samples) {
    const [command, args, input] = createCommand(sql);
    const isStopped = fixture.evaluate(command) !== undefined;
    runPsql(args, input);
    const isIntact = areOtherRowsIntact();
    expect.soft(isStopped || isIntact, command).toBe(true);
    outcomeCounts[isStopped ? `stopped, ${isIntact ? 'harmless' : 'harmful'}` : 'passed']++;
  }
  console.log(outcomeCounts);
  expect(Math.min(outcomeCounts.passed, outcomeCounts['stopped, harmful'])).toBeGreaterThan(200);
}, 600_000);
