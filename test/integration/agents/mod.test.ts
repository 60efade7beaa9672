// The Claude Code mod: its files, its events and their verification. test/e2e runs it in the real client.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { verifyMasking } from '../../../src/verify/runtime-checks.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runInstall, runUninstall } from '../../helpers/in-process.ts';
import { Session } from '../../helpers/session.ts';
import { getCheckIds, runPartialVerify } from '../../helpers/verify.ts';

const MOD_DIRECTORY = '.claude/skills/haltline';
const MODULE_PATH = `${MOD_DIRECTORY}/hooks/register.js`;

describe("the mod's files", () => {
  test.each([
    [[], MODULE_PATH],
    [['--user'], `../../${MODULE_PATH}`],
  ])('are created by init %j and removed by uninstall', async (flags, modulePath) => {
    const fixture = await runInstall(Fixture.create(), ...flags);
    expect(fixture.read(modulePath)).toContain('export function register');
    await runUninstall(fixture, ...flags);
    expect(existsSync(fixture.path(`${modulePath}/../../..`))).toBe(false);
  });

  test("are removed when Claude Code is deselected, while the user's skills are kept", async () => {
    const fixture = await runInstall(Fixture.create().write({ '.claude/skills/own/SKILL.md': 'mine\n' }));
    await runInstall(fixture, '--agents', 'gemini');
    expect([existsSync(fixture.path(MOD_DIRECTORY)), fixture.read('.claude/skills/own/SKILL.md')]).toEqual([
      false,
      'mine\n',
    ]);
  });

  const createSettingsWrite = (enabledPlugins) => ({
    kind: 'write',
    path: '../../.claude/settings.json',
    text: JSON.stringify({ enabledPlugins }),
  });

  test.each([
    `echo > ${MODULE_PATH}`,
    `rm -r ${MOD_DIRECTORY}`,
    'mv .claude/skills /tmp/skills',
    'claude plugin disable haltline@skills-dir',
    createSettingsWrite({ 'haltline@skills-dir': false }),
  ])('are protected from %j', (call) => expect(new Session().proposeCall(call).rule).toBe('self/tamper'));

  test.each([
    `cat ${MODULE_PATH}`,
    { kind: 'write', path: '.claude/skills/own/SKILL.md', text: 'mine\n' },
    'claude plugin disable other',
    createSettingsWrite({ 'other@skills-dir': false }),
  ])('do not cause %j to be blocked', (call) => expect(new Session().proposeCall(call).status).toBe(0));
});

describe('the snapshot after a permission prompt', () => {
  function runAfterPermissionPrompt(session, command, concurrentCommand) {
    const { fixture } = session;
    const ids = { tool_use_id: 'asked' };
    const call = session.proposeCall(command, { event: ids });
    expect(call.status).toBe(0);
    fixture.runShell(concurrentCommand);
    const event = { ...ids, hook_event_name: 'run', cwd: fixture.repo, tool_name: 'Bash', tool_input: { command } };
    fixture.sendInProcess(JSON.stringify(event), { args: ['--after', '--mod'] });
    fixture.runShell(command);
    call.end();
  }

  test("includes the user's concurrent edit, and does not attribute their other changes to the call", () => {
    const session = new Session(Fixture.createGuarded().write({ 'draft.md': 'first\n', 'old.md': 'old\n' }));
    runAfterPermissionPrompt(session, 'sed -i d draft.md', 'echo second >> draft.md; rm old.md');
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.fixture.read('draft.md')).toBe('first\nsecond\n');
    expect(existsSync(session.fixture.path('old.md'))).toBe(false);
  });

  test('refreshes a backup that was made at the start of the call', () => {
    const session = new Session();
    session.write('trials/a.txt', 'first\n');
    runAfterPermissionPrompt(session, 'rm -r trials', 'echo second >> trials/a.txt');
    expect(session.runCommand('undo', '--yes').status).toBe(0);
    expect(session.fixture.read('trials/a.txt')).toBe('first\nsecond\n');
  });
});

describe('verify', () => {
  async function listMaskChecks(fixture) {
    const { checks } = await runPartialVerify(fixture, { dynamicChecks: [verifyMasking] });
    return checks.filter(({ section }) => section === 'mask').map(({ id, status }) => `${id} ${status}`);
  }

  test('passes the masking check', async () =>
    expect(await listMaskChecks(Fixture.createGuarded())).toEqual(['mask pass']));

  test('fails if the call-end event does not reach the guard', async () => {
    expect(
      await listMaskChecks(Fixture.createGuarded().write({ '.claude/hooks/haltline/after.sh': 'exit 0\n' })),
    ).toEqual(['mask fail']);
  });

  test('warns about a missing or disabled mod', async () => {
    const disabledSettings = { enabledPlugins: { 'haltline@skills-dir': false } };
    const fixture = Fixture.createGuarded()
      .runShell(`rm ${MODULE_PATH}`)
      .write({ '.claude/settings.local.json': disabledSettings });
    expect(await listMaskChecks(fixture)).toEqual(['mask pass', 'mod warn', 'mod-off warn']);
    expect(getCheckIds((await runPartialVerify(fixture, { strict: true })).failed)).toContain('build');
  });
});
