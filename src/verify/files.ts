// Checks that the generated files are intact, current and committed.
import { join } from 'node:path';
import { queryGit } from '../files.ts';
import type { Profile } from '../guard/index.ts';
import { EMPTY_PROFILE, formatList, MOD_DIR } from '../guard/index.ts';
import { CODEX_GUARD_DIR, getAgentsByIds } from '../install/agents.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatCliCommand, formatDisplayPath } from '../install/location.ts';
import type { Manifest } from '../install/manifest.ts';
import { hashContent, isNewerVersion, readGeneratedFile, readTextLeniently } from '../install/manifest.ts';
import { getStackNames } from '../install/plan.ts';
import { renderAgentFiles, renderGuardFiles, renderMod } from '../install/render.ts';
import { VERSION } from '../package.ts';
import { RULES } from '../rules.ts';
import type { Check } from './check.ts';
import { createCheckFactories } from './check.ts';

const { pass, warn, fail } = createCheckFactories('files');

export function* checkGeneratedFiles(location: InstallLocation, manifest: Manifest | undefined): Generator<Check> {
  const rerunAdvice = `Run ${formatCliCommand(location, 'init')}.`;
  const forceAdvice = `Run ${formatCliCommand(location, 'init --force')}.`;
  const directory = formatDisplayPath(location, location.guardDir);
  if (!manifest)
    return yield fail(
      'missing',
      `${directory}/manifest.json is missing or damaged.`,
      readGeneratedFile(location, 'guard.cjs') ? forceAdvice : rerunAdvice,
    );
  const files = Object.keys(manifest.files).map((name) => ({ name, text: readGeneratedFile(location, name) }));
  const missingNames = files.filter(({ text }) => !text?.trim()).map(({ name }) => name);
  const changedNames = files
    .filter(({ name, text }) => text?.trim() && hashContent(text) !== manifest.files[name])
    .map(({ name }) => name);
  if (missingNames.length > 0)
    yield fail('missing', `Missing or empty in ${directory}: ${formatList(missingNames)}.`, rerunAdvice);
  if (changedNames.length > 0) {
    yield warn(
      'changed',
      `Changed since init, perhaps by a formatter: ${formatList(changedNames)}. The triggers decide whether that matters.`,
      forceAdvice,
    );
  }
  if (missingNames.length + changedNames.length === 0)
    yield pass('manifest', `The generated files of haltline ${manifest.version} match the manifest`);

  const expectedFiles = Object.entries(renderGuardFiles(location.scope, EMPTY_PROFILE)).filter(
    ([name]) => name !== 'guard.cjs',
  );
  if (isNewerVersion(manifest.version, VERSION)) {
    yield warn(
      'newer-install',
      `The guard (${manifest.version}) is newer than this haltline (${VERSION}), which triggers only the rules it knows.`,
      'Verify with the newer haltline.',
    );
  } else if (
    expectedFiles.some(([name, text]) => hashContent(text) !== manifest.files[name]) ||
    isNewerVersion(VERSION, manifest.version)
  ) {
    yield warn(
      'upgrade',
      `The installed guard (${manifest.version}) is not the one that this haltline (${VERSION}) builds.`,
      rerunAdvice,
    );
  }
}

/**
 * Compares the generated files with a fresh render, because whoever edits a file can also edit its hash in the
 * manifest.
 */
export function checkBuild(location: InstallLocation, manifest: Manifest, profile: Profile, agents: string[]): Check {
  const resolveFiles = (directory: string, files: Record<string, string>) =>
    Object.entries(files).map(([name, text]) => ({ path: join(directory, name), text }));
  const expectedFiles = [
    ...resolveFiles(location.guardDir, renderGuardFiles(location.scope, profile)),
    ...resolveFiles(location.root, renderAgentFiles(agents, profile)),
    ...resolveFiles(join(location.claudeDir, MOD_DIR), agents.includes('claude') ? renderMod() : {}),
  ];
  const differingPaths = expectedFiles
    .filter(({ path, text }) => hashContent(readTextLeniently(path) ?? '') !== hashContent(text))
    .map(({ path }) => path);
  // `verify` triggers only the rules that the manifest lists, so the list must be complete.
  if (RULES.some(({ id }) => !manifest.rules.includes(id)))
    differingPaths.push(join(location.guardDir, 'manifest.json'));
  return differingPaths.length > 0
    ? fail(
        'build',
        `These differ from what haltline ${VERSION} builds for this repository: ${formatList(differingPaths.map((path) => formatDisplayPath(location, path)))}.`,
        `Run ${formatCliCommand(location, 'init --force')} with this version, and commit the result.`,
      )
    : pass('build', `The generated files are what haltline ${VERSION} builds`);
}

/** Warns about ignored or uncommitted guard files, which teammates and worktrees do not get. */
export function* checkGuardFilesCommitted(location: InstallLocation, agents: string[]): Generator<Check> {
  const directories = [
    formatDisplayPath(location, location.guardDir),
    ...(agents.includes('codex') ? [CODEX_GUARD_DIR] : []),
  ];
  const files = [...getAgentsByIds(agents).map(({ file }) => file), formatDisplayPath(location, location.configPath)];
  if (agents.includes('claude')) files.push(formatDisplayPath(location, join(location.claudeDir, MOD_DIR)));
  const paths = [
    ...files,
    ...directories.flatMap((directory) => [`${directory}/guard.cjs`, `${directory}/run.sh`, `${directory}/after.sh`]),
  ];
  const ignoredPaths = queryGit(location.root, 'check-ignore', ...paths)?.split('\n');
  if (ignoredPaths) {
    yield warn(
      'ignored',
      `git ignores ${formatList(ignoredPaths)}, so teammates and worktrees get no guard.`,
      'In .gitignore, ignore only personal files, such as .claude/settings.local.json.',
    );
  } else if (queryGit(location.root, 'status', '--porcelain', '--', ...paths, ...directories)) {
    yield warn(
      'uncommitted',
      'The guard has uncommitted changes, which teammates and worktrees do not get.',
      `Commit ${[...files, ...directories].join(', ')}.`,
    );
  }
}

export function* checkStack(profile: Profile, manifest: Manifest): Generator<Check> {
  const currentStack = new Set(getStackNames(profile));
  const recordedStack = new Set(manifest.stack);
  const changes = [
    ...Array.from(currentStack.difference(recordedStack), (name) => `+${name}`),
    ...Array.from(recordedStack.difference(currentStack), (name) => `-${name}`),
  ];
  if (changes.length > 0)
    yield warn(
      'stack',
      `The stack has changed since init: ${changes.join(' ')}.`,
      'Run `haltline init` to bring the profile up to date.',
    );
}
