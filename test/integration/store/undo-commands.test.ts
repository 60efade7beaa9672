// The history, diff, undo and rewind commands, as a user runs them after a turn.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { LAUNCHER_PATH, runGit, Session, shiftClock } from '../../helpers/session.ts';

const DRAFT_TEXT = 'one\ntwo\nthree\nfour\n';

/** Creates a session with two turns. Call 3 overwrites the user's draft.md. */
function createTwoTurnSession() {
  const session = new Session(Fixture.createGuarded().write({ 'draft.md': DRAFT_TEXT }));
  session.endTurn(':', 'make some trials');
  session.write('trials/a.json', '{}\n');
  session.run('rm -rf trials');
  session.endTurn(':', 'add billing\nand tidy the docs');
  session.run('npm run docs', 'echo stub > draft.md; echo new > made.md');
  session.run('sed -i s/42/43/ src/app.js');
  return session;
}

const readRepositoryState = (session) => ({
  files: session.readFiles(),
  status: runGit(session.fixture, 'status', '--porcelain=v2', '--branch'),
  refs: runGit(session.fixture, 'for-each-ref'),
});

describe('history', () => {
  test('groups calls by prompt and marks lost user content', () => {
    expect(createTwoTurnSession().runCommand('history').stdout.split('\n').slice(0, 5)).toEqual([
      ' "add billing and tidy the docs", just now',
      '    4   sed -i s/42/43/ src/app.js   src/app.js −1 +1',
      '    3 ! npm run docs                 draft.md −4 +1 (yours)',
      ' "make some trials", just now',
      '    2   rm -rf trials                trials/a.json removed',
    ]);
  });

  test('prints every documented JSON key', () => {
    const session = createTwoTurnSession();
    session.run('./prune', 'rm README.md');
    expect(session.getHistory('README.md')).toEqual({
      calls: [
        {
          id: 5,
          time: expect.stringMatching(/^\d{4}-.*Z$/),
          agent: 'claude',
          command: './prune',
          prompt: 'add billing and tidy the docs',
          files: ['README.md'],
          removed: ['README.md'],
          lost: [],
          refs: [],
          databases: [],
          unsure: false,
          leftOut: {},
        },
      ],
      leftOut: {},
      damaged: [],
    });
  });

  test('filters by --mine, by --since or by call id', () => {
    const session = createTwoTurnSession();
    const listCallIds = (...args) => session.getHistory(...args).calls.map(({ id }) => id);
    expect(session.getHistory('--mine').calls).toMatchObject([
      { id: 3, lost: ['draft.md'], prompt: 'add billing and tidy the docs' },
    ]);
    expect(session.runCommand('history', 3).stdout).toMatch(
      /Call 3.*npm run docs\n {2}draft.md −4 \+1 \(yours\)\n {2}made.md created/,
    );
    shiftClock(7_200_000);
    session.run('rm README.md');
    expect([listCallIds('--since', '1h'), listCallIds('--since=3h')]).toEqual([[5], [5, 4, 3, 2]]);
    expect([session.runCommand('history', '--since', 'soon').status, session.runCommand('history', 99).status]).toEqual(
      [2, 1],
    );
  });
});

describe('diff', () => {
  test('prints the changes of an undo as an applicable patch', () => {
    const session = createTwoTurnSession();
    const { stdout } = session.runCommand('diff', 2, 3);
    expect(stdout).toContain('--- a/draft.md\n+++ b/draft.md\n@@ -1 +1,4 @@\n-stub\n+one\n');
    expect(session.fixture.run('git', ['apply'], { input: stdout }).status).toBe(0);
    expect([session.fixture.read('draft.md'), session.fixture.read('trials/a.json')]).toEqual([DRAFT_TEXT, '{}\n']);
  });

  test('hides env file values and redacts tokens unless the user passes --reveal', () => {
    const token = ['ghp', 'x7Kq2Lm9Zr4Tb8Vn1Yc6Wd3Hs5Jf0Pg2Ae7Ui'].join('_');
    const files = {
      '.env': 'PORT=1\nDB_PASS=hunter2\n',
      'ci.yml': `token: ${token}\n`,
      'a.bin': '\0\u0001',
      'id.pem': '-----BEGIN KEY-----\nSEKRET6==\n-----END KEY-----\n',
    };
    const session = new Session(Fixture.createGuarded().write(files));
    session.run('make', 'echo PORT=1 > .env; rm ci.yml a.bin id.pem');
    const { stdout } = session.runCommand('diff');
    expect(stdout).toMatch(/\+DB_PASS=…[\s\S]*Binary or large[\s\S]*\+token: \*\*\*/);
    for (const hiddenText of ['hunter2', 'PORT', 'SEKRET', token]) expect(stdout).not.toContain(hiddenText);
    expect(session.runCommand('diff', '--reveal').stdout).toContain('+DB_PASS=hunter2');
    expect(
      ['diff', 'diff --reveal'].map(
        (commandArguments) => session.proposeCall(`sh ${LAUNCHER_PATH} ${commandArguments}`).rule,
      ),
    ).toEqual([undefined, 'undo/reveal']);
  });
});

