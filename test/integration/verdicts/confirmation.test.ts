// A stopped call that the agent repeats after the next user prompt results in a permission prompt.
import { describe, expect, test } from 'vitest';
import { createBinDirectory, Fixture } from '../../helpers/fixture.ts';
import { createConfiguredSession, Session, shiftClock } from '../../helpers/session.ts';

const RESET_COMMAND = 'git reset --hard';
const USER_EDITS = { 'README.md': 'my edit\n', 'src/app.js': 'my code\n' };

const createEditedSession = (config = {}) =>
  new Session(Fixture.createGuarded({ '.claude/haltline.json': config }).write(USER_EDITS));

function proposeCall(session, call, event) {
  const { status, stderr, output } = session.proposeCall(call, { event: { permission_mode: 'default', ...event } });
  const { permissionDecision = 'pass', permissionDecisionReason } = output.hookSpecificOutput ?? {};
  return status === 2
    ? { verdict: 'stop', text: stderr }
    : { verdict: permissionDecision, text: permissionDecisionReason };
}

/** Asserts that `call` stops, submits a user prompt, and returns the verdict and text for the repeated call. */
function repeatAfterPrompt(session, call, event) {
  expect(proposeCall(session, call, event).verdict).toBe('stop');
  session.endTurn();
  return proposeCall(session, call, event);
}

test('the first stop explains how to confirm, and the permission prompt lists the loss and a working undo command', () => {
  const session = createEditedSession();
  expect(proposeCall(session, RESET_COMMAND).text).toMatch(/ask the user\. If they agree, repeat the same call/);
  session.endTurn();
  const { verdict, text } = proposeCall(session, RESET_COMMAND);
  expect([verdict, text]).toEqual(['ask', expect.stringContaining('2 files: README.md, src/app.js')]);
  session.fixture.runShell(RESET_COMMAND).runShell(/back: (.*)/.exec(text)[1]);
  for (const [file, editedText] of Object.entries(USER_EDITS)) expect(session.fixture.read(file)).toBe(editedText);
});

test('the permission prompt lists every loss of the command line, including those that cannot be undone', () => {
  const { verdict, text } = repeatAfterPrompt(createEditedSession(), `${RESET_COMMAND} && dropdb shop`);
  expect(verdict).toBe('ask');
  for (const expectedText of ['src/app.js', 'postgres/dropdb', 'haltline saved 2 files', 'The rest cannot be undone'])
    expect(text).toContain(expectedText);
});

test('saves a deleted branch before the permission prompt', () => {
  const session = createEditedSession();
  session.fixture.runShell('git switch -qc idea; git commit -qam idea; git switch -q main');
  const { text } = repeatAfterPrompt(session, 'git branch -D idea');
  session.fixture.runShell('git branch -qD idea; git reflog expire --expire=now --all; git gc -q --prune=now');
  expect(session.fixture.runShell(/back: (.*)/.exec(text)[1]).run('git', ['show', 'idea:README.md']).stdout).toBe(
    'my edit\n',
  );
});

test.each([
  [{}, 'dropdb shop'],
  [{ checkpoints: { enabled: false } }, RESET_COMMAND],
])('with %j, the permission prompt for `%s` does not promise a backup', (config, call) => {
  const { verdict, text } = repeatAfterPrompt(createEditedSession(config), call);
  expect([verdict, /saved/.test(text), /not count on undo/.test(text)]).toEqual(['ask', false, true]);
});

test('asks about the same loss even if the command text differs', () => {
  const session = new Session(
    Fixture.createGuarded({ 'package.json': { scripts: { 'db:reset': 'prisma migrate reset' } } }),
  );
  proposeCall(session, 'pnpm db:reset');
  session.endTurn();
  expect(proposeCall(session, 'pnpm db:reset 2>&1 | tail').verdict).toBe('ask');
});

