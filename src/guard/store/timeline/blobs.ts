// Content-addressed files. Content is streamed, so memory use does not depend on a file's size.

import * as fs from 'node:fs';
import { join } from 'node:path';
import { MB } from '../../util/limits.ts';
import { isWindows } from '../../util/paths.ts';
import { getMonotonicTimeMs, ignoreSystemErrors } from '../../util/system.ts';
import { removeFile } from '../remove.ts';

export const BLOCK_BYTES = 4096;

export const getDiskUsage = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/** The bytes of a file or a buffer. `readChunks` may be called more than once, and reuses the buffer that it yields. */
export interface Content {
  size: number;
  readChunks(): Iterable<Uint8Array>;
}

export const getBufferContent = (bytes: Uint8Array): Content => ({ size: bytes.length, readChunks: () => [bytes] });

/** Opens `nativePath` until the end of a `using` block. */
function openFile(nativePath: string, flags: string, mode?: number) {
  const descriptor = fs.openSync(nativePath, flags, mode);
  return { descriptor, [Symbol.dispose]: () => fs.closeSync(descriptor) };
}

export function getFileContent(nativePath: string, size = fs.statSync(nativePath).size): Content {
  function* readChunks() {
    using file = openFile(nativePath, 'r');
    const buffer = Buffer.allocUnsafe(Math.min(size + 1, MB));
    for (let length = fs.readSync(file.descriptor, buffer); length > 0; length = fs.readSync(file.descriptor, buffer)) {
      yield buffer.subarray(0, length);
    }
  }
  return { size, readChunks };
}

/** Returns git's object id for `content`. With SHA-1, that is also its name in the store, in every format. */
export function hashContent(content: Content, algorithm = 'sha1', onChunk?: (chunk: Uint8Array) => void): string {
  const hash = process.getBuiltinModule('node:crypto').createHash(algorithm).update(`blob ${content.size}\0`);
  for (const chunk of content.readChunks()) {
    hash.update(chunk);
    onChunk?.(chunk);
  }
  return hash.digest('hex');
}

export const hashBytes = (bytes: Uint8Array): string => hashContent(getBufferContent(bytes));

/** Writes `content` to a new file, and returns the hash of what was written. */
export function writeContent(nativePath: string, content: Content, mode: number): string {
  using file = openFile(nativePath, 'w', mode);
  return hashContent(content, 'sha1', (chunk) => fs.writeFileSync(file.descriptor, chunk));
}

export function flushFile(nativePath: string): void {
  // Windows flushes only a handle with write access.
  using file = openFile(nativePath, isWindows() ? 'r+' : 'r');
  fs.fsyncSync(file.descriptor);
}

/** One project's blobs. */
export class BlobStore {
  readonly directory: string;
  /** The disk space taken by the blobs that this object has added. */
  addedBytes = 0;
  private readonly isDryRun: boolean;

  /** With `isDryRun`, content is hashed and nothing is written. */
  constructor(directory: string, isDryRun: boolean) {
    this.directory = directory;
    this.isDryRun = isDryRun;
  }

  getPath(hash: string): string {
    return join(this.directory, hash);
  }

  hasBlob(hash: string): boolean {
    return fs.existsSync(this.getPath(hash));
  }

  /** True if the blob exists and its content matches `hash`. */
  isIntact(hash: string): boolean {
    return ignoreSystemErrors(() => hashContent(getFileContent(this.getPath(hash)))) === hash;
  }

  /** Returns undefined if the blob is missing or corrupt. */
  readBytes(hash: string | undefined): Buffer | undefined {
    const bytes = hash ? ignoreSystemErrors(() => fs.readFileSync(this.getPath(hash))) : undefined;
    return bytes && hashBytes(bytes) === hash ? bytes : undefined;
  }

  /** Stores `content` and returns its hash. A corrupt blob is replaced. Throws if reading or writing fails. */
  addContent(content: Content): string {
    if (this.isDryRun) return hashContent(content);
    if (this.addedBytes === 0) fs.mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    const temporaryPath = this.getPath(`${process.pid}.tmp`);
    try {
      const hash = writeContent(temporaryPath, content, 0o600);
      if (this.hasBlob(hash) && this.isIntact(hash)) {
        removeFile(temporaryPath);
        // Garbage collection deletes an old blob that nothing refers to yet.
        ignoreSystemErrors(() => fs.utimesSync(this.getPath(hash), new Date(), new Date()));
      } else {
        fs.renameSync(temporaryPath, this.getPath(hash));
        this.addedBytes += getDiskUsage(content.size);
      }
      return hash;
    } catch (error) {
      ignoreSystemErrors(() => removeFile(temporaryPath));
      throw error;
    }
  }

  /** Makes the blobs durable against a power failure. Returns false after `timeoutMs`, and throws if one is missing. */
  flushBlobs(hashes: readonly (string | undefined)[], timeoutMs: number): boolean {
    const uniqueHashes = new Set(hashes.filter((hash) => hash !== undefined));
    if (this.isDryRun || uniqueHashes.size === 0) return true;
    const deadline = getMonotonicTimeMs() + timeoutMs;
    for (const hash of uniqueHashes) {
      if (getMonotonicTimeMs() > deadline) return false;
      flushFile(this.getPath(hash));
    }
    // Windows and some network file systems cannot flush a directory.
    for (const directory of [this.directory, join(this.directory, '..')])
      ignoreSystemErrors(() => flushFile(directory));
    return true;
  }
}
