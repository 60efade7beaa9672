// Edits valid JSON text, which may have comments. Every byte outside the edit is preserved.
// The guard's `pin` command shares this code with the installer, so it cannot import a package.

export type JsonPath = readonly (string | number)[];

export interface JsonNode {
  /** The offset of the key for an object member, and otherwise equal to `start`. */
  memberStart: number;
  start: number;
  end: number;
  key?: string;
  children?: JsonNode[];
}

/** A string, a comment of either kind, a punctuation mark, or a bare value such as a number. */
const TOKEN_PATTERN = /"[^"\\]*(?:\\.[^"\\]*)*"|\/\/.*|\/\*[\s\S]*?\*\/|[{}[\],:]|[^\s{}[\],:"/]+/g;

interface Token {
  text: string;
  start: number;
  end: number;
}

/** Returns the tokens of `text`, without comments. */
const tokenizeJson = (text: string): Token[] =>
  [...text.matchAll(TOKEN_PATTERN)]
    .map((match) => ({ text: match[0], start: match.index, end: match.index + match[0].length }))
    .filter((token) => !token.text.startsWith('/'));

const isClosingBracket = ({ text }: Token): boolean => text === ']' || text === '}';

function parseJsonTree(text: string): JsonNode {
  const tokens = tokenizeJson(text).filter((token) => token.text !== ',' && token.text !== ':');
  let index = 0;
  const readToken = (): Token => tokens[index++] as Token;
  const parseMember = (): JsonNode => {
    const key = readToken();
    return { ...parseValue(), memberStart: key.start, key: JSON.parse(key.text) };
  };
  const parseValue = (): JsonNode => {
    const { text: firstToken, start, end } = readToken();
    if (firstToken !== '{' && firstToken !== '[') return { memberStart: start, start, end };
    const children: JsonNode[] = [];
    while (!isClosingBracket(tokens[index] as Token)) children.push(firstToken === '{' ? parseMember() : parseValue());
    return { memberStart: start, start, end: readToken().end, children };
  };
  return parseValue();
}

/** If a key is duplicated, the last occurrence is used. */
export const findJsonNode = (text: string, path: JsonPath): JsonNode | undefined =>
  path.reduce<JsonNode | undefined>(
    (node, segment) =>
      typeof segment === 'number' ? node?.children?.[segment] : node?.children?.findLast(({ key }) => key === segment),
    parseJsonTree(text),
  );

export const countJsonChildren = (text: string, path: JsonPath): number | undefined =>
  findJsonNode(text, path)?.children?.length;

export function getJsonValue(text: string, path: JsonPath): unknown {
  const node = findJsonNode(text, path);
  if (!node) return undefined;
  const tokens = tokenizeJson(text.slice(node.start, node.end));
  return JSON.parse(tokens.map((token) => token.text).join(''));
}

function requireJsonNode(text: string, path: JsonPath): JsonNode {
  const node = findJsonNode(text, path);
  if (!node) throw new Error(`no JSON value at path ${path.join('.')}`);
  return node;
}

const spliceText = (text: string, start: number, end: number, insertedText: string): string =>
  text.slice(0, start) + insertedText + text.slice(end);

const getIndentation = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset - 1) + 1))?.[0] ?? '';

function detectStyle(text: string): { eol: string; indentUnit: string } {
  return { eol: text.includes('\r\n') ? '\r\n' : '\n', indentUnit: /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ' };
}

function formatValue(text: string, value: unknown, indent: string): string {
  const { eol, indentUnit } = detectStyle(text);
  return JSON.stringify(value, null, indentUnit).replaceAll('\n', eol + indent);
}

/** Appends a member to the object at `path` or, if `key` is undefined, an item to the array. */
export function appendJsonValue(text: string, path: JsonPath, key: string | undefined, value: unknown): string {
  const container = requireJsonNode(text, path);
  const { eol, indentUnit } = detectStyle(text);
  const keyPrefix = key === undefined ? '' : `${JSON.stringify(key)}: `;
  const lastChild = container.children?.at(-1);
  if (lastChild) {
    const isSingleLine = !text.slice(container.start, container.children?.[0]?.memberStart).includes('\n');
    const indent = getIndentation(text, lastChild.memberStart);
    const insertedText = isSingleLine
      ? ` ${keyPrefix}${JSON.stringify(value)}`
      : eol + indent + keyPrefix + formatValue(text, value, indent);
    return spliceText(text, lastChild.end, lastChild.end, `,${insertedText}`);
  }
  const outerIndent = getIndentation(text, container.start);
  const closingWhitespace = text.slice(container.start, container.end).includes('\n') ? '' : eol + outerIndent;
  const insertedText = eol + outerIndent + indentUnit + keyPrefix + formatValue(text, value, outerIndent + indentUnit);
  return spliceText(text, container.start + 1, container.start + 1, insertedText + closingWhitespace);
}

function replaceJsonText(text: string, path: JsonPath, replacement: string): string {
  const { start, end } = requireJsonNode(text, path);
  return spliceText(text, start, end, replacement);
}

export const replaceJsonValue = (text: string, path: JsonPath, value: unknown): string =>
  replaceJsonText(text, path, formatValue(text, value, getIndentation(text, requireJsonNode(text, path).start)));

/**
 * Removes the member or item at `path` with its comma. For the last child, this is the exact inverse of
 * `appendJsonValue`.
 */
export function removeJsonValue(text: string, path: JsonPath): string {
  const container = requireJsonNode(text, path.slice(0, -1));
  const { memberStart, start, end } = requireJsonNode(text, path);
  const siblings = container.children ?? [];
  const index = siblings.findIndex((sibling) => sibling.start === start);
  const [previousSibling, nextSibling] = [siblings[index - 1], siblings[index + 1]];
  if (previousSibling) return spliceText(text, previousSibling.end, end, '');
  return nextSibling
    ? spliceText(text, memberStart, nextSibling.memberStart, '')
    : spliceText(text, container.start + 1, container.end - 1, '');
}

/** Keyed by path, such as `/hooks/Stop`: the original text of each empty container, or null if it did not exist. */
export type OriginalContainers = Record<string, string | null>;

/**
 * Appends `item` to the array at `path`, creating missing containers. Records their prior state in `originals` for
 * `pruneJsonContainers`.
 */
export function addJsonItem(initialText: string, path: string[], item: unknown, originals: OriginalContainers): string {
  let text = initialText;
  for (let depth = 0; depth <= path.length; depth++) {
    const currentPath = path.slice(0, depth);
    const node = findJsonNode(text, currentPath);
    const pointer = `/${currentPath.join('/')}`;
    if (!node)
      text = appendJsonValue(text, currentPath.slice(0, -1), currentPath.at(-1), depth < path.length ? {} : []);
    if (!node?.children?.length && !(pointer in originals))
      originals[pointer] = node ? text.slice(node.start, node.end) : null;
  }
  return appendJsonValue(text, path, undefined, item);
}

/** Restores each container along `path` that is now empty to its state in `originals`. */
export function pruneJsonContainers(
  initialText: string,
  path: string[],
  originals: OriginalContainers | undefined,
): string {
  let text = initialText;
  for (let depth = path.length; depth >= 0; depth--) {
    const currentPath = path.slice(0, depth);
    const originalText = originals ? originals[`/${currentPath.join('/')}`] : null;
    if (countJsonChildren(text, currentPath) !== 0 || originalText === undefined) continue;
    if (originalText !== null) text = replaceJsonText(text, currentPath, originalText);
    else if (depth > 0) text = removeJsonValue(text, currentPath);
  }
  return text;
}
