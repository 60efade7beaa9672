import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess } from '../../helpers/in-process.ts';

const runDetect = async (files) =>
  JSON.parse((await runCliInProcess(Fixture.create().write(files), ['detect', '--json'])).stdout);

test.each([
  ['api/package.json', '\uFEFF{\r\n"dependencies": { "mysql2": "3" } }', 'javascript', 'mysql', 'mysql2'],
  ['pyproject.toml', '[project]\ndependencies = ["Psycopg[binary]>=3"]', 'python', 'postgres', 'Psycopg'],
  ['requirements.txt', '# pymongo\r\nredis==5\r\n', 'python', 'redis', 'redis'],
  ['Gemfile', "# gem 'pg'\ngem 'trilogy'", 'ruby', 'mysql', 'trilogy'],
  ['composer.json', '{ "require": { "predis/predis": "2" } }', 'php', 'redis', 'predis/predis'],
  [
    'go.mod',
    'require (\n\tgithub.com/jackc/pgx/v5 v5.0.0\n\tgo.mongodb.org/mongo-driver v1.0.0 // indirect\n)',
    'go',
    'postgres',
    'github.com/jackc/pgx/v5',
  ],
  ['Cargo.toml', '[dependencies]\ndiesel = { version = "2", features = ["sqlite"] }', 'rust', 'sqlite', 'diesel'],
  ['build.gradle.kts', 'runtimeOnly("org.postgresql:postgresql")', 'java', 'postgres', 'postgresql'],
  ['Web/Web.csproj', '<PackageReference Version="8" Include="Npgsql" />', 'csharp', 'postgres', 'Npgsql'],
  [
    'A/A.csproj',
    '<PackageReference Include="Aspire.Hosting.SqlServer" />',
    'csharp',
    'sqlserver',
    'Aspire.Hosting.SqlServer',
  ],
  ['pyproject.toml', 'seed = 9223372036854775807\n[project]\ndependencies = ["redis"]', 'python', 'redis', 'redis'],
  ['mix.exs', '{:myxql, ">= 0.0.0"}', 'elixir', 'mysql', 'myxql'],
])('detects the language, database and driver from %s', async (file, text, language, database, driver) => {
  const detection = await runDetect({ [file]: text });
  expect(detection).toMatchObject({
    languages: expect.arrayContaining([language]),
    databases: [database],
    drivers: [driver],
  });
  expect(detection.evidence.drivers[driver]).toBe(file);
});

test('detects workspaces, the default branch, destructive scripts and irreplaceable files without running a script or printing a secret', async () => {
  const fixture = Fixture.create().write({
    'pnpm-workspace.yaml': 'packages:\n  - apps/*\n',
    'apps/api/package.json': {
      scripts: {
        fresh: 'touch ran && npm run nuke',
        nuke: 'dropdb postgres://a:hunter2@db/x',
        undo: 'knex migrate:down',
      },
    },
    'compose.yaml':
      'services:\n  db:\n    image: bitnami/postgresql:16\n    environment: { PASSWORD: hunter2 }\n    volumes: ["./pg:/var/lib/postgresql"]\n',
    'broken/composer.json': '{ "password": hunter2',
    '.env': 'KEY=hunter2',
  });
  const { stdout } = fixture.runCli(['detect', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    packageManager: 'pnpm',
    workspaces: ['apps/*'],
    databases: ['postgres'],
    defaultBranch: 'main',
    wipingScripts: ['fresh', 'nuke'],
    precious: ['/pg'],
    preciousFiles: ['.env'],
    warnings: [expect.stringContaining('broken/composer.json')],
  });
  expect(stdout + (await runCliInProcess(fixture, ['detect'])).output).not.toContain('hunter2');
  expect(existsSync(fixture.path('apps/api/ran'))).toBe(false);
});

test('uses the default value of a variable in an image name', async () => {
  const composeYaml = 'services:\n  a:\n    image: ${X:-redis:7}\n  b:\n    image: ${HUB:-docker.io}/mysql:${TAG:-8}\n';
  expect((await runDetect({ 'compose.yaml': composeYaml })).databases).toEqual(['mysql', 'redis']);
});

test('does not detect GitHub from the Copilot hook file', async () => {
  expect(JSON.stringify(await runDetect({ '.github/hooks/haltline.json': '{}' }))).not.toContain('github');
  expect(JSON.stringify(await runDetect({ '.github/workflows/ci.yml': '' }))).toContain('github');
});
