import { isDeepStrictEqual } from 'node:util';
import { CliError } from '../cli-error.ts';
import { stripBom } from '../files.ts';
import type { Config } from '../guard/index.ts';
import { addJsonItem, appendJsonValue, findJsonNode, GUARD_DIR, loadConfig, replaceJsonValue } from '../guard/index.ts';
import { formatJsonFile } from './json-style.ts';
import { SCHEMA_FILE } from './render.ts';

export interface ConfigChoices extends Pick<Config, 'preset' | 'rules' | 'protectedBranches'> {
  /** Entries to add to `databases.resettable`. */
  resettable: string[];
}

export function parseConfigOrThrow(text: string | undefined, file: string): Config {
  const { config, problem } = loadConfig(file, (path) => (path === file ? stripBom(text ?? '') : undefined));
  if (problem) throw new CliError(problem);
  return config;
}

function setTopLevelChoices(text: string | undefined, { preset, protectedBranches, rules }: ConfigChoices): string {
  const choices = { preset, protectedBranches, rules };
  if (!text?.trim()) return formatJsonFile({ $schema: `./${GUARD_DIR}/${SCHEMA_FILE}`, version: 1, ...choices });
  const currentConfig = parseConfigOrThrow(text, 'haltline.json');
  return Object.entries(choices).reduce((editedText, [key, value]) => {
    if (isDeepStrictEqual(currentConfig[key as keyof typeof choices], value)) return editedText;
    return findJsonNode(editedText, [key])
      ? replaceJsonValue(editedText, [key], value)
      : appendJsonValue(editedText, [], key, value);
  }, text);
}

/** Returns the config text with `choices` applied. An existing file changes only where a choice differs. */
export function applyConfigChoices(text: string | undefined, choices: ConfigChoices): string {
  const addEntry = (editedText: string, entry: string) =>
    addJsonItem(editedText, ['databases', 'resettable'], entry, {});
  return choices.resettable.reduce(addEntry, setTopLevelChoices(text, choices));
}
