// A minimal YAML parser for Taskfiles. Each function takes the text of a block and returns the unparsed text of its
// children.

/** Matches the indentation of the first non-blank line. */
const INDENT_PATTERN = /^ *(?=\S)/m;
/** Matches `key: value`. The key may be quoted, and the value may span lines. */
const ENTRY_PATTERN = /^["']?(\S+?)["']?:(\s.*|)$/s;
/** Matches the `|` or `>-` indicator of a block scalar. */
const BLOCK_SCALAR_PATTERN = /^[|>]-?\n/;
const QUOTED_SCALAR_PATTERN = /^(["'])(.*)\1$/s;
/** Matches a flow sequence such as `[a, b]`. */
const FLOW_SEQUENCE_PATTERN = /^\s*\[(.*)\]\s*$/;
const SEQUENCE_ITEM_PATTERN = /^\s*- /;
const COMMENT_LINE_PATTERN = /^\s*#.*/gm;

/** Returns the root block of a YAML file: `text` without comment lines and carriage returns. */
export function getYamlRootBlock(text: string): string {
  return text.replaceAll('\r', '').replace(COMMENT_LINE_PATTERN, '');
}

/** Splits `block` before each line at its outermost indentation level. */
function splitTopLevelEntries(block: string): string[] {
  const indent = INDENT_PATTERN.exec(block)?.[0] ?? '';
  return block.split(new RegExp(`^${indent}(?=\\S)`, 'm'));
}

export function parseYamlScalar(block = ''): string {
  const text = block.trim();
  if (BLOCK_SCALAR_PATTERN.test(text)) return text.replace(BLOCK_SCALAR_PATTERN, '');
  return text.replace(QUOTED_SCALAR_PATTERN, '$2');
}

export function parseYamlMapping(block = ''): Record<string, string> {
  const entries = new Map<string, string>();
  for (const part of splitTopLevelEntries(block)) {
    const [, key, value = ''] = ENTRY_PATTERN.exec(part) ?? [];
    if (key) entries.set(key, value);
  }
  return Object.fromEntries(entries);
}

function splitSequenceItems(block: string): string[] {
  const flowContent = FLOW_SEQUENCE_PATTERN.exec(block)?.[1];
  if (flowContent !== undefined) return flowContent.split(',');
  return SEQUENCE_ITEM_PATTERN.test(block) ? splitTopLevelEntries(block) : [block];
}

/** Returns the items of a sequence. A scalar is treated as a sequence of one item. */
export function parseYamlSequence(block = ''): string[] {
  const items = splitSequenceItems(block).map((item) => item.replace(SEQUENCE_ITEM_PATTERN, ''));
  return items.filter((item) => item.trim() !== '');
}
