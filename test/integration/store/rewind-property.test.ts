// Random turns run real commands in a throwaway repository. The oracle is a plain copy of the directory from before the
// turn. Each written line names its author and is unique, so that a loss shows whose work it was.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createHookEvent, Fixture } from '../../helpers/fixture.ts';
import { runWithInterruption } from '../../helpers/interruptions.ts';
import { Session } from '../../helpers/session.ts';
import { getRunCount } from '../../helpers/thorough.ts';

const SETUP_SCRIPT = `git config pull.rebase false; git config core.editor true
  git switch -qc rival; echo 'rival 1' >> src/app.js; git commit -qam rival
  git switch -qc topic main; echo 'base 1' > src/topic.js; echo 'base 2' >> src/app.js; git add -A; git commit -qm topic
  git push -qu origin topic
  echo 'colleague 1' > src/pulled.js; git add -A; git commit -qm colleague --author 'Other <other@example.com>'
  git push -q; git reset -q --hard HEAD~; git update-ref refs/remotes/origin/topic HEAD
  mkdir notes; echo 'user 0' > notes/a.md`;

const path = fc.constantFrom('src/app.js', 'src/util.js', 'notes/a.md', 'notes/b.md', 'lib/c.js');
const append = path.map((name) => `mkdir -p notes lib; echo 'MARK' >> ${name}`);
const localCommand = fc.oneof(
  { weight: 4, arbitrary: append },
  { weight: 1, arbitrary: path.map((name) => `git add ${name}`) },
  { weight: 2, arbitrary: fc.constantFrom('git add -A; git commit -qm work', 'git stash -qu', 'git stash -q') },
);
const agentCommand = fc.oneof(
  { weight: 5, arbitrary: localCommand },
  { weight: 1, arbitrary: fc.tuple(path, path).map(([source, target]) => `mv ${source} ${target}`) },
  {
    weight: 2,
    arbitrary: fc.constantFrom('rm -f notes/a.md', 'rm -r notes', ': > src/app.js', 'chmod +x src/util.js'),
  },
  {
    weight: 7,
    arbitrary: fc.constantFrom(
      ...['git add -A', 'git commit -qam work', 'git commit -q --amend -am amended', 'git mv src/util.js src/moved.js'],
      ...['git switch -qc feature', 'git switch -q main', 'git switch -q --detach', 'git branch -D rival'],
      ...[
        'git merge -q rival',
        'git rebase -q rival',
        'git cherry-pick rival',
        'git stash pop -q',
        'git stash drop -q',
      ],
      ...[
        'git stash -qu; git stash pop -q --index',
        'git reset -q --hard',
        'git reset -q HEAD~',
        'git clean -fdq',
        'git pull -q',
        'git push -q origin HEAD:shared',
      ],
      'git worktree add -qb side ../side',
    ),
  },
);
const callModes = ['opaque', 'overlapped', 'permission-wait', 'no-end', 'background'];
const call = fc.record({
  command: agentCommand,
  mode: fc.oneof(
    { weight: 2, arbitrary: fc.constant('plain') },
    { weight: 1, arbitrary: fc.constantFrom(...callModes) },
  ),
});
const interruption = fc.record({
  kind: fc.constantFrom('kill', 'full-disk'),
  percent: fc.integer({ min: 0, max: 99 }),
});
const scenario = fc.record({
  earlierUserCommands: fc.array(localCommand, { maxLength: 4, size: 'max' }),
  calls: fc.array(call, { minLength: 2, maxLength: 6, size: 'max' }),
  laterUserCommands: fc.oneof(fc.constant([]), fc.array(localCommand, { maxLength: 2 })),
  interruption: fc.option(interruption, { nil: undefined, freq: 2 }),
});

const queryGit = (fixture, script) => fixture.run('sh', ['-c', script], { env: { GIT_OPTIONAL_LOCKS: '0' } }).stdout;

