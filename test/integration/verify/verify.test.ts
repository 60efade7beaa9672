import { chmodSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { findPowerShell, getHookShell } from '../../../src/verify/hook.ts';
import { checkShell } from '../../../src/verify/hook-configuration.ts';
import {
  verifyEntry,
  verifyFailClosed,
  verifyLiveClients,
  verifyRules,
  verifyUndo,
} from '../../../src/verify/runtime-checks.ts';
import { createBinDirectory, createEnvWithoutNode, Fixture } from '../../helpers/fixture.ts';
import { NO_RULES_CONFIG, ONE_RULE_CONFIG } from '../../helpers/rule-configs.ts';
import { slowTest } from '../../helpers/thorough.ts';
import { getCheckIds, runPartialVerify, runVerifyInProcess } from '../../helpers/verify.ts';

const CONFIG_PATH = '.claude/haltline.json';
const SETTINGS_PATH = '.claude/settings.json';
const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const GUARD_DIRECTORY = '.claude/hooks/haltline';

const createGuardedFixture = () => Fixture.createGuarded({ [CONFIG_PATH]: ONE_RULE_CONFIG });

const createEntryEdit = (mutateEntry) => (fixture) => {
  const settings = fixture.readJson(SETTINGS_PATH);
  mutateEntry(settings.hooks.PreToolUse[0].hooks[0], settings.hooks.PreToolUse[0], settings);
  fixture.write({ [SETTINGS_PATH]: settings });
};

const createFileEdit = (file, searchText, replacement) => (fixture) => {
  expect(fixture.read(file).includes(searchText), `${file} contains ${searchText}`).toBe(true);
  fixture.write({ [file]: fixture.read(file).replaceAll(searchText, replacement) });
};

test.each([
  ['rejected', 'a comment', createFileEdit(SETTINGS_PATH, '"hooks": {', '// x\n"hooks": {')],
  [
    'rejected',
    'cleanupPeriodDays',
    createEntryEdit((_, __, settings) => Object.assign(settings, { cleanupPeriodDays: 'soon' })),
  ],
  [
    'rejected',
    'onFailure must be one of',
    createEntryEdit((handler) => Object.assign(handler, { onFailure: 'Block' })),
  ],
  ['no-entry', 'no entry', (fixture) => fixture.write({ [SETTINGS_PATH]: {} })],
  ['disabled', 'settings.local.json', (fixture) => fixture.write({ [LOCAL_SETTINGS_PATH]: { disableAllHooks: true } })],
  [
    'disabled',
    'disableAllHooks',
    (fixture) => fixture.write({ '../../.claude/settings.json': { disableAllHooks: true } }),
  ],
  [
    'managed-only',
    'allowManagedHooksOnly',
    (fixture) => fixture.write({ '../../managed/managed-settings.d/10.json': { allowManagedHooksOnly: true } }),
  ],
  [
    'matcher',
    'PowerShell, MultiEdit, NotebookEdit, Read, Grep, ExitWorktree, MCP tools',
    createEntryEdit((_, group) => Object.assign(group, { matcher: 'Bash|Write|Edit' })),
  ],
  ['async', 'async', createEntryEdit((handler) => Object.assign(handler, { async: true }))],
  ['on-failure', 'onFailure', createEntryEdit((handler) => Object.assign(handler, { onFailure: undefined }))],
  [
    'overridden',
    'overrides',
    (fixture) =>
      fixture.write({
        [LOCAL_SETTINGS_PATH]: {
          hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: fixture.hookCommand }] }] },
        },
      }),
  ],
  ['missing', 'parser.cjs', (fixture) => rmSync(fixture.path(`${GUARD_DIRECTORY}/parser.cjs`))],
  ['missing', 'manifest.json', (fixture) => rmSync(fixture.path(GUARD_DIRECTORY), { recursive: true })],
  ['no-node', 'PATH', (fixture) => fixture.write({ [LOCAL_SETTINGS_PATH]: { env: createEnvWithoutNode('sh') } })],
  ['config', 'the nearest is "preset"', (fixture) => fixture.write({ [CONFIG_PATH]: { prest: 'strict' } })],
  ['command', 'exit 0', createFileEdit(SETTINGS_PATH, '|| exit 2', '|| true'), [verifyEntry]],
  [
    'command',
    'exit 0',
    (fixture) => fixture.write({ [`${GUARD_DIRECTORY}/guard.cjs`]: 'process.exit(0);' }),
    [verifyEntry],
  ],
  ['system/chmod-777', 'did not stop', createFileEdit(`${GUARD_DIRECTORY}/packs.cjs`, '?777', '?778'), [verifyRules]],
])('fails the check %s with a message that contains %s', async (id, expectedText, applyFault, checkFunctions = []) => {
  const fixture = createGuardedFixture();
  applyFault(fixture);
  const { failed } = await runPartialVerify(fixture, { dynamicChecks: checkFunctions });
  expect(failed).toContainEqual(
    expect.objectContaining({ id, message: expect.stringContaining(expectedText), fix: expect.stringMatching(/\w/) }),
  );
});

