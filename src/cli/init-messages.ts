// The messages that `init` prints with its preview and on completion.
import { execaSync } from 'execa';
import type { Config, WorkingDatabase } from '../guard/index.ts';
import { applyStyle, escapeControlCharacters, formatList, getStateDirectory } from '../guard/index.ts';
import { CODEX_GUARD_DIR, getAgentsByIds } from '../install/agents.ts';
import type { InstallLocation } from '../install/location.ts';
import { formatCliCommand } from '../install/location.ts';
import { findExecutable } from '../verify/client.ts';
import { log } from './output.ts';

export const PIN_PREVIEW = `${applyStyle('bold', 'pin this clone')}, so that it stays guarded on every branch: a copy in .git/haltline/ and an entry in .claude/settings.local.json. Neither is committed.`;

export function announceCheckpoints({ checkpoints }: Config, databases: WorkingDatabase[]): void {
  const { enabled, days, megabytes } = checkpoints;
  if (!enabled) return;
  log.info(
    `Before each call that may write, the guard keeps copies of unsaved files, env files too, in ${escapeControlCharacters(getStateDirectory())}. Only you can read them. They are kept for ${days} days, up to ${megabytes} MB in all.`,
  );
  const serverDatabaseNames = databases.filter(({ address }) => address).map(({ name }) => name);
  if (serverDatabaseNames.length === 0) return;
  log.info(
    `It also keeps copies of the database ${escapeControlCharacters(formatList(serverDatabaseNames))} there, with all rows, if the server runs on this machine. To turn that off, set checkpoints.databases to false.`,
  );
}

export function announceNextSteps(location: InstallLocation, agentIds: string[], hasChanges: boolean): string {
  const agents = getAgentsByIds(agentIds);
  const manualSteps = agents.flatMap(({ name, manualStep }) => (manualStep ? [`${name}: ${manualStep}`] : []));
  if (agentIds.some(findExecutable))
    log.info(
      `${formatCliCommand(location, 'verify --live')} proves it in the clients that you have installed; no key or tokens are used.`,
    );
  if (manualSteps.length > 0) log.warn(`Left for you to do\n${manualSteps.join('\n')}`);
  if (location.scope === 'user') return 'The guard now covers every project of yours.';
  if (!hasChanges || !location.isInRepository) return 'The guard is in place.';
  const paths = [
    ...agents.map(({ file }) => file),
    ...(agentIds.includes('codex') ? [CODEX_GUARD_DIR] : []),
    '.claude/haltline.json',
    '.claude/hooks/haltline',
    ...(agentIds.includes('claude') ? ['.claude/skills/haltline'] : []),
  ];
  const listIgnoredArgs = ['ls-files', '--others', '--cached', '--ignored', '--exclude-standard', '--', ...paths];
  const ignoredFiles = execaSync('git', listIgnoredArgs, { cwd: location.root, reject: false });
  // Two separate commands, because Windows PowerShell has no `&&` operator.
  const commands = [
    `git add ${ignoredFiles.stdout ? '-f ' : ''}${paths.join(' ')}`,
    'git commit -m "Guard with haltline"',
  ];
  const rows = commands.map((command) => `   ${applyStyle('cyan', command)}`);
  return ['Commit it, so that teammates are guarded too:', ...rows].join('\n');
}
