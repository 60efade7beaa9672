// Prints the speed tables of docs/benchmarks.md: common calls or, with --large, how the cost scales.

import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempDisposableSync, mkdtempSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { BenchmarkRepository, RepositorySize } from './fixture.ts';
import { CLI_PATH, createRepository, getStoreBytes } from './fixture.ts';
import type { BenchmarkCall } from './measure.ts';
import {
  CALL_HEADINGS,
  compareWithBaseline,
  measureMemoryOverhead,
  measurePeakMemory,
  PEER_PATH,
  printCallRow,
  readHookCommand,
  TOOLS_DIRECTORY,
  timeCall,
  timeCommand,
  timeHook,
} from './measure.ts';
import { STRESS_INPUTS } from './stress-inputs.ts';
import { formatCount, formatSeconds, printRow, printTableHeader } from './table.ts';

const EDITED_PATH = 'src/0/0/file0.js';
const USER_EDIT = 'export const work = "of the user";\n';
const READ_ONLY_COMMAND = 'git status && git diff --stat | tail -20';
const PUSH_CALL = { command: 'git push origin main' };
const RESET_CALL = { command: 'git reset --hard', shouldStop: true };
const TEST_CALL = { command: 'npm test' };
const MAX_INITIAL_CALLS = 20;

const { values: options } = parseArgs({
  options: { rounds: { type: 'string' }, large: { type: 'boolean' }, only: { type: 'string' } },
});
const roundCount = Number(options.rounds ?? (options.large ? 5 : 31));
using temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), 'haltline-bench-'));

const createTemporaryRepository = (size: RepositorySize): BenchmarkRepository =>
  createRepository(mkdtempSync(join(temporaryDirectory.path, 'home-')), size);

/** Returns a shell call and an Edit call that each change a file, so that the guard has something to store. */
function createWritingCalls({ cwd, writeFile }: BenchmarkRepository): Record<'shellCall' | 'editCall', BenchmarkCall> {
  const applyEffect = (callId: number) => writeFile(EDITED_PATH, `export const n = ${callId}; // changed\n`);
  const input = { file_path: join(cwd, EDITED_PATH), old_string: 'changed', new_string: 'edited' };
  return { shellCall: { command: 'npm run gen', applyEffect }, editCall: { tool: 'Edit', input, applyEffect } };
}

const createCallJob = (repository: BenchmarkRepository, call: BenchmarkCall) => () => [
  timeCall(repository, call).totalMs,
];

const formatStoreSize = (repository: BenchmarkRepository): string =>
  `${(getStoreBytes(repository) / 2 ** 20).toFixed(2)} MB`;

function benchmarkCommonCalls(): void {
  const repository = createTemporaryRepository({ fileCount: 200, unpushedCommitCount: 5, kilobytesPerCommit: 10 });
  repository.generateFiles('notes/#.md', 20);
  repository.writeFile('lib/index.js', USER_EDIT);
  const { shellCall, editCall } = createWritingCalls(repository);
  const rows: [label: string, call: BenchmarkCall][] = [
    ['Read-only: $', { command: 'ls -la src' }],
    ['Read-only: $', { command: READ_ONLY_COMMAND }],
    // Output that resembles a credential makes the PostToolUse hook load the project's known credentials.
    ['Read-only, printing a hash: $', { command: 'git rev-parse HEAD', output: '0a1b2c3d4e'.repeat(4) }],
    ['Read', { tool: 'Read', input: { file_path: join(repository.cwd, EDITED_PATH) } }],
    ['Needs the parser: $', { command: 'for f in src/*; do echo "$f"; done' }],
    ['Edit', editCall],
    ['$', TEST_CALL],
    ['$, which changes a file', shellCall],
    ['$, stopped', RESET_CALL],
    ['Push of 5 commits, 50 KB', PUSH_CALL],
  ];
  printTableHeader(...CALL_HEADINGS);
  for (const [label, call] of rows) printCallRow(repository, roundCount, label, call);
}

