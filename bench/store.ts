// Prints the tables of docs/benchmarks.md on restores and notices. Each restore's result is checked.
// Usage: npm run build && node bench/store.ts [--rounds COUNT] [--only rewind,undo,memory,notices]

import assert from 'node:assert/strict';
import { hash, randomBytes } from 'node:crypto';
import { mkdtempDisposableSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createRepository, getStoreBytes } from './fixture.ts';
import { appendLongHistory } from './long-history.ts';
import { getMedian } from './measure.ts';
import { runOrdinarySession, USER_NOTES_PATH } from './ordinary-session.ts';
import type { Measurement } from './session.ts';
import { BenchmarkSession } from './session.ts';
import { formatCount, formatSeconds, printRow, printTableHeader } from './table.ts';

const REWOUND_FILE_COUNT = 1000;
const HISTORY_CALL_COUNT = 20_000;
const LARGE_FILE_COUNT = 20;
const SESSION_TURN_COUNT = 20;
const MAX_PRINTED_NOTICES = 10;
const MAX_SAVING_CALLS = 20;

const { values: options } = parseArgs({ options: { rounds: { type: 'string' }, only: { type: 'string' } } });
const roundCount = Number(options.rounds ?? 3);
using temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), 'haltline-bench-'));

const createSession = (fileCount = 200): BenchmarkSession =>
  new BenchmarkSession(createRepository(mkdtempSync(join(temporaryDirectory.path, 'home-')), { fileCount }));

const formatMemory = (megabytes: number): string => `${megabytes.toFixed(0)} MB`;

/** Prints the medians of `roundCount` runs of `measure`. */
function printRestoreRow(label: string, aim: string, measure: () => Measurement): void {
  const rounds = Array.from({ length: roundCount }, measure);
  const medianMs = getMedian(rounds.map(({ durationMs }) => durationMs));
  const medianMegabytes = getMedian(rounds.map(({ peakMegabytes }) => peakMegabytes));
  printRow(label, formatSeconds(medianMs, 2), aim, formatMemory(medianMegabytes));
}

function measureRewind(): Measurement {
  const session = createSession(REWOUND_FILE_COUNT);
  const { cwd, runGit, writeFile } = session.repository;
  const readGitState = () => runGit('status', '--porcelain=v2', '--branch');
  const originalState = readGitState();
  const rewriteFiles = () => {
    for (const path of runGit('ls-files', 'src').trim().split('\n'))
      writeFile(path, `${readFileSync(join(cwd, path), 'utf8')}export default n;\n`);
  };
  session.runTurn(() => {
    session.runCall({ input: { command: 'npm run codemod' }, applyEffect: rewriteFiles });
    session.runCall({
      input: { command: 'git commit -am codemod' },
      applyEffect: () => runGit('commit', '-am', 'codemod'),
    });
  });
  assert.notEqual(readGitState(), originalState);
  const measurement = session.runCommand('rewind --yes');
  assert.equal(readGitState(), originalState);
  return measurement;
}

function benchmarkRewind(): void {
  printTableHeader('`rewind`', 'Time', 'Aim', 'Peak memory');
  printRestoreRow(`${formatCount(REWOUND_FILE_COUNT)} files changed and committed`, '2 s', measureRewind);
}

/** Undoing a call removes no file, so a bare `undo` searches past every call that only created one. */
function measureUndo(targetCall: 'latest' | 'oldest'): Measurement {
  const session = createSession();
  const readFile = () => readFileSync(join(session.repository.cwd, 'lib/index.js'), 'utf8');
  const replaceFile = (content: string) => session.runTurn(() => session.runWriteCall('lib/index.js', content));
  const originalContent = readFile();
  replaceFile('// oldest\n');
  appendLongHistory(session, HISTORY_CALL_COUNT, targetCall === 'latest');
  if (targetCall === 'latest') replaceFile('// latest\n');
  const measurement = session.runCommand('undo --yes');
  assert.equal(readFile(), targetCall === 'latest' ? '// oldest\n' : originalContent);
  return measurement;
}

