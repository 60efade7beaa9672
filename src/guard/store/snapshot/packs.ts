// Stores dropped commits as git packs, so that they survive `git gc`, and puts them back into the repository.

import { LIMITS, MB } from '../../util/limits.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import { joinLines } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { getBufferContent } from '../timeline/blobs.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { Annotation } from '../timeline/types.ts';
import { queryGit } from './git-objects.ts';

/**
 * Packs `commits`, without the objects of remotes, of branches that contain none of them, and of `remainingCommits`.
 * Returns undefined if git fails or the pack does not fit.
 */
export function packCommits(
  workspace: Workspace,
  timeline: Timeline,
  gitDir: string,
  commits: readonly string[],
  remainingCommits: readonly string[] = [],
): Annotation | undefined {
  const filters = commits.slice(0, 200).map((commit) => `--no-contains=${commit}`);
  const otherBranches = queryGit(workspace, gitDir, [
    'for-each-ref',
    '--format=^%(objectname)',
    ...filters,
    'refs/heads',
  ]);
  const input = joinLines([...commits, ...remainingCommits.map((commit) => `^${commit}`)]) + (otherBranches ?? '');
  const objects = queryGit(workspace, gitDir, ['rev-list', '--objects', '--stdin', '--not', '--remotes'], { input });
  if (objects === undefined) return undefined;
  const pack = workspace.git.runUncached(['pack-objects', '--stdout', '--quiet'], gitDir, LIMITS.storeGitMs, objects);
  const availableBytes = workspace.config.checkpoints.megabytes * MB - timeline.getUsage().reservedBytes;
  if (!pack || pack.length > availableBytes) return undefined;
  const hash = ignoreSystemErrors(() => timeline.blobs.addContent(getBufferContent(pack)));
  return hash ? { kind: 'pack', path: gitDir, hash } : undefined;
}

/** Unpacks stored packs until the repository has all the objects of `commits`. Returns false if it still lacks some. */
export function ensureCommitsExist(
  workspace: Workspace,
  timeline: Timeline,
  gitDir: string,
  commits: readonly string[],
): boolean {
  const runGit = (args: string[], input: string | Buffer) =>
    queryGit(workspace, gitDir, args, { input, timeoutMs: LIMITS.commandMs }) !== undefined;
  const areComplete = () =>
    runGit(['rev-list', '--objects', '--quiet', '--stdin', '--not', '--all'], joinLines(commits));
  if (commits.length === 0 || areComplete()) return true;
  // A pack omits what other branches had, and those branches may have been dropped into later packs.
  for (const { hash } of timeline.listChangesOfKind<Annotation>('pack', gitDir).reverse()) {
    const pack = timeline.blobs.readBytes(hash);
    if (pack && runGit(['unpack-objects', '-q'], pack) && areComplete()) return true;
  }
  return false;
}
