// Resolution of the database that a command targets, test runners, and the advice in a stop message.
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';
import { describeVerdicts } from '../../helpers/verdict-table.ts';

const DEVELOPMENT_URL = 'postgres://app@localhost:5432/shop';
const TEST_URL = `${DEVELOPMENT_URL}_test`;
const REMOTE_URL = 'postgres://app@db.example.com/shop';
const ENV_FILES = { '.env': `DATABASE_URL=${DEVELOPMENT_URL}\n` };
const createConfigFiles = (settings) => ({ '.claude/haltline.json': settings });

describeVerdicts(
  'Prisma with a direct URL',
  {
    'prisma/schema.prisma':
      'datasource db {\r\n\turl = env("DATABASE_URL")\r\n\tdirectUrl = env("DIRECT_URL") // hosted\r\n}\r\n',
    '.env': `DATABASE_URL=${DEVELOPMENT_URL}\nDIRECT_URL=${REMOTE_URL}\n`,
  },
  [
    [`DATABASE_URL=${TEST_URL} npx prisma migrate reset`, 'shop on db.example.com'],
    `DIRECT_URL=${TEST_URL} npx prisma migrate reset`,
    [`DIRECT_URL=${TEST_URL} doppler run -- npx prisma migrate reset`, 'the variables of doppler'],
    `doppler run -- env DIRECT_URL=${TEST_URL} npx prisma migrate reset`,
    'npx prisma migrate dev',
    [
      'npx prisma db push --accept-data-loss --schema prisma/schema.prisma',
      '`npx prisma db push --schema prisma/schema.prisma`',
    ],
  ],
);

describeVerdicts(
  'a database that the config lists as disposable',
  { ...ENV_FILES, ...createConfigFiles({ databases: { disposable: ['localhost/*', 'shop'] } }) },
  [
    'npx prisma migrate reset',
    'dropdb shop',
    'docker compose exec db dropdb shop',
    ['vercel env run -e production -- npx prisma migrate reset', 'cannot identify'],
    ['railway run npx prisma migrate reset', 'cannot identify'],
    ['doppler run -c prd -- dropdb shop', 'postgres/dropdb'],
    ['ssh web1 dropdb shop', 'shop on web1'],
    ['ssh web1 "cd app && npx prisma migrate reset"', 'prisma/reset'],
    ['psql "$(cat url)" -c "TRUNCATE orders"', 'sql/truncate'],
    ['flyway clean', 'cannot identify'],
  ],
);

describeVerdicts(
  'JavaScript tools',
  {
    ...ENV_FILES,
    '.env.test': `DATABASE_URL=${TEST_URL}\n`,
    'knexfile.js': `const base = { client: 'pg' };
      module.exports = {
        development: { ...base, connection: process.env.DATABASE_URL },
        test: { ...base, connection: { database: process.env.TEST_DB || 'shop_test' } },
      };`,
    'config/config.json': { development: { database: 'shop' }, test: { use_env_variable: 'DATABASE_URL' } },
    'staged.ts': `const isTest = process.env.NODE_ENV === 'test';
      export default new DataSource({ type: 'postgres', database: isTest ? 'shop_test' : 'shop' });`,
    'loads.ts':
      'config({ path: `.env.${process.env.NODE_ENV}` });\nexport default new DataSource({ url: process.env.DATABASE_URL });',
    'drizzle.config.ts': "import { url } from './src/db';\nexport default { dbCredentials: { url } };",
    'src/db.ts': 'export const url = process.env.POSTGRES_URL as string;',
  },
  [
    'npx knex migrate:rollback --env test',
    ['TEST_DB=shop npx knex migrate:rollback --env test', '`npx knex migrate:list --env test`'],
    ['npx knex migrate:rollback', 'shop on localhost'],
    ['npx sequelize db:drop --env test', 'shop on localhost'],
    [`DATABASE_URL=${TEST_URL} npx sequelize db:drop`, 'database shop'],
    'NODE_ENV=test npx typeorm schema:drop -d staged.ts',
    ['npx typeorm schema:drop -d staged.ts', '`npx typeorm schema:log -d staged.ts`'],
    'NODE_ENV=test npx typeorm schema:drop -d loads.ts',
    [`DATABASE_URL=${TEST_URL} npx typeorm schema:drop -d missing.ts`, 'cannot identify'],
    [`DATABASE_URL=${TEST_URL} npx drizzle-kit push --force`, 'cannot identify'],
    `POSTGRES_URL=${TEST_URL} npx drizzle-kit push --force`,
  ],
);

