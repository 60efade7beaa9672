// Interprets a bash script in execution order. If the result of a condition is unknown, every branch is interpreted.

import type { AndOr, Case, CommandNode, CompoundList, Elif, Statement } from 'unbash';
import { GlobMatches } from '../../model/glob-matches.ts';
import type { CommandResult, Interpreter, InvocationContext, ScriptOptions } from '../../model/invocation.ts';
import { Invocation } from '../../model/invocation.ts';
import { ignoreSyntaxErrorsIf } from '../../util/guard-error.ts';
import { createLimitError } from '../../util/limits.ts';
import { isKnown, TRUNCATION_MARKER, UNKNOWN, UNKNOWN_NUMBER } from '../../util/placeholders.ts';
import { matchesGlob } from '../../util/wildcard.ts';
import type { Journal } from '../../workspace/journal.ts';
import { negateCondition } from '../three-valued.ts';
import { hasIndirectInput, interpretSimpleCommand } from './command.ts';
import { evaluateTestExpression } from './condition.ts';
import { ScriptAbortError } from './parameter-expansion.ts';
import { findSubstitutions, parseShell, requireValidScript } from './parse.ts';
import { runWithRedirections } from './redirect.ts';
import type { Frame, InterpreterCallbacks, ShellNode } from './scope.ts';
import { mergeScopes, Scope } from './scope.ts';
import { WordExpander } from './word-expansion.ts';
import { convertZshToBash, isZshScript } from './zsh.ts';

/** Applies `runStep` to each scope that has not left the script, function or loop. */
const mapActiveScopes = (scopes: Scope[], runStep: (scope: Scope) => Scope[]): Scope[] =>
  scopes.flatMap((scope) => (scope.jump ? [scope] : runStep(scope)));

function interpretStatements(statements: readonly Statement[], initialScope: Scope, frame: Frame): Scope[] {
  let scopes = [initialScope];
  for (const { command, background } of statements) {
    const runStep = (scope: Scope): Scope[] => {
      if (background)
        return runInSubshell(scope, frame, (subshellScope) => interpretNode(command, subshellScope, frame));
      const resultScopes = interpretNode(command, scope, frame);
      const isStatusTested =
        frame.isInCondition || command.type === 'AndOr' || (command.type === 'Pipeline' && command.prefixes.length > 0);
      const isUnhandledFailure = (resultScope: Scope) =>
        resultScope.succeeded === false && !isStatusTested && command.type === 'Command';
      for (const resultScope of resultScopes)
        if (isUnhandledFailure(resultScope) && resultScope.options.includes('errexit')) resultScope.jump ??= 'exit';
      return resultScopes;
    };
    scopes = mergeScopes(mapActiveScopes(scopes, runStep));
  }
  return scopes;
}

/**
 * Runs the traps of an exiting shell with the final variable values. Returns whether it succeeded, or undefined if
 * unknown.
 */
function exitShell(scopes: Scope[], frame: Frame): boolean | undefined {
  const succeeded = scopes.every((scope) => scope.succeeded === scopes[0]?.succeeded)
    ? scopes[0]?.succeeded
    : undefined;
  for (const scope of scopes) {
    for (const trap of scope.traps)
      interpretText(trap, Object.assign(scope.fork(), { jump: undefined, traps: [] }), frame);
  }
  return succeeded;
}

function runInSubshell(scope: Scope, frame: Frame, runBody: (subshellScope: Scope) => Scope[]): Scope[] {
  scope.succeeded = exitShell(runBody(Object.assign(scope.fork(), { traps: [] })), frame);
  return [scope];
}

const captureOutput: InterpreterCallbacks['captureOutput'] = (script, scope, frame) => {
  const innerFrame = { ...frame, output: [] };
  const { commands } = requireValidScript(script);
  const [firstStatement] = commands;
  const inputRedirect =
    firstStatement?.command.type === 'Command' && !firstStatement.command.name
      ? firstStatement.command.redirects[0]
      : undefined;
  frame.interpreter.runNested(() =>
    runInSubshell(scope.fork(), innerFrame, (subshellScope) =>
      interpretStatements(commands, subshellScope, innerFrame),
    ),
  );
  if (inputRedirect?.type !== 'Redirect' || !inputRedirect.target) return innerFrame.output.join('');
  return (
    createShellInvocation(scope, frame).readFile(new WordExpander(scope, frame).expandToString(inputRedirect.target)) ??
    UNKNOWN
  );
};

