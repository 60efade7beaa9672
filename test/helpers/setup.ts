// Packs the package and extracts it outside the checkout, so that the tests run the published files.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** Deletes the entries of `directory` in parallel, since a single process would take about a minute. */
function removeDirectory(directory) {
  const input = readdirSync(directory).join('\0');
  execFileSync('xargs', ['-0', '-P', '16', '-n', '10', 'rm', '-rf', '--'], { cwd: directory, input });
  rmSync(directory, { recursive: true, force: true });
}

export default function setup({ provide }) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'haltline-test-')));
  const options = { env: { PATH: process.env.PATH, HOME: directory }, encoding: 'utf8', stdio: 'pipe' };
  const tarballName = execFileSync('npm', ['pack', '--ignore-scripts', '--pack-destination', directory], options)
    .trim()
    .split('\n')
    .at(-1);
  execFileSync('tar', ['-xzf', tarballName], { ...options, cwd: directory });
  symlinkSync(resolve('node_modules'), join(directory, 'node_modules'));
  provide('scratch', directory);
  provide('tarball', join(directory, tarballName));
  return () => removeDirectory(directory);
}
