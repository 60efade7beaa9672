// Validates the JSON hook files of agents other than Claude Code.
import { stripBom } from '../files.ts';
import type { HookFile, JsonPath } from '../guard/index.ts';
import {
  blankJsonComments,
  findJsonNode,
  getJsonValue,
  getLineNumber,
  isRecord,
  listHookEntries,
  parseJsonObject,
} from '../guard/index.ts';
import { describeJsoncError } from './jsonc.ts';

/** Returns why the client would reject `text`, with the line number. A missing or empty file is valid. */
export function findHookFileError(text: string | undefined, hookFile: HookFile): string | undefined {
  if (!text?.trim()) return undefined;
  const json = stripBom(hookFile.allowsComments ? blankJsonComments(text) : text);
  const document = parseJsonObject(json);
  if (!document) return describeJsoncError(json);
  const formatError = (path: JsonPath, reason: string) =>
    `line ${getLineNumber(text, findJsonNode(text, path)?.memberStart ?? 0)}: ${path.join('.')} ${reason}`;
  const unknownKey = hookFile.allowedKeys && Object.keys(document).find((key) => !hookFile.allowedKeys?.includes(key));
  if (unknownKey) return formatError([unknownKey], 'is not a key of this file');
  if (hookFile.requiresVersion && (document.version ?? 1) !== 1) return formatError(['version'], 'must be 1');
  if (document.hooks !== undefined && !isRecord(document.hooks)) return formatError(['hooks'], 'must be an object');
  for (const { event } of listHookEntries(hookFile)) {
    const entries = getJsonValue(text, ['hooks', event]);
    const isValid = entries === undefined || (Array.isArray(entries) && entries.every(isRecord));
    if (!isValid) return formatError(['hooks', event], 'must be a list of objects');
  }
  return undefined;
}
