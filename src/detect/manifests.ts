// One parser for each kind of manifest. None of them accesses the file system.
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { isRecord } from '../guard/index.ts';
import type { Ecosystem } from './stacks.ts';

export interface ManifestInfo {
  language?: string;
  packages?: string[];
  /** Transitive dependencies. A web framework may pull in a driver that nothing uses. */
  indirectPackages?: string[];
  /** Container images, crate features and Prisma providers, which may name a database engine. */
  engineHints?: string[];
  workspaces?: string[];
  packageManager?: string;
  scripts?: string[];
  /** The names of the variables that hold a database URL. Their values are never returned. */
  connectionVariables?: string[];
  /** Local directories that a database container mounts as data volumes. */
  dataDirectories?: string[];
}

export interface ManifestKind {
  fileNamePattern: RegExp;
  ecosystem?: Ecosystem;
  /** The command that runs the manifest's scripts, such as `npm run`. */
  runner?: string;
  parse(text: string): ManifestInfo;
}

const getNestedValue = (value: unknown, ...path: string[]): unknown =>
  path.reduce((parent, key) => (isRecord(parent) ? parent[key] : undefined), value);
const getKeys = (value: unknown): string[] => (isRecord(value) ? Object.keys(value) : []);
const getValues = (value: unknown): unknown[] => (isRecord(value) ? Object.values(value) : []);
const collectStrings = (value: unknown): string[] => [value].flat(2).filter((item) => typeof item === 'string');
const findCaptures = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].flatMap((match) => match[1] ?? []);
const parseRequirementNames = (lines: string[]): string[] =>
  lines.flatMap((line) => /^\s*([A-Za-z][\w.-]*)/.exec(line)?.[1] ?? []);

/** TOML allows 64-bit integers, which overflow a JavaScript number. */
const parseTomlManifest = (text: string) => parseToml(text, { integersAsBigInt: 'asNeeded' });

