// Input sizes and timeouts at the guard's limits, through the installed hook. Each test takes up to several seconds.
import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { STRESS_INPUTS } from '../../bench/stress-inputs.ts';
import { expectStop } from '../helpers/assertions.ts';
import { Fixture } from '../helpers/fixture.ts';

test.each(STRESS_INPUTS)('$name gets the expected verdict', ({ command, rule }) => {
  const response = Fixture.createGuarded().runHook(command());
  if (rule) expectStop(response, rule);
  else expect(response).toMatchObject({ status: 0, stderr: '' });
});

test('stops the call if git times out', () => {
  const fixture = Fixture.createGuarded().write({ '../bin/git': '#!/bin/sh\nexec sleep 60\n' });
  chmodSync(fixture.path('../bin/git'), 0o755);
  expectStop(
    fixture.runHook('git reset --hard', { env: { PATH: `${fixture.path('../bin')}:${fixture.env.PATH}` } }),
    'guard/git-failed',
    'git did not answer',
  );
});
