// Records an effect in the journal, so that later commands in the call see the resulting state.

import type { Effect, EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import { LIMITS } from '../util/limits.ts';
import { containsPath, listPathAndAncestors } from '../util/paths.ts';
import { DOWNLOADED, isKnown, UNKNOWN } from '../util/placeholders.ts';
import { cloneOverlay } from '../workspace/filesystem/disk.ts';
import type { GitStep, Overlay } from '../workspace/journal.ts';
import type { Workspace } from '../workspace/workspace.ts';

function recordPathChange({ journal }: Workspace, path: string, change: Overlay): void {
  if (isKnown(path)) journal.entries.push({ kind: 'path', path, change });
}

function recordRemoval(workspace: Workspace, path: string): void {
  if (workspace.disk.getKind(path)) recordPathChange(workspace, path, { kind: 'gone' });
}

function recordWrite(
  workspace: Workspace,
  { path, text, append, edit, madeFrom }: Omit<EffectOf<'write'>, 'kind'>,
): void {
  const { disk } = workspace;
  const existingText = append && disk.getKind(path) ? (disk.readFile(path) ?? UNKNOWN) : '';
  const isTooLong = existingText.length + text.length > LIMITS.valueChars;
  // An append or edit keeps the file's origin, so a later delete still counts as destroying the original file.
  const source = append || edit ? disk.getOriginalPath(path) : undefined;
  recordPathChange(workspace, path, {
    kind: 'file',
    text: isTooLong ? UNKNOWN : existingText + text,
    source,
    madeFrom,
  });
}

/** Also records the missing parent directories, like `mkdir -p`. */
function recordDirectory(workspace: Workspace, path: string, isOpaque: boolean): void {
  if (!isKnown(path)) return;
  for (const directory of listPathAndAncestors(path).reverse()) {
    if (!workspace.disk.getKind(directory))
      recordPathChange(workspace, directory, { kind: 'dir', isOpaque: isOpaque && directory === path });
  }
}

function recordPathState(workspace: Workspace, { path, what: pathKind, text = '' }: EffectOf<'leave'>): void {
  if (pathKind === 'nothing') recordRemoval(workspace, path);
  else if (pathKind === 'file') recordWrite(workspace, { path, text });
  else if (pathKind === 'link') recordPathChange(workspace, path, { kind: 'link', text });
  else recordDirectory(workspace, path, pathKind === 'clone');
}

function recordTransfer(workspace: Workspace, { kind, from, to }: EffectOf<'copy' | 'move'>): void {
  if (!workspace.disk.getKind(from) || containsPath(from, to) || !isKnown(to)) return;
  const { change = {}, source, isCopy } = workspace.disk.tracePath(from);
  recordPathChange(workspace, to, { ...cloneOverlay(change), source, isCopy: kind === 'copy' || isCopy });
  if (kind === 'move') recordRemoval(workspace, from);
}

function recordFilesystemEffect(effect: Effect, workspace: Workspace): void {
  switch (effect.kind) {
    case 'delete':
      for (const path of effect.paths) {
        if (effect.recursive || workspace.disk.getKind(path) !== 'dir') recordRemoval(workspace, path);
      }
      return;
    case 'write':
      // A download saved to a file can be reviewed before it runs, so the `DOWNLOADED` marker is removed.
      return recordWrite(workspace, { ...effect, text: effect.text.replaceAll(DOWNLOADED, UNKNOWN) });
    case 'leave':
      return recordPathState(workspace, effect);
    case 'copy':
    case 'move':
      return recordTransfer(workspace, effect);
  }
}

function getPushSteps({ remote, updates, subtree }: EffectOf<'push'>): GitStep[] {
  if (subtree) return [];
  return updates.map(({ source, target }): GitStep => {
    if (source) return { op: 'publish', rev: source };
    // Deleting a remote branch also deletes its remote-tracking ref, which then no longer keeps commits reachable.
    return { op: 'ref', ref: `refs/remotes/${remote}/${target}` };
  });
}

/** Returns the journal steps that `effect` applies to its repository. */
function getRepositorySteps(effect: Effect): GitStep[] {
  switch (effect.kind) {
    case 'step':
      return [effect.step];
    case 'move-ref':
      return [{ op: 'ref', ref: effect.ref, to: effect.to, keepsContent: effect.keepsContent }];
    case 'discard':
      return effect.onlyStaged ? [] : [{ op: 'discard', paths: effect.paths, staged: effect.staged }];
    case 'drop-stash':
      return [{ op: 'drop', stash: effect.stash }];
    case 'push':
      return getPushSteps(effect);
    default:
      return [];
  }
}

export function recordEffect(effect: Effect, { workspace, host }: Invocation): void {
  const { entries } = workspace.journal;
  if (effect.kind === 'make') entries.push({ kind: 'made', name: effect.name });
  // Files on a remote host cannot be inspected, but the content of a process substitution there is read from the local
  // journal.
  const isSubstitution = effect.kind === 'leave' && effect.path.startsWith('/dev/fd/');
  if (host && !isSubstitution) return;
  recordFilesystemEffect(effect, workspace);
  if (!('repo' in effect) || !effect.repo) return;
  for (const step of getRepositorySteps(effect)) entries.push({ kind: 'step', repo: effect.repo.key, step });
}
