import { existsSync } from 'node:fs';
import { confirm, intro, outro } from '@clack/prompts';
import {
  applyStyle,
  escapeControlCharacters,
  findAllCheckpoints,
  findProjectCheckpoints,
  formatList,
  GUARD_DIR,
  getLocalConfigPath,
  PIN_DIR,
} from '../guard/index.ts';
import { applyEdits } from '../install/apply.ts';
import type { InstallLocation, LocationOptions } from '../install/location.ts';
import { formatDisplayPath, resolveLocation } from '../install/location.ts';
import { readManifest } from '../install/manifest.ts';
import { findPinnedCopy, removePinnedCopy } from '../install/pin.ts';
import { planUninstall } from '../install/plan.ts';
import { createWorkspace } from '../install/workspace.ts';
import { VERSION } from '../package.ts';
import { awaitAnswer, CancelledError, formatEditPreview, log, requireTerminal } from './output.ts';

const PINNED_CLONE_WARNING = `A teammate who has pinned their clone stays guarded by the pin's copy, until they run there:
  node .git/${PIN_DIR}/${GUARD_DIR}/guard.cjs unpin
A pin from before 0.3.0 needs the package's \`haltline unpin\`.`;

/** Deletes the checkpoints only if the user confirms, because they may hold the only copy of a file. */
async function offerToDeleteCheckpoints(location: InstallLocation, isInteractive: boolean): Promise<void> {
  const isUserScope = location.scope === 'user';
  const store = isUserScope ? findAllCheckpoints() : findProjectCheckpoints(createWorkspace(location));
  if (!store.exists) return;
  const scopeLabel = isUserScope ? 'every project' : 'this project';
  log.info(
    `The checkpoints of ${scopeLabel} take ${(store.bytes / 2 ** 20).toFixed(1)} MB in ${escapeControlCharacters(store.directory)}.`,
  );
  const message = 'Delete them too? Nothing in them can be undone then.';
  if (!isInteractive || (await confirm({ message, initialValue: false })) !== true) {
    return log.info(
      'They stay. `haltline undo` still works, and `haltline history --clear` deletes those of a project.',
    );
  }
  const failure = store.clear();
  if (failure) log.warn(`They were not deleted: ${escapeControlCharacters(failure)}.`);
}

export async function runUninstallCommand(options: LocationOptions & { yes?: boolean }): Promise<void> {
  if (!options.yes) requireTerminal('haltline uninstall');
  const location = resolveLocation(options);
  const edits = planUninstall(location);
  intro(`haltline ${VERSION} uninstall`);
  const pinDirectory = findPinnedCopy(location);
  if (edits.length === 0 && !pinDirectory)
    return outro(`haltline is not installed in ${escapeControlCharacters(location.claudeDir)}.`);
  const pinPreview = pinDirectory
    ? `\n${applyStyle('bold', `remove ${escapeControlCharacters(formatDisplayPath(location, pinDirectory))}`)}/ (the pin)`
    : '';
  log.step((formatEditPreview(edits, location) + pinPreview).trimStart());
  const modifiedPaths = edits.flatMap(({ path, wasEdited }) => (wasEdited ? [formatDisplayPath(location, path)] : []));
  if (modifiedPaths.length > 0)
    log.warn(
      `These generated files were edited, and the edits go with them: ${escapeControlCharacters(formatList(modifiedPaths))}`,
    );
  if (!readManifest(location))
    log.warn('The manifest is gone, and with it the record of added deny rules. Those for reading files stay.');
  if (!options.yes && !(await awaitAnswer(confirm({ message: 'Remove the guard?' }))))
    throw new CancelledError('Nothing was changed.');
  applyEdits(edits, location);
  removePinnedCopy(location);
  for (const retainedPath of [location.configPath, getLocalConfigPath(location.configPath), location.guardDir].filter(
    existsSync,
  )) {
    log.info(
      `${escapeControlCharacters(formatDisplayPath(location, retainedPath))} stays, because it may hold changes of yours.`,
    );
  }
  if (location.scope === 'project' && location.isInRepository) log.warn(PINNED_CLONE_WARNING);
  await offerToDeleteCheckpoints(location, !options.yes);
  outro('The guard is removed.');
}
