import { describe, expect, test } from 'vitest';
import { injectFsError } from '../../helpers/faults.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runGit, Session, shiftClock } from '../../helpers/session.ts';

const GIT_STATE_SCRIPT = `git status --porcelain=v2 --branch; git for-each-ref refs/heads; git stash list
  git rev-parse -q --verify MERGE_HEAD; git rev-parse -q --verify REBASE_HEAD; git worktree list --porcelain`;

const readState = (session) => ({
  files: session.readFiles(),
  git: session.fixture.run('sh', ['-c', GIT_STATE_SCRIPT]).stdout,
});

/** Starts a turn on the branch topic, which conflicts with the branch rival. */
function createSession(userScript = ':') {
  const session = new Session();
  session.endTurn(`git switch -qc rival; echo rival > src/app.js; git commit -qam rival
    git switch -qc topic main; echo topic > src/app.js; git commit -qam topic; ${userScript}`);
  return session;
}

function rewindTurn(session, userScript) {
  session.endTurn(userScript);
  return session.runCommand('rewind', '--yes');
}

describe("rewind restores git's state exactly", () => {
  test.each([
    ['staged edits', 'echo user >> README.md; git add README.md; echo more >> README.md', 'git add -A'],
    ['a commit of uncommitted work', 'echo user > notes.md', 'git add -A; git commit -qm work'],
    ['a new branch', ':', 'git switch -qc feature; echo agent > new.js; git add -A; git commit -qm work'],
    ['a merge with a conflict', ':', 'git merge -q rival || true'],
    ['a rebase with a conflict', ':', 'git rebase -q rival || true'],
    ['a stash', 'echo user >> README.md', 'git stash -q'],
    ['a popped stash', 'echo user >> README.md; git stash -q', 'git stash pop -q'],
    ['a new worktree', ':', 'git worktree add -qb side ../side'],
  ])('after %s', (_, userScript, command) => {
    const session = createSession(userScript);
    const originalState = readState(session);
    session.run(command);
    expect(readState(session)).not.toEqual(originalState);
    const { status, output } = rewindTurn(session);
    expect(status, output).toBe(0);
    expect(readState(session)).toEqual(originalState);
  });
});

test.each([
  ["the user's commit", 'echo user > notes.md; git add -A; git commit -qm user'],
  ['a pushed commit', 'git push -qu origin topic'],
])('a branch with %s stays, and the files are reverted', (_, userScript) => {
  const session = createSession();
  session.run('echo agent >> README.md; git commit -qam agent');
  session.endTurn(userScript);
  const tip = runGit(session.fixture, 'rev-parse', 'topic');
  const { status, output } = session.runCommand('rewind', '--yes');
  expect(status, output).toBe(0);
  expect(output).toContain('stays');
  expect(runGit(session.fixture, 'rev-parse', 'topic')).toBe(tip);
  expect(runGit(session.fixture, 'diff', '--name-status', 'HEAD')).toBe('M\tREADME.md');
  expect(session.fixture.read('README.md')).toBe('# app\n');
});

test('a rewind that failed continues when run again, and keeps the previous turn', () => {
  const session = createSession();
  session.write('accepted.js', 'accepted\n');
  session.endTurn();
  const originalState = readState(session);
  session.run('echo agent >> README.md; echo agent >> src/util.js');
  const finalState = readState(session);
  let failureCount = 0;
  const removeFault = injectFsError('renameSync', (path) => path.includes('src/.halt') && ++failureCount, 'EIO');
  expect(rewindTurn(session).status).toBe(1);
  removeFault();
  expect(failureCount).toBe(1);
  const { status, output } = session.runCommand('rewind', '--yes');
  expect(status, output).toBe(0);
  expect(readState(session)).toEqual(originalState);
  expect(session.runCommand('undo', /undo (\d+)/.exec(output)[1], '--yes').status).toBe(0);
  expect(readState(session)).toEqual(finalState);
});

test("the user's stash and pop during a waiting call are not reverted", () => {
  const session = createSession('echo user >> README.md');
  session.proposeCall('npm test');
  session.fixture.runShell('git stash -q');
  session.write('new.js', 'agent\n');
  session.fixture.runShell('git stash pop -q');
  session.run('make', ':');
  rewindTurn(session);
  expect(session.readFiles()).not.toHaveProperty(['new.js']);
  expect(session.fixture.read('README.md')).toBe('# app\nuser\n');
});

test("a stash made after a permission prompt stays, since it may hold the user's edit", () => {
  const session = createSession('echo earlier >> README.md');
  const resetClock = shiftClock(-10_000);
  const { end } = session.proposeCall('git stash -u');
  resetClock();
  session.fixture.runShell('echo user > notes.md; git stash -qu');
  end({ duration_ms: 100 });
  expect(rewindTurn(session).output).toContain('stays');
  expect(runGit(session.fixture, 'show', 'stash^3:notes.md')).toBe('user');
});

test.each([
  ["the user's file in an ignored build directory", '-b side', 'mkdir dist; echo user > dist/notes.txt'],
  ["the user's commit on a detached HEAD", '--detach', 'echo user > notes.txt; git add -A; git commit -qm user'],
  ["the user's staged content", '-b side', 'echo staged > a.txt; git add a.txt; rm a.txt'],
])('a new worktree with %s stays', (_, options, userScript) => {
  const session = createSession();
  session.run(`git worktree add -q ${options} ../side`);
  session.endTurn(`cd ../side; ${userScript}`);
  const files = session.readFiles('../side');
  const { status, output } = session.runCommand('rewind', '--yes');
  expect(status, output).toBe(1);
  expect(session.readFiles('../side')).toEqual(files);
});

