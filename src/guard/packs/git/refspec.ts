/** A parsed refspec such as `+main:release`: the source and destination refs of a push or fetch. */
export interface Refspec {
  /** True if the refspec starts with `+`. */
  isForced: boolean;
  /** The source ref. Empty in a deletion such as `:release`. */
  source: string;
  /** The destination ref. Undefined if the refspec has no colon. */
  target: string | undefined;
}

export function parseRefspec(text: string): Refspec {
  const isForced = text.startsWith('+');
  const [source = '', target] = text.slice(isForced ? 1 : 0).split(':');
  return { isForced, source, target };
}
