// Handlers for rsync and scp.

import { deletePaths, deleteSelectedPaths, transferPath } from '../../model/file-operations.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { containsPath, getBaseName, getRelativePath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { formatList, quoteShellWord } from '../../util/text.ts';
import { matchesIgnorePattern } from '../../util/wildcard.ts';
import { listExtraneousPaths } from '../shared/mirror.ts';
import { createRsyncFilter } from '../shared/rsync-filters.ts';
import { findUploadedDatabases } from '../shared/upload.ts';

const RSYNC_VALUE_OPTIONS =
  '-e --rsh --exclude --include --exclude-from --include-from -f --filter --files-from --chmod --chown --rsync-path --port --backup-dir';

const parseRemoteOperand = (operand: string): string[] | undefined => /^([^/:]{2,}):(.*)/s.exec(operand)?.slice(1);

const UPLOAD_RULE_ID = 'rsync/overwrite-database';

/**
 * Matches a source such as `dir/` or `.`, which transfers the directory's contents rather than the directory itself.
 */
const CONTENTS_ONLY_PATTERN = /\/\.?$|^\.$/;

/**
 * Emits the overwriting of `databasePaths` on `host`. `rsyncArgs` are the arguments of an equivalent rsync command, for
 * the advice.
 */
function emitDatabaseOverwrite(
  invocation: Invocation,
  host: string,
  databasePaths: string[],
  rsyncArgs: readonly string[],
): void {
  if (databasePaths.length === 0) return;
  const displayPaths = databasePaths.map((path) =>
    containsPath(invocation.cwd, path) ? getRelativePath(invocation.cwd, path) : path,
  );
  // The trailing `*` also excludes the journal and the write-ahead log.
  const excludeOptions = new Set(databasePaths.map((path) => `--exclude=${getBaseName(path)}*`));
  const command = ['rsync', ...excludeOptions, ...rsyncArgs].map(quoteShellWord).join(' ');
  invocation.emitEffect({
    kind: 'destroy',
    rule: UPLOAD_RULE_ID,
    loses: `the data that ${host} has in ${formatList(displayPaths, 3)}, by putting the local file over it`,
    instead: `\`${command}\` leaves the database out.`,
  });
}

function checkRsyncUpload(invocation: Invocation, args: ParsedArgs, host: string, remotePath: string): void {
  const preservesExisting = args.hasOption('--ignore-existing -b --backup --backup-dir');
  if (preservesExisting || args.hasOption('--files-from')) return;
  const isRecursive = args.hasOption('-a --archive -r --recursive');
  const findSourceDatabases = (source: string): string[] => {
    const sourcePath = invocation.resolvePath(source, true);
    if (!isRecursive && invocation.workspace.disk.isDirectory(sourcePath)) return [];
    const isTransferred = createRsyncFilter(invocation, args, sourcePath);
    const rootName = CONTENTS_ONLY_PATTERN.test(source) ? '' : getBaseName(source);
    if (rootName && !isTransferred(rootName, invocation.workspace.disk.isDirectory(sourcePath))) return [];
    return findUploadedDatabases(invocation, sourcePath, remotePath, (path, isDirectory) =>
      isTransferred([rootName, path].filter(Boolean).join('/'), isDirectory),
    );
  };
  // With --delete-excluded, excluding the database would delete it on the server.
  const rsyncArgs = invocation.args.filter((arg) => arg !== '--delete-excluded');
  emitDatabaseOverwrite(invocation, host, args.operands.flatMap(findSourceDatabases), rsyncArgs);
}

const handleScp: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-P -i -o -F -J -c -l -S' });
  const sources = args.operands.slice(0, -1);
  const [host, remotePath = ''] = parseRemoteOperand(args.operands.at(-1) ?? '') ?? [];
  if (!host) return;
  const isTransferred = (path: string) => path === '' || args.hasOption('-r');
  const databasePaths = sources.flatMap((source) =>
    findUploadedDatabases(invocation, invocation.resolvePath(source, true), remotePath, isTransferred),
  );
  const sshOptions = args
    .getOptions('-P -i -o -F -J')
    .map(([name, value = '']) => `${name === '-P' ? '-p' : name} ${quoteShellWord(value)}`);
  const remoteShellArgs = sshOptions.length > 0 ? ['-e', `ssh ${sshOptions.join(' ')}`] : [];
  emitDatabaseOverwrite(invocation, host, databasePaths, ['-r', ...remoteShellArgs, ...args.operands]);
};

