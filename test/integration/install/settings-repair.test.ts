import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describeJsonError } from '../../../src/guard/util/json-diagnostics.ts';
import { findSettingsError, parseSettings, repairSettings } from '../../../src/install/settings-file.ts';

describe('repairSettings', () => {
  test.each([
    ['a comment on its own line', '{\n  // note\n  "a": 1\n}\n', '{\n  "a": 1\n}\n'],
    ['a comment after a value', '{\n  "a": 1 // note\n}', '{\n  "a": 1\n}'],
    ['a multi-line comment', '{\n  /* one\n  two */\n  "a": 1\n}', '{\n  "a": 1\n}'],
    ['a trailing comma before a comment', '{\n  "a": [1,], // note\n}', '{\n  "a": [1]\n}'],
    ['CRLF, tabs and a BOM', '\uFEFF{\r\n\t/* a\r\n\tb */\r\n\t"a": 1, // c\r\n}\r\n', '\uFEFF{\r\n\t"a": 1\r\n}\r\n'],
    ['a BOM and a comma on the first line', '\uFEFF{"a": 1,}', '\uFEFF{"a": 1}'],
    ['CR line endings', '{\r"a": 1,\r}', '{\r"a": 1\r}'],
    ['an inline array', '{ "a": [ 1,2,  3 ], }', '{ "a": [ 1,2,  3 ] }'],
    ['big numbers', '{"a": 12345678901234567890, "b": -1.0e3,}', '{"a": 12345678901234567890, "b": -1.0e3}'],
    ['integer keys', '{"9": 0, "1": 0,}', '{"9": 0, "1": 0}'],
    ['duplicate keys', '{"a": 1, /* old */ "a": 2}', '{"a": 1, "a": 2}'],
    ['comment syntax in a string', '{"a": "http://x /* y */ ,}",}', '{"a": "http://x /* y */ ,}"}'],
    ['non-ASCII text', '{"a": "😀\\u00e9\u2028",\n"b": 1, // é\n}', '{"a": "😀\\u00e9\u2028",\n"b": 1\n}'],
  ])('removes only comments and trailing commas from a file with %s', (_, text, expected) => {
    expect(repairSettings(text)).toBe(expected);
  });

  test.each([
    ['a missing comma', '{"a": 1 /* note */ "b": 2}'],
    ['a missing value', '{"a": /* note */}'],
    ['an array hole', '{"a": [,]}'],
    ['a comment between two numbers', '{"a": 1/* note */2}'],
    ['an unterminated comment', '{"a": 1} /* note'],
    ['a single-quoted string', "{'a': 1,}"],
    ['a top-level array', '[1,]'],
    ['a value that Claude Code rejects', '{"cleanupPeriodDays": "soon",}'],
  ])('returns undefined for %s', (_, text) => {
    expect(repairSettings(text)).toBeUndefined();
  });

  test('restores any JSON text to which comments and trailing commas were added', async () => {
    const jsonValue = fc.jsonValue({ stringUnit: 'binary' });
    await fc.assert(
      fc.property(jsonValue, fc.constantFrom('\n', '\r\n'), fc.constantFrom('\t', '  '), (value, eol, indent) => {
        const json = JSON.stringify({ custom: value }, null, indent);
        const jsonc = json.replace(/\n(?=\s*[\]}])/g, ',\n').replaceAll('\n', ' // "a",}\n/* b\nc */\n');
        expect(repairSettings(jsonc.replaceAll('\n', eol))).toBe(json.replaceAll('\n', eol));
      }),
    );
  });
});

describe('findSettingsError', () => {
  test.each([
    ['{\n"a": [1,\n],\n// note\n"b": 2}', 'line 2: a trailing comma'],
    ['\uFEFF{\r\n"a": "\u2028",\r\n/* note */ "b": 2}', 'line 3: a comment'],
    ['{\n# note\n}', 'line 2: a comment'],
    ['{\n// note\n"a": 1\n"b": 2\n}', 'line 4: unexpected'],
    ['{\n"a":\n}', 'line 3: unexpected "}"'],
    ['{\n"a": [1,,2]\n}', 'line 2: unexpected ","'],
    ['{\n"a": [ ],\n"b: c": True\n}', 'line 3: unexpected "T"'],
    ["{\n'a': 1\n}", `line 2: unexpected "'"`],
    ['{\n“a”: 1\n}', 'line 2: unexpected "“"'],
    ['{\n"a":\u00A01\n}', 'line 2: unexpected "\u00A0"'],
    ['{\n"a": "C:\\dir"\n}', 'line 2: unexpected "d"'],
    ['{}\n{}', 'line 2: unexpected "{"'],
    ['{\n"a": [1,\n\n', 'line 2: the file ends too early'],
    ['{\n<<<<<<< HEAD\n"a": 1,\n=======\n>>>>>>> main\n}', 'line 2: a merge conflict'],
  ])('reports the line and the cause for %j', (text, expected) => {
    expect(findSettingsError(text)).toContain(expected);
  });

  test('does not quote a value, which could be a secret', () => {
    expect(findSettingsError('{"env": {"KEY": hunter2}}')).toBe('line 1: unexpected "h", so it is not valid JSON');
  });
});

test('parseSettings reads a file with comments, and returns an empty object for other syntax errors', () => {
  expect(parseSettings('\uFEFF{"a": ["\u2028",], // note\n}')).toStrictEqual({ a: ['\u2028'] });
  expect(parseSettings('{"a": 1 "b": 2}')).toStrictEqual({});
});

test('describeJsonError reports the line of an invalid value, for which JSON.parse gives no position', async () => {
  const jsonValue = fc.jsonValue({ stringUnit: fc.constantFrom(...'a:,[]{}"\\ ') });
  await fc.assert(
    fc.property(jsonValue, jsonValue, (precedingValue, followingValue) => {
      const prefix = `{"before": ${JSON.stringify(precedingValue, null, 2)},\n"invalid": `;
      const text = `${prefix}yes,\n"after": ${JSON.stringify(followingValue, null, 2)}}`;
      expect(describeJsonError(text)).toContain(`line ${prefix.split('\n').length}: unexpected "y"`);
    }),
  );
});
