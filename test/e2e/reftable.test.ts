// Tests a repository in git's reftable format, where pseudorefs such as AUTO_MERGE are not files.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createBinDirectory, Fixture } from '../helpers/fixture.ts';
import { RECENT_GIT_PATH } from '../helpers/tools.ts';

const CONFLICTING_COMMANDS = {
  rebase: 'git rebase theirs',
  merge: 'git merge theirs',
  'cherry-pick': 'git cherry-pick theirs',
  revert: 'git revert --no-edit theirs',
};

/**
 * Creates a repository in which `operation` has stopped at a conflict in README.md and has staged a change to another
 * file.
 */
function createConflictedFixture(operation) {
  const fixture = Fixture.createGuarded();
  fixture.env.PATH = `${createBinDirectory(['git', RECENT_GIT_PATH])}:${fixture.env.PATH}`;
  fixture.runShell(`git refs migrate --ref-format=reftable
    git switch -qc theirs; echo theirs > README.md; echo theirs >> src/util.js; git commit -qam theirs
    git switch -q main; echo ours > README.md; echo ours >> src/app.js; git commit -qam ours
    ${operation === 'revert' ? 'git checkout theirs -- src/util.js; git commit -qm more' : ''}
    ! ${CONFLICTING_COMMANDS[operation]}`);
  expect(fixture.run('git', ['status', '--porcelain']).stdout).toMatch(/^UU README.md\nM {2}src/);
  expect(['reftable', 'AUTO_MERGE'].map((name) => existsSync(fixture.path(`.git/${name}`)))).toEqual([true, false]);
  return fixture;
}

test.each(Object.keys(CONFLICTING_COMMANDS))(
  'aborting a %s passes unless the user staged changes after the conflict',
  (operation) => {
    const fixture = createConflictedFixture(operation);
    const abortCommand = `git ${operation} --abort`;
    expect(fixture.evaluate(abortCommand)).toBeUndefined();
    fixture.runShell('echo mine > notes.md; git add notes.md');
    const { rule, text } = fixture.evaluate(abortCommand) ?? {};
    expect([rule, text]).toEqual(['git/discard-work', expect.stringMatching(/in 1 file: notes\.md/)]);
  },
);

test.each(Object.keys(CONFLICTING_COMMANDS))('the invalid-config error names the %s in progress', (operation) => {
  const fixture = createConflictedFixture(operation).write({ '.claude/haltline.json': '{' });
  expect(fixture.evaluate('npm test').text).toContain(`git ${operation} --abort`);
});

test('treats .git/reftable as git history', () => {
  const fixture = createConflictedFixture('merge');
  expect(fixture.evaluate('rm -rf .git/reftable').text).toContain('history');
});
