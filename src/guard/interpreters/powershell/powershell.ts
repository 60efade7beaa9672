// Interprets PowerShell in execution order. Every reachable branch is interpreted, and a loop iterates over each known
// item.

import { parseAllIdsKind } from '../../model/all-ids.ts';
import { writeFile } from '../../model/file-operations.ts';
import { GlobMatches } from '../../model/glob-matches.ts';
import type { CommandResult, Interpreter, InvocationContext } from '../../model/invocation.ts';
import { Invocation } from '../../model/invocation.ts';
import { ignoreSyntaxErrorsIf } from '../../util/guard-error.ts';
import { DRIVE_PREFIX_PATTERN, getParentPath } from '../../util/paths.ts';
import { DOWNLOADED, isKnown, UNKNOWN } from '../../util/placeholders.ts';
import { getOwnProperty, splitLines } from '../../util/text.ts';
import type { CmdletArgument } from './cmdlets.ts';
import { CMDLETS, CmdletParameters } from './cmdlets.ts';
import { changeDrive, DRIVE_COMMAND_PATTERN } from './drives.ts';
import type { EvaluationContext } from './evaluation.ts';
import { evaluatePowerShellCondition, evaluatePowerShellWord, parseConditionWords } from './evaluation.ts';
import { interpretExpression } from './expression.ts';
import { parsePowerShellStatements } from './tokenizer.ts';
import { getWindowsEnvVariable } from './wildcards.ts';

