import { execFile } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createEventJson } from '../../../src/verify/hook.ts';
import { Fixture, getPackedCliPath } from '../../helpers/fixture.ts';
import { runCliInProcess } from '../../helpers/in-process.ts';
import { slowTest } from '../../helpers/thorough.ts';

const LOG_PATH = '../../.claude/haltline/log.jsonl';
const readLogReport = async (fixture, ...flags) =>
  JSON.parse((await runCliInProcess(fixture, ['log', '--json', ...flags])).stdout);

test('logs stops and warnings with mode 600 and secrets redacted, and does not log passes', async () => {
  const fixture = Fixture.createGuarded().write({ '.claude/haltline.json': { rules: { system: 'warn' } } });
  for (const command of ['ls', 'chmod 777 src', 'PGPASSWORD=hunter2 dropdb shop', 'rm -rf ~', 'rm -rf ~'])
    fixture.runHook(command);
  expect(fixture.read(LOG_PATH)).not.toContain('hunter2');
  expect(statSync(fixture.path(LOG_PATH)).mode & 0o777).toBe(0o600);
  const { entries, byRule, repeated, neverFired } = await readLogReport(fixture);
  expect(entries.map(({ level }) => level)).toEqual(['warn', 'block', 'block', 'block']);
  expect(byRule).toEqual({ 'files/root': 2, 'system/chmod-777': 1, 'postgres/dropdb': 1 });
  expect(repeated).toEqual([{ command: 'rm -rf ~', times: 2 }]);
  expect([neverFired.includes('git/force-push'), neverFired.includes('files/root')]).toEqual([true, false]);
  expect((await runCliInProcess(fixture, ['log'])).stdout).toMatch(/files\/root\s+█+ 2/);
});

test('keeps the closing backtick of a reason if the command ends with a secret', async () => {
  const fixture = Fixture.createGuarded();
  fixture.runHookInProcess('turso db destroy shop --token hunter2');
  expect((await readLogReport(fixture)).entries[0].reason).toContain('`turso db destroy shop --token ***` would');
});

test('--since excludes older entries, and a corrupt line is skipped', async () => {
  const oldEntry = JSON.stringify({
    version: 1,
    time: '2020-01-01T00:00:00Z',
    level: 'block',
    rule: 'git/clean',
    command: 'git clean -fd',
  });
  const fixture = Fixture.createGuarded().write({ [LOG_PATH]: `${oldEntry}\n{"time": "20\n` });
  fixture.runHookInProcess('rm -rf ~');
  expect([
    (await readLogReport(fixture)).entries.length,
    (await readLogReport(fixture, '--since', '7d')).entries.length,
  ]).toEqual([2, 1]);
  expect((await runCliInProcess(fixture, ['log', '--since', 'lately'])).status).toBe(2);
});

test('escapes control characters in terminal output', async () => {
  const fixture = Fixture.createGuarded();
  const { stderr } = fixture.runHookInProcess("rm -rf ~ '\u001b[2J\u009b\r'");
  expect((await runCliInProcess(fixture, ['log'])).stdout).toContain('\\u001b[2J\\u009b');
  expect(stderr).not.toContain('\u001b');
});

slowTest('rotates the log at its size limit and loses no entry under concurrent calls', async () => {
  const fixture = Fixture.createGuarded().write({ [LOG_PATH]: `${' '.repeat(1024 * 1024 - 1000)}\n` });
  const runHook = (index) =>
    new Promise((resolve) => {
      const options = { cwd: fixture.repo, env: { ...fixture.env, CLAUDE_PROJECT_DIR: fixture.repo } };
      execFile('/bin/sh', ['-c', fixture.hookCommand], options, resolve).stdin.end(
        createEventJson(`rm -rf ~ ${index}`, fixture.repo),
      );
    });
  await Promise.all(Array.from({ length: 20 }, (_, index) => runHook(index)));
  expect((await readLogReport(fixture)).entries).toHaveLength(20);
  expect(readFileSync(fixture.path(LOG_PATH)).length).toBeLessThan(20_000);
});

test('an unwritable log does not change the verdict', () => {
  const fixture = Fixture.createGuarded().write({ '../../.claude/haltline': 'a file in the way' });
  expect(fixture.runHookInProcess('rm -rf ~')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('files/root'),
  });
});

slowTest(
  'a TTY lists only this project and its worktrees, while --all, --json and a pipe list every project',
  async () => {
    const fixture = Fixture.createGuarded().runShell('git worktree add -q ../topic; ln -s app ../link');
    const projectPaths = { root: '.', deep: 'src', worktree: '../topic', linked: '../link', neighbour: '../app2' };
    const entries = Object.entries(projectPaths).map(([name, directory]) => {
      const entry = { time: '2026-01-01T00:00:00Z', level: 'block', rule: 'git/clean', command: `at-${name}` };
      return JSON.stringify({ ...entry, project: fixture.path(directory) });
    });
    fixture.write({ [LOG_PATH]: entries.join('\n') });
    const ttyFlags = ['--import', 'data:text/javascript,process.stdout.isTTY=true;process.stdout.hasColors=()=>false'];
    const runLogInTty = (cwd, ...flags) =>
      fixture.run(process.execPath, [...ttyFlags, getPackedCliPath(), 'log', ...flags], { cwd }).stdout;
    const parseProjectNames = (text) => text.match(/(?<=at-)\w+/g);
    const allNames = Object.keys(projectPaths);
    expect(parseProjectNames(runLogInTty('src'))).toEqual(allNames.slice(0, -1));
    expect(runLogInTty('.')).toContain('`haltline log --all` adds 1 from other projects');
    expect(runLogInTty('../other')).toMatch(/Nothing has been stopped in this project.*\n.*adds 5/);
    expect(
      [runLogInTty('.', '--all'), runLogInTty('.', '--json'), (await runCliInProcess(fixture, ['log'])).stdout].map(
        parseProjectNames,
      ),
    ).toEqual([allNames, allNames, allNames]);
  },
);
