// Provides the content of file versions: from the blob store, from git, from the worktree, or from a merge.

import * as fs from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../util/limits.ts';
import { fromNativePath, getBaseName, getParentPath, getRelativePath, toNativePath } from '../../util/paths.ts';
import { ignoreSystemErrors } from '../../util/system.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import {
  ABSENT,
  convertToLf,
  createVersion,
  getContentOnDisk,
  hasSameContent,
  isPresent,
  isSandboxPlaceholder,
  isSymlink,
  readStats,
} from '../snapshot/file-version.ts';
import type { Content } from '../timeline/blobs.ts';
import { getFileContent, hashBytes, hashContent } from '../timeline/blobs.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { FileVersion } from '../timeline/types.ts';

export interface VersionAtPath {
  path: string;
  version: FileVersion;
}

export interface ResolvedContent {
  content: Content;
  hash: string;
  /** True if git's checkout has another size than the file had, as when a filter keeps lines out of commits. */
  isInexact?: boolean;
}

const convertToCrlf = (bytes: Buffer): Buffer =>
  Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');

export function readAllBytes(content: Content): Buffer {
  return Buffer.concat(Array.from(content.readChunks(), (chunk) => Buffer.from(chunk)));
}

/** Returns the file with LF and with CRLF line endings, unless it is too large to convert in memory. */
function listLineEndingForms(content: Content): Buffer[] {
  if (content.size > LIMITS.fileBytes) return [];
  const bytes = readAllBytes(content);
  return [convertToLf(bytes), convertToCrlf(bytes)];
}

const getCheckoutKey = ({ path, version }: VersionAtPath): string => `${version.gitBlob?.id} ${path}`;

/** Options that make `checkout-index` write plain files, and nothing into the git directory. */
const CHECKOUT_CONFIG = ['core.symlinks=false', 'core.splitIndex=false', 'core.sparseCheckout=false'].flatMap(
  (setting) => ['-c', setting],
);

export class ContentReader implements Disposable {
  private readonly workspace: Workspace;
  private readonly timeline: Timeline;
  /** Content outside the blob store, by hash. */
  private readonly contentByHash = new Map<string, Content>();
  /** Undefined for an object that git could not check out. */
  private readonly checkouts = new Map<string, ResolvedContent | undefined>();
  private temporaryDirectory: fs.DisposableTempDir | undefined;
  private temporaryPathCount = 0;

  constructor(workspace: Workspace, timeline: Timeline) {
    this.workspace = workspace;
    this.timeline = timeline;
  }

  [Symbol.dispose](): void {
    this.temporaryDirectory?.remove();
  }

  private createTemporaryPath(): string {
    const parentDirectory = this.workspace.env.TMPDIR || process.getBuiltinModule('node:os').tmpdir();
    this.temporaryDirectory ??= fs.mkdtempDisposableSync(join(parentDirectory, 'haltline-'));
    return join(this.temporaryDirectory.path, String(this.temporaryPathCount++));
  }

  /** Returns the native path of a new temporary file. */
  writeTemporaryFile(bytes: Buffer): string {
    const temporaryPath = this.createTemporaryPath();
    fs.writeFileSync(temporaryPath, bytes, { mode: 0o600 });
    return temporaryPath;
  }

  /** Keeps `bytes` on disk, so that a plan's memory use does not grow with its files. */
  addContent(bytes: Buffer): ResolvedContent {
    const resolved = { hash: hashBytes(bytes), content: getFileContent(this.writeTemporaryFile(bytes), bytes.length) };
    this.contentByHash.set(resolved.hash, resolved.content);
    return resolved;
  }

  /** Returns the version that the file has now. It has no `hash` if the file is too large or unreadable. */
  readPresentVersion(path: string): FileVersion {
    const version = createVersion(readStats(path));
    const state = this.timeline.getState('file', path);
    if (!isPresent(version) || (isSandboxPlaceholder(version) && !state?.isClean)) return ABSENT;
    if ((version.size ?? 0) > LIMITS.storedFileBytes) return { ...version, skipReason: 'large' };
    const hash = ignoreSystemErrors(() => {
      const content = getContentOnDisk(path, version);
      const contentHash = hashContent(content);
      this.contentByHash.getOrInsert(contentHash, content);
      return contentHash;
    });
    return hash ? { ...version, hash } : { ...version, skipReason: 'unreadable' };
  }

