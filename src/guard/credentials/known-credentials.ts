// Collects the credentials that a call could print, from the project's secret files and from the environment.

import { containsPath, getBaseName, getParentPath, getRelativePath, joinPath, resolvePath } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Credential } from './extraction.ts';
import { extractFileCredentials, extractVariableCredentials } from './extraction.ts';
import { SAMPLE_FILE_PATTERN } from './false-positives.ts';
import { findSecretFiles, isSecretFile } from './secret-files.ts';

export interface KnownCredential extends Credential {
  /** The secret file that contains the credential, for messages. Undefined for an environment variable. */
  file?: string;
}

/** Secret files are small; a larger file with such a name is treated as data. */
const MAX_SECRET_FILE_BYTES = 64 * 1024;

/** Returns the absolute paths of the secret files that `subject` mentions, inside or outside the project. */
function findMentionedSecretFiles(subject: string, workspace: Workspace): string[] {
  const paths = subject.split(/[\s'"<>|;&()=]+/, 500).filter((word) => word.length < 300 && isSecretFile(word));
  return paths.map((path) =>
    resolvePath(
      workspace.cwd,
      path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => workspace.home),
    ),
  );
}

function readFileCredentials({ disk, project }: Workspace, path: string): KnownCredential[] {
  const isInProject = containsPath(project, path);
  const file = isInProject ? getRelativePath(project, path) : path;
  if (isInProject && SAMPLE_FILE_PATTERN.test(file)) return [];
  const credentials = extractFileCredentials(
    disk.readFile(path, { maxBytes: MAX_SECRET_FILE_BYTES }) ?? '',
    getBaseName(path),
  );
  // A value that also appears in .env.example is a public default.
  const template = credentials.length > 0 ? (disk.readFile(joinPath(getParentPath(path), '.env.example')) ?? '') : '';
  return credentials.filter(({ value }) => !template.includes(value)).map((credential) => ({ ...credential, file }));
}

/** Returns the credentials in the environment and in secret files. `subject` is the call's command or path. */
export function collectKnownCredentials(workspace: Workspace, subject: string): KnownCredential[] {
  const { disk, cwd, project, env } = workspace;
  // The search from the project root may reach its limit before it visits `cwd`.
  const cwdEntries = disk.listDirectory(cwd).map((name) => joinPath(cwd, name));
  const paths = [
    ...findMentionedSecretFiles(subject, workspace),
    ...cwdEntries.filter(isSecretFile),
    ...findSecretFiles(disk, project),
  ];
  return [
    ...Object.entries(env).flatMap(([name, value = '']) => extractVariableCredentials(name, value)),
    ...[...new Set(paths)].flatMap((path) => readFileCredentials(workspace, path)),
  ];
}
