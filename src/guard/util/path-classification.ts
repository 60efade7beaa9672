// Classifies files by name: cache, build output, disposable or irreplaceable.

import { splitWords } from './text.ts';

/** Returns a case-insensitive regex that matches any of `sources`. */
export const combinePatterns = (...sources: string[]): RegExp => new RegExp(sources.join('|'), 'i');

/** Lowercase names of directories that a tool regenerates, whatever they contain. */
const CACHE_DIRECTORIES =
  splitWords(`node_modules bower_components __pycache__ __pypackages__ venv .venv .tox .nox site-packages
  deriveddata pods caches cdk.out .next .nuxt .output .svelte-kit .turbo .vite .astro .angular .expo .docusaurus .gradle
  .terraform .nyc_output .hypothesis .npm .pnpm-store .dart_tool .serverless .eggs .trash .cxx .externalnativebuild
  .kotlin .ipynb_checkpoints .nx .swc .nitro .vinxi .react-router .open-next .contentlayer .aws-sam .stack-work .bloop
  .metals .elixir_ls .direnv .pixi elm-stuff zig-out xcuserdata cmakefiles`);

/** Matches `.cache`, `.pytest_cache` and similar names. */
const isHiddenCache = (name: string): boolean => name.startsWith('.') && /^[\w.-]*cache$/.test(name);

export function isCacheDirectoryName(directoryName: string): boolean {
  const name = directoryName.toLowerCase();
  return CACHE_DIRECTORIES.includes(name) || isHiddenCache(name) || name.endsWith('.egg-info');
}

/** The download caches of package managers, relative to the home directory. */
export const PACKAGE_STORE_PATTERN =
  /^(\.(m2\/repository|cargo\/(registry|git)|nuget\/packages|conda\/pkgs|ivy2|hex\/packages)|go\/pkg|(\.local\/share|Library)\/pnpm\/store)(\/|$)/;

/** Directories that contain build output, unless git tracks files in them. */
export const BUILD_DIRECTORY_PATTERN = combinePatterns(
  '^(_?build|dist|out|target|coverage|htmlcov|vendor|deps|_site|logs?|cache|_*generated_*|storybook-static|\\.vercel|\\.netlify)$',
  '^(build|dist|cmake-build)[-_.]|[-_.](build|dist|cache)$',
  '^(test|playwright|allure|coverage)[-_]?(results?|reports?|output)$',
);

/** Under these directories, `logs` or `cache` may well be a route or a module. */
export const SOURCE_DIRECTORY_PATTERN = /(^|\/)(src|app|lib|pages|components|internal|pkg)\//;

/** A word that marks a scratch file, as in `tmp-check.js` or `repro2`. */
export const SCRATCH_NAME_PATTERN =
  /(^|[-_.])(te?mp|scratch|repro|reproduce|reproduction|probe|throwaway)\d*($|[-_.])/i;

/** Files that tools rewrite routinely, so a change is not user work even if git tracks the file. */
export const TOOL_MANAGED_FILE_PATTERN =
  /(^|\/)(package-lock\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|\.DS_Store)$|\.(lock|tsbuildinfo|pyc)$/;

/** Logs, editor backups, compiler artifacts and placeholder files. */
export const DISPOSABLE_FILE_PATTERN = combinePatterns(
  '\\.(log(\\.\\d+)?|te?mp|pyo|o|obj|class|sw[op]|bak|orig|rej|pid|lcov|out|prof)$|~$',
  '^(Thumbs\\.db|\\.coverage|\\.eslintcache|\\.gitkeep|\\.keep)$',
  TOOL_MANAGED_FILE_PATTERN.source,
);

/** Output formats of compilers and bundlers. An ignored file that matches is assumed to be generated. */
export const GENERATED_FILE_PATTERN =
  /\.([cm]?js|d\.[cm]?ts|css|map|html|wasm|node|so|a|dylib|dll|exe|pdb|jar|whl|tgz|mo)$|[._](gen|generated|pb|pb2)\.\w+$/i;

/** Matches a whole word only: `shop_test`, but not `contest`. */
export const TEST_WORD_PATTERN = /(^|[^a-z])(test(s|ing|db)?|e2e)([^a-z]|$)/i;