const createRegexManifestKind = (
  fileNamePattern: RegExp,
  ecosystem: Ecosystem,
  language: string,
  packagePattern: RegExp,
): ManifestKind => ({
  fileNamePattern,
  ecosystem,
  parse: (text) => ({
    language,
    packages: findCaptures(text.replace(/<!--[\s\S]*?-->|^\s*(#|\/\/).*/gm, ''), packagePattern),
  }),
});

export const MANIFESTS: ManifestKind[] = [
  {
    fileNamePattern: /^package\.json$/,
    ecosystem: 'node',
    runner: 'npm run',
    parse(text) {
      const json: unknown = JSON.parse(text);
      const packages = ['dependencies', 'devDependencies', 'optionalDependencies'].flatMap((key) =>
        getKeys(getNestedValue(json, key)),
      );
      return {
        language: packages.includes('typescript') ? 'typescript' : 'javascript',
        packages,
        workspaces: collectStrings(
          getNestedValue(json, 'workspaces', 'packages') ?? getNestedValue(json, 'workspaces'),
        ),
        packageManager: /^(npm|pnpm|yarn|bun)@/.exec(String(getNestedValue(json, 'packageManager')))?.[1],
        scripts: getKeys(getNestedValue(json, 'scripts')),
      };
    },
  },
  { fileNamePattern: /^tsconfig\.json$/, parse: () => ({ language: 'typescript' }) },
  {
    fileNamePattern: /^pnpm-workspace\.yaml$/,
    parse: (text) => ({ workspaces: collectStrings(getNestedValue(parseYaml(text), 'packages')) }),
  },
  {
    fileNamePattern: /\.prisma$/,
    parse: (text) => ({
      engineHints: findCaptures(text, /^\s*provider\s*=\s*"(\w+)"/gm),
      connectionVariables: findCaptures(text, /^\s*url\s*=\s*env\("(\w+)"\)/gm),
    }),
  },
  {
    fileNamePattern: /^(pyproject\.toml|Pipfile)$/,
    ecosystem: 'python',
    parse(text) {
      const toml = parseTomlManifest(text);
      const poetry = getNestedValue(toml, 'tool', 'poetry');
      const requirementLists = [
        getNestedValue(toml, 'project', 'dependencies'),
        ...getValues(getNestedValue(toml, 'project', 'optional-dependencies')),
        ...getValues(getNestedValue(toml, 'dependency-groups')),
      ];
      const dependencyTables = [
        getNestedValue(poetry, 'dependencies'),
        ...getValues(getNestedValue(poetry, 'group')).map((group) => getNestedValue(group, 'dependencies')),
        toml.packages,
        toml['dev-packages'],
      ];
      return {
        language: 'python',
        packages: [...parseRequirementNames(collectStrings(requirementLists)), ...dependencyTables.flatMap(getKeys)],
        workspaces: collectStrings(getNestedValue(toml, 'tool', 'uv', 'workspace', 'members')),
      };
    },
  },
  {
    fileNamePattern: /^requirements.*\.(txt|in)$/,
    ecosystem: 'python',
    parse: (text) => ({ language: 'python', packages: parseRequirementNames(text.split('\n')) }),
  },
  createRegexManifestKind(/^Gemfile$/, 'ruby', 'ruby', /^\s*gem\s*\(?["']([\w-]+)/gm),
  createRegexManifestKind(/^Gemfile\.lock$/, 'ruby', 'ruby', /^ {4}([\w-]+) \(/gm),
  {
    fileNamePattern: /^database\.yml$/,
    parse: (text) => ({ engineHints: findCaptures(text, /^\s*adapter:\s*([a-z]+)/gm) }),
  },
  {
    fileNamePattern: /^composer\.json$/,
    ecosystem: 'php',
    runner: 'composer run',
    parse(text) {
      const json: unknown = JSON.parse(text);
      return {
        language: 'php',
        packages: [...getKeys(getNestedValue(json, 'require')), ...getKeys(getNestedValue(json, 'require-dev'))],
        scripts: getKeys(getNestedValue(json, 'scripts')),
      };
    },
  },
  {
    fileNamePattern: /^go\.mod$/,
    ecosystem: 'go',
    parse: (text) => ({
      language: 'go',
      packages: findCaptures(text, /^\s*(?:require\s+)?(\S+\.\S+) v\d(?!.*\/\/ indirect)/gm),
      indirectPackages: findCaptures(text, /^\s*(?:require\s+)?(\S+\.\S+) v\d.*\/\/ indirect/gm),
    }),
  },
  {
    fileNamePattern: /^Cargo\.toml$/,
    ecosystem: 'rust',
    parse(text) {
      const toml = parseTomlManifest(text);
      const dependencyTables = [
        toml.dependencies,
        toml['dev-dependencies'],
        getNestedValue(toml, 'workspace', 'dependencies'),
      ];
      const features = collectStrings(
        dependencyTables.flatMap(getValues).map((crate) => getNestedValue(crate, 'features')),
      );
      return {
        language: 'rust',
        packages: dependencyTables.flatMap(getKeys),
        engineHints: features.flatMap((feature) => feature.split(/[-_]/)),
        workspaces: collectStrings(getNestedValue(toml, 'workspace', 'members')),
      };
    },
  },
  createRegexManifestKind(/^pom\.xml$/, 'jvm', 'java', /<artifactId>\s*([\w.-]+)/g),
  createRegexManifestKind(
    /^(build\.gradle(\.kts)?|libs\.versions\.toml)$/,
    'jvm',
    'java',
    /["'][\w.-]+:([\w.-]+)[:"']/g,
  ),
  createRegexManifestKind(/\.[cf]sproj$/, 'dotnet', 'csharp', /<PackageReference\s[^>]*?Include=["']([\w.-]+)/g),
  createRegexManifestKind(/^mix\.exs$/, 'elixir', 'elixir', /\{\s*:(\w+)\s*,/g),
  createRegexManifestKind(/^mix\.lock$/, 'elixir', 'elixir', /^\s*"(\w+)":/gm),
  {
    fileNamePattern: /^(docker-)?compose.*\.ya?ml$/,
    parse(text) {
      const services = getValues(getNestedValue(parseYaml(text, { merge: true, logLevel: 'error' }), 'services'));
      const mounts = collectStrings(services.map((service) => getNestedValue(service, 'volumes')));
      return {
        // The engine is the last segment of the image name (bitnami/redis) or the one before it (mssql/server).
        engineHints: collectStrings(services.map((service) => getNestedValue(service, 'image'))).map((image) =>
          image
            .replace(/\$\{\w+:?-([^}]*)\}/g, '$1')
            .replace(/[:@][^/]*$/, '')
            .replace(/[/-](server|stack|ha)$/, '')
            .replace(/.*\//, ''),
        ),
        dataDirectories: mounts.flatMap(
          (mount) => /^\.\/([^:]+):\/(var\/lib\/|data\b|bitnami\/)/.exec(mount)?.[1] ?? [],
        ),
      };
    },
  },
  {
    fileNamePattern: /^\.env\.(example|sample|template|dist)$/,
    parse: (text) => ({
      connectionVariables: findCaptures(text, /^(?:export )?(\w+)=["']?(?:postgres|mysql|mariadb|mongodb|sqlserver)/gm),
    }),
  },
];
