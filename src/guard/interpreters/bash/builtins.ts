// The builtins that change the shell's state, or whose output and exit status can be computed.

import type { Invocation } from '../../model/invocation.ts';
import { isAssignment, ParsedArgs } from '../../util/args.ts';
import { resolvePath } from '../../util/paths.ts';
import { isKnown, UNKNOWN } from '../../util/placeholders.ts';
import { expandTableKeys, getOwnProperty, splitAtEquals, splitWords } from '../../util/text.ts';
import { evaluateTestArguments } from './condition.ts';
import { formatEchoOutput, formatPrintfOutput } from './print.ts';
import type { Frame, Scope } from './scope.ts';

/** Mutates `scope`, or returns the scopes in which the script may continue. */
// biome-ignore lint/suspicious/noConfusingVoidType: most builtins return no scopes
export type BuiltinHandler = (invocation: Invocation, scope: Scope, frame: Frame) => Scope[] | undefined | void;

const SHORT_OPTIONS: Record<string, string> = { e: 'errexit', u: 'nounset', a: 'allexport', f: 'noglob' };

function setShellOptions(scope: Scope, names: readonly string[], isEnabled: boolean): void {
  scope.options = [...scope.options.filter((name) => !names.includes(name)), ...(isEnabled ? names : [])];
}

function changeDirectory(invocation: Invocation, scope: Scope, targetPath: string | undefined): Scope[] | undefined {
  if (!targetPath) return undefined;
  const directory = resolvePath(scope.cwd, targetPath);
  const isExistingDirectory =
    !invocation.host && (!isKnown(directory) || invocation.workspace.disk.isDirectory(directory));
  const failureScope = Object.assign(scope.fork(), { succeeded: false });
  scope.set('OLDPWD', [scope.cwd]);
  scope.cwd = directory;
  // An earlier command may create a directory that is missing now, so both success and failure are interpreted.
  return isExistingDirectory || invocation.host ? undefined : [scope, failureScope];
}

const createJumpBuiltin =
  (jump: Scope['jump']): BuiltinHandler =>
  ({ args: [status] }, scope) => {
    scope.jump = jump;
    scope.succeeded = status !== undefined && isKnown(status) ? status === '0' : undefined;
  };

/** Consumes the next record of the frame's input. Unknown input yields a single UNKNOWN record. */
function readNextRecord({ input }: Frame, delimiter: string): string | undefined {
  const text = input.text ?? UNKNOWN;
  const delimiterIndex = text.indexOf(delimiter);
  input.text = delimiterIndex < 0 ? '' : text.slice(delimiterIndex + 1);
  if (text === '') return undefined;
  return delimiterIndex < 0 ? text : text.slice(0, delimiterIndex);
}

