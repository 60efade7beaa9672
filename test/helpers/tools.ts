// Paths of the programs that .ci/run installs for the end-to-end tests.
import { resolve } from 'node:path';

export const getToolPath = (path) => resolve('tools/node_modules', path);

export const AGENT_CLIENTS = {
  codex: getToolPath('.bin/codex'),
  gemini: getToolPath('.bin/gemini'),
  copilot: getToolPath('.bin/copilot'),
  opencode: getToolPath(`opencode-linux-${process.arch}/bin/opencode`),
};

export const CLAUDE_CLIENTS = {
  current: getToolPath('claude-current/bin/claude.exe'),
  old: getToolPath('claude-old/bin/claude.exe'),
};

/** The executable itself, since the wrapper script in bin/ needs a full PATH. */
export const PWSH_PATH = resolve('tools/pwsh/powershell/pwsh');

/** Debian 12's git is too old for the reftable format. */
export const RECENT_GIT_PATH = resolve('tools/git/bin/git');