test('still asks if two guards receive the same prompt event', () => {
  const session = createEditedSession();
  proposeCall(session, RESET_COMMAND);
  session.endTurn();
  session.sendEvent({ hook_event_name: 'UserPromptSubmit', prompt: 'go on' });
  expect(proposeCall(session, RESET_COMMAND).verdict).toBe('ask');
});

test('suggests explain to the user, not to the agent, if the config can allow the call permanently', () => {
  const session = createEditedSession();
  const { stderr, userMessage } = session.proposeCall('dropdb shop');
  expect([stderr.includes('explain'), userMessage]).toEqual([
    false,
    expect.stringContaining("run.sh explain 'dropdb shop'"),
  ]);
  expect(session.proposeCall(RESET_COMMAND).userMessage).toBeUndefined();
});

test('does not suggest explain if the config allows the reset and its backup failed', () => {
  const session = createConfiguredSession({ databases: { resettable: ['shop'] } });
  const { stderr, userMessage } = session.proposeCall('dropdb shop', { env: { PATH: createBinDirectory('git') } });
  expect([stderr, userMessage]).toEqual([expect.stringContaining('could not be saved'), undefined]);
});

describe('the call is still stopped', () => {
  test('if the agent repeats it without a user prompt', () => {
    const session = createEditedSession();
    expect([1, 2, 3].map(() => proposeCall(session, RESET_COMMAND).verdict)).toEqual(['stop', 'stop', 'stop']);
  });

  test('in another session, or if it would lose more', () => {
    const session = createEditedSession();
    session.fixture.write({ 'notes.md': 'mine' });
    expect(repeatAfterPrompt(session, RESET_COMMAND).verdict).toBe('ask');
    expect(proposeCall(session, RESET_COMMAND, { session_id: 'two' }).verdict).toBe('stop');
    expect(proposeCall(session, `${RESET_COMMAND} && git clean -fd`).verdict).toBe('stop');
  });

  test.each([
    [
      'after a second user prompt',
      (session) => {
        session.endTurn();
        session.endTurn();
      },
    ],
    [
      'five minutes after the prompt',
      (session) => {
        session.endTurn();
        shiftClock(301_000);
      },
    ],
    [
      'after a background task notification',
      (session) => session.endTurn(':', '<task-notification>done</task-notification>'),
    ],
  ])('%s, so that no permission prompt blocks an unattended run', (_, advanceSession) => {
    const session = createEditedSession();
    proposeCall(session, RESET_COMMAND);
    advanceSession(session);
    expect(proposeCall(session, RESET_COMMAND).verdict).toBe('stop');
  });

  test('if the client reports no prompts, and no retry is advised', () => {
    const session = new Session(Fixture.createGuarded().write(USER_EDITS), 'one', { reportsCallEnd: false });
    expect(repeatAfterPrompt(session, RESET_COMMAND)).toEqual({
      verdict: 'stop',
      text: expect.not.stringContaining('repeat'),
    });
  });

  test.each([
    ['under the strict preset', { preset: 'strict' }, RESET_COMMAND, {}],
    ["for the guard's own files", {}, 'rm -rf .claude/hooks', {}],
    [
      'for a command line that also weakens the config',
      {},
      `${RESET_COMMAND}; echo '{"rules":{"git":"off"}}' > .claude/haltline.local.json`,
      {},
    ],
    ['for a command line that cannot be parsed', {}, `${RESET_COMMAND}; echo "`, {}],
    ['in an unknown permission mode', {}, RESET_COMMAND, { permission_mode: 'approveAll' }],
    ['in a client without permission prompts', {}, RESET_COMMAND, { prompt_id: undefined, turn_id: 'turn' }],
  ])('%s, and no retry is advised', (_, config, call, event) => {
    expect(repeatAfterPrompt(createEditedSession(config), call, event)).toEqual({
      verdict: 'stop',
      text: expect.not.stringContaining('repeat'),
    });
  });

  test('if it writes to the record of stopped calls', () => {
    expect(createEditedSession().proposeCall('echo "a b" >> ~/.local/state/haltline/stops/one').rule).toBe(
      'self/tamper',
    );
  });
});
