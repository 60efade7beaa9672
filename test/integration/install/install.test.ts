import { chmodSync, existsSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { EMPTY_PROFILE } from '../../../src/guard/config/profile.ts';
import { applyEdits } from '../../../src/install/apply.ts';
import { getDefaultChoices } from '../../../src/install/choices.ts';
import { resolveLocation } from '../../../src/install/location.ts';
import { hashContent } from '../../../src/install/manifest.ts';
import { planInstall } from '../../../src/install/plan.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess, runInstall, runUninstall } from '../../helpers/in-process.ts';
import { ONE_RULE_CONFIG } from '../../helpers/rule-configs.ts';
import { isInsertionInto } from '../../helpers/text.ts';

const SETTINGS_PATH = '.claude/settings.json';
const GUARD_DIRECTORY = '.claude/hooks/haltline';
const USER_HOOK_GROUP = { matcher: 'Bash', hooks: [{ type: 'command', command: 'echo hi' }] };
const POPULATED_SETTINGS = JSON.stringify(
  { permissions: { deny: ['Read(x)'] }, hooks: { PreToolUse: [USER_HOOK_GROUP] } },
  null,
  2,
);

test('init runs a self-test without side effects and prints the files to commit', () => {
  // test/e2e/self-test.test.ts triggers every rule.
  const fixture = Fixture.create().write({
    'package.json': { dependencies: { pg: '8', prisma: '6' } },
    '.claude/haltline.json': ONE_RULE_CONFIG,
  });
  const { status, output } = fixture.runCli(['--yes']);
  expect(output).toMatch(/Databases\s+postgres \(pg in package.json\)/);
  expect(output).toMatch(/(\d+) of \1 rules stopped their trigger/);
  expect(output).toContain('git add .claude/settings.json');
  expect(status).toBe(0);
  expect(fixture.run('git', ['status', '--porcelain']).stdout).toBe(' M package.json\n?? .claude/\n');
  expect(existsSync(`${fixture.home}/.claude`)).toBe(false);
});

test('the generated files are small, reproducible and free of absolute paths', async () => {
  const [firstFixture, secondFixture] = [Fixture.create().install(), await runInstall(Fixture.create())];
  const fileNames = readdirSync(firstFixture.path(GUARD_DIRECTORY));
  const readGeneratedFiles = (fixture) => fileNames.map((name) => fixture.read(`${GUARD_DIRECTORY}/${name}`)).join('');
  expect(readGeneratedFiles(firstFixture) === readGeneratedFiles(secondFixture)).toBe(true);
  expect(readGeneratedFiles(firstFixture)).not.toContain(firstFixture.home);
  expect(readGeneratedFiles(firstFixture)).not.toContain(process.cwd());
  expect(Buffer.byteLength(readGeneratedFiles(firstFixture))).toBeLessThan(1_560_000);
  expect(fileNames.length).toBeLessThanOrEqual(16);
});

test('the guard works from a path with spaces and quotes, after a CRLF checkout', async () => {
  const fixture = Fixture.createGuarded().runShell(
    `for f in ${GUARD_DIRECTORY}/*; do sed 's/$/\r/' "$f" > x; mv x "$f"; done; cp -R . "../it's \\$my app"`,
  );
  fixture.repo = fixture.path("../it's $my app");
  expect([fixture.runHook('ls').status, fixture.runHook('rm -rf ~').stderr]).toEqual([
    0,
    expect.stringContaining('files/root'),
  ]);
  expect((await runCliInProcess(fixture, ['--yes', '--no-verify'])).output).toContain('Everything is up to date');
});

test('escapes repository content that is embedded in guard.cjs', async () => {
  const fixture = await runInstall(
    Fixture.create().write({ 'compose.yaml': "services:\n  db:\n    volumes: ['./a\"b`${x}*/<c>:/data']\n" }),
  );
  expect(fixture.read(`${GUARD_DIRECTORY}/guard.cjs`)).toContain('"/a\\"b`${x}*/<c>"');
  expect(fixture.runHook('ls').status).toBe(0);
});

describe.each(
  Object.entries({
    empty: '',
    blank: ' \n',
    braces: '{}',
    'spaced braces': '{ }\n',
    'empty containers': '{\n  "hooks": { "PreToolUse": [ ] },\n  "permissions": {\n  }\n}\n',
    'one line': '{"model":"opus","hooks":{"Stop":[]}}',
    full: POPULATED_SETTINGS,
    'CRLF and BOM': `\uFEFF${POPULATED_SETTINGS.replaceAll('\n', '\r\n')}\r\n`,
    tabs: POPULATED_SETTINGS.replaceAll('  ', '\t'),
    'odd values':
      '{\n    "9": 12345678901234567890, "1": -1.0e3,\n    "s": "\\u00e9 é \u2028 // ,}",\n    "hooks": {}, "hooks": { "Stop": [] }\n}',
  }),
)('existing settings: %s', (_, text) => {
  test('init only inserts text, and uninstall restores the original bytes', async () => {
    const fixture = await runInstall(Fixture.create().write({ [SETTINGS_PATH]: text }));
    const mergedText = fixture.read(SETTINGS_PATH);
    expect(isInsertionInto(text, mergedText)).toBe(true);
    expect(JSON.parse(mergedText.replace('\uFEFF', '')).hooks.PreToolUse.at(-1).hooks[0]).toMatchObject({
      onFailure: 'block',
    });
    if (text.includes('\r\n')) expect(mergedText).not.toMatch(/[^\r]\n/);
    if (text.includes('\t')) expect(mergedText).not.toMatch(/^\t* /m);
    expect((await runUninstall(fixture)).status).toBe(0);
    expect(fixture.read(SETTINGS_PATH)).toBe(text);
    expect(readdirSync(fixture.path('.claude'))).toEqual(['settings.json']);
  });
});

test.each([
  ['{\n  // mine\n  "model": "opus"\n}', 'line 2: a comment'],
  ['{\n  "model": "opus",\n}', 'line 2: a trailing comma'],
  ['{\n  "a": 1\n  "b": 2\n}', 'line 3: unexpected'],
  ['{\n  "a": tru\n}', 'line 2: unexpected'],
  ['{\n  "a": [', 'line 2: the file ends too early'],
  ['[]', 'one JSON object'],
  ['{\n\n  "cleanupPeriodDays": "soon"\n}', 'line 3: cleanupPeriodDays must be a whole number'],
  [
    '{ "hooks": { "PreToolUse": [\n{ "hooks": [{ "type": "command" }] }] } }',
    'line 2: hooks.PreToolUse[0].hooks[0] has no "command"',
  ],
  [
    '{ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "x", "timeout": "5" }] }] } }',
    'timeout must be a number',
  ],
  [Buffer.from('\uFEFF{}', 'utf16le'), 'not UTF-8'],
])('rejects settings that Claude Code rejects, and writes nothing: case %#', async (text, expectedError) => {
  const fixture = Fixture.create().write({ [SETTINGS_PATH]: text });
  const initialSnapshot = fixture.takeSnapshot();
  expect(await runCliInProcess(fixture, ['--yes'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(expectedError),
  });
  expect(fixture.takeSnapshot()).toEqual(initialSnapshot);
});

test('preserves the file mode and the symlink of the settings file', async () => {
  const fixture = Fixture.create()
    .write({ 'team.json': '{}\n' })
    .runShell('mkdir .claude; ln -s ../team.json .claude/settings.json');
  chmodSync(fixture.path('team.json'), 0o660);
  await runInstall(fixture);
  expect(lstatSync(fixture.path(SETTINGS_PATH)).isSymbolicLink()).toBe(true);
  expect(statSync(fixture.path('team.json')).mode & 0o777).toBe(0o660);
  expect(fixture.read('team.json')).toContain('haltline');
});

test('leaves the settings unchanged if the guard cannot be written', async () => {
  const fixture = Fixture.create().write({ [SETTINGS_PATH]: '{}', '.claude/hooks': 'a file in the way' });
  expect(await runCliInProcess(fixture, ['--yes'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('ENOTDIR'),
  });
  expect(fixture.read(SETTINGS_PATH)).toBe('{}');
});

test('does not overwrite settings that changed between planning and writing', () => {
  const fixture = Fixture.create().write({ [SETTINGS_PATH]: '{}' });
  const location = resolveLocation({ dir: fixture.repo });
  const edits = planInstall(location, EMPTY_PROFILE, getDefaultChoices(location, undefined, {}));
  fixture.write({ [SETTINGS_PATH]: '{ "model": "opus" }' });
  expect(() => applyEdits(edits, location)).toThrow('has changed since it was read');
  expect([fixture.read(SETTINGS_PATH), existsSync(fixture.path(GUARD_DIRECTORY))]).toEqual([
    '{ "model": "opus" }',
    false,
  ]);
});

test('ignores a manifest entry that points outside the generated directory', async () => {
  const fixture = Fixture.createGuarded();
  const manifest = fixture.readJson(`${GUARD_DIRECTORY}/manifest.json`);
  manifest.files['../../../README.md'] = hashContent(fixture.read('README.md'));
  await runInstall(fixture.write({ [`${GUARD_DIRECTORY}/manifest.json`]: manifest }));
  expect(fixture.read('README.md')).toBe('# app\n');
});

test('installs at the repository root when run from a subdirectory', async () => {
  const fixture = Fixture.create();
  await runCliInProcess(fixture, ['--yes', '--no-verify'], { cwd: 'src' });
  expect([existsSync(fixture.path(GUARD_DIRECTORY)), existsSync(fixture.path('src/.claude'))]).toEqual([true, false]);
});

test.each([
  [['--dry-run'], 0, 'Nothing was written'],
  [[], 2, 'Add --yes'],
  [['uninstall'], 2, 'Add --yes'],
  [['--yes', '--preset', 'loose'], 2, 'balanced, strict'],
  [['verfy'], 2, 'unknown command'],
  [['--yes', '--dir', 'missing'], 2, 'not a directory'],
])('%j exits %i and writes nothing', async (args, status, text) => {
  const fixture = Fixture.create();
  expect(await runCliInProcess(fixture, args)).toMatchObject({ status, output: expect.stringContaining(text) });
  expect(existsSync(fixture.path('.claude'))).toBe(false);
});

test('deny rules depend on the detected stack, and cover env files only with --deny-env', async () => {
  const fixture = await runInstall(Fixture.create().write({ Gemfile: "gem 'rails'\n" }));
  const readDenyRules = () => fixture.readJson(SETTINGS_PATH).permissions.deny;
  expect(readDenyRules()).toEqual(
    expect.arrayContaining(['Edit(/.claude/hooks/haltline/**)', 'Read(config/master.key)']),
  );
  expect(readDenyRules()).not.toContain('Read(.env)');
  await runInstall(fixture, '--deny-env');
  expect(readDenyRules()).toContain('Read(.env)');
  expect(fixture.readJson(`${GUARD_DIRECTORY}/manifest.json`).added.deny).toEqual(readDenyRules());
});

describe('a repeated init', () => {
  test('changes no file if there is nothing to upgrade', async () => {
    const fixture = await runInstall(Fixture.create(), '--preset', 'strict');
    const initialSnapshot = fixture.takeSnapshot();
    expect((await runInstall(fixture)).takeSnapshot()).toEqual(initialSnapshot);
  });

  test('repeats detection, keeps every choice, and repairs the entry in place', async () => {
    const fixture = Fixture.createGuarded();
    const config = '{\r\n\t"preset": "strict", "rules": { "docker": "off" }\r\n}';
    const settings = fixture.readJson(SETTINGS_PATH);
    Object.assign(settings.hooks.PreToolUse[0], { matcher: 'Bash' });
    Object.assign(settings.hooks.PreToolUse[0].hooks[0], { async: true, timeout: 45 });
    settings.hooks.PreToolUse.push(USER_HOOK_GROUP);
    settings.permissions.deny.pop();
    await runInstall(
      fixture.write({
        '.claude/haltline.json': config,
        [SETTINGS_PATH]: settings,
        'go.mod': 'require github.com/lib/pq v1.0.0\n',
      }),
    );
    const { hooks, permissions } = fixture.readJson(SETTINGS_PATH);
    expect(hooks.PreToolUse).toEqual([
      {
        matcher: expect.stringContaining('mcp__'),
        hooks: [{ type: 'command', command: fixture.hookCommand, onFailure: 'block', timeout: 45 }],
      },
      USER_HOOK_GROUP,
    ]);
    expect(permissions).toEqual(settings.permissions);
    expect(fixture.read('.claude/haltline.json')).toBe(config);
    expect(fixture.read(`${GUARD_DIRECTORY}/guard.cjs`)).toContain('"postgres"');
  });

  test('shows an edit to a generated file, and overwrites it only with --force', async () => {
    const fixture = Fixture.createGuarded().runShell(`echo '// my tweak' >> ${GUARD_DIRECTORY}/guard.cjs`);
    expect(await runCliInProcess(fixture, ['--yes'])).toMatchObject({
      status: 1,
      output: expect.stringMatching(/-\/\/ my tweak[\s\S]*--force/),
    });
    expect(fixture.read(`${GUARD_DIRECTORY}/guard.cjs`)).toContain('my tweak');
    expect((await runInstall(fixture, '--force')).read(`${GUARD_DIRECTORY}/guard.cjs`)).not.toContain('my tweak');
  });

  test('lists added and removed rules, and refuses to downgrade without --force', async () => {
    const fixture = Fixture.createGuarded();
    const manifest = fixture.readJson(`${GUARD_DIRECTORY}/manifest.json`);
    fixture.write({
      [`${GUARD_DIRECTORY}/manifest.json`]: {
        ...manifest,
        version: '10.0.0',
        rules: [...manifest.rules.slice(1), 'future/rule'],
      },
    });
    const { status, output } = await runCliInProcess(fixture, ['--yes']);
    expect(status).toBe(1);
    for (const text of [
      'Installed: 10.0.0',
      `New rules: ${manifest.rules[0]}`,
      'Rules that go: future/rule',
      '--force to downgrade',
    ])
      expect(output).toContain(text);
    expect((await runInstall(fixture, '--force')).readJson(`${GUARD_DIRECTORY}/manifest.json`)).toEqual(manifest);
  });
});

describe('uninstall', () => {
  test('removes .claude if init created it', async () => {
    const fixture = Fixture.createGuarded();
    await runUninstall(fixture);
    expect(existsSync(fixture.path('.claude'))).toBe(false);
  });

  test('keeps settings and files that the user added after init', async () => {
    const fixture = Fixture.createGuarded();
    const settings = fixture.readJson(SETTINGS_PATH);
    settings.hooks.PreToolUse.push(USER_HOOK_GROUP);
    settings.permissions.deny.splice(1, 0, 'Read(mine)');
    fixture.write({
      [SETTINGS_PATH]: settings,
      '.claude/haltline.json': { preset: 'strict' },
      '.claude/hooks/mine.sh': '',
    });
    await runUninstall(fixture);
    expect(fixture.read(SETTINGS_PATH)).toBe(
      JSON.stringify({ hooks: { PreToolUse: [USER_HOOK_GROUP] }, permissions: { deny: ['Read(mine)'] } }, null, 2),
    );
    expect(readdirSync(fixture.path('.claude'), { recursive: true }).sort()).toEqual([
      'haltline.json',
      'hooks',
      'hooks/mine.sh',
      'settings.json',
    ]);
  });

  test("keeps a hook that only mentions the guard, and a user's file in the generated directory", async () => {
    const userHookGroup = { matcher: 'Edit', hooks: [{ type: 'command', command: 'protect .claude/hooks/haltline/' }] };
    const fixture = Fixture.create().write({ [SETTINGS_PATH]: { hooks: { PreToolUse: [userHookGroup] } } });
    const originalSettings = fixture.read(SETTINGS_PATH);
    (await runInstall(fixture)).write({
      [`${GUARD_DIRECTORY}/mine.cjs`]: '',
      [`${GUARD_DIRECTORY}/manifest.json`]: '',
    });
    await runUninstall(fixture);
    expect(fixture.readJson(SETTINGS_PATH).hooks).toEqual(JSON.parse(originalSettings).hooks);
    expect(readdirSync(fixture.path(GUARD_DIRECTORY))).toEqual(['mine.cjs']);
  });

  test('reports a removed generated file that had been edited', async () => {
    const fixture = Fixture.createGuarded().runShell(`echo '// my tweak' >> ${GUARD_DIRECTORY}/guard.cjs`);
    expect((await runUninstall(fixture)).output).toMatch(/were edited.*guard\.cjs/);
  });

  test('succeeds if the guard, its manifest and its config are corrupt', async () => {
    const fixture = Fixture.createGuarded().write({
      [`${GUARD_DIRECTORY}/manifest.json`]: '<<<<',
      [`${GUARD_DIRECTORY}/engine.cjs`]: '(',
      '.claude/haltline.json': '{',
    });
    expect((await runUninstall(fixture)).status).toBe(0);
    expect(fixture.read(SETTINGS_PATH)).not.toContain('haltline');
    expect(existsSync(fixture.path(GUARD_DIRECTORY))).toBe(false);
  });
});
