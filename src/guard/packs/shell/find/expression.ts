// Parses the expression of a `find` command.

import type { Invocation } from '../../../model/invocation.ts';
import { getBaseName } from '../../../util/paths.ts';
import { splitWords } from '../../../util/text.ts';
import { matchesGlob } from '../../../util/wildcard.ts';
import type { Disk } from '../../../workspace/filesystem/disk.ts';
import { compilePosixRegExp } from '../../shared/regexp.ts';

export interface FindEntry {
  /** The path as find prints it. */
  displayPath: string;
  path: string;
  isPruned?: boolean;
}

/** Returns whether `entry` matches. Returns undefined for an unsupported test, which may be either true or false. */
export type FindPredicate = (entry: FindEntry) => boolean | undefined;

/** A `-print`, `-delete` or `-exec` action with its command, and the entries to which it applies. */
export interface FindAction {
  name: string;
  command: string[];
  matchedEntries: FindEntry[];
}

const PRIMARIES_WITHOUT_VALUE =
  splitWords(`-depth -d -xdev -mount -true -false -readable -writable -executable -nouser -nogroup -ls
  -quit -follow -daystart -noleaf`);
const ALWAYS_TRUE_PRIMARIES = splitWords('-depth -mindepth -maxdepth -true -xdev -regextype');

const negatePredicate =
  (predicate: FindPredicate): FindPredicate =>
  (entry) => {
    const isMatch = predicate(entry);
    return isMatch === undefined ? undefined : !isMatch;
  };

/**
 * Returns the three-valued conjunction of `predicates`. It short-circuits on false, so later actions do not apply to
 * the entry.
 */
const combineWithAnd =
  (predicates: FindPredicate[]): FindPredicate =>
  (entry) => {
    let isCertain = true;
    for (const predicate of predicates) {
      const isMatch = predicate(entry);
      if (isMatch === false) return false;
      if (isMatch === undefined) isCertain = false;
    }
    return isCertain ? true : undefined;
  };

const combineWithOr = (predicates: FindPredicate[]): FindPredicate =>
  negatePredicate(combineWithAnd(predicates.map(negatePredicate)));

const pruneEntry: FindPredicate = (entry) => {
  entry.isPruned = true;
  return true;
};

function createPredicate(name: string, value: string, disk: Disk): FindPredicate {
  const ignoreCase = name.startsWith('-i');
  switch (name) {
    case '-name':
    case '-iname':
      return ({ displayPath }) => matchesGlob(value, getBaseName(displayPath), ignoreCase);
    case '-path':
    case '-ipath':
    case '-wholename':
    case '-iwholename':
      return ({ displayPath }) => matchesGlob(value, displayPath, ignoreCase);
    case '-regex':
    case '-iregex': {
      const isExtended = !value.includes('\\(');
      return ({ displayPath }) => compilePosixRegExp(`^${value}$`, isExtended, ignoreCase)?.test(displayPath);
    }
    case '-type':
      // The type letters `f`, `d` and `l` are the initials of the kinds `file`, `dir` and `link`.
      return ({ path }) => value.includes(disk.getKind(path)?.[0] ?? '?');
    default:
      return () => (ALWAYS_TRUE_PRIMARIES.includes(name) ? true : undefined);
  }
}

/** Compiles `expression` into one predicate. Calling the predicate adds the entry to each action that applies to it. */
export function compileFindExpression(
  expression: readonly string[],
  invocation: Invocation,
): { predicate: FindPredicate; actions: FindAction[] } {
  const { disk } = invocation.workspace;
  const remainingTokens = [...expression];
  const actions: FindAction[] = [];

  const createAction = (name: string, command: string[] = []): FindPredicate => {
    const matchedEntries: FindEntry[] = [];
    actions.push({ name, command, matchedEntries });
    return (entry) => {
      matchedEntries.push(entry);
      return true;
    };
  };

  const parseExecCommand = (): string[] => {
    const terminatorIndex = remainingTokens.findIndex(
      (token, index) => token === ';' || (token === '+' && remainingTokens[index - 1] === '{}'),
    );
    const commandWithTerminator = remainingTokens.splice(
      0,
      terminatorIndex < 0 ? remainingTokens.length : terminatorIndex + 1,
    );
    return commandWithTerminator.slice(0, -1);
  };

  const parsePrimary = (): FindPredicate => {
    const token = remainingTokens.shift() ?? '';
    if (token === '(') return invocation.interpreter.runNested(parseAlternatives);
    if (token === '!' || token === '-not') return negatePredicate(invocation.interpreter.runNested(parsePrimary));
    if (token === '-delete' || token === '-print' || token === '-print0') return createAction(token);
    if (token.startsWith('-exec') || token.startsWith('-ok')) return createAction(token, parseExecCommand());
    if (token === '-prune') return pruneEntry;
    if (token === '-empty') return ({ path }) => disk.isEmpty(path);
    const value = PRIMARIES_WITHOUT_VALUE.includes(token) ? '' : (remainingTokens.shift() ?? '');
    return createPredicate(token, value, disk);
  };

  /** Parses tokens up to the end of the expression, or up to and including the next `)`. */
  const parseAlternatives = (): FindPredicate => {
    const alternatives: FindPredicate[][] = [[]];
    while (remainingTokens.length > 0 && remainingTokens[0] !== ')') {
      const isOr = remainingTokens[0] === '-o' || remainingTokens[0] === '-or';
      const isAnd = remainingTokens[0] === '-a' || remainingTokens[0] === '-and';
      if (isOr) alternatives.push([]);
      if (isOr || isAnd) remainingTokens.shift();
      else alternatives.at(-1)?.push(parsePrimary());
    }
    remainingTokens.shift();
    return combineWithOr(alternatives.map(combineWithAnd));
  };

  const predicate = parseAlternatives();
  return { predicate: actions.length > 0 ? predicate : combineWithAnd([predicate, createAction('-print')]), actions };
}
