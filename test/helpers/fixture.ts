// A temporary home directory with one repository. Evaluated commands are only sent as text, and never run.
import { spawnSync } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { compileFunction } from 'node:vm';
import { inject } from 'vitest';
import { createProfile, detectStack } from '../../src/detect/detect.ts';
import { claudeAdapter } from '../../src/guard/agents/claude/index.ts';
import { AGENT_ADAPTERS } from '../../src/guard/agents/index.ts';
import { EMPTY_PROFILE } from '../../src/guard/config/profile.ts';
import { collectFindings, createDecision } from '../../src/guard/engine/decision.ts';
import { evaluateCall } from '../../src/guard/engine/evaluate.ts';
import { respondToEvent } from '../../src/guard/hook.ts';
import { PARTS } from '../../src/guard/index.ts';
import { getMostSevere } from '../../src/guard/model/verdict.ts';
import { applyEdits } from '../../src/install/apply.ts';
import { getDefaultChoices } from '../../src/install/choices.ts';
import { resolveLocation } from '../../src/install/location.ts';
import { pinClone } from '../../src/install/pin.ts';
import { planInstall } from '../../src/install/plan.ts';
import { writeFiles } from '../../src/verify/sandbox.ts';

/** Returns the Claude Code PreToolUse event for `example`: a bash command, a tool call or an action. */
export function createHookEvent(example, cwd, overrides) {
  const { tool, input } = typeof example === 'string' ? { tool: 'Bash', input: { command: example } } : example;
  const event =
    input && !example.kind
      ? { cwd, tool_name: tool, tool_input: input }
      : claudeAdapter.createPreCallEvent(example, cwd);
  return { hook_event_name: 'PreToolUse', ...event, ...overrides };
}

export const createScratchDirectory = () => mkdtempSync(join(inject('scratch'), 'w'));

export const getPackedCliPath = () => join(inject('scratch'), 'package/dist/cli.js');

export const findExecutable = (program) =>
  process.env.PATH.split(':')
    .map((directory) => join(directory, program))
    .find(existsSync);

/** Creates a directory for PATH with symlinks to `programs`. Each entry is a name or a `[name, file]` pair. */
export function createBinDirectory(...programs) {
  const directory = createScratchDirectory();
  for (const [name, file = findExecutable(name)] of programs.map((program) => [program].flat()))
    symlinkSync(file, join(directory, name));
  return directory;
}

/** Returns environment variables with which the launchers find `programs` but no node. */
export const createEnvWithoutNode = (...programs) => ({
  PATH: createBinDirectory(...programs),
  HOMEBREW_PREFIX: createScratchDirectory(),
});

/** Like `cpSync`, at a third of the cost. Files in `hardLinkedDirectories` are hard-linked instead of copied. */
function copyTree(sourceDirectory, targetDirectory, hardLinkedDirectories) {
  for (const entry of readdirSync(sourceDirectory, { withFileTypes: true })) {
    const [source, target] = [`${sourceDirectory}/${entry.name}`, `${targetDirectory}/${entry.name}`];
    if (entry.isDirectory()) {
      mkdirSync(target);
      copyTree(source, target, hardLinkedDirectories);
    } else if (entry.isSymbolicLink()) symlinkSync(readlinkSync(source), target);
    else if (hardLinkedDirectories.some((directory) => source.includes(directory))) linkSync(source, target);
    else copyFileSync(source, target);
  }
}

/** Disables automatic maintenance, which costs more than the commit or push that triggers it. */
const GIT_CONFIG = `[user]
name = Dev
email = dev@example.com
[init]
defaultBranch = main
[maintenance]
auto = false
[receive]
autogc = false
unpackLimit = 1
[core]
fsync = none
`;

/** Loose objects and their directories would dominate the cost of copying a fixture. */
const REPACK_SCRIPT = 'git repack -adnq; git -C ../../remotes/app.git repack -adnq';

/** Compression would dominate the cost of committing the guard. */
const UNCOMPRESSED_GIT = 'git -c core.compression=0 -c pack.window=0';

const HOOK_CONFIGURATIONS = AGENT_ADAPTERS.map(({ hookConfiguration }) => hookConfiguration);

let binDirectory;
const templateHomes = new Map();

export class Fixture {
  constructor(home = createScratchDirectory()) {
    // The restricted PATH and HOME hide the machine's `claude` and its settings. The database clients are stubs that
    // always fail, so the guard cannot reach a database server.
    const stubClients = ['psql', 'mysql', 'docker'].map((name) => [name, findExecutable('false')]);
    binDirectory ??= createBinDirectory(['node', process.execPath], 'git', ...stubClients);
    this.home = home;
    this.repo = join(home, 'work/app');
    this.env = {
      PATH: `${binDirectory}:/usr/bin:/bin`,
      HOME: home,
      USER: 'dev',
      GIT_CONFIG_NOSYSTEM: '1',
      HALTLINE_MANAGED_DIR: join(home, 'managed'),
    };
    mkdirSync(this.repo, { recursive: true });
  }

