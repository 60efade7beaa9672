// Detects changes to an agent's configuration files that would disable the guard.

import type { ClientEnvironment, HookConfiguration } from '../config/installation.ts';
import { isGuardEntry, isGuardLaunchCommand } from '../config/installation.ts';
import { joinPath } from '../util/paths.ts';
import { EDITED, isKnown } from '../util/placeholders.ts';
import { isRecord, parseJsonObject, splitWords, stripBom } from '../util/text.ts';

interface HookConfigurationSpec {
  /** The space-separated paths of the project's configuration files. */
  projectFiles: string;
  /** The user's configuration files. They are in `$variable` if that is set, and otherwise in `~/directory`. */
  userFiles?: [variable: string, directory: string, files: string];
  /** The project directory that holds the agent's private copy of the guard. */
  guardDirectory?: string;
  /** Patterns for text that disables the hook, and for text that marks it as trusted. */
  disablePattern?: RegExp;
  trustPattern?: RegExp;
  /** True if the client accepts comments in JSON. */
  allowsComments?: boolean;
  /** Returns the other values in `file` that the entry at `index` depends on. */
  getDependencies?(file: Record<string, unknown>, index: number): unknown;
}

/** Matches an assignment in an edit script, such as `.theme = …` or `.tools += …`. */
const KEY_ASSIGNMENT_PATTERN = /\.\w+\S* *[+|]?=/;

/** Replaces comments with spaces, which preserves line numbers and offsets. */
export const blankJsonComments = (text: string): string =>
  text.replace(/"(?:\\.|[^"\\])*"|\/\/.*|\/\*[\s\S]*?\*\//g, (token) =>
    token[0] === '"' ? token : token.replace(/./g, ' '),
  );

function serializeGuardEntries(text: string, { allowsComments, getDependencies }: HookConfigurationSpec): string {
  const file = parseJsonObject(stripBom(allowsComments ? blankJsonComments(text) : text)) ?? {};
  return Object.entries(isRecord(file.hooks) ? file.hooks : {})
    .flatMap(([event, items]) =>
      [items].flat().map((item, index) => JSON.stringify([event, item, getDependencies?.(file, index)])),
    )
    .filter(isGuardEntry)
    .join();
}

export const createHookConfiguration = (spec: HookConfigurationSpec): HookConfiguration => ({
  listGuardDirectories: ({ project }) => (spec.guardDirectory ? [joinPath(project, spec.guardDirectory)] : []),
  listConfigFiles({ project, home, env }: ClientEnvironment) {
    const [variable = '', directory = '', names = ''] = spec.userFiles ?? [];
    return [
      ...splitWords(spec.projectFiles).map((name) => joinPath(project, name)),
      ...splitWords(names).map((name) => joinPath(env[variable] || joinPath(home, directory), name)),
    ];
  },
  describeHarm(before, after, path) {
    const findMatches = (pattern: RegExp | undefined, text: string): string[] =>
      (pattern && text.replaceAll('\r', '').match(pattern)) || [];
    if (!isKnown(after)) {
      // The script's result is not computed, so it passes only if it assigns one key that is unrelated to hooks.
      const isUnrelated =
        after.startsWith(EDITED) && KEY_ASSIGNMENT_PATTERN.test(after) && !/hook|version/i.test(after);
      const isRisky = isGuardLaunchCommand(before) ? !isUnrelated : /hooks|trust/i.test(after);
      return isRisky ? 'rewrite it in a way that cannot be checked; an edit of single lines can be' : undefined;
    }
    if (findMatches(spec.disablePattern, after).length > findMatches(spec.disablePattern, before).length)
      return "turn the guard's hook off";
    const remainingTrustEntries = findMatches(spec.trustPattern, after);
    if (findMatches(spec.trustPattern, before).some((text) => !remainingTrustEntries.includes(text)))
      return 'take away trust that hooks need';
    const isChanged = path.endsWith('.json')
      ? serializeGuardEntries(before, spec) !== serializeGuardEntries(after, spec)
      : before !== after;
    return isChanged && isGuardLaunchCommand(before) ? "drop or change the guard's entry" : undefined;
  },
});
