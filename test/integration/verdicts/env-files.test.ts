// Precedence of env files. If the precedence cannot be determined, every candidate is evaluated.
import { describeVerdicts } from '../../helpers/verdict-table.ts';

const DEVELOPMENT_URL = 'postgres://app@localhost/shop';
const TEST_URL = `${DEVELOPMENT_URL}_test`;
const TEST_URL_ASSIGNMENT = `DATABASE_URL=${TEST_URL}`;
const ENV_FILES = {
  '.env': `DATABASE_URL=${DEVELOPMENT_URL}\n`,
  '.env.test': `DATABASE_URL=${TEST_URL}\r\n`,
  '.env.e2e': `DATABASE_URL=${DEVELOPMENT_URL}_e2e\n`,
};
const DEVELOPMENT_DATABASE_TEXT = 'database shop on localhost';
const UNKNOWN_DATABASE_TEXT = 'cannot identify';

/**
 * Defines one test per row. A row has the config file's header, the command prefix, and the expected stop text, if any.
 */
function describeConfigVariants(name, { getFileName, footer, getCommand }, rows, extraFiles = {}) {
  const files = Object.fromEntries(rows.map(([header], index) => [getFileName(index), `${header}\n${footer}\n`]));
  const examples = rows.map(([header, commandPrefix = '', expectedText], index) => {
    return [`${commandPrefix} ${getCommand(index)} # ${header.replaceAll('\n', ' ')}`.trim(), expectedText];
  });
  describeVerdicts(name, { ...ENV_FILES, ...extraFiles, ...files }, examples);
}

const IF_SOURCE = `if (process.env.NODE_ENV === 'test') {\n  dotenv.config({ path: '.env.test' });\n}`;
const IF_ELSE_SOURCE = `${IF_SOURCE} else {\n  dotenv.config();\n}`;

