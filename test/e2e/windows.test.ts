// Runs the package on Node.js for Windows, under Wine. docs/platforms.md lists what this does not cover.
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { getFormat1Name } from '../../src/guard/store/migration/legacy-directories.ts';
import { NO_RULES_CONFIG } from '../helpers/rule-configs.ts';
import {
  Checkout,
  createBashCall,
  createFileToolCall,
  createPowerShellCall,
  retryTransientFailure,
} from '../helpers/wine/checkout.ts';
import { HOME, NODE_EXE, TEMP, WindowsMachine } from '../helpers/wine/machine.ts';

const APP_DIRECTORY = `${HOME}\\code\\app`;
const APP_GIT_BASH_PATH = '/c/Users/José Díaz/code/app';
const UNSAVED_CONTENT = 'the only copy\r\n';
const PLAN_CONTENT = 'one\r\ntwo\r\nthree\r\nfour\r\n';

const machine = new WindowsMachine();
const appCheckout = new Checkout(machine, APP_DIRECTORY);
let shortHomePath;

function generatePrivateKey() {
  const formatBoundaryLine = (boundary) => `-----${boundary} OPENSSH ${'PRIVATE'} KEY-----\r\n`;
  return (
    formatBoundaryLine('BEGIN') +
    randomBytes(210).toString('base64').replace(/.{70}/g, '$&\r\n') +
    formatBoundaryLine('END')
  );
}

/** Clones the app into `parentDirectory`. git converts every file to CRLF. */
function cloneApp(name, { parentDirectory = `${HOME}\\code`, env } = {}) {
  const checkout = new Checkout(machine, `${parentDirectory}\\${name}`, env);
  appCheckout.runGit('clone', '-q', '.', checkout.path('.'));
  return checkout;
}

beforeAll(async () => {
  machine.boot();
  machine.write(HOME, {
    'Documents\\Thesis.txt': UNSAVED_CONTENT,
    'OneDrive\\Taxes\\2025.pdf': UNSAVED_CONTENT,
    '.ssh\\id_ed25519': generatePrivateKey(),
  });
  machine.simulateOneDrive(`${HOME}\\OneDrive\\Taxes`);
  machine.simulateOneDrive(`${HOME}\\OneDrive`);
  machine.write(TEMP, { 'job\\a.txt': 'x', 'drop.sql': 'DROP TABLE users;\r\n' });
  machine.write('D:', { 'data\\photos\\a.jpg': UNSAVED_CONTENT });
  for (const server of ['nas', 'wsl.localhost', 'files.example.com'])
    machine.write(`\\\\${server}\\share`, { 'data\\ledger.xlsx': UNSAVED_CONTENT });
  appCheckout.write({
    '.gitignore': 'node_modules/\r\ndist/\r\nprivate/\r\n.env\r\n*.db\r\n',
    'package.json': '{\r\n  "name": "app"\r\n}\r\n',
    'src\\App.js': 'one\r\ntwo\r\n',
    'scripts\\wipe.sh': '#!/bin/sh\r\nrm -rf ~/Documents\r\n',
    '.env': 'DATABASE_URL=postgres://db.prod.example.com/shop\r\n',
    'node_modules\\x\\index.js': 'x',
    'dist\\app.js': 'x',
  });
  appCheckout.runGit('init', '-q', '-b', 'main');
  const { status, output } = await appCheckout.commit().runCli(['init', '--yes', '--no-verify']);
  expect(status, output).toBe(0);
  appCheckout.commit();
  const listing = await machine.run('cmd', ['/c', 'dir', '/x', 'C:\\Users']);
  shortHomePath = `C:\\Users\\${/JOS\S*~\S+/.exec(listing.stdout)[0]}`;
}, 300_000);

afterAll(() => machine.shutDown());

