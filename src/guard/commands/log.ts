import { existsSync, readFileSync } from 'node:fs';
import { RULE_IDS } from '../config/rule-ids.generated.ts';
import { listLinkedWorktrees } from '../impact/path-classification.ts';
import { getProjectRoot } from '../store/location.ts';
import type { LogEntry } from '../store/log.ts';
import { getLogPaths } from '../store/log.ts';
import type { Env } from '../util/env.ts';
import { containsPath } from '../util/paths.ts';
import { escapeControlCharacters, formatCount, formatList, parseJsonObject, splitLines } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { parseSince } from './operands.ts';
import { printLines, printSection } from './terminal.ts';

export interface LogOptions {
  since?: string;
  json?: boolean;
  all?: boolean;
}

const MAX_RECENT_ENTRIES = 15;
const MAX_BAR_WIDTH = 24;

/** Reads both log files. Skips invalid lines, such as one truncated by a full disk. */
const readLog = (env: Env): LogEntry[] =>
  getLogPaths(env)
    .flatMap((file) => (existsSync(file) ? splitLines(readFileSync(file, 'utf8')) : []))
    .map((row) => parseJsonObject(row))
    .filter((entry) =>
      ['time', 'level', 'rule', 'command'].every((key) => typeof entry?.[key] === 'string'),
    ) as unknown as LogEntry[];

/** Returns each distinct key with its count, the most frequent first. */
function countOccurrences(keys: string[]): [key: string, count: number][] {
  return [...Map.groupBy(keys, (key) => key)]
    .map(([key, group]): [string, number] => [key, group.length])
    .sort(([, leftCount], [, rightCount]) => rightCount - leftCount);
}

/** Returns `2026-01-31 09:30` for an ISO 8601 timestamp. */
const formatTimestamp = (isoTimestamp: string): string => isoTimestamp.slice(0, 16).replace('T', ' ');

/** Returns a predicate for entries whose client was started inside this project or one of its worktrees. */
function createProjectFilter(workspace: Workspace): (entry: LogEntry) => boolean {
  const roots = [workspace.project, getProjectRoot(workspace), ...listLinkedWorktrees(workspace)];
  return ({ project }) =>
    typeof project === 'string' &&
    project !== '' &&
    roots.some((root) => containsPath(root, workspace.resolveRealPath(project)));
}

export function runLogCommand(workspace: Workspace, options: LogOptions, launcher: string): void {
  const since = options.since === undefined ? undefined : parseSince(options.since);
  const allEntries = readLog(workspace.env).filter(({ time }) => !since || new Date(time) >= since);
  // JSON and piped output include every project, for compatibility with existing scripts.
  const isInteractive = process.stdout.isTTY && !options.json;
  const isProjectOnly = isInteractive && !options.all;
  const entries = isProjectOnly ? allEntries.filter(createProjectFilter(workspace)) : allEntries;
  const ruleCounts = countOccurrences(entries.map(({ rule }) => rule));
  const repeatedCommands = countOccurrences(
    entries.filter(({ level }) => level !== 'warn').map(({ command }) => command),
  ).filter(([, occurrenceCount]) => occurrenceCount > 1);
  const untriggeredRules = RULE_IDS.filter((id) => !ruleCounts.some(([rule]) => rule === id));
  if (options.json) {
    const report = {
      since: since ?? null,
      entries,
      byRule: Object.fromEntries(ruleCounts),
      repeated: repeatedCommands.map(([command, occurrenceCount]) => ({ command, times: occurrenceCount })),
      neverFired: untriggeredRules,
    };
    return printLines(JSON.stringify(report, null, 2));
  }
  const periodSuffix = since ? ` since ${formatTimestamp(since.toISOString())} UTC` : '';
  const scopeSuffix = isProjectOnly ? ' in this project' : '';
  const otherProjectCount = allEntries.length - entries.length;
  const otherProjectsHint = `\`${launcher} log --all\` adds ${otherProjectCount} from other projects.`;
  if (entries.length === 0) {
    const hint =
      otherProjectCount > 0
        ? `\n${otherProjectsHint}`
        : ` The log is ${escapeControlCharacters(getLogPaths(workspace.env)[1])}.`;
    return printLines(`Nothing has been stopped${scopeSuffix}${periodSuffix}.${hint}`);
  }

  const ruleColumnWidth = Math.max(...ruleCounts.map(([rule]) => rule.length));
  const maxCount = ruleCounts[0]?.[1] ?? 1;
  const printLogSection = (title: string, rows: string[]) =>
    printSection(title, rows, isInteractive ? (process.stdout.columns || 162) - 2 : 160);
  const warningCount = entries.filter(({ level }) => level === 'warn').length;
  printLogSection(
    `${formatCount(entries.length - warningCount, 'stop')} and ${formatCount(warningCount, 'warning')}${scopeSuffix}${periodSuffix}; the latest (UTC)`,
    entries
      .slice(-MAX_RECENT_ENTRIES)
      .map(
        ({ time, level, rule, command }) =>
          `${formatTimestamp(time)}  ${level.padEnd(5)}  ${rule.padEnd(ruleColumnWidth)}  ${command}`,
      ),
  );
  printLogSection(
    'By rule',
    ruleCounts.map(
      ([rule, occurrenceCount]) =>
        `${rule.padEnd(ruleColumnWidth)}  ${'█'.repeat(Math.ceil((occurrenceCount / maxCount) * MAX_BAR_WIDTH))} ${occurrenceCount}`,
    ),
  );
  if (isInteractive && !isProjectOnly)
    printLogSection(
      'By project',
      countOccurrences(entries.map(({ project }) => project || 'unknown')).map(
        ([project, occurrenceCount]) => `${occurrenceCount}×  ${project}`,
      ),
    );
  printLogSection(
    `Stopped more than once (\`${launcher} explain\` shows how to allow one)`,
    repeatedCommands.slice(0, 10).map(([command, occurrenceCount]) => `${occurrenceCount}×  ${command}`),
  );
  printLogSection(
    `${formatCount(untriggeredRules.length, 'rule')} never fired${isProjectOnly ? ' here' : ' (--json lists them all)'}`,
    [formatList(untriggeredRules, isInteractive ? 3 : 6)],
  );
  if (otherProjectCount > 0) printLines(otherProjectsHint);
}
