// Losses caused by background subagents and background commands, and the placeholder files of Claude Code's sandbox.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { Session } from '../../helpers/session.ts';

const NOTES = Array.from({ length: 20 }, (_, index) => `Note ${index} of the user.\n`).join('');

const createSessionWithNotes = () => new Session(Fixture.createGuarded().write({ 'notes.md': NOTES }));

const sendStop = (session) => session.sendEvent({ hook_event_name: 'Stop' });

/** Returns a function that sends the notification of the command's end. */
function startBackgroundCommand(session, command, effect = ':') {
  session.run({ tool: 'Bash', input: { command, run_in_background: true } }, effect);
  const toolUseId = `${session.sessionId} ${session.callCount}`;
  const prompt = `<task-notification><tool-use-id>${toolUseId}</tool-use-id><status>completed</status></task-notification>`;
  return () => session.sendEvent({ hook_event_name: 'UserPromptSubmit', prompt });
}

function expectNotesRestoredByPath(session) {
  expect(session.runCommand('undo', 'notes.md', '--yes')).toMatchObject({ status: 0 });
  expect(session.fixture.read('notes.md')).toBe(NOTES);
}

describe("a background subagent's call", () => {
  const proposeSubagentCall = (session) => session.proposeCall('npm run docs', { event: { agent_id: 'subagent' } });

  test.each([
    ["the main thread's Stop event", sendStop],
    ['the next user prompt', (session) => session.endTurn()],
  ])('has its loss reported and restored if it outlives %s', (_, sendMainThreadEvents) => {
    const session = createSessionWithNotes();
    const { end } = proposeSubagentCall(session);
    sendMainThreadEvents(session);
    session.fixture.runShell('rm notes.md');
    const { agentMessage, userMessage } = end();
    for (const message of [agentMessage, userMessage, sendStop(session).userMessage]) {
      expect(message).toMatch(/`npm run docs`.*notes\.md \(20 lines, removed\)|notes\.md .* `npm run docs`/);
    }
    expectNotesRestoredByPath(session);
  });

  test('has its loss reported at its end, even if a call of the main thread observed it first', () => {
    const session = createSessionWithNotes();
    const { end } = proposeSubagentCall(session);
    session.fixture.runShell(': > notes.md');
    session.run('mkdir lib');
    expect(end().agentMessage).toContain('notes.md (20 lines, emptied)');
    expectNotesRestoredByPath(session);
  });

  test('has its loss reported at the turn end if it has no end event', () => {
    const session = createSessionWithNotes();
    proposeSubagentCall(session);
    session.fixture.runShell('rm notes.md');
    expect(sendStop(session).userMessage).toMatch(/notes\.md .* while `npm run docs` ran, and may be your own edit/);
    expectNotesRestoredByPath(session);
  });
});

describe("a background command's loss", () => {
  test('is reported once, at the end of the next call', () => {
    const session = createSessionWithNotes();
    startBackgroundCommand(session, 'npm run watch');
    session.fixture.runShell('rm notes.md');
    const { agentMessage, userMessage } = session.run('npm test', ':').endResponse;
    for (const message of [agentMessage, userMessage]) {
      expect(message).toContain('while `npm run watch` ran in the background: notes.md (20 lines, removed)');
    }
    expect(session.run('npm test', ':').endResponse.agentMessage).toBeUndefined();
    expect(session.runSuggestedUndo(agentMessage).status).toBe(0);
    expect([session.fixture.read('notes.md'), session.endTurn()]).toEqual([NOTES, undefined]);
  });

  test.each([
    ['run_in_background', (session) => startBackgroundCommand(session, 'npm run watch')],
    ['the & operator', (session) => session.run('npm run watch &', ':')],
    ['a timeout', (session) => session.proposeCall('npm run watch').end({ tool_response: { backgroundTaskId: 'a' } })],
  ])('is reported at the turn end and restored by path, for a command detached by %s', (_, startCommand) => {
    const session = createSessionWithNotes();
    startCommand(session);
    session.fixture.runShell('echo stub > notes.md');
    expect(session.endTurn()).toMatch(/notes\.md \(20 lines, now 1\) changed while .* ran in the background/);
    expectNotesRestoredByPath(session);
  });

  test("is reported in the turn that the command's notification starts", () => {
    const session = createSessionWithNotes();
    const sendNotification = startBackgroundCommand(session, 'npm run docs');
    sendStop(session);
    session.fixture.runShell('rm notes.md');
    sendNotification();
    expect(sendStop(session).userMessage).toContain('notes.md (20 lines, removed)');
    expectNotesRestoredByPath(session);
  });

  test('is reported if the user submits another prompt before the turn ends', () => {
    const session = createSessionWithNotes();
    startBackgroundCommand(session, 'npm run watch');
    session.fixture.runShell('rm notes.md');
    session.promptNumber++;
    session.sendEvent({ hook_event_name: 'UserPromptSubmit', prompt: 'also update the docs' });
    expect(session.run('npm test', ':').endResponse.agentMessage).toContain('notes.md (20 lines, removed)');
    expect(session.endTurn()).toContain('notes.md (20 lines, removed)');
  });

  test.each([
    ['in the body of a here-document', "cat > lib.rs <<'EOF'\nfn get(&self) {}\nEOF", false],
    ['after a here-document', "cat > lib.rs <<'EOF'\nfn get() {}\nEOF\n(sleep 9; rm notes.md) &", true],
    ['in a here-document that a shell runs', 'sh <<EOF\nnpm run watch &\nEOF', true],
  ])('is reported only if an & starts a command: %s', (_, command, isReported) => {
    const session = createSessionWithNotes();
    session.run(command, ':');
    session.fixture.runShell('rm notes.md');
    expect(session.endTurn() !== undefined).toBe(isReported);
  });

  test('is not reported if it happened between turns, but is restored by path', () => {
    const session = createSessionWithNotes();
    startBackgroundCommand(session, 'npm run watch');
    session.endTurn('rm notes.md');
    expect([session.run('npm test', ':').endResponse.userMessage, session.endTurn()]).toEqual([undefined, undefined]);
    expectNotesRestoredByPath(session);
  });

  test("does not include a removal after the command's notification", () => {
    const session = createSessionWithNotes();
    startBackgroundCommand(session, 'npm run docs')();
    session.fixture.runShell('rm notes.md');
    expect([session.run('npm test', ':').endResponse.userMessage, session.endTurn()]).toEqual([undefined, undefined]);
  });
});

