// Simulates a Claude Code session against the installed hooks, and runs the guard's commands.
// A call's command is only text on the hook's stdin. A callback simulates its effect.

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BenchmarkRepository } from './fixture.ts';
import { MAX_OUTPUT_BYTES } from './fixture.ts';
import type { HookEvent } from './measure.ts';
import { HAS_GNU_TIME, readHookCommand } from './measure.ts';

export interface Measurement {
  durationMs: number;
  /** The peak resident memory of the largest process. NaN without GNU time. */
  peakMegabytes: number;
}

export interface SessionCall {
  /** Defaults to Bash. */
  tool?: string;
  input: object;
  /** The run time that the client reports, if longer than that of `applyEffect`. */
  durationMs?: number;
  applyEffect?(): void;
}

export interface Notice {
  kind: 'user' | 'agent' | 'stop';
  text: string;
}

export class BenchmarkSession {
  readonly repository: BenchmarkRepository;
  readonly notices: Notice[] = [];
  callCount = 0;
  private promptCount = 0;

  constructor(repository: BenchmarkRepository) {
    this.repository = repository;
  }

  private runShell(shellCommand: string, input = '') {
    const { cwd, env } = this.repository;
    const memoryPath = join(env.HOME, 'peak-kilobytes');
    const args = ['-c', shellCommand];
    const options = { cwd, env, input, encoding: 'utf8', maxBuffer: MAX_OUTPUT_BYTES } as const;
    const startTimeMs = performance.now();
    const { status, stdout, stderr } = HAS_GNU_TIME
      ? spawnSync('/usr/bin/time', ['-q', '-f', '%M', '-o', memoryPath, '/bin/sh', ...args], options)
      : spawnSync('/bin/sh', args, options);
    const durationMs = performance.now() - startTimeMs;
    const peakMegabytes = HAS_GNU_TIME ? Number(readFileSync(memoryPath, 'utf8')) / 1024 : Number.NaN;
    return { status, stdout, stderr, durationMs, peakMegabytes };
  }

  private sendEvent(event: HookEvent, fields: object = {}) {
    const payload = JSON.stringify({
      hook_event_name: event,
      session_id: 'bench',
      prompt_id: `prompt-${this.promptCount}`,
      cwd: this.repository.cwd,
      ...fields,
    });
    const result = this.runShell(readHookCommand(this.repository, event), payload);
    const { systemMessage, hookSpecificOutput } = JSON.parse(result.stdout || '{}');
    if (result.status !== 0) this.notices.push({ kind: 'stop', text: result.stderr });
    if (systemMessage) this.notices.push({ kind: 'user', text: systemMessage });
    const agentMessage = hookSpecificOutput?.additionalContext;
    if (agentMessage) this.notices.push({ kind: 'agent', text: agentMessage });
    return result;
  }

  /** Sends a prompt, runs `runCalls`, and ends the turn. */
  runTurn(runCalls: () => void): void {
    this.promptCount++;
    this.sendEvent('UserPromptSubmit', { prompt: `task ${this.promptCount}` });
    runCalls();
    this.sendEvent('Stop');
  }

  /** Returns the measurement of both hooks. A stopped call has no effect and no end event. */
  runCall({ tool = 'Bash', input, durationMs = 1, applyEffect }: SessionCall): Measurement {
    const fields = { tool_use_id: `call-${++this.callCount}`, tool_name: tool, tool_input: input };
    const startResult = this.sendEvent('PreToolUse', fields);
    if (startResult.status !== 0) return startResult;
    const effectStartTimeMs = performance.now();
    applyEffect?.();
    // The guard takes any time that the reported duration omits for a wait at a permission prompt.
    const runTimeMs = Math.max(durationMs, Math.ceil(performance.now() - effectStartTimeMs));
    const endFields = { ...fields, tool_response: { stdout: 'ok\n', stderr: '' }, duration_ms: runTimeMs };
    const endResult = this.sendEvent('PostToolUse', endFields);
    return {
      durationMs: startResult.durationMs + endResult.durationMs,
      peakMegabytes: Math.max(startResult.peakMegabytes, endResult.peakMegabytes),
    };
  }

  runWriteCall(path: string, content: string): void {
    const { cwd, writeFile } = this.repository;
    const input = { file_path: join(cwd, path), content };
    this.runCall({ tool: 'Write', input, applyEffect: () => writeFile(path, content) });
  }

  /** Runs one of the guard's commands through the launcher. Throws unless it exits 0. */
  runCommand(commandLine: string): Measurement & { stdout: string } {
    const result = this.runShell(`sh .claude/hooks/haltline/run.sh ${commandLine}`);
    if (result.status !== 0)
      throw new Error(`${commandLine} exited ${result.status}: ${result.stdout}${result.stderr}`);
    return result;
  }
}
