// Interprets a cmd.exe command line: `%NAME%`, double quotes, `^` escapes and control operators.

import { deletePaths, writeFile } from '../../model/file-operations.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { parseAssignments } from '../../util/args.ts';
import { getBaseName, getParentPath, joinPath } from '../../util/paths.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import { expandTableKeys, getOwnProperty } from '../../util/text.ts';
import { changeDrive, DRIVE_COMMAND_PATTERN } from './drives.ts';
import { expandWindowsWildcards, getWindowsEnvVariable } from './wildcards.ts';

const TOKEN_PATTERN = /&&?|\|\|?|\r?\n|\d?>&\d|\d?>>?|[()]|(?:"[^"]*"?|\^.|[^\s&|>()"^])+/gs;
const UNIX_EQUIVALENTS: Record<string, string> = { copy: 'cp', move: 'mv', md: 'mkdir' };

/**
 * Removes quotes and `^` escapes. A backslash does not escape a quote in cmd, so `\"` leaves a lone backslash: the
 * drive's root.
 */
const unquoteToken = (token: string): string => token.replace(/"([^"]*)"?|\^(.)/gs, '$1$2');

/** True if `arg` is a switch such as `/s`. Also accepts `//s`, which Git Bash needs to prevent path conversion. */
export const isCmdSwitch = (arg: string): boolean =>
  /^(\/{1,2}[a-z?]+(:[^\\/]*)?)+$/i.test(arg) && (arg.length < 8 || !/\w\/\w\w/.test(arg));

export const hasCmdSwitch = (invocation: Invocation, namePattern: RegExp): boolean =>
  invocation.args.some((arg) => isCmdSwitch(arg) && arg.split('/').some((name) => namePattern.test(name)));

/** rd and del are cmd builtins and have no executable. */
const CMD_BUILTINS = expandTableKeys<ProgramHandler>({
  'rd rmdir'(invocation) {
    const paths = invocation.args.filter((arg) => !/^(\/[sq])+$/i.test(arg)).map((arg) => invocation.resolvePath(arg));
    if (hasCmdSwitch(invocation, /^s$/i)) deletePaths(invocation, paths, true);
  },
  'del erase'(invocation) {
    const isRecursive = hasCmdSwitch(invocation, /^s$/i);
    const paths = invocation.args
      .filter((arg) => !/^(\/[a-z](:\S*)?)+$/i.test(arg))
      .flatMap((arg) => {
        const path = invocation.resolvePath(arg);
        const [directory, name] =
          invocation.workspace.disk.getKind(path) === 'dir'
            ? [path, '*']
            : [getParentPath(path), getBaseName(path).replace('*.*', '*')];
        // With /s and no file name pattern, del removes every file under the directory.
        return isRecursive && name === '*'
          ? [directory]
          : expandWindowsWildcards(invocation, isRecursive ? `${directory}/**/${name}` : joinPath(directory, name));
      });
    deletePaths(
      invocation,
      isRecursive ? paths : paths.filter((path) => invocation.workspace.disk.getKind(path) !== 'dir'),
      isRecursive,
    );
  },
});

/** Interprets `for %x in (PATTERNS) do COMMAND`. `doIndex` is the index of `do` in `tokens`. */
function interpretForLoop(invocation: Invocation, tokens: string[], doIndex: number): void {
  const { args } = invocation;
  const loopVariable = tokens.find((token) => token[0] === '%') ?? '%';
  const patterns = args.slice(args.findIndex((arg) => /^in$/i.test(arg)) + 1, doIndex - 1);
  const isRecursive = args.some((arg) => /^\/r$/i.test(arg));
  const isParsingLoop = args.some((arg) => /^\/f$/i.test(arg));
  const items = isParsingLoop
    ? [UNKNOWN]
    : patterns.flatMap((pattern) => expandWindowsWildcards(invocation, isRecursive ? `**/${pattern}` : pattern));
  for (const item of items) {
    const bodyTokens = tokens.slice(doIndex + 1).map((token) => token.replaceAll(loopVariable, () => item));
    interpretCmdCommand(invocation, bodyTokens);
  }
}

