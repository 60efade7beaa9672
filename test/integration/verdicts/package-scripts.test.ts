import { describe, expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

const DELETE_COMMAND = 'rm -rf ~/Documents';
const DELETE_RULE = 'files/outside-project';

const createPackageFixture = (scripts, extraFields = {}, files = {}) =>
  Fixture.create().write({ 'package.json': { name: 'app', scripts, ...extraFields }, ...files });

const createDestructiveScripts = (names) => Object.fromEntries(names.split(' ').map((name) => [name, DELETE_COMMAND]));

describe('a built-in command takes precedence over a script of the same name', () => {
  test.each([
    ['npm', {}, {}, 'audit outdated update', 'test start'],
    ['pnpm', {}, {}, 'audit outdated update up prune licenses patch', 'test build clean setup deploy check version'],
    ['yarn', {}, {}, 'audit upgrade check outdated licenses', 'test build clean up rebuild ci'],
    ['yarn', { packageManager: 'yarn@1.22.22' }, { '.yarnrc.yml': '' }, 'audit upgrade', 'up'],
    ['yarn', { packageManager: 'yarn@4.5.0' }, {}, 'up dedupe rebuild constraints', 'audit upgrade check'],
    ['yarn', {}, { '.yarnrc.yml': '' }, 'up dedupe', 'audit upgrade check'],
    ['bun', {}, {}, 'test build update upgrade audit outdated', 'start dev clean'],
  ])('%s %j %j', (packageManager, extraFields, files, builtinNames, scriptNames) => {
    const fixture = createPackageFixture(
      createDestructiveScripts(`${builtinNames} ${scriptNames}`),
      extraFields,
      files,
    );
    for (const name of builtinNames.split(' ')) {
      expect(fixture.evaluate(`${packageManager} ${name}`)?.rule, name).toBeUndefined();
      expect(fixture.evaluate(`${packageManager} run ${name}`)?.rule, name).toBe(DELETE_RULE);
    }
    for (const name of scriptNames.split(' '))
      expect(fixture.evaluate(`${packageManager} ${name}`)?.rule, name).toBe(DELETE_RULE);
  });

  test('composer', () => {
    const fixture = Fixture.create().write({ 'composer.json': { scripts: { audit: DELETE_COMMAND } } });
    expect(fixture.evaluate('composer audit')).toBeUndefined();
    expect(fixture.evaluate('composer run audit')?.rule).toBe(DELETE_RULE);
  });
});

describe('a recursive script is interpreted once', () => {
  test.each([
    ['npm test', { test: 'npm test -- --again' }],
    ['pnpm a', { a: 'pnpm b x', b: 'yarn a y' }],
    ['bun run a', { prea: 'bun run a --first', a: 'true' }],
    ['npm run build', { build: 'turbo run build -- --fast' }],
    ['npm run lint', { lint: 'run-s "lint* -- --fix"' }],
  ])('%s with %j', (command, scripts) => {
    expect(createPackageFixture(scripts).evaluate(command)).toBeUndefined();
  });

  test('evaluates the commands after the recursive call', () => {
    expect(createPackageFixture({ a: `npm run a -- x; ${DELETE_COMMAND}` }).evaluate('npm run a')?.rule).toBe(
      DELETE_RULE,
    );
  });

  test('interprets the script again for a second call or in a container', () => {
    const fixture = createPackageFixture({ drop: 'rm -rf', far: 'rm -rf /srv; docker exec web npm run far' });
    expect(fixture.evaluate('npm run drop -- dist && npm run drop -- ~/Documents')?.rule).toBe(DELETE_RULE);
    expect(fixture.evaluate('npm run far').text).toContain('/srv on ');
  });

  test('composer', () => {
    const fixture = Fixture.create().write({ 'composer.json': { scripts: { test: '@test again' } } });
    expect(fixture.evaluate('composer test')).toBeUndefined();
  });
});

describe.each([
  [
    'one package',
    () => createPackageFixture({ push: 'drizzle-kit push', all: 'turbo run push', on: 'turbo run push --' }),
  ],
  [
    'a workspace',
    () =>
      createPackageFixture(
        { all: 'turbo run push', on: 'turbo run push --', push: 'npm run push -w app --' },
        { name: 'root', workspaces: ['apps/*'] },
        { 'apps/app/package.json': { name: 'app', scripts: { push: 'drizzle-kit push' } } },
      ),
  ],
])("a task runner's arguments reach the script in %s", (_, buildFixture) => {
  test('forwards the arguments that belong to the script', () => {
    const fixture = buildFixture();
    for (const command of [
      'npx turbo run push -- --force',
      'pnpm turbo push --filter=app -- --force',
      'npx lerna run push -- --force',
      'npx nx run app:push -- --force',
      'npx nx run app:push --force',
      'npx nx run-many -t push --args=--force',
      'npm run all -- -- --force',
      'pnpm all -- --force',
      'yarn on --force',
      'npx run-s "push -- {@}" -- --force',
      'npx concurrently -P "npm run push -- {1}" -- --force',
    ]) {
      expect(fixture.evaluate(command)?.rule, command).toMatch(/^drizzle\//);
    }
  });

  test("does not forward the runner's own flags", () => {
    const fixture = buildFixture();
    for (const command of ['npx turbo run push --force', 'npm run all -- --force', 'npx turbo run push -- --verbose']) {
      expect(fixture.evaluate(command), command).toBeUndefined();
    }
  });
});

describe('package selection in a workspace', () => {
  const createMonorepoFixture = () =>
    createPackageFixture(
      createDestructiveScripts('nuke db:reset'),
      { workspaces: ['apps/*'] },
      {
        'apps/web/package.json': { name: 'web', scripts: { nuke: 'true', reset: 'true' } },
        'apps/db/package.json': { name: 'db', scripts: createDestructiveScripts('reset db:drop') },
      },
    );

  test.each([
    ['cd apps/web && pnpm -w nuke', DELETE_RULE],
    ['cd apps/web && pnpm --workspace-root run nuke', DELETE_RULE],
    ['cd apps/web && yarn run -T nuke', DELETE_RULE],
    ['cd apps/web && yarn db:reset', DELETE_RULE],
    ['cd apps/web && yarn db:drop', DELETE_RULE],
    ['cd apps/web && pnpm nuke', undefined],
    ['cd apps/web && yarn nuke', undefined],
    ['turbo run db#reset', DELETE_RULE],
    ['turbo run //#nuke', DELETE_RULE],
    ['turbo run web#reset', undefined],
    ['turbo run reset --dry-run', undefined],
  ])('%s', (command, rule) => {
    expect(createMonorepoFixture().evaluate(command)?.rule).toBe(rule);
  });
});