describe('undo', () => {
  test('accepts several call ids, including calls that changed the same file', () => {
    const session = createTwoTurnSession();
    session.run('make', 'echo again > draft.md');
    expect(session.runCommand('undo', 3, 4, 5, '--yes').status).toBe(0);
    expect([session.fixture.read('draft.md'), runGit(session.fixture, 'diff', '--name-only')]).toEqual([
      DRAFT_TEXT,
      '',
    ]);
  });

  test('restores each path from its latest call, and fails for a path that no call changed', () => {
    const session = createTwoTurnSession();
    for (const operands of [
      [3, 'draft.md', 'typo.md'],
      ['draft.md', 'typo.md'],
    ]) {
      expect(session.runCommand('undo', ...operands, '--yes')).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('typo.md'),
      });
    }
    expect(session.runCommand('undo', 'draft.md', 'trials', '--yes').status).toBe(0);
    expect([session.fixture.read('draft.md'), session.fixture.read('trials/a.json')]).toEqual([DRAFT_TEXT, '{}\n']);
  });

  test("keeps the user's later changes to the call's file and to other files", () => {
    const session = createTwoTurnSession();
    session.endTurn('echo mine | tee -a src/app.js >> made.md');
    const filesBefore = session.readFiles();
    expect(session.runCommand('undo', '--yes')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('changed again since'),
    });
    expect(session.readFiles()).toEqual(filesBefore);
  });

  test("defaults to the latest call of the agent's own session", () => {
    const session = createTwoTurnSession();
    new Session(session.fixture, 'two').run('rm README.md');
    session.run(`sh ${LAUNCHER_PATH} undo --yes`, () => session.runCommand('undo', '--yes'));
    expect(runGit(session.fixture, 'diff', '--name-only')).toBe('README.md');
  });

  test("attributes a change to both of a session's first two calls if they overlap", () => {
    const session = new Session(Fixture.createGuarded().write({ 'draft.md': DRAFT_TEXT }));
    const calls = [session.proposeCall('make a'), session.proposeCall('make b')];
    session.fixture.runShell('rm draft.md');
    for (const { end } of calls) end();
    expect(session.getHistory().calls.map(({ command, files }) => `${command} ${files}`)).toEqual([
      'make b draft.md',
      'make a draft.md',
    ]);
  });

  test("excludes an edit that the user made during a permission prompt, even if another call's snapshot included it first", () => {
    // File timestamps follow the real clock, so the wait lies in the past and the call runs at the real time.
    shiftClock(-10_000);
    const session = new Session();
    const { end } = session.proposeCall('make');
    session.fixture.runShell('echo mine >> README.md');
    session.run('mkdir lib');
    shiftClock(10_000);
    session.fixture.runShell('rm src/app.js');
    end({ duration_ms: 5 });
    expect(session.getHistory().calls).toMatchObject([{ files: ['src/app.js'] }]);
  });

  test('restores a file that a background command removed', () => {
    const session = new Session(Fixture.createGuarded().write({ 'draft.md': DRAFT_TEXT }));
    session.run('npm run tidy &', ':');
    session.fixture.runShell('rm draft.md');
    expect([session.runCommand('undo', 'draft.md', '--yes').status, session.fixture.read('draft.md')]).toEqual([
      0,
      DRAFT_TEXT,
    ]);
  });

  test('restores a saved file whose call ran after its record was closed', () => {
    const session = new Session();
    session.write('d/a', 'own');
    const { agentMessage } = session.proposeCall('rm -rf d');
    session.endTurn();
    session.fixture.runShell('rm -r d');
    expect([session.runSuggestedUndo(agentMessage).status, session.fixture.read('d/a')]).toEqual([0, 'own']);
  });

  test('does not offer to restore the conflict markers of an aborted rebase', () => {
    const session = new Session();
    session.fixture.runShell(`git switch -qc topic; echo a | tee b.txt > README.md; git add -A; git commit -qm a
      git switch -q main; echo b > README.md; git commit -qam b; git switch -q topic`);
    session.run('git rebase main', 'git rebase main || true');
    session.run('git rebase --abort');
    expect(session.getHistory().calls).toEqual([]);
    expect(session.runCommand('undo', '--yes').output).toContain('nothing to bring back');
  });

  test.each([
    ['LF', ':'],
    ['autocrlf', 'git config core.autocrlf true'],
    ['SHA-256', 'rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm start'],
  ])('with %s, records no loss for a commit followed by a branch switch', (_, setup) => {
    const session = new Session(Fixture.createGuarded().runShell(`${setup}; git switch -qc topic`));
    session.write('src/new.js', 'feature\r\n');
    session.run('git add -A && git commit -qm feature && git switch -q main');
    expect(session.getHistory().calls).toEqual([]);
  });
});