describeConfigVariants(
  'env file loading in JavaScript',
  {
    getFileName: (index) => `source${index}.ts`,
    footer: 'export default new DataSource({ url: process.env.DATABASE_URL });',
    getCommand: (index) => `npx typeorm schema:drop -d source${index}.ts`,
  },
  [
    [IF_ELSE_SOURCE, '', DEVELOPMENT_DATABASE_TEXT],
    [IF_ELSE_SOURCE, 'NODE_ENV=test'],
    [IF_ELSE_SOURCE, 'NODE_ENV=$(cat stage)', DEVELOPMENT_DATABASE_TEXT],
    [`${IF_SOURCE}\nelse {\n  dotenv.config();\n}`, 'NODE_ENV=test'],
    [`${IF_SOURCE}\ndotenv.config();`, '', DEVELOPMENT_DATABASE_TEXT],
    [`${IF_SOURCE}\ndotenv.config();`, 'NODE_ENV=test'],
    ["if (process.env.CI) dotenv.config({ path: '.env.test' });\nelse dotenv.config();", '', DEVELOPMENT_DATABASE_TEXT],
    ["if (process.env.CI) dotenv.config({ path: '.env.test' });\nelse dotenv.config();", 'CI=1'],
    ["if (isCi()) {\ndotenv.config({ path: '.env.test' });\n}\ndotenv.config();", '', DEVELOPMENT_DATABASE_TEXT],
    ["if (isCi())\n  dotenv.config({ path: '.env.test' });\ndotenv.config();", '', DEVELOPMENT_DATABASE_TEXT],
    ["isCi() && dotenv.config({ path: '.env.test' });\ndotenv.config();", '', DEVELOPMENT_DATABASE_TEXT],
    [
      "function forTests() {\n  dotenv.config({ path: '.env.test' });\n}\ndotenv.config();",
      '',
      DEVELOPMENT_DATABASE_TEXT,
    ],
    ["if (a()) dotenv.config({ path: '.env.test' });\nelse dotenv.config({ path: '.env.e2e' });"],
    ["dotenv.config({ path: process.env.CI ? '.env.test' : '.env' });", '', DEVELOPMENT_DATABASE_TEXT],
    ['dotenv.config({ path: pick() });', '', UNKNOWN_DATABASE_TEXT],
    ['dotenv.config({ path: pick() });', TEST_URL_ASSIGNMENT],
    ['dotenv.config({ path: pick(), override: true });', TEST_URL_ASSIGNMENT, UNKNOWN_DATABASE_TEXT],
    ["import dot from 'dotenv';\ndot.config({ override: true });", TEST_URL_ASSIGNMENT, DEVELOPMENT_DATABASE_TEXT],
    ["require('dotenv').config({ path: '.env.test' });\ncloudinary.config(keys);"],
    ['dotenv.config(options);', TEST_URL_ASSIGNMENT, UNKNOWN_DATABASE_TEXT],
    ["dotenv.config({ path: '.env.test' });\nimport 'dotenv/config';", '', DEVELOPMENT_DATABASE_TEXT],
    ["dotenv.config({ path: '.env.test' });\nrequire('dotenv/config');"],
    ["import './loads';\ndotenv.config({ path: '.env.test' });", '', DEVELOPMENT_DATABASE_TEXT],
    ["import './loads';\ndotenv.config({ path: '.env.test', override: true });"],
    ["import './db/loads';\ndotenv.config({ path: '.env.test' });", '', DEVELOPMENT_DATABASE_TEXT],
    [
      "import { config as load } from 'dotenv';\nload({ override: true });",
      TEST_URL_ASSIGNMENT,
      DEVELOPMENT_DATABASE_TEXT,
    ],
    ["require('dotenv').config({\n  override: isLocal,\n});", TEST_URL_ASSIGNMENT, DEVELOPMENT_DATABASE_TEXT],
    ["dotenv.config({ path: ['.env.missing', '.env', '.env.test'] });", '', DEVELOPMENT_DATABASE_TEXT],
    ["dotenv.config({ path: ['.env.test', '.env'] });"],
    ["dotenv.config({ path: ['.env.test', '.env'], override: true });", '', DEVELOPMENT_DATABASE_TEXT],
    ["dotenv.config();\ndotenv.config({ path: '.env.test', override: true });"],
    ["dotenv.config({ path: '.env.test' });\ndotenv.config({ path: '.env.missing', override: true });"],
    ["require('@dotenvx/dotenvx').config({ overload: true });", TEST_URL_ASSIGNMENT, DEVELOPMENT_DATABASE_TEXT],
    ["import 'dotenv/config';", `DOTENV_CONFIG_OVERRIDE=true ${TEST_URL_ASSIGNMENT}`, DEVELOPMENT_DATABASE_TEXT],
    ['dotenv.config();', 'DOTENV_CONFIG_PATH=.env.test', DEVELOPMENT_DATABASE_TEXT],
    ["require('dotenv-flow').config();", '', DEVELOPMENT_DATABASE_TEXT],
    ["require('dotenv-flow').config();", 'NODE_ENV=test'],
    ["import 'dotenv-flow/config';", 'NODE_ENV=e2e'],
    ['loadEnvConfig(process.cwd());', '', DEVELOPMENT_DATABASE_TEXT],
    ['loadEnvConfig(process.cwd());', 'NODE_ENV=test'],
    ["process.loadEnvFile();\nprocess.loadEnvFile('.env.test');", '', DEVELOPMENT_DATABASE_TEXT],
    ["try {\n  process.loadEnvFile('.env.test');\n} catch {}"],
  ],
  {
    'loads.ts': "import 'dotenv/config';\n",
    'db/loads.ts': "dotenv.config({ path: path.resolve(__dirname, '../.env') });\n",
  },
);

describeConfigVariants(
  'env file loading in Python',
  {
    getFileName: (index) => `shop/settings${index}.py`,
    footer: "DATABASES = {'default': env.db()}",
    getCommand: (index) => `python manage.py flush --settings shop.settings${index}`,
  },
  [
    ['load_dotenv(override=True)', TEST_URL_ASSIGNMENT, DEVELOPMENT_DATABASE_TEXT],
    ['load_dotenv(find_dotenv(), override=True)', TEST_URL_ASSIGNMENT, DEVELOPMENT_DATABASE_TEXT],
    ['load_dotenv(override=False)', TEST_URL_ASSIGNMENT],
    ['load_dotenv(find_dotenv(".env.test"))'],
    ['load_dotenv(verbose=True, dotenv_path=BASE_DIR / ".env.test")'],
    ['load_dotenv()\nload_dotenv(".env.test")', '', DEVELOPMENT_DATABASE_TEXT],
    ['load_dotenv(".env.test", override=True)\nload_dotenv(".env", override=True)', '', DEVELOPMENT_DATABASE_TEXT],
    ['if os.getenv("CI"):\n    load_dotenv(".env.test")\nelse:\n    load_dotenv()', '', DEVELOPMENT_DATABASE_TEXT],
    ['if os.getenv("CI"):\n    load_dotenv(".env.test")\nelse:\n    load_dotenv()', 'CI=1'],
    ['if "test" in sys.argv:\n    env.read_env(".env.test")\nenv.read_env(".env")', '', DEVELOPMENT_DATABASE_TEXT],
    ['os.environ.update(dotenv_values(".env"))', TEST_URL_ASSIGNMENT, DEVELOPMENT_DATABASE_TEXT],
  ],
);

