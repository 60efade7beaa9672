// Finds tests that are embedded in source files, as in Rust, Zig and Vitest.

/** Each pattern includes the opening brace, so that prose and the shell's `test "$x"` do not match. */
const TEST_START_PATTERNS = [
  /#\[(?:\w+::)?test\][\s+]*(?:async )?fn [^{\n]*\{/,
  /\bmod tests? *\{/,
  /\bif \(import\.meta\.vitest\) *\{/,
  /^\+?test "[^"\n]*" *\{/,
];
const TEST_START_PATTERN = new RegExp(TEST_START_PATTERNS.map(({ source }) => source).join('|'), 'gm');

/**
 * Returns the index of the brace that closes the first block after `startIndex`, or the length of `text` if it is
 * unclosed.
 */
function findBlockEnd(text: string, startIndex: number): number {
  let depth = 0;
  for (let index = startIndex; index < text.length; index++) {
    if (text[index] === '{') depth++;
    if (text[index] !== '}') continue;
    depth--;
    if (depth <= 0) return index;
  }
  return text.length;
}

export function findInlineTests(text: string): { start: number; end: number }[] {
  const ranges = [];
  let end = 0;
  for (const { index: start } of text.matchAll(TEST_START_PATTERN)) {
    if (start < end) continue;
    end = findBlockEnd(text, start);
    ranges.push({ start, end });
  }
  return ranges;
}
