// Answers the interactive prompts of the CLI in a real terminal.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Fixture, getPackedCliPath } from '../helpers/fixture.ts';
import { Session } from '../helpers/session.ts';
import { openTerminal } from '../helpers/terminal.ts';

const SETTINGS_PATH = '.claude/settings.json';

const openCliTerminal = (fixture, args, columns) =>
  openTerminal(fixture, `node '${getPackedCliPath()}' ${args}`, { columns });

const COMMON_PROMPTS = ['Preset', 'Protected branches', 'Deny rules'];

test('accepting every default gives the same install as --yes', async () => {
  const fixture = Fixture.create();
  const terminal = openCliTerminal(fixture, '');
  await terminal.answerPrompts('Agents', ...COMMON_PROMPTS, 'Write these changes?');
  await terminal.waitForText('rules stopped their trigger');
  await terminal.waitForText('exit 0');
  for (const file of [SETTINGS_PATH, '.claude/haltline.json'])
    expect(fixture.read(file)).toBe(Fixture.createGuarded().read(file));
});

test.each([[['Agents: C-c']], [['Agents', ...COMMON_PROMPTS, 'Write these changes?: C-c']]])(
  'Ctrl-C writes no files: %j',
  async (steps) => {
    const fixture = Fixture.create();
    const terminal = openCliTerminal(fixture, '');
    await terminal.answerPrompts(...steps);
    await terminal.waitForText('exit 1');
    expect(existsSync(fixture.path('.claude'))).toBe(false);
  },
);

test('offers to remove comments and trailing commas, and to add onFailure to each hook', async () => {
  const hooks = ['first', 'second'].map((name) => `{ "type": "command", "command": "echo ${name}" },`).join('\n');
  const fixture = Fixture.create().write({
    [SETTINGS_PATH]: `{\n// ours\n"hooks": { "PreToolUse": [{ "hooks": [\n${hooks}\n] }] }\n}`,
  });
  const terminal = openCliTerminal(fixture, '--no-verify');
  await terminal.answerPrompts('Agents');
  await terminal.waitForText('-// ours');
  await terminal.answerPrompts('Repair it?', ...COMMON_PROMPTS);
  await terminal.waitForText('a hook that exits 1 only to warn would then block');
  await terminal.answerPrompts('Add it to echo first?: y', 'Add it to echo second?', 'Write these changes?');
  await terminal.waitForText('exit 0');
  expect(fixture.readJson(SETTINGS_PATH).hooks.PreToolUse[0].hooks.map(({ onFailure }) => onFailure)).toEqual([
    'block',
    undefined,
  ]);
});

test('asks about a detected database, and stops resets by default', async () => {
  const RESET_PROMPT = 'When an agent resets the database shop';
  const fixture = Fixture.create().write({ '.env': 'DATABASE_URL=postgres://app@localhost/shop\n' });
  const firstTerminal = openCliTerminal(fixture, '--no-verify');
  await firstTerminal.answerPrompts('Agents', 'Preset', 'Protected branches', RESET_PROMPT, 'Deny rules');
  await firstTerminal.waitForText('It also keeps copies of the database shop');
  await firstTerminal.answerPrompts('Write these changes?');
  await firstTerminal.waitForText('exit 0');
  expect(fixture.readJson('.claude/haltline.json').databases).toBeUndefined();

  const secondTerminal = openTerminal(fixture, `node '${getPackedCliPath()}' --no-verify`, { socketName: 'second' });
  await secondTerminal.answerPrompts('Agents', 'Preset', 'Protected branches', `${RESET_PROMPT}: Down`, RESET_PROMPT);
  await secondTerminal.answerPrompts('Deny rules', 'Write these changes?');
  await secondTerminal.waitForText('exit 0');
  expect(fixture.readJson('.claude/haltline.json').databases).toEqual({ resettable: ['localhost/shop'] });
});

test('wraps lines at word boundaries in a narrow terminal', async () => {
  const terminal = openCliTerminal(Fixture.create(), '--dry-run', 60);
  await terminal.waitForText('Before each call that may write, the guard keeps copies\n│  of unsaved files');
});

test('undo previews the restore and asks for confirmation, and uninstall offers to delete the checkpoints', async () => {
  const [undoSession, uninstallSession] = [1, 2].map(
    () => new Session(Fixture.createGuarded().write({ 'notes.md': 'mine\n' })),
  );
  for (const session of [undoSession, uninstallSession]) session.run('./tidy', ': > notes.md');
  const undoTerminal = openCliTerminal(undoSession.fixture, 'undo');
  await undoTerminal.waitForText('[y/N]');
  expect(undoSession.fixture.read('notes.md')).toBe('');
  undoTerminal.sendKeys('y', 'Enter');
  await undoTerminal.waitForText('exit 0');
  expect(undoSession.fixture.read('notes.md')).toBe('mine\n');

  // The database holds every project's records, so only this project's rows and blobs are deleted.
  const { blobDirectory } = uninstallSession;
  expect(existsSync(blobDirectory)).toBe(true);
  const uninstallTerminal = openCliTerminal(uninstallSession.fixture, 'uninstall');
  await uninstallTerminal.answerPrompts('Remove the guard?', 'Delete them too?: y');
  await uninstallTerminal.waitForText('exit 0');
  expect(existsSync(blobDirectory)).toBe(false);
  for (const table of ['projects', 'entries', 'changes', 'states'])
    expect(uninstallSession.queryStore(`SELECT * FROM ${table}`), table).toEqual([]);
});

test('undo keeps a file that the user saves while the confirmation prompt is open', async () => {
  const session = new Session(Fixture.createGuarded().write({ 'notes.md': 'mine\n' }));
  session.run('./tidy', ': > notes.md');
  const terminal = openCliTerminal(session.fixture, 'undo');
  await terminal.waitForText('[y/N]');
  session.fixture.write({ 'notes.md': 'saved during the prompt\n' });
  terminal.sendKeys('y', 'Enter');
  await terminal.waitForText('exit 1');
  expect(terminal.getText()).toContain('notes.md was not restored: it has changed since the preview');
  expect(session.fixture.read('notes.md')).toBe('saved during the prompt\n');
});

test('show escapes control characters in a terminal, and keeps tabs and line endings', async () => {
  const session = new Session(Fixture.createGuarded().write({ 'notes.md': 'a\u001b[2Jb\rc\u202Ed\r\n\te\n' }));
  session.run('./tidy', ': > notes.md');
  const terminal = openCliTerminal(session.fixture, 'show 1 notes.md');
  await terminal.waitForText('exit 0');
  expect(terminal.getText()).toMatch(/^a\\u001b\[2Jb\\u000dc\\u202ed\n\s+e\n/);
});

test("undo without arguments prompts with the recent calls, losses of the user's work first", async () => {
  const session = new Session(Fixture.createGuarded().write({ 'notes.md': 'mine\n' }));
  session.run('./tidy', ': > notes.md');
  session.run('./gen', 'echo more >> README.md');
  const terminal = openCliTerminal(session.fixture, 'undo');
  await terminal.waitForText('● 1 ! ./tidy');
  await terminal.answerPrompts('Which call should be undone?');
  await terminal.waitForText('[y/N]');
  terminal.sendKeys('y', 'Enter');
  await terminal.waitForText('exit 0');
  expect(['notes.md', 'README.md'].map((name) => session.fixture.read(name))).toEqual(['mine\n', '# app\nmore\n']);
});
