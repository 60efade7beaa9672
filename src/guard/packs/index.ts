// Dispatches an invocation to the packs for its program. This bundle contains the common packs, and tools.ts contains
// the others.

import type { Database } from '../model/effects/data.ts';
import type { CommandResult, Invocation } from '../model/invocation.ts';
import { getProgramName } from '../model/invocation.ts';
import type { CommandRule, Pack } from '../model/pack.ts';
import { hasOption, matchCommand } from '../model/pattern.ts';
import { splitWords } from '../util/text.ts';
import { DATABASE_PACKS, PROGRAMS_BY_PACK } from './catalogue.generated.ts';
import { EVERYDAY } from './everyday.generated.ts';
import { formatPackAdvice } from './shared/advice.ts';
import { filterListing } from './shared/process-listing.ts';
import type { ScriptFile } from './shared/script-file.ts';
import { canReadArguments, readScriptFile, runScriptFile } from './shared/script-file.ts';
import { markEnvInjected } from './shared/wrapper.ts';

const HELP_OPTIONS = ['--help', '-help', '-?'];

/** True if the arguments request help. `-h` followed by an operand may specify a host, and does not count. */
function isHelpRequest({ args }: Invocation, { valueOptions = '' }: Pack): boolean {
  if (args[0] === 'help') return true;
  const optionArgs = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  return optionArgs.some((arg, index) => {
    if (arg !== '-h') return HELP_OPTIONS.includes(arg);
    const isFollowedByOperand = /^[^-]/.test(optionArgs[index + 1] ?? '');
    return !valueOptions.includes('-h') && !isFollowedByOperand;
  });
}

/** Returns the advice of `rule` if it matches the invocation, and otherwise undefined. */
function matchRule(rule: CommandRule, pack: Pack, invocation: Invocation): string | undefined {
  const { command, insteadByCommand = {}, unless, when, instead } = rule;
  for (const pattern of [Object.keys(insteadByCommand), command].flat()) {
    const remainingArgs = matchCommand(pattern, invocation, pack.valueOptions);
    if (!remainingArgs || (unless && hasOption(invocation.args, unless, pack.valueOptions))) continue;
    if (insteadByCommand[pattern] || (when?.(remainingArgs, invocation) ?? true))
      return formatPackAdvice(
        insteadByCommand[pattern] ?? (typeof instead === 'string' ? instead : instead(invocation)),
        invocation,
        pattern,
        remainingArgs,
        pack.targetOptions,
      );
  }
  return undefined;
}

/**
 * Matches a subcommand that writes to a database, such as `migrate`, `db:seed` or `migration:run`.
 * READ_SUBCOMMAND_PATTERN matches the exceptions, which only read or generate files.
 */
const WRITE_SUBCOMMAND_PATTERN = /(^|[:.])(migrate|migrations?|seed|push|upgrade|up|update|loaddata|sync)([:.]|$)/;
const READ_SUBCOMMAND_PATTERN = /(^|[:.])(status|list|show|diff|make|generate|create|new)([:.]|$)|^--dry-run$/;

const isDatabaseWrite = ({ args }: Invocation): boolean =>
  args.some((arg) => WRITE_SUBCOMMAND_PATTERN.test(arg) && !arg.includes('/')) &&
  !args.some((arg) => READ_SUBCOMMAND_PATTERN.test(arg));

function applyPack(pack: Pack, invocation: Invocation): CommandResult | undefined {
  for (const rule of isHelpRequest(invocation, pack) ? [] : pack.rules) {
    const adviceText = 'command' in rule && matchRule(rule, pack, invocation);
    if (!adviceText) continue;
    const lossDetails = { rule: rule.id, loses: rule.loses, instead: adviceText };
    if (!rule.dataLossScope) invocation.emitEffect({ kind: 'destroy', ...lossDetails });
    else
      invocation.emitEffect({
        kind: 'wipe',
        ...lossDetails,
        database: pack.database?.(invocation) ?? {},
        partial: rule.dataLossScope === 'part',
      });
  }
  if (pack.database && isDatabaseWrite(invocation) && !isHelpRequest(invocation, pack)) {
    invocation.emitEffect({ kind: 'change-database', database: pack.database(invocation) });
  }
  const handlerEntry = Object.entries(pack.programs ?? {}).find(([programNames]) =>
    programNames.split(' ').includes(invocation.program),
  );
  return handlerEntry?.[1](invocation) ?? undefined;
}

type ToolPackLoader = () => typeof import('./tools.ts');

function loadPacksById(packIds: readonly string[], loadTools: ToolPackLoader): Pack[] {
  const findPack = (packs: Pack[], id: string) => packs.find((pack) => pack.id === id);
  return packIds.flatMap((id) => findPack(EVERYDAY, id) ?? findPack(loadTools().TOOLS, id) ?? []);
}

