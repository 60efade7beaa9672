// The `show` command, which prints a file as it was before a call.
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { LAUNCHER_PATH, Session } from '../../helpers/session.ts';

/** Creates a session with the uncommitted `files`, in which call 1 runs `script`. */
function createSession(files, script) {
  const session = new Session(Fixture.createGuarded().write(files));
  session.run('make', script);
  return session;
}

test('prints the version from before the given call, and changes no file', () => {
  const session = createSession({ 'draft.md': 'first\r\nno final newline' }, 'echo second > draft.md');
  session.run('make', 'echo third > draft.md');
  expect([1, 2].map((id) => session.runCommand('show', id, 'draft.md'))).toMatchObject([
    { status: 0, stdout: 'first\r\nno final newline', stderr: '' },
    { status: 0, stdout: 'second\n', stderr: '' },
  ]);
  expect(session.fixture.read('draft.md')).toBe('third\n');
});

test('prints a removed tracked file, by a path relative to the working directory', () => {
  const session = createSession({}, 'rm src/app.js');
  expect(session.runCommand('show', 1, 'app.js', { cwd: 'src' }).stdout).toBe('export const answer = 42;\n');
});

test('writes the exact bytes of a binary file of several chunks to a pipe', () => {
  const fixture = Fixture.createGuarded();
  const bytes = Buffer.from(Uint8Array.from({ length: 2_500_000 }, (_, index) => index % 251));
  fixture.run('sh', ['-c', 'cat > image.bin'], { input: bytes });
  new Session(fixture).run('make', 'rm image.bin');
  const { status, stdout } = fixture.run('sh', [LAUNCHER_PATH, 'show', '1', 'image.bin'], { encoding: 'buffer' });
  expect([status, stdout.length, stdout.equals(bytes)]).toEqual([0, bytes.length, true]);
});

test.each([
  ['.env', 'DB_PASS=hunter2\n'],
  ['ci.yml', `token: ${['ghp', 'x7Kq2Lm9Zr4Tb8Vn1Yc6Wd3Hs5Jf0Pg2Ae7Ui'].join('_')}\n`],
])('prints the credential in %s only with --reveal, which stops for an agent', (path, text) => {
  const session = createSession({ [path]: text }, `rm ${path}`);
  expect(session.runCommand('show', 1, path)).toMatchObject({
    status: 1,
    output: `haltline: ${path} holds secrets. Add --reveal to print it.\n`,
  });
  expect(session.runCommand('show', 1, path, '--reveal')).toMatchObject({ status: 0, stdout: text });
  const getRule = (options) => session.proposeCall(`sh ${LAUNCHER_PATH} show 1 ${path} ${options}`).rule;
  expect(['', '--reveal'].map(getRule)).toEqual([undefined, 'undo/reveal']);
});

test('exits with status 2 for a usage error and 1 for a missing version, with nothing on stdout', () => {
  const session = createSession({ 'notes/plan.md': 'plan\n' }, 'rm -r notes; echo new > created.md');
  const usageMessage = "show takes a call's id, and one path";
  for (const [operands, status, message] of [
    [[], 2, usageMessage],
    [[1], 2, usageMessage],
    [[1, 1], 2, usageMessage],
    [['notes/plan.md'], 2, usageMessage],
    [['notes/plan.md', 1], 2, usageMessage],
    [[1, 'notes/plan.md', 'created.md'], 2, usageMessage],
    [[99, 'notes/plan.md'], 1, 'There is no call 99'],
    [[1, 'created.md'], 1, 'created.md did not exist before that call'],
    [[1, 'typo.md'], 1, 'No snapshot has typo.md'],
    [[1, 'notes'], 1, 'notes is a directory'],
    [[1, 'src'], 1, 'src is a directory'],
    [[1, 'db:shop'], 1, 'did not change the database shop'],
  ]) {
    expect(session.runCommand('show', ...operands), operands.join(' ')).toMatchObject({
      status,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  }
});
