// Reads package manifests and interprets their scripts.

import type { Invocation } from '../../../model/invocation.ts';
import { joinPath } from '../../../util/paths.ts';
import { getOwnProperty, isRecord, parseJsonObject, quoteShellWord } from '../../../util/text.ts';

export interface PackageManifest {
  directory: string;
  fileName: string;
  name: string;
  scripts: Record<string, unknown>;
  workspaces: unknown;
  packageManager: unknown;
}

export function readPackageManifest(
  invocation: Invocation,
  directory: string,
  fileName = 'package.json',
): PackageManifest | undefined {
  const json = parseJsonObject(invocation.workspace.disk.readFile(joinPath(directory, fileName)));
  if (!json) return undefined;
  const scripts = isRecord(json.scripts) ? json.scripts : {};
  const { workspaces, packageManager } = json;
  return { directory, fileName, name: String(json.name), scripts, workspaces, packageManager };
}

export function findNearestManifest(invocation: Invocation, fileName = 'package.json'): PackageManifest | undefined {
  const directory = invocation.workspace.disk.findUp(invocation.resolveLocalPath('.'), fileName);
  return directory ? readPackageManifest(invocation, directory, fileName) : undefined;
}

export const hasScript = ({ scripts }: PackageManifest, name: string): boolean =>
  typeof getOwnProperty(scripts, name) === 'string';

/**
 * Calls `interpretScript` unless the script `name` is already running. The recursion check ignores arguments, because a
 * recursive script accumulates more of them at each level.
 */
export function enterScript(
  invocation: Invocation,
  manifest: PackageManifest,
  name: string,
  interpretScript: (scriptInvocation: Invocation) => void,
): void {
  // The call chain in a stop message shows the full command for the first script, and only the name for nested scripts.
  const isNested = invocation.env.npm_lifecycle_event && invocation.context.chain.length > 0;
  const chainedInvocation = invocation
    .withChainStep(isNested ? name : invocation.commandLine)
    .withEnv({ npm_lifecycle_event: name });
  const scriptInvocation = invocation.host
    ? chainedInvocation
    : chainedInvocation.withContext({ cwd: manifest.directory });
  const recursionKey = ['script', invocation.host?.name, manifest.directory, manifest.fileName, name].join('\0');
  invocation.interpreter.runUnlessRecursive(recursionKey, () => interpretScript(scriptInvocation));
}

function runScriptCommand(
  scriptInvocation: Invocation,
  { scripts }: PackageManifest,
  name: string,
  args: readonly string[] = [],
): void {
  const command = getOwnProperty(scripts, name);
  if (typeof command === 'string')
    scriptInvocation.runScript([command, ...args.map(quoteShellWord)].join(' '), { ignoresSyntaxErrors: true });
}

/** Runs the package.json script `name` with its `pre` and `post` scripts. */
export function runPackageScript(
  invocation: Invocation,
  manifest: PackageManifest,
  name: string,
  args: readonly string[] = [],
): void {
  if (!hasScript(manifest, name)) return;
  enterScript(invocation, manifest, name, (scriptInvocation) => {
    runScriptCommand(scriptInvocation.withChainStep(`pre${name}`), manifest, `pre${name}`);
    runScriptCommand(scriptInvocation, manifest, name, args);
    runScriptCommand(scriptInvocation.withChainStep(`post${name}`), manifest, `post${name}`);
  });
}

/** Runs an install lifecycle script, which has no `pre` or `post` script. */
export function runLifecycleScript(invocation: Invocation, manifest: PackageManifest, name: string): void {
  if (hasScript(manifest, name))
    enterScript(invocation, manifest, name, (scriptInvocation) => runScriptCommand(scriptInvocation, manifest, name));
}
