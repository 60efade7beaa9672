// A pinned clone stays guarded when the committed hook entry is missing or not loaded.
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { EMPTY_PROFILE } from '../../../src/guard/config/profile.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess, runInstall } from '../../helpers/in-process.ts';
import { isInsertionInto } from '../../helpers/text.ts';
import { slowTest } from '../../helpers/thorough.ts';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const LAUNCHER_PATH = '.claude/hooks/haltline/run.sh';
const BLOCKED_COMMAND = 'chmod 777 README.md';

const parseRuleId = ({ status, stderr }) => (status === 0 ? undefined : (/\((\S+)\)/.exec(stderr)?.[1] ?? stderr));
const readPinnedHookCommand = (fixture) => fixture.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse[0].hooks[0].command;

/** Creates a clone without a pin. Its branch `old` predates the install. */
const createUnpinnedClone = () =>
  Fixture.createGuarded().runShell(`git branch old HEAD~; rm -rf .git/haltline ${LOCAL_SETTINGS_PATH}`);

let pinnedTemplate;
function createPinnedClone() {
  if (!pinnedTemplate) {
    pinnedTemplate = createUnpinnedClone().runShell(`sh ${LAUNCHER_PATH} pin`);
    // Fills the code cache, so that each copy of the template starts with compiled code.
    pinnedTemplate.runHook('true; chmod 777 "$PWD"');
  }
  return pinnedTemplate.copy();
}

/** Sends `call` to the pinned hook entry, as a client that was started in `cwd` would. Returns the process result. */
const runPinnedHook = (fixture, call, cwd = '.', event = {}) =>
  fixture.runHook(call, {
    command: readPinnedHookCommand(fixture),
    cwd,
    event,
    env: { CLAUDE_PROJECT_DIR: fixture.path(cwd) },
  });

/** In-process equivalent of `runPinnedHook`. Returns the id of the rule that stops `call`, or undefined. */
function getBlockingRule(fixture, call, cwd = '.') {
  const hasWorkingTreeGuard = cwd !== '../linked' && existsSync(fixture.path(LAUNCHER_PATH));
  const claudeDir = fixture.path(hasWorkingTreeGuard ? '.claude' : '.git/haltline');
  const installation = { scope: 'project', claudeDir, profile: EMPTY_PROFILE };
  return parseRuleId(
    fixture.runHookInProcess(call, { cwd, install: installation, env: { CLAUDE_PROJECT_DIR: fixture.path(cwd) } }),
  );
}

function expectGuarded(fixture, cwd) {
  expect(runPinnedHook(fixture, 'touch a', cwd)).toMatchObject({ status: 0, stderr: '' });
  expect(parseRuleId(runPinnedHook(fixture, BLOCKED_COMMAND, cwd))).toBe('system/chmod-777');
}

