// A temporary Wine prefix that runs Node.js for Windows, with no network and no drive mapped to the host's files.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createScratchDirectory, getPackedCliPath } from '../fixture.ts';

const WINE = '/usr/lib/wine/wine64';
const WINE_SERVER = '/usr/lib/wine/wineserver';

/** Created by tools/install-windows.sh. Contains node.exe, and in root/ a Debian 13 file system with Wine 10. */
const WINDOWS_TOOLS_DIRECTORY = resolve('tools/windows');

/**
 * The `unshare` arguments that run a program with no network, and with Debian 13's /usr in place of the host's. The
 * mount is read-only and exists only in the program's private mount namespace.
 */
const UNSHARE_ARGS = [
  ...['--map-root-user', '--net', '--mount', '--propagation=private'],
  ...['sh', '-ec', 'mount --bind --read-only "$0" /usr; exec "$@"', join(WINDOWS_TOOLS_DIRECTORY, 'root/usr')],
];

export const NODE_EXE = 'C:\\Program Files\\nodejs\\node.exe';
export const HOME = 'C:\\Users\\José Díaz';
export const TEMP = `${HOME}\\AppData\\Local\\Temp`;

/** The environment of a PowerShell session, which has no HOME. */
const WINDOWS_ENV = {
  Path: 'C:\\windows\\system32;C:\\Program Files\\nodejs;C:\\Program Files\\Git\\cmd',
  PATHEXT: '.COM;.EXE;.BAT;.CMD',
  SystemRoot: 'C:\\windows',
  ComSpec: 'C:\\windows\\system32\\cmd.exe',
  USERPROFILE: HOME,
  HOMEDRIVE: 'C:',
  HOMEPATH: HOME.slice(2),
  APPDATA: `${HOME}\\AppData\\Roaming`,
  LOCALAPPDATA: `${HOME}\\AppData\\Local`,
  TEMP,
  TMP: TEMP,
  CLAUDE_CODE_GIT_BASH_PATH: 'C:\\stubs\\bash.exe',
};

const GIT_CONFIG = `[core]
autocrlf = true
symlinks = false
ignorecase = true
filemode = false
[user]
name = Dev
email = dev@example.com
`;

export class WindowsMachine {
  prefix = join(createScratchDirectory(), 'wine');
  jobCount = 0;

  /** Returns the host path of `windowsPath`. */
  toHostPath(windowsPath) {
    const path = windowsPath.replaceAll('\\', '/');
    if (path.startsWith('//')) return join(this.prefix, 'dosdevices/unc', path);
    return join(this.prefix, `drive_${path[0].toLowerCase()}`, path.slice(2));
  }

  /** Has no TMPDIR, because Debian's build of Wine 10 aborts with "free(): invalid pointer" if it is set. */
  get wineEnv() {
    return {
      PATH: '/usr/bin:/bin',
      HOME: dirname(this.prefix),
      USER: 'wine',
      LANG: 'C.UTF-8',
      WINEPREFIX: this.prefix,
      WINEDEBUG: '-all',
      WINEDLLOVERRIDES: 'mscoree=;mshtml=;winemenubuilder.exe=d;winedbg.exe=d',
    };
  }

  boot() {
    if (!fs.existsSync(join(WINDOWS_TOOLS_DIRECTORY, 'root'))) {
      throw new Error(`Wine is missing from ${WINDOWS_TOOLS_DIRECTORY}. Run tools/install-windows.sh.`);
    }
    const spawnOptions = { env: this.wineEnv, stdio: 'ignore' };
    // The first program creates the prefix. Node.js requires it to report Windows 10.
    const setVersionArgs = ['reg', 'add', 'HKCU\\Software\\Wine', '/v', 'Version', '/d', 'win10', '/f'];
    execFileSync('unshare', [...UNSHARE_ARGS, WINE, ...setVersionArgs], spawnOptions);
    execFileSync('unshare', [...UNSHARE_ARGS, WINE_SERVER, '--wait'], spawnOptions);
    this.createDrives();
    this.installPrograms();
    const logDescriptor = fs.openSync(this.toHostPath('C:\\job-runner.log'), 'a');
    this.jobRunner = spawn('unshare', [...UNSHARE_ARGS, WINE, NODE_EXE, 'C:\\stubs\\job-runner.mjs'], {
      env: this.wineEnv,
      cwd: this.toHostPath('C:\\'),
      stdio: ['ignore', logDescriptor, logDescriptor],
    });
  }

