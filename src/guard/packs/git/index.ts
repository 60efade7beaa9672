import { emitPathState } from '../../model/file-operations.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { getBaseName, joinPath } from '../../util/paths.ts';
import { isKnown, UNKNOWN, WORKING_TREE_DIFF } from '../../util/placeholders.ts';
import { getOwnProperty, quoteShellWord, splitAtEquals, splitWords } from '../../util/text.ts';
import type { Repo } from '../../workspace/git/repo.ts';
import { CONFIG_HANDLERS, createConfigReader } from './config.ts';
import { HISTORY_HANDLERS } from './history.ts';
import { handlePush, handleSubtree } from './push.ts';
import { runGitQuery } from './queries.ts';
import { REF_HANDLERS } from './refs.ts';
import { WORK_TREE_HANDLERS } from './work-tree.ts';

/** Built-in subcommands that cannot lose data. An alias cannot override a built-in subcommand. */
const HARMLESS_SUBCOMMANDS =
  splitWords(`status log diff show rev-parse rev-list ls-files ls-tree ls-remote grep blame describe shortlog
  cat-file merge-base bisect for-each-ref show-ref symbolic-ref check-ignore diff-tree format-patch archive notes range-diff
  hash-object update-index count-objects fsck lfs help version cherry name-rev bundle maintenance merge-tree var`);

function createRepository(invocation: Invocation, subcommand: 'init' | 'clone', subcommandArgs: string[]): void {
  const valueOptions =
    '-b --branch --depth -o --origin -c --config --template --filter --reference --initial-branch -j';
  const [firstOperand, secondOperand] = new ParsedArgs(subcommandArgs, { valueOptions }).operands;
  const defaultCloneDirectory = getBaseName(firstOperand ?? '').replace(/\.git$/, '');
  const directory = invocation.resolvePath(
    subcommand === 'init' ? (firstOperand ?? '.') : (secondOperand ?? defaultCloneDirectory),
    true,
  );
  if (invocation.host || !isKnown(directory)) return;
  emitPathState(invocation, directory, subcommand === 'clone' ? 'clone' : 'dir');
  if (invocation.workspace.findRepo(directory)?.root !== directory)
    emitPathState(invocation, joinPath(directory, '.git/objects'), 'dir');
}

const LIST_DELIMITER_PATTERN = /\r?\n|\0/;

/** Returns `args` with `--pathspec-from-file` replaced by the paths that the file lists. */
function expandPathspecFile(invocation: Invocation, args: string[]): string[] {
  const optionIndex = args.findIndex((arg) => arg.startsWith('--pathspec-from-file'));
  if (optionIndex < 0) return args;
  const [, inlineValue] = splitAtEquals(args[optionIndex] ?? '');
  const fileContent = invocation.readFile(inlineValue ?? args[optionIndex + 1] ?? '') ?? UNKNOWN;
  const remainingArgs = args.toSpliced(optionIndex, inlineValue ? 1 : 2).filter((arg) => arg !== '--');
  return [...remainingArgs, '--', ...fileContent.split(LIST_DELIMITER_PATTERN).filter(Boolean)];
}

/**
 * Models `git diff | git apply -R`: a plain diff prints a marker for all uncommitted changes, and applying that marker
 * in reverse discards them.
 */
function interpretWorkTreeDiff(
  invocation: Invocation,
  subcommand: string,
  subcommandArgs: string[],
): CommandResult | undefined {
  if (subcommand === 'diff' && subcommandArgs.every((arg) => arg === 'HEAD' || arg === '--binary')) {
    return { stdout: subcommandArgs.includes('HEAD') ? `${WORKING_TREE_DIFF} HEAD` : WORKING_TREE_DIFF };
  }
  const isReversed = subcommandArgs.includes('-R') || subcommandArgs.includes('--reverse');
  const revertsWorkTreeDiff =
    subcommand === 'apply' &&
    isReversed &&
    !subcommandArgs.includes('--check') &&
    invocation.stdin?.startsWith(WORKING_TREE_DIFF);
  return revertsWorkTreeDiff ? invocation.withChainStep().runCommand(['git', 'restore', ':/']) : undefined;
}

/** Matches `reset --hard`, `clean -f`, `restore`, and `checkout` with paths. */
const DISCARDING_COMMAND_PATTERN = /^(reset .*--hard|clean .*-\w*f|restore |checkout .*(--|\.)( |$))/;

