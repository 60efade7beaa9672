// Creates a temporary home directory with a guarded repository of a given size.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getTimelineDirectory } from '../src/guard/store/location.ts';

export const CLI_PATH = join(import.meta.dirname, '../dist/cli.js');
export const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

/** Precedes git on the PATH, and appends one byte to `$HOME/git-runs` each time git starts. */
const GIT_COUNTER_SCRIPT = '#!/bin/sh\necho >> "$HOME/git-runs"\nPATH=${PATH#*:} exec git "$@"\n';

export interface RepositorySize {
  /** The number of tracked files, all of which the remote has. */
  fileCount: number;
  unpushedCommitCount?: number;
  kilobytesPerCommit?: number;
}

export interface BenchmarkRepository {
  cwd: string;
  env: { PATH: string; HOME: string } & Record<string, string>;
  runGit(...args: string[]): string;
  writeFile(path: string, content: string | Buffer): void;
  /** Writes `count` distinct files of 1 KB. The `#` in `pathPattern` is replaced with each file's index. */
  generateFiles(pathPattern: string, count: number): void;
}

/** Returns the total size of the store's database and blobs. */
export const getStoreBytes = ({ env }: BenchmarkRepository): number =>
  readdirSync(getTimelineDirectory(env), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);

const formatDataCommand = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;

/** Returns a `git fast-import` command that commits `files` to main. */
function formatCommitCommand(files: Record<string, string>, parentRef?: string): string {
  return [
    'commit refs/heads/main\n',
    'committer Dev <dev@example.com> 1700000000 +0000\n',
    formatDataCommand('change'),
    parentRef ? `from ${parentRef}\n` : '',
    ...Object.entries(files).map(([path, text]) => `M 644 inline ${path}\n${formatDataCommand(text)}`),
  ].join('');
}

function generateSourceCode(seed: number, kilobytes: number): string {
  const formatLine = (index: number) =>
    `export const value${seed}_${index} = lookUp(cache, { key: "item-${index}" });\n`;
  return Array.from({ length: kilobytes * 16 }, (_, index) => formatLine(index)).join('');
}

function generateInitialFiles(fileCount: number): Record<string, string> {
  const files: Record<string, string> = {
    'package.json': '{ "scripts": { "test": "vitest run" } }\n',
    '.gitignore': 'dist/\nartifacts/\n*.log\n',
    'lib/index.js': 'export {};\n',
  };
  for (let index = 0; index < fileCount; index++) {
    files[`src/${index % 100}/${Math.floor(index / 10_000)}/file${index}.js`] = `export const n = ${index};\n`;
  }
  return files;
}

export function createRepository(
  home: string,
  { fileCount, unpushedCommitCount = 0, kilobytesPerCommit = 0 }: RepositorySize,
): BenchmarkRepository {
  const cwd = join(home, 'app');
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    CLAUDE_PROJECT_DIR: cwd,
  };
  const runProgram = (program: string, args: string[], input?: string) =>
    execFileSync(program, args, { cwd, env, input, stdio: 'pipe', encoding: 'utf8', maxBuffer: MAX_OUTPUT_BYTES });
  const runGit = (...args: string[]) =>
    runProgram('git', ['-c', 'user.name=Dev', '-c', 'user.email=dev@example.com', '-c', 'gc.auto=0', ...args]);
  const importCommits = (commands: string[]) => {
    runProgram('git', ['fast-import', '--quiet'], commands.join(''));
    runGit('checkout', '-qf', 'main');
  };

  mkdirSync(cwd, { recursive: true });
  runGit('init', '-q', '--template=', '--initial-branch=main');
  importCommits([formatCommitCommand(generateInitialFiles(fileCount))]);
  runProgram(process.execPath, [CLI_PATH, 'init', '--yes', '--no-verify']);
  runGit('add', '-A');
  runGit('commit', '-qm', 'guard');
  runGit('update-ref', 'refs/remotes/origin/main', 'HEAD');
  importCommits(
    Array.from({ length: unpushedCommitCount }, (_, index) =>
      formatCommitCommand(
        { [`new/${index % 100}/part${index}.js`]: generateSourceCode(index, kilobytesPerCommit) },
        index === 0 ? 'refs/remotes/origin/main' : undefined,
      ),
    ),
  );
  // git rereads every file whose mtime is not older than the index.
  runProgram('sleep', ['1.1']);
  runGit('update-index', '--refresh');

  writeFileSync(join(home, 'empty.cjs'), '');
  mkdirSync(join(home, 'git-counter'));
  writeFileSync(join(home, 'git-counter/git'), GIT_COUNTER_SCRIPT, { mode: 0o755 });

  const writeFile = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), content);
  };
  const generateFiles = (pathPattern: string, count: number) => {
    for (let index = 0; index < count; index++) {
      writeFile(pathPattern.replace('#', String(index)), `${index}\n`.padStart(1024, 'text '));
    }
  };
  return { cwd, env, runGit, writeFile, generateFiles };
}
