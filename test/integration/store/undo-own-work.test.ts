// Which changes are a session's own work, which may be discarded after a save, and which belong to the user.
import { expect, test, vi } from 'vitest';
import { runGit, Session, shiftClock } from '../../helpers/session.ts';

const editAppFile = (session) =>
  session.run(
    { tool: 'Edit', input: { file_path: 'src/app.js', old_string: '42', new_string: '43' } },
    'sed -i s/42/43/ src/app.js',
  );
const runLint = (session) => session.run('npm run lint', 'echo fixed >> src/util.js');
const createUserStep = (command) => (session) => session.endTurn(command);
const createAgentStep = (command) => (session) => session.run(command);
const disablePromptIds = (session) => Object.assign(session, { promptNumber: undefined });
const createConfigStep = (config) => (session) =>
  session.fixture.write({ '.claude/haltline.json': config }).runShell('git commit -qam config');
const createExternalStep = (command) => (session) => session.fixture.runShell(command);
const createUnendedStep = (call, command) => (session) =>
  session.proposeCall(call) && session.fixture.runShell(command);
const startConcurrentCall = (session) => new Session(session.fixture, 'two').proposeCall('npm run watch');
const writeDatabase = (session) => session.run('npm start', 'echo rows >> app.db');
const WRITE_ACTION = { kind: 'write', path: 'src/util.js', text: 'new' };
const initSiblingRepo = createExternalStep('cd ../other; git init -q; git add -A; git commit -qm start');
const createCommitCommand = (directory) => `cd ${directory}; echo more >> notes.md; git commit -qam more`;

/** The user edits app.js during a permission prompt of 10 s. The call then changes util.js. */
function runAfterPermissionPrompt(session) {
  // A file's ctime cannot be set, so the call's start is recorded in the past instead.
  const clockSpy = vi.spyOn(Date, 'now').mockReturnValue(Date.now() - 10_000);
  const { end } = session.proposeCall('npm run lint');
  clockSpy.mockRestore();
  session.fixture.runShell('echo mine >> src/app.js; sleep 0.05');
  const runTimeMs = Date.now();
  session.fixture.runShell('sleep 0.05; echo fixed >> src/util.js');
  // The guard assumes that the end's hook starts up to 1 s after the call has ended.
  const endTimeMs = Date.now() + 1000;
  using _endClockSpy = vi.spyOn(Date, 'now').mockReturnValue(endTimeMs);
  end({ duration_ms: endTimeMs - runTimeMs - 1000 });
}

const runLongCall = (session) =>
  session.run('make', () => {
    session.fixture.runShell('echo a >> src/util.js');
    shiftClock(6000);
  });

const switchToTopicBranch = createUserStep('git checkout -qb topic');

