import { CliError } from '../cli-error.ts';
import { stripBom } from '../files.ts';
import type { ClaudeSettings, JsonPath } from '../guard/index.ts';
import { findJsonNode, getLineNumber, parseJsonObject, validateClaudeSettings } from '../guard/index.ts';
import { convertToJson, describeJsoncError, parseJsoncObject } from './jsonc.ts';

/** Accepts comments and trailing commas, which Claude Code does not. Returns `{}` for any other syntax error. */
export const parseSettings = (text = ''): ClaudeSettings =>
  parseJsonObject(stripBom(text)) ?? parseJsoncObject(text) ?? {};

/** Formats `path` as in `hooks.PreToolUse[0]`. */
const formatJsonPath = (path: JsonPath): string =>
  path
    .map((segment) => (typeof segment === 'number' ? `[${segment}]` : `.${segment}`))
    .join('')
    .slice(1);

/** Returns why Claude Code would reject the settings `text`, with the line number. A missing or empty file is valid. */
export function findSettingsError(text: string | undefined): string | undefined {
  if (!text?.trim()) return undefined;
  const settings = parseJsonObject(stripBom(text));
  if (!settings) return describeJsoncError(stripBom(text));
  const [error] = validateClaudeSettings(settings);
  if (!error) return undefined;
  const lineNumber = getLineNumber(text, findJsonNode(text, error.path)?.memberStart ?? 0);
  return `line ${lineNumber}: ${formatJsonPath(error.path)} ${error.cause}`;
}

export const createInvalidSettingsError = (file: string, settingsError: string): CliError =>
  new CliError(
    `${file}, ${settingsError}.\nClaude Code ignores such a file whole, so a guard in it would never run. Correct it and run this again. Nothing was written.`,
  );

/** Returns `text` without comments and trailing commas, or undefined if it would still be invalid. */
export function repairSettings(text: string): string | undefined {
  const json = convertToJson(text);
  return findSettingsError(json) ? undefined : json;
}
