// Handlers for the shells and programs that are part of Windows.

import { hasCmdSwitch, interpretCmdScript, isCmdSwitch } from '../../interpreters/powershell/cmd.ts';
import { interpretPowerShell } from '../../interpreters/powershell/powershell.ts';
import { deleteSelectedPaths } from '../../model/file-operations.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { getBaseName } from '../../util/paths.ts';
import { matchesGlob } from '../../util/wildcard.ts';
import { listExtraneousPaths } from '../shared/mirror.ts';

/** Matches robocopy's `/XD` and `/XF`, which exclude the directories or files that follow. */
const EXCLUDE_SWITCH_PATTERN = /^\/+x[df]$/i;

const handleRobocopy: ProgramHandler = (originalInvocation) => {
  const invocation = originalInvocation.withContext({ isWindowsShell: true });
  const [sourceDirectory, targetDirectory] = invocation.args
    .filter((arg) => !isCmdSwitch(arg))
    .map((arg) => invocation.resolvePath(arg, true));
  const deletesExtraneous = hasCmdSwitch(invocation, /^(mir|purge)$/i);
  const isDryRun = hasCmdSwitch(invocation, /^l$/i);
  if (!sourceDirectory || !targetDirectory || !deletesExtraneous || isDryRun) return;
  const getPrecedingSwitch = (index: number) => invocation.args.slice(0, index).findLast(isCmdSwitch) ?? '';
  const excludePatterns = invocation.args.filter(
    (arg, index) => !isCmdSwitch(arg) && EXCLUDE_SWITCH_PATTERN.test(getPrecedingSwitch(index)),
  );
  const isExcluded = (path: string) =>
    excludePatterns.some((pattern) => matchesGlob(getBaseName(pattern.replaceAll('\\', '/')), getBaseName(path), true));
  deleteSelectedPaths(
    invocation,
    invocation.workspace.disk.getKind(targetDirectory) && targetDirectory !== '/'
      ? listExtraneousPaths(invocation, sourceDirectory, targetDirectory, isExcluded)
      : [targetDirectory],
  );
};

/** Returns the arguments after the parameter `parameterName`, which may be abbreviated to one letter. */
function getArgsAfterParameter(args: readonly string[], parameterName: string): string[] {
  const parameterIndex = args.findIndex(
    (arg) => arg.length > 1 && parameterName.startsWith(arg.toLowerCase().replace(/^[-/]+/, '-')),
  );
  return parameterIndex < 0 ? [] : args.slice(parameterIndex + 1);
}

/** Matches `-e`, and the longer abbreviations of `-EncodedCommand`. */
const ENCODED_COMMAND_PARAMETER_PATTERN = /^-e(n|$)/i;
/** Matches the other parameters that take a value, such as `-ExecutionPolicy` and `-WindowStyle`. */
const VALUE_PARAMETER_PATTERN = /^-(ex|ep|w|v|o|i)/i;

/** Returns the base64 value of `-EncodedCommand`, or of its alias `-ec`. */
function findEncodedCommand(args: readonly string[]): string | undefined {
  if (args.includes('-ec')) return getArgsAfterParameter(args, '-ec')[0];
  const hasParameter = args.some((arg) => ENCODED_COMMAND_PARAMETER_PATTERN.test(arg));
  return hasParameter ? getArgsAfterParameter(args, '-encodedcommand')[0] : undefined;
}

const handlePowerShell: ProgramHandler = (invocation) => {
  const { args } = invocation;
  const firstOperand = args.find(
    (arg, index) => arg[0] !== '-' && !VALUE_PARAMETER_PATTERN.test(args[index - 1] ?? ''),
  );
  const explicitCommand = getArgsAfterParameter(args, '-command').join(' ');
  const implicitCommand = firstOperand ? args.slice(args.indexOf(firstOperand)).join(' ') : '';
  const implicitFile = firstOperand?.toLowerCase().endsWith('.ps1') ? firstOperand : undefined;
  const scriptFile = explicitCommand ? undefined : (getArgsAfterParameter(args, '-file')[0] ?? implicitFile);

  const readScriptText = (): string | undefined => {
    const encodedCommand = findEncodedCommand(args);
    if (encodedCommand) return Buffer.from(encodedCommand, 'base64').toString('utf16le');
    if (scriptFile) return invocation.withContext({ isWindowsShell: true }).readFile(scriptFile);
    const command = explicitCommand || implicitCommand;
    return command === '' || command === '-' ? invocation.stdin : command;
  };
  const scriptText = readScriptText();
  if (!scriptText) return undefined;
  const scriptOptions = scriptFile ? { file: scriptFile, args: args.slice(args.indexOf(scriptFile) + 1) } : undefined;
  const { context } = invocation.withChainStep(scriptFile ?? invocation.program);
  return interpretPowerShell(invocation.interpreter, scriptText, context, scriptOptions);
};

/** Matches the options before the command of `wsl`, such as `-d Ubuntu --exec `. */
const WSL_OPTIONS_PATTERN = /^((-d|-u|--distribution|--user) \S+ |(-e|--exec|--) )*/;

const handleWsl: ProgramHandler = (invocation) => {
  const { args } = invocation;
  if (args.includes('--unregister')) {
    invocation.emitEffect({ kind: 'format', device: `of the ${args.at(-1)} distribution` });
  } else {
    invocation.runScript(args.join(' ').replace(WSL_OPTIONS_PATTERN, ''), { ignoresSyntaxErrors: true });
  }
};

export default definePack({
  id: 'windows',
  programs: {
    'powershell pwsh': handlePowerShell,
    cmd(invocation) {
      const switchIndex = invocation.args.findIndex((arg) => /^\/{1,2}[ck]$/i.test(arg));
      // cmd receives a single command line, in which the caller has quoted each argument that contains whitespace.
      const commandLine = invocation.args
        .slice(switchIndex + 1)
        .map((arg) => (/\s/.test(arg) ? `"${arg}"` : arg))
        .join(' ');
      if (switchIndex >= 0)
        interpretCmdScript(invocation.withChainStep('cmd /c'), commandLine.replace(/^"(.*)"/s, '$1'));
    },
    robocopy: handleRobocopy,
    format(invocation) {
      for (const drive of invocation.args.filter((arg) => /^[a-z]:\\?$/i.test(arg)))
        invocation.emitEffect({ kind: 'format', device: drive });
    },
    diskpart(invocation) {
      if (/^\s*(clean|format|delete)\b/im.test(invocation.readFile(invocation.args[1] ?? '-') ?? ''))
        invocation.emitEffect({ kind: 'format', device: 'that the script selects' });
    },
    wsl: handleWsl,
  },
});
