// Node.js reads the nearest package.json to resolve a `require`. The guard must start even if that file is invalid.
import { expect, test } from 'vitest';
import { Session } from '../../helpers/session.ts';

test('evaluates calls and runs undo with a merge conflict in package.json', () => {
  const session = new Session();
  const { fixture } = session;
  const originalText = fixture.read('package.json');
  const conflictText = '{\n<<<<<<< HEAD\n"name": "a"\n=======\n"name": "b"\n>>>>>>> other\n}\n';
  session.run('regenerate-everything', () => fixture.write({ 'package.json': conflictText }));

  expect(fixture.runHook('git status')).toMatchObject({ status: 0, stdout: '', stderr: '' });
  const { stdout, stderr } = fixture.runHook('rm -rf ~/Documents');
  expect(stdout + stderr).toContain('files/outside-project');
  expect(session.runLauncher('undo', '--yes')).toMatchObject({ status: 0 });
  expect(fixture.read('package.json')).toBe(originalText);
});
