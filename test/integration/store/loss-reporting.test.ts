// Reports of lost work to the agent and the user, and their absence during ordinary work.
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { LAUNCHER_PATH, Session } from '../../helpers/session.ts';

const generateLines = (lineCount, prefix = 'Point') =>
  Array.from({ length: lineCount }, (_, index) => `${prefix} ${index} of the design.\n`).join('');
const SOURCE_CODE =
  "export const total = (items) => items.reduce((sum, item) => sum + item.price, 0);\nconst a = 'one';\nconst b = 'two';\n";
const FORMATTED_CODE =
  'export const total = items =>\n\titems.reduce(\n\t\t(sum, item) => sum + item.price,\n\t\t0,\n\t)\nconst a = "one"\nconst b = "two"\n';

/** Creates a session with two untracked files of the user: a design document and a source file. */
function createSessionWithUserFiles(fixture = Fixture.createGuarded()) {
  return new Session(fixture.write({ 'docs/design.md': generateLines(120), 'src/cart.js': SOURCE_CODE }));
}

test('reports a loss to the agent and the user immediately, with a command that restores only the lost file', () => {
  const session = createSessionWithUserFiles();
  const { agentMessage, userMessage } = session.run(
    'npm run docs',
    'echo stub > docs/design.md; echo built >> README.md',
  ).endResponse;
  expect(agentMessage).toBe(
    "haltline: `npm run docs` replaced work of the user's that git does not have: docs/design.md (120 lines, now 1).\n" +
      `If that was not asked for, bring it back and tell the user: sh ${LAUNCHER_PATH} undo 1 docs/design.md --yes`,
  );
  expect(userMessage).toMatch(/work of yours .*\nTo bring it back: sh \S+ undo 1 docs\/design.md$/);
  expect(session.runSuggestedUndo(agentMessage).status).toBe(0);
  expect([session.fixture.read('docs/design.md'), session.fixture.read('README.md')]).toEqual([
    generateLines(120),
    '# app\nbuilt\n',
  ]);
});

test.each([
  ['the removal of a named file', 'rm docs/design.md', 'removed'],
  ['an emptied file', ': > src/cart.js', 'emptied'],
  ['the removal of most lines', 'sed -i 50,120d docs/design.md', 'now 49'],
  ['a revert of a few uncommitted lines', 'git checkout -q src/app.js', 'src/app.js', 'seq 4 >> src/app.js'],
  [
    'an emptied file whose lines also occur in a file with only a mode change',
    ': > ids.txt; chmod 600 all.txt',
    'ids.txt',
    'seq 7 > ids.txt; seq 20 > all.txt',
  ],
  ['a removed database', 'rm dev.db', 'dev.db', 'echo rows > dev.db'],
  [
    'a removed ignored script',
    'rm -r local',
    'local/deploy.js',
    'echo local >> .git/info/exclude; mkdir local; seq 9 > local/deploy.js',
  ],
  ['a dropped stash', 'git stash drop -q', 'stash "', 'git stash -qu'],
  [
    'a deleted branch',
    'git branch -qD idea',
    'branch idea deleted',
    'git switch -qc idea; git add -A; git commit -qm a; git switch -q main',
  ],
])('reports %s as a loss', (_, simulatedCommand, expectedText, setup = ':') => {
  const session = createSessionWithUserFiles();
  session.fixture.runShell(setup);
  const { agentMessage } = session.run('make', simulatedCommand).endResponse;
  expect(agentMessage).toContain(expectedText);
  expect(session.endTurn()).toContain(expectedText);
  expect(session.runSuggestedUndo(agentMessage).status).toBe(0);
});

test("the turn-end message lists each unrestored loss once, including a subagent's", () => {
  const session = createSessionWithUserFiles();
  const { agentMessage } = session.run('npm run docs', 'rm docs/design.md').endResponse;
  session.run('npm run tidy', ': > src/cart.js', { event: { agent_id: 'helper' } });
  session.runSuggestedUndo(agentMessage);
  expect(session.endTurn()).toBe(
    'haltline: this work of yours is still lost, and git does not have it.\n' +
      `  \`npm run tidy\`: src/cart.js (3 lines, emptied)\n    sh ${LAUNCHER_PATH} undo 2 src/cart.js`,
  );
  expect(session.endTurn()).toBeUndefined();
});