  /** Like `create`, but returns a cached repository that tests share and must not modify. */
  static getShared({ files = {}, flags } = {}) {
    const cacheKey = JSON.stringify([files, flags]);
    if (!templateHomes.has(cacheKey)) {
      const isDefault = !flags && Object.keys(files).length === 0;
      const fixture = isDefault ? new Fixture().initialize() : Fixture.create().write(files);
      if (flags) fixture.installInProcess(flags[1]);
      if (!isDefault) fixture.commitAndPush();
      if (Object.keys(files).length === 0) fixture.runShell(REPACK_SCRIPT);
      templateHomes.set(cacheKey, fixture.home);
    }
    return new Fixture(templateHomes.get(cacheKey));
  }

  /**
   * Creates a clean repository on main, in sync with its remote. With `options.flags`, the guard is installed and
   * committed.
   */
  static create(options) {
    return Fixture.getShared(options).copy();
  }

  /** Files in `immutableDirectories` and in .git/objects are hard-linked, so the test must not edit them. */
  copy(...immutableDirectories) {
    const home = createScratchDirectory();
    copyTree(this.home, home, ['.git/objects/', ...immutableDirectories]);
    return new Fixture(home);
  }

  initialize() {
    writeFiles(this.home, {
      '.bashrc': 'export EDITOR=vi\n',
      '.gitconfig': GIT_CONFIG,
      '.ssh/id_ed25519': 'placeholder\n',
      'Documents/thesis.txt': 'the only copy\n',
      'work/other/notes.md': 'a neighbouring project\n',
    });
    return this.write({
      '.gitignore': 'node_modules/\ndist/\n.env\n*.log\n',
      'README.md': '# app\n',
      'package.json': '{ "name": "app", "private": true }\n',
      'src/app.js': 'export const answer = 42;\n',
      'src/util.js': 'export const twice = (n) => n * 2;\n',
    }).runShell(`git init -q --bare --template= ../../remotes/app.git; git init -q --template=
      git remote add origin ../../remotes/app.git
      git add -A; git commit -qm start; git push -qu origin main; git remote set-head origin main`);
  }

  commitAndPush() {
    return this.runShell(
      `${UNCOMPRESSED_GIT} add -A; git commit -q --allow-empty -m more; ${UNCOMPRESSED_GIT} push -q`,
    );
  }

  /** Writes the same files as `init --yes`, without spawning the CLI. */
  installInProcess(preset) {
    const location = resolveLocation({ dir: this.repo });
    const detection = detectStack(this.repo);
    const choices = getDefaultChoices(location, detection, { preset });
    applyEdits(planInstall(location, createProfile(detection), choices), location);
    pinClone(location);
  }

  static createGuarded(files) {
    return Fixture.create({ files, flags: [] });
  }

  path(name) {
    return join(this.repo, name);
  }

  read(name) {
    return readFileSync(this.path(name), 'utf8');
  }

  /** Returns the mode and content of each working tree file below `directory`, by relative path. */
  readFiles(directory = '.') {
    const names = readdirSync(this.path(directory), { recursive: true }).filter(
      (name) => !/^\.(git|claude)(\/|$)/.test(name),
    );
    return Object.fromEntries(
      names.flatMap((name) => {
        const path = this.path(join(directory, name));
        const stats = lstatSync(path);
        if (stats.isSymbolicLink()) return [[name, `→ ${readlinkSync(path)}`]];
        return stats.isFile() ? [[name, `${stats.mode.toString(8)} ${readFileSync(path, 'latin1')}`]] : [];
      }),
    );
  }

  readJson(name) {
    return JSON.parse(this.read(name));
  }

  write(files) {
    const contentEntries = Object.entries(files).map(([name, value]) => [
      name,
      typeof value === 'string' || Buffer.isBuffer(value) ? value : JSON.stringify(value, null, 2),
    ]);
    writeFiles(this.repo, Object.fromEntries(contentEntries));
    return this;
  }

  run(program, args, { env, cwd = '.', ...options } = {}) {
    return spawnSync(program, args, {
      cwd: this.path(cwd),
      env: { ...this.env, ...env },
      encoding: 'utf8',
      maxBuffer: 1 << 28,
      ...options,
    });
  }

