// Unknown parts of a word are private-use characters inside the string, so `/tmp/$(x)` keeps its known prefix.

/** Arbitrary text, such as the output of a program that no pack models. */
export const UNKNOWN = '\uE000';
/** Text fetched from the network. */
export const DOWNLOADED = '\uE001';
/** An unknown number or date: never empty, and never a whole path. */
export const UNKNOWN_NUMBER = '\uE002';
/** A file's previous text after an edit. The program that edits it follows this placeholder. */
export const EDITED = '\uE003';

const PLACEHOLDER_PATTERN = /[\uE000-\uE003]/;
const ALL_PLACEHOLDERS_PATTERN = new RegExp(PLACEHOLDER_PATTERN, 'g');

export const isKnown = (text: string): boolean => !PLACEHOLDER_PATTERN.test(text);

/** Returns `text` up to its first placeholder. */
export const getKnownPrefix = (text: string): string => text.split(PLACEHOLDER_PATTERN, 1)[0] ?? '';

/** Replaces each placeholder with an ellipsis, for use in a message. */
export const formatPlaceholders = (text: string): string => text.replace(ALL_PLACEHOLDERS_PATTERN, '…');

/** Returns the output of an unmodeled filter for the input `text`. Downloaded input stays marked as downloaded. */
export const toUnknownText = (text: string | undefined): string => (text?.includes(DOWNLOADED) ? DOWNLOADED : UNKNOWN);

/** Placeholder for the remainder of a file that exceeds the read limit. */
export const TRUNCATION_MARKER = `\n${UNKNOWN} past the limit\n`;

/** Placeholder for the output of `git diff`. For `git diff HEAD`, ` HEAD` is appended. */
export const WORKING_TREE_DIFF = `${UNKNOWN} of the work tree`;
