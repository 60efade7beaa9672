import type { LoadCandidates } from '../../database-config/env-files.ts';
import {
  createDefiniteLoad,
  createLastWinsLoad,
  getDotenvDefaultLoads,
  getNodeEnvLoads,
} from '../../database-config/env-files.ts';
import { interpretCode } from '../../interpreters/code/inline-code.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import type { Language } from '../../parsers/code-literals.ts';
import { ParsedArgs, parseAssignments } from '../../util/args.ts';
import { getBaseName } from '../../util/paths.ts';
import { getOwnProperty, isRecord, parseJsonObject } from '../../util/text.ts';
import { FRAMEWORK_CLI_PATTERN, getRuntimeLanguage, RUNTIME_SPECS, runCodeFile } from '../shared/script-file.ts';
import { applyEnvFiles, runInEachEnvironment, runPackageBinary } from '../shared/wrapper.ts';

/** Runs a task from deno.json, or else the package.json script of that name. */
function runDenoTask(invocation: Invocation): CommandResult {
  const operands = new ParsedArgs(invocation.args, { valueOptions: '--cwd -c --config' }).operands.slice(1);
  const { tasks } = parseJsonObject(invocation.readFile('deno.json')) ?? {};
  const task = isRecord(tasks) ? getOwnProperty(tasks, operands[0] ?? '') : undefined;
  const command = isRecord(task) ? task.command : task;
  return typeof command === 'string'
    ? invocation.withChainStep().runScript(command, { ignoresSyntaxErrors: true })
    : invocation.runCommand(['npm', 'run', ...operands]);
}

/** Returns the index of Python's `-m`, or -1. A `-m` after an operand is an argument of the script. */
function findModuleOptionIndex(args: readonly string[]): number {
  const index = args.findIndex((arg) => arg === '-m' || !arg.startsWith('-'));
  return args[index] === '-m' ? index : -1;
}

const handleInterpreter: ProgramHandler = (originalInvocation): CommandResult | undefined => {
  const language = getRuntimeLanguage(originalInvocation.program);
  if (!language) return undefined;
  const { inlineCodeOptions, valueOptions } = RUNTIME_SPECS[language];
  const moduleOptionIndex = language === 'python' ? findModuleOptionIndex(originalInvocation.args) : -1;
  if (moduleOptionIndex >= 0) {
    const [moduleName = '', ...rest] = originalInvocation.args.slice(moduleOptionIndex + 1);
    runCodeFile(originalInvocation, originalInvocation.program, `${moduleName.replaceAll('.', '/')}.py`);
    return originalInvocation.runCommand([moduleName === 'django' ? 'django-admin' : moduleName, ...rest]);
  }
  if (originalInvocation.program === 'deno' && originalInvocation.args[0] === 'task')
    return runDenoTask(originalInvocation);
  const interpreterArgs =
    originalInvocation.program === 'deno'
      ? originalInvocation.args.slice(originalInvocation.args[0] === 'run' ? 1 : 0)
      : originalInvocation.args;
  const args = new ParsedArgs(interpreterArgs, {
    valueOptions: `${inlineCodeOptions} ${valueOptions}`,
    stopsAtOperand: true,
  });
  const invocation = applyEnvFiles(
    originalInvocation,
    createLastWinsLoad(args.getValues('--env-file --env-file-if-exists')),
  );
  return runInEachEnvironment(invocation, getPreloadedEnvFiles(invocation, args), (loadedInvocation) =>
    runInterpreterTarget(loadedInvocation, language, args),
  );
};

/** Returns the env files that a preloaded module, such as `-r dotenv/config`, may load before the program starts. */
function getPreloadedEnvFiles(invocation: Invocation, args: ParsedArgs): LoadCandidates {
  const preloadedModules = [...args.getValues('-r --require --import'), invocation.env.NODE_OPTIONS].join();
  if (preloadedModules.includes('dotenv-flow/config')) return getNodeEnvLoads(invocation.env);
  if (!preloadedModules.includes('dotenv/config')) return createDefiniteLoad();
  const { dotenv_config_path: path = invocation.env.DOTENV_CONFIG_PATH } = parseAssignments(args.operands);
  return getDotenvDefaultLoads({ ...invocation.env, DOTENV_CONFIG_PATH: path }, 'preload');
}

/** Each captures the package name of a file: in node_modules, in a haltline checkout, or in Deno's `npm:` specifier. */
const PACKAGE_FILE_PATTERNS = [
  /.*node_modules\/(?:\.bin\/)?((?:@[^/]+\/)?[^/]+)/,
  /(haltline)\/dist\/cli\.js$/,
  /^npm:(.+)/,
];

function runInterpreterTarget(invocation: Invocation, language: Language, args: ParsedArgs): CommandResult | undefined {
  const { inlineCodeOptions } = RUNTIME_SPECS[language];
  const [file = '-', ...rest] = args.operands;
  if (args.hasOption('--run')) return invocation.runCommand(['npm', 'run', ...args.getValues('--run')]);
  if (args.hasOption('--test --version --check -l -S')) return undefined;
  if (args.hasOption(inlineCodeOptions) || file === '-') {
    const code = args.hasOption(inlineCodeOptions) ? args.getValues(inlineCodeOptions).join('\n') : invocation.stdin;
    if (code) interpretCode(invocation, language, code);
    return undefined;
  }
  const packageName = PACKAGE_FILE_PATTERNS.map((pattern) => pattern.exec(file)?.[1]).find(Boolean);
  if (packageName) return runPackageBinary(invocation, [packageName, ...rest]);
  if (FRAMEWORK_CLI_PATTERN.test(getBaseName(file)) || file.includes('vendor/bin/'))
    return invocation.runCommand([file, ...rest]);
  return runCodeFile(invocation, invocation.program, file);
}

export default definePack({
  id: 'code',
  programs: { 'python py pypy node nodejs tsx ts-node deno vite-node ruby php': handleInterpreter },
});
