// Handlers for the common programs that create, copy, move and delete files.

import {
  deleteFiles,
  deletePaths,
  emitPathState,
  resolveDestination,
  transferPath,
  writeFile,
} from '../../model/file-operations.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs, parseAssignments } from '../../util/args.ts';
import { resolvePath } from '../../util/paths.ts';
import { toUnknownText, UNKNOWN } from '../../util/placeholders.ts';
import { emitDeviceFormat } from '../shared/format-device.ts';

/** The result of a command that succeeds with no output. */
const SILENT_SUCCESS = { succeeded: true, stdout: '' };

const OCTAL_MODE_PATTERN = /^[0-7]+$/;
/** Matches 777 but not 1777, where the sticky bit stops users from deleting each other's files. */
const WORLD_WRITABLE_OCTAL_PATTERN = /^0*[0246]?777$/;
/** Captures the user classes and the permissions of a symbolic mode such as `go+rw`. */
const SYMBOLIC_GRANT_PATTERN = /([ugoa]*)[+=]([rwxX]+)/g;
/** Matches a mode that looks like an option, as in `chmod -w`. */
const OPTION_LIKE_MODE_PATTERN = /^-[rwx]+$/;
const ADD_EXECUTE_PATTERN = /^[ugoa]*\+x$/;
/** Matches the characters of a glob that must be escaped for the shell. `*` and `?` remain wildcards. */
const SHELL_METACHARACTER_PATTERN = /[^\w*?./-]/g;
/** Matches the trailing `X` characters of a mktemp template. */
const TEMPLATE_SUFFIX_PATTERN = /X*$/;

/** Returns the absolute paths of `operands`, following a final symlink. */
function resolveOperands(invocation: Invocation, operands: string[]): string[] {
  return operands.map((operand) => invocation.resolvePath(operand, true));
}

const handleRm: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { longOptions: '--recursive --help --version' });
  if (args.hasOption('--help --version')) return;
  deleteFiles(invocation, args.operands, args.hasOption('-r -R --recursive'));
};

const handleUnlink: ProgramHandler = (invocation) => {
  deleteFiles(invocation, new ParsedArgs(invocation.args).operands, invocation.args.includes('-r'));
};

/** rimraf and similar tools expand globs themselves, so the command is rewritten as an `rm` that the shell expands. */
const handleRimraf: ProgramHandler = (invocation) => {
  const { operands } = new ParsedArgs(invocation.args);
  const patterns = operands.map((operand) => operand.replace(SHELL_METACHARACTER_PATTERN, '\\$&'));
  const script = `shopt -s globstar; rm -rf -- ${patterns.join(' ')}`;
  return invocation.runScript(script, { ignoresSyntaxErrors: true });
};

/** rmdir removes only empty directories, so it cannot lose data. */
const handleRmdir: ProgramHandler = (invocation) => {
  const { disk } = invocation.workspace;
  if (invocation.host) return;
  const paths = new ParsedArgs(invocation.args).operands.map((operand) => invocation.resolvePath(operand));
  for (const path of paths) {
    const isEmptyDirectory = disk.getKind(path) === 'dir' && disk.isEmpty(path);
    if (isEmptyDirectory) emitPathState(invocation, path, 'nothing');
  }
};

const handleShred: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-n --iterations -s --size' });
  // An operand may be a block device or a file.
  emitDeviceFormat(invocation);
  deletePaths(invocation, resolveOperands(invocation, args.operands), false);
};

const handleTruncate: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-s --size -r --reference' });
  const size = args.getValue('-s --size') ?? '';
  const isExtendOnly = size.startsWith('+') || size.startsWith('>');
  if (isExtendOnly) return;
  for (const operand of args.operands) writeFile(invocation, operand, '');
};

const handleCopyOrMove: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, {
    valueOptions: '-t --target-directory -S --suffix -m --mode -o -g',
  });
  const targetDirectory = args.getValue('-t --target-directory');
  const target = targetDirectory ? `${targetDirectory}/` : args.operands.at(-1);
  const sources = targetDirectory ? args.operands : args.operands.slice(0, -1);
  const createsOnlyDirectories = invocation.program === 'install' && args.hasOption('-d');
  if (!target || createsOnlyDirectories) return;

  const isMove = invocation.program === 'mv';
  // cp follows a symlink, and mv moves the link itself.
  const followsSymlinks = !isMove;
  const includesDirectories = isMove || args.hasOption('-r -R -a --recursive --archive');
  const canOverwrite = !args.hasOption('-n --no-clobber -b --backup -i --interactive');
  for (const source of sources) {
    const sourcePath = invocation.resolvePath(source, followsSymlinks);
    if (invocation.workspace.disk.getKind(sourcePath) === 'dir' && !includesDirectories) continue;
    const destinationPath = args.hasOption('-T --no-target-directory')
      ? invocation.resolvePath(target, followsSymlinks)
      : resolveDestination(invocation, source, target, followsSymlinks);
    transferPath(invocation, sourcePath, destinationPath, { move: isMove, clobber: canOverwrite });
  }
};

