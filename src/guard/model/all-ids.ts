// A placeholder for the unknown ids of all resources of one kind, such as the output of `pgrep node` or `docker ps
// -aq`. It is a single word, so it propagates through pipes, variables and loops.
import { UNKNOWN } from '../util/placeholders.ts';

/** `kind` is `container`, `process`, or the name of a runtime. */
export const createAllIdsPlaceholder = (kind: string): string => `${UNKNOWN}every:${kind}`;

const ALL_IDS_PATTERN = new RegExp(createAllIdsPlaceholder(String.raw`(\w+)`));

/** Returns the resource kind of the placeholder in `text`, if there is one. */
export const parseAllIdsKind = (text = ''): string | undefined => ALL_IDS_PATTERN.exec(text)?.[1];
