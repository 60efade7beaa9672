import { GlobMatches } from '../../../model/glob-matches.ts';
import type { CommandResult, Invocation } from '../../../model/invocation.ts';
import { ParsedArgs } from '../../../util/args.ts';
import { UNKNOWN } from '../../../util/placeholders.ts';

/** Runs `command` for each of `items`, substituting the item for `placeholder`. Returns the combined output. */
export function runCommandPerItem(
  invocation: Invocation,
  command: string[],
  placeholder: string,
  items: string[],
): string {
  const [program = ''] = command;
  const hasOnlyTrailingPlaceholder =
    command.at(-1) === placeholder && command.filter((arg) => arg.includes(placeholder)).length === 1;
  // A single run with all items is then equivalent, except for a shell, whose first argument becomes `$0`.
  if (hasOnlyTrailingPlaceholder && !program.endsWith('sh') && items.length > 0) {
    return invocation.runCommand([...command.slice(0, -1), ...items]).stdout ?? '';
  }
  const buildCommand = (item: string) => command.map((arg) => arg.replaceAll(placeholder, () => item));
  return items.map((item) => invocation.runCommand(buildCommand(item)).stdout).join('');
}

const XARGS_VALUE_OPTIONS = '-I -n -P -L -d -a -s -E -J -j --max-args --max-procs --delimiter --arg-file';
const INPUT_TOKEN_PATTERN = /"([^"]*)"|'([^']*)'|\S+/g;

/**
 * Returns the command and its input items, which come from stdin, an argument file, or the operands after parallel's
 * `:::`.
 */
function getCommandAndInput(invocation: Invocation, args: ParsedArgs): [command: string[], input: string] {
  const { operands } = args;
  const separatorIndex = operands.indexOf(':::');
  if (separatorIndex >= 0) return [operands.slice(0, separatorIndex), operands.slice(separatorIndex + 1).join('\n')];
  const argumentFile = args.getValue('-a --arg-file');
  const input = argumentFile ? invocation.readFile(argumentFile) : invocation.stdin;
  return [operands, input ?? UNKNOWN];
}

function splitItems(input: string, args: ParsedArgs, isLineDelimited: boolean): string[] {
  if (args.hasOption('-0 --null')) return input.split('\0').filter(Boolean);
  if (isLineDelimited) return input.split('\n').filter(Boolean);
  return [...input.matchAll(INPUT_TOKEN_PATTERN)].map(
    ([unquoted, doubleQuoted, singleQuoted]) => doubleQuoted ?? singleQuoted ?? unquoted,
  );
}

export function handleXargs(invocation: Invocation): CommandResult {
  const args = new ParsedArgs(invocation.args, { valueOptions: XARGS_VALUE_OPTIONS, stopsAtOperand: true });
  const [command, input] = getCommandAndInput(invocation, args);
  const hasDefaultPlaceholder = args.hasOption('-i --replace') || command.includes('{}');
  const placeholder = args.getValue('-I -J --replace') ?? (hasDefaultPlaceholder ? '{}' : undefined);
  const items = splitItems(
    input,
    args,
    Boolean(placeholder) || args.hasOption('-d --delimiter') || invocation.program === 'parallel',
  );
  if (command.length === 0) return { stdout: `${items.join(' ')}\n` };

  // An argument file is also input, and may contain the glob matches of an earlier command.
  const { globMatches: inheritedMatches, isStdoutCaptured } = invocation.context;
  const globMatches = args.hasOption('-a --arg-file')
    ? new GlobMatches(inheritedMatches, { isOutputCaptured: isStdoutCaptured })
    : inheritedMatches;
  const commandInvocation = invocation.withChainStep(invocation.program).withContext({ stdin: undefined, globMatches });
  if (placeholder) return { stdout: runCommandPerItem(commandInvocation, command, placeholder, items) };
  if (args.getValue('-n --max-args -L') === '1')
    return { stdout: runCommandPerItem(commandInvocation, [...command, '{}'], '{}', items) };
  if (items.length === 0 && args.hasOption('-r --no-run-if-empty')) return {};
  return commandInvocation.runCommand([...command, ...items]);
}
