// Runs the CLI from source in this process, at a fifth of the cost of spawning the packed CLI.
import { format } from 'node:util';
import { vi } from 'vitest';
import { runCli } from '../../src/cli/cli.ts';

export function replaceProcessEnv(env) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
}

/** In-process `Fixture.runCli`. It replaces this process's cwd, environment and output, so calls must not overlap. */
export async function runCliInProcess(fixture, args, { cwd = '.', env } = {}) {
  const originalState = { cwd: process.cwd(), env: { ...process.env } };
  const capturedOutput = { stdout: '', stderr: '' };
  const captureOutput = (stream, text) => {
    capturedOutput[stream] += text;
    return true;
  };
  const spies = [
    vi.spyOn(process.stdout, 'write').mockImplementation((text) => captureOutput('stdout', text)),
    vi.spyOn(process.stderr, 'write').mockImplementation((text) => captureOutput('stderr', text)),
    vi.spyOn(console, 'log').mockImplementation((...values) => captureOutput('stdout', `${format(...values)}\n`)),
    vi.spyOn(console, 'error').mockImplementation((...values) => captureOutput('stderr', `${format(...values)}\n`)),
  ];
  try {
    process.chdir(fixture.path(cwd));
    replaceProcessEnv({ ...fixture.env, ...env });
    await runCli(args);
    return { status: process.exitCode ?? 0, ...capturedOutput, output: capturedOutput.stdout + capturedOutput.stderr };
  } finally {
    process.exitCode = undefined;
    process.chdir(originalState.cwd);
    replaceProcessEnv(originalState.env);
    for (const spy of spies) spy.mockRestore();
  }
}

/** In-process `Fixture.install`. */
export async function runInstall(fixture, ...flags) {
  const { status, output } = await runCliInProcess(fixture, ['init', '--yes', '--no-verify', ...flags]);
  if (status !== 0) throw new Error(output);
  return fixture;
}

export const runUninstall = (fixture, ...flags) => runCliInProcess(fixture, ['uninstall', '--yes', ...flags]);