const handleLn: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args);
  const [source, target = '.'] = args.operands;
  if (!source) return;
  const isExactTarget = args.hasOption('-n -T');
  const path = isExactTarget ? invocation.resolvePath(target) : resolveDestination(invocation, source, target, false);
  if (invocation.workspace.disk.getKind(path) === 'file') {
    if (!args.hasOption('-f --force')) return;
    invocation.emitEffect({ kind: 'write', path, text: UNKNOWN });
  }
  if (args.hasOption('-s --symbolic')) emitPathState(invocation, path, 'link', source);
};

const handleTee: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args);
  const text = invocation.stdin ?? UNKNOWN;
  const shouldAppend = args.hasOption('-a --append');
  for (const file of args.operands) writeFile(invocation, file, text, { append: shouldAppend });
  return { stdout: text };
};

const handleDd: ProgramHandler = (invocation) => {
  const { if: source, of: target, oflag = '' } = parseAssignments(invocation.args);
  if (!target) return;
  const text = source === '/dev/null' ? '' : toUnknownText(invocation.stdin);
  writeFile(invocation, target, text, { append: oflag.includes('append') });
};

/** True if `mode` gives read, write and execute permission to all users. */
function grantsAllPermissions(mode: string): boolean {
  if (OCTAL_MODE_PATTERN.test(mode)) return WORLD_WRITABLE_OCTAL_PATTERN.test(mode);
  let otherPermissions = '';
  for (const [, userClasses = '', permissions = ''] of mode.matchAll(SYMBOLIC_GRANT_PATTERN)) {
    // If the mode has no user class, the umask denies write permission to others.
    if (userClasses.includes('a') || userClasses.includes('o')) otherPermissions += permissions.toLowerCase();
  }
  return ['r', 'w', 'x'].every((permission) => otherPermissions.includes(permission));
}

const handleMkdir: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-m --mode' });
  const paths = resolveOperands(invocation, args.operands);
  if (grantsAllPermissions(args.getValue('-m --mode') ?? '')) {
    invocation.emitEffect({ kind: 'permit', paths, recursive: false, toEveryone: true });
  }
  for (const path of paths) emitPathState(invocation, path, 'dir');
  // Without -p, mkdir fails if the directory exists, so the exit status is unknown.
  return args.hasOption('-p --parents') ? SILENT_SUCCESS : { stdout: '' };
};

const handleTouch: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-d -t -r' });
  for (const path of resolveOperands(invocation, args.operands)) {
    if (!invocation.workspace.disk.getKind(path)) emitPathState(invocation, path, 'file');
  }
  return SILENT_SUCCESS;
};

const handleMktemp: ProgramHandler = (invocation) => {
  const args = new ParsedArgs(invocation.args, { valueOptions: '-p --suffix' });
  const [template = 'tmp.X'] = args.operands;
  const usesTempDirectory = args.hasOption('-t --tmpdir') || args.operands.length === 0;
  const defaultDirectory = usesTempDirectory ? invocation.env.TMPDIR || '/tmp' : '.';
  const directory = invocation.resolvePath(args.getValue('-p --tmpdir') ?? defaultDirectory, true);
  // The step count makes the name unique within the call.
  const name = template.replace(TEMPLATE_SUFFIX_PATTERN, `new${invocation.interpreter.countCommand()}`);
  const path = resolvePath(directory, name);
  emitPathState(invocation, path, args.hasOption('-d --directory') ? 'dir' : 'file');
  return { succeeded: true, stdout: `${path}\n` };
};

/** Handles chmod, chown and chgrp. For chown and chgrp, `mode` is the owner. */
const handlePermissionChange: ProgramHandler = (invocation) => {
  const toModeOperand = (arg: string) => (OPTION_LIKE_MODE_PATTERN.test(arg) ? `a${arg}` : arg);
  const args = new ParsedArgs(invocation.args.map(toModeOperand));
  const hasMode = !args.hasOption('--reference');
  const mode = hasMode ? (args.operands[0] ?? '') : '';
  const isRecursive = args.hasOption('-R --recursive');
  // Making a file executable is harmless in any directory.
  if (ADD_EXECUTE_PATTERN.test(mode) && !isRecursive) return SILENT_SUCCESS;
  const paths = resolveOperands(invocation, args.operands.slice(hasMode ? 1 : 0));
  const isWorldWritable = invocation.program === 'chmod' && grantsAllPermissions(mode);
  invocation.emitEffect({ kind: 'permit', paths, recursive: isRecursive, toEveryone: isWorldWritable });
  return SILENT_SUCCESS;
};

export default definePack({
  id: 'files',
  programs: {
    rm: handleRm,
    'unlink srm': handleUnlink,
    'rimraf del-cli premove': handleRimraf,
    rmdir: handleRmdir,
    shred: handleShred,
    truncate: handleTruncate,
    'cp mv install': handleCopyOrMove,
    ln: handleLn,
    'tee sponge': handleTee,
    dd: handleDd,
    mkdir: handleMkdir,
    touch: handleTouch,
    mktemp: handleMktemp,
    'chmod chown chgrp': handlePermissionChange,
  },
});