test('exits 1 on a failure, and skips the remaining checks if the entry does not respond', async () => {
  const fixture = createGuardedFixture().write({ [`${GUARD_DIRECTORY}/guard.cjs`]: 'process.exit(0);' });
  expect(await runVerifyInProcess(fixture)).toMatchObject({ status: 1, ok: false, failed: [{ id: 'command' }] });
});

test('identifies the passing example that was stopped, although the examples are sent in one batch', async () => {
  const fixture = createGuardedFixture().write({
    [CONFIG_PATH]: { rules: { ...NO_RULES_CONFIG.rules, 'kubernetes/helm-uninstall': 'block' } },
  });
  createFileEdit(`${GUARD_DIRECTORY}/tools.cjs`, 'uninstall|un', 'uninstall|get')(fixture);
  expect((await runPartialVerify(fixture, { dynamicChecks: [verifyRules] })).failed).toMatchObject([
    { id: 'kubernetes/helm-uninstall', message: expect.stringContaining('safe example') },
  ]);
});

test('fault injection fails an entry that blocks only while the guard is intact', async () => {
  const fixture = createGuardedFixture();
  createEntryEdit((handler) =>
    Object.assign(handler, { command: 'node "$CLAUDE_PROJECT_DIR/.claude/hooks/haltline/guard.cjs"' }),
  )(fixture);
  const { failed } = await runPartialVerify(fixture, { dynamicChecks: [verifyEntry, verifyFailClosed] });
  expect(getCheckIds(failed)).toEqual(['missing', 'no-launcher', 'empty-launcher', 'emptied', 'crashing']);
});

test.each([
  ['changed', (fixture) => fixture.runShell(`echo >> ${GUARD_DIRECTORY}/engine.cjs`)],
  ['uncommitted', (fixture) => fixture.write({ [CONFIG_PATH]: { ...ONE_RULE_CONFIG, version: 1 } })],
  ['ignored', (fixture) => fixture.runShell('git rm -qr --cached .claude; echo .claude >> .gitignore')],
  [
    'absolute-path',
    (fixture) =>
      fixture
        .write({ [CONFIG_PATH]: { ...ONE_RULE_CONFIG, paths: { protected: [fixture.path('src')] } } })
        .runShell('git commit -qam config'),
  ],
  ['stack', (fixture) => fixture.write({ 'requirements.txt': 'psycopg\n' })],
  [
    'upgrade',
    (fixture) =>
      fixture.write({
        [`${GUARD_DIRECTORY}/manifest.json`]: {
          ...fixture.readJson(`${GUARD_DIRECTORY}/manifest.json`),
          version: '0.0.0',
        },
      }),
  ],
  ['rejected', (fixture) => fixture.write({ [LOCAL_SETTINGS_PATH]: '{ "disableAllHooks": true, }' })],
  [
    'old-client',
    (fixture) => {
      chmodSync(
        fixture.write({ '../bin/claude': '#!/bin/sh\necho "2.1.294 (Claude Code)"\n' }).path('../bin/claude'),
        0o755,
      );
      fixture.env.PATH += `:${fixture.path('../bin')}`;
    },
    [verifyEntry],
  ],
])('warns about %s without failing', async (id, applyChange, checkFunctions = []) => {
  const fixture = createGuardedFixture();
  applyChange(fixture);
  const { failed, warned } = await runPartialVerify(fixture, { dynamicChecks: checkFunctions });
  expect(warned).toContainEqual(expect.objectContaining({ id, fix: expect.stringMatching(/\w/) }));
  expect(failed).toEqual([]);
});

