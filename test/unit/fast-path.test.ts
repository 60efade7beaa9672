// Simple commands skip the parser and the interpreter. That fast path must give the same results.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { BASH_BUILTINS } from '../../src/guard/interpreters/bash/builtins.ts';
import { canUseFastPath, evaluateWithBothPaths } from '../helpers/fast-path.ts';
import { Fixture } from '../helpers/fixture.ts';
import { getRunCount } from '../helpers/thorough.ts';

const createWeightedArbitrary = (commonValues, rareValues) =>
  fc.oneof({ arbitrary: fc.constantFrom(...commonValues), weight: 12 }, fc.constantFrom(...rareValues));

const programArbitrary = createWeightedArbitrary(
  [
    'show',
    'echo',
    'rm -rf',
    'mkdir -p',
    'cat',
    'xargs rm -r',
    'sort',
    "sh -c 'exit 1'",
    'sh',
    'sh -c',
    'npm run',
    'git status',
  ],
  [...Object.keys(BASH_BUILTINS), 'eval', '.', 'time', 'if', 'done', 'command', 'A=1', '"cd"', '!', '2>&1', ''],
);
const wordArbitrary = createWeightedArbitrary(
  [
    'dist',
    'drafts',
    'list.txt',
    'tidy',
    '-a',
    'HEAD~1',
    'a=b:c',
    "'q \"r'",
    '"it\'s; a|b"',
    '""',
    '"a\\|b\\n"',
    'a"b c"d',
    '2>&1',
    '2>/dev/null',
    '2',
  ],
  ['~', 'a=~', '"$A"', '*', '{a,b}', '#', '\\', '"', '>x', 'a2>&1', '2>&12', '"a\\"', '\r', '\t'],
);
const commandArbitrary = fc
  .tuple(programArbitrary, fc.array(wordArbitrary, { maxLength: 3 }))
  .map((parts) => parts.flat().join(' '));
const operatorArbitrary = createWeightedArbitrary(
  [' && ', ' | ', '; ', '\n', '|', '&&'],
  [' || ', ' & ', ';;', ' |& ', ' &&\n'],
);
const lineArbitrary = fc
  .tuple(
    fc.constantFrom('', '', '', 'cd drafts && ', 'cd missing && ', 'cd .. && '),
    commandArbitrary,
    fc.array(fc.tuple(operatorArbitrary, commandArbitrary), { maxLength: 3 }),
  )
  .map((parts) => parts.flat(2).join(''));

test('the fast path gives the same invocations and verdict as the interpreter', async () => {
  const fixture = Fixture.create().write({
    'drafts/a.md': 'unsaved',
    'list.txt': 'drafts\n',
    'package.json': { scripts: { tidy: 'rm -r' } },
  });
  const samples = await fc.sample(lineArbitrary, { seed: 13, numRuns: getRunCount(1500) });
  const lines = samples.filter(canUseFastPath);
  expect(lines.length).toBeGreaterThan(getRunCount(500));
  for (const text of lines) {
    const [fastPathResult, interpreterResult] = evaluateWithBothPaths(fixture, text);
    expect(fastPathResult, text).toEqual(interpreterResult);
  }
});
