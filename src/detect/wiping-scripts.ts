import { join } from 'node:path';
import type { Call, Effect } from '../guard/index.ts';
import { EMPTY_PROFILE, evaluateCall, findSqlLosses, PARTS, quoteShellWord } from '../guard/index.ts';

const isDatabaseWipe = (effect: Effect): boolean =>
  effect.kind === 'wipe'
    ? !effect.partial
    : effect.kind === 'query' && !findSqlLosses(effect.text, effect.database.engine).next().done;

/**
 * Returns the command with which `script` resets or drops a database, test databases included. The script is analyzed,
 * never run.
 */
export function findWipeCommand(root: string, directory: string, runner: string, script: string): string | undefined {
  let wipeCommand: string | undefined;
  const text = `${runner} ${quoteShellWord(script)}`;
  const call: Call = {
    agent: '',
    tool: '',
    subject: text,
    actions: [{ kind: 'shell', text }],
    cwd: join(root, directory),
    startDirectory: root,
    canAsk: false,
  };
  evaluateCall(call, {
    // `claudeDir` has no haltline.json, so the result does not depend on the config.
    install: {
      scope: 'project',
      claudeDir: join(root, '.claude/hooks'),
      profile: EMPTY_PROFILE,
      hookConfigurations: [],
    },
    env: { PATH: process.env.PATH },
    parts: PARTS,
    observer: {
      skipsRules: true,
      onStart() {},
      onInvocation(invocation, effect) {
        if (effect && isDatabaseWipe(effect))
          wipeCommand ??= [invocation.program, ...invocation.args.filter((arg) => /^[a-z][\w:-]*$/.test(arg))].join(
            ' ',
          );
      },
    },
  });
  return wipeCommand;
}