const createShellInvocation = (scope: Scope, frame: Frame) =>
  new Invocation(frame.interpreter, [], { ...frame.context, cwd: scope.cwd });

function interpretAndOr({ commands, operators }: AndOr, initialScope: Scope, frame: Frame): Scope[] {
  let scopes = [initialScope];
  /** Runs a callback with the journal rolled back to before the last command that may have failed. */
  let runFromFailurePoint: ReturnType<Journal['fork']> | undefined;
  for (const [index, command] of commands.entries()) {
    const requiredStatus = index === 0 ? undefined : operators[index - 1] === '&&';
    const innerFrame = index < operators.length ? { ...frame, isInCondition: true } : frame;
    const runAsFallback = requiredStatus === false ? runFromFailurePoint : undefined;
    const journalFork = runAsFallback ?? frame.interpreter.workspace.journal.fork();
    const runStep = (scope: Scope) => {
      const resultScopes = runAsFallback
        ? runAsFallback(() => interpretNode(command, scope, innerFrame))
        : interpretNode(command, scope, innerFrame);
      if (resultScopes.some(({ succeeded }) => !succeeded)) runFromFailurePoint = journalFork;
      return resultScopes;
    };
    scopes = mapActiveScopes(scopes, (scope) => {
      if (requiredStatus === undefined || scope.succeeded === requiredStatus) return runStep(scope);
      if (scope.succeeded !== undefined) return [scope];
      const skippedScope = Object.assign(scope.fork(), { succeeded: !requiredStatus });
      const executedScopes = runStep(scope);
      if (!requiredStatus || executedScopes.some(({ jump }) => jump)) return [skippedScope, ...executedScopes];
      // Programs are assumed to succeed, so the state after `a && b` is the state after b.
      return executedScopes.map((resultScope) =>
        Object.assign(resultScope, { succeeded: resultScope.succeeded ? undefined : resultScope.succeeded }),
      );
    });
    // Scopes that differ only in exit status are not merged until the list has tested that status.
    scopes = [true, false, undefined].flatMap((succeeded) =>
      mergeScopes(scopes.filter((scope) => scope.succeeded === succeeded)),
    );
  }
  return scopes;
}

function interpretPipeline(commands: readonly CommandNode[], scope: Scope, frame: Frame): Scope[] {
  let { input } = frame;
  for (const [index, command] of commands.entries()) {
    const innerFrame = { ...frame, input, output: index < commands.length - 1 ? [] : frame.output };
    runInSubshell(scope, innerFrame, (subshellScope) => interpretNode(command, subshellScope, innerFrame));
    input = { text: innerFrame.output?.join('') };
  }
  return [scope];
}

function interpretIf(
  branches: readonly Pick<Elif, 'clause' | 'then'>[],
  elseBody: CompoundList | undefined,
  initialScope: Scope,
  frame: Frame,
): Scope[] {
  const [branch, ...remainingBranches] = branches;
  if (!branch)
    return elseBody ? interpretNode(elseBody, initialScope, frame) : [Object.assign(initialScope, { succeeded: true })];
  return mapActiveScopes(interpretNode(branch.clause, initialScope, { ...frame, isInCondition: true }), (scope) => {
    const interpretRemainingBranches = () => interpretIf(remainingBranches, elseBody, scope, frame);
    if (scope.succeeded !== undefined)
      return scope.succeeded ? interpretNode(branch.then, scope, frame) : interpretRemainingBranches();
    const runInJournalFork =
      elseBody || remainingBranches.length > 0 ? frame.interpreter.workspace.journal.fork() : undefined;
    return [
      ...interpretNode(branch.then, scope.fork(), frame),
      ...(runInJournalFork?.(interpretRemainingBranches) ?? interpretRemainingBranches()),
    ];
  });
}

