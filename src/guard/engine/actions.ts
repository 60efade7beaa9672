// Starts the interpretation of each action in a call.

import { isSecretFile } from '../credentials/secret-files.ts';
import type { Action } from '../model/call.ts';
import { applyReplacements } from '../model/call.ts';
import { deleteFiles, transferPath, writeFile } from '../model/file-operations.ts';
import { GlobMatches } from '../model/glob-matches.ts';
import type { CommandResult } from '../model/invocation.ts';
import { Invocation } from '../model/invocation.ts';
import { createLimitError, LIMITS } from '../util/limits.ts';
import { getBaseName, getParentPath } from '../util/paths.ts';
import { UNKNOWN } from '../util/placeholders.ts';
import type { CallInterpreter } from './call-interpreter.ts';
import type { Parts } from './parts.ts';
import { canPrintSecret } from './secret-output.ts';

type ActionOfKind<Kind extends Action['kind']> = Extract<Action, { kind: Kind }>;

/** The cast is safe, because every invocation passed to this module was created by a `CallInterpreter`. */
const getCallInterpreter = (invocation: Invocation): CallInterpreter => invocation.interpreter as CallInterpreter;

/**
 * Interprets an action again in a fresh workspace with stdout captured, and emits what it prints or posts as effects.
 */
function previewOutput(invocation: Invocation, interpret: (invocation: Invocation) => CommandResult): void {
  const interpreter = getCallInterpreter(invocation).createPreviewInterpreter();
  const { stdout } = interpret(
    new Invocation(interpreter, [], { ...invocation.context, isStdoutCaptured: true, globMatches: new GlobMatches() }),
  );
  if (stdout)
    invocation.emitEffect({
      kind: 'show',
      output: () => stdout,
      files: [...interpreter.filesRead].filter(isSecretFile),
    });
  for (const { effect, invocation: postInvocation } of interpreter.effects) {
    if (effect.kind !== 'post') continue;
    const argv = [postInvocation.path, ...postInvocation.args];
    new Invocation(invocation.interpreter, argv, postInvocation.context).emitEffect(effect);
  }
}

function interpretShellAction(invocation: Invocation, { text, dialect }: ActionOfKind<'shell'>, parts: Parts): void {
  if (text.length > LIMITS.commandChars) throw createLimitError('the command is longer than 4 MB');
  const interpret = (target: Invocation) =>
    dialect === 'powershell'
      ? parts.tools().interpretPowerShell(target.interpreter, text, target.context)
      : target.runScript(text);
  interpret(invocation.withContext({ globMatches: new GlobMatches() }));

  const { canExposeSecret, filesRead } = getCallInterpreter(invocation);
  // `source`, `<` and Get-Content read a file without running a program.
  const hasReadSecrets = [...filesRead].some((file) => isSecretFile(file) && text.includes(getBaseName(file)));
  if (canExposeSecret || hasReadSecrets) previewOutput(invocation.withArgv([text]), interpret);
}

/** Returns the argv of a command that prints the same output as the read or search `action`. */
function toEquivalentCommand(invocation: Invocation, action: ActionOfKind<'read'>): string[] {
  const { path, lines, pattern, glob, ignoreCase, contextLines } = action;
  if (!pattern) return lines ? ['sed', '-n', `${lines.first},${lines.last ?? '$'}p`, path] : ['cat', path];
  const options = ['--hidden'];
  if (glob) options.push(`-g${glob}`);
  if (ignoreCase) options.push('-i');
  if (contextLines) options.push(`-B${contextLines.before}`, `-A${contextLines.after}`);
  if (action.includesIgnored) options.push('--no-ignore');
  const absolutePath = invocation.resolvePath(path, true);
  const includesParentDirectory = action.includesSiblings && invocation.workspace.disk.getKind(absolutePath) === 'file';
  const paths = includesParentDirectory ? [path, getParentPath(absolutePath)] : [path];
  return ['rg', ...options, '-e', pattern, ...paths];
}

function interpretReadAction(invocation: Invocation, action: ActionOfKind<'read'>): void {
  const argv = toEquivalentCommand(invocation, action);
  if (canPrintSecret(invocation.withArgv(argv))) previewOutput(invocation, (target) => target.runCommand(argv));
}

function interpretEditAction(
  invocation: Invocation,
  { path, replacements, echoedContext }: ActionOfKind<'edit'>,
): void {
  const replacedLines = echoedContext && replacements?.flatMap(({ oldText }) => oldText.split(/\r?\n/)).filter(Boolean);
  if (replacedLines?.length)
    interpretReadAction(invocation, {
      kind: 'read',
      path,
      pattern: replacedLines.map(RegExp.escape).join('|'),
      contextLines: echoedContext,
    });
  const text = replacements ? applyReplacements(invocation.readFile(path) ?? '', replacements) : UNKNOWN;
  writeFile(invocation, path, text, { edit: true });
}

/** `toolInvocation` represents the call's tool and has no arguments. */
export function interpretAction(action: Action, toolInvocation: Invocation, parts: Parts): void {
  const invocation = 'path' in action ? toolInvocation.withArgv([toolInvocation.path, action.path]) : toolInvocation;
  switch (action.kind) {
    case 'shell':
      return interpretShellAction(invocation, action, parts);
    case 'write':
      return writeFile(invocation, action.path, action.text, { append: action.append });
    case 'edit':
      return interpretEditAction(invocation, action);
    case 'delete':
      return deleteFiles(invocation, [action.path], true);
    case 'move':
      return transferPath(invocation, invocation.resolvePath(action.from), invocation.resolvePath(action.to), {
        move: true,
        clobber: true,
      });
    case 'read':
      return interpretReadAction(invocation, action);
    case 'mcp':
      return parts.tools().runMcpCall(invocation, action);
  }
}
