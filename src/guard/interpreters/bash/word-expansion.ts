import type { HereDoc, ParsedScript, Word, WordPart } from 'unbash';
import { emitPathState } from '../../model/file-operations.ts';
import { Invocation } from '../../model/invocation.ts';
import { createLimitError, LIMITS } from '../../util/limits.ts';
import { getParentPath, joinPath, resolvePath, toAbsolutePath } from '../../util/paths.ts';
import { isKnown, UNKNOWN, UNKNOWN_NUMBER } from '../../util/placeholders.ts';
import { escapeWildcards, hasWildcard } from '../../util/wildcard.ts';
import { expandGlob } from '../../workspace/filesystem/glob.ts';
import { expandBraces } from './braces.ts';
import type { OperandExpander } from './parameter-expansion.ts';
import { expandParameter, isListExpansion } from './parameter-expansion.ts';
import { findSubstitutions, parseShell } from './parse.ts';
import type { Frame, Scope } from './scope.ts';
import { parseZshGlob, ZSH_MODIFIER_PATTERN } from './zsh.ts';

/**
 * A segment of a word. Only `expanded` text undergoes field splitting, and only `quoted` text is exempt from globbing.
 */
interface WordSegment {
  text: string;
  kind: 'quoted' | 'bare' | 'expanded' | 'break';
}

