import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ignoreErrors, ignoreSystemErrors, isSyntaxError } from '../../src/guard/util/system.ts';
import { decodePercentEscapes, parseJsonObject } from '../../src/guard/util/text.ts';
import { matchesGlob } from '../../src/guard/util/wildcard.ts';

const throwValue = (thrownValue) => () => {
  throw thrownValue;
};
const createError = (fields) => Object.assign(new Error('injected'), fields);

test('ignoreSystemErrors returns the result of an operation that succeeds', () => {
  expect(ignoreSystemErrors(() => 0)).toBe(0);
});

test.each([
  ['a missing file', () => readFileSync(`${import.meta.dirname}/missing`)],
  ['a directory read as a file', () => readFileSync(import.meta.dirname)],
  ['an errno code without a syscall', throwValue(createError({ code: 'EBUSY' }))],
  ['a syscall without an errno code', throwValue(createError({ code: 'UNKNOWN', syscall: 'lstat' }))],
])('ignoreSystemErrors returns undefined for %s', (_, operation) => {
  expect(ignoreSystemErrors(operation)).toBeUndefined();
});

test.each([
  ['a TypeError', () => undefined.length],
  ['a SyntaxError', () => JSON.parse('{')],
  ["one of Node's argument errors", () => readFileSync(undefined)],
  ['an error with a numeric code', throwValue(createError({ code: 2 }))],
  ['a thrown string', throwValue('ENOENT')],
])('ignoreSystemErrors rethrows %s', (_, operation) => {
  expect(() => ignoreSystemErrors(operation)).toThrow();
});

test('ignoreErrors catches only the errors that its predicate accepts', () => {
  expect(ignoreErrors(isSyntaxError, () => JSON.parse('{'))).toBeUndefined();
  expect(() => ignoreErrors(isSyntaxError, () => undefined.length)).toThrow(TypeError);
});

test('malformed JSON, percent-escapes and globs do not throw', () => {
  expect([undefined, '', '{', '[]', 'null'].map(parseJsonObject).filter(Boolean)).toEqual([]);
  expect(['a%20b', '100%', '%E0%A4%A'].map(decodePercentEscapes)).toEqual(['a b', '100%', '%E0%A4%A']);
  expect(matchesGlob('[a\\]', '[a\\]')).toBe(true);
});
