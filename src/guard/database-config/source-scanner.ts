// Extracts settings from config code in any common language by pattern matching. No code is executed.

import type { Invocation } from '../model/invocation.ts';
import { findOptionValue } from '../util/args.ts';
import { LIMITS } from '../util/limits.ts';
import { getParentPath } from '../util/paths.ts';
import { splitWords } from '../util/text.ts';

export const STRING_LITERAL_SOURCE = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`/.source;
/** Matches a comment or a string literal. The literal is captured so that a replacement can preserve it. */
const COMMENT_PATTERN = new RegExp(
  String.raw`(${STRING_LITERAL_SOURCE})|/\*[^]*?\*/|(?<![^\s,;{(])(?://|#(?!\{)).*`,
  'g',
);
/** Whitespace next to an operator is part of its token, so a line break there does not end an expression. */
const TOKEN_PATTERN = new RegExp(String.raw`${STRING_LITERAL_SOURCE}|[|?:]\s+|\s+[|?:.]|[^]`, 'g');
/** Captures the leading dots and the module name of `from ..app.config import`. */
const PYTHON_IMPORT_PATTERN = /^\s*from (\.*)([\w.]*) import/gm;
/** Captures the first character and the remainder of the specifier in `from './db.js'` or `require('@/db')`. */
const JAVASCRIPT_IMPORT_PATTERN = /(?:from|import|require\()\s*["'](\.|@(?=\/))([^"']*?)(?:\.js)?["']/g;
const PYTHON_MODULE_SUFFIXES = ['.py', '/__init__.py'];
const JAVASCRIPT_MODULE_SUFFIXES = ['', '.ts', '.js', '/index.ts', '/index.js'];
const CONFIG_EXTENSIONS = splitWords('.ts .js .mjs .cjs .mts .json');
const MAX_MODULES = 25;
const MAX_IMPORT_DEPTH = 3;

export const stripCodeComments = (text: string): string => text.replaceAll('\r', '').replace(COMMENT_PATTERN, '$1');

/** Returns the content of `file` with comments removed, or undefined if it cannot be read. */
export function readSourceCode(invocation: Invocation, file: string): string | undefined {
  const text = invocation.readFile(file)?.slice(0, LIMITS.codeFileChars);
  return text && stripCodeComments(text);
}

/** Returns the expression at the start of `text`. */
export function readLeadingExpression(text: string): string {
  const remainingText = text.trimStart();
  let depth = 0;
  for (const { 0: token, index } of remainingText.matchAll(TOKEN_PATTERN)) {
    if ('([{'.includes(token)) depth++;
    if (')]}'.includes(token)) depth--;
    const isSeparator = depth === 0 && ',;\n'.includes(token);
    if (depth < 0 || isSeparator) return remainingText.slice(0, index).trim();
  }
  return remainingText.trim();
}

/** Splits list items or call arguments. `text` starts after the opening bracket. */
export function splitListItems(text: string): string[] {
  const items: string[] = [];
  let remainingText = `,${text}`;
  while (remainingText.startsWith(',')) {
    remainingText = remainingText.slice(1).trimStart();
    const item = readLeadingExpression(remainingText);
    if (item) items.push(item);
    remainingText = remainingText.slice(item.length).trimStart();
  }
  return items;
}

/** Returns the expression that follows each match of `pattern` in `text`. */
export function findExpressionsAfter(text: string, pattern: RegExp): string[] {
  const endOffsets = [...text.matchAll(pattern)].map((match) => match.index + match[0].length);
  return endOffsets.map((endOffset) => readLeadingExpression(text.slice(endOffset)));
}

/** Returns the expressions assigned to the keys that match the regex source `keys`. */
export function findAssignedValues(text: string, keys: string): string[] {
  // Matches `key: x`, `key = x`, `'key' => x` or `["key"] = x`.
  const assignmentPattern = String.raw`(?<![\w$/-])(?:${keys})(?:["']\]?)?\s*(?:=>|:(?!//)|=(?!=))`;
  // Matches the shorthand property `{ key }`.
  const shorthandPattern = String.raw`[{,]\s*(?=(?:${keys})\s*[,}])`;
  return findExpressionsAfter(text, new RegExp(`${assignmentPattern}|${shorthandPattern}`, 'g'));
}

export interface SourceModule {
  path: string;
  code: string;
}

/** Lists the project files that the imports of a module may resolve to. */
function listImportCandidates({ path, code }: SourceModule): string[] {
  const pythonPaths = [...code.matchAll(PYTHON_IMPORT_PATTERN)].flatMap(([, dots = '', name = '']) => {
    const directory = dots ? path + '/..'.repeat(dots.length) : '.';
    return PYTHON_MODULE_SUFFIXES.map((suffix) => `${directory}/${name.replaceAll('.', '/')}${suffix}`);
  });
  const javascriptPaths = [...code.matchAll(JAVASCRIPT_IMPORT_PATTERN)].flatMap(
    ([, firstCharacter, specifierRemainder]) => {
      const basePath = firstCharacter === '@' ? 'src' : `${getParentPath(path)}/.`;
      return JAVASCRIPT_MODULE_SUFFIXES.map((suffix) => basePath + specifierRemainder + suffix);
    },
  );
  return [...pythonPaths, ...javascriptPaths];
}

/** Reads those of `files` that exist, and the project modules that they import. Dependencies come first. */
export function readModulesWithImports(invocation: Invocation, ...files: string[]): SourceModule[] {
  const visitedPaths = new Set<string>();
  const visitModule = (file: string, depth: number): SourceModule[] => {
    const path = invocation.resolvePath(file);
    if (visitedPaths.has(path) || (depth > 0 && visitedPaths.size >= MAX_MODULES)) return [];
    const code = readSourceCode(invocation, path);
    if (code === undefined) return [];
    visitedPaths.add(path);
    const importedPaths = depth < MAX_IMPORT_DEPTH ? listImportCandidates({ path, code }) : [];
    return [...importedPaths.flatMap((importedPath) => visitModule(importedPath, depth + 1)), { path, code }];
  };
  return files.flatMap((file) => visitModule(file, 0));
}

export const concatenateModules = (modules: SourceModule[]): string => modules.map(({ code }) => `${code}\n`).join('');

/**
 * Returns the config file passed in one of `options`, or else the first existing file with one of the base names in
 * `stems`.
 */
export function findToolConfigFile(invocation: Invocation, options: string, stems: string): string | undefined {
  const defaultPaths = splitWords(stems).flatMap((stem) => CONFIG_EXTENSIONS.map((extension) => stem + extension));
  return (
    findOptionValue(invocation.args, options) ?? defaultPaths.find((file) => invocation.readFile(file) !== undefined)
  );
}
