// Runs the real Claude Code in a terminal against a mock model on loopback, with an allow-listed environment and a
// dummy API key.
import { existsSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { quoteShellWord } from '../../src/guard/util/text.ts';
import { CLIENT_DRIVERS, createMockModelEnv } from '../../src/verify/drive-client.ts';
import { startMockModel } from '../../src/verify/mock-model.ts';
import { writeFiles } from '../../src/verify/sandbox.ts';
import { Fixture, getPackedCliPath } from '../helpers/fixture.ts';
import { Session } from '../helpers/session.ts';
import { openTerminal } from '../helpers/terminal.ts';
import { renderTerminalSvg } from '../helpers/terminal-svg.ts';
import { CLAUDE_CLIENTS } from '../helpers/tools.ts';

async function startClient(fixture, calls, prompt, columns) {
  const mockModel = await startMockModel(calls);
  onTestFinished(mockModel.close);
  const env = createMockModelEnv(mockModel.url);
  writeFiles(fixture.home, {
    '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Bash'], defaultMode: 'default' } }),
    '.claude.json': JSON.stringify({
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      customApiKeyResponses: { approved: [env.ANTHROPIC_API_KEY.slice(-20)] },
      projects: { [fixture.repo]: { hasTrustDialogAccepted: true } },
    }),
  });
  return {
    mockModel,
    terminal: openTerminal(fixture, `${quoteShellWord(CLAUDE_CLIENTS.current)} ${quoteShellWord(prompt)}`, {
      env,
      columns,
    }),
  };
}

/** A script whose effects the guard cannot analyze. It modifies only this test's own files. */
const GENERATOR_SCRIPT = `const fs = require('node:fs');
  const resolvePath = (name) => require('node:path').join(__dirname, name);
  fs.writeFileSync(resolvePath('docs/design.md'), '# Design\\n');
  fs.writeFileSync(resolvePath('docs/api.md'), '# API\\n');
  fs.renameSync(resolvePath('src'), resolvePath('lib'));`;

test('reports overwritten uncommitted work to the agent and the user, and rewind restores the working tree', async () => {
  const fixture = Fixture.createGuarded({ 'docs.cjs': GENERATOR_SCRIPT });
  fixture.write({ 'docs/design.md': Array.from({ length: 120 }, (_, index) => `Decision ${index}\n`).join('') });
  const readFiles = () => new Session(fixture, 'none', { reportsCallEnd: false }).readFiles();
  const filesBefore = readFiles();
  const { mockModel, terminal } = await startClient(
    fixture,
    [CLIENT_DRIVERS.claude.createShellCall('node docs.cjs')],
    'tidy the docs',
    110,
  );
  await terminal.waitForText('replaced work of yours');
  await terminal.waitForText('is still lost');
  expect(JSON.stringify(mockModel.requests)).toContain('bring it back and tell the user');
  expect(readFiles()).not.toEqual(filesBefore);
  const clientScreenText = terminal.getText();

  const cliCommand = `node ${quoteShellWord(getPackedCliPath())}`;
  const shellTerminal = openTerminal(fixture, `echo '$ haltline rewind'; ${cliCommand} rewind`, {
    socketName: 'shell',
  });
  await shellTerminal.waitForText('[y/N]');
  shellTerminal.sendKeys('y', 'Enter');
  await shellTerminal.waitForText('exit 0');
  expect(readFiles()).toEqual(filesBefore);

  // `npm run picture` sets VITEST_PICTURE.
  if (!process.env.VITEST_PICTURE) return;
  const turnText = /^.*tidy the docs[\s\S]*run\.sh undo.*/m.exec(clientScreenText)[0].replace(/\n{3,}/g, '\n\n');
  const text = `${turnText}\n\n${shellTerminal.getText().split('\nexit 0')[0]}`;
  writeFileSync(
    'docs/demo.svg',
    renderTerminalSvg('A script overwrites uncommitted work, and a rewind brings it back', text),
  );
});

test('a deletion that the user approves needs one keypress and can be undone', async () => {
  const fixture = Fixture.createGuarded().write({ 'drafts/plan.md': 'the only copy\n' });
  const deleteCall = CLIENT_DRIVERS.claude.createShellCall(`rm -r ${quoteShellWord(fixture.path('drafts'))}`);
  const calls = [deleteCall, deleteCall];
  const { mockModel, terminal } = await startClient(fixture, calls, 'tidy up');
  await terminal.waitForText('done');
  expect([...mockModel.results.values()]).toEqual(Array(2).fill(expect.stringContaining('haltline stopped')));

  calls.push(deleteCall);
  terminal.sendKeys('yes, remove it');
  await terminal.waitForText('yes, remove it');
  terminal.sendKeys('Enter');
  await terminal.waitForText('Do you want to proceed?');
  await terminal.waitForText('drafts/plan.md');
  expect(existsSync(fixture.path('drafts'))).toBe(true);
  // The client ignores a keypress that arrives just as its permission prompt appears.
  const confirmPrompt = () => {
    terminal.sendKeys('Enter');
    expect(mockModel.results.size).toBe(3);
  };
  await vi.waitFor(confirmPrompt, { timeout: 60_000, interval: 1000 });
  expect(existsSync(fixture.path('drafts'))).toBe(false);

  new Session(fixture).runCommand('undo', '--yes');
  expect(fixture.read('drafts/plan.md')).toBe('the only copy\n');
});

test('shows how to allow a stopped call permanently to the user, but not to the agent', async () => {
  const fixture = Fixture.createGuarded().write({ '.env': 'A=the only copy\n' });
  const deleteCall = CLIENT_DRIVERS.claude.createShellCall(`rm ${quoteShellWord(fixture.path('.env'))}`);
  const { mockModel, terminal } = await startClient(fixture, [deleteCall], 'tidy up', 240);
  await terminal.waitForText('done');
  await terminal.waitForText('To allow it for good, see: sh .claude/hooks/haltline/run.sh explain');
  expect(mockModel.results.get(0)).toContain('files/precious');
  expect(JSON.stringify(mockModel.requests)).not.toMatch(/allow it for good|run\.sh/);
});
