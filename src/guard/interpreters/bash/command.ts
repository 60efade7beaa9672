// Interprets a simple command: assignments, a function call, a builtin or an external program.
import type { Assignment, Command } from 'unbash';
import { Invocation } from '../../model/invocation.ts';
import type { Env } from '../../util/env.ts';
import { DOWNLOADED, isKnown } from '../../util/placeholders.ts';
import { getOwnProperty, splitWords } from '../../util/text.ts';
import { BASH_BUILTINS } from './builtins.ts';
import { runWithRedirections } from './redirect.ts';
import type { Frame, Scope } from './scope.ts';
import { mergeScopes } from './scope.ts';
import { WordExpander } from './word-expansion.ts';

/** The builtins that assign variables or positional parameters. */
const ASSIGNING_BUILTINS = splitWords('export local declare typeset readonly set read mapfile readarray printf');

/** Matches a variable or a substitution: `$x`, `$(x)`, backticks, `<(x)`. */
const EXPANSION_PATTERN = /[$`<]/;

/** True if the command can receive a path from an expansion, stdin or an input redirection. */
export function hasIndirectInput({ name, args, prefix, redirects }: Command, frame: Frame): boolean {
  const assignments = prefix.filter((item) => item.type === 'Assignment');
  const hasExpansion = [name, ...args, ...assignments].some((word) => EXPANSION_PATTERN.test(word?.text ?? ''));
  return hasExpansion || frame.input.text !== undefined || redirects.some(({ operator }) => operator.startsWith('<'));
}

function applyAssignment({ name, value, append, index }: Assignment, scope: Scope, expander: WordExpander): void {
  const previousValues = append || index ? scope.getValues(name) : [];
  if (value.type === 'ArrayValue') scope.set(name, [...previousValues, ...expander.expandToFields(value.elements)]);
  else if (index) scope.set(name, [...previousValues, expander.expandToString(value)]);
  else scope.set(name, [(previousValues[0] ?? '') + expander.expandToString(value)]);
}

function callFunction(invocation: Invocation, variables: Env, scope: Scope, frame: Frame): Scope[] | undefined {
  const body = scope.functions.get(invocation.path);
  if (!body) return undefined;
  const { args, shadowedVariables } = scope;
  const runFunctionBody = (): Scope[] => {
    Object.assign(scope, { args: invocation.args, shadowedVariables: new Map() });
    for (const [name, value = ''] of Object.entries(variables)) {
      scope.shadowVariable(name);
      scope.set(name, [value], true);
    }
    return frame.callbacks.interpretNode(body, scope, frame).map((resultScope) => {
      resultScope.restoreShadowedVariables(shadowedVariables);
      return Object.assign(resultScope, { args, jump: resultScope.jump === 'exit' ? resultScope.jump : undefined });
    });
  };
  return mergeScopes(
    frame.interpreter.runUnlessRecursive(`${scope.cwd}\0${invocation.commandLine}()`, runFunctionBody) ?? [scope],
  );
}

/** Interprets `eval` or `source`, which run text in the calling shell. */
function runInCurrentShell(invocation: Invocation, scope: Scope, frame: Frame): Scope[] {
  const [file = '', ...args] = invocation.args;
  const isSourced = invocation.program !== 'eval';
  const text = isSourced ? invocation.readFile(file) : invocation.args.join(' ');
  if (text === undefined ? invocation.interpreter.hasRunUnknownProgram : !isKnown(text))
    scope.hasUnknownVariables = true;
  if (text === undefined) return [Object.assign(scope, { succeeded: undefined })];
  const callerParameters = { name: scope.name, args: scope.args };
  if (isSourced) Object.assign(scope, { name: file, args: args.length > 0 ? args : scope.args });
  const innerFrame = { ...frame, context: isSourced ? invocation.withChainStep().context : frame.context };
  const resultScopes = frame.interpreter.runUnlessRecursive(text, () =>
    frame.callbacks.interpretText(text, scope, innerFrame, isSourced && !text.includes(DOWNLOADED)),
  );
  return (resultScopes ?? [scope]).map((resultScope) =>
    isSourced
      ? Object.assign(resultScope, callerParameters, {
          jump: resultScope.jump === 'exit' ? resultScope.jump : undefined,
        })
      : resultScope,
  );
}

function executeCommand(argv: string[], variables: Env, scope: Scope, frame: Frame): Scope[] {
  const { interpreter, context, input, output } = frame;
  const env = Object.keys(variables).length > 0 ? { ...scope.env, ...variables } : scope.env;
  const unwrappedArgv =
    /^(command|builtin)$/.test(argv[0] ?? '') && getOwnProperty(BASH_BUILTINS, argv[1] ?? '') ? argv.slice(1) : argv;
  const invocation = new Invocation(interpreter, unwrappedArgv, {
    ...context,
    cwd: scope.cwd,
    env,
    stdin: input.text,
    isStdoutCaptured: !!output,
  });
  const functionScopes = unwrappedArgv === argv ? callFunction(invocation, variables, scope, frame) : undefined;
  if (functionScopes) return functionScopes;
  if (/^(eval|source|\.)$/.test(invocation.path)) return runInCurrentShell(invocation, scope, frame);
  const builtin = getOwnProperty(BASH_BUILTINS, invocation.path);
  scope.succeeded = true;
  if (builtin) return builtin(invocation, scope, frame) ?? [scope];
  const { stdout = '', succeeded } = invocation.runCommand(unwrappedArgv);
  output?.push(stdout);
  scope.succeeded = succeeded;
  return [scope];
}

export function interpretSimpleCommand(command: Command, scope: Scope, frame: Frame): Scope[] {
  frame.interpreter.countCommand();
  const commandWords = [...(command.name ? [command.name] : []), ...command.args];
  // zsh's precommand modifiers only affect how the remaining words are expanded.
  const modifier = /^(noglob|nocorrect)$/.test(commandWords[0]?.text ?? '') ? commandWords.shift()?.text : undefined;
  const options = modifier && [...scope.options, modifier];
  const expander = new WordExpander(options ? Object.assign(scope.fork(), { options }) : scope, frame);
  const assignments = command.prefix.filter((item) => item.type === 'Assignment');
  const arrayAssignments: Assignment[] = [];
  const argv = commandWords.flatMap((arg) => {
    if (arg.type === 'Word') return expander.expandToFields([arg]);
    if (arg.value.type === 'Word' && !arg.append) return [`${arg.name}=${expander.expandToString(arg.value)}`];
    arrayAssignments.push(arg);
    return [arg.name];
  });
  // Assignments that precede a program apply only to that program's environment.
  const assignmentScope = argv.length > 0 && assignments.length > 0 ? scope.fork() : scope;
  const variables: Record<string, string | undefined> = {};
  for (const assignment of assignments) {
    applyAssignment(assignment, assignmentScope, new WordExpander(assignmentScope, frame));
    variables[assignment.name] = assignmentScope.get(assignment.name);
  }
  const scopes = runWithRedirections(command.redirects, argv, [scope, frame, expander], (redirectedFrame) => {
    if (argv.length > 0) return executeCommand(argv, variables, scope, redirectedFrame);
    scope.succeeded = assignments.some(({ text }) => /\$\(|`/.test(text)) ? undefined : true;
    return [scope];
  });
  for (const arrayAssignment of arrayAssignments) applyAssignment(arrayAssignment, scope, expander);
  const [program] = argv;
  if (program === undefined || ASSIGNING_BUILTINS.includes(program)) frame.context.globMatches?.hoistToRoot();
  return scopes;
}
