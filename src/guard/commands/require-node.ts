// Importing this module ends the process if Node.js is too old for the guard. It is the first code in main.cjs, so stdin
// is still unread and a supported Node.js can take over. It may use only APIs that Node.js 12 has.

const MIN_NODE_VERSION = 26;

/** Tells run.sh and after.sh to search for another Node.js. This is EX_CONFIG of sysexits.h. */
const UNSUPPORTED_NODE_STATUS = 78;
const BLOCKING_STATUS = 2;
const PROBE_TIMEOUT_MS = 5000;

/** Prints the path of the Node.js binary that runs it, or an empty line if that version is unsupported. */
const PROBE_SCRIPT = `parseInt(process.versions.node) < ${MIN_NODE_VERSION} ? "" : process.execPath`;

/** The built-in modules by their unprefixed names, because `require` accepts `node:` only from Node.js 14.18. */
interface BuiltinModules {
  child_process: typeof import('node:child_process');
  fs: typeof import('node:fs');
  path: typeof import('node:path');
}

const requireBuiltin = <Name extends keyof BuiltinModules>(name: Name): BuiltinModules[Name] => require(name);

/**
 * Returns the first supported Node.js binary on the PATH. Each candidate is probed from the root directory, so that a
 * version manager's shim selects the user's default version rather than the project's.
 */
function findSupportedNode(): string | undefined {
  const { delimiter, isAbsolute, join, parse } = requireBuiltin('path');
  const { spawnSync } = requireBuiltin('child_process');
  const options = { cwd: parse(process.execPath).root, encoding: 'utf8', timeout: PROBE_TIMEOUT_MS } as const;
  for (const directory of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const { status, stdout } = spawnSync(join(directory, 'node'), ['-p', PROBE_SCRIPT], options);
    const nodePath = status === 0 ? stdout.trim() : '';
    if (isAbsolute(nodePath)) return nodePath;
  }
  return undefined;
}

/** Runs this process's script and arguments with `nodePath`, and returns the exit status. */
function restartWithNode(nodePath: string): number {
  const env = { ...process.env, HALTLINE_LAUNCHER: '1' };
  const { status } = requireBuiltin('child_process').spawnSync(nodePath, process.argv.slice(1), {
    env,
    stdio: 'inherit',
  });
  return status ?? 1;
}

/** Prints the same `guard/no-node` reply as run.sh. */
function printStopMessage(args: string[]): void {
  const { writeSync } = requireBuiltin('fs');
  const reason = [
    'haltline stopped this command (guard/no-node).',
    `The guard needs Node.js ${MIN_NODE_VERSION} or later, but node is v${process.versions.node},`,
    'and no supported version is on the PATH.',
    'Every call stops until the user repairs that:',
    `install Node.js ${MIN_NODE_VERSION} or later, add it anywhere on the PATH, and restart the agent.`,
  ].join(' ');
  writeSync(2, `${reason}\n`);
  // Only Claude Code's hook entry passes no arguments. Copilot runs that entry too, and expects another format.
  if (args.length > 0) return;
  const decision = { permissionDecision: 'deny', permissionDecisionReason: reason };
  const claudeReply = { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decision } };
  writeSync(1, `${JSON.stringify(process.env.COPILOT_CLI ? decision : claudeReply)}\n`);
}

/** Returns the exit status for a process that runs on an unsupported Node.js. */
function handleUnsupportedNode(args: string[]): number {
  // The sh launchers do their own search, which also covers the version managers' directories.
  if (process.env.HALTLINE_LAUNCHER) return UNSUPPORTED_NODE_STATUS;
  const nodePath = findSupportedNode();
  if (nodePath) return restartWithNode(nodePath);
  // A lifecycle hook never blocks. The next pre-call hook reports the problem.
  if (args.includes('--after')) return 0;
  printStopMessage(args);
  return BLOCKING_STATUS;
}

if (Number.parseInt(process.versions.node, 10) < MIN_NODE_VERSION) {
  process.exit(handleUnsupportedNode(process.argv.slice(2)));
}
