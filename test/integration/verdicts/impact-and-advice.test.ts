// Behaviour that the case fixtures cannot express: the impact, the result of running the advice, and the number of git
// calls.
import { expect, test } from 'vitest';
import { matchesIgnorePattern } from '../../../src/guard/util/wildcard.ts';
import { listSuggestedCommands } from '../../helpers/advice.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { Session } from '../../helpers/session.ts';

const TOKEN = ['ghp', 'q7Lm2Xv9Rt4Kb8Nc3Wd6Hs1Jf5Gp0Zy7Ue2A'].join('_');
const COMMIT_SECRET_COMMAND = `echo "key = '${TOKEN}'" > k.js; git add -A; git commit -qm key`;
const createCommitLoop = (count) => `for n in $(seq ${count}); do echo $n >> README.md; git commit -qam $n; done`;

test.each([
  ['**/*.{csv,tsv}', 'data/a.tsv', true],
  ['{data,logs}/*.{csv,tsv}', 'logs/a.csv', true],
  ['*.{csv,{a,b}z}', 'x.bz', true],
  ['**/*.{csv,tsv}', 'data/a.txt', false],
  ['caf\u00e9', 'cafe\u0301/a.txt', true],
  ['cafe\u0301', 'caf\u00e9/a.txt', true],
  ['{name}', '{name}/a', true],
  ['\\{a,b\\}', 'a', false],
])('the pattern %s covers %s: %s', (pattern, path, expected) => {
  expect(matchesIgnorePattern(pattern, path)).toBe(expected);
});

test.each([
  [
    'in an earlier unpushed commit',
    `${COMMIT_SECRET_COMMAND}; ${createCommitLoop(2)}`,
    'git push',
    'takes back 3 unpushed commits',
  ],
  [
    'on another branch',
    `git switch -qc wip; ${COMMIT_SECRET_COMMAND}; git switch -q main`,
    'git push origin wip',
    'git switch wip &&',
  ],
  [
    'in a root commit',
    `git checkout -q --orphan new; ${COMMIT_SECRET_COMMAND}; ${createCommitLoop(1)}`,
    'git push origin new',
    'update-ref',
  ],
])('the advice for a secret %s makes the push pass', (_, setup, pushCommand, expectedText) => {
  const fixture = Fixture.create().runShell(setup);
  const finding = fixture.evaluate(pushCommand);
  const [suggestedCommand] = listSuggestedCommands(finding);
  expect(finding.instead).toContain(expectedText);
  expect(fixture.evaluate(suggestedCommand)).toBeUndefined();
  fixture.runShell(`${suggestedCommand}; echo clean > k.js; git commit -qam again`);
  expect(fixture.evaluate(pushCommand)).toBeUndefined();
});

test('does not advise rewriting history for an old secret, and accepts it by its fingerprint', () => {
  const fixture = Fixture.create().runShell(
    `${COMMIT_SECRET_COMMAND}; ${createCommitLoop(12)}; cp k.js copy.js; git add -A; git commit -qm copy`,
  );
  const { instead, exemption } = fixture.evaluate('git push');
  expect(instead).toMatch(/^leave the history as it is/);
  expect(exemption).toEqual({ section: 'acceptedSecrets', entries: [expect.stringMatching(/^\w{12}:k\.js:1$/)] });
  fixture.write({ '.claude/haltline.json': { acceptedSecrets: exemption.entries } });
  expect(fixture.evaluate('git push')).toBeUndefined();
  fixture.runShell(COMMIT_SECRET_COMMAND.replace('q7L', 'z8M'));
  expect(fixture.evaluate('git push').rule).toBe('secrets/push');
});

test.each([
  ['rm -rf drafts', 'mkdir drafts drafts.old; echo a > drafts/a.md'],
  ['git clean -fd', 'mkdir drafts; echo a > drafts/a.md'],
  ['git reset --hard', 'git update-index --assume-unchanged src/app.js; echo a >> src/app.js'],
  ['git reset --hard', 'git update-index --split-index --assume-unchanged src/app.js; echo a >> src/app.js'],
  ['git reset --hard', 'git update-index --index-version 4 --assume-unchanged src/util.js; echo a >> src/util.js'],
  [
    'git switch old',
    'git switch -qc old; echo A=1 > .env; git add -f .env; git commit -qm e; git switch -q -; echo B=b > .env',
  ],
])('`%s` passes after its advice is run', (command, setup) => {
  const fixture = Fixture.create().runShell(setup);
  const [suggestedCommand] = listSuggestedCommands(fixture.evaluate(command));
  expect(suggestedCommand).not.toContain('$');
  expect(fixture.runShell(suggestedCommand).evaluate(command)).toBeUndefined();
});

test('the impact lists the original path of a file whose copy is also deleted', () => {
  const fixture = Fixture.create().write({ 'drafts/a.md': 'text' });
  const { stakes } = fixture.evaluate('cp -r drafts bak && rm -rf drafts && rm -rf bak');
  expect(stakes).toMatchObject({ files: [fixture.path('drafts/a.md')], complete: true, savable: true });
});

test('content that exists only in the index is not savable', () => {
  const fixture = Fixture.create().runShell('echo a > new.js; git add -A; echo b > new.js');
  expect(fixture.evaluate('git reset --hard').stakes.savable).toBe(false);
  expect(fixture.evaluate('git restore .').stakes.savable).toBe(true);
});

test.each(['git reset --hard', 'rm -rf dist'])('`%s` runs git once', (command) => {
  const fixture = Fixture.createGuarded().write({ 'src/app.js': 'edited', 'dist/a.js': 'built' });
  const { state } = fixture.explain(command);
  expect(state.filter((line) => line.startsWith('git '))).toHaveLength(1);
});

test('advises bash syntax for a command that does not parse', () => {
  expect(Fixture.getShared().evaluate('for f (a b) echo $f').instead).toMatch(/^write it as bash/);
});

const INDEX_FLAG_CASES = [
  ['assume-unchanged', 'git reset --hard'],
  ['assume-unchanged', 'rm -rf src'],
  ['skip-worktree', 'rm -rf src'],
];

test.each(INDEX_FLAG_CASES)("the user's edit under %s is not treated as own work by %s", (flag, command) => {
  const session = new Session();
  session.run('echo agent >> src/util.js');
  session.endTurn(`git update-index --${flag} src/app.js; echo person >> src/app.js`);
  expect(session.proposeCall(command).stderr).toContain('src/app.js');
  // The same holds after the agent has appended to the file.
  session.run('echo agent >> src/app.js');
  expect(session.proposeCall(command).stderr).toContain('src/app.js');
});

test.each(INDEX_FLAG_CASES)('an edit under %s is saved before %s passes at the level save', (flag, command) => {
  const session = new Session(
    Fixture.createGuarded({ '.claude/haltline.json': { rules: { git: 'save', files: 'save' } } }),
  );
  session.endTurn(`git update-index --${flag} src/app.js; echo person >> src/app.js`);
  const filesBefore = session.readFiles();
  expect(session.run(command).agentMessage).toContain('src/app.js');
  expect(session.readFiles()['src/app.js']).not.toBe(filesBefore['src/app.js']);
  session.runCommand('undo', '--yes');
  expect(session.readFiles()['src/app.js']).toBe(filesBefore['src/app.js']);
});
