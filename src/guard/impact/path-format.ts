// Formats paths for messages, for suggested commands and for the config.

import { containsPath, getRelativePath, toNativePath } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';

/**
 * Formats `path` in config syntax, relative to the project root (`/`), the home directory (`~/`) or the filesystem root
 * (`//`).
 */
export function formatConfigPath(workspace: Workspace, path: string): string {
  const workTree = workspace.findWorkTreeRoot(path);
  if (workTree) return `/${getRelativePath(workTree, path)}`;
  if (containsPath(workspace.home, path)) return `~/${getRelativePath(workspace.home, path)}`;
  return `/${path}`;
}

/** Formats `path` for a message, relative to the project or the home directory where possible. */
export function formatDisplayPath(workspace: Workspace, path: string): string {
  if (containsPath(workspace.project, path)) return getRelativePath(workspace.project, path) || '.';
  if (containsPath(workspace.home, path)) return `~/${getRelativePath(workspace.home, path)}`;
  return path;
}

/** True on Windows, and wherever PowerShell has set `PSModulePath` for its child processes. */
export const canUsePowerShell = ({ env }: Workspace): boolean => process.platform === 'win32' || 'PSModulePath' in env;

/** PowerShell treats typographic quotes like ASCII quotes. */
const SINGLE_QUOTE_PATTERN = /['‘’‚‛]/g;
const DOUBLE_QUOTE_METACHARACTER_PATTERN = /["“”„$`\\!]/;
/** Unquoted, `a,b` is an array in PowerShell and `@a` is a splatted variable. */
const UNQUOTED_METACHARACTER_PATTERN = /,|^@/;

/**
 * Quotes `text` as one argument of a suggested command. If the shell may be PowerShell, prefers a form that sh parses
 * identically.
 */
export function quoteForUserShell(workspace: Workspace, text: string): string {
  if (!canUsePowerShell(workspace)) return quoteShellWord(text);
  const escapedText = text.replace(SINGLE_QUOTE_PATTERN, '$&$&');
  if (escapedText === text) return UNQUOTED_METACHARACTER_PATTERN.test(text) ? `'${text}'` : quoteShellWord(text);
  return DOUBLE_QUOTE_METACHARACTER_PATTERN.test(text) ? `'${escapedText}'` : `"${text}"`;
}

/** Formats `path` as a quoted command argument, relative to the working directory where possible. */
export function formatPathArgument(workspace: Workspace, path: string): string {
  if (!containsPath(workspace.cwd, path)) return quoteForUserShell(workspace, toNativePath(path));
  const relativePath = getRelativePath(workspace.cwd, path);
  // Without `./`, these paths would be an empty argument or an option.
  const shouldPrefixDot = relativePath === '' || relativePath.startsWith('-');
  return quoteForUserShell(workspace, shouldPrefixDot ? `./${relativePath}` : relativePath);
}
