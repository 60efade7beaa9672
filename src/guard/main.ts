// Starts the guard and loads its parts lazily.

// This import must come first: it checks the Node.js version before any other code runs.
import './commands/require-node.ts';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import type { Installation } from './config/installation.ts';
import { EMPTY_PROFILE } from './config/profile.ts';
import { compileWithCache, updateCodeCaches } from './store/code-cache.ts';
import { createGuardError } from './util/guard-error.ts';

/** Matches the first argument of a command or of `--explain`. These runs do not write the code cache. */
const NON_HOOK_ARGUMENT_PATTERN = /^([a-z]|--explain)/;

const hasConflictMarker = (source: Buffer | string): boolean => /^<{7}/m.test(source.toString());

/** Evaluates a part's file, which is a single function expression that sets `module.exports`. */
function loadPart(name: string): unknown {
  const filename = join(__dirname, name);
  const source = readFileSync(filename);
  const module = { exports: {} };
  try {
    compileWithCache(filename, source).runInThisContext()(module, loadModule);
  } catch (error) {
    if (!hasConflictMarker(source)) throw error;
    throw createGuardError({
      rule: 'guard/conflict',
      reason: `There is a merge conflict in ${filename}.`,
      instead: 'ask the user to run `git merge --abort`, or `haltline init --force`, in a terminal.',
    });
  }
  return module.exports;
}

const moduleCache = new Map<string, unknown>();

/** The `require` function passed to the parts. */
function loadModule<Exports>(name: string): Exports {
  if (!moduleCache.has(name)) moduleCache.set(name, name.startsWith('node:') ? require(name) : loadPart(name));
  return moduleCache.get(name) as Exports;
}

/** guard.cjs calls this with the repository's profile. */
function main(installation: Omit<Installation, 'hookConfigurations'>): void {
  if (!NON_HOOK_ARGUMENT_PATTERN.test(process.argv[2] ?? ''))
    process.on('exit', () => updateCodeCaches([...moduleCache.keys()]));
  loadModule<typeof import('./hook.ts')>('./engine.cjs').runHook(installation, {
    bash: () => loadModule('./bash.cjs'),
    mask: () => loadModule('./mask.cjs'),
    packs: () => loadModule('./packs.cjs'),
    state: () => loadModule('./state.cjs'),
    store: () => loadModule('./store.cjs'),
    tools: () => loadModule('./tools.cjs'),
  });
}

/** The launchers' entry point. It reads guard.cjs as text, because Node cannot load a file with conflict markers. */
function startGuard(): void {
  const filename = join(__dirname, 'guard.cjs');
  const source = readFileSync(filename, 'utf8');
  if (hasConflictMarker(source)) {
    // Without a profile, the guard allows only reads and aborting the merge.
    const problem = `${filename} has a merge conflict.`;
    main({ scope: 'project', claudeDir: join(__dirname, '../..'), profile: EMPTY_PROFILE, problem });
  } else {
    const guardScript = new Script(`(function (module, require, __dirname) {${source}\n})`, { filename });
    guardScript.runInThisContext()({ main }, require, __dirname);
  }
}

if (require.main === module) startGuard();
else module.exports = { main };
