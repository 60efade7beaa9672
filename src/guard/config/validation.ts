// Validates a config file against CONFIG_SCHEMA.

import { findClosestMatch } from '../util/closest-match.ts';
import { describeJsonError } from '../util/json-diagnostics.ts';
import { getOwnProperty, isRecord, parseJsonObject } from '../util/text.ts';
import { RULE_IDS } from './rule-ids.generated.ts';
import type { Config, JsonSchema, OwnRule } from './schema.ts';
import { CONFIG_SCHEMA, getPackId } from './schema.ts';

/** An error message, or undefined if the value is valid. */
type ValidationResult = string | undefined;

function formatSuggestion(invalidValue: unknown, validValues: readonly unknown[]): string {
  return `the nearest is ${JSON.stringify(findClosestMatch(String(invalidValue), validValues))}`;
}

function validateString(value: unknown, schema: JsonSchema, keyPath: string): ValidationResult {
  const { pattern = '', patternErrorMessage } = schema;
  if (typeof value !== 'string') return `${keyPath} must be a string`;
  if (new RegExp(pattern).test(value)) return undefined;
  if (value.trim() === '') return `${keyPath} is empty`;
  return `${keyPath} ${patternErrorMessage ?? `must match ${pattern}`}`;
}

function validateArray(value: unknown, schema: JsonSchema, keyPath: string): ValidationResult {
  if (!Array.isArray(value)) return `${keyPath} must be a list`;
  if (value.length < (schema.minItems ?? 0)) return `${keyPath} is empty`;
  for (const [index, item] of value.entries()) {
    const errorMessage = validateValue(item, schema.items ?? {}, `${keyPath}[${index}]`);
    if (errorMessage) return errorMessage;
  }
  return undefined;
}

function validateObject(value: unknown, schema: JsonSchema, keyPath: string): ValidationResult {
  const { properties = {}, additionalProperties, required = [] } = schema;
  const location = keyPath || 'the file';
  if (!isRecord(value)) return `${location} must be an object`;
  for (const [key, propertyValue] of Object.entries(value)) {
    const propertySchema = getOwnProperty(properties, key) ?? additionalProperties;
    if (!propertySchema) {
      const hint = formatSuggestion(key, Object.keys(properties));
      return `${location} has an unknown key "${key}"; ${hint}`;
    }
    const errorMessage = validateValue(propertyValue, propertySchema, keyPath ? `${keyPath}.${key}` : key);
    if (errorMessage) return errorMessage;
  }
  const missingKey = required.find((key) => !(key in value));
  return missingKey ? `${location} needs "${missingKey}"` : undefined;
}

/** Returns the first error in `value`. `keyPath` is its location in the config, such as `paths.protected[0]`. */
function validateValue(value: unknown, schema: JsonSchema, keyPath: string): ValidationResult {
  const { type, enum: allowedValues } = schema;
  if (allowedValues && !allowedValues.includes(value as string)) {
    const hint = `${formatSuggestion(value, allowedValues)} (it takes ${allowedValues.join(', ')})`;
    return `${keyPath} cannot be ${JSON.stringify(value)}; ${hint}`;
  }
  if (type === 'string') return validateString(value, schema, keyPath);
  if (type === 'array') return validateArray(value, schema, keyPath);
  if (type === 'object') return validateObject(value, schema, keyPath);
  if (type === 'boolean' && typeof value !== 'boolean') {
    return `${keyPath} must be true or false`;
  }
  if (type === 'number' && (typeof value !== 'number' || value <= 0)) {
    return `${keyPath} must be a number above 0`;
  }
  return undefined;
}

/** Returns every rule id and pack id that is a valid key of `rules`. */
export function listLevelKeys(teamRuleIds: readonly string[] = []): string[] {
  const ruleIds = [...RULE_IDS, ...teamRuleIds];
  return [...new Set([...ruleIds.map(getPackId), ...ruleIds])];
}

/**
 * Returns the first error in a config file's `text`. The local config may set levels for `teamRules`, which the team's
 * config defines.
 */
export function validateConfig(text: string, teamRules: readonly OwnRule[] = []): string | undefined {
  const value = parseJsonObject(text);
  if (!value) return describeJsonError(text);
  const errorMessage = validateValue(value, CONFIG_SCHEMA, '');
  if (errorMessage) return errorMessage;

  const { rules = {}, ownRules = [] } = value as Partial<Config>;
  const teamRuleIds = ownRules.map(({ id }) => id);
  const duplicateId = teamRuleIds.find((id, index) => teamRuleIds.indexOf(id) !== index);
  if (duplicateId) return `ownRules has the id "${duplicateId}" twice`;
  const configuredKeys = Object.keys(rules);
  if (configuredKeys.length === 0) return undefined;
  const validKeys = listLevelKeys([...teamRuleIds, ...teamRules.map(({ id }) => id)]);
  const unknownKey = configuredKeys.find((key) => !validKeys.includes(key));
  if (unknownKey === undefined) return undefined;
  return `no rule or pack is called "${unknownKey}"; ${formatSuggestion(unknownKey, validKeys)}`;
}
