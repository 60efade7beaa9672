// Parses an MCP tool call: the words of the tool name, and the arguments.

import { createLimitError, LIMITS } from '../util/limits.ts';
import { isRecord } from '../util/text.ts';

const CAMEL_CASE_BOUNDARY_PATTERN = /([a-z])([A-Z])/g;
const SEPARATOR_PATTERN = /[-_.\s]+/;

/** Splits `name` into lowercase words: `deleteProject` and `delete-project` both give `delete` and `project`. */
export function splitIdentifier(name: string): string[] {
  return name.replace(CAMEL_CASE_BOUNDARY_PATTERN, '$1_$2').toLowerCase().split(SEPARATOR_PATTERN);
}

/** Returns the first string value that `input` has under one of `keys`. */
export function findStringField(input: unknown, ...keys: string[]): string | undefined {
  if (!isRecord(input)) return undefined;
  const values = keys.map((key) => input[key]);
  return values.find((value) => typeof value === 'string');
}

/** Wraps `value` in an array unless it already is one. */
export function ensureArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value];
}

export interface StringField {
  name: string;
  text: string;
}

/** Yields every string in `value`, recursively, with the name of its field. */
export function* iterateStringFields(value: unknown, name = '', depth = 0): Generator<StringField> {
  if (depth > LIMITS.nesting) {
    const cause = `its arguments nest more than ${LIMITS.nesting} levels deep`;
    throw createLimitError(cause);
  }
  if (typeof value === 'string') {
    yield { name, text: value };
  } else if (Array.isArray(value)) {
    for (const item of value) yield* iterateStringFields(item, name, depth + 1);
  } else if (isRecord(value)) {
    for (const [key, item] of Object.entries(value)) {
      yield* iterateStringFields(item, key, depth + 1);
    }
  }
}
