// The real Claude Code runs the same hook entries with sh and with PowerShell, against a mock model on loopback, with
// an allow-listed environment and a dummy API key.
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createClaudeHookFile } from '../../src/guard/agents/claude/entry.ts';
import { quoteForUserShell } from '../../src/guard/impact/path-format.ts';
import { CLIENT_DRIVERS, driveClient } from '../../src/verify/drive-client.ts';
import { createBinDirectory, createEnvWithoutNode, createHookEvent, Fixture } from '../helpers/fixture.ts';
import { ONE_RULE_AND_MASK_CONFIG } from '../helpers/rule-configs.ts';
import { CLAUDE_CLIENTS, PWSH_PATH } from '../helpers/tools.ts';

const SETTINGS_PATHS = ['.claude/settings.json', '.claude/settings.local.json'];
const GUARD_DIRECTORY = '.claude/hooks/haltline';
const BLOCKED_COMMAND = 'chmod 777 README.md';
const PWSH_ENV = { POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off' };

/** Creates a guarded repository whose path needs quoting in both shells. */
function createGuardedFixture() {
  const fixture = Fixture.createGuarded().runShell('git branch old HEAD~');
  const repoPath = `${fixture.repo} of José's [1] $x`;
  renameSync(fixture.repo, repoPath);
  Object.assign(fixture.env, PWSH_ENV, { PATH: `${createBinDirectory(['pwsh', PWSH_PATH])}:${fixture.env.PATH}` });
  return Object.assign(fixture, { repo: repoPath });
}

/** Sets the `shell` key of every hook. On Linux, `powershell` simulates Windows without Git Bash. */
function setHookShell(fixture, shell) {
  for (const file of SETTINGS_PATHS.filter((name) => existsSync(fixture.path(name)))) {
    fixture.write({ [file]: fixture.read(file).replaceAll('"type": "command"', `$&, "shell": "${shell}"`) });
  }
  return fixture;
}

const GUARD_FAULTS = [
  ['is missing', `rm ${GUARD_DIRECTORY}/guard.cjs`],
  ['is empty', `: > ${GUARD_DIRECTORY}/guard.cjs`],
  ['crashes', `echo 'throw 1' > ${GUARD_DIRECTORY}/engine.cjs`],
  ['is gone with its pin', `rm -r ${GUARD_DIRECTORY} .git/haltline`],
];

describe.each(
  Object.entries(CLAUDE_CLIENTS).flatMap(([release, client]) =>
    ['bash', 'powershell'].map((shell) => [release, shell, client]),
  ),
)('the %s client with %s', (_, shell, client) => {
  async function runClient(fixture, commands, { cwd = '.', env } = {}) {
    const spawnOptions = { cwd: fixture.path(cwd), env: { ...fixture.env, ...env } };
    return driveClient(client, commands.map(CLIENT_DRIVERS.claude.createShellCall), spawnOptions);
  }

  test('passes a call, stops another with only the reason, and reports a loss with a working undo command', async () => {
    const fixture = setHookShell(createGuardedFixture(), shell).write({ 'notés.md': 'the only copy\n' });
    fixture.write({ '../bin/tidy': '#!/bin/sh\n: > notés.md\n' }).runShell('chmod +x ../bin/tidy');
    const env = { PATH: `${fixture.path('../bin')}:${fixture.env.PATH}` };
    const { results, requests, output } = await runClient(fixture, ['tidy', BLOCKED_COMMAND, 'false'], { env });
    expect(results.get(1)).toMatch(/^"PreToolUse:Bash hook error: haltline stopped this command \(system\/chmod-777\)/);
    expect(statSync(fixture.path('README.md')).mode & 0o777).not.toBe(0o777);
    expect(output + JSON.stringify(requests)).not.toMatch(/LASTEXITCODE|after\.sh/);
    expect(fixture.read('notés.md')).toBe('');
    const [hintCommand] = /(sh|node) \S+ undo .*? --yes/.exec(JSON.stringify(requests));
    expect(hintCommand.startsWith('node')).toBe(shell === 'powershell');
    fixture.run(shell === 'bash' ? 'sh' : PWSH_PATH, ['-c', hintCommand]);
    expect(fixture.read('notés.md')).toBe('the only copy\n');
  });

  test('is guarded by the pin in a subdirectory of an older branch', async () => {
    const fixture = setHookShell(createGuardedFixture().runShell('git checkout -q old'), shell);
    const { results } = await runClient(fixture, ['touch ran', 'chmod 777 ../README.md'], { cwd: 'src' });
    expect([existsSync(fixture.path('src/ran')), results.get(1)]).toEqual([true, expect.stringContaining('chmod-777')]);
  });

  test.each([...GUARD_FAULTS, ['has no node', ':']])(
    'runs no command and reports the cause if the guard %s',
    async (fault, faultScript) => {
      const fixture = setHookShell(createGuardedFixture(), shell).runShell(faultScript);
      const env =
        fault === 'has no node' ? createEnvWithoutNode('sh', 'bash', 'git', 'cat', 'touch', ['pwsh', PWSH_PATH]) : {};
      const { results, requests, output } = await runClient(fixture, ['touch ran'], { env });
      expect(results.get(0)).toMatch(/^"PreToolUse:Bash hook error: (haltline|run\.sh is missing)/);
      expect(existsSync(fixture.path('ran'))).toBe(false);
      expect(output + JSON.stringify(requests)).not.toContain('LASTEXITCODE');
    },
  );
});

test("without sh on the client's PATH, as on Windows, the mod masks a key in a failed command's output", async () => {
  const key = randomBytes(16).toString('hex');
  const fixture = setHookShell(createGuardedFixture(), 'powershell').write({
    '.env': `DEPLOY_SECRET=${key}\n`,
    'server.log': key,
  });
  const PATH = createBinDirectory(['node', process.execPath], ['pwsh', PWSH_PATH], 'git', 'bash', 'cat');
  const spawnOptions = { cwd: fixture.repo, env: { ...fixture.env, PATH } };
  const { results } = await driveClient(
    CLAUDE_CLIENTS.current,
    [CLIENT_DRIVERS.claude.createShellCall('cat server.log missing')],
    spawnOptions,
  );
  expect(results.get(0)).toContain('[haltline hid DEPLOY_SECRET]');
  expect(results.get(0)).not.toContain(key);
});

describe('under PowerShell, with no sh', () => {
  const { preCallEntry, lifecycleEntries } = createClaudeHookFile('project');

  function runPowerShell(fixture, command, input = '', { cwd = '.', env } = {}) {
    const PATH = createBinDirectory(['node', process.execPath], 'git');
    const options = { input, cwd, env: { PATH, CLAUDE_PROJECT_DIR: fixture.path(cwd), ...env } };
    const { status, stdout, stderr, error } = fixture.run(PWSH_PATH, ['-NoProfile', '-Command', command], options);
    return { status, stdout, stderr: stderr + (error ?? '') };
  }

  const runHook = (fixture, call, options, { command } = preCallEntry) =>
    runPowerShell(fixture, command, JSON.stringify(createHookEvent(call, fixture.path(options?.cwd ?? '.'))), options);

  test.each([...GUARD_FAULTS, ['is that of 0.2.0', `echo 'console.log(1)' > ${GUARD_DIRECTORY}/guard.cjs`]])(
    'a lifecycle hook prints nothing if the guard %s',
    (_, faultScript) => {
      const event = `{"prompt":"${'x'.repeat(200_000)}"}`;
      expect(runPowerShell(createGuardedFixture().runShell(faultScript), lifecycleEntries[0].command, event)).toEqual({
        status: 0,
        stdout: '',
        stderr: '',
      });
    },
  );

  test("in a subdirectory, the working tree's guard takes precedence over the pinned copy", () => {
    const fixture = createGuardedFixture().write({ [`${GUARD_DIRECTORY}/guard.cjs`]: 'console.log("own")' });
    expect(runHook(fixture, 'ls', { cwd: 'src' }).stdout).toBe('own\n');
  });

  test('the suggested pin command runs from a subdirectory of a path that needs quoting', () => {
    const fixture = createGuardedFixture().runShell('rm -r .git/haltline');
    const command = `node ${GUARD_DIRECTORY}/guard.cjs`;
    expect(runHook(fixture, 'git checkout old').stderr).toContain(`\`${command} pin\``);
    const [usageLine] = /^node .* pin$/m.exec(
      runPowerShell(fixture, `node ../${GUARD_DIRECTORY}/guard.cjs help`, '', { cwd: 'src' }).stdout,
    );
    expect(runPowerShell(fixture, usageLine, '', { cwd: 'src' }).status).toBe(0);
    expect(readFileSync(fixture.path('.git/haltline/run.sh'), 'utf8')).toContain('@generated');
  });

  test('the suggested explain command runs and evaluates the call as PowerShell', () => {
    const fixture = createGuardedFixture().write({ '.env': 'A=the only copy\n' });
    const { stdout } = runHook(fixture, { tool: 'PowerShell', input: { command: "Remove-Item -Force '.env'" } });
    const [hintCommand] = /node \S+ explain .*/.exec(JSON.parse(stdout).systemMessage);
    expect(runPowerShell(fixture, hintCommand).stdout).toContain('files/precious');
  });

  test('quotes each argument of a suggested command so that PowerShell passes it unchanged', () => {
    const names = ['a b', "it's", 'it’s', 'it’s $x', `'“a”'`, 'a,b', '@a', '$a`b', '(a);b'];
    const quotedArguments = names.map((name) => quoteForUserShell({ env: { PSModulePath: '' } }, name));
    const { stdout } = runPowerShell(
      createGuardedFixture(),
      `node -p 'JSON.stringify(process.argv.slice(1))' ${quotedArguments.join(' ')}`,
    );
    expect(JSON.parse(stdout)).toEqual(names);
  });

  test('passes read-only commands if guard.cjs has a merge conflict', () => {
    const fixture = createGuardedFixture().runShell(`echo '<<<<<<< ours' >> ${GUARD_DIRECTORY}/guard.cjs`);
    expect(runHook(fixture, 'git status').status).toBe(0);
    expect(runHook(fixture, 'npm test')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('merge conflict'),
    });
  });

  test('ignores NODE_OPTIONS', () => {
    const env = { NODE_OPTIONS: '--require ./missing.js' };
    expect(runHook(createGuardedFixture(), 'ls', { env })).toEqual({ status: 0, stdout: '', stderr: '' });
  });

  test.each([{}, { CLAUDE_CONFIG_DIR: 'my config' }])(
    'the user-scope guard starts with %j',
    ({ CLAUDE_CONFIG_DIR }) => {
      const fixture = Fixture.create();
      Object.assign(
        fixture.env,
        PWSH_ENV,
        CLAUDE_CONFIG_DIR && { CLAUDE_CONFIG_DIR: `${fixture.home}/${CLAUDE_CONFIG_DIR}` },
      );
      const response = runHook(
        fixture.install('--user'),
        BLOCKED_COMMAND,
        {},
        createClaudeHookFile('user').preCallEntry,
      );
      expect(response).toMatchObject({ status: 2, stderr: expect.stringContaining('system/chmod-777') });
    },
  );
});

test('verify checks the PowerShell branch of the hook command, and fails if only that branch is broken', () => {
  const fixture = setHookShell(createGuardedFixture(), 'powershell').write({
    '.claude/haltline.json': ONE_RULE_AND_MASK_CONFIG,
  });
  const runChecks = () => JSON.parse(fixture.runCli(['verify', '--json']).stdout).checks;
  const getIdsWithStatus = (checks, expectedStatus) =>
    checks.filter(({ status }) => status === expectedStatus).map(({ id }) => id);
  const initialChecks = runChecks();
  expect(getIdsWithStatus(initialChecks, 'fail')).toEqual([]);
  expect(getIdsWithStatus(initialChecks, 'pass')).toEqual(
    expect.arrayContaining(['system/chmod-777', 'crashing', 'round-trip', 'mask']),
  );
  for (const file of SETTINGS_PATHS) fixture.write({ [file]: fixture.read(file).replace('{ node $g }', '{ exit 0 }') });
  expect(getIdsWithStatus(runChecks(), 'fail')).toEqual(['command']);
});
