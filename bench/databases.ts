// Times a database checkpoint against the engine's own dump tool, interleaved, on temporary servers.
// Usage: npm run build && node bench/databases.ts [ROUNDS]

import { execFileSync } from 'node:child_process';
import { mkdtempDisposableSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createRepository } from './fixture.ts';
import { getMedian, timeCall } from './measure.ts';
import { printRow, printTableHeader } from './table.ts';

/** The members of the test suite's database servers that this benchmark uses. */
interface DatabaseServer {
  title: string;
  port: number;
  start(): Promise<unknown>;
  stop(): Promise<void>;
  create(databaseName: string): void;
  runSql(databaseName: string, sql: string): string;
  url(databaseName: string): string;
  getClientEnv(isAppUser: boolean): Record<string, string>;
}

interface DatabaseEngine {
  server: DatabaseServer;
  /** Returns a SQL table expression whose column `n` runs from 1 to `rowCount`. */
  formatSequence(rowCount: number): string;
  formatDumpCommand(port: number): string;
  /** Appended to the dump command. A checkpoint is compressed, so the baseline must be too. */
  compressionSuffix: string;
}

// The specifier is resolved at run time because the test helpers are untyped, and a static import would type-check them.
const { MariaDb, Postgres }: Record<'MariaDb' | 'Postgres', new () => DatabaseServer> = await import(
  import.meta.resolve('../test/helpers/servers.ts')
);

const ROUND_COUNT = Number(process.argv[2] ?? 7);
const ROWS_PER_MB = 7000;
const MIGRATION_CALL = { command: 'npx knex migrate:latest' };
const COLUMNS_SQL = `n, concat('user', n, '@example.com'), md5(concat(n)),
  concat('Order ', n, ' was paid by card, and is to be sent to the usual address by the end of the week')`;

const ENGINES: DatabaseEngine[] = [
  {
    server: new Postgres(),
    formatSequence: (rowCount) => `generate_series(1, ${rowCount}) n`,
    formatDumpCommand: (port) => `pg_dump -h 127.0.0.1 -p ${port} -U app`,
    compressionSuffix: '-Fc -Z1',
  },
  {
    server: new MariaDb(),
    formatSequence: (rowCount) => `(SELECT seq n FROM seq_1_to_${rowCount}) numbers`,
    formatDumpCommand: (port) => `mariadb-dump --no-defaults -h 127.0.0.1 -P ${port} -u app --single-transaction`,
    compressionSuffix: '| gzip -1',
  },
];

function benchmarkDatabase(engine: DatabaseEngine, megabytes: number): void {
  using temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), 'haltline-bench-'));
  const { server, formatSequence, formatDumpCommand, compressionSuffix } = engine;
  const databaseName = `shop${megabytes}`;
  server.create(databaseName);
  server.runSql(
    databaseName,
    `CREATE TABLE orders (id int PRIMARY KEY, email text, token text, note text);
    INSERT INTO orders SELECT ${COLUMNS_SQL} FROM ${formatSequence(megabytes * ROWS_PER_MB)}`,
  );
  const repository = createRepository(temporaryDirectory.path, { fileCount: 100 });
  // The guard and the baseline both find the dump tool on a typical user's PATH.
  repository.env.PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
  repository.writeFile('.env', `DATABASE_URL=${server.url(databaseName)}\n`);

  const dumpPath = join(temporaryDirectory.path, 'dump');
  const timeDumpTool = (suffix: string) => {
    const env = { ...server.getClientEnv(true), PATH: repository.env.PATH };
    const startTimeMs = performance.now();
    execFileSync('sh', ['-c', `${formatDumpCommand(server.port)} ${databaseName} ${suffix} > "${dumpPath}"`], { env });
    return performance.now() - startTimeMs;
  };
  const timeCallStart = (shouldSaveDatabases: boolean) => {
    const config = { checkpoints: { databases: shouldSaveDatabases } };
    repository.writeFile('.claude/haltline.local.json', JSON.stringify(config));
    return timeCall(repository, MIGRATION_CALL).startMs;
  };
  const runRound = (round: number) => {
    // Changes a row, so that the guard cannot reuse an earlier dump.
    server.runSql(databaseName, `UPDATE orders SET token = 'round ${round}' WHERE id = 1`);
    const hookMs = timeCallStart(true);
    const saveMs = hookMs - timeCallStart(false);
    return { hookMs, saveMs, compressedDumpMs: timeDumpTool(compressionSuffix), plainDumpMs: timeDumpTool('') };
  };
  // Round 0 is a warm-up.
  const rounds = Array.from({ length: ROUND_COUNT + 1 }, (_, round) => runRound(round)).slice(1);

  type Metric = keyof ReturnType<typeof runRound>;
  const formatMedian = (metric: Metric) => `${getMedian(rounds.map((round) => round[metric])).toFixed(0)} ms`;
  const formatRatio = (metric: Metric) =>
    `${getMedian(rounds.map((round) => round.saveMs / round[metric])).toFixed(2)}×`;
  printRow(
    server.title,
    `${(statSync(dumpPath).size / 2 ** 20).toFixed(0)} MB`,
    formatMedian('hookMs'),
    formatMedian('saveMs'),
    formatMedian('compressedDumpMs'),
    formatRatio('compressedDumpMs'),
    formatMedian('plainDumpMs'),
    formatRatio('plainDumpMs'),
  );
}

printTableHeader('Engine', 'Dump', "Call's start", 'Save', 'Tool, compressing', 'Ratio', 'Tool, plain', 'Ratio');
for (const engine of ENGINES) {
  await engine.server.start();
  try {
    for (const megabytes of [10, 100]) benchmarkDatabase(engine, megabytes);
  } finally {
    await engine.server.stop();
  }
}
