// Finds commits with equivalent changes, as created by a rebase, a cherry-pick or a squash merge.

import { splitLines } from '../util/text.ts';
import type { Repo } from '../workspace/git/repo.ts';

const PATCH_ARGS = ['-p', '--no-ext-diff', '--no-textconv'];

// Beyond these limits no equivalent commit is found, so the commit counts as lost.
const MAX_LISTED_COMMITS = 10_000;
const MAX_COMPARED_COMMITS = 300;

/** More paths could exceed the command-line length limit. */
const MAX_PATHSPECS = 200;

/** Returns the trailing git arguments that limit a command to `files`, or no pathspec if there are too many. */
function buildPathspecArgs(files: readonly string[]): string[] {
  if (files.length > MAX_PATHSPECS) return ['--'];
  return ['--', ...files.map((file) => `:(literal)${file}`)];
}

/** Returns the patch ID of each patch that git prints for `args` (a `log` or `diff` command). */
function listPatchIds(repo: Repo, args: string[]): string[] {
  const input = repo.runGit(args) ?? '';
  const outputLines = splitLines(repo.runGit(['patch-id', '--stable'], { input }) ?? '');
  return outputLines.map((line) => line.split(' ', 1)[0] ?? '');
}

/** True if `target` contains all changes of `tip`, regardless of how they are split into commits. */
export function hasAllChanges(repo: Repo, tip: string, target: string): boolean {
  const [mergeBase] = repo.queryLines(['merge-base', tip, target]);
  if (!mergeBase) return false;
  const nameOnlyArgs = ['diff', '--name-only', '--no-renames', '-z'];
  const files = repo.queryNulSeparated([...nameOnlyArgs, mergeBase, tip]);
  if (files.length === 0) return true;

  const pathspecArgs = buildPathspecArgs(files);
  const diffArgs = ['diff', '--quiet', tip, target, ...pathspecArgs];
  const hasEqualFiles = repo.runGit(diffArgs) !== undefined;
  if (hasEqualFiles) return true;

  const rangeArgs = [`-${MAX_COMPARED_COMMITS}`, `${mergeBase}..${target}`];
  const targetPatchIds = listPatchIds(repo, ['log', ...PATCH_ARGS, ...rangeArgs, ...pathspecArgs]);
  if (targetPatchIds.length === 0) return false;
  const hasAllPatches = (ids: string[]) => ids.every((id) => targetPatchIds.includes(id));
  const isSquashed = hasAllPatches(listPatchIds(repo, ['diff', ...PATCH_ARGS, mergeBase, tip]));
  if (isSquashed) return true;
  return hasAllPatches(listPatchIds(repo, ['log', ...PATCH_ARGS, `${mergeBase}..${tip}`]));
}

interface Commit {
  id: string;
  subject: string;
  files: string[];
}

/** Arguments for a log of the revisions on stdin that lists every changed file. */
const LOG_ARGS = ['log', '--stdin', '--no-renames', '--ignore-submodules=none'];

/** Lists commits with the names of their changed files, which is much cheaper than reading patches. */
function listCommits(repo: Repo, revs: string[], args: string[]): Commit[] {
  const formatArgs = ['-z', '--name-only', '--format=%x00%x00%H%x00%s'];
  const log = repo.runGit([...LOG_ARGS, ...formatArgs, ...args], { input: revs.join('\n') });
  const entries = `\0${log ?? ''}`.split('\0\0\0').slice(1);
  return entries.map((entry) => {
    const [id = '', subject = '', ...names] = entry.split('\0');
    // Git prints a newline before the first file name.
    const files = names.filter(Boolean).map((name) => name.replace('\n', ''));
    return { id, subject, files };
  });
}

/** Removes the hunk headers and blob IDs, which a rebase changes, from `patch`. */
function normalizePatch(patch: string): string {
  const patchLines = patch.split('\n').filter(Boolean);
  const keptLines = patchLines.filter((line, index) => {
    // For a binary file, the blob IDs are the only content of the patch.
    if (line.startsWith('index ')) return patchLines[index + 1]?.startsWith('Binary ');
    return !line.startsWith('@@ ');
  });
  return keptLines.join('\n');
}

/**
 * Maps each commit ID to its normalized patch. `git patch-id` is unsuitable, because it ignores differences in
 * indentation. A conflict-free rebase preserves one line of context.
 */
function readPatches(repo: Repo, commits: Commit[]): Map<string, string> {
  const formatArgs = ['-U1', '--full-index', '--format=%x00%x00%H'];
  const input = commits.map(({ id }) => id).join('\n');
  const args = [...LOG_ARGS, '--no-walk', ...PATCH_ARGS, ...formatArgs];
  const log = repo.runGit(args, { input, hasLargeOutput: true }) ?? '';
  const patches = new Map<string, string>();
  for (const entry of `\n${log}`.split('\n\0\0').slice(1)) {
    const idEnd = entry.indexOf('\n');
    patches.set(entry.slice(0, idEnd), normalizePatch(entry.slice(idEnd)));
  }
  return patches;
}

/** Returns the `commits` that change exactly the same files as one of `otherCommits`. */
function filterBySameFiles(commits: Commit[], otherCommits: Commit[]): Commit[] {
  const fileLists = new Set(otherCommits.map(({ files }) => files.join('\0')));
  return commits.filter(({ files }) => fileLists.has(files.join('\0')));
}

/**
 * Returns those of `ids` (commits of `tip`) whose patch also occurs in a commit of `refs`. Runs at most three git
 * processes, regardless of the number of refs.
 */
export function findCopiedCommits(repo: Repo, refs: string[], tip: string, ids: string[]): Set<string> {
  const copiedIds = new Set<string>();
  if (refs.length === 0) return copiedIds;
  const localCommits = listCommits(repo, ids.slice(0, MAX_COMPARED_COMMITS), ['--no-walk=unsorted']);
  const files = new Set(localCommits.flatMap((commit) => commit.files));
  const traversalArgs = ['--no-merges', '--full-history', '--full-diff', `-${MAX_LISTED_COMMITS}`];
  const refCommits = listCommits(repo, [...refs, `^${tip}`], [...traversalArgs, ...buildPathspecArgs([...files])]);

  // A copied commit usually keeps its subject, so commits with a matching subject are compared first.
  const subjects = new Set(localCommits.map(({ subject }) => subject));
  const getRank = ({ subject }: Commit) => (subjects.has(subject) ? 0 : 1);
  const candidates = filterBySameFiles(refCommits, localCommits)
    .sort((a, b) => getRank(a) - getRank(b))
    .slice(0, MAX_COMPARED_COMMITS);
  if (candidates.length === 0) return copiedIds;

  const comparedCommits = filterBySameFiles(localCommits, candidates);
  const patches = readPatches(repo, [...comparedCommits, ...candidates]);
  const unmatchedPatches = candidates.map(({ id }) => patches.get(id));
  // A change that was applied, reverted and reapplied needs two copies.
  for (const { id } of comparedCommits.toReversed()) {
    const index = unmatchedPatches.indexOf(patches.get(id));
    if (index < 0 || !patches.has(id)) continue;
    unmatchedPatches.splice(index, 1);
    copiedIds.add(id);
  }
  return copiedIds;
}