  /** Runs a harmless bash script for test setup. Throws if it fails. */
  runShell(script) {
    const { status, stderr } = this.run('bash', ['-ec', script]);
    if (status !== 0) throw new Error(`Setup script failed: ${script}\n${stderr}`);
    return this;
  }

  runCli(args, options) {
    const { status, stdout, stderr } = this.run(process.execPath, [getPackedCliPath(), ...args], options);
    return { status, stdout, stderr, output: stdout + stderr };
  }

  install(...flags) {
    const { status, output } = this.runCli(['init', '--yes', '--no-verify', ...flags]);
    if (status !== 0) throw new Error(output);
    return this;
  }

  get hookCommand() {
    const { hooks = this.readJson('.claude/settings.local.json').hooks } = this.readJson('.claude/settings.json');
    return hooks.PreToolUse.flatMap(({ hooks }) => hooks).find(({ command }) => command.includes('haltline')).command;
  }

  /** Runs the installed hook with `input` on stdin. */
  sendToHook(input, { command = this.hookCommand, env, ...options } = {}) {
    return this.run('/bin/sh', ['-c', command], { input, env: { CLAUDE_PROJECT_DIR: this.repo, ...env }, ...options });
  }

  runHook(example, options) {
    return this.sendToHook(
      JSON.stringify(createHookEvent(example, this.path(options?.cwd ?? '.'), options?.event)),
      options,
    );
  }

  /** The argument that the installed guard.cjs passes to `main`: the scope, the directory and the detected profile. */
  get installInfo() {
    const directory = this.path('.claude/hooks/haltline');
    let installInfo;
    const main = (install) => {
      installInfo = install;
    };
    compileFunction(readFileSync(`${directory}/guard.cjs`, 'utf8'), ['module', '__dirname'])({ main }, directory);
    return installInfo;
  }

  /**
   * Like `sendToHook`, including logging and checkpoints, but from source and in this process. `args` are the hook's
   * arguments.
   */
  sendInProcess(payload, { env, args = [], install = this.installInfo } = {}) {
    const hookEnv = { ...this.env, CLAUDE_PROJECT_DIR: this.repo, ...env };
    const guardContext = {
      install: { ...install, hookConfigurations: HOOK_CONFIGURATIONS },
      env: hookEnv,
      parts: PARTS,
    };
    const { status, stdout = '', stderr = '' } = respondToEvent(payload, args, guardContext);
    return { status, stdout, stderr };
  }

  /** Like `runHook`, at a tenth of the cost. Use it unless the test is about the process or the generated files. */
  runHookInProcess(example, options) {
    return this.sendInProcess(
      JSON.stringify(createHookEvent(example, this.path(options?.cwd ?? '.'), options?.event)),
      options,
    );
  }

  /** Runs `explain` through the launcher, which starts faster than the CLI. */
  explain(command) {
    return JSON.parse(this.run('sh', ['.claude/hooks/haltline/run.sh', 'explain', '--json', command]).stdout);
  }

  /**
   * Returns the most severe violation and the stop message, or undefined for a pass. Needs no install and writes
   * nothing.
   */
  evaluate(example, { env, cwd = '.', observer } = {}) {
    const install = {
      scope: 'project',
      claudeDir: this.path('.claude'),
      profile: EMPTY_PROFILE,
      hookConfigurations: HOOK_CONFIGURATIONS,
    };
    const hookEnv = { ...this.env, CLAUDE_PROJECT_DIR: this.repo, ...env };
    const call = claudeAdapter.parseCall(createHookEvent(example, this.path(cwd)), hookEnv);
    const findings = collectFindings(
      evaluateCall(call, { install, env: hookEnv, parts: PARTS, observer }),
      false,
      PARTS,
    );
    const { verdict, text } = createDecision({ findings });
    return verdict === 'pass' ? undefined : { ...getMostSevere(findings), text };
  }

  /** Returns the expanded arguments of each invocation in `example`. */
  getExpandedArguments(example) {
    const argumentLists = [];
    this.evaluate(example, {
      observer: { onStart: () => argumentLists.splice(0), onInvocation: ({ args }) => argumentLists.push(args) },
    });
    return argumentLists;
  }

  /** Returns the mtime and content of every file below `directory`, for asserting that nothing has changed. */
  takeSnapshot(directory = this.repo) {
    const files = readdirSync(directory, { recursive: true }).map((name) => [name, join(directory, name)]);
    return Object.fromEntries(
      files.map(([name, path]) => [
        name,
        statSync(path).isFile() ? `${statSync(path).mtimeMs} ${readFileSync(path, 'base64')}` : dirname(name),
      ]),
    );
  }
}