function benchmarkInputSizes(): void {
  printTableHeader(...CALL_HEADINGS);
  const repository = createTemporaryRepository({ fileCount: 200, unpushedCommitCount: 50, kilobytesPerCommit: 10 });
  const longCommand = Array(10).fill(READ_ONLY_COMMAND).join('; ');
  printCallRow(repository, roundCount, 'Read-only, ten times as long', { command: longCommand });
  const outputLine = 'export const value = lookUp(cache, { key: "item-2048" }); // a comment too\n';
  for (const kilobytes of [30, 300, 3000]) {
    const call = { command: READ_ONLY_COMMAND, output: outputLine.repeat(kilobytes * 14) };
    printCallRow(repository, roundCount, `Read-only, printing ${formatCount(kilobytes)} KB`, call);
  }
  printCallRow(repository, roundCount, 'Push of 50 commits, 500 KB', PUSH_CALL);
  const longHistory = createTemporaryRepository({ fileCount: 10, unpushedCommitCount: 10_000, kilobytesPerCommit: 5 });
  printCallRow(longHistory, 1, 'Push of 10,000 commits, 50 MB', PUSH_CALL);
  repository.generateFiles('dist/#.log', 5000);
  printCallRow(repository, roundCount, '$, 5,000 ignored logs', { command: 'rm -rf dist' });
  for (const fileCount of [1000, 10_000]) {
    repository.generateFiles('#.log', fileCount);
    printCallRow(repository, 3, `$, ${formatCount(fileCount)} files`, { command: 'rm *.log' });
  }

  const largeRepository = createTemporaryRepository({ fileCount: 100_000 });
  largeRepository.writeFile(EDITED_PATH, USER_EDIT);
  printCallRow(largeRepository, roundCount, '$, stopped, 100,000 tracked files', RESET_CALL);
  printCallRow(largeRepository, roundCount, '$, 1 of the 100,000', { command: 'rm -rf lib' });
  largeRepository.generateFiles('artifacts/#.js', 6000);
  printCallRow(largeRepository, 3, '$, 6,000 ignored files among them', { command: 'rm -rf artifacts' });
  const { durationMs } = timeCommand(`node "${CLI_PATH}" detect`, largeRepository);
  console.log(`\n\`haltline detect\` takes ${formatSeconds(durationMs)} on the 100,000 files.`);
}

function benchmarkTrackedFiles(): void {
  const repository = createTemporaryRepository({ fileCount: 50_000 });
  repository.generateFiles('notes/#.md', 20);
  const jobs = {
    '`git status`': () => [timeCommand('git --no-optional-locks status --porcelain', repository).durationMs],
    'Both ends of a read-only command': createCallJob(repository, { command: READ_ONLY_COMMAND }),
    'Both ends of `npm test`': createCallJob(repository, TEST_CALL),
  };
  const cells = compareWithBaseline(repository, roundCount * 2, Object.values(jobs));
  printTableHeader('50,000 tracked files, 21 uncommitted', 'Time');
  for (const [index, label] of Object.keys(jobs).entries()) printRow(label, cells[index]);
}

/** Prints how long the snapshots take until the store stops growing, and what each later call costs. */
function printStorageRow(repository: BenchmarkRepository, fileCount: number): void {
  const durationsMs: number[] = [];
  let previousSize: string;
  do {
    previousSize = formatStoreSize(repository);
    const startMs = timeHook(repository, TEST_CALL, 'PreToolUse').durationMs;
    durationsMs.push(startMs + timeHook(repository, TEST_CALL, 'PostToolUse').durationMs);
  } while (previousSize !== formatStoreSize(repository) && durationsMs.length < MAX_INITIAL_CALLS);
  // The last call stored nothing.
  if (durationsMs.length > 1) durationsMs.pop();
  const totalMs = durationsMs.reduce((sum, durationMs) => sum + durationMs);
  printRow(
    formatCount(fileCount),
    formatSeconds(totalMs, 2),
    durationsMs.length,
    ...compareWithBaseline(repository, roundCount, [createCallJob(repository, TEST_CALL)]),
    measureMemoryOverhead(repository, TEST_CALL),
    formatStoreSize(repository),
  );
}

