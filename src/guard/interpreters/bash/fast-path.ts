// The fast path for command lines of literal words. Loading the parser and the interpreter takes longer than evaluating
// most lines. A differential test compares its results with the full interpreter's.

import { GlobMatches } from '../../model/glob-matches.ts';
import type { CommandResult, Interpreter, InvocationContext } from '../../model/invocation.ts';
import { resolvePath } from '../../util/paths.ts';
import { splitWords } from '../../util/text.ts';

interface LiteralCommand {
  /** The control operator that precedes the command. */
  precedingOperator: string;
  argv: string[];
}

const MAX_LINE_LENGTH = 2000;
const TOKEN_PATTERN =
  / *(?:(&&|[|;\n])|2>(?:&1|\/dev\/null)(?![^ |;\n])|((?:[\w@%+=:,./^-]|\b~|'[^'\r]*'|"(?:[^"\\$`\r]|\\[\w|.()])*")+))/y;

/** The shell keywords and the builtins that require the full interpreter. */
const KEYWORDS_AND_BUILTINS =
  splitWords(`if then else elif fi for in while until do done case esac select function time coproc eval
  source . command builtin true wait false exit return break continue printf pwd test cd pushd popd export local declare
  typeset readonly unset set shopt shift trap read mapfile readarray getopts let setopt unsetopt noglob nocorrect`);

/**
 * Parses a line of literal words, quotes without expansions, `&&`, `|`, `;` and `2>&1` or `2>/dev/null`. Returns
 * undefined for any other syntax.
 */
function parseLiteralCommands(text: string): LiteralCommand[] | undefined {
  let argv: string[] = [];
  const commands = [{ precedingOperator: ';', argv }];
  for (TOKEN_PATTERN.lastIndex = 0; TOKEN_PATTERN.lastIndex < text.length;) {
    const [token, operator, word] = TOKEN_PATTERN.exec(text) ?? [];
    const isProgram = word && /^[\w./-]+$/.test(word) && !KEYWORDS_AND_BUILTINS.includes(word);
    if (!token || (argv.length === 0 && !isProgram)) return undefined;
    if (word) argv.push(word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
    if (!operator) continue;
    argv = [];
    commands.push({ precedingOperator: operator, argv });
  }
  return argv.length > 0 ? commands : undefined;
}

/**
 * Interprets `text` without the parser. Returns undefined, before evaluating any command, if the line needs the full
 * interpreter.
 */
export function tryFastPath(
  interpreter: Interpreter,
  text: string,
  context: InvocationContext,
): CommandResult | undefined {
  const [cdPrefix, directory] = /^cd ([\w./][\w./-]*) && (?!cd )/.exec(text) ?? [];
  if (cdPrefix && directory) {
    const cwd = resolvePath(context.cwd, directory);
    const env = context.env.OLDPWD === undefined ? context.env : { ...context.env, OLDPWD: context.cwd };
    const canChangeDirectory = !context.host && interpreter.workspace.disk.isDirectory(cwd);
    return canChangeDirectory
      ? tryFastPath(interpreter, text.slice(cdPrefix.length), { ...context, cwd, env })
      : undefined;
  }
  const commands = text.length <= MAX_LINE_LENGTH ? parseLiteralCommands(text) : undefined;
  const isPiped = (index: number) => commands?.[index + 1]?.precedingOperator === '|';
  // The output of `echo` matters only if it is piped or captured, and the full interpreter handles those cases.
  if (
    !commands ||
    commands.some(({ argv }, index) => argv[0] === 'echo' && (isPiped(index) || context.isStdoutCaptured))
  )
    return undefined;
  let stdout = '';
  let lastResult: CommandResult = { succeeded: true };
  /** Whether the current pipeline runs, given the preceding exit status. Undefined if unknown. */
  let shouldRunPipeline: boolean | undefined;
  let pipelineGlobMatches = context.globMatches;
  for (const [index, { precedingOperator, argv }] of commands.entries()) {
    if (precedingOperator !== '|') shouldRunPipeline = precedingOperator === '&&' ? lastResult.succeeded : true;
    if (precedingOperator !== '|')
      pipelineGlobMatches = new GlobMatches(context.globMatches, { isOutputCaptured: context.isStdoutCaptured });
    if (shouldRunPipeline === false) continue;
    interpreter.countCommand();
    const stdin = precedingOperator === '|' ? lastResult.stdout : context.stdin;
    const isCaptured = isPiped(index) || context.isStdoutCaptured;
    const globMatches = new GlobMatches(pipelineGlobMatches, {
      hasInput: stdin !== undefined,
      isOutputCaptured: isCaptured,
    });
    lastResult =
      argv[0] === 'echo'
        ? { succeeded: true }
        : interpreter.runCommand(argv, { ...context, stdin, isStdoutCaptured: isCaptured, globMatches });
    if (lastResult.succeeded && shouldRunPipeline === undefined) lastResult.succeeded = undefined;
    if (!isPiped(index)) stdout += lastResult.stdout;
  }
  return { succeeded: lastResult.succeeded, stdout: context.isStdoutCaptured ? stdout : undefined };
}
