// Codex silently skips a hook that the user has not trusted. Its app server reports the trust status without a model
// call.
import { execa } from 'execa';
import { isGuardLaunchCommand, isLifecycleHookCommand, parseJsonObject } from '../guard/index.ts';
import type { Check } from './check.ts';
import { createCheckFactories } from './check.ts';
import { findExecutable } from './client.ts';
import type { SpawnContext } from './hook.ts';

const { pass, warn, skip } = createCheckFactories('agents');

export interface CodexHook {
  key: string;
  command?: string;
  enabled?: boolean;
  currentHash: string;
  trustStatus: string;
}

/** Returns the hooks that Codex finds from `cwd`, or undefined if it does not respond. */
export async function listCodexHooks(clientPath: string, { cwd, env }: SpawnContext): Promise<CodexHook[] | undefined> {
  // With these features on, Codex would download plugins and apps at startup.
  const args = ['-c', 'features.plugins=false', '-c', 'features.apps=false', 'app-server'];
  const server = execa(clientPath, args, { cwd, env, extendEnv: false, reject: false, timeout: 30_000 });
  const sendMessage = (message: object) => server.stdin.write(`${JSON.stringify(message)}\n`);
  let hooks: CodexHook[] | undefined;
  sendMessage({ id: 1, method: 'initialize', params: { clientInfo: { name: 'haltline', version: '1' } } });
  for await (const line of server) {
    const { id, result } = parseJsonObject(line) ?? {};
    if (id === 1) {
      sendMessage({ method: 'initialized' });
      sendMessage({ id: 2, method: 'hooks/list', params: { cwds: [cwd] } });
    } else if (id === 2) {
      hooks = (result as { data?: { hooks: CodexHook[] }[] } | undefined)?.data?.[0]?.hooks;
      server.stdin.end();
    }
  }
  return hooks;
}

const isActive = ({ trustStatus, enabled }: CodexHook): boolean => trustStatus === 'trusted' && enabled !== false;

/** Queries the user's installed Codex with the user's real config. */
export async function checkCodexTrust(root: string): Promise<Check[]> {
  const id = 'codex-trust';
  const clientPath = findExecutable('codex');
  if (!clientPath) return [skip(id, "Codex's trust in the hook, since there is no `codex` on the PATH")];
  const hooks = await listCodexHooks(clientPath, { cwd: root, env: process.env });
  const fix = "Start `codex` here, trust the directory, and trust and enable haltline's hooks under /hooks.";
  if (!hooks) return [warn(id, 'Codex did not tell whether you have trusted the hook.', fix)];
  const hook = hooks.find(({ command }) => isGuardLaunchCommand(command ?? ''));
  if (hook && isActive(hook)) {
    const inactiveHooks = hooks.filter(
      (candidate) => isLifecycleHookCommand(candidate.command ?? '') && !isActive(candidate),
    );
    if (inactiveHooks.length === 0) return [pass(id, 'Codex: you have trusted the hooks')];
    const summary = `Codex is guarded, but skips ${inactiveHooks.length} of the hooks for a call's end, the prompt and the turn's end, which need your trust too.`;
    return [warn(id, `${summary} Until then, history and undo cannot tell for sure what each call changed.`, fix)];
  }
  const reason = !hook
    ? 'the directory is not trusted, or hooks are off'
    : hook.enabled === false
      ? 'the hook is disabled'
      : 'the hook is not trusted';
  return [warn(id, `Codex runs unguarded here: ${reason}.`, fix)];
}
