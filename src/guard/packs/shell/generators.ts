// Handlers for programs that generate files and overwrite existing ones.

import { deleteSelectedPaths, writeFile } from '../../model/file-operations.ts';
import { definePack } from '../../model/pack.ts';
import { findOptionValue, ParsedArgs } from '../../util/args.ts';
import { joinPath } from '../../util/paths.ts';
import { UNKNOWN } from '../../util/placeholders.ts';

export default definePack({
  id: 'generators',
  programs: {
    'ssh-keygen'(invocation) {
      const args = new ParsedArgs(invocation.args, { valueOptions: '-t -f -N -C -b -m -a' });
      const generatesKey = args.options.every(([name]) => /^-[tfNCbmaqo]$/.test(name));
      // ssh-keygen prompts before it overwrites a key, so it can overwrite only if stdin supplies an answer.
      if (generatesKey && invocation.stdin !== undefined)
        writeFile(
          invocation,
          args.getValue('-f') ?? `${invocation.env.HOME}/.ssh/id_${args.getValue('-t') ?? 'ed25519'}`,
          UNKNOWN,
        );
    },
    openssl(invocation) {
      const keyFile = findOptionValue(
        invocation.args,
        /^(gen\w+|ecparam|rand)$/.test(invocation.args[0] ?? '') ? '-out' : '-keyout',
      );
      if (keyFile) writeFile(invocation, keyFile, UNKNOWN);
    },
    'create-vite'(invocation) {
      const args = new ParsedArgs(invocation.args, { valueOptions: '-t --template' });
      const directory = invocation.resolvePath(args.operands[0] ?? 'vite-project', true);
      const entryNames = args.hasOption('--overwrite')
        ? invocation.workspace.disk.listDirectory(directory).filter((name) => name !== '.git')
        : [];
      const paths = entryNames.map((name) => joinPath(directory, name));
      deleteSelectedPaths(invocation, paths);
    },
  },
});
