// Lookup tables for stack detection.
import { expandTableKeys } from '../guard/index.ts';

export type Ecosystem = 'node' | 'python' | 'ruby' | 'php' | 'go' | 'rust' | 'jvm' | 'dotnet' | 'elixir';

/** Driver package patterns by ecosystem and database engine. The `any` key lists ORMs and migration tools. */
export const DRIVER_PACKAGES: Record<Ecosystem, Record<string, string>> = {
  node: {
    postgres:
      'pg postgres pg-promise slonik @vercel/postgres @neondatabase/serverless @supabase/supabase-js @prisma/adapter-pg @mikro-orm/postgresql',
    mysql: 'mysql mysql2 mariadb @planetscale/database @mikro-orm/mysql',
    sqlite: 'better-sqlite3 sqlite3 @libsql/client @mikro-orm/sqlite',
    mongodb: 'mongodb mongoose',
    redis: 'redis ioredis @upstash/redis',
    sqlserver: 'mssql tedious',
    duckdb: 'duckdb @duckdb/node-api',
    clickhouse: '@clickhouse/client',
    elasticsearch: '@elastic/elasticsearch',
    any: 'prisma @prisma/client drizzle-orm drizzle-kit knex typeorm sequelize sequelize-cli @mikro-orm/core @mikro-orm/cli kysely kysely-ctl dbmate @adonisjs/lucid',
  },
  python: {
    postgres: 'psycopg psycopg2 psycopg2-binary psycopg-binary asyncpg pg8000',
    mysql: 'mysqlclient pymysql aiomysql mysql-connector-python',
    sqlite: 'aiosqlite',
    mongodb: 'pymongo motor mongoengine',
    redis: 'redis django-redis',
    sqlserver: 'pymssql mssql-django',
    duckdb: 'duckdb',
    clickhouse: 'clickhouse-connect clickhouse-driver',
    elasticsearch: 'elasticsearch',
    any: 'django sqlalchemy sqlmodel alembic flask-sqlalchemy flask-migrate peewee tortoise-orm',
  },
  ruby: {
    postgres: 'pg',
    mysql: 'mysql2 trilogy',
    sqlite: 'sqlite3',
    mongodb: 'mongoid mongo',
    redis: 'redis',
    sqlserver: 'tiny_tds',
    any: 'activerecord sequel',
  },
  php: {
    postgres: 'ext-pdo_pgsql ext-pgsql',
    mysql: 'ext-pdo_mysql ext-mysqli',
    sqlite: 'ext-pdo_sqlite ext-sqlite3',
    mongodb: 'mongodb/mongodb mongodb/laravel-mongodb',
    redis: 'predis/predis ext-redis',
    any: 'laravel/framework doctrine/orm doctrine/dbal doctrine/doctrine-migrations-bundle',
  },
  go: {
    postgres: 'github.com/jackc/pgx?(/v*) github.com/lib/pq gorm.io/driver/postgres',
    mysql: 'github.com/go-sql-driver/mysql gorm.io/driver/mysql',
    sqlite: 'github.com/mattn/go-sqlite3 modernc.org/sqlite gorm.io/driver/sqlite',
    mongodb: 'go.mongodb.org/mongo-driver*',
    redis: 'github.com/redis/go-redis* github.com/go-redis/redis*',
    sqlserver: 'github.com/microsoft/go-mssqldb gorm.io/driver/sqlserver',
    any: 'gorm.io/gorm entgo.io/ent github.com/jmoiron/sqlx github.com/golang-migrate/migrate* github.com/pressly/goose*',
  },
  rust: {
    postgres: 'postgres tokio-postgres',
    mysql: 'mysql mysql_async',
    sqlite: 'rusqlite',
    mongodb: 'mongodb',
    redis: 'redis',
    any: 'sqlx diesel sea-orm sea-orm-migration',
  },
  jvm: {
    postgres: 'postgresql r2dbc-postgresql flyway-database-postgresql',
    mysql: 'mysql-connector-j mysql-connector-java mariadb-java-client flyway-mysql',
    sqlite: 'sqlite-jdbc',
    mongodb: 'mongodb-driver-* spring-boot-starter-data-mongodb',
    redis: 'jedis lettuce-core spring-boot-starter-data-redis',
    sqlserver: 'mssql-jdbc',
    any: 'hibernate-core jooq flyway-core liquibase-core spring-boot-starter-@(data-jpa|data-jdbc|flyway|liquibase)',
  },
  dotnet: {
    postgres: 'Npgsql Npgsql.EntityFrameworkCore.PostgreSQL Aspire.*@(Npgsql|PostgreSQL)',
    mysql: 'MySqlConnector MySql.Data Pomelo.EntityFrameworkCore.MySql Aspire.*MySql?(Connector)',
    sqlite: 'Microsoft.Data.Sqlite Microsoft.EntityFrameworkCore.Sqlite',
    mongodb: 'MongoDB.Driver Aspire.*MongoDB*',
    redis: 'StackExchange.Redis Aspire.*Redis*',
    sqlserver:
      '@(Microsoft|System).Data.SqlClient Microsoft.EntityFrameworkCore.SqlServer Aspire.*.@(SqlServer|SqlClient|Sql)',
    any: 'Microsoft.EntityFrameworkCore?(.InMemory|.Tools|.Design) Dapper',
  },
  elixir: {
    postgres: 'postgrex',
    mysql: 'myxql',
    sqlite: 'ecto_sqlite3',
    mongodb: 'mongodb_driver',
    redis: 'redix',
    sqlserver: 'tds',
    any: 'ecto ecto_sql',
  },
};

