// Handlers for the programs that list or terminate processes, on Unix and Windows.

import { parseAllIdsKind } from '../../model/all-ids.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { createListingResult, findRuntimeByName, findRuntimeByPattern } from '../shared/process-listing.ts';

/**
 * Matches arguments with which no process is terminated: signal 0 (an existence check), SIGCONT, `--help` and
 * `-WhatIf`.
 */
const NON_TERMINATING_ARGS_PATTERN = /(^| )(-|-s |--signal[ =])(0|(SIG)?CONT)( |$)|(^| )(--help|-whatif)( |$)/i;

/**
 * Emits the termination of a whole class of processes. Each of `kinds` is a runtime name, `process` for all processes,
 * or undefined.
 */
function emitTermination(invocation: Invocation, kinds: (string | undefined)[]): void {
  const kind = kinds.find((candidate) => candidate && candidate !== 'container');
  if (!kind || NON_TERMINATING_ARGS_PATTERN.test(invocation.args.join(' '))) return;
  invocation.emitEffect({ kind: 'end-processes', runtime: kind === 'process' ? undefined : kind });
}

/** Matches a signal option such as `-9`, `-KILL` or `-SIGTERM`, which must not be parsed as combined short options. */
const SIGNAL_OPTION_PATTERN = /^-(\d+|[A-Z]{3,}\d?|kill|term|int|hup)$/;
const removeSignalOptions = (args: readonly string[]) => args.filter((arg) => !SIGNAL_OPTION_PATTERN.test(arg));

const USER_FILTER_OPTIONS = '-u --euid -U --uid --user';
const RELATION_FILTER_OPTIONS = '-P --parent -g --pgroup -s --session -t --terminal -F --pidfile';

/** Returns the class of processes that pgrep or pkill selects completely, if any. */
function getKindSelectedByPattern(invocation: Invocation): string | undefined {
  const valueOptions = `${USER_FILTER_OPTIONS} ${RELATION_FILTER_OPTIONS} --signal -d --delimiter`;
  const args = new ParsedArgs(removeSignalOptions(invocation.args), { valueOptions });
  if (args.hasOption(`${RELATION_FILTER_OPTIONS} -n --newest -o --oldest -c --count`)) return undefined;
  if (args.operands.length === 0) return args.hasOption(USER_FILTER_OPTIONS) ? 'process' : undefined;
  return args.operands.map(findRuntimeByPattern).find(Boolean);
}

const handleKillall: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(removeSignalOptions(invocation.args), {
    valueOptions: `${USER_FILTER_OPTIONS} -s --signal`,
  });
  const usesRegex = args.hasOption('-r --regexp -m');
  const targetsAllUserProcesses = args.operands.length === 0 && args.hasOption(USER_FILTER_OPTIONS);
  emitTermination(
    invocation,
    targetsAllUserProcesses ? ['process'] : args.operands.map(usesRegex ? findRuntimeByPattern : findRuntimeByName),
  );
};

/** Returns the values that follow each parameter or switch that matches `parameterPattern`. */
function getParameterValues(args: readonly string[], parameterPattern: RegExp): string[] {
  const values: string[] = [];
  let isMatchingParameter = false;
  for (const arg of args) {
    if (arg.startsWith('-') || arg.startsWith('/')) isMatchingParameter = parameterPattern.test(arg);
    else if (isMatchingParameter) values.push(arg);
  }
  return values;
}

const NAME_PARAMETER_PATTERN = /^-(n|na|nam|name|processname)$/i;

