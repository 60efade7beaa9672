import {
  closeSync,
  type Dirent,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { LIMITS } from '../../util/limits.ts';
import {
  fromNativePath,
  getBaseName,
  getParentPath,
  isWindows,
  joinPath,
  listPathAndAncestors,
  splitPath,
  toAbsolutePath,
  toNativePath,
} from '../../util/paths.ts';
import { isKnown, TRUNCATION_MARKER } from '../../util/placeholders.ts';
import { getErrorCode, hasNulByte, ignoreErrors, ignoreSystemErrors } from '../../util/system.ts';
import { decodeUtf8 } from '../../util/text.ts';
import type { FileKind, Journal, JournalEntry, Overlay } from '../journal.ts';
import type { Mounts } from './mounts.ts';

/** Enough to see how a dump begins, and small enough that decompression cannot exhaust memory. */
const MAX_GZIP_BYTES = 32 * 1024;

/** These paths would resolve to the guard's own streams. */
const STREAM_PATH_PREFIXES = ['/dev/std', '/dev/fd/', '/proc/self/'];

/** The kernel's limit on symlinks in one path resolution. */
const MAX_SYMLINKS = 40;

/** Larger files are not compared. */
const MAX_COMPARED_BYTES = 16 * LIMITS.fileBytes;

/** A Windows 8.3 short name, such as `PROGRA~1`. */
const SHORT_NAME_PATTERN = /^[^.]{1,6}~\w/;

function getEntryKind(entry: Stats | Dirent): FileKind {
  if (entry.isDirectory()) return 'dir';
  if (entry.isSymbolicLink()) return 'link';
  return entry.isFile() ? 'file' : 'device';
}

/** `readdir` reports every OneDrive entry as a symlink, so a symlink is confirmed with `lstat`. */
export function isDirectoryEntry(directory: string, entry: Dirent): boolean {
  const stats = entry.isSymbolicLink()
    ? ignoreSystemErrors(() => lstatSync(toNativePath(joinPath(directory, entry.name))))
    : entry;
  return stats?.isDirectory() === true;
}

function readFilePrefix(file: string, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const descriptor = openSync(toNativePath(file), 'r');
  try {
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

/** Decompresses a prefix of a gzip file, tolerating the truncation. Returns undefined if `bytes` is not gzip data. */
function gunzipPrefix(bytes: Buffer): Buffer | undefined {
  const { gunzipSync, constants } = process.getBuiltinModule('node:zlib');
  const isZlibError = (error: unknown) => getErrorCode(error)?.startsWith('Z_') === true;
  return ignoreErrors(isZlibError, () => gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH }));
}

export const cloneOverlay = (change: Overlay): Overlay => ({
  ...change,
  children:
    change.children && new Map([...change.children].map(([name, childOverlay]) => [name, cloneOverlay(childOverlay)])),
});

/** The journal's path changes, as a tree. */
interface OverlayTree {
  entries: readonly JournalEntry[];
  /** The number of `entries` that have been applied to `root`. */
  appliedCount: number;
  root: Overlay;
  /** Maps each copied path to the paths of its copies. */
  copies: Map<string, string[]>;
  /** Paths resolved since the last change, by cache key. */
  pathCache: Map<string, string>;
}

const createOverlayTree = (entries: readonly JournalEntry[]): OverlayTree => ({
  entries,
  appliedCount: 0,
  root: {},
  copies: new Map(),
  pathCache: new Map(),
});

function applyChange(tree: OverlayTree, path: string, change: Overlay): void {
  const { root, copies } = tree;
  tree.pathCache = new Map();
  let node = root;
  for (const name of splitPath(getParentPath(path))) {
    node.children ??= new Map();
    const childNode = node.children.get(name) ?? {};
    node.children.set(name, childNode);
    node = childNode;
  }
  node.children ??= new Map();
  node.children.set(getBaseName(path), cloneOverlay(change));
  if (change.isCopy && change.source) copies.set(change.source, [...(copies.get(change.source) ?? []), path]);
}

/** The effect of earlier commands on a path. `isCopy` and `isOpaque` are inherited from ancestor directories. */
interface PathTrace {
  change?: Overlay;
  /** The path on the real disk that has the content. Absent if the call created the content. */
  source?: string;
  isCopy?: boolean;
  isOpaque?: boolean;
}

interface DirectoryListing {
  names: Set<string>;
  /** Maps each lowercase name to the actual name. Built lazily. */
  namesByLowerCase?: Map<string, string>;
}

/**
 * The file system as a command will see it: the real disk, overlaid with the changes of the earlier commands in the
 * call.
 */
export class Disk {
  readonly mounts: Mounts;
  private readonly journal: Journal;
  private cachedTree = createOverlayTree([]);
  private readonly kindCache: Map<string, FileKind | undefined>;
  private readonly listingCache: Map<string, DirectoryListing>;
  private readObserver: ((file: string) => void) | undefined;

  /** Shares the caches of `previousDisk`, so that the real disk is not read twice. */
  constructor(journal: Journal, mounts: Mounts, previousDisk?: Disk) {
    this.mounts = mounts;
    this.kindCache = previousDisk?.kindCache ?? new Map();
    this.listingCache = previousDisk?.listingCache ?? new Map();
    this.journal = journal;
  }

  /** Calls `observer` for each file read from now on. Used only by `explain`; no verdict depends on it. */
  observeReads(observer: (file: string) => void): void {
    this.readObserver = observer;
  }

  private get overlayTree(): OverlayTree {
    const { entries } = this.journal;
    // Forking the journal replaces its `entries` array, and the tree is then rebuilt.
    if (this.cachedTree.entries !== entries) this.cachedTree = createOverlayTree(entries);
    const tree = this.cachedTree;
    if (tree.appliedCount === entries.length) return tree;
    for (const entry of entries.slice(tree.appliedCount)) {
      if (entry.kind === 'path') applyChange(tree, entry.path, entry.change);
    }
    tree.appliedCount = entries.length;
    return tree;
  }

  tracePath(path: string): PathTrace {
    const { root } = this.overlayTree;
    if (!root.children) return { source: path };
    const trace: PathTrace = { change: root, source: '/' };
    for (const name of splitPath(path)) {
      const change = trace.change?.children?.get(name);
      trace.change = change;
      // A node with neither `kind` nor `source` is only an ancestor of deeper changes.
      if (change?.kind || change?.source) {
        trace.source = change.source;
        trace.isCopy = change.isCopy;
        trace.isOpaque = change.isOpaque;
      } else if (trace.source) {
        trace.source = joinPath(trace.source, name);
      }
    }
    return trace;
  }

  private canAccess(path: string): boolean {
    return !hasNulByte(path) && !this.mounts.isUntrustedShare(path);
  }

  private readStats(path: string): Stats | undefined {
    if (!this.canAccess(path)) return undefined;
    return ignoreSystemErrors(() => lstatSync(toNativePath(path), { throwIfNoEntry: false }));
  }

  /** Returns the modification time and size of `path`, or undefined if the call has changed it. */
  getStatsIfUnchanged(path: string): Pick<Stats, 'mtimeMs' | 'size'> | undefined {
    const { change, source } = this.tracePath(path);
    return change || source !== path ? undefined : this.readStats(path);
  }

  /** Returns the file type of `path`, without following a final symlink. */
  getKind(path: string): FileKind | undefined {
    const { change, source } = this.tracePath(path);
    if (change?.kind) return change.kind === 'gone' ? undefined : change.kind;
    if (!source || !isKnown(source)) return undefined;
    if (!this.kindCache.has(source)) {
      const stats = this.readStats(source);
      this.kindCache.set(source, stats && getEntryKind(stats));
    }
    return this.kindCache.get(source);
  }

  isDirectory(path: string): boolean {
    return this.getKind(this.resolveRealPath(path, true)) === 'dir' || this.tracePath(path).isOpaque === true;
  }

  isEmpty(path: string): boolean {
    if (this.getKind(path) === 'dir') return this.listDirectory(path).length === 0;
    const { source } = this.tracePath(path);
    return !source || !this.readStats(source)?.size;
  }

  /** Returns the path that the content of `path` had before the call. Undefined if the call created or copied it. */
  getOriginalPath(path: string): string | undefined {
    const { source, isCopy } = this.tracePath(path);
    return isCopy || !this.getKind(path) ? undefined : source;
  }

  /** Returns the paths under `directory` that the call has written or moved content to. */
  listChangedPaths(directory: string, change = this.tracePath(directory).change): string[] {
    return [...(change?.children ?? [])].flatMap(([name, childOverlay]) => {
      const path = joinPath(directory, name);
      const descendants = this.listChangedPaths(path, childOverlay);
      const hasContent = childOverlay.source || childOverlay.kind === 'file';
      return hasContent ? [path, ...descendants] : descendants;
    });
  }

  /** True if the call has written a file with exactly `text` that still exists. */
  hasWrittenText(text: string): boolean {
    return this.listChangedPaths('/').some((path) => this.tracePath(path).change?.text === text);
  }

  /** Returns the copies of `originalPath` that the call has made and that still exist. */
  listCopies(originalPath: string): string[] {
    const { copies } = this.overlayTree;
    if (copies.size === 0) return [];
    // The path may have been copied directly or as part of any ancestor directory.
    const candidates = listPathAndAncestors(originalPath).flatMap((copiedPath) => {
      const suffix = originalPath.slice(copiedPath.length);
      return (copies.get(copiedPath) ?? []).map((destination) => destination + suffix);
    });
    return candidates.filter((copy) => this.tracePath(copy).source === originalPath);
  }

  findCopy(originalPath: string): string | undefined {
    return this.listCopies(originalPath)[0];
  }

  /** True if the two files had identical content before the call. */
  hasEqualContent(firstPath: string, secondPath: string): boolean {
    const size = this.readStats(secondPath)?.size;
    if (!size || size > MAX_COMPARED_BYTES || size !== this.readStats(firstPath)?.size) return false;
    return (
      ignoreSystemErrors(() => readFileSync(toNativePath(firstPath)).equals(readFileSync(toNativePath(secondPath)))) ===
      true
    );
  }

  /** Returns a view of the same real disk under `journal`. */
  withJournal(journal: Journal): Disk {
    return new Disk(journal, this.mounts, this);
  }

  private getListing(source = ''): DirectoryListing {
    let listing = this.listingCache.get(source);
    if (!listing) {
      const readEntries = () => readdirSync(toNativePath(source), { withFileTypes: true });
      const entries = this.canAccess(source) ? (ignoreSystemErrors(readEntries) ?? []) : [];
      // An apparent symlink may be a OneDrive entry, so its kind is read on demand.
      for (const entry of entries)
        if (!entry.isSymbolicLink()) this.kindCache.set(joinPath(source, entry.name), getEntryKind(entry));
      listing = { names: new Set(entries.map(({ name }) => name)) };
      this.listingCache.set(source, listing);
    }
    return listing;
  }

  /** Expands an 8.3 short `name`. A symlink's name is not expanded, because `realpath` would follow it. */
  private expandShortName(directory: string, name: string): string {
    const path = joinPath(directory, name);
    const isShortNameCandidate =
      isWindows() && SHORT_NAME_PATTERN.test(name) && this.readStats(path)?.isSymbolicLink() === false;
    return isShortNameCandidate
      ? getBaseName(fromNativePath(ignoreSystemErrors(() => realpathSync.native(toNativePath(path))) ?? name))
      : name;
  }

  /** Returns the entry of `directory` that equals `name` case-insensitively, or is its long form. */
  private getCanonicalName(directory: string, name: string): string {
    // Windows volumes do not appear in any directory listing.
    if (directory === '/' && isWindows()) return name;
    const { change, source } = this.tracePath(directory);
    const listing = this.getListing(source);
    if (listing.names.has(name) || change?.children?.has(name)) return name;
    listing.namesByLowerCase ??= new Map([...listing.names].map((entryName) => [entryName.toLowerCase(), entryName]));
    const lowerCaseName = name.toLowerCase();
    const matchesName = (entryName: string) => entryName.toLowerCase() === lowerCaseName;
    return (
      listing.namesByLowerCase.get(lowerCaseName) ??
      [...(change?.children?.keys() ?? [])].find(matchesName) ??
      this.expandShortName(directory, name)
    );
  }

  listDirectory(directory: string): string[] {
    const { change, source } = this.tracePath(directory);
    const names = new Set(this.getListing(source).names);
    for (const name of change?.children?.keys() ?? []) {
      if (this.getKind(joinPath(directory, name))) names.add(name);
      else names.delete(name);
    }
    return [...names].sort();
  }

  /** Returns the text of `path`, truncated to `maxBytes`. */
  readFile(path: string, { isGzipped = false, maxBytes = LIMITS.fileBytes } = {}): string | undefined {
    const file = this.resolveRealPath(path, true);
    if (this.getKind(file) !== 'file') return file === '/dev/null' ? '' : undefined;
    const { change, source = '' } = this.tracePath(file);
    if (change?.text !== undefined) return change.text;
    this.readObserver?.(source);
    const size = this.readStats(source)?.size ?? 0;
    const length = Math.min(size, isGzipped ? MAX_GZIP_BYTES : maxBytes);
    const bytes = this.canAccess(source) ? ignoreSystemErrors(() => readFilePrefix(source, length)) : undefined;
    if (!bytes) return undefined;
    if (!isGzipped) return decodeUtf8(bytes) + (size > maxBytes ? TRUNCATION_MARKER : '');
    const decompressedBytes = gunzipPrefix(bytes);
    return decompressedBytes && decodeUtf8(decompressedBytes);
  }

  private readLinkTarget(link: string): string {
    const { change, source = '' } = this.tracePath(link);
    return change?.text ?? ignoreSystemErrors(() => readlinkSync(toNativePath(source))) ?? '';
  }

  /**
   * Caches the result of `computePath` under `cacheKey` until the call next changes a path. The result must depend only
   * on the disk.
   */
  memoizePath(cacheKey: string, computePath: () => string): string {
    const { pathCache } = this.overlayTree;
    const path = pathCache.get(cacheKey) ?? computePath();
    pathCache.set(cacheKey, path);
    return path;
  }

  /** Resolves symlinks and `..` as the kernel does, and normalizes letter case on case-insensitive file systems. */
  resolveRealPath(path: string, followFinalSymlink: boolean, ignoreCase = false): string {
    return this.memoizePath(`${followFinalSymlink} ${ignoreCase} ${path}`, () =>
      this.followLinks(path, followFinalSymlink, ignoreCase),
    );
  }

  private followLinks(path: string, followFinalSymlink: boolean, ignoreCase: boolean): string {
    if (!isKnown(path) || STREAM_PATH_PREFIXES.some((prefix) => path.startsWith(prefix))) return path;
    const isCaseInsensitive = ignoreCase || process.platform !== 'linux';
    const remainingSegments = splitPath(this.mounts.resolveMount(path));
    let currentPath = '/';
    let symlinkCount = 0;
    while (remainingSegments.length > 0) {
      const name = remainingSegments.shift() ?? '';
      const canonicalName = isCaseInsensitive ? this.getCanonicalName(currentPath, name) : name;
      const nextPath = name === '..' ? getParentPath(currentPath) : joinPath(currentPath, canonicalName);
      const mayFollow = (followFinalSymlink || remainingSegments.length > 0) && symlinkCount < MAX_SYMLINKS;
      if (mayFollow && this.getKind(nextPath) === 'link') {
        symlinkCount++;
        remainingSegments.unshift(...splitPath(toAbsolutePath(currentPath, this.readLinkTarget(nextPath))));
        currentPath = '/';
      } else {
        currentPath = nextPath;
      }
    }
    return currentPath;
  }

  /** Returns the nearest of `directory` and its ancestors that contains `name`. */
  findUp(directory: string, name: string): string | undefined {
    return listPathAndAncestors(directory).find((ancestor) => this.getKind(joinPath(ancestor, name)));
  }
}
