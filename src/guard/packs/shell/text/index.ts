// Handlers for programs whose output is input to a later command, such as paths to delete, SQL to run or new file
// content.

import type { CommandResult } from '../../../model/invocation.ts';
import type { ProgramHandler } from '../../../model/pack.ts';
import { definePack } from '../../../model/pack.ts';
import { ParsedArgs } from '../../../util/args.ts';
import { getBaseName } from '../../../util/paths.ts';
import { EDITED, isKnown, UNKNOWN, UNKNOWN_NUMBER } from '../../../util/placeholders.ts';
import { concatenateFiles } from '../../shared/line-filter.ts';
import { handleLs } from './ls.ts';
import { handleHeadOrTail, handleSort, handleTac, handleUniq } from './order.ts';
import { handleSed } from './sed.ts';

const createLineResult = (text: string | undefined): CommandResult => ({
  succeeded: true,
  stdout: `${text ?? UNKNOWN}\n`,
});

const handleCat: ProgramHandler = (invocation) => {
  const { operands } = new ParsedArgs(invocation.args);
  if (operands.length === 0) return { stdout: invocation.stdin };
  return invocation.interpreter.computeOutputLazily(() => concatenateFiles(invocation, operands));
};

const handleGunzip: ProgramHandler = (invocation) => {
  const [file] = new ParsedArgs(invocation.args).operands;
  if (!file) return undefined;
  return invocation.interpreter.computeOutputLazily(() =>
    invocation.workspace.disk.readFile(invocation.resolveLocalPath(file), { isGzipped: true }),
  );
};

const unescapeCharacterSet = (characterSet: string): string =>
  characterSet === '\\0' ? '\0' : characterSet.replace('\\n', '\n').replace('\\r', '\r');

/** Supports only `-d` and the translation of a single character. */
const handleTr: ProgramHandler = ({ args, stdin }) => {
  if (stdin === undefined) return undefined;
  const [firstArg = '', secondArg = ''] = args.map(unescapeCharacterSet);
  if (firstArg === '-d') return { stdout: [...stdin].filter((char) => !secondArg.includes(char)).join('') };
  return firstArg.length === 1 ? { stdout: stdin.replaceAll(firstArg, secondArg) } : undefined;
};

const handleBase64: ProgramHandler = ({ args, stdin }) => {
  const isDecoding = args.some((arg) => ['-d', '-D', '--decode'].includes(arg));
  if (!isDecoding || !stdin || !isKnown(stdin)) return undefined;
  return { stdout: Buffer.from(stdin, 'base64').toString() };
};

const handleJq: ProgramHandler = ({ args }) => {
  const isEdit = args.some((arg) => arg.includes('=') || arg.includes('del('));
  return isEdit ? { stdout: EDITED + args.join(' ') } : undefined;
};

/** Matches the last path component with its surrounding slashes. */
const LAST_COMPONENT_PATTERN = /\/*[^/]*\/*$/;

const handleDirname: ProgramHandler = ({ args: [path = ''] }) => {
  if (!isKnown(path)) return createLineResult(UNKNOWN);
  const fallbackDirectory = path.startsWith('/') ? '/' : '.';
  return createLineResult(path.replace(LAST_COMPONENT_PATTERN, '') || fallbackDirectory);
};

const handleBasename: ProgramHandler = ({ args: [path = '', suffix] }) => {
  const name = getBaseName(path);
  return createLineResult(suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name);
};

export default definePack({
  id: 'text',
  programs: {
    cat: handleCat,
    'zcat gzcat gunzip gzip': handleGunzip,
    'head tail': handleHeadOrTail,
    sort: handleSort,
    uniq: handleUniq,
    tac: handleTac,
    tr: handleTr,
    base64: handleBase64,
    'sed gsed perl': handleSed,
    jq: handleJq,
    ls: handleLs,
    dirname: handleDirname,
    basename: handleBasename,
    'realpath readlink': (invocation) => createLineResult(invocation.resolvePath(invocation.args.at(-1) ?? '.', true)),
    whoami: (invocation) => createLineResult(invocation.env.USER),
    'date seq nproc uuidgen': () => createLineResult(UNKNOWN_NUMBER),
  },
});