function interpretCase({ word, items }: Case, scope: Scope, frame: Frame, expander: WordExpander): Scope[] {
  const subject = expander.expandToString(word);
  const branchScopes: Scope[] = [];
  const runInJournalFork = frame.interpreter.workspace.journal.fork();
  for (const item of items) {
    const patterns = item.pattern.map((pattern) => expander.expandToPattern(pattern));
    const isDecidable = isKnown(subject + patterns.join('')) || patterns.includes('*');
    if (isDecidable && !patterns.some((pattern) => matchesGlob(pattern, subject))) continue;
    branchScopes.push(...runInJournalFork(() => interpretNode(item.body, scope.fork(), frame)));
    if (isDecidable && (item.terminator ?? ';;') === ';;') return branchScopes;
  }
  return [...branchScopes, scope];
}

/**
 * Interprets a loop. `startIteration` returns the scopes that run the iteration, or sets `jump` to `break` to end the
 * loop.
 */
function interpretLoop(
  initialScope: Scope,
  body: CompoundList,
  frame: Frame,
  startIteration: (scope: Scope, iteration: number) => Scope[],
): Scope[] {
  let finishedScopes: Scope[] = [];
  let scopes = [initialScope];
  for (let iteration = 0; scopes.length > 0; iteration++) {
    const resultScopes = mapActiveScopes(
      mapActiveScopes(scopes, (scope) => startIteration(scope, iteration)),
      (scope) => interpretNode(body, scope, frame),
    );
    const shouldContinue = ({ jump }: Scope) => !jump || jump === 'continue';
    finishedScopes = mergeScopes([...finishedScopes, ...resultScopes.filter((scope) => !shouldContinue(scope))]);
    scopes = mergeScopes(resultScopes.filter(shouldContinue).map((scope) => Object.assign(scope, { jump: undefined })));
  }
  return finishedScopes.map((scope) =>
    scope.jump === 'break' ? Object.assign(scope, { jump: undefined, succeeded: undefined }) : scope,
  );
}

const breakLoop = (scope: Scope): Scope[] => [Object.assign(scope, { jump: 'break' })];

function dispatchNode(node: ShellNode, scope: Scope, frame: Frame): Scope[] {
  const expander = new WordExpander(scope, frame);
  switch (node.type) {
    case 'Command':
      return interpretSimpleCommand(node, scope, frame);
    case 'CompoundList':
      return interpretStatements(node.commands, scope, frame);
    case 'AndOr':
      return interpretAndOr(node, scope, frame);
    case 'Pipeline': {
      const isNegated = node.prefixes.filter(({ type }) => type === 'Negation').length % 2 === 1;
      const [firstCommand] = node.commands;
      const resultScopes =
        firstCommand && node.commands.length === 1
          ? interpretNode(firstCommand, scope, frame)
          : interpretPipeline(node.commands, scope, frame);
      return resultScopes.map((resultScope) =>
        Object.assign(resultScope, {
          succeeded: isNegated ? negateCondition(resultScope.succeeded) : resultScope.succeeded,
        }),
      );
    }
    case 'Redirected':
      return runWithRedirections(node.redirects, [], [scope, frame, expander], (innerFrame) =>
        interpretNode(node.command, scope, innerFrame),
      );
    case 'BraceGroup':
      return interpretNode(node.body, scope, frame);
    case 'Subshell':
    case 'Coproc':
      return runInSubshell(scope, frame, (subshellScope) => interpretNode(node.body, subshellScope, frame));
    case 'Function':
      scope.functions = new Map(scope.functions).set(node.name.value, node.body);
      return [Object.assign(scope, { succeeded: true })];
    case 'If':
      return interpretIf([node, ...node.elif], node.else, scope, frame);
    case 'Case':
      return interpretCase(node, scope, frame, expander);
    case 'For':
    case 'Select': {
      const items = node.wordlist ? expander.expandToFields(node.wordlist) : scope.args;
      return interpretLoop(scope, node.body, frame, (loopScope, iteration) => {
        if (iteration >= items.length) return breakLoop(loopScope);
        loopScope.set(node.name.value, items.slice(iteration, iteration + 1));
        return [loopScope];
      });
    }
    case 'While': {
      // A loop repeats only while it consumes input or arguments, so `while true` is interpreted once.
      const countRemainingInput = (loopScope: Scope) => (frame.input.text ?? ' ').length + loopScope.args.length;
      let previousRemainingCount = Number.POSITIVE_INFINITY;
      return interpretLoop(scope, node.body, frame, (loopScope) => {
        if (countRemainingInput(loopScope) >= previousRemainingCount) return breakLoop(loopScope);
        previousRemainingCount = countRemainingInput(loopScope);
        return mapActiveScopes(
          interpretNode(node.clause, loopScope, { ...frame, isInCondition: true }),
          (testedScope) => (testedScope.succeeded === (node.kind === 'until') ? breakLoop(testedScope) : [testedScope]),
        );
      });
    }
    case 'TestCommand':
      return [
        Object.assign(scope, {
          succeeded: evaluateTestExpression(node.expression, expander, createShellInvocation(scope, frame)),
        }),
      ];
    case 'ArithmeticFor':
    case 'ArithmeticCommand': {
      const expression = node.type === 'ArithmeticFor' ? node.initialize : node.expression;
      for (const script of expression ? findSubstitutions(expression) : []) captureOutput(script, scope, frame);
      if (node.type === 'ArithmeticCommand') scope.applyArithmetic(node.body);
      else if (expression?.type === 'ArithmeticBinary' && expression.operator === '=' && 'value' in expression.left) {
        scope.set(expression.left.value, [UNKNOWN_NUMBER]);
      }
      scope.succeeded = undefined;
      return node.type === 'ArithmeticFor'
        ? interpretLoop(scope, node.body, frame, (loopScope, iteration) =>
            iteration ? breakLoop(loopScope) : [loopScope],
          )
        : [scope];
    }
  }
}

