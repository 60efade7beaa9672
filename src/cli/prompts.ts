// The prompts of `init`. Each defaults to the previous or recommended answer, so pressing Enter gives a valid
// installation.
import { confirm, multiselect, select, text } from '@clack/prompts';
import type { WorkingDatabase } from '../guard/index.ts';
import { escapeControlCharacters, formatCount, splitWords } from '../guard/index.ts';
import { AGENTS } from '../install/agents.ts';
import type { DenyGroup } from '../install/deny.ts';
import type { InstallChoices } from '../install/plan.ts';
import { formatHookLabel } from '../verify/other-hooks.ts';
import { awaitAnswer, log } from './output.ts';

export const promptForAgents = (initialAgents: string[], detectedAgents: string[]): Promise<string[]> =>
  awaitAnswer(
    multiselect({
      message: 'Agents to guard',
      options: AGENTS.map(({ id, name }) => ({
        value: id,
        label: `${name}${detectedAgents.includes(id) ? ' (detected)' : ''}`,
      })),
      initialValues: initialAgents,
    }),
  );

async function promptForDenyRules(groups: DenyGroup[], initialRules: string[]): Promise<string[]> {
  if (groups.length === 0) return [];
  const selectedIds = await awaitAnswer(
    multiselect({
      message: 'Deny rules, which hold even with hooks off',
      options: groups.map(({ id, label, rules }) => ({ value: id, label, hint: formatCount(rules.length, 'rule') })),
      initialValues: groups
        .filter(({ rules }) => rules.some((rule) => initialRules.includes(rule)))
        .map(({ id }) => id),
      required: false,
    }),
  );
  return groups.flatMap(({ id, rules }) => (selectedIds.includes(id) ? rules : []));
}

async function promptForHooksToHarden(commands: string[]): Promise<string[]> {
  if (commands.length === 0) return [];
  log.warn(
    'Other hooks here let a call through when they fail. "onFailure": "block" closes that.\nCareful: a hook that exits 1 only to warn would then block the call.',
  );
  const selectedCommands: string[] = [];
  for (const command of commands) {
    if (
      await awaitAnswer(
        confirm({ message: `Add it to ${escapeControlCharacters(formatHookLabel(command))}?`, initialValue: false }),
      )
    )
      selectedCommands.push(command);
  }
  return selectedCommands;
}

async function promptForResettableDatabases(databases: WorkingDatabase[]): Promise<string[]> {
  const options = [
    { value: false, label: 'Stop resets', hint: 'you can still confirm one' },
    { value: true, label: 'Save it, then allow a reset', hint: 'undo brings it back; without a copy, a reset stops' },
  ];
  const selectedEntries: string[] = [];
  for (const { name, resettableEntry } of databases) {
    const message = `When an agent resets the database ${escapeControlCharacters(name)}`;
    if (resettableEntry && (await awaitAnswer(select({ message, options, initialValue: false }))))
      selectedEntries.push(resettableEntry);
  }
  return selectedEntries;
}

export interface PromptOptions {
  databases: WorkingDatabase[];
  denyGroups: DenyGroup[];
  failOpenHooks: string[];
  hasPresetOption: boolean;
}

export async function promptForChoices(
  defaults: InstallChoices,
  promptOptions: PromptOptions,
): Promise<InstallChoices> {
  const presets = [
    { value: 'balanced' as const, hint: 'stops what would really be lost' },
    { value: 'strict' as const, hint: 'also every recursive delete, force push and unknown program' },
  ];
  const preset = promptOptions.hasPresetOption
    ? defaults.preset
    : await awaitAnswer(select({ message: 'Preset', options: presets, initialValue: defaults.preset }));
  const branchList = await awaitAnswer(
    text({ message: 'Protected branches', initialValue: defaults.protectedBranches.join(', ') }),
  );
  const protectedBranches = splitWords((branchList ?? '').replaceAll(',', ' '));
  return {
    ...defaults,
    preset,
    protectedBranches,
    resettable: await promptForResettableDatabases(promptOptions.databases),
    deny: await promptForDenyRules(promptOptions.denyGroups, defaults.deny),
    harden: await promptForHooksToHarden(promptOptions.failOpenHooks),
  };
}
