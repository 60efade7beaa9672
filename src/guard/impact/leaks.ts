// Finds secrets in existing commits and in the commits that the call is about to create.

import type { Secret } from '../credentials/scanner.ts';
import { scanSecrets } from '../credentials/scanner.ts';
import { getLineNumber } from '../util/json-diagnostics.ts';
import { createLimitError, LIMITS } from '../util/limits.ts';
import { TRUNCATION_MARKER } from '../util/placeholders.ts';
import type { Disk } from '../workspace/filesystem/disk.ts';
import { readBlobs } from '../workspace/git/blobs.ts';
import type { Repo } from '../workspace/git/repo.ts';
import type { ContentSource } from '../workspace/git/status.ts';
import { getWorkingTreeState } from '../workspace/git/working-tree.ts';
import { Journal } from '../workspace/journal.ts';

export interface Leak extends Secret {
  file: string;
  line: number;
  /** Undefined if the secret is not committed yet. */
  commit?: string;
}

/** The value of `Leak.file` for a secret in a commit message. */
export const COMMIT_MESSAGE_LABEL = 'the commit message';

/** Matches binary file types, which are not scanned. */
const BINARY_FILE_PATTERN =
  /\.(png|jpe?g|gif|webp|avif|ico|pdf|woff2?|[ot]tf|mp[34]|mov|wav|ogg|zip|t?gz|jar|wasm|exe|dll|so)$/i;

/** Matches UTF-16 that was decoded as UTF-8: an invalid byte order mark, or alternating NUL bytes. */
const UTF16_START_PATTERN = /^\uFFFD\uFFFD|^\0?([^\0]\0){4}/;
const UTF16_PADDING_PATTERN = /^\uFFFD+|\0/g;
/** As in git, a NUL within this many leading bytes marks a file as binary. */
const BINARY_CHECK_BYTES = 8000;

/** Matches `+++ b/src/app.js`. Git may quote the path or append a tab. */
const NEW_FILE_HEADER_PATTERN = /^\+\+\+ "?b\/(.*?)"?\t?$/m;
/** Matches `@@ -3,0 +4,2 @@`. A merge commit has one more `@` per additional parent. */
const HUNK_HEADER_PATTERN = /^@(@+) .*?\+(\d+)/;
/** Matches the start of each added or context line in a hunk. */
const NEW_FILE_LINE_PATTERN = /^[+ ]/gm;

/**
 * The file and its new blob, where git shows no patch: for UTF-16, or a file
 * that is marked `binary` or `-diff`.
 *
 *     diff --git a/keys.txt b/keys.txt
 *     index 1f2e..9a8b 100644
 *     Binary files a/keys.txt and b/keys.txt differ
 */
const BINARY_DIFF_PATTERN =
  /^diff --(?:git .* "?b\/|cc "?)(.*?)"?\n(?:(?!diff ).*\n){0,5}?index \S+\.\.(\w+).*\nBinary files/gm;

const LOG_ARGS = [
  'log',
  '--stdin',
  '--cc',
  '-M',
  '-U0',
  '--full-index',
  '--no-ext-diff',
  '--no-textconv',
  '--src-prefix=a/',
  '--dst-prefix=b/',
  '--format=%x00%x00%H%n%B%x00',
];
/** Matches the separator that precedes each commit in the output of `LOG_ARGS`. */
const COMMIT_SEPARATOR_PATTERN = /\0\0(?=[\da-f]{40,}\n)/;
const LOG_ENTRY_PATTERN = /^(\w+)\n([^\0]*)\0(.*)/s;

/** Returns `content` without UTF-16 padding, or undefined if it is binary. */
function decodeText(content: string): string | undefined {
  if (UTF16_START_PATTERN.test(content)) return content.replace(UTF16_PADDING_PATTERN, '');
  return content.slice(0, BINARY_CHECK_BYTES).includes('\0') ? undefined : content;
}

export function* findLeaksInFile(content: string, file: string, commit?: string): Generator<Leak> {
  const text = decodeText(content);
  if (text === undefined) return;
  for (const secret of scanSecrets(text, file)) {
    yield { ...secret, file, commit, line: getLineNumber(text, secret.offset) };
  }
}

/** Converts an `offset` in `patch` to a line number in the new file. Undefined if the patch does not add that line. */
function getAddedLineNumber(patch: string, offset: number): number | undefined {
  const lineStart = patch.lastIndexOf('\n', offset) + 1;
  const hunkStart = patch.lastIndexOf('\n@@', lineStart - 1) + 1;
  const hunkPrefix = patch.slice(hunkStart, lineStart);
  const [, parentMarkers = '', firstLineNumber] = HUNK_HEADER_PATTERN.exec(hunkPrefix) ?? [];
  // In a merge, a line is new only if no parent has it.
  const isAdded = patch.startsWith('+'.repeat(parentMarkers.length), lineStart);
  if (!firstLineNumber || !isAdded) return undefined;
  const precedingLineCount = hunkPrefix.match(NEW_FILE_LINE_PATTERN)?.length ?? 0;
  return Number(firstLineNumber) + precedingLineCount;
}