test('audits other hooks without running or changing them', async () => {
  const createHook = (command, extraFields) => ({ type: 'command', command, onFailure: 'block', ...extraFields });
  const hooks = [
    createHook('"$CLAUDE_PROJECT_DIR"/gone.sh'),
    createHook('bash scripts/fine.sh'),
    createHook('python3 "$CLAUDE_PROJECT_DIR/scripts/scan.py"', { onFailure: undefined }),
    createHook('sh "$CLAUDE_PROJECT_DIR/scripts/fine.sh"'),
  ];
  const fixture = Fixture.createGuarded({
    [CONFIG_PATH]: ONE_RULE_CONFIG,
    [SETTINGS_PATH]: { hooks: { PreToolUse: [{ matcher: 'Bash', hooks }] } },
    'scripts/fine.sh': 'touch "$HOME/ran"; echo blocked >&2; exit 2\n',
    'scripts/scan.py': 'print("Blocked: secret found")\nsys.exit(1)\n',
  });
  const initialSnapshot = fixture.takeSnapshot(fixture.home);
  const { failed, warned } = await runPartialVerify(fixture, { dynamicChecks: [verifyEntry] });
  expect(getCheckIds(warned)).toEqual(['core-off', 'missing-script', 'relative-path', 'exit-1', 'no-on-failure']);
  expect(failed).toEqual([]);
  expect(fixture.takeSnapshot(fixture.home)).toEqual(initialSnapshot);
  expect(fixture.readJson(SETTINGS_PATH).hooks.PreToolUse[0].hooks[2].onFailure).toBeUndefined();
});

test('--live fails if no client is installed', async () => {
  const fixture = createGuardedFixture();
  fixture.env.PATH = createBinDirectory(['node', process.execPath], 'git', 'sh');
  expect(await runPartialVerify(fixture, { live: true, dynamicChecks: [verifyLiveClients] })).toMatchObject({
    failed: [{ id: 'no-client' }],
  });
});

test('falls back to PowerShell on Windows without Git Bash, and reports the features that require Git Bash', async () => {
  expect(checkShell('--live needs')).toEqual([]);
  expect(await findPowerShell(undefined)).toBeUndefined();
  expect(await findPowerShell(undefined, getHookShell('win32'))).toMatch(/^(pwsh|powershell)$/);
  expect(checkShell('--live needs', getHookShell('win32'))).toMatchObject([
    { id: 'no-shell', status: 'fail', fix: expect.stringContaining('Git for Windows') },
  ]);
});

test('accepts a passing example whose reply contains a checkpoint warning', async () => {
  const fixture = createGuardedFixture().write({
    [CONFIG_PATH]: { ...ONE_RULE_CONFIG, checkpoints: { megabytes: 0.000001 } },
  });
  expect(fixture.write({ 'notes.md': 'unsaved' }).runHookInProcess('chmod 644 notes.md').stdout).toContain(
    'is incomplete',
  );
  const { failed, passed, warned } = await runPartialVerify(fixture, { dynamicChecks: [verifyRules, verifyUndo] });
  expect(failed).toEqual([]);
  expect(getCheckIds(passed)).toContain('system/chmod-777');
  expect(warned).toContainEqual(expect.objectContaining({ id: 'store', fix: 'Raise checkpoints.megabytes.' }));
});

