import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { InstallLocation, LocationOptions } from '../install/location.ts';
import { resolveLocation } from '../install/location.ts';

/** Returns the location of the project's guard, else of the user-level guard, or undefined if neither is installed. */
export const findInstallation = (options: LocationOptions): InstallLocation | undefined =>
  [resolveLocation(options), resolveLocation({ ...options, user: true })].find(({ guardDir }) =>
    ['guard.cjs', 'run.sh', 'manifest.json'].some((name) => existsSync(join(guardDir, name))),
  );
