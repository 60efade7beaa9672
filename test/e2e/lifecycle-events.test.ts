// The call-end, prompt and turn-end events of each real client, against a mock model on loopback, with an allow-listed
// environment and a dummy API key.
import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { getAdapterById } from '../../src/install/agents.ts';
import { CLIENT_DRIVERS, driveClient } from '../../src/verify/drive-client.ts';
import { Fixture } from '../helpers/fixture.ts';
import { AGENT_CLIENTS, CLAUDE_CLIENTS } from '../helpers/tools.ts';

const LAUNCHER_PATH = '.claude/hooks/haltline/run.sh';
const HOOK_MESSAGES = { agentMessage: 'note-for-the-agent', userMessage: 'note-for-the-person' };

const listLifecycleEvents = ({ events }) => Object.values(events).filter((name) => name !== events.start);

/** Returns the reply of `adapter` to each lifecycle event when there is both an agent message and a user message. */
function createReplies(adapter) {
  const call = adapter.createPostCallEvent({ kind: 'shell', text: 'true' }, '/');
  const createReply = (name) =>
    adapter.formatLifecycleReply(adapter.parseLifecycleEvent({ ...call, hook_event_name: name }, {}), HOOK_MESSAGES)
      .stdout;
  return Object.fromEntries(listLifecycleEvents(adapter).map((name) => [name, createReply(name)]));
}

/**
 * Returns the source of a fake guard that passes every call, appends each event to `logPath` and always replies with
 * messages.
 */
const createRecorderScript = (adapter, logPath) => `// --after
  const fs = require('fs');
  const event = JSON.parse(fs.readFileSync(0, 'utf8'));
  if (!process.argv.includes('--mod')) fs.appendFileSync(${JSON.stringify(logPath)}, JSON.stringify(event) + '\\n');
  process.stdout.write(${JSON.stringify(createReplies(adapter))}[event.hook_event_name] ?? '');`;

describe.each([
  ...Object.entries(CLAUDE_CLIENTS).map(([release, client]) => [`claude (${release})`, 'claude', client]),
  ...Object.entries(AGENT_CLIENTS).map(([id, client]) => [id, id, client]),
])('%s', (_, id, client) => {
  const adapter = getAdapterById(id);
  const { createShellCall } = CLIENT_DRIVERS[id];
  const guardDirectory = `.${id === 'codex' ? id : 'claude'}/hooks/haltline`;
  const runClient = (fixture, calls) =>
    driveClient(client, calls, { cwd: fixture.repo, env: fixture.env }, CLIENT_DRIVERS[id]);

  function createInstalledFixture(agents) {
    const fixture = Fixture.create();
    renameSync(fixture.repo, `${fixture.repo} with space`);
    fixture.repo += ' with space';
    return fixture.install('--agents', agents).runShell('git add -A; git commit -qm guard');
  }

  test('sends each lifecycle event once, and forwards only agent messages to the model', async () => {
    const fixture = createInstalledFixture(id);
    fixture.write({ [`${guardDirectory}/guard.cjs`]: createRecorderScript(adapter, fixture.path('../events.jsonl')) });
    const { results, requests, output } = await runClient(fixture, [
      createShellCall('echo first'),
      createShellCall('echo second; exit 1'),
    ]);
    const events = fixture
      .read('../events.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const parsedEvents = events.map(
      (event) => adapter.parseLifecycleEvent(event, {}) ?? { kind: 'start', call: adapter.parseCall(event, {}) },
    );
    expect(
      parsedEvents.map(({ kind }) => kind),
      output,
    ).toEqual(['prompt', 'start', 'call-end', 'start', 'call-end', 'turn-end']);
    const [prompt, firstStart, firstEnd, secondStart, secondEnd, turnEnd] = parsedEvents;
    expect([firstEnd.call, secondEnd.call]).toEqual([firstStart.call, secondStart.call]);
    expect(prompt).toMatchObject({ text: expect.stringContaining('verify'), isFromUser: true });
    for (const { turn } of [prompt, turnEnd]) expect(firstStart.call).toMatchObject(turn);

    expect([...results.values()]).toEqual([expect.stringContaining('first'), expect.stringContaining('second')]);
    // A client may also request a session title, which is a request without tools.
    const modelRequests = requests.filter(({ tools }) => tools?.length > 0).map((body) => JSON.stringify(body));
    expect(modelRequests.map((text) => text.split(HOOK_MESSAGES.agentMessage).length - 1)).toEqual([0, 1, 2]);
    expect(JSON.stringify(requests)).not.toContain(HOOK_MESSAGES.userMessage);
  });

  test('is guarded and prints no hook error if after.sh is missing', async () => {
    const fixture = createInstalledFixture(id).runShell(`rm ${guardDirectory}/after.sh`);
    const { results, requests, output } = await runClient(fixture, [
      createShellCall('touch ran'),
      createShellCall('chmod 777 README.md'),
    ]);
    expect([fixture.read('ran'), results.get(1)]).toEqual(['', expect.stringContaining('system/chmod-777')]);
    const isHookError = (line) =>
      /fail|error/i.test(line) && listLifecycleEvents(adapter).some((name) => line.includes(name));
    expect(output.split('\n').filter(isHookError)).toEqual([]);
    expect(output + JSON.stringify(requests)).not.toContain('after.sh: No such file');
  });

  test("lists and undoes a failed command that emptied a file, and keeps the user's later edits", async () => {
    const fixture = createInstalledFixture('all').write({ 'draft.md': 'the only copy\n', 'notes.md': 'mine\n' });
    const command = `sed -i d '${fixture.path('draft.md')}'; exit 1`;
    await runClient(fixture, [createShellCall(command)]);
    expect(fixture.read('draft.md')).toBe('');
    fixture.write({ 'notes.md': 'mine, later\n' });
    const { calls } = JSON.parse(fixture.run('sh', [LAUNCHER_PATH, 'history', '--json']).stdout);
    expect(calls).toMatchObject([{ agent: id, command }]);
    expect(fixture.run('sh', [LAUNCHER_PATH, 'undo', '--yes']).status).toBe(0);
    expect([fixture.read('draft.md'), fixture.read('notes.md')]).toEqual(['the only copy\n', 'mine, later\n']);
  });
});
