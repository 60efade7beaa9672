// The guard's git must not inherit the variables that select another repository or change git's output. A hook has
// them if the agent was started from a git hook or an alias.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createScratchDirectory, Fixture } from '../../helpers/fixture.ts';

const UNCOMMITTED_FILES = { 'src/app.js': 'uncommitted\n', 'drafts/plan.md': 'untracked\n' };

let fixture;
/** A repository in which the same files are committed, so that a query of it finds nothing to lose. */
let cleanFixture;
beforeAll(() => {
  fixture = Fixture.create().write(UNCOMMITTED_FILES);
  cleanFixture = Fixture.create({ files: UNCOMMITTED_FILES });
});

test.each(['rm -rf drafts', 'unset GIT_DIR; git reset --hard'])('stops %j if GIT_DIR is set', (command) => {
  const expectedRule = fixture.evaluate(command).rule;
  expect(fixture.evaluate(command, { env: { GIT_DIR: cleanFixture.path('.git') } })?.rule).toBe(expectedRule);
});

test('stops the loss of an uncommitted change if GIT_WORK_TREE is set', () => {
  const env = { GIT_WORK_TREE: Fixture.getShared().repo };
  expect(fixture.evaluate('unset GIT_WORK_TREE; git reset --hard', { env })?.rule).toBe('git/discard-work');
});

test('stops the loss of an unstaged change if GIT_INDEX_FILE is set', () => {
  const env = { GIT_INDEX_FILE: cleanFixture.path('.git/index') };
  expect(fixture.evaluate('unset GIT_INDEX_FILE; git restore src/app.js', { env })?.rule).toBe('git/discard-work');
});

test('stops the loss of untracked files if GIT_LITERAL_PATHSPECS is set', () => {
  const command = 'unset GIT_LITERAL_PATHSPECS; git clean -f "drafts/*.md"';
  const expectedRule = fixture.evaluate(command).rule;
  expect(fixture.evaluate(command, { env: { GIT_LITERAL_PATHSPECS: '1' } })?.rule).toBe(expectedRule);
});

test.each([
  'GIT_DIR',
  'GIT_WORK_TREE',
  'GIT_INDEX_FILE',
  'GIT_TRACE',
  'GIT_TRACE2_EVENT',
  'GIT_DIFF_OPTS',
  'GIT_EXTERNAL_DIFF',
  'GIT_LITERAL_PATHSPECS',
  'GIT_ICASE_PATHSPECS',
])('does not pass %s to git', (name) => {
  const binDirectory = createScratchDirectory();
  const envFile = join(binDirectory, 'env.txt');
  writeFileSync(join(binDirectory, 'git'), `#!/bin/sh\n/usr/bin/env >> '${envFile}'\n`, { mode: 0o755 });
  fixture.evaluate('rm -rf src', { env: { PATH: binDirectory, [name]: join(binDirectory, 'value') } });
  const inheritedNames = readFileSync(envFile, 'utf8').match(/^\w+(?==)/gm);
  expect(inheritedNames).toContain('HOME');
  expect(inheritedNames).not.toContain(name);
});
