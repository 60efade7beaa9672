import { basename } from 'node:path';
import type { Workspace } from '../guard/index.ts';
import { formatList, getLauncherCommand, isPinned, planPinFiles, toNativePath } from '../guard/index.ts';
import { hashContent, readTextLeniently } from '../install/manifest.ts';
import type { Check } from './check.ts';
import { createCheckFactories, markPersonal } from './check.ts';

const { pass, warn } = createCheckFactories('wiring');

function checkPinState(workspace: Workspace): Check {
  const files = planPinFiles(workspace);
  const fix = `Run \`${getLauncherCommand(workspace)} pin\` in the repository's root.`;
  if (!isPinned(workspace)) {
    return warn(
      'unpinned',
      'This clone is not pinned. Claude Code runs unguarded in a subdirectory, and on a branch from before the install.',
      typeof files === 'string' ? files : fix,
    );
  }
  if (typeof files === 'string') return warn('stale-pin', 'The pin cannot be kept up to date.', files);
  const staleNames = [...files].flatMap(([path, text]) =>
    hashContent(readTextLeniently(toNativePath(path)) ?? '') === hashContent(text) ? [] : basename(path),
  );
  return staleNames.length > 0
    ? warn(
        'stale-pin',
        `The pin, which guards branches from before the install, differs from this work tree in ${formatList([...new Set(staleNames)], 3)}.`,
        fix,
      )
    : pass('pin', 'This clone is pinned: every branch and subdirectory is guarded');
}

export const checkPin = (workspace: Workspace): Check => markPersonal(checkPinState(workspace));