const createSettingsSource = (bodyLines) =>
  `class Settings(BaseSettings):\n    ${bodyLines.join('\n    ')}\nsettings = Settings()`;
const URL_FIELD_SOURCE = `database_url: str = "${DEVELOPMENT_URL}"`;

describeConfigVariants(
  'pydantic-settings',
  {
    getFileName: (index) => `m${index}/env.py`,
    footer: 'config.set_main_option("sqlalchemy.url", settings.database_url)',
    getCommand: (index) => `alembic -n m${index} downgrade base`,
  },
  [
    [createSettingsSource([URL_FIELD_SOURCE]), TEST_URL_ASSIGNMENT],
    [
      createSettingsSource([URL_FIELD_SOURCE, 'class Config:', '    env_prefix = "app_"']),
      TEST_URL_ASSIGNMENT,
      DEVELOPMENT_DATABASE_TEXT,
    ],
    [
      createSettingsSource([URL_FIELD_SOURCE, 'class Config:', '    env_prefix = "app_"']),
      `APP_${TEST_URL_ASSIGNMENT}`,
    ],
    [
      createSettingsSource(['database_url: str = Field(validation_alias="PG_DSN")']),
      TEST_URL_ASSIGNMENT,
      UNKNOWN_DATABASE_TEXT,
    ],
    [createSettingsSource(['database_url: str = Field(validation_alias="PG_DSN")']), `PG_DSN=${TEST_URL}`],
    [
      createSettingsSource(['model_config = SettingsConfigDict(env_file=(".env.test", ".env"))', URL_FIELD_SOURCE]),
      '',
      DEVELOPMENT_DATABASE_TEXT,
    ],
    [createSettingsSource(['model_config = SettingsConfigDict(env_file=(".env", ".env.test"))', URL_FIELD_SOURCE])],
  ],
  { 'alembic.ini': [0, 1, 2, 3, 4, 5, 6].map((index) => `[m${index}]\nscript_location = m${index}\n`).join('') },
);

const RESET_COMMAND = 'prisma migrate reset --force';
const TRUNCATE_SOURCE = 'await pool.query("TRUNCATE orders");\n';