/** Maps the name of an image, a crate feature or a Prisma provider to its database engine. */
export const ENGINE_ALIASES = expandTableKeys({
  'postgres postgresql postgis pgvector timescaledb cockroachdb': 'postgres',
  'mysql mariadb': 'mysql',
  sqlite: 'sqlite',
  'mongo mongodb': 'mongodb',
  'redis valkey': 'redis',
  'sqlserver mssql azure-sql-edge': 'sqlserver',
  clickhouse: 'clickhouse',
  'elasticsearch opensearch': 'elasticsearch',
});

/** Package managers by lockfile or manifest name. The first file that exists wins. */
export const PACKAGE_MANAGERS: Record<string, string> = {
  'pnpm-lock.yaml': 'pnpm',
  'pnpm-workspace.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
  'package-lock.json': 'npm',
  'uv.lock': 'uv',
  'poetry.lock': 'poetry',
  'Pipfile.lock': 'pipenv',
  'Gemfile.lock': 'bundler',
  'composer.json': 'composer',
  'Cargo.toml': 'cargo',
  'go.mod': 'go',
  'pom.xml': 'maven',
  gradlew: 'gradle',
  'mix.lock': 'mix',
  'package.json': 'npm',
  'requirements.txt': 'pip',
};

/**
 * Path patterns by language or pack: build output (`regenerable`), irreplaceable git-ignored data (`precious`) and key
 * files that the agent must not read (`unreadable`).
 */
export const STACK_PATHS: Record<string, { regenerable?: string; precious?: string; unreadable?: string }> = {
  javascript: { regenerable: 'node_modules dist coverage' },
  typescript: { regenerable: 'node_modules dist coverage' },
  python: { regenerable: '.venv __pycache__ staticfiles' },
  django: { precious: 'media' },
  alembic: { precious: 'instance' },
  rails: {
    regenerable: 'tmp/cache public/assets public/packs vendor/bundle',
    precious: '/storage',
    unreadable: 'config/master.key config/credentials/*.key',
  },
  php: { regenerable: 'vendor var/cache' },
  laravel: { regenerable: 'storage/framework bootstrap/cache', precious: 'storage/app', unreadable: 'storage/*.key' },
  go: { regenerable: 'vendor bin' },
  rust: { regenerable: 'target' },
  java: { regenerable: 'target build .gradle', precious: 'application-local.*', unreadable: '*.jks *.keystore' },
  csharp: { regenerable: 'bin obj', unreadable: '*.pfx' },
  elixir: { regenerable: '_build deps priv/static/assets' },
};
