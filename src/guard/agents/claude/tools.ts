// Claude Code's tools. The hook matchers, and the matcher checks of `verify`, are derived from this table.

import type { Action } from '../../model/call.ts';
import { createInvalidEventError } from '../../util/guard-error.ts';
import { isRecord } from '../../util/text.ts';
import { parseGrepContextLines, parseOffsetRange } from '../line-ranges.ts';
import { createFieldReader, getNonEmptyString } from '../protocol.ts';
import type { ToolDefinition, ToolInput } from '../tools.ts';

const REMOVE_WORKTREE_SCRIPT = `branch=$(git branch --show-current)
  git worktree remove --force "$(git rev-parse --show-toplevel)"
  git -C "$CLAUDE_PROJECT_DIR" branch -D $branch`;

function parseMonitorInput(input: ToolInput, tool: string): Action[] {
  const isWebSocketMonitor = 'ws' in input && !('command' in input);
  return isWebSocketMonitor ? [] : [{ kind: 'shell', text: createFieldReader(tool, input)('command') }];
}

/** Parses Edit, whose input is one replacement, and MultiEdit, whose input has an array of replacements. */
function parseEditInput(input: ToolInput, tool: string): Action[] {
  const path = createFieldReader(tool, input)('file_path');
  const edits = tool === 'Edit' ? [input] : input.edits;
  if (!Array.isArray(edits) || !edits.every(isRecord)) throw createInvalidEventError('edits is not a list of objects');
  const replacements = edits.map((edit) => {
    const readField = createFieldReader(tool, edit);
    return {
      oldText: readField('old_string'),
      newText: readField('new_string'),
      replaceAll: Boolean(edit.replace_all),
    };
  });
  return [{ kind: 'edit', path, replacements }];
}

/** Unlike the search tools of other clients, Grep is case-sensitive and prints only file names by default. */
function parseGrepInput(input: ToolInput, tool: string): Action[] {
  if (input.output_mode !== 'content') return [];
  const pattern = createFieldReader(tool, input)('pattern');
  const path = getNonEmptyString(input.path) ?? '.';
  return [{ kind: 'read', path, pattern, glob: getNonEmptyString(input.glob), ignoreCase: Boolean(input['-i']) }];
}

/** Without `discard_changes`, the client itself refuses to remove a worktree that has changes. */
const parseExitWorktreeInput = (input: ToolInput): Action[] =>
  input.action === 'remove' && input.discard_changes ? [{ kind: 'shell', text: REMOVE_WORKTREE_SCRIPT }] : [];

export const CLAUDE_TOOLS: ToolDefinition[] = [
  ['shell', 'Bash', 'command'],
  ['shell', 'Monitor', parseMonitorInput],
  ['powershell', 'PowerShell', 'command'],
  ['write', 'Write', 'file_path content'],
  ['edit', 'Edit MultiEdit', parseEditInput],
  ['edit', 'NotebookEdit', 'notebook_path'],
  ['read', 'Read', 'file_path'],
  ['grep', 'Grep', parseGrepInput],
  ['shell', 'ExitWorktree', parseExitWorktreeInput],
];

export function adjustClaudeAction(action: Action, input: ToolInput): Action {
  if (action.kind !== 'read') return action;
  if (action.pattern) return { ...action, contextLines: parseGrepContextLines(input) };
  return { ...action, lines: parseOffsetRange(input.offset, input.limit) };
}
