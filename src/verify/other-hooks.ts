// Inspects the repository's other PreToolUse hooks for common mistakes that keep them from blocking. None of them is
// run.
import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { ClaudeHook, ClaudeSettings } from '../guard/index.ts';
import { isGuardHook, listHooks, redactCredentials, truncateText } from '../guard/index.ts';
import type { Check } from './check.ts';
import { createCheckFactories } from './check.ts';

const { warn } = createCheckFactories('other hooks');

const createExitPattern = (status: number) =>
  new RegExp(`\\bexit[ (]\\s*${status}\\b|exitCode\\s*=\\s*${status}\\b|\\breturn ${status}\\b`);
const BLOCKING_INTENT_PATTERN = /block|den(y|ied)|refus|forbid|not allowed|prohibit|dangerous|reject/i;

const listOtherHooks = (settings: ClaudeSettings): ClaudeHook[] =>
  listHooks(settings).filter((hook) => hook.handler.type === 'command' && !isGuardHook(hook));

export const formatHookLabel = (command: string): string =>
  truncateText(redactCredentials(command).replace(/\s+/g, ' '), 70);

/** Returns the commands of the hooks that let a call through when they fail. */
export const listFailOpenCommands = (settings: ClaudeSettings): string[] => [
  ...new Set(
    listOtherHooks(settings).flatMap(({ handler }) =>
      handler.onFailure === undefined && handler.async !== true ? [String(handler.command)] : [],
    ),
  ),
];

/** Returns the script that the hook runs: the command's first word, or the first path after an interpreter. */
function findScriptPath({ handler }: ClaudeHook): string | undefined {
  const tokens = String(handler.command).match(/(?:"[^"]*"|'[^']*'|[^\s"';&|])+|[;&|]/g) ?? [];
  const words = [
    ...tokens.map((word) => word.replace(/["']/g, '')),
    ...(Array.isArray(handler.args) ? handler.args.map(String) : []),
  ];
  const endIndex = words.findIndex((word) => /^[;&|]$|^-[ce]$/.test(word));
  const isScript = (word: string, index: number) =>
    !/\s.*\s|=/.test(word) &&
    (/\.(sh|bash|py|[cm]?[jt]s|rb|ps1|php)$/.test(word) || (index === 0 && word.includes('/')));
  return words.slice(0, endIndex < 0 ? undefined : endIndex).find(isScript);
}

function hasIneffectiveExitCode(source: string): boolean {
  const lines = source.split('\n').filter((line) => !/^\s*(#|\/\/)/.test(line));
  const canBlock = createExitPattern(2).test(lines.join('\n')) || /permissionDecision|["']decision["']/.test(source);
  return (
    !canBlock &&
    lines.some(
      (line, index) =>
        createExitPattern(1).test(line) &&
        BLOCKING_INTENT_PATTERN.test(lines.slice(Math.max(index - 6, 0), index + 1).join('\n')),
    )
  );
}

export function* auditOtherHooks(root: string, settings: ClaudeSettings): Generator<Check> {
  for (const hook of listOtherHooks(settings)) {
    const command = String(hook.handler.command);
    const label = `\`${formatHookLabel(command)}\``;
    const script = findScriptPath(hook);
    const expandedPath = script
      ?.replace(/^\$\{?CLAUDE_PROJECT_DIR(:-[^}]*)?\}?/, () => root)
      .replace(/^(~|\$\{?HOME\}?)(?=\/)/, homedir);
    const path = expandedPath && !expandedPath.includes('$') ? resolve(root, expandedPath) : undefined;
    const stats = path ? statSync(path, { throwIfNoEntry: false }) : undefined;
    if (path && !stats)
      yield warn(
        'missing-script',
        `${label} runs a script that does not exist.`,
        'Restore the script, or remove the hook.',
      );
    if (script && !/^([/$~]|[a-z]:)/i.test(script)) {
      yield warn(
        'relative-path',
        `${label} has a relative path, which breaks after a cd.`,
        'Start the path with "$CLAUDE_PROJECT_DIR"/.',
      );
    }
    const source = path && stats?.isFile() && stats.size < 1024 * 1024 ? readFileSync(path, 'utf8') : '';
    if (hook.handler.onFailure !== 'block' && hasIneffectiveExitCode(`${command}\n${source}`)) {
      yield warn(
        'exit-1',
        `${label} exits 1 where it means to block, and Claude Code goes on after exit 1.`,
        'Exit with 2 there.',
      );
    }
  }
  for (const command of listFailOpenCommands(settings)) {
    yield warn(
      'no-on-failure',
      `\`${formatHookLabel(command)}\` has no "onFailure", so a crash lets the call through.`,
      'If it is a guard, add "onFailure": "block". In a terminal, init offers to.',
    );
  }
}
