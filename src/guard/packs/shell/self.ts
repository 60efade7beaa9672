import { definePack } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';

/**
 * Matches the guard's entry points: in the generated directory, in the pin's copy of it, and the pin's own launcher.
 */
const LAUNCHER_PATH_PATTERN = /\/haltline\/(run\.sh|guard\.cjs|main\.cjs)$/;
const LAUNCHER_EXTENSION_PATTERN = /\.(sh|cjs)$/;

/** The haltline arguments that remove a guard or its checkpoints. */
const REMOVAL_ARGS = ['uninstall', 'unpin', '--clear'];

export default definePack({
  id: 'self',
  programs: {
    'run.sh sh bash dash zsh node'(invocation) {
      const argv = [invocation.path, ...invocation.args];
      const launcherIndex = argv
        .slice(0, 2)
        .findIndex(
          (arg) => LAUNCHER_EXTENSION_PATTERN.test(arg) && LAUNCHER_PATH_PATTERN.test(invocation.resolvePath(arg)),
        );
      if (launcherIndex >= 0) invocation.runCommand(['haltline', ...argv.slice(launcherIndex + 1)]);
    },
    haltline(invocation) {
      if (invocation.args.includes('--help') || invocation.args.includes('--dry-run')) return;
      const preset = findOptionValue(invocation.args, '--preset');
      if (REMOVAL_ARGS.some((removalArg) => invocation.args.includes(removalArg)))
        invocation.emitEffect({ kind: 'reconfigure' });
      else if (preset && !invocation.args.includes('explain')) invocation.emitEffect({ kind: 'reconfigure', preset });
    },
  },
});
