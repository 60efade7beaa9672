// Helpers shared by the handlers of wrapper programs, which run another command.

import type { EnvFileLoad, LoadCandidates } from '../../database-config/env-files.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import type { OptionGrammar, ParsedArgs } from '../../util/args.ts';
import { isAssignment, listArgParses, parseAssignments } from '../../util/args.ts';
import { parseEnvFile } from '../../util/env.ts';
import { isKnown, UNKNOWN } from '../../util/placeholders.ts';

/** Calls `runCommand` for each possible parse of `args`, and returns the result of the first. */
export function runEachParse(
  args: readonly string[],
  grammar: OptionGrammar,
  runCommand: (args: ParsedArgs) => CommandResult | undefined,
): CommandResult | undefined {
  const candidateParses = listArgParses(args, { stopsAtOperand: true, ...grammar });
  return candidateParses
    .filter((parsedArgs, index) => index === 0 || parsedArgs.operands.length > 0)
    .map(runCommand)[0];
}

/**
 * Returns a handler that runs the operands as a command, after the wrapper's options and `skippedOperandCount`
 * operands.
 */
export const createWrapperHandler =
  (valueOptions = '', skippedOperandCount = 0): ProgramHandler =>
  (invocation) =>
    runEachParse(
      invocation.args,
      { valueOptions, flagPattern: /^-\w$|^--(foreground|preserve-status|verbose)$/ },
      (args) => invocation.runCommand(args.operands.slice(skippedOperandCount)),
    );

/** Runs `operands` as a command that may start with `NAME=value` assignments. */
export function runWithAssignments(invocation: Invocation, operands: readonly string[]): CommandResult {
  const commandIndex = operands.findIndex((operand) => !isAssignment(operand));
  return commandIndex < 0
    ? {}
    : invocation.withEnv(parseAssignments(operands.slice(0, commandIndex))).runCommand(operands.slice(commandIndex));
}

/**
 * Returns `invocation` with the variables of the env files in `load`. A file with an unknown path may set any variable.
 */
export function applyEnvFiles(invocation: Invocation, load: EnvFileLoad): Invocation {
  let loadedInvocation = invocation;
  for (const file of load.files) {
    if (isKnown(file)) {
      const variables = parseEnvFile(invocation.readFile(file));
      const followsUnknownFile = loadedInvocation.context.envProvider !== invocation.context.envProvider;
      loadedInvocation = loadedInvocation.withContext({
        envFiles: [...(loadedInvocation.context.envFiles ?? []), { path: invocation.resolvePath(file), variables }],
      });
      if (load.overridesExisting) loadedInvocation = loadedInvocation.withEnv(variables);
      else if (!followsUnknownFile)
        loadedInvocation = loadedInvocation.withContext({ env: { ...variables, ...loadedInvocation.env } });
    } else {
      loadedInvocation = load.overridesExisting
        ? markEnvInjected(loadedInvocation)
        : loadedInvocation.withContext({ envProvider: invocation.program });
    }
  }
  return loadedInvocation;
}

/** Calls `runCommand` once for each distinct environment that `loads` may produce, and returns the first result. */
export function runInEachEnvironment<T>(
  invocation: Invocation,
  loads: LoadCandidates,
  runCommand: (loadedInvocation: Invocation) => T,
): T | undefined {
  const loadedInvocations = loads.map((load) => applyEnvFiles(invocation, load));
  const invocationsByEnv = new Map(
    loadedInvocations.map((candidate) => [JSON.stringify(Object.entries(candidate.env).sort()), candidate]),
  );
  const runAlternative = invocation.workspace.journal.fork();
  return [...invocationsByEnv.values()].map((candidate) => runAlternative(() => runCommand(candidate)))[0];
}

/**
 * Runs the binary of a package specifier such as `prisma@6` or `@mikro-orm/cli`, or of haltline given as a tarball or
 * git URL.
 */
export function runPackageBinary(
  invocation: Invocation,
  [packageSpecifier = '', ...args]: readonly string[],
): CommandResult {
  const program = /haltline[^/]*\/?$/.test(packageSpecifier)
    ? 'haltline'
    : packageSpecifier.replace(/(?<=.)(@|==).*/, '').replace(/^@(.*)\/cli$|^(netlify|kysely)-c(?:li|tl)$/, '$1$2');
  return packageSpecifier
    ? invocation.runCommand([program, ...args.filter((arg, index) => index > 0 || arg !== '--')])
    : {};
}

export const handleNpx: ProgramHandler = (invocation) => {
  const valueOptions = '-p --package -c --call --from --with -w --workspace --prefix --spec --python';
  return runEachParse(invocation.args, { valueOptions, flagPattern: /^-\w$|^--(yes|no\b|quiet|bun)/ }, (args) => {
    const shellCommand = args.getValue('-c --call');
    return shellCommand ? invocation.runScript(shellCommand) : runPackageBinary(invocation, args.operands);
  });
};

/** Matches the names of variables that may identify a database. */
const DATABASE_VARIABLE_PATTERN = /_UR[LI]$|DATABASE|^(DB_|PG|MYSQL_)|DSN|DBSTRING/;

/**
 * Returns `invocation` as run by a wrapper that injects variables from an external source. All database variables
 * become unknown.
 */
export function markEnvInjected(invocation: Invocation): Invocation {
  const databaseVariables = Object.keys(invocation.env).filter((name) => DATABASE_VARIABLE_PATTERN.test(name));
  const env = Object.fromEntries(databaseVariables.map((name) => [name, UNKNOWN]));
  return invocation.withChainStep(invocation.program).withEnv(env).withContext({ envProvider: invocation.program });
}
