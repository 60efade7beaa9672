// Formats the suggested alternative for a command that a pack's rule stops.

import type { Invocation } from '../../model/invocation.ts';
import { DELETE_VERB_PATTERN } from '../../parsers/http/resource-patterns.ts';
import { ParsedArgs } from '../../util/args.ts';
import { isKnown } from '../../util/placeholders.ts';
import { getOwnProperty, quoteShellWord, splitAtEquals, splitWords } from '../../util/text.ts';

const EXEC_COMMAND_BY_MANAGER: Record<string, string> = { pnpm: 'pnpm exec', yarn: 'yarn', bun: 'bunx' };
/** Matches the variables that select a tool's target. A suggested command repeats their assignments. */
const TARGET_VARIABLE_PATTERN = /_(ENV|PROFILE|REGION|MODULE|PROJECT_NAME|WORKSPACE)$|^(KUBECONFIG|PGHOST|PGPORT)$/;
/** Matches the variables that identify a database. Advice omits their values, which may contain a password. */
const CONNECTION_VARIABLE_PATTERN = /_UR[LI]$|^DB_DATABASE$/;
const SHORT_OPTIONS_PATTERN = /^-[a-z]+$/i;

export const LIST_ADVICE = '{program} {head} list';
export const DRY_RUN_ADVICE = '{line} --dry-run';
export const INSPECT_ADVICE = "see what it holds with the tool's list or describe command, and keep it or back it up.";

const formatArgs = (args: readonly string[]): string =>
  args.map((arg) => (isKnown(arg) ? quoteShellWord(arg) : 'NAME')).join(' ');

/** Returns a predicate that matches the arguments that are one of `options`, or the value of one. */
const createOptionMatcher = (options: string[]) => (arg: string, index: number, args: readonly string[]) =>
  options.includes(arg) || options.includes(`${splitAtEquals(arg)[0]}=`) || options.includes(`${args[index - 1]}=`);

/** Returns `args` without `options`, which are also removed from combined short options such as `-vf`. */
function removeOptions(args: readonly string[], options: string[]): string[] {
  const removeLetters = (arg: string) => arg.replace(/\w/g, (letter) => (options.includes(`-${letter}`) ? '' : letter));
  return args
    .filter((arg) => !options.includes(splitAtEquals(arg)[0]))
    .map((arg) => (SHORT_OPTIONS_PATTERN.test(arg) ? removeLetters(arg) : arg));
}

/** Returns phrases that describe the host, directory and environment in which a suggested command must run. */
function listContextHints({ host, cwd, workspace, context }: Invocation, changedVariables: string[]): string[] {
  const hints: string[] = [];
  if (host) hints.push(`on ${host.name}`);
  else if (cwd !== workspace.cwd) hints.push(`in ${cwd}`);
  if (context.envProvider) hints.push(`under ${context.envProvider}`);
  const connectionVariables = changedVariables.filter((name) => CONNECTION_VARIABLE_PATTERN.test(name));
  return [...hints, ...connectionVariables.map((name) => `with the same ${name}`)];
}

/**
 * Expands the placeholders in `template`: `{exec}` is the package runner, `{program}` the program, `{line}` the whole
 * command, `{without}` its arguments without the options in `pattern`, `{head}` the arguments before the verb, and
 * `{name}` the operand after it. A suggested command without `{line}` or `{without}` inherits the invocation's
 * `targetOptions`.
 */
export function formatPackAdvice(
  template: string,
  invocation: Invocation,
  pattern = '',
  remainingArgs: string[] = [],
  targetOptions = '',
): string {
  const { args, env, workspace } = invocation;
  const verbIndex =
    remainingArgs.length < args.length
      ? args.length - remainingArgs.length - 1
      : args.findIndex((arg) => DELETE_VERB_PATTERN.test(arg));
  const patternOptions = splitWords(pattern.replaceAll('|', ' ')).filter((token) => token[0] === '-');
  const isTargetOption = createOptionMatcher(splitWords(targetOptions));
  const placeholders: Record<string, string> = {
    exec: getOwnProperty(EXEC_COMMAND_BY_MANAGER, workspace.profile.packageManager ?? '') ?? 'npx',
    program: quoteShellWord(invocation.path),
    line: formatArgs([invocation.path, ...args]),
    without: formatArgs(removeOptions(args, patternOptions)),
    head: formatArgs(args.slice(0, verbIndex)),
    name: formatArgs(
      new ParsedArgs(remainingArgs, { valueOptions: targetOptions.match(/\S+(?==)/g)?.join(' ') }).operands.slice(0, 1),
    ),
  };
  const changedVariables = Object.keys(env).filter(
    (name) => env[name] && env[name] !== workspace.env[name] && isKnown(env[name]),
  );
  const targetAssignments = changedVariables
    .filter((name) => TARGET_VARIABLE_PATTERN.test(name))
    .map((name) => `${name}=${quoteShellWord(env[name] ?? '')}`);
  const sentence = template.endsWith('.') ? template : `\`${template}\` only reads, and destroys nothing.`;
  const expandedText = sentence.replace(/`(.*?)`/g, (_, command: string) => {
    const inheritedArgs = /\{(line|without)/.test(command)
      ? []
      : args.slice(command.includes('{head') ? verbIndex : 0).filter(isTargetOption);
    const commandParts = [
      ...targetAssignments,
      command.replace(/\{(\w+)\}/g, (placeholder, placeholderName) => placeholders[placeholderName] ?? placeholder),
      formatArgs(inheritedArgs),
    ];
    return `\`${commandParts.join(' ').replace(/ +/g, ' ').trim()}\``;
  });
  const contextHints = listContextHints(invocation, changedVariables);
  return contextHints.length > 0 && expandedText.includes('`')
    ? `${expandedText} Run it ${contextHints.join(', ')}.`
    : expandedText;
}
