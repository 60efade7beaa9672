// With a corrupt config or guard, the stop message states the cause and the recovery commands pass.
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { slowTest } from '../../helpers/thorough.ts';

const GUARD_DIRECTORY = '.claude/hooks/haltline';
const CONFIG_PATH = '.claude/haltline.json';

/**
 * Creates a conflict on the second line of `file`. In the generated directory, git writes conflict markers only without
 * its .gitattributes.
 */
function createConflict(file, operation, setupCommand = ':') {
  const fixture = Fixture.createGuarded().runShell(`${setupCommand}; git commit -q --allow-empty -am base`);
  const text = fixture.read(file);
  const commitChange = (spaces) =>
    fixture
      .write({ [file]: text.replace('\n', `\n${spaces}`), [`${spaces.length}.txt`]: '' })
      .runShell('git add -A; git commit -qm change');
  fixture.runShell('git switch -qc theirs');
  commitChange(' ').runShell('git switch -q main');
  expect(commitChange('  ').run('git', [operation, 'theirs']).status).toBe(1);
  return fixture;
}

const ENABLE_CONFLICT_MARKERS = `git rm -q ${GUARD_DIRECTORY}/.gitattributes`;

slowTest.each(
  [CONFIG_PATH, `${GUARD_DIRECTORY}/guard.cjs`].flatMap((file) =>
    ['merge', 'rebase', 'cherry-pick'].map((operation) => [file, operation]),
  ),
)('reports a conflict in %s, and passes reads and aborting the %s', (file, operation) => {
  const fixture = createConflict(file, operation, ENABLE_CONFLICT_MARKERS);
  const { status, stderr } = fixture.runHook('npm test');
  expect([status, stderr]).toEqual([2, expect.stringMatching(`${file}.*merge conflict`)]);
  expect(stderr).not.toMatch(/Node|SyntaxError/);
  const advice = /`(.*)`/.exec(stderr)[1];
  expect(advice).toBe(`git ${operation} --abort`);
  for (const call of [advice, 'git status', 'cd src && git diff 2>/dev/null | head', { kind: 'read', path: file }])
    expect.soft(fixture.runHook(call), JSON.stringify(call)).toMatchObject({ status: 0, stderr: '' });
  expect(fixture.runShell(advice).runHook('npm test').status).toBe(0);
});

test('stops every other call while the config is invalid', () => {
  const fixture = createConflict(CONFIG_PATH, 'merge').write({ '.env': `KEY=ghp_${'aB3xK9mQ2wE7'.repeat(3)}\n` });
  for (const call of [
    'git merge --abort && rm -rf src',
    'git log > README.md',
    'echo > README.md',
    'git commit -am wip',
    'cat .env',
    { kind: 'write', path: CONFIG_PATH, text: '{}' },
    { kind: 'mcp', server: 'pay', tool: 'refund', input: {} },
  ])
    expect.soft(fixture.runHookInProcess(call).status, JSON.stringify(call)).toBe(2);
});

test.each(['guard.cjs', 'engine.cjs', 'run.sh'])(
  'git writes no conflict markers into %s, so the guard keeps working',
  (name) => {
    const fixture = createConflict(`${GUARD_DIRECTORY}/${name}`, 'merge');
    expect(['git status', 'git merge --abort', 'chmod 777 src'].map((call) => fixture.runHook(call).status)).toEqual([
      0, 0, 2,
    ]);
  },
);

test.each(['main.cjs', 'engine.cjs', 'state.cjs'])('reports conflict markers in %s', (name) => {
  const { status, stderr } = createConflict(`${GUARD_DIRECTORY}/${name}`, 'merge', ENABLE_CONFLICT_MARKERS).runHook(
    'rm -rf src',
  );
  expect([status, stderr]).toEqual([2, expect.stringMatching(`guard/conflict[^]*merge conflict in .*${name}`)]);
});

test.each([`git restore ${GUARD_DIRECTORY}/run.sh`, 'init'])(
  'reports a missing run.sh, and %s repairs it',
  (repairCommand) => {
    const fixture = Fixture.createGuarded().runShell(`rm -rf .git/haltline ${GUARD_DIRECTORY}/run.sh`);
    const stderr = expect.stringContaining('run.sh is missing: git restore it, or run haltline init --force');
    expect(fixture.runHook('ls')).toMatchObject({ status: 2, stderr });
    expect(
      (repairCommand === 'init' ? fixture.install('--force') : fixture.runShell(repairCommand)).runHook('ls').status,
    ).toBe(0);
  },
);
