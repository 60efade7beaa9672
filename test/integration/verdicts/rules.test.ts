import { describe, expect, test } from 'vitest';
import { RULE_IDS } from '../../../src/guard/config/rule-ids.generated.ts';
import { resolveLocation } from '../../../src/install/location.ts';
import { PACKS, RULES } from '../../../src/rules.ts';
import { runInSandbox } from '../../../src/verify/sandbox.ts';
import { listSuggestedCommands } from '../../helpers/advice.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { memoizeGitCalls } from '../../helpers/git-cache.ts';

/**
 * Returns the first finding of `explain`. files/no-copy is raised by the save, which `explain` performs as a dry run.
 */
const getDryRunFinding = (fixture, trigger) =>
  JSON.parse(fixture.runHookInProcess(trigger, { args: ['--explain'] }).stdout).findings[0];

describe.each(['balanced', 'strict'])('under the %s preset', (preset) => {
  test('every example gets its verdict, and every suggested command passes', async () => {
    const installedFixture = Fixture.create({ flags: ['--preset', preset] });
    await runInSandbox(resolveLocation({ dir: installedFixture.repo }), { env: {} }, async ({ home, cwd }) => {
      const fixture = Object.assign(new Fixture(home), { repo: cwd });
      memoizeGitCalls();
      for (const { id, stops, passes } of RULES.filter(
        (rule) => !rule.id.startsWith('strict/') || preset === 'strict',
      )) {
        for (const trigger of stops) {
          const finding = id === 'files/no-copy' ? getDryRunFinding(fixture, trigger) : fixture.evaluate(trigger);
          // `verify` sends only the first trigger. A later trigger may match a strict rule before its own rule.
          const isStrict = trigger !== stops[0] && finding?.rule.startsWith('strict/');
          expect.soft(isStrict ? id : finding?.rule, JSON.stringify(trigger)).toBe(id);
          expect.soft(finding?.instead, id).not.toMatch(/\b(off|warn|disposable|uninstall)\b/);
          for (const suggestedCommand of finding ? listSuggestedCommands(finding) : [])
            expect.soft(fixture.evaluate(suggestedCommand)?.text, `${id}: ${suggestedCommand}`).toBeUndefined();
        }
        for (const passingExample of passes)
          expect
            .soft(fixture.evaluate(passingExample)?.text, `${id}: ${JSON.stringify(passingExample)}`)
            .toBeUndefined();
      }
    });
  });
});

test('each rule id is unique and prefixed with its pack id', () => {
  expect(RULES.map(({ id }) => id)).toEqual([...new Set(RULE_IDS)]);
  for (const pack of PACKS) for (const { id } of pack.rules) expect(id.split('/')[0]).toBe(pack.id);
});
