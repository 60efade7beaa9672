// How init and uninstall handle the pin, the store, ignore rules and file ownership.
import { chownSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Fixture, getPackedCliPath } from '../../helpers/fixture.ts';
import { runCliInProcess, runInstall, runUninstall } from '../../helpers/in-process.ts';
import { Session } from '../../helpers/session.ts';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const PIN_DIRECTORY = '.git/haltline';

const getGitStatus = (fixture) => fixture.run('git', ['status', '--porcelain', '-uall']).stdout;

test('the preview lists the pin and the store, and a dry run creates neither', async () => {
  const fixture = Fixture.create();
  const { output } = await runCliInProcess(fixture, ['--dry-run']);
  expect(output).toContain('pin this clone');
  expect(output).toContain(`in ${fixture.home}/.local/state/haltline.`);
  expect(output).toContain('7 days, up to 1024 MB');
  expect([fixture.path(PIN_DIRECTORY), `${fixture.home}/.local`].filter(existsSync)).toEqual([]);
});

test('init pins the clone unless --no-pin is given, and the pin does not appear in git status', async () => {
  const fixture = await runInstall(Fixture.create(), '--no-pin');
  expect([PIN_DIRECTORY, LOCAL_SETTINGS_PATH].filter((name) => existsSync(fixture.path(name)))).toEqual([]);
  const statusBeforePin = getGitStatus(fixture);
  expect((await runCliInProcess(fixture, ['--yes', '--no-verify'])).output).toContain('pin this clone');
  expect(fixture.read(`${PIN_DIRECTORY}/hooks/haltline/guard.cjs`)).toBe(
    fixture.read('.claude/hooks/haltline/guard.cjs'),
  );
  expect(getGitStatus(fixture)).toBe(statusBeforePin);
  expect((await runCliInProcess(fixture, ['--yes', '--no-verify'])).output).toContain('Everything is up to date');
});

test('a second init and `pin` both update the pinned copy', async () => {
  const fixture = await runInstall(Fixture.createGuarded(), '--preset', 'strict');
  expect(fixture.readJson(`${PIN_DIRECTORY}/haltline.json`).preset).toBe('strict');
  fixture.write({ '.claude/haltline.json': { protectedBranches: ['release'] } });
  expect(fixture.runCli(['pin']).status).toBe(0);
  expect(fixture.readJson(`${PIN_DIRECTORY}/haltline.json`)).toEqual({ protectedBranches: ['release'] });
});

test('init leaves invalid local settings unchanged and reports why the clone is not pinned', async () => {
  const fixture = Fixture.create().write({ [LOCAL_SETTINGS_PATH]: '{ "model": ' });
  expect((await runCliInProcess(fixture, ['--yes', '--no-verify'])).output).toMatch(
    /not pinned.*settings\.local\.json/,
  );
  expect(fixture.read(LOCAL_SETTINGS_PATH)).toBe('{ "model": ');
});

test.each([
  undefined,
  '{\n  "permissions": { "allow": ["Bash(ls)"] }\n}\n',
  '\uFEFF{\r\n\t"model": "opus"\r\n}',
  '{ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "echo hi" }] }] } }',
])('uninstall removes the pin from %j', async (text) => {
  const fixture = await runInstall(
    Fixture.create().write({ '.git/info/exclude': 'mine\n', ...(text && { [LOCAL_SETTINGS_PATH]: text }) }),
  );
  expect(fixture.read(LOCAL_SETTINGS_PATH)).toContain('haltline');
  expect((await runUninstall(fixture)).status).toBe(0);
  expect(existsSync(fixture.path(LOCAL_SETTINGS_PATH)) ? fixture.read(LOCAL_SETTINGS_PATH) : undefined).toBe(text);
  expect(existsSync(fixture.path(PIN_DIRECTORY))).toBe(false);
  expect(fixture.read('.git/info/exclude')).toBe('mine\n');
});

test('removes the pin when Claude Code is deselected', async () => {
  const fixture = await runInstall(Fixture.createGuarded(), '--agents', 'gemini');
  expect([PIN_DIRECTORY, LOCAL_SETTINGS_PATH].filter((name) => existsSync(fixture.path(name)))).toEqual([]);
});

test('uninstall --yes reports the store path and keeps the checkpoints, so undo still works', async () => {
  const session = new Session(Fixture.createGuarded().write({ 'notes.md': 'mine\n' }));
  session.run('./tidy', ': > notes.md');
  expect((await runUninstall(session.fixture)).output).toContain(session.storeDirectory);
  expect((await runCliInProcess(session.fixture, ['undo', '--yes'])).status).toBe(0);
  expect(session.fixture.read('notes.md')).toBe('mine\n');
});

test.each(['', '.claude/\n', '*.cjs\n'])(
  'the commit command that init prints works with the ignore rules %j',
  async (ignoreRules) => {
    const fixture = Fixture.create().write({ '.gitignore': ignoreRules });
    const [commitCommand] = /git add .*\n.*/.exec((await runCliInProcess(fixture, ['--yes', '--no-verify'])).stdout);
    const committedFiles = fixture.runShell(commitCommand).run('git', ['ls-tree', '-r', '--name-only', 'HEAD']).stdout;
    expect(committedFiles).toContain('.claude/hooks/haltline/guard.cjs');
    expect(committedFiles).not.toContain(LOCAL_SETTINGS_PATH);
  },
);

test('init removes only the temporary files of a killed run', async () => {
  const fixture = Fixture.createGuarded().write({
    '.claude/settings.json.4242.tmp': '{',
    '.claude/hooks/haltline/engine.cjs.4242.tmp': '//',
    '.claude/notes.1.tmp': 'mine',
  });
  const remainingFiles = readdirSync((await runInstall(fixture)).path('.claude'), { recursive: true });
  expect(remainingFiles.filter((name) => name.endsWith('.tmp'))).toEqual(['notes.1.tmp']);
});

test.runIf(process.getuid() === 0)('preserves the owner of the settings file when run as root', async () => {
  const fixture = Fixture.create().write({ '.claude/settings.json': '{}' });
  chownSync(fixture.path('.claude/settings.json'), 1234, 1234);
  expect(statSync((await runInstall(fixture)).path('.claude/settings.json'))).toMatchObject({ uid: 1234, gid: 1234 });
});

test('exits 1 on an older Node and prints the version that package.json requires', () => {
  const fixture = Fixture.getShared();
  const versionOverrideUrl = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '18.20.4' })`;
  const requiredVersion = JSON.parse(readFileSync('package.json', 'utf8')).engines.node.replace('>=', '');
  expect(fixture.run(process.execPath, ['--import', versionOverrideUrl, getPackedCliPath(), '--help'])).toMatchObject({
    status: 1,
    stderr: `haltline: Node ${requiredVersion} or later is needed, and this is 18.20.4.\n`,
  });
});
