// Statically evaluates the database settings in a tool's config code. An unsupported expression evaluates to UNKNOWN.

import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { parseEnvFile } from '../util/env.ts';
import { isKnown, UNKNOWN } from '../util/placeholders.ts';
import {
  createSqliteDatabase,
  findEnvVariable,
  findVariableInEnvFiles,
  isSqliteFileName,
  mergeDatabases,
  normalizeEngineName,
  parseDatabaseUrl,
} from './connection.ts';
import type { LoadedEnvFiles } from './env-files.ts';
import { findAssignedValues, findExpressionsAfter, readLeadingExpression, splitListItems } from './source-scanner.ts';

/** Matches syntax that does not change a value: `x!`, `x as string` and `str(x)`. */
const IDENTITY_WRAPPER_PATTERN = /!$| as \w+$|^(?:str|String|database_path)\((.*)\)$/s;
const NULL_LITERAL_PATTERN = /^(null|nil|None|undefined)$/;
/** Captures the opening quote (with Python's `f` prefix) and the string's content. */
const STRING_LITERAL_PATTERN = /^(f?["']|`)(.*)["'`]$/s;
const F_STRING_PLACEHOLDER_PATTERN = /\{([^}]*)\}/g;
/** Matches `${x}` or `#{x}`. */
const TEMPLATE_PLACEHOLDER_PATTERN = /[$#]\{((?:[^{}]|\{[^}]*\})*)\}/g;
const TERNARY_PATTERN = /^(.+?)\s\?\s(.+?)\s:\s(.+)$/s;
/** Matches `a || b`, `a ?? b` or `a or b`. */
const FALLBACK_PATTERN = /^([^,]+?)\s(?:\|\||\?\?|or)\s(.+)$/s;
const COMPARISON_PATTERN = /^(.+?)\s([!=])==?\s(.+)$/s;
/** Captures the receiver and the arguments of `url.replace(":6543", ":5432")`. */
const REPLACE_CALL_PATTERN = /^(.+?)\s*\.replace\(([^()]*)\)$/s;
/** Matches `process.env.NAME`. */
const ENV_PROPERTY_PATTERN = /^(?:\w+\.)*env\.([A-Z_\d]+)$/;
/** Matches `os.getenv("NAME", default)`, `ENV["NAME"]` or `ENV.fetch("NAME") { default }`. */
const ENV_LOOKUP_PATTERN =
  /^[\w.$]*(?:env|ENV|config)[\w.!]*(?:<\w+>)?[[(]\s*["']([A-Z_\d]+)["'](?:\s*,\s*(?:default\s*=)?(.*))?\s*[\])](?:\s*\{(.*)\})?$/s;
/** Matches a path relative to the project directory: `BASE_DIR / "x"`, `path.join(__dirname, "x")`. */
const PROJECT_PATH_PATTERN =
  /^(?:[\w.]+\(\s*)?(?:[A-Z_]*(?:DIR|ROOT)|__dirname|basedir|process\.cwd\(\))\s*[/,]\s*(.*?["'`])\s*\)?$/;
const PARENTHESIZED_PATTERN = /^\((.*)\)$/s;
/** Matches `url`, `settings.url` or `getUrl()`. */
const REFERENCE_PATTERN = /^([\w.]+\.)?(\w+)(\(\))?$/;
const CLASS_START_PATTERN = /^(?=class )/m;

const URL_KEYS = 'url|uri|connectionString|clientUrl|connection|SQLALCHEMY_DATABASE_URI';
const DRIVER_KEYS = 'type|client|dialect|adapter|driver|ENGINE';
const ENGINE_NAME_PATTERN = /sqlite|postgres|pgsql|^pg$|mysql|mariadb/;
/** Matches the start of an object or array literal, which is not a scalar value. */
const COLLECTION_START_PATTERN = /^(\{|\[|array\b)/;
const PORT_PATTERN = /^\d+$/;
/** Matches `Number(x)`, `parseInt(x, 10)` or `int(x)`, where `x` may be a call. */
const NUMBER_CONVERSION_PATTERN = /[\w.]*\b(?:Number|parseInt|int|to_integer)\(((?:[^,()]|\([^()]*\))*)(?:, *10)?\)/g;
const NUMBER_LITERAL_PATTERN = /(?<![\w"'`])\d+(?![\w"'`])/g;
/** Captures an identifier that is the whole options block, a spread operand, or the value of `connection`. */
const OBJECT_REFERENCE_PATTERN = /(?:^|\.\.\.|connection:\s*)(\w+)(?![\w.(])/g;

const MAX_EVALUATION_DEPTH = 8;
const MAX_EXPRESSION_LENGTH = 1000;

/** Evaluates a subexpression. */
type SubexpressionEvaluator = (text: string | undefined) => string | undefined;

/**
 * Returns the value of a string literal with its placeholders interpolated, or undefined if `text` is not a single
 * literal.
 */
function evaluateStringLiteral(text: string, evaluateSubexpression: SubexpressionEvaluator): string | undefined {
  const [, openingQuote = '', body] = STRING_LITERAL_PATTERN.exec(text) ?? [];
  if (body === undefined) return undefined;
  const placeholderPattern = openingQuote.startsWith('f') ? F_STRING_PLACEHOLDER_PATTERN : TEMPLATE_PLACEHOLDER_PATTERN;
  const hasInnerQuote = body.replace(placeholderPattern, '').includes(openingQuote.slice(-1));
  return hasInnerQuote
    ? undefined
    : body.replace(placeholderPattern, (_, subexpression) => evaluateSubexpression(subexpression) ?? '');
}

/** Evaluates `==` or `!=`. Returns 'true', the empty string for false, or UNKNOWN. */
function evaluateComparison(left: string | undefined, operator: string, right: string | undefined): string {
  if (!isKnown(`${left}${right}`)) return UNKNOWN;
  const isTrue = operator === '=' ? left === right : left !== right;
  return isTrue ? 'true' : '';
}

function evaluateReplaceCall(
  text: string | undefined,
  [searchValue = UNKNOWN, replacement = UNKNOWN]: (string | undefined)[],
): string | undefined {
  if (text === undefined) return undefined;
  const segments = text.split(searchValue);
  // With multiple matches the result is unknown, because some languages replace only the first.
  return isKnown(searchValue) && segments.length <= 2 ? segments.join(replacement) : UNKNOWN;
}

/**
 * Returns the environment variable from which pydantic-settings reads the field `name`, or undefined if there is no
 * such field.
 */
function findPydanticVariable(code: string, name: string): string | undefined {
  const startIndex = code.indexOf('BaseSettings):');
  if (startIndex < 0) return undefined;
  const fieldPattern = new RegExp(`\\n +${name}:[^=\\n]*=?`);
  const classes = code.slice(startIndex).split(CLASS_START_PATTERN);
  const declaringClass = classes.find((classCode) => fieldPattern.test(classCode));
  if (!declaringClass) return undefined;
  const [fieldInitializer = ''] = findExpressionsAfter(declaringClass, new RegExp(fieldPattern, 'g'));
  const [alias] = findAssignedValues(fieldInitializer, 'alias|validation_alias|env');
  const isSubclass = declaringClass !== classes[0] && !declaringClass.includes('BaseSettings):');
  const [prefix = '""'] = findAssignedValues(isSubclass ? declaringClass + code : declaringClass, 'env_prefix');
  const literal = evaluateStringLiteral(alias ?? prefix, () => UNKNOWN) ?? UNKNOWN;
  return (alias ? literal : literal + name).toUpperCase();
}

/** Returns the environment variable that provides the value of the identifier `name` when it is set. */
function findBackingVariable(code: string, name: string): string | undefined {
  // Matches `const { NAME } = process.env`.
  const destructuringPattern = new RegExp(`\\b${name}\\b[^{}]*\\}\\s*=\\s*process\\.env`);
  return destructuringPattern.test(code) ? name.toUpperCase() : findPydanticVariable(code, name);
}

export class DatabaseSettings {
  readonly code: string;
  private readonly file: string;
  private readonly invocation: Invocation;
  private readonly envFiles: LoadedEnvFiles;
  /** The origin of the most recently evaluated value, for messages. */
  private lastSource = '';

  constructor(invocation: Invocation, file: string, code: string, envFiles: LoadedEnvFiles) {
    this.invocation = invocation;
    this.file = file;
    this.code = code;
    this.envFiles = envFiles;
  }

  /** Returns the invocation with the env files applied to its environment, or undefined if a file's path is unknown. */
  applyEnvFiles(): Invocation | undefined {
    const { overrideFiles, fallbackFiles } = this.envFiles;
    if (![...overrideFiles, ...fallbackFiles].every(isKnown)) return undefined;
    const readEnvFile = (file: string) => parseEnvFile(this.invocation.readFile(file));
    const envsByPrecedence = [
      ...overrideFiles.map(readEnvFile),
      this.invocation.env,
      ...fallbackFiles.map(readEnvFile),
    ];
    return this.invocation.withContext({ env: Object.assign({}, ...envsByPrecedence.reverse()) });
  }

  /** Evaluates `expression`. Returns undefined if it is null or refers to an unset variable. */
  evaluate(expression: string | undefined, depth = 0): string | undefined {
    const text = expression?.trim().replace(IDENTITY_WRAPPER_PATTERN, '$1');
    if (!text || NULL_LITERAL_PATTERN.test(text)) return undefined;
    if (depth > MAX_EVALUATION_DEPTH || text.length > MAX_EXPRESSION_LENGTH) return UNKNOWN;
    this.invocation.interpreter.countCommand();
    const evaluateSubexpression: SubexpressionEvaluator = (subexpression) => this.evaluate(subexpression, depth + 1);

    const stringValue = evaluateStringLiteral(text, evaluateSubexpression);
    if (stringValue !== undefined) return stringValue;

    const [, condition, consequent, alternative] = TERNARY_PATTERN.exec(text) ?? [];
    if (condition) {
      const conditionValue = evaluateSubexpression(condition) ?? '';
      return isKnown(conditionValue) ? evaluateSubexpression(conditionValue ? consequent : alternative) : UNKNOWN;
    }
    const [, primaryOperand, fallbackOperand] = FALLBACK_PATTERN.exec(text) ?? [];
    if (primaryOperand) return evaluateSubexpression(primaryOperand) || evaluateSubexpression(fallbackOperand);

    const [, left, operator, right] = COMPARISON_PATTERN.exec(text) ?? [];
    if (operator) return evaluateComparison(evaluateSubexpression(left), operator, evaluateSubexpression(right));

    const [, receiver, args = ''] = REPLACE_CALL_PATTERN.exec(text) ?? [];
    if (receiver)
      return evaluateReplaceCall(evaluateSubexpression(receiver), splitListItems(args).map(evaluateSubexpression));

    const [, name, defaultArgument = '', defaultBlock] =
      ENV_PROPERTY_PATTERN.exec(text) ?? ENV_LOOKUP_PATTERN.exec(text) ?? [];
    if (name)
      return this.getVariable(name) ?? evaluateSubexpression(defaultBlock ?? readLeadingExpression(defaultArgument));

    const [, innerExpression] = PROJECT_PATH_PATTERN.exec(text) ?? PARENTHESIZED_PATTERN.exec(text) ?? [];
    return innerExpression
      ? evaluateSubexpression(innerExpression)
      : this.evaluateReference(text, evaluateSubexpression);
  }

  getVariable(name: string): string | undefined {
    if (!isKnown(name)) return UNKNOWN;
    const { overrideFiles, fallbackFiles } = this.envFiles;
    const overrideLookup =
      overrideFiles.length > 0 ? findVariableInEnvFiles(this.invocation, [name], overrideFiles) : undefined;
    const lookup = overrideLookup ?? findEnvVariable(this.invocation, [name], fallbackFiles);
    if (lookup) this.lastSource = lookup.source;
    return lookup?.value;
  }

  /** Evaluates a reference to a variable, a field or a function, if the code defines exactly one value for it. */
  private evaluateReference(text: string, evaluateSubexpression: SubexpressionEvaluator): string | undefined {
    const [, qualifier, name, callSuffix] = REFERENCE_PATTERN.exec(text) ?? [];
    if (!name) return UNKNOWN;
    const backingVariable = findBackingVariable(this.code, name);
    const variableValue = backingVariable && this.getVariable(backingVariable);
    if (variableValue) return variableValue;

    const returnPattern = `${name}\\(\\)[^\\n]*[:{]\\s*return\\b`;
    const assignmentPattern = `\\b${name}(?:: *\\w+)? *=(?![=>])`;
    const propertyPattern = `\\b${name}:(?! *\\w+ *=)`;
    const definitionPattern = qualifier ? `${assignmentPattern}|${propertyPattern}` : assignmentPattern;
    const definitions = findExpressionsAfter(
      this.code,
      new RegExp(callSuffix ? returnPattern : definitionPattern, 'g'),
    );
    const [firstDefinition, secondDefinition] = new Set(
      definitions.filter((definition) => !definition.startsWith(text)),
    );
    if (firstDefinition !== undefined && secondDefinition === undefined) return evaluateSubexpression(firstDefinition);
    return backingVariable ? undefined : UNKNOWN;
  }

  /**
   * Evaluates a port. An unsupported expression gives UNKNOWN rather than the default port, which may belong to another
   * server.
   */
  private evaluatePort(expression: string | undefined): string | undefined {
    const value = this.evaluate(
      expression?.replace(NUMBER_CONVERSION_PATTERN, '$1').replace(NUMBER_LITERAL_PATTERN, '"$&"'),
    );
    if (!value) return undefined;
    return PORT_PATTERN.test(value) ? value : UNKNOWN;
  }

  /** Returns the database for the URL that `text` evaluates to. A SQLite path is resolved against `directory`. */
  resolveUrl(text: string | undefined, directory?: string): Database | undefined {
    this.lastSource = this.file;
    const url = this.evaluate(text);
    return url ? parseDatabaseUrl(url, this.lastSource, this.invocation.withCwd(directory)) : undefined;
  }

  /** Returns the databases in an options `block`, identified by URL or else by name. */
  parseOptionsBlock(block: string): Database | undefined {
    const findScalarValues = (keys: string) =>
      findAssignedValues(block, keys).filter((expression) => !COLLECTION_START_PATTERN.test(expression));
    const getSetting = (keys: string) => this.evaluate(findScalarValues(keys)[0]);
    const envExpressions = findScalarValues('use_env_variable').map((name) => `env(${name})`);
    const urlDatabases = [...envExpressions, ...findScalarValues(URL_KEYS)].flatMap(
      (expression) => this.resolveUrl(expression) ?? [],
    );
    const hasSingleConnection = findScalarValues(DRIVER_KEYS).length < 2;
    if (urlDatabases.length > 0 && hasSingleConnection) return mergeDatabases(urlDatabases);

    const engine = ENGINE_NAME_PATTERN.exec(getSetting(DRIVER_KEYS) ?? '')?.[0];
    const server = {
      engine: engine && normalizeEngineName(engine),
      host: getSetting('host|hostname|HOST'),
      port: this.evaluatePort(findScalarValues('port|PORT')[0]),
    };
    const nameKeys = findScalarValues('storage').length > 0 ? 'storage' : 'database|dbName|filename|NAME';
    const namedDatabases = findScalarValues(nameKeys).flatMap((expression) => {
      this.lastSource = this.file;
      const name = this.evaluate(expression);
      if (!name) return [];
      if (engine === 'sqlite' || isSqliteFileName(name))
        return createSqliteDatabase(name, this.lastSource, this.invocation);
      return { ...server, name, source: this.lastSource };
    });
    return mergeDatabases([...urlDatabases, ...namedDatabases]);
  }

  /** Like `parseOptionsBlock`, but also follows references from `block` to objects defined elsewhere in the code. */
  resolveOptionsBlock(block: string): Database | undefined {
    const names = [...block.matchAll(OBJECT_REFERENCE_PATTERN)].map(([, name = '']) => name);
    const values = names.flatMap((name) => findAssignedValues(this.code, name));
    const objectLiterals = values.filter((expression) => expression.startsWith('{'));
    return this.parseOptionsBlock(block) ?? this.parseOptionsBlock(objectLiterals.join('\n'));
  }
}