function createNodeFrame(node: ShellNode, frame: Frame): Frame {
  const isList = node.type === 'CompoundList' || node.type === 'AndOr';
  if (isList) return frame;
  const globMatches = new GlobMatches(frame.context.globMatches, {
    hasInput: node.type !== 'Command' || hasIndirectInput(node, frame),
    isOutputCaptured: frame.output !== undefined,
  });
  return { ...frame, context: { ...frame.context, globMatches } };
}

function interpretNode(node: ShellNode, scope: Scope, parentFrame: Frame): Scope[] {
  const frame = createNodeFrame(node, parentFrame);
  try {
    const isCompound = !['Command', 'CompoundList', 'AndOr', 'Pipeline'].includes(node.type);
    return isCompound
      ? frame.interpreter.runNested(() => dispatchNode(node, scope, frame))
      : dispatchNode(node, scope, frame);
  } catch (error) {
    if (!(error instanceof ScriptAbortError)) throw error;
    return [Object.assign(scope, { jump: 'exit', succeeded: false })];
  }
}

function interpretText(text: string, scope: Scope, frame: Frame, ignoresSyntaxErrors = false): Scope[] {
  // A truncated script with a binary payload is accepted, because an installer's commands precede its payload.
  if (text.includes(TRUNCATION_MARKER) && !text.includes('\0'))
    throw createLimitError('it runs a script of more than 4 MB');
  const normalizedText = ignoresSyntaxErrors ? text.replaceAll('\r\n', '\n') : text;
  const parseStatements = () =>
    parseShell(scope.options.includes('zsh') ? convertZshToBash(normalizedText) : normalizedText).commands;
  return (
    ignoreSyntaxErrorsIf(ignoresSyntaxErrors, () => interpretStatements(parseStatements(), scope, frame)) ?? [scope]
  );
}

/** Interprets `text` in a new shell. */
export function interpretShellScript(
  interpreter: Interpreter,
  text: string,
  context: InvocationContext,
  options: ScriptOptions,
): CommandResult {
  const { name = 'bash', args = [], errexit, ignoresSyntaxErrors } = options;
  const isZsh = isZshScript(interpreter, context, options);
  const scope = Object.assign(new Scope(context), {
    name,
    args,
    options: [...(errexit ? ['errexit'] : []), ...(isZsh ? ['zsh', 'globstar'] : [])],
  });
  const callbacks = { interpretNode, interpretText, captureOutput };
  const frame: Frame = {
    interpreter,
    callbacks,
    context,
    input: { text: context.stdin },
    output: context.isStdoutCaptured ? [] : undefined,
  };
  const succeeded = exitShell(interpretText(text, scope, frame, ignoresSyntaxErrors), frame);
  return { succeeded, stdout: frame.output?.join('') };
}