export const BASH_BUILTINS: Record<string, BuiltinHandler> = expandTableKeys<BuiltinHandler>({
  ': true wait': () => {},
  false(_, scope) {
    scope.succeeded = false;
  },
  exit: createJumpBuiltin('exit'),
  return: createJumpBuiltin('return'),
  break: createJumpBuiltin('break'),
  continue: createJumpBuiltin('continue'),
  echo: ({ args }, _, frame) => void frame.output?.push(formatEchoOutput(args)),
  printf({ args }, scope, frame) {
    if (args[0] === '-v') scope.set(args[1] ?? '', [formatPrintfOutput(args.slice(2))]);
    else frame.output?.push(formatPrintfOutput(args));
  },
  pwd: (_, scope, frame) => void frame.output?.push(`${scope.cwd}\n`),
  'test ['(invocation, scope) {
    scope.succeeded = evaluateTestArguments(
      invocation.program === '[' ? invocation.args.slice(0, -1) : invocation.args,
      invocation,
    );
  },
  cd(invocation, scope) {
    const [targetPath = scope.get('HOME')] = new ParsedArgs(invocation.args).operands;
    return changeDirectory(invocation, scope, targetPath === '-' ? scope.get('OLDPWD') : targetPath);
  },
  pushd(invocation, scope) {
    scope.directoryStack = [...scope.directoryStack, scope.cwd];
    return changeDirectory(invocation, scope, invocation.args.at(-1));
  },
  popd(_, scope) {
    scope.cwd = scope.directoryStack.at(-1) ?? scope.cwd;
    scope.directoryStack = scope.directoryStack.slice(0, -1);
  },
  'export local declare typeset readonly'({ program, args }, scope) {
    const { operands, options } = new ParsedArgs(args);
    const isExported = program === 'export' || options.some(([name]) => name === '-x');
    for (const operand of operands) {
      const [name, value] = splitAtEquals(operand);
      if (!isKnown(name)) scope.hasUnknownVariables = true;
      if (!/^(export|readonly)$/.test(program)) scope.shadowVariable(name);
      const retainedValues = program === 'local' ? [] : scope.getValues(name);
      scope.set(name, isAssignment(operand) ? [value ?? ''] : retainedValues, isExported);
    }
  },
  let({ args }, scope) {
    scope.applyArithmetic(args.join(' '));
    scope.succeeded = undefined;
  },
  unset({ args }, scope) {
    for (const name of args[0] === '-f' ? [] : args) scope.set(name, []);
  },
  set({ args }, scope) {
    for (const [index, arg] of args.entries()) {
      if (arg === '--' || (!/^[-+]/.test(arg) && !args[index - 1]?.endsWith('o'))) {
        scope.args = args.slice(arg === '--' ? index + 1 : index);
        return;
      }
      const names = [...arg].map(
        (letter) => (letter === 'o' ? args[index + 1] : getOwnProperty(SHORT_OPTIONS, letter)) ?? '',
      );
      if (/^[-+]/.test(arg)) setShellOptions(scope, names, arg[0] === '-');
    }
  },
  shopt: ({ args }, scope) => setShellOptions(scope, args.slice(1), args[0] === '-s'),
  'setopt unsetopt'({ program, args }, scope) {
    const names = args.map((name) => name.toLowerCase().replaceAll('_', '').replace('globdots', 'dotglob'));
    setShellOptions(scope, names, program === 'setopt');
  },
  shift({ args: [shiftCount = '1'] }, scope) {
    scope.args = scope.args.slice(Number(shiftCount) || 1);
  },
  trap({ args }, scope) {
    const [action = '', ...signals] = args[0] === '--' ? args.slice(1) : args;
    const hasExitSignal = signals.some((signal) => /^(exit|0)$/i.test(signal));
    if (action === '-' || action === '') scope.traps = hasExitSignal ? [] : scope.traps;
    else if (signals.length > 0) scope.traps = [...scope.traps, action];
  },
  read({ args, env }, scope, frame) {
    const parsedArgs = new ParsedArgs(args, { valueOptions: '-d -p -n -N -t -u -a' });
    const record = readNextRecord(frame, parsedArgs.hasOption('-d') ? parsedArgs.getValue('-d') || '\0' : '\n');
    const names = parsedArgs.operands.length > 0 ? parsedArgs.operands : [parsedArgs.getValue('-a') ?? 'REPLY'];
    const separator = (env.IFS ?? scope.get('IFS'))?.trim()[0];
    const fields = separator ? (record ?? '').split(separator) : splitWords(record ?? '');
    for (const [index, name] of names.entries()) {
      const value = index < names.length - 1 ? fields[index] : fields.slice(index).join(separator ?? ' ');
      scope.set(name, parsedArgs.hasOption('-a') ? fields : [record === UNKNOWN ? UNKNOWN : (value ?? '')]);
    }
    scope.succeeded = record !== undefined;
  },
  'mapfile readarray'({ args }, scope, frame) {
    const parsedArgs = new ParsedArgs(args, { valueOptions: '-d -n -s -u' });
    const records = (frame.input.text ?? UNKNOWN).split(parsedArgs.hasOption('-d') ? '\0' : '\n').filter(Boolean);
    scope.set(parsedArgs.operands[0] ?? 'MAPFILE', records);
  },
  getopts({ args }, scope) {
    const hasOptions = scope.args.some((arg) => arg[0] === '-');
    for (const name of hasOptions ? [args[1] ?? '', 'OPTARG'] : []) scope.set(name, [UNKNOWN]);
    scope.set('OPTIND', ['1']);
    scope.succeeded = hasOptions ? undefined : false;
  },
});
