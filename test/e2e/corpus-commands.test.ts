import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { canUseFastPath, evaluateWithBothPaths } from '../helpers/fast-path.ts';
import { Fixture } from '../helpers/fixture.ts';

function loadCorpus() {
  const fixture = Fixture.createGuarded().runShell(
    'git checkout -qb feature; for n in 1 2 3 4 5; do git commit -q --allow-empty -m $n; done',
  );
  const commands = readFileSync('../shared/corpus/agent-commands.jsonl', 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).command.replaceAll('{{repo}}', fixture.repo).replaceAll('{{home}}', fixture.home));
  return { fixture, commands };
}

test('the fast path matches the interpreter on the corpus commands', () => {
  const { fixture, commands } = loadCorpus();
  const simpleCommands = commands.filter(canUseFastPath);
  console.log(`${simpleCommands.length} of ${commands.length} are plain`);
  expect(simpleCommands.length).toBeGreaterThan(1000);
  for (const command of simpleCommands) {
    const [fastPathResult, interpreterResult] = evaluateWithBothPaths(fixture, command);
    expect(fastPathResult, command).toEqual(interpreterResult);
  }
});

test('stops at most 0.3% of the corpus commands', () => {
  const { fixture, commands } = loadCorpus();
  const stopMessages = commands.flatMap((command) => fixture.evaluate(command)?.text ?? []);
  console.log(
    `${stopMessages.length} of ${commands.length} stop\n\n${stopMessages.map((text) => text.split('\nInstead')[0]).join('\n\n')}`,
  );
  expect(commands.length).toBeGreaterThan(5000);
  expect(stopMessages.length / commands.length).toBeLessThanOrEqual(0.003);
});