describe('rewind', () => {
  const createDirtySession = () =>
    new Session(
      Fixture.createGuarded().runShell(
        `mkdir notes; echo plan > notes/plan.md; echo mine >> src/util.js; echo A=1 > .env`,
      ),
    );

  test('restores the working tree from before the last prompt, and can be undone', () => {
    const session = createDirtySession();
    session.write('earlier.md', 'from an earlier turn');
    session.endTurn('echo more >> notes/plan.md');
    const filesBefore = session.readFiles();
    session.run('mv src lib');
    session.run(
      'npm run migrate:new',
      'mkdir -p db/meta; echo sql > db/0001.sql; echo 1 > db/meta/journal; echo B=2 > .env',
    );
    session.write('lib/app.js', 'new');
    session.run('npm run tidy', 'rm -r notes; echo file > notes; rm README.md; mkdir README.md; echo a > README.md/a');
    session.endTurn(':', 'what have you done?');
    const filesAfter = session.readFiles();
    expect(session.runCommand('rewind', '--dry-run').status).toBe(0);
    const { status, stdout } = session.runCommand('rewind', '--yes');
    expect([status, session.readFiles(), existsSync(session.fixture.path('lib'))]).toEqual([0, filesBefore, false]);
    expect(session.runCommand('undo', /undo (\d+)/.exec(stdout)[1], '--yes').status).toBe(0);
    expect(session.readFiles()).toEqual(filesAfter);
  });

  test('reverts several turns, in one run or in several', () => {
    const [singleRunSession, doubleRunSession] = [createTwoTurnSession(), createTwoTurnSession()];
    for (const session of [singleRunSession, doubleRunSession]) {
      session.endTurn();
      session.write('last.md', 'text');
    }
    expect(singleRunSession.runCommand('rewind', 3, '--yes').output).toContain('only 2 turns');
    singleRunSession.runCommand('rewind', 2, '--yes');
    for (const _ of [1, 2]) doubleRunSession.runCommand('rewind', '--yes');
    for (const { fixture } of [singleRunSession, doubleRunSession])
      expect(runGit(fixture, 'status', '--porcelain')).toBe('?? draft.md');
    expect([
      singleRunSession.runCommand('rewind', '--yes').status,
      singleRunSession.runCommand('rewind', 'x').status,
    ]).toEqual([1, 2]);
  });

  test("keeps the user's intermediate and later changes, and a file that was moved into the project", () => {
    const session = createDirtySession();
    session.run('npm run gen', 'echo a | tee -a README.md src/app.js > made.md; mv ../other/notes.md .');
    session.fixture.runShell('echo mine >> README.md');
    session.run('npm run gen', 'echo b >> README.md');
    session.endTurn('echo mine >> made.md');
    const { status, stdout } = session.runCommand('rewind', '--yes');
    expect([status, [...stdout.matchAll(/leave +(\S+):/g)].map(([, name]) => name)]).toEqual([
      1,
      ['README.md', 'made.md', 'notes.md'],
    ]);
    expect(runGit(session.fixture, 'diff', '--name-only')).toBe('README.md\nsrc/util.js');
  });

  test("reverts the turn's commits, and leaves the user's earlier work uncommitted", () => {
    const session = createDirtySession();
    const stateBefore = readRepositoryState(session);
    session.write('src/new.js', 'new');
    session.run(
      'npm run gen && git add -A && git commit -qm work',
      'echo a | tee gen.js >> README.md; git add -A; git commit -qm work',
    );
    expect(session.runCommand('rewind', '--yes')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('move the branch main'),
    });
    expect(readRepositoryState(session)).toEqual(stateBefore);
  });

  test('returns to the original branch, and deletes the branch that the turn created', () => {
    const session = createDirtySession();
    const stateBefore = readRepositoryState(session);
    session.run('git switch -qc topic');
    session.write('src/app.js', 'new');
    session.run('git add -A && git commit -qm work');
    expect(session.runCommand('rewind', '--yes')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('delete the branch topic'),
    });
    expect(readRepositoryState(session)).toEqual(stateBefore);
  });

  test('aborts a rebase that the turn began', () => {
    const session = new Session();
    session.fixture.runShell(`git switch -qc topic; echo a > README.md; git commit -qam a
      git switch -q main; echo b > README.md; git commit -qam b; git switch -q topic`);
    const stateBefore = readRepositoryState(session);
    session.run('git rebase main', 'git rebase main >/dev/null 2>&1 || true');
    expect(session.runCommand('rewind', '--yes')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('abort the merge or rebase'),
    });
    expect(readRepositoryState(session)).toEqual(stateBefore);
    expect(existsSync(session.fixture.path('.git/rebase-merge'))).toBe(false);
  });

  test('does not count a turn whose changes cancel out', () => {
    const session = new Session();
    session.write('first.md', 'text');
    session.endTurn();
    session.write('scratch.md', 'text');
    session.run('rm scratch.md');
    session.endTurn();
    session.write('last.md', 'text');
    expect(session.runCommand('rewind', 2, '--yes').status).toBe(0);
    expect(runGit(session.fixture, 'status', '--porcelain')).toBe('');
  });

  test('keeps a file that another session may have written concurrently', () => {
    const session = new Session();
    const runningCall = session.proposeCall('npm test');
    new Session(session.fixture, 'two').run('npm run gen', 'echo theirs >> README.md');
    runningCall.end();
    session.write('made.md', 'new');
    const { status, stdout } = session.runCommand('rewind', '--yes');
    expect([status, session.fixture.read('README.md')]).toEqual([1, '# app\ntheirs\n']);
    expect(stdout).toContain('README.md: another session may have written it');
  });

  test("does not write another branch's files to the current branch", () => {
    const session = new Session();
    session.fixture.runShell(
      'git switch -qc other; echo other | tee only.js > src/app.js; git add -A; git commit -qm a; git switch -q main',
    );
    const stateBefore = readRepositoryState(session);
    session.run('git switch -q other');
    for (const path of ['only.js', 'src/app.js']) session.write(path, 'new');
    session.run('git commit -qam work && git switch -q main');
    session.write('made.md', 'new');
    expect(session.runCommand('rewind', '--yes')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('move the branch other'),
    });
    expect(readRepositoryState(session)).toEqual(stateBefore);
  });

  test('stops when an agent runs it, and asks for confirmation after the next prompt', () => {
    const session = createTwoTurnSession();
    const proposeCommand = (commandArguments) =>
      session.proposeCall(`sh ${LAUNCHER_PATH} ${commandArguments}`, { event: { permission_mode: 'default' } });
    expect(
      ['rewind --dry-run', 'rewind --yes'].map((commandArguments) => proposeCommand(commandArguments).rule),
    ).toEqual([undefined, 'undo/rewind']);
    session.endTurn();
    expect(proposeCommand('rewind --yes').output.hookSpecificOutput.permissionDecision).toBe('ask');
  });
});

