// Maps PowerShell cmdlets to the same effects as their Unix equivalents.

import { parseAllIdsKind } from '../../model/all-ids.ts';
import {
  deletePaths,
  emitPathState,
  resolveDestination,
  transferPath,
  writeFile,
} from '../../model/file-operations.ts';
import type { Invocation } from '../../model/invocation.ts';
import { analyzeHttpRequest } from '../../parsers/http/request.ts';
import { LIMITS } from '../../util/limits.ts';
import { DRIVE_PREFIX_PATTERN, getBaseName, getParentPath, joinPath } from '../../util/paths.ts';
import { DOWNLOADED, EDITED, isKnown, UNKNOWN, UNKNOWN_NUMBER } from '../../util/placeholders.ts';
import { expandTableKeys, getOwnProperty, splitLines, splitWords } from '../../util/text.ts';
import { matchesGlob } from '../../util/wildcard.ts';
import { expandWindowsWildcards } from './wildcards.ts';

/** A cmdlet argument. `name` is set for a parameter such as `-Recurse`, but not for the same text in quotes. */
export interface CmdletArgument {
  name?: string;
  values: string[];
}

// Ordered by likelihood, because an abbreviation resolves to the first match.
const SWITCH_PARAMETERS = splitWords(
  'recurse force whatif confirm directory file hidden name append passthru verbose nonewline parent leaf raw wait usebasicparsing nonewwindow resolve',
);
const VALUE_PARAMETERS = splitWords(
  'path literalpath include exclude filter destination value filepath erroraction itemtype childpath uri outfile method body argumentlist depth',
);

const KNOWN_PARAMETERS = [...SWITCH_PARAMETERS, ...VALUE_PARAMETERS];
const PARAMETER_ALIASES: Record<string, string> = {
  // `rm -rf` is an error in PowerShell, but valid where rm is the Unix program.
  rf: 'recurse',
  fr: 'recurse',
  lp: 'literalpath',
  pspath: 'literalpath',
  p: 'path',
};

/** Expands an alias or an abbreviation to the full parameter name. Returns an unknown `name` unchanged. */
function resolveParameterName(name: string): string {
  if (KNOWN_PARAMETERS.includes(name)) return name;
  return (
    getOwnProperty(PARAMETER_ALIASES, name) ?? KNOWN_PARAMETERS.find((fullName) => fullName.startsWith(name)) ?? name
  );
}

/** A cmdlet's arguments, bound to parameters as in PowerShell: by name prefix or by position. */
export class CmdletParameters {
  private readonly namedArguments = new Map<string, string[]>();
  private readonly positionalArguments: string[][] = [];

  constructor(args: readonly CmdletArgument[]) {
    let pendingParameter: string | undefined;
    for (const { name, values } of args) {
      if (name === undefined) {
        if (pendingParameter) this.namedArguments.set(pendingParameter, values);
        else this.positionalArguments.push(values);
        pendingParameter = undefined;
        continue;
      }
      const fullName = resolveParameterName(name);
      if (values[0] !== 'False') this.namedArguments.set(fullName, values);
      pendingParameter = values.length > 0 || SWITCH_PARAMETERS.includes(fullName) ? undefined : fullName;
    }
  }

  has(name: string): boolean {
    return this.namedArguments.has(name);
  }

  /**
   * Returns the values of the first bound parameter in `names`. Otherwise, if `canBePositional`, consumes the next
   * positional argument.
   */
  takeValues(names: string, canBePositional = true): string[] | undefined {
    const name = splitWords(names).find((candidateName) => this.namedArguments.has(candidateName));
    return name ? this.namedArguments.get(name) : canBePositional ? this.positionalArguments.shift() : undefined;
  }

  getRemainingValues(): string[] {
    return this.positionalArguments.flat();
  }
}

// biome-ignore lint/suspicious/noConfusingVoidType: most cmdlets have no output
type CmdletOutput = string[] | undefined | void;

type CmdletHandler = (
  invocation: Invocation,
  parameters: CmdletParameters,
  input: string[] | undefined,
) => CmdletOutput;

