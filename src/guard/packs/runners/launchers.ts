// Tools with a subcommand that runs another command: locally, with injected variables, or on a remote host.

import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { listPatternPrograms, matchCommand } from '../../model/pattern.ts';
import { listArgParses } from '../../util/args.ts';
import { splitAtEquals, splitWords } from '../../util/text.ts';
import { markEnvInjected, runWithAssignments } from '../shared/wrapper.ts';

/**
 * Command patterns, grouped by the context in which they run the command. `*` matches one operand before the command.
 * Options after a comma take the command as shell text.
 */
const LAUNCHERS: [enterContext: (invocation: Invocation) => Invocation, patterns: string[]][] = [
  [
    markEnvInjected,
    [
      'doppler run, --command',
      'infisical run, -c --command',
      'op|bws|teller|phase|railway run',
      'vercel|vc env run',
      'netlify|ntl dev:exec',
      'chamber exec *',
      'berglas exec',
      'sops exec-env *',
      'esc run *',
      'pulumi env run *',
      'envchain *',
      'envconsul|summon',
      'sst shell|bind|dev',
      'varlock|dmno|secretspec run',
      'fnox exec',
    ],
  ],
  [
    (invocation) => invocation.withHost(`the ${invocation.program} host`),
    [
      'heroku run|run:detached|ps:exec',
      'heroku run:inside *',
      'fly|flyctl ... console, -C --command',
      'fly|flyctl machine?(s)|m exec|run *',
      'kamal app|server exec',
      'kamal accessory exec *',
      'railway|upsun|platform|minikube|colima ssh',
      'gcloud|vagrant|eb|cf ... ssh, -c --command',
      'gh codespace|cs ssh',
      'aws ecs execute-command, --command',
      'az containerapp|container exec, --command --exec-command',
      'az vm run-command invoke, --scripts',
      'dokku run *',
    ],
  ],
  [
    (invocation) => invocation.withHost(invocation.program, {}, { isLocal: true }),
    ['ddev|devcontainer exec', 'ddev|lando', 'lando ssh, -c'],
  ],
  [
    (invocation) => invocation,
    [
      'aws-vault exec *',
      'herd|valet|microk8s|k3s',
      'devbox|volta run',
      'fnm exec',
      'nix develop|shell, -c --command',
      'nix-shell, --run --command',
      'dotnet tool run',
    ],
  ],
];

/** Runs `command`, which is either shell text or an argv. */
function runLaunchedCommand(invocation: Invocation, command: readonly string[]): void {
  const isShellText = /\s/.test(command[0] ?? '');
  if (isShellText) invocation.runScript(command.join('\n'), { ignoresSyntaxErrors: true });
  else runWithAssignments(invocation, command);
}

/**
 * Returns the command given by the first of `options` in `args`. A later occurrence, or one after `--`, belongs to that
 * command.
 */
function findCommandInOption(args: readonly string[], options: string): string[] | undefined {
  const optionIndex = args.findIndex((arg) => arg === '--' || splitWords(options).includes(splitAtEquals(arg)[0]));
  if (optionIndex < 0 || args[optionIndex] === '--') return undefined;
  const [, inlineValue] = splitAtEquals(args[optionIndex] ?? '');
  const [firstArg = '', ...rest] = inlineValue === undefined ? args.slice(optionIndex + 1) : [inlineValue];
  return /\s/.test(firstArg) ? [firstArg] : [firstArg, ...rest];
}

const handleLauncher: ProgramHandler = (invocation) => {
  const kubectlArgs = matchCommand('minikube kubectl', invocation);
  if (kubectlArgs) invocation.runCommand(['kubectl', ...kubectlArgs.filter((arg) => arg !== '--')]);
  for (const [enterContext, entries] of LAUNCHERS) {
    for (const [pattern = '', options = ''] of entries.map((entry) => entry.split(', '))) {
      const remainingArgs = matchCommand(pattern, invocation);
      if (!remainingArgs) continue;
      const optionCommand = findCommandInOption(remainingArgs, options);
      // The command may also start at the first operand, or after `--`.
      const commands = listArgParses(remainingArgs, { valueOptions: options, stopsAtOperand: true }).map(
        (args) => args.operands,
      );
      if (optionCommand) commands.unshift(optionCommand);
      if (remainingArgs.includes('--')) commands.push(remainingArgs.slice(remainingArgs.indexOf('--') + 1));
      const uniqueCommands = new Map(commands.map((command) => [command.join('\0'), command]));
      for (const command of uniqueCommands.values()) runLaunchedCommand(enterContext(invocation), command);
    }
  }
};

const launcherPrograms = LAUNCHERS.flatMap(([, entries]) =>
  entries.flatMap((entry) => listPatternPrograms(entry.replace(',', ''))),
);

export default definePack({ id: 'launchers', programs: { [launcherPrograms.join(' ')]: handleLauncher } });
