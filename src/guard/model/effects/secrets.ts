import { UNKNOWN } from '../../util/placeholders.ts';

/** One part of a published post. `path` is set if the text comes from a file. */
export interface PostPart {
  text: string;
  path?: string;
}

/** Exposes text to the model or the network. */
export type SecretEffect =
  /**
   * A call's whole output, and the secret files that it read. `output` is a function so that the text is never
   * serialized.
   */
  | { kind: 'show'; output: () => string; files: string[] }
  /** Prints a secret from a vault. Whether it is exposed depends on where stdout goes. */
  | { kind: 'reveal' }
  /** Publishes a gist, an issue, a comment or a release. */
  | { kind: 'post'; parts: () => PostPart[] }
  /** Serves `dir` on every network interface. `local` is the argument that would bind the server to loopback. */
  | { kind: 'serve'; dir: string; local: string };

/** Placeholder for a secret that a vault prints. */
export const REVEALED_SECRET = `${UNKNOWN}secret`;
