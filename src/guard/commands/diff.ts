// The `diff` command: what the same `undo` would change, as a patch.

import { isLikelyRandom } from '../credentials/entropy.ts';
import { scanSecrets } from '../credentials/scanner.ts';
import { isSecretFile } from '../credentials/secret-files.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import type { FileStep } from '../store/restore/plan-files.ts';
import { isPresent } from '../store/snapshot/file-version.ts';
import { parseEnvFile } from '../util/env.ts';
import { computeShortHash } from '../util/hash.ts';
import { escapeControlCharacters } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { RestoreContext } from './context.ts';
import { withRestoreContext } from './context.ts';
import { formatDatabaseDiff } from './databases.ts';
import { findFirstId, parseOperands } from './operands.ts';
import { describeGitStep } from './preview.ts';
import { applyStyle, printLines } from './terminal.ts';
import { planUndoCommand } from './undo.ts';

export interface DiffOptions {
  reveal?: boolean;
}

/** The lines of a key may end in `=`, and would be parsed as variable names. */
const KEY_BLOCK_PATTERN = /-----BEGIN [\s\S]*?(-----END |$)/g;

/** Lists the variables that differ, without their values. */
function diffVariables(oldText: string, newText: string): string[] {
  const [oldValues = {}, newValues = {}] = [oldText, newText].map((text) =>
    parseEnvFile(text.replace(KEY_BLOCK_PATTERN, computeShortHash)),
  );
  const changedNames = Object.keys({ ...oldValues, ...newValues }).filter(
    (name) => oldValues[name] !== newValues[name] && !isLikelyRandom(name, 12),
  );
  const lines = changedNames.flatMap((name) => [
    ...(name in oldValues ? [`-${name}=…`] : []),
    ...(name in newValues ? [`+${name}=…`] : []),
  ]);
  return [...lines, '(The values are hidden. --reveal shows them.)'];
}

function diffLines({ workspace, reader }: RestoreContext, oldBytes: Buffer, newBytes: Buffer): string[] {
  const patch = workspace.git.diffFile(reader.writeTemporaryFile(oldBytes), newBytes);
  const hunksIndex = patch.indexOf('\n@@');
  return hunksIndex < 0
    ? ['(Only its mode differs, or it is empty.)']
    : patch
        .slice(hunksIndex + 1)
        .replace(/\n$/, '')
        .split('\n');
}

function diffFile(
  context: RestoreContext,
  { path, present, target, content }: FileStep,
  revealsSecrets: boolean,
): string[] {
  const [oldBytes, newBytes] = [present, target].map((version) => context.reader.readBytes(path, version));
  if (!oldBytes || !newBytes || oldBytes.includes(0) || newBytes.includes(0)) {
    return [`(Binary or large: ${present.size ?? 0} bytes now, ${content?.content.size ?? 0} after the undo.)`];
  }
  if (revealsSecrets) return diffLines(context, oldBytes, newBytes);
  const [oldText, newText] = [oldBytes.toString(), newBytes.toString()];
  const secrets = [oldText, newText].flatMap((text) => [...scanSecrets(text, path)]).map(({ value }) => value);
  if (isSecretFile(path) || (secrets.length > 0 && /PRIVATE KEY/.test(oldText + newText)))
    return diffVariables(oldText, newText);
  return diffLines(context, oldBytes, newBytes).map((line) =>
    secrets.reduce((text, secret) => text.replaceAll(secret, '***'), line),
  );
}

function styleDiffLine(line: string): string {
  // A tab is text, and a final carriage return is a line ending.
  const text = line.replace(/\r$/, '').split('\t').map(escapeControlCharacters).join('\t');
  if (line.startsWith('+')) return applyStyle('green', text);
  if (line.startsWith('-')) return applyStyle('red', text);
  return line.startsWith(' ') ? text : applyStyle('dim', text);
}

export function runDiffCommand(
  workspace: Workspace,
  operands: string[],
  { reveal = false }: DiffOptions,
  launcher: string,
): void {
  withRestoreContext(workspace, { launcher, id: findFirstId(operands) }, (context) => {
    const { headings, fileSteps, gitSteps, databaseSteps } = planUndoCommand(context, parseOperands(context, operands));
    printLines(...headings.map((heading) => applyStyle('bold', heading)));
    for (const step of fileSteps) {
      const name = escapeControlCharacters(formatDisplayPath(context.workspace, step.path));
      const hasDiff = !isPresent(step.target) || step.content !== undefined;
      if (step.obstacle) {
        const diffNote = hasDiff ? ' Its old version differs as follows.' : '';
        printLines(applyStyle('yellow', `Undo leaves ${name}: ${escapeControlCharacters(step.obstacle)}.${diffNote}`));
      }
      if (!hasDiff) continue;
      printLines(
        applyStyle('bold', `--- ${isPresent(step.present) ? `a/${name}` : '/dev/null'}`),
        applyStyle('bold', `+++ ${isPresent(step.target) ? `b/${name}` : '/dev/null'}`),
        diffFile(context, step, reveal).map(styleDiffLine).join('\n'),
      );
    }
    for (const step of databaseSteps) printLines(...formatDatabaseDiff(step).map(styleDiffLine));
    for (const step of gitSteps)
      printLines(escapeControlCharacters(`Undo will ${describeGitStep(context.workspace, step)}.`));
  });
}
