// Parses the apply_patch format of OpenAI's models, which Codex, Copilot and OpenCode use.

import type { Action, Replacement } from '../model/call.ts';

const FILE_HEADER_PATTERN = /^[ \t]*\*\*\* (Add|Update|Delete) File:(.*)$/m;

/** Returns the old or the new text of a hunk, by dropping the lines that start with `excludedPrefix`. */
const getHunkText = (hunkLines: string[], excludedPrefix: string): string =>
  hunkLines.flatMap((line) => (line[0] === excludedPrefix ? [] : [line.slice(1)])).join('\n');

function parseFileSection(operation: string, path: string, body: string): Action[] {
  if (operation === 'Delete') return [{ kind: 'delete', path }];
  const hunks = body
    .replace(/\n\s*\*\*\* End Patch.*/s, '')
    .replace(/\n\*\*\* .*|\n$/g, '')
    .split(/\n@@.*/)
    .map((hunk) => hunk.split('\n').slice(1))
    .filter((hunkLines) => hunkLines.length > 0);
  if (operation === 'Add') return [{ kind: 'write', path, text: `${getHunkText(hunks.flat(), '-')}\n` }];
  const replacements = hunks.map(
    (hunkLines): Replacement => ({ oldText: getHunkText(hunkLines, '+'), newText: getHunkText(hunkLines, '-') }),
  );
  const destinationPath = /^\s*\*\*\* Move to:(.*)/.exec(body)?.[1]?.trim();
  return [
    { kind: 'edit', path, replacements: replacements.filter(({ oldText }) => oldText) },
    // A hunk without context or removed lines is appended to the file.
    ...replacements.flatMap(({ oldText, newText }): Action[] =>
      oldText ? [] : [{ kind: 'write', path, text: `${newText}\n`, append: true }],
    ),
    ...(destinationPath ? [{ kind: 'move', from: path, to: destinationPath } as const] : []),
  ];
}

export function parsePatchActions(patch: string): Action[] {
  const parts = patch.replaceAll('\r\n', '\n').split(FILE_HEADER_PATTERN);
  return parts.flatMap((operation, index) =>
    index % 3 === 1 ? parseFileSection(operation, parts[index + 1]?.trim() ?? '', parts[index + 2] ?? '') : [],
  );
}
