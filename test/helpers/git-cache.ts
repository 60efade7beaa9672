import childProcess from 'node:child_process';
import { onTestFinished } from 'vitest';

const resultCache = new Map();

/**
 * Memoizes the in-process guard's git calls until the test ends. Only for tests whose repository never changes.
 * Processes that a Fixture spawns are not affected.
 */
export function memoizeGitCalls() {
  const { spawnSync } = childProcess;
  childProcess.spawnSync = (program, args, options) => {
    if (program !== 'git') return spawnSync(program, args, options);
    const cacheKey = JSON.stringify([args, options.cwd, options.input, options.env]);
    if (!resultCache.has(cacheKey)) resultCache.set(cacheKey, spawnSync(program, args, options));
    return resultCache.get(cacheKey);
  };
  onTestFinished(() => {
    childProcess.spawnSync = spawnSync;
  });
}
