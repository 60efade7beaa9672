import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Resolves `path` against the package root. This module is one level below it, both as source and as dist/program.js.
 */
export const resolvePackagePath = (path: string): string => join(import.meta.dirname, '..', path);

export const VERSION: string = JSON.parse(readFileSync(resolvePackagePath('package.json'), 'utf8')).version;
