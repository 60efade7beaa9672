import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { configureDebugLog, logDebug } from '../../../src/guard/util/debug.ts';
import { expectStop } from '../../helpers/assertions.ts';
import { injectFsError, mockFsFunction } from '../../helpers/faults.ts';
import { Fixture } from '../../helpers/fixture.ts';

const DEBUG_ENV = { HALTLINE_DEBUG: '1' };
/** Matches no credential format, so redaction alone would not remove it. */
const PRIVATE_WORD = 'quokka7marmalade';

function createFixture() {
  onTestFinished(() => configureDebugLog(undefined));
  return Fixture.createGuarded().write({ 'README.md': 'uncommitted edit' });
}

const getLogPath = (fixture) => join(fixture.home, '.local/state/haltline/debug.log');
const readLog = (fixture) => readFileSync(getLogPath(fixture), 'utf8');

function readEntries(fixture, type) {
  const lines = readLog(fixture).trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line)).filter((entry) => entry.type === type);
}

test.each([undefined, '', '0'])('writes no log if HALTLINE_DEBUG is %j', (value) => {
  const fixture = createFixture();
  fixture.runHookInProcess('git reset --hard', { env: { HALTLINE_DEBUG: value } });
  expect(existsSync(getLogPath(fixture))).toBe(false);
});

test('does not compute the fields of an entry if the log is disabled', () => {
  const getFields = vi.fn();
  logDebug('event', getFields);
  expect(getFields).not.toHaveBeenCalled();
});

test('the installed hook logs events and git runs to a private file, and its reply is unchanged', () => {
  const fixture = createFixture();
  const { status, stdout, stderr } = fixture.runHook('git reset --hard');
  expect(fixture.runHook('git reset --hard', { env: DEBUG_ENV })).toMatchObject({ status, stdout, stderr });
  expect(statSync(getLogPath(fixture)).mode & 0o777).toBe(0o600);
  const durationMs = expect.any(Number);
  expect(readEntries(fixture, 'event')).toMatchObject([
    { kind: 'call', verdict: 'block', rule: 'git/discard-work', durationMs },
  ]);
  expect(readEntries(fixture, 'git')).toContainEqual(
    expect.objectContaining({ subcommand: 'status', status: 0, durationMs }),
  );
});

test('logs lifecycle events by kind', () => {
  const fixture = createFixture();
  const options = { env: DEBUG_ENV, args: ['--after'] };
  fixture.runHookInProcess('ls', { ...options, event: { hook_event_name: 'PostToolUse' } });
  fixture.sendInProcess('{', options);
  expect(readEntries(fixture, 'event')).toMatchObject([{ kind: 'call-end' }, { kind: 'unrecognized' }]);
  expect(readEntries(fixture, 'exception')).toEqual([]);
});

test('logs an ignored system error with its stack and without its path', () => {
  const fixture = createFixture();
  injectFsError('lstatSync', (path) => path.includes(PRIVATE_WORD), 'EACCES');
  expect(fixture.runHookInProcess(`rm ${PRIVATE_WORD}`, { env: DEBUG_ENV }).status).toBe(0);
  const entry = readEntries(fixture, 'system-error').find(({ code }) => code === 'EACCES');
  expect(entry.syscall).toBe('lstatSync');
  expect(entry.stack.join()).toContain('disk.ts');
  expect(readLog(fixture)).not.toContain(PRIVATE_WORD);
});

test('a bug inside a file operation blocks the call, and is logged without the input that its message quotes', () => {
  const fixture = createFixture();
  mockFsFunction('lstatSync', (original, path, ...rest) => {
    if (path.includes(PRIVATE_WORD)) throw new TypeError(`token=abc123 is invalid: '${path}'\n    at ${PRIVATE_WORD}`);
    return original(path, ...rest);
  });
  expectStop(fixture.runHookInProcess(`rm ${PRIVATE_WORD}`, { env: DEBUG_ENV }), 'guard/error');
  const [entry] = readEntries(fixture, 'exception');
  expect(entry).toMatchObject({ name: 'TypeError', message: 'token=*** is invalid…' });
  expect(entry.stack.join()).toContain('disk.ts');
  expect(readLog(fixture)).not.toContain(PRIVATE_WORD);
});

test('logs an exception that ends the process', () => {
  const fixture = createFixture().write({ '.claude/hooks/haltline/store.cjs': '(function () { null.missing; })' });
  expect(fixture.runHook({ kind: 'write', path: 'new.txt', text: 'text' }, { env: DEBUG_ENV }).status).toBe(2);
  expect(readEntries(fixture, 'exception').at(-1).stack.join()).toContain('finalizeFindings');
});

test('logs no command text, output, prompt or environment value', () => {
  const fixture = createFixture();
  const env = { ...DEBUG_ENV, DEPLOY_TARGET: PRIVATE_WORD };
  const command = `git reset --hard ${PRIVATE_WORD}; rm -r README.md/$DEPLOY_TARGET`;
  fixture.runHookInProcess(command, { env });
  for (const event of [
    { hook_event_name: 'PostToolUse', tool_response: { stdout: PRIVATE_WORD } },
    { hook_event_name: 'UserPromptSubmit', prompt: PRIVATE_WORD },
  ]) {
    fixture.runHookInProcess(command, { env, event, args: ['--after'] });
  }
  expect(readEntries(fixture, 'event')).toHaveLength(3);
  expect(readLog(fixture)).not.toContain(PRIVATE_WORD);
});

test('an unwritable log does not change the verdict', () => {
  const fixture = createFixture();
  mkdirSync(getLogPath(fixture), { recursive: true });
  expectStop(fixture.runHookInProcess('git reset --hard', { env: DEBUG_ENV }), 'git/discard-work');
  expect(fixture.runHookInProcess('ls', { env: DEBUG_ENV })).toEqual({ status: 0, stdout: '', stderr: '' });
});