/** Yields the secrets on the added lines of `patch`, which must have no context lines. */
function* findLeaksInPatch(patch: string, commit: string): Generator<Leak> {
  for (const section of `\n${patch}`.split('\ndiff --').slice(1)) {
    const file = NEW_FILE_HEADER_PATTERN.exec(section)?.[1];
    if (!file) continue;
    for (const secret of scanSecrets(section, file)) {
      const line = getAddedLineNumber(section, secret.offset);
      if (line !== undefined) yield { ...secret, file, commit, line };
    }
  }
}

/** Parses one log entry. `binaryFiles` are the files for which git prints no patch. */
function parseCommit(entry: string) {
  const [, id = '', message = '', patch = ''] = LOG_ENTRY_PATTERN.exec(entry) ?? [];
  const binaryFiles = [...patch.matchAll(BINARY_DIFF_PATTERN)]
    .map(([, file = '', blob = '']) => ({ file, blob }))
    .filter(({ file }) => !BINARY_FILE_PATTERN.test(file));
  return { id, message, patch, binaryFiles };
}

/** Yields the leaks in the commits reachable from `tips` but not from `publishedRefs`, newest first. */
export function* findLeaksInCommits(repo: Repo, tips: string[], publishedRefs: string[]): Generator<Leak> {
  if (tips.length === 0) return;
  const input = [...tips, ...publishedRefs.map((ref) => `^${ref}`)].join('\n');
  const log = repo.runGit(LOG_ARGS, { input, mustSucceed: true, hasLargeOutput: true }) ?? '';
  const commits = log.split(COMMIT_SEPARATOR_PATTERN).slice(1).map(parseCommit);
  const allBinaryFiles = commits.flatMap(({ binaryFiles }) => binaryFiles);
  const blobs = readBlobs(repo, [...new Set(allBinaryFiles.map(({ blob }) => blob))]);
  for (const { id, message, patch, binaryFiles } of commits) {
    yield* findLeaksInFile(message, COMMIT_MESSAGE_LABEL, id);
    yield* findLeaksInPatch(patch, id);
    for (const { file, blob } of binaryFiles) {
      yield* findLeaksInFile(blobs.get(blob) ?? '', file, id);
    }
  }
}

/** True if `content` is text that was truncated at the read limit. */
function isTruncatedText(content: string | undefined): boolean {
  if (content === undefined) return false;
  return content.includes(TRUNCATION_MARKER) && !content.includes('\0');
}

/** Returns the text that the call writes to a file, and the file's previous content on disk. */
function readPendingContents(disk: Disk, path: string, { text, file }: ContentSource): string[] {
  const tooLargeMessage = `${path} is too large to search before it is committed`;
  const diskContent = file && disk.getKind(file) === 'file' ? disk.readFile(file) : undefined;
  if (file && isTruncatedText(diskContent)) {
    // A push has a higher size limit than other reads.
    const fullContent = disk.readFile(file, { maxBytes: LIMITS.pushBytes }) ?? '';
    if (fullContent.includes(TRUNCATION_MARKER)) throw createLimitError(tooLargeMessage);
    return [text ?? '', fullContent];
  }
  if (text?.includes(TRUNCATION_MARKER)) throw createLimitError(tooLargeMessage);
  return [text ?? '', diskContent ?? ''];
}

/** Yields the leaks in the content that the call's earlier commands are about to commit. */
export function* findLeaksInPendingCommits(repo: Repo): Generator<Leak> {
  for (const step of repo.steps) {
    if (step.op === 'commit') yield* findLeaksInFile(step.message ?? '', COMMIT_MESSAGE_LABEL);
  }
  const changes = getWorkingTreeState(repo).committedChanges.filter(({ path }) => !BINARY_FILE_PATTERN.test(path));
  const blobIds = changes.map(({ indexContent }) => indexContent?.blob);
  const blobs = readBlobs(
    repo,
    blobIds.filter((blobId) => blobId !== undefined),
  );
  const originalDisk = repo.disk.withJournal(new Journal());
  for (const { path, indexContent = {} } of changes) {
    const blobContent = indexContent.blob ? blobs.get(indexContent.blob) : undefined;
    for (const content of [...readPendingContents(originalDisk, path, indexContent), blobContent]) {
      if (content) yield* findLeaksInFile(content, path);
    }
  }
}