function resolvePathParameter(invocation: Invocation, parameters: CmdletParameters, defaultPaths: string[]): string[] {
  const isLiteralPath = parameters.has('literalpath');
  const operands = (parameters.takeValues('path literalpath filepath') ?? defaultPaths).filter(
    (operand) => operand && !/^\w{2,}:/.test(operand),
  );
  return operands.flatMap((operand) => {
    const path = operand.replace(/^~(?=[\\/]|$)/, invocation.workspace.home);
    return isLiteralPath ? [invocation.resolvePath(path)] : expandWindowsWildcards(invocation, path);
  });
}

function filterPaths(parameters: CmdletParameters, paths: string[]): string[] {
  const matchesParameter = (name: string, path: string) =>
    parameters.takeValues(name, false)?.some((pattern) => matchesGlob(pattern, getBaseName(path), true));
  return paths.filter(
    (path) =>
      (matchesParameter('include', path) ?? true) &&
      (matchesParameter('filter', path) ?? true) &&
      !matchesParameter('exclude', path),
  );
}

function listChildItems(invocation: Invocation, directories: string[], isRecursive: boolean): string[] {
  const { disk } = invocation.workspace;
  const listEntries = (directory: string): string[] => {
    const drive = DRIVE_PREFIX_PATTERN.exec(directory)?.[0];
    if (!isKnown(directory) || (drive && !disk.getKind(drive)) || (directory === '/' && isRecursive))
      return [joinPath(directory, '*')];
    if (disk.getKind(directory) !== 'dir') return disk.getKind(directory) ? [directory] : [];
    return disk.listDirectory(directory).map((name) => joinPath(directory, name));
  };
  const paths = directories.flatMap(listEntries);
  for (const path of isRecursive ? paths : []) {
    if (paths.length > LIMITS.treeEntries) return directories.map((directory) => joinPath(directory, UNKNOWN));
    if (disk.getKind(path) === 'dir' && getBaseName(path) !== '.git')
      for (const childPath of listEntries(path)) paths.push(childPath);
  }
  invocation.context.globMatches?.addPaths(paths);
  return paths;
}

const createTransferHandler =
  (isMove: boolean): CmdletHandler =>
  (invocation, parameters, input) => {
    const sources = input ?? resolvePathParameter(invocation, parameters, []);
    const [target = '.'] = parameters.takeValues('destination') ?? [];
    for (const source of sources) {
      transferPath(
        invocation,
        invocation.resolvePath(source),
        resolveDestination(invocation, source, target, !isMove),
        {
          move: isMove,
          clobber: !isMove || parameters.has('force'),
        },
      );
    }
  };

const createWriteHandler =
  (isAppend: boolean): CmdletHandler =>
  (invocation, parameters, input) => {
    const paths = resolvePathParameter(invocation, parameters, []);
    const text = (parameters.takeValues('value') ?? input ?? []).join('\n');
    for (const path of paths) {
      const isEdit =
        text.startsWith(EDITED) && text === EDITED + splitLines(invocation.readFile(path) ?? '').join('\n');
      writeFile(invocation, path, text, { append: isAppend || parameters.has('append'), edit: isEdit });
    }
  };

