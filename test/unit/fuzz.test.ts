import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { PROGRAMS_BY_PACK } from '../../src/guard/packs/catalogue.generated.ts';
import { findSqlLosses } from '../../src/guard/parsers/sql/sql.ts';
import { tokenizeSql } from '../../src/guard/parsers/sql/tokens.ts';
import { Fixture } from '../helpers/fixture.ts';
import { memoizeGitCalls } from '../helpers/git-cache.ts';
import { getRunCount } from '../helpers/thorough.ts';

const createTokenSequenceArbitrary = (tokenText, extraTokens = []) =>
  fc
    .array(
      fc.tuple(
        fc.oneof(
          { arbitrary: fc.constantFrom(...tokenText.split(/\s+/), '\n', ...extraTokens), weight: 12 },
          fc.string({ unit: 'binary', maxLength: 3 }),
        ),
        fc.constantFrom(' ', ' ', ' ', ''),
      ),
      { maxLength: 14, size: 'max' },
    )
    .map((tokens) => tokens.flat().join(''));

const programs = [...new Set(Object.values(PROGRAMS_BY_PACK).flat())];
const ARGUMENT_TOKENS = `-rf -c -e -f -- - -i -x -C / . .. * ~ src dist a=b {} run exec reset --hard push delete -exec -name ( ) ! ; constructor __proto__ [a [z-a] a:b :`;
const BASH_TOKENS = `${ARGUMENT_TOKENS} ; && || | & { } $( \` " ' $A \${A:- \${A// \${A: \${!A} $(( )) [[ ]] < > >> <<E E <<< <( \\ if then fi for in do done while case esac ;;
  f() cd eval trap read set local export printf echo test shift source rm find git xargs sh {1..3} @(a|b) $'`;
const POWERSHELL_TOKENS = `${ARGUMENT_TOKENS} Remove-Item -Recurse gci | ; { } ( ) $( @( " ' @' '@ $a $env:A = , & cmd /c rd /s for %a in do if foreach Where-Object -like -match \\ C: \` > # <# function iex [IO.File]::Delete(`;

/** Asserts that no generated command throws. In the hook, an exception would become a guard/error stop. */
async function expectNoException(tool, commandArbitrary, runCount) {
  const fixture = Fixture.getShared();
  memoizeGitCalls();
  const evaluateCommand = (command) => {
    fixture.evaluate({ tool, input: { command } });
  };
  await fc.assert(fc.property(commandArbitrary, evaluateCommand), { seed: 11, numRuns: getRunCount(runCount) });
}

test('the bash interpreter does not throw on random input', () =>
  expectNoException('Bash', createTokenSequenceArbitrary(BASH_TOKENS), 8000));

test('the PowerShell interpreter does not throw on random input', () =>
  expectNoException('PowerShell', createTokenSequenceArbitrary(POWERSHELL_TOKENS), 5000));

test('no pack throws on random arguments', async () => {
  const argumentsArbitrary = fc.array(
    fc.oneof(fc.constantFrom(...ARGUMENT_TOKENS.split(' '), '$(x)'), fc.string({ maxLength: 3 })),
    {
      maxLength: 6,
    },
  );
  const programArbitrary = fc.oneof(
    fc.constantFrom(...programs),
    fc.constantFrom('find', 'sed', 'git checkout', 'git rebase', 'git branch -D', 'cmd /c', 'python -c'),
  );
  const quoteWord = (word) => (word === '$(x)' ? word : `'${word.replaceAll("'", '')}'`);
  await expectNoException(
    'Bash',
    fc
      .tuple(programArbitrary, argumentsArbitrary)
      .map(([name, words]) => `${name} ${words.map(quoteWord).join(' ')} | cat`),
    4000,
  );
});

test('the SQL tokenizer does not throw on random input, and returns only substrings of it', async () => {
  const sqlArbitrary = createTokenSequenceArbitrary(
    `DROP TABLE DELETE FROM UPDATE SET WHERE TRUNCATE ALTER DO BEGIN END OR AND t . 1 = ( ) ; ' " \` $$ $a$ E' -- /* */ /*! # \\ \\c [ ]`,
  );
  const property = fc.property(sqlArbitrary, fc.constantFrom('postgres', 'mysql', 'other'), (text, dialect) => {
    for (const { rawText } of tokenizeSql(text, dialect)) expect(text).toContain(rawText);
    for (const { rule } of findSqlLosses(`${text} drop`, dialect)) expect(rule).toMatch(/^sql\//);
  });
  await fc.assert(property, { seed: 11, numRuns: getRunCount(5000) });
});
