// Runs the real Codex, Gemini, Copilot and OpenCode clients against a mock model on loopback, with an allow-listed
// environment and a dummy API key.
import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CLIENT_DRIVERS, driveClient } from '../../src/verify/drive-client.ts';
import { createBinDirectory, Fixture } from '../helpers/fixture.ts';
import { ONE_RULE_AND_MASK_CONFIG, ONE_RULE_CONFIG } from '../helpers/rule-configs.ts';
import { AGENT_CLIENTS, getToolPath } from '../helpers/tools.ts';

const GUARD_DIRECTORY = '.claude/hooks/haltline';

function createInstalledFixture(agents, files) {
  const fixture = Fixture.create({ files });
  renameSync(fixture.repo, `${fixture.repo} with space`);
  fixture.repo += ' with space';
  return fixture.install('--agents', agents).runShell('git add -A; git commit -qm guard');
}

const runClient = (agentId, fixture, calls) =>
  driveClient(AGENT_CLIENTS[agentId], calls, { cwd: fixture.repo, env: fixture.env }, CLIENT_DRIVERS[agentId]);

function runVerify(fixture, agentIds, ...flags) {
  const PATH = `${createBinDirectory(...agentIds.map((agentId) => [agentId, AGENT_CLIENTS[agentId]]))}:${fixture.env.PATH}`;
  const { status, stdout } = fixture.runCli(['verify', '--json', ...flags], { env: { PATH } });
  return { status, checks: JSON.parse(stdout).checks };
}

describe.each(Object.keys(AGENT_CLIENTS))('%s', (agentId) => {
  const { createShellCall, createWriteCalls } = CLIENT_DRIVERS[agentId];

  test('runs an allowed command and a file edit, and sends the reason for a stop to the model', async () => {
    const fixture = createInstalledFixture(agentId);
    const calls = [
      createShellCall('chmod 777 README.md'),
      createShellCall('touch ran'),
      ...createWriteCalls(fixture.path('src/new.js'), 'new\n'),
    ];
    const { results, output } = await runClient(agentId, fixture, calls);
    expect(results.get(0), output).toMatch(/system\/chmod-777.*Instead/);
    expect(statSync(fixture.path('README.md')).mode & 0o002).toBe(0);
    expect([fixture.read('ran'), fixture.read('src/new.js')]).toEqual(['', 'new\n']);
  });

  // With all agents configured, Copilot runs two hook entries for each call.
  test('records a file overwrite once, and undo restores the file', async () => {
    const fixture = createInstalledFixture('all').write({ 'draft.md': 'the only copy\n' });
    const path = fixture.path('draft.md');
    // Copilot's file creation tool rejects a path that already exists.
    const editCall = { name: 'edit', input: { path, old_str: 'the only copy', new_str: 'gone' } };
    await runClient(agentId, fixture, agentId === 'copilot' ? [editCall] : createWriteCalls(path, 'gone\n'));
    expect(fixture.read('draft.md')).toBe('gone\n');
    expect(
      fixture.run('sh', [`${GUARD_DIRECTORY}/run.sh`, 'history', '--json']).stdout.match(/"agent": ?"\w+"/g),
    ).toEqual([expect.stringContaining(agentId)]);
    expect(fixture.run('sh', [`${GUARD_DIRECTORY}/run.sh`, 'undo', '--yes']).status).toBe(0);
    expect(fixture.read('draft.md')).toBe('the only copy\n');
  });

  test("saves the agent's own work before a command deletes it", async () => {
    const fixture = createInstalledFixture('all');
    const calls = [createShellCall('mkdir analysis && echo 1 > analysis/a.json'), createShellCall('rm -r analysis')];
    const { results } = await runClient(agentId, fixture, calls);
    expect(existsSync(fixture.path('analysis')), results.get(1)).toBe(false);
    fixture.run('sh', [`${GUARD_DIRECTORY}/run.sh`, 'undo', '--yes']);
    expect(fixture.read('analysis/a.json')).toBe('1\n');
  });

  test('runs no command if the guard directory is missing', async () => {
    const fixture = createInstalledFixture(agentId);
    rmSync(fixture.path(agentId === 'codex' ? '.codex/hooks/haltline' : GUARD_DIRECTORY), { recursive: true });
    const { results } = await runClient(agentId, fixture, [createShellCall('touch ran')]);
    expect([results.size, existsSync(fixture.path('ran'))]).toEqual([1, false]);
  });
});

