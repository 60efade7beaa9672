// Analyzes inline code and small scripts: finds the calls that delete files, wipe data or start a shell, and reads
// their literal arguments.

import { createSqliteDatabase, parseDatabaseUrl } from '../../database-config/connection.ts';
import { inferScriptDatabase } from '../../database-config/env-loaders.ts';
import { stripCodeComments } from '../../database-config/source-scanner.ts';
import type { Database } from '../../model/effects/data.ts';
import { deleteFiles, writeFile } from '../../model/file-operations.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { Language, MaskedCode } from '../../parsers/code-literals.ts';
import { maskLiterals, parseCallArguments } from '../../parsers/code-literals.ts';
import { DOWNLOADED, EDITED, isKnown, UNKNOWN } from '../../util/placeholders.ts';
import { foldConstantExpression } from './constant-folding.ts';

const EMPTY_FILTER_SOURCE = String.raw`\(\s*(\{\s*(where\s*:\s*\{\s*\}\s*,?\s*)?\})?\s*\)`;

/** Regex sources for the driver calls that empty a table or a database. */
const WIPE_CALL_SOURCES: Record<Language, string[]> = {
  node: [
    String.raw`\.(deleteMany|destroy(?=\(\s*\{))${EMPTY_FILTER_SOURCE}`,
    String.raw`\.updateMany\(\s*\{\s*(\}|data\s*:\s*\{[^{}]*\}\s*,?\s*\})`,
    String.raw`\.sync\(\s*\{[^}]*force\s*:\s*true|\.synchronize\(\s*true|truncate\s*:\s*true`,
    String.raw`\.(dropDatabase|dropCollection|dropTable(IfExists)?|dropSchema|dropAllTables|flush[aA]ll|flush[dD]b)\(`,
    String.raw`(?<!fs)\.(truncate|drop)\(\s*(\{[^}]*\})?\s*\)|\b(db|tx)\.delete\([\w.]+\)(?!\s*\.where)|knex\(§\d+§\)\.del(ete)?\(\)(?!\s*\.where)`,
  ],
  python: [
    String.raw`\.(drop_all|drop_database|drop_collection|drop_tables|flushall|flushdb)\b|\.drop\(\s*(\w*engine\w*)?\s*\)`,
    String.raw`(\.objects(\.(all|filter)\(\))?|\.query\([\w.]+\)|\.query)\.(delete|update)\(|\.delete_many\(\s*\{\s*\}\s*\)|\.exec(ute)?\(\s*delete\(\w+\)\s*\)`,
  ],
  ruby: [
    String.raw`\b[A-Z][\w:]*(\.(all|unscoped))?(\.in_batches)?\.((delete|destroy|update)_all\b|(find_)?each\(&:(destroy|delete)|(find_)?each\s*\{\s*\|\w+\|\s*\w+\.(destroy|delete))|\b(drop_table|truncate_tables|flushall|flushdb)\b|Mongoid\.purge!|connection\.truncate\b`,
  ],
  php: [
    String.raw`(->|::)truncate\(\s*\)|(query\(\)|DB::table\(§\d+§\)|::all\(\)->each)->((force)?[dD]elete\(\s*\)|update\()|Schema::drop\w*\(|->flush(all|db|All|DB)\(`,
  ],
};

