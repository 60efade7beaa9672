// Adds the guard's entries to the text of a client's JSON hook file, and removes them. Used by `init` and `pin`.

import { isDeepStrictEqual } from 'node:util';
import { isGuardLaunchCommand, isLifecycleHookCommand } from '../config/installation.ts';
import type { JsonPath, OriginalContainers } from '../util/json-edit.ts';
import {
  addJsonItem,
  appendJsonValue,
  countJsonChildren,
  findJsonNode,
  getJsonValue,
  pruneJsonContainers,
  removeJsonValue,
  replaceJsonValue,
} from '../util/json-edit.ts';
import { isRecord } from '../util/text.ts';
import type { HookEntry, HookFile, HookHandler } from './entries.ts';
import { listHookEntries } from './entries.ts';

const getEventPath = ({ event }: HookEntry): string[] => ['hooks', event];

/**
 * Returns the JSON paths of the guard's handlers for the event of `entry`. A user's own lifecycle hook that calls
 * run.sh is not matched.
 */
function findHandlerPaths(text: string, entry: HookEntry, file: HookFile): JsonPath[] {
  const isGuardHandler = entry === file.preCallEntry ? isGuardLaunchCommand : isLifecycleHookCommand;
  const items = getJsonValue(text, getEventPath(entry));
  if (!Array.isArray(items)) return [];
  return items.flatMap((item, itemIndex): JsonPath[] => {
    const path = [...getEventPath(entry), itemIndex];
    const isGroup = isRecord(item) && Array.isArray(item.hooks);
    if (!isGroup) return isGuardHandler(JSON.stringify(item)) ? [path] : [];
    const handlers = item.hooks as unknown[];
    return handlers.flatMap((handler, handlerIndex) =>
      isGuardHandler(JSON.stringify(handler)) ? [[...path, 'hooks', handlerIndex]] : [],
    );
  });
}

/** Returns the path of the event array's item that is, or contains, the handler at `handlerPath`. */
const getItemPath = (handlerPath: JsonPath): JsonPath => handlerPath.slice(0, 3);

const isInGroup = (handlerPath: JsonPath): boolean => handlerPath.length > getItemPath(handlerPath).length;

const hasSiblingHandlers = (text: string, handlerPath: JsonPath): boolean =>
  isInGroup(handlerPath) && countJsonChildren(text, handlerPath.slice(0, -1)) !== 1;

const removeHandler = (text: string, handlerPath: JsonPath): string =>
  removeJsonValue(text, hasSiblingHandlers(text, handlerPath) ? handlerPath : getItemPath(handlerPath));

/** True if the handler's group has exactly the keys that the entry requires, or if neither has a group. */
function isInExpectedGroup(text: string, handlerPath: JsonPath, { group }: HookEntry): boolean {
  if (!isInGroup(handlerPath)) return group === undefined;
  const { hooks: _, ...groupKeys } = getJsonValue(text, getItemPath(handlerPath)) as HookHandler;
  return isDeepStrictEqual(groupKeys, group);
}

function getExpectedHandler(text: string, path: JsonPath | undefined, entry: HookEntry, file: HookFile): HookHandler {
  const installedHandler = path && getJsonValue(text, path);
  return isRecord(installedHandler)
    ? { ...entry.handler, ...file.getUserOverrides?.(installedHandler) }
    : entry.handler;
}

export function hasHookEntry(text: string, entry: HookEntry, file: HookFile): boolean {
  if (file.requiresVersion && getJsonValue(text, ['version']) !== 1) return false;
  return findHandlerPaths(text, entry, file).some(
    (path) =>
      isInExpectedGroup(text, path, entry) &&
      isDeepStrictEqual(getJsonValue(text, path), getExpectedHandler(text, path, entry, file)),
  );
}

/**
 * Appends `entry` or updates it in place. Existing entries keep their index, because Codex trusts each hook by index.
 */
function addHookEntry(
  originalText: string,
  entry: HookEntry,
  file: HookFile,
  originalContainers: OriginalContainers,
): string {
  const eventItems = getJsonValue(originalText, getEventPath(entry));
  // Claude Code still loads a file in which a lifecycle event is not an array. The guard works without that entry, and
  // `verify` reports it.
  if (eventItems !== undefined && !Array.isArray(eventItems)) return originalText;
  const [path, ...duplicatePaths] = findHandlerPaths(originalText, entry, file);
  const text = duplicatePaths.reduceRight(removeHandler, originalText);
  if (hasHookEntry(text, entry, file)) return text;
  const handler = getExpectedHandler(text, path, entry, file);
  const item = entry.group ? { ...entry.group, hooks: [handler] } : handler;
  if (!path) return addJsonItem(text, getEventPath(entry), item, originalContainers);
  if (isInExpectedGroup(text, path, entry)) return replaceJsonValue(text, path, handler);
  if (!hasSiblingHandlers(text, path)) return replaceJsonValue(text, getItemPath(path), item);
  return addJsonItem(removeJsonValue(text, path), getEventPath(entry), item, originalContainers);
}

function addVersionKey(text: string, originalContainers: OriginalContainers): string {
  if (findJsonNode(text, ['version'])) return text;
  const root = findJsonNode(text, []);
  if (!root?.children?.length) originalContainers['/'] = text.slice(root?.start, root?.end);
  originalContainers['/version'] = null;
  return appendJsonValue(text, [], 'version', 1);
}

/**
 * Adds the entries of `file` to `originalText`, which must be undefined, blank or a JSON object. `removeHookEntries`
 * needs the returned `before` to revert the edit.
 */
export function addHookEntries(
  originalText: string | undefined,
  file: HookFile,
  previousContainers: OriginalContainers = {},
): { text: string; before: OriginalContainers } {
  const isBlank = !originalText?.trim();
  const originalContainers: OriginalContainers = isBlank ? { file: originalText ?? null } : { ...previousContainers };
  let text = isBlank ? `${originalText ?? ''}{}\n` : (originalText ?? '');
  if (file.requiresVersion) text = addVersionKey(text, originalContainers);
  for (const entry of listHookEntries(file)) text = addHookEntry(text, entry, file, originalContainers);
  return { text, before: originalContainers };
}

/**
 * If `text` is an empty object and the file was originally blank or missing, returns that blank text or undefined.
 * Otherwise returns `text`.
 */
export function restoreBlankFile(text: string, originalContainers: OriginalContainers | undefined): string | undefined {
  const isOriginallyBlank = originalContainers?.file !== undefined;
  return isOriginallyBlank && countJsonChildren(text, []) === 0 ? (originalContainers.file ?? undefined) : text;
}

/** Removes what `addHookEntries` added. If `originalContainers` is undefined, containers that become empty are removed too. */
export function removeHookEntries(
  currentText: string,
  file: HookFile,
  originalContainers: OriginalContainers | undefined,
): string {
  let text = currentText;
  for (const entry of listHookEntries(file).reverse()) {
    const paths = findHandlerPaths(text, entry, file);
    if (paths.length > 0)
      text = pruneJsonContainers(paths.reduceRight(removeHandler, text), getEventPath(entry), originalContainers);
  }
  const hasAddedVersion =
    text !== currentText && originalContainers?.['/version'] === null && findJsonNode(text, ['version']);
  // Hooks that the user added after the installation also need the `version` key.
  const hasNewHooks = originalContainers?.['/hooks'] !== undefined && countJsonChildren(text, ['hooks']);
  return hasAddedVersion && !hasNewHooks
    ? pruneJsonContainers(removeJsonValue(text, ['version']), [], originalContainers)
    : text;
}
