// Edge cases of the command patterns in the `ownRules` config.
import { expect, test } from 'vitest';
import { Fixture } from '../helpers/fixture.ts';

const customRule = {
  id: 'team/deploy',
  command: 'deploy.sh prod',
  unless: '--dry-run',
  reason: 'No.',
  instead: 'Ask.',
  stops: ['a'],
  passes: ['b'],
};

test.each([
  ['bash deploy.sh prod -n web', 'team/deploy'],
  ['bash -o pipefail deploy.sh prod', 'team/deploy'],
  ['./deploy.sh prod --dry-run=0', 'team/deploy'],
  ['./deploy.sh prod --dry-run=False', 'team/deploy'],
  ['./deploy.sh prod --dry-run', undefined],
  ['bash -n deploy.sh prod', undefined],
  ['bash lint.sh deploy.sh prod', undefined],
])('`%s` matches rule %s', (command, expectedRuleId) => {
  const fixture = Fixture.getShared({ files: { '.claude/haltline.json': { ownRules: [customRule] } } });
  expect(fixture.evaluate(command)?.rule).toBe(expectedRuleId);
});
