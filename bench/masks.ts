// Prints what the masker would hide if an agent read every tracked text file of some repositories, for docs/masking.md.
//
//   node bench/masks.ts [--list] REPOSITORY…
//
// Run `npm run build` first. Each path is a checkout. Credentials in environment variables are not considered.
// `--list` prints the location of each mask, and never its value.

import { execFileSync } from 'node:child_process';
import { lstatSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { EMPTY_PROFILE } from '../src/guard/config/profile.ts';
import { collectKnownCredentials } from '../src/guard/credentials/known-credentials.ts';
import { findCredentials, formatMaskLabel } from '../src/guard/credentials/masker.ts';
import { getLineNumber } from '../src/guard/util/json-diagnostics.ts';
import { Workspace } from '../src/guard/workspace/workspace.ts';
import { MAX_OUTPUT_BYTES } from './fixture.ts';
import { printRow, printTableHeader } from './table.ts';

const { values: options, positionals: repositoryPaths } = parseArgs({
  options: { list: { type: 'boolean' } },
  allowPositionals: true,
});

function* readTrackedTextFiles(cwd: string): Generator<{ path: string; text: string }> {
  const gitOutput = execFileSync('git', ['ls-files', '-z'], { cwd, encoding: 'utf8', maxBuffer: MAX_OUTPUT_BYTES });
  for (const path of gitOutput.split('\0')) {
    if (!lstatSync(join(cwd, path), { throwIfNoEntry: false })?.isFile()) continue;
    const content = readFileSync(join(cwd, path));
    if (!content.includes(0)) yield { path, text: content.toString() };
  }
}

/** Returns the size of each tracked text file, and the location and label of each mask in it. */
function scanRepository(cwd: string): { byteCount: number; masks: string[] }[] {
  const workspace = new Workspace(
    { scope: 'project', claudeDir: join(cwd, '.claude'), profile: EMPTY_PROFILE, hookConfigurations: [] },
    { HOME: cwd },
    { agent: '', cwd },
  );
  return Array.from(readTrackedTextFiles(cwd), ({ path, text }) => {
    const matches = findCredentials(text, collectKnownCredentials(workspace, path));
    const masks = matches.map((match) => `${path}:${getLineNumber(text, match.offset)} ${formatMaskLabel(match)}`);
    return { byteCount: Buffer.byteLength(text), masks };
  });
}

printTableHeader('Repository', 'Text files', 'MB', 'Files with a mask', 'Masks');
for (const path of repositoryPaths) {
  const files = scanRepository(resolve(path));
  const masks = files.flatMap((file) => file.masks);
  const megabytes = files.reduce((sum, { byteCount }) => sum + byteCount, 0) / 2 ** 20;
  const maskedFiles = files.filter((file) => file.masks.length > 0);
  printRow(basename(resolve(path)), files.length, megabytes.toFixed(1), maskedFiles.length, masks.length);
  if (options.list) for (const mask of masks) console.log(`    ${mask}`);
}