/** Matches a server or a test runner, whose handlers do not necessarily run at startup. */
const SERVER_PATTERN =
  /\.listen\(|createServer\(|Bun\.serve\(|\b(app|uvicorn)\.run\(|serve_forever|FastAPI\(|unittest\.main|pytest\.main/;

const CALL_PATTERN = /(?:([\w$]+|\))(?:\.|::|->))?([\w$]+)(?=\s*[(§]| [A-Za-z§])/g;
const RECURSIVE_DELETE_FUNCTION_PATTERN =
  /^(rmtree|remove_tree|rm_rf|rm_r|remove_dir|remove_entry|remove_entry_secure|rimraf|rimrafSync|removeSync|emptyDir|emptyDirSync|deleteDirectory)$/;
const DELETE_FUNCTION_PATTERN = /^(rm|rmSync|rmdir|rmdirSync|unlink|unlinkSync|rm_f)$/;
const WRITE_FUNCTION_PATTERN = /^(writeFile|writeFileSync|file_put_contents)$/;
const SPAWN_FUNCTION_PATTERN =
  /^(\$|system|popen|exec|execSync|shell_exec|passthru|spawn|spawnSync|execFileSync|execa|execaSync|Popen|check_call|check_output)$/;
const QUERY_FUNCTION_PATTERN =
  /^(\$?(query|execute)(Raw(Unsafe)?)?|exec|executescript|exec_driver_sql|raw|run|prepare|unsafe|sql|statement|unprepared|delete|update)$/;
const QUALIFIED_DELETE_PATTERN = /^(os|Deno|fse?)\.remove$|^File\.delete$/;
const FRAMEWORK_COMMAND_PATTERN = /^(Artisan\.call|\w*\.call_command)$/;
/** The receivers on which `exec` starts a process. On any other receiver it executes a query. */
const SPAWN_RECEIVER_PATTERN = /^(|\)|cp|child_process)$/;
const PATH_CONSTRUCTOR_PATTERN = /(?:\w+\.)?Path\([^()]*\)$/;
const MAX_RECEIVER_CHARS = 80;
const FILE_READ_PATTERN = /read|load|get_contents|require\(/i;
const OPEN_DATABASE_PATTERN = /(?:sqlite3|duckdb)\.connect|new (?:sqlite3\.)?Database(?:Sync)?|SQLite3::Database\.new/;
const DATABASE_URL_PATTERN = /^(:memory:$|(postgres|mysql|mariadb|mongodb|redis|sqlite)[\w+]*:\/\/)/;
const ENV_ACCESS_PATTERN = /environ|getenv|process\.env|ENV\[/;
const URL_VARIABLE_PATTERN = /^[A-Z_]*(DATABASE|DB|MONGO|REDIS|POSTGRES)\w*_UR[LI]$/;

/** A function or method call in masked code. */
interface CallSite {
  /** The identifier before the method name: `)` after another call, or empty for a plain function. */
  receiver: string;
  name: string;
  startOffset: number;
  argumentsOffset: number;
}

/** Returns the source of a spawn call's argv elements, or undefined if the call passes no array. */
function getArgvSource([firstArgument = '', secondArgument = '']: string[]): string | undefined {
  if (firstArgument[0] === '[') return firstArgument.slice(1, -1);
  if (secondArgument[0] === '[') return `${firstArgument},${secondArgument.slice(1, -1)}`;
  return undefined;
}

function isSpawnCall({ receiver, name }: CallSite): boolean {
  if (receiver === 'subprocess') return true;
  return SPAWN_FUNCTION_PATTERN.test(name) && (name !== 'exec' || SPAWN_RECEIVER_PATTERN.test(receiver));
}

/** Emits the effects of the calls in one source text. */
class CodeAnalyzer {
  private readonly invocation: Invocation;
  private readonly text: string;
  private readonly maskedCode: MaskedCode;
  private readonly file: string | undefined;
  private readonly consoleDatabase: Database | undefined;
  private cachedDatabase: Database | undefined;

  constructor(invocation: Invocation, text: string, maskedCode: MaskedCode, file?: string, consoleDatabase?: Database) {
    this.invocation = invocation;
    this.text = text;
    this.maskedCode = maskedCode;
    this.file = file;
    this.consoleDatabase = consoleDatabase;
  }

  analyzeCall(call: CallSite): void {
    const { receiver, name } = call;
    const qualifiedName = `${receiver}.${name}`;
    const isDelete =
      RECURSIVE_DELETE_FUNCTION_PATTERN.test(name) ||
      DELETE_FUNCTION_PATTERN.test(name) ||
      QUALIFIED_DELETE_PATTERN.test(qualifiedName);
    const openMode =
      name === 'open' || name === 'fopen' ? this.extractStrings(this.getArguments(call)[1])[0]?.[0] : undefined;
    if (isDelete) this.emitDelete(call);
    else if (WRITE_FUNCTION_PATTERN.test(name) || qualifiedName === 'File.write')
      this.emitWrite(this.evaluateFirstArgument(call));
    else if (name === 'write_text' || name === 'write_bytes') this.emitWrite(this.evaluateReceiverPath(call));
    else if (openMode === 'w' || openMode === 'a') this.emitWrite(this.evaluateFirstArgument(call), openMode === 'a');
    else if (FRAMEWORK_COMMAND_PATTERN.test(qualifiedName)) this.runFrameworkCommand(call);
    else if (isSpawnCall(call)) this.runSpawnedCommand(call);
    else if (QUERY_FUNCTION_PATTERN.test(name)) this.emitQuery(call);
  }

  /** Emits a wipe if the code has a driver call that empties a table or a database. */
  analyzeWipeCalls(language: Language): void {
    const { code, getLiteral } = this.maskedCode;
    const [, ifExistsArgument = ''] = /if_exists\s*=\s*(§\d+§)/.exec(code) ?? [];
    const pandasCall = getLiteral(ifExistsArgument) === 'replace' ? 'to_sql' : undefined;
    const wipeCall = new RegExp(WIPE_CALL_SOURCES[language].join('|')).exec(code)?.[0] ?? pandasCall;
    if (!wipeCall) return;
    const functionName = /\w*update\w*|[a-z_]{4,}(?!.*[a-z_]{4})/i.exec(wipeCall)?.[0] ?? '';
    this.invocation.emitEffect({
      kind: 'wipe',
      rule: 'code/wipe',
      loses: `the data that ${functionName}() ${functionName.includes('update') ? 'overwrites' : 'removes'}`,
      instead:
        'change only the rows that you mean, with a filter, or run this against a database with test in its name.',
      database: this.getDatabase(),
    });
  }

  private getArguments({ argumentsOffset }: CallSite): string[] {
    return parseCallArguments(this.maskedCode.code, argumentsOffset);
  }

  private evaluateExpression(expression = ''): string | undefined {
    return foldConstantExpression(expression, this.maskedCode, this.invocation, this.file);
  }

  private evaluateFirstArgument(call: CallSite): string | undefined {
    return this.evaluateExpression(this.getArguments(call)[0]);
  }

  /** Evaluates the receiver of `path.unlink()` or `Path("a").unlink()`. */
  private evaluateReceiverPath({ receiver, startOffset }: CallSite): string | undefined {
    if (receiver !== ')') return this.evaluateExpression(receiver);
    const precedingCode = this.maskedCode.code.slice(Math.max(startOffset - MAX_RECEIVER_CHARS, 0), startOffset + 1);
    return this.evaluateExpression(PATH_CONSTRUCTOR_PATTERN.exec(precedingCode)?.[0]);
  }

  private extractStrings(expression = ''): string[] {
    const placeholders = expression.match(/§\d+§/g) ?? [];
    return placeholders.map((placeholder) => this.maskedCode.getLiteral(placeholder) ?? '');
  }

  private emitDelete(call: CallSite): void {
    const args = this.getArguments(call);
    const path = args[0] ? this.evaluateExpression(args[0]) : this.evaluateReceiverPath(call);
    const isRecursive = RECURSIVE_DELETE_FUNCTION_PATTERN.test(call.name) || args.join().includes('recursive');
    if (path) deleteFiles(this.invocation, [path], isRecursive);
  }

  private emitWrite(path: string | undefined, isAppend = false): void {
    if (!path) return;
    const isEdit = FILE_READ_PATTERN.test(this.maskedCode.code);
    writeFile(this.invocation, path, isEdit ? EDITED + this.text : UNKNOWN, { edit: isEdit, append: isAppend });
  }

  /** Interprets Laravel's `Artisan::call` or Django's `call_command` as the equivalent command line. */
  private runFrameworkCommand(call: CallSite): void {
    const args = this.extractStrings(this.getArguments(call).join()).flatMap((literal) => literal.split(' '));
    this.invocation.runCommand([call.name === 'call' ? 'artisan' : 'manage.py', ...args]);
  }

  private runSpawnedCommand(call: CallSite): void {
    const argvSource = getArgvSource(this.getArguments(call));
    if (argvSource === undefined) {
      const command = this.evaluateFirstArgument(call);
      if (command && isKnown(command)) this.invocation.runScript(command, { ignoresSyntaxErrors: true });
      return;
    }
    const elements = parseCallArguments(`(${argvSource})`, 0).filter(Boolean);
    const argv = elements.map((element) => this.evaluateExpression(element));
    if (argv.every((word) => word !== undefined)) this.invocation.runCommand(argv);
  }

  private emitQuery(call: CallSite): void {
    const [firstArgument = ''] = this.getArguments(call);
    const completeQuery = this.evaluateExpression(firstArgument);
    const [leadingLiteral] = this.extractStrings(/^\s*§\d+§/.exec(firstArgument)?.[0]);
    const query = completeQuery ?? leadingLiteral ?? this.readSqlFile();
    if (!query || !/drop|truncate|delete|update/i.test(query)) return;
    // A string that is concatenated to the literal may contain the WHERE clause.
    if (!completeQuery && /^\s*(delete|update)/i.test(query)) return;
    this.invocation.emitEffect({ kind: 'query', language: 'sql', text: query, database: this.getDatabase() });
  }

  /** Reads the only SQL file that the code names, which is the assumed source of a query that is not a literal. */
  private readSqlFile(): string | undefined {
    const [fileName, secondFileName] = this.maskedCode.strings.filter((literal) => /^\S+\.sql$/.test(literal));
    if (!fileName || secondFileName) return undefined;
    return this.invocation.readFile(fileName) ?? this.invocation.readFile(`${this.file}/../${fileName}`);
  }

  private getDatabase(): Database {
    this.cachedDatabase ??= this.resolveDatabase();
    return this.cachedDatabase;
  }

  /** Precedence: a SQLite file that the code opens, a literal URL, a URL variable, the console's database. */
  private resolveDatabase(): Database {
    const { invocation, file, consoleDatabase } = this;
    const { code, strings } = this.maskedCode;
    const source = file ?? 'the code';
    const openCallMatch = OPEN_DATABASE_PATTERN.exec(code);
    if (openCallMatch) {
      const [pathArgument] = parseCallArguments(code, openCallMatch.index + openCallMatch[0].length);
      const path = this.evaluateExpression(pathArgument);
      if (path !== undefined) return createSqliteDatabase(path, source, invocation);
    }
    const url = strings.find((literal) => DATABASE_URL_PATTERN.test(literal));
    if (url && (!ENV_ACCESS_PATTERN.test(code) || !consoleDatabase?.name))
      return parseDatabaseUrl(url, source, invocation);
    const envPropertyNames = [...code.matchAll(/process\.env\.(\w+)/g)].map(([, name = '']) => name);
    const urlVariables = [...envPropertyNames, ...strings].filter((name) => URL_VARIABLE_PATTERN.test(name));
    const script = { path: invocation.resolvePath(file ?? 'inline'), code: stripCodeComments(this.text) };
    if (urlVariables.length > 0) return inferScriptDatabase(invocation, script, urlVariables);
    return consoleDatabase ?? inferScriptDatabase(invocation, script);
  }
}

/** Returns the name of the first call or SQL statement in `text` that empties a table or a database. */
export function findWipeOperation(text: string, language: Language): string | undefined {
  const { code, strings } = maskLiterals(text, language);
  const wipeStatementPattern =
    /^\s*(truncate|drop (table|schema)|delete from(?![\s\S]*where))\s|(migrate reset|force-reset)/i;
  const match =
    new RegExp(`${WIPE_CALL_SOURCES[language].join('|')}|= delete\\(\\w+\\)\\s+\\w+\\.exec`).exec(code) ??
    strings.map((literal) => wipeStatementPattern.exec(literal)).find(Boolean);
  return match?.[0].match(/\w[\w -]*\w/)?.[0];
}

/**
 * Emits the effects of the code in `text`. `database` is the connection of the framework console that runs it, if any.
 */
export function interpretCode(
  invocation: Invocation,
  language: Language,
  text: string,
  file?: string,
  database?: Database,
): void {
  if (text.startsWith(DOWNLOADED)) return invocation.emitEffect({ kind: 'run-unknown', downloaded: true });
  if (!isKnown(text.slice(0, 1))) invocation.interpreter.requireOutput();
  const maskedCode = maskLiterals(text, language);
  if (file && SERVER_PATTERN.test(maskedCode.code)) return;
  const analyzer = new CodeAnalyzer(invocation, text, maskedCode, file, database);
  for (const { 0: matchedText, 1: receiver = '', 2: name = '', index } of maskedCode.code.matchAll(CALL_PATTERN)) {
    analyzer.analyzeCall({ receiver, name, startOffset: index, argumentsOffset: index + matchedText.length });
  }
  analyzer.analyzeWipeCalls(language);
}
