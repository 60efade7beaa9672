// The zsh syntax that affects which files a command receives. All other syntax is interpreted as bash.
import { forEachChild, type ParsedScript, type SyntaxNode } from 'unbash';
import type { Interpreter, InvocationContext, ScriptOptions } from '../../model/invocation.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import type { FileKind } from '../../workspace/journal.ts';
import { parseWithTimeout } from './parse.ts';

/**
 * True if the text runs in zsh. The agent's command runs in the user's shell, and nested text in the shell that invokes
 * it.
 */
export function isZshScript(
  { workspace }: Interpreter,
  { chain }: InvocationContext,
  { name, ignoresSyntaxErrors }: ScriptOptions,
): boolean {
  const shell = workspace.env.CLAUDE_CODE_SHELL || workspace.env.SHELL || '';
  return chain.length > 0
    ? /^(\S*\/)?zsh( |$)/.test(chain.at(-1) ?? '')
    : !name && !ignoresSyntaxErrors && shell.endsWith('zsh');
}

const MAX_REWRITES = 20;
const ERROR_LOOKAHEAD_CHARS = 200;

/** Returns `text` with its first zsh-only construct rewritten as bash, or undefined if it has none. */
function rewriteFirstZshConstruct(text: string, script: ParsedScript): string | undefined {
  const pendingNodes: SyntaxNode[] = [script];
  for (let node = pendingNodes.pop(); node; node = pendingNodes.pop()) {
    const bangOffset = node.type === 'Redirect' && node.target?.text[0] === '!' ? node.target.pos : undefined;
    if (bangOffset && text.startsWith('>!', bangOffset - 1))
      return `${text.slice(0, bangOffset)} ${text.slice(bangOffset + 1)}`;
    // The parser reports an error at a glob's parenthesis, or at the preceding word.
    if (node.type === 'Script' && (node as ParsedScript).errors?.length) {
      const tokens = text.slice(node.pos, node.end + ERROR_LOOKAHEAD_CHARS).matchAll(GLOB_PARENTHESIS_PATTERN);
      for (const { 1: parenthesis, index } of tokens) {
        const offset = node.pos + index;
        if (parenthesis) return `${text.slice(0, offset)}@${text.slice(offset)}`;
      }
    }
    forEachChild(node, (childNode) => void pendingNodes.push(childNode));
  }
  return undefined;
}

/** Skips quoted text, and captures a parenthesis inside a word that bash does not parse as an extended glob. */
const GLOB_PARENTHESIS_PATTERN = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<=[\w./\]})"'-])(\()(?=[^\s()]+\))/gs;

/** Rewrites `>!` to `>` and a glob's `(…)` to `@(…)`, so that the bash parser accepts them. */
export function convertZshToBash(text: string): string {
  let currentText = text;
  for (let iteration = 0; iteration < MAX_REWRITES && /\(|>!/.test(currentText); iteration++) {
    const rewrittenText = rewriteFirstZshConstruct(currentText, parseWithTimeout(currentText));
    if (rewrittenText === undefined) break;
    currentText = rewrittenText;
  }
  return currentText;
}

const FILE_KIND_BY_QUALIFIER: Record<string, FileKind> = { '.': 'file', '/': 'dir', '@': 'link' };

/**
 * Converts a zsh glob to a bash pattern and parses its qualifiers. Unsupported qualifiers are ignored, because they
 * only narrow the match.
 */
export function parseZshGlob(originalPattern: string, isExtendedGlob: boolean) {
  const [, basePattern, qualifiers = ''] = /^(.*?)(?:@|(?<=[*?]))\((?:#q)?([^()|]+)\)$/s.exec(originalPattern) ?? [];
  let pattern = (basePattern ?? originalPattern).replace(/(?<!\\)[*?]\(/g, (match) => `${match[0]}@(`);
  if (isExtendedGlob) pattern = pattern.replace(/(?<=.)~.*/, '').replace(/(?<=^|\/)\^([^/]+)/g, '!($1)');
  return {
    pattern: qualifiers.includes(':') ? UNKNOWN : pattern,
    kind: /[\^,-]/.test(qualifiers.replace(/\[.*\]|[amcL]\w?-\d+/g, ''))
      ? undefined
      : FILE_KIND_BY_QUALIFIER[/[./@]/.exec(qualifiers)?.[0] ?? ''],
    options: [qualifiers.includes('N') && 'nullglob', qualifiers.includes('D') && 'dotglob'],
  };
}

/** Matches the start of a modifier or a subscript after `$name`. */
export const ZSH_MODIFIER_PATTERN = /^(:[aAcehlPqQrtu]|:g?s\W|\[)/;
