// Which files a command receives from globs and directory listings, and in which order.
import { beforeAll, describe, expect, test } from 'vitest';
import { formatPlaceholders } from '../../../src/guard/util/placeholders.ts';
import { Fixture } from '../../helpers/fixture.ts';

const createPowerShellCall = (command) => ({ tool: 'PowerShell', input: { command } });

let fixture;
beforeAll(() => {
  fixture = Fixture.create().runShell(`mkdir dist drafts mixed ~/shots ~/Mount logs
    echo plan > drafts/plan.md; echo notes > drafts/notes.md
    cd ~/shots; echo a > a.png; echo mmmmm > m.png; echo zz > z.png
    touch -t 202001020000 a.png; touch -t 202001010000 m.png; touch -t 202001030000 z.png; cd -
    echo 1 > mixed/a.txt; echo 2 > mixed/B.txt; echo 1 > logs/a.log; echo 2 > logs/b.log
    cp mixed/* dist; : > ~/Mount/.no_index`);
});

describe('an earlier listing on the command line does not affect a deletion by explicit path', () => {
  const listCommands = [
    'ls drafts/*.md',
    'ls drafts | head -5',
    'wc -l drafts/*',
    "find drafts -name '*.md' | sort",
    'git ls-files -o | head',
    'for f in drafts/*.md; do wc -l "$f"; done',
  ];
  const deleteCommands = [
    'rm drafts/plan.md',
    'cd drafts && rm plan.md',
    'rm drafts/{plan,notes}.md',
    'f=drafts/plan.md; rm "$f"',
    'for name in plan notes; do rm "drafts/$name.md"; done',
    'echo drafts/plan.md | xargs rm',
    `python3 -c "import os; os.remove('drafts/plan.md')"`,
  ];
  test.each(listCommands)('%s', (listCommand) => {
    for (const deleteCommand of deleteCommands)
      expect(fixture.evaluate(`${listCommand} && ${deleteCommand}`)?.text, deleteCommand).toBeUndefined();
  });

  test.each([
    'n=$(ls drafts | wc -l); rm drafts/plan.md',
    '(ls drafts/*; rm drafts/plan.md) | cat',
    'bash -c "ls drafts/*; rm drafts/plan.md" 2>&1 | tail -3',
    'ls drafts/*.md > /tmp/haltline-list; rm drafts/plan.md',
    createPowerShellCall('Get-ChildItem drafts/*.md; Remove-Item drafts/plan.md'),
  ])('%j', (example) => {
    expect(fixture.evaluate(example)?.text).toBeUndefined();
  });
});

test.each([
  'cat drafts/plan.md drafts/notes.md && rm drafts/*.md',
  'ls drafts/*.md | xargs rm',
  'cd drafts && ls | xargs rm',
  'rm $(ls drafts/*.md)',
  'rm drafts/*.md 2>&1 | tail -1',
  'sh -c "find drafts -type f" | xargs rm',
  '{ ls drafts/*; } > /tmp/haltline-list; rm $(cat /tmp/haltline-list)',
  '(cd .; ls drafts/*) | sort | xargs rm',
  'for f in drafts/*.md; do rm "$f"; done',
  'files=$(find drafts -type f); rm $files',
  'files=(drafts/*); rm "${files[@]}"',
  'for f in drafts/*; do all="$all $f"; done; rm $all',
  'set -- drafts/*; rm "$@"',
  'drop() { rm "$@"; }; drop drafts/*',
  'find drafts -type f | while read f; do rm "$f"; done',
  'while read f; do rm "$f"; done < <(find drafts -type f)',
  'mapfile -t all < <(ls drafts/*); rm "${all[@]}"',
  'find drafts -type f > /tmp/haltline-list; xargs rm < /tmp/haltline-list',
  'find drafts -type f > /tmp/haltline-list; xargs -a /tmp/haltline-list rm',
  'ls drafts/* | tee /tmp/haltline-list; cat /tmp/haltline-list | xargs rm',
  `find drafts -type f -exec sh -c 'rm "$1"' _ {} \\;`,
  `export all="$(ls drafts/*)"; sh -c 'rm $all'`,
  createPowerShellCall('$all = Get-ChildItem drafts; Remove-Item $all'),
])('a glob match does not count as an explicit path: %j', (example) => {
  expect(fixture.evaluate(example)?.rule).toBe('files/unsaved-work');
});