/** Handles the shell's `kill` and PowerShell's `Stop-Process`, for which `kill` is an alias. */
const handleKill: ProgramHandler = (invocation) => {
  const { args, stdin } = invocation;
  if (stdin !== undefined) invocation.interpreter.requireOutput();
  const namedRuntimes = getParameterValues(args, NAME_PARAMETER_PATTERN).map(findRuntimeByName);
  // After a signal option, the PID -1 selects all processes.
  const allProcessesKind = args.slice(1).includes('-1') ? 'process' : undefined;
  const pipedKind = invocation.context.isWindowsShell ? parseAllIdsKind(stdin) : undefined;
  emitTermination(invocation, [
    ...namedRuntimes,
    ...args.map((arg) => parseAllIdsKind(arg)),
    allProcessesKind,
    pipedKind,
  ]);
};

// Git Bash requires two slashes before a Windows switch.
const IMAGE_SWITCH_PATTERN = /^(\/\/?|-)im$/i;
const FILTER_SWITCH_PATTERN = /^(\/\/?|-)fi$/i;
const IMAGE_FILTER_PATTERN = /^imagename eq /i;

const handleTaskkill: ProgramHandler = (invocation) => {
  const filters = getParameterValues(invocation.args, FILTER_SWITCH_PATTERN);
  // Any other filter, such as one on the window title, selects a subset of the processes.
  if (!filters.every((filter) => IMAGE_FILTER_PATTERN.test(filter))) return;
  const filterImageNames = filters.map((filter) => filter.replace(IMAGE_FILTER_PATTERN, ''));
  const imageNames =
    filterImageNames.length > 0 ? filterImageNames : getParameterValues(invocation.args, IMAGE_SWITCH_PATTERN);
  emitTermination(invocation, [...imageNames.map(findRuntimeByName), parseAllIdsKind(invocation.commandLine)]);
};

/** Matches a WMI query whose only condition is the name, such as `name='node.exe'`. */
const WMI_NAME_QUERY_PATTERN = /^name *= *'?([\w.]+)'?$/i;

function getKindSelectedByQuery({ args }: Invocation): string | undefined {
  const processName = args.map((arg) => WMI_NAME_QUERY_PATTERN.exec(arg)?.[1]).find(Boolean);
  return processName && findRuntimeByName(processName);
}

const WMIC_TERMINATE_PATTERN = /^process .* (delete|terminate)$/i;

const handleGetProcess: ProgramHandler = ({ args }) => {
  if (args.length === 0) return createListingResult('process');
  return createListingResult(args.map(findRuntimeByName).find(Boolean));
};

/** Matches the ps options that list all processes, such as `aux`, `-ef` and `-A`. */
const LIST_ALL_OPTION_PATTERN = /^-?[a-z]*[axeA][a-zA-Z]*$/;

const handlePs: ProgramHandler = (invocation) => {
  if (invocation.context.isWindowsShell) return handleGetProcess(invocation);
  const args = new ParsedArgs(invocation.args, { valueOptions: '-C -o' });
  const processName = args.getValue('-C');
  if (processName) return createListingResult(findRuntimeByName(processName));
  const listsAllProcesses =
    LIST_ALL_OPTION_PATTERN.test(invocation.args[0] ?? '') && !args.hasOption('-p --pid --ppid');
  return createListingResult(listsAllProcesses ? 'process' : undefined);
};

export default definePack({
  id: 'processes',
  programs: {
    'kill stop-process spps': handleKill,
    pkill: (invocation) => emitTermination(invocation, [getKindSelectedByPattern(invocation)]),
    'killall tskill': handleKillall,
    taskkill: handleTaskkill,
    wmic(invocation) {
      if (WMIC_TERMINATE_PATTERN.test(invocation.args.join(' ')))
        emitTermination(invocation, [getKindSelectedByQuery(invocation)]);
    },
    pgrep: (invocation) => createListingResult(getKindSelectedByPattern(invocation)),
    pidof: ({ args }) =>
      createListingResult(args.includes('-s') ? undefined : args.map(findRuntimeByName).find(Boolean)),
    ps: handlePs,
    'get-process gps': handleGetProcess,
    'get-ciminstance get-wmiobject': (invocation) => createListingResult(getKindSelectedByQuery(invocation)),
  },
});