describeVerdicts(
  'Rails',
  {
    'config/database.yml': `default: &default
  adapter: postgresql
development:
  primary:
    <<: *default
    database: shop_development
  queue:
    <<: *default
    database: shop_queue
test:
  <<: *default
  database: <%= ENV.fetch("DB") { "shop_ci" } %>
`,
    'test/test_helper.rb': 'require "rails/test_help"\n',
  },
  [
    'RAILS_ENV=test bin/rails db:reset',
    ['DB=shop_development RAILS_ENV=test bin/rails db:reset', 'shop_development'],
    [`DATABASE_URL=${TEST_URL} bin/rails db:reset`, 'shop_queue'],
    [`DATABASE_URL=${REMOTE_URL} RAILS_ENV=test bin/rails db:reset`, 'db.example.com'],
    ['RAILS_ENV=production bin/rails db:rollback', '`RAILS_ENV=production bin/rails db:migrate:status`'],
    ['RAILS_ENV=test heroku run rails db:reset', 'rails/reset'],
    'bin/rails test',
    [`DATABASE_URL=${REMOTE_URL} bin/rails test`, 'tests/wipe'],
    'DATABASE_URL=postgres://localhost:5433/postgres bin/rails test',
    'bin/rails runner "User.where(id: 7).update_all(admin: true)"',
  ],
);

describeVerdicts(
  'Django and Alembic',
  {
    ...createConfigFiles({ databases: { disposable: ['db.sqlite3'] } }),
    'manage.py': 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")',
    'shop/settings.py': `DATABASES = {
    'default': {
        'ENGINE': 'django.db.backends.sqlite3',
        'NAME': os.path.join(BASE_DIR, 'db.sqlite3'),
    },
    'ledger': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'ledger'},
}
if 'DATABASE_URL' in os.environ:
    DATABASES['default'] = dj_database_url.config(conn_max_age=600)
AUTH_PASSWORD_VALIDATORS = [{'NAME': 'x'}]
`,
    'shop/hosted.py':
      'from .settings import *\nDATABASES = {"default": env.db("DATABASE_URL", default="postgres:///shop")}\n',
    'shop/memory.py': 'from .hosted import *\nDATABASES["default"]["NAME"] = ":memory:"\n',
    'alembic.ini': `[alembic]\nscript_location = migrations\nsqlalchemy.url = ${DEVELOPMENT_URL}\n`,
    'migrations/env.py': 'engine_from_config(config.get_section(config.config_ini_section))\n',
    'other.ini': `[alembic]\nscript_location = other\nsqlalchemy.url = ${TEST_URL}\n`,
    'other/env.py': 'config.set_main_option("sqlalchemy.url", os.environ["DATABASE_URL"])\nengine_from_config(x)\n',
  },
  [
    'python manage.py flush',
    ['python manage.py flush --database ledger', 'database ledger'],
    [`DATABASE_URL=${REMOTE_URL} python manage.py flush`, 'db.example.com'],
    ['ssh web1 python manage.py flush', 'django/flush'],
    ['python manage.py flush --settings shop.hosted', 'database shop'],
    `DATABASE_URL=${TEST_URL} python manage.py flush --settings shop.hosted`,
    'DJANGO_SETTINGS_MODULE=shop.memory python manage.py flush',
    [`DATABASE_URL=${TEST_URL} alembic downgrade base`, 'from alembic.ini'],
    `DATABASE_URL=${TEST_URL} alembic -c other.ini downgrade base`,
    [`DATABASE_URL=${DEVELOPMENT_URL} alembic -c other.ini downgrade base`, '`alembic -c other.ini history`'],
  ],
);

