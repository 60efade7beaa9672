import {
  findDevelopmentDatabase,
  flattenDatabase,
  isSameDatabase,
  parseDatabaseUrl,
} from '../../database-config/connection.ts';
import { findPrismaConfig, resolvePrismaDatabase } from '../../database-config/prisma.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';
import { isKnown } from '../../util/placeholders.ts';
import { isRecord, parseJsonObject } from '../../util/text.ts';
import { createSqlHandler } from '../shared/sql.ts';

/** Matches `seed: "tsx prisma/seed.ts"` in Prisma's config file. */
const SEED_SETTING_PATTERN = /\bseed:\s*(["'`])(.*?)\1/;
/** Matches the commands that replay migrations in the shadow database. */
const SHADOW_COMMAND_PATTERN = / migrate (dev|diff .*--(from|to)-migrations)(?!.* (-h|--help))/;

function resolveTargetDatabase(invocation: Invocation) {
  const shadowUrl = findOptionValue(invocation.args, '--shadow-database-url');
  if (shadowUrl) {
    const shadowDatabase = parseDatabaseUrl(shadowUrl, 'the command line', invocation);
    return { ...shadowDatabase, forTests: /shadow/i.test(shadowDatabase.name ?? '') };
  }
  const url = findOptionValue(invocation.args, '--url');
  return url
    ? parseDatabaseUrl(url, 'the command line', invocation)
    : (resolvePrismaDatabase(invocation, 'directUrl url') ?? {});
}

/** Emits a wipe if `shadowDatabaseUrl` refers to a working database, because Prisma resets the shadow database. */
function emitShadowDatabaseWipe(invocation: Invocation): void {
  const shadowTarget = resolvePrismaDatabase(invocation, 'shadowDatabaseUrl');
  if (!shadowTarget) return;
  const workingTargets = [
    resolveTargetDatabase(invocation),
    resolvePrismaDatabase(invocation, 'url'),
    findDevelopmentDatabase(invocation),
  ];
  const workingDatabases = workingTargets.flatMap((target) => (target ? flattenDatabase(target) : []));
  const shadowDatabase = flattenDatabase(shadowTarget).find(
    (candidate) =>
      isKnown(candidate.name ?? '') &&
      workingDatabases.some((activeDatabase) => isSameDatabase(candidate, activeDatabase)),
  );
  if (!shadowDatabase) return;
  const instead = 'point shadowDatabaseUrl at a separate, empty database, or remove it so that Prisma makes its own.';
  invocation.emitEffect({ kind: 'wipe', rule: 'prisma/reset', loses: 'every row', instead, database: shadowDatabase });
}

function runSeedCommand(invocation: Invocation): void {
  const { prisma: prismaSection } = parseJsonObject(invocation.readFile('package.json')) ?? {};
  const configText = invocation.readFile(findPrismaConfig(invocation) ?? '') ?? '';
  const command = SEED_SETTING_PATTERN.exec(configText)?.[2] ?? (isRecord(prismaSection) && prismaSection.seed);
  if (typeof command === 'string') invocation.withChainStep().runScript(command, { ignoresSyntaxErrors: true });
}

export default definePack({
  id: 'prisma',
  detect: { packages: ['prisma', '@prisma/client', 'prisma-next'], files: ['schema.prisma'] },
  database: resolveTargetDatabase,
  targetOptions: '--schema= --config=',
  rules: [
    defineDatabaseLossRule({
      id: 'prisma/reset',
      command: [
        'prisma migrate reset',
        'prisma db drop',
        'prisma db push --force-reset',
        'prisma migrate --shadow-database-url',
      ],
      instead:
        '`{exec} prisma migrate status` shows what is pending, and `{exec} prisma migrate deploy` applies it without a reset.',
      stops: ['npx prisma migrate reset --force', 'npx prisma@6 db push --force-reset'],
      passes: ['npx prisma migrate status', 'DATABASE_URL=postgres://localhost/ledger_test npx prisma migrate reset'],
    }),
    defineRowLossRule({
      id: 'prisma/accept-data-loss',
      command: 'prisma db push --accept-data-loss',
      insteadByCommand: { 'prisma|prisma-next db update --confirm|--yes|-y': '{exec} {program} db update --dry-run' },
      unless: '--dry-run',
      loses: 'the tables and columns that the schema no longer has',
      instead:
        '`{exec} prisma {without}` applies the schema only if no data would be lost, and otherwise lists the losses.',
      stops: ['npx prisma db push --accept-data-loss'],
      passes: ['npx prisma db push'],
    }),
  ],
  programs: {
    prisma(invocation) {
      if (invocation.args[0] === 'db' && invocation.args[1] === 'seed') runSeedCommand(invocation);
      if (SHADOW_COMMAND_PATTERN.test(invocation.commandLine)) emitShadowDatabaseWipe(invocation);
      createSqlHandler(/^db execute/, resolveTargetDatabase)(invocation);
    },
  },
});
