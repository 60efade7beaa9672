// Handler for the `apply_patch` program, which Codex adds to the PATH of its shell.

import { applyReplacements } from '../../model/call.ts';
import { deleteFiles, transferPath, writeFile } from '../../model/file-operations.ts';
import { definePack } from '../../model/pack.ts';
import { parsePatchActions } from '../../parsers/patch.ts';
import { UNKNOWN } from '../../util/placeholders.ts';

export default definePack({
  id: 'patch',
  programs: {
    'apply_patch applypatch'(invocation) {
      for (const action of parsePatchActions(invocation.args[0] ?? invocation.stdin ?? '')) {
        if (action.kind === 'delete') deleteFiles(invocation, [action.path], false);
        if (action.kind === 'write') writeFile(invocation, action.path, action.text, { append: action.append });
        if (action.kind === 'edit')
          writeFile(
            invocation,
            action.path,
            applyReplacements(invocation.readFile(action.path) ?? UNKNOWN, action.replacements),
            { edit: true },
          );
        if (action.kind === 'move')
          transferPath(invocation, invocation.resolvePath(action.from), invocation.resolvePath(action.to), {
            move: true,
            clobber: true,
          });
      }
    },
  },
});