/** The state that a rewind must restore exactly. A fetch is not reverted, so the distance to the upstream is omitted. */
const readState = (fixture) => ({
  files: fixture.readFiles(),
  git: queryGit(
    fixture,
    `git status --porcelain=v2 --branch -uall | grep -v '^# branch.ab'; git for-each-ref refs/heads
    git stash list --format='%H %gs'; ls .git | grep -E '^(MERGE_HEAD|CHERRY_PICK_HEAD|rebase-)'; ls ..`,
  ),
});

/** Returns the user's lines that are in a file, the index, a stash or a reachable commit. */
function listUserLines(fixture) {
  const script = 'git log -p -m --all $(git stash list --format=%H); git grep --cached user; git diff';
  return [...new Set(`${Object.values(fixture.readFiles())} ${queryGit(fixture, script)}`.match(/user \d+/g))];
}

class ScenarioRunner {
  constructor(template) {
    this.session = new Session(template.copy());
    this.fixture = this.session.fixture;
    this.lineCount = 0;
    this.userMessages = [];
  }

  formatCommand(command, author) {
    return command.replace('MARK', `${author} ${++this.lineCount}`);
  }

  runScript(script) {
    this.fixture.run('bash', ['-c', script]);
  }

  runUserCommands(commands) {
    for (const command of commands) this.runScript(this.formatCommand(command, 'user'));
  }

  /** The user creates a file while the call waits for permission. It belongs to the oracle too. */
  runAfterPermissionWait(script) {
    const { session, fixture } = this;
    const { status, end } = session.proposeCall(script);
    if (status !== 0) return;
    const line = this.formatCommand('MARK', 'user');
    for (const target of [fixture, this.oracle]) target.write({ [`${line}.md`]: `${line}\n` });
    const ids = { ...session.eventIds, tool_use_id: `${session.sessionId} ${session.callCount}` };
    const runEvent = createHookEvent(script, fixture.repo, { ...ids, hook_event_name: 'run' });
    fixture.sendInProcess(JSON.stringify(runEvent), { args: ['--after', '--mod'] });
    this.runScript(script);
    this.userMessages.push(end().userMessage);
  }

  runCall({ command, mode }) {
    const { session } = this;
    const script = this.formatCommand(command, 'agent');
    // A call with no end event may have made any later change, so the user's file would count as its work.
    if (mode === 'permission-wait' && !this.hasUnendedCall) return this.runAfterPermissionWait(script);
    if (mode === 'background') {
      session.run({ tool: 'Bash', input: { command: 'npm run dev', run_in_background: true } }, ':');
    }
    const otherCall = mode === 'overlapped' ? session.proposeCall('npm test') : undefined;
    const { status, end } = session.proposeCall(mode === 'opaque' ? 'make' : script);
    if (status === 0) this.runScript(script);
    if (mode === 'no-end') this.hasUnendedCall = true;
    else if (status === 0) this.userMessages.push(end().userMessage);
    this.userMessages.push(otherCall?.end().userMessage);
  }

  /** Interrupts the rewind after its preview, at `percent` of a typical number of operations. */
  runInterruptedRewind({ kind, percent }) {
    const rewind = () => this.session.runCommand('rewind', '--yes');
    const { operationCount: previewCount } = runWithInterruption({ kind, operationIndex: Infinity }, () =>
      this.session.runCommand('rewind', '--dry-run'),
    );
    const operationIndex = previewCount + Math.floor((percent / 100) * (kind === 'kill' ? 60 : 20));
    return runWithInterruption({ kind, operationIndex }, rewind).result;
  }
}

/** The rewind says so wherever it leaves a part of git's state as it is by design. */
const STAYS_PATTERN = /\bstays\b/;