export const CMDLETS: Record<string, CmdletHandler> = expandTableKeys<CmdletHandler>({
  'remove-item ri rm rmdir rd del erase'(invocation, parameters, input) {
    const isRecursive = parameters.has('recurse');
    const paths = [
      ...resolvePathParameter(invocation, parameters, input ?? []),
      ...parameters.getRemainingValues().map((operand) => invocation.resolvePath(operand)),
    ];
    const hasRecursiveFilter = isRecursive && (parameters.has('include') || parameters.has('filter'));
    deletePaths(
      invocation,
      filterPaths(parameters, hasRecursiveFilter ? listChildItems(invocation, paths, true) : paths),
      isRecursive,
    );
  },
  'get-childitem gci ls dir'(invocation, parameters, input) {
    const { disk } = invocation.workspace;
    const directories = resolvePathParameter(invocation, parameters, input ?? ['.']);
    const [pattern = '*'] = parameters.getRemainingValues();
    const listMatchingPaths = () =>
      filterPaths(
        parameters,
        listChildItems(invocation, directories, parameters.has('recurse') || parameters.has('depth')),
      ).filter((path) => {
        const isRequestedKind =
          !(parameters.has('directory') && disk.getKind(path) === 'file') &&
          !(parameters.has('file') && disk.getKind(path) === 'dir');
        return (
          isRequestedKind &&
          matchesGlob(pattern, getBaseName(path), true) &&
          (parameters.has('force') || getBaseName(path) !== '.git')
        );
      });
    // Without -Recurse or a wildcard, -Include is matched against the directory names themselves, so the result is
    // empty.
    if (
      parameters.has('include') &&
      !parameters.has('recurse') &&
      directories.every((directory) => disk.getKind(directory) === 'dir')
    )
      return [];
    return splitLines(
      invocation.interpreter.computeOutputLazily(() => listMatchingPaths().join('\n')).stdout ?? UNKNOWN,
    );
  },
  'get-item gi resolve-path rvpa convert-path': (invocation, parameters, input) =>
    resolvePathParameter(invocation, parameters, input ?? []),
  'get-location gl pwd': (invocation) => [invocation.cwd],
  'join-path': (_, parameters) => [
    [
      ...(parameters.takeValues('path') ?? []),
      ...(parameters.takeValues('childpath') ?? []),
      ...parameters.getRemainingValues(),
    ].join('/'),
  ],
  'split-path': (invocation, parameters) =>
    resolvePathParameter(invocation, parameters, []).map(parameters.has('leaf') ? getBaseName : getParentPath),
  'get-date get-random new-guid': () => [UNKNOWN_NUMBER],
  'new-temporaryfile': () => ['/tmp/new.tmp'],
  'write-output echo write': (_, parameters, input) => input ?? parameters.getRemainingValues(),
  'sort-object sort out-string': (_, __, input) => input,
  'select-object select'(_, parameters, input) {
    const isSubsetSelection = parameters.has('first') || parameters.has('last');
    return input?.map((item) => (isSubsetSelection && parseAllIdsKind(item) ? UNKNOWN : item));
  },
  'get-content gc cat type': (invocation, parameters) =>
    resolvePathParameter(invocation, parameters, []).flatMap((path) =>
      splitLines(invocation.readFile(path) ?? UNKNOWN),
    ),
  'move-item mi mv move': createTransferHandler(true),
  'copy-item cpi cp copy': createTransferHandler(false),
  'rename-item ren rni'(invocation, parameters) {
    const [sourcePath] = resolvePathParameter(invocation, parameters, []);
    if (sourcePath)
      transferPath(
        invocation,
        sourcePath,
        joinPath(getParentPath(sourcePath), parameters.takeValues('newname')?.[0] ?? UNKNOWN),
        { move: true, clobber: false },
      );
  },
  'set-content out-file clear-content clc': createWriteHandler(false),
  'add-content ac': createWriteHandler(true),
  'new-item ni mkdir md'(invocation, parameters) {
    const paths = resolvePathParameter(invocation, parameters, []);
    const isDirectory =
      /^m/.test(invocation.program) || /^d/i.test(parameters.takeValues('itemtype type', false)?.[0] ?? '');
    for (const path of paths) {
      if (isDirectory) emitPathState(invocation, path, 'dir');
      else if (parameters.has('force') || !invocation.workspace.disk.getKind(path))
        writeFile(invocation, path, parameters.takeValues('value')?.join('\n') ?? '');
    }
    return paths;
  },
  'invoke-webrequest iwr invoke-restmethod irm'(invocation, parameters) {
    analyzeHttpRequest(
      invocation,
      parameters.takeValues('method', false)?.[0] ?? '',
      parameters.takeValues('uri')?.[0] ?? '',
      parameters.takeValues('body', false)?.join(' ') ?? '',
    );
    return parameters.has('outfile') ? [] : [DOWNLOADED];
  },
  'start-process saps start'(invocation, parameters) {
    const [program = ''] = parameters.takeValues('filepath') ?? [];
    const args = (parameters.takeValues('argumentlist') ?? []).join(' ').match(/"[^"]*"|\S+/g) ?? [];
    invocation.runCommand([program, ...args.map((arg) => arg.replaceAll('"', ''))]);
  },
  'format-volume clear-disk remove-partition initialize-disk'(invocation, parameters) {
    invocation.emitEffect({
      kind: 'format',
      device: parameters.takeValues('driveletter number disknumber')?.join() ?? 'that it is given',
    });
  },
});
