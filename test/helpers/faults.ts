// Fault injection for the in-process guard. Each fault lasts until the test ends or the returned function is called.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { DatabaseSync } from 'node:sqlite';
import { onTestFinished } from 'vitest';
import { LIMITS } from '../../src/guard/util/limits.ts';

function registerCleanup(cleanup) {
  onTestFinished(cleanup);
  return cleanup;
}

/** Replaces `fs[name]` with `replacement`, which receives the original function as its first argument. */
export function mockFsFunction(name, replacement) {
  const original = fs[name];
  const setImplementation = (implementation) => {
    fs[name] = implementation;
    syncBuiltinESMExports();
  };
  setImplementation((...args) => replacement(original, ...args));
  return registerCleanup(() => setImplementation(original));
}

/**
 * Makes `fs[name]` throw `code` for the paths that `shouldFail` accepts. File modes cannot do this, since root ignores
 * them.
 */
export const injectFsError = (name, shouldFail, code) =>
  mockFsFunction(name, (original, path, ...rest) => {
    if (shouldFail(path)) throw Object.assign(new Error(code), { code, syscall: name, path });
    return original(path, ...rest);
  });

/** Makes every write transaction on a database file fail with the SQLite result code `errcode`. */
export function injectSqliteError(errcode) {
  const { exec } = DatabaseSync.prototype;
  DatabaseSync.prototype.exec = function (sql) {
    if (this.location() === null || !sql.includes('BEGIN IMMEDIATE')) return exec.call(this, sql);
    throw Object.assign(new Error(`SQLite error ${errcode}`), { code: 'ERR_SQLITE_ERROR', errcode });
  };
  return registerCleanup(() => {
    DatabaseSync.prototype.exec = exec;
  });
}

export function overrideLimits(limits) {
  const originalLimits = { ...LIMITS };
  Object.assign(LIMITS, limits);
  return registerCleanup(() => {
    Object.assign(LIMITS, originalLimits);
  });
}