function benchmarkUndo(): void {
  printTableHeader(`A bare \`undo\` over ${formatCount(HISTORY_CALL_COUNT)} calls`, 'Time', 'Aim', 'Peak memory');
  printRestoreRow('The latest call replaced a file', '1 s', () => measureUndo('latest'));
  printRestoreRow('Only the oldest call did', '1 s', () => measureUndo('oldest'));
}

/** Saves and restores untracked files of `byteCount` random bytes. Throws unless every file comes back. */
function printMemoryRow(label: string, byteCount: number): void {
  const session = createSession();
  const { cwd, env, writeFile } = session.repository;
  const config = { checkpoints: { megabytes: 4096 } };
  writeFile('.claude/haltline.local.json', JSON.stringify(config));
  const paths = Array.from({ length: LARGE_FILE_COUNT }, (_, index) => `recordings/${index}.bin`);
  for (const path of paths) writeFile(path, randomBytes(byteCount));
  const hashFiles = () => paths.map((path) => hash('sha256', readFileSync(join(cwd, path))));
  const originalHashes = hashFiles();
  const saves: Measurement[] = [];
  session.runTurn(() => {
    // A snapshot that times out is continued by the next one.
    do saves.push(session.runCall({ input: { command: 'npm test' } }));
    while (getStoreBytes(session.repository) < LARGE_FILE_COUNT * byteCount && saves.length < MAX_SAVING_CALLS);
    const applyEffect = () => rmSync(join(cwd, 'recordings'), { recursive: true });
    session.runCall({ input: { command: 'npm run clean' }, applyEffect });
  });
  const restore = session.runCommand('undo --yes');
  assert.deepEqual(hashFiles(), originalHashes);
  const saveMegabytes = Math.max(...saves.map(({ peakMegabytes }) => peakMegabytes));
  printRow(label, formatMemory(saveMegabytes), saves.length, formatMemory(restore.peakMegabytes));
  rmSync(env.HOME, { recursive: true });
}

function benchmarkMemory(): void {
  printTableHeader(`${LARGE_FILE_COUNT} files of`, 'Peak memory to save', 'Calls to save', 'Peak memory to restore');
  printMemoryRow('1 KB', 1024);
  printMemoryRow('90 MB', 90 * 2 ** 20);
}

function benchmarkNotices(): void {
  const session = createSession();
  runOrdinarySession(session, SESSION_TURN_COUNT);
  const notices = session.notices.splice(0);
  const formatRate = (kind: string) =>
    ((100 * notices.filter((notice) => notice.kind === kind).length) / session.callCount).toFixed(1);
  printTableHeader('Calls', 'Notices to the user per 100', 'To the agent', 'Stops');
  printRow(session.callCount, ...['user', 'agent', 'stop'].map(formatRate));
  for (const { kind, text } of notices.slice(0, MAX_PRINTED_NOTICES)) console.error(`${kind}: ${text}`);

  // The positive control: a guard that records nothing would also print no notice.
  const applyEffect = () => session.repository.writeFile(USER_NOTES_PATH, '# Generated\n');
  session.runTurn(() => session.runCall({ input: { command: 'npm run docs' }, applyEffect }));
  assert(session.notices.some(({ kind, text }) => kind === 'user' && text.includes(USER_NOTES_PATH)));
}

// The keys are the names that --only accepts.
const BENCHMARKS = { rewind: benchmarkRewind, undo: benchmarkUndo, memory: benchmarkMemory, notices: benchmarkNotices };

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}`);
const selectedNames = options.only?.split(',') ?? Object.keys(BENCHMARKS);
for (const [name, runBenchmark] of Object.entries(BENCHMARKS)) {
  if (selectedNames.includes(name)) runBenchmark();
}
