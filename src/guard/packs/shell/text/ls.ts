import type { Invocation } from '../../../model/invocation.ts';
import type { ProgramHandler } from '../../../model/pack.ts';
import { ParsedArgs } from '../../../util/args.ts';
import { joinPath } from '../../../util/paths.ts';
import { isKnown, UNKNOWN } from '../../../util/placeholders.ts';
import { joinLines } from '../../../util/text.ts';
import { setOrderKnown } from '../../shared/line-filter.ts';
import { sortLines } from './order.ts';

/** The options with which `ls` prints only names. */
const NAME_ONLY_OPTIONS = '-1 -a -A -d -t -r -S';

/** Entries that `ls` sorts together, as a map from the printed name to the path. */
type EntryGroup = Map<string, string>;

/** Returns one group for the file operands, followed by one group for each directory operand. */
function listEntryGroups(invocation: Invocation, args: ParsedArgs): EntryGroup[] {
  const { disk } = invocation.workspace;
  const files: EntryGroup = new Map();
  const directories: EntryGroup[] = [];
  for (const operand of args.operands.length > 0 ? args.operands : ['.']) {
    const path = invocation.resolvePath(operand, true);
    if (!isKnown(path)) {
      files.set(UNKNOWN, path);
    } else if (disk.getKind(path) === 'dir' && !args.hasOption('-d')) {
      const names = disk.listDirectory(path).filter((name) => !name.startsWith('.') || args.hasOption('-a -A'));
      directories.push(new Map(names.map((name) => [name, joinPath(path, name)])));
      invocation.context.globMatches?.addPaths(names.map((name) => joinPath(path, name)));
    } else if (disk.getKind(path)) {
      files.set(operand, invocation.resolvePath(operand));
    }
  }
  return files.size > 0 ? [files, ...directories] : directories;
}

function sortEntryGroup(invocation: Invocation, args: ParsedArgs, group: EntryGroup): ReturnType<typeof sortLines> {
  const names = [...group.keys()];
  const [sortOption] = args.getOptions('-t -S').at(-1) ?? [];
  if (!sortOption) return sortLines(invocation, names);

  // The mtimes and sizes on disk are valid only until an earlier command in the call writes.
  const statsByName = new Map(
    names.map((name) => [name, invocation.workspace.disk.getStatsIfUnchanged(group.get(name) ?? '')]),
  );
  if (invocation.interpreter.hasRunWriter || [...statsByName.values()].includes(undefined))
    return { lines: names, isExact: false };
  const sortField = sortOption === '-t' ? 'mtimeMs' : 'size';
  return sortLines(invocation, names, (name) => -(statsByName.get(name)?.[sortField] ?? 0));
}

export const handleLs: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args);
  if (invocation.host || args.countOptions(NAME_ONLY_OPTIONS) < args.options.length) return undefined;
  return invocation.interpreter.computeOutputLazily(() => {
    const groups = listEntryGroups(invocation, args).map((group) => sortEntryGroup(invocation, args, group));
    // The computed output omits the headings between groups, and the `.` and `..` entries of -a.
    const omitsLines = groups.length > 1 || args.hasOption('-a');
    if (omitsLines || groups.some(({ isExact }) => !isExact)) setOrderKnown(invocation, false);
    return joinLines(groups.flatMap(({ lines }) => (args.hasOption('-r') ? lines.toReversed() : lines)));
  });
};
