// The agents that `init` can configure, and their hook entries.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentAdapter, HookEntry, HookFile } from '../guard/index.ts';
import {
  AGENT_ADAPTERS,
  createClaudeHookFile,
  createLifecycleEntries,
  GUARD_DIR,
  getHomeDirectory,
  splitWords,
  suppressFailures,
} from '../guard/index.ts';
import { findExecutable } from '../verify/client.ts';

export interface Agent {
  /** The adapter's id, which is also the name of the client's executable. */
  id: string;
  name: string;
  /** The file that starts the guard, relative to the repository root. It is a generated file if `hooks` is absent. */
  file: string;
  hooks?: HookFile;
  /** Space-separated paths, in a repository or home directory, that indicate the agent is in use. */
  markerPaths: string;
  /** What the user must still do after `init`. */
  manualStep?: string;
}

/** Codex's own copy of the guard. Its sandbox lets the model write to .claude, and hooks run outside that sandbox. */
export const CODEX_GUARD_DIR = `.codex/${GUARD_DIR}`;

export const OPENCODE_PLUGIN_PATH = '.opencode/plugins/haltline.js';

/**
 * Sources the launcher, so that an empty launcher also blocks the call. Prints a reason, because some clients ignore a
 * silent exit 2.
 */
export const SOURCE_LAUNCHER_SCRIPT = '. "$0"; echo "haltline: run.sh is damaged" >&2; exit 2';

export const getAdapterById = (id: string): AgentAdapter =>
  AGENT_ADAPTERS.find((adapter) => adapter.id === id) as AgentAdapter;

/** The format of one client's hook entries. `failClosed` is merged into the handler that evaluates a call. */
interface EntryFormat {
  /** The directory that contains the guard, as a shell expression. */
  baseDirectory: string;
  group?: HookEntry['group'];
  createHandler(command: string): HookEntry['handler'];
  failClosed?: HookEntry['handler'];
}

function createEntries(
  id: string,
  { baseDirectory, group, createHandler, failClosed }: EntryFormat,
): Pick<HookFile, 'preCallEntry' | 'lifecycleEntries'> {
  const { events } = getAdapterById(id);
  const evaluateCommand = `sh -c '${SOURCE_LAUNCHER_SCRIPT}' "${baseDirectory}/${GUARD_DIR}/run.sh" --${id} || exit 2`;
  const notifyCommand = suppressFailures(`sh "${baseDirectory}/${GUARD_DIR}/after.sh" --${id}`);
  return {
    preCallEntry: {
      event: events.start,
      command: evaluateCommand,
      group,
      handler: { ...createHandler(evaluateCommand), ...failClosed },
    },
    lifecycleEntries: createLifecycleEntries(events, () => ({
      command: notifyCommand,
      group,
      handler: createHandler(notifyCommand),
    })),
  };
}

// Only Claude Code's entries have a matcher, so the others need no change when the guard supports a new tool. Where a
// timeout lets the call run, the timeout is far longer than the guard's own deadline.
export const AGENTS: Agent[] = [
  {
    id: 'claude',
    name: 'Claude Code',
    file: '.claude/settings.json',
    hooks: createClaudeHookFile('project'),
    markerPaths: '.claude CLAUDE.md',
  },
  {
    id: 'codex',
    name: 'Codex',
    file: '.codex/hooks.json',
    // Never change these entries: Codex would silently skip them until each user has trusted them again.
    hooks: {
      ...createEntries('codex', {
        baseDirectory: '$(git rev-parse --show-toplevel 2>/dev/null || pwd)/.codex',
        group: {},
        createHandler: (command) => ({ type: 'command', command, timeout: 60 }),
        failClosed: { onFailure: 'block' },
      }),
      allowedKeys: ['hooks', 'description'],
    },
    markerPaths: '.codex',
    manualStep:
      'start `codex` here, trust the directory, then trust the hooks under "Hooks need review", all four: the one that guards, and those for a call\'s end, the prompt and the turn\'s end. Until then Codex skips each in silence. Each teammate does that once per clone.',
  },
  {
    id: 'gemini',
    name: 'Gemini CLI',
    file: '.gemini/settings.json',
    // Gemini substitutes variables into the command text, and runs the command in the project root.
    hooks: {
      ...createEntries('gemini', {
        baseDirectory: './.claude',
        group: {},
        createHandler: (command) => ({ name: 'haltline', type: 'command', command, timeout: 60_000 }),
      }),
      allowsComments: true,
    },
    markerPaths: '.gemini GEMINI.md',
    manualStep: "trust the directory, and start `gemini` in the repository's root. It loads no hook in a subdirectory.",
  },
  {
    id: 'copilot',
    name: 'Copilot CLI',
    file: '.github/hooks/haltline.json',
    hooks: {
      ...createEntries('copilot', {
        baseDirectory: '${COPILOT_PROJECT_DIR:-.}/.claude',
        createHandler: (bash) => ({ type: 'command', bash, timeoutSec: 60 }),
      }),
      requiresVersion: true,
    },
    markerPaths: '.copilot .github/hooks .github/copilot .github/copilot-instructions.md',
    manualStep:
      'trust the directory when `copilot` asks. In a directory that is not trusted, it runs unguarded and does not say so.',
  },
  {
    id: 'opencode',
    name: 'OpenCode',
    file: OPENCODE_PLUGIN_PATH,
    markerPaths: '.opencode opencode.json opencode.jsonc .config/opencode',
    manualStep: 'restart it, so that it loads the plugin.',
  },
  {
    id: 'cursor',
    name: 'Cursor',
    file: '.cursor/hooks.json',
    hooks: {
      ...createEntries('cursor', {
        baseDirectory: './.claude',
        createHandler: (command) => ({ command, timeout: 60 }),
        failClosed: { failClosed: true },
      }),
      requiresVersion: true,
    },
    markerPaths: '.cursor .cursorrules',
    manualStep:
      'trust the workspace. These entries are unproven in the real client, so ask the agent to run `chmod 777` on a scratch file, and see that it stops.',
  },
];

/** Every agent except Claude Code, whose settings also get deny rules and also exist in the user scope. */
export const OTHER_AGENTS = AGENTS.filter(({ id }) => id !== 'claude');

export const AGENT_IDS = AGENTS.map(({ id }) => id);

export const getAgentsByIds = (ids: readonly string[]): Agent[] => AGENTS.filter(({ id }) => ids.includes(id));

/** Returns the ids of the agents that are on the PATH, or have a marker path in `root` or the home directory. */
export const detectAgentsInUse = (root: string): string[] =>
  AGENTS.filter(
    ({ id, markerPaths }) =>
      findExecutable(id) ||
      splitWords(markerPaths).some((markerPath) =>
        [root, getHomeDirectory(process.env)].some((directory) => existsSync(join(directory, markerPath))),
      ),
  ).map(({ id }) => id);
