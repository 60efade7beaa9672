// A project may pin an older Node.js, which is then first on the PATH. That version must never evaluate a call.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { transformSync } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { createClaudeHookFile } from '../../../src/guard/agents/claude/entry.ts';
import { expectStop } from '../../helpers/assertions.ts';
import {
  createBinDirectory,
  createEnvWithoutNode,
  createHookEvent,
  createScratchDirectory,
  Fixture,
} from '../../helpers/fixture.ts';
import { runInstall } from '../../helpers/in-process.ts';

const GUARD_DIRECTORY = '.claude/hooks/haltline';
const BLOCKED_COMMAND = 'chmod 777 src';
const MIN_VERSION = Number(JSON.parse(readFileSync('package.json', 'utf8')).engines.node.replace('>=', ''));
const SIMULATED_VERSION = `v${MIN_VERSION - 1}.99.0`;
const SYSTEM_NODE_PATH = '/usr/bin/node';

/** Creates a directory whose `node` is a shell script with `scriptBody`. */
function createNodeStub(scriptBody) {
  const directory = createScratchDirectory();
  writeFileSync(`${directory}/node`, `#!/bin/sh\n${scriptBody}\n`, { mode: 0o755 });
  return directory;
}

const VERSION_OVERRIDE = `Object.defineProperty(process.versions,"node",{value:"${SIMULATED_VERSION.slice(1)}"})`;
const RUN_OLD_NODE = `[ "$1" = --version ] && echo ${SIMULATED_VERSION} && exit
exec '${process.execPath}' --import 'data:text/javascript,${VERSION_OVERRIDE}' "$@"`;
const RUN_SUPPORTED_NODE = `exec '${process.execPath}' "$@"`;

/** Returns an environment in which `nodeDirectories`, in that order, contain the only Node.js binaries. */
function createEnv(...nodeDirectories) {
  const env = createEnvWithoutNode('sh', 'cat', 'git', 'grep');
  return { ...env, PATH: [...nodeDirectories, env.PATH].join(':') };
}

const createSupportedNodeDirectory = () => createBinDirectory(['node', process.execPath]);

/** Returns a PostToolUse event whose output contains a credential, for which the guard always prints a reply. */
function createCallEndEvent(fixture) {
  const stdout = `KEY=ghp_${'aB3xK9mQ2wE7'.repeat(3)}`;
  const fields = { hook_event_name: 'PostToolUse', tool_response: { stdout } };
  return JSON.stringify(createHookEvent('cat log', fixture.repo, fields));
}

const { command: lifecycleCommand } = createClaudeHookFile('project').lifecycleEntries[0];

const systemVersion = spawnSync(SYSTEM_NODE_PATH, ['--version'], { encoding: 'utf8' }).stdout?.trim() ?? '';
const isSystemNodeOld = Number.parseInt(systemVersion.slice(1), 10) < MIN_VERSION;

