// Formats new JSON files as the repository's formatter would, so that its format check passes.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readTextLeniently } from './manifest.ts';

interface JsonStyle {
  useTabs: boolean;
  /** In columns, like `lineWidth`. */
  indentWidth: number;
  lineWidth: number;
}

const DEFAULT_STYLE: JsonStyle = { useTabs: false, indentWidth: 2, lineWidth: 80 };

/**
 * Reads each option from the Biome, Prettier or EditorConfig settings, in that order. Per-file overrides are ignored.
 */
export function detectJsonStyle(root: string): JsonStyle {
  const readMatchingFiles = (fileNamePattern: RegExp) =>
    readdirSync(root, { withFileTypes: true })
      .flatMap((entry) =>
        entry.isFile() && fileNamePattern.test(entry.name) ? [readTextLeniently(join(root, entry.name))] : [],
      )
      .join('\n');
  const biomeConfig = readMatchingFiles(/^biome\.jsonc?$/);
  const prettierConfig = readMatchingFiles(/^\.prettierrc|^prettier\.config\.|^package\.json$/);
  const editorConfig = /^\[\*\][^[]*/m.exec(readMatchingFiles(/^\.editorconfig$/))?.[0];
  const findOption = (optionNames: string) =>
    new RegExp(`\\b(?:${optionNames})\\W+(\\w+)`).exec([biomeConfig, prettierConfig, editorConfig].join('\n'))?.[1];
  const indentStyle = findOption('indentStyle|useTabs|indent_style');
  return {
    useTabs: indentStyle
      ? /^(tab|true)$/.test(indentStyle)
      : Boolean(biomeConfig) || prettierConfig.includes('"@biomejs/biome"'),
    indentWidth: Number(findOption('indentWidth|tabWidth|indent_size')) || DEFAULT_STYLE.indentWidth,
    lineWidth: Number(findOption('lineWidth|printWidth|max_line_length')) || DEFAULT_STYLE.lineWidth,
  };
}

/** Serializes `value` as Prettier and Biome do: an array of primitives stays on one line if it fits `lineWidth`. */
export const formatJsonFile = (
  value: unknown,
  { useTabs, indentWidth, lineWidth }: JsonStyle = DEFAULT_STYLE,
): string =>
  `${JSON.stringify(value, null, useTabs ? '\t' : indentWidth)}\n`.replace(
    /^(.*\[)\n((?:.*[^[{\n]\n)+?)\s*(\],?)$/gm,
    (match, opening, items, closing) => {
      const line = opening + items.trim().replace(/\n\s*/g, ' ') + closing;
      return line.replaceAll('\t', ' '.repeat(indentWidth)).length <= lineWidth ? line : match;
    },
  );
