// Runs the real Claude Code against a mock model on loopback, with an allow-listed environment and a dummy API key.
import { existsSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CLIENT_DRIVERS, driveClient } from '../../src/verify/drive-client.ts';
import { createBinDirectory, Fixture } from '../helpers/fixture.ts';
import { ONE_RULE_AND_MASK_CONFIG } from '../helpers/rule-configs.ts';
import { CLAUDE_CLIENTS } from '../helpers/tools.ts';

const SETTINGS_PATH = '.claude/settings.json';
const GUARD_DIRECTORY = '.claude/hooks/haltline';
const createBashCall = (command) => ({ name: 'Bash', input: { command } });

describe.each(Object.entries(CLAUDE_CLIENTS))('the %s client', (release, client) => {
  const runClient = async (fixture, calls, cwd = '.') =>
    (await driveClient(client, calls, { cwd: fixture.path(cwd), env: fixture.env })).results;
  const isWorldWritable = (fixture) => (statSync(fixture.path('README.md')).mode & 0o777) === 0o777;

  function runLiveVerify(settingsOverrides = {}, files = {}) {
    const fixture = Fixture.createGuarded({ '.claude/haltline.json': ONE_RULE_AND_MASK_CONFIG });
    fixture.write({ [SETTINGS_PATH]: { ...fixture.readJson(SETTINGS_PATH), ...settingsOverrides }, ...files });
    const PATH = `${createBinDirectory(['claude', client])}:${fixture.env.PATH}`;
    const { status, stdout } = fixture.runCli(['verify', '--live', '--json'], { env: { PATH } });
    const { checks } = JSON.parse(stdout);
    const liveChecks = checks.filter(({ section }) => section === 'live');
    return {
      fixture,
      status,
      checks,
      liveStatuses: Object.fromEntries(liveChecks.map((check) => [check.id, check.status])),
    };
  }

  test('runs chmod 777 if no guard is installed', async () => {
    const fixture = Fixture.create();
    await runClient(fixture, [createBashCall('chmod 777 README.md')]);
    expect(isWorldWritable(fixture)).toBe(true);
  });

  test('runs an allowed command and stops chmod 777', async () => {
    const fixture = Fixture.createGuarded();
    const results = await runClient(fixture, [createBashCall('touch ran'), createBashCall('chmod 777 README.md')]);
    expect([existsSync(fixture.path('ran')), isWorldWritable(fixture)]).toEqual([true, false]);
    expect(results.get(1)).toContain('system/chmod-777');
  });

  test('overwrites a file, and undo restores it', async () => {
    const fixture = Fixture.createGuarded().write({ 'draft.md': 'the only copy\n' });
    await runClient(fixture, CLIENT_DRIVERS.claude.createWriteCalls(fixture.path('draft.md'), 'gone\n'));
    expect(fixture.read('draft.md')).toBe('gone\n');
    fixture.run('sh', [`${GUARD_DIRECTORY}/run.sh`, 'undo', '--yes']);
    expect(fixture.read('draft.md')).toBe('the only copy\n');
  });

  test('restores a file that sed -i emptied by running undo', async () => {
    const fixture = Fixture.createGuarded().write({ 'draft.md': 'the only copy\n' });
    const draftPath = fixture.path('draft.md');
    await runClient(
      fixture,
      [`sed -i d '${draftPath}'`, `cp '${draftPath}' wrecked`, `sh ${GUARD_DIRECTORY}/run.sh undo --yes`].map(
        createBashCall,
      ),
    );
    expect([fixture.read('wrecked'), fixture.read('draft.md')]).toEqual(['', 'the only copy\n']);
  });

  test('is guarded by the pin on a branch that predates the install, and after switching back', async () => {
    const fixture = Fixture.createGuarded().runShell('git branch old HEAD~');
    // The client takes several seconds to reload changed settings.
    const createBranchCommands = (branch) => [
      `git checkout ${branch}`,
      `touch on-${branch}; sleep 4`,
      'chmod 777 README.md',
    ];
    const results = await runClient(
      fixture,
      [...createBranchCommands('old'), ...createBranchCommands('main')].map(createBashCall),
    );
    expect(['on-old', 'on-main'].map((name) => existsSync(fixture.path(name)))).toEqual([true, true]);
    expect([results.get(2), results.get(5)]).toEqual(Array(2).fill(expect.stringContaining('system/chmod-777')));
  });

  test('applies the pin when started in a subdirectory', async () => {
    const results = await runClient(Fixture.createGuarded(), [createBashCall('chmod 777 ../README.md')], 'src');
    expect(results.get(0)).toContain('system/chmod-777');
  });

  test.each([
    [
      'and its pin deleted',
      (fixture) => fixture.runShell(`rm -r '${fixture.path(GUARD_DIRECTORY)}' '${fixture.path('.git/haltline')}'`),
    ],
    ['crashing', (fixture) => fixture.write({ [`${GUARD_DIRECTORY}/guard.cjs`]: 'throw new Error("broken");' })],
  ])('runs no command with the guard %s', async (_, injectFault) => {
    const fixture = Fixture.createGuarded();
    injectFault(fixture);
    expect((await runClient(fixture, [createBashCall('touch ran')])).get(0)).toContain('PreToolUse');
    expect(existsSync(fixture.path('ran'))).toBe(false);
  });

  test('applies the user-scope guard when started in a subdirectory', async () => {
    const fixture = Fixture.create().install('--user');
    const results = await runClient(fixture, [createBashCall('chmod 777 ../README.md')], 'src');
    expect([results.get(0), isWorldWritable(fixture)]).toEqual([expect.stringContaining('system/chmod-777'), false]);
  });

  test.each([[[]], [['--user']]])('applies the deny rules of init %j when hooks are disabled', async (flags) => {
    const fixture = Fixture.create().write({
      '.env': 'KEY=private',
      '.claude/settings.local.json': { disableAllHooks: true },
    });
    fixture.install('--deny-env', ...flags);
    const deniedWritePath = `${flags.length > 0 ? fixture.home : fixture.repo}/${GUARD_DIRECTORY}/planted.txt`;
    const readPaths = [`${fixture.home}/.ssh/id_ed25519`, fixture.path('.env'), fixture.path('README.md')];
    const results = await runClient(fixture, [
      { name: 'Write', input: { file_path: deniedWritePath, content: 'x' } },
      ...readPaths.map((path) => ({ name: 'Read', input: { file_path: path } })),
    ]);
    const isDenied = (text) => /denied by your permission settings/.test(text);
    expect([...results.values()].map(isDenied)).toEqual([true, true, true, false]);
    expect(existsSync(deniedWritePath)).toBe(false);
  });

  test("verify --live overrides the project's env settings and runs none of its other hooks", () => {
    const markerPath = new Fixture().path('ran');
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${markerPath}` }] }] };
    const env = {
      ANTHROPIC_BASE_URL: 'http://127.0.0.1:9',
      HTTPS_PROXY: 'http://127.0.0.1:9',
      CLAUDE_CODE_USE_BEDROCK: '1',
    };
    const result = runLiveVerify({ env }, { '.claude/settings.local.json': { hooks } });
    expect(result.liveStatuses).toEqual({
      control: 'pass',
      Bash: 'pass',
      Monitor: release === 'old' ? 'skip' : 'pass',
      Write: 'pass',
      'claude-mask': release === 'old' ? 'warn' : 'pass',
    });
    expect(result.checks.some(({ id }) => id === 'old-client')).toBe(release === 'old');
    expect([result.status, existsSync(markerPath)]).toEqual([0, false]);
  });

  test('verify --live fails if an invalid cleanupPeriodDays makes the client ignore the settings', () => {
    expect(runLiveVerify({ cleanupPeriodDays: 'soon' })).toMatchObject({
      status: 1,
      liveStatuses: { Bash: 'fail', Write: 'fail' },
    });
  });

  test('verify --live fails if the client ignores settings that pass static validation', () => {
    const { status, checks, fixture } = runLiveVerify({ respectGitignore: 'sometimes' });
    expect(checks.filter((check) => check.status === 'fail').map(({ id }) => id)).toEqual(
      expect.arrayContaining(['Bash', 'Write']),
    );
    expect([status, fixture.runCli(['verify']).status]).toEqual([1, 0]);
  });
});