describe('undo', () => {
  const STATE_DIRECTORY = '../../.local/state/haltline';
  const getUndoChecks = (fixture) => runPartialVerify(fixture, { dynamicChecks: [verifyUndo] });

  test.each([
    [
      'writes no blobs',
      `${GUARD_DIRECTORY}/store.cjs`,
      'if (this.isDryRun) return hashContent(',
      'return hashContent(',
    ],
    ['exits 0 from undo without restoring', `${GUARD_DIRECTORY}/run.sh`, 'run_command "$@"', 'exit 0'],
    ['does not receive the call-end event', `${GUARD_DIRECTORY}/after.sh`, '--after "$@"', '--after </dev/null'],
  ])('the round trip fails if the guard %s', async (_, file, searchText, replacement) => {
    const fixture = createGuardedFixture();
    createFileEdit(file, searchText, replacement)(fixture);
    expect(await getUndoChecks(fixture)).toMatchObject({ failed: [{ id: 'round-trip' }] });
  });

  slowTest('reports the store size and the files that a checkpoint would include', async () => {
    const fixture = createGuardedFixture().write({
      'draft.md': 'x'.repeat(3000),
      '.env': 'A=1\n',
      'node_modules/a/a.js': 'a',
    });
    expect((await getUndoChecks(fixture)).checkpoints).toMatchObject({
      storeBytes: 0,
      unsavedFiles: 2,
      unsavedBytes: 3004,
    });
    fixture.runHookInProcess('npm test');
    const { store, storeBytes, ownBytes, milliseconds } = (await getUndoChecks(fixture)).checkpoints;
    expect(store).toBe(fixture.path(STATE_DIRECTORY));
    expect([ownBytes > 3004, storeBytes >= ownBytes, milliseconds > 0]).toEqual([true, true, true]);
  });

  slowTest('reports an unwritable store and a file that exceeds the size limit', async () => {
    const fixture = createGuardedFixture()
      .write({ [STATE_DIRECTORY]: 'a file in the way' })
      .runShell('truncate -s 101M film.mov');
    const { failed, warned } = await getUndoChecks(fixture);
    expect(failed).toEqual([]);
    expect(warned.filter(({ section }) => section === 'undo')).toMatchObject([
      { id: 'store', message: expect.stringContaining('not a writable directory') },
      { id: 'left-out', message: expect.stringContaining('film.mov') },
    ]);
  });
});

describe('the pin', () => {
  const getPinCheck = async (fixture) =>
    (await runPartialVerify(fixture)).checks.find(({ id }) => id.includes('pin') && !id.includes('/'));

  test.each([
    ['unpinned', 'subdirectory', `rm ${LOCAL_SETTINGS_PATH}`],
    ['unpinned', 'subdirectory', 'rm -r .git/haltline'],
    ['stale-pin', 'engine.cjs', 'echo >> .git/haltline/hooks/haltline/engine.cjs'],
    ['stale-pin', 'haltline.json', `echo '{ "version": 1, "rules": { "git": "ask" } }' > .claude/haltline.json`],
    ['stale-pin', 'settings.local.json', `sed -i 's/Bash|//' ${LOCAL_SETTINGS_PATH}`],
  ])(
    'is reported as %s, mentioning %s, after %s, and the suggested fix repairs it',
    async (id, expectedText, faultCommand) => {
      const fixture = createGuardedFixture().runShell(faultCommand);
      const check = await getPinCheck(fixture);
      expect(check).toMatchObject({ id, status: 'warn', message: expect.stringContaining(expectedText) });
      expect(await getPinCheck(fixture.runShell(check.fix.split('`')[1]))).toMatchObject({ id: 'pin', status: 'pass' });
    },
  );

  test('is mentioned on a branch that predates the install', async () => {
    const { failed } = await runPartialVerify(createGuardedFixture().runShell('git checkout -q HEAD~'));
    expect(failed[0].message).toContain('only a pinned clone');
  });
});
