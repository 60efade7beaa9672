import type { Command } from 'commander';

export const addDirectoryOption = (command: Command): Command =>
  command.option('--dir <path>', 'work in this directory instead of the current one');
export const USER_OPTION = ['--user', 'the guard in your Claude config directory, which covers every project'] as const;

export const JSON_OPTION = ['--json', 'print JSON'] as const;
