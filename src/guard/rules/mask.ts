// Stops an agent that has read masked output from writing the mask back to a file.

import { SAMPLE_FILE_PATTERN } from '../credentials/false-positives.ts';
import { collectKnownCredentials } from '../credentials/known-credentials.ts';
import { findCredentials, formatMaskLabel, MASK_PREFIX } from '../credentials/masker.ts';
import { isSecretFile } from '../credentials/secret-files.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import type { EffectCheckers } from '../model/analysis.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Rule } from '../model/pack.ts';
import type { Violation } from '../model/verdict.ts';
import { containsPath, getRelativePath } from '../util/paths.ts';
import { isKnown } from '../util/placeholders.ts';

const RULE_ID = 'secrets/mask';

const CONFIG_FILE_PATTERN = /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties)$/;
/** Matches a mask at the start of a value or of a URL's password. */
const MASK_AS_VALUE_PATTERN = /[=:][ \t]*["']?\[haltline hid /g;

const countOccurrences = (text: string, pattern: string | RegExp): number => text.split(pattern).length - 1;

function* checkMaskWrite(
  { path, text, append }: EffectOf<'write'>,
  { workspace, host }: Invocation,
): Generator<Violation> {
  if (host || !text.includes(MASK_PREFIX)) return;
  const oldText = workspace.disk.readFile(path) ?? '';
  const newText = append ? oldText + text : text;
  const displayPath = formatDisplayPath(workspace, path);

  // The result of an edit whose old text contains a mask is unknown, but a client with fuzzy matching may still apply
  // it.
  const isLost = (value: string) =>
    !isKnown(newText) || countOccurrences(newText, value) < countOccurrences(oldText, value);
  const hasNewMask = countOccurrences(newText, MASK_PREFIX) > countOccurrences(oldText, MASK_PREFIX);
  const credentials = hasNewMask ? findCredentials(oldText, collectKnownCredentials(workspace, path)) : [];
  const lostCredential = credentials.find(({ value }) => isLost(value));
  if (lostCredential) {
    yield {
      rule: RULE_ID,
      consequence: `would put a mask in the place of ${formatMaskLabel(lostCredential)} in ${displayPath}`,
      instead: 'the real value is still in the file. Edit only the lines that you need, and none that has a mask.',
    };
    return;
  }

  const isSample =
    containsPath(workspace.project, path) && SAMPLE_FILE_PATTERN.test(getRelativePath(workspace.project, path));
  const isConfigFile = !isSample && (isSecretFile(path) || CONFIG_FILE_PATTERN.test(path));
  if (
    isConfigFile &&
    countOccurrences(newText, MASK_AS_VALUE_PATTERN) > countOccurrences(oldText, MASK_AS_VALUE_PATTERN)
  ) {
    yield {
      rule: RULE_ID,
      consequence: `would write a mask into ${displayPath}, where a program would take it for the credential`,
      instead:
        "copy the real value without showing it, as in `grep '^NAME=' FROM >> TO`, or leave it empty and ask the user to fill it in.",
    };
  }
}

export const MASK_CHECKERS: EffectCheckers = { write: checkMaskWrite };

export const MASK_RULES: Rule[] = [
  {
    id: RULE_ID,
    loses: 'a credential in a file, to the mask that the agent saw in its place',
    stops: [{ kind: 'write', path: 'deploy.yml', text: 'token: [haltline hid GITHUB_TOKEN]\n' }],
    passes: [{ kind: 'write', path: 'notes.md', text: 'The log shows token: [haltline hid GITHUB_TOKEN]\n' }],
  },
];