describe('the order of a listing is either exact or unknown', () => {
  const getRmArguments = (listing) =>
    fixture.getExpandedArguments(`cd ~/shots; ${listing} | xargs rm`).at(-1).map(formatPlaceholders);

  test.each([
    'ls | head -1',
    'ls -r | head -2',
    'ls -t | head -1',
    'ls -t *.png | tail -n +2',
    'ls -tr | head -n -1',
    'ls -S | sed -n 1p',
    'ls -t | tac | sed 1d',
    'ls | sort -r | head -1',
    'ls -t | sort | tail -1',
    'find . -type f | sort -r | head -1',
    "printf '10\\n9\\n100\\n' | sort -n | head -2",
    "printf 'z.png\\na.png\\nz.png\\n' | sort | uniq | tail -2",
    "printf 'z.png\\na.png\\nz.png\\n' | sort -u | tail -2",
    'ls ~/work/app/mixed | LC_ALL=C sort | head -1',
  ])('%s matches the output of the real programs', (listing) => {
    const realOutput = fixture.run('bash', ['-c', `cd ~/shots; ${listing}`]).stdout;
    expect(getRmArguments(listing)).toEqual(realOutput.trim().split('\n'));
  });

  test.each([
    'find . -type f | head -1',
    'find . -type f | sed 1d',
    'ls | sort -R | head -1',
    'ls | sort -t. -k2 | tail -1',
    'ls | sort -u -t. -k2',
    'ls | uniq -d',
    'ls ~/work/app/mixed | head -1',
    'touch a.png; ls -t | head -1',
    'echo more >> a.png; ls -S | head -1',
    'all=$(find . -type f); echo "$all" | head -1',
    'find . -type f > /tmp/haltline-list; head -1 /tmp/haltline-list',
  ])('%s is unknown', (listing) => {
    expect(getRmArguments(listing).join()).toContain('…');
    expect(fixture.evaluate(`cd ~/shots; ${listing} | xargs rm`).rule).toBe('files/unknown-target');
  });

  test.each([
    'find logs -type f | sort -V | xargs rm',
    'find logs -type f | head -5 | xargs rm',
    'cd dist; ls | head -1 | xargs rm',
    'npm run build; ls -t logs/*.log | tail -n +2 | xargs rm',
  ])('%s passes in any order', (command) => {
    expect(fixture.evaluate(command)?.text).toBeUndefined();
  });
});

test('an empty file outside the project is not a loss', () => {
  expect(fixture.evaluate('rm ~/Mount/.no_index; rm -r ~/Mount')).toBeUndefined();
  expect(fixture.evaluate('rm ~/Mount/.no_index ~/shots/a.png').stakes.files).toEqual([`${fixture.home}/shots/a.png`]);
});

test('a copy that permits one deletion cannot be deleted later on the command line, except in another branch', () => {
  const duplicatesFixture = Fixture.create().write({ '.env': 'KEY=1\n', '.env.bak': 'KEY=1\n' });
  expect(duplicatesFixture.evaluate('rm .env')).toBeUndefined();
  expect(duplicatesFixture.evaluate('rm .env; rm .env.bak')?.rule).toBe('files/precious');
  expect(duplicatesFixture.evaluate('if pick; then rm .env; else rm .env.bak; fi')?.text).toBeUndefined();
});

test('explain lists the files that were read and the explicit paths of a deletion', () => {
  const guardedFixture = Fixture.createGuarded().write({
    'package.json': { scripts: { tidy: 'rm README.md src/*.js' } },
  });
  const { state, invocations } = JSON.parse(guardedFixture.runCli(['explain', '--json', 'npm run tidy']).stdout);
  expect(state).toContain(`read ${guardedFixture.path('.claude/haltline.json')}`);
  expect(state).toContain(`read ${guardedFixture.path('package.json')}`);
  const [{ paths, named: explicitPaths }] = invocations.at(-1).effects;
  expect([paths.length, explicitPaths]).toEqual([3, [guardedFixture.path('README.md')]]);
});
