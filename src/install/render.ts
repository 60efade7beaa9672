import { readdirSync, readFileSync } from 'node:fs';
import Handlebars from 'handlebars';
import type { Profile } from '../guard/index.ts';
import {
  buildToolMatcher,
  CONFIG_SCHEMA,
  GUARD_DIR,
  GUARDED_TOOLS,
  LEVEL_SCHEMA,
  listLevelKeys,
} from '../guard/index.ts';
import { resolvePackagePath } from '../package.ts';
import { CODEX_GUARD_DIR, OPENCODE_PLUGIN_PATH, SOURCE_LAUNCHER_SCRIPT } from './agents.ts';
import { formatJsonFile } from './json-style.ts';
import type { InstallLocation } from './location.ts';

export const SCHEMA_FILE = 'haltline.schema.json';

const handlebars = Handlebars.create();
handlebars.registerHelper('json', (value: unknown) =>
  Array.isArray(value) ? `[${value.map((item) => JSON.stringify(item)).join(', ')}]` : JSON.stringify(value),
);

const readPackageFile = (path: string): string =>
  readFileSync(resolvePackagePath(path), 'utf8').replaceAll('\r\n', '\n');

const compileTemplate = (name: string) =>
  handlebars.compile(readPackageFile(`templates/${name}.hbs`), { strict: true });

/**
 * Renders the shell code that both launchers share. Its `find_node` function prints the path of a node outside the
 * PATH.
 */
export const renderFindNodeScript = (): string => compileTemplate('find-node')({}).trimEnd();

function renderSchema(): string {
  // `properties` exists for editor completion. `patternProperties` validates the levels, including those of custom rule
  // ids.
  const rules = {
    ...CONFIG_SCHEMA.properties?.rules,
    properties: Object.fromEntries(listLevelKeys().map((key) => [key, {}])),
    patternProperties: { '.': LEVEL_SCHEMA },
  };
  const properties = { ...CONFIG_SCHEMA.properties, rules };
  return formatJsonFile({ $schema: 'http://json-schema.org/draft-07/schema#', ...CONFIG_SCHEMA, properties });
}

/** Returns the generated files by name, entry points last. The output is deterministic. */
export function renderGuardFiles(
  scope: InstallLocation['scope'],
  profile: Profile,
  isForCodex = false,
): Record<string, string> {
  const scriptTemplate = compileTemplate('script');
  const wrapScript = (code: string, isPart = false) => scriptTemplate({ code: code.trimEnd(), isPart });
  const bundleNames = readdirSync(resolvePackagePath('dist/guard')).sort();
  return {
    ...Object.fromEntries(
      bundleNames.map((name) => [name, wrapScript(readPackageFile(`dist/guard/${name}`), name !== 'main.cjs')]),
    ),
    [SCHEMA_FILE]: renderSchema(),
    'README.md': compileTemplate('README.md')({ inProject: scope === 'project' }),
    '.gitattributes': compileTemplate('gitattributes')({}),
    'guard.cjs': wrapScript(
      compileTemplate('guard.cjs')({ scope, profile, claudeDir: isForCodex ? '../../../.claude' : '../..' }),
    ),
    'after.sh': compileTemplate('after.sh')({ findNode: renderFindNodeScript() }),
    'run.sh': compileTemplate('run.sh')({
      findNode: renderFindNodeScript(),
      inProject: scope === 'project',
      folder: isForCodex ? CODEX_GUARD_DIR : `.claude/${GUARD_DIR}`,
    }),
  };
}

/** Returns the generated files that `agents` need in their own directories, by repository-relative path. */
export function renderAgentFiles(agents: readonly string[], profile: Profile): Record<string, string> {
  const codexFiles = agents.includes('codex') ? Object.entries(renderGuardFiles('project', profile, true)) : [];
  return Object.fromEntries([
    ...codexFiles.flatMap(([name, text]) => (/\.(md|json)$/.test(name) ? [] : [[`${CODEX_GUARD_DIR}/${name}`, text]])),
    ...(agents.includes('opencode')
      ? [[OPENCODE_PLUGIN_PATH, compileTemplate('opencode.js')({ start: SOURCE_LAUNCHER_SCRIPT })]]
      : []),
  ]);
}

/** Returns the files of Claude Code's mod, by path relative to its directory. The plugin manifest comes last. */
export function renderMod(): Record<string, string> {
  const description = 'Hides credentials in the output of a failed command, and saves work after a permission prompt.';
  return {
    'hooks/register.js': compileTemplate('mod.js')({ tools: buildToolMatcher(GUARDED_TOOLS) }),
    'hooks/hooks.json': formatJsonFile({ modules: ['./register.js'] }),
    '.claude-plugin/plugin.json': formatJsonFile({ name: 'haltline', description }),
  };
}
