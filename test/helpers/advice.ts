/**
 * Returns the commands in the `instead` text of a stop. Commands that only the user may run are not part of that text.
 */
export const listSuggestedCommands = ({ instead }) => [...instead.matchAll(/`([^`]+)`/g)].map(([, command]) => command);