test('escapes the control characters of prompts, commands, paths and file content', () => {
  const controlText = '\u001b[2J\u202E';
  const path = `a${controlText}\nb.md`;
  const session = new Session(Fixture.createGuarded().write({ [path]: `${controlText}\n` }));
  session.endTurn(':', `tidy ${controlText}`);
  session.run(`make '${controlText}'`, () => session.fixture.write({ [path]: 'stub\n' }));
  session.fixture.write({ [path]: 'mine\n' });
  for (const args of [
    ['history'],
    ['history', 1],
    ['diff'],
    ['undo', '--dry-run'],
    ['undo', `${path}.typo`],
    ['show', 1, `${path}.typo`],
    ['rewind', '--force', '--yes'],
  ]) {
    const { output } = session.runCommand(...args);
    expect(output, args[0]).toContain('a\\u001b[2J\\u202e\\nb.md');
    expect(output.replaceAll('\n', ''), args[0]).not.toMatch(/[\p{Cc}\u202E]/u);
  }
});

test('describes a change of only the mode', () => {
  const session = new Session();
  session.run('make', 'chmod +x src/app.js');
  expect(session.runCommand('history').stdout).toContain('src/app.js mode changed');
  expect(session.runCommand('undo', '--dry-run').stdout).toContain('src/app.js mode changed');
});

test('an option without its value is a usage error', () => {
  expect(new Session().runCommand('history', '--since')).toMatchObject({
    status: 2,
    output: "haltline: option '--since <when>' needs a value\n",
  });
});

test('log also runs from the generated directory', () => {
  const session = new Session();
  session.proposeCall('dropdb shop');
  expect(JSON.parse(session.runLauncher('log', '--json', '--since', '1d').stdout).byRule).toEqual({
    'postgres/dropdb': 1,
  });
});
