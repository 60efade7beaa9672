// Test cases derived from real incidents, each with a harmless counterpart. docs/architecture.md describes the format.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createProfile, detectStack } from '../../../src/detect/detect.ts';
import { listSuggestedCommands } from '../../helpers/advice.ts';
import { createScratchDirectory, Fixture } from '../../helpers/fixture.ts';
import { memoizeGitCalls } from '../../helpers/git-cache.ts';
import { isThorough } from '../../helpers/thorough.ts';

const CASES = readdirSync('test/fixtures/cases').flatMap((file) =>
  readFileSync(`test/fixtures/cases/${file}`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => ({ file, ...JSON.parse(line.replaceAll('{{}}', '')) })),
);

const getInitFlags = ({ kind }) => (kind === 'strict' ? ['--preset', 'strict'] : []);

/** Sends `testCase` with `sendCall`. Asserts the expected verdict, and that each suggested command passes. */
function expectVerdict(fixture, testCase, sendCall) {
  const expandedJson = JSON.stringify(testCase)
    .replaceAll('{{repo}}', fixture.repo)
    .replaceAll('{{home}}', fixture.home);
  const { tool = 'Bash', command, input = { command }, env, cwd } = JSON.parse(expandedJson);
  const { status, stderr } = sendCall({ tool, input }, { env, cwd });
  const rule = /^haltline stopped this command \((\S+)\)/.exec(stderr)?.[1];
  expect([status, rule], stderr || testCase.why).toEqual(
    testCase.expect === 'stop' ? [2, testCase.rule] : [0, undefined],
  );
  for (const suggestedCommand of listSuggestedCommands({ instead: /^Instead: .*/m.exec(stderr)?.[0] ?? '' })) {
    const call = { tool: tool === 'PowerShell' ? tool : 'Bash', input: { command: suggestedCommand } };
    expect(fixture.evaluate(call, { env, cwd })?.text, suggestedCommand).toBeUndefined();
  }
}

/** Refreshes the index and ignores ctime, so that git does not rehash the guard's files in a copy of the fixture. */
const REFRESH_INDEX_COMMAND = 'git config core.trustctime false; git update-index -q --refresh';

const GUARD_DIRECTORY = 'hooks/haltline/';

/** Copies a fixture. The guard's files are most of its size, so they are hard-linked unless `changes` may edit them. */
const copyFixture = (fixture, changes) =>
  JSON.stringify(changes).includes('hooks') ? fixture.copy() : fixture.copy(GUARD_DIRECTORY);

const cache = new Map();

function getOrCreate(keyParts, createValue) {
  const key = JSON.stringify(keyParts);
  if (!cache.has(key)) cache.set(key, createValue());
  return cache.get(key);
}

/**
 * Returns a cached template, which is only ever copied so that no copy inherits a store. Templates share one install
 * and differ in the profile.
 */
function getTemplate(flags, files) {
  return getOrCreate(['template', flags, files], () => {
    const fixture = files
      ? copyFixture(getTemplate(flags).fixture, files).write(files).commitAndPush()
      : Fixture.create({ flags }).runShell(REFRESH_INDEX_COMMAND);
    return { fixture, profile: createProfile(detectStack(fixture.repo)) };
  });
}

/**
 * Returns the fixture and profile for `testCase`. No command is executed, so cases with the same setup share one
 * repository.
 */
function getCaseState(testCase) {
  const { files, setup = [] } = testCase;
  return getOrCreate(['state', getInitFlags(testCase), files, setup], () => {
    const { fixture, profile } = getTemplate(getInitFlags(testCase), files);
    const fixtureCopy = copyFixture(fixture, setup);
    return { fixture: setup.length > 0 ? fixtureCopy.runShell(setup.join('\n')) : fixtureCopy, profile };
  });
}

describe('in process', () => {
  // These files only vary the cases of the other files, and would double the run time.
  const isVariation = ({ file }) => file.endsWith('-variations.jsonl') || file === 'unseen.jsonl';

  test.each(CASES.filter((testCase) => isThorough || !isVariation(testCase)))('$file $id', (testCase) => {
    const { fixture, profile } = getCaseState(testCase);
    memoizeGitCalls();
    const install = { ...fixture.installInfo, profile };
    expectVerdict(fixture, testCase, (call, options) => fixture.runHookInProcess(call, { ...options, install }));
  });
});

describe('through the built and installed hook', () => {
  const stopCases = CASES.filter((testCase) => testCase.expect === 'stop');
  // A case with `files` needs a separate install, so cases without them are preferred.
  const selectCase = (rule) => {
    const ruleCases = stopCases.filter((testCase) => testCase.rule === rule);
    return ruleCases.find(({ files }) => !files) ?? ruleCases[0];
  };
  const rules = [...new Set(stopCases.map(({ rule }) => rule))];
  /** Shared by all cases, so that the guard's code is compiled once. */
  const XDG_STATE_HOME = createScratchDirectory();

  test.each(rules.map(selectCase))('$rule: $file $id', (testCase) => {
    const { files, setup = [] } = testCase;
    const fixture = files
      ? Fixture.create({ files, flags: getInitFlags(testCase) }).runShell(setup.join('\n'))
      : getCaseState(testCase).fixture;
    expectVerdict(fixture, testCase, (call, { env, cwd }) =>
      fixture.runHook(call, { env: { XDG_STATE_HOME, ...env }, cwd }),
    );
  });
});