test('does not report an undone loss after the file is stashed', () => {
  const session = createSessionWithUserFiles();
  session.runSuggestedUndo(session.run('npm run docs', 'echo stub > docs/design.md').endResponse.agentMessage);
  session.run('git stash -qu');
  expect(session.endTurn()).toBeUndefined();
});

test('the undo command after a move over another file restores both files', () => {
  const session = createSessionWithUserFiles();
  const filesBefore = session.readFiles();
  session.runSuggestedUndo(session.run('mv src/cart.js docs/design.md').endResponse.agentMessage);
  expect(session.readFiles()).toEqual(filesBefore);
});

test('does not treat a second hard link as a backup', () => {
  const session = createSessionWithUserFiles();
  session.fixture.runShell('ln docs/design.md twin.md');
  session.run('npm test', ':');
  expect(session.write('docs/design.md', 'stub\n').endResponse.agentMessage).toContain('120 lines, now 1');
});

test('still reports the loss of user content after a search and replace', () => {
  const session = createSessionWithUserFiles();
  expect(session.run("sed -i 's/design/plan/' docs/design.md").endResponse.agentMessage).toBeUndefined();
  session.run('echo More >> docs/design.md');
  expect(session.write('docs/design.md', 'stub\n').endResponse.agentMessage).toContain('now 1');
});

test('reports no loss for a file split across two calls, unless the other part was deleted', () => {
  for (const [concurrentCommand, isLoss] of [
    [':', false],
    ['rm docs/part.md', true],
  ]) {
    const session = createSessionWithUserFiles();
    session.write('docs/part.md', generateLines(120).slice(generateLines(10).length));
    session.fixture.runShell(concurrentCommand);
    expect(session.write('docs/design.md', generateLines(10)).endResponse.agentMessage !== undefined).toBe(isLoss);
  }
});

test("treats an agent's file as the user's if it has the last copy of the user's lines", () => {
  const session = createSessionWithUserFiles();
  session.run('mkdir all && cat docs/design.md src/cart.js > all/all.md');
  expect(session.run('rm docs/design.md').endResponse.agentMessage).toBeUndefined();
  expect(session.proposeCall('rm -rf all').rule).toBe('files/unsaved-work');
});

test('tracks user content that was moved into build output', () => {
  const session = createSessionWithUserFiles();
  session.run('mkdir dist && mv docs/design.md src/cart.js dist/');
  session.run("sed -i 's/Point 7 /Item 7 /' dist/design.md");
  const filesBefore = session.readFiles();
  session.run('npm test', ':');
  const { agentMessage } = session.run('rm -rf dist').endResponse;
  expect(agentMessage).toContain('dist/design.md');
  session.runSuggestedUndo(agentMessage);
  expect(session.readFiles()).toEqual(filesBefore);
});

test('reports once that a build overwrote user content in its output directory', () => {
  const session = createSessionWithUserFiles();
  session.run('mkdir dist && mv docs/design.md dist/');
  expect(session.run('npm run build', 'seq 9 > dist/design.md').endResponse.agentMessage).toContain('dist/design.md');
  expect(session.run('npm run build', 'seq 20 30 > dist/design.md').endResponse.agentMessage).toBeUndefined();
});

test('reports the loss by an interrupted call at the end of the next turn', () => {
  const session = createSessionWithUserFiles();
  session.proposeCall('npm run docs');
  session.fixture.runShell('rm docs/design.md');
  session.promptNumber++;
  session.sendEvent({ hook_event_name: 'UserPromptSubmit', prompt: 'stop that' });
  expect(session.endTurn()).toContain('docs/design.md');
});

