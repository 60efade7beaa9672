// Adds and removes haltline's part of Claude Code's settings: hook entries, deny rules and `onFailure`.
import type { ClaudeSettings } from '../guard/index.ts';
import {
  addHookEntries,
  addJsonItem,
  appendJsonValue,
  createClaudeHookFile,
  isGuardEntry,
  isRecord,
  listHooks,
  pruneJsonContainers,
  removeHookEntries,
  removeJsonValue,
  restoreBlankFile,
} from '../guard/index.ts';
import type { InstallLocation } from './location.ts';
import type { Additions } from './manifest.ts';
import { hashContent } from './manifest.ts';
import { parseSettings } from './settings-file.ts';

const DENY_PATH = ['permissions', 'deny'];

export function getDenyRules({ permissions }: ClaudeSettings): unknown[] {
  return isRecord(permissions) && Array.isArray(permissions.deny) ? permissions.deny : [];
}

export interface SettingsChanges {
  deny: string[];
  /** The commands of other hooks that get `"onFailure": "block"`. */
  harden: string[];
}

export function mergeSettings(
  originalText: string | undefined,
  scope: InstallLocation['scope'],
  changes: SettingsChanges,
  previousAdditions: Additions,
): { text: string; additions: Additions } {
  const entries = addHookEntries(originalText, createClaudeHookFile(scope), previousAdditions.before);
  const additions = { ...structuredClone(previousAdditions), before: entries.before };
  let { text } = entries;
  for (const rule of changes.deny) {
    if (getDenyRules(parseSettings(text)).includes(rule)) continue;
    text = addJsonItem(text, DENY_PATH, rule, additions.before);
    additions.deny = [...new Set([...additions.deny, rule])];
  }
  for (const { handler, path } of listHooks(parseSettings(text))) {
    if (!changes.harden.includes(String(handler.command)) || handler.onFailure !== undefined) continue;
    text = appendJsonValue(text, path, 'onFailure', 'block');
    additions.hardened.push(hashContent(String(handler.command)));
  }
  return { text, additions };
}

/**
 * Returns the text without what `mergeSettings` added, or undefined if that created the file. Without
 * `additions.before`, empty containers are removed.
 */
export function unmergeSettings(
  currentText: string,
  additions: Omit<Additions, 'before'> & Partial<Additions>,
): string | undefined {
  let text = currentText;
  for (const { handler, path } of listHooks(parseSettings(text))) {
    if (handler.onFailure === 'block' && additions.hardened.includes(hashContent(String(handler.command))))
      text = removeJsonValue(text, [...path, 'onFailure']);
  }
  const denyRules = getDenyRules(parseSettings(text));
  const addedIndexes = additions.deny.map((rule) => denyRules.indexOf(rule)).filter((index) => index >= 0);
  for (const index of addedIndexes.sort((a, b) => b - a)) text = removeJsonValue(text, [...DENY_PATH, index]);
  if (addedIndexes.length > 0) text = pruneJsonContainers(text, DENY_PATH, additions.before);
  // The project and user scopes have the same events.
  text = removeHookEntries(text, createClaudeHookFile('project'), additions.before);
  return text === currentText ? text : restoreBlankFile(text, additions.before);
}

/** True if `after` contains every value of `before`, apart from the guard's own entries. */
export function isContentPreserved(before: ClaudeSettings, after: ClaudeSettings): boolean {
  const isSubset = (subset: unknown, superset: unknown): boolean => {
    if (Array.isArray(subset)) {
      const userItems = subset.filter((item) => !isGuardEntry(JSON.stringify(item)));
      return (
        Array.isArray(superset) && userItems.every((item) => superset.some((candidate) => isSubset(item, candidate)))
      );
    }
    return isRecord(subset)
      ? isRecord(superset) && Object.keys(subset).every((key) => isSubset(subset[key], superset[key]))
      : subset === superset;
  };
  return isSubset(before, after);
}