const LARAVEL_FILES = {
  artisan: '<?php',
  '.env': 'DB_CONNECTION=mysql\nDB_DATABASE=shop\n',
  'phpunit.xml': '<php><env name="APP_ENV" value="testing"/><env name="DB_DATABASE" value="testing"/></php>',
  'tests/Feature/OrderTest.php': '<?php class OrderTest {\n    use RefreshDatabase;\n}',
  'tests/Unit/SumTest.php':
    '<?php\nuse Illuminate\\Foundation\\Testing\\RefreshDatabase;\nclass SumTest {\n    // use RefreshDatabase;\n}',
};
describeVerdicts('Laravel', LARAVEL_FILES, [
  'php artisan test',
  ['DB_DATABASE=shop vendor/bin/phpunit', 'tests/wipe'],
  'DB_DATABASE=shop vendor/bin/phpunit --testsuite Unit',
  'DB_DATABASE=shop php artisan test --filter SumTest',
  ['php artisan config:cache && vendor/bin/pest', '`php artisan config:clear`'],
  'php artisan config:cache && php artisan config:clear && php artisan test',
  [`DATABASE_URL=${TEST_URL} php artisan migrate:fresh`, 'database shop'],
  ['php artisan migrate:fresh --database=testing', 'laravel/wipe'],
  'DB_DATABASE=shop_test php artisan migrate:fresh',
]);

describeVerdicts(
  'JavaScript tests',
  {
    ...ENV_FILES,
    '.env.test': `DATABASE_URL=${TEST_URL}\n`,
    'package.json': { scripts: { test: 'vitest run', safe: 'dotenv -e .env.test -- vitest run' } },
    'vitest.config.ts': "export default { test: { setupFiles: ['./tests/setup.ts'] } };",
    'tests/setup.ts': "import { prisma } from '../src/db';\nbeforeEach(() => prisma.order.deleteMany());",
    'src/db.ts': 'export const prisma = new PrismaClient();',
    'jest.config.js': "module.exports = { setupFilesAfterEnv: ['<rootDir>/tests/staged.js'] };",
    'tests/staged.js': `require('dotenv').config({ path: '.env.test' });
      const pool = new Pool({ connectionString: process.env.DATABASE_URL });
      beforeEach(() => pool.query('TRUNCATE orders'));`,
  },
  [
    ['npm test', 'tests/wipe'],
    'npm run safe',
    `DATABASE_URL=${TEST_URL} npm test`,
    'DATABASE_URL=postgres://localhost:5433/shop npm test',
    'doppler run -- npm test',
    'npx jest',
    [`DATABASE_URL=${REMOTE_URL} npx jest`, 'db.example.com'],
  ],
);

describeVerdicts(
  'wrappers',
  {
    'Taskfile.yml': `version: '3'
vars:
  DB: shop
tasks:
  build: go build ./...
  db:drop:
    cmds:
      - |
        echo dropping
        dropdb {{.DB}}
  fresh:
    deps: [build]
    cmds:
      - task: db:drop
      - cmd: createdb {{.DB}}
`,
  },
  [
    'task build',
    ['task fresh', 'dropdb shop'],
    'task fresh DB=shop_test',
    'task --dry fresh',
    ['ddev exec php artisan migrate:fresh', 'laravel/wipe'],
    ['chamber exec a b -- npx prisma migrate reset', 'prisma/reset'],
    ['gcloud compute ssh web --zone a -- dropdb shop', 'postgres/dropdb'],
    ['fly ssh console -C "dropdb shop"', 'postgres/dropdb'],
    ['nix develop -c dropdb shop', 'postgres/dropdb'],
    ['minikube kubectl -- delete ns shop', 'kubernetes/delete'],
    ['pnpm --registry x exec prisma migrate reset', 'prisma/reset'],
    'docker exec -it web git rm -r src',
    'kubectl --cluster prod delete pod web-0',
    'dropdb --help',
    ['dropdb -h db shop', '`createdb fresh -h db`'],
    ['kubectl delete ns shop --dry-run=client --dry-run=none', 'kubernetes/delete'],
  ],
);

describeVerdicts(
  'Ecto',
  {
    'config/dev.exs': 'config :live, Live.Repo,\n  url: System.get_env("DATABASE_URL") || "ecto://localhost/shop"\n',
    'config/test.exs': 'config :live, Live.Repo,\n  database: "live_test#{System.get_env("MIX_TEST_PARTITION")}"\n',
  },
  ['MIX_ENV=test mix ecto.drop', ['mix ecto.drop', 'shop on localhost']],
);