  createDrives() {
    fs.rmSync(join(this.prefix, 'dosdevices/z:'));
    fs.renameSync(this.toHostPath('C:\\users'), this.toHostPath('C:\\Users'));
    for (const directory of [TEMP, 'C:\\jobs']) fs.mkdirSync(this.toHostPath(directory), { recursive: true });
    // D: is on another file system, so hard links and renames between drives fail.
    this.secondDriveDirectory = fs.mkdtempSync('/dev/shm/haltline-test-');
    for (const link of ['drive_d', 'dosdevices/d:']) fs.symlinkSync(this.secondDriveDirectory, join(this.prefix, link));
  }

  /**
   * Replaces `directory` with a Unix symlink. Like a OneDrive directory, it is a link to `readdir` and a directory to
   * `lstat`.
   */
  simulateOneDrive(directory) {
    const targetDirectory = join(fs.mkdtempSync(join(this.prefix, 'cloud')), 'directory');
    fs.renameSync(this.toHostPath(directory), targetDirectory);
    fs.symlinkSync(targetDirectory, this.toHostPath(directory));
  }

  installPrograms() {
    const getSourcePath = (name) => resolve('test/helpers/wine', name);
    this.write('C:\\stubs', {
      gitconfig: GIT_CONFIG,
      'git.sh': fs.readFileSync(getSourcePath('git.sh')),
      'job-runner.mjs': fs.readFileSync(getSourcePath('job-runner.mjs')),
    });
    const stubPathsBySource = {
      'git.c': 'C:\\Program Files\\Git\\cmd\\git.exe',
      'bash.c': WINDOWS_ENV.CLAUDE_CODE_GIT_BASH_PATH,
    };
    for (const [name, program] of Object.entries(stubPathsBySource)) {
      fs.mkdirSync(dirname(this.toHostPath(program)), { recursive: true });
      execFileSync('x86_64-w64-mingw32-gcc', ['-municode', '-o', this.toHostPath(program), getSourcePath(name)]);
    }
    fs.cpSync(join(WINDOWS_TOOLS_DIRECTORY, 'node.exe'), this.toHostPath(NODE_EXE));
    fs.cpSync(join(getPackedCliPath(), '../..'), this.toHostPath('C:\\haltline'), { recursive: true });
    fs.symlinkSync(resolve('node_modules'), this.toHostPath('C:\\haltline\\node_modules'));
  }

  /** Terminates the processes of this prefix only. */
  shutDown() {
    for (const flag of ['--kill', '--wait'])
      spawnSync('unshare', [...UNSHARE_ARGS, WINE_SERVER, flag], { env: this.wineEnv, stdio: 'ignore' });
    if (this.secondDriveDirectory) fs.rmSync(this.secondDriveDirectory, { recursive: true });
    this.removeServerDirectory();
  }

  /** Debian's wineserver leaves a directory in /tmp, and records its name in the prefix. */
  removeServerDirectory() {
    const recordPath = join(this.prefix, 'wineserver');
    if (!fs.existsSync(recordPath)) return;
    const directoryName = fs.readFileSync(recordPath, 'utf8');
    if (/^wine-\w+$/.test(directoryName)) fs.rmSync(join('/tmp', directoryName), { recursive: true, force: true });
  }

  write(directory, files) {
    for (const [name, content] of Object.entries(files)) {
      const path = this.toHostPath(`${directory}\\${name}`);
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.writeFileSync(path, content);
    }
  }

  /** `openFile` is a file that another process keeps open during the run: its `path` and the `flags` for `open`. */
  async run(program, args, { cwd = HOME, env, input = '', openFile } = {}) {
    const jobPath = this.toHostPath(`C:\\jobs\\${++this.jobCount}.job`);
    fs.writeFileSync(
      `${jobPath}.tmp`,
      JSON.stringify({ program, args, cwd, env: { ...WINDOWS_ENV, ...env }, input, openFile }),
    );
    fs.renameSync(`${jobPath}.tmp`, jobPath);
    while (!fs.existsSync(`${jobPath}.done`)) {
      if (this.jobRunner.exitCode !== null)
        throw new Error(fs.readFileSync(this.toHostPath('C:\\job-runner.log'), 'utf8'));
      await sleep(20);
    }
    const { status, stdout, stderr } = JSON.parse(fs.readFileSync(`${jobPath}.done`, 'utf8'));
    return { status, stdout, output: stdout + stderr };
  }

  /** Runs the host's git, for test setup. */
  runGit(directory, ...args) {
    const env = { PATH: '/usr/bin:/bin', GIT_CONFIG_SYSTEM: this.toHostPath('C:\\stubs\\gitconfig') };
    return execFileSync('git', args, { cwd: this.toHostPath(directory), env, encoding: 'utf8', stdio: 'pipe' }).trim();
  }
}
