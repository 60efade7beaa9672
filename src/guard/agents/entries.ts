// The structure of the guard's entries in a client's JSON hook file.

import type { HookEventNames } from './protocol.ts';

export type HookHandler = Record<string, unknown>;

/** One handler in the list `hooks.<event>`. */
export interface HookEntry {
  event: string;
  command: string;
  /** The group's other keys, for clients that nest handlers in groups (`{ "hooks": [handler] }`). */
  group?: { matcher?: string };
  handler: HookHandler;
}

export interface HookFile {
  /** The entry that evaluates a call before it runs. It fails closed. */
  preCallEntry: HookEntry;
  /** The entries for the call-end, prompt and turn-end events. They never block. */
  lifecycleEntries: HookEntry[];
  /** Returns the user-configurable keys of `installedHandler`, which a reinstall preserves. */
  getUserOverrides?(installedHandler: HookHandler): HookHandler;
  /** The file must have `"version": 1`. */
  requiresVersion?: boolean;
  allowsComments?: boolean;
  /** The client ignores a file that has any other top-level key. */
  allowedKeys?: string[];
}

export const listHookEntries = ({ preCallEntry, lifecycleEntries }: HookFile): HookEntry[] => [
  preCallEntry,
  ...lifecycleEntries,
];

/** Creates one entry for each lifecycle event in `events`. */
export function createLifecycleEntries(
  events: HookEventNames,
  createEntry: (isToolEvent: boolean) => Omit<HookEntry, 'event'>,
): HookEntry[] {
  const toolEvents = events.failure ? [events.end, events.failure] : [events.end];
  return [...toolEvents, events.prompt, events.turnEnd].map((event) => ({
    event,
    ...createEntry(toolEvents.includes(event)),
  }));
}

/**
 * Wraps `command` so that it always exits 0 and writes nothing to stderr. It also drains stdin, because a client may
 * report an error if a hook closes its input early.
 */
export const suppressFailures = (command: string): string => `{ ${command}; cat >/dev/null; } 2>/dev/null; exit 0`;
