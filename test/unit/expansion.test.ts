import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Fixture } from '../helpers/fixture.ts';
import { getRunCount } from '../helpers/thorough.ts';

const PRELUDE = `A=one; B='two words'; E=; G='src/*.js'; P=a/b/c.tar.gz; L=(x 'y z' ''); C=a:b::c; set -- first 'se cond'`;

// There are no command substitutions or redirects, so the real bash only prints.
const WORD_PARTS =
  String.raw`a b.js / - = : src/ . \  \* \$A 'q r' '$A' "" '' "d $A" "$B" $A $B $E "$E" $G "$G" $U $'t\tb'
  ~ ~/ * *.js ? [ab] [!a]* .* {a,b} {,x} {1..3} {c..a} {08..10} {a,{b,$A}} {a} $@ "$@" "$*" $1 $# $C`
    .replace('\\  ', '\\SPACE ')
    .match(/(?:"[^"]*"|'[^']*'|\S)+/g)
    .map((part) => part.replace('SPACE', ' '));
const PARAMETER_EXPANSIONS = [
  'A',
  'U:-d e',
  'E:-~',
  'E-d',
  'A:+"p q"',
  'P#*/',
  'P##*/',
  'P%.*',
  'P%%.*',
  'P/b/X',
  'P//\\//_',
  'P:2:3',
  '#B',
  'A^^',
  'L[@]',
  'L[1]',
  '#L[@]',
  '@:2',
];

const wordPartArbitrary = fc.oneof(
  fc.constantFrom(...WORD_PARTS),
  fc.constantFrom(...PARAMETER_EXPANSIONS).chain((body) => fc.constantFrom(`\${${body}}`, `"\${${body}}"`)),
);
// A word that starts with a slash could match host files, and `$` before a digit or `_` names a special bash variable.
const wordArbitrary = fc
  .array(wordPartArbitrary, { minLength: 1, maxLength: 3 })
  .map((parts) => parts.join(''))
  .filter((text) => !/^(""|''|"?\$[EU]"?|"?\$\{E-d\}"?|\{,x\}|\$\w+\w)*\//.test(text));

test('words expand as they do in bash', async () => {
  const fixture = Fixture.create().write({ a: '', b: '', 'b.js': '', 'two words.js': '' });
  const samples = await fc.sample(
    fc.tuple(fc.array(wordArbitrary, { minLength: 1, maxLength: 3 }), fc.constantFrom('', '', 'IFS=:;')),
    {
      seed: 7,
      numRuns: getRunCount(1500),
    },
  );
  const formatScript = ([words, ifs], program) => `${PRELUDE}; ${ifs} ${program} start ${words.join(' ')}`;
  const input = samples.map((sample) => `(${formatScript(sample, "printf '<%s>'")}); echo`).join('\n');
  const outputLines = fixture.run('bash', ['--norc'], { input, env: { LC_ALL: 'C' } }).stdout.split('\n');
  expect(outputLines).toHaveLength(samples.length + 1);
  for (const [index, sample] of samples.entries()) {
    const [expandedArguments] = fixture.getExpandedArguments(formatScript(sample, 'show'));
    expect
      .soft(expandedArguments.map((arg) => `<${arg}>`).join(''), `${sample[1]} ${sample[0].join(' ')}`)
      .toBe(outputLines[index]);
  }
});
