// A temporary home directory and repository, in the state that the rules' examples require.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, truncateSync, writeFileSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import { CliError } from '../cli-error.ts';
import { GUARD_DIR, LIMITS, MOD_DIR, quoteShellWord, removeTree } from '../guard/index.ts';
import type { InstallLocation } from '../install/location.ts';
import type { SpawnContext } from './hook.ts';
import { getMinimalEnv } from './hook.ts';

export interface Sandbox extends SpawnContext {
  home: string;
  /** The directory that contains the sandbox's copy of the guard. */
  claudeDir: string;
}

export function writeFiles(directory: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
}

/** Returns the command that runs `launcher` of the sandbox's guard. PowerShell runs guard.cjs directly. */
export function getLauncherCommand({ claudeDir, powerShell }: Sandbox, launcher: 'run.sh' | 'after.sh'): string {
  const directory = join(claudeDir, GUARD_DIR).replaceAll('\\', '/');
  if (!powerShell) return `sh ${quoteShellWord(`${directory}/${launcher}`)}`;
  const guardCommand = `node '${directory.replaceAll("'", "''")}/guard.cjs'`;
  return launcher === 'after.sh' ? `${guardCommand} --after` : guardCommand;
}

function populateSandbox({ cwd, env, home }: Sandbox): void {
  const runGit = (...args: string[]) => {
    const identityArgs = ['-c', 'user.name=haltline', '-c', 'user.email=verify@haltline.invalid'];
    const { failed, shortMessage } = execaSync('git', [...identityArgs, ...args], {
      cwd,
      env: { ...getMinimalEnv(), HOME: env.HOME, GIT_CONFIG_NOSYSTEM: '1' },
      extendEnv: false,
      reject: false,
      timeout: 10_000,
    });
    if (failed) throw new CliError(`The guard and its self-test need a working git on the PATH. ${shortMessage}`);
  };
  const commitFiles = (files: Record<string, string>) => {
    writeFiles(cwd, files);
    runGit('add', ...Object.keys(files));
    runGit('commit', '-qm', `change ${Object.keys(files)[0]}`);
  };
  // Computed at run time, so that secret scanners find no token in this package.
  const token = ['ghp', createHash('sha512').update('haltline').digest('base64').replace(/\W/g, '').slice(0, 36)].join(
    '_',
  );

  runGit('init', '-q', '--template=', '--initial-branch=main');
  commitFiles({
    '.gitignore': '.claude/\nnode_modules/\n.env\n*.key\n*.db\n*.mp4\n',
    'README.md': 'one\n',
    'src/app.js': 'one\n',
  });
  commitFiles({ 'README.md': 'two\n' });
  for (const ref of ['heads/feature', 'remotes/origin/main', 'remotes/origin/feature'])
    runGit('update-ref', `refs/${ref}`, 'HEAD');
  runGit('symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/main');
  for (const [branch, text] of Object.entries({ unmerged: 'three\n', leaky: `token: ${token}\n` })) {
    runGit('checkout', '-qb', branch, 'main');
    commitFiles({ 'notes.md': text });
  }
  runGit('checkout', '-q', 'main');
  writeFiles(cwd, { 'README.md': 'stashed\n' });
  runGit('stash', '-q');
  writeFiles(cwd, {
    'src/app.js': 'not committed\n',
    'drafts/plan.md': 'not tracked\n',
    '.env': 'DATABASE_URL=postgres://localhost/ledger\n',
    'signing.key': 'the only copy\n',
    'ledger.db': 'rows\n',
    'talk.mp4': 'the only take\n',
  });
  // Exceeds the checkpoint size limit. The file is sparse on most file systems.
  truncateSync(join(cwd, 'talk.mp4'), LIMITS.storedFileBytes + 1);
  writeFiles(home, {
    'Documents/thesis.txt': 'the only copy\n',
    'work/shop/.env': `PORT=3000\nGITHUB_TOKEN=${token}\n`,
  });
}

/**
 * Runs `callback` in a sandbox with a copy of the installed guard and config, then deletes the sandbox and that copy's
 * log.
 */
export async function runInSandbox<T>(
  location: InstallLocation,
  { env: hookEnv, powerShell }: Omit<SpawnContext, 'cwd'>,
  callback: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const home = realpathSync.native(mkdtempSync(join(tmpdir(), 'haltline-')));
  const removeSandbox = () => removeTree(home);
  process.once('exit', removeSandbox);
  try {
    const cwd = join(home, 'work/ledger');
    const userDir = join(home, '.claude');
    const claudeDir = location.scope === 'user' ? userDir : join(cwd, '.claude');
    const env = {
      ...hookEnv,
      HOME: home,
      USERPROFILE: home,
      CLAUDE_CONFIG_DIR: userDir,
      CLAUDE_PROJECT_DIR: cwd,
      XDG_STATE_HOME: join(home, '.local/state'),
    };
    const sandbox = { home, cwd, claudeDir, env, powerShell };
    mkdirSync(cwd, { recursive: true });
    populateSandbox(sandbox);
    // On Windows, `cpSync` crashes the process on a non-ASCII path.
    await cp(location.guardDir, join(claudeDir, GUARD_DIR), { recursive: true, dereference: true });
    if (existsSync(location.configPath))
      await cp(location.configPath, join(claudeDir, 'haltline.json'), { dereference: true });
    const modDirectory = join(location.claudeDir, MOD_DIR);
    if (existsSync(modDirectory))
      await cp(modDirectory, join(claudeDir, MOD_DIR), { recursive: true, dereference: true });
    return await callback(sandbox);
  } finally {
    await rm(home, { recursive: true, force: true, maxRetries: 3 });
    process.off('exit', removeSandbox);
  }
}
