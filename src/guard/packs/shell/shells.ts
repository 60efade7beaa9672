// Handlers for shells, and for wrappers that only run another command.

import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { DOWNLOADED, isKnown } from '../../util/placeholders.ts';
import { splitWords } from '../../util/text.ts';
import { isInstalledGuardFile } from '../shared/guard-file.ts';
import { createWrapperHandler, runEachParse, runWithAssignments } from '../shared/wrapper.ts';

const handleShell: ProgramHandler = (invocation) => {
  const normalizedArgs = invocation.args.map((arg) => arg.replace(/^\+(?=\w+$)/, '--no-'));
  const args = new ParsedArgs(normalizedArgs, { valueOptions: '-o -O --rcfile --init-file', stopsAtOperand: true });
  if (args.hasOption('-n --version --help')) return undefined;
  const [firstOperand, ...rest] = args.operands;
  const errexit = args.hasOption('-e');
  if (args.hasOption('-c'))
    return invocation
      .withChainStep(`${invocation.program} -c`)
      .runScript(firstOperand ?? '', { name: rest[0], args: rest.slice(1), errexit });
  const readsStdin = firstOperand === undefined || firstOperand === '-' || args.hasOption('-s');
  if (!readsStdin && isInstalledGuardFile(invocation, invocation.resolvePath(firstOperand))) return undefined;
  const scriptText = readsStdin ? invocation.stdin : invocation.readFile(firstOperand);
  if (scriptText === undefined) return undefined;
  const scriptInvocation = invocation.withChainStep().withContext({ stdin: readsStdin ? '' : invocation.stdin });
  if (!isKnown(scriptText.slice(0, 1))) {
    invocation.interpreter.requireOutput();
    invocation.emitEffect({ kind: 'run-unknown', downloaded: scriptText.startsWith(DOWNLOADED) });
    return undefined;
  }
  return scriptInvocation.runScript(scriptText, {
    name: readsStdin ? undefined : firstOperand,
    args: readsStdin ? args.operands : rest,
    ignoresSyntaxErrors: !readsStdin,
    errexit,
  });
};

const handleSsh: ProgramHandler = (invocation) => {
  const grammar = {
    valueOptions: '-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w',
    stopsAtOperand: true,
  };
  const [host, ...rest] = new ParsedArgs(invocation.args, grammar).operands;
  // ssh joins the arguments with spaces, and the remote shell parses them again.
  const command = new ParsedArgs(rest, grammar).operands.join(' ');
  if (!host) return undefined;
  const remoteInvocation = invocation.withHost(host);
  return command ? remoteInvocation.runScript(command) : remoteInvocation.runCommand(['sh']);
};

export default definePack({
  id: 'shells',
  programs: {
    'sh bash zsh dash ksh ash': handleShell,
    ssh: handleSsh,
    'sudo doas'(invocation) {
      const valueOptions = '-u -g -h -p -C -D -R -T -U --user --group --chdir';
      return runEachParse(
        invocation.args,
        { valueOptions, flagPattern: /^-\w$|^--(preserve-env|login|non-interactive)$/ },
        (args) =>
          args.hasOption('-l -v -e')
            ? undefined
            : runWithAssignments(
                invocation.withCwd(args.getValue('-D --chdir')),
                args.operands.length > 0 ? args.operands : ['sh'],
              ),
      );
    },
    'su runuser script'(invocation) {
      const args = new ParsedArgs(invocation.args, { valueOptions: '-c --command -u -s' });
      const command = args.getValue('-c --command');
      return command
        ? invocation.withChainStep(invocation.program).runScript(command)
        : invocation.runCommand(args.operands.slice(args.separatorIndex ?? invocation.args.length));
    },
    flock(invocation) {
      const [, ...command] = new ParsedArgs(invocation.args, { valueOptions: '-w -E', stopsAtOperand: true }).operands;
      return invocation.runCommand(command[0] === '-c' ? ['sh', ...command] : command);
    },
    env(invocation) {
      const args = new ParsedArgs(invocation.args, {
        valueOptions: '-u --unset -C --chdir -S --split-string',
        stopsAtOperand: true,
      });
      const unsetVariables = Object.fromEntries(args.getValues('-u --unset').map((name) => [name, undefined]));
      const baseInvocation = args.hasOption('-i --ignore-environment')
        ? invocation.withContext({ env: {} })
        : invocation.withEnv(unsetVariables);
      return runWithAssignments(baseInvocation.withCwd(args.getValue('-C --chdir')), [
        ...splitWords(args.getValue('-S --split-string') ?? ''),
        ...args.operands,
      ]);
    },
    command: (invocation) => (/^-[vV]/.test(invocation.args[0] ?? '') ? undefined : createWrapperHandler()(invocation)),
    'builtin exec nohup setsid caffeinate unbuffer busybox chronic winpty xvfb-run': createWrapperHandler('-a'),
    'nice ionice stdbuf': createWrapperHandler('-n -c -o -e -i -p'),
    strace: createWrapperHandler('-o -e -p -s'),
    time: createWrapperHandler('-f -o'),
    'timeout gtimeout': createWrapperHandler('-s --signal -k --kill-after', 1),
    'taskset chrt gosu su-exec': createWrapperHandler('', 1),
    tmux(invocation) {
      const [action = '', ...command] = new ParsedArgs(invocation.args, {
        valueOptions: '-s -t -n -c -x -y -L -S -f -e',
      }).operands;
      if (/^(new|split|send)/.test(action))
        invocation
          .withChainStep('tmux')
          .runScript(command.join(' ').replace(/ (Enter|C-m)$/, ''), { ignoresSyntaxErrors: true });
    },
    sshpass: createWrapperHandler('-p -f'),
    watch: (invocation) =>
      invocation.runScript(
        new ParsedArgs(invocation.args, { valueOptions: '-n --interval', stopsAtOperand: true }).operands.join(' '),
      ),
  },
});
