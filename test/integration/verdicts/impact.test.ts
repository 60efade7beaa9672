// The impact is collected for the whole call, and git queries are limited to the affected paths.
import { expect, test } from 'vitest';
import { createHookEvent, Fixture } from '../../helpers/fixture.ts';

const createNumberedFiles = (count, getFileName) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [getFileName(index), 'text']));

test('a permission prompt lists every loss on the command line', () => {
  const fixture = Fixture.createGuarded().write({
    '.claude/haltline.json': { rules: { files: 'ask', postgres: 'ask' } },
    'drafts/a.md': 'text',
  });
  const { stdout } = fixture.runHook('rm -rf drafts && dropdb shop', { event: { permission_mode: 'default' } });
  expect(JSON.parse(stdout).hookSpecificOutput.permissionDecisionReason).toMatch(
    /drafts\/a\.md.*\n.*postgres\/dropdb.*shop/,
  );
});

test.each([
  [40, 'would delete 41 files outside the project: .* and 33 more', true],
  [1100, 'would delete more than 1000 files outside the project', false],
])('reports the count of %i files outside the project, or a lower bound', (count, expectedPattern, isComplete) => {
  const { reason, stakes } = Fixture.create()
    .write(createNumberedFiles(count, (index) => `../../Documents/${index}.txt`))
    .evaluate('rm -rf ~/Documents');
  expect([reason, stakes.complete]).toEqual([expect.stringMatching(expectedPattern), isComplete]);
});

test('deleting one directory queries git about only that directory', () => {
  const { state } = JSON.parse(Fixture.createGuarded().runCli(['explain', '--json', 'rm -rf src']).stdout);
  const gitQueries = state.filter((line) => line.startsWith('git '));
  expect(gitQueries.map((line) => line.split(' -- ')[1])).toEqual(['src', 'src']);
});

test('on a case-insensitive file system, reads each directory once and matches a path in any case', () => {
  const fixture = Fixture.createGuarded().write({
    ...createNumberedFiles(300, (index) => `${index}.log`),
    'drafts/a.md': 'text',
    '../darwin.cjs': `Object.defineProperty(process, 'platform', { value: 'darwin' });
      const fs = require('node:fs'), { readdirSync } = fs, readPaths = [];
      fs.readdirSync = (path, options) => readPaths.push(path) && readdirSync(path, options);
      process.on('exit', () => console.log('\\n' + JSON.stringify(readPaths)));`,
  });
  const { stdout, stderr } = fixture.run('node', ['-r', '../darwin.cjs', '.claude/hooks/haltline/guard.cjs'], {
    input: JSON.stringify(createHookEvent('rm *.log; rm -rf DRAFTS', fixture.repo)),
  });
  const readDirectories = JSON.parse(stdout.trim().split('\n').at(-1));
  expect(stderr).toContain('drafts/a.md');
  const projectDirectories = readDirectories.filter((directory) => !directory.includes('/haltline/'));
  expect(projectDirectories).toEqual([...new Set(projectDirectories)]);
  expect(readDirectories).toContain(fixture.repo);
});
