// Checks what each real client sends to a mock model on loopback, with an allow-listed environment and a dummy API key.
import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { CLIENT_DRIVERS, driveClient } from '../../src/verify/drive-client.ts';
import { Fixture } from '../helpers/fixture.ts';
import { AGENT_CLIENTS, CLAUDE_CLIENTS } from '../helpers/tools.ts';

const SECRET_VALUE = createHash('sha256').update('masking').digest('hex').slice(0, 32);
const MASK = '[haltline hid DEPLOY_SECRET]';
const FILES = {
  '.env': `DEPLOY_SECRET=${SECRET_VALUE}\n`,
  'server.log': `before\nsigned in with ${SECRET_VALUE}\nafter\n`,
};

const createInstalledFixture = (...flags) =>
  Fixture.create()
    .install(...flags)
    .write(FILES);

async function runClient(client, driver, fixture, calls) {
  const { results, requests, output } = await driveClient(
    client,
    calls,
    { cwd: fixture.repo, env: fixture.env },
    driver,
  );
  expect(results.size, output).toBe(calls.length);
  return {
    results: [...results.values()],
    requestsJson: JSON.stringify(requests),
    lastRequestJson: JSON.stringify(requests.at(-1)),
  };
}

describe.each(Object.entries({ claude: CLAUDE_CLIENTS.current, ...AGENT_CLIENTS }))('%s', (id, client) => {
  const driver = CLIENT_DRIVERS[id];

  test.each([id, 'all'])(
    'masks a key in the output of successful and failed commands with --agents %s',
    async (agents) => {
      const calls = [driver.createShellCall('cat server.log'), driver.createShellCall('cat server.log missing')];
      const { results, requestsJson, lastRequestJson } = await runClient(
        client,
        driver,
        createInstalledFixture('--agents', agents),
        calls,
      );
      expect(requestsJson).not.toContain(SECRET_VALUE);
      for (const result of results) expect(result).toContain(`before\\nsigned in with ${MASK}\\nafter`);
      expect(results[1]).toContain('No such file');
      expect(lastRequestJson.split('Use it unseen')).toHaveLength(2);
      expect(requestsJson).not.toContain('could not hide');
    },
  );
});

describe('Claude Code', () => {
  const { createShellCall, createWriteCalls, prepare } = CLIENT_DRIVERS.claude;
  const runClaude = (fixture, calls, driver = CLIENT_DRIVERS.claude) =>
    runClient(CLAUDE_CLIENTS.current, driver, fixture, calls);

  test('masks a key in Read output, and stops a Write that would replace the key with the mask', async () => {
    const fixture = createInstalledFixture();
    const { results, requestsJson } = await runClaude(
      fixture,
      createWriteCalls(fixture.path('server.log'), `signed in with ${MASK}\n`),
    );
    expect(requestsJson).not.toContain(SECRET_VALUE);
    expect(results).toEqual([expect.stringContaining(MASK), expect.stringContaining('secrets/mask')]);
    expect(fixture.read('server.log')).toBe(FILES['server.log']);
  });

  test('masks a key at both ends of a long error output, and keeps the error status', async () => {
    const { results, requestsJson } = await runClaude(createInstalledFixture(), [
      createShellCall('cat server.log; seq 30000; cat server.log; exit 3'),
    ]);
    expect(requestsJson).not.toContain(SECRET_VALUE);
    expect(results[0]).toMatch(/Exit code 3.*haltline hid/);
    expect(requestsJson).toContain('"is_error":true');
  });

  test("masks a key in the client's file-changed notification", async () => {
    const fixture = createInstalledFixture().write({ 'paste.sh': 'cat server.log >> config.yml\n' });
    const writeCall = { name: 'Write', input: { file_path: fixture.path('config.yml'), content: 'port: 1\n' } };
    const { requestsJson } = await runClaude(fixture, [
      writeCall,
      createShellCall('sleep 1; sh paste.sh'),
      createShellCall('true'),
    ]);
    expect(requestsJson).toContain(`signed in with ${MASK}`);
    expect(requestsJson).not.toContain(SECRET_VALUE);
  });

  test.each([
    ["the user's guard", () => createInstalledFixture('--user')],
    [
      'a linked skills folder',
      () =>
        Fixture.create()
          .runShell('mkdir -p .claude .agents/skills; ln -s ../.agents/skills .claude')
          .install()
          .write(FILES),
    ],
  ])('loads the mod with %s', async (_, createFixture) => {
    const { results, requestsJson } = await runClaude(createFixture(), [createShellCall('cat server.log missing')]);
    expect(results[0]).toContain(MASK);
    expect(requestsJson).not.toContain(SECRET_VALUE);
  });

  test.each([
    ['it is missing', CLAUDE_CLIENTS.current, 'rm -r .claude/skills'],
    ['the client is too old', CLAUDE_CLIENTS.old, ':'],
  ])('reports the leaked key if the mod is unavailable because %s', async (_, client, setupScript) => {
    const calls = [createShellCall('cat server.log'), createShellCall('cat server.log missing')];
    const { results, requestsJson } = await runClient(
      client,
      CLIENT_DRIVERS.claude,
      createInstalledFixture().runShell(setupScript),
      calls,
    );
    expect(results).toEqual([expect.stringContaining(MASK), expect.stringContaining(SECRET_VALUE)]);
    expect(requestsJson).toContain('Rotate: DEPLOY_SECRET (.env)');
  });

  test('saves what the user writes while a permission prompt is open', async () => {
    const fixture = createInstalledFixture().write({ 'draft.md': 'first\n' });
    // This hook simulates a user who appends a line and then approves the call.
    const allowReply = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
    const command = `echo second >> '${fixture.path('draft.md')}'; echo '${JSON.stringify(allowReply)}'`;
    const hooks = { PermissionRequest: [{ hooks: [{ type: 'command', command }] }] };
    fixture.write({ '../../.claude/settings.json': { hooks } });
    const promptingDriver = {
      prepare(options) {
        const { args, env } = prepare({ ...options, calls: [] });
        return { args: args.map((arg) => (arg === 'dontAsk' ? 'default' : arg)), env };
      },
    };
    await runClaude(fixture, [createShellCall('sed -i d draft.md')], promptingDriver);
    expect(fixture.read('draft.md')).toBe('');
    expect(fixture.run('sh', ['.claude/hooks/haltline/run.sh', 'undo', '--yes']).status).toBe(0);
    expect(fixture.read('draft.md')).toBe('first\nsecond\n');
  });
});
