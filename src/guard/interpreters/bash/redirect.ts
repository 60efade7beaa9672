import type { Redirection } from 'unbash';
import { writeFile } from '../../model/file-operations.ts';
import { Invocation } from '../../model/invocation.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import type { Frame, Scope } from './scope.ts';
import type { WordExpander } from './word-expansion.ts';

const NON_FILE_TARGET_PATTERN = /^(\/dev\/(null|stdout|stderr|tty|fd\/\d+)|\d+-?|-)$/;

/** Calls `runCommand` with `redirects` applied, then records a write of its output to each target file. */
export function runWithRedirections(
  redirects: readonly Redirection[],
  argv: readonly string[],
  [scope, frame, expander]: [Scope, Frame, WordExpander],
  runCommand: (frame: Frame) => Scope[],
): Scope[] {
  if (redirects.length === 0) return runCommand(frame);
  const context = { ...frame.context, cwd: scope.cwd, env: scope.env };
  const shellInvocation = new Invocation(frame.interpreter, [], context);
  const redirectedFrame = { ...frame };
  const outputFiles: { operator: string; target: string; output?: string[] }[] = [];
  for (const redirect of redirects) {
    const { operator, descriptor } = redirect;
    if (redirect.type === 'HereDoc') redirectedFrame.input = { text: expander.expandHeredoc(redirect) };
    else if (!redirect.target) continue;
    else if (operator === '<<<') redirectedFrame.input = { text: `${expander.expandToString(redirect.target)}\n` };
    else {
      const [target = '-'] = expander.expandToFields([redirect.target]);
      const isOutput = operator.includes('>') && (descriptor?.type !== 'FileDescriptor' || descriptor.value === 1);
      if (isOutput) redirectedFrame.output = NON_FILE_TARGET_PATTERN.test(target) ? undefined : [];
      if (operator === '<') redirectedFrame.input = { text: shellInvocation.readFile(target) ?? UNKNOWN };
      else if (operator !== '<>' && !NON_FILE_TARGET_PATTERN.test(target))
        outputFiles.push({ operator, target, output: isOutput ? redirectedFrame.output : undefined });
    }
  }
  const scopes = runCommand(redirectedFrame);
  for (const { operator, target, output } of outputFiles) {
    const isAppend = operator.endsWith('>>');
    // The shell truncates the target before the command can read it.
    const isTargetAlsoInput = !isAppend && argv.slice(1).includes(target) && !/^(echo|printf)$/.test(argv[0] ?? '');
    const writeInvocation = new Invocation(frame.interpreter, [...argv.slice(0, 1), operator, target], context);
    const sourcePath = !isAppend && argv.length > 2 ? shellInvocation.resolvePath(argv.at(-1) ?? '') : undefined;
    writeFile(writeInvocation, target, isTargetAlsoInput ? '' : (output?.join('') ?? UNKNOWN), {
      append: isAppend,
      madeFrom: sourcePath,
    });
  }
  return scopes;
}
