// Interprets a PowerShell expression statement: a value or a .NET method call.

import { deleteFiles, writeFile } from '../../model/file-operations.ts';
import type { Invocation } from '../../model/invocation.ts';
import { DOWNLOADED, EDITED, isKnown, UNKNOWN } from '../../util/placeholders.ts';
import type { EvaluationContext } from './evaluation.ts';
import { evaluatePowerShellWord } from './evaluation.ts';

/** Matches `$_.Kill()` and captures the receiver. */
const KILL_CALL_PATTERN = /^(.+)\.(?:Kill|Terminate)\((?:\$true)?\)$/is;

export function interpretExpression(invocation: Invocation, words: string[], session: EvaluationContext): string[] {
  const [firstWord = '', operator = ''] = words;
  const [, typeName = '', method = '', argumentText = ''] = /^\[([\w.]+)\]::(\w+)\((.*)\)$/s.exec(firstWord) ?? [];
  if (/^GetTemp/i.test(method)) return ['/tmp/'];
  if (/(Directory|File)$/i.test(typeName) && /^(delete|writeall\w+)$/i.test(method)) {
    const [path = '', secondArgument] = session.runStatements(argumentText);
    if (/delete/i.test(method)) deleteFiles(invocation, [path], secondArgument === 'True');
    else writeFile(invocation, path, secondArgument ?? UNKNOWN);
  }
  const [, deletedItem, recursiveArgument] = /^(.+)\.Delete\((\$true)?\)$/is.exec(firstWord) ?? [];
  if (deletedItem)
    deleteFiles(
      invocation,
      evaluatePowerShellWord(deletedItem, session).filter(isKnown),
      recursiveArgument !== undefined,
    );
  const [, processExpression] = KILL_CALL_PATTERN.exec(firstWord) ?? [];
  if (processExpression) invocation.runCommand(['Stop-Process', ...evaluatePowerShellWord(processExpression, session)]);
  if (/\.DownloadString\(/i.test(firstWord)) return [DOWNLOADED];
  const values = words.map((word) => (/^[,+]$/.test(word) ? [] : evaluatePowerShellWord(word, session)));
  // The original text follows the EDITED marker, so that writing the result back to the same file counts as an edit.
  if (/^-[ic]?replace$/i.test(operator)) return [EDITED + values[0]?.join('\n').replace(EDITED, '')];
  if (words.some((word) => /^-\w/.test(word))) return [UNKNOWN];
  return words.includes('+') ? [values.flat().join('')] : values.flat();
}
