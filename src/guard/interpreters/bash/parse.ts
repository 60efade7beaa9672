import { forEachChild, type ParsedScript, parse, type SyntaxNode } from 'unbash';
import { createGuardError } from '../../util/guard-error.ts';
import { createLimitError, LIMITS, runWithTimeout } from '../../util/limits.ts';

/** Text below this length always parses quickly, so it is parsed without the overhead of a second timeout. */
const MIN_CHARS_FOR_TIMEOUT = 1000;

export function requireValidScript(script: ParsedScript | undefined): ParsedScript {
  const errorMessage = script ? script.errors?.[0]?.message : 'maximum nesting depth exceeded';
  if (script && !errorMessage) return script;
  throw createGuardError({
    rule: 'guard/unparseable',
    reason: `The command does not parse as bash (${errorMessage}), so it cannot be evaluated.`,
    instead:
      'write it as bash, also where the shell is zsh, and check its quotes and brackets. `bash -n FILE` checks a script without running it.',
  });
}

export function parseWithTimeout(text: string): ParsedScript {
  const createTimeoutError = () => createLimitError(`it takes more than ${LIMITS.parseMs / 1000} s to parse`);
  return text.length < MIN_CHARS_FOR_TIMEOUT
    ? parse(text)
    : runWithTimeout(LIMITS.parseMs, () => parse(text), createTimeoutError);
}

export const parseShell = (text: string): ParsedScript => requireValidScript(parseWithTimeout(text));

/** Returns the scripts of the substitutions in `node`, for a node whose value is not needed. */
export function findSubstitutions(node: SyntaxNode): ParsedScript[] {
  const scripts: ParsedScript[] = [];
  const pendingNodes = [node];
  for (let currentNode = pendingNodes.pop(); currentNode; currentNode = pendingNodes.pop()) {
    if (currentNode.type === 'Script') scripts.unshift(currentNode);
    else forEachChild(currentNode, (childNode) => void pendingNodes.push(childNode));
  }
  return scripts;
}
