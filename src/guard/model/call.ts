import { UNKNOWN } from '../util/placeholders.ts';

/** One text replacement in a file. */
export interface Replacement {
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

/**
 * Returns `originalText` after `replacements`. Most clients also match fuzzily, so an `oldText` that is not found makes
 * the result unknown.
 */
export function applyReplacements(originalText: string, replacements: readonly Replacement[] = []): string {
  let text = originalText.replaceAll('\r\n', '\n');
  for (const { oldText, newText, replaceAll } of replacements) {
    // A replacer function keeps `$&` and similar patterns in `newText` literal.
    const getNewText = () => newText;
    if (!text.includes(oldText)) text += UNKNOWN + newText;
    else text = replaceAll ? text.replaceAll(oldText, getNewText) : text.replace(oldText, getNewText);
  }
  return text;
}

/** 1-based and inclusive. Without `last`, the range extends to the end of the file. */
export interface LineRange {
  first: number;
  last?: number;
}

/** The number of context lines shown before and after each match. */
export interface ContextLines {
  before: number;
  after: number;
}

/** Shows `lines` of a file or, with `pattern`, the matching lines of the files under `path` that match `glob`. */
export interface ReadAction {
  kind: 'read';
  path: string;
  lines?: LineRange;
  pattern?: string;
  glob?: string;
  ignoreCase?: boolean;
  contextLines?: ContextLines;
  /** True if the search includes files that git ignores. */
  includesIgnored?: boolean;
  /** True if the search covers the whole directory when `path` is a file. */
  includesSiblings?: boolean;
}

/** One operation of an agent's tool, independent of the client's tool names. */
export type Action =
  | { kind: 'shell'; text: string; dialect?: 'bash' | 'powershell' }
  | { kind: 'write'; path: string; text: string; append?: boolean }
  /**
   * Without `replacements`, the result is unknown. `echoedContext` is the context that the tool prints after the edit.
   */
  | { kind: 'edit'; path: string; replacements?: Replacement[]; echoedContext?: ContextLines }
  | { kind: 'delete'; path: string }
  | { kind: 'move'; from: string; to: string }
  | ReadAction
  | { kind: 'mcp'; server: string; tool: string; input: Record<string, unknown> };

/** One tool call that an agent proposes. */
export interface Call {
  /** The agent adapter's id. */
  agent: string;
  /** `tool` is the tool's name and `subject` its command, path or arguments, as shown in the log and the history. */
  tool: string;
  subject: string;
  actions: Action[];
  cwd: string;
  /** The directory in which the client was started, if it reports one. */
  startDirectory?: string;
  session?: string;
  /** Changes with each user prompt. */
  prompt?: string;
  /** Identical in every hook that receives this call. */
  id?: string;
  /** True if a subagent makes the call, which may then outlive the main thread's turn. */
  isSubagent?: boolean;
  /** True if the client prompts the user on an `ask` verdict. */
  canAsk: boolean;
}

/** Identifies the turn in which an event occurs. */
export type Turn = Pick<Call, 'agent' | 'cwd' | 'startDirectory' | 'session' | 'prompt'>;

/** A call's output, before the model receives it. */
export interface ToolOutput {
  /** A string, or any JSON value that contains strings. */
  content: unknown;
  canBeReplaced: boolean;
}

/** A client event other than a proposed call. The guard records it and never blocks it. */
export type LifecycleEvent =
  | {
      kind: 'call-end';
      /** The call, parsed in the same way as at its start. */
      call: Call;
      /** The run time excluding any permission prompt, if the client reports it. */
      durationMs?: number;
      /** True if the command is still running: it was started in the background or has timed out. */
      runsInBackground?: boolean;
      /**
       * True for the client's failure event. Not every client has one, so a call without this flag may also have
       * failed.
       */
      hasFailed?: boolean;
      output?: ToolOutput;
    }
  /** The user has approved `call`, which runs next. */
  | { kind: 'call-runs'; call: Call }
  /** Output that is sent to the model separately from a call-end event. */
  | { kind: 'output'; call: Call; output: ToolOutput }
  /**
   * `isFromUser` is false for a prompt that the client generates, such as a background task notification.
   * `endedCallId` is the call whose background command has ended.
   */
  | { kind: 'prompt'; turn: Turn; text: string; isFromUser: boolean; endedCallId?: string }
  | { kind: 'turn-end'; turn: Turn };

/** The guard's response to a lifecycle event. */
export interface HookMessages {
  agentMessage?: string;
  userMessage?: string;
  /** The output's content with credentials masked. */
  replacement?: unknown;
}
