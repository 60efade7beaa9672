// Recognizes secret files by their paths.
import { joinPath } from '../util/paths.ts';
import { splitWords } from '../util/text.ts';
import type { Disk } from '../workspace/filesystem/disk.ts';

const SECRET_FILE_NAMES = splitWords(
  '.dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .vault-token keys.txt auth.json kubeconfig',
);
const SECRET_FILE_SUFFIXES = splitWords('.env .pem .p8 .ppk .tfvars .key _key -key');

/** A secret file's name may end in one of these stems, optionally followed by one of `CONFIG_EXTENSIONS`. */
const SECRET_FILE_STEMS = splitWords('credentials secret secrets');
const CONFIG_EXTENSIONS = splitWords('.json .yaml .yml .toml .ini .txt');

const SSH_KEY_PATTERN = /^id_\w+$/;
const JSON_KEY_FILE_PATTERN = /(service.?account|adminsdk|client_secret|key\b)[^/]*\.json$/;
const SAMPLE_SUFFIX_PATTERN = /[.-](example|sample|template)\b[^/]*$/;

function isToolSecretFile(directoryName: string, name: string): boolean {
  if (directoryName === '.ssh') return name !== '';
  if (directoryName === 'gh') return name === 'hosts.yml';
  return (directoryName === '.kube' || directoryName === '.docker') && name.startsWith('config');
}

/** `path` must be lowercase. */
function hasSecretFileName(path: string): boolean {
  const [name = '', directoryName = ''] = path.split('/').reverse();
  if (
    SECRET_FILE_NAMES.includes(name) ||
    name.startsWith('.env') ||
    SSH_KEY_PATTERN.test(name) ||
    isToolSecretFile(directoryName, name)
  )
    return true;
  const extension = CONFIG_EXTENSIONS.find((suffix) => name.endsWith(suffix)) ?? '';
  if (
    SECRET_FILE_SUFFIXES.some((suffix) => name.endsWith(suffix)) ||
    SECRET_FILE_STEMS.some((stem) => name.endsWith(stem + extension))
  )
    return true;
  return extension === '.json' && JSON_KEY_FILE_PATTERN.test(path);
}

export const isSecretFile = (path: string): boolean =>
  hasSecretFileName(path.toLowerCase()) && !SAMPLE_SUFFIX_PATTERN.test(path);

/** The breadth-first search visits at most this many directories. */
const MAX_DIRECTORIES = 100;
const SKIPPED_DIRECTORY_PATTERN = /^(\.git|node_modules|\.?venv|vendor)$/;

export function findSecretFiles(disk: Disk, root: string): string[] {
  const queue = [root];
  const secretFiles: string[] = [];
  for (const directory of queue) {
    for (const name of disk.listDirectory(directory)) {
      const path = joinPath(directory, name);
      if (disk.getKind(path) === 'dir') {
        if (queue.length < MAX_DIRECTORIES && !SKIPPED_DIRECTORY_PATTERN.test(name)) queue.push(path);
      } else if (isSecretFile(path)) {
        secretFiles.push(path);
      }
    }
  }
  return secretFiles;
}
