// Finds the packages of a monorepo.

import type { Invocation } from '../../../model/invocation.ts';
import { getParentPath, getRelativePath, joinPath, listPathAndAncestors } from '../../../util/paths.ts';
import { isRecord } from '../../../util/text.ts';
import { matchesGlob } from '../../../util/wildcard.ts';
import { expandGlob } from '../../../workspace/filesystem/glob.ts';
import type { PackageManifest } from './manifest.ts';
import { readPackageManifest } from './manifest.ts';

/** Captures the list items and comments after `packages:` in pnpm-workspace.yaml. */
const PACKAGES_BLOCK_PATTERN = /^packages:((?:\s*(?:-|#).*)*)/m;
const LIST_ITEM_PATTERN = /(?<=-\s+["']?)[^\s"']+/g;

/** Matches the filter syntax around a package name or path, as in `web...`, `^web` and `{./apps/web/}`. */
const FILTER_SYNTAX_PATTERN = /\.\.\.|^\.\/|\/$|[{}^]/g;
const NPM_SCOPE_PATTERN = /^@.*\//;

/** Returns the globs for the package directories, or undefined if `directory` is not a monorepo root. */
function readPackageGlobs(invocation: Invocation, directory: string): string[] | undefined {
  const yaml = invocation.workspace.disk.readFile(joinPath(directory, 'pnpm-workspace.yaml')) ?? '';
  const pnpmGlobs = PACKAGES_BLOCK_PATTERN.exec(yaml)?.[1]?.match(LIST_ITEM_PATTERN);
  if (pnpmGlobs) return pnpmGlobs;
  const { workspaces } = readPackageManifest(invocation, directory) ?? {};
  const patterns = isRecord(workspaces) ? workspaces.packages : workspaces;
  return Array.isArray(patterns) ? patterns.map(String) : undefined;
}

function listPackages(invocation: Invocation, root: string, patterns: string[]): PackageManifest[] {
  // `**` is limited to two levels, to avoid scanning a large tree.
  const directoryGlobs = patterns.flatMap((pattern) => [pattern.replace('**', '*'), pattern.replace('**', '*/*')]);
  const manifestPaths = directoryGlobs.flatMap((directoryGlob) =>
    expandGlob(invocation.workspace.disk, root, `${directoryGlob}/package.json`),
  );
  const packageDirectories = new Set(
    manifestPaths.map((manifestPath) =>
      getParentPath(invocation.workspace.resolveRealPath(joinPath(root, manifestPath))),
    ),
  );
  return [...packageDirectories].flatMap((directory) => readPackageManifest(invocation, directory) ?? []);
}

function matchesFilters({ directory, name }: PackageManifest, root: string, filters: string[]): boolean {
  const identifiers = [name, name.replace(NPM_SCOPE_PATTERN, ''), getRelativePath(root, directory)];
  const matchesFilter = (filter: string) =>
    identifiers.some((identifier) => matchesGlob(filter.replace(FILTER_SYNTAX_PATTERN, ''), identifier));
  const includeFilters = filters.filter((filter) => !filter.startsWith('!'));
  const excludeFilters = filters.filter((filter) => filter.startsWith('!')).map((filter) => filter.slice(1));
  return (includeFilters.length === 0 || includeFilters.some(matchesFilter)) && !excludeFilters.some(matchesFilter);
}

/** Returns the root directory of the monorepo that contains the working directory. */
export const findMonorepoRoot = (invocation: Invocation): string | undefined =>
  listPathAndAncestors(invocation.resolveLocalPath('.')).find((directory) => readPackageGlobs(invocation, directory));

/**
 * Returns the packages that match `filters`, or all packages if `filters` is empty. Returns undefined outside a
 * monorepo.
 */
export function selectMonorepoPackages(invocation: Invocation, filters: string[]): PackageManifest[] | undefined {
  const root = findMonorepoRoot(invocation);
  if (!root) return undefined;
  return listPackages(invocation, root, readPackageGlobs(invocation, root) ?? []).filter((member) =>
    matchesFilters(member, root, filters),
  );
}
