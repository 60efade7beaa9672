// Computes the lines that a client's read or search tool prints. An invalid argument is ignored, so the whole file
// counts as printed.
import type { ContextLines, LineRange } from '../model/call.ts';
import type { ToolInput } from './tools.ts';

function toNonNegativeInteger(value: unknown): number | undefined {
  return typeof value === 'number' && Number.isSafeInteger(value) && value >= 0 ? value : undefined;
}

export function parseLineRange(start: unknown, end: unknown): LineRange | undefined {
  const firstLine = toNonNegativeInteger(start ?? 1);
  const lastLine = toNonNegativeInteger(end) || undefined;
  if (firstLine === undefined || (lastLine !== undefined && lastLine < firstLine)) return undefined;
  return firstLine <= 1 && !lastLine ? undefined : { first: Math.max(firstLine, 1), last: lastLine };
}

/** `offset` is the 1-based number of the first line; 0 is treated as 1. */
export function parseOffsetRange(offset: unknown, limit: unknown): LineRange | undefined {
  const firstLine = toNonNegativeInteger(offset ?? 1);
  const lineCount = toNonNegativeInteger(limit);
  if (firstLine === undefined) return undefined;
  return parseLineRange(firstLine, lineCount && Math.max(firstLine, 1) + lineCount - 1);
}

export function parseContextLines(before: unknown, after: unknown, context: unknown): ContextLines {
  const minLineCount = toNonNegativeInteger(context) ?? 0;
  return {
    before: Math.max(toNonNegativeInteger(before) ?? 0, minLineCount),
    after: Math.max(toNonNegativeInteger(after) ?? 0, minLineCount),
  };
}

/** Reads the context lines from a search tool whose arguments are named `-A`, `-B` and `-C`, as in grep. */
export function parseGrepContextLines(input: ToolInput): ContextLines {
  return parseContextLines(input['-B'], input['-A'], input.context ?? input['-C']);
}
