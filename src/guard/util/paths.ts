// The guard uses absolute POSIX-style paths throughout. A Windows volume is written as in Git Bash and is one segment
// below the root: /c/Users for a drive, and //server/share/directory for a UNC share.
import { DOWNLOADED, isKnown, UNKNOWN } from './placeholders.ts';

export const isWindows = (): boolean => process.platform === 'win32';

/** Matches the drive prefix of a path, including a WSL mount. */
export const DRIVE_PREFIX_PATTERN = /^(?:\/mnt)?\/[a-z](?=\/|$)/i;

/** Captures the drive letter and the remainder of `C:\Users`, `C:/Users` or `\\?\C:\Users`. */
const WINDOWS_PATH_PATTERN = /^(?:[\\/]{2}[?.][\\/])?([a-z]):(?:[\\/](.*))?$/is;
/** The `/c/` of /c/Users. */
const LEADING_DRIVE_PATTERN = /^\/([a-z])(?:\/|$)/i;
/** `//?/UNC/nas/share` is the long form of `//nas/share`. */
const LONG_UNC_PREFIX_PATTERN = /^\/\/[?.]\/UNC\//i;
/** `D:data` is relative to the current directory of that drive. */
const DRIVE_RELATIVE_PATTERN = /^([a-z]):(?=[^\\/])/i;

/** Returns `/c` for /c/Users, or `//nas/share` for //nas/share/data. Always undefined outside Windows. */
export function getVolume(path: string): string | undefined {
  if (!isWindows()) return undefined;
  const volumePattern = /^(?:\/[a-z]|\/\/[\p{L}\d_][\p{L}\d_.$@-]+\/[^/]+)(?=\/|$)/iu;
  return volumePattern.exec(path)?.[0];
}

/** Returns the server name of a UNC `path`. */
export const getUncServer = (path: string): string | undefined => getVolume(path)?.split('/')[2];

/**
 * Lowercases the volume, and keeps a doubled leading slash only for a UNC share. In Git Bash, `//c/Users` denotes a
 * drive.
 */
function normalizeVolume(rawPath: string): string {
  const path = getVolume(rawPath) ? rawPath : rawPath.replace(/^\/+/, '/');
  const volume = getVolume(path) ?? '';
  return volume.toLowerCase() + path.slice(volume.length);
}

/** Converts a native `path` to the guard's POSIX-style form. */
export function fromNativePath(path: string): string {
  const match = path.includes(':') ? WINDOWS_PATH_PATTERN.exec(path) : null;
  if (!match)
    return isWindows() ? normalizeVolume(path.replaceAll('\\', '/').replace(LONG_UNC_PREFIX_PATTERN, '//')) : path;
  const [, drive = '', remainder = ''] = match;
  return `/${drive.toLowerCase()}/${remainder.replaceAll('\\', '/')}`;
}

/**
 * On Windows, `\Users` and `D:data` depend on the current drive. The current directory of another drive is assumed to
 * be its root.
 */
function resolveDriveRelativePath(cwd: string, path: string): string {
  const currentVolume = getVolume(cwd);
  if (!currentVolume) return path;
  if (/^\\(?![\\/])/.test(path)) return currentVolume + path;
  return path.replace(DRIVE_RELATIVE_PATTERN, (_, drive) =>
    currentVolume === `/${drive.toLowerCase()}` ? './' : `${drive}:/`,
  );
}

/**
 * Converts an `operand` of PowerShell or cmd, where a backslash is a separator and `/Users` is on the current drive.
 */
export function fromWindowsShellPath(cwd: string, operand: string): string {
  const path = resolveDriveRelativePath(cwd, operand).replaceAll('\\', '/');
  const lacksVolume = /^\/(?!\/)/.test(path) && !getVolume(path);
  return lacksVolume ? (getVolume(cwd) ?? '') + path : path;
}

/** Converts `path` to the form that system calls accept. */
export function toNativePath(path: string): string {
  if (!isWindows()) return path;
  return path.replace(LEADING_DRIVE_PATTERN, (_, drive) => `${drive.toUpperCase()}:/`);
}

export function joinPath(directory: string, name: string): string {
  return directory === '/' ? `/${name}` : `${directory}/${name}`;
}

/** The root is its own parent. */
export function getParentPath(path: string): string {
  const lastSlashIndex = path.lastIndexOf('/');
  return lastSlashIndex > 0 && path !== getVolume(path) ? path.slice(0, lastSlashIndex) : '/';
}

export function getBaseName(path: string): string {
  return path.split('/').findLast(Boolean) ?? '';
}

/**
 * Returns the segments from which `joinPath` rebuilds `path`. The segment of a UNC share is therefore `/server/share`.
 */
export function splitPath(path: string): string[] {
  const volume = getVolume(path) ?? '';
  const segments = [volume.slice(1), ...path.slice(volume.length).split('/')];
  return segments.filter((segment) => segment && segment !== '.');
}

/** Joins `path` to `cwd` without resolving `..`, whose meaning depends on symlinks. */
export function toAbsolutePath(cwd: string, path: string): string {
  const posixPath = fromNativePath(resolveDriveRelativePath(cwd, path));
  const [firstChar] = posixPath;
  // An unknown prefix may start with a slash.
  const mayBeAbsolute = firstChar === '/' || firstChar === UNKNOWN || firstChar === DOWNLOADED;
  return mayBeAbsolute ? posixPath : joinPath(cwd, posixPath);
}

/** Joins `path` to `cwd` and resolves `..`, except after an unknown segment. */
export function resolvePath(cwd: string, path: string): string {
  const absolutePath = toAbsolutePath(cwd, path);
  const segments: string[] = [];
  for (const segment of splitPath(absolutePath)) {
    if (segment === '..' && isKnown(segments.at(-1) ?? '')) segments.pop();
    else segments.push(segment);
  }
  return (absolutePath.startsWith('/') ? '/' : '') + segments.join('/');
}

/** True if `path` is `directory` or is inside it. */
export const containsPath = (directory: string, path: string): boolean =>
  path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);

/** Returns `path` relative to `directory`, which must contain it. */
export const getRelativePath = (directory: string, path: string): string =>
  path.slice(directory === '/' ? 1 : directory.length + 1);

/** Returns `path` followed by each of its ancestors, up to the root. */
export function listPathAndAncestors(path: string): string[] {
  const paths = [path];
  for (let currentPath = path; currentPath !== '/'; currentPath = getParentPath(currentPath))
    paths.push(getParentPath(currentPath));
  return paths;
}

/** Returns the deepest path that contains all `paths`. */
export function findCommonAncestor(paths: readonly string[]): string {
  const containsAll = (directory: string) => paths.every((path) => containsPath(directory, path));
  return listPathAndAncestors(paths[0] ?? '/').find(containsAll) ?? '/';
}