function benchmarkStorage(heading: string, fileCounts: number[], pathPattern: string): void {
  printTableHeader(heading, 'To store them', 'Calls that took', 'Each later `npm test`, both ends', 'Memory', 'Store');
  for (const fileCount of fileCounts) {
    const repository = createTemporaryRepository({ fileCount: 200 });
    timeCall(repository, TEST_CALL);
    repository.generateFiles(pathPattern, fileCount);
    printStorageRow(repository, fileCount);
  }
}

function benchmarkSessionLength(): void {
  const createSession = (callCount: number) => {
    const repository = createTemporaryRepository({ fileCount: 200 });
    repository.generateFiles('notes/#.md', 20);
    const { editCall } = createWritingCalls(repository);
    for (let index = 1; index < callCount; index++) timeCall(repository, index % 2 ? editCall : TEST_CALL);
    return { callCount, repository, storeSize: formatStoreSize(repository) };
  };
  const sessions = [createSession(10), createSession(1000)] as const;
  const jobs = sessions.map(({ repository }) => createCallJob(repository, TEST_CALL));
  const cells = compareWithBaseline(sessions[0].repository, roundCount * 3, jobs);
  printTableHeader('From call', '`npm test`, both ends', 'Store');
  for (const [index, { callCount, storeSize }] of sessions.entries()) {
    printRow(formatCount(callCount), cells[index], storeSize);
  }
}

function benchmarkStressInputs(): void {
  const repository = createTemporaryRepository({ fileCount: 200 });
  printTableHeader('Input', 'Verdict', 'Time', 'Peak memory');
  for (const { name, command, rule } of STRESS_INPUTS) {
    const call = { command: command(), shouldStop: Boolean(rule) };
    const { durationMs, stderr } = timeHook(repository, call, 'PreToolUse');
    const ruleId = /\((\S+)\)/.exec(stderr)?.[1];
    const peakMegabytes = measurePeakMemory(readHookCommand(repository), repository, call);
    printRow(name, ruleId ? `\`${ruleId}\`` : 'passes', formatSeconds(durationMs), `${peakMegabytes.toFixed(0)} MB`);
  }
  const { durationMs } = timeCommand(`node "${CLI_PATH}" init --yes`, repository);
  console.log(`\n\`haltline init\` takes ${formatSeconds(durationMs)} with its self-test.`);
}

// The keys are the names that --only accepts.
const DEFAULT_BENCHMARKS = { everyday: benchmarkCommonCalls, extremes: benchmarkStressInputs };
const LARGE_BENCHMARKS = {
  sizes: benchmarkInputSizes,
  tracked: benchmarkTrackedFiles,
  unsaved: () => benchmarkStorage('Uncommitted files of 1 KB', [100, 1000, 10_000], 'notes/#.md'),
  ignored: () =>
    benchmarkStorage('Ignored files of 1 KB, in one directory', [2500, 9900, 25_000, 250_000], 'artifacts/#.png'),
  calls: benchmarkSessionLength,
};

if (!existsSync(PEER_PATH)) {
  spawnSync('npm', ['ci', '--ignore-scripts', '--prefix', TOOLS_DIRECTORY], { stdio: 'inherit' });
}
console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}`);
const selectedNames = options.only?.split(',') ?? Object.keys(options.large ? LARGE_BENCHMARKS : DEFAULT_BENCHMARKS);
for (const [name, runBenchmark] of Object.entries({ ...DEFAULT_BENCHMARKS, ...LARGE_BENCHMARKS })) {
  if (selectedNames.includes(name)) runBenchmark();
}
