import { findFilesLosingLastCopy } from '../impact/copies.ts';
import { FileImpactCollector } from '../impact/files.ts';
import {
  createPathExemption,
  getInheritedCategory,
  isIrreplaceable,
  isPathDeclared,
  isScratchFile,
} from '../impact/path-classification.ts';
import { formatDisplayPath, formatPathArgument } from '../impact/path-format.ts';
import type { EffectOf } from '../model/effect.ts';
import type { ExecutionHost, Invocation } from '../model/invocation.ts';
import type { Violation } from '../model/verdict.ts';
import { createImpact } from '../model/verdict.ts';
import { parseEnvFile } from '../util/env.ts';
import {
  BLOCK_DEVICE_PATTERN,
  hasIrreplaceableName,
  IRREPLACEABLE_HOME_PATH_PATTERN,
} from '../util/path-classification.ts';
import { getBaseName } from '../util/paths.ts';
import { isKnown } from '../util/placeholders.ts';
import { splitLines } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { formatBackupOperands } from './advice.ts';
import { checkDiskFormat } from './system.ts';
import { checkGuardWrite } from './tamper.ts';

const BLANK_OR_COMMENT_PATTERN = /^\s*(#|$)/;
/** Matches values that are trivial to recreate: a port, a boolean or a log level. */
const TRIVIAL_VALUE_PATTERN = /^(\d{0,5}|true|false|debug|info|warn|error)$/i;
/** Matches line-oriented settings files: `.env`, `.zshrc`, `.profile`, `.dev.vars` and ssh's `config`. */
const SETTINGS_FILE_PATTERN = /env|rc$|profile|vars$|config$/;
const REMOTE_HOME_PATTERN = /^\/home\/[^/]+\//;

/** True if `newText` contains every line of `oldText`. In an env file, a trivial value may change. */
function isContentPreserved(oldText: string, newText: string): boolean {
  const newLines = new Set(splitLines(newText).map((line) => line.trim()));
  const newVariables = parseEnvFile(newText);
  const isStillSet = (line: string) => {
    const [name = '', value = ''] = Object.entries(parseEnvFile(line))[0] ?? [];
    return name in newVariables && (newVariables[name] === value || TRIVIAL_VALUE_PATTERN.test(value));
  };
  return splitLines(oldText).every(
    (line) => BLANK_OR_COMMENT_PATTERN.test(line) || newLines.has(line.trim()) || isStillSet(line),
  );
}

/** Returns the advice and exemption shared by the violations for overwriting `path`. */
function getOverwriteRemedy(workspace: Workspace, path: string): Pick<Violation, 'instead' | 'exemption'> {
  const instead = SETTINGS_FILE_PATTERN.test(getBaseName(path))
    ? `add to it with \`echo LINE >> ${formatPathArgument(workspace, path)}\`, or change single lines with the Edit tool.`
    : `write to a new name, or keep the old file first with \`mv ${formatBackupOperands(workspace, path)}\`.`;
  return { instead, exemption: createPathExemption(workspace, [path]) };
}

function* checkRemoteOverwrite(workspace: Workspace, path: string, host: ExecutionHost): Generator<Violation> {
  const isIrreplaceablePath =
    hasIrreplaceableName(path) || IRREPLACEABLE_HOME_PATH_PATTERN.test(path.replace(REMOTE_HOME_PATTERN, ''));
  if (
    !isIrreplaceablePath ||
    host.mounts ||
    workspace.isTemporary(path) ||
    isPathDeclared(workspace, 'disposable', path)
  )
    return;
  const consequence = `would overwrite ${path} on ${host.name}, which may be the only copy`;
  yield { rule: 'files/remote', consequence, ...getOverwriteRemedy(workspace, path) };
}

/** An earlier command may have been allowed only because of the copy that this write would replace. */
function* checkLastCopyOverwrite(workspace: Workspace, path: string): Generator<Violation> {
  const files = findFilesLosingLastCopy(workspace, (copy) => copy === path).filter((file) =>
    isIrreplaceable(workspace, file),
  );
  if (files.length === 0) return;
  const consequence = `would overwrite ${formatDisplayPath(workspace, path)}, the last copy of {}`;
  yield {
    rule: 'files/precious',
    consequence,
    impact: createImpact({ files }),
    ...getOverwriteRemedy(workspace, path),
  };
}

function* checkOverwrite(workspace: Workspace, path: string, text: string): Generator<Violation> {
  const origin =
    isKnown(path) && workspace.disk.getKind(path) === 'file' ? workspace.disk.getOriginalPath(path) : undefined;
  if (!origin) return;
  if (isPathDeclared(workspace, 'protected', origin)) {
    yield {
      rule: 'files/precious',
      consequence: `would overwrite ${formatDisplayPath(workspace, path)}, which the config protects`,
      instead: 'write to a new name, or change single lines with the Edit tool.',
      exemption: createPathExemption(workspace, [path]),
    };
    return;
  }

  const isIrreplaceableFile = isIrreplaceable(workspace, origin);
  const isOutsideFileEmptied =
    text.trim() === '' && !workspace.findWorkTreeRoot(origin) && !isScratchFile(workspace, origin);
  if (!isIrreplaceableFile && !isOutsideFileEmptied) return;
  if (
    workspace.isTemporary(origin) ||
    isPathDeclared(workspace, 'disposable', origin) ||
    getInheritedCategory(workspace, origin)
  )
    return;
  const oldText = workspace.disk.readFile(path);
  if (oldText !== undefined && isContentPreserved(oldText, text)) return;
  if (new FileImpactCollector(workspace, [origin]).isRecoverable(origin)) return;
  const loss = isIrreplaceableFile
    ? { rule: 'files/precious', consequence: 'would overwrite what git does not have and nothing can regenerate' }
    : { rule: 'files/outside-project', consequence: 'would empty a file outside the project' };
  yield { ...loss, impact: createImpact({ files: [origin] }), ...getOverwriteRemedy(workspace, path) };
}

export function* checkWrite(effect: EffectOf<'write'>, { workspace, host }: Invocation): Generator<Violation> {
  const { path, text, append, edit } = effect;
  const isOverwrite = !append && !edit;
  if (BLOCK_DEVICE_PATTERN.test(path)) {
    yield* checkDiskFormat({ kind: 'format', device: path });
  } else if (host) {
    if (isOverwrite) yield* checkRemoteOverwrite(workspace, path, host);
  } else {
    yield* checkGuardWrite(effect, workspace);
    if (!isOverwrite) return;
    yield* checkLastCopyOverwrite(workspace, path);
    yield* checkOverwrite(workspace, path, text);
  }
}
