// Handlers for static file servers, which expose every file in a directory to anyone who can reach the port.

import type { Invocation } from '../../model/invocation.ts';
import { definePack } from '../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../util/args.ts';

/** Matches an address that binds to all interfaces, such as `0.0.0.0:8000`, `[::]`, a bare port or an empty string. */
const ALL_INTERFACES_PATTERN = /^(tcp:\/\/)?(0|0\.0\.0\.0|\[?::\]?)?(:?\d+)?$/;

/**
 * Emits a `serve` effect if the server binds to all interfaces, which is the default if `address` is undefined.
 * `loopbackOption` is suggested as the fix.
 */
function emitServe(
  invocation: Invocation,
  directory: string | undefined,
  address: string | undefined,
  loopbackOption: string,
): void {
  const bindsAllInterfaces = ALL_INTERFACES_PATTERN.test(address ?? '');
  if (bindsAllInterfaces && !invocation.host && !invocation.args.some((arg) => /^--(help|version)$/.test(arg)))
    invocation.emitEffect({
      kind: 'serve',
      dir: invocation.resolvePath(directory ?? '.', true),
      local: loopbackOption,
    });
}

export default definePack({
  id: 'servers',
  programs: {
    'http.server simplehttpserver': (invocation) =>
      emitServe(
        invocation,
        findOptionValue(invocation.args, '-d --directory'),
        findOptionValue(invocation.args, '-b --bind'),
        '--bind 127.0.0.1',
      ),
    serve(invocation) {
      const args = new ParsedArgs(invocation.args, { valueOptions: '-l --listen -p -c --config' });
      if (invocation.path === 'serve')
        emitServe(invocation, args.operands[0], args.getValue('-l --listen'), '-l tcp://127.0.0.1:3000');
    },
    'http-server'(invocation) {
      const args = new ParsedArgs(invocation.args, { valueOptions: '-p --port -a -c -e -P --proxy' });
      const defaultDirectory = invocation.workspace.disk.isDirectory(invocation.resolvePath('public')) ? 'public' : '.';
      emitServe(invocation, args.operands[0] ?? defaultDirectory, args.getValue('-a'), '-a 127.0.0.1');
    },
    php(invocation) {
      const args = new ParsedArgs(invocation.args, { valueOptions: '-S -t -d -c' });
      // With a router script, the script determines which files are served.
      if (args.hasOption('-S') && args.operands.length === 0)
        emitServe(invocation, args.getValue('-t'), args.getValue('-S'), '-S 127.0.0.1:8000');
    },
    ruby(invocation) {
      const { operands } = new ParsedArgs(
        invocation.args.slice(3).filter((arg) => arg !== '--'),
        { valueOptions: '-p --port -b' },
      );
      if (invocation.commandLine.includes(' -run -e httpd'))
        emitServe(
          invocation,
          operands[0],
          findOptionValue(invocation.args, '--bind-address'),
          '--bind-address=127.0.0.1',
        );
    },
  },
});
