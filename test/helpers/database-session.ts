// An agent session in a project that has a database on a temporary server.
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createBinDirectory, createScratchDirectory, Fixture } from './fixture.ts';
import { Session } from './session.ts';

const formatSqlRows = (rowCount, formatRow) =>
  Array.from({ length: rowCount }, (_, index) => `(${formatRow(index + 1)})`).join();

export const INSERT_ROWS_SQL = `INSERT INTO users (name, email) VALUES ${formatSqlRows(20, (rowNumber) => `'Zoë ''${rowNumber}''),(', 'u${rowNumber}@example.com'`)};
  INSERT INTO orders (user_id, total) VALUES ${formatSqlRows(40, (rowNumber) => `${(rowNumber % 20) + 1}, ${rowNumber}`)};`;

const CREATE_TABLES_SQL = `CREATE TABLE users (id serial PRIMARY KEY, name varchar(99), email varchar(99));
  CREATE TABLE orders (id serial PRIMARY KEY, user_id int, total int);`;

let databaseCount = 0;

export class DatabaseSession extends Session {
  /** With `isEmpty`, the database has no tables. `url` overrides the DATABASE_URL in `.env`. */
  constructor(server, { name = `shop${++databaseCount}`, isEmpty, url = server.url(name), files, config } = {}) {
    const fixture = Fixture.createGuarded(files).write({ '.env': `DATABASE_URL=${url}\n` });
    if (config) fixture.write({ '.claude/haltline.local.json': config });
    // The default PATH of a Fixture has stub database clients that always fail.
    fixture.env.PATH = `${createBinDirectory(['node', process.execPath], 'git')}:${server.binDirectory}:/usr/bin:/bin`;
    super(fixture);
    Object.assign(this, { server, name });
    server.create(name);
    if (!isEmpty) this.runSql(CREATE_TABLES_SQL + INSERT_ROWS_SQL);
  }

  runSql(sql) {
    return this.server.runSql(this.name, sql);
  }

  dumpContents() {
    return this.server.dumpContents(this.name);
  }

  /** Simulates a migration command, which the guard recognizes as a database write. `sql` is its effect. */
  runMigration(sql) {
    return this.run('npx knex migrate:latest', () => this.runSql(sql));
  }

  /** Simulates `command`, whose effects the guard cannot analyze. `sql` is its effect. */
  runOpaqueProgram(sql, command = 'node tidy.js') {
    return this.run(command, () => sql && this.runSql(sql));
  }

  /**
   * Shadows the program `name` with `script`, in which `$REAL` runs the original. Returns a function that restores
   * PATH.
   */
  replaceTool(name, script) {
    const { env } = this.fixture;
    const [directory, originalPath] = [createScratchDirectory(), env.PATH];
    writeFileSync(join(directory, name), `#!/bin/sh\nPATH='${originalPath}'; REAL=${name}\n${script}\n`);
    chmodSync(join(directory, name), 0o755);
    env.PATH = `${directory}:${originalPath}`;
    return () => {
      env.PATH = originalPath;
    };
  }
}