const getPackIdsForProgram = (program: string): string[] =>
  Object.keys(PROGRAMS_BY_PACK).filter((id) => PROGRAMS_BY_PACK[id]?.includes(program));

/** Returns the target database of each database tool that `init` detected in the project. */
export function getToolDatabases(invocation: Invocation, loadTools: ToolPackLoader): Database[] {
  const detectedPackIds = DATABASE_PACKS.filter((id) => invocation.workspace.profile.packs.includes(id));
  return loadPacksById(detectedPackIds, loadTools).flatMap((pack) => pack.database?.(invocation) ?? []);
}

/** Programs that run a project's own tools. */
const PACKAGE_RUNNERS = splitWords('npx bunx npm pnpm yarn bun node python php bundle uv poetry');

/** Treats an unknown program as a launcher if a database tool or a package runner follows its `--`. */
function runCommandAfterSeparator(invocation: Invocation): void {
  if (!invocation.args.includes('--')) return;
  const command = invocation.args.slice(invocation.args.indexOf('--') + 1);
  const program = getProgramName(command[0] ?? '');
  const isDatabaseTool = getPackIdsForProgram(program).some((id) => DATABASE_PACKS.includes(id));
  if (isDatabaseTool || PACKAGE_RUNNERS.includes(program)) markEnvInjected(invocation).runCommand(command);
}

/** Applies `packs` in order, and returns the last known result. */
function applyPacks(packs: readonly Pack[], invocation: Invocation): CommandResult | undefined {
  let result: CommandResult | undefined;
  for (const pack of packs) result = applyPack(pack, invocation) ?? result;
  return result;
}

/** Like `applyPacks`, but later commands do not see the effects. Rules still check them. */
function applyPacksWithoutJournaling(packs: readonly Pack[], invocation: Invocation): CommandResult | undefined {
  const { journal } = invocation.workspace;
  const previousEntries = [...journal.entries];
  try {
    return applyPacks(packs, invocation);
  } finally {
    journal.entries = previousEntries;
  }
}

/** The packs for system utilities, such as `ls`, `rm` and `git`, for which a project has no binstubs. */
const SYSTEM_UTILITY_PACK_IDS = splitWords(
  'disks files find git grep http processes rsync shells text viewers windows',
);

/** Matches a path in the directories where Composer and Python's venv install the programs of dependencies. */
const DEPENDENCY_BIN_PATTERN = /(^|[/\\])(vendor|\.?venv)[/\\]bin[/\\][^/\\]+$/;

/**
 * Interprets a script that has the name of a system utility, such as `./rm`. It may be a wrapper for that utility, so
 * `packs` check its arguments. Only the script determines the result and the state after it: `./cp a b` need not leave
 * a copy, and `./git stash` need not save anything.
 */
function runShadowingScript(invocation: Invocation, script: ScriptFile, packs: Pack[]): CommandResult | undefined {
  const utilityResult = canReadArguments(script) ? applyPacksWithoutJournaling(packs, invocation) : undefined;
  const scriptResult = runScriptFile(invocation, script);
  // A preview looks for secrets in the output, and a wrapper prints what the utility prints.
  return scriptResult ?? (invocation.interpreter.isPreview ? { stdout: utilityResult?.stdout } : undefined);
}

/**
 * Interprets a script that has the name of a tool, such as `bin/rails`. It is assumed to be a binstub, so `packs` apply
 * as they do to the tool itself.
 */
function runBinstub(invocation: Invocation, script: ScriptFile, packs: Pack[]): CommandResult | undefined {
  const toolResult = applyPacks(packs, invocation);
  if (toolResult && DEPENDENCY_BIN_PATTERN.test(invocation.path)) return toolResult;
  const scriptResult = runScriptFile(invocation, script);
  return toolResult ? { stdout: toolResult.stdout } : scriptResult;
}

function runScriptProgram(invocation: Invocation, script: ScriptFile, packs: Pack[]): CommandResult | undefined {
  const isDependency = DEPENDENCY_BIN_PATTERN.test(invocation.path);
  const shadowsUtility = !isDependency && packs.some(({ id }) => SYSTEM_UTILITY_PACK_IDS.includes(id));
  return shadowsUtility ? runShadowingScript(invocation, script, packs) : runBinstub(invocation, script, packs);
}

/** Interprets the program as a script or through its packs, and returns the command's result if it is known. */
export function runProgram(invocation: Invocation, loadTools: ToolPackLoader): CommandResult | undefined {
  const script = readScriptFile(invocation);
  const listingResult = script ? undefined : filterListing(invocation);
  if (listingResult) return listingResult;
  const packs = loadPacksById(getPackIdsForProgram(invocation.program), loadTools);
  const result = script ? runScriptProgram(invocation, script, packs) : applyPacks(packs, invocation);
  if (!result && packs.length === 0) runCommandAfterSeparator(invocation);
  return result;
}