const LITERAL_WORD_PATTERN = /^[^\\'"$`~*?[{(<>]+$/;

/** Expands words in bash's order: braces, tilde, parameters and substitutions, field splitting, globbing. */
export class WordExpander implements OperandExpander {
  private readonly scope: Scope;
  private readonly frame: Frame;

  constructor(scope: Scope, frame: Frame) {
    this.scope = scope;
    this.frame = frame;
  }

  private captureOutput(script: ParsedScript | undefined): string {
    return this.frame.callbacks.captureOutput(script, this.scope, this.frame);
  }

  /** Expands `words` to the fields that become a command's arguments. */
  expandToFields(words: readonly Word[]): string[] {
    return words.flatMap((word) => {
      if (LITERAL_WORD_PATTERN.test(word.text) && !word.text.includes('^')) return [word.text];
      const hasBraces = word.parts?.some(({ type }) => type === 'BraceExpansion');
      return (hasBraces ? expandBraces(word.text).flatMap(reparseWord) : [word]).flatMap((expandedWord) =>
        this.splitFields(
          this.expandToSegments(expandedWord, /^[A-Za-z_]\w*=/.test(expandedWord.text) && !hasBraces),
        ).flatMap((field) => this.expandGlob(field)),
      );
    });
  }

  /** Expands `word` to one string, as in an assignment: without field splitting or globbing. */
  expandToString(word: Word): string {
    return joinSegments(this.expandToSegments(word, true));
  }

  expandToPattern(word: Word): string {
    return toGlobPattern(this.expandToSegments(word));
  }

  expandHeredoc({ body, delimiter, operator }: HereDoc): string {
    const expandedBody = body.parts
      ? joinSegments(body.parts.flatMap((part) => this.expandPart(part, true)))
      : body.text.replace(/\\([$`\\])|\\\n/g, (match, character = '') => (delimiter?.quoted ? match : character));
    return operator === '<<-' ? expandedBody.replace(/^\t+/gm, '') : expandedBody;
  }

  private expandToSegments(word: Word, isAssignmentValue = false, isQuoted = false): WordSegment[] {
    const parts = word.parts ?? [{ type: 'Literal', text: word.text, value: word.value, pos: 0, end: 0 }];
    if (this.hasZshModifier(parts)) return [{ text: UNKNOWN, kind: 'quoted' }];
    return parts.flatMap((part, partIndex) => {
      if (part.type !== 'Literal' || isQuoted) return this.expandPart(part, isQuoted);
      // A tilde expands at the start of a word, or after = or : in an assignment, and only if the whole prefix is
      // unquoted.
      const startPattern = `${partIndex === 0 ? '^' : '(?!)'}${isAssignmentValue ? '|(?<=^\\w+=|:)' : ''}`;
      const endPattern = `[/${isAssignmentValue ? ':' : ''}]${partIndex === parts.length - 1 ? '|$' : ''}`;
      const chunks = part.text.includes('~')
        ? part.text.split(new RegExp(`(?:${startPattern})(~[\\w.+-]*)(?=${endPattern})`))
        : [part.text];
      return chunks.flatMap((chunk, index) => (index % 2 ? [this.expandTilde(chunk)] : parseEscapes(chunk)));
    });
  }

  /** True if zsh would apply a modifier or a subscript, as in `$file:h` and `$list[1]`. */
  private hasZshModifier(parts: readonly WordPart[]): boolean {
    return (
      this.scope.options.includes('zsh') &&
      parts.some((part, index) =>
        part.type === 'DoubleQuoted'
          ? this.hasZshModifier(part.parts)
          : part.type === 'SimpleExpansion' && ZSH_MODIFIER_PATTERN.test(parts[index + 1]?.text ?? ''),
      )
    );
  }

  private expandTilde(text: string): WordSegment {
    const home = this.scope.get('HOME') ?? this.frame.interpreter.workspace.home;
    const knownPrefixes = { '~': home, '~+': this.scope.cwd, '~-': this.scope.get('OLDPWD'), '~root': '/root' };
    const userHome = text === `~${this.scope.get('USER')}` ? home : joinPath(getParentPath(home), text.slice(1));
    const canExist = this.frame.context.host || this.frame.interpreter.workspace.disk.getKind(userHome);
    return { text: knownPrefixes[text as '~'] ?? (canExist ? userHome : text), kind: 'quoted' };
  }

  private expandPart(part: WordPart, isQuoted: boolean): WordSegment[] {
    const createSegments = (text: string): WordSegment[] => [{ text, kind: isQuoted ? 'quoted' : 'expanded' }];
    switch (part.type) {
      case 'Literal':
        return isQuoted ? createSegments(part.value) : parseEscapes(part.text);
      case 'SingleQuoted':
      case 'AnsiCQuoted':
        return [{ text: isQuoted && part.type === 'SingleQuoted' ? part.text : part.value, kind: 'quoted' }];
      case 'DoubleQuoted':
      case 'LocaleString':
        return part.parts.length > 0
          ? part.parts.flatMap((innerPart) => this.expandPart(innerPart, true))
          : [{ text: '', kind: 'quoted' }];
      case 'SimpleExpansion':
        return this.expandParameterPart(
          { parameter: part.text.slice(1), prefix: undefined, index: undefined, operation: undefined },
          isQuoted,
        );
      case 'ParameterExpansion':
        return this.expandParameterPart(part, isQuoted);
      case 'CommandExpansion':
        return createSegments(this.captureOutput(part.script).replace(/\n+$/, ''));
      case 'ProcessSubstitution': {
        const path = `/dev/fd/${part.pos}`;
        emitPathState(
          new Invocation(this.frame.interpreter, [], this.frame.context),
          path,
          'file',
          this.captureOutput(part.script),
        );
        return [{ text: path, kind: 'quoted' }];
      }
      case 'ArithmeticExpansion':
        for (const script of findSubstitutions(part)) this.captureOutput(script);
        this.scope.applyArithmetic(part.text);
        return createSegments(UNKNOWN_NUMBER);
      default: {
        if (!part.parts) return isQuoted ? createSegments(part.text) : parseEscapes(part.text);
        const prefixLength = part.type === 'ExtendedGlob' ? 2 : 1;
        const innerSegments = part.parts.flatMap((innerPart) => this.expandPart(innerPart, isQuoted));
        return [
          ...parseEscapes(part.text.slice(0, prefixLength)),
          ...innerSegments,
          ...parseEscapes(part.text.slice(-1)),
        ];
      }
    }
  }

  private expandParameterPart(part: Parameters<typeof expandParameter>[0], isQuoted: boolean): WordSegment[] {
    const { scope } = this;
    const isZsh = scope.options.includes('zsh');
    const values = expandParameter(part, scope, this);
    // zsh does not field-split variables. If the unsplit path does not exist, split as bash does, which is the
    // conservative choice.
    const isSinglePath =
      isZsh &&
      !('type' in values) &&
      values.length === 1 &&
      /\s/.test(values[0] ?? '') &&
      this.frame.interpreter.workspace.disk.getKind(resolvePath(scope.cwd, values[0] ?? ''));
    const kind = isQuoted || isSinglePath ? 'quoted' : 'expanded';
    if ('type' in values) {
      const segments = this.expandToSegments(values, false, isQuoted);
      return [
        { text: '', kind },
        ...segments.map((segment): WordSegment => (segment.kind === 'bare' ? { ...segment, kind } : segment)),
      ];
    }
    const hasSeparateFields = isListExpansion(part) || (values.length > 1 && !isQuoted);
    const isQuotedStar = isQuoted && (part.index?.text ?? part.parameter) === '*';
    if (!hasSeparateFields || isQuotedStar) {
      return [{ text: values.join(this.scope.get('IFS')?.[0] ?? ''), kind }];
    }
    return values
      .flatMap((text): WordSegment[] => [
        { text: ' ', kind: 'break' },
        { text, kind },
      ])
      .slice(1);
  }

  private splitFields(segments: WordSegment[]): WordSegment[][] {
    const ifs = this.scope.get('IFS') ?? ' \t\n';
    const whitespaceClass = `[${ifs.replace(/\S/g, '')}]`;
    const delimiterClass = `[${RegExp.escape(ifs.replace(/\s/g, ''))}]`;
    const separatorPattern = new RegExp(
      `(${whitespaceClass}*${delimiterClass}${whitespaceClass}*|${whitespaceClass}+)`,
    );
    const fields: WordSegment[][] = [[]];
    const appendSegment = (segment: WordSegment): void => {
      if (segment.text || segment.kind === 'quoted') fields.at(-1)?.push(segment);
    };
    for (const segment of segments) {
      if (segment.kind === 'break') fields.push([]);
      else if (segment.kind !== 'expanded') appendSegment(segment);
      else {
        for (const [index, text] of segment.text.split(separatorPattern).entries()) {
          if (index % 2 === 0) appendSegment({ text, kind: 'bare' });
          else {
            if (text.trim()) appendSegment({ text: '', kind: 'quoted' });
            fields.push([]);
          }
        }
      }
      if (fields.length > 3 * LIMITS.words) throw createLimitError(`a word expands to more than ${LIMITS.words} words`);
    }
    return fields.filter((field) => field.length > 0);
  }

  private expandGlob(field: WordSegment[]): string[] {
    const { cwd } = this.scope;
    const { disk } = this.frame.interpreter.workspace;
    const text = joinSegments(field);
    const originalPattern = toGlobPattern(field);
    const isShellOptionSet = (option: string) => this.scope.options.includes(option);
    const zshGlob = isShellOptionSet('zsh')
      ? parseZshGlob(originalPattern, isShellOptionSet('extendedglob'))
      : undefined;
    const pattern = zshGlob?.pattern ?? originalPattern;
    if (
      !(hasWildcard(pattern) || hasWildcard(originalPattern)) ||
      this.frame.context.host ||
      isShellOptionSet('noglob')
    )
      return [text];
    if (pattern === UNKNOWN) return [UNKNOWN];
    if (!isKnown(cwd) || text.includes(UNKNOWN)) return [text];
    const isGlobOptionSet = (option: string) => isShellOptionSet(option) || zshGlob?.options.includes(option);
    const matches = expandGlob(disk, cwd, pattern, {
      dotglob: isGlobOptionSet('dotglob'),
      globstar: isGlobOptionSet('globstar'),
    }).filter((path) => !zshGlob?.kind || disk.getKind(resolvePath(cwd, path)) === zshGlob.kind);
    this.frame.context.globMatches?.addPaths(
      matches.map((path) => disk.resolveRealPath(toAbsolutePath(cwd, path), path.endsWith('/'))),
    );
    return matches.length > 0 || isGlobOptionSet('nullglob') ? matches : [text];
  }
}

function joinSegments(segments: WordSegment[]): string {
  const totalLength = segments.reduce((sum, { text }) => sum + text.length, 0);
  if (totalLength > LIMITS.valueChars) throw createLimitError('a word grows past 8 MB');
  return segments.map(({ text }) => text).join('');
}

const toGlobPattern = (segments: WordSegment[]): string =>
  segments.map(({ text, kind }) => (kind === 'quoted' ? escapeWildcards(text) : text)).join('');

const parseEscapes = (text: string): WordSegment[] =>
  text
    .replaceAll('\\\n', '')
    .split(/\\(.)/s)
    .map((chunk, index) => ({ text: chunk, kind: index % 2 ? 'quoted' : 'bare' }));

/** Parses the `text` that brace expansion produced into words. */
function reparseWord(text: string): Word[] {
  if (LITERAL_WORD_PATTERN.test(text) || text[0] === '#') return [{ type: 'Word', text, value: text, pos: 0, end: 0 }];
  const command = parseShell(`: ${text}`).commands[0]?.command;
  return command?.type === 'Command' ? command.args.filter((arg) => arg.type === 'Word') : [];
}