test('Copilot edits files and receives stop reasons with only the Claude Code hook configured', async () => {
  const fixture = createInstalledFixture('claude');
  const { createShellCall, createWriteCalls } = CLIENT_DRIVERS.copilot;
  const editCall = { name: 'edit', input: { path: fixture.path('src/app.js'), old_str: '42', new_str: '43' } };
  const calls = [
    createShellCall('chmod 777 README.md'),
    editCall,
    ...createWriteCalls(fixture.path('new.txt'), 'new\n'),
  ];
  expect((await runClient('copilot', fixture, calls)).results.get(0)).toContain('system/chmod-777');
  expect([fixture.read('src/app.js'), fixture.read('new.txt')]).toEqual([expect.stringContaining('43'), 'new\n']);
});

test('verify --live passes for every installed client', () => {
  const fixture = createInstalledFixture('all', { '.claude/haltline.json': ONE_RULE_AND_MASK_CONFIG });
  const { status, checks } = runVerify(fixture, Object.keys(AGENT_CLIENTS), '--live');
  const liveChecks = checks.filter(({ section }) => section === 'live');
  expect(
    liveChecks.map((check) => `${check.id} ${check.status}`),
    JSON.stringify(liveChecks),
  ).toEqual([
    'claude skip',
    ...Object.keys(AGENT_CLIENTS).flatMap((agentId) => [`${agentId} pass`, `${agentId}-mask pass`]),
    'cursor skip',
  ]);
  expect(status).toBe(0);
});

test('verify --live fails if Codex ignores a hooks file that passes static validation', () => {
  const fixture = createInstalledFixture('codex', {
    '.claude/haltline.json': ONE_RULE_CONFIG,
    '.codex/hooks.json': {
      hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'true', onFailure: 'Block' }] }] },
    },
  });
  expect(runVerify(fixture, ['codex'], '--live').checks.at(-1)).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('ran a trigger'),
  });
});

test('verify warns until the user trusts the Codex hooks, and an upgrade keeps them trusted', async () => {
  const fixture = createInstalledFixture('codex', { '.claude/haltline.json': ONE_RULE_CONFIG });
  const getTrustCheck = () => runVerify(fixture, ['codex']).checks.find(({ id }) => id === 'codex-trust');
  expect(getTrustCheck()).toMatchObject({
    status: 'warn',
    message: expect.stringContaining('directory is not trusted'),
  });
  fixture.write({ '../../.codex/config.toml': `[projects."${fixture.repo}"]\ntrust_level = "trusted"\n` });
  expect(getTrustCheck()).toMatchObject({ status: 'warn', message: expect.stringContaining('hook is not trusted') });
  await runClient('codex', fixture, []);
  // Simulates an upgrade from a version with one hook entry: only that entry is trusted.
  const config = fixture.read('../../.codex/config.toml');
  fixture.write({
    '../../.codex/config.toml': config.replace(/:(post_tool_use|user_prompt_submit|stop):/g, ':other_$1:'),
  });
  expect(getTrustCheck()).toMatchObject({
    status: 'warn',
    message: expect.stringContaining('is guarded, but skips 3'),
  });
  fixture.write({ '../../.codex/config.toml': config });
  fixture.install('--agents', 'all', '--preset', 'strict');
  expect(getTrustCheck().status).toBe('pass');
});

test('every file that init creates passes prettier --check', () => {
  const fixture = createInstalledFixture('all');
  const directories = ['.claude', '.codex', '.gemini', '.github', '.opencode', '.cursor'];
  const { status, stderr } = fixture.run(process.execPath, [
    getToolPath('prettier/bin/prettier.cjs'),
    '--check',
    ...directories,
  ]);
  expect([stderr, status]).toEqual(['', 0]);
});
