// Windows-specific mounts: Git Bash's /tmp, and UNC shares.

import type { Env } from '../../util/env.ts';
import { containsPath, fromNativePath, getUncServer, isWindows } from '../../util/paths.ts';

/** Windows treats a host name without dots as part of the local network. */
const isIntranetServer = (server: string): boolean => /^(\p{L}[\p{L}\d_-]*|wsl\$|wsl\.localhost)$/u.test(server);

export class Mounts {
  private readonly tempDirectory: string | undefined;
  private readonly serversInUse: (string | undefined)[];

  /** `directoriesInUse` are directories that the client already accesses. */
  constructor(env: Env, directoriesInUse: readonly string[]) {
    this.tempDirectory = isWindows() && env.TEMP ? fromNativePath(env.TEMP) : undefined;
    this.serversInUse = directoriesInUse.map((directory) => getUncServer(fromNativePath(directory)));
  }

  /** Translates a `path` under /tmp, where Git Bash mounts the TEMP directory. */
  resolveMount(path: string): string {
    return this.tempDirectory && containsPath('/tmp', path) ? this.tempDirectory + path.slice('/tmp'.length) : path;
  }

  /**
   * Accessing a UNC share authenticates to its server as the user. Evaluating an unapproved command must not trigger
   * that.
   */
  isUntrustedShare(path: string): boolean {
    const server = getUncServer(path);
    return server !== undefined && !isIntranetServer(server) && !this.serversInUse.includes(server);
  }
}
