// Table-driven tests that evaluate commands in one repository.
import { describe, expect, test } from 'vitest';
import { parseExample } from '../../src/guard/model/pack.ts';
import { listSuggestedCommands } from './advice.ts';
import { Fixture } from './fixture.ts';

/** Each row is a command that must pass, or a pair of a command and text that its stop message must contain. */
export function describeVerdicts(name, files, rows) {
  describe(name, () => {
    let fixture;
    test.each(rows.map((row) => [row].flat()).map(([command, expectedText]) => ({ command, expectedText })))(
      '$command',
      ({ command, expectedText }) => {
        fixture ??= Fixture.create().write(files);
        const stop = fixture.evaluate(parseExample(command));
        if (!expectedText) return expect(stop?.text).toBeUndefined();
        expect(stop?.text).toContain(expectedText);
        for (const suggestedCommand of listSuggestedCommands(stop))
          expect(fixture.evaluate(suggestedCommand)?.text, suggestedCommand).toBeUndefined();
      },
    );
  });
}