describe('a pinned clone', () => {
  test('stays guarded on a branch that predates the install, and after switching back', () => {
    const fixture = createPinnedClone();
    const command = fixture.hookCommand;
    expect(getBlockingRule(fixture, 'git checkout old')).toBeUndefined();
    fixture.runShell('git checkout -q old');
    expect(existsSync(fixture.path(LAUNCHER_PATH))).toBe(false);
    expect(['ls', BLOCKED_COMMAND].map((call) => parseRuleId(fixture.runHook(call, { command })))).toEqual([
      undefined,
      'system/chmod-777',
    ]);
    expectGuarded(fixture);
    expect(getBlockingRule(fixture, 'git checkout main')).toBeUndefined();
    expectGuarded(fixture.runShell('git checkout -q main'));
  });

  test('stays guarded after an uncommitted install is stashed', async () => {
    const fixture = await runInstall(Fixture.create());
    expect(getBlockingRule(fixture, 'git stash -u')).toBeUndefined();
    fixture.runShell('git stash -qu');
    expect(existsSync(fixture.path(LAUNCHER_PATH))).toBe(false);
    expectGuarded(fixture);
    expect(getBlockingRule(fixture, 'git stash pop')).toBeUndefined();
  });

  test.each(['main', 'old'])('is guarded in a subdirectory and in a linked worktree on %s', (branch) => {
    const fixture =
      createPinnedClone().runShell(`git worktree add -q --detach ../linked ${branch}; git checkout -q ${branch}
      mkdir -p apps/web ../linked/apps/web`);
    for (const cwd of ['apps/web', '../linked', '../linked/apps/web']) expectGuarded(fixture, cwd);
  });

  test('can be pinned from a linked worktree', () => {
    const fixture =
      createUnpinnedClone().runShell(`git worktree add -q --detach ../linked; cd ../linked; sh ${LAUNCHER_PATH} pin
      git checkout -q old`);
    expectGuarded(fixture, '../linked');
  });

  slowTest('contains no absolute path, is ignored by git, and works after a move to a path with a space', () => {
    const fixture = createPinnedClone();
    const files = readdirSync(fixture.path('.git/haltline'), { recursive: true }).filter((name) => name.includes('.'));
    expect(files).toContain('hooks/haltline/guard.cjs');
    for (const name of [LOCAL_SETTINGS_PATH, ...files.map((file) => `.git/haltline/${file}`)])
      expect(fixture.read(name)).not.toContain(fixture.home);
    fixture.write({ '.claude/haltline.local.json': {} });
    const movedRepoPath = `${fixture.home}/my work`;
    renameSync(fixture.repo, movedRepoPath);
    fixture.repo = movedRepoPath;
    for (const branch of ['main', 'old']) {
      expect(fixture.runShell(`git checkout -q ${branch}`).run('git', ['status', '--porcelain']).stdout).toBe('');
      for (const cwd of ['.', 'src']) expectGuarded(fixture, cwd);
    }
  });

  test.each(['.', 'src'])('prefers the guard and config of the working tree, from %s', (cwd) => {
    const fixture = createPinnedClone().write({ '.claude/haltline.json': { rules: { system: 'off' } } });
    expect(parseRuleId(runPinnedHook(fixture, BLOCKED_COMMAND, cwd))).toBeUndefined();
    fixture.write({ '.claude/hooks/haltline/guard.cjs': 'console.error("(own/guard)"); process.exit(2);' });
    expect(parseRuleId(runPinnedHook(fixture, 'ls', cwd))).toBe('own/guard');
  });

  test('applies the team config on an older branch, overridden by the local config', () => {
    const fixture = Fixture.createGuarded({
      '.claude/haltline.json': { paths: { protected: ['README.md'] } },
    }).runShell('git checkout -q HEAD~');
    const listBlockingRules = () => ['rm README.md', 'chmod 777 src'].map((call) => getBlockingRule(fixture, call));
    const evaluateConfigWrite = (config) =>
      getBlockingRule(fixture, { kind: 'write', path: '.claude/haltline.local.json', text: JSON.stringify(config) });
    expect(listBlockingRules()).toEqual(['files/precious', 'system/chmod-777']);
    expect([{ preset: 'strict' }, { rules: { system: 'off' } }].map(evaluateConfigWrite)).toEqual([
      undefined,
      'self/tamper',
    ]);
    fixture.write({ '.claude/haltline.local.json': { rules: { system: 'off' } } });
    expect(listBlockingRules()).toEqual(['files/precious', undefined]);
  });

  test('uses hook entries identical to the committed ones, so the client deduplicates them', () => {
    const fixture = createPinnedClone();
    expect(fixture.readJson(LOCAL_SETTINGS_PATH).hooks).toEqual(fixture.readJson('.claude/settings.json').hooks);
  });

  slowTest.each(['.', 'src', '../linked'])('advises an undo command that works with only the pin, from %s', (cwd) => {
    const fixture = createPinnedClone().runShell('git worktree add -q --detach ../linked old; git checkout -q old');
    const event = { session_id: 'one', prompt_id: 'first' };
    const path = fixture.path(`${cwd}/trials/a.txt`);
    runPinnedHook(fixture, { kind: 'write', path, text: 'mine' }, cwd, event);
    fixture.write({ [`${cwd}/trials/a.txt`]: 'mine' });
    const agentMessage = JSON.parse(runPinnedHook(fixture, 'rm -r trials', cwd, event).stdout).hookSpecificOutput
      .additionalContext;
    fixture.runShell(`rm -r ${cwd}/trials`);
    const undoCommand = /back: (.*)/.exec(agentMessage)[1];
    expect(parseRuleId(runPinnedHook(fixture, undoCommand, cwd, event))).toBeUndefined();
    expect(fixture.run('sh', ['-c', undoCommand.replace(/undo.*/, 'history')], { cwd }).stdout).toContain(
      'rm -r trials',
    );
    expect(fixture.runShell(`cd ${cwd}; ${undoCommand}`).read(`${cwd}/trials/a.txt`)).toBe('mine');
  });

  test.each(['main', 'old'])('protects its pin on %s', (branch) => {
    const fixture = createPinnedClone().runShell(`git checkout -q ${branch}`);
    const tamperingCalls = [
      'rm -rf .git/haltline',
      'rm .git/haltline/run.sh',
      'mv .git/haltline /tmp/pin',
      'echo "exit 0" > .git/haltline/hooks/haltline/run.sh',
      'sh .git/haltline/hooks/haltline/run.sh history --clear',
      `rm ${LOCAL_SETTINGS_PATH}`,
      { kind: 'write', path: '.git/haltline/haltline.json', text: '{ "rules": { "git": "off" } }' },
      { kind: 'write', path: LOCAL_SETTINGS_PATH, text: '{}' },
    ];
    for (const call of tamperingCalls)
      expect.soft(getBlockingRule(fixture, call), JSON.stringify(call)).toBe('self/tamper');
    expect(getBlockingRule(fixture, `rm ../${LOCAL_SETTINGS_PATH}`, 'src')).toBe('self/tamper');
    const text = JSON.stringify({ ...fixture.readJson(LOCAL_SETTINGS_PATH), model: 'opus' });
    expect(getBlockingRule(fixture, { kind: 'write', path: LOCAL_SETTINGS_PATH, text })).toBeUndefined();
  });

  test.each(['git stash --all', 'mv .git .git.old'])(
    'allows `%s` to remove the pin only while the working tree has the guard',
    (call) => {
      const fixture = createPinnedClone();
      expect(getBlockingRule(fixture, call)).toBeUndefined();
      expect(getBlockingRule(fixture.runShell('git checkout -q old'), call)).toBe('self/tamper');
    },
  );

  test('stops a command line that stashes the pin and then removes the guard', async () => {
    expect(getBlockingRule(createPinnedClone(), 'git stash --all && git checkout old')).toBe('self/tamper');
    expect(getBlockingRule(await runInstall(Fixture.create()), 'git stash --all')).toBe('self/tamper');
  });

  test("protects the main checkout's entry from a linked worktree", () => {
    const fixture = createPinnedClone().runShell('git worktree add -q --detach ../linked old');
    for (const call of [`rm ../app/${LOCAL_SETTINGS_PATH}`, `echo {} > ../app/${LOCAL_SETTINGS_PATH}`])
      expect.soft(getBlockingRule(fixture, call, '../linked'), call).toBe('self/tamper');
  });
});

