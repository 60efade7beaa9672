// Interprets script files, for a shell or for a language runtime.

import { interpretCode } from '../../interpreters/code/inline-code.ts';
import type { CommandResult, Invocation } from '../../model/invocation.ts';
import type { Language } from '../../parsers/code-literals.ts';
import { LIMITS } from '../../util/limits.ts';
import { containsPath, getBaseName, resolvePath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { isInstalledGuardFile } from './guard-file.ts';

interface RuntimeSpec {
  programPattern: RegExp;
  /** The options whose value is source code. */
  inlineCodeOptions: string;
  valueOptions: string;
}

export const RUNTIME_SPECS: Record<Language, RuntimeSpec> = {
  python: { programPattern: /^(python[\d.]*|py|pypy3?)$/, inlineCodeOptions: '-c', valueOptions: '-m -W -X' },
  node: {
    programPattern: /^(node|nodejs|tsx|ts-node|deno|bun|vite-node)$/,
    inlineCodeOptions: '-e --eval -p --print',
    valueOptions:
      '-r --require --import --loader --env-file --env-file-if-exists --run -P --project --tsconfig -O --compiler-options',
  },
  ruby: { programPattern: /^ruby$/, inlineCodeOptions: '-e', valueOptions: '-r -I' },
  php: { programPattern: /^php[\d.]*$/, inlineCodeOptions: '-r', valueOptions: '-d -c -S -t' },
};

/** Matches the scripts that are a framework's CLI and are handled by their own pack. */
export const FRAMEWORK_CLI_PATTERN =
  /^(manage\.py|artisan|console|rails|rake|composer(\.phar)?|wp(-cli\.phar)?|ace(\.js)?)$/;

export const getRuntimeLanguage = (program: string): Language | undefined =>
  (Object.keys(RUNTIME_SPECS) as Language[]).find((language) => RUNTIME_SPECS[language].programPattern.test(program));

/** Matches a name such as `test_db.py` or `user.spec.ts`. */
const TEST_FILE_PATTERN = /(^|[/._-])(test|spec)s?[._/-]/;

/** Interprets `file` in the language of the program `interpreter`. Skips tests, framework CLIs and large files. */
export function runCodeFile(invocation: Invocation, interpreter: string, file: string): undefined {
  const language = getRuntimeLanguage(interpreter);
  const fileName = getBaseName(file);
  // Test files create and delete their own data.
  if (!language || TEST_FILE_PATTERN.test(fileName) || FRAMEWORK_CLI_PATTERN.test(fileName)) return;
  const code = invocation.readFile(file);
  if (code && code.length <= LIMITS.codeFileChars) interpretCode(invocation.withChainStep(), language, code, file);
}

/** Matches a path in a system directory. A project may be located in one, such as /usr/src/app or /opt/app. */
const SYSTEM_PATH_PATTERN = /^\/(usr|bin|sbin|opt)\//;
/** Matches npm binaries, Windows binaries, and the generated scripts of Gradle, Maven and Autoconf. */
const THIRD_PARTY_PROGRAM_PATTERN = /\/node_modules\/|\.(exe|dll)$|\/(gradlew|mvnw|configure)(\.bat|\.cmd)?$/;
/** The extensions that PowerShell and cmd try for a path that has none: `.\ls` may run ls.ps1. */
const WINDOWS_SCRIPT_EXTENSIONS = ['.ps1', '.cmd', '.bat'];
const POWERSHELL_FILE_PATTERN = /\.ps1$/i;
const BATCH_FILE_PATTERN = /\.(cmd|bat)$/i;
/** Captures the interpreter of a shebang line, such as `bash` in `#!/usr/bin/env -S bash -e`. */
const SHEBANG_PATTERN = /^#!\s*(?:\S*\/env\s+(?:-S\s+)?)?(\S+)/;
const ERREXIT_SHEBANG_PATTERN = /^#!.* -\w*e/;
const SHELL_NAME_PATTERN = /^(ba|z|da|k|a)?sh$/;
/** Matches shell code with access to the arguments: `$1`, `${@}`, `getopts`, `for arg; do`, or a sourced file. */
const ARGUMENT_ACCESS_PATTERN = /\$\{?!?[@*#1-9]|\bgetopts\b|\bfor \w+\s*(;|do\b)|(^|[\s;&|])(source|\.) +\S/;

export interface ScriptFile {
  /** The path on the command line, plus the extension that a Windows shell would add. */
  path: string;
  text: string;
  /** The name of the program that runs the script, such as `bash`, `python3`, `pwsh` or `cmd`. */
  runtime: string;
}

/** True if the program is installed software, which is evaluated only by packs. */
function isInstalledProgram(invocation: Invocation): boolean {
  const { cwd, workspace } = invocation;
  const commandPath = invocation.path.replaceAll('\\', '/');
  // Symlinks are not resolved, because node_modules is often one. `..` is, so that `node_modules/../ls` is a script.
  const absolutePath = resolvePath(cwd, commandPath);
  const isSystemPath = SYSTEM_PATH_PATTERN.test(commandPath) && SYSTEM_PATH_PATTERN.test(absolutePath);
  if (isSystemPath && (workspace.project === '/' || !containsPath(workspace.project, absolutePath))) return true;
  if (THIRD_PARTY_PROGRAM_PATTERN.test(`/${commandPath}`) && THIRD_PARTY_PROGRAM_PATTERN.test(absolutePath))
    return true;
  return isInstalledGuardFile(invocation, invocation.resolvePath(invocation.path));
}

function getScriptRuntime(path: string, text: string): string {
  const shebangProgram = SHEBANG_PATTERN.exec(text)?.[1];
  if (shebangProgram) return getBaseName(shebangProgram);
  if (POWERSHELL_FILE_PATTERN.test(path)) return 'pwsh';
  // The cmd interpreter would dispatch an empty batch file to the packs again.
  return BATCH_FILE_PATTERN.test(path) && text !== '' ? 'cmd' : 'sh';
}

/**
 * Returns the script that `invocation` runs. Returns undefined if the program is a bare name, installed software, a
 * binary or unreadable.
 */
export function readScriptFile(invocation: Invocation): ScriptFile | undefined {
  if (!/[/\\]/.test(invocation.path) || isInstalledProgram(invocation)) return undefined;
  const extensions = invocation.context.isWindowsShell ? ['', ...WINDOWS_SCRIPT_EXTENSIONS] : [''];
  for (const extension of extensions) {
    const path = invocation.path + extension;
    const text = invocation.readFile(path);
    if (text === undefined) continue;
    return text.includes('\0') ? undefined : { path, text, runtime: getScriptRuntime(path, text) };
  }
  return undefined;
}

/** False only for a shell script whose text shows that it ignores its arguments. */
export const canReadArguments = ({ text, runtime }: ScriptFile): boolean =>
  !SHELL_NAME_PATTERN.test(runtime) || !isKnown(text) || ARGUMENT_ACCESS_PATTERN.test(text);

/** Interprets `script` in the language of its runtime, with the arguments of `invocation`. */
export function runScriptFile(invocation: Invocation, script: ScriptFile): CommandResult | undefined {
  const { path, text, runtime } = script;
  const { args } = invocation;
  if (runtime === 'pwsh') return invocation.runCommand(['pwsh', '-File', path, ...args]);
  // Without `call`, cmd would remove the quotes from a path that contains a space.
  if (runtime === 'cmd') return invocation.runCommand(['cmd', '/c', 'call', path, ...args]);
  if (!SHELL_NAME_PATTERN.test(runtime)) return runCodeFile(invocation, runtime, path);
  const errexit = ERREXIT_SHEBANG_PATTERN.test(text);
  return invocation.withChainStep().runScript(text, { name: path, args, ignoresSyntaxErrors: true, errexit });
}