function interpretCmdCommand(parentInvocation: Invocation, tokens: string[]): Invocation {
  const invocation = parentInvocation.withArgv(tokens.map(unquoteToken));
  const [name = '', ...args] = [invocation.path.replace(/^@/, '').toLowerCase(), ...invocation.args];
  if (name === 'if') {
    // The command follows a comparison such as `a==b`, or the operand of a keyword such as `exist`.
    const conditionIndex = tokens.findIndex((token) => /^(exist|defined|errorlevel)$|==/i.test(token));
    const operandCount = invocation.commandLine.includes('==') ? 0 : 1;
    return interpretCmdCommand(invocation, tokens.slice(conditionIndex + 1 + operandCount));
  }
  if (name === 'call' || name === 'else') return interpretCmdCommand(invocation, tokens.slice(1));
  if (name === 'set') return invocation.withEnv(parseAssignments([args.join(' ')]));
  if (DRIVE_COMMAND_PATTERN.test(name)) return changeDrive(invocation, name);
  if (/^(cd|chdir|pushd)$/.test(name)) {
    const targetInvocation = invocation.withCwd(args.filter((arg) => !/^\/d$/i.test(arg)).join(' '));
    return invocation.workspace.disk.isDirectory(targetInvocation.cwd) || /^\/[a-z](\/|$)/.test(targetInvocation.cwd)
      ? targetInvocation
      : invocation;
  }
  const doIndex = name === 'for' ? tokens.findIndex((token) => /^do$/i.test(token)) : -1;
  if (doIndex > 0) {
    interpretForLoop(invocation, tokens, doIndex);
    return invocation;
  }
  const script = /\.(bat|cmd)$/.test(name) ? invocation.readFile(invocation.path) : undefined;
  const builtin = getOwnProperty(CMD_BUILTINS, name);
  if (script)
    invocation.interpreter.runUnlessRecursive(script, () => interpretCmdScript(invocation.withChainStep(), script));
  else if (builtin) builtin(invocation);
  else if (!/^(echo|rem|::.*|)$/.test(name))
    invocation.runCommand([
      getOwnProperty(UNIX_EQUIVALENTS, name) ?? invocation.path,
      ...args.filter((arg) => !/^\/y$/i.test(arg)),
    ]);
  return invocation;
}

export function interpretCmdScript(initialInvocation: Invocation, text: string): void {
  let invocation = initialInvocation.withContext({ isWindowsShell: true });
  for (const line of text.split(/\r?\n/)) {
    // cmd expands a whole line before it runs any of it. On a command line, an unset variable is left unexpanded.
    const expandedLine = line.replace(/%(\w+)%/g, (match, name: string) =>
      /^cd$/i.test(name) ? invocation.cwd : (getWindowsEnvVariable(invocation.env, name) ?? match),
    );
    const tokens = [...(/^\s*@?(rem\b|::)/i.test(line) ? [] : (expandedLine.match(TOKEN_PATTERN) ?? [])), '&'];
    let commandTokens: string[] = [];
    for (let token = tokens.shift(); token !== undefined; token = tokens.shift()) {
      if (/^\d?>>?$/.test(token)) {
        const target = unquoteToken(tokens[0] === '&' ? 'nul' : (tokens.shift() ?? ''));
        if (!/^nul$/i.test(target)) writeFile(invocation, target, UNKNOWN, { append: token.endsWith('>>') });
      } else if (/^[&|]/.test(token)) {
        const previousInvocation = invocation;
        invocation = interpretCmdCommand(invocation, commandTokens);
        // `&&` skips the remaining commands if `cd` fails, so they can only run in the target directory.
        if (
          token === '&&' &&
          /^(cd|chdir|pushd)$/i.test(commandTokens[0] ?? '') &&
          invocation.cwd === previousInvocation.cwd
        )
          invocation = invocation.withCwd(unquoteToken(commandTokens.at(-1) ?? ''));
        commandTokens = [];
      } else if (!/^([()]|\d?>&\d)$/.test(token)) commandTokens.push(token);
    }
  }
}
