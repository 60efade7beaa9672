// Applies the config's `ownRules`, which match a program or a script that an interpreter runs.
import { splitWords } from '../util/text.ts';
import type { Invocation } from './invocation.ts';
import { hasOption, isLetterOption, matchCommand } from './pattern.ts';

const INTERPRETERS = new Set(
  splitWords(`sh bash zsh dash ksh pwsh
    node tsx ts-node bun python ruby php perl`),
);

/**
 * Returns `deploy.sh prod` for `bash -x deploy.sh prod`. An argument after an option may be its value, as in `-o
 * pipefail`, or the script, so both are candidates.
 */
function listScriptInvocations(invocation: Invocation): Invocation[] {
  const scripts: Invocation[] = [];
  for (const [index, arg] of INTERPRETERS.has(invocation.program) ? invocation.args.entries() : []) {
    const isSyntaxCheck = arg === '-n' && invocation.program.endsWith('sh');
    if (isSyntaxCheck) break;
    if (isLetterOption(arg)) continue;
    scripts.push(invocation.withArgv(invocation.args.slice(index)));
    if (!isLetterOption(invocation.args[index - 1] ?? '')) break;
  }
  return scripts;
}

const matchesTeamRule = (pattern: string, invocation: Invocation): boolean =>
  [invocation, ...listScriptInvocations(invocation)].some(
    (candidate) => matchCommand(pattern, candidate) !== undefined,
  );

/** Emits a `destroy` effect for each team rule that `invocation` violates. */
export function applyTeamRules(invocation: Invocation): void {
  for (const rule of invocation.workspace.config.ownRules) {
    const { id, command, unless, reason, instead } = rule;
    if (!matchesTeamRule(command, invocation)) continue;
    if (unless && hasOption(invocation.args, splitWords(unless).join('|'))) continue;
    invocation.emitEffect({ kind: 'destroy', rule: id, loses: reason, instead });
  }
}
