// Checks a delete on a filesystem that cannot be inspected, using only the path.

import { hasScratchName, isPathDeclared } from '../impact/path-classification.ts';
import { createRootViolation } from '../impact/roots.ts';
import type { Violation } from '../model/verdict.ts';
import {
  BUILD_DIRECTORY_PATTERN,
  hasIrreplaceableName,
  isCacheDirectoryName,
  SCRATCH_NAME_PATTERN,
  SYSTEM_DIRECTORY_PATTERN,
} from '../util/path-classification.ts';
import { splitPath } from '../util/paths.ts';
import { isKnown } from '../util/placeholders.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { createUnknownTargetViolation } from './advice.ts';

const SYSTEM_CACHE_PATTERN = /^\/var\/(lib\/apt|cache)\//;

/** Matches a trailing glob that selects all entries of a directory. */
const TRAILING_GLOB_PATTERN = /(\/\.?\*)+$/;

function hasDisposableName(path: string): boolean {
  const names = splitPath(path);
  if (names.includes('..')) return false;
  const isRegenerableName = (name: string) =>
    isCacheDirectoryName(name) || BUILD_DIRECTORY_PATTERN.test(name) || SCRATCH_NAME_PATTERN.test(name);
  return hasScratchName(path) || names.slice(-2).some(isRegenerableName) || SYSTEM_CACHE_PATTERN.test(path);
}

/** `location` is a phrase for the message, such as "on web.example.com". */
export function* checkRemoteDelete(
  workspace: Workspace,
  path: string,
  isRecursive: boolean,
  location: string,
): Generator<Violation> {
  if (workspace.isTemporary(path) || isPathDeclared(workspace, 'disposable', path)) return;
  const basePath = path.replace(TRAILING_GLOB_PATTERN, '') || '/';
  const isDirectoryDelete = isRecursive || basePath !== path;
  if (isDirectoryDelete && SYSTEM_DIRECTORY_PATTERN.test(basePath)) {
    yield createRootViolation(`${basePath} ${location}`);
    return;
  }
  if (hasDisposableName(path)) return;
  if (!isKnown(path)) {
    yield createUnknownTargetViolation(`${path} ${location}`);
  } else if (isDirectoryDelete || hasIrreplaceableName(path)) {
    yield {
      rule: 'files/remote',
      consequence: `would delete ${path} ${location}, where the guard cannot see what that holds`,
      instead: 'move it aside there, as in `ssh HOST mv PATH /tmp/`.',
      exemption: { section: 'paths', list: 'disposable', entries: [`/${basePath}`] },
    };
  }
}
