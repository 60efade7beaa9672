import { symlinkSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

test('the CLI runs from source with no build step except the generated indexes', async () => {
  const fixture = Fixture.create().write({ 'package.json': { dependencies: { pg: '8' } } });
  const checkout = join(fixture.home, 'checkout');
  for (const path of ['package.json', 'scripts', 'src', 'templates']) {
    await cp(path, join(checkout, path), { recursive: true, filter: (source) => !source.endsWith('.generated.ts') });
  }
  symlinkSync(resolve('node_modules'), join(checkout, 'node_modules'));
  const runScript = (path: string, ...args: string[]) => fixture.run(process.execPath, [join(checkout, path), ...args]);

  expect(runScript('scripts/generate-indexes.ts')).toMatchObject({ status: 0, stderr: '' });
  expect(runScript('src/cli/start.ts', '--help')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Usage: haltline'),
    stderr: '',
  });
  expect(runScript('src/cli/start.ts', 'detect')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('postgres (pg in package.json)'),
    stderr: '',
  });
});
