// Handler for make and just: runs the recipe of each goal after its prerequisites.

import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { Makefile } from '../../parsers/makefile.ts';
import { isAssignment, ParsedArgs, parseAssignments } from '../../util/args.ts';

const FILE_OPTIONS = '-f --file --makefile --justfile';
const MAKE_GRAMMAR = { valueOptions: `${FILE_OPTIONS} -C --directory -I -o -W` };
const MAKEFILE_NAMES = ['GNUmakefile', 'makefile', 'Makefile'];
const JUSTFILE_NAMES = ['justfile', 'Justfile', '.justfile'];

/** Matches the `@`, `+` and `-` prefixes of a recipe line, which suppress echoing or ignore errors. */
const RECIPE_PREFIX_PATTERN = /^[@+\s-]+/;
/** Matches the job count in `-j 4`, which is parsed as an operand. */
const JOB_COUNT_PATTERN = /^\d+$/;

/** Returns the content of the first existing makefile, from the file options or else from the default names. */
function readMakefile(invocation: Invocation, args: ParsedArgs): string {
  const explicitFiles = args.getValues(FILE_OPTIONS);
  const defaultFiles = invocation.program === 'just' ? JUSTFILE_NAMES : MAKEFILE_NAMES;
  const contents = (explicitFiles.length > 0 ? explicitFiles : defaultFiles).map((file) => invocation.readFile(file));
  return contents.find((content) => content !== undefined) ?? '';
}

/** Returns the shell scripts of `recipe`: one per line, or a single script with a shebang or `.ONESHELL`. */
function getRecipeScripts(makefile: Makefile, targetName: string, recipe: string[]): string[] {
  const expandedLines = recipe.map((line) => makefile.expandForShell(line, targetName));
  const commands = expandedLines.map((line) => line.replace(RECIPE_PREFIX_PATTERN, ''));
  const hasShebang = commands[0]?.startsWith('#!');
  const isSingleScript = hasShebang || makefile.targets.has('.ONESHELL');
  return isSingleScript ? [commands.join('\n')] : commands;
}

const handleMake: ProgramHandler = (originalInvocation) => {
  const args = new ParsedArgs(originalInvocation.args, MAKE_GRAMMAR);
  if (args.hasOption('-n --dry-run --just-print -q -l --list --version')) return;
  const invocation = originalInvocation.withCwd(args.getValue('-C --directory'));
  const overrides = parseAssignments(args.operands);
  const makefile = new Makefile(invocation, readMakefile(invocation, args), overrides);
  const env = { ...makefile.getExportedEnv(), ...overrides };

  const visitedTargets = new Set<string>();
  const buildTarget = (targetName: string, targetInvocation: Invocation): void => {
    const target = makefile.targets.get(targetName);
    if (!target || visitedTargets.has(targetName)) return;
    visitedTargets.add(targetName);
    for (const prerequisite of target.prerequisites) {
      invocation.interpreter.runNested(() => buildTarget(prerequisite, targetInvocation.withChainStep(prerequisite)));
    }
    for (const script of getRecipeScripts(makefile, targetName, target.recipe)) {
      targetInvocation.runScript(script, { ignoresSyntaxErrors: true });
    }
  };
  const isGoal = (operand: string) => !isAssignment(operand) && !JOB_COUNT_PATTERN.test(operand);
  const explicitGoals = args.operands.filter(isGoal);
  const goals = explicitGoals.length > 0 ? explicitGoals : [makefile.defaultGoal ?? ''];
  for (const goal of goals) buildTarget(goal, invocation.withEnv(env).withChainStep());
};

export default definePack({ id: 'make', programs: { 'make gmake just': handleMake } });
