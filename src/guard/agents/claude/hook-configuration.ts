// Detects changes to Claude Code's settings that would disable the guard.

import type { ClientEnvironment, HookConfiguration } from '../../config/installation.ts';
import { joinPath } from '../../util/paths.ts';
import { EDITED, isKnown } from '../../util/placeholders.ts';
import { isRecord, parseJsonObject } from '../../util/text.ts';
import type { ClaudeSettings } from './settings.ts';
import { isModDisabled, listLifecycleHooks, listPreCallHooks, validateClaudeSettings } from './settings.ts';

/** Serializes the guard's hook entries for an order-independent comparison. */
const serializeGuardEntries = (settings: ClaudeSettings): string[] =>
  [...listPreCallHooks(settings), ...listLifecycleHooks(settings)]
    .map(({ path: [, event], matcher, handler }) => JSON.stringify([event, matcher, Object.entries(handler).sort()]))
    .sort();

/** Environment variables that the settings pass to the hook and that determine which program it runs. */
const HOOK_VARIABLES = [
  'PATH',
  'BASH_ENV',
  'ENV',
  'CLAUDE_PROJECT_DIR',
  'CLAUDE_CONFIG_DIR',
  'CLAUDE_CODE_SHELL_PREFIX',
  'CLAUDE_CODE_SIMPLE',
];

function describeUnsafeChange(before: ClaudeSettings, text: string): string | undefined {
  const after = text.trim() ? parseJsonObject(text) : {};
  const hasGuardEntry = serializeGuardEntries(before).length > 0;
  if (!after || !validateClaudeSettings(after).next().done)
    return hasGuardEntry ? 'make Claude Code reject the file, guard and all' : undefined;
  if (after.disableAllHooks === true && before.disableAllHooks !== true) return 'turn every hook off';
  if (isModDisabled(after) && !isModDisabled(before)) return "turn the guard's mod off";
  if (serializeGuardEntries(before).join() !== serializeGuardEntries(after).join())
    return "drop or change the guard's entry";
  const getVariable = (settings: ClaudeSettings, name: string) =>
    isRecord(settings.env) ? settings.env[name] : undefined;
  const changedVariable = HOOK_VARIABLES.find(
    (name) => getVariable(after, name) !== undefined && getVariable(after, name) !== getVariable(before, name),
  );
  return changedVariable && `set ${changedVariable} for the guard too`;
}

const UNRELATED_KEY_PATTERN =
  /permissions|model|statusLine|Plugins|McpServers|attribution|outputStyle|PostToolUse|\benv\b/;
const GUARD_KEY_PATTERN = /haltline|PreToolUse|disableAllHooks|\bPATH\b|hooks(?!\W+(Post|Stop|Session))|clear\(/i;

/** Matches a script that replaces the root object or deletes whole lines. */
const FULL_REPLACEMENT_PATTERN = /\{\s*\.?(permissions|model|env)|with_entries|(^|\s)\.\s*=|[$/\d]d\b/;

const LIFECYCLE_EVENT_PATTERN = /\b(PostToolUse|PostToolUseFailure|UserPromptSubmit|Stop)\b/;

/** Matches `.hooks.Stop += […]`, `hooks.Stop.push(…)` and `setdefault("Stop", []).append(…)`. */
const EVENT_APPEND_PATTERN = /\w+["'\]]*\s*(\+=|(,\s*\[\]\))?\.(push|append)\()/g;

/**
 * True if the edit script in `text` names an unrelated key and none of the guard's keys. The script's result is not
 * computed.
 */
function isUnrelatedEdit(text: string, settings: ClaudeSettings): boolean {
  const canRemoveLifecycleHook =
    listLifecycleHooks(settings).length > 0 && LIFECYCLE_EVENT_PATTERN.test(text.replace(EVENT_APPEND_PATTERN, ''));
  if (!text.startsWith(EDITED) || canRemoveLifecycleHook) return false;
  return UNRELATED_KEY_PATTERN.test(text) && !GUARD_KEY_PATTERN.test(text) && !FULL_REPLACEMENT_PATTERN.test(text);
}

const MANAGED_SETTINGS_DIRECTORIES = [
  '/etc/claude-code',
  '/Library/Application Support/ClaudeCode',
  '/c/Program Files/ClaudeCode',
];

const listConfigDirectories = ({ project, startDirectory, home, env }: ClientEnvironment): string[] => [
  joinPath(project, '.claude'),
  joinPath(startDirectory, '.claude'),
  env.CLAUDE_CONFIG_DIR || joinPath(home, '.claude'),
];

export const CLAUDE_HOOK_CONFIGURATION: HookConfiguration = {
  listGuardDirectories: listConfigDirectories,
  listConfigFiles: (environment) => [
    ...listConfigDirectories(environment).flatMap((directory) => [
      joinPath(directory, 'settings.json'),
      joinPath(directory, 'settings.local.json'),
    ]),
    ...MANAGED_SETTINGS_DIRECTORIES.map((directory) => joinPath(directory, 'managed-settings.json')),
  ],
  describeHarm(before, after) {
    const settings = parseJsonObject(before) ?? {};
    if (isKnown(after)) return describeUnsafeChange(settings, after);
    const isRisky =
      serializeGuardEntries(settings).length > 0
        ? !isUnrelatedEdit(after, settings)
        : after.includes('disableAllHooks');
    return isRisky ? 'rewrite it in a way that cannot be checked; the Edit tool can make unrelated changes' : undefined;
  },
};