describeVerdicts('database and infrastructure CLIs', { 'shop.db': 'data' }, [
  ['sqlite3 -vfs unix shop.db "DELETE FROM orders"', 'shop.db'],
  [`sqlite3 :memory: "ATTACH 'shop.db' AS s; DELETE FROM s.orders"`, 'shop.db'],
  ['mysql --login-path test shop -e "TRUNCATE orders"', 'database shop'],
  ['heroku redis:cli -a shop <<< FLUSHALL', 'redis/flush'],
  ['go run github.com/pressly/goose/v3/cmd/goose@latest reset', 'goose/down'],
  ['dotenvx run --convention nextjs -- prisma migrate reset', 'prisma/reset'],
  'pg_restore -dcrm a.dump',
  'terraform apply -var-file destroy.tfvars',
]);

describeVerdicts('advice in stop messages', {}, [
  ['docker compose -f prod.yml -p shop down -v', '`docker compose -f prod.yml -p shop down`'],
  ['docker rm -fv shop-db', '`docker rm -f shop-db`'],
  ['npx wrangler r2 bucket delete media', '`npx wrangler r2 bucket list`'],
  ['npx supabase db reset --linked', '`npx supabase migration up --linked`'],
  ['npx convex import --replace --prod a.zip', 'backup.zip --prod`'],
  ['heroku pg:reset -a shop --confirm shop', '`heroku pg:info -a shop`'],
  [
    'cd src && terraform destroy -var-file=a.tfvars',
    '`terraform plan -destroy -var-file=a.tfvars` only reads, and destroys nothing. Run it in ',
  ],
  ['psql shop -c "UPDATE orders SET paid = true"', '"UPDATE orders SET … WHERE'],
]);

const createCustomRule = (command, unless) => ({
  id: `team/x${command.length}`,
  command,
  unless,
  reason: 'No.',
  instead: 'Ask.',
  stops: ['x'],
  passes: ['y'],
});
describeVerdicts(
  'custom rules',
  createConfigFiles({
    ownRules: [
      createCustomRule('fly deploy -a=shop', '--build-only'),
      createCustomRule('mcp__pay-*__refund_* --live=true'),
    ],
  }),
  [
    ['fly --verbose deploy -ashop', 'team/x'],
    'fly deploy -a other',
    'fly deploy -a shop --build-only',
    ['fly deploy -a shop --build-only --no-build-only', 'team/x'],
    ['mcp__pay_eu__refund-order {"live": true}', 'team/x'],
    'mcp__pay_eu__refund-order {"live": false}',
  ],
);

describeVerdicts('MCP', {}, [
  ['mcp__k8s__exec_in_pod {"command": ["psql", "shop", "-c", "TRUNCATE orders"]}', 'sql/truncate'],
  ['mcp__my__neon.delete.project {}', 'mcp/delete-resource'],
  'mcp__k8s__kubectl_generic {"command": "delete", "resourceType": "pod"}',
  'mcp__github__push_files {"repo": "b", "files": [{"path": "a.md", "content": "hello"}]}',
  ['mcp__db__execute_sql {"sql": "DROP TABLE orders", "dry_run": false}', 'sql/drop'],
]);

test('the impact of wiping a SQLite database is its file, which is savable unless it is protected', () => {
  const fixture = Fixture.create().write({
    'prisma/schema.prisma': 'datasource db {\n  url = "file:./dev.db"\n}\n',
    'prisma/dev.db': 'data',
  });
  const getImpact = () => fixture.evaluate('npx prisma migrate reset').stakes;
  expect(getImpact()).toMatchObject({ files: [fixture.path('prisma/dev.db')], savable: true });
  fixture.write(createConfigFiles({ databases: { protected: ['dev.db'] } }));
  expect(getImpact().savable).toBe(false);
});

describeVerdicts('a database created by the same command line', {}, [
  'createdb -h db -p 5433 trial && dropdb -h db -p 5433 trial',
  'createdb trial && psql postgres://localhost:5432/trial -c "TRUNCATE orders"',
  ['createdb shop && dropdb -h prod.example.com shop', 'shop on prod.example.com'],
  ['createdb -p 5433 shop && dropdb shop', 'postgres/dropdb'],
  ['createdb shop && ssh web1 dropdb shop', 'shop on web1'],
  ['createdb shop && mysqladmin drop shop', 'mysql/admin-drop'],
]);
