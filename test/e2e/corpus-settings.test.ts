import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { auditOtherHooks } from '../../src/verify/other-hooks.ts';
import { Fixture } from '../helpers/fixture.ts';
import { isInsertionInto } from '../helpers/text.ts';

const CORPUS_DIRECTORY = '../shared/corpus/settings';
const SETTINGS_PATH = '.claude/settings.json';
const isInvalid = (name) => /^(slackapi|tidyverse)/.test(name);
const fileNames = readdirSync(CORPUS_DIRECTORY);
const readCorpusFile = (name) => readFileSync(`${CORPUS_DIRECTORY}/${name}`, 'utf8');

test.each(fileNames.filter((name) => !isInvalid(name)))(
  'init only inserts text into %s, and uninstall restores it',
  (name) => {
    const fixture = Fixture.create()
      .write({ [SETTINGS_PATH]: readCorpusFile(name) })
      .install();
    expect(isInsertionInto(readCorpusFile(name), fixture.read(SETTINGS_PATH))).toBe(true);
    expect(fixture.runHook('rm -rf ~').status).toBe(2);
    expect(fixture.runCli(['uninstall', '--yes']).status).toBe(0);
    expect(fixture.read(SETTINGS_PATH)).toBe(readCorpusFile(name));
  },
);

test.each(fileNames.filter(isInvalid))('init rejects %s and changes no file', (name) => {
  const fixture = Fixture.create().write({ [SETTINGS_PATH]: readCorpusFile(name) });
  const snapshotBefore = fixture.takeSnapshot();
  expect(fixture.runCli(['--yes'])).toMatchObject({ status: 1, stderr: expect.stringMatching(/line \d+: /) });
  expect(fixture.takeSnapshot()).toEqual(snapshotBefore);
});

test('the audit of third-party hooks reports each configuration problem as a warning', () => {
  const { repo } = new Fixture();
  const checks = fileNames.flatMap((name) =>
    isInvalid(name) ? [] : [...auditOtherHooks(repo, JSON.parse(readCorpusFile(name)))],
  );
  expect(new Set(checks.map(({ status, id }) => `${status} ${id}`))).toEqual(
    new Set(['warn missing-script', 'warn relative-path', 'warn no-on-failure']),
  );
});
