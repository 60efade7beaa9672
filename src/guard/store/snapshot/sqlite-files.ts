// A SQLite database and its sidecar files are one unit: copying or restoring only some of them corrupts the database.

const SIDECAR_SUFFIXES = ['-wal', '-shm', '-journal'];

const DATABASE_FILE_PATTERN = /\.(sqlite3?|db3?|duckdb)$/i;

/** Matches `dev.db-wal` and `data-shm`. `-journal` is also an ordinary word, so it requires a database extension. */
const SIDECAR_PATTERN = /-(wal|shm)$|(?<=\.(sqlite3?|db3?))-journal$/i;

/** Returns the database file that the sidecar `path` belongs to. Any other path is returned unchanged. */
export const getMainFile = (path: string): string => path.replace(SIDECAR_PATTERN, '');

export const isDatabaseFile = (path: string): boolean => DATABASE_FILE_PATTERN.test(path) || SIDECAR_PATTERN.test(path);

/**
 * Returns the paths of the unit that `path` belongs to, whether or not they exist. `pathExists` detects a database
 * without an extension by its `-wal` file.
 */
export function listUnitPaths(path: string, pathExists?: (path: string) => boolean): string[] {
  if (!isDatabaseFile(path) && !pathExists?.(`${path}-wal`)) return [path];
  const mainFile = getMainFile(path);
  const sidecars = SIDECAR_SUFFIXES.map((suffix) => mainFile + suffix);
  return [mainFile, ...sidecars.filter((sidecar) => SIDECAR_PATTERN.test(sidecar))];
}

/** Readers also write to the shared memory file, and SQLite rebuilds it from the other files. */
export const isSharedMemoryFile = (path: string): boolean => path.endsWith('-shm');
