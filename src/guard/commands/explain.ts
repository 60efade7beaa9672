import { getLocalConfigPath } from '../config/config.ts';
import { isPinnedCopy } from '../config/installation.ts';
import type { Explanation } from '../engine/explain.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import type { Action } from '../model/call.ts';
import type { Finding } from '../model/verdict.ts';
import { getMostSevere } from '../model/verdict.ts';
import { joinPath } from '../util/paths.ts';
import { isRecord } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { CommandError, printLines, printSection } from './terminal.ts';

export type ExplainAction = (action: Action) => Explanation;

export interface ExplainOptions {
  powershell?: boolean;
  json?: boolean;
}

/** The config entries to add and to remove so that a call passes. */
type ConfigSuggestion = Record<'configChange' | 'configRemoval', unknown>;

const VERDICT_DESCRIPTIONS = {
  pass: 'passes',
  off: 'passes',
  warn: 'passes, with a warning in the log',
  save: 'passes after a save',
  ask: 'asks the user, or stops if the client cannot ask',
  block: 'stops',
};

const CHECKPOINT_DESCRIPTIONS = {
  nothing: 'No checkpoint is taken.',
  files: 'A checkpoint stores the file first.',
  project: "A checkpoint stores the project's unsaved work first.",
};

/** Deep-merges two config fragments. Arrays are concatenated without duplicates. */
function mergeConfigFragments(base: unknown, addition: unknown): unknown {
  if (Array.isArray(base)) return [...new Set(base.concat(addition))];
  if (!isRecord(base) || !isRecord(addition)) return addition;
  const mergedEntries = Object.entries(addition).map(([key, value]) => [key, mergeConfigFragments(base[key], value)]);
  return { ...base, ...Object.fromEntries(mergedEntries) };
}

/**
 * Returns the narrowest config change that removes all `blockingFindings`. `guard/` findings cannot be configured away.
 */
function suggestConfigChange(blockingFindings: readonly Finding[]): ConfigSuggestion {
  const suggestion: ConfigSuggestion = { configChange: null, configRemoval: null };
  if (blockingFindings.some(({ rule }) => rule.startsWith('guard/'))) return suggestion;
  for (const { rule, exemption } of blockingFindings) {
    const isSavable = blockingFindings.every(
      (finding) => finding.rule !== rule || (finding.stakes?.savable && finding.stakes.complete),
    );
    const { section, list, entries } = exemption ?? {
      section: 'rules',
      list: rule,
      entries: isSavable ? 'save' : 'warn',
    };
    const key = list === 'protected' ? 'configRemoval' : 'configChange';
    suggestion[key] = mergeConfigFragments(suggestion[key], { [section]: list ? { [list]: entries } : entries });
  }
  return suggestion;
}

const describeEffect = ({ kind, instead: _, ...details }: Record<string, unknown>): string =>
  [
    kind,
    ...Object.entries(details).flatMap(([name, value]) =>
      value === false ? [] : [value === true ? name : `${name}=${JSON.stringify(value)}`],
    ),
  ].join(' ');

/** `configFile` is the display path of the shared config file. */
export function printExplanation(explanation: Explanation, configFile: string, isJson: boolean | undefined): void {
  const { invocations, state, verdict, findings, checkpoint, savedIfOwn } = explanation;
  const suggestion = suggestConfigChange(findings.filter(({ level }) => level === 'ask' || level === 'block'));
  if (isJson)
    return printLines(
      JSON.stringify({ ...explanation, rule: getMostSevere(findings)?.rule ?? null, ...suggestion }, null, 2),
    );
  printSection(
    'Commands and their effects',
    invocations.flatMap(({ command, via, effects }) => {
      const indent = '  '.repeat(via.length);
      return [`${indent}${command}`, ...effects.map((effect) => `${indent}  ⇒ ${describeEffect(effect)}`)];
    }),
  );
  printSection('State consulted', state);
  printSection(`Verdict: ${VERDICT_DESCRIPTIONS[verdict]}`, [
    ...findings.flatMap(({ rule, reason, instead }) => [`${rule}: ${reason}`, `Instead: ${instead}`]),
    ...(findings.length > 0 ? [] : ['No rule objects.']),
    ...(verdict === 'block' ? [] : [CHECKPOINT_DESCRIPTIONS[checkpoint]]),
    ...(savedIfOwn
      ? ["If all of that is the agent's own work from the same session, it is saved and the call passes."]
      : []),
  ]);
  const formatJsonMembers = (change: unknown) =>
    change ? [JSON.stringify(change).slice(1, -1).replaceAll('":', '": ')] : [];
  printSection(
    `To let it pass, add to ${getLocalConfigPath(configFile)} or, for the whole team, to ${configFile}`,
    formatJsonMembers(suggestion.configChange),
  );
  const { exemption } = getMostSevere(findings) ?? {};
  if (suggestion.configChange && exemption?.list === 'resettable') {
    printSection(
      'That saves it before each reset. To give up its copies too',
      formatJsonMembers({ databases: { disposable: exemption.entries } }),
    );
  }
  printSection('To let it pass, take this out of the config', formatJsonMembers(suggestion.configRemoval));
}

export const createShellAction = (commandText: string, options: ExplainOptions): Action => ({
  kind: 'shell',
  text: commandText,
  dialect: options.powershell ? 'powershell' : 'bash',
});

export function runExplainCommand(
  workspace: Workspace,
  [commandText, ...extraOperands]: string[],
  options: ExplainOptions,
  launcher: string,
  explainAction: ExplainAction,
): void {
  if (commandText === undefined || extraOperands.length > 0)
    throw new CommandError('explain takes one command, in quotes.', 2);
  const isPinnedGuard = isPinnedCopy(workspace.installation);
  const configPath = isPinnedGuard ? '.claude/haltline.json' : formatDisplayPath(workspace, workspace.configFile);
  printExplanation(explainAction(createShellAction(commandText, options)), configPath, options.json);
  const isOnlyPinned = isPinnedGuard && !workspace.disk.getKind(joinPath(workspace.project, configPath));
  if (isOnlyPinned && !options.json)
    printLines(
      '',
      `This work tree has no guard, so the pinned copy evaluates calls. If your team has removed haltline: ${launcher} unpin`,
    );
}
