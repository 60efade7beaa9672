// Splits a command line into options and operands.
import { splitAtEquals, splitWords } from './text.ts';

export interface OptionGrammar {
  /** The options that take a value, separated by spaces. */
  valueOptions?: string;
  /** Long options that the tool also accepts abbreviated, as git and GNU tools do. */
  longOptions?: string;
  /** Options end at the first operand, as in a wrapper whose operands are another command. */
  stopsAtOperand?: boolean;
  /** Matches the options that are known to take no value. Used only by `listArgParses`. */
  flagPattern?: RegExp;
}

/** `NAME=` at the start of a word. */
const ASSIGNMENT_PATTERN = /^[A-Za-z_]\w*=/;

/** With `stopsAtOperand`, each ambiguous option adds one parse. Otherwise it doubles the number of parses. */
const MAX_AMBIGUOUS_OPTIONS = { stopsAtOperand: 32, anywhere: 6 };

/** A single dash is an operand that denotes stdin. */
const isOption = (arg: string): boolean => arg.length > 1 && arg[0] === '-';

/** Returns the long options that may be abbreviated, each also in its `--no-` form. */
function listAbbreviableOptions({ longOptions, valueOptions = '' }: OptionGrammar): string[] {
  if (!longOptions) return [];
  const names = splitWords(`${longOptions} ${valueOptions}`);
  return [...names, ...names.map((name) => name.replace('--', '--no-'))];
}

/** Returns `--force` for `--for`. */
function expandAbbreviation(rawName: string, grammar: OptionGrammar): string {
  const knownOptions = listAbbreviableOptions(grammar);
  if (knownOptions.includes(rawName)) return rawName;
  return knownOptions.find((name) => name.startsWith(rawName)) ?? rawName;
}

/** A parsed command line. The `names` parameter of each method is a space-separated list of options. */
export class ParsedArgs {
  readonly operands: string[] = [];
  options: [name: string, value: string | undefined][] = [];
  /** The number of operands before `--`, or undefined if there is no `--`. */
  readonly separatorIndex: number | undefined;
  /** The options followed by an operand that may actually be their value. */
  readonly ambiguousOptions: string[] = [];

  constructor(args: readonly string[], grammar: OptionGrammar = {}) {
    const valueOptions = splitWords(grammar.valueOptions ?? '');
    let index = 0;
    const readNextArg = () => args[index++];
    while (index < args.length) {
      const previousArg = args[index - 1];
      const arg = readNextArg() ?? '';
      if (arg === '--') {
        this.separatorIndex = this.operands.length;
        break;
      }
      if (!isOption(arg)) {
        this.addOperand(arg, previousArg);
        if (grammar.stopsAtOperand) break;
        continue;
      }
      const [rawName, attachedValue] = splitAtEquals(arg);
      // Some tools have long options with one dash, such as `-var`.
      const isSingleDashLongOption = rawName.length > 2 && valueOptions.includes(rawName);
      if (arg.startsWith('--') || isSingleDashLongOption) {
        const name = expandAbbreviation(rawName, grammar);
        const consumesNextArg = attachedValue === undefined && valueOptions.includes(name);
        this.options.push([name, consumesNextArg ? readNextArg() : attachedValue]);
      } else {
        this.addCluster(arg, valueOptions, readNextArg);
      }
    }
    for (const operand of args.slice(index)) this.operands.push(operand);
  }

  private addOperand(operand: string, previousArg: string | undefined): void {
    const [option, value] = this.options.at(-1) ?? [];
    const followsFlag = option === previousArg && value === undefined;
    if (option && followsFlag) this.ambiguousOptions.push(option);
    this.operands.push(operand);
  }

  /**
   * Parses a cluster such as `-rf`. An option that takes a value consumes the rest of the cluster, or else the next
   * argument.
   */
  private addCluster(cluster: string, valueOptions: string[], readNextArg: () => string | undefined): void {
    for (let index = 1; index < cluster.length; index++) {
      const name = `-${cluster[index]}`;
      if (valueOptions.includes(name)) {
        this.options.push([name, cluster.slice(index + 1) || readNextArg()]);
        return;
      }
      this.options.push([name, undefined]);
    }
  }

  /** Returns the occurrences of the options in `names`. A `--no-X` cancels all earlier ones. */
  getOptions(names: string): ParsedArgs['options'] {
    const optionNames = splitWords(names);
    const isNegation = (name: string): boolean => {
      if (!name.startsWith('--no-') || optionNames.includes(name)) return false;
      return optionNames.includes(name.replace('--no-', '--'));
    };
    const startIndex = this.options.findLastIndex(([name]) => isNegation(name)) + 1;
    return this.options.slice(startIndex).filter(([name]) => optionNames.includes(name));
  }

  countOptions(names: string): number {
    return this.getOptions(names).length;
  }

  hasOption(names: string): boolean {
    return this.countOptions(names) > 0;
  }

  getValues(names: string): string[] {
    const values = this.getOptions(names).map(([, value]) => value);
    return values.filter((value) => value !== undefined);
  }

  /** Returns the last value, which takes precedence in most tools. */
  getValue(names: string): string | undefined {
    return this.getValues(names).at(-1);
  }
}

/**
 * Returns every possible parse of `args`, because an option that `grammar` does not list may or may not take a value.
 * In the first parse, none does. `resolvedOptions` are those that an outer recursive call has already decided.
 */
export function listArgParses(
  args: readonly string[],
  grammar: OptionGrammar = {},
  resolvedOptions: string[] = [],
): ParsedArgs[] {
  const defaultParse = new ParsedArgs(args, grammar);
  const isUnresolved = (name: string) => !resolvedOptions.includes(name) && !grammar.flagPattern?.test(name);
  const option = defaultParse.ambiguousOptions.find(isUnresolved);
  const limit = grammar.stopsAtOperand ? MAX_AMBIGUOUS_OPTIONS.stopsAtOperand : MAX_AMBIGUOUS_OPTIONS.anywhere;
  if (!option || resolvedOptions.length >= limit) return [defaultParse];
  const grammarWithValue = { ...grammar, valueOptions: `${grammar.valueOptions ?? ''} ${option}` };
  const nextResolvedOptions = [...resolvedOptions, option];
  const parsesAsFlag = listArgParses(args, grammar, nextResolvedOptions);
  return [...parsesAsFlag, ...listArgParses(args, grammarWithValue, nextResolvedOptions)];
}

/** Returns the last value of an option in `names`, for a tool whose grammar is unknown. */
export function findOptionValue(args: readonly string[], names: string): string | undefined {
  const optionNames = splitWords(names);
  const index = args.findLastIndex((arg) => optionNames.includes(splitAtEquals(arg)[0]));
  if (index < 0) return undefined;
  const [, attachedValue] = splitAtEquals(args[index] ?? '');
  return attachedValue ?? args[index + 1];
}

export const isAssignment = (word: string): boolean => ASSIGNMENT_PATTERN.test(word);

/** Parses the `NAME=value` items into a record of variables. */
export function parseAssignments(items: readonly string[]): Record<string, string> {
  const pairs = items.filter(isAssignment).map(splitAtEquals);
  return Object.fromEntries(pairs.map(([name, value = '']) => [name, value]));
}