describeVerdicts(
  'programs that load env files',
  {
    ...ENV_FILES,
    '.envrc': 'dotenv\n',
    'wipe.js': `const pool = new Pool({ connectionString: process.env.DATABASE_URL });\n${TRUNCATE_SOURCE}`,
    'overrides.js': `require('dotenv').config({ override: true });\nconnect(process.env.DATABASE_URL);\n${TRUNCATE_SOURCE}`,
    'package.json': { scripts: { fresh: RESET_COMMAND, safe: `dotenv -e .env.test -- ${RESET_COMMAND}` } },
  },
  [
    `dotenv -e .env.test -e .env -- ${RESET_COMMAND}`,
    [`dotenv -e .env -e .env.test -- ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `dotenv -o -e .env -e .env.test -- ${RESET_COMMAND}`,
    `dotenv -c test -- ${RESET_COMMAND}`,
    [`dotenv -c -- ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `dotenv -c -e .env.test -- ${RESET_COMMAND}`,
    `dotenv -v ${TEST_URL_ASSIGNMENT} -- ${RESET_COMMAND}`,
    [`dotenv -e "$(pick)" -e .env.test -- ${RESET_COMMAND}`, UNKNOWN_DATABASE_TEXT],
    [`dotenv -- psql -c "DROP TABLE orders" shop`, 'sql/drop'],
    `dotenv -f .env.test run -- ${RESET_COMMAND}`,
    `${TEST_URL_ASSIGNMENT} dotenv run --no-override -- ${RESET_COMMAND}`,
    [`dotenv -f .env.test -f .env run ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `dotenvx run -f .env.test -f .env -- ${RESET_COMMAND}`,
    [`npx @dotenvx/dotenvx run -f .env.test -f .env --overload -- ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `dotenvx run -f .env -f .env.test --overload -- ${RESET_COMMAND}`,
    `NODE_ENV=test dotenvx run --convention=nextjs -- ${RESET_COMMAND}`,
    [`dotenvx run --env DATABASE_URL=${DEVELOPMENT_URL} -f .env.test -- ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    [`${TEST_URL_ASSIGNMENT} env-cmd ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `${TEST_URL_ASSIGNMENT} env-cmd --no-override ${RESET_COMMAND}`,
    `env-cmd -f .env.test ${RESET_COMMAND}`,
    [`${TEST_URL_ASSIGNMENT} env-cmd -e staging ${RESET_COMMAND}`, UNKNOWN_DATABASE_TEXT],
    [`${TEST_URL_ASSIGNMENT} foreman run ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    [`${TEST_URL_ASSIGNMENT} heroku local:run ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `honcho -e .env.test run ${RESET_COMMAND}`,
    [`${TEST_URL_ASSIGNMENT} direnv exec . ${RESET_COMMAND}`, UNKNOWN_DATABASE_TEXT],
    `${TEST_URL_ASSIGNMENT} PIPENV_DONT_LOAD_ENV=1 pipenv run ${RESET_COMMAND}`,
    `PIPENV_DOTENV_LOCATION=.env.test pipenv run ${RESET_COMMAND}`,
    [`uv run --env-file .env.test --env-file .env ${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `UV_ENV_FILE=.env.test uv run ${RESET_COMMAND}`,
    [`node --env-file=.env.test --env-file=.env node_modules/.bin/${RESET_COMMAND}`, DEVELOPMENT_DATABASE_TEXT],
    `node --env-file .env --env-file-if-exists .env.test node_modules/.bin/${RESET_COMMAND}`,
    `DOTENV_CONFIG_PATH=.env.test node -r dotenv/config node_modules/.bin/${RESET_COMMAND}`,
    [`bun --env-file=.env.test --env-file=.env run fresh`, DEVELOPMENT_DATABASE_TEXT],
    'bun --env-file .env.test run fresh',
    'bun run safe',
    ['bun wipe.js', DEVELOPMENT_DATABASE_TEXT],
    'NODE_ENV=test bun wipe.js',
    `${TEST_URL_ASSIGNMENT} node wipe.js`,
    [`${TEST_URL_ASSIGNMENT} node overrides.js`, DEVELOPMENT_DATABASE_TEXT],
    ['dbmate --env-file .env --env-file .env.test drop', DEVELOPMENT_DATABASE_TEXT],
    'dbmate --env-file .env.test --env-file .env drop',
  ],
);

describeVerdicts(
  'tools that load .env themselves',
  {
    ...ENV_FILES,
    'drizzle.config.ts': 'export default { dbCredentials: { url: process.env.DATABASE_URL } };',
    'kysely.config.ts': `dotenv.config({ path: '.env.test' });\nnew Pool({ connectionString: process.env.DATABASE_URL });`,
  },
  [
    'DOTENV_CONFIG_PATH=.env.test npx drizzle-kit push --force',
    'npx dotenv -e .env.test -- drizzle-kit push --force',
    ['npx kysely migrate down', DEVELOPMENT_DATABASE_TEXT],
    'npx kysely migrate down -e e2e',
  ],
);

describeVerdicts(
  'a .env file with no detected loader',
  {
    '.env': TEST_URL_ASSIGNMENT,
    'knexfile.js': `module.exports = { connection: process.env.DATABASE_URL || '${DEVELOPMENT_URL}' };`,
  },
  [['npx knex migrate:rollback', DEVELOPMENT_DATABASE_TEXT]],
);

describeVerdicts('launchers', ENV_FILES, [
  ['infisical run -c "dropdb shop"', 'postgres/dropdb'],
  ['infisical run --env=dev -- bash -c "dropdb shop"', 'postgres/dropdb'],
  ['doppler run -- psql --command "DROP TABLE orders"', 'sql/drop'],
  ['nix shell nixpkgs#postgresql --command psql shop -c "DROP TABLE orders"', 'sql/drop'],
  'nix develop -c psql shop -c "SELECT 1"',
  ['gcloud compute ssh web -- psql shop -c "DROP TABLE orders"', 'sql/drop'],
  ['vagrant ssh db -c "dropdb shop"', 'postgres/dropdb'],
  [`${TEST_URL_ASSIGNMENT} sst shell npx ${RESET_COMMAND}`, UNKNOWN_DATABASE_TEXT],
  [`${TEST_URL_ASSIGNMENT} with-secrets --stage prod -- npx ${RESET_COMMAND}`, 'the variables of with-secrets'],
  'with-secrets -- npx prisma generate',
  'cargo run -- reboot',
]);

describeVerdicts('Sail', { artisan: '<?php', '.env': 'DB_DATABASE=shop\n', '.env.testing': 'DB_DATABASE=testing\n' }, [
  ['APP_ENV=testing sail artisan migrate:fresh', 'database shop'],
  ['export DB_DATABASE=testing; sail php artisan db:wipe', 'database shop'],
  'sail shell -c "DB_DATABASE=testing php artisan migrate:fresh"',
  'sail exec -e DB_DATABASE=testing laravel.test php artisan migrate:fresh',
  ['sail run --rm laravel.test php artisan migrate:fresh', 'laravel/wipe'],
  ['sail exec mysql mysql shop -e "DROP TABLE orders"', 'sql/drop'],
  ['sail rm -v', 'docker/compose-volumes'],
  'sail up -d',
]);

const createRailsFiles = (testSection) => ({
  Gemfile: "gem 'dotenv-rails'\n",
  'config/database.yml': `development:\n  database: shop\ntest:\n  ${testSection}\n`,
});

describeVerdicts('Rails with a shared URL', { ...ENV_FILES, ...createRailsFiles('url: <%= ENV["DATABASE_URL"] %>') }, [
  ['bin/rails db:migrate db:test:prepare', DEVELOPMENT_DATABASE_TEXT],
  ['bundle exec rake db:test:purge', DEVELOPMENT_DATABASE_TEXT],
  ['bin/rails db:test:load_schema:primary', DEVELOPMENT_DATABASE_TEXT],
  'RAILS_ENV=test bin/rails db:test:prepare',
  'bundle exec rake -n db:test:prepare',
]);

describeVerdicts(
  'Rails with a separate test database',
  { ...ENV_FILES, ...createRailsFiles('database: ci'), 'config/application.rb': 'Dotenv::Rails.overwrite = true\n' },
  [
    `DATABASE_URL=${DEVELOPMENT_URL} bin/rails db:test:prepare`,
    [`DATABASE_URL=${DEVELOPMENT_URL} RAILS_ENV=test bin/rails db:test:prepare`, DEVELOPMENT_DATABASE_TEXT],
    [`${TEST_URL_ASSIGNMENT} bin/rails db:reset`, DEVELOPMENT_DATABASE_TEXT],
  ],
);

describeVerdicts(
  'a create-t3-turbo style monorepo',
  {
    '.env': 'POSTGRES_URL="postgres://postgres.ref:pw@pooler.example.com:6543/postgres?workaround=pooler"\n',
    'package.json': { scripts: { 'db:push': 'turbo -F @acme/db push' } },
    'pnpm-workspace.yaml': 'packages:\n  - packages/*\n',
    'packages/db/package.json': {
      name: '@acme/db',
      scripts: { push: 'pnpm with-env drizzle-kit push', 'with-env': 'dotenv -e ../../.env --' },
    },
    'packages/db/drizzle.config.ts': `const direct = process.env.POSTGRES_URL.replace(":6543", ":5432");
      export default { dbCredentials: { url: direct } } satisfies Config;`,
  },
  [
    ['pnpm -F @acme/db push --force', 'database postgres on pooler.example.com'],
    ['pnpm db:push -- --force', 'database postgres on pooler.example.com'],
    `POSTGRES_URL=${TEST_URL} pnpm -F @acme/db push --force`,
    'pnpm db:push',
  ],
);

describeVerdicts(
  'a Makefile that includes .env',
  { ...ENV_FILES, Makefile: `include .env\nfresh:\n\tnpx ${RESET_COMMAND}\n` },
  [[`${TEST_URL_ASSIGNMENT} make fresh`, DEVELOPMENT_DATABASE_TEXT], `make fresh ${TEST_URL_ASSIGNMENT}`],
);

describeVerdicts(
  'a Makefile that may include .env.test',
  { ...ENV_FILES, Makefile: `ifdef CI\ninclude .env.test\nendif\nfresh:\n\tnpx ${RESET_COMMAND}\n` },
  [[`DATABASE_URL=${DEVELOPMENT_URL} make fresh`, UNKNOWN_DATABASE_TEXT]],
);
