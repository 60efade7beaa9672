// The `show` command: prints a file or a database as it was before a call.

import { scanSecrets } from '../credentials/scanner.ts';
import { isSecretFile } from '../credentials/secret-files.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import type { HistoryItem } from '../store/attribution/history.ts';
import { decompressDump } from '../store/databases/take.ts';
import { listDatabaseChanges } from '../store/databases/watch.ts';
import { readAllBytes } from '../store/restore/content.ts';
import { listUndoChanges } from '../store/restore/plan.ts';
import { listFileChangesOf } from '../store/restore/selection.ts';
import { isPresent, readStats } from '../store/snapshot/file-version.ts';
import type { Content } from '../store/timeline/blobs.ts';
import { getBufferContent } from '../store/timeline/blobs.ts';
import { SKIP_REASONS } from '../store/timeline/skipped-paths.ts';
import { LIMITS } from '../util/limits.ts';
import { escapeControlCharacters } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { RestoreContext } from './context.ts';
import { withRestoreContext } from './context.ts';
import type { DiffOptions } from './diff.ts';
import { findFirstId, parseOperands } from './operands.ts';
import { CommandError } from './terminal.ts';

/** Matches a run of characters without tabs and line endings, or a carriage return that ends no line. */
const ESCAPABLE_TEXT_PATTERN = /[^\t\n\r]+|\r(?!\n)/g;

function findFileContent(context: RestoreContext, item: HistoryItem, path: string): Content {
  const { workspace, history, reader } = context;
  const name = formatDisplayPath(workspace, path);
  const changes = [...listFileChangesOf(history, item), ...listUndoChanges(context, item, [path])];
  const version =
    changes.find((change) => change.path === path)?.before ?? history.findVersionBefore(path, item.entry.id + 1);
  const isDirectory = readStats(path)?.isDirectory() || changes.some((change) => change.path.startsWith(`${path}/`));
  if (!(version && isPresent(version)) && isDirectory)
    throw new CommandError(`${name} is a directory. \`history ID\` lists the files that a call changed.`);
  if (!version)
    throw new CommandError(`No snapshot has ${name} from before that call. If it was unchanged, git has it.`);
  if (!isPresent(version)) throw new CommandError(`${name} did not exist before that call.`);
  const resolved = reader.resolveContent(path, version);
  if (resolved) return resolved.content;
  throw new CommandError(
    `${name} has no copy: ${version.skipReason ? SKIP_REASONS[version.skipReason] : 'it has been evicted or is damaged'}.`,
  );
}

function findDumpContent({ history, timeline }: RestoreContext, item: HistoryItem, databaseName: string): Content {
  const change = listDatabaseChanges(history, item).find(({ address }) => address.name === databaseName);
  if (!change) throw new CommandError(`That call did not change the database ${databaseName}.`);
  const compressedDump = timeline.blobs.readBytes(change.before.hash);
  if (!compressedDump) throw new CommandError(`The dump of ${databaseName} has been evicted or is damaged.`);
  return getBufferContent(decompressDump(compressedDump));
}

/** True for an env or key file, and for text in which `diff` would hide a credential. */
function holdsSecrets(path: string, content: Content): boolean {
  if (isSecretFile(path)) return true;
  if (content.size > LIMITS.fileBytes) return false;
  const bytes = readAllBytes(content);
  return !bytes.includes(0) && !scanSecrets(bytes.toString(), path).next().done;
}

/** Writes the exact bytes, except to a terminal, where they stay text. */
function printContent(content: Content): void {
  const decoder = new TextDecoder();
  for (const chunk of content.readChunks()) {
    const toTerminalText = () =>
      decoder.decode(chunk, { stream: true }).replace(ESCAPABLE_TEXT_PATTERN, escapeControlCharacters);
    process.stdout.write(process.stdout.isTTY ? toTerminalText() : Buffer.from(chunk));
  }
}

export function runShowCommand(
  workspace: Workspace,
  givenOperands: string[],
  { reveal }: DiffOptions,
  launcher: string,
): void {
  const id = findFirstId(givenOperands);
  const usageError = new CommandError("show takes a call's id, and one path or db:NAME.", 2);
  if (id === undefined || givenOperands.length !== 2) throw usageError;
  withRestoreContext(workspace, { launcher, id }, (context) => {
    const {
      items: [item],
      paths: [path],
      databaseNames: [databaseName],
    } = parseOperands(context, givenOperands);
    if (item && databaseName !== undefined) return printContent(findDumpContent(context, item, databaseName));
    if (!item || path === undefined) throw usageError;
    const content = findFileContent(context, item, path);
    if (!reveal && holdsSecrets(path, content))
      throw new CommandError(`${formatDisplayPath(workspace, path)} holds secrets. Add --reveal to print it.`);
    printContent(content);
  });
}
