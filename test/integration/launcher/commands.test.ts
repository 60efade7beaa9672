import { describe, expect, test } from 'vitest';
import { COMMAND_DEFINITIONS, formatOptionSyntax } from '../../../src/guard/commands/definitions.ts';
import { runCliInProcess } from '../../helpers/in-process.ts';
import { Session } from '../../helpers/session.ts';

describe.each(COMMAND_DEFINITIONS)('$name', ({ name, options }) => {
  test('has its options listed by both the package and the generated directory', async () => {
    const session = new Session();
    const packageHelp = (await runCliInProcess(session.fixture, [name, '--help'])).stdout;
    const usageLines = session.runCommand('help').stdout.split('\n');
    const usageLine = usageLines.find((line) => line.includes(`run.sh ${name}`));
    expect(packageHelp).toContain(`Usage: haltline ${name}`);
    expect(usageLine).toBeDefined();
    for (const syntax of options.map(formatOptionSyntax)) {
      expect(packageHelp).toContain(syntax);
      expect(usageLine).toContain(`[${syntax}]`);
    }
  });
});

test("rejects another command's option with exit status 2", async () => {
  const session = new Session();
  expect(session.runCommand('diff', '--yes').status).toBe(2);
  expect((await runCliInProcess(session.fixture, ['diff', '--yes'])).status).toBe(2);
});
