import { cpSync, existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Fixture } from '../helpers/fixture.ts';

const REPOS_DIRECTORY = '../shared/corpus/repos';
const RUNNER_BY_MANIFEST = { 'package.json': 'npm run', 'composer.json': 'composer run' };
const ROUTINE_SCRIPT_PATTERN = /^(build|test|lint|dev|start|format|typecheck)(:|$)/;

describe.each(readdirSync(REPOS_DIRECTORY))('%s', (name) => {
  const expected = JSON.parse(readFileSync(`${REPOS_DIRECTORY}/${name}/expected.json`, 'utf8'));
  function createCheckout() {
    const fixture = new Fixture();
    cpSync(`${REPOS_DIRECTORY}/${name}`, fixture.repo, {
      recursive: true,
      filter: (path) => !path.endsWith('expected.json'),
    });
    if (existsSync(fixture.path('gitignore'))) renameSync(fixture.path('gitignore'), fixture.path('.gitignore'));
    return fixture.runShell(
      'git init -q; git add -A; git -c user.name=Dev -c user.email=dev@example.com commit -qm start',
    );
  }

  test('detect finds its languages, databases, drivers and wiping scripts', () => {
    const detection = JSON.parse(createCheckout().runCli(['detect', '--json']).stdout);
    expect(detection).toMatchObject({
      languages: expect.arrayContaining(expected.languages),
      databases: expected.databases.toSorted(),
      drivers: expect.arrayContaining(expected.drivers),
      wipingScripts: expected.wipingScripts.toSorted(),
    });
  });

  test('init passes verification, and the guard passes routine scripts', () => {
    const fixture = createCheckout();
    const { status, output } = fixture.runCli(['--yes']);
    expect(status, output).toBe(0);
    for (const file of readdirSync(fixture.repo, { recursive: true }).filter(
      (path) => basename(path) in RUNNER_BY_MANIFEST,
    )) {
      for (const script of Object.keys(fixture.readJson(file).scripts ?? {}).filter((scriptName) =>
        ROUTINE_SCRIPT_PATTERN.test(scriptName),
      )) {
        const { stderr } = fixture.runHook(`${RUNNER_BY_MANIFEST[basename(file)]} ${script}`, { cwd: dirname(file) });
        expect.soft(stderr, `${file}: ${script}`).toBe('');
      }
    }
  });
});