  /** Checks out one version of each file, with git's filters, in two git processes. */
  private checkOut(gitDir: string, root: string | undefined, files: readonly VersionAtPath[]): void {
    const { git } = this.workspace;
    const directory = this.createTemporaryPath();
    fs.mkdirSync(directory);
    const getName = (path: string) => (root ? getRelativePath(root, path) : getBaseName(path));
    const location = root ? [] : [`--git-dir=${toNativePath(gitDir)}`, `--work-tree=${directory}`];
    const runGit = (args: string[], input = '') =>
      git.runWithIndexFile(
        [...location, ...CHECKOUT_CONFIG, ...args],
        root ?? fromNativePath(directory),
        `${directory}.index`,
        input,
      );
    const entries = files.map(
      ({ path, version }) => `${isSymlink(version) ? 120000 : 100644} ${version.gitBlob?.id}\t${getName(path)}\0`,
    );
    runGit(['update-index', '-z', '--index-info'], entries.join(''));
    // Git skips a missing object, and checks out the others.
    runGit(['checkout-index', '--all', `--prefix=${directory}/`]);
    for (const file of files) {
      const checkedOutPath = join(directory, getName(file.path));
      const content = ignoreSystemErrors(() => getFileContent(checkedOutPath));
      const hash = content && ignoreSystemErrors(() => hashContent(content));
      this.checkouts.set(getCheckoutKey(file), content && hash ? { content, hash } : undefined);
    }
  }

  /** Reads the versions that only git has in bulk. Without this, each costs two git processes. */
  prefetch(files: readonly VersionAtPath[]): void {
    const pendingFiles = files.filter((file) => file.version.gitBlob && !this.checkouts.has(getCheckoutKey(file)));
    const uniqueFiles = new Map(pendingFiles.map((file) => [getCheckoutKey(file), file]));
    const batchSizes = new Map<string, number>();
    const batches = new Map<string, { gitDir: string; root?: string; files: VersionAtPath[] }>();
    for (const file of uniqueFiles.values()) {
      const gitDir = file.version.gitBlob?.gitDir ?? '';
      const repo = this.workspace.findRepo(getParentPath(file.path));
      const root = repo?.commonDir === gitDir ? repo.root : undefined;
      // One checkout holds one version of a name, whatever its letter case. Trees differ in depth, so that no file
      // takes the place of a directory.
      const name = (root ? file.path : getBaseName(file.path)).toLowerCase();
      const versionIndex = batchSizes.get(name) ?? 0;
      batchSizes.set(name, versionIndex + 1);
      const batchKey = [gitDir, root, versionIndex, name.split('/').length].join('\0');
      batches.getOrInsert(batchKey, { gitDir, root, files: [] }).files.push(file);
    }
    for (const batch of batches.values()) this.checkOut(batch.gitDir, batch.root, batch.files);
  }

  private resolveGitContent(path: string, version: FileVersion): ResolvedContent | undefined {
    this.prefetch([{ path, version }]);
    const checkout = this.checkouts.get(getCheckoutKey({ path, version }));
    if (!checkout || version.size === undefined || checkout.content.size === version.size) return checkout;
    // The size that the file had shows which line endings it had.
    const matchingForm = listLineEndingForms(checkout.content).find(({ length }) => length === version.size);
    return matchingForm ? this.addContent(matchingForm) : { ...checkout, isInexact: true };
  }

  /** Returns undefined if the content was never stored, has been evicted, or is corrupt. */
  resolveContent(path: string, version: FileVersion): ResolvedContent | undefined {
    const { blobs } = this.timeline;
    const { hash, gitBlob } = version;
    if (hash && blobs.isIntact(hash)) return { hash, content: getFileContent(blobs.getPath(hash)) };
    if (gitBlob) return this.resolveGitContent(path, version);
    const content = hash ? this.contentByHash.get(hash) : undefined;
    return hash && content ? { hash, content } : undefined;
  }

  /** Returns undefined if the content is unavailable or too large to hold in memory. An absent file is empty. */
  readBytes(path: string, version: FileVersion): Buffer | undefined {
    if (!isPresent(version)) return Buffer.alloc(0);
    if ((version.size ?? 0) > LIMITS.fileBytes) return undefined;
    const content = this.resolveContent(path, version)?.content;
    return content && content.size <= LIMITS.fileBytes ? ignoreSystemErrors(() => readAllBytes(content)) : undefined;
  }

  /** Unlike `hasSameContent`, also compares a blob with a git object, whichever line endings the file had. */
  isSameContent(path: string, first: FileVersion, second: FileVersion): boolean {
    if (hasSameContent(first, second)) return true;
    const [gitVersion, { hash }] = first.hash ? [second, first] : [first, second];
    if (!hash || gitVersion.hash || !gitVersion.gitBlob || isSymlink(first) !== isSymlink(second)) return false;
    if (hash === gitVersion.gitBlob.id) return true;
    const resolved = this.resolveContent(path, gitVersion);
    if (!resolved) return false;
    return resolved.hash === hash || listLineEndingForms(resolved.content).some((form) => hashBytes(form) === hash);
  }
}