test('refuses a rebase that the user has continued to its next conflict', () => {
  const session = createSession('echo second > src/app.js; git commit -qam second');
  session.run('git rebase -q rival || true');
  session.endTurn('echo user > src/app.js; git add -A; git -c core.editor=true rebase --continue || true');
  const originalState = readState(session);
  expect(session.runCommand('rewind', '--yes').output).toContain('has been continued since');
  expect(readState(session)).toEqual(originalState);
});

test("a submodule's checkout and the commit of it are reverted", () => {
  const session = createSession('git -c protocol.file.allow=always submodule add -q "$PWD" lib; git commit -qm lib');
  const originalState = readState(session);
  session.run('git -C lib checkout -q HEAD~');
  session.run('git commit -qam downgrade');
  const { status, output } = rewindTurn(session);
  expect(status, output).toBe(0);
  expect(readState(session)).toEqual(originalState);
});

test('a rewind of `git init` exits 1 and says that the repository stays', () => {
  const session = new Session(Fixture.createGuarded().runShell('mv .git ../moved.git'));
  session.run('make', 'sleep 0.05; git init -q; echo agent > new.js');
  const { status, output } = rewindTurn(session);
  expect(output).toContain('repository is new, and stays');
  expect(status).toBe(1);
});

test('the undo of an overwritten path restores it after a later call has removed it', () => {
  const session = createSession("printf 'one\\ntwo\\nthree\\n' > notes.md");
  const { endResponse } = session.run('make', 'echo agent > notes.md');
  session.run('make', 'rm notes.md');
  const { status, output } = session.runSuggestedUndo(endResponse.agentMessage, '--yes');
  expect(status, output).toBe(0);
  expect(session.fixture.read('notes.md')).toBe('one\ntwo\nthree\n');
});

test('an ignored file that the turn committed stays on disk', () => {
  const session = createSession('mkdir dist; echo user > dist/notes.md; sleep 0.05');
  const originalState = readState(session);
  session.run('git add -f dist; git commit -qm build');
  const { status, output } = rewindTurn(session);
  expect(status, output).toBe(0);
  expect(readState(session)).toEqual(originalState);
});

test("the undo of a rewind restores the files after the user's later commit", () => {
  const session = createSession();
  session.run('echo committed > new.js; git add new.js; git commit -qm new');
  const { output } = rewindTurn(session);
  session.fixture.runShell('echo user > notes.md; git add notes.md; git commit -qm user');
  expect(session.runCommand('undo', /undo (\d+)/.exec(output)[1], '--yes').status).toBe(0);
  expect(session.fixture.read('new.js')).toBe('committed\n');
});

test('lists a file that changed while a call waited for permission, and leaves it', () => {
  const session = createSession();
  const { end } = session.proposeCall('make');
  session.fixture.write({ 'notes.md': 'user\n' });
  shiftClock(10_000);
  end({ duration_ms: 100 });
  expect(rewindTurn(session).output).toContain('waited for permission, may be your own edits, and stay: notes.md');
  expect(session.fixture.read('notes.md')).toBe('user\n');
});

test('an untracked file is restored after one call has ignored its directory and the next has overwritten it', () => {
  const session = createSession('mkdir build; echo user > build/notes.md');
  const originalState = readState(session);
  session.run('make', 'echo build/ >> .gitignore');
  session.run('make', 'echo agent > build/notes.md');
  const { status, output } = rewindTurn(session);
  expect(status, output).toBe(0);
  expect(readState(session)).toEqual(originalState);
});

describe("the user's work between two calls survives a rewind", () => {
  test.each(['mv new.md moved.md', 'git stash -qu', 'git add -A; git commit -qm work; git switch -q main'])(
    'an edit, followed by %s',
    (command) => {
      const session = createSession();
      session.run('git switch -qc feature');
      session.write('new.md', 'agent\n');
      session.fixture.runShell('echo user >> new.md');
      session.run(command);
      const { status, output } = rewindTurn(session);
      expect(session.fixture.read('new.md')).toBe('agent\nuser\n');
      expect(output).toContain('new.md was edited between two calls');
      expect(status).toBe(1);
    },
  );

  test('a commit that the agent then squashed', () => {
    const session = createSession();
    session.run('git switch -qc feature');
    session.fixture.runShell('echo user > notes.md; git add -A; git commit -qm user');
    session.run('git reset -q --soft topic; git commit -qm squashed');
    const { output } = rewindTurn(session);
    expect(runGit(session.fixture, 'log', '--branches', '--format=%s'), output).toContain('user');
  });
});

test('a file from an unscanned directory stays after two moves, as it is the only copy', () => {
  const session = createSession('mkdir dist; echo user > dist/notes.md; sleep 0.05');
  session.run('make', 'mv dist/notes.md first.md; sleep 0.05');
  session.run('mv first.md second.md');
  expect(rewindTurn(session).status).toBe(1);
  expect(session.fixture.read('second.md')).toBe('user\n');
});

test("an agent's undo of a path exits 1 and keeps the user's later version", () => {
  const session = createSession();
  session.write('README.md', 'agent\n');
  session.endTurn('echo user > README.md');
  let result;
  session.run('sh .claude/hooks/haltline/run.sh undo README.md --yes', () => {
    result = session.runCommand('undo', 'README.md', '--yes');
  });
  expect(result.status, result.output).toBe(1);
  expect(session.fixture.read('README.md')).toBe('user\n');
});