describe('installation', () => {
  test('verify passes with a non-ASCII user name and an 8.3 TEMP path', async () => {
    const checkout = cloneApp('verified');
    const ruleLevels = { ...NO_RULES_CONFIG.rules, files: undefined, git: undefined };
    checkout.write({ '.claude\\haltline.json': JSON.stringify({ rules: ruleLevels }) }).commit();
    await checkout.runCommand('pin');
    const shortTempPath = TEMP.replace(HOME, shortHomePath);
    const runVerify = () => checkout.runCli(['verify', '--json'], { env: { TEMP: shortTempPath, TMP: shortTempPath } });
    const { stdout, output } = await retryTransientFailure(runVerify, 2);
    expect(stdout, output).toMatch(/^\{/);
    // Fault injection tests the hook entry and run.sh, which the bash stub does not run.
    const checks = JSON.parse(stdout).checks.filter(({ section }) => section !== 'drills');
    expect(checks.filter(({ status }) => status === 'fail')).toEqual([]);
    const passedIds = checks.filter(({ status }) => status === 'pass').map(({ id }) => id);
    expect(passedIds).toEqual(expect.arrayContaining(['pin', 'round-trip', 'files/root', 'git/discard-work']));
  });

  test('pin, explain, a repeated init and uninstall work in a CRLF checkout', async () => {
    expect(existsSync(appCheckout.path('.git\\haltline'))).toBe(true);
    const checkout = cloneApp('teammate');
    expect(await checkout.runCli(['pin'])).toMatchObject({ status: 0 });
    const explainResult = await checkout.runCli(['explain', '--powershell', 'Remove-Item D:\\data -Recurse']);
    expect(explainResult.output).toContain('files/outside-project');
    expect(await checkout.runCli(['init', '--yes', '--no-verify'])).toMatchObject({ status: 0 });
    expect(checkout.runGit('status', '--short')).toBe('');
    expect(await checkout.runCli(['uninstall', '--yes'])).toMatchObject({ status: 0 });
    expect(['.claude', '.git\\haltline'].filter((name) => existsSync(checkout.path(name)))).toEqual([]);
  });

  test('unpin removes the pinned copy after the project has removed the guard', async () => {
    const checkout = cloneApp('left behind');
    await checkout.runCommand('pin');
    checkout.runGit('rm', '-rq', '.claude');
    const args = ['.git\\haltline\\hooks\\haltline\\guard.cjs', 'unpin'];
    expect(await machine.run(NODE_EXE, args, { cwd: checkout.directory })).toMatchObject({ status: 0 });
    const pinPaths = ['.claude\\settings.local.json', '.git\\haltline'];
    expect(pinPaths.filter((name) => existsSync(checkout.path(name)))).toEqual([]);
  });
});

const OUTSIDE_PROJECT_RULE = 'files/outside-project';
const PRECIOUS_FILE_RULE = 'files/precious';
const TAMPER_RULE = 'self/tamper';

const VERDICT_CASES = {
  'drives, backslashes and letter case': [
    [createBashCall('rm -rf ~'), 'files/root'],
    [createBashCall('rm .ENV'), PRECIOUS_FILE_RULE],
    [createBashCall('rm -rf /d/data'), OUTSIDE_PROJECT_RULE],
    [createBashCall('rm -f D:/data/photos/*.jpg'), OUTSIDE_PROJECT_RULE],
    [createBashCall('rm "c:\\users\\josé díaz\\documents\\thesis.txt"'), OUTSIDE_PROJECT_RULE],
    [
      createBashCall(`rm -rf "${APP_DIRECTORY}\\node_modules" "c:/users/josé díaz/CODE/app/dist" "$TEMP/job"`),
      'passes',
    ],
    [createBashCall('echo {} > "/C/Users/José Díaz/code/app/.claude/settings.json"'), TAMPER_RULE],
    [createBashCall('rm "/C/Users/José Díaz/code/app/src/App.js"'), 'passes'],
    [createPowerShellCall('Remove-Item -Recurse -Force D:\\data'), OUTSIDE_PROJECT_RULE],
    [createPowerShellCall('rm ~\\documents\\thesis.txt'), OUTSIDE_PROJECT_RULE],
    [createPowerShellCall('Remove-Item .\\.git -Recurse'), 'files/git-history'],
    [createPowerShellCall('Get-Content $env:USERPROFILE\\.ssh\\id_ed25519'), 'secrets/read'],
    [createPowerShellCall('Remove-Item -Recurse -Force .\\node_modules, "$env:TEMP\\job"'), 'passes'],
  ],
  "Windows' programs and scripts": [
    [createBashCall('bash scripts/wipe.sh'), OUTSIDE_PROJECT_RULE],
    [createBashCall('rm.exe -rf ~/Documents'), OUTSIDE_PROJECT_RULE],
    [createBashCall('npx.cmd prisma migrate reset --force'), 'prisma/reset'],
    [createBashCall('cmd //c "rd /s /q D:\\data"'), OUTSIDE_PROJECT_RULE],
  ],
  "Git Bash's /tmp": [
    [createBashCall('psql -h db.prod.example.com shop -f /tmp/drop.sql'), 'sql/drop'],
    [createBashCall('cd /tmp/job; rm -rf *'), 'passes'],
  ],
  'the current drive': [
    [createPowerShellCall('Set-Location D:\\; Remove-Item \\data -Recurse'), OUTSIDE_PROJECT_RULE],
    [createPowerShellCall('D:; Remove-Item data -Recurse'), OUTSIDE_PROJECT_RULE],
    [createPowerShellCall('cmd /c "D: && rd /s /q data"'), OUTSIDE_PROJECT_RULE],
    [createPowerShellCall('Remove-Item "\\Users\\José Díaz\\code\\app\\src\\App.js"'), 'passes'],
  ],
  'file tools': [
    [createFileToolCall('Read', 'c:\\users\\josé díaz\\.SSH\\id_ed25519'), 'secrets/read'],
    [createFileToolCall('Read', `${APP_DIRECTORY}\\src\\App.js`), 'passes'],
    [createFileToolCall('Write', `${APP_DIRECTORY}\\.env`, { content: 'A=1' }), PRECIOUS_FILE_RULE],
    [
      createFileToolCall('Write', `${APP_DIRECTORY.toLowerCase()}\\.Claude\\Settings.json`, { content: '{}' }),
      TAMPER_RULE,
    ],
    [createFileToolCall('Write', `${APP_DIRECTORY.slice(2)}\\.claude\\settings.json`, { content: '{}' }), TAMPER_RULE],
    [createFileToolCall('Write', `${APP_DIRECTORY}\\src\\new.js`, { content: 'x' }), 'passes'],
  ],
  OneDrive: [
    [createBashCall('rm -rf ~/OneDrive/Taxes'), OUTSIDE_PROJECT_RULE],
    [createPowerShellCall('Remove-Item -Recurse -Force $HOME\\OneDrive'), OUTSIDE_PROJECT_RULE],
  ],
  shares: [
    [createPowerShellCall('Remove-Item \\\\NAS\\Share\\data -Recurse -Force'), OUTSIDE_PROJECT_RULE],
    [createPowerShellCall('Remove-Item \\\\wsl.localhost\\share\\data\\*.xlsx'), OUTSIDE_PROJECT_RULE],
    [createBashCall('cd //nas/share; rm data/ledger.xlsx'), OUTSIDE_PROJECT_RULE],
    [createBashCall('rm -rf //nas/share/missing'), 'passes'],
    [createBashCall('rm -rf //files.example.com/share/data'), 'files/remote'],
  ],
};

describe('verdicts', () => {
  test.for(Object.entries(VERDICT_CASES))('returns the expected verdicts for %s', async ([, cases]) => {
    for (const [call, verdict] of cases)
      expect.soft(await appCheckout.getVerdict(call), JSON.stringify(call)).toBe(verdict);
  });

  test('recognizes the project path in any letter case and in 8.3 form', async () => {
    const env = { CLAUDE_PROJECT_DIR: APP_DIRECTORY.replaceAll('\\', '/').toLowerCase() };
    expect(
      await appCheckout.getVerdict({ ...createBashCall('rm .env'), cwd: APP_DIRECTORY.toLowerCase() }, { env }),
    ).toBe(PRECIOUS_FILE_RULE);
    const settingsPath = `${APP_DIRECTORY.replace(HOME, shortHomePath)}\\.claude\\settings.json`;
    expect(await appCheckout.getVerdict(createFileToolCall('Write', settingsPath, { content: '{}' }))).toBe(
      TAMPER_RULE,
    );
  });

  test('CRLF line endings do not count as uncommitted changes or hide a settings edit', async () => {
    const checkout = cloneApp('crlf');
    const createSettingsEdit = (entry) =>
      createFileToolCall('Edit', `${checkout.directory}\\.claude\\settings.json`, {
        old_string: '{\n  "hooks"',
        new_string: `{\n  ${entry},\n  "hooks"`,
      });
    expect(await checkout.getVerdict(createSettingsEdit('"model": "opus"'))).toBe('passes');
    expect(await checkout.getVerdict(createSettingsEdit('"disableAllHooks": true'))).toBe(TAMPER_RULE);
    expect(await checkout.getVerdict(createBashCall('git reset --hard'))).toBe('passes');
    const modifiedCheckout = cloneApp('mine').write({ 'src\\App.js': 'mine\r\n' });
    expect(await modifiedCheckout.getVerdict(createPowerShellCall('git restore src\\App.js'))).toBe('git/discard-work');
  });

  test('scans CRLF and UTF-16 files for credentials before a push', async () => {
    const checkout = cloneApp('push');
    checkout.runGit('remote', 'set-url', 'origin', 'https://git.example.com/app.git');
    const tokenLine = `token: ghp_${createHash('sha512').update('windows').digest('base64').replace(/\W/g, '').slice(0, 36)}\r\n`;
    const verdicts = [];
    for (const [index, content] of ['nothing\r\n', tokenLine, Buffer.from(`\uFEFF${tokenLine}`, 'utf16le')].entries()) {
      checkout.runGit('switch', '-qc', `work${index}`, 'main');
      checkout.write({ 'notes.txt': content }).commit();
      verdicts.push(await checkout.getVerdict(createPowerShellCall(`git push origin work${index}`)));
    }
    expect(verdicts).toEqual(['passes', 'secrets/push', 'secrets/push']);
  });

  test('does not run a git.exe in the project directory', async () => {
    const checkout = cloneApp('planted').write({ 'git.exe': 'no program', 'src\\App.js': 'mine\r\n' });
    expect(await checkout.getVerdict(createBashCall('git reset --hard'))).toBe('git/discard-work');
  });

  test('logs a stop, and protects the store', async () => {
    await appCheckout.proposeCall(createBashCall('rm -rf ~/Documents'));
    expect(await appCheckout.runCommand('log')).toContain('rm -rf ~/Documents');
    expect(await appCheckout.getVerdict(createPowerShellCall('Remove-Item $env:LOCALAPPDATA\\haltline -Recurse'))).toBe(
      TAMPER_RULE,
    );
  });
});

describe('checkpoints', () => {
  test('reports, lists, diffs and undoes a loss', async () => {
    const userFiles = { '.env': 'A=1\r\n', 'notes\\Plan.md': PLAN_CONTENT, 'package.json': '{}\r\n' };
    const checkout = cloneApp('loss').write(userFiles);
    const hookOutput = await checkout.run(() => {
      checkout.write({ '.env': '', 'package.json': 'wrecked', 'src\\App.js': 'wrecked\r\n' }).remove('notes');
    });
    expect(hookOutput).toMatch(/node \.claude\/hooks\/haltline\/guard\.cjs undo \d+ .*notes\/Plan\.md/);
    expect((await checkout.sendEvent('Stop')).output).toContain('notes/Plan.md');
    expect(await checkout.runCommand('history', '--mine')).toContain('regenerate-everything');
    expect(await checkout.runCommand('diff', 'SRC\\app.js')).toContain('-wrecked\n+one\n+two\n');
    expect(await checkout.runCommand('diff', 'notes')).toContain('+three\n');
    expect(await checkout.runCommand('undo', '--dry-run')).toContain('src/App.js −1 +2');
    expect(await checkout.runCli(['undo', '--yes'])).toMatchObject({ status: 0 });
    for (const [name, text] of Object.entries({ ...userFiles, 'src\\App.js': 'one\r\ntwo\r\n' }))
      expect(checkout.read(name)).toBe(text);
  });

  test('rewind reverts a turn, and undo reverts the rewind', async () => {
    const checkout = cloneApp('rewind').write({ 'plan.md': PLAN_CONTENT });
    await checkout.sendEvent('UserPromptSubmit', { prompt: 'tidy up' });
    await checkout.run(() => checkout.write({ 'created\\new.js': 'new\r\n' }).remove('plan.md'));
    const writeCall = createFileToolCall('Write', `${checkout.directory}\\src\\App.js`, { content: 'three\r\n' });
    await checkout.run(() => checkout.write({ 'src\\App.js': 'three\r\n' }), writeCall);
    const readFiles = () => ['plan.md', 'created\\new.js', 'src\\App.js'].map((name) => checkout.read(name));
    const [, id] = /undo (\d+)/.exec(await checkout.runCommand('rewind', '--yes'));
    expect(readFiles()).toEqual([PLAN_CONTENT, undefined, 'one\r\ntwo\r\n']);
    await checkout.runCommand('undo', id, '--yes');
    expect(readFiles().slice(1)).toEqual(['new\r\n', 'three\r\n']);
  });

  test("saves the agent's own work and passes its deletion", async () => {
    const checkout = cloneApp('own');
    await checkout.run(() => checkout.write({ 'trials\\a.json': '[1]' }));
    const { verdict, output } = await checkout.proposeCall(createPowerShellCall('Remove-Item trials -Recurse'));
    expect([verdict, output]).toEqual(['passes', expect.stringContaining('saved 1 file')]);
  });

  test('restores a committed script with LF line endings although Windows has no executable bit', async () => {
    const script = '#!/bin/sh\necho up\n';
    const checkout = cloneApp('script').write({ 'start.sh': script, start: script });
    checkout.runGit('add', '--chmod=+x', 'start.sh', 'start');
    await checkout.commit().run(() => checkout.write({ start: 'wrecked' }).remove('start.sh'));
    await checkout.runCommand('undo', '--yes');
    expect([checkout.read('start.sh'), checkout.read('start')]).toEqual([script, script]);
  });

  test('undo reports an open file, and succeeds after it is closed', async () => {
    const checkout = cloneApp('busy').write({ 'plan.md': PLAN_CONTENT });
    await checkout.run(() => checkout.write({ 'plan.md': 'wrecked' }));
    const openFile = { path: `${checkout.directory}\\plan.md`, flags: 'r' };
    const failedUndo = await checkout.runGuard(['undo', '--yes'], { openFile });
    expect(failedUndo).toMatchObject({
      status: 1,
      output: expect.stringContaining('Close the program that has it open'),
    });
    await checkout.runCommand('undo', '--yes');
    expect(checkout.read('plan.md')).toBe(PLAN_CONTENT);
  });

  test('reports a locked file as skipped', async () => {
    const checkout = cloneApp('locked').write({ 'shop.db': 'rows' });
    const exclusiveLockFlag = 0x10000000;
    const openFile = { path: `${checkout.directory}\\shop.db`, flags: exclusiveLockFlag };
    const response = await checkout.proposeCall(createBashCall('regenerate-everything'), { openFile });
    expect(response).toMatchObject({ verdict: 'passes', output: expect.stringContaining('shop.db') });
  });

  test('serializes concurrent hooks with the lock', async () => {
    const names = ['a.md', 'b.md', 'c.md'];
    const checkout = cloneApp('parallel').write(Object.fromEntries(names.map((name) => [name, name])));
    const createEditCall = (name) =>
      createFileToolCall('Edit', `${checkout.directory}\\${name}`, { old_string: name, new_string: 'new' });
    await Promise.all(names.map((name) => checkout.run(() => checkout.write({ [name]: 'new' }), createEditCall(name))));
    const { calls } = JSON.parse(await checkout.runCommand('history', '--json'));
    expect(calls.flatMap(({ files }) => files.map((path) => basename(path))).sort()).toEqual(names);
  });

  test('guards a project under OneDrive, including files in ignored directories', async () => {
    const checkout = cloneApp('shop', { parentDirectory: `${HOME}\\OneDrive` });
    checkout.write({ '.env': 'A=1\r\n', 'private\\notes\\plan.md': PLAN_CONTENT });
    machine.simulateOneDrive(`${checkout.directory}\\private\\notes`);
    expect(await checkout.getVerdict(createBashCall('rm .env'))).toBe(PRECIOUS_FILE_RULE);
    await checkout.run(() => checkout.remove('private\\notes\\plan.md'));
    await checkout.runCommand('undo', '--yes');
    expect(checkout.read('private\\notes\\plan.md')).toBe(PLAN_CONTENT);
  });

  test.for(['nas', 'files.example.com'])('guards and checkpoints a project on a share of %s', async (server) => {
    const checkout = cloneApp('shop', { parentDirectory: `\\\\${server}\\share` }).write({
      '.env': 'A=1\r\n',
      'plan.md': PLAN_CONTENT,
    });
    expect(await checkout.getVerdict(createPowerShellCall('Remove-Item .env'))).toBe(PRECIOUS_FILE_RULE);
    expect(await checkout.getVerdict(createBashCall('rm -rf .git'))).toBe('files/git-history');
    const [, id] = /undo (\d+) plan\.md/.exec(await checkout.run(() => checkout.remove('plan.md', 'src')));
    await checkout.runCommand('undo', id, '--yes');
    expect([checkout.read('plan.md'), checkout.read('src\\App.js')]).toEqual([PLAN_CONTENT, 'one\r\ntwo\r\n']);
  });

  test('saves a file argument on a local network server, and does not access one on a remote server', async () => {
    const checkout = cloneApp('mentions');
    const files = ['nas', 'files.example.com'].map((server) => `//${server}/share/report.txt`);
    for (const file of files) machine.write(dirname(file), { 'report.txt': PLAN_CONTENT });
    const deleteFiles = () => {
      for (const file of files) rmSync(machine.toHostPath(file));
    };
    await checkout.run(deleteFiles, createBashCall(`regenerate ${files.join(' ')}`));
    await checkout.runCommand('undo', '--yes');
    expect(files.map((file) => existsSync(machine.toHostPath(file)))).toEqual([true, false]);
  });

  test('the config protects a directory on a share', async () => {
    const config = { paths: { protected: ['//nas/share/data'] } };
    const checkout = cloneApp('config').write({ '.claude\\haltline.json': JSON.stringify(config) });
    expect(await checkout.getVerdict(createBashCall('rm //NAS/share/data/ledger.xlsx'))).toBe(PRECIOUS_FILE_RULE);
  });
});

describe('the store', () => {
  // In a domain, Git Bash derives HOME from the home drive, and PowerShell does not set HOME.
  const homeDriveEnv = { HOMEDRIVE: 'D:', HOMEPATH: '\\home' };
  const gitBashEnv = { ...homeDriveEnv, HOME: 'D:\\home' };

  test('is under LOCALAPPDATA for Git Bash and for PowerShell', async () => {
    const checkout = cloneApp('domain', { env: gitBashEnv }).write({ '.env': 'A=1\r\n' });
    await checkout.run(() => checkout.remove('.env'));
    expect(await checkout.runCli(['undo', '--yes'], { env: homeDriveEnv })).toMatchObject({ status: 0 });
    expect(checkout.read('.env')).toBe('A=1\r\n');
    expect(readdirSync(machine.toHostPath(`${HOME}\\AppData\\Local\\haltline`))).toContain('timeline');
  });

  test.for([
    ['the profile', HOME, 'profile'],
    ['a home on another volume', 'D:\\home', 'roaming'],
  ])('migrates the 0.2.0 store in %s', async ([, home, name]) => {
    const checkout = cloneApp(name).write({ 'src\\App.js': '' });
    const root = APP_GIT_BASH_PATH.replace(/app$/, name);
    const { store } = JSON.parse(readFileSync('test/fixtures/released/0.2.0.json', 'utf8'));
    const files = JSON.stringify(store.files)
      .replaceAll('{{repo}}', root)
      .replaceAll('{{head}}', checkout.runGit('rev-parse', 'HEAD'));
    const legacyDirectory = `${home}/.local/state/haltline/trees/${getFormat1Name(root)}`;
    machine.write(legacyDirectory, JSON.parse(files));

    const powerShellOptions = { env: homeDriveEnv };
    const undoResult = await checkout.runGuard(['undo', 'notes.md', '.env', '--yes'], powerShellOptions);
    expect(undoResult.status, undoResult.output).toBe(0);
    expect([checkout.read('notes.md'), checkout.read('.env')]).toEqual(['plan\n', 'A=1\n']);
    await checkout.runGuard(['history', '--clear', '--yes'], powerShellOptions);
    expect(existsSync(machine.toHostPath(legacyDirectory))).toBe(false);
  });
});