function checkScenario(template, { earlierUserCommands, calls, laterUserCommands, interruption }, counts) {
  const runner = new ScenarioRunner(template);
  const { session, fixture } = runner;
  session.write('accepted.txt', 'the previous turn\n');
  session.sendEvent({ hook_event_name: 'Stop' });
  runner.runUserCommands(earlierUserCommands);
  session.endTurn();
  const oracle = fixture.copy();
  runner.oracle = oracle;
  session.write('rejected.txt', 'this turn\n');
  for (const turnCall of calls) runner.runCall(turnCall);
  runner.userMessages.push(session.sendEvent({ hook_event_name: 'Stop' }).userMessage);

  const [originalLines, remainingLines] = [listUserLines(oracle), listUserLines(fixture)];
  const remainingFiles = fixture.readFiles();
  const committedPaths = queryGit(oracle, 'git ls-tree -r --name-only HEAD').split('\n');
  const lostPaths = Object.entries(oracle.readFiles())
    .filter(([name]) => !committedPaths.includes(name))
    .filter(([name, content]) => !(name in remainingFiles) && /user/.test(content))
    .filter(([, content]) => content.match(/user \d+/g).every((line) => !remainingLines.includes(line)));
  if (lostPaths.length > 0) {
    expect(runner.userMessages.join(''), `the loss of ${lostPaths} is announced`).not.toBe('');
    counts.announced++;
  }

  runner.runUserCommands(laterUserCommands);
  const stateBeforeRewind = readState(fixture);
  const linesBeforeRewind = listUserLines(fixture);
  const interruptedResult = interruption && runner.runInterruptedRewind(interruption);
  const isInterrupted = interruption !== undefined && interruptedResult?.status !== 0;
  const { status, output } = interruption && !isInterrupted ? interruptedResult : session.runCommand('rewind', '--yes');
  // The old version of a file that is left alone stays in the store, and `show` prints it.
  const shownLines = [...output.matchAll(/leave +(\S+): it has changed again/g)].flatMap(([, name]) =>
    session.getHistory(name).calls.flatMap(({ id }) => session.runCommand('show', id, name).stdout.match(/user \d+/g)),
  );
  expect([...listUserLines(fixture), ...shownLines], output).toEqual(expect.arrayContaining(linesBeforeRewind));
  if ('accepted.txt' in stateBeforeRewind.files && 'accepted.txt' in oracle.readFiles())
    expect(fixture.readFiles(), output).toHaveProperty(['accepted.txt']);

  const isUnchangedSince = laterUserCommands.length === 0;
  const hasUncertainCall = calls.some(({ mode }) => mode === 'no-end');
  const usesRemote = calls.some(({ command }) => /push|pull/.test(command));
  if (status === 0) expect(listUserLines(fixture), output).toEqual(expect.arrayContaining(originalLines));
  if (isUnchangedSince && !hasUncertainCall && !usesRemote) {
    expect(status, output).toBe(0);
    expect(output).not.toMatch(STAYS_PATTERN);
  }
  if (isUnchangedSince && status === 0 && !STAYS_PATTERN.test(output)) {
    expect(readState(fixture), output).toEqual(readState(oracle));
    counts[isInterrupted ? 'resumed' : 'exact']++;
  }

  const restoreId = /undo (\d+)` takes this back/.exec(output)?.[1];
  if (!restoreId) return;
  const undo = session.runCommand('undo', restoreId, '--yes');
  expect(undo.status, output + undo.output).toBe(0);
  expect(readState(fixture), output + undo.output).toEqual(stateBeforeRewind);
  counts.undone++;
}

test('a rewind loses nothing, resumes after an interruption, is exact if it exits 0, and can be undone', {
  timeout: 1_800_000,
}, async () => {
  const template = Fixture.createGuarded().runShell(SETUP_SCRIPT);
  const counts = { exact: 0, resumed: 0, undone: 0, announced: 0 };
  const seed = Number(process.env.VITEST_SEED ?? 1);
  const numRuns = Number(process.env.VITEST_RUNS ?? getRunCount(36));
  const failures = [];
  for (const [index, input] of (await fc.sample(scenario, { seed, numRuns })).entries()) {
    try {
      checkScenario(template, input, counts);
    } catch (error) {
      const { actual = '', expected = '' } = error;
      failures.push(`#${index} ${JSON.stringify(input)}\n${error.message}\n${JSON.stringify({ actual, expected })}`);
    }
  }
  if (process.env.VITEST_SEED) console.log(counts);
  expect.soft(failures.length, failures.join('\n\n')).toBe(0);
  expect(Math.min(counts.exact + counts.resumed, counts.undone), JSON.stringify(counts)).toBeGreaterThan(0);
});