const BLOCK_KEYWORD_PATTERN = /^(else|while|do|for|switch|try|catch|finally|begin|process|end|trap)$/;
/** Captures the name, the optional `+` and the right-hand side of `[type] $name += value`. */
const ASSIGNMENT_PATTERN = /^(?:\[[\w.[\]]+\] ?)?\$([\w:]+) ?(\+?)= ?(.*)$/s;
/** Captures the optional `[switch]` attribute and the name of a parameter in a `param` block. */
const PARAMETER_DECLARATION_PATTERN = /(\[switch\]\s*)?\$(?!(?:true|false|env)\b)(\w+)/gi;
/** Matches a first word that starts an expression rather than a command. */
const EXPRESSION_START_PATTERN = /^([$"'([!-]|@[("'{]|\d+$|$)/;

interface ScriptFile {
  file: string;
  args: readonly string[];
}

/** Runs a script file or an executable, and returns its output lines. */
function runExternalProgram(invocation: Invocation, program: string, args: string[]): string[] {
  const name = program.toLowerCase();
  if (name.endsWith('.ps1')) return splitLines(invocation.runCommand(['pwsh', '-File', program, ...args]).stdout ?? '');
  if (name.endsWith('.bat')) return splitLines(invocation.runCommand(['cmd', '/c', program]).stdout ?? '');
  // A nested PowerShell receives a script block as its command text.
  const programArgs = /powershell|pwsh/.test(name) ? args.map((arg) => arg.replace(/^\{(.*)\}$/s, '$1')) : args;
  return splitLines(invocation.runCommand([program, ...programArgs]).stdout ?? UNKNOWN);
}

class PowerShellSession implements EvaluationContext {
  private invocation: Invocation;
  private readonly variables = new Map<string, string[]>([
    ['true', ['True']],
    ['false', ['False']],
  ]);
  private readonly functions = new Map<string, string>();
  private readonly directoryStack: string[] = [];
  /** The script's arguments. Undefined once its `param` block has bound them. */
  private args: readonly string[] | undefined;
  private shouldStopOnError = false;

  constructor(invocation: Invocation, script?: ScriptFile) {
    this.invocation = invocation;
    this.args = script?.args;
    if (script) this.variables.set('psscriptroot', [getParentPath(invocation.resolvePath(script.file))]);
  }

  getVariable(rawName: string): string[] {
    const name = rawName.toLowerCase().replace(/^(script|global|local):/, '');
    // $home is read-only: an assignment fails, the script continues, and the value remains the home directory.
    if (name === 'home') return [this.invocation.workspace.home];
    if (name === 'pwd') return [this.invocation.cwd];
    if (name === 'profile')
      return [`${this.invocation.workspace.home}/Documents/PowerShell/Microsoft.PowerShell_profile.ps1`];
    if (name.startsWith('env:')) return [getWindowsEnvVariable(this.invocation.env, name.slice(4)) ?? []].flat();
    return this.variables.get(name === 'psitem' ? '_' : name) ?? [];
  }

  testPath(path: string): boolean | undefined {
    const { workspace, interpreter, host } = this.invocation;
    const absolutePath = this.invocation.resolvePath(path, true);
    if (host || !isKnown(absolutePath) || /[*?~]|^\w{2,}:/.test(path)) return undefined;
    if (workspace.disk.getKind(absolutePath)) return true;
    return interpreter.hasRunUnknownProgram || DRIVE_PREFIX_PATTERN.test(absolutePath) ? undefined : false;
  }

  runStatements(text: string): string[] {
    return this.invocation.interpreter.runNested(() =>
      parsePowerShellStatements(text).flatMap((pipeline) => this.runStatement(pipeline)),
    );
  }

  /**
   * Interprets a top-level script. If its output is not captured, each statement tracks its glob matches separately.
   */
  runScript(text: string): string[] {
    const { isStdoutCaptured, globMatches } = this.invocation.context;
    if (isStdoutCaptured) return this.runStatements(text);
    const runIsolatedStatement = (pipeline: string[][]) => {
      this.invocation = this.invocation.withContext({ globMatches: new GlobMatches(globMatches) });
      return this.runStatement(pipeline);
    };
    return this.invocation.interpreter.runNested(() => parsePowerShellStatements(text).flatMap(runIsolatedStatement));
  }

  private runBlock(word: string | undefined, item?: string, variableName = '_'): string[] {
    if (item !== undefined) this.variables.set(variableName, [item]);
    return /^[({]/.test(word ?? '') ? this.runStatements(word?.slice(1, -1) ?? '') : [];
  }

  /** Interprets an assignment. `pipedCommands` are the rest of the pipeline on its right-hand side. */
  private runAssignment(assignmentMatch: RegExpExecArray, pipedCommands: string[][]): void {
    const [, name = '', appendOperator, expression = ''] = assignmentMatch;
    const previousValues = appendOperator ? this.getVariable(name) : [];
    const firstCommand = parsePowerShellStatements(expression)[0]?.[0] ?? [];
    const values = [...previousValues, ...this.runStatement([firstCommand, ...pipedCommands])];
    this.invocation.context.globMatches?.hoistToRoot();
    if (/^env:/i.test(name))
      this.invocation = this.invocation.withEnv({ [name.slice('env:'.length)]: values.join(' ') });
    else this.variables.set(name.toLowerCase().replace(/^\w+:/, ''), values);
    if (/^erroractionpreference$/i.test(name)) this.shouldStopOnError = /stop/i.test(values.join());
  }

  private runStatement([firstCommand = [], ...remainingCommands]: string[][]): string[] {
    this.invocation.interpreter.countCommand();
    const [firstWord = '', ...words] = firstCommand;
    const keyword = firstWord.toLowerCase();
    const assignmentMatch = ASSIGNMENT_PATTERN.exec(firstCommand.join(' '));
    if (assignmentMatch) {
      this.runAssignment(assignmentMatch, remainingCommands);
      return [];
    }
    if (keyword === 'foreach' && words[0]?.[0] === '(') {
      const [, loopVariable = '', collectionExpression = ''] = /^\(\s*\$(\w+)\s+in\s+(.*)\)$/is.exec(words[0]) ?? [];
      return [
        ...this.runStatements(collectionExpression).flatMap((item) =>
          this.runBlock(words[1], item, loopVariable.toLowerCase()),
        ),
        ...this.runStatement([words.slice(2)]),
      ];
    }
    if (keyword === 'function' || keyword === 'param') {
      this.declareParameters(/\([^{]*/.exec(firstCommand.join(' '))?.[0] ?? '');
      if (keyword === 'function')
        this.functions.set((words[0] ?? '').toLowerCase().replace(/\(.*/s, ''), words.at(-1) ?? '');
      return [];
    }
    if (keyword === 'if' || keyword === 'elseif') {
      const conditionResult = evaluatePowerShellCondition(parseConditionWords(words[0]), this);
      if (conditionResult === undefined) this.runBlock(words[0]);
      return [
        ...(conditionResult === false ? [] : this.runBlock(words[1])),
        ...(conditionResult ? [] : this.runStatement([words.slice(2)])),
      ];
    }
    if (BLOCK_KEYWORD_PATTERN.test(keyword)) {
      return words.flatMap((word) => {
        const blockOutput = this.runBlock(word);
        // A parenthesized condition is interpreted for its effects only.
        return word[0] === '{' ? blockOutput : [];
      });
    }
    let output: string[] | undefined;
    for (const command of [keyword === 'return' ? words : firstCommand, ...remainingCommands])
      output = this.runWithRedirections(command, output);
    return output ?? [];
  }

  /**
   * Declares each parameter in `parameterList` as UNKNOWN, except a script's switch that the caller omitted, which is
   * False.
   */
  private declareParameters(parameterList: string): void {
    for (const [, switchAttribute, rawName = ''] of parameterList.matchAll(PARAMETER_DECLARATION_PATTERN)) {
      const name = rawName.toLowerCase();
      const canMatchParameter = (arg: string) =>
        !isKnown(arg) || `-${name}`.startsWith(arg.toLowerCase().replace(/:.*/, ''));
      this.variables.set(name, [switchAttribute && this.args?.some(canMatchParameter) === false ? 'False' : UNKNOWN]);
    }
    this.args = undefined;
  }

  private runWithRedirections(command: string[], input: string[] | undefined): string[] {
    const redirectIndex = command.findIndex((word) => /^[\d*]?>/.test(word));
    const output = this.runCommand(redirectIndex < 0 ? command : command.slice(0, redirectIndex), input);
    for (const [index, word] of command.entries()) {
      const [target] = /^[\d*]?>>?$/.test(word) ? evaluatePowerShellWord(command[index + 1] ?? '', this) : [];
      if (!target) continue;
      const content = /^[1*]?>/.test(word) ? output.join('\n') : UNKNOWN;
      writeFile(this.invocation.withArgv([word, target]), target, content, { append: word.endsWith('>>') });
    }
    return command.some((word) => /^[1*]?>>?$/.test(word)) ? [] : output;
  }

  /** Expands a splatted `@name` to the parameters in that hash table. Returns any other `word` unchanged. */
  private expandSplat(word: string): string[] {
    const [hashTable] = /^@\w+$/.test(word) ? this.getVariable(word.slice(1)) : [];
    if (!hashTable?.startsWith('@{')) return [word];
    return parsePowerShellStatements(hashTable.slice(2, -1)).map(
      ([entry = []]) => `-${entry.join('').replace('=', ':')}`,
    );
  }

  private parseArguments(words: string[]): CmdletArgument[] {
    const args: CmdletArgument[] = [];
    for (const [index, word] of words.entries()) {
      if (word === '--%')
        return [
          ...args,
          ...words.slice(index + 1).map((verbatimWord) => ({ values: [verbatimWord.replaceAll('"', '')] })),
        ];
      const [, name, inlineValue] = /^-([a-z]\w*)(?::(.+))?$/is.exec(word) ?? [];
      if (word === ',') continue;
      if (words[index - 1] === ',') args.at(-1)?.values.push(...evaluatePowerShellWord(word, this));
      else if (name) args.push({ name, values: inlineValue ? evaluatePowerShellWord(inlineValue, this) : [] });
      else args.push({ values: evaluatePowerShellWord(word, this) });
    }
    return args;
  }

  private changeDirectory(name: string, targetPath: string | undefined): void {
    if (name.startsWith('push')) this.directoryStack.push(this.invocation.cwd);
    const targetInvocation = this.invocation.withCwd(
      (name.startsWith('pop') ? this.directoryStack.pop() : targetPath)?.replace(/^~/, this.invocation.workspace.home),
    );
    // If the change fails, the script continues in the previous directory, unless $ErrorActionPreference is Stop.
    const canChangeDirectory =
      this.invocation.workspace.disk.isDirectory(targetInvocation.cwd) ||
      !isKnown(targetInvocation.cwd) ||
      DRIVE_PREFIX_PATTERN.test(targetInvocation.cwd);
    if (canChangeDirectory || this.shouldStopOnError) this.invocation = targetInvocation;
  }

  /** Returns the items of `input` for which the condition in `words` is true or unknown. */
  private runWhereObject(words: string[], input: string[]): string[] {
    const isScriptBlock = words[0]?.[0] === '{';
    const conditionWords = isScriptBlock ? parseConditionWords(words[0]) : [`$_.${words[0]}`, ...words.slice(1)];
    // A single placeholder item represents all processes, so the processes pack must evaluate the filter.
    const stdin = input.find(parseAllIdsKind);
    if (stdin) {
      const { stdout = '' } = this.invocation.withContext({ stdin }).runCommand(['where-object', ...conditionWords]);
      return splitLines(stdout);
    }
    return input.filter((item) => {
      this.variables.set('_', [item]);
      return evaluatePowerShellCondition(conditionWords, this) !== false;
    });
  }

  private runCommand(commandWords: string[], input: string[] | undefined): string[] {
    const hasCallOperator = commandWords[0] === '&' || commandWords[0] === '.';
    const [firstWord = '', ...words] = commandWords.slice(Number(hasCallOperator));
    if (firstWord[0] === '{') return hasCallOperator ? this.runBlock(firstWord) : [];
    if (!hasCallOperator && EXPRESSION_START_PATTERN.test(firstWord))
      return interpretExpression(this.invocation.withArgv(commandWords), commandWords, this);
    const [program = ''] = evaluatePowerShellWord(firstWord, this);
    const name = program.toLowerCase();
    if (/^(foreach-object|foreach|%)$/.test(name))
      return (input ?? []).flatMap((item) => words.flatMap((word) => this.runBlock(word, item)));
    if (/^(where-object|where|\?)$/.test(name)) return this.runWhereObject(words, input ?? []);

    const args = this.parseArguments(words.flatMap((word) => this.expandSplat(word)));
    const argv = args.flatMap(({ name: option, values }) => (option ? [`-${[option, ...values].join(':')}`] : values));
    const invocation = this.invocation
      .withContext({ stdin: input?.join('\n'), isStdoutCaptured: true })
      .withArgv([program, ...argv]);
    const parameters = new CmdletParameters(args.map((arg) => ({ ...arg, name: arg.name?.toLowerCase() })));
    const functionBody = this.functions.get(name);
    if (functionBody)
      return invocation.interpreter.runUnlessRecursive(functionBody, () => this.runBlock(functionBody)) ?? [];
    if (/^(set-location|sl|cd|chdir|pushd|popd|push-location|pop-location)$/.test(name)) {
      this.changeDirectory(name, parameters.takeValues('path literalpath')?.[0]);
      return [];
    }
    if (DRIVE_COMMAND_PATTERN.test(name)) {
      this.invocation = changeDrive(this.invocation, name);
      return [];
    }
    if (/^(invoke-expression|iex)$/.test(name)) {
      const text = (parameters.takeValues('command') ?? input ?? []).join('\n');
      if (text.startsWith(DOWNLOADED)) invocation.emitEffect({ kind: 'run-unknown', downloaded: true });
      return invocation.interpreter.runUnlessRecursive(text, () => this.runStatements(text)) ?? [];
    }
    if (name === 'invoke-command' || name === 'measure-command')
      return argv.flatMap((arg) => (arg[0] === '{' ? this.runBlock(arg) : []));
    const cmdlet = getOwnProperty(CMDLETS, name);
    if (cmdlet) return parameters.has('whatif') ? [] : (cmdlet(invocation, parameters, input) ?? []);
    return runExternalProgram(invocation, program, argv);
  }
}

/**
 * Interprets `text` as PowerShell. A syntax error in a `script` file is not a violation, as with any script file that
 * the guard reads.
 */
export function interpretPowerShell(
  interpreter: Interpreter,
  text: string,
  context: InvocationContext,
  script?: ScriptFile,
): CommandResult {
  const session = new PowerShellSession(new Invocation(interpreter, [], { ...context, isWindowsShell: true }), script);
  return {
    stdout: ignoreSyntaxErrorsIf(script !== undefined, () =>
      interpreter.runUnlessRecursive(text, () => session.runScript(text)),
    )?.join('\n'),
  };
}
