// Handler for Taskfiles: commands, dependencies and static variables. Includes and template functions are not
// supported.

import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { getYamlRootBlock, parseYamlMapping, parseYamlScalar, parseYamlSequence } from '../../parsers/yaml-blocks.ts';
import { isAssignment, ParsedArgs, parseAssignments } from '../../util/args.ts';
import type { Env } from '../../util/env.ts';
import { UNKNOWN } from '../../util/placeholders.ts';
import { getOwnProperty, splitWords } from '../../util/text.ts';
import { applyEnvFiles } from '../shared/wrapper.ts';

const TASKFILE_NAMES = splitWords('Taskfile.yml Taskfile.yaml taskfile.yml Taskfile.dist.yml');

/** Matches a variable reference such as `{{.NAME}}`. */
const VARIABLE_REFERENCE_PATTERN = /\{\{\s*\.?(.*?)\s*\}\}/g;
/** Matches the dynamic part of a variable: an `sh:` command, or everything from a nested reference to the end. */
const DYNAMIC_VALUE_PATTERN = /^sh:.*|\{\{.*/s;
const TASK_CALL_PATTERN = /^task:(.*)/;
const COMMAND_KEY_PATTERN = /^(cmd|defer):/;

/** A parsed Taskfile with its command-line variables and arguments. */
interface Taskfile {
  invocation: Invocation;
  sections: Record<string, string>;
  /** The `NAME=value` operands. */
  overrides: Env;
  /** The arguments after `--`. */
  cliArgs: string;
}

/** Returns the scalar in `block` with its variable references expanded. */
function expandVariables(block: string | undefined, variables: Env): string {
  return parseYamlScalar(block).replace(VARIABLE_REFERENCE_PATTERN, (_, name: string) => {
    const value = parseYamlScalar(getOwnProperty(variables, name) ?? UNKNOWN);
    return value.replace(DYNAMIC_VALUE_PATTERN, UNKNOWN);
  });
}

/** Returns the steps of a task: its dependencies as `task:` calls, followed by its commands. */
function getTaskSteps(body: string | undefined): string[] {
  const { cmds, cmd, deps } = parseYamlMapping(body);
  const toTaskCall = (dependency: string) => (TASK_CALL_PATTERN.test(dependency) ? dependency : `task: ${dependency}`);
  // In the short syntax, the task body consists of the commands only.
  const shorthandCommands = deps ? '' : body;
  return [...parseYamlSequence(deps).map(toTaskCall), ...parseYamlSequence(cmds ?? cmd ?? shorthandCommands)];
}

function runTask(taskfile: Taskfile, name: string, taskInvocation: Invocation): void {
  const { invocation, sections } = taskfile;
  const body = getOwnProperty(parseYamlMapping(sections.tasks), name);
  const { dir: directory, vars: taskVariables, env } = parseYamlMapping(body);
  const variables = {
    ...invocation.env,
    ...parseYamlMapping(sections.vars),
    ...taskfile.overrides,
    ...parseYamlMapping(taskVariables),
    CLI_ARGS: taskfile.cliArgs,
  };
  const expandValue = (block: string | undefined) => expandVariables(block, variables);

  const exportedVariables = { ...parseYamlMapping(sections.env), ...parseYamlMapping(env) };
  for (const key of Object.keys(exportedVariables)) exportedVariables[key] = expandValue(exportedVariables[key]);
  // Variables from the shell take precedence over the Taskfile's.
  const envInvocation = taskInvocation.withContext({ env: { ...exportedVariables, ...taskInvocation.env } });
  const commandInvocation = applyEnvFiles(envInvocation, {
    files: parseYamlSequence(sections.dotenv).map(expandValue),
  });

  invocation.interpreter.runUnlessRecursive(`task ${name}`, () => {
    for (const step of getTaskSteps(body)) {
      const calledTask = TASK_CALL_PATTERN.exec(step)?.[1];
      if (calledTask) {
        runTask(taskfile, expandValue(calledTask), taskInvocation.withChainStep(expandValue(calledTask)));
      } else {
        const script = expandValue(step.replace(COMMAND_KEY_PATTERN, ''));
        commandInvocation.withCwd(expandValue(directory)).runScript(script, { ignoresSyntaxErrors: true });
      }
    }
  });
}

const handleTask: ProgramHandler = (originalInvocation) => {
  const args = new ParsedArgs(originalInvocation.args, { valueOptions: '-d --dir -t --taskfile' });
  if (args.hasOption('-n --dry -l --list -a --list-all --summary --status -h --help')) return;
  const invocation = originalInvocation.withCwd(args.getValue('-d --dir'));
  const candidatePaths = [...args.getValues('-t --taskfile'), ...TASKFILE_NAMES];
  const text = candidatePaths.map((path) => invocation.readFile(path)).find(Boolean) ?? '';
  const operands = args.operands.slice(0, args.separatorIndex);
  const taskfile: Taskfile = {
    invocation,
    sections: parseYamlMapping(getYamlRootBlock(text)),
    overrides: parseAssignments(operands),
    cliArgs: args.operands.slice(operands.length).join(' '),
  };
  const explicitTasks = operands.filter((operand) => !isAssignment(operand));
  const taskNames = explicitTasks.length > 0 ? explicitTasks : ['default'];
  for (const name of taskNames) runTask(taskfile, name, invocation.withChainStep());
};

export default definePack({ id: 'taskfile', programs: { 'task go-task': handleTask } });
