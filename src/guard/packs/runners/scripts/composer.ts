import type { Invocation } from '../../../model/invocation.ts';
import type { ProgramHandler } from '../../../model/pack.ts';
import { ParsedArgs } from '../../../util/args.ts';
import { getOwnProperty, quoteShellWord, splitAtEquals, splitWords } from '../../../util/text.ts';
import { enterScript, findNearestManifest } from './manifest.ts';

/** The event scripts that each Composer command triggers. */
const EVENT_SCRIPTS_BY_COMMAND: Record<string, string[]> = {
  install: ['pre-install-cmd', 'post-autoload-dump', 'post-install-cmd'],
  update: ['pre-update-cmd', 'post-autoload-dump', 'post-update-cmd'],
};

/** Built-in commands, which take precedence over a script of the same name, except after `run`. */
const COMPOSER_COMMANDS =
  splitWords(`archive audit bump clear-cache config diagnose dump-autoload init licenses outdated reinstall
  remove require search show status validate`);

const PUTENV_PREFIX = '@putenv ';

/**
 * Converts a script step to shell text. `@php` and `@composer` run those programs, and any other `@name` runs a script.
 */
const toShellCommand = (step: string): string =>
  step.replace(/^@(php|composer)\b/, '$1').replace(/^@/, 'composer run ');

function runSteps(initialInvocation: Invocation, steps: string[], args: string[]): void {
  let scriptInvocation = initialInvocation;
  for (const step of steps) {
    if (step.startsWith(PUTENV_PREFIX)) {
      const [name, value] = splitAtEquals(step.slice(PUTENV_PREFIX.length));
      scriptInvocation = scriptInvocation.withEnv({ [name]: value });
    } else {
      scriptInvocation.runScript([toShellCommand(step), ...args.map(quoteShellWord)].join(' '), {
        ignoresSyntaxErrors: true,
      });
    }
  }
}

export const handleComposer: ProgramHandler = (originalInvocation) => {
  const parsedArgs = new ParsedArgs(originalInvocation.args, { valueOptions: '-d --working-dir' });
  const invocation = originalInvocation.withCwd(parsedArgs.getValue('-d --working-dir'));
  const hasRunSubcommand = parsedArgs.operands[0] === 'run' || parsedArgs.operands[0] === 'run-script';
  const [name = '', ...args] = hasRunSubcommand ? parsedArgs.operands.slice(1) : parsedArgs.operands;
  if (name === 'exec') return invocation.runCommand(args);
  const manifest = findNearestManifest(invocation, 'composer.json');
  if (!manifest || (!hasRunSubcommand && COMPOSER_COMMANDS.includes(name))) return undefined;
  for (const scriptName of getOwnProperty(EVENT_SCRIPTS_BY_COMMAND, name) ?? [`pre-${name}`, name, `post-${name}`]) {
    const steps = [getOwnProperty(manifest.scripts, scriptName) ?? []].flat().map(String);
    enterScript(invocation, manifest, scriptName, (scriptInvocation) => runSteps(scriptInvocation, steps, args));
  }
  return undefined;
};