test.each([
  ['a directory that the agent created', [(session) => session.write('trials/a.json', '{}')], 'rm -rf trials'],
  ['an edit and a side effect', [editAppFile, runLint], 'git reset --hard'],
  ['an edit, after a user prompt', [editAppFile, createUserStep()], 'git restore src/app.js'],
  [
    'a side effect that a later call observed',
    [runLint, createAgentStep('mkdir lib'), createUserStep()],
    'git restore src/util.js',
  ],
  ['a stash, after a user prompt', [editAppFile, createAgentStep('git stash -q'), createUserStep()], 'git stash drop'],
  [
    'an edit that was stashed and popped',
    [editAppFile, createAgentStep('git stash -q'), createAgentStep('git stash pop -q')],
    'git restore src/app.js',
  ],
  [
    'a commit of own files',
    [switchToTopicBranch, createAgentStep('echo a > a.txt; git add a.txt; git commit -qm a')],
    'git reset --hard HEAD~1',
  ],
  [
    "an edit on top of the user's committed work",
    [createUserStep('echo mine >> src/app.js'), createAgentStep('git commit -qam mine'), editAppFile],
    'git restore src/app.js',
  ],
  [
    'a database that a server of the session created',
    [(session) => session.run('npm start', 'echo rows | tee app.db > app.db-wal')],
    'rm app.db app.db-wal',
  ],
  ['a side effect of the last call before a prompt', [runLint, createUserStep()], 'git restore src/util.js'],
  [
    'a write with no end event',
    [createUnendedStep(WRITE_ACTION, 'printf new > src/util.js'), createUserStep()],
    'git restore src/util.js',
  ],
  ['a change made after permission was granted', [runAfterPermissionPrompt], 'git restore src/util.js'],
  [
    'a database that a background command created',
    [(session) => session.run('npm start &', ':'), createExternalStep('echo rows > app.db')],
    'rm app.db',
  ],
  [
    'a database that the user has written to since',
    [writeDatabase, createUserStep('echo more >> app.db')],
    'rm app.db',
  ],
  [
    'a committed file that the agent moved and edited',
    [createAgentStep('mkdir d; mv src/app.js d/'), createAgentStep('echo more >> d/app.js')],
    'rm -rf d',
  ],
  [
    'an edit of a file that the user has just committed',
    [createUserStep('echo mine >> src/app.js'), runLint, createUserStep('git commit -qam mine'), editAppFile],
    'git restore src/app.js',
  ],
  ['an edit, if the client sends no prompt id', [disablePromptIds, editAppFile], 'git restore src/app.js'],
  [
    "the user's work, at the level save",
    [createConfigStep({ rules: { files: 'save' } }), createUserStep('mkdir d; echo mine > d/a')],
    'rm -rf d',
  ],
])('saves %s, passes the command, and restores it on undo', (_, steps, command) => {
  const session = new Session();
  for (const step of steps) step(session);
  const [filesBefore, commits] = [session.readFiles(), runGit(session.fixture, 'rev-list', '--all').split('\n').sort()];
  const { agentMessage, output } = session.run(command);
  expect(output.hookSpecificOutput).toEqual({ hookEventName: 'PreToolUse', additionalContext: agentMessage });
  session.run(/back: (.*)/.exec(agentMessage)[1], () => expect(session.runSuggestedUndo(agentMessage).status).toBe(0));
  expect(runGit(session.fixture, 'rev-list', '--all').split('\n').sort()).toEqual(commits);
  if (!command.includes('HEAD~1')) expect(session.readFiles()).toEqual(filesBefore);
});

