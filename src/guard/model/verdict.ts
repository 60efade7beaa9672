// The types that lead from a rule violation to the decision on a call.

import type { Level } from '../config/schema.ts';
import { LEVELS } from '../config/schema.ts';
import type { DatabaseAddress } from './database-address.ts';

/**
 * The config change that would let a call pass: entries to add, or protected entries to remove. Only `explain` shows
 * it.
 */
export type Exemption =
  | { section: 'paths' | 'databases'; list: 'disposable' | 'protected'; entries: string[] }
  | { section: 'databases'; list: 'resettable'; entries: string[] }
  | { section: 'acceptedSecrets'; list?: undefined; entries: string[] };

/** A commit or a stash. `id` is absent if the call itself creates it. */
export interface DroppedCommit {
  /** The root of the repository's working tree. */
  repo: string;
  id?: string;
  label: string;
}

/** What an effect would lose. `files` are absolute paths as they are before the call. */
export interface Impact {
  files: string[];
  commits: DroppedCommit[];
  stashes: DroppedCommit[];
  databases?: DatabaseAddress[];
  /** False if the search was aborted. */
  complete: boolean;
  /** True if a backup of the listed items would make the loss recoverable. */
  savable: boolean;
}

/** `complete` and `savable` default to true. */
export const createImpact = (overrides: Partial<Impact>): Impact => ({
  files: [],
  commits: [],
  stashes: [],
  complete: true,
  savable: true,
  ...overrides,
});

/** An effect's violation of a rule. */
export interface Violation {
  rule: string;
  /**
   * The predicate of a sentence whose subject is the command: "would delete …". The impact is listed after it, and its
   * count replaces `{}`.
   */
  consequence: string;
  /** Absent unless local files, commits or stashes are lost. */
  impact?: Impact;
  /** Lines shown to the agent instead of the requested content. They are not logged. */
  excerpt?: string[];
  /** The recommended alternative. Commands in it are in backticks and must pass the guard. */
  instead: string;
  exemption?: Exemption;
  /** The database server that would lose data, if it may be on this machine. */
  server?: DatabaseAddress;
  /** True if the config allows the loss once the impact is backed up. */
  isAllowedIfSaved?: boolean;
}

/** A Violation or a GuardError, formatted for output. */
export interface Finding {
  rule: string;
  level: Level;
  reason: string;
  instead: string;
  /** The scripts and wrappers that lead to the command. */
  chain?: string[];
  excerpt?: string[];
  stakes?: Impact;
  exemption?: Exemption;
  server?: DatabaseAddress;
}

/** Returns the finding with the highest level, or the first one on a tie. */
export function getMostSevere(findings: readonly Finding[]): Finding | undefined {
  const getSeverity = ({ level }: Finding) => LEVELS.indexOf(level);
  return findings.toSorted((left, right) => getSeverity(right) - getSeverity(left))[0];
}

/** The decision that an agent adapter sends to its client. */
export interface Decision {
  verdict: 'pass' | 'ask' | 'block';
  /** The reason or, for a pass, a message to the agent, which may be empty. */
  text: string;
  /** Shown only to the user. */
  userMessage?: string;
}

/** The findings after the checkpoint policy is applied. */
export interface PolicyResult {
  findings: Finding[];
  /** Sent to the agent if the call passes, or included in the prompt if the user is asked. */
  note?: string;
  userMessage?: string;
  /** True if the same call would get an `ask` verdict after the user's next prompt. */
  canRetry?: boolean;
}
