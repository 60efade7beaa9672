import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { OriginalContainers } from '../guard/index.ts';
import { decodeUtf8, isRecord, parseJsonObject } from '../guard/index.ts';
import { CODEX_GUARD_DIR, OPENCODE_PLUGIN_PATH } from './agents.ts';
import type { InstallLocation } from './location.ts';

/** What `init` added outside its own directory, so that `uninstall` can remove exactly that. */
export interface Additions {
  deny: string[];
  /** Hashes of the commands of other hooks to which `init` added `onFailure`. */
  hardened: string[];
  /** The original state of the containers in Claude Code's settings. The key `file` describes the file itself. */
  before: OriginalContainers;
  /** The hash of haltline.json as init wrote it. */
  config?: string;
  /** The equivalent of `before` for each other agent's hook file, by agent id. */
  agents?: Record<string, OriginalContainers>;
}

export interface Manifest {
  format: 1;
  version: string;
  /** The hash of each generated file, by file name. */
  files: Record<string, string>;
  /** The ids of the configured agents. A manifest without this key means Claude Code only. */
  agents: string[];
  /** The hash of each generated file in an agent's own directory, by repository-relative path. */
  agentFiles?: Record<string, string>;
  /** The hash of each file of Claude Code's mod, by path relative to the mod directory. */
  modFiles?: Record<string, string>;
  rules: string[];
  /** The databases and packs that were detected. */
  stack: string[];
  /** Deny rules that were already offered, so that a rerun does not add one that the user declined. */
  offered: string[];
  added: Additions;
}

/** Returns a hash that ignores CRLF line endings and, for JSON, formatting. */
export function hashContent(text: string): string {
  const json = parseJsonObject(text);
  return createHash('sha256')
    .update(json ? JSON.stringify(json) : text.replaceAll('\r\n', '\n'))
    .digest('hex')
    .slice(0, 16);
}

/** Returns the file's text even if its encoding is invalid, or undefined if `path` does not exist. */
export const readTextLeniently = (path: string): string | undefined =>
  existsSync(path) ? decodeUtf8(readFileSync(path)) : undefined;

export const readGeneratedFile = ({ guardDir }: InstallLocation, name: string): string | undefined =>
  readTextLeniently(join(guardDir, name));

const toStringArray = (value: unknown): string[] => (Array.isArray(value) ? value.map(String) : []);

/** Returns undefined if the manifest is missing or invalid. */
export function readManifest(location: InstallLocation): Manifest | undefined {
  const { version, files, agents, agentFiles, modFiles, rules, stack, offered, added } =
    parseJsonObject(readGeneratedFile(location, 'manifest.json')) ?? {};
  if (typeof version !== 'string' || !isRecord(files) || !isRecord(added) || !isRecord(added.before)) return undefined;
  // An upgrade joins these names to a directory and deletes the files, so they must not escape it.
  const isPlainFileName = (name: string) => /^\.?\w[\w.-]*$/.test(name);
  const isAgentFile = (name: string) =>
    name === OPENCODE_PLUGIN_PATH || (dirname(name) === CODEX_GUARD_DIR && isPlainFileName(basename(name)));
  const filterHashes = (hashes: unknown, isAllowedName: typeof isPlainFileName) =>
    Object.fromEntries(
      Object.entries(hashes ?? {}).flatMap(([name, hash]) => (isAllowedName(name) ? [[name, String(hash)]] : [])),
    );
  return {
    format: 1,
    version,
    files: filterHashes(files, isPlainFileName),
    agents: toStringArray(agents ?? ['claude']),
    agentFiles: filterHashes(agentFiles, isAgentFile),
    modFiles: filterHashes(modFiles, (name) => name.split('/').every(isPlainFileName)),
    rules: toStringArray(rules),
    stack: toStringArray(stack),
    offered: toStringArray(offered),
    added: {
      ...added,
      deny: toStringArray(added.deny),
      hardened: toStringArray(added.hardened),
      before: added.before as OriginalContainers,
    },
  };
}

export const isNewerVersion = (version: string, otherVersion: string): boolean =>
  version.localeCompare(otherVersion, 'en', { numeric: true }) > 0;
