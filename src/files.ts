import { readFileSync } from 'node:fs';
import { execaSync } from 'execa';
import { CliError } from './cli-error.ts';

/** Returns the file's exact text, including any byte order mark, or undefined if `path` does not exist. */
export function readUtf8File(path: string): string | undefined {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    throw new CliError(
      code === 'ERR_ENCODING_INVALID_ENCODED_DATA'
        ? `${path} is not UTF-8 text. Save it as UTF-8.`
        : `Cannot read ${path} (${code}).`,
    );
  }
}

export const stripBom = (text: string): string => text.replace(/^\uFEFF/, '');

/** Runs a read-only git command in `cwd`. Returns its stdout, or undefined if it fails. */
export function queryGit(cwd: string, ...args: string[]): string | undefined {
  const { failed, stdout } = execaSync('git', ['--no-optional-locks', '-c', 'core.fsmonitor=false', ...args], {
    cwd,
    reject: false,
    timeout: 20_000,
  });
  return failed ? undefined : stdout;
}
