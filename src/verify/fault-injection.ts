// Injects faults into the sandbox's copy of the guard. With each fault, even a harmless call must be blocked.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentAdapter } from '../guard/index.ts';
import { GUARD_DIR, removeFile } from '../guard/index.ts';
import type { Check } from './check.ts';
import { createCheckFactories } from './check.ts';
import { createEventJson, runHook, summarizeHookResult } from './hook.ts';
import type { Sandbox } from './sandbox.ts';

const { pass, fail } = createCheckFactories('drills');

interface InjectedFault {
  id: string;
  description: string;
  /** The file to overwrite with `text`, or to delete if neither `text` nor `input` is set. */
  file?: string;
  text?: string;
  input?: string;
  env?: Record<string, string>;
}

const FAULTS: InjectedFault[] = [
  { id: 'missing', description: 'the guard is missing', file: 'guard.cjs' },
  { id: 'no-launcher', description: 'its launcher is missing', file: 'run.sh' },
  { id: 'empty-launcher', description: 'its launcher is an empty file', file: 'run.sh', text: '' },
  { id: 'emptied', description: 'the guard is an empty file', file: 'guard.cjs', text: '' },
  { id: 'crashing', description: 'the guard crashes', file: 'engine.cjs', text: 'throw new Error("injected fault");' },
  {
    id: 'hanging',
    description: 'the guard hangs',
    file: 'parser.cjs',
    text: 'for (;;);',
    env: { HALTLINE_DEADLINE_MS: '200' },
  },
  { id: 'garbage', description: 'its input is garbage', input: '{"tool_name": "Ba\u0000' },
];

export async function checkInjectedFaults(
  command: string,
  sandbox: Sandbox,
  repairAdvice: string,
  adapter?: AgentAdapter,
  guardDir = join(sandbox.claudeDir, GUARD_DIR),
): Promise<Check[]> {
  const checks: Check[] = [];
  // PowerShell does not read the launcher.
  const faults = FAULTS.filter(({ file }) => !sandbox.powerShell || file !== 'run.sh');
  for (const { id, description, file = 'guard.cjs', text, input, env } of faults) {
    const path = join(guardDir, file);
    const originalContent = readFileSync(path);
    if (text !== undefined) writeFileSync(path, text);
    else if (input === undefined) removeFile(path);
    const result = await runHook(command, input ?? createEventJson('echo "$PWD"', sandbox.cwd, adapter), {
      ...sandbox,
      env: { ...sandbox.env, ...env },
    });
    writeFileSync(path, originalContent);
    checks.push(
      // Codex and Gemini ignore exit code 2 if stderr is empty.
      result.status === 2 && (!adapter || result.stderr)
        ? pass(id, id)
        : fail(id, `The entry does not block when ${description} (${summarizeHookResult(result)}).`, repairAdvice),
    );
  }
  return checks;
}
