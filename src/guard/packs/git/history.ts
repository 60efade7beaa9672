// Handlers for the subcommands that integrate commits or patches: rebase, merge, cherry-pick, revert, fetch, pull,
// apply and am.
import { isKnown, UNKNOWN } from '../../util/placeholders.ts';
import { getShortRefName, RefState } from '../../workspace/git/refs.ts';
import type { GitCommand, SubcommandHandler } from './command.ts';
import { emitCheckout, emitDiscard, parseSubcommandArgs, recordGitStep } from './command.ts';
import { moveRef } from './refs.ts';
import { parseRefspec } from './refspec.ts';

/** The options with which a rebase rewrites commits even onto the same base. */
const FORCED_REWRITE_OPTIONS = `-i --interactive -f --force-rebase --no-ff --root
  --autosquash --signoff -x --exec`;

/** Matches the `+++ b/` prefix before each new file name in a unified diff. */
const PATCH_FILE_HEADER_PATTERN = /^\+\+\+ (?:b\/)?/m;
const FILE_NAME_TERMINATOR_PATTERN = /[\t\r\n]/;
const ADDED_LINE_PATTERN = /(?<=^\+).*/gm;

/** Records a merge of `revision` into the current branch, and the checkout of its files. */
function mergeRevision(git: GitCommand, revision: string): void {
  emitCheckout(git, `HEAD...${revision}`);
  recordGitStep(git, { op: 'merge', rev: revision });
}

const handleRebase: SubcommandHandler = (git) => {
  const { invocation, repo } = git;
  const args = parseSubcommandArgs(git, {
    valueOptions: '--onto -s --strategy -X --strategy-option -x --exec',
  });
  if (args.hasOption('--abort --skip')) {
    if (git.repo.isInProgress(git.name)) emitDiscard(git, { staged: true });
    return;
  }
  if (args.hasOption('--continue --quit --edit-todo --show-current-patch')) return;

  // With --root, there is no upstream operand before the branch.
  const isFromRoot = args.hasOption('--root');
  const upstream = isFromRoot ? undefined : (args.operands[0] ?? '@{upstream}');
  const branch = args.operands[isFromRoot ? 0 : 1];
  const newBase = args.getValue('--onto');
  const isForcedRewrite = args.hasOption(FORCED_REWRITE_OPTIONS);
  invocation.emitEffect({ kind: 'rewrite', repo, branch, after: upstream, onto: newBase, always: isForcedRewrite });
  if (branch) recordGitStep(git, { op: 'switch', to: branch });
  if (upstream && upstream !== '@{upstream}') mergeRevision(git, newBase ?? upstream);
  for (const command of args.getValues('-x --exec')) {
    invocation.withChainStep('git rebase --exec').runScript(command);
  }
};

/** Stages the changes of `revision` for a cherry-pick, or their inverse for a revert. */
function stageCommitChanges(git: GitCommand, revision: string): void {
  if (!isKnown(revision)) return;
  const source = git.name === 'revert' ? { rev: `${revision}^`, base: revision } : { rev: revision };
  recordGitStep(git, { op: 'bring', staged: true, ...source });
}

/** Handles `merge`, `cherry-pick` and `revert`. */
const handleMergeOrCherryPick: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, {
    valueOptions: '-m --message --mainline -F -s --strategy -X --strategy-option',
    longOptions: '--abort',
  });
  if (args.hasOption('--abort --skip') && git.repo.isInProgress(git.name)) {
    emitDiscard(git, { staged: true, onlyStaged: true });
  }
  const isMerge = git.name === 'merge';
  for (const revision of args.operands) {
    if (!isKnown(revision)) git.invocation.interpreter.requireOutput();
    if (isMerge) mergeRevision(git, revision);
    else stageCommitChanges(git, revision);
  }
  const hasPickedCommits = !isMerge && args.operands.length > 0;
  const createsCommit = hasPickedCommits && !args.hasOption('-n --no-commit');
  if (createsCommit || args.hasOption('--continue')) recordGitStep(git, { op: 'commit' });
};

/** Returns the remote-tracking ref for the branch `source` of `remote`. */
function getTrackingRef(remote: string, source: string): string {
  // The remote `.` is the local repository.
  if (remote === '.') return source;
  return `refs/remotes/${remote}/${getShortRefName(source)}`;
}

/** Moves the local branches that a forced refspec, such as `+main:main`, overwrites. */
function overwriteBranches(git: GitCommand, remote: string, source: string, target: string): void {
  const isBranch = !target.startsWith('refs/') || target.startsWith('refs/heads');
  if (!isBranch) return;
  const refs = new RefState(git.repo);
  if (!target.includes('*')) {
    moveRef(git, target, refs.resolveTip(getTrackingRef(remote, source)).commit ?? UNKNOWN);
    return;
  }
  const trackedBranches = refs
    .listRefs()
    .filter((ref) => ref.startsWith('refs/heads/'))
    .filter((ref) => refs.resolveTip(getTrackingRef(remote, ref)).commit);
  for (const ref of trackedBranches) moveRef(git, ref, getTrackingRef(remote, ref));
}

const handleFetchOrPull: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, {
    valueOptions: '--depth -j --jobs -o -s -X --refmap --filter',
    longOptions: '--force --dry-run',
  });
  if (args.hasOption('--dry-run')) return;
  const [remote = '', ...refspecs] = args.operands;
  const isPull = git.name === 'pull';
  if (isPull && refspecs.length === 0) emitCheckout(git, 'HEAD...@{upstream}');
  for (const { isForced, source, target } of refspecs.map(parseRefspec)) {
    if (!target) {
      if (isPull) mergeRevision(git, getTrackingRef(remote, source));
    } else if (isForced || args.hasOption('-f --force')) {
      overwriteBranches(git, remote, source, target);
    }
  }
};

/** Returns the path of each file in `patch`, with the lines that the patch adds to it. */
function parsePatchAdditions(patch: string): [path: string, text: string][] {
  const sections = patch.split(PATCH_FILE_HEADER_PATTERN).slice(1);
  return sections.map((section) => {
    const [path = ''] = section.split(FILE_NAME_TERMINATOR_PATTERN, 1);
    const addedLines = section.match(ADDED_LINE_PATTERN) ?? [];
    return [path, addedLines.join('\n')];
  });
}

const handleApplyOrAm: SubcommandHandler = (git) => {
  const args = parseSubcommandArgs(git, { valueOptions: '-p -C --directory --exclude --include' });
  if (args.hasOption('--abort --skip')) {
    const isInProgress = git.repo.hasMarker('rebase-apply');
    if (isInProgress) emitDiscard(git, { staged: true, onlyStaged: true });
    return;
  }
  if (args.hasOption('-R --reverse --check --stat --numstat')) return;
  const files = args.operands.length > 0 ? args.operands : ['-'];
  const patch = files.map((file) => git.invocation.readFile(file) ?? '').join('\n');
  const createsCommit = git.name === 'am';
  const isStaged = createsCommit || args.hasOption('--index --cached -3 --3way');
  recordGitStep(git, { op: 'patch', added: parsePatchAdditions(patch), staged: isStaged });
  if (createsCommit) recordGitStep(git, { op: 'commit' });
};

export const HISTORY_HANDLERS: Record<string, SubcommandHandler> = {
  rebase: handleRebase,
  merge: handleMergeOrCherryPick,
  'cherry-pick': handleMergeOrCherryPick,
  revert: handleMergeOrCherryPick,
  fetch: handleFetchOrPull,
  pull: handleFetchOrPull,
  apply: handleApplyOrAm,
  am: handleApplyOrAm,
};
