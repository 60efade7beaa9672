import { existsSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { verifyOtherAgents } from '../../../src/verify/runtime-checks.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess, runInstall, runUninstall } from '../../helpers/in-process.ts';
import { ONE_RULE_CONFIG } from '../../helpers/rule-configs.ts';
import { isInsertionInto } from '../../helpers/text.ts';
import { slowTest } from '../../helpers/thorough.ts';
import { runPartialVerify } from '../../helpers/verify.ts';

const MANIFEST_PATH = '.claude/hooks/haltline/manifest.json';
const HOOK_FILES = {
  codex: '.codex/hooks.json',
  gemini: '.gemini/settings.json',
  copilot: '.github/hooks/haltline.json',
  cursor: '.cursor/hooks.json',
};
const PLUGIN_PATH = '.opencode/plugins/haltline.js';
const USER_HOOK_GROUP = { hooks: [{ type: 'command', command: 'echo hi' }] };
const POPULATED_SETTINGS = JSON.stringify(
  { hooks: { PreToolUse: [USER_HOOK_GROUP], BeforeTool: [USER_HOOK_GROUP], preToolUse: [USER_HOOK_GROUP] } },
  null,
  2,
);

const createHookFiles = (text) => Object.fromEntries(Object.values(HOOK_FILES).map((file) => [file, text]));
const getGitStatus = (fixture) => fixture.run('git', ['status', '--porcelain']).stdout;

const listAgentChecks = async (fixture) =>
  (await runPartialVerify(fixture, { dynamicChecks: [verifyOtherAgents] })).checks.filter(
    ({ section }) => section === 'agents',
  );

test.each([
  '',
  '{ }\n',
  '{"hooks":{"Stop":[]}}',
  POPULATED_SETTINGS,
  `\uFEFF${POPULATED_SETTINGS.replaceAll('\n', '\r\n').replaceAll('  ', '\t')}`,
])("inserts the entry into each agent's file, and uninstall restores the original bytes: case %#", async (text) => {
  const fixture = await runInstall(Fixture.create().write(createHookFiles(text)), '--agents', 'all');
  for (const file of Object.values(HOOK_FILES))
    expect([isInsertionInto(text, fixture.read(file)), fixture.read(file).includes('run.sh')]).toEqual([true, true]);
  await runUninstall(await runInstall(fixture));
  for (const file of Object.values(HOOK_FILES)) expect(fixture.read(file)).toBe(text);
});

test.each(['// ours\n{\n  "ui": {} // plain\n}\n', '{ /* none */ "hooks": {\n  // later\n} }'])(
  'preserves comments in the Gemini settings: case %#',
  async (text) => {
    const fixture = Fixture.create().write({ [HOOK_FILES.gemini]: text });
    expect(isInsertionInto(text, (await runInstall(fixture, '--agents', 'gemini')).read(HOOK_FILES.gemini))).toBe(true);
    await runUninstall(fixture);
    expect(fixture.read(HOOK_FILES.gemini)).toBe(text);
  },
);

test.each([
  [HOOK_FILES.codex, '{\n// mine\n}', 'line 2: a comment'],
  [HOOK_FILES.codex, '{\n"$schema": "x"\n}', 'line 2: $schema is not a key'],
  [HOOK_FILES.gemini, '{\n/* a\nb */\n"hooks": []\n}', 'line 4: hooks must be an object'],
  [HOOK_FILES.cursor, '{\n"hooks": {\n"preToolUse": {} } }', 'line 3: hooks.preToolUse must be a list'],
  [HOOK_FILES.copilot, '{ "version": 2 }', 'line 1: version must be 1'],
])('rejects an invalid %s and reports the line: case %#', async (file, text, expectedError) => {
  const fixture = Fixture.create().write({ [file]: text });
  const initialSnapshot = fixture.takeSnapshot();
  const stderr = expect.stringContaining(`${file}, ${expectedError}`);
  expect(await runCliInProcess(fixture, ['--yes', '--agents', 'all'])).toMatchObject({ status: 1, stderr });
  expect(fixture.takeSnapshot()).toEqual(initialSnapshot);
  expect((await runInstall(fixture)).read(file)).toBe(text);
});

test('appends a stable Codex entry that runs nothing outside .codex', async () => {
  const fixture = Fixture.create().write({ [HOOK_FILES.codex]: POPULATED_SETTINGS });
  const groups = (await runInstall(fixture, '--agents', 'codex')).readJson(HOOK_FILES.codex).hooks.PreToolUse;
  const command = `sh -c '. "$0"; echo "haltline: run.sh is damaged" >&2; exit 2' "$(git rev-parse --show-toplevel 2>/dev/null || pwd)/.codex/hooks/haltline/run.sh" --codex || exit 2`;
  expect(groups).toEqual([USER_HOOK_GROUP, { hooks: [{ type: 'command', command, timeout: 60, onFailure: 'block' }] }]);
  rmSync(fixture.path('.claude/hooks'), { recursive: true });
  const getChmodExitCode = () => fixture.runHook('chmod 777 app.js', { command, cwd: 'src' }).status;
  expect([getChmodExitCode(), existsSync(fixture.path('.claude/settings.json'))]).toEqual([2, false]);
  fixture.write({ '.claude/haltline.json': { rules: { system: 'off' } } });
  expect(getChmodExitCode()).toBe(0);
});

test('refuses to write the Codex guard through a symlink', async () => {
  const fixture = Fixture.createGuarded().runShell('mkdir .codex; ln -s ../.claude/hooks .codex/hooks');
  const stderr = expect.stringContaining('.codex/hooks is a link');
  expect(await runCliInProcess(fixture, ['--yes', '--agents', 'all'])).toMatchObject({ status: 1, stderr });
});

test("converts a Claude Code entry in another agent's file to that agent's entry", async () => {
  const fixture = Fixture.createGuarded();
  fixture.write({
    [HOOK_FILES.gemini]: { hooks: { BeforeTool: fixture.readJson('.claude/settings.json').hooks.PreToolUse } },
  });
  expect((await runInstall(fixture)).readJson(HOOK_FILES.gemini).hooks.BeforeTool).toEqual([
    { hooks: [expect.objectContaining({ command: expect.stringContaining('--gemini') })] },
  ]);
});

test('--yes keeps the previous agents and lists detected ones, and --agents removes unlisted agents', async () => {
  const fixture = Fixture.create().write({ 'GEMINI.md': '' });
  expect((await runCliInProcess(fixture, ['--yes', '--no-verify'])).output).toContain('Add --agents claude,gemini');
  expect(fixture.readJson(MANIFEST_PATH).agents).toEqual(['claude']);
  expect(
    (await runInstall(await runInstall(fixture, '--agents', 'opencode,codex'))).readJson(MANIFEST_PATH).agents,
  ).toEqual(['codex', 'opencode']);
  expect(existsSync(fixture.path('.claude/settings.json'))).toBe(false);
  await runInstall(fixture, '--agents', 'claude');
  expect(getGitStatus(fixture)).toBe('?? .claude/\n?? GEMINI.md\n');
  expect(fixture.read('.claude/settings.json')).toBe(Fixture.createGuarded().read('.claude/settings.json'));
});

test.each([[['--agents', 'vim']], [['--agents', 'codex', '--user']]])('%j is a usage error', async (args) =>
  expect((await runCliInProcess(Fixture.create(), ['--yes', ...args])).status).toBe(2),
);

test("uninstall ignores a manifest entry that points to a user's file", async () => {
  const fixture = Fixture.createGuarded();
  const agentFiles = { 'README.md': '', '.codex/hooks/haltline/../../../README.md': '' };
  await runUninstall(fixture.write({ [MANIFEST_PATH]: { ...fixture.readJson(MANIFEST_PATH), agentFiles } }));
  expect(fixture.read('README.md')).toBe('# app\n');
});

describe('verify', () => {
  test("reports the error in each agent's hook configuration", async () => {
    const fixture = await runInstall(Fixture.create(), '--agents', 'codex,gemini,copilot,opencode');
    fixture.write({
      '.codex/config.toml': '[features]\nhooks = false\n',
      [HOOK_FILES.gemini]: fixture.read(HOOK_FILES.gemini).replace(' || exit 2', ''),
      [HOOK_FILES.copilot]: '{',
      [PLUGIN_PATH]: `${fixture.read(PLUGIN_PATH)}}`,
    });
    expect((await listAgentChecks(fixture)).flatMap((check) => (check.status === 'fail' ? check.message : []))).toEqual(
      [
        expect.stringMatching(/^Codex: .codex\/config.toml turns/),
        expect.stringMatching(/^Gemini CLI: the entry .* changed/),
        expect.stringMatching(/^Copilot CLI: .*line 1/),
        expect.stringMatching(/^OpenCode: .*did not stop/),
      ],
    );
  });

  slowTest('checks the Codex copy of the guard in an install without Claude Code', async () => {
    const fixture = await runInstall(
      Fixture.createGuarded({ '.claude/haltline.json': ONE_RULE_CONFIG }),
      '--agents',
      'codex',
    );
    expect((await runCliInProcess(fixture, ['verify'])).status).toBe(0);
    fixture.write({ '.codex/hooks/haltline/guard.cjs': '// nothing\n' });
    expect((await listAgentChecks(fixture))[0]).toMatchObject({ id: 'codex', status: 'fail' });
  });
});