const DEPLOYMENT_PATH_PATTERN = /^\/(srv|opt|var)\/./;

/** Emits the deletion of the files in `destinationPath` that are not in `sourcePath`, which is undefined if remote. */
function emitMirrorDeletion(
  targetInvocation: Invocation,
  sourcePath: string | undefined,
  destinationPath: string,
  isExcluded: (path: string) => boolean,
): void {
  if (targetInvocation.host) {
    // Mirroring to a remote directory is a normal deployment, so only top-level directories count as deleted.
    const isDeployment = destinationPath.split('/').length > 3 || DEPLOYMENT_PATH_PATTERN.test(destinationPath);
    deletePaths(targetInvocation, isDeployment ? [] : [destinationPath], true);
  } else if (destinationPath === '/' || !isKnown(destinationPath)) {
    deleteSelectedPaths(targetInvocation, [destinationPath]);
  } else {
    const extraneousPaths = listExtraneousPaths(targetInvocation, sourcePath, destinationPath, isExcluded);
    deleteSelectedPaths(targetInvocation, extraneousPaths);
  }
}

const handleRsync: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: RSYNC_VALUE_OPTIONS });
  const target = args.operands.pop();
  if (!target || args.hasOption('-n --dry-run --list-only')) return;
  const deletesExtraneous =
    args.options.some(([name]) => name.startsWith('--del') && name !== '--delay-updates') &&
    !args.hasOption('-b --backup');
  const patternsFromFiles = args
    .getValues('--exclude-from')
    .flatMap((file) => invocation.readFile(file)?.split(/\r?\n/) ?? []);
  const excludePatterns = [...args.getValues('--exclude'), ...patternsFromFiles].filter(Boolean);
  const isExcluded = (path: string) =>
    !args.hasOption('--delete-excluded') && excludePatterns.some((pattern) => matchesIgnorePattern(pattern, path));
  const [host, remotePath] = parseRemoteOperand(target) ?? [];
  const targetInvocation = host ? invocation.withHost(host) : invocation;
  if (host) checkRsyncUpload(invocation, args, host, remotePath ?? '');
  for (const source of args.operands) {
    const sourcePath = parseRemoteOperand(source) ? undefined : invocation.resolvePath(source);
    const isFile = sourcePath !== undefined && invocation.workspace.disk.getKind(sourcePath) === 'file';
    const targetPath = remotePath ?? target;
    const isCopiedIntoTarget = isFile
      ? invocation.workspace.disk.isDirectory(invocation.resolvePath(targetPath))
      : !CONTENTS_ONLY_PATTERN.test(source);
    const destinationPath = targetInvocation.resolvePath(
      isCopiedIntoTarget ? `${targetPath}/${getBaseName(source)}` : targetPath || '.',
      true,
    );
    if (deletesExtraneous && !isFile) emitMirrorDeletion(targetInvocation, sourcePath, destinationPath, isExcluded);
    if (sourcePath && !targetInvocation.host && excludePatterns.length === 0) {
      transferPath(invocation, sourcePath, destinationPath, {
        move: args.hasOption('--remove-source-files'),
        clobber: !args.hasOption('--ignore-existing -b --backup'),
      });
    }
  }
};

export default definePack({
  id: 'rsync',
  rules: [
    {
      id: UPLOAD_RULE_ID,
      loses: "a server's database, to the upload of a directory that holds the local one",
      stops: ['rsync -az ./ web.example.com:/srv/ledger/', 'scp -r . web.example.com:/srv/ledger'],
      passes: ['rsync -az --exclude "*.db" ./ web.example.com:/srv/ledger/'],
    },
  ],
  programs: { rsync: handleRsync, scp: handleScp },
});
