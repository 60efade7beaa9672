// Handlers for the agents' own CLIs, which can start a session with hooks disabled.

import { isGuardLaunchCommand } from '../../config/installation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../util/args.ts';
import { createGuardError } from '../../util/guard-error.ts';
import { joinPath } from '../../util/paths.ts';

const DISABLE_ALL_HOOKS_PATTERN = /disableAllHooks\W+true/;
/** Matches a quoted argument that contains a space, such as a prompt, which may mention an option. */
const QUOTED_PHRASE_PATTERN = /"[^"]* [^"]*"/g;

/**
 * Returns a handler that emits `reconfigure` if `disablePattern` or one of `disableVariables` disables hooks, and
 * `hookFile` starts the guard.
 */
const createClientHandler =
  (hookFile: string, disablePattern: RegExp, ...disableVariables: string[]): ProgramHandler =>
  (invocation) => {
    const { disk, project } = invocation.workspace;
    const disablesHooks =
      disablePattern.test(invocation.displayText.replace(QUOTED_PHRASE_PATTERN, '')) ||
      disableVariables.some((name) => invocation.env[name]);
    if (disablesHooks && isGuardLaunchCommand(disk.readFile(joinPath(project, hookFile)) ?? ''))
      invocation.emitEffect({ kind: 'reconfigure' });
  };

/** True for a command such as `claude plugin disable haltline@skills-dir`. */
function isPluginRemoval([commandGroup = '', action = '', ...rest]: readonly string[]): boolean {
  const targetsHaltline = rest.some((arg) => ['haltline', 'haltline@skills-dir', '--all', '-a'].includes(arg));
  return (
    ['plugin', 'plugins'].includes(commandGroup) &&
    ['disable', 'uninstall', 'remove'].includes(action) &&
    targetsHaltline
  );
}

export default definePack({
  id: 'clients',
  programs: {
    claude(invocation) {
      const { args, commandLine } = invocation;
      const settingsText = args[0] === 'config' ? commandLine : (findOptionValue(args, '--settings') ?? '');
      if (DISABLE_ALL_HOOKS_PATTERN.test(settingsText)) invocation.emitEffect({ kind: 'reconfigure' });
      if (isPluginRemoval(args)) invocation.emitEffect({ kind: 'reconfigure' });
    },
    codex: createClientHandler('.codex/hooks.json', /disable[ =](codex_)?hooks|hooks=false|--ignore-user-config/),
    gemini: createClientHandler('.gemini/settings.json', /--skip-trust/),
    opencode: createClientHandler(
      '.opencode/plugins/haltline.js',
      /--pure/,
      'OPENCODE_PURE',
      'OPENCODE_DISABLE_PROJECT_CONFIG',
    ),

    // Codex can write to the stdin of a running shell, which triggers no hook.
    'sh bash zsh dash ksh ash fish'(invocation) {
      if (
        invocation.workspace.agent !== 'codex' ||
        invocation.stdin !== undefined ||
        invocation.host?.mounts?.length === 0
      )
        return;
      const args = new ParsedArgs(invocation.args, {
        valueOptions: '-o -O --rcfile --init-file',
        stopsAtOperand: true,
      });
      if (args.hasOption('-c -n --version --help') || (/^[^-]/.test(args.operands[0] ?? '') && !args.hasOption('-s')))
        return;
      throw createGuardError({
        rule: 'guard/open-shell',
        reason: `\`${invocation.displayText}\` would open a shell, and Codex does not show the guard what is typed into it.`,
        instead: 'run each command as a call of its own, or give it to the shell with -c.',
      });
    },
  },
});
