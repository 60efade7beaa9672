// Reads and validates Claude Code settings files. Shared by the guard, the installer and `verify`.

import { isGuardLaunchCommand, isLifecycleHookCommand } from '../../config/installation.ts';
import { getOwnProperty, isRecord } from '../../util/text.ts';

export type ClaudeSettings = Record<string, unknown>;

/** A hook handler with its matcher and its JSON path in the settings file. */
export interface ClaudeHook {
  matcher: unknown;
  handler: Record<string, unknown>;
  path: ['hooks', event: string, number, 'hooks', number];
}

const toArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

const getHookGroups = ({ hooks }: ClaudeSettings, event = 'PreToolUse'): unknown =>
  isRecord(hooks) ? hooks[event] : undefined;

export function listHooks(settings: ClaudeSettings, event = 'PreToolUse'): ClaudeHook[] {
  const hooks: ClaudeHook[] = [];
  for (const [groupIndex, group] of toArray(getHookGroups(settings, event)).entries()) {
    if (!isRecord(group)) continue;
    for (const [handlerIndex, handler] of toArray(group.hooks).entries()) {
      if (isRecord(handler))
        hooks.push({ matcher: group.matcher, handler, path: ['hooks', event, groupIndex, 'hooks', handlerIndex] });
    }
  }
  return hooks;
}

export const isGuardHook = ({ handler }: ClaudeHook): boolean =>
  [handler.command, ...toArray(handler.args)].some((word) => isGuardLaunchCommand(String(word)));

export const listPreCallHooks = (settings: ClaudeSettings): ClaudeHook[] => listHooks(settings).filter(isGuardHook);

/** Returns the guard's handlers for the call-end, prompt and turn-end events. */
export const listLifecycleHooks = (settings: ClaudeSettings): ClaudeHook[] =>
  Object.keys(isRecord(settings.hooks) ? settings.hooks : {})
    .flatMap((event) => listHooks(settings, event))
    .filter(({ handler }) => isLifecycleHookCommand(String(handler.command)));

/** True if the settings disable the mod, which the client lists under `enabledPlugins`. */
export const isModDisabled = ({ enabledPlugins }: ClaudeSettings): boolean =>
  isRecord(enabledPlugins) && enabledPlugins['haltline@skills-dir'] === false;

export interface SettingsError {
  path: (string | number)[];
  cause: string;
}

type Validator = [isValid: (value: unknown) => boolean, expected: string];

const STRING_VALIDATOR: Validator = [(value) => typeof value === 'string', 'a string'];
const BOOLEAN_VALIDATOR: Validator = [(value) => typeof value === 'boolean', 'true or false'];
const ARRAY_VALIDATOR: Validator = [Array.isArray, 'a list'];
const OBJECT_VALIDATOR: Validator = [isRecord, 'an object'];
const createEnumValidator = (...values: string[]): Validator => [
  (value) => values.includes(value as string),
  `one of ${values.join(', ')}`,
];

// A subset of the client's schema. `verify --live` validates the file with the client itself.
const ROOT_SCHEMA: Record<string, Validator> = {
  model: STRING_VALIDATOR,
  apiKeyHelper: STRING_VALIDATOR,
  outputStyle: STRING_VALIDATOR,
  cleanupPeriodDays: [(value) => Number.isInteger(value) && (value as number) >= 0, 'a whole number'],
  disableAllHooks: BOOLEAN_VALIDATOR,
  includeCoAuthoredBy: BOOLEAN_VALIDATOR,
  enableAllProjectMcpServers: BOOLEAN_VALIDATOR,
  env: OBJECT_VALIDATOR,
  hooks: OBJECT_VALIDATOR,
  permissions: OBJECT_VALIDATOR,
};
const PERMISSIONS_SCHEMA: Record<string, Validator> = {
  allow: ARRAY_VALIDATOR,
  ask: ARRAY_VALIDATOR,
  deny: ARRAY_VALIDATOR,
  additionalDirectories: ARRAY_VALIDATOR,
  defaultMode: createEnumValidator('default', 'manual', 'acceptEdits', 'plan', 'auto', 'dontAsk', 'bypassPermissions'),
};
const GROUP_SCHEMA: Record<string, Validator> = { matcher: STRING_VALIDATOR, hooks: ARRAY_VALIDATOR };
const REQUIRED_KEY_BY_HANDLER_TYPE: Record<string, string> = {
  command: 'command',
  prompt: 'prompt',
  agent: 'prompt',
  http: 'url',
  mcp_tool: 'tool',
};
const HANDLER_SCHEMA: Record<string, Validator> = {
  type: createEnumValidator(...Object.keys(REQUIRED_KEY_BY_HANDLER_TYPE)),
  command: STRING_VALIDATOR,
  args: ARRAY_VALIDATOR,
  async: BOOLEAN_VALIDATOR,
  timeout: [(value) => typeof value === 'number' && value > 0, 'a number above 0'],
  onFailure: createEnumValidator('block', 'continue'),
};

function* validateObject(
  value: unknown,
  schema: Record<string, Validator>,
  path: SettingsError['path'],
  requiredKeys: string[] = [],
): Generator<SettingsError> {
  if (!isRecord(value)) return yield { path, cause: 'must be an object' };
  for (const key of requiredKeys) if (value[key] === undefined) yield { path, cause: `has no "${key}"` };
  for (const [key, [isValid, expected]] of Object.entries(schema)) {
    if (value[key] !== undefined && !isValid(value[key])) yield { path: [...path, key], cause: `must be ${expected}` };
  }
}

/** Yields each invalid value that makes Claude Code ignore the whole settings file. */
export function* validateClaudeSettings(settings: ClaudeSettings): Generator<SettingsError> {
  yield* validateObject(settings, ROOT_SCHEMA, []);
  if (isRecord(settings.permissions)) yield* validateObject(settings.permissions, PERMISSIONS_SCHEMA, ['permissions']);
  if (isRecord(settings.hooks)) yield* validateObject(settings.hooks, { PreToolUse: ARRAY_VALIDATOR }, ['hooks']);
  for (const [groupIndex, group] of toArray(getHookGroups(settings)).entries()) {
    const path = ['hooks', 'PreToolUse', groupIndex];
    yield* validateObject(group, GROUP_SCHEMA, path, ['hooks']);
    for (const [handlerIndex, handler] of toArray(isRecord(group) && group.hooks).entries()) {
      const requiredKey = getOwnProperty(REQUIRED_KEY_BY_HANDLER_TYPE, String(isRecord(handler) && handler.type));
      yield* validateObject(
        handler,
        HANDLER_SCHEMA,
        [...path, 'hooks', handlerIndex],
        requiredKey ? ['type', requiredKey] : ['type'],
      );
    }
  }
}
