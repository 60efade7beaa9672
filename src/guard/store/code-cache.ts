// Stores V8's code cache for each part in the state directory, because compilation dominates the guard's startup time.

import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Script } from 'node:vm';
import { getStateDirectory } from '../config/installation.ts';
import { ignoreSystemErrors } from '../util/system.ts';

const CACHE_DIRECTORY = join(getStateDirectory(), 'code');

/** A code cache contains only functions that have run, so it is updated for this many runs of each kind. */
const WARMUP_RUN_COUNT = 3;

/** Pre-call and lifecycle hooks run different functions, so each stage has its own cache file. */
const HOOK_STAGE = process.argv.includes('--after') ? 'after' : 'before';

const LINE_FEED = 10;

interface CodeCache {
  code: Buffer;
  /** The kind of each run that has updated the cache. */
  runKinds: string[];
}

interface CompiledPart {
  cacheFile: string;
  source: Buffer;
  script: Script;
  runKinds: string[];
}

/**
 * V8 validates neither the source nor the cached data, and crashes on corrupt data. A cache file therefore holds a
 * header line with the run kinds, the source, and two copies of the data. Comparing them is much faster than loading a
 * hash function.
 */
function readCache(file: string, source: Buffer): CodeCache | undefined {
  const content = ignoreSystemErrors(() => readFileSync(file));
  if (!content) return undefined;
  const headerEnd = content.indexOf(LINE_FEED);
  const body = content.subarray(headerEnd + 1);
  const secondCopyOffset = (source.length + body.length) / 2;
  const code = body.subarray(source.length, secondCopyOffset);
  const isValid = body.subarray(0, source.length).equals(source) && code.equals(body.subarray(secondCopyOffset));
  return isValid ? { code, runKinds: content.subarray(0, headerEnd).toString().split(' ') } : undefined;
}

function writeCache({ cacheFile, source, script, runKinds }: CompiledPart, runKind: string): void {
  const code = script.createCachedData();
  const header = Buffer.from(`${[...runKinds, runKind].join(' ')}\n`);
  const temporaryPath = `${cacheFile}.${process.pid}`;
  mkdirSync(CACHE_DIRECTORY, { recursive: true, mode: 0o700 });
  writeFileSync(temporaryPath, Buffer.concat([header, source, code, code]), { mode: 0o600 });
  renameSync(temporaryPath, cacheFile);
}

const compiledParts: CompiledPart[] = [];

export function compileWithCache(filename: string, source: Buffer): Script {
  const cacheFile = `${CACHE_DIRECTORY}/${[process.version, basename(filename), source.length, HOOK_STAGE].join('-')}`;
  const cache = readCache(cacheFile, source);
  const script = new Script(source.toString(), { filename, cachedData: cache?.code });
  const runKinds = cache && !script.cachedDataRejected ? cache.runKinds : [];
  compiledParts.push({ cacheFile, source, script, runKinds });
  return script;
}

/**
 * Updates the caches at process exit. `loadedModules` identifies the kind of run: an edit, for example, loads other
 * parts than a shell command.
 */
export function updateCodeCaches(loadedModules: readonly string[]): void {
  const runKind = loadedModules.toSorted().join();
  for (const part of compiledParts) {
    const matchingRuns = part.runKinds.filter((previousKind) => previousKind === runKind);
    if (matchingRuns.length < WARMUP_RUN_COUNT) ignoreSystemErrors(() => writeCache(part, runKind));
  }
}
