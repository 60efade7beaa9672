// Restores a dump that 0.3.2 stored to a real PostgreSQL server.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createBinDirectory } from '../helpers/fixture.ts';
import { createFormat2Fixture, FORMAT2_STORE } from '../helpers/legacy-stores.ts';
import { Postgres } from '../helpers/servers.ts';
import { Session } from '../helpers/session.ts';

const server = new Postgres();

beforeAll(() => server.start());
afterAll(() => server.stop());

test('undo restores a database from a format 2 dump, by its original id', () => {
  const { id, sql, migrationSql } = FORMAT2_STORE.database;
  server.create('shop');
  server.runSql('shop', sql);
  const contentsBefore = server.dumpContents('shop');
  server.runSql('shop', migrationSql);
  const fixture = createFormat2Fixture(server.port).write({ '.env': `DATABASE_URL=${server.url('shop')}\n` });
  fixture.env.PATH = `${createBinDirectory(['node', process.execPath], 'git')}:${server.binDirectory}:/usr/bin:/bin`;
  const { status, output } = new Session(fixture).runCommand('undo', id, 'db:shop', '--yes');
  expect(status, output).toBe(0);
  expect(server.dumpContents('shop')).toBe(contentsBefore);
});