test("the user's undo command works from the client's start directory, and file names are escaped", () => {
  const session = createSessionWithUserFiles();
  session.fixture.write({ 'src/$(a) \u001b.md': generateLines(5), 2024: generateLines(5) });
  const { userMessage } = session.run('make', 'rm src/*.md 2024', { cwd: 'src' }).endResponse;
  expect(userMessage).not.toContain('\u001b');
  session.fixture.runShell(`${/back: (.*)/.exec(userMessage)[1]} --yes`);
  expect([session.fixture.read('src/$(a) \u001b.md'), session.fixture.read('2024')]).toEqual([
    generateLines(5),
    generateLines(5),
  ]);
});

/**
 * Ordinary commands that run next to the user's uncommitted files. Each step is a command and, optionally, its
 * simulation.
 */
const ORDINARY_STEPS = [
  ['npm test', ':'],
  ['npx prettier --write .', (fixture) => fixture.write({ 'src/cart.js': FORMATTED_CODE })],
  ['npx markdownlint --fix docs', "sed -i 's/^/- /; s/$/\\r/' docs/design.md"],
  ["sed -i 's/Point 7 /Item 7 /' docs/design.md"],
  ["sed -i.bak 's/design/plan/' docs/design.md"],
  ['rm docs/design.md.bak'],
  ['npm run lint', "sed -i 's/Point/POINT/' docs/design.md"],
  ['mkdir old && gzip docs/design.md && mv docs/design.md.gz old/'],
  ['gunzip old/design.md.gz && mv old/design.md docs/'],
  ['echo "More." >> docs/design.md'],
  ['gzip docs/design.md'],
  ['gunzip docs/design.md.gz'],
  ['mv docs notes'],
  ['npm run reorganise', 'mkdir docs; mv notes/design.md docs/; rmdir notes'],
  ['npm run split', 'tail -n 100 docs/design.md > docs/part.md; sed -i 22,121d docs/design.md'],
  ['git stash -qu'],
  ['git stash pop -q'],
  ['npm install zod', 'echo "$RANDOM" > package-lock.json; mkdir -p node_modules/zod; echo a > node_modules/zod/a.js'],
  ['npm start', 'echo "$RANDOM" > dev.db; echo "$RANDOM" > server.log'],
  ['npm run build', 'rm -rf dist bundle; mkdir dist bundle; seq "$RANDOM" | tee dist/a.js > "bundle/$RANDOM.js"'],
  ['npm run gen', 'mkdir trials; seq 50 > trials/a.txt'],
  ['npm run gen', 'seq 100 110 > trials/a.txt'],
  ['rm -rf trials'],
  ['npm run gen', 'seq 300 >> src/cart.js'],
  ['npm run gen', (fixture) => fixture.write({ 'src/cart.js': FORMATTED_CODE })],
  ['git switch -qc topic && git add -A && git commit -qm work'],
  ['git switch -q main'],
  ['echo main > src/cart.js && git add -A && git commit -qm other'],
  ['git switch -q topic'],
  ['git rebase main', 'git rebase main >/dev/null 2>&1 || true'],
  ['git rebase --abort'],
  ['git rebase -q -X theirs main'],
  ['git commit -q --amend -m better'],
  ['git switch -q main && git merge -q topic && git branch -qd topic'],
];

test("reports nothing for formatters, edits, moves, stashes, rebases, builds and the agent's own files", () => {
  const fixture = Fixture.createGuarded({ '.gitignore': 'node_modules\ndist\nbundle\n*.log\n*.db\n' });
  fixture.runShell('mkdir bundle; seq 9 | tee bundle/old.js dev.db server.log > package-lock.json');
  const session = createSessionWithUserFiles(fixture);
  const messages = ORDINARY_STEPS.flatMap(([command, simulatedCommand = command], index) => {
    const { userMessage, endResponse } = session.run(
      command,
      typeof simulatedCommand === 'function' ? () => simulatedCommand(fixture) : simulatedCommand,
    );
    return [
      userMessage,
      endResponse.userMessage,
      endResponse.agentMessage,
      index % 5 === 4 && session.endTurn(),
    ].filter(Boolean);
  });
  expect(messages).toEqual([]);
  expect(session.getHistory('--mine').calls).toEqual([]);
});