function findCommandRepo(invocation: Invocation, globalArgs: ParsedArgs, workTree: string): Repo | undefined {
  if (invocation.host || !isKnown(workTree) || invocation.workspace.disk.getKind(workTree) !== 'dir') return undefined;
  const gitDirectory = globalArgs.getValue('--git-dir') ?? invocation.env.GIT_DIR;
  return invocation.workspace.findRepo(workTree, gitDirectory && invocation.resolvePath(gitDirectory, true));
}

const GLOBAL_VALUE_OPTIONS = '-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix';

function handleGit(originalInvocation: Invocation): CommandResult | undefined {
  const globalArgs = new ParsedArgs(originalInvocation.args, {
    valueOptions: GLOBAL_VALUE_OPTIONS,
    stopsAtOperand: true,
  });
  const [subcommand, ...subcommandArgs] = globalArgs.operands;
  let invocation = originalInvocation;
  for (const directory of globalArgs.getValues('-C')) invocation = invocation.withCwd(directory);
  if (!subcommand || subcommandArgs.includes('--help') || subcommandArgs[0] === '-h') return undefined;
  if (subcommand === 'init' || subcommand === 'clone') {
    createRepository(invocation, subcommand, subcommandArgs);
    return undefined;
  }
  const appliesPatch = subcommand === 'apply' || subcommand === 'am';
  if (appliesPatch && !isKnown(invocation.stdin ?? '')) invocation.interpreter.requireOutput();
  const diffResult = interpretWorkTreeDiff(invocation, subcommand, subcommandArgs);
  if (diffResult) return diffResult;
  const isHarmless = HARMLESS_SUBCOMMANDS.includes(subcommand);
  if (isHarmless && !invocation.context.isStdoutCaptured) return undefined;

  const workTree = invocation.resolvePath(
    globalArgs.getValue('--work-tree') ?? invocation.env.GIT_WORK_TREE ?? '.',
    true,
  );
  const repo = findCommandRepo(invocation, globalArgs, workTree);
  const getConfig = createConfigReader(invocation, globalArgs, repo);
  // push and subtree are evaluated even if no repository is found.
  if (subcommand === 'push') handlePush(invocation, repo, subcommandArgs, getConfig);
  if (subcommand === 'subtree') handleSubtree(invocation, repo, subcommandArgs);
  if (subcommand === 'push' || subcommand === 'subtree') return undefined;
  if (!isKnown(workTree) && DISCARDING_COMMAND_PATTERN.test(globalArgs.operands.join(' '))) {
    invocation.emitEffect({ kind: 'unknown-state', what: `changes in ${workTree}` });
  }
  const queryResult = repo && runGitQuery(invocation, repo, subcommand, subcommandArgs);
  if (queryResult || isHarmless) return queryResult;

  const handler =
    getOwnProperty(WORK_TREE_HANDLERS, subcommand) ??
    getOwnProperty(REF_HANDLERS, subcommand) ??
    getOwnProperty(HISTORY_HANDLERS, subcommand) ??
    getOwnProperty(CONFIG_HANDLERS, subcommand);
  if (handler) {
    if (!repo) return undefined;
    return (
      handler({
        invocation,
        repo,
        name: subcommand,
        args: expandPathspecFile(invocation, subcommandArgs),
        getConfig,
      }) ?? undefined
    );
  }

  const alias = getConfig(`alias.${subcommand.toLowerCase()}`).at(-1);
  if (!alias) return undefined;
  const chainStep = `git ${subcommand}`;
  const options = { args: subcommandArgs, ignoresSyntaxErrors: true };
  // An alias that starts with `!` is a shell command, which git runs in the root of the work tree.
  if (alias.startsWith('!'))
    return invocation
      .withCwd(repo?.root)
      .withChainStep(chainStep)
      .runScript(`${alias.slice(1)} "$@"`, options);
  const quotedGlobalArgs = originalInvocation.args.slice(0, -globalArgs.operands.length).map(quoteShellWord);
  return originalInvocation
    .withChainStep(chainStep)
    .runScript(['git', ...quotedGlobalArgs, alias, '"$@"'].join(' '), options);
}

export default definePack({
  id: 'git',
  programs: {
    git: handleGit,
    'git-filter-repo bfg': (invocation) => invocation.runCommand(['git', 'filter-repo', ...invocation.args]),
  },
});
