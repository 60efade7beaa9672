// The launchers search the version managers' directories, which are not on the PATH of a client started from the Dock.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createClaudeHookFile } from '../../../src/guard/agents/claude/entry.ts';
import { writeFiles } from '../../../src/verify/sandbox.ts';
import { createEnvWithoutNode, createScratchDirectory, Fixture } from '../../helpers/fixture.ts';

const GUARD_DIRECTORY = '.claude/hooks/haltline';

/** Creates a fixture with a stub guard that only prints "ran". */
const createStubFixture = () =>
  Fixture.createGuarded().write({ [`${GUARD_DIRECTORY}/guard.cjs`]: '// --after\nconsole.log("ran");\n' });
let sharedFixture;

/**
 * Installs a stub node at `nodePath` that logs its path and working directory. If `nodePath` contains "24", the stub
 * reports that unsupported version.
 */
function installNode(home, nodePath) {
  const versionOverrideFlag = `--import 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"24.20.2"})'`;
  const execCommand = nodePath.includes('24')
    ? `exec '${process.execPath}' ${versionOverrideFlag}`
    : `exec '${process.execPath}'`;
  writeFiles(home, {
    [nodePath]: `#!/bin/sh\necho "${nodePath} in $PWD" >> '${home}/starts.log'\n${execCommand} "$@"\n`,
  });
  chmodSync(`${home}/${nodePath}`, 0o755);
}

/**
 * Runs a hook entry in a home directory that contains `nodePaths`. Returns its stdout and the stubs that were started.
 */
function runLauncher(nodePaths, { files = {}, variables = {}, command } = {}) {
  sharedFixture ??= createStubFixture();
  const home = createScratchDirectory();
  for (const nodePath of nodePaths) installNode(home, nodePath);
  writeFiles(home, files);
  const homeVariables = Object.entries(variables).map(([name, path]) => [name, `${home}/${path}`]);
  const env = { ...createEnvWithoutNode('sh', 'cat'), HOME: home, ...Object.fromEntries(homeVariables) };
  if (variables.PATH) env.PATH += `:${createEnvWithoutNode('sh', 'cat').PATH}`;
  const { stdout } = sharedFixture.runHook('ls', { env, command });
  const startedNodes = existsSync(`${home}/starts.log`)
    ? readFileSync(`${home}/starts.log`, 'utf8').trim().split('\n')
    : [];
  // The default version is probed a second time as one of the installed versions.
  return { stdout, startedNodes: [...new Set(startedNodes)] };
}

const createExpectedResult = (...nodePaths) => ({
  stdout: 'ran\n',
  startedNodes: nodePaths.map((nodePath) => `${nodePath} in /`),
});
const getNvmNodePath = (version) => `.nvm/versions/node/v${version}/bin/node`;

test.each([
  [getNvmNodePath('27.11.0')],
  ['n/versions/node/v27.11.0/bin/node', { NVM_DIR: 'n' }],
  ['.config/nvm/versions/node/v27.11.0/bin/node'],
  ['.local/share/fnm/aliases/default/bin/node'],
  ['Library/Application Support/fnm/node-versions/v27.11.0/installation/bin/node'],
  ['.fnm/aliases/default/bin/node'],
  ['f/aliases/default/bin/node', { FNM_DIR: 'f' }],
  ['.volta/bin/node'],
  ['v/tools/image/node/27.11.0/bin/node', { VOLTA_HOME: 'v' }],
  ['.asdf/installs/nodejs/27.11.0/bin/node'],
  ['a/installs/nodejs/27.11.0/bin/node', { ASDF_DATA_DIR: 'a' }],
  ['.local/share/mise/shims/node'],
  ['data/mise/installs/node/27/bin/node', { XDG_DATA_HOME: 'data' }],
  ['m/installs/node/27/bin/node', { MISE_DATA_DIR: 'm' }],
  ['.nodenv/versions/27.11.0/bin/node'],
  ['brew/bin/node', { HOMEBREW_PREFIX: 'brew' }],
  ['brew/opt/node@27/bin/node', { HOMEBREW_PREFIX: 'brew' }],
])('finds ~/%s and probes it outside the project', (nodePath, variables = {}) => {
  expect(runLauncher([nodePath], { variables })).toEqual(createExpectedResult(nodePath));
});

test.each([
  [{ default: 'v26.9.0' }, '26.9.0'],
  [{ default: '27\n' }, '27.11.0'],
  [{ default: 'lts/*\n', 'lts/*': 'lts/lithium\n', 'lts/lithium': 'v26.9.0\n' }, '26.9.0'],
  [{ default: 'node\n' }, '28.1.0'],
  [{ default: 'default\n' }, '28.1.0'],
  [{}, '28.1.0'],
])('the nvm aliases %j select %s', (aliases, version) => {
  const files = Object.fromEntries(Object.entries(aliases).map(([name, text]) => [`.nvm/alias/${name}`, text]));
  expect(runLauncher(['26.9.0', '27.11.0', '28.1.0'].map(getNvmNodePath), { files })).toEqual(
    createExpectedResult(getNvmNodePath(version)),
  );
});

test('uses the asdf default from the home directory', () => {
  const [olderNodePath, newerNodePath] = ['26.9.0', '27.11.0'].map(
    (version) => `.asdf/installs/nodejs/${version}/bin/node`,
  );
  const files = { '.tool-versions': 'ruby 3.3.0\nnodejs 26.9.0' };
  expect(runLauncher([olderNodePath, newerNodePath], { files })).toEqual(createExpectedResult(olderNodePath));
});

test('skips a default that is too old, and reports guard/no-node if there is no other', () => {
  const nodePaths = ['24.20.2', '27.11.0'].map(getNvmNodePath);
  expect(runLauncher(nodePaths, { files: { '.nvm/alias/default': '24' } })).toEqual(createExpectedResult(...nodePaths));
  expect(runLauncher([nodePaths[0]]).stdout).toContain('guard/no-node');
});

test.each(['preCallEntry', 'lifecycleEntries'])(
  'the command of %s runs if the node on the PATH is missing or too old',
  (entryKind) => {
    const { command } = [createClaudeHookFile('project')[entryKind]].flat()[0];
    expect(runLauncher([getNvmNodePath('27.11.0')], { command }).stdout.trim()).toBe('ran');
    expect(
      runLauncher(['24/node', getNvmNodePath('27.11.0')], { command, variables: { PATH: '24' } }).stdout.trim(),
    ).toBe('ran');
  },
);

test('does not interpret its own launcher, but interprets any other script named run.sh', () => {
  const fixture = Fixture.createGuarded().write({ 'other/hooks/haltline/run.sh': 'chmod 777 src' });
  for (const launcher of [`sh ${GUARD_DIRECTORY}/run.sh`, `./${GUARD_DIRECTORY}/run.sh`, 'sh .git/haltline/run.sh']) {
    expect(fixture.getExpandedArguments(`${launcher} history`).flat()).not.toContain('-p');
  }
  expect(fixture.evaluate('sh other/hooks/haltline/run.sh').rule).toBe('system/chmod-777');
});
