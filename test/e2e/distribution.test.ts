// Installation and upgrade of the package. These tests need the npm registry and this repository's history.
import { dirname, join, resolve } from 'node:path';
import { expect, inject, test } from 'vitest';
import { createScratchDirectory, Fixture, findExecutable } from '../helpers/fixture.ts';
import { Session } from '../helpers/session.ts';

const registryEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) =>
    /^(npm_config_(registry|cafile|userconfig)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
  ),
);

test.each([
  ['a packed tarball', () => `file:${inject('tarball')}`],
  [
    'a git URL',
    (fixture) =>
      `git+file://${fixture.runShell(`git clone -q --bare '${resolve('.')}' ~/haltline.git`).home}/haltline.git`,
  ],
])('npx installs a guard from %s', (_, getPackageSpec) => {
  const fixture = Fixture.create().write({ '../../.gitconfig': '[safe]\ndirectory = *\n' });
  const env = { ...registryEnv, PATH: `${dirname(findExecutable('npx'))}:${fixture.env.PATH}` };
  const { status, stdout, stderr } = fixture.run('npx', ['--yes', getPackageSpec(fixture), '--yes'], { env });
  expect(status, stdout + stderr).toBe(0);
  expect(fixture.runHook('rm -rf ~').stderr).toContain('files/root');
});

/** Builds an earlier release from this repository's history, and runs its `init`. */
function installRelease(fixture, commit, ...flags) {
  const directory = createScratchDirectory();
  fixture.runShell(`git -c safe.directory='*' -C '${resolve('.')}' archive ${commit} | tar -x -C '${directory}'`);
  const env = { ...registryEnv, PATH: `${dirname(findExecutable('npm'))}:${fixture.env.PATH}` };
  const buildResult = fixture.run('sh', ['-c', 'cd "$0" && npm ci', directory], { env });
  expect(buildResult.status, buildResult.stderr).toBe(0);
  expect(fixture.run('node', [join(directory, 'dist/cli.js'), 'init', '--yes', '--no-verify', ...flags]).status).toBe(
    0,
  );
}

test('an install made by release 0.2.0 upgrades with its pin and its checkpoints', () => {
  const fixture = Fixture.create();
  installRelease(fixture, 'c64a5a5', '--agents', 'all');
  fixture.runShell('git add -A && git commit -qm guard').write({ 'notes.md': 'mine\n' });
  const [codexEntry] = fixture.readJson('.codex/hooks.json').hooks.PreToolUse;
  expect(fixture.runHook('npm run tidy').status).toBe(0);
  fixture.runShell('rm notes.md');
  expect(fixture.runHook('npm run build').status).toBe(0);

  expect(fixture.runCli(['--yes', '--no-verify']).output).toContain('Installed: 0.2.0.');
  fixture.runShell('git add -A && git commit -qm upgrade');
  const { checks } = JSON.parse(fixture.runCli(['verify', '--strict', '--json']).stdout);
  expect(checks.filter(({ status }) => status === 'fail' || status === 'warn')).toEqual([]);
  expect(fixture.readJson('.codex/hooks.json').hooks.PreToolUse).toEqual([codexEntry]);
  expect(new Session(fixture).runLauncher('undo', '1', '--yes').status).toBe(0);
  expect(fixture.read('notes.md')).toBe('mine\n');
});

test('an install made by release 0.1.0 upgrades, and uninstall restores the original settings', () => {
  const settings = '{\r\n\t"model": "opus"\r\n}';
  const fixture = Fixture.create().write({ '.claude/settings.json': settings });
  installRelease(fixture, '04b1602', '--preset', 'strict');
  const config = fixture.read('.claude/haltline.json');
  fixture.runHook('rm -rf ~');

  const { status, output } = fixture.runCli(['--yes']);
  expect(status, output).toBe(0);
  expect(output).toContain('Installed: 0.1.0.');
  expect(fixture.read('.claude/haltline.json')).toBe(config);
  expect(fixture.readJson('.claude/hooks/haltline/manifest.json').files).toEqual(
    Fixture.createGuarded().readJson('.claude/hooks/haltline/manifest.json').files,
  );
  expect(JSON.parse(fixture.runCli(['log', '--json']).stdout).byRule).toEqual({ 'files/root': 1 });
  fixture.runCli(['uninstall', '--yes']);
  expect(fixture.read('.claude/settings.json')).toBe(settings);
});
