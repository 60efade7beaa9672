// Which commits count as lost when a branch no longer references them.
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { slowTest } from '../../helpers/thorough.ts';

const SHELL_FUNCTIONS = `
  add() { printf '%b\\n' "$2" >> "$1"; git add -A; git commit -qm "$3"; }
  advance() { git checkout -q main; add "$@"; git push -q; git checkout -q topic; }
`;

/** Creates a repository on the pushed branch `topic`, with the commits `one` and `two`, and then runs `extraSetup`. */
const createPushedTopic = (extraSetup) =>
  Fixture.create().runShell(`${SHELL_FUNCTIONS}
    git checkout -qb topic; add src/app.js '// one' one; add 'src/a b.py' 'run()' two; git push -qu origin topic
    ${extraSetup}`);

const REBASE_SETUP = 'advance README.md more other; git rebase -q main';

/** Returns the subjects of the commits that `command` would lose. */
function listLostCommits(fixture, command) {
  const finding = fixture.evaluate(command);
  if (!finding) return [];
  expect(finding.rule).toBe('git/lose-commits');
  return finding.stakes.commits.map(({ label }) => label.replace(/^\w+ /, ''));
}

test('a stash does not protect its base commits', () => {
  const fixture = Fixture.create().runShell(`${SHELL_FUNCTIONS}
    git checkout -qb topic; add src/app.js '// one' one
    echo draft >> README.md; git stash -q; git checkout -q main`);
  expect(listLostCommits(fixture, 'git branch -D topic')).toEqual(['one']);
});

test('rebased copies of pushed commits may be dropped', () => {
  const fixture = createPushedTopic(REBASE_SETUP);
  expect(listLostCommits(fixture, 'git reset --hard origin/topic')).toEqual([]);
  expect(listLostCommits(fixture, 'git checkout -B topic origin/topic')).toEqual([]);
  expect(listLostCommits(fixture, 'git checkout main && git branch -D topic')).toEqual([]);
});

test.each([
  ['a new commit on top', `${REBASE_SETUP}; add new.js text three`, ['three']],
  ['a reworded commit', `${REBASE_SETUP}; git commit -q --amend -m better`, []],
  [
    'a change of indentation',
    `${REBASE_SETUP}; echo '  run()' > 'src/a b.py'; git commit -qa --amend --no-edit`,
    ['two'],
  ],
  [
    'a resolved conflict',
    `advance src/app.js '// main' other; git rebase -q main || true
     git show main:src/app.js > src/app.js; echo '// one' >> src/app.js; git add -A; GIT_EDITOR=true git rebase --continue`,
    ['one'],
  ],
  [
    'a clean rebase onto an adjacent change',
    `git checkout -q main; sed -i '1i // top' src/app.js; git commit -qam other; git push -q; git rebase -q main topic`,
    [],
  ],
  [
    'an amended binary file',
    `add logo.bin 'a\\0b' logo; git push -q; ${REBASE_SETUP}; printf 'a\\0c' > logo.bin; git commit -qa --amend --no-edit`,
    ['logo'],
  ],
  [
    'a change that is reapplied after its revert was pushed',
    `git rm -q 'src/a b.py'; git commit -qm revert; git push -q; ${REBASE_SETUP}; add 'src/a b.py' 'run()' again`,
    ['again'],
  ],
  [
    'copies of commits that only a local branch has',
    `git branch old; git push -q origin :topic; ${REBASE_SETUP}`,
    ['two', 'one'],
  ],
])('with %s, lists only the commits that no remote has', (_, setup, expectedSubjects) => {
  const fixture = createPushedTopic(`${setup}; git checkout -q main`);
  expect(listLostCommits(fixture, 'git branch -D topic')).toEqual(expectedSubjects);
});

test('matches cherry-picks against several remote branches', () => {
  const fixture = createPushedTopic(`
    git checkout -qb fix main; add fix.js text fix; git push -q origin fix
    git checkout -qb picks main; add new.js text new; git cherry-pick topic~1 fix; git checkout -q main`);
  expect(listLostCommits(fixture, 'git branch -D picks')).toEqual(['new']);
});

test('a remote branch that is being deleted does not count as a copy of its own commits', () => {
  const fixture = createPushedTopic('git checkout -q main; git branch -qD topic');
  expect(listLostCommits(fixture, 'git push origin --delete topic')).toEqual(['two', 'one']);
});

test('allows deleting one of two remote branches with the same patches, but not both', () => {
  const fixture = createPushedTopic(
    `${REBASE_SETUP}; git push -q origin topic:copy; git checkout -q main; git branch -qD topic`,
  );
  expect(listLostCommits(fixture, 'git push origin --delete topic')).toEqual([]);
  expect(listLostCommits(fixture, 'git push origin --delete topic copy')).toEqual(['two', 'one']);
});

test('a remote branch that the command line deleted earlier protects no commit', () => {
  const fixture = createPushedTopic('git push -q origin topic:copy; git checkout -q main');
  expect(listLostCommits(fixture, 'git push origin --delete topic && git push origin --delete copy')).toEqual([]);
  expect(listLostCommits(fixture, 'git push origin :topic :copy && git branch -D topic')).toEqual(['two', 'one']);
  fixture.runShell('git branch -qD topic');
  expect(listLostCommits(fixture, 'git push origin --delete topic')).toEqual([]);
  expect(listLostCommits(fixture, 'git push origin --delete topic && git push origin --delete copy')).toEqual([
    'two',
    'one',
  ]);
});

slowTest('thousands of newer remote branches that change the same file add no git process', () => {
  const fixture = createPushedTopic(`${REBASE_SETUP}; add new.js text three; git checkout -q main`);
  const countGitProcesses = () => {
    fixture.write({ '../../trace': '' });
    const { stakes } = fixture.evaluate('git branch -D topic', {
      env: { GIT_CONFIG_GLOBAL: fixture.path('../../tracing') },
    });
    expect(stakes.commits).toHaveLength(1);
    return fixture.read('../../trace').match(/ start /g).length;
  };
  fixture.write({ '../../tracing': `[trace2]\nnormalTarget = ${fixture.path('../../trace')}\n` });
  const baselineCount = countGitProcesses();
  const createImportCommit = (_, index) => `commit refs/remotes/origin/b${index}
committer Dev <dev@example.com> 4000000000 +0000
data 4
work
from refs/heads/main
M 644 inline src/app.js
data <<END
${index}
END
`;
  const input = Array.from({ length: 2000 }, createImportCommit).join('\n');
  expect(fixture.run('git', ['fast-import', '--quiet'], { input }).status).toBe(0);
  expect(countGitProcesses()).toBe(baselineCount);
});
