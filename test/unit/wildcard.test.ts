import { expect, test } from 'vitest';
import { matchesGlob } from '../../src/guard/util/wildcard.ts';

test.each([
  ['[a-c]', 'b', true],
  ['[!a-c]', 'b', false],
  ['[^a-c]', 'd', true],
  ['[c-a]', 'b', false],
  ['[\\a-\\z]', 'm', true],
  ['[\\j-9x]', 'x', true],
  ['[a\\-z]', '-', true],
  ['[a\\-z]', 'm', false],
  ['[]a]', ']', true],
  ['[a-]', '-', true],
  ['[[:digit:]x]', '7', true],
  ['a.b-c %', 'a.b-c %', true],
  ['a.b', 'axb', false],
])('the glob %s against %s is %s, as in bash', (pattern, text, expected) => {
  expect(matchesGlob(pattern, text)).toBe(expected);
});
