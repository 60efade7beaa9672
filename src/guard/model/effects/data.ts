/** The database that a command targets, as far as it can be determined. */
export interface Database {
  engine?: string;
  name?: string;
  host?: string;
  port?: string;
  /** An embedded database's file, or `:memory:`. */
  file?: string;
  /** The origin of `name`: an option, a variable or a file. */
  source?: string;
  /** The tool's own test environment is selected, and nothing overrides it. */
  forTests?: boolean;
  /** Other databases that the command targets, or may target if the config is ambiguous. */
  also?: Database[];
}

/** A loss as a pack's rule declares it. */
export interface DeclaredLoss {
  rule: string;
  loses: string;
  /** The recommended alternative, as a sentence. */
  instead: string;
}

export type DataEffect =
  /** Creates a database, volume or other named resource, which therefore contains no existing data. */
  | { kind: 'make'; name: string }
  | { kind: 'query'; language: 'sql' | 'mongo' | 'redis'; text: string; database: Database }
  /** A database write that violates no rule, such as a migration or an INSERT. */
  | { kind: 'change-database'; database: Database }
  /** `partial` is true if only some data is lost, as in a rollback. */
  | ({ kind: 'wipe'; database: Database; partial?: boolean } & DeclaredLoss)
  | ({ kind: 'destroy' } & DeclaredLoss)
  /** Commits a file through a forge's API, which publishes it as a push does. */
  | { kind: 'commit-remote'; file: string; text: string };