describe.each([
  ['a simulated', SIMULATED_VERSION, () => createNodeStub(RUN_OLD_NODE)],
  ...(isSystemNodeOld ? [["the system's", systemVersion, () => createBinDirectory(['node', SYSTEM_NODE_PATH])]] : []),
])('with %s Node.js %s first on the PATH', (_, version, createOldNodeDirectory) => {
  const createOldOnlyEnv = () => createEnv(createOldNodeDirectory());
  const createFallbackEnv = () => createEnv(createOldNodeDirectory(), createSupportedNodeDirectory());
  const expectedCause = `needs Node.js ${MIN_VERSION} or later, but node is ${version}`;

  test.each([
    ['run.sh', undefined],
    ['the pin', 'sh .git/haltline/run.sh'],
    ['guard.cjs', `node ${GUARD_DIRECTORY}/guard.cjs`],
    ['main.cjs', `node ${GUARD_DIRECTORY}/main.cjs`],
  ])('%s uses a later PATH entry, or else stops even a harmless call', (route, command) => {
    const fixture = Fixture.createGuarded();
    if (route === 'the pin') fixture.runShell(`rm -r ${GUARD_DIRECTORY}`);
    const response = fixture.runHook('ls', { command, env: createOldOnlyEnv() });
    expectStop(response, 'guard/no-node', expectedCause);
    expect(response.stderr).toContain(`install Node.js ${MIN_VERSION} or later`);

    const env = createFallbackEnv();
    expect(fixture.runHook('ls', { command, env })).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expectStop(fixture.runHook(BLOCKED_COMMAND, { command, env }), 'system/chmod-777');
  });

  test("run.sh uses a version manager's Node.js", () => {
    const fixture = Fixture.createGuarded();
    fixture.runShell(`mkdir -p ~/.volta/bin; ln -s '${process.execPath}' ~/.volta/bin/node`);
    expectStop(fixture.runHook(BLOCKED_COMMAND, { env: createOldOnlyEnv() }), 'system/chmod-777');
  });

  test.each([
    ['after.sh', lifecycleCommand],
    ['guard.cjs --after', `node ${GUARD_DIRECTORY}/guard.cjs --after; status=$?; cat >/dev/null; exit $status`],
  ])('%s uses a later PATH entry, or else exits silently', (_route, command) => {
    const fixture = Fixture.createGuarded();
    const sendCallEnd = (env) => fixture.sendToHook(createCallEndEvent(fixture), { command, env });
    const { status, stdout, stderr } = sendCallEnd(createOldOnlyEnv());
    expect([status, stdout.trim(), stderr]).toEqual([0, '', '']);
    expect(sendCallEnd(createFallbackEnv()).stdout).toContain('[haltline hid');
  });

  test.each([`sh ${GUARD_DIRECTORY}/run.sh`, `node ${GUARD_DIRECTORY}/guard.cjs`])(
    '`%s COMMAND` uses a later PATH entry and keeps the exit status, or else reports the version',
    (launcher) => {
      const fixture = Fixture.createGuarded();
      const runCommand = (args, env) => fixture.run('/bin/sh', ['-c', `${launcher} ${args}`], { env });
      expect(runCommand('unpin', createOldOnlyEnv())).toMatchObject({
        status: 2,
        stdout: '',
        stderr: expect.stringContaining(expectedCause),
      });
      expect(existsSync(fixture.path('.git/haltline'))).toBe(true);

      expect(runCommand('unpin', createFallbackEnv())).toMatchObject({ status: 0, stderr: '' });
      expect(existsSync(fixture.path('.git/haltline'))).toBe(false);

      const { status, stderr } = runCommand('undo 99', createEnv(createSupportedNodeDirectory()));
      expect(status).not.toBe(0);
      expect(runCommand('undo 99', createFallbackEnv())).toMatchObject({ status, stderr });
    },
  );

  test("OpenCode's plugin uses a later PATH entry, or else throws the stop message", async () => {
    const fixture = await runInstall(Fixture.create(), '--agents', 'opencode');
    fixture.write({
      '.opencode/package.json': { type: 'module' },
      '.opencode/client.js': `const { Haltline } = await import('./plugins/haltline.js');
        const hooks = await Haltline({ directory: process.cwd() });
        await hooks['tool.execute.before']({ tool: 'bash', callID: '1' }, { args: { command: '${BLOCKED_COMMAND}' } })
          .catch((error) => console.log(error.message));`,
    });
    const runClient = (env) => fixture.run(process.execPath, ['.opencode/client.js'], { env }).stdout;
    expect(runClient(createOldOnlyEnv())).toContain(expectedCause);
    expect(runClient(createFallbackEnv())).toContain('system/chmod-777');
  });
});

test.each([
  ['selects an old version', RUN_OLD_NODE],
  ['selects a version that is not installed', 'exit 126'],
])("uses a shim's default version if in the project it %s", (_, projectScript) => {
  const fixture = Fixture.createGuarded();
  const env = createEnv(createNodeStub(`[ "$PWD" = / ] && ${RUN_SUPPORTED_NODE}\n${projectScript}`));
  expectStop(fixture.runHook(BLOCKED_COMMAND, { env }), 'system/chmod-777');
  expect(fixture.sendToHook(createCallEndEvent(fixture), { command: lifecycleCommand, env }).stdout).toContain(
    '[haltline hid',
  );
  expect(fixture.run('/bin/sh', [`${GUARD_DIRECTORY}/run.sh`, 'history'], { env }).status).toBe(0);
});

test('starts one Node.js process per event or command if the version is supported', () => {
  const fixture = Fixture.createGuarded();
  const logPath = `${fixture.home}/starts.log`;
  const env = createEnv(createNodeStub(`echo "\${1##*/}" >> '${logPath}'\n${RUN_SUPPORTED_NODE}`));
  fixture.runHook('ls', { env });
  fixture.runHook(BLOCKED_COMMAND, { env });
  fixture.sendToHook(createCallEndEvent(fixture), { command: lifecycleCommand, env });
  fixture.run('/bin/sh', [`${GUARD_DIRECTORY}/run.sh`, 'undo', '99'], { env });
  expect(readFileSync(logPath, 'utf8')).toBe('main.cjs\n'.repeat(4));
});

test("guard.cjs stops in Copilot's format if Copilot runs it", () => {
  const env = { ...createEnv(createNodeStub(RUN_OLD_NODE)), COPILOT_CLI: '1' };
  const { status, stdout } = Fixture.createGuarded().runHook('ls', {
    command: `node ${GUARD_DIRECTORY}/guard.cjs`,
    env,
  });
  expect([status, JSON.parse(stdout).permissionDecision]).toEqual([2, 'deny']);
});

test.each(['guard.cjs', 'main.cjs'])('%s has no syntax that Node.js 12 cannot parse', (name) => {
  const source = Fixture.createGuarded().read(`${GUARD_DIRECTORY}/${name}`);
  const compileFor = (target) => transformSync(source, { target }).code;
  expect(compileFor('es2019')).toBe(compileFor('esnext'));
});