describe('an ignored file that a development server rewrites', () => {
  const createRewriteCommand = (version) =>
    `mkdir -p artifacts; seq -f 'chunk ${version}%g' 20 > artifacts/manifest.txt`;

  function createSessionWithServer(setup = ':') {
    const session = new Session(Fixture.createGuarded({ '.gitignore': 'artifacts/\n' }).runShell(setup));
    startBackgroundCommand(session, 'npm run dev');
    return session;
  }

  /** Rewrites the file before and during each of three calls. Returns whether each call reported a loss. */
  const rewriteAroundCalls = (session) =>
    [1, 2, 3].map((index) => {
      session.fixture.runShell(createRewriteCommand(`before${index}x`));
      return session.run('npm test', createRewriteCommand(`during${index}x`)).endResponse.userMessage !== undefined;
    });

  test('is not reported if it was created while the server ran', () => {
    const session = createSessionWithServer();
    expect([rewriteAroundCalls(session), session.endTurn()]).toEqual([[false, false, false], undefined]);
  });

  test('is reported once if it predates the server, and again after a restore', () => {
    const session = createSessionWithServer(createRewriteCommand('original'));
    expect(rewriteAroundCalls(session)).toEqual([true, false, false]);
    expect(session.runSuggestedUndo(session.endTurn(), '--force', '--yes').status).toBe(0);
    expect(rewriteAroundCalls(session)).toEqual([true, false, false]);
  });

  test.each([
    ['a call names it', 'echo stub > artifacts/manifest.txt', 'echo stub > artifacts/manifest.txt'],
    ['a program removes it', 'make', 'rm artifacts/manifest.txt'],
  ])('is reported if %s', (_, command, effect) => {
    const session = createSessionWithServer();
    session.fixture.runShell(createRewriteCommand('edited'));
    expect(session.run(command, effect).endResponse.userMessage).toContain('artifacts/manifest.txt');
  });
});

describe("the placeholder files of Claude Code's sandbox", () => {
  const PLACEHOLDER_PATHS = ['.vscode', '.mcp.json', '.bashrc', '.claude/commands'];
  const CREATE_PLACEHOLDERS = `touch ${PLACEHOLDER_PATHS.join(' ')}; chmod 444 ${PLACEHOLDER_PATHS.join(' ')}`;
  const REMOVE_PLACEHOLDERS = `rm -f ${PLACEHOLDER_PATHS.join(' ')}`;
  const listPlaceholders = ({ fixture }) => PLACEHOLDER_PATHS.filter((path) => existsSync(fixture.path(path)));

  test('are neither a loss nor a change of the call during which they disappear', () => {
    const session = createSessionWithNotes();
    session.run('npm run docs', 'echo more >> notes.md');
    startBackgroundCommand(session, 'npm run watch', CREATE_PLACEHOLDERS);
    const { agentMessage, userMessage } = session.run('npm test', REMOVE_PLACEHOLDERS).endResponse;
    expect([agentMessage, userMessage, session.endTurn()]).toEqual([undefined, undefined, undefined]);
    expect(session.getHistory().calls).toMatchObject([{ command: 'npm run docs', files: ['notes.md'] }]);
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect([session.fixture.read('notes.md'), listPlaceholders(session)]).toEqual([NOTES, []]);
  });

  test.each(['undo', 'rewind'])('are not restored by %s along with a real loss', (command) => {
    const session = createSessionWithNotes();
    session.fixture.runShell(CREATE_PLACEHOLDERS);
    const { agentMessage } = session.run('npm run docs', `${REMOVE_PLACEHOLDERS} notes.md`).endResponse;
    expect(agentMessage).toContain('git does not have: notes.md (20 lines, removed).');
    expect(session.runCommand(command, '--yes').status).toBe(0);
    expect(session.runCommand('undo', '.mcp.json', '--yes').status).toBe(1);
    expect([session.fixture.read('notes.md'), listPlaceholders(session)]).toEqual([NOTES, []]);
  });

  test('do not include an empty writable file or a read-only file with content', () => {
    const session = createSessionWithNotes();
    const filesBefore = session.fixture.runShell('touch .keep; chmod 444 notes.md') && session.readFiles();
    session.run('npm run docs', 'rm -f .keep notes.md');
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.readFiles()).toEqual(filesBefore);
  });
});
