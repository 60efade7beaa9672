// Locates the PostgreSQL server of Supabase's local stack, which no env file names.

import type { DatabaseAddress } from '../../model/database-address.ts';
import type { Invocation } from '../../model/invocation.ts';
import { containsPath, joinPath, listPathAndAncestors } from '../../util/paths.ts';

/** The host that the Supabase pack gives to a command without `--linked` or `--db-url`. */
export const LOCAL_SUPABASE_HOST = 'local-supabase';

const CONFIG_PATH = 'supabase/config.toml';
const DEFAULT_PORT = '54322';

/** Matches the value of `port` in the section `[db]`. */
const PORT_PATTERN = /^\[db\]\s*\n(?:(?!\[).*\r?\n)*?port\s*=\s*(\S+)/m;

/** The local stack's password is fixed. */
export const getSupabasePassword = ({ config }: DatabaseAddress): string | undefined =>
  config?.endsWith(`/${CONFIG_PATH}`) ? 'postgres' : undefined;

export function findSupabaseAddress({ cwd, workspace }: Invocation): DatabaseAddress | undefined {
  const config = listPathAndAncestors(cwd)
    .filter((directory) => containsPath(workspace.project, directory))
    .map((directory) => joinPath(directory, CONFIG_PATH))
    .find((path) => workspace.disk.getKind(path) === 'file');
  if (!config) return undefined;
  const port = PORT_PATTERN.exec(workspace.disk.readFile(config) ?? '')?.[1] ?? DEFAULT_PORT;
  if (!/^\d+$/.test(port)) return undefined;
  return { engine: 'postgres', host: '127.0.0.1', port, name: 'postgres', user: 'postgres', dir: cwd, config };
}
