// Input that makes a Node API throw something other than a system error must still get an ordinary verdict.
import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

const SILENT_PASS = { status: 0, stdout: '', stderr: '' };

test.each([
  ['a deleted path', 'rm -rf "a\0b"'],
  ['a glob', 'rm a\0b/*'],
  ['a redirection target', 'echo text > "a\0b/c"'],
  ['a copy', 'cp README.md "a\0b" && cat "a\0b" && mv "c\0d" e && cat e'],
  ['a script path', 'sh "a\0b.sh"'],
  ['a directory', 'cd "a\0b" && touch c'],
  ['a written file', { kind: 'write', path: 'a\0b', text: 'text' }],
  ['a read file', { kind: 'read', path: 'a\0b/.env' }],
])('a NUL byte in %s passes, before and after the call', (_, example) => {
  const fixture = Fixture.createGuarded();
  const event = { session_id: 'session', tool_use_id: 'call' };
  expect(fixture.runHookInProcess(example, { event })).toEqual(SILENT_PASS);
  const endEvent = { ...event, hook_event_name: 'PostToolUse' };
  expect(fixture.runHookInProcess(example, { event: endEvent, args: ['--after'] })).toEqual(SILENT_PASS);
});

test('a NUL byte in the working directory passes', () => {
  const options = { cwd: 'a\0b', env: { CLAUDE_PROJECT_DIR: undefined } };
  expect(Fixture.createGuarded().runHookInProcess('touch c', options)).toEqual(SILENT_PASS);
});

test('a .gz file that is not gzip data passes', () => {
  const fixture = Fixture.createGuarded().write({ 'dump.sql.gz': 'plain text' });
  expect(fixture.evaluate('zcat dump.sql.gz | psql shop')).toBeUndefined();
});

test.each([0, 5, 40])('a git index truncated to %i bytes blocks a reset without an internal error', (length) => {
  const fixture = Fixture.createGuarded();
  truncateSync(fixture.path('.git/index'), length);
  expect(fixture.runHookInProcess('git reset --hard').stderr).toMatch(/\((guard\/git-failed|git\/discard-work)\)/);
});

test('a malformed percent-escape in a database URL does not prevent the stop', () => {
  const finding = Fixture.createGuarded().evaluate('psql postgres://localhost/shop%zz -c "DROP TABLE orders"');
  expect(finding.rule).not.toMatch(/^guard\//);
});

test.each(['', '{', '{"hook_event_name":"PostToolUse"}', '{"hook_event_name":{"toString":1}}'])(
  'the malformed lifecycle event %j gets an empty reply',
  (payload) => {
    expect(Fixture.createGuarded().sendInProcess(payload, { args: ['--after'] })).toEqual(SILENT_PASS);
  },
);