test.each([
  ['with no record', [createUserStep('echo mine >> src/app.js')], 'git reset --hard'],
  ["on top of the user's edit", [createUserStep('echo mine >> src/app.js'), editAppFile], 'git restore src/app.js'],
  ["with the user's edit on top", [editAppFile, createUserStep('echo mine >> src/app.js')], 'git restore src/app.js'],
  [
    'that the user saved between two calls of a turn',
    [runLint, createExternalStep('echo mine >> src/app.js')],
    'git checkout .',
  ],
  [
    'of a call with no end event',
    [createUnendedStep('make', 'echo fixed >> src/util.js'), createUserStep()],
    'git restore src/util.js',
  ],
  ['of a call that is still open', [createUnendedStep('make', 'echo fixed >> src/util.js')], 'git restore src/util.js'],
  [
    'that differs from the content of a write with no end event',
    [createUnendedStep(WRITE_ACTION, 'echo other > src/util.js')],
    'git restore src/util.js',
  ],
  ["made while another session's program ran", [startConcurrentCall, runLint], 'git restore src/util.js'],
  ['that the user saved during a permission prompt', [runAfterPermissionPrompt], 'git restore src/app.js'],
  [
    'from a background command',
    [(session) => session.run('npm start &', ':'), createExternalStep('mkdir d; echo out > d/a')],
    'rm -rf d',
  ],
  ['in a database of the user', [createExternalStep('echo rows > app.db'), writeDatabase], 'rm app.db'],
  [
    "popped by a script from the user's stash",
    [createUserStep('echo mine >> src/app.js; git stash -q'), (session) => session.run('make', 'git stash pop -q')],
    'git reset --hard',
  ],
  [
    "that a reset unstaged from the user's commit",
    [
      switchToTopicBranch,
      createUserStep('echo mine >> src/app.js; git commit -qam a'),
      createAgentStep('git reset -q HEAD~1'),
    ],
    'git restore src/app.js',
  ],
  [
    'committed by the user in a sibling repository',
    [initSiblingRepo, editAppFile, createExternalStep(createCommitCommand('../other'))],
    'git -C ../other reset --hard HEAD~1',
  ],
  [
    'of another session',
    [createAgentStep('mkdir lib'), (session) => editAppFile(new Session(session.fixture, 'two'))],
    'git reset --hard',
  ],
  ['moved in from outside the project', [createAgentStep('mkdir d; mv ~/Documents/thesis.txt d/')], 'rm -rf d'],
  [
    'moved and edited',
    [createUserStep('echo mine > a'), createAgentStep('mkdir d; sed s/i/I/ a > d/b; rm a')],
    'rm -rf d',
  ],
  [
    'that a rebase stashed, and reapplied after a conflict',
    [
      createUserStep(`git checkout -qb topic; echo a > src/util.js; git commit -qam a; git checkout -q main
        echo b > src/util.js; git commit -qam b; git checkout -q topic; seq 9 >> README.md`),
      (session) =>
        expect(
          session.run('git rebase --autostash main', 'git rebase --autostash main || true').endResponse.agentMessage,
        ).toBeUndefined(),
      createAgentStep('git rebase --abort'),
    ],
    'git restore README.md',
  ],
  [
    'copied',
    [createUserStep('echo mine > a'), createAgentStep('mkdir d; cp a d/'), createAgentStep('rm a')],
    'rm -rf d',
  ],
  [
    "popped from the user's stash",
    [createUserStep('echo mine >> src/app.js; git stash -q'), createAgentStep('git stash pop -q')],
    'git reset --hard',
  ],
  [
    'stashed for the user',
    [createUserStep('echo mine >> src/app.js'), createAgentStep('git stash -q')],
    'git stash drop',
  ],
  [
    'committed for the user',
    [switchToTopicBranch, createUserStep('echo mine >> src/app.js'), createAgentStep('git commit -qam a')],
    'git reset --hard HEAD~1',
  ],
  [
    "amended into the user's commit",
    [
      switchToTopicBranch,
      createUserStep('echo mine > a; git add a; git commit -qm a'),
      editAppFile,
      createAgentStep('git commit -qa --amend -m a'),
    ],
    'git reset --hard HEAD~1',
  ],
  ['under the strict preset', [createConfigStep({ preset: 'strict' }), editAppFile], 'git restore src/app.js'],
  [
    'that is protected',
    [createConfigStep({ paths: { protected: ['d'] } }), createAgentStep('mkdir d; echo a > d/a')],
    'rm d/a',
  ],
  [
    'with checkpoints disabled',
    [createConfigStep({ checkpoints: { enabled: false } }), editAppFile],
    'git restore src/app.js',
  ],
  ['together with a loss that cannot be saved', [editAppFile], 'git restore src/app.js && dropdb shop'],
])('stops the loss of work %s', (_, steps, command) => {
  const session = new Session();
  for (const step of steps) step(session);
  expect(session.proposeCall(command)).toMatchObject({ status: 2, rule: expect.not.stringContaining('guard/') });
});

test('saves an own commit in a sibling repository, and restores it there', () => {
  const session = new Session();
  const { fixture } = session;
  initSiblingRepo(session);
  session.run(createCommitCommand('../other'));
  const commit = runGit(fixture, '-C', '../other', 'rev-parse', 'HEAD');
  const { agentMessage } = session.run('git -C ../other reset -q --hard HEAD~1');
  fixture.runShell('cd ../other; rm -f .git/ORIG_HEAD; git reflog expire --expire=now --all; git gc -q --prune=now');
  expect(session.runSuggestedUndo(agentMessage).status).toBe(0);
  expect(runGit(fixture, '-C', '../other', 'branch', '--contains', commit)).toMatch(/^undo-\d+-main$/);
});

test.each([
  ['an edit', [editAppFile], 'git restore src/app.js', false],
  ['a database', [writeDatabase], 'rm app.db', true],
  ['a side effect of a long-running call', [runLongCall], 'git restore src/util.js', true],
  [
    "the user's work, at the level save",
    [createConfigStep({ rules: { files: 'save' } }), createUserStep('mkdir d; echo mine > d/a')],
    'rm -rf d',
    true,
  ],
])('reports the save of %s to the user only if they may have contributed to it', (_, steps, command, isReported) => {
  const session = new Session();
  for (const step of steps) step(session);
  const { agentMessage, userMessage } = session.proposeCall(command);
  expect([agentMessage, userMessage]).toEqual([
    expect.stringContaining('haltline saved'),
    isReported ? agentMessage : undefined,
  ]);
});
