// Parses Makefiles and justfiles: simple variables, prerequisites and recipes. Pattern rules and most functions are not
// supported.

import type { Invocation } from '../model/invocation.ts';
import type { Env } from '../util/env.ts';
import { UNKNOWN } from '../util/placeholders.ts';
import { getOwnProperty, splitWords } from '../util/text.ts';

interface MakeTarget {
  prerequisites: string[];
  recipe: string[];
}

/** Limits recursion, because variable references and includes can be cyclic. */
const MAX_EXPANSION_DEPTH = 8;
const MAX_INCLUDE_DEPTH = 3;

/** A placeholder for `$$` during expansion, so that it is not parsed as the start of a reference. */
const ESCAPED_DOLLAR = '\0';

/** Matches `export NAME := value`, with any of make's assignment operators. */
const ASSIGNMENT_PATTERN = /^(export\s+|override\s+)?([\w.-]+)\s*(:{1,3}=|[?+!]?=)\s*(.*)/;
/** Captures the targets, prerequisites and inline recipe of `clean distclean: stop ; rm -rf dist`. */
const RULE_PATTERN = /^([^:=]+?)\s*::?([^;]*)(?:;(.*))?/;
const CONDITIONAL_PATTERN = /^ifn?(eq|def)\b/;
const LINE_CONTINUATION_PATTERN = /\\\r?\n\s*/g;
const DEFINE_BLOCK_PATTERN = /^define [\s\S]*?^endef/gm;
const QUOTED_VALUE_PATTERN = /^(["'])(.*)\1$/;

/** Matches an innermost `$(NAME)` or `${NAME}`, one of `$$ $@ $< $^`, or just's `{{ name }}`. */
const REFERENCE_PATTERN = /\$(?:[({]([^(){}]*)[)}]|([$@<^]))|\{\{\s*(.*?)\s*\}\}/g;
/** Matches a function call inside a reference: `patsubst %.c,%.o,a.c`. */
const FUNCTION_CALL_PATTERN = /^(\w+)\s+(.*)/;
/** Matches a substitution inside a reference: `SOURCES:.c=.o`. */
const SUBSTITUTION_PATTERN = /^([\w.-]+):(.*?)=(.*)/;
const INVALID_NAME_CHARACTER_PATTERN = /[\s:(]/;

/**
 * Replaces each word of `wordList` that matches `fromPattern` with `toPattern`, like make's patsubst. `%` is the stem.
 */
function substitutePattern(wordList: string, fromPattern: string, toPattern: string): string {
  const pattern = new RegExp(`^${RegExp.escape(fromPattern).replace(RegExp.escape('%'), '(.*)')}$`);
  const substituteWord = (word: string) => {
    // An unknown word has an unknown stem, but the rest of the replacement is known.
    const stem = word === UNKNOWN ? word : pattern.exec(word)?.[1];
    return stem === undefined ? word : toPattern.replace('%', () => stem);
  };
  return splitWords(wordList).map(substituteWord).join(' ');
}

/**
 * The make functions that commonly produce build output paths. `wildcard` returns its pattern for the shell to expand.
 */
const MAKE_FUNCTIONS: Record<string, (...args: string[]) => string> = {
  wildcard: (pattern = '') => pattern,
  patsubst: (fromPattern = '', toPattern = '', wordList = '') => substitutePattern(wordList, fromPattern, toPattern),
  addprefix: (prefix = '', wordList = '') => substitutePattern(wordList, '%', `${prefix}%`),
};

export class Makefile {
  readonly targets = new Map<string, MakeTarget>();
  private readonly variables = new Map<string, string>([
    ['MAKE', 'make'],
    ['RM', 'rm -f'],
  ]);
  private readonly exportedNames: string[] = [];
  /** Conditionals are not evaluated, so if the file has one, any assignment may be skipped. */
  private hasConditional = false;
  private readonly invocation: Invocation;
  private readonly isJustfile: boolean;
  /** The variables that assignments in the file cannot override. */
  private readonly overrideVariables: Env;

  constructor(invocation: Invocation, text: string, overrides: Env) {
    this.invocation = invocation;
    this.isJustfile = invocation.program === 'just';
    this.overrideVariables = { CURDIR: invocation.cwd, PWD: invocation.cwd, ...overrides };
    this.parseSource(text, 0);
  }

  /** The target to build if the command line names none. */
  get defaultGoal(): string | undefined {
    const isRegularTarget = (name: string) => name[0] !== '.' && !name.includes('%');
    const firstTarget = [...this.targets.keys()].find(isRegularTarget);
    return this.variables.get('.DEFAULT_GOAL') ?? firstTarget;
  }

  /** Returns the variables that the file exports to its recipes. */
  getExportedEnv(): Env {
    const env: Record<string, string> = {};
    // make re-exports each variable inherited from the environment, with the value that the file assigns.
    for (const [name, value] of this.isJustfile ? [] : this.variables) {
      const inheritedValue = getOwnProperty(this.invocation.env, name);
      if (inheritedValue === undefined || name in this.overrideVariables) continue;
      env[name] = this.hasConditional ? UNKNOWN : this.expandForShell(value);
    }
    for (const name of this.exportedNames) {
      env[name] = this.expandForShell(this.variables.get(name) ?? '');
    }
    return env;
  }

  /** Expands `text` as it is passed to the shell in a recipe of `target`. */
  expandForShell(text: string, target = ''): string {
    return this.expandReferences(text, target).replaceAll(ESCAPED_DOLLAR, '$');
  }

  private expandReferences(text: string, target = '', depth = 0): string {
    const expandedText = text.replace(
      REFERENCE_PATTERN,
      (reference, name?: string, automaticVariable?: string, justName?: string) => {
        // make passes just's references to the shell unchanged, and vice versa.
        const isJustReference = justName !== undefined;
        if (isJustReference !== this.isJustfile) return reference;
        if (automaticVariable === '$') return ESCAPED_DOLLAR;
        if (automaticVariable === '@') return target;
        if (automaticVariable) return UNKNOWN;
        return this.evaluateReference(name ?? justName ?? '', target, depth);
      },
    );
    this.invocation.interpreter.countCommand();
    if (this.isJustfile || expandedText === text) return expandedText;
    // The innermost references are now expanded, so the enclosing ones can be matched.
    const hasReference = expandedText.includes('$(') || expandedText.includes('${');
    if (!hasReference || depth > MAX_EXPANSION_DEPTH) return expandedText;
    return this.expandReferences(expandedText, target, depth + 1);
  }

  /** Evaluates the text between the brackets of a reference. */
  private evaluateReference(referenceBody: string, target: string, depth: number): string {
    const [, functionName, argumentText = ''] = FUNCTION_CALL_PATTERN.exec(referenceBody) ?? [];
    if (functionName) {
      const args = argumentText.split(/\s*,\s*/);
      return getOwnProperty(MAKE_FUNCTIONS, functionName)?.(...args) ?? UNKNOWN;
    }
    if (depth > MAX_EXPANSION_DEPTH) return UNKNOWN;
    const [, name, fromPattern = '', toPattern = ''] = SUBSTITUTION_PATTERN.exec(referenceBody) ?? [];
    if (name) {
      const wordList = this.expandReferences(`$(${name})`, target, depth + 1);
      // `.c=.o` is shorthand for `%.c=%.o`.
      const stem = fromPattern.includes('%') ? '' : '%';
      return substitutePattern(wordList, stem + fromPattern, stem + toPattern);
    }
    if (INVALID_NAME_CHARACTER_PATTERN.test(referenceBody)) return UNKNOWN;
    const value = getOwnProperty(this.overrideVariables, referenceBody) ?? this.getVariable(referenceBody);
    const defaultValue = this.isJustfile ? UNKNOWN : '';
    return this.expandReferences(value ?? defaultValue, target, depth + 1);
  }

  private getVariable(name: string): string | undefined {
    return this.variables.get(name) ?? getOwnProperty(this.invocation.env, name);
  }

  private parseSource(text: string, depth: number): void {
    const normalizedText = text.replace(LINE_CONTINUATION_PATTERN, ' ').replace(DEFINE_BLOCK_PATTERN, '');
    // The targets of the most recent rule, which receive the following recipe lines.
    let currentTargets: MakeTarget[] = [];
    for (const line of normalizedText.split(/\r?\n/)) {
      const isRecipe = line[0] === '\t' || (this.isJustfile && line[0] === ' ');
      const code = line.replace(/#.*/, '').trim();
      const isInclude = code.startsWith('include ') || code.startsWith('-include ');
      const assignment = ASSIGNMENT_PATTERN.exec(code);
      const rule = RULE_PATTERN.exec(code);
      if (CONDITIONAL_PATTERN.test(code)) this.hasConditional = true;
      if (isRecipe) {
        for (const target of currentTargets) target.recipe.push(line.trim());
      } else if (assignment) this.applyAssignment(assignment);
      else if (isInclude && depth < MAX_INCLUDE_DEPTH) this.parseIncludes(code, depth);
      else if (rule) currentTargets = this.addRule(rule);
    }
  }

  private parseIncludes(line: string, depth: number): void {
    const [, ...files] = splitWords(this.expandReferences(line));
    for (const file of files) this.parseSource(this.invocation.readFile(file) ?? '', depth + 1);
  }

  private applyAssignment(match: RegExpExecArray): void {
    const [, keyword, name = '', operator, rawValue = ''] = match;
    if (keyword?.startsWith('export')) this.exportedNames.push(name);
    const previousValue = this.getVariable(name);
    if (operator === '?=' && previousValue !== undefined) return;
    let value = this.isJustfile ? rawValue.replace(QUOTED_VALUE_PATTERN, '$2') : rawValue;
    // `!=` assigns the output of a shell command.
    if (operator === '!=') value = UNKNOWN;
    if (operator === '+=') value = `${previousValue ?? ''} ${value}`;
    this.variables.set(name, value);
  }

  /** Registers the targets on a rule's first line and returns them. */
  private addRule(match: RegExpExecArray): MakeTarget[] {
    const [, targetText = '', prerequisiteText = '', recipe] = match;
    // In a justfile, a leading `@` suppresses echoing, and parameters follow the recipe's name.
    const headerWords = splitWords(this.expandReferences(targetText.replace(/^@/, '')));
    const names = this.isJustfile ? headerWords.slice(0, 1) : headerWords;
    const isTargetVariable = prerequisiteText.includes('=');
    return names.map((name) => {
      const target = this.targets.get(name) ?? { prerequisites: [], recipe: [] };
      if (!isTargetVariable) target.prerequisites.push(...splitWords(this.expandReferences(prerequisiteText)));
      if (recipe) target.recipe.push(recipe);
      this.targets.set(name, target);
      return target;
    });
  }
}
