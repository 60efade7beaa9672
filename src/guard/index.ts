// The guard's public API for the installer, `verify` and the CLI.
import * as mask from './engine/masking.ts';
import type { Parts } from './engine/parts.ts';
import * as state from './engine/state-part.ts';
import * as store from './engine/store-part.ts';
import * as bash from './interpreters/bash/interpreter.ts';
import type { Pack } from './model/pack.ts';
import { EVERYDAY } from './packs/everyday.generated.ts';
import * as packs from './packs/index.ts';
import * as tools from './packs/tools.ts';

export { buildToolMatcher, createClaudeHookFile, GUARDED_TOOLS } from './agents/claude/entry.ts';
export { claudeAdapter } from './agents/claude/index.ts';
export type { ClaudeHook, ClaudeSettings } from './agents/claude/settings.ts';
export {
  isGuardHook,
  isModDisabled,
  listHooks,
  listLifecycleHooks,
  listPreCallHooks,
  validateClaudeSettings,
} from './agents/claude/settings.ts';
export type { HookEntry, HookFile } from './agents/entries.ts';
export { createLifecycleEntries, listHookEntries, suppressFailures } from './agents/entries.ts';
export { blankJsonComments } from './agents/hook-configuration.ts';
export { AGENT_ADAPTERS } from './agents/index.ts';
export { addHookEntries, hasHookEntry, removeHookEntries, restoreBlankFile } from './agents/merge.ts';
export type { AgentAdapter } from './agents/protocol.ts';
export type { CommandContext, CommandDefinition, CommandOptions } from './commands/definitions.ts';
export { COMMAND_DEFINITIONS, formatOptionSyntax } from './commands/definitions.ts';
export type { ExplainOptions } from './commands/explain.ts';
export { createShellAction, printExplanation } from './commands/explain.ts';
export {
  findStalePinFiles,
  planPinFiles,
  removePinDirectory,
  removePinEntries,
  writePinFiles,
} from './commands/pin.ts';
export { applyStyle, runWithExitStatus } from './commands/terminal.ts';
export { listUndoChoices } from './commands/undo.ts';
export { getLocalConfigPath, getRuleLevel, loadConfig } from './config/config.ts';
export {
  GUARD_DIR,
  getHomeDirectory,
  getStateDirectory,
  getUserClaudeDirectory,
  isGuardEntry,
  isGuardLaunchCommand,
  isLifecycleHookCommand,
  MOD_DIR,
  PIN_DIR,
} from './config/installation.ts';
export type { Profile } from './config/profile.ts';
export { EMPTY_PROFILE } from './config/profile.ts';
export { RULE_IDS } from './config/rule-ids.generated.ts';
export type { Config, Level } from './config/schema.ts';
export { CONFIG_SCHEMA, getPackId, LEVEL_SCHEMA, LEVELS } from './config/schema.ts';
export { listLevelKeys } from './config/validation.ts';
export { redactCredentials } from './credentials/redact.ts';
export { evaluateCall } from './engine/evaluate.ts';
export type { Explanation } from './engine/explain.ts';
export { describeSkippedPaths } from './engine/messages.ts';
export type { WorkingDatabase } from './impact/database-address.ts';
export { describeWorkingDatabases } from './impact/database-address.ts';
export { getLauncherCommand, getPinDirectory, getPinSettingsPath, isPinned } from './impact/pin.ts';
export type { Action, Call } from './model/call.ts';
export type { Effect } from './model/effect.ts';
export type { Pack, Rule, RuleExample } from './model/pack.ts';
export { parseExample } from './model/pack.ts';
export { findSqlLosses } from './parsers/sql/sql.ts';
export { listCoreRules } from './rules/index.ts';
export type { DumpFailure } from './store/databases/format.ts';
export { simulateCheckpoint, simulateDump } from './store/dry-run.ts';
export { findAllCheckpoints, findProjectCheckpoints } from './store/gc/clear.ts';
export { removeFile, removeTree } from './store/remove.ts';
export { removeTemporaryFiles, replaceFile, resolveSymlinkTarget } from './store/replace.ts';
export { describeJsonError, getLineNumber } from './util/json-diagnostics.ts';
export type { JsonNode, JsonPath, OriginalContainers } from './util/json-edit.ts';
export {
  addJsonItem,
  appendJsonValue,
  findJsonNode,
  getJsonValue,
  pruneJsonContainers,
  removeJsonValue,
  replaceJsonValue,
} from './util/json-edit.ts';
export { LIMITS } from './util/limits.ts';
export { hasIrreplaceableName } from './util/path-classification.ts';
export { toNativePath } from './util/paths.ts';
export { ignoreSystemErrors } from './util/system.ts';
export {
  decodeUtf8,
  escapeControlCharacters,
  expandTableKeys,
  formatCount,
  formatList,
  getOwnProperty,
  isRecord,
  joinLines,
  parseJsonObject,
  quoteShellWord,
  splitLines,
  splitWords,
  truncateText,
} from './util/text.ts';
export { globToRegexSource, matchesGlob, matchesIgnorePattern } from './util/wildcard.ts';
export { Workspace } from './workspace/workspace.ts';

/** An eagerly loaded implementation of `Parts`. */
export const PARTS: Parts = {
  bash: () => bash,
  mask: () => mask,
  packs: () => packs,
  state: () => state,
  store: () => store,
  tools: () => tools,
};

export const TOOL_PACKS: Pack[] = [...EVERYDAY, ...tools.TOOLS].sort((a, b) => (a.id < b.id ? -1 : 1));