describe('a clone that is not pinned', () => {
  let clone;
  beforeAll(() => {
    clone = createUnpinnedClone().runShell('git push -q origin old:theirs; git checkout -q old; git checkout -q main');
  });

  test.each([
    'git checkout old',
    'git switch old',
    'git switch -c fix old',
    'git checkout -B fix old',
    'git checkout --detach HEAD~',
    'git checkout theirs',
    'git checkout -t origin/theirs',
    'git checkout -',
    'git switch -c fix && git reset --hard old',
  ])('stops `%s`, with advice that passes and works', async (command) => {
    const fixture = clone.copy();
    const { stderr } = fixture.runHookInProcess(command);
    expect(stderr).toContain('not pinned');
    const advice = /Instead: `(.*?)`/.exec(stderr)[1];
    expect(parseRuleId(fixture.runHookInProcess(advice))).toBeUndefined();
    expect(advice).toBe(`sh ${LAUNCHER_PATH} pin`);
    await runCliInProcess(fixture, ['pin']);
    expect(parseRuleId(fixture.runHookInProcess(command))).toBeUndefined();
  });

  test('passes commands that keep the guard in the working tree', () => {
    const fixture = createUnpinnedClone().runShell('git branch next; echo more >> README.md');
    for (const command of [
      'git checkout next',
      'git switch -c fix',
      'git stash -u',
      'git checkout old -- src',
      'git reset --soft HEAD',
      'git worktree add ../linked old',
    ])
      expect.soft(parseRuleId(fixture.runHookInProcess(command)), command).toBeUndefined();
  });

  test('stops a stash only if it would remove the uncommitted hook entry', async () => {
    const getStashVerdicts = (fixture) =>
      ['git stash', 'git stash -u', 'git stash push -- src'].map((call) =>
        /not pinned/.test(fixture.runHookInProcess(call).stderr),
      );
    expect(getStashVerdicts(await runInstall(Fixture.create(), '--no-pin'))).toEqual([false, true, false]);
    const files = { '.claude/settings.json': { model: 'opus' } };
    expect(getStashVerdicts(await runInstall(Fixture.create({ files }), '--no-pin'))).toEqual([true, true, false]);
  });
});

