// Tracks whether a listing of all processes or containers is still complete after it is piped through a filter.

import { createAllIdsPlaceholder, parseAllIdsKind } from '../../model/all-ids.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import { getProgramName } from '../../model/invocation.ts';
import { ParsedArgs } from '../../util/args.ts';
import { isKnown, UNKNOWN } from '../../util/placeholders.ts';
import { expandTableKeys, getOwnProperty, splitWords } from '../../util/text.ts';
import { matchesGlob } from '../../util/wildcard.ts';
import { compilePosixRegExp } from './regexp.ts';

/** Language runtimes and shells, whose process name does not identify an application. */
const RUNTIMES = splitWords(`node nodejs bun deno python python3 pythonw ruby php perl
  java javaw dotnet bash zsh pwsh powershell`);
const SYSTEM_BIN_DIRECTORY_PATTERN = /^(\/usr(\/local)?|\/opt\/homebrew)?\/bin\//;

/** Returns the runtime that `name` refers to, such as `Python3.12.exe` or `node*`. */
export function findRuntimeByName(name: string): string | undefined {
  // A path outside the system directories, such as one in a virtual environment, selects specific processes.
  if (name.replace(SYSTEM_BIN_DIRECTORY_PATTERN, '').includes('/')) return undefined;
  return RUNTIMES.find((runtime) => matchesGlob(getProgramName(name), runtime));
}

/** Returns the runtime whose processes all match the regular expression `pattern`. */
export function findRuntimeByPattern(pattern: string): string | undefined {
  if (!isKnown(pattern)) return undefined;
  const regex = compilePosixRegExp(pattern.trim(), true, true);
  const matchedRuntime = RUNTIMES.find((runtime) => regex?.test(runtime));
  return matchedRuntime ?? findRuntimeByName(pattern);
}

export const createListingResult = (kind: string | undefined): CommandResult => ({
  stdout: `${kind ? createAllIdsPlaceholder(kind) : UNKNOWN}\n`,
});

/** Returns the kind of resource that the filtered output still lists completely, or undefined if there is none. */
type ListingFilter = (args: readonly string[], kind: string) => string | undefined;

/**
 * Returns the kind of a listing after it is filtered to the processes of `runtime`. A container listing has no such
 * kind.
 */
function narrowToRuntime(kind: string, runtime: string | undefined): string | undefined {
  return kind === 'container' ? undefined : runtime;
}

const applyGrepFilter: ListingFilter = (rawArgs, kind) => {
  const args = new ParsedArgs(rawArgs);
  // An inverted match such as `grep -v grep` removes only a few lines.
  if (args.hasOption('-v --invert-match')) return kind;
  const pattern = args.operands.join('|').replaceAll('\\|', '|');
  return narrowToRuntime(kind, findRuntimeByPattern(pattern));
};

/** Matches `{print $2}`, optionally preceded by `NR>1` or `/node/`, and by `&& !/awk/`. */
const AWK_PRINT_COLUMN_PATTERN = /^(?:NR *> *1|\/([^/]*)\/)?(?: *&& *!\/\w+\/)? *\{ *print \$\d+;? *\}$/;

const applyAwkFilter: ListingFilter = (args, kind) => {
  const match = AWK_PRINT_COLUMN_PATTERN.exec(args.at(-1)?.trim() ?? '');
  if (!match) return undefined;
  const [, pattern] = match;
  return pattern ? narrowToRuntime(kind, findRuntimeByPattern(pattern)) : kind;
};

const NAME_PROPERTY_PATTERN = /^(\$_\.)?(process)?name$/i;
const SURROUNDING_QUOTES_PATTERN = /^["']|["']$/g;

/** Supports only a single condition on the name, such as `$_.Name -eq 'node'`. */
const applyWhereObjectFilter: ListingFilter = (args, kind) => {
  const [property = '', operator = '', quotedValue = '', ...extraArgs] = args;
  if (!NAME_PROPERTY_PATTERN.test(property) || extraArgs.length > 0) return undefined;
  const value = quotedValue.replace(SURROUNDING_QUOTES_PATTERN, '');
  if (operator.toLowerCase() === '-match') return narrowToRuntime(kind, findRuntimeByPattern(value));
  const isEqualityOperator = ['-eq', '-like'].includes(operator.toLowerCase());
  return isEqualityOperator ? narrowToRuntime(kind, findRuntimeByName(value)) : undefined;
};

const LISTING_FILTERS = expandTableKeys<ListingFilter>({
  'grep egrep fgrep rg': applyGrepFilter,
  'awk gawk': applyAwkFilter,
  'where-object': applyWhereObjectFilter,
  'cut tr sort uniq': (_, kind) => kind,
  // `tail -n +2` and `sed 1d` remove only the header line.
  tail: (args, kind) => (args.at(-1)?.endsWith('+2') ? kind : undefined),
  sed: (args, kind) => (args.at(-1) === '1d' ? kind : undefined),
});

/** Returns the filtered listing, or undefined unless the program is a filter and its stdin is a complete listing. */
export function filterListing({ program, args, stdin }: Invocation): CommandResult | undefined {
  const applyFilter = getOwnProperty(LISTING_FILTERS, program);
  const kind = applyFilter && parseAllIdsKind(stdin);
  return kind ? createListingResult(applyFilter(args, kind)) : undefined;
}
