// Random work by two sessions and a user, run in a throwaway repository with a second worktree.
// Each line that is written is marked with its author, so that a loss shows whose it was.
import { randomBytes } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { overrideLimits } from '../../helpers/faults.ts';
import { createConfiguredSession, Session } from '../../helpers/session.ts';
import { getRunCount, isThorough } from '../../helpers/thorough.ts';

const WORKTREES = ['.', '../side'];
const file = fc.constantFrom('src/app.js', 'notes/a.md', 'notes/b.md', 'lib/c.js');

const workCommand = fc.oneof(
  { weight: 6, arbitrary: file.map((name) => `mkdir -p notes lib src; echo "MARK" >> ${name}`) },
  fc.tuple(file, file).map(([from, to]) => `mkdir -p notes lib src; mv -n ${from} ${to}`),
  fc.constantFrom('git add -A; git commit -qm work', 'git stash -qu', 'git stash pop -q'),
);
const destructiveCommand = fc.constantFrom(
  ...['rm -f notes/a.md', 'rm -rf notes', 'rm -rf lib', ': > src/app.js', 'git checkout -q -- .', 'git clean -fdq'],
  ...['git reset -q --hard', 'git stash drop -q', 'git reset -q --hard origin/main'],
);
const rareFlag = fc.integer({ min: 0, max: 5 }).map((n) => n === 5);
const step = fc.record({
  action: fc.oneof(
    { weight: 3, arbitrary: workCommand.map((line) => ({ author: 'user', line })) },
    { weight: 5, arbitrary: workCommand.map((line) => ({ author: 'agent', line })) },
    { weight: 6, arbitrary: destructiveCommand.map((line) => ({ author: 'agent', line })) },
  ),
  worktree: fc.constantFrom('.', ...WORKTREES),
  /** The guard sees only `make`. */
  isOpaque: fc.boolean(),
  hasNoEnd: rareFlag,
  /** Another session's program runs concurrently. */
  overlaps: rareFlag,
  timesOut: rareFlag,
  /** Other files have filled the store before the undo, and the user has edited one of theirs. */
  isStoreFull: rareFlag,
});
const scenario = fc.record({ autocrlf: fc.boolean(), steps: fc.array(step, { minLength: 16, maxLength: 16 }) });

const readWorktreeFiles = (session) =>
  Object.fromEntries(
    WORKTREES.flatMap((worktree) =>
      Object.entries(session.readFiles(worktree)).map(([name, content]) => [`${worktree}/${name}`, content]),
    ),
  );

const omitBulkFiles = (files) => Object.fromEntries(Object.entries(files).filter(([name]) => !name.includes('bulk')));

/** The files, where the heads are, and the marked lines that can still be found in the files or in git. */
function readState(session) {
  const files = omitBulkFiles(readWorktreeFiles(session));
  const script = 'git rev-parse main topic side; echo ---; git log -p -m --all $(git stash list --format=%H)';
  const [heads, gitContent] = session.fixture.run('sh', ['-c', script]).stdout.split(/---\n(.*)/s);
  return { files, heads, marks: new Set(`${Object.values(files)} ${gitContent}`.match(/(user|agent) \d+/g)) };
}

function fillStore(session) {
  for (let round = 0; round < 3; round++)
    session.run('make', () => session.fixture.write({ 'bulk.db': randomBytes(200_000) }));
  session.fixture.runShell('echo "a later edit" >> README.md');
}

function createSession(autocrlf) {
  const session = createConfiguredSession({ checkpoints: { megabytes: 0.8 } }, { '.gitignore': 'bulk.db\n' });
  session.fixture.runShell(`git config core.autocrlf ${autocrlf}; git config core.safecrlf false; git checkout -qb topic
    git worktree add -qb side ../side; mkdir lib; echo "user 99" > lib/c.js`);
  session.run('make', ':');
  return session;
}

function runStep(
  session,
  otherSession,
  { action, worktree, isOpaque, hasNoEnd, overlaps, timesOut, isStoreFull },
  stepIndex,
  counts,
) {
  const text = action.line.replace('MARK', `${action.author} ${stepIndex}`);
  const script = `cd ${worktree}; set +e; (${text}) 2>/dev/null; true`;
  if (action.author === 'user') return stepIndex % 2 ? session.endTurn(script) : session.fixture.runShell(script);

  const before = readState(session);
  const otherCall = overlaps ? otherSession.proposeCall('npm run watch', { cwd: worktree }) : undefined;
  const resetLimits = overrideLimits(timesOut ? { checkpointMs: -1000 } : {});
  const { status, agentMessage = '', end } = session.proposeCall(isOpaque ? 'make' : text, { cwd: worktree });
  resetLimits();
  if (status === 0) session.fixture.runShell(script);
  if (hasNoEnd) session.endTurn();
  else end();
  otherCall?.end();
  if (status !== 0) return counts.stopped++;

  const after = readState(session);
  const lost = [...before.marks].filter((mark) => !after.marks.has(mark));
  const isSaved = agentMessage.includes('haltline saved');
  if (isSaved) expect(lost.join(), "the user's work counted as own work").not.toContain('user');
  if (lost.length === 0) return;
  const id =
    /undo (\d+)/.exec(agentMessage)?.[1] ??
    session.getHistory().calls.find(({ command }) => !command.includes('watch'))?.id;
  if (isStoreFull) fillStore(session);
  const beforeUndo = readState(session);
  const undo = session.runCommand('undo', id, '--yes');
  const current = readState(session);
  counts.saved += Number(isSaved);
  // Only a snapshot that timed out, a full store or line ends that git hides may prevent a complete restore.
  const canBeIncomplete = !isSaved && (timesOut || isStoreFull || /line ends/.test(undo.output));
  if (!canBeIncomplete) expect(undo.status, undo.output).toBe(0);
  if (undo.status !== 0) return counts.incomplete++;

  expect([...current.marks], undo.output).toEqual(expect.arrayContaining([...before.marks]));
  for (const name of new Set([...Object.keys(before.files), ...Object.keys(current.files)])) {
    const wasChanged = name in before.files && before.files[name] !== after.files[name];
    // Where a head has moved, the files that were clean count through their commit.
    const mayStay = wasChanged && before.heads !== after.heads && current.files[name] === after.files[name];
    if (!mayStay) expect(current.files[name], name).toBe(wasChanged ? before.files[name] : beforeUndo.files[name]);
  }
  counts.undone++;
}

test("a version reported as saved is restored, an undo that exits 0 is exact, and the user's work never counts as own work", async () => {
  const counts = { undone: 0, saved: 0, stopped: 0, incomplete: 0 };
  const runs = {
    seed: Number(process.env.VITEST_SEED ?? 4),
    numRuns: Number(process.env.VITEST_RUNS ?? getRunCount(12)),
  };
  for (const { autocrlf, steps } of await fc.sample(scenario, runs)) {
    const session = createSession(autocrlf);
    const otherSession = new Session(session.fixture, 'two');
    for (const [stepIndex, currentStep] of steps.entries()) {
      try {
        runStep(session, otherSession, currentStep, stepIndex, counts);
      } catch (error) {
        const executedSteps = steps
          .slice(0, stepIndex + 1)
          .map((executed) => JSON.stringify(executed).replace(/,"\w+":false/g, ''));
        throw new Error([`autocrlf ${autocrlf}`, ...executedSteps, error.message].join('\n'), { cause: error });
      }
    }
  }
  expect(Math.min(counts.undone, counts.saved, counts.stopped), JSON.stringify(counts)).toBeGreaterThan(
    isThorough ? 1 : 0,
  );
});
