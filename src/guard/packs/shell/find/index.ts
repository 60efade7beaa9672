// Handlers for find, fd and xargs: file searches and the commands that run on their results.

import { deleteFiles } from '../../../model/file-operations.ts';
import type { CommandResult, Invocation } from '../../../model/invocation.ts';
import { definePack } from '../../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../../util/args.ts';
import { LIMITS } from '../../../util/limits.ts';
import { joinPath } from '../../../util/paths.ts';
import { isKnown, UNKNOWN } from '../../../util/placeholders.ts';
import { splitWords } from '../../../util/text.ts';
import { setOrderKnown } from '../../shared/line-filter.ts';
import type { FindAction, FindEntry, FindPredicate } from './expression.ts';
import { compileFindExpression } from './expression.ts';
import { handleXargs, runCommandPerItem } from './xargs.ts';

const LEADING_OPTIONS = splitWords('-H -L -P -E -x');
const EXPRESSION_START_PATTERN = /^[-(!]/;
/** The default depth limit, which terminates a search in a symlink cycle. */
const MAX_DEPTH = 200;

interface FindSearch {
  roots: string[];
  expression: string[];
}

function parseSearch(invocation: Invocation): FindSearch {
  const args = [...invocation.args];
  while (LEADING_OPTIONS.includes(args[0] ?? '')) args.shift();
  const expressionIndex = args.findIndex((arg) => EXPRESSION_START_PATTERN.test(arg));
  const roots = expressionIndex < 0 ? args : args.slice(0, expressionIndex);
  return { roots: roots.length > 0 ? roots : ['.'], expression: args.slice(roots.length) };
}

const joinDisplayPath = (directory: string, name: string): string => `${directory.replace(/\/$/, '')}/${name}`;

/** Calls `predicate` on every entry under `roots`. Returns false if the tree cannot be searched completely. */
function traverseRoots(invocation: Invocation, { roots, expression }: FindSearch, predicate: FindPredicate): boolean {
  const { disk } = invocation.workspace;
  const minDepth = Number(findOptionValue(expression, '-mindepth') ?? 0);
  const maxDepth = Number(findOptionValue(expression, '-maxdepth') ?? MAX_DEPTH);
  const followsLinks = invocation.args.includes('-L');
  const followsRoots = followsLinks || invocation.args.includes('-H');
  let visitedCount = 0;

  const visitEntry = (entry: FindEntry, depth: number): void => {
    if (depth >= minDepth) predicate(entry);
    if (entry.isPruned || depth >= maxDepth || disk.getKind(entry.path) !== 'dir') return;
    for (const name of disk.listDirectory(entry.path)) {
      visitedCount++;
      if (visitedCount > LIMITS.treeEntries) return;
      const path = joinPath(entry.path, name);
      const targetPath = followsLinks && disk.getKind(path) === 'link' ? disk.resolveRealPath(path, true) : path;
      visitEntry({ displayPath: joinDisplayPath(entry.displayPath, name), path: targetPath }, depth + 1);
    }
  };

  for (const displayPath of roots) {
    const path = invocation.resolvePath(displayPath, followsRoots);
    if (invocation.host || !isKnown(path + expression.join('')) || path === '/') return false;
    if (disk.getKind(path)) visitEntry({ displayPath, path }, 0);
  }
  return visitedCount <= LIMITS.treeEntries;
}

/**
 * Runs an action on `paths` and returns its output. `isApproximate` is true if `paths` are placeholders for the results
 * of a search that was not run.
 */
function runAction(
  invocation: Invocation,
  { name, command }: FindAction,
  paths: string[],
  isApproximate: boolean,
): string {
  if (name === '-print') return paths.map((path) => `${path}\n`).join('');
  if (name === '-print0') return paths.map((path) => `${path}\0`).join('');
  if (name !== '-delete') return runCommandPerItem(invocation.withChainStep('find'), command, '{}', paths);
  // -delete removes a directory only if it is empty, so after a real search only the matched files are lost.
  deleteFiles(invocation, paths, isApproximate);
  return '';
}

function runActionOnMatches(invocation: Invocation, action: FindAction): string {
  const { matchedEntries } = action;
  invocation.context.globMatches?.addPaths(matchedEntries.map(({ path }) => path));
  // The order of the results depends on the file system.
  if (matchedEntries.length > 1) setOrderKnown(invocation, false);
  const displayPaths = matchedEntries.map((entry) => entry.displayPath);
  return runAction(invocation, action, displayPaths, false);
}

/** Runs `actions` on placeholder paths, which consist of each root and the `-name` pattern. */
function runActionsWithoutSearch(
  invocation: Invocation,
  { roots, expression }: FindSearch,
  actions: FindAction[],
): string {
  const pattern = expression.includes('-name') ? expression[expression.indexOf('-name') + 1] : undefined;
  const name = invocation.host ? (pattern ?? '*') : UNKNOWN + (pattern ?? '');
  const paths = roots.map((root) => joinDisplayPath(root, name));
  return actions.map((action) => runAction(invocation, action, paths, true)).join('');
}

function handleFind(invocation: Invocation): CommandResult {
  const search = parseSearch(invocation);
  const { predicate, actions } = compileFindExpression(search.expression, invocation);
  // The search is deferred until its result is needed, which is never the case for `find … -exec grep` or `find |
  // head`.
  const { stdout } = invocation.interpreter.computeOutputLazily(() => {
    if (!traverseRoots(invocation, search, predicate)) return runActionsWithoutSearch(invocation, search, actions);
    return actions.map((action) => runActionOnMatches(invocation, action)).join('');
  });
  if (stdout !== undefined) return { stdout };
  const hasOutput = runActionsWithoutSearch(invocation, search, actions) !== '';
  return { stdout: hasOutput ? UNKNOWN : '' };
}

const FD_EXEC_OPTIONS = splitWords('-x -X --exec --exec-batch');
const REGEX_ANCHOR_PATTERN = /^\^|\$$/g;

/** Translates an fd command into the equivalent find command and runs that. */
function handleFd(invocation: Invocation): CommandResult {
  const execOptionIndex = invocation.args.findIndex((arg) => FD_EXEC_OPTIONS.includes(arg));
  const args = new ParsedArgs(execOptionIndex < 0 ? invocation.args : invocation.args.slice(0, execOptionIndex), {
    valueOptions: '-e --extension -t --type -E -d',
  });
  const [pattern = '', ...roots] = args.operands;
  const extension = args.getValue('-e --extension');
  const fileType = args.getValue('-t --type');

  const argv = ['find', ...roots, '-mindepth', '1'];
  if (!args.hasOption('-H -u --hidden')) argv.push('!', '-path', '*/.*');
  if (args.hasOption('-g --glob')) argv.push('-name', pattern);
  else argv.push('-regex', `.*/[^/]*${pattern.replace(REGEX_ANCHOR_PATTERN, '')}[^/]*`);
  if (extension) argv.push('-name', `*.${extension}`);
  if (fileType) argv.push('-type', fileType.charAt(0));
  if (execOptionIndex < 0) return invocation.runCommand(argv);

  const command = invocation.args.slice(execOptionIndex + 1);
  if (!command.includes('{}')) command.push('{}');
  return invocation.runCommand([...argv, '-exec', ...command, ';']);
}

export default definePack({
  id: 'find',
  programs: { find: handleFind, 'xargs parallel': handleXargs, 'fd fdfind': handleFd },
});
