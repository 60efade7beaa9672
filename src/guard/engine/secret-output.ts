// A fast check for whether a command may print a secret. The command's output is computed only if it may.

import { findSecretFiles, isSecretFile } from '../credentials/secret-files.ts';
import type { Invocation } from '../model/invocation.ts';
import { isKnown } from '../util/placeholders.ts';
import { splitWords } from '../util/text.ts';

const PRINTING_PROGRAMS =
  splitWords(`cat bat less more head tail tac nl cut sort uniq paste column strings diff base64 xxd od jq
  grep egrep fgrep rg sed gsed awk gawk cp find select-string sls`);

/** Matches `-r`, `-nR` and `--recursive`. */
const RECURSIVE_OPTION_PATTERN = /^-\w*r|^--recursive/i;

function isSecretFileOperand(invocation: Invocation, operand: string): boolean {
  const path = invocation.resolvePath(operand, true);
  if (!isSecretFile(path) && !isSecretFile(operand)) return false;
  // For find, `operand` is a pattern that can match at any depth.
  return invocation.program === 'find' || !isKnown(path) || invocation.workspace.disk.getKind(path) !== undefined;
}

function isSearchOverSecretFiles(invocation: Invocation, operands: string[]): boolean {
  const { program, args, workspace } = invocation;
  const isRecursiveGrep = program.endsWith('grep') && args.some((arg) => RECURSIVE_OPTION_PATTERN.test(arg));
  if (program !== 'rg' && !isRecursiveGrep) return false;
  // The first operand is the search pattern.
  const paths = operands.slice(1).map((operand) => invocation.resolvePath(operand, true));
  const existingPaths = paths.filter((path) => workspace.disk.getKind(path));
  const roots = existingPaths.length > 0 ? existingPaths : [invocation.cwd];
  return roots.some((directory) => findSecretFiles(workspace.disk, directory).length > 0);
}

export function canPrintSecret(invocation: Invocation): boolean {
  if (invocation.host || !PRINTING_PROGRAMS.includes(invocation.program)) return false;
  const operands = invocation.args.filter((arg) => !arg.startsWith('-'));
  return (
    operands.some((operand) => isSecretFileOperand(invocation, operand)) ||
    isSearchOverSecretFiles(invocation, operands)
  );
}