/** Credential files, and settings files that contain secrets. */
const IRREPLACEABLE_NAMES = splitWords(`.envrc .dev.vars local_settings.py wp-config.php credentials credentials.json
  secret.json secret.yaml secret.yml secret.toml secrets.json secrets.yaml secrets.yml secrets.toml
  id_rsa id_dsa id_ecdsa id_ed25519`);

/** `.env.local` and `service-account-prod.json`. */
const IRREPLACEABLE_NAME_PATTERN = /^\.env\..|^service-?account.*\.json$/s;

const DATABASE_SUFFIXES = splitWords('.sqlite .sqlite3 .db .duckdb .mdf .rdb');

/** Databases and their dumps, env files, keys, and Terraform's variables and state. */
const IRREPLACEABLE_SUFFIXES = [
  ...DATABASE_SUFFIXES.flatMap((suffix) => [suffix, `${suffix}-wal`]),
  ...splitWords('.dump .sql.gz .env .pem .key .p12 .pfx .jks .keystore .secret.exs .tfvars .tfstate .tfstate.backup'),
];

const DATA_DIRECTORIES = splitWords('/uploads/ /pgdata/ /backups/ /app_data/ /terraform.tfstate.d/ /.wrangler/state/');

/** `path` and `name` must be lowercase, and `path` must start with a slash. */
function isIrreplaceableFileType(path: string, name: string): boolean {
  if (IRREPLACEABLE_NAMES.includes(name) || IRREPLACEABLE_NAME_PATTERN.test(name)) return true;
  return (
    IRREPLACEABLE_SUFFIXES.some((suffix) => name.endsWith(suffix)) ||
    DATA_DIRECTORIES.some((directory) => path.includes(directory))
  );
}

/** Keys, credentials and shell profiles, relative to the home directory. */
export const IRREPLACEABLE_HOME_PATH_PATTERN = combinePatterns(
  '^\\.(ssh|gnupg|aws|kube|azure|config/(gh|gcloud|fish))/(?!known_hosts|.*cache/)',
  '^\\.((ba|z)shrc|(bash_|z)?profile|zshenv|bash_aliases|gitconfig|netrc|npmrc|pgpass|claude\\.json|docker/config\\.json)$',
  'PowerShell_profile\\.ps1$',
);

/** `.env.example` or `phpunit.xml.dist`. */
const SAMPLE_NAME_PATTERN = /\.(example|sample|template|dist|defaults?)\b/i;

/** True if the relative `path` has the name of a file that cannot be regenerated. */
export function hasIrreplaceableName(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (!isIrreplaceableFileType(`/${path.toLowerCase()}`, name.toLowerCase()) || name === 'Thumbs.db') return false;
  // `.env.test` may still contain real keys.
  const isTestData = TEST_WORD_PATTERN.test(name) && !name.includes('.env');
  return !isTestData && !SAMPLE_NAME_PATTERN.test(name) && !SCRATCH_NAME_PATTERN.test(name);
}

/** A Windows drive, as Git Bash or WSL writes it. */
const DRIVE_PATTERN_SOURCE = '(?:/mnt)?/[a-z]';

/** Operating system directories, and the data directories of servers. */
export const SYSTEM_DIRECTORY_PATTERN = combinePatterns(
  '^/(bin|boot|dev|etc|home|lib\\w*|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr|var|private(/\\w+)?)?$',
  '^/(usr/\\w+|usr/local/(bin|lib)|var/(lib|www|log|backups|spool)|(home|Users|Volumes)/[^/]+)$',
  '^/var/lib/(postgres\\w*|mysql|mongo\\w*|redis|docker)(/|$)',
  '^/(Applications|Library|System|Users|Volumes)$',
  `^${DRIVE_PATTERN_SOURCE}(/(Users(/[^/]+)?|Windows(/System32)?|Program Files[^/]*|ProgramData))?$`,
);

/** A disk or a partition: /dev/sda1, /dev/nvme0n1, /dev/disk2, PhysicalDrive0. */
export const BLOCK_DEVICE_PATTERN =
  /^\/dev\/((sd|hd|vd|xvd)[a-z]+\d*|nvme\d.*|mmcblk\d.*|r?disk\d.*|md\d+|dm-\d+|(mapper|disk)\/.+)$|PhysicalDrive\d/i;
