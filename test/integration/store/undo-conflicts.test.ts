// What undo and rewind do to a file that the user has changed since the call.
import { describe, expect, test, vi } from 'vitest';
import { runGuardCommand } from '../../../src/guard/commands/index.ts';
import { Workspace } from '../../../src/guard/workspace/workspace.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { createConfiguredSession, LAUNCHER_PATH, Session } from '../../helpers/session.ts';

const DRAFT_TEXT = Array.from({ length: 20 }, (_, index) => `Decision ${index + 1}\n`).join('');
const CONFLICTING_TEXT = 'stub\nmy later line\n';

/** Creates a session in which call 1 runs `script` on the user's draft.md. Also returns the user's loss notice. */
function createLossSession(script = 'echo stub > draft.md') {
  const session = new Session(Fixture.createGuarded().write({ 'draft.md': DRAFT_TEXT }));
  const { userMessage } = session.run('npm run docs', script).endResponse;
  return { session, userMessage };
}

function createConflictSession() {
  const { session } = createLossSession();
  session.endTurn('echo my later line >> draft.md');
  return session;
}

/** Runs a command with `--yes`, and runs `userScript` as soon as the preview has been printed. */
function runWithEditAfterPreview({ fixture }, args, userScript) {
  const installation = { ...fixture.installInfo, hookConfigurations: [] };
  const workspace = new Workspace(installation, fixture.env, { agent: '', cwd: fixture.repo });
  using stderrSpy = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  using stdoutSpy = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  stdoutSpy.mockImplementationOnce(() => Boolean(fixture.runShell(userScript)));
  const status = runGuardCommand([...args, '--yes'], workspace);
  return { status, preview: stdoutSpy.mock.calls[0][0], stderr: stderrSpy.mock.calls.join('') };
}

describe('without --force', () => {
  test.each(['undo', 'undo 1', 'undo draft.md', 'undo 1 draft.md', 'undo 1 .', 'rewind'])(
    '`%s` leaves a conflicting file alone',
    (command) => {
      const session = createConflictSession();
      const { status, stdout } = session.runCommand(...command.split(' '), '--yes');
      expect([status, session.fixture.read('draft.md')]).toEqual([1, CONFLICTING_TEXT]);
      expect(stdout).toContain('leave    draft.md: it has changed again since');
      const showArgs = /run\.sh (show [^`]*)`/.exec(stdout)[1].split(' ');
      expect(session.runCommand(...showArgs).stdout).toBe(DRAFT_TEXT);
    },
  );

  test('the printed undo command merges the lines that the user has written since, and only once', () => {
    const { session, userMessage } = createLossSession('tail -n 5 draft.md > rest; cat rest > draft.md; rm rest');
    session.endTurn('echo my later line >> draft.md');
    expect(session.runSuggestedUndo(userMessage, '--yes')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('merge    draft.md'),
    });
    expect(session.fixture.read('draft.md')).toBe(`${DRAFT_TEXT}my later line\n`);
    session.runSuggestedUndo(userMessage, '--yes');
    expect(session.fixture.read('draft.md')).toBe(`${DRAFT_TEXT}my later line\n`);
  });

  test.each(['echo stub > draft.md', 'rm draft.md'])(
    'the printed undo command keeps later lines that conflict with `%s`',
    (script) => {
      const { session, userMessage } = createLossSession(script);
      session.fixture.write({ 'draft.md': CONFLICTING_TEXT });
      expect(session.runSuggestedUndo(userMessage, '--yes').status).toBe(1);
      expect(session.fixture.read('draft.md')).toBe(CONFLICTING_TEXT);
    },
  );
});

describe('--force', () => {
  test.each(['undo', 'undo draft.md', 'undo 1 draft.md', 'rewind'])(
    '`%s --force` overwrites a conflicting file, and can be undone',
    (command) => {
      const session = createConflictSession();
      const { status, stdout } = session.runCommand(...command.split(' '), '--force', '--yes');
      expect([status, session.fixture.read('draft.md')]).toEqual([0, DRAFT_TEXT]);
      expect(stdout).toContain('are saved, and then overwritten');
      expect(session.runCommand('undo', /undo (\d+)/.exec(stdout)[1], '--yes').status).toBe(0);
      expect(session.fixture.read('draft.md')).toBe(CONFLICTING_TEXT);
    },
  );

  test('still merges later edits that do not conflict', () => {
    const { session } = createLossSession('tail -n 5 draft.md > rest; cat rest > draft.md; rm rest');
    session.endTurn('echo my later line >> draft.md');
    expect(session.runCommand('undo', 1, '--force', '--yes').status).toBe(0);
    expect(session.fixture.read('draft.md')).toBe(`${DRAFT_TEXT}my later line\n`);
  });

  test.each([
    [['--force', '--dry-run'], 0],
    [['--force'], 2],
    [['--force=false', '--yes'], 2],
    [['--force', '--yes=no'], 2],
  ])('changes nothing with %j', (options, expectedStatus) => {
    const session = createConflictSession();
    expect(session.runCommand('undo', 1, ...options).status).toBe(expectedStatus);
    expect(session.fixture.read('draft.md')).toBe(CONFLICTING_TEXT);
  });

  test('stops for an agent, and asks for confirmation after the next prompt', () => {
    const session = createConflictSession();
    const proposeUndo = (options) =>
      session.proposeCall(`sh ${LAUNCHER_PATH} undo 1 draft.md ${options}`, { event: { permission_mode: 'default' } });
    expect(['--yes', '--force --dry-run', '--force --yes'].map((options) => proposeUndo(options).rule)).toEqual([
      undefined,
      undefined,
      'undo/force',
    ]);
    session.endTurn();
    expect(proposeUndo('--force --yes').output.hookSpecificOutput.permissionDecision).toBe('ask');
  });

  test('stops for an agent that is allowed to rewind', () => {
    const session = createConfiguredSession({ rules: { 'undo/rewind': 'off' } });
    const getRule = (options) => session.proposeCall(`sh ${LAUNCHER_PATH} rewind ${options}`).rule;
    expect(['--yes', '--force --yes'].map(getRule)).toEqual([undefined, 'undo/force']);
  });
});

describe('a file that changes after the preview', () => {
  test.each([
    ['undo', 'echo stub > draft.md'],
    ['undo', 'rm draft.md'],
    ['undo --force', 'echo stub > draft.md'],
    ['rewind', 'echo stub > draft.md'],
  ])('is not overwritten by `%s` of `%s`', (command, script) => {
    const { session } = createLossSession(`${script}; rm README.md`);
    expect(runWithEditAfterPreview(session, command.split(' '), 'echo mine > draft.md')).toEqual({
      status: 1,
      preview: expect.stringContaining('restore  draft.md'),
      stderr: 'haltline: draft.md was not restored: it has changed since the preview.\n',
    });
    expect(['draft.md', 'README.md'].map((path) => session.fixture.read(path))).toEqual(['mine\n', '# app\n']);
  });

  test('is not removed by a rewind', () => {
    const { session } = createLossSession('echo new > created.md');
    expect(runWithEditAfterPreview(session, ['rewind'], 'echo mine >> created.md')).toMatchObject({
      status: 1,
      preview: expect.stringContaining('remove   created.md'),
    });
    expect(session.fixture.read('created.md')).toBe('new\nmine\n');
  });
});
