// Resolves the databases of a Rails application from config/database.yml.

import type { Database } from '../model/effects/data.ts';
import type { Invocation } from '../model/invocation.ts';
import { isKnown } from '../util/placeholders.ts';
import { flattenDatabase, getStageName, isSameDatabase, mergeDatabases } from './connection.ts';
import {
  applyEnvFileLoad,
  createDefiniteLoad,
  createLoadCandidates,
  listStageEnvFiles,
  NO_ENV_FILES,
} from './env-files.ts';
import { DatabaseSettings } from './settings.ts';
import { readSourceCode } from './source-scanner.ts';

const CONFIG_PATH = 'config/database.yml';

const CARRIAGE_RETURN_OR_COMMENT_PATTERN = /\r|(^|\s)#.*/g;
/** Matches `  key: value`, with or without quotes. Does not match a YAML anchor. */
const ENTRY_PATTERN = /^( +\w+:) +["']?([^&\s].*?)["']? *$/gm;
const ERB_TAG_PATTERN = /<%=(.*?)%>/g;
const SECTION_START_PATTERN = /^(?=\w)/m;
/** Matches `  queue:` or `  primary: &primary` in a section with multiple databases. */
const DATABASE_HEADING_PATTERN = /^ {2}(\w+):(?: *&\w+)? *$/m;
const DATABASE_START_PATTERN = /^(?= {2}\w+:(?: *&\w+)? *$)/m;
const DATABASE_KEY_PATTERN = /database:|url:|<<:/;
const YAML_ALIAS_PATTERN = /\*(\w+)/;
const KEY_LINE_PATTERN = /^ *(\w+:).*/gm;
const URL_LINE_PATTERN = /^ *url: (.*)/m;
const MAX_MERGE_DEPTH = 4;
/** Matches `Dotenv::Rails.overwrite = true`, `Dotenv.overload` or `require: "dotenv/overwrite"`. */
const DOTENV_OVERWRITE_PATTERN = /dotenv.*over(write|load)/i;
const ALL_STAGES_TASK_PATTERN = /db:(drop|purge):all$/;

/** Converts database.yml to code that the expression evaluator accepts: each value becomes a template string. */
function convertYamlToCode(yaml: string): string {
  const formatTemplateEntry = (_line: string, key: string, value: string) =>
    `${key} \`${value.replace(ERB_TAG_PATTERN, '${$1}')}\``;
  return yaml.replace(CARRIAGE_RETURN_OR_COMMENT_PATTERN, '').replace(ENTRY_PATTERN, formatTemplateEntry);
}

/** Returns `block` plus the keys that it inherits through a YAML alias. */
function mergeAnchorKeys(block: string, code: string, depth = 0): string {
  const anchor = YAML_ALIAS_PATTERN.exec(block)?.[1];
  if (!anchor || depth >= MAX_MERGE_DEPTH) return block;
  // Captures the lines that are indented deeper than the anchor's line.
  const anchorBlock = new RegExp(`^( *)\\w+: *&${anchor}\\n((?:\\1 .*\\n|\\n)*)`, 'm').exec(code)?.[2];
  if (!anchorBlock) return block;
  const dropOverriddenKey = (line: string, key: string) => (block.includes(key) ? '' : line);
  return `${block}\n${mergeAnchorKeys(anchorBlock, code, depth + 1).replace(KEY_LINE_PATTERN, dropOverriddenKey)}`;
}

/** Returns each set of settings with which Rails may boot in `stage`. */
function loadRailsSettings(invocation: Invocation, stage: string): DatabaseSettings[] {
  const code = convertYamlToCode(invocation.readFile(CONFIG_PATH) ?? '');
  const bootCode = ['Gemfile', 'config/application.rb']
    .map((file) => readSourceCode(invocation, file) ?? '')
    .join('\n');
  const files = listStageEnvFiles(stage);
  const loads = bootCode.includes('dotenv') ? createDefiniteLoad(...files) : createDefiniteLoad();
  if (DOTENV_OVERWRITE_PATTERN.test(bootCode)) {
    loads.push(...createLoadCandidates(files.toReversed(), true), ...createLoadCandidates(['.env'], true));
  }
  return loads.map((load) => new DatabaseSettings(invocation, CONFIG_PATH, code, applyEnvFileLoad(NO_ENV_FILES, load)));
}

/**
 * Lists the databases in the section for `stage`. Precedence: the `url` key, then DATABASE_URL (only if
 * `isActiveStage`), then the other keys.
 */
function listSectionDatabases(settings: DatabaseSettings, stage: string, isActiveStage: boolean): Database[] {
  const section =
    settings.code.split(SECTION_START_PATTERN).find((candidateSection) => candidateSection.startsWith(`${stage}:`)) ??
    '';
  const entries = section.split(DATABASE_START_PATTERN).filter((entry) => DATABASE_KEY_PATTERN.test(entry));
  return (entries.length > 0 ? entries : ['']).map((entry, index) => {
    const block = mergeAnchorKeys(entry, settings.code);
    const configuredDatabase = settings.parseOptionsBlock(block) ?? {};
    if (settings.resolveUrl(URL_LINE_PATTERN.exec(block)?.[1])) return configuredDatabase;

    const name = DATABASE_HEADING_PATTERN.exec(entry)?.[1] ?? 'primary';
    const findUrlInVariable = (variableName: string) =>
      isActiveStage ? settings.resolveUrl(`ENV["${variableName}"]`) : undefined;
    const namedUrlDatabase = findUrlInVariable(`${name.toUpperCase()}_DATABASE_URL`);
    const urlDatabase = namedUrlDatabase ?? (index === 0 ? findUrlInVariable('DATABASE_URL') : undefined);
    if (urlDatabase?.name || urlDatabase?.file) return urlDatabase;
    return {
      ...configuredDatabase,
      host: urlDatabase?.host ?? configuredDatabase.host,
      forTests: stage === 'test' && !urlDatabase?.host,
    };
  });
}

function listStageDatabases(invocation: Invocation, stage: string, activeStage = stage): Database[] {
  const possibleSettings = loadRailsSettings(invocation, activeStage);
  return possibleSettings
    .flatMap((settings) => listSectionDatabases(settings, stage, stage === activeStage))
    .flatMap(flattenDatabase);
}

export const getRailsStage = (invocation: Invocation): string =>
  getStageName(invocation, '-e --environment RAILS_ENV RACK_ENV') ?? 'development';

/**
 * Resolves the databases of `stage`. `activeStage` differs from `stage` if a task operates on another environment's
 * databases.
 */
export function resolveRailsDatabase(
  invocation: Invocation,
  stage = getRailsStage(invocation),
  activeStage = stage,
): Database {
  const developmentDatabases = listStageDatabases(invocation, 'development');
  // The test environment's database counts as a test database regardless of its name, unless development also uses it.
  const isDedicatedDatabase = (database: Database): boolean => {
    const label = database.name ?? database.file;
    if (!label) return invocation.readFile(CONFIG_PATH) === undefined;
    const isShared = developmentDatabases.some((developmentDatabase) => isSameDatabase(database, developmentDatabase));
    return isKnown(label) && database.source === CONFIG_PATH && !isShared;
  };
  const stageDatabases = listStageDatabases(invocation, stage, activeStage).map((database) => ({
    ...database,
    forTests: database.forTests && isDedicatedDatabase(database),
  }));
  const isAllStagesTask = invocation.args.some((arg) => ALL_STAGES_TASK_PATTERN.test(arg));
  return mergeDatabases(isAllStagesTask ? [...developmentDatabases, ...stageDatabases, {}] : stageDatabases) ?? {};
}
