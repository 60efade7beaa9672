// The shell commands of the hook entries. Claude Code runs them with `sh -c`; on Windows it uses Git Bash, or
// PowerShell if Git Bash is missing. Each command therefore has an sh branch and a PowerShell branch.

import type { Installation } from '../../config/installation.ts';
import { GUARD_DIR, PIN_DIR } from '../../config/installation.ts';
import { suppressFailures } from '../entries.ts';
import { createPermissionDecision } from './index.ts';

type Scope = Installation['scope'];

/**
 * Builds a polyglot line that runs `shCommand` in sh and `powerShellStatements` in PowerShell. PowerShell reads `<# …
 * #>` as a comment around the sh branch. In sh, the backticks hide `<#`, and `#>` starts a comment that ends with the
 * line.
 */
const createPolyglotCommand = (shCommand: string, powerShellStatements: string[]): string =>
  `echo \`# <#\` >/dev/null; ${shCommand} #> >$null; ${powerShellStatements.join('; ')}`;

/** Returns a deny decision as a single-quoted JSON string. `reason` must not contain quotes. */
const formatDenial = (reason: string): string => `'${JSON.stringify(createPermissionDecision('deny', reason))}'`;

/**
 * Returns sh code that sets `g` to the launcher's path. It falls back to the pin if the working tree has no guard, as
 * on an older branch or in a subdirectory. Both launchers test for run.sh, so the same guard handles the start and the
 * end of a call. The quotes preserve spaces and backslashes in the path.
 */
function buildLauncherLookup(scope: Scope, launcher: 'run.sh' | 'after.sh'): string {
  if (scope === 'user') return `g="\${CLAUDE_CONFIG_DIR:-$HOME/.claude}/${GUARD_DIR}/${launcher}"`;
  const runScriptPath = launcher === 'run.sh' ? '$g' : '${g%/*}/run.sh';
  const pinnedLauncherPath = `$(git rev-parse --git-common-dir)/${PIN_DIR}/${launcher}`;
  return `cd "$CLAUDE_PROJECT_DIR"; g=.claude/${GUARD_DIR}/${launcher}; [ -f ${runScriptPath} ] || g=${pinnedLauncherPath}`;
}

/**
 * Returns PowerShell statements that set `$d` to the guard directory: the project's, else the working tree's, else the
 * pin's.
 */
function buildDirectoryLookup(scope: Scope): string[] {
  if (scope === 'user') {
    return ['$d=$env:CLAUDE_CONFIG_DIR', 'if (!$d) { $d="$HOME/.claude" }', `$d+='/${GUARD_DIR}'`];
  }
  const buildFallback = (directory: string) => `if (!(Test-Path -LiteralPath "$d/run.sh")) { $d="${directory}" }`;
  return [
    'Set-Location -LiteralPath $env:CLAUDE_PROJECT_DIR',
    `$d='.claude/${GUARD_DIR}'`,
    buildFallback('$(git rev-parse --show-cdup 2>$null)$d'),
    buildFallback(`$(git rev-parse --git-common-dir 2>$null)/${PIN_DIR}/${GUARD_DIR}`),
  ];
}

/**
 * Returns PowerShell statements that set `$g` to the guard's path and `$t` to its source. PowerShell cannot run the sh
 * launchers.
 */
const buildGuardLookup = (scope: Scope): string[] => [
  "$ErrorActionPreference='SilentlyContinue'",
  ...buildDirectoryLookup(scope),
  '$g="$d/guard.cjs"',
  '$t=Get-Content -Raw -LiteralPath $g',
  '$env:NODE_OPTIONS=$env:NODE_EXTRA_CA_CERTS=$env:NODE_V8_COVERAGE=$null',
];

const MISSING_LAUNCHER_MESSAGE = 'run.sh is missing: git restore it, or run haltline init --force';
const GUARD_FAILURE_MESSAGE =
  'haltline cannot run: a person must install Node.js 20 or later, or git restore the guard, or run haltline init --force';

/**
 * Builds the pre-call hook command. The final `exit 2` of each branch fails closed on clients that lack `onFailure`.
 */
export function buildPreCallCommand(scope: Scope): string {
  const shStatements = [
    buildLauncherLookup(scope, 'run.sh'),
    `[ -s "$g" ] || { m='${MISSING_LAUNCHER_MESSAGE}'; echo "$m" >&2; printf ${formatDenial('%s')} "$m"; exit 2; }`,
    // The launcher is sourced, so a truncated launcher reaches `exit 2` and blocks the call.
    `sh -c '. "$0"; exit 2' "$g" || exit 2`,
  ];
  return createPolyglotCommand(shStatements.join('; '), [
    ...buildGuardLookup(scope),
    // main.cjs starts the guard without a profile, which allows only reads and aborting the merge.
    `if ($t -match '(?m)^<{7}') { $g="$d/main.cjs" }`,
    // If node is missing, `$LASTEXITCODE` would keep git's exit status. An empty guard file would exit 0.
    '$LASTEXITCODE=1',
    'if ($t) { node $g }',
    'if ($LASTEXITCODE -in 0,2) { exit $LASTEXITCODE }',
    formatDenial(GUARD_FAILURE_MESSAGE),
    'exit 2',
  ]);
}

export function buildLifecycleCommand(scope: Scope): string {
  return createPolyglotCommand(suppressFailures(`${buildLauncherLookup(scope, 'after.sh')}; sh "$g"`), [
    ...buildGuardLookup(scope),
    // Version 0.2.0 has no `--after` flag and would evaluate the event as a new call.
    "if ($t -match '--after') { node $g --after 2>$null }",
    // Drains stdin, as `suppressFailures` does in the sh branch.
    '$null=[Console]::In.ReadToEnd()',
    'exit 0',
  ]);
}
