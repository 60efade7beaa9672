// Compares the guard's PowerShell argument expansion with the real PowerShell, on commands that only print.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Fixture, findExecutable } from '../helpers/fixture.ts';

const PRELUDE = `$a = 'one'; $B = "two words"; $list = 'x', 'y z'; $env:MINE = 'set'; $home = 'elsewhere'`;

const WORDS = [
  ...String.raw`plain ¦ .\dir\file ¦ C:\Users\dev ¦ 'q r' ¦ '$a' ¦ 'it''s' ¦ "d $a" ¦ "$b" ¦ $a ¦ $A\sub ¦ $B ¦ $list ¦ $unset ¦ "$unset\dir"
  ¦ $env:MINE ¦ "$ENV:MINE\x" ¦ $home ¦ "$HOME\x" ¦ "a ""b"" c" ¦ "dir\" ¦ "a"b ¦ a"b c"d ¦ "$($a)s" ¦ $($B) ¦ ($a + '-x') ¦ @('p', 'q')
  ¦ -Recurse ¦ --force ¦ /s ¦ a#b ¦ <# note #> ¦ "rd /s \"D:\My Files\"" ¦ "a;b|c" ¦ x$a ¦ $a.Trim()`.split(/\s*¦\s*/),
  '${a}b',
  'a` b',
  '"`$a `"q`""',
  '@\'\n$a "here"\n\'@',
  '@"\n$a \'here\'\n"@',
];

test('expands the arguments of a native program as PowerShell does', async () => {
  const fixture = Fixture.create();
  const samples = await fc.sample(fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 3 }), {
    seed: 3,
    numRuns: 400,
  });
  const lines = samples.map((words) => `start ${words.join(' ')}`);
  fixture.write({ 'print.ps1': [PRELUDE, ...lines.map((line) => `printf '<%s>' ${line}\nprintf '\\n'`)].join('\n') });
  const env = {
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    POWERSHELL_TELEMETRY_OPTOUT: '1',
    POWERSHELL_UPDATECHECK: 'Off',
  };
  const { stdout, stderr } = fixture.run(
    findExecutable('pwsh'),
    ['-NoProfile', '-NonInteractive', '-File', 'print.ps1'],
    { env },
  );
  const outputLines = stdout.split('\n');
  expect(outputLines, stderr).toHaveLength(lines.length + 1);
  for (const [index, line] of lines.entries()) {
    const [expandedArguments] = fixture.getExpandedArguments({
      tool: 'PowerShell',
      input: { command: `${PRELUDE}; show ${line}` },
    });
    expect.soft(expandedArguments.map((arg) => `<${arg}>`).join(''), line).toBe(outputLines[index]);
  }
});
