// Masks the credentials in a call's output, or reports them if the output cannot be replaced.

import { getRuleLevel } from '../config/config.ts';
import { canContainCredential } from '../credentials/extraction.ts';
import type { KnownCredential } from '../credentials/known-credentials.ts';
import { collectKnownCredentials } from '../credentials/known-credentials.ts';
import { applyMasks, findCredentials, formatMaskLabel, MASK_PREFIX } from '../credentials/masker.ts';
import type { Call, HookMessages, ToolOutput } from '../model/call.ts';
import { catchAndLogExceptions } from '../util/debug.ts';
import { escapeControlCharacters, formatList, isRecord } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Parts } from './parts.ts';

/** True if `record[key]` is base64-encoded media, which masking would corrupt. */
function isEncodedMedia(record: Record<string, unknown>, key: string): boolean {
  const hasMediaType = 'mimeType' in record || 'media_type' in record;
  return key === 'base64' || (hasMediaType && (key === 'data' || key === 'blob'));
}

/**
 * Applies `transform` to each string in `value`. The structure is preserved, because clients ignore a replacement with
 * a different shape.
 */
function mapStrings(value: unknown, transform: (text: string) => string): unknown {
  if (typeof value === 'string') return transform(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, transform));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, isEncodedMedia(value, key) ? item : mapStrings(item, transform)]),
  );
}

const describeCredential = (credential: KnownCredential): string =>
  formatMaskLabel(credential) + (credential.file ? ` (${escapeControlCharacters(credential.file)})` : '');

const MASK_USAGE_INSTRUCTIONS = [
  `Each ${MASK_PREFIX}…] stands for a real value that is still in its place, and that programs get as usual.`,
  'Use it unseen: as "$NAME" if the environment has it, by letting the program load its file, or as in `TOKEN=$(COMMAND) PROGRAM`.',
  'Never type a mask into a file or a command. To change such a file, edit only lines that have no mask.',
  'Do not print the value in another form.',
].join(' ');

function createLeakMessages(credentialNames: string[]): HookMessages {
  if (credentialNames.length === 0) return {};
  const userMessage = `haltline could not hide a credential in this output, so the model gets it. Rotate: ${formatList(credentialNames)}.`;
  // Some clients do not display user messages, so the agent is asked to relay it.
  return { userMessage, agentMessage: `${userMessage} Tell the user so, and do not repeat the value.` };
}

export function maskOutput(workspace: Workspace, call: Call, output: ToolOutput, parts: Parts): HookMessages {
  if (getRuleLevel(workspace.config, 'secrets/mask') === 'off') return {};
  let projectCredentials: KnownCredential[] | undefined;
  // Values in the call's own input are already in the transcript, so they are not masked.
  const callInput = JSON.stringify(call.actions);
  const maskedCredentials: KnownCredential[] = [];
  const replacement = mapStrings(output.content, (text) => {
    // Loaded lazily, because the search for secret files dominates the cost of the post-call hook.
    if (!projectCredentials && canContainCredential(text))
      projectCredentials = collectKnownCredentials(workspace, call.subject);
    const matches = findCredentials(text, projectCredentials ?? []).filter(({ value }) => !callInput.includes(value));
    for (const match of matches) maskedCredentials.push(match);
    return applyMasks(text, matches);
  });
  if (maskedCredentials.length === 0) return {};

  const shouldReport = (topic: string) =>
    catchAndLogExceptions(() => parts.store().markFirstReport(workspace, call.session, topic)) ?? true;
  const credentialNames = [...new Set(maskedCredentials.map(describeCredential))];
  if (!output.canBeReplaced)
    return createLeakMessages(
      credentialNames.filter((name) => shouldReport(`leak ${name} ${call.id ?? call.subject}`)),
    );
  const agentMessage = shouldReport('mask')
    ? `haltline hid ${formatList(credentialNames)} in this output. ${MASK_USAGE_INSTRUCTIONS}`
    : undefined;
  return { replacement, agentMessage };
}