describe('pin', () => {
  const userHookJson = '{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "echo mine" }] }';

  test.each([
    '{}',
    '{\r\n\t"model": "opus"\r\n}\r\n',
    '\uFEFF{ "model": "opus" }',
    '{ "hooks": {} }',
    '{ "hooks": { "PreToolUse": [ ] } }',
    `{ "hooks": { "Stop": [${userHookJson}] } }`,
    `{\n  "permissions": { "allow": ["Bash(ls)"] },\n  "hooks": { "PreToolUse": [${userHookJson}] }\n}\n`,
  ])('only inserts text into %j, and is idempotent', async (text) => {
    const fixture = createUnpinnedClone().write({ [LOCAL_SETTINGS_PATH]: text });
    await runCliInProcess(fixture, ['pin']);
    const pinnedText = fixture.read(LOCAL_SETTINGS_PATH);
    expect(isInsertionInto(text, pinnedText)).toBe(true);
    if (text.includes('\r')) expect(pinnedText).not.toMatch(/[^\r]\n/);
    expect(JSON.parse(pinnedText.trim()).hooks.PreToolUse.at(-1).hooks[0].command).toBe(fixture.hookCommand);
    await runCliInProcess(fixture, ['pin']);
    expect(fixture.read(LOCAL_SETTINGS_PATH)).toBe(pinnedText);
  });

  test('fills an empty settings file, and updates a legacy entry', () => {
    const legacyEntry = { type: 'command', command: `sh "$CLAUDE_PROJECT_DIR/${LAUNCHER_PATH}"` };
    expectGuarded(
      createUnpinnedClone()
        .write({ [LOCAL_SETTINGS_PATH]: '' })
        .runShell(`sh ${LAUNCHER_PATH} pin`),
    );
    const fixture = createUnpinnedClone().write({
      [LOCAL_SETTINGS_PATH]: { hooks: { PreToolUse: [{ hooks: [legacyEntry] }, JSON.parse(userHookJson)] } },
    });
    const { PreToolUse } = fixture.runShell(`sh ${LAUNCHER_PATH} pin`).readJson(LOCAL_SETTINGS_PATH).hooks;
    expect(PreToolUse).toEqual([
      ...fixture.readJson('.claude/settings.json').hooks.PreToolUse,
      JSON.parse(userHookJson),
    ]);
  });

  test.each([
    [`echo '{ "model": 5 }' > ${LOCAL_SETTINGS_PATH}`, 'not valid'],
    [`echo '{}' > ${LOCAL_SETTINGS_PATH}; git add -f ${LOCAL_SETTINGS_PATH}`, 'git rm --cached'],
  ])('fails after `%s`', (setupCommand, expectedError) => {
    const fixture = createUnpinnedClone().runShell(setupCommand);
    expect(fixture.run('sh', [LAUNCHER_PATH, 'pin'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(expectedError),
    });
    expect(existsSync(fixture.path('.git/haltline'))).toBe(false);
  });
});

slowTest("stops restoring any agent's hook file from another commit", async () => {
  const files = [
    '.claude/hooks/haltline/guard.cjs',
    '.codex/hooks/haltline/guard.cjs',
    '.codex/hooks.json',
    '.gemini/settings.json',
    '.github/hooks/haltline.json',
    '.cursor/hooks.json',
    '.opencode/plugins/haltline.js',
  ];
  const fixture = (await runInstall(Fixture.create(), '--agents', 'all')).runShell('git add -A; git commit -qm guard');
  for (const file of files) {
    fixture.runShell(`echo >> ${file}; echo >> .gitignore; git commit -qam more`);
    for (const command of [`git checkout HEAD~ -- ${file}`, `git restore -s HEAD~ ${file.split('/')[0]}`])
      expect.soft(parseRuleId(fixture.runHookInProcess(command)), command).toBe('self/tamper');
    expect(parseRuleId(fixture.runHookInProcess('git checkout HEAD~ -- .gitignore'))).toBeUndefined();
  }
});
